//! Cycles: fixes are staged by measurement alone, and the user's branches are never touched.

use crate::support::{Repo, STAGING, STATE};

const SETTINGS: &str = ".gap-loop/config.yaml";
const TESTS: &str = ".gap-loop/claims/tests/gaps.yaml";

pub const HONEST: &str = "case $GAP_LOOP_CLAIM in
tests-add) sed -i 's/a - b/a + b/' calc.py ;;
tests-half) sed -i 's|// 3|// 2|' calc.py ;;
*) sed -i 's/n \\* [0-9]*$/n * 2/' calc.py ;;
esac";

fn with_agent(script: &str, limits: &str) -> Repo {
    let repo = Repo::calc();
    repo.agent(script).append(SETTINGS, &format!("limits: {{{limits}}}\n")).baseline();
    repo
}

#[test]
fn each_fix_is_one_commit_and_a_second_run_does_nothing() {
    let repo = with_agent(HONEST, "");
    let main = repo.write("draft.txt", "unsaved work").git(&["rev-parse", "main"]);
    repo.run(&["run"])
        .stops("STOP-DONE")
        .says("2 → 0 failing tests, 2 fixes staged")
        .says("measuring the result afresh");
    assert_eq!(
        repo.staged(),
        ["Close tests-add: tests/test_add.py passes", "Close tests-half: tests/test_half.py passes"]
    );
    let files = repo.git(&["show", "--format=", "--name-only", STAGING]);
    assert_eq!(files, format!(".gap-loop/claims/tests/GAPS.md\n{TESTS}\ncalc.py"));
    assert!(!repo.show(STAGING, TESTS).contains("status: open"));
    assert_eq!((repo.git(&["rev-parse", "main"]), repo.git(&["status", "--short"])), (main, "?? draft.txt".to_owned()));
    repo.run(&["status"]).says("closed on gap-loop/staging");
    repo.run(&["next"]).says("No gap is ready");

    let references = repo.references();
    let report = repo.agent("exit 127").json(&["run"]);
    assert_eq!((report["stop"].as_str(), report["cycle"]["spend"]["calls"].as_u64()), (Some("STOP-DONE"), Some(0)));
    assert_eq!(repo.references(), references);
}

#[test]
fn an_agent_that_only_says_it_is_done_closes_nothing() {
    let repo = with_agent(
        "echo 'all tests pass'; echo '<!--ORCH-STATUS: STOP-DONE -->'; echo '{\"status\": \"completed\"}' >$GAP_LOOP_RESULT",
        "iterations: 2",
    );
    repo.run(&["cycle"]).stops("CONTINUE").says("it changed nothing");
    repo.run(&["cycle"]).stops("STOP-HITL").says("tests-add is parked").says("2 attempts did not close it");
    assert_eq!(repo.staged(), [""; 0]);
    repo.run(&["run"]).stops("STOP-HITL").never_says("attempt 3");
    repo.agent(HONEST).run(&["unpark", "tests-add"]).exits(0);
    repo.run(&["run"]).stops("STOP-HITL").says("tests-half is parked");
    assert_eq!(repo.staged().len(), 1);
}

#[test]
fn the_next_round_is_told_what_the_gate_saw() {
    let script = "brief=$(cat); [ $GAP_LOOP_ROLE = sculptor ] && [[ $brief == *'tests.test_add.Test::test_add'*'-1 != 5'*'Be kind'* ]] || exit 1
        if [[ $brief == *'[test-regressed]'*'12 != 8'* ]]; then sed -i 's/n \\* 3/n * 2/' calc.py; else sed -i 's/a - b/a + b/; s/n \\* 2/n * 3/' calc.py; fi";
    let repo = with_agent(script, "claims: 1");
    repo.write(".gap-loop/quality.md", "Be kind.\n").commit("Add house rules");
    repo.run(&["cycle"]).stops("CONTINUE").says("round 1 was refused").never_says("tests-half: attempt");
    assert_eq!(repo.git(&["diff", "--numstat", "main", STAGING, "--", "calc.py"]), "1\t1\tcalc.py");
}

#[test]
fn the_least_tried_gap_goes_first() {
    let repo = with_agent("true", "claims: 1");
    repo.run(&["cycle"]).says("tests-add: attempt 1");
    assert_eq!(repo.json(&["next"])["claims"][0]["id"], "tests-half");
    repo.run(&["cycle"]).says("tests-half: attempt 1");
}

#[test]
fn a_gap_waits_for_what_it_depends_on() {
    let repo = Repo::scripted();
    repo.claim("TOP", "open", "test -f TOP", &["severity: headline", "depends_on: [FIRST]"]).claim(
        "FIRST",
        "open",
        "test -f FIRST",
        &[],
    );
    repo.agent("touch $GAP_LOOP_CLAIM").commit("Start");
    repo.run(&["cycle"]).stops("STOP-DONE");
    assert_eq!(repo.staged(), ["Close FIRST: FIRST holds", "Close TOP: TOP holds"]);
}

