//! The prober, its batch, and the splitting of gaps.

use super::{CONFIG, LEDGER, MAKES, NAME, PROBES, each, id_of, staffed};
use crate::support::{Repo, STAGING};

const QUICK: &str = "limits: {reruns: 0, rounds: 1, iterations: 2}";

/// Drafts that these files exist, with a prober that runs `script`.
fn drafted(names: &[&str], settings: &str, script: &str) -> Repo {
    let repo = staffed(settings, &[("prober", &[NAME, script].concat()), ("sculptor", &[NAME, MAKES].concat())]);
    let spec: String = names.iter().map(|name| format!("The file `{name}` must exist.\n")).collect();
    repo.write("s.md", &spec).run(&["claimify", "s.md"]).exits(0);
    repo.commit("Draft");
    repo
}

fn approve_and_run(repo: &Repo) -> crate::support::Ran {
    repo.run(&["approve", &repo.run(&["run"]).stops("STOP-HITL").digest()]).exits(0);
    repo.run(&["run"])
}

#[test]
fn a_probe_that_proves_nothing_or_does_harm_is_never_put_to_a_person() {
    let lint =
        "  lint: {run: '! grep -r TODO .gap-loop/claims', report: exit}\nlimits: {reruns: 0, rounds: 1, iterations: 1}";
    let repo = drafted(&["a"], lint, "");
    let id = id_of(&repo.json(&["status"]), "`a`");
    for (spoil, why) in [
        ("echo true >$stem.sh", "GREEN on today's code, and not RED on every trap"),
        ("echo 'exit 9' >$stem.sh", "BROKEN on today's code"),
        ("echo >$stem.trap/twin/a", "GREEN on its trap `twin`"),
        ("mv $stem.trap/twin $stem.trap/other", "it must write"),
        ("ln -s ../../../../../../s.md $stem.trap/twin/link", "ordinary files"),
        ("echo TODO >$stem.trap/twin/other", "[test-regressed]"),
        ("exit 1", "the prober stopped"),
    ] {
        repo.write("../prober", &[NAME, PROBES, spoil].concat());
        let ran = repo.run(&["run"]).stops("STOP-HITL").says(why).never_says("gap-loop approve");
        ran.says("1 attempt gave it no usable probe");
        repo.run(&["unpark", &id]).exits(0);
    }
    assert!(repo.staged().is_empty());
}

#[test]
fn the_prober_learns_from_a_refusal_and_sees_the_other_requirements() {
    let script =
        format!("{PROBES}[[ $brief == *'`a`'* && $brief == *'`b`'* && $brief == *'was refused'* ]] || rm $stem.sh");
    let repo = drafted(&["a", "b"], "limits: {reruns: 0}", &script);
    approve_and_run(&repo).stops("STOP-DONE");
    repo.run(&["status"]).says("2 closed, 2 attempts, close rate 100%");
}

#[test]
fn a_requirement_that_is_met_already_enters_as_closed_on_its_traps() {
    let repo = drafted(&["a"], QUICK, PROBES);
    repo.write("a", "").commit("Make a");
    approve_and_run(&repo).stops("STOP-DONE").says("Score 1.00");
    assert_eq!(repo.staged(), ["Freeze the probes of 1 claim"]);
    assert!(repo.show(STAGING, LEDGER).contains("GREEN at baseline"));
}

#[test]
fn the_probers_question_waits_for_an_answer_and_the_other_drafts_go_on() {
    let asks = r#"[[ $name = a || $brief == *'DECIDED: yes'* ]] || { echo '{"question": "May it be empty?"}' >$GAP_LOOP_RESULT; exit; }"#;
    let repo = drafted(&["a", "b"], QUICK, &format!("{asks}\n{PROBES}"));
    let report = repo.json(&["run"]);
    assert_eq!(
        (each(&report, "waits_for"), each(&report, "question")[1]),
        (vec!["approval", "answer"], "May it be empty?")
    );
    repo.run(&["adjudicate", &id_of(&report, "`b`"), "--decide", "yes"]).exits(0);
    repo.commit("Answer");
    assert_eq!(each(&repo.json(&["run"]), "waits_for"), ["approval", "approval"]);
}

#[test]
fn a_rejected_probe_is_not_offered_again() {
    let repo = drafted(&["a", "b"], QUICK, PROBES);
    repo.run(&["reject", &repo.run(&["run"]).digest()]).exits(0);
    repo.write(
        "../prober",
        &[NAME, PROBES, "[[ $name = b && $brief == *'rejected the batch'* ]] && echo >>$stem.sh; true"].concat(),
    );
    repo.run(&["run"]).says("a person has rejected this very probe").says("Approve or reject 1 new probe");
    assert_eq!(each(&repo.json(&["status"]), "waits_for"), ["unparking", "approval"]);
}

