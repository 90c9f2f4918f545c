//! Attempts at once, whose changes land one at a time.

use super::two_gaps;
use crate::support::STAGING;

/// Returns only once two calls have begun, which one lane could never bring about.
const MEET: &str = "until [ $(ls $calls | wc -l) -ge 2 ]; do sleep 0.05; done";

#[test]
fn two_lanes_work_at_once_and_each_fix_is_its_own_commit() {
    let repo = two_gaps(&[("maker", "timeout: 60", &format!("{MEET}; fix"))], "limits: {lanes: 2}");
    repo.run(&["cycle"]).stops("STOP-DONE");
    assert_eq!((repo.staged().len(), repo.calls().len()), (2, 2));
    assert_eq!(repo.git(&["rev-list", "--merges", STAGING]), "");
}

#[test]
fn the_loser_of_a_conflict_or_of_the_second_gate_is_discarded_at_no_cost() {
    let conflicts = "echo \"# $GAP_LOOP_CLAIM\" >shared.py";
    // Each passes alone. Together they merge cleanly, and `double` breaks.
    let clashes = "touch $GAP_LOOP_CLAIM.txt";
    for (more, why) in [(conflicts, "no longer applies"), (clashes, "[test-regressed]")] {
        let repo =
            two_gaps(&[("maker", "timeout: 60", &format!("{MEET}; fix; {more}"))], "limits: {lanes: 2, iterations: 1}");
        repo.edit("calc.py", "n * 2", "n * 2 + len(__import__('glob').glob('*.txt')) // 2").commit("Count files");
        repo.run(&["cycle"]).stops("CONTINUE").says(why).never_says("parked");
        assert_eq!(repo.staged().len(), 1);
        repo.recast("maker", "fix").run(&["cycle"]).stops("STOP-DONE").says("attempt 1");
    }
}