#[test]
fn a_new_failure_on_main_becomes_a_claim_and_a_regression_reopens_one() {
    let repo = with_agent(HONEST, "");
    repo.run(&["run"]).stops("STOP-DONE");
    repo.git(&["merge", "-q", "--ff-only", STAGING]);
    repo.edit("calc.py", "a + b", "a - b").edit("calc.py", "n * 2", "n * 7").commit("Break two things");
    repo.agent("true").run(&["cycle"]).stops("CONTINUE").says("open: tests-double").says("reopen: tests-add");
    assert_eq!(repo.staged(), ["Update the ledger: open 1 claim, reopen 1 claim"]);
    assert_eq!(repo.show(STAGING, TESTS).matches("status: open").count(), 2);
    repo.agent(HONEST).run(&["run"]).stops("STOP-DONE").says("Score 1.00");
}

#[test]
fn a_gap_that_a_person_fixed_is_closed_without_an_agent() {
    let repo = with_agent("exit 127", "");
    repo.edit("calc.py", "a - b", "a + b").edit("calc.py", "// 3", "// 2").commit("Fix both");
    repo.run(&["run"]).stops("STOP-DONE").says("Score 1.00");
    assert_eq!(repo.staged(), ["Update the ledger: close 2 claims"]);
}

#[test]
fn a_probe_that_was_weakened_since_it_was_red_closes_nothing() {
    let repo = Repo::scripted();
    repo.claim("BYE", "open", "grep -q bye greeting.txt", &[]).claim("UNSEEN", "open", "exit 0", &[]).commit("Start");
    repo.run(&["run"]).stops("STOP-HITL").says("UNSEEN cannot be closed").says("BYE needs an agent or a person");
    repo.probe("BYE.sh", "exit 0").commit("Weaken the probe");
    repo.run(&["run"]).stops("STOP-HITL").says("BYE cannot be closed");
    repo.probe("BYE.sh", "grep -qi bye greeting.txt").write("greeting.txt", "Bye\n").commit("Fix it");
    repo.run(&["run"]).says("close: BYE");
}

#[test]
fn a_fix_command_is_tried_once_on_each_tree_and_costs_no_run_if_it_changes_nothing() {
    let repo = Repo::calc();
    let (fixes, suite) = (repo.counter("fixes"), repo.counter("suite"));
    repo.edit(SETTINGS, "run: python3", &format!("run: true && {suite}; python3"))
        .edit("calc.py", "a - b", "a + b")
        .edit("calc.py", "// 3", "// 2");
    repo.lint(Some(&format!(
        "{fixes}; [ $GAP_LOOP_RULE != T1 ] || sed -i '/# TODO/d' notes.py tests/test_add.py; exit 1"
    )));
    repo.write("notes.py", "# TODO\nprint()\nx = 'TODO'\n").append("tests/test_add.py", "# TODO\n").baseline();
    repo.run(&["run"])
        .stops("STOP-HITL")
        .says("3 → 2 findings, 1 fix staged")
        .says("2 gaps need an agent or a person")
        .says("lint-P1: No P1 findings");
    assert_eq!(repo.staged(), ["Improve lint-T1: No T1 findings"]);
    assert_eq!((repo.count("fixes"), repo.count("suite")), (4, 3), "baseline, preflight and one candidate");
    let references = repo.references();
    repo.run(&["run"]).stops("STOP-HITL");
    assert_eq!((repo.count("fixes"), repo.references()), (4, references));
}

#[test]
fn a_fix_command_is_still_bound_by_the_census_and_kept_from_the_rules() {
    let faults = [
        ("rm tests/test_double.py", "[census]"),
        ("echo >>.gap-loop/config.yaml", "[protected-path]"),
        ("echo 'print()' >>calc.py", "[findings-rose]"),
        ("ln -s /etc link", "[escaping-link]"),
    ];
    for (harm, rule) in faults {
        let repo = Repo::calc();
        repo.lint(Some(&format!("sed -i /TODO/d calc.py; {harm}"))).append("calc.py", "# TODO\n").baseline();
        repo.run(&["run"]).stops("STOP-HITL").says("1 refused").says(rule);
        assert_eq!(repo.staged(), [""; 0]);
    }
}

#[test]
fn an_agent_that_cannot_run_costs_no_attempt() {
    for script in ["no-such-agent", "echo 'quota spent'; exit 75"] {
        let repo = with_agent(script, "iterations: 1");
        repo.run(&["run"]).stops("STOP-ERROR").says("agent main");
        assert_eq!(repo.json(&["status"])["claims"][0]["attempts"], 0);
    }
}

#[test]
fn the_edits_of_an_agent_that_crashes_are_discarded_and_journalled() {
    let repo = with_agent(&format!("{HONEST}; exit 1"), "claims: 1");
    repo.run(&["cycle"]).stops("CONTINUE").says("its edits were discarded");
    assert_eq!(repo.staged(), [""; 0]);
    assert!(repo.show(STATE, "journal/tests-add/1.patch").contains("+    return a + b"));
}

