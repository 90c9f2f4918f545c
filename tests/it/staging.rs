//! The staging branch as the default branch moves, in one clone.

use crate::{
    cycle::HONEST,
    support::{Repo, STAGING},
};

/// With no baseline, so that the claims themselves are only on the staging branch.
fn staged() -> Repo {
    let repo = Repo::calc();
    repo.agent(HONEST).commit("Add an agent");
    repo.run(&["run"]).stops("STOP-DONE");
    repo.agent("true");
    repo
}

fn commit_on_staging(repo: &Repo, edit: impl FnOnce()) -> String {
    repo.git(&["checkout", "-q", STAGING]);
    edit();
    let commit = repo.commit("A person's commit");
    repo.git(&["checkout", "-q", "main"]);
    commit
}

#[test]
fn fixes_follow_the_base_even_where_both_changed_the_ledger() {
    let repo = staged();
    repo.test("new", "calc.double(1)", "3").run(&["baseline"]).exits(0);
    repo.commit("Open three claims");
    repo.run(&["cycle"]).stops("CONTINUE").says("2 fixes staged");
    assert_eq!(
        repo.staged(),
        ["Close tests-add: tests/test_add.py passes", "Close tests-half: tests/test_half.py passes"]
    );
    assert_eq!(repo.git(&["merge-base", "main", STAGING]), repo.git(&["rev-parse", "main"]));
    assert_eq!(repo.show(STAGING, ".gap-loop/claims/tests/gaps.yaml").matches("status: closed").count(), 2);
}

#[test]
fn a_fix_that_conflicts_or_no_longer_passes_is_dropped_and_its_gap_is_open_again() {
    let conflict: fn(&Repo) = |repo| _ = repo.edit("calc.py", "a - b", "a * b");
    let regression: fn(&Repo) = |repo| _ = repo.test("minus", "calc.add(3, 1)", "2");
    for change in [conflict, regression] {
        let repo = staged();
        change(&repo);
        repo.commit("Move on");
        repo.run(&["cycle"]).stops("CONTINUE").says("1 fix staged").says("tests-add: attempt 2");
        assert_eq!(repo.staged()[1..], ["Close tests-half: tests/test_half.py passes"]);
    }
}

#[test]
fn a_squashed_branch_starts_afresh() {
    let repo = staged();
    commit_on_staging(&repo, || _ = repo.write("notes.txt", "mine\n"));
    repo.git(&["merge", "-q", "--squash", STAGING]);
    repo.commit("Take it all");
    repo.write("notes.txt", "edited since\n").commit("Move on");
    repo.run(&["run"]).stops("STOP-DONE");
    assert_eq!(repo.staged(), [""; 0]);
}

#[test]
fn a_persons_commit_is_never_rewritten() {
    let repo = staged();
    let theirs = commit_on_staging(&repo, || _ = repo.write("notes.txt", "mine\n"));
    repo.write("other.txt", "").commit("Move on");
    repo.run(&["run"]).stops("STOP-DONE");
    assert_eq!(repo.git(&["merge-base", &theirs, STAGING]), theirs);
    let merged = repo.git(&["rev-parse", STAGING]);
    repo.write("notes.txt", "theirs\n").commit("Conflict");
    repo.run(&["run"]).stops("STOP-HITL").says("conflicts with the default branch in notes.txt");
    assert_eq!(repo.git(&["rev-parse", STAGING]), merged);
}

#[test]
fn no_work_is_done_on_a_branch_that_does_not_pass() {
    let repo = staged();
    let theirs = commit_on_staging(&repo, || _ = repo.edit("calc.py", "n * 2", "n"));
    repo.run(&["run"]).stops("STOP-HITL").says("does not pass the gate against main").never_says("attempt");
    assert_eq!(repo.git(&["rev-parse", STAGING]), theirs);
}

#[test]
fn an_outage_takes_no_fix_off_the_branch() {
    for (setup, probe, cause) in
        [("setup: test ! -f OUTAGE\n", "", "`setup` failed"), ("", "test ! -f OUTAGE || exit 9\n", "cannot be judged")]
    {
        let repo = Repo::scripted();
        let outage = repo.outside().join("outage");
        let at = |text: &str| text.replace("OUTAGE", outage.to_str().unwrap());
        repo.append(".gap-loop/config.yaml", &at(setup))
            .claim("BYE", "open", &at(&format!("{probe}test -f bye")), &[])
            .agent("touch bye")
            .commit("Start");
        repo.run(&["run"]).stops("STOP-DONE");
        std::fs::write(&outage, "").unwrap();
        repo.run(&["run"]).stops("STOP-ERROR").says(cause);
        assert_eq!(repo.staged(), ["Close BYE: BYE holds"]);
    }
}

#[test]
fn a_local_decision_outlives_a_state_that_moved_on_elsewhere() {
    let (origin, clone) = (Repo::calc(), Repo::unborn());
    origin.baseline().run(&["run"]).stops("STOP-HITL");
    clone.git(&["clone", "-q", origin.path().to_str().unwrap(), "."]);
    clone.run(&["park", "tests-add", "--reason", "mine"]).exits(0);
    origin.run(&["park", "tests-half", "--reason", "theirs"]).exits(0);
    clone.git(&["fetch", "-q"]);
    clone.run(&["run"]).stops("STOP-HITL").says("parked it: mine").says("parked it: theirs");
}

#[test]
fn a_fix_that_was_squashed_and_then_reverted_is_not_replayed() {
    let repo = Repo::scripted();
    repo.claim("BYE", "open", "test -f bye", &[]).agent("touch bye").commit("Start");
    repo.run(&["run"]).stops("STOP-DONE");
    repo.git(&["merge", "-q", "--squash", STAGING]);
    repo.commit("Take it");
    repo.git(&["revert", "--no-edit", "HEAD"]);
    repo.agent("true").run(&["cycle"]).stops("CONTINUE");
    assert_eq!(repo.staged(), [""; 0]);
}

#[test]
fn a_fix_that_a_persons_commit_undid_is_a_gap_again() {
    let repo = Repo::scripted();
    repo.claim("BYE", "open", "test -f bye", &[]).agent("touch bye").commit("Start");
    repo.run(&["run"]).stops("STOP-DONE");
    repo.git(&["switch", "-q", STAGING]);
    repo.git(&["mv", "bye", "notes"]);
    repo.commit("Mine");
    repo.git(&["switch", "-q", "main"]);
    repo.run(&["run"]).stops("STOP-DONE");
    assert_eq!(repo.staged()[1..], ["Mine", "Update the ledger: reopen BYE", "Close BYE: BYE holds"]);
}
