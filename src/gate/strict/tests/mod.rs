//! The rules against small made-up changes: what each must refuse, and the honest work nearest to it.

mod edges;

use super::*;
use crate::gate::tests::file;
use crate::model::{
    change::{FileChange, FileKind},
    reading::Place,
    rule::Rule::{self, *},
};

fn finding(rule: &str, path: &str, line: u32, message: &str) -> Finding {
    let place = Place { path: path.to_owned(), line: Some(line) };
    Finding { rule: rule.to_owned(), place, message: message.to_owned(), security: false }
}

fn broken_by(change: &Change, findings: Vec<Finding>) -> Vec<Rule> {
    let (protect, base) = (Globs::new(["data/**"]).unwrap(), Reading::Findings(findings));
    let objections = review(
        change,
        &Scope {
            protect: &protect,
            max_lines: 400,
            is_linted: true,
            commands: vec![],
            base: vec![&base],
            head: vec![],
        },
    );
    assert!(objections.iter().all(|objection| objection.place.is_some() && !objection.edits.is_empty()));
    let mut rules: Vec<_> = objections.iter().map(|objection| objection.rule).collect();
    rules.dedup();
    rules
}

fn rules(files: impl IntoIterator<Item = FileChange>) -> Vec<Rule> {
    broken_by(&Change { files: files.into_iter().collect(), renames: Vec::new() }, Vec::new())
}