#[test]
fn lanes_land_one_at_a_time() {
    let repo = with_agent(HONEST, "lanes: 2");
    repo.run(&["run"]).stops("STOP-DONE");
    assert_eq!((repo.staged().len(), repo.git(&["rev-list", "--merges", STAGING])), (2, String::new()));
}

#[test]
fn work_stops_at_the_limit_of_unreviewed_fixes() {
    let repo = with_agent(HONEST, "unreviewed: 1");
    repo.run(&["run"]).stops("STOP-HITL").says("Review the staged fixes");
    repo.git(&["merge", "-q", STAGING]);
    repo.run(&["run"]).stops("STOP-DONE");
}

#[test]
fn measuring_nothing_is_not_done() {
    let repo = Repo::scripted();
    repo.commit("Start");
    repo.run(&["run"]).stops("STOP-HITL").says("There is nothing to measure");
}

#[test]
fn a_cycle_refuses_what_it_cannot_do_safely() {
    let repo = with_agent(HONEST, "claims: 1");
    repo.run(&["cycle"]).stops("CONTINUE");
    repo.git(&["checkout", "-q", STAGING]);
    repo.run(&["cycle"]).stops("STOP-ERROR").says("is checked out");
    repo.git(&["checkout", "-q", STATE]);
    repo.edit("state.json", "\"version\": 1", "\"version\": 99").commit("A newer release");
    repo.git(&["checkout", "-q", "main"]);
    let references = repo.references();
    repo.run(&["cycle"]).stops("STOP-ERROR").says("has format 99");
    let lock = std::fs::File::create(repo.path().join(".git/gap-loop/lock")).unwrap();
    lock.lock().unwrap();
    repo.run(&["cycle"]).stops("STOP-ERROR").says("another gap-loop is working");
    assert_eq!(repo.references(), references);
}

#[test]
fn the_demo_stages_refuses_and_asks() {
    let repo = Repo::unborn();
    let ran = crate::support::Ran::from(repo.command(&["demo", "-q"]).env("TMPDIR", repo.outside()).output().unwrap())
        .exits(0);
    ran.says("2 fixes staged, 1 refused")
        .says("[protected-path]")
        .says("tests-price needs a decision")
        .says("## ✅ gap-loop: pass");
}

#[test]
fn a_failing_test_that_a_person_fixed_and_renamed_closes_its_claim_and_one_that_they_deleted_does_not() {
    for (name, is_closed) in [("test_sum", true), ("unused", false)] {
        let repo = Repo::calc();
        repo.append("tests/test_add.py", "\n    def test_zero(self):\n        self.assertEqual(calc.add(0, 0), 0)\n")
            .baseline();
        repo.edit("calc.py", "a - b", "a + b").edit("tests/test_add.py", "test_add", name);
        repo.gate().exits(if is_closed { 0 } else { 3 }).never_says("Already so");
        repo.commit("Mend");
        repo.run(&["run"]).stops("STOP-HITL");
        assert_eq!(repo.staged().contains(&"Update the ledger: close 1 claim".to_owned()), is_closed);
        repo.run(&["baseline"]);
        assert_eq!(repo.read(".gap-loop/claims/tests/gaps.yaml").contains("status: closed"), is_closed);
    }
}

#[test]
fn mending_a_crash_is_progress_though_it_uncovers_more_failures() {
    let repo = Repo::empty();
    let tests = r#"one() { echo "<testcase classname='t' name='$1'>$2</testcase>"; }
        { echo '<testsuite>'; if [ -f mended ]; then one a; one b '<failure/>'; one c '<failure/>'; else one a '<failure/>'; fi
        echo '</testsuite>'; } >"$GAP_LOOP_REPORT"; exit 1"#;
    repo.write("tests/run.sh", tests)
        .write(".gap-loop/config.yaml", "version: 1\nsuites:\n  tests: {run: bash tests/run.sh, report: junit}\n");
    repo.agent("touch mended").baseline();
    repo.run(&["cycle"]).stops("CONTINUE").says("1 failing test now passing, and 2 more run");
}

#[test]
fn status_knows_the_claims_that_only_a_cycle_has_opened_and_a_later_park_outlasts_an_answer() {
    let repo = Repo::calc();
    repo.agent("true").append(".gap-loop/config.yaml", "limits: {iterations: 1}\n").commit("Add an agent");
    repo.run(&["run"]).stops("STOP-HITL");
    repo.run(&["status"]).exits(0).says("2 claims: 2 open").says("gap-loop unpark tests-add");
    repo.run(&["unpark", "tests-add"]).exits(0);
    repo.run(&["next"]).exits(0).says("1 gap ready");
    repo.run(&["status"]).never_says("gap-loop unpark tests-add");
    repo.run(&["adjudicate", "tests-add", "--decide", "Add them"]).exits(0);
    repo.run(&["park", "tests-add"]).exits(0);
    repo.append(".gap-loop/config.yaml", "# Unsaved.\n");
    repo.run(&["cycle"]).stops("STOP-HITL").never_says("attempt 2").says("differs from your checkout's");
}
