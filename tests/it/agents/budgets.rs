//! Time, calls and money.

use serde_json::json;

use super::{one_gap, two_gaps};

#[test]
fn a_spent_quota_parks_nothing_and_costs_no_attempt() {
    let repo = two_gaps(&[("maker", "", "echo '429: quota exceeded'; exit 75")], "limits: {iterations: 1}");
    for _ in 0..2 {
        repo.run(&["run"]).stops("STOP-ERROR").says("its quota is spent").never_says("parked");
    }
    let report = repo.recast("maker", "fix").json(&["run"]);
    assert_eq!((&report["stop"], &report["spend"]["calls"]), (&json!("STOP-DONE"), &json!(2)));
    assert_eq!(report["attempts"]["tests-add"].as_array().unwrap().len(), 1);
}

#[test]
fn a_hung_agent_is_ended_and_what_was_finished_is_saved() {
    let maker = ("maker", "", "fix; [ $GAP_LOOP_CLAIM = tests-add ] || sleep 600");
    let repo = two_gaps(&[maker], "limits: {minutes: 0.3, iterations: 1}");
    repo.run(&["cycle"]).stops("CONTINUE").says("so its edits were discarded").never_says("parked");
    assert_eq!(repo.staged(), ["Close tests-add: tests/test_add.py passes"]);
    assert_eq!(repo.recorded("state.json")["spend"]["calls"], 2);
}

#[test]
fn an_agents_own_timeout_is_a_failed_attempt() {
    let repo = one_gap(&[("maker", "timeout: 1", "fix; sleep 600")], "limits: {iterations: 1}");
    repo.run(&["run"]).stops("STOP-HITL").says("sentinel MEDIUM [stagnation]").says("tests-add is parked");
}

#[test]
fn a_cycle_keeps_its_last_call_for_the_audit_and_shows_unknown_cost_as_unknown() {
    let repo = two_gaps(&[("maker", "", "fix"), ("critic", "roles: auditor", "opine")], "limits: {calls: 2}");
    repo.run(&["cycle"]).stops("CONTINUE").says("unknown").never_says("$0.00");
    assert_eq!(repo.calls(), ["maker sculptor tests-add", "critic auditor"]);
}

#[test]
fn tokens_are_priced_and_money_ends_a_cycle() {
    let maker = r#"fix; say '{"input_tokens": 1000000, "output_tokens": 100000}'"#;
    let repo = two_gaps(&[("maker", "price: {input: 3, output: 15}", maker)], "limits: {dollars: 4}");
    repo.run(&["cycle"]).stops("CONTINUE").says("$4.50").never_says("tests-half: attempt");
}

#[test]
fn the_days_budget_holds_in_a_fresh_clone_and_ends_with_the_day() {
    for limit in ["calls: 1", "dollars: 2"] {
        let maker = ("maker", "", r#"fix; say '{"dollars": 2}'"#);
        let repo = two_gaps(&[maker], &format!("limits: {{daily: {{{limit}}}}}"));
        repo.run(&["run"]).stops("CONTINUE");
        let runner = crate::support::Repo::unborn();
        runner.git(&["clone", "-q", repo.path().to_str().unwrap(), "."]);
        runner.run(&["run"]).stops("CONTINUE").says("is spent, so agents wait for midnight UTC");
        assert_eq!(repo.calls().len(), 1);

        let today = repo.recorded("state.json")["day"]["date"].to_string();
        repo.git(&["switch", "-q", crate::support::STATE]);
        repo.edit("state.json", &today, "\"2020-01-01\"").commit("Let time pass");
        repo.git(&["switch", "-q", "main"]);
        repo.run(&["run"]).stops("STOP-DONE");
    }
}

#[test]
fn an_attempt_that_outlasts_the_cycle_counts_once_it_has_had_a_round() {
    let repo =
        one_gap(&[("maker", "", "[ ! -f tried ] || sleep 600; touch tried")], "limits: {minutes: 0.2, iterations: 1}");
    repo.run(&["cycle"]).stops("STOP-HITL").says("so its edits were discarded").says("tests-add is parked");
}
