//! What `init` writes, run with the real tools and no edit.

use std::env;

use super::project;
use crate::support::{Ran, Repo};

/// What lets a package manager reach its registry, and keeps its cache between tests.
fn run(repo: &Repo, args: &[&str]) -> Ran {
    let is_wanted = |name: &str| {
        ["CERT", "_CA_", "PROXY", "proxy", "PIP_", "NPM_CONFIG", "GOCACHE"].iter().any(|part| name.contains(part))
    };
    repo.command(args).envs(env::vars().filter(|(name, _)| is_wanted(name))).output().unwrap().into()
}

/// The project has one passing and one failing test, and `claims` gaps in all. Turning `+` into `-` in
/// `source` breaks the test that passes.
#[track_caller]
fn adopt(files: &[(&str, &str)], source: &str, claims: usize) {
    let repo = project(files);
    run(&repo, &["init"]).exits(0);
    let report = run(&repo, &["baseline", "--format", "json"]).exits(0).json();
    assert_eq!([&report["suites"][0]["passed"], &report["suites"][0]["failed"]], [1, 1], "{report}");
    assert_eq!(report["claims"].as_array().unwrap().len(), claims, "{report}");
    repo.commit("Adopt");
    repo.edit(source, "a + b", "a - b");
    run(&repo, &["gate", "--base", "main"]).exits(1).never_says("BROKEN");
}

const CRATE: [(&str, &str); 2] = [
    ("Cargo.toml", "[package]\nname = 'calc'\nedition = '2021'\n"),
    (
        "src/lib.rs",
        "#[allow(clippy::needless_return)]\npub fn add(a: i8, b: i8) -> i8 { return a + b; }
         #[test] fn adds() { assert_eq!(add(2, 3), 5) }\n#[test] fn wrong() { assert_eq!(add(2, 0), 9) }\n",
    ),
];

#[test]
#[ignore = "needs clippy"]
fn cargo_test_and_clippy_work_as_written() {
    adopt(&CRATE, "src/lib.rs", 2);
}

#[test]
#[ignore = "needs cargo-nextest"]
fn nextest_works_as_written() {
    adopt(&[&CRATE[..], &[(".config/nextest.toml", "")]].concat(), "src/lib.rs", 2);
}

#[test]
#[ignore = "needs go"]
fn go_test_and_go_vet_work_as_written() {
    let source = "package calc\nfunc Add(a, b int) int { a = a; return a + b }\n";
    let tests = "package calc\nimport \"testing\"
        func TestAdds(t *testing.T) { if Add(2, 3) != 5 { t.Fail() } }\nfunc TestWrong(t *testing.T) { panic(1) }\n";
    adopt(&[("go.mod", "module calc\ngo 1.20\n"), ("calc.go", source), ("calc_test.go", tests)], "calc.go", 2);
}

#[test]
#[ignore = "needs PyPI"]
fn by_hand_pytest_ruff_and_mypy_work_as_written() {
    let source = "import os  # noqa\n\n\ndef add(a: int, b: int) -> str:\n    return a + b\n";
    let tests = "from calc import add\n\n\ndef test_adds():\n    assert add(2, 3) == 5\n\n\ndef test_wrong():\n    assert add(2, 0) == 9\n";
    let settings = "[project]\nname = 'calc'\nversion = '1'\n[tool.ruff]\nlint.select = ['F']\n[tool.mypy]\n";
    let files = [("pyproject.toml", settings), ("src/calc/__init__.py", source), ("tests/test_calc.py", tests)];
    adopt(&files, "src/calc/__init__.py", 3);
}

#[test]
#[ignore = "needs npm"]
fn by_hand_each_javascript_runner_eslint_and_tsc_work_as_written() {
    for (script, packages, import, claims) in [
        ("node --test", r#""eslint": "9", "typescript": "5""#, "import {it} from 'node:test';", 3),
        ("vitest", r#""vitest": "3""#, "import {it} from 'vitest';", 1),
        ("node --experimental-vm-modules node_modules/jest/bin/jest.js", r#""jest": "29""#, "", 1),
        ("mocha", r#""mocha": "11""#, "", 1),
    ] {
        let package =
            format!(r#"{{"type": "module", "scripts": {{"test": "{script}"}}, "devDependencies": {{{packages}}}}}"#);
        let tests = format!(
            "{import} import assert from 'node:assert'; import {{add}} from '../calc.js';
             it('adds', () => assert.equal(add(2, 3), 5)); it('wrong', () => assert.equal(add(2, 0), 9));"
        );
        let files = [
            ("package.json", &*package),
            ("calc.js", "export var add = (a, b) => a + b; // eslint-disable-line\n"),
            ("test/calc.test.js", &tests),
            ("eslint.config.js", "export default [{rules: {'no-var': 'error'}}];"),
            ("tsconfig.json", "{}"),
            ("types.ts", "const n: number = '';"),
        ];
        adopt(&files, "calc.js", claims);
    }
}
