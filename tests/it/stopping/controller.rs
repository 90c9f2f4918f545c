//! Every invocation here is in a fresh clone, so only git carries anything from one to the next.

use serde_json::{Value, json};

use super::{CONFIG, FIXES, want, wanting};
use crate::support::{Ran, Repo, STAGING, STATE};

const ONE_AT_A_TIME: &str = "limits: {claims: 1, rounds: 1, reruns: 0}";

fn on_a_runner(origin: &Repo, args: &[&str]) -> Ran {
    let runner = Repo::unborn();
    runner.git(&["clone", "-q", origin.path().to_str().unwrap(), "."]);
    let ran = runner.run(args);
    runner.git(&["push", "-q", "origin", "main", "+refs/heads/gap-loop/*:refs/heads/gap-loop/*"]);
    ran
}

fn course(origin: &Repo) -> Value {
    on_a_runner(origin, &["decide", "--format", "json"]).json()["course"].clone()
}

#[test]
fn the_controller_continues_while_there_is_work_and_then_succeeds() {
    let repo =
        wanting(&["a", "b"], &format!("{FIXES}; echo '{{\"dollars\": 0.25}}' > $GAP_LOOP_RESULT"), ONE_AT_A_TIME);
    repo.run(&["decide"]).exits(0).says("No cycle is on record");
    on_a_runner(&repo, &["cycle"]).stops("CONTINUE");
    assert_eq!(course(&repo), json!({"verdict": "continue"}));
    on_a_runner(&repo, &["cycle"]).stops("STOP-DONE").says("Completeness: not measured").says("Fidelity: not measured");
    assert_eq!(course(&repo), json!({"verdict": "succeed"}));

    let before = repo.references();
    on_a_runner(&repo, &["cycle"]).stops("STOP-DONE");
    assert_eq!(repo.references(), before, "an idle cycle writes nothing");
    let runs = &repo.run(&["export", "runs"]).json()["runs"];
    assert_eq!([&runs[0]["closed"], &runs[1]["closed"], &runs[2]], [&json!(["a"]), &json!(["b"]), &Value::Null]);
    repo.run(&["status"]).says("2 cycles: 2 closed, 2 attempts, close rate 100%, $0.50");
}

#[test]
fn the_controller_turns_from_a_gap_that_has_stalled_to_one_that_waits() {
    let repo = wanting(&["hard", "easy"], "echo made > easy", ONE_AT_A_TIME);
    repo.edit(".gap-loop/claims/files/gaps.yaml", "status: open", "status: open\n  severity: headline");
    repo.agent("[ $GAP_LOOP_CLAIM = hard ] || echo made > easy").commit("Rank");
    (0..3).for_each(|_| drop(on_a_runner(&repo, &["cycle"]).stops("CONTINUE")));
    assert_eq!(course(&repo), json!({"verdict": "pivot", "from": ["hard"]}));
    assert!(repo.staged().is_empty());
    on_a_runner(&repo, &["cycle"]).stops("CONTINUE");
    assert_eq!(repo.staged(), ["Close easy: easy exists"]);
}

#[test]
fn a_fix_that_accepts_a_counterexample_is_reverted_and_the_others_stay() {
    let script = format!("{FIXES}; [ $GAP_LOOP_CLAIM != b ] || echo open > back-door");
    let repo = wanting(&["a", "b", "c"], &script, "counterexamples: {intruder: test -f back-door}");
    on_a_runner(&repo, &["cycle"]).stops("CONTINUE").says("accepts the goal counterexample intruder");
    assert_eq!(course(&repo), json!({"verdict": "revert"}));
    assert_eq!(repo.staged(), ["Close a: a exists", "Close c: c exists"]);

    repo.agent(&format!("grep -q 'counterexample intruder' && {FIXES}"));
    on_a_runner(&repo, &["cycle"]).stops("STOP-DONE").says("Fidelity: 1 of 1 counterexample refused");
    assert_eq!(repo.git(&["ls-tree", STAGING, "back-door"]), "");
}

#[test]
fn by_default_a_gap_has_all_its_attempts_and_the_controller_then_waits_for_a_person() {
    let repo = wanting(&["a"], "echo $RANDOM$RANDOM > wrong", "limits: {rounds: 1, reruns: 0}");
    on_a_runner(&repo, &["run"]).stops("STOP-HITL").says("6 attempts did not close it").never_says("watchdog");
    assert_eq!(course(&repo), json!({"verdict": "wait"}));
    let trajectory = &repo.run(&["export", "trajectories"]).json()["trajectories"][0];
    assert_eq!(trajectory["attempts"].as_array().unwrap().len(), 6);
    assert!(trajectory["not_taken"].to_string().contains("+++ b/wrong"), "{trajectory}");
}

