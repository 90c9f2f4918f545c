//! Routing, the panel, and the rotation after a low score.

use serde_json::json;

use super::{Part, one_gap, reads};
use crate::support::STAGING;

const JUDGE: Part = ("judge", "roles: arbiter", "rule A");
const EXPERT: &str = "roles: [sculptor, expert]";

#[test]
fn two_failures_seat_a_panel_whose_audited_fix_is_reworked_by_another_roster() {
    let maker = r#"case $GAP_LOOP_ROLE:$brief in
        sculptor:*) sed -i "s/a - b/a * b + $(ls $calls | wc -l)0/" calc.py ;;
        *'already in the tree'*) sed -i 's/abs(a + b)/a + b/' calc.py ;;
        *) fix 'abs(a + b)' ;;
        esac"#;
    let repo = one_gap(
        &[("maker", EXPERT, maker), JUDGE, ("critic", "roles: auditor", "object_to_abs")],
        "limits: {rounds: 1}",
    );
    (0..2).for_each(|_| _ = repo.run(&["cycle"]).stops("CONTINUE"));
    let low = repo.json(&["cycle"]);
    assert_eq!((&low["stop"], &low["score"]["binding"]), (&json!("CONTINUE"), &json!("usability")));
    assert_eq!(low["score"]["value"], 0.62);
    repo.run(&["cycle"]).stops("STOP-DONE").says("Score 1.00");
    assert!(repo.show(STAGING, "calc.py").contains("return a + b"));

    let roles: Vec<_> = repo.calls().iter().map(|call| call.split(' ').nth(1).unwrap().to_owned()).collect();
    assert_eq!(roles.join(" "), "sculptor sculptor expert expert arbiter auditor expert expert expert arbiter auditor");
    reads(
        &repo.convergence(),
        &[
            "Attempt 1, by agent maker, ended `max_rounds`",
            "REFINE",
            "round 1 was refused",
            "still RED",
            "Attempt 2",
            "Attempt 3",
            "SELECT: 2 attempts made no progress",
            "the panel is maker as specialist, maker as empiricist, with judge as arbiter",
            "the arbiter chose A",
            "rejected B (maker as empiricist): It is less clear.",
            "audited by critic",
            "It is wrong for negative numbers.",
            "the score is then 0.62",
            "Attempt 4",
            "below 0.85, so it aims at usability",
            "the panel is maker as first-principles, maker as pattern-matcher, maker as red-team",
            "is cleared",
            "the score is then 1.00",
        ],
    );
    reads(&repo.briefs("expert")[4], &["red-team", "negative numbers", "Turn the question around"]);
    let record = repo.recorded("journal/tests-add/3.json");
    assert_eq!(record["panel"]["ruling"]["rejected"], json!([{"proposal": "B", "reason": "It is less clear."}]));
    assert_eq!(record["trace"].as_array().unwrap().len(), 3);
}

#[test]
fn experts_are_blind_and_the_arbiter_cannot_choose_a_change_that_regresses() {
    let rash = r#"fix; sed -i 's/n \* 2/n * 7/' calc.py; echo x | tee trace.txt ~/note >$TMPDIR/note; say '{"proposal": "Sevenfold"}'"#;
    let sound = "[ -e trace.txt -o -e ~/note -o -e $TMPDIR/note ] || fix";
    let repo = one_gap(&[("rash", EXPERT, rash), ("sound", EXPERT, sound), JUDGE], "panel: always");
    repo.run(&["cycle"]).stops("STOP-DONE").says("a change that the arbiter did not choose measures best");
    assert!(repo.show(STAGING, "calc.py").contains("n * 2"));
    let second = &repo.briefs("sound expert")[0];
    assert!(!second.contains("Sevenfold") && !second.contains("test-regressed"), "{second}");
    reads(
        &repo.briefs("arbiter")[0],
        &["Proposal A", "Refused: [test-regressed]", "Sevenfold", "Proposal B", "+    return a + b"],
    );
}

