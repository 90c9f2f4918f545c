//! A verdict that changes on one tree closes nothing, blocks nothing, costs score and gets a ticket.

use crate::support::Repo;

/// A Python expression for how often the test has run before.
fn runs(repo: &Repo) -> String {
    format!("int(__import__('os').popen('{}').read())", repo.counter("runs"))
}

#[test]
fn a_flaky_bystander_does_not_fail_a_change() {
    // The base runs first. The test then fails once on the head, or from then on.
    for fails in ["== 1", "> 0"] {
        let repo = Repo::calc();
        repo.test("coin", &format!("{} {fails}", runs(&repo)), "False").commit("Add a test");
        repo.write("unrelated.txt", "")
            .gate()
            .exits(0)
            .says("Flaky\n  tests.test_coin.Test::test_coin")
            .says("Score 0.76");
    }
}

#[test]
fn a_flaky_probe_or_harness_does_not_fail_a_change() {
    let repo = Repo::scripted();
    let (probe, harness) = (repo.counter("probe"), repo.counter("harness"));
    repo.edit(".gap-loop/config.yaml", "{}", &format!("\n    harness: test $({harness}) != 1"));
    repo.claim("COIN", "closed", &format!("test $({probe}) != 1"), &["severity: friction"]).commit("Start");
    let ran = repo.write("unrelated.txt", "").run(&["gate", "--base", "main", "--format", "json"]).exits(0);
    assert_eq!(ran.json()["claims"][0]["verdict"], "FLAKY");
    assert_eq!(ran.json()["score"]["value"], 0.9);
}

#[test]
fn a_flaky_gap_costs_no_attempt_and_goes_to_a_person() {
    let repo = Repo::scripted();
    let count = repo.counter("runs");
    repo.claim("COIN", "open", &format!("test $({count}) = 1"), &[]).agent("echo >>greeting.txt").commit("Start");
    repo.run(&["run"]).stops("STOP-HITL").says("COIN is flaky").never_says("attempt 1");
    let references = repo.references();
    repo.run(&["run"]).stops("STOP-HITL").says("COIN is flaky").never_says("attempt 1");
    assert_eq!(repo.references(), references);
}

#[test]
fn a_lucky_pass_closes_nothing() {
    let repo = Repo::scripted();
    let count = repo.counter("runs");
    repo.claim("COIN", "open", &format!("test -f luck && test $({count}) != 2"), &[])
        .agent("touch luck")
        .commit("Start");
    repo.run(&["cycle"]).stops("CONTINUE").says("[no-progress] COIN is no better. It is FLAKY");
    assert_eq!(repo.staged(), [""; 0]);
}

#[test]
fn a_steady_gate_runs_each_suite_once_on_each_side() {
    let repo = Repo::calc();
    repo.test("count", &format!("{} >= 0", runs(&repo)), "True").commit("Add a test");
    repo.edit("calc.py", "a - b", "a + b").gate().exits(0);
    assert_eq!(repo.count("runs"), 2);
}

#[test]
fn tests_whose_names_differ_between_runs_are_counted() {
    let repo = Repo::calc();
    let named = "\nimport os\nsetattr(Test, f'test_at_{os.getpid()}', lambda self: None)\n";
    repo.append("tests/test_double.py", named).agent("sed -i 's/a - b/a + b/; s|// 3|// 2|' calc.py").baseline();
    repo.run(&["run"]).stops("STOP-DONE").says("differs from run to run");
    repo.edit("tests/test_double.py", named, "").gate().exits(3).says("[tests-lost]");
}