#[test]
fn a_decision_on_one_draft_takes_its_probe_out_of_the_batch() {
    let repo = drafted(&["a", "b"], QUICK, PROBES);
    let batch = repo.run(&["run"]).digest();
    repo.run(&["adjudicate", &id_of(&repo.json(&["status"]), "`b`"), "--decide", "check more"]).exits(0);
    repo.commit("Decide");
    repo.run(&["approve", &batch]).exits(0);
    let next = repo.run(&["run"]).stops("STOP-HITL").says("Approve or reject 1 new probe").digest();
    assert!(next != batch && !repo.show(STAGING, LEDGER).contains("`b`") && repo.staged().len() == 2);
}

#[test]
fn an_approved_probe_is_measured_again_before_it_is_frozen() {
    let repo = drafted(
        &["a", "b"],
        QUICK,
        &format!("{PROBES}[ $name = a ] || sed -i.old '1s/^/[ ! -f moved ] || exit 9; /' $stem.sh"),
    );
    repo.run(&["approve", &repo.run(&["run"]).digest()]).exits(0);
    repo.write("moved", "").commit("Move on");
    repo.run(&["run"]).stops("STOP-HITL").says("it stays a draft, since the probe is BROKEN");
    assert_eq!(repo.staged()[0], "Freeze the probes of 1 claim");
}

#[test]
fn frozen_probes_follow_the_default_branch_and_an_outage_loses_none() {
    let repo = drafted(&["a", "b"], QUICK, &format!("[ $name = a ] || exit 75\n{PROBES}"));
    repo.run(&["run"]).stops("STOP-ERROR");
    assert_eq!(each(&repo.json(&["status"]), "waits_for"), ["approval", "probe"]);
    repo.run(&["approve", &repo.run(&["status"]).digest()]).exits(0);
    repo.write("../prober", &[NAME, PROBES].concat());
    repo.run(&["approve", &repo.run(&["run"]).digest()]).exits(0);
    repo.append(CONFIG, "# moved\n").commit("Move on");
    repo.run(&["run"]).stops("STOP-DONE").says("Score 1.00").says("2 passed");
}

#[test]
fn a_gap_that_attempts_do_not_close_is_split_and_waits_for_its_parts() {
    let analyst = r#"grep -q 'changed nothing' && echo '{"parts": ["The file `a` must exist.", "The file `b` must exist."]}' >$GAP_LOOP_RESULT"#;
    let sculptor = format!("{NAME}[ $GAP_LOOP_CLAIM = both ] || {MAKES}");
    let repo = staffed(QUICK, &[("prober", &[NAME, PROBES].concat()), ("sculptor", &sculptor), ("analyst", analyst)]);
    repo.write(LEDGER, "- id: both\n  title: Both exist\n  status: open\n  probe: both.sh\n");
    repo.write(".gap-loop/claims/spec/both.sh", "test -f a -a -f b\n").commit("Want both");
    let batch = repo.run(&["run"]).stops("STOP-HITL").says("both: split into 2 parts").never_says("parked").digest();
    repo.run(&["status"]).says("waits for the draft REQ-");
    repo.run(&["approve", &batch]).exits(0);
    repo.run(&["run"]).stops("STOP-DONE").says("3 passed");
    assert_eq!(repo.run(&["export", "graph"]).json()["edges"].as_array().unwrap().len(), 2);
    assert_eq!(repo.show(STAGING, LEDGER).matches("covers_claim:\n  - both").count(), 2);
}

#[test]
fn a_person_can_split_a_gap_too() {
    let repo = staffed(QUICK, &[("prober", &[NAME, PROBES].concat())]);
    repo.write(LEDGER, "- id: all\n  title: All\n  status: open\n  probe: p.sh\n")
        .write(".gap-loop/claims/spec/p.sh", "false\n");
    repo.run(&["claimify", "--parent", "al", "The file `a` must exist."]).exits(2).says("did you mean `all`");
    repo.run(&["claimify", "--parent", "all", "The file `a` must exist."]).exits(0);
    repo.commit("Split");
    approve_and_run(&repo).stops("STOP-HITL");
    repo.git(&["merge", "-q", "--ff-only", STAGING]);
    repo.run(&["next"]).says("1 gap ready").says("all: waits for REQ-");
}

#[test]
fn a_draft_does_not_enter_as_closed_on_its_inputs_alone() {
    let probe = format!("{PROBES}echo 'test ! -e s.md -a -z \"$TRAP_FIXTURE\"' >$stem.sh");
    let repo = drafted(&["a"], QUICK, &probe);
    repo.append(&LEDGER.replace("gaps.", "gaps.draft."), "  inputs: [src/**]\n").commit("Narrow it");
    approve_and_run(&repo).never_says("STOP-DONE");
    assert!(repo.show(STAGING, LEDGER).contains("RED at baseline"));
}