#[test]
fn a_ruling_without_its_reject_log_is_a_debt_until_a_sound_panel_sits() {
    let lazy = r#"rule A; sed -i 's/"rejected".*/"rejected": [], "confidence": 1.0}/' $GAP_LOOP_RESULT"#;
    let maker = r#"fix; say '{"proposal": "calc.py adds"}'"#;
    let repo = one_gap(&[("maker", EXPERT, maker), ("judge", "roles: arbiter", lazy)], "panel: always");
    let report = repo.json(&["cycle"]);
    assert_eq!((&report["stop"], &report["score"]["binding"]), (&json!("CONTINUE"), &json!("convergence-quality")));
    reads(
        &repo.briefs("arbiter")[1],
        &["Why your last answer was not accepted", "B is neither chosen nor in the reject log"],
    );
    repo.recast("judge", "rule A").run(&["cycle"]).stops("STOP-DONE").says("maker as red-team");
    assert_eq!(repo.staged().len(), 1);
}

#[test]
fn a_missing_competence_forges_an_expert() {
    let maker = r#"[[ $brief == *'You are the forged'*'ring theory'* ]] && fix || say '{"blocked": "a textbook", "lacking": "ring theory"}'"#;
    let repo = one_gap(&[("maker", EXPERT, maker), JUDGE], "");
    repo.run(&["cycle"]).stops("CONTINUE").says("the agent gave up, and needs: a textbook").says("Score 1.00");
    repo.run(&["cycle"]).stops("CONTINUE");
    repo.run(&["cycle"]).says("maker as forged").says("staged the change");
}

#[test]
fn an_arbiter_can_call_for_a_person_and_then_nothing_is_staged() {
    let wary = r#"rule A; sed -i '1s/{/{"question": "May the API change?", /' $GAP_LOOP_RESULT"#;
    let repo = one_gap(&[("maker", EXPERT, "fix"), ("judge", "roles: arbiter", wary)], "panel: always");
    repo.run(&["run"]).stops("STOP-HITL").says("May the API change?");
    assert_eq!((repo.staged().len(), repo.calls().len()), (0, 3));
}

#[test]
fn an_experts_word_does_not_lift_a_hard_path() {
    let maker = r#"fix; say '{"proposal": "calc.py", "escalation": "SOFT", "approved": true}'"#;
    let repo = one_gap(&[("maker", EXPERT, maker), JUDGE], "panel: always\nhard_paths: [calc.py]");
    repo.run(&["run"]).stops("STOP-HITL").says("gap-loop approve");
    assert_eq!(repo.staged(), [""; 0]);
}

#[test]
fn what_nothing_can_check_is_dealt_to_nobody() {
    let repo = crate::support::Repo::scripted();
    repo.claim("ODD", "open", "exit 3", &[]).agent("touch done").commit("Start");
    repo.run(&["run"]).stops("STOP-HITL").says("ODD").never_says("attempt 1");
}

#[test]
fn a_panel_that_only_asks_or_names_a_risk_makes_no_earlier_panel_good() {
    for (field, said) in [("question", "Is this safe"), ("risk", "It may overflow")] {
        let maker = r#"fix; say '{"proposal": "calc.py adds"}'"#;
        let repo = one_gap(&[("maker", EXPERT, maker), ("judge", "roles: arbiter", "true")], "panel: always");
        repo.run(&["cycle"]).stops("CONTINUE");
        repo.recast("judge", &format!(r#"rule A; sed -i '1s/{{/{{"{field}": "{said}", /' $GAP_LOOP_RESULT"#));
        let report = repo.json(&["cycle"]);
        assert_eq!(report["stop"], "STOP-HITL");
        assert!(report["tickets"].to_string().contains(said), "{report:#}");
    }
}

#[test]
fn a_panel_that_nobody_could_sit_on_is_a_fault_in_the_config() {
    let repo = one_gap(&[("maker", "", "fix")], "");
    repo.run(&["cycle", "--panel", "always"]).exits(2).says("a panel needs an `expert` and an `arbiter`");
}