/// The next runner calls no agent and writes nothing, until a person resumes.
fn halts_until_resumed(repo: &Repo, watchdog: &str) {
    assert_eq!(course(repo), json!({"verdict": "halt", "watchdog": watchdog, "after": 2}));
    let before = repo.references();
    repo.agent(FIXES);
    on_a_runner(repo, &["cycle"]).stops("STOP-HITL").says(&format!("watchdogs.{watchdog}")).says("gap-loop resume");
    assert_eq!(repo.references(), before);
    let staged = repo.staged().len();
    on_a_runner(repo, &["resume"]).exits(0);
    on_a_runner(repo, &["cycle"]).exits(0);
    assert_eq!(repo.staged().len(), staged + 1);
}

#[test]
fn the_cycle_cap_holds_across_runners() {
    let repo = wanting(&["a", "b", "c"], FIXES, &format!("{ONE_AT_A_TIME}\nwatchdogs: {{cycles: 2}}"));
    on_a_runner(&repo, &["cycle"]).stops("CONTINUE");
    on_a_runner(&repo, &["cycle"]).stops("STOP-HITL");
    halts_until_resumed(&repo, "cycles");
}

#[test]
fn failures_in_a_row_halt_the_loop_across_runners() {
    let repo = wanting(&["a"], "true", &format!("{ONE_AT_A_TIME}\nwatchdogs: {{failures: 2}}"));
    on_a_runner(&repo, &["cycle"]).stops("CONTINUE");
    on_a_runner(&repo, &["cycle"]).stops("STOP-HITL");
    halts_until_resumed(&repo, "failures");
}

#[test]
fn a_backlog_that_keeps_growing_halts_the_loop_across_runners() {
    let repo = wanting(&["a", "b"], FIXES, &format!("{ONE_AT_A_TIME}\nwatchdogs: {{growth: 2}}"));
    on_a_runner(&repo, &["cycle"]).stops("CONTINUE");
    for (names, stop) in [(["c", "d"], "CONTINUE"), (["e", "f"], "STOP-HITL")] {
        names.iter().for_each(|name| want(&repo, name));
        on_a_runner(&repo, &["cycle"]).stops(stop);
    }
    halts_until_resumed(&repo, "growth");
}

#[test]
fn an_outage_is_no_failure_of_the_backlog() {
    let repo = wanting(&["a"], "exit 75", "watchdogs: {failures: 1}");
    (0..2).for_each(|_| drop(repo.run(&["cycle"]).stops("STOP-ERROR")));
    repo.agent(FIXES).run(&["cycle"]).stops("STOP-DONE");
}

#[test]
fn a_condition_ends_the_loop_early_and_then_no_agent_is_called() {
    let repo = wanting(&["a", "b", "c"], FIXES, ONE_AT_A_TIME);
    for _ in 0..2 {
        repo.run(&["run", "--condition", "open <= 1 and gate == 'pass'"]).stops("STOP-DONE");
        assert_eq!(repo.staged().len(), 2);
    }
    repo.run(&["run", "--condition", "uncovered < 5"]).stops("STOP-HITL").says("`uncovered < 5` does not hold");
}

#[test]
fn a_condition_cannot_turn_a_failed_gate_into_success() {
    let repo = wanting(&["a"], FIXES, "condition: 'true'");
    repo.write("a", "").baseline().git(&["switch", "-qc", STAGING]);
    repo.git(&["rm", "-q", "a"]);
    repo.commit("Break a");
    repo.git(&["switch", "-q", "main"]);
    let report = repo.json(&["cycle"]);
    assert_eq!([&report["result"], &report["stop"]], ["fail", "STOP-HITL"]);
}

#[test]
fn a_condition_that_cannot_be_judged_is_refused_before_any_work() {
    let repo = wanting(&["a"], FIXES, "");
    for (condition, why) in
        [("opne == 0", "nothing called opne"), ("open + 1", "neither true nor false"), ("every gap is done", "usable")]
    {
        repo.run(&["cycle", "--condition", condition]).exits(2).says(why);
    }
    repo.append(CONFIG, "condition: open <\n").run(&["validate"]).exits(2).says("not a usable condition");
    assert_eq!(repo.git(&["branch", "--list", STATE]), "");
}

#[test]
fn the_graph_has_each_claim_and_what_it_waits_for() {
    let repo = wanting(&["a", "b", "c"], FIXES, "");
    repo.append(".gap-loop/claims/files/gaps.yaml", "  depends_on: [a]\n  covers_claim: [b]\n");
    let graph = repo.run(&["export", "graph"]).json();
    assert_eq!(graph["nodes"].as_array().unwrap().len(), 3);
    assert_eq!(
        graph["edges"],
        json!([{"from": "c", "to": "a", "kind": "depends_on"}, {"from": "b", "to": "c", "kind": "covers_claim"}])
    );
}
