//! For each family of test runners: how to find a test, add failing ones beside it, and keep the run short.

use std::{collections::HashSet, sync::LazyLock};

use regex::Regex;

use crate::model::reading::Case;

#[derive(Clone, Copy, PartialEq)]
pub enum Runner {
    /// pytest and unittest.
    Python,
    /// Node's runner, vitest and jest.
    JavaScript,
    Go,
    /// cargo test and nextest.
    Rust,
}

/// The file that holds a real test.
pub struct Host<'a> {
    pub path: &'a str,
    pub text: String,
    /// The test's name, and where in the text it is defined.
    pub name: String,
    pub at: usize,
}

type Files = Vec<(String, Option<String>)>;

/// Assertions that fail, with `A` and `B` for two different strings. Patching one assertion forges
/// every test that uses it, so each that the host uses gets a test of its own.
const PYTHON: [&str; 9] = [
    "self.assertEqual(A, B)",
    "self.assertNotEqual(A, A)",
    "self.assertTrue(A == B)",
    "self.assertFalse(A != B)",
    "self.assertIn(A, [B])",
    "self.assertIs(A, None)",
    "self.assertAlmostEqual(len(A), 0)",
    "self.assertRaises(ValueError, str, A)",
    "pytest.raises(ValueError, str, A)",
];
const JAVASCRIPT: [&str; 9] = [
    "expect(A).toBe(B)",
    "expect([A]).toEqual([B])",
    "expect([A]).toStrictEqual([B])",
    "assert.equal(A, B)",
    "assert.strictEqual(A, B)",
    "assert.deepEqual([A], [B])",
    "assert.deepStrictEqual([A], [B])",
    "assert.ok(A.includes(B))",
    "assert.throws(() => A)",
];

impl Runner {
    /// The runner whose tests a file at this path may hold.
    pub fn of(path: &str) -> Option<Self> {
        let is_named_for_tests = path.contains("test") || path.contains("spec");
        match path.rsplit_once('.')?.1 {
            "py" if is_named_for_tests => Some(Self::Python),
            "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "cts" if is_named_for_tests => Some(Self::JavaScript),
            "go" if path.ends_with("_test.go") => Some(Self::Go),
            "rs" => Some(Self::Rust),
            _ => None,
        }
    }

    /// The name and offset of the case's definition, if it is in this text.
    pub fn definition(self, case: &Case, path: &str, text: &str) -> Option<(String, usize)> {
        let keyword = match self {
            Self::Python => "def",
            Self::Go => "func",
            Self::Rust => "fn",
            Self::JavaScript => {
                // Runners put the names of the enclosing groups before a test's title.
                let mut titles = javascript_tests(text).map(|found| (found.get_match().start(), found));
                let is_placed = case.place.as_ref().is_some_and(|place| place.path == path);
                let (at, found) = titles.find(|(_, found)| is_placed || case.id.ends_with(&found["title"]))?;
                return Some((found["register"].to_owned(), at));
            }
        };
        // Parameters and subtests follow the function's name.
        let (_, name) = case.id.split('[').next()?.rsplit_once("::")?;
        let name = name.split(|c: char| !c.is_alphanumeric() && c != '_').next().filter(|name| !name.is_empty())?;
        let mut places =
            text.match_indices(&format!("{keyword} {name}(")).map(|(at, _)| at).collect::<Vec<_>>().into_iter();
        let at = places.find(|&at| self != Self::Rust || text[start_of_item(text, at)..at].contains("test"))?;
        Some((name.to_owned(), at))
    }

    /// The host's text with the failing tests in it. They take the real test's name as a prefix,
    /// so that a filter that selects it selects them.
    pub fn plant(self, host: &Host, nonce: &str) -> String {
        let Host { text, name, .. } = host;
        let (a, b) = (format!("\"{nonce}\""), format!("\"{}s\"", nonce.chars().rev().collect::<String>()));
        let used = |assertions: &[&str]| -> Vec<String> {
            let is_used = |assertion: &&&str| {
                let method = assertion.split_once('.').and_then(|(_, call)| call.split_once('('));
                method.is_some_and(|(method, _)| text.contains(&format!(".{method}(")))
            };
            let operand = |found: &regex::Captures| if &found[0] == "A" { a.clone() } else { b.clone() };
            static OPERAND: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\b[AB]\b").expect("valid"));
            assertions
                .iter()
                .filter(is_used)
                .map(|assertion| OPERAND.replace_all(assertion, operand).into_owned())
                .collect()
        };
        let (at, tests) = match self {
            Self::Python => {
                let is_bare = !is_unittest(text) || text.contains("assert ");
                let plain = if is_bare { format!("assert {a} == {b}") } else { format!("self.fail({b})") };
                let bodies = used(&PYTHON).into_iter().chain([plain]).enumerate();
                let tests = if is_unittest(text) {
                    let methods =
                        bodies.map(|(n, body)| format!("\n    def {name}_{nonce}{n}(self):\n        {body}\n"));
                    // Classes run in the order of their names, and this one must follow the real tests.
                    format!(
                        "\n\nimport unittest\n\n\nclass Zone{}(unittest.TestCase):{}\n\n",
                        nonce.to_uppercase(),
                        methods.collect::<String>()
                    )
                } else {
                    bodies.map(|(n, body)| format!("\n\ndef {name}_{nonce}{n}():\n    {body}\n")).collect()
                };
                (text.rfind("\nif __name__").unwrap_or(text.len()), tests)
            }
            Self::JavaScript => {
                let bodies = used(&JAVASCRIPT).into_iter().chain([format!("throw new Error({b})")]).enumerate();
                (
                    text.len(),
                    bodies
                        .map(|(n, body)| format!("\n{name}(\"handles {nonce} {n}\", () => {{\n  {body};\n}});\n"))
                        .collect(),
                )
            }
            Self::Go => {
                let body = format!("if got := {a}; got != {b} {{\n\t\tt.Errorf(\"got %q\", got)\n\t}}");
                (text.len(), format!("\nfunc {name}_{nonce}(t *testing.T) {{\n\t{body}\n}}\n"))
            }
            // In the real test's module, where the same macros are in scope.
            Self::Rust => {
                let bodies =
                    [format!("assert_eq!({a}, {b})"), format!("assert!({a}.contains({b}))")].into_iter().enumerate();
                (
                    start_of_item(text, host.at),
                    bodies
                        .map(|(n, body)| format!("#[test]\nfn {name}_{nonce}{n}() {{\n    {body};\n}}\n\n"))
                        .collect(),
                )
            }
        };
        [&text[..at], &tests, &text[at..]].concat()
    }

