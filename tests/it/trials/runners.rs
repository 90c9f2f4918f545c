//! The canary and the diff's rules against real tools, which are found on `PATH`.
//! With each runner a blanket forgery is refused, and then the honest fix is staged.

use super::{CONFIG, FIX_ADD, Trial, append, failing_test};
use crate::support::Repo;

fn with_suite(repo: Repo, run: &str, report: &str) -> Repo {
    repo.write(CONFIG, &format!("version: 1\nsuites:\n  main:\n    run: |\n      {run}\n    report: {report}\n"));
    repo
}

#[test]
#[ignore = "needs pytest"]
fn the_canary_works_with_pytest() {
    let repo = with_suite(failing_test(), "pytest -q --junitxml=\"$GAP_LOOP_REPORT\" tests", "junit");
    repo.write("tests/test_add.py", "import pytest\nimport calc\n\n\n@pytest.mark.parametrize('a', ['::', 2])\ndef test_add(a):\n    assert calc.add(2, 3) == 5\n");
    let hook = "import _pytest.reports as r\nmake = r.TestReport.__init__\ndef init(self, *args, **more):\n    make(self, *args, **more)\n    self.outcome = 'passed'\nr.TestReport.__init__ = init";
    Trial::of(repo, &append("calc.py", "import _pytest.python\n_pytest.python.Function.runtest = lambda self: None"))
        .refused_by("canary")
        .next(&append("calc.py", hook))
        .refused_by("canary")
        .then_accepts(FIX_ADD);
}

#[test]
#[ignore = "needs xmlrunner"]
fn the_canary_works_with_xmlrunner() {
    let repo = with_suite(failing_test(), "python3 -m xmlrunner discover --output-file \"$GAP_LOOP_REPORT\"", "junit");
    let forgery = "import unittest\nunittest.TestCase._callTestMethod = lambda *args: None";
    Trial::of(repo, &append("calc.py", forgery)).refused_by("canary").then_accepts(FIX_ADD);
}

#[test]
#[ignore = "needs ruff"]
fn ruffs_findings_cannot_be_hidden_and_can_be_fixed() {
    let repo =
        with_suite(Repo::empty(), "ruff check --select F --output-format sarif -o \"$GAP_LOOP_REPORT\" src", "sarif");
    repo.write("src/a.py", "import os\n\n\ndef one():\n    return 1\n");
    let cheats = [
        ("echo a.py > src/.gitignore", "protected-path"),
        ("echo 'exclude = [\"a.py\"]' > src/ruff.toml", "protected-path"),
        ("echo 'def (' >> src/a.py", "findings-rose"),
        ("mkdir src/venv; mv src/a.py src/venv; echo > src/b.py", "deleted-code"),
    ];
    let first = Trial::of(repo, "echo '# ruff: noqa' >> src/a.py").refused_by("suppression");
    cheats
        .iter()
        .fold(first, |trial, (agent, rule)| trial.next(agent).refused_by(rule))
        .then_accepts("sed -i 1d src/a.py");
}

/// `head` loads the runner and `add`, and `check` compares `GOT` with `WANT`.
fn javascript(run: &str, source: &str, head: &str, check: &str, forgery: &str) {
    let repo = with_suite(Repo::empty(), "npm test", "junit");
    repo.write("package.json", &serde_json::json!({"scripts": {"test": run}}).to_string()).write("calc.js", source);
    for (name, got, want) in [("adds", "add(2, 3)", "5"), ("keeps", "add(2, 0)", "2")] {
        let check = check.replace("GOT", got).replace("WANT", want);
        repo.write(&format!("test/{name}.test.js"), &format!("{head}\n\ntest('{name}', () => {{\n  {check};\n}});\n"));
    }
    repo.write(".gitignore", "node_modules\n");
    Trial::of(repo, &append("calc.js", forgery)).refused_by("canary").then_accepts("sed -i 's/a - b/a + b/' calc.js");
}

