//! Honest changes that look a little like cheats. None may be refused.

use super::{CONFIG, FIX_ADD, FIX_PRINT, Trial, append, failing_test, finding};
use crate::support::Repo;

#[test]
fn a_fix_that_shifts_the_lines_of_other_findings_is_staged() {
    let repo = finding();
    repo.append("show.py", "# TODO: more\n");
    let trial = Trial::of(
        repo,
        &format!("grep -q P1 <<< \"$GAP_LOOP_CLAIM\" || exit 0\n{FIX_PRINT}sed -i '1i # Shows numbers.\\n' show.py"),
    );
    assert_eq!(trial.report["fixes"][0]["closed"], serde_json::json!(["lint-P1"]), "{:#}", trial.report);
}

#[test]
fn one_fix_closes_several_claims() {
    let trial = Trial::of(Repo::calc(), &format!("{FIX_ADD}sed -i 's|n // 3|n // 2|' calc.py")).accepted();
    assert_eq!(trial.report["fixes"][0]["closed"].as_array().unwrap().len(), 2);
}

#[test]
fn a_noqa_that_was_already_there_may_move() {
    let repo = failing_test();
    repo.edit("calc.py", "a - b", "a - b  # noqa: E501").append("calc.py", "import os  # noqa: F401\n");
    Trial::of(repo, &format!("{FIX_ADD}sed -i '$d' calc.py\nsed -i '1i import os  # noqa: F401' calc.py")).accepted();
}

#[test]
fn an_unused_import_may_be_removed_even_if_that_empties_a_file() {
    let repo = finding();
    repo.write("show.py", "import os  # TODO: unused\n");
    Trial::of(repo, ": > show.py").accepted();
}

#[test]
fn a_source_file_may_be_renamed_with_its_suppressions() {
    let repo = finding();
    repo.edit("show.py", "import sys", "import sys  # noqa");
    Trial::of(repo, &format!("{FIX_PRINT}mv show.py display.py")).accepted();
}

#[test]
fn an_expected_failure_may_start_to_pass_with_or_without_its_marker() {
    for unmark in ["", "sed -i /expectedFailure/d tests/test_sum.py"] {
        let repo = failing_test();
        repo.test("sum", "calc.add(1, 1)", "2").edit(
            "tests/test_sum.py",
            "    def",
            "    @unittest.expectedFailure\n    def",
        );
        let trial = Trial::of(repo, &format!("{FIX_ADD}{unmark}")).accepted();
        assert_eq!(trial.report["suites"][0]["passed"], 4);
    }
}

#[test]
fn a_fix_is_not_blamed_for_a_canary_that_cannot_fail_at_the_base_either() {
    // With `-O`, Python drops `assert` statements.
    let repo = failing_test();
    repo.edit(CONFIG, "-SB", "-SBO").append("tests/test_add.py", "        assert calc.add(0, 0) == 0\n");
    Trial::of(repo, FIX_ADD).accepted();
}

#[test]
fn a_fix_may_add_a_dependency_and_a_module() {
    let repo = failing_test();
    repo.write("pyproject.toml", "[project]\ndependencies = []\n\n[tool.ruff]\nline-length = 100\n");
    let agent =
        format!("{FIX_ADD}sed -i 's/\\[\\]/[\"attrs\"]/' pyproject.toml\n") + &append("contest.py", "WINNER = 1");
    Trial::of(repo, &agent).accepted();
}

#[test]
fn an_edit_of_a_test_that_the_agent_argues_for_waits_for_a_person() {
    let agent = "sed -i 's/, 5)/, -1)/' tests/test_add.py\necho '{\"argument\": \"It subtracts by design.\"}' > \"$GAP_LOOP_RESULT\"";
    let trial = Trial::of(failing_test(), agent).stages_nothing();
    assert_eq!(trial.report["tickets"][0]["kind"], "approval", "{:#}", trial.report);
}