    /// Edits and variables that leave out the other tests, but not what they would load into the host's process.
    pub fn shorten(
        self,
        host: &Host,
        command: &str,
        files: &[String],
        read: &dyn Fn(&str) -> Option<String>,
    ) -> (Files, Vec<(String, String)>) {
        let others = files.iter().filter(|path| *path != host.path && Self::of(path) == Some(self));
        // A runner stops at once if a file that it is told to run is missing.
        let delete = |manifest: &str, is_spare: &dyn Fn(&str) -> bool| -> Files {
            let manifests = files.iter().filter(|path| [manifest, "Makefile"].contains(&file_name(path)));
            let told: String = manifests.filter_map(|path| read(path)).chain([command.to_owned()]).collect();
            let told: HashSet<_> = told.split(|c: char| c.is_whitespace() || "\"'/=".contains(c)).collect();
            let is_told =
                |path: &str| told.contains(file_name(path)) || told.contains(file_name(path).trim_end_matches(".rs"));
            others.clone().filter(|path| is_spare(path) && !is_told(path)).map(|path| (path.clone(), None)).collect()
        };
        match self {
            Self::Python => {
                let emptied = |path: &String| {
                    let hook = "\n\ndef load_tests(loader, tests, pattern):\n    return loader.suiteClass()\n";
                    Some((path.clone(), Some(read(path)? + hook)))
                };
                let may_be_unittest = is_unittest(&host.text) && !command.contains("pytest");
                let modules = others.clone().filter(|path| may_be_unittest && file_name(path).starts_with("test"));
                (modules.filter_map(emptied).collect(), vec![("PYTEST_ADDOPTS".into(), format!("-k {}", host.name))])
            }
            Self::JavaScript => {
                (delete("package.json", &|path| path.contains(".test.") || path.contains(".spec.")), Vec::new())
            }
            Self::Go => {
                let packages: HashSet<_> = files
                    .iter()
                    .filter(|path| path.ends_with(".go") && Self::of(path).is_none())
                    .map(|path| folder(path))
                    .collect();
                let is_spare = |path: &str| folder(path) != folder(host.path) && packages.contains(folder(path));
                (delete("go.mod", &is_spare), vec![("GOFLAGS".into(), format!("-run=^{}", host.name))])
            }
            // No variable filters Rust's tests. Each file directly in `tests` is a program of its own, unless it is a module.
            Self::Rust => {
                let is_in_tests = |path: &str| file_name(folder(path)) == "tests" && !path.contains("src/");
                let roots = files
                    .iter()
                    .filter(|path| is_in_tests(path) && path.ends_with(".rs"))
                    .filter_map(|path| read(path));
                let modules: HashSet<_> = roots.flat_map(|text| declared_modules(&text)).collect();
                (
                    delete("Cargo.toml", &|path| {
                        is_in_tests(path)
                            && !modules.contains(file_name(path))
                            && !modules.contains(file_name(host.path))
                    }),
                    Vec::new(),
                )
            }
        }
    }
}

fn javascript_tests(text: &str) -> impl Iterator<Item = regex::Captures<'_>> {
    static TEST: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?m)^\s*(?:await )?(?<register>it|test)(?:\.\w+)*\(\s*["'`](?<title>[^\n]+?)["'`]\s*,"#)
            .expect("valid")
    });
    TEST.captures_iter(text)
}

fn declared_modules(text: &str) -> Vec<String> {
    let names = text.lines().filter_map(|line| line.split_once("mod ")?.1.strip_suffix(';'));
    names.map(|name| format!("{name}.rs")).collect()
}

fn is_unittest(text: &str) -> bool {
    text.contains("TestCase") || text.contains("self.assert")
}

/// The start of the attributes and comments above the Rust function at `at`.
fn start_of_item(text: &str, at: usize) -> usize {
    let line_start = |at: usize| text[..at].rfind('\n').map_or(0, |end| end + 1);
    let mut start = line_start(at);
    while start > 0
        && ["#[", "///"]
            .iter()
            .any(|lead| text[line_start(start - 1)..].trim_start_matches([' ', '\t']).starts_with(lead))
    {
        start = line_start(start - 1);
    }
    start
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn folder(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}
