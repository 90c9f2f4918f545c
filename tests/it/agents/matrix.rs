//! Lanes as separate jobs, and the job that lands their work.

use serde_json::{Value, json};

use super::{Part, two_gaps};
use crate::support::{Ran, Repo, STAGING};

const MAKER: Part = ("maker", "", "fix");
const FIRST: &str = ".git/gap-loop/lanes/lane-1-of-2.bundle";

impl Repo {
    fn lanes(&self, count: usize) -> &Self {
        (1..=count).for_each(|number| _ = self.run(&["cycle", "--lane", &format!("{number}/{count}")]).exits(0));
        self
    }

    fn land(&self) -> Ran {
        self.run(&["cycle", "--land"])
    }

    /// Rewrites the first lane's parcel. Its change becomes what `script` does to the checkout.
    fn forge(&self, script: &str, edit: impl Fn(&mut Value)) -> &Self {
        let shell = |line: &str| {
            let ran = Ran::from(self.program("bash").args(["-ec", line]).output().unwrap());
            ran.exits(0).stdout.trim().to_owned()
        };
        self.git(&["fetch", "-q", FIRST, "refs/gap-loop/lanes/1"]);
        let mut account: Value = serde_json::from_str(&self.show("FETCH_HEAD", "lane.json")).unwrap();
        let trees =
            [shell("git write-tree"), shell(&format!("{script}; git add -A; git write-tree; git reset -q --hard"))];
        account["entries"][0]["offer"]["trees"] = json!(trees);
        edit(&mut account);
        self.write("../lane.json", &account.to_string());
        shell(&format!(
            r"tree=$({{ printf '100644 blob %s\tlane.json\n' $(git hash-object -w ../lane.json)
                      printf '040000 tree %s\t%s\n' {0} {0} {1} {1}; }} | git mktree)
            git update-ref refs/gap-loop/lanes/1 $(git commit-tree -m Forged $tree)
            git bundle create -q {FIRST} refs/gap-loop/lanes/1",
            trees[0], trees[1]
        ));
        self
    }
}

#[test]
fn lanes_keep_nothing_and_the_landing_job_stages_audits_and_pays_once() {
    let repo = two_gaps(&[MAKER, ("critic", "roles: auditor", "opine")], "");
    let before = repo.references();
    assert_eq!(repo.lanes(3).references(), before);
    assert_eq!(repo.calls(), ["maker sculptor tests-add", "maker sculptor tests-half"]);
    repo.land().stops("STOP-DONE").says("the audit by critic found nothing");
    assert_eq!((repo.staged().len(), repo.calls().len()), (2, 3));
    assert_eq!(repo.recorded("journal/tests-add/1.json")["attempt"]["by"], "agent maker");
    let landed = repo.references();
    repo.land().stops("STOP-DONE");
    assert_eq!(repo.recorded("state.json")["spend"]["calls"], 3);
    repo.lanes(3).land().stops("STOP-DONE");
    assert_eq!(repo.references(), landed);
}

#[test]
fn the_parcels_of_a_night_with_more_lanes_hide_no_lane_that_is_missing() {
    let repo = two_gaps(&[MAKER], "limits: {claims: 1}");
    repo.lanes(3).land().stops("CONTINUE");
    repo.run(&["cycle", "--lane", "1/2"]).exits(0);
    repo.land().stops("STOP-ERROR").says("has nothing from lane 2/2");
}

#[test]
fn a_landing_with_nothing_to_land_can_be_run_again_too() {
    let repo = two_gaps(&[MAKER], "");
    repo.edit("calc.py", "a - b", "a + b").test("half", "1", "1").commit("Mend");
    repo.lanes(2).land().stops("STOP-DONE");
    repo.land().stops("STOP-DONE");
}

#[test]
fn a_parcel_that_another_cycle_has_overtaken_is_refused() {
    let repo = two_gaps(&[MAKER], "");
    repo.lanes(1).run(&["cycle"]).stops("STOP-DONE");
    repo.land().stops("STOP-ERROR").says("of another cycle");
}

#[test]
fn a_landing_job_that_fails_can_be_run_again_and_records_each_attempt_once() {
    let maker = "if [ $GAP_LOOP_CLAIM = tests-add ]; then fix 'a * b'; else fix; fi";
    let repo = two_gaps(&[("maker", "", maker)], "limits: {rounds: 1}");
    let outage = repo.outside().join("outage");
    repo.edit(".gap-loop/config.yaml", "run: ", &format!("run: test ! -e {} && ", outage.display())).commit("Depend");
    repo.lanes(2).write("../outage", "");
    repo.land().stops("STOP-ERROR").says("is BROKEN");
    std::fs::remove_file(outage).unwrap();
    (0..2).for_each(|_| _ = repo.land().stops("CONTINUE"));
    let state = repo.recorded("state.json");
    assert_eq!((repo.staged().len(), &state["spend"]["calls"]), (1, &json!(2)));
    assert_eq!(state["claims"]["tests-add"]["attempts"].as_array().unwrap().len(), 1);
}

#[test]
fn one_lanes_changes_land_in_turn_on_a_default_branch_that_has_moved() {
    let repo = two_gaps(&[MAKER], "");
    repo.lanes(1).edit("calc.py", "n * 2", "2 * n").commit("Move on");
    repo.land().stops("STOP-DONE");
    assert!(repo.show(STAGING, "calc.py").contains("2 * n"));
    assert_eq!(repo.calls().len(), 2);
}

