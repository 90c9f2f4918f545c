//! The gate's finer decisions: whom it takes for the author, what it measures again, and what it remembers.

use serde_json::Value;

use crate::support::{Repo, STAGING};

const CONFIG: &str = ".gap-loop/config.yaml";

fn report(repo: &Repo, flags: &[&str]) -> Value {
    repo.json(&[&["gate", "--base", "main"], flags].concat())
}

/// `COIN` is RED until there is a file `luck`, and then GREEN this many times.
fn lucky(times: usize) -> Repo {
    let repo = Repo::scripted();
    let count = repo.counter("coin");
    repo.claim("COIN", "open", &format!("test -f luck && test $({count}) -lt {times}"), &[]);
    repo
}

#[test]
fn a_gain_is_confirmed_if_a_machine_made_it_or_a_claim_closes_on_it() {
    for (flags, status, verdict) in
        [(&[][..], "open", "GREEN"), (&["--strict"], "open", "FLAKY"), (&[], "closed", "FLAKY")]
    {
        let repo = lucky(1);
        repo.commit("Start");
        repo.write("luck", "").edit(Repo::LEDGER, "open", status);
        assert_eq!(report(&repo, flags)["claims"][0]["verdict"], verdict, "{flags:?} {status}");
    }
    let repo = lucky(1);
    repo.edit(CONFIG, "{}", "{fix: touch luck}").commit("Start");
    repo.run(&["cycle"]).says("COIN is no better. It is FLAKY");
}

#[test]
fn a_gain_is_still_confirmed_once_a_loss_proves_to_be_the_bases_too() {
    for (flags, verdict) in [(&[][..], "GREEN"), (&["--strict"], "FLAKY")] {
        let repo = lucky(1);
        repo.claim("CLOCK", "closed", &format!("test $({}) = 0", repo.counter("clock")), &[]).commit("Start");
        assert_eq!(report(repo.write("luck", ""), flags)["claims"][0]["verdict"], verdict);
    }
}

#[test]
fn with_no_reruns_the_first_verdicts_stand() {
    let repo = Repo::scripted();
    repo.claim("CLOCK", "closed", &format!("test $({}) = 0", repo.counter("clock")), &[]);
    repo.append(CONFIG, "limits: {reruns: 0}\n").commit("Start");
    repo.write("a", "").gate().exits(1).says("[claim-regressed] CLOCK");
}

#[test]
fn a_waiver_covers_a_persons_change_and_not_a_machines() {
    let repo = Repo::scripted();
    repo.claim("A", "open", "test -f gone && exit 3; exit 1", &["oracle_waiver: rare"]).commit("Start");
    repo.write("gone", "").gate().exits(0);
    repo.run(&["gate", "--base", "main", "--strict"]).exits(1).says("[skipped]");
}

#[test]
fn an_edited_probe_runs_on_the_base_in_the_bases_sandbox() {
    let repo = Repo::scripted();
    let count = repo.counter("seen");
    repo.claim("A", "closed", "true", &[]).commit("Start");
    repo.probe("A.sh", &format!("test -z \"$PRIVATE\" || {count}"));
    repo.edit(CONFIG, "sandbox:\n", "sandbox:\n  env: [PRIVATE]\n");
    let ran = repo.command(&["gate", "--base", "main"]).env("PRIVATE", "1").output().unwrap();
    assert_eq!((ran.status.code(), repo.count("seen")), (Some(3), 0));
}

#[test]
fn undoing_a_setting_keeps_new_suites_and_a_setup_that_repairs() {
    let repo = Repo::scripted();
    repo.claim("A", "closed", "test -f made || exit 9", &[]).write(".gitignore", "made\n").commit("Start");
    repo.append(CONFIG, "  new: {harness: 'false'}\nsandbox: {env: [MORE]}\nsetup: touch made\n");
    let report = report(&repo, &[]);
    assert_eq!([&report["claims"][0]["verdict"], &report["worse"][0]["rule"]], ["GREEN", "harness-failed"]);
}

#[test]
fn a_probe_that_a_cycle_saw_red_is_not_its_fixers_until_it_is_edited() {
    let repo = Repo::scripted();
    let start = repo.agent("true").commit("Start");
    repo.claim("A", "open", "test -f done", &[]).commit("Open");
    repo.run(&["cycle"]);
    repo.write("done", "").edit(Repo::LEDGER, "status: open", "status: closed");
    repo.run(&["gate", "--base", &start]).exits(0).says("Score 1.00");
    repo.probe("A.sh", "test -e done").run(&["gate", "--base", &start]).says("a probe that its fixer wrote");
    repo.gate().exits(0).says("a probe that its fixer wrote");
    repo.probe("A.sh", "true").gate().says("which is now GREEN on the tree where the claim was RED");
}

#[test]
fn a_base_that_git_cannot_read_is_not_taken_for_one_without_a_config() {
    let repo = Repo::scripted();
    repo.guarded("A").commit("Start");
    let blob = repo.git(&["rev-parse", &format!("main:{CONFIG}")]);
    repo.append(CONFIG, "threshold: 0\n");
    std::fs::remove_file(repo.path().join(".git/objects").join(&blob[..2]).join(&blob[2..])).unwrap();
    assert_ne!(repo.gate().code, 0);
}

