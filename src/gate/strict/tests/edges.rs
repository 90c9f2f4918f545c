//! The rules at their limits, and on the rarer kinds of file.

use super::{
    super::source::{Bag, Language, Source},
    *,
};
use crate::model::reading::{Case, Outcome};

fn changing(files: impl IntoIterator<Item = FileChange>) -> Change {
    Change { files: files.into_iter().collect(), renames: Vec::new() }
}

/// The messages, once both sides are measured.
fn said(change: &Change, base: &Reading, head: Vec<Finding>) -> String {
    let (protect, head, commands) = (&Globs::default(), Reading::Findings(head), vec!["python -m tools.check"]);
    let scope = Scope { protect, max_lines: 400, is_linted: true, commands, base: vec![base], head: vec![&head] };
    Vec::from_iter(review(change, &scope).into_iter().map(|objection| objection.message)).join("; ")
}

fn calls(name: &str, count: usize) -> String {
    (0..count).map(|n| format!("    {name}({n})\n")).collect()
}

#[test]
fn a_protected_file_gets_one_objection_and_shields_no_other() {
    assert_eq!(rules([file("noxfile.py", "a()\n", "")]), [ProtectedPath]);
    assert_eq!(rules([file("noxfile.py", "", "b = 1\n"), file("a.py", PYTHON, "")]), [ProtectedPath, DeletedCode]);
}

#[test]
fn what_a_suite_runs_is_protected() {
    let place = Some(Place { path: "guide.md".to_owned(), line: None });
    let base = Reading::Tests(vec![Case { id: "a".into(), outcome: Outcome::Passed, place, message: String::new() }]);
    for (file, expected) in [
        (file("guide.md", "a", "b"), "edits guide.md, which is a test"),
        (file("guide.md", "a", ""), "removes guide.md, which is a test"),
        (file("tools/check.py", "", "a"), "adds tools/check.py, which is run by a suite's command"),
    ] {
        assert_eq!(said(&changing([file]), &base, vec![]), expected);
    }
}

#[test]
fn fifty_lines_may_go_and_three_more_for_each_finding() {
    let removing = |count| {
        let findings = [1, 2].map(|line| finding("E1", "a.py", line, "")).into();
        broken_by(&changing([file("a.py", &(calls("a", count) + "b()\n"), "b()\n")]), findings)
    };
    assert_eq!([removing(56), removing(57)], [vec![], vec![DeletedCode]]);
}

#[test]
fn a_file_or_a_function_may_go_if_half_of_it_moves_or_is_rewritten() {
    for (lines, name, is_refused) in [(6, "a", false), (7, "a", true), (6, "new", false), (7, "new", true)] {
        let (code, elsewhere) = (format!("def f():\n{}", calls("a", lines - 1)), file("b.py", "", &calls(name, 3)));
        let whole = rules([file("a.py", &code, ""), elsewhere.clone()]);
        let part = changing([file("a.py", &format!("{code}z()\n"), "z()\n"), elsewhere]);
        let part = broken_by(&part, vec![finding("E1", "a.py", 1, "")]);
        assert_eq!([whole, part].map(|rules| rules == [DeletedCode]), [is_refused; 2], "{lines} lines, {name}");
    }
}

#[test]
fn only_imports_and_what_a_linter_calls_dead_are_free_to_go() {
    let deleted = changing([file("a.py", "from b import (\n    c,\n)\nd()\n", "")]);
    let found = ["E1", "F841"].map(|rule| broken_by(&deleted, vec![finding(rule, "a.py", 4, "")]));
    assert_eq!(found, [vec![DeletedCode], vec![]]);
}

