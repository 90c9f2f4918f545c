//! One spec, all the way.

use super::{DRAFTS, LEDGER, each, id_of, staffed};
use crate::support::STAGING;

#[test]
fn a_spec_goes_through_questions_frozen_probes_and_approval_to_done() {
    let agents = [("prober", include_str!("prober.sh")), ("sculptor", include_str!("sculptor.sh"))];
    let repo = staffed("limits: {reruns: 1}", &agents);
    repo.write("spec.md", include_str!("spec.md"));
    let ran = repo.run(&["claimify", "spec.md"]).exits(3).says("REFUSE-AND-INTERVIEW: 4 drafts, 1 question");
    ran.says("What does \"friendly\" mean here?").says("spec.md:3 is taken for background").never_says("letters");
    repo.commit("Draft");

    let asked = repo.json(&["run"]);
    assert_eq!(each(&asked, "waits_for"), ["admission", "admission", "answer", "admission"]);
    assert_eq!((&asked["stop"], &asked["spend"]["calls"]), (&"STOP-HITL".into(), &0.into()));
    assert!(asked["score"].is_null() && asked["held"] == serde_json::json!([]), "{asked}");
    assert_eq!(asked["tickets"].as_array().unwrap().len(), 1, "{asked}");
    repo.run(&["adjudicate", &id_of(&asked, "friendly"), "--decide", "they name the file"]).exits(0);
    repo.run(&["claimify", "spec.md"]).exits(0).says("ADMIT: 4 drafts, 0 questions");
    repo.commit("Answer");

    let batch = repo.run(&["run"]).stops("STOP-HITL").says("Approve or reject 4 new probes").digest();
    let before = repo.references();
    repo.run(&["run"]).stops("STOP-HITL").says(&batch);
    assert!(repo.staged().is_empty() && repo.references() == before, "nothing moves before the approval");
    let held = format!("held/{batch}");
    let shown = repo.git(&["log", "-p", "--first-parent", "gap-loop/state", "--", &held]);
    assert_eq!(shown.matches("it counts lines, and checks nothing").count(), 4);

    repo.run(&["approve", &batch]).exits(0).says("freezes these probes");
    let ran = repo.run(&["run"]).stops("STOP-HITL").says("round 1 was refused: [protected-path]");
    assert_eq!(repo.staged()[0], "Freeze the probes of 4 claims");
    let frozen = &repo.git(&["rev-list", "--reverse", &format!("main..{STAGING}")])[..40];
    assert_eq!(repo.show(frozen, LEDGER).matches("RED at baseline").count(), 4);
    assert_eq!(repo.git(&["ls-tree", frozen, "tally"]), "", "the prober implements nothing");

    repo.run(&["status"]).says("4 claims: 1 open, 3 closed").says("its change waits for approval");

    // The fix of the security requirement needs a person too.
    repo.run(&["approve", &ran.says("[security-tradeoff]").digest()]).exits(0);
    repo.run(&["run"]).stops("STOP-DONE").says("Score 1.00").says("4 passed");
    assert_eq!(repo.git(&["diff", frozen, STAGING, "--", ".gap-loop/claims/spec/probes"]), "");
    repo.run(&["status"]).never_says("no claim covers");

    repo.git(&["switch", "-q", STAGING]);
    repo.gate().exits(0).says("Score 1.00");
    repo.git(&["switch", "-q", "main"]);
    repo.git(&["merge", "-q", "--ff-only", STAGING]);
    assert_eq!(repo.program("bash").args(["tally", "../x"]).status().unwrap().code(), Some(3));
    assert!(repo.read(LEDGER).contains("source: spec.md:10"));
    repo.run(&["baseline"]).exits(0).never_says("no probe yet");
    assert!(!repo.path().join(DRAFTS).exists());
    repo.run(&["validate"]).exits(0);
    repo.run(&["claimify", "spec.md"]).exits(0).says("A claim covers each requirement");
}