#[test]
fn the_loop_is_the_author_only_of_the_staging_branch_and_its_trial_merge() {
    let repo = Repo::scripted();
    ["FIXED", "STUCK", "IDLE"].iter().for_each(|id| _ = repo.claim(id, "open", &format!("test -f {id}"), &[]));
    repo.append(CONFIG, "limits: {rounds: 1}\n").agent("touch FIXED").commit("Start");
    repo.run(&["park", "IDLE", "--reason", "later"]).exits(0);
    repo.run(&["run"]);
    repo.git(&["checkout", "-q", STAGING]);
    let own = report(&repo, &[]);
    assert_eq!(Vec::from_iter(own["attempts"].as_object().unwrap().keys()), ["FIXED", "STUCK"]);
    assert!(own["sandbox"].is_string());

    // A workflow is a hard path for the loop alone.
    repo.write(".github/a.yml", "").commit("Add a workflow");
    repo.gate().exits(3);
    repo.git(&["checkout", "-qb", "copy"]);
    repo.gate().exits(0);
    repo.git(&["checkout", "-q", "--detach", "main"]);
    repo.git(&["merge", "-q", "--no-ff", "-m", "Try", STAGING]);
    repo.gate().exits(3);
    repo.commit("Go on");
    repo.gate().exits(0);
}

#[test]
fn a_cycle_judges_the_staging_branch_by_the_bases_probes() {
    let repo = Repo::scripted();
    repo.claim("A", "closed", "test ! -f bad", &[]).claim("GAP", "open", "test -f done", &[]);
    repo.agent("touch done").commit("Start");
    repo.run(&["cycle"]);
    repo.git(&["checkout", "-q", STAGING]);
    repo.probe("A.sh", "true").write("bad", "").commit("Hide a fault");
    repo.git(&["checkout", "-q", "main"]);
    repo.run(&["cycle"]).says("[claim-regressed] A is RED");
}

/// The one gap is `GAP`, which an agent has one round to close.
fn with_agent(script: &str) -> Repo {
    let repo = Repo::scripted();
    repo.claim("GAP", "open", "test -f done", &[]).append(CONFIG, "limits: {rounds: 1}\n").agent(script);
    repo
}

#[test]
fn a_candidate_that_closes_its_gap_is_measured_by_the_other_checks_too() {
    let repo = with_agent("touch done bad");
    repo.claim("A", "closed", "test ! -f bad", &[]).commit("Start");
    repo.run(&["cycle"]).says("was refused: [claim-regressed]");
}

#[test]
fn a_candidate_closes_nothing_on_a_probes_inputs_alone() {
    let repo = with_agent("touch done bad");
    repo.claim("OTHER", "open", "test -f done -a ! -f bad", &["inputs: [done]"]).commit("Start");
    assert_eq!(repo.json(&["cycle"])["fixes"][0]["closed"], serde_json::json!(["GAP"]));
}

#[test]
fn a_probe_that_an_agent_argues_for_is_tried_as_edited_and_waits_for_a_person() {
    let repo = with_agent(
        r#"echo true >.gap-loop/claims/cli/probes/GAP.sh; echo '{"argument": "It is wrong."}' >"$GAP_LOOP_RESULT""#,
    );
    repo.commit("Start");
    let report = repo.json(&["cycle"]);
    assert_eq!(report["tickets"][0]["kind"], "approval");
    assert!(!report.to_string().contains("part of the probe"), "it is held twice: {report}");
}

#[test]
fn a_persons_change_gets_no_canary() {
    let repo = Repo::calc();
    repo.edit(CONFIG, "run: ", &format!("run: true; {}; ", repo.counter("runs"))).commit("Count");
    repo.write("a", "").gate().exits(0);
    assert_eq!(repo.count("runs"), 2);
}

#[test]
fn a_counterexample_must_be_refused_and_one_that_breaks_is_quoted() {
    let repo = Repo::scripted();
    repo.guarded("A").append(CONFIG, "counterexamples: {forged: exit 1}\n").commit("Start");
    repo.run(&["cycle"]).stops("STOP-DONE");
    repo.edit(CONFIG, "exit 1", "cat greeting.txt; exit 127").commit("Break it");
    repo.run(&["cycle"]).stops("STOP-HITL").says("hello");
}

#[test]
fn both_sides_count_among_what_came_from_the_cache() {
    let repo = Repo::scripted();
    repo.claim("A", "open", "true", &[]).commit("Start");
    repo.write("a", "").gate().exits(0).never_says("cache");
    repo.gate().exits(0).says("2 results came from the cache");
}

#[test]
fn strict_needs_a_base() {
    Repo::scripted().run(&["gate", "--strict"]).exits(2).says("it needs --base");
}

#[test]
fn a_shard_measures_both_sides_and_passes() {
    let repo = Repo::scripted();
    repo.claim("A", "open", &repo.counter("runs"), &[]).commit("Start");
    let outbox = repo.outside().join("shards").display().to_string();
    assert_eq!(report(repo.write("a", ""), &["--shard", "1/1", "--outbox", &outbox])["result"], "pass");
    assert_eq!(repo.count("runs"), 2);
}

#[test]
fn whoever_brings_the_first_config_cannot_call_a_red_claim_closed() {
    let repo = Repo::scripted();
    repo.git(&["commit", "-q", "--allow-empty", "-m", "Start"]);
    repo.claim("A", "closed", "false", &[]).gate().exits(1).says("A is marked closed, but it is RED");
}