#[test]
fn the_loser_is_discarded_at_no_cost_to_its_gap() {
    let (conflicts, clashes) = ("echo \"# $GAP_LOOP_CLAIM\" >shared.py", "touch $GAP_LOOP_CLAIM.txt");
    for (more, why) in [(conflicts, "no longer applies"), (clashes, "[test-regressed]")] {
        let repo = two_gaps(&[("maker", "", &format!("fix; {more}"))], "limits: {iterations: 1}");
        repo.edit("calc.py", "n * 2", "n * 2 + len(__import__('glob').glob('*.txt')) // 2").commit("Count files");
        repo.lanes(2).land().stops("CONTINUE").says(why).never_says("parked");
        assert_eq!((repo.staged().len(), repo.calls().len()), (1, 2));
    }
}

#[test]
fn a_lanes_failed_attempt_counts_and_its_question_reaches_a_person() {
    let maker = r#"if [ $GAP_LOOP_CLAIM = tests-add ]; then fix 'a * b'; else say '{"question": "Round up?"}'; fi"#;
    let repo = two_gaps(&[("maker", "", maker)], "limits: {iterations: 1, rounds: 1}");
    repo.lanes(2).land().stops("STOP-HITL").says("tests-add is parked").says("Round up?");
    assert!(repo.show("gap-loop/state", "journal/tests-add/1.patch").contains("+    return a * b"));
}

#[test]
fn a_lane_that_is_lost_or_fails_is_an_error_after_the_rest_has_landed() {
    let repo = two_gaps(&[MAKER], "");
    repo.land().stops("STOP-ERROR").says("has nothing from any lane");
    repo.lanes(2).write(FIRST, "cut short");
    repo.land().stops("STOP-ERROR").says("has nothing from lane 1/2").says("lane-1-of-2.bundle is refused");
    assert_eq!(repo.staged(), ["Close tests-half: tests/test_half.py passes"]);

    let repo = two_gaps(&[("maker", "", "[ $GAP_LOOP_CLAIM = tests-add ] || exit 75; fix")], "limits: {iterations: 1}");
    repo.run(&["cycle", "--lane", "1/2"]).exits(0);
    repo.run(&["cycle", "--lane", "2/2"]).exits(4);
    repo.land().stops("STOP-ERROR").says("lane 2/2 failed").never_says("parked");
    assert_eq!(repo.staged().len(), 1);
}

#[test]
fn what_a_lane_says_has_passed_is_gated_again() {
    let repo = two_gaps(&[MAKER], "");
    repo.lanes(2).forge("sed -i 's/, 5)/, -1)/' tests/test_add.py", |_| ());
    repo.land().stops("CONTINUE").says("[protected-path]");
    assert_eq!(repo.staged(), ["Close tests-half: tests/test_half.py passes"]);
}

#[test]
fn a_lane_can_neither_pass_for_the_fix_command_nor_pay_back_money() {
    let repo = two_gaps(&[MAKER], "");
    let edits: [(&str, Value, &str); 3] = [
        ("/entries/0/offer/agent", json!("maker\nBy: fix command"), "an agent that the config lacks"),
        ("/spend/dollars", json!(-50), "what the limits do not allow"),
        ("/entries/0/offer/trees/1", json!("HEAD"), "lacks the files"),
    ];
    for (place, value, why) in edits {
        repo.run(&["cycle", "--lane", "1/2"]).exits(0);
        repo.forge("sed -i 's/a - b/a + b/' calc.py", |account| *account.pointer_mut(place).unwrap() = value.clone());
        repo.land().stops("STOP-ERROR").says(why);
    }
    assert_eq!(repo.staged(), [""; 0]);
}

#[test]
fn the_lanes_together_stay_within_the_limits_of_one_cycle() {
    for limits in ["calls: 1", "claims: 1", "unreviewed: 1", "daily: {calls: 1}"] {
        let repo = two_gaps(&[MAKER], &format!("limits: {{{limits}}}"));
        repo.lanes(2).land().never_says("STOP-ERROR");
        assert_eq!((repo.staged().len(), repo.calls().len()), (1, 1), "{limits}");
    }
}

#[test]
fn gaps_about_the_same_files_go_to_one_job_and_do_not_run_at_once() {
    let project = |config: &str| {
        let repo = Repo::scripted();
        for (id, inputs) in [("A", "src/**"), ("B", "src/b"), ("C", "docs"), ("D", "tools")] {
            repo.claim(id, "open", "false", &[&format!("inputs: {inputs}")]);
        }
        repo.append(".gap-loop/config.yaml", config);
        repo
    };
    let repo = project("");
    repo.agent("true").commit("Start");
    repo.run(&["cycle", "--lane", "1/2"]).says("A: attempt").says("B: attempt").says("2 attempts");

    let repo = project("limits: {lanes: 2}\n");
    let count = repo.counter("calls");
    let counted = repo.outside().join("counters/calls");
    repo.agent(&format!("{count}; until [ $(wc -l <{}) -ge 2 ]; do sleep 0.05; done", counted.display()))
        .commit("Start");
    let log = repo.run(&["cycle"]).stderr;
    super::reads(&log, &["A: attempt", "C: attempt", "B: attempt"]);
}
