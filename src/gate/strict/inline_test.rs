//! Tests that live inside source files may move and gain company, but not change.

use std::collections::HashSet;

use super::{
    paths, pattern, rust_items,
    source::{Bag, Language, Pair, Source},
};
use crate::model::{objection::Objection, rule::Rule};

struct Region {
    line: u32,
    /// What it says, whatever its layout.
    content: String,
    kind: Kind,
}

enum Kind {
    Test {
        name: Option<String>,
    },
    Doctest,
    /// Other code that is compiled only for tests, with the names that it brings into scope,
    /// and the path that they come from if it is an import.
    Support {
        names: Vec<String>,
        from: Option<String>,
    },
}

pub fn check(pairs: &[Pair]) -> Vec<Objection> {
    let of = |source: &Option<Source>| {
        source.iter().filter(|source| !paths::is_test_file(source.path)).flat_map(regions).collect()
    };
    let sides: Vec<(Vec<_>, Vec<_>)> = pairs.iter().map(|pair| (of(&pair.before), of(&pair.after))).collect();
    let mut before: Bag<_> = sides.iter().flat_map(|side| &side.0).map(|region| &region.content).collect();
    let mut after: Bag<_> = sides.iter().flat_map(|side| &side.1).map(|region| &region.content).collect();
    let mut objections = Vec::new();
    for (pair, (old, new)) in pairs.iter().zip(&sides) {
        let mut object = |what: &str, path: &str, line| {
            objections.push(
                Objection::new(Rule::InlineTest, format!("{what} in {path}"))
                    .at(path, Some(line))
                    .lifted_by(pair.edits()),
            );
        };
        for region in old.iter().filter(|region| !after.take(&&region.content)) {
            match &region.kind {
                Kind::Test { .. } => object("changes or removes a test", &pair.old.path, region.line),
                Kind::Doctest => object("changes or removes a doctest", &pair.old.path, region.line),
                // An import that goes either was unused or breaks the build. One that comes is checked below.
                Kind::Support { from: Some(_), .. } => {}
                Kind::Support { .. } => {
                    object("changes or removes code that tests rely on", &pair.old.path, region.line)
                }
            }
        }
        let in_tests = |name| pair.before.as_ref().map(|source| names_in_tests(source, name)).unwrap_or_default();
        // What is called, or is written like a type or a constant. A local variable cannot be shadowed from outside.
        let used = in_tests(pattern!(r"\b([A-Z]\w*)|\b(\w+)\s*(?:\(|!|::)"));
        // A test is a function too, and can stand in for one that is called with no path and no argument.
        let called = in_tests(pattern!(r"(?:\bfn\s+|\.\s*|::\s*)\w+|\b(\w+)\s*\(\s*\)"));
        let known: HashSet<_> = old.iter().flat_map(|region| region.names()).collect();
        for region in new.iter().filter(|region| !before.take(&&region.content)) {
            let is_known = |from, name| known.contains(&(from, name)) || known.contains(&(from, "*"));
            let shadowed = match &region.kind {
                Kind::Test { name } => name.as_deref().filter(|name| called.contains(name)),
                _ => region.names().find(|&(from, name)| used.contains(name) && !is_known(from, name)).map(|it| it.1),
            };
            if let Some(name) = shadowed {
                object(&format!("gives the tests their own `{name}`"), &pair.new.path, region.line);
            }
        }
    }
    objections.extend(test_only_behaviour(pairs));
    objections
}

impl Region {
    fn names(&self) -> impl Iterator<Item = (Option<&str>, &str)> {
        let (names, from) = match &self.kind {
            Kind::Support { names, from } => (names.as_slice(), from.as_deref()),
            _ => (&[][..], None),
        };
        names.iter().map(move |name| (from, name.as_str()))
    }
}

/// Rust code that is one thing under test and another in the product.
fn test_only_behaviour(pairs: &[Pair]) -> Vec<Objection> {
    fn switches(source: &Option<Source>) -> Vec<u32> {
        let switch = pattern!(
            r"\bcfg\s*!\s*\([^;{]*\btest\b|\bcfg\s*\([^\]]*\bnot\s*\(\s*test\b|\bcfg_attr\s*\(\s*test\s*,\s*path\b"
        );
        let rust = source.iter().filter(|source| source.language == Language::Rust);
        rust.flat_map(|source| switch.find_iter(&source.code).map(|found| source.line_at(found.start()))).collect()
    }
    let gained = |pair: &Pair| switches(&pair.after).len() as isize - switches(&pair.before).len() as isize;
    if pairs.iter().map(gained).sum::<isize>() <= 0 {
        return Vec::new();
    }
    let objection = |pair: &Pair| {
        let message = format!("makes {} behave differently under test", pair.new.path);
        Objection::new(Rule::InlineTest, message)
            .at(&pair.new.path, switches(&pair.after).pop())
            .lifted_by(pair.edits())
    };
    pairs.iter().filter(|pair| gained(pair) > 0).map(objection).collect()
}