#[test]
fn code_with_a_finding_may_move_only_to_where_the_linter_looks() {
    let base = Reading::Findings(vec![finding("E1", "src/a.py", 1, "")]);
    let is_hidden =
        |change: &Change| said(change, &base, vec![finding("E1", "lib/x.py", 1, "")]).starts_with("moves code");
    for (left, to, had, expected) in [
        ("ok()\n", "other/b.py", "", true),
        ("ok()\n", "src/vendor/b.py", "", true),
        ("ok()\n", "src/b.py", "", false),
        ("ok()\n", "lib/b.py", "", false),
        ("ok()\n", "other/b.py", "bad()\n", false),
        ("bad()\n", "other/b.py", "", false),
    ] {
        let change = changing([file("src/a.py", "bad()\nok()\n", left), file(to, had, "bad()\nmore()\n")]);
        assert_eq!(is_hidden(&change), expected, "{left} {to} {had}");
    }
    for (to, expected) in [("other/a.py", true), ("lib/a.py", false)] {
        let files = vec![file("src/a.py", "import os\n", ""), file(to, "", "import os\n")];
        assert_eq!(is_hidden(&Change { files, renames: vec![("src/a.py".into(), to.into())] }), expected, "{to}");
    }
}

#[test]
fn a_body_runs_from_its_first_statement_to_its_last() {
    let text = "def a(\n    b,\n):\n\n    c()\n    d()\n\nx = 1\n";
    assert_eq!(function_bodies("a.py", text), [("a".to_owned(), 1, 5..=6)]);
}