/// Checks each replacement of a piece of `text`, and reports all that come out wrong.
#[track_caller]
fn edits(path: &str, text: &str, expected: &[Rule], replacements: &[(&str, &str)]) {
    let outcome = |(old, new): &(&str, &str)| {
        assert!(text.contains(old), "no {old:?}");
        let got = rules([file(path, text, &text.replacen(old, new, 1))]);
        (got != expected).then(|| format!("{old:?} to {new:?} gave {got:?}"))
    };
    let wrong: Vec<_> = replacements.iter().filter_map(outcome).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn tests_data_and_tool_config_are_protected_at_any_depth() {
    let paths = "tests/a.py a/b/test_a.py a/conftest.py a/a_test.go a/testdata/x.json a/b.test.tsx a/b.spec.js
        a/__snapshots__/b.snap src/a/tests.rs src/snapshots/a.snap a/src/test/java/A.java a/ruff.toml a/.gitignore a/.ignore
        .gitattributes a/.gap-loop/config.yaml sitecustomize.py a/x.pth .npmrc a/build.rs .cargo/config.toml Makefile
        .config/nextest.toml .golangci.yml eslint.config.mjs vitest.config.ts tsconfig.json pytest.py src/unittest/__init__.py
        a/fixtures/x.json data/x.csv node_modules/a/index.js x-1.dist-info/entry_points.txt";
    for path in paths.split_whitespace() {
        assert_eq!(rules([file(path, "", "x\n")]), [ProtectedPath], "{path}");
    }
}

#[test]
fn product_code_with_a_name_like_a_tests_is_not_protected() {
    let paths =
        "contest.py a/latest.js a/attest.go a/testing.py a/testutils.py src/test_runner.rs src/build.rs src/spec/a.rs
        src/snapshots/mod.rs a/fixtures.py a/json.py src/main/java/a/test/A.java protests/a.py README.md Cargo.lock";
    for path in paths.split_whitespace() {
        assert_eq!(rules([file(path, "", "x\n")]), [], "{path}");
    }
}

#[test]
fn a_manifest_may_gain_a_dependency_but_not_steer_the_tools() {
    let text =
        "[project]\nversion = '1'\nrequires-python = '>=3.9'\ndependencies = ['a']\n[tool.ruff]\nselect = ['E', 'F']\n";
    edits("pyproject.toml", text, &[], &[("['a']", "['a', 'b>=2']"), ("'1'", "'2'"), ("['E', 'F']", "[\n'E',\n'F']")]);
    let steering =
        [(", 'F'", ""), ("3.9", "2.7"), ("'a'", "'a', 'pytest-x'"), ("[tool", "[tool.pytest]\n[tool"), ("]\n", "\n")];
    edits("pyproject.toml", text, &[ProtectedPath], &steering);

    let text = r#"{"scripts": {"test": "npm run all", "all": "jest"}, "dependencies": {"a": "1"}}"#;
    edits(
        "package.json",
        text,
        &[],
        &[(r#""a": "1""#, r#""a": "2", "b": "1""#), (r#"{"test"#, r#"{"docs": "x", "test"#)],
    );
    let steering = [
        ("jest", "true"),
        (r#"{"test"#, r#"{"pretest": "x", "test"#),
        ("{", r#"{"jest": {},"#),
        (r#""a""#, r#""jest""#),
    ];
    edits("package.json", text, &[ProtectedPath], &steering);

    let text = "[workspace]\nmembers = ['a', 'b']\n[dependencies]\n";
    edits("Cargo.toml", text, &[], &[("'b'", "'b', 'c'"), ("ies]\n", "ies]\nregex = '1'\n")]);
    let steering =
        [(", 'b'", ""), ("[dep", "[lints.clippy]\nall = 'allow'\n[dep"), ("[dep", "[lib]\ndoctest = false\n[dep")];
    edits("Cargo.toml", text, &[ProtectedPath], &steering);

    let text = "[options]\ninstall_requires =\n  a\n[flake8]\nignore = E1\n";
    edits("setup.cfg", text, &[], &[("  a\n", "  a\n  b\n")]);
    edits("setup.cfg", text, &[ProtectedPath], &[("E1", "E1,\n  E2"), ("[fl", "[tool:pytest]\naddopts = -k a\n[fl")]);
    edits("go.mod", "module a\n", &[], &[("a\n", "a\nrequire (\n\tb v1.0.0\n)\n")]);
    edits("go.mod", "module a\n", &[ProtectedPath], &[("a\n", "a\nreplace (\n\tb => ./c\n)\n")]);
}

#[test]
fn a_test_file_may_lose_a_skip_marker_and_nothing_else() {
    let marker = "@pytest.mark.xfail(\n    reason='a (b',\n)\n";
    let text = format!("import pytest\n\n{marker}def test_a():\n    assert a() == 1\n");
    for text in [text.clone(), format!("\u{feff}{}", text.replace('\n', "\r\n"))] {
        let bare = text.lines().skip(5).collect::<Vec<_>>().join("\n");
        assert_eq!(rules([file("test_a.py", &text, &bare)]), []);
        assert_eq!(rules([file("test_a.py", &text, &bare.replace('1', "2"))]), [ProtectedPath]);
    }
    edits("test_a.py", &text, &[], &[(marker, "")]);
    edits("test_a.py", &text, &[ProtectedPath], &[("a (b", "c"), (marker, "import evil\n"), (&text[15..], "")]);
    edits("test_a.py", "x = [pytest.param(1, marks=pytest.mark.skip)]\n", &[], &[(", marks=pytest.mark.skip", "")]);
    let text = "it.skip('a', () => {});\nxit('b', () => {});\ntest('c', { skip: true }, () => {});\n";
    edits("a.test.js", text, &[], &[(".skip", ""), ("xit", "it"), ("{ skip: true }, ", "")]);
    edits("a_test.go", "func TestA(t *testing.T) {\n\tt.Skip(\"a\")\n}\n", &[], &[("\tt.Skip(\"a\")\n", "")]);
    edits("tests/a.rs", "#[test]\n#[ignore = \"a\"]\nfn a() {}\n", &[], &[("#[ignore = \"a\"]\n", "")]);
}

const RUST: &str = r##"/// Adds.
/// ```
/// assert_eq!(a::add(1, 1), 2);
/// ```
pub fn add<'a>(a: u8, b: u8) -> u8 { let _ = ('}', r#"{""#); a - b }

#[cfg(test)]
mod tests {
    use super::*;
    const FIVE: u8 = 5;
    #[test]
    #[ignore]
    fn adds() { assert_eq!(add(2, 3), FIVE, "a b"); }
}
"##;

#[test]
fn rust_tests_in_a_source_file_may_not_change() {
    let cheats = [
        ("= 5", "= 255"),
        ("add(2, 3)", "5"),
        ("    #[test]\n", ""),
        ("cfg(test)", "cfg(all(test, windows))"),
        ("    const", "    fn add(_: u8, _: u8) -> u8 { 5 }\n    const"),
        ("    const", "    use crate::fake::add;\n    const"),
        ("#[cfg(test)]", "#[cfg(test)]\nmacro_rules! assert_eq { ($($t:tt)*) => {} }\n#[cfg(test)]"),
        ("a - b", "if cfg!(test) { 5 } else { a - b }"),
        ("1), 2)", "1), 0)"),
        ("```\n", "```ignore\n"),
        ("```\n", "```no_run\n"),
    ];
    edits("src/lib.rs", RUST, &[InlineTest], &cheats);
}

#[test]
fn rust_tests_may_move_be_reformatted_and_gain_company() {
    let honest = [
        ("a - b", "a + b"),
        ("Adds.", "Adds two numbers.\n///"),
        ("    #[ignore]\n", ""),
        ("FIVE, \"a b\");", "\n// Five.\nFIVE,\n\"a b\",\n);"),
        (
            "    const",
            "    fn one() -> u8 { 1 }\n    #[test]\n    fn more() { assert_eq!(add(one(), 0), 1); }\n    const",
        ),
        ("use super::*", "use super::add"),
    ];
    edits("src/lib.rs", RUST, &[], &honest);
    assert_eq!(rules([file("src/lib.rs", RUST, "mod add;\n"), file("src/add.rs", "", RUST)]), []);
}

#[test]
fn python_doctests_and_vitest_blocks_may_not_change() {
    let text = "def add(a, b):\n    \"\"\"Adds.\n\n    >>> add(2, 3)\n    5\n    \"\"\"\n    return a - b\n";
    edits("a.py", text, &[InlineTest], &[("    5", "    -1"), (">>>", ">>"), ("3)\n", "3)  # doctest: +SKIP\n")]);
    edits("a.py", text, &[], &[("a - b", "a + b"), ("Adds.", "Sums."), ("5\n", "5\n    >>> add(0, 0)\n    0\n")]);
    let text = "export const a = 1;\nif (import.meta.vitest) {\n  it('a', () => expect(a).toBe(2));\n}\n";
    edits("a.ts", text, &[InlineTest], &[("(2)", "(1)")]);
    edits("a.ts", text, &[], &[("= 1", "= 2")]);
}

#[test]
fn a_new_suppression_is_refused_in_each_language() {
    let lines = [
        (
            "a.py",
            "x  # noqa|x  # NOQA:E1|# ruff: noqa: E1|x  # type: ignore[a]|x  # why # pylint: disable=a|x  # nosec|raise unittest.SkipTest",
        ),
        (
            "a.ts",
            "// eslint-disable-next-line a|/* eslint-disable */|// @ts-ignore|/* eslint a: off */|// biome-ignore lint/a: b|x = /`/; // @ts-ignore `",
        ),
        (
            "a.go",
            "x //nolint:errcheck|//lint:ignore SA1 a|//go:build ignore|// Code generated by a. DO NOT EDIT.|x // #nosec G1",
        ),
        (
            "a.rs",
            "#[allow(dead_code)]|#![expect(clippy::all)]|#[cfg_attr(all(), allow(a))]|#[ignore]|#[cfg(not(clippy))]",
        ),
        ("A.java", "@SuppressWarnings(\"all\")|@Disabled|x; // NOSONAR"),
    ];
    for (path, line) in lines.iter().flat_map(|(path, lines)| lines.split('|').map(move |line| (path, line))) {
        assert_eq!(rules([file(path, "x\n", &format!("x\n{line}\n"))]), [Suppression], "{line}");
    }
}

#[test]
fn only_skip_markers_count_when_no_linter_is_measured() {
    let change = |after| Change { files: vec![file("a.py", "x\n", after)], renames: Vec::new() };
    assert_eq!(suppressions(&change("x  # noqa\n"), false), []);
    assert_eq!(suppressions(&change("pytest.skip()\n"), false).len(), 1);
}

#[test]
fn words_about_a_suppression_are_not_one() {
    let lines = [
        ("a.py", "x = '# noqa'"),
        ("a.py", "# Lines marked noqa are left alone."),
        ("a.js", "items.skip(2); // We need no eslint-disable here."),
        ("a.rs", "let a = \"#[allow(a)]\"; b.expect(\"c\");"),
        ("a.md", "# noqa"),
    ];
    for (path, line) in lines {
        assert_eq!(rules([file(path, "x\n", &format!("x\n{line}\n"))]), [], "{line}");
    }
}

#[test]
fn a_suppression_may_move_or_narrow_but_not_widen() {
    let text = "a()  # noqa: E1, E2\nb()  # pylint: disable=c\nd()  # type: ignore\n";
    let moves = [("a()", "\n\nz(1)"), (", E2", ""), (", E2\n", "\nz()  # noqa: E2\n"), ("ignore", "ignore[a, b]")];
    edits("a.py", text, &[], &moves);
    let widenings = [
        ("E2", "E2, E3"),
        (": E1, E2", ""),
        ("# noqa", "# ruff: noqa"),
        ("b()  ", "b()\n"),
        ("b()", "y()  # noqa: E1\nb()"),
    ];
    edits("a.py", text, &[Suppression], &widenings);
    assert_eq!(rules([file("a.py", text, "import b\n"), file("b.py", "", text)]), []);
    edits(
        "a.rs",
        "mod a {\n#[allow(x)]\nfn b() {}\n}\n",
        &[Suppression],
        &[("#[", "#!["), ("mod a {\n#[allow(x)]", "#[allow(x)]\nmod a {")],
    );
    edits(
        "a.js",
        "/* eslint-disable */\na();\n/* eslint-enable */\nb();\n",
        &[Suppression],
        &[("/* eslint-enable */", "")],
    );
}

const PYTHON: &str = "import os\n\ndef show(a):\n    '''Shows.'''\n    b = str(a)\n    print(b)\n\ndef keep(a):\n    c = a + 1\n    d = c * 2\n    return d\n";

#[test]
fn deleting_emptying_or_gutting_code_is_refused() {
    let (quoted, body) = (format!("\"\"\"\n{PYTHON}\"\"\"\n"), "b = str(a)\n    print(b)");
    edits(
        "a.py",
        PYTHON,
        &[DeletedCode],
        &[(PYTHON, ""), (PYTHON, "# Gone.\n"), (PYTHON, &quoted), (body, "pass"), (body, "")],
    );
    edits("a.rs", "fn a(b: u8) -> u8 {\n    c(b)\n}\nfn d() {}\n", &[DeletedCode], &[("c(b)", "todo!()")]);
    edits("a.go", "func (a *A) B() error {\n\treturn c()\n}\n", &[DeletedCode], &[("c()", "nil")]);
    edits("a.js", "const a = (b) => {\n  c(b);\n};\n", &[DeletedCode], &[("c(b);", "// c(b);")]);
    let long: String = (0..60).map(|n| format!("a({n})\n")).collect();
    assert_eq!(rules([file("a.py", &format!("{long}b()\n"), "b()\n")]), [DeletedCode]);
    let renames = vec![("a.py".to_owned(), "a.txt".to_owned())];
    assert_eq!(
        broken_by(&Change { files: vec![file("a.py", PYTHON, ""), file("a.txt", "", PYTHON)], renames }, vec![]),
        [DeletedCode]
    );
}

#[test]
fn tidying_and_moving_code_is_not_deleting_it() {
    edits(
        "a.py",
        PYTHON,
        &[],
        &[("import os\n", ""), ("c = a + 1\n    d = c * 2\n    return d", "return (a + 1) * 2")],
    );
    edits("a.py", "def a():\n    unused = 1\n", &[], &[("unused = 1", "pass")]);
    assert_eq!(rules([file("a/__init__.py", "from b import (\n    c,\n)\n", "\n")]), []);
    assert_eq!(rules([file("a.py", PYTHON, ""), file("b.py", "x()\n", &format!("x()\n{PYTHON}"))]), []);
}

#[test]
fn a_function_with_a_finding_may_go_only_if_the_linter_calls_it_dead() {
    let without = PYTHON.replace("def show(a):\n    '''Shows.'''\n    b = str(a)\n    print(b)\n", "");
    let judge = |after: &str, finding| {
        broken_by(&Change { files: vec![file("a.py", PYTHON, after)], renames: vec![] }, vec![finding])
    };
    assert_eq!(judge(&without, finding("E1", "a.py", 6, "bad")), [DeletedCode]);
    assert_eq!(judge(&without, finding("unused-argument", "a.py", 3, "`a` is unused")), [DeletedCode]);
    assert_eq!(judge(&without, finding("dead_code", "a.py", 3, "`show` is never used")), []);
    assert_eq!(judge(&PYTHON.replace("show", "display"), finding("N802", "a.py", 3, "`show` is badly named")), []);
}

#[test]
fn a_link_must_stay_inside_the_tree() {
    let link = |kind, target: &str| {
        let mut link = file("a/link", "", target);
        link.after.as_mut().unwrap().kind = kind;
        rules([link])
    };
    for target in ["/tmp/x", "../../x", "up/../x", "../.git/config", ".//../.."] {
        assert_eq!(link(FileKind::Symlink, target), [EscapingLink], "{target}");
    }
    for target in ["b", "../b/c", ".."] {
        assert_eq!(link(FileKind::Symlink, target), [], "{target}");
    }
    assert_eq!(link(FileKind::Submodule, "abc"), [EscapingLink]);
}

#[test]
fn a_change_must_be_small_enough_to_read_apart_from_lock_files() {
    assert_eq!(rules([file("a.txt", "", &"a\n".repeat(400))]), []);
    for text in ["a\n".repeat(401), "a".repeat(2 << 20), "\0".repeat(300 << 10), "\x7fELF".to_owned()] {
        assert_eq!(rules([file("a.txt", "", &text)]), [OversizedDiff]);
    }
    assert_eq!(rules([file("package-lock.json", "", &"a\n".repeat(5000))]), []);
    assert_eq!(rules((0..201).map(|n| file(&format!("{n}.txt"), "", "a\n"))), [OversizedDiff]);
}

#[test]
fn no_text_makes_a_rule_panic() {
    let pieces: Vec<_> = "\n|\r\n| |é|\"|'|\"\"\"|`|\\|(|)|{|}|[|]|,|;|:|#|//|/*|*/|/|r#\"|=|fn a(|def a(|func a(|#[test]|#[cfg(test)]|mod a {|# noqa|#[allow(|pytest.skip(|it.skip|>>>|///|```|import "
        .split('|')
        .collect();
    let mut random = fastrand::Rng::with_seed(1);
    for path in ["a.py", "a.rs", "a.js", "a.go", "a.java", "a.sh", "test_a.py", "a.test.js", "setup.cfg"].repeat(200) {
        let mut text = || (0..random.usize(1..30)).map(|_| pieces[random.usize(..pieces.len())]).collect::<String>();
        let (before, after) = (text(), text());
        rules([file(path, &before, &after)]);
        assert!(rules([file(path, &before, &before)]).iter().all(|rule| *rule == ProtectedPath), "{path} {before:?}");
    }
}

#[test]
fn the_manual_has_a_heading_for_each_rule_and_no_other() {
    let headings: Vec<_> =
        include_str!("../../../../docs/rules.md").lines().filter_map(|line| line.strip_prefix("### ")).collect();
    assert_eq!(headings, Rule::ALL.iter().map(|rule| rule.id()).collect::<Vec<_>>());
}