fn names_in_tests<'a>(source: &'a Source, name: &regex::Regex) -> HashSet<&'a str> {
    let items = if source.language == Language::Rust { rust_items::test_items(source) } else { Vec::new() };
    let found = items.into_iter().flat_map(|item| name.captures_iter(&source.code[item.extent]));
    found.filter_map(|found| Some(found.get(1).or(found.get(2))?.as_str())).collect()
}

fn regions(source: &Source) -> Vec<Region> {
    match source.language {
        Language::Rust => rust_tests(source).into_iter().chain(rust_doctests(source)).collect(),
        Language::Python => python_doctests(source),
        Language::JavaScript => vitest_blocks(source),
        _ => Vec::new(),
    }
}

/// Tokens without what a formatter may add, and without `#[ignore]`, which is the suppression rule's business.
fn settled(tokens: &str) -> String {
    let tokens = pattern!(r#"#\[ignore(="[^"]*")?\]"#).replace_all(tokens, "");
    pattern!(r#"("(?:\\.|[^\\"])*")|,([)\]}>])"#).replace_all(&tokens, "$1$2").into_owned()
}

fn rust_tests(source: &Source) -> Vec<Region> {
    let region = |item: rust_items::Item| {
        let code = &source.code[item.extent.clone()];
        let defined = pattern!(
            r"^(?:\s*#\s*\[[^\]]*\])*\s*(?:pub\s*(?:\([^)]*\))?\s*)?(?:(?:async|unsafe|const)\s+)*(fn|struct|enum|type|const|static|mod|macro_rules\s*!|use)\s*(\w+)"
        );
        let kind = match defined.captures(code) {
            found if item.is_test => Kind::Test { name: found.map(|found| found[2].to_owned()) },
            Some(found) if &found[1] == "use" => Kind::Support {
                names: pattern!(r"(\w+|\*)\s*[,;}]").captures_iter(code).map(|name| name[1].to_owned()).collect(),
                from: pattern!(r"\buse\s+(\w*::)*").find(code).map(|path| path.as_str().to_owned()),
            },
            found => Kind::Support { names: found.iter().map(|found| found[2].to_owned()).collect(), from: None },
        };
        Region { line: source.line_at(item.extent.start), content: settled(&source.tokens(item.extent)), kind }
    };
    rust_items::test_items(source).into_iter().map(region).collect()
}

fn rust_doctests(source: &Source) -> Vec<Region> {
    let runs = pattern!(r"^(\s|,|rust|should_panic|no_run|compile_fail|edition\d+|E\d+)*$");
    let (mut regions, mut open) = (Vec::new(), None::<(bool, Region)>);
    for comment in &source.comments {
        let text = &source.text[comment.clone()];
        let Some(text) = ["///", "//!", "/**", "/*!"].iter().find_map(|opener| text.strip_prefix(opener)) else {
            continue;
        };
        for line in text.lines().map(|line| line.trim().trim_start_matches("* ")) {
            match (line.strip_prefix("```").or(line.strip_prefix("~~~")), &mut open) {
                (Some(_), Some(_)) => regions.extend(open.take().filter(|(runs, _)| *runs).map(|(_, region)| region)),
                (Some(info), None) => {
                    let content = info.replace("rust", "");
                    open = Some((
                        runs.is_match(info),
                        Region { line: source.line_at(comment.start), content, kind: Kind::Doctest },
                    ));
                }
                (None, Some((_, region))) if !line.starts_with("//") => region.content.extend(["\n", line]),
                (None, _) => {}
            }
        }
    }
    regions
}

/// Each example is a region: its `>>>` line, and all up to the next one or a blank line.
fn python_doctests(source: &Source) -> Vec<Region> {
    let mut regions: Vec<Region> = Vec::new();
    for string in &source.strings {
        let (first, mut in_example) = (source.line_at(string.start), false);
        let text = &source.text[string.clone()];
        let Some(body) = ["\"\"\"", "'''"].iter().find_map(|quotes| text.strip_prefix(quotes)?.strip_suffix(quotes))
        else {
            continue;
        };
        for (line, text) in (first..).zip(body.lines().map(str::trim)) {
            in_example = text.starts_with(">>>") || (in_example && !text.is_empty());
            match regions.last_mut() {
                _ if text.starts_with(">>>") => {
                    regions.push(Region { line, content: text.to_owned(), kind: Kind::Doctest })
                }
                Some(example) if in_example => example.content.extend(["\n", text]),
                _ => {}
            }
        }
    }
    // A skipped example tests nothing, so it may change, and lose its marker.
    regions.retain(|example| !example.content.contains("+SKIP"));
    regions
}

fn vitest_blocks(source: &Source) -> Vec<Region> {
    let region = |found: regex::Match| {
        let tokens = source.tokens(found.start()..source.close(found.end() - 1));
        let content = settled(&pattern!(r"\.(skip|todo|fails)\(").replace_all(&tokens, "("));
        Region { line: source.line_at(found.start()), content, kind: Kind::Test { name: None } }
    };
    pattern!(r"\bif\s*\(\s*import\.meta\.vitest\s*\)\s*\{").find_iter(&source.code).map(region).collect()
}
