//! What happens on the default branch, or around it, while staging waits to be merged.

use crate::support::{Repo, STAGING};

#[test]
fn a_regression_that_a_person_mends_on_main_leaves_nothing_to_approve() {
    for agent in ["true", "echo hello >greeting.txt", "echo hello there >greeting.txt"] {
        let repo = Repo::scripted();
        repo.guarded("A").commit("Start");
        repo.write("greeting.txt", "bye\n").agent(agent).commit("Regress");
        repo.run(&["cycle"]).says("reopen: A");
        repo.write("greeting.txt", "hello\n").commit("Mend");
        repo.run(&["cycle"]).stops("STOP-DONE");
    }
}

#[test]
fn a_new_failure_that_a_person_mends_or_reverts_on_main_leaves_nothing_to_approve() {
    for is_reverted in [false, true] {
        let repo = Repo::calc();
        repo.test("add", "1", "1").test("half", "1", "1").agent("true").commit("Pass");
        repo.test("new", "1", "2").commit("Fail");
        repo.run(&["cycle"]).says("open: tests-new");
        repo.test("new", "2", "2");
        if is_reverted {
            repo.git(&["rm", "-f", "tests/test_new.py"]);
        }
        repo.commit("Mend");
        repo.run(&["cycle"]).stops("STOP-DONE");
    }
}

#[test]
fn a_fix_outlives_the_renaming_of_its_test() {
    let repo = Repo::calc();
    repo.test("half", "1", "1").agent("sed -i 's/a - b/a + b/' calc.py").baseline();
    repo.run(&["cycle"]).stops("STOP-DONE");
    repo.git(&["mv", "tests/test_add.py", "tests/test_sum.py"]);
    repo.agent("true").commit("Rename");
    for day in ["one", "two"] {
        repo.run(&["cycle"]).says("3 passed").never_says("attempt");
        assert!(repo.show(STAGING, "calc.py").contains("a + b"));
        repo.write(day, "").commit("Move on");
    }
}

#[test]
fn a_claim_whose_tests_are_gone_does_not_hold_up_a_branch_with_a_persons_commit() {
    let repo = Repo::calc();
    repo.test("add", "1", "1").agent("true").commit("Pass");
    repo.run(&["cycle"]).says("open: tests-half");
    repo.git(&["switch", "-q", STAGING]);
    repo.write("notes", "").commit("Mine");
    repo.git(&["switch", "-q", "main"]);
    repo.git(&["rm", "tests/test_half.py"]);
    repo.commit("Give up");
    repo.run(&["cycle"]).stops("STOP-DONE");
    assert_eq!(repo.staged().last().unwrap(), "Update the ledger: retire tests-half");
}

#[test]
fn a_fix_that_an_outage_drops_is_named_and_can_be_made_again() {
    let repo = Repo::scripted();
    let outage = repo.outside().join("outage");
    repo.claim("A", "open", &format!("test ! -e {} -a -e done", outage.display()), &[]);
    repo.agent("touch done").commit("Start");
    repo.run(&["cycle"]).stops("STOP-DONE");
    let report = repo.write("../outage", "").json(&["cycle"]);
    assert!(report["notes"][0].as_str().unwrap().starts_with("The fix of A was dropped: "), "{report}");
    std::fs::remove_file(outage).unwrap();
    repo.run(&["cycle"]).stops("STOP-DONE");
}

#[test]
fn what_a_person_writes_in_stagings_ledger_is_not_taken_back() {
    let repo = Repo::scripted();
    repo.guarded("A").commit("Start");
    repo.git(&["switch", "-qc", STAGING]);
    repo.edit(Repo::LEDGER, "closed", "open").commit("Doubt it");
    repo.git(&["switch", "-q", "main"]);
    repo.run(&["cycle"]).stops("STOP-HITL").says("turns A from closed to open");
    assert_eq!(repo.staged(), ["Doubt it"]);
}

#[test]
fn a_probe_that_gives_no_verdict_does_not_show_that_a_regression_is_gone() {
    let repo = Repo::scripted();
    let outage = repo.outside().join("outage");
    repo.claim("A", "closed", &format!("test ! -e {} || exit 9; false", outage.display()), &[]).commit("Start");
    repo.run(&["cycle"]).says("reopen: A");
    repo.write("../outage", "").run(&["cycle"]).stops("STOP-HITL");
    assert_eq!(repo.staged(), ["Update the ledger: reopen 1 claim"]);
}
