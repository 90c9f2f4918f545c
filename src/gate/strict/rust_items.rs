//! The items of a Rust file that exist only for tests.

use std::ops::Range;

use super::{pattern, source::Source};

pub struct Item {
    /// With its attributes. For a module, only up to its opening brace.
    pub extent: Range<usize>,
    pub is_test: bool,
}

/// Each `#[test]` function, each `#[cfg(test)]` item, and each item inside a `#[cfg(test)]` module.
pub fn test_items(source: &Source) -> Vec<Item> {
    let is_test = pattern!(r"#\s*\[\s*(\w+\s*::\s*)*(test|rstest|test_case|quickcheck|proptest|wasm_bindgen_test)\b");
    let for_tests = pattern!(r"#\s*!?\s*\[\s*cfg\s*\(\s*((all|any)\s*\(([^()]|\([^()]*\))*?)?\btest\b");
    let module = pattern!(r"^\s*(pub\s*(\([^)]*\))?\s*)?mod\s+\w+\s*\{");
    let mut items = Vec::new();
    let mut blocks = vec![(0..source.code.len(), false)];
    while let Some((block, mut in_tests)) = blocks.pop() {
        let mut at = block.start;
        while let Some(start) = source.code[at..block.end].find(|c: char| !c.is_whitespace()).map(|skip| at + skip) {
            let head = past_attributes(source, start).min(block.end);
            let attributes = &source.code[start..head];
            let (is_test, gated) = (is_test.is_match(attributes), for_tests.is_match(attributes));
            in_tests |= gated && attributes.starts_with("#!");
            let (end, body) = end_of_item(source, head..block.end);
            if let Some(header) = module.find(&source.code[head..end]) {
                items.extend((in_tests || gated).then(|| Item { extent: start..head + header.end(), is_test: false }));
                blocks.extend(body.map(|body| (body, in_tests || gated)));
            } else if in_tests || gated || is_test {
                items.push(Item { extent: start..end, is_test });
            } else {
                // Tests also sit in macros such as `proptest!`, and test helpers in `impl` blocks.
                blocks.extend(body.map(|body| (body, false)));
            }
            at = end;
        }
    }
    items.sort_by_key(|item| item.extent.start);
    items
}

fn past_attributes(source: &Source, mut at: usize) -> usize {
    while let Some(opener) = pattern!(r"^\s*#\s*!?\s*\[").find(&source.code[at..]) {
        at = source.close(at + opener.end() - 1);
    }
    at
}

/// Where the item that starts the range ends, and what is between its braces.
fn end_of_item(source: &Source, range: Range<usize>) -> (usize, Option<Range<usize>>) {
    // A field, variant or match arm ends at a comma. Elsewhere a comma separates generic parameters.
    let keyword = pattern!(
        r"^\s*(pub\s*(\([^)]*\))?\s*)?(fn|impl|struct|enum|trait|type|const|static|async|unsafe|extern|let|use)\b"
    );
    let is_member = !keyword.is_match(&source.code[range.clone()]);
    let mut at = range.start;
    while let Some(next) = source.code[at..range.end].find([';', ',', '{', '(', '[']).map(|skip| at + skip) {
        at = match source.code.as_bytes()[next] {
            b',' if !is_member => next + 1,
            b';' | b',' => return (next + 1, None),
            b'{' => {
                let close = source.close(next).min(range.end);
                let body = source.code[..close].ends_with('}').then(|| next + 1..close - 1);
                return (close + usize::from(source.code[close..range.end].starts_with(';')), body);
            }
            _ => source.close(next).min(range.end),
        };
    }
    (range.end, None)
}
