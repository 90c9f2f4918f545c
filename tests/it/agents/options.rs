//! Flags that lie over the config for one run.

use super::{one_gap, reads};

#[test]
fn flags_set_the_instructions_rounds_attempts_and_panel() {
    let maker = ("maker", "roles: [sculptor, expert, arbiter]", "echo \"# $(ls $calls | wc -l)\" >>calc.py");
    let repo = one_gap(&[maker], "instructions: Keep it short.\npanel: always");
    repo.run(&["run", "Mind the sign.", "--max-rounds", "2", "--max-iterations", "1", "--panel", "NEVER"])
        .stops("STOP-HITL");
    assert_eq!(repo.calls(), ["maker sculptor tests-add"; 2]);
    reads(&repo.briefs("maker")[1], &["round 2 of at most 2", "Keep it short.\n\nMind the sign."]);
}

#[test]
fn the_threshold_is_a_number_or_a_band_and_the_depth_counts_questions() {
    let maker = ("maker", "", r#"fix; say '{"risk": "It may overflow."}'"#);
    let repo = one_gap(&[maker, ("critic", "roles: auditor", "opine")], "threshold: substitute");
    repo.run(&["run", "--socratic-depth", "2"]).stops("STOP-HITL").says("Score 0.76");
    let brief = &repo.briefs("auditor")[0];
    assert!(brief.contains("[q2]") && !brief.contains("[q3]"));
    repo.run(&["run", "--autonomy-threshold", "0.8"]).stops("STOP-HITL");
    repo.run(&["run", "--autonomy-threshold", "justify"]).stops("STOP-DONE");
}

#[test]
fn a_wrong_flag_is_named() {
    let repo = one_gap(&[("maker", "", "fix")], "");
    for (flag, said) in [
        ("--max-rounds=0", "--max-rounds"),
        ("--autonomy-threshold=85", "from 0 to 1"),
        ("--auto-merge=authorized", "--auto-merge-reason"),
        ("--auto-merge-reason= ", "say why"),
    ] {
        repo.run(&["cycle", flag]).exits(2).says(said);
    }
    assert!(repo.calls().is_empty());
}