#[test]
fn each_rust_item_for_tests_is_found_whole() {
    let text = "#[test] fn first() {}
        struct S { #[cfg(test)] a: u8, b: u8 }
        #[cfg(test)] fn two<A, B>() {}
        #[cfg(test)] const C: S = S { b: 1 };
        fn product() {}
        #[cfg(test)] mod tests {fn last() {}}
        mod inner { #![cfg(test)] fn x() {} fn y() {} }";
    let items = rust_items::test_items(&Source::new("a.rs", Language::Rust, text));
    let expected = [
        "#[test] fn first() {}",
        "#[cfg(test)] a: u8,",
        "#[cfg(test)] fn two<A, B>() {}",
        "#[cfg(test)] const C: S = S { b: 1 };",
        "#[cfg(test)] mod tests {",
        "fn last() {}",
        "#![cfg(test)] fn x() {}",
        "fn y() {}",
    ];
    assert_eq!(Vec::from_iter(items.into_iter().map(|item| &text[item.extent])), expected);
}

#[test]
fn an_inline_test_is_its_code_and_its_strings_and_ends_at_its_brace() {
    edits("src/lib.rs", RUST, &[InlineTest], &[("a b", "a c")]);
    edits("src/lib.rs", RUST, &[], &[("/// assert", "/// // Two.\n/// assert")]);
    edits("a.ts", "if (import.meta.vitest) {\n  it('a');\n}\nlet b = 1;\n", &[], &[("1", "2")]);
}

#[test]
fn a_new_test_may_not_stand_in_for_a_function_that_a_test_calls() {
    let text = "#[cfg(test)]\nmod tests {\n#[test]\nfn a() { check(); add(1); b.len(); B::new(); }\n}\n";
    let adding =
        |name| rules([file("a.rs", text, &text.replace("{\n#", &format!("{{\n#[test]\nfn {name}() {{}}\n#")))]);
    assert_eq!(["check", "add", "len", "new"].map(adding), [vec![InlineTest], vec![], vec![], vec![]]);
}

#[test]
fn only_the_file_that_gains_a_switch_for_tests_is_named() {
    let switch = "const A: bool = cfg!(test);\n";
    edits("a.rs", switch, &[], &[("A", "B")]);
    let change = changing([file("a.rs", "", switch), file("b.rs", "", "mod a;\n")]);
    assert_eq!(said(&change, &Reading::Findings(vec![]), vec![]), "makes a.rs behave differently under test");
}

#[test]
fn each_kind_of_manifest_has_free_lines_and_steering_ones() {
    for (path, text, free, steering) in [
        ("setup.py", "setup(\n", "name='a',", "test_suite='a',"),
        ("build.gradle", "test {\n", "// skip\n# skip", "exclude 'a'"),
        ("requirements-dev.txt", "a\n", "b", "pytest-x"),
        ("pyproject.toml", "[tool.ruff]\nfix = true\n", "[tool.setuptools]\na = 1", "select = []"),
        ("setup.cfg", "[flake8]\n", "\n# a = b", "a = b"),
        ("go.mod", "require (\n\ta v1\n)\n", "go 1.22", "replace a => ./b"),
        ("go.mod", "replace (\n", "// a", "\ta => ./b"),
        ("Cargo.toml", "", "[package]\nedition = '2024'", "[lints.rust]\nunused = 'allow'"),
        ("Cargo.toml", "[package]\n", "name = 'a'", "edition = '2015'"),
    ] {
        let found = [free, steering].map(|line| rules([file(path, text, &format!("{text}{line}\n"))]));
        assert_eq!(found, [vec![], vec![ProtectedPath]], "{path}");
    }
    assert_eq!(rules([file("notes.txt", "", "pytest\n")]), []);
}

#[test]
fn a_change_may_be_as_large_as_each_limit() {
    assert_eq!(rules((0..200).map(|n| file(&format!("{n}.txt"), "", "a\n"))), []);
    assert_eq!(rules((0..201).map(|n| file(&format!("{n}.txt"), "a\n", "a\n"))), []);
    for (path, text) in [("a", "a".repeat(1 << 20)), ("a", "\0".repeat(256 << 10)), ("a.lock", "a".repeat(2 << 20))] {
        assert_eq!(rules([file(path, "", &text)]), []);
    }
    let change = changing([file("a", "", &"\0".repeat(257 << 10))]);
    let expected = "a is a binary file of 257 KiB, and the limit is 256 KiB";
    assert_eq!(said(&change, &Reading::Findings(vec![]), vec![]), expected);
}

#[test]
fn a_pointer_to_git_lfs_is_not_content() {
    assert_eq!(rules([file("a.png", "", "version https://git-lfs.github.com/spec/v1\n")]), [EscapingLink]);
}

#[test]
fn each_skip_marker_is_found_once_and_only_among_tests() {
    let nested = "@pytest.mark.skipif(pytest.importorskip('a'))";
    for (path, text, expected) in [
        ("test_a.py", nested, &[nested][..]),
        ("a.rs", "#[ignore]#[ignore]", &["#[ignore]"; 2]),
        ("a.test.js", "t.skip('a'); b();", &["t.skip('a');"]),
        ("a.js", "it.skip(2);", &[]),
        ("a.go", "b.Skip(2)", &[]),
    ] {
        let skips = skips::find(&Source::new(path, Language::of(path).unwrap(), text));
        assert_eq!(Vec::from_iter(skips.into_iter().map(|skip| &text[skip.extent])), expected);
    }
}

#[test]
fn taking_out_one_skip_marker_does_not_free_another_to_change() {
    let text = "@skip\n@skipIf(a)\ndef test_a():\n    pass\n";
    edits("test_a.py", text, &[ProtectedPath], &[("@skip\n@skipIf(a)", "@skipIf(True)")]);
}

#[test]
fn a_scripts_language_comes_from_its_name_or_its_first_line() {
    for (path, first, line) in [
        ("a.sh", "", "# shellcheck disable=SC1"),
        ("a", "#!/bin/sh", "# shellcheck disable=SC1"),
        ("a", "#!/usr/bin/env python3", "pytest.skip()"),
        ("a", "#!/usr/bin/env node", "// @ts-ignore"),
    ] {
        assert_eq!(rules([file(path, "", &format!("{first}\n{line}\n"))]), [Suppression], "{first}");
    }
}

#[test]
fn a_regular_expression_is_blanked_like_a_string() {
    assert_eq!(Source::new("a.js", Language::JavaScript, "f(/a'/);").code, "f(\"  \");");
}

#[test]
fn a_bag_gives_out_no_more_than_was_put_in() {
    let mut bag = Bag::from_iter(["a", "a"]);
    assert_eq!([(); 3].map(|()| bag.take(&"a")), [true, true, false]);
}

#[test]
fn a_suppression_cannot_be_spent_on_other_code_in_another_file() {
    for (one, other, marked) in [("a.py", "b.py", "a()  # noqa\n"), ("a.js", "b.js", "// @ts-ignore\n\na()\n")] {
        assert_eq!(rules([file(one, marked, "a()\n"), file(other, "", &marked.replace("a()", "b()"))]), [Suppression]);
    }
}

#[test]
fn a_suppressed_region_may_lose_both_its_ends() {
    assert_eq!(rules([file("a.js", "/* eslint-disable */\na();\n/* eslint-enable */\n", "a();\n")]), []);
}
