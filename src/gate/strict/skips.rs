//! Markers that skip a test, expect it to fail, or run it alone.

use std::ops::Range;

use super::{
    paths, pattern,
    source::{Bag, Language, Source},
};

pub struct Skip {
    /// Such as `pytest.mark.xfail`.
    pub name: String,
    /// All that goes when the marker is taken out.
    pub extent: Range<usize>,
}

pub fn find(source: &Source) -> Vec<Skip> {
    // The group `cut` is the marker. If it ends in an opening bracket, it runs on to the closing one.
    let in_test = paths::is_test_file(source.path);
    let markers = match source.language {
        Language::Python => vec![
            pattern!(
                r"(?x) (?<cut> (@ | \bpytestmark\s*=\s* | ,\s*marks\s*=\s* | \braise\s+ | \b)
                       (?<name> (pytest\.)?mark\.(skipif|skip|xfail) | pytest\.(skip|xfail|importorskip)
                              | unittest\.(skipIf|skipUnless|skip|expectedFailure) | self\.skipTest ) \b \(? )"
            ),
            pattern!(r"(?<cut>@(?<name>skipIf|skipUnless|skip|expectedFailure)\b\(?)"),
            pattern!(r"(?<cut>\braise\s+(\w+\.)*(?<name>SkipTest|Skipped)\b\(?)"),
            pattern!(r"(?<cut>\b(?<name>__test__)\s*=\s*False)"),
        ],
        Language::JavaScript if in_test || source.code.contains("import.meta.vitest") => vec![
            pattern!(
                r"\b(it|test|describe|suite|context)(\.\w+)*?(?<cut>\.(?<name>(skip|only|todo|failing|fails|fixme)\b|(skipIf|runIf)\())"
            ),
            pattern!(r"(?m)^\s*(?<name>(?<cut>[xf])(it|test|describe))\s*[(.]"),
            pattern!(r"(?<cut>\b(t|this|ctx)\.(?<name>skip|todo)\()"),
            pattern!(r#""\s*,\s*(?<cut>\{\s*(?<name>skip|todo|only)\s*:[^{}]*\}\s*,)"#),
        ],
        Language::Go if in_test || source.text.contains("\"testing\"") => {
            vec![pattern!(r"(?<cut>\b(t|b|f|tb|T\(\))\.(?<name>Skip|Skipf|SkipNow)\()")]
        }
        Language::Rust => vec![
            pattern!(r"(?<cut>#\s*\[\s*(?<name>ignore)\b[^\]]*\])"),
            pattern!(r#"(?<cut>#\s*\[\s*cfg_attr\s*\([^\]]*,\s*(?<name>ignore)\b[\s="]*\)\s*\])"#),
        ],
        Language::Braces => vec![pattern!(r"(?<cut>@(?<name>Disabled\w*|Ignore)\b\(?)")],
        _ => Vec::new(),
    };
    let skip = |found: regex::Captures| {
        let mut extent = found.name("cut")?.range();
        if source.code[extent.clone()].ends_with('(') {
            extent.end = source.close(extent.end - 1);
        }
        extent.end += usize::from(source.code[extent.end..].starts_with(';'));
        Some(Skip { name: found["name"].trim_end_matches('(').to_owned(), extent })
    };
    let mut skips: Vec<_> =
        markers.iter().flat_map(|marker| marker.captures_iter(&source.code)).filter_map(skip).collect();
    skips.sort_by_key(|skip| skip.extent.start);
    skips.dedup_by(|later, earlier| later.extent.start < earlier.extent.end);
    skips
}

/// Whether the change takes markers out and does nothing else, apart from dropping imports that only they used.
pub fn only_removed(before: &Source, after: &Source) -> bool {
    let (old, new) = (find(before), find(after));
    let mut known: Bag<_> = old.iter().map(|skip| before.tokens(skip.extent.clone())).collect();
    if new.len() >= old.len() || !new.iter().all(|skip| known.take(&after.tokens(skip.extent.clone()))) {
        return false;
    }
    let runner_import = pattern!(
        r"^(import(pytest|unittest|sys)|from(pytest|unittest)import(mark|skip\w*|expectedFailure)|importorg\.junit\.[\w.]*(Disabled|Ignore);?)$"
    );
    let mut kept = lines_without(after, &new).into_iter().peekable();
    let accounted_for = |line: &String| kept.next_if_eq(line).is_some() || runner_import.is_match(line);
    lines_without(before, &old).iter().all(accounted_for) && kept.next().is_none()
}

/// The lines that have code once the markers are gone. Indentation is kept, since it is code in Python.
fn lines_without(source: &Source, skips: &[Skip]) -> Vec<String> {
    let line = |number| {
        let Range { start, end } = source.line(number);
        let first = skips.partition_point(|skip| skip.extent.end <= start);
        let (mut tokens, mut at) = (String::new(), start);
        for skip in skips[first..].iter().take_while(|skip| skip.extent.start < end) {
            tokens += &source.tokens(at..skip.extent.start.max(at));
            at = skip.extent.end.min(end);
        }
        tokens += &source.tokens(at..end);
        let indent = source.text[start..end].bytes().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
        (!tokens.is_empty()).then(|| " ".repeat(indent) + &tokens)
    };
    (1..=source.line_count()).filter_map(line).collect()
}
