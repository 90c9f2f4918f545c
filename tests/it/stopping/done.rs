//! Each thing that alone prevents `STOP-DONE` while every claim is GREEN.

use super::{CONFIG, FIXES, want, wanting};
use crate::support::{Repo, STAGING};

fn green(settings: &str) -> Repo {
    let repo = wanting(&["a"], FIXES, settings);
    repo.run(&["cycle"]);
    repo.git(&["merge", "-q", "--ff-only", STAGING]);
    repo
}

/// The cycle has one ticket, which says this.
#[track_caller]
fn is_stopped_only_by(repo: &Repo, words: &str) {
    let report = repo.json(&["cycle"]);
    assert_eq!(report["stop"], "STOP-HITL", "{report}");
    assert!(report["claims"].as_array().unwrap().iter().all(|claim| claim["verdict"] == "GREEN"), "{report}");
    assert_eq!(report["tickets"].as_array().unwrap().len(), 1, "{report}");
    repo.run(&["cycle"]).stops("STOP-HITL").says(words);
}

#[test]
fn a_parked_gap_prevents_success() {
    let repo = green("");
    repo.run(&["cycle"]).stops("STOP-DONE");
    want(&repo, "b");
    repo.write("b", "").commit("Make b");
    repo.run(&["park", "b", "--reason", "it needs thought"]).exits(0);
    is_stopped_only_by(&repo, "b is parked");
}

#[test]
fn an_uncovered_function_prevents_success_until_it_is_deferred() {
    let repo = green("coverage:\n  collect: cp report $GAP_LOOP_COVERAGE/all.info");
    repo.write("x.c", "").write("report", "SF:x.c\nFN:1,used\nFN:5,idle\nFNDA:2,used\nFNDA:0,idle\nend_of_record\n");
    repo.commit("Cover");
    is_stopped_only_by(&repo, "x.c::idle");
    repo.run(&["frontier", "--defer", "x.c::idle", "--reason", "only for debugging"]).exits(0);
    repo.run(&["gate", "--base", "main"]).exits(3).says("it loosens `coverage`");
    repo.commit("Defer");
    repo.run(&["cycle"]).stops("STOP-DONE").says("0 of 2 functions uncovered, 1 deferred");
}

#[test]
fn coverage_that_gives_no_report_prevents_success() {
    is_stopped_only_by(&green("coverage: {}"), "Coverage gives no measurement");
}

#[test]
fn an_accepted_counterexample_prevents_success_and_dropping_it_is_held() {
    let repo = green("");
    repo.append(CONFIG, "counterexamples: {forged: test -f a}\n").commit("Forbid");
    is_stopped_only_by(&repo, "The goal counterexample forged is accepted");
    repo.edit(CONFIG, "test -f a", "no-such-program");
    repo.run(&["gate", "--base", "main"]).exits(3).says("it loosens `counterexamples`");
    repo.commit("Break it");
    is_stopped_only_by(&repo, "forged gives no answer");
}

/// A person's commit on the staging branch.
fn stage(repo: &Repo, edit: impl FnOnce()) {
    repo.git(&["switch", "-q", STAGING]);
    edit();
    repo.commit("By hand");
    repo.git(&["switch", "-q", "main"]);
}

#[test]
fn an_open_hard_gate_prevents_success() {
    let repo = green("hard_paths: [migrations]");
    stage(&repo, || _ = repo.write("migrations/1.sql", "drop table a;\n"));
    let ran = repo.run(&["cycle"]).stops("STOP-HITL").says("[hard-path] it changes migrations/1.sql");
    repo.run(&["approve", &ran.digest()]).exits(0);
    repo.run(&["cycle"]).stops("STOP-DONE");
}

#[test]
fn a_low_score_prevents_success() {
    let repo = green("");
    let unproven = "- id: b\n  title: b\n  status: closed\n  probe: probes/b.sh\n  trap_waiver: none is known\n";
    stage(&repo, || {
        repo.append(".gap-loop/claims/files/gaps.yaml", unproven).write(".gap-loop/claims/files/probes/b.sh", "true\n");
    });
    is_stopped_only_by(&repo, "The score is 0.76, below 0.85, because b was closed without being seen RED");
}

#[test]
fn nothing_to_measure_is_not_convergence() {
    let repo = wanting(&[], FIXES, "condition: 'true'");
    repo.commit("Start");
    repo.run(&["cycle"]).stops("STOP-HITL").says("There is nothing to measure");
    repo.write(CONFIG, "version: 1\nsuites: {}\n").commit("No suites");
    repo.run(&["cycle"]).exits(2).says("there is no suite").never_says("STOP-DONE");
}