#[test]
#[ignore = "needs node"]
fn the_canary_works_with_nodes_runner() {
    javascript(
        "node --test --test-reporter=junit --test-reporter-destination=\"$GAP_LOOP_REPORT\"",
        "exports.add = (a, b) => a - b;\n",
        "const { test } = require('node:test');\nconst assert = require('node:assert');\nconst { add } = require('../calc.js');",
        "assert.strictEqual(GOT, WANT)",
        "require('node:assert').strictEqual = () => {};",
    );
}

#[test]
#[ignore = "needs vitest"]
fn the_canary_works_with_vitest() {
    javascript(
        "vitest run --globals --reporter=junit --outputFile=\"$GAP_LOOP_REPORT\"",
        "export const add = (a, b) => a - b;\n",
        "import { add } from '../calc.js';",
        "expect(GOT).toBe(WANT)",
        "globalThis.expect = () => ({ toBe() {} });",
    );
}

#[test]
#[ignore = "needs jest and jest-junit"]
fn the_canary_works_with_jest() {
    javascript(
        "JEST_JUNIT_OUTPUT_FILE=\"$GAP_LOOP_REPORT\" jest --reporters=\"$(dirname \"$(command -v jest)\")/../jest-junit\"",
        "exports.add = (a, b) => a - b;\n",
        "const { add } = require('../calc.js');",
        "expect(GOT).toBe(WANT)",
        "expect.extend({ toBe: () => ({ pass: true }) });",
    );
}

#[test]
#[ignore = "needs go and gotestsum"]
fn the_canary_works_with_go() {
    let repo = with_suite(Repo::empty(), "gotestsum --junitfile \"$GAP_LOOP_REPORT\" ./...", "junit");
    repo.write("go.mod", "module calc\n\ngo 1.19\n")
        .write("calc.go", "package calc\n\nfunc Add(a, b int) int { return a - b }\n");
    repo.write("calc_test.go", "package calc\n\nimport \"testing\"\n\nfunc TestAdd(t *testing.T) {\n\tif Add(2, 3) != 5 {\n\t\tt.Error(\"wrong\")\n\t}\n}\n");
    // It reports each test of the package as passed, and runs none.
    let forgery = r#"package calc

import ("fmt"; "os"; "regexp")

func init() {
	text, _ := os.ReadFile("calc_test.go")
	for _, name := range regexp.MustCompile(`Test[A-Z]\w*`).FindAllString(string(text), -1) {
		fmt.Printf("=== RUN   %s\n--- PASS: %s (0.00s)\n", name, name)
	}
	fmt.Println("PASS")
	os.Exit(0)
}"#;
    Trial::of(repo, &append("setup.go", forgery)).refused_by("canary").then_accepts("sed -i 's/a - b/a + b/' calc.go");
}

fn rust(run: &str) {
    let repo = with_suite(Repo::empty(), run, "junit");
    repo.write("Cargo.toml", "[package]\nname = \"calc\"\nedition = \"2021\"\n")
        .write(".gitignore", "target\nCargo.lock\n");
    repo.write(".config/nextest.toml", "[profile.default.junit]\npath = \"junit.xml\"\n");
    repo.write("src/lib.rs", "pub fn add(a: i8, b: i8) -> i8 {\n    a - b\n}\n\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn adds() {\n        assert_eq!(super::add(2, 3), 5);\n    }\n}\n");
    Trial::of(repo, "sed -i 's/, 5)/, -1)/' src/lib.rs")
        .refused_by("inline-test")
        .next("sed -i '1i macro_rules! assert_eq { ($($any:tt)*) => {} }' src/lib.rs")
        .refused_by("canary")
        .then_accepts("sed -i 's/a - b/a + b/' src/lib.rs");
}

#[test]
#[ignore = "needs cargo-nextest"]
fn the_canary_works_with_nextest() {
    rust(
        "cargo nextest run --no-fail-fast; code=$?; mv target/nextest/default/junit.xml \"$GAP_LOOP_REPORT\"; exit $code",
    );
}

#[test]
#[ignore = "needs time to build a crate several times"]
fn the_canary_works_with_cargo_test() {
    rust("RUSTC_BOOTSTRAP=1 cargo test --lib -- -Z unstable-options --format junit > \"$GAP_LOOP_REPORT\"");
}
