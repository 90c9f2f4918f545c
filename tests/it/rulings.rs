//! What only a person can decide, and the record of it.

use crate::support::{Repo, STAGING, STATE};

const SETTINGS: &str = ".gap-loop/config.yaml";

fn holding(script: &str) -> Repo {
    let repo = Repo::scripted();
    repo.claim("HARD", "open", "test -f hard", &[]).claim("EASY", "open", "test -f easy", &[]);
    repo.agent(&format!("if [ $GAP_LOOP_CLAIM = EASY ]; then touch easy; else touch hard; {script}; fi"));
    repo.append(SETTINGS, "hard_paths: [migrations/**]\nlimits: {iterations: 2}\n").commit("Start");
    repo
}

const MIGRATE: &str = "mkdir -p migrations; echo 'drop table users;' >>migrations/1.sql";

#[test]
fn a_hard_change_waits_while_other_work_goes_on() {
    for script in [MIGRATE, "mkdir .github; echo 'on: push' >.github/ci.yml"] {
        let repo = holding(script);
        let digest = repo
            .run(&["run"])
            .stops("STOP-HITL")
            .says("[hard-path]")
            .says("Score 0.62")
            .says("Binding constraint: security")
            .digest();
        assert_eq!(repo.staged(), ["Close EASY: EASY holds"]);
        repo.run(&["status"]).says(&digest);
        repo.agent("exit 127").write("unrelated.txt", "").commit("Move on");
        repo.run(&["approve", &digest]).exits(0).says("for HARD");
        repo.run(&["run"]).stops("STOP-DONE").says("Score 1.00");
        repo.git(&["checkout", "-q", STAGING]);
        repo.gate().exits(0).says("2 fixes staged");
    }
}

#[test]
fn an_approval_is_void_once_what_it_approved_changes() {
    let repo = holding(MIGRATE);
    repo.write("migrations/1.sql", &"-- old\n".repeat(9)).commit("Migrate");
    let digest = repo.run(&["run"]).stops("STOP-HITL").digest();
    repo.run(&["approve", &digest]).exits(0);
    repo.edit("migrations/1.sql", "old", "new").commit("Edit the same file");
    assert_ne!(repo.run(&["run"]).stops("STOP-HITL").digest(), digest);
    assert_eq!(repo.staged().len(), 1);
}

#[test]
fn a_rejected_change_is_not_offered_again() {
    let repo = holding(MIGRATE);
    let digest = repo.run(&["run"]).digest();
    repo.run(&["reject", &digest]).exits(0);
    repo.run(&["run"])
        .stops("STOP-HITL")
        .says("a person has turned down")
        .says("HARD is parked")
        .never_says("gap-loop approve");
    repo.run(&["approve", "1234"]).exits(2).says("32 hex digits");
}

#[test]
fn a_test_edit_is_refused_unless_it_is_argued_for_and_then_it_is_held() {
    let repo = Repo::calc();
    let edit = "sed -i 's/test_add/test_difference/; s/, 5)/, -1)/' tests/test_add.py; sed -i 's|// 3|// 2|' calc.py";
    repo.agent(edit).append(SETTINGS, "limits: {claims: 1}\n").baseline();
    repo.run(&["cycle"]).stops("CONTINUE").says("[protected-path]");
    repo.run(&["park", "tests-half"]).exits(0);
    repo.agent(&format!("{edit}; echo '{{\"argument\": \"add subtracts on purpose\"}}' >$GAP_LOOP_RESULT"));
    let digest = repo
        .run(&["cycle"])
        .stops("STOP-HITL")
        .says("add subtracts on purpose")
        .says("+    def test_difference")
        .digest();
    assert_eq!(repo.staged(), [""; 0]);
    repo.run(&["approve", &digest]).exits(0);
    repo.run(&["cycle"]).says("1 fix staged");
    assert!(repo.show(STAGING, "tests/test_add.py").contains("-1"));
}

#[test]
fn no_argument_lets_an_agent_write_the_ledger() {
    let repo = holding(
        "sed -i s/open/closed/ .gap-loop/claims/cli/gaps.yaml; echo '{\"argument\": \"trust me\"}' >$GAP_LOOP_RESULT",
    );
    repo.run(&["run"]).stops("STOP-HITL").says("for people and gap-loop alone").never_says("gap-loop approve");
}

#[test]
fn a_security_tradeoff_is_held_even_when_another_fix_closes_it() {
    let repo = Repo::scripted();
    repo.claim("PLAIN", "open", "test -f fix", &[]).claim(
        "RISKY",
        "open",
        "test -f fix",
        &["class: security-tradeoff"],
    );
    repo.agent("touch fix").commit("Start");
    let digest = repo.run(&["run"]).stops("STOP-HITL").says("[security-tradeoff]").digest();
    assert_eq!(repo.staged(), [""; 0]);
    repo.run(&["approve", &digest]).exits(0);
    repo.run(&["run"]).stops("STOP-DONE");
}

#[test]
fn a_candidate_with_a_secret_is_refused_and_leaves_no_trace() {
    let token = format!("ghp_{}", "a1B2c3D4e5F6".repeat(3));
    let repo = holding(&format!("echo \"token = '{token}'\" | tee settings.py; echo \"key = '$AGENT_KEY'\" >key.py"));
    repo.edit(SETTINGS, "  main:\n", "  main:\n    env: [AGENT_KEY]\n").commit("Give the agent a key");
    let ran =
        crate::support::Ran::from(repo.command(&["run"]).env("AGENT_KEY", "dummy-9f8e7d6c5b4a").output().unwrap());
    ran.stops("STOP-HITL").says("[secret] settings.py gains a credential").says("[secret] key.py").never_says(&token);
    let history = repo.git(&["log", "-p", STAGING, STATE]);
    assert!(!history.contains(&token) && !history.contains("dummy-9f8e7d6c5b4a"));
}

#[test]
fn a_question_waits_for_a_decision_which_reaches_the_next_brief() {
    let repo = Repo::scripted();
    let script = "if grep -q 'say bye'; then echo bye >>greeting.txt; else echo '{\"question\": \"Which word?\"}' >$GAP_LOOP_RESULT; fi";
    repo.claim("BYE", "open", "grep -q bye greeting.txt\n", &["smallest_fix: add a word"]).agent(script).baseline();
    repo.run(&["run"]).stops("STOP-HITL").says("Which word?");
    repo.run(&["run"]).stops("STOP-HITL").never_says("attempt 2");
    repo.run(&["adjudicate", "BYE", "--decide", "say bye"]).exits(0);
    assert!(repo.read(Repo::LEDGER).contains(": say bye (was: add a word)"));
    for path in ["GAPS.md", "probes/BYE.sh"] {
        assert!(repo.read(&format!(".gap-loop/claims/cli/{path}")).contains("DECIDED 20"));
    }
    repo.run(&["adjudicate", "BYE", "--decide", "say bye"]).exits(0).says("already");
    repo.gate().exits(0);
    repo.commit("Decide");
    repo.run(&["run"]).stops("STOP-DONE");
}

#[test]
fn a_deferred_accepted_or_retired_gap_no_longer_keeps_the_loop_open() {
    for (flag, status) in [("--defer", "deferred"), ("--accept", "accepted"), ("--retire", "retired")] {
        let repo = Repo::scripted();
        repo.guarded("HELLO").claim("BYE", "open", "exit 1\n", &[]).agent("exit 127").baseline();
        repo.run(&["adjudicate", "BYE", flag, " "]).exits(2);
        repo.run(&["adjudicate", "BYE", flag, "not: this # year"]).exits(0);
        let prose = repo.read(".gap-loop/claims/cli/GAPS.md");
        assert!(prose.contains(&format!("Status: {status}.")) && prose.contains("not: this # year"));
        assert!(repo.read(".gap-loop/claims/cli/probes/BYE.sh").contains(&format!("# BYE {}", status.to_uppercase())));
        repo.run(&["validate"]).exits(0);
        repo.gate().exits(3);
        repo.commit("Rule");
        repo.run(&["run"]).stops("STOP-DONE");
    }
}

#[test]
fn a_claim_that_only_the_staging_branch_has_is_ruled_on_there() {
    let repo = Repo::calc();
    repo.run(&["run"]).stops("STOP-HITL");
    repo.run(&["adjudicate", "tests-add", "--defer", "next year"]).exits(0);
    repo.run(&["adjudicate", "tests-half", "--accept", "close enough"]).exits(0);
    repo.run(&["run"]).stops("STOP-DONE");
    assert_eq!(repo.staged()[1..], ["Defer tests-add", "Accept tests-half"]);
}

#[test]
fn rejecting_a_change_that_is_staged_takes_it_off_also_after_a_person_has_rebased_it() {
    for is_rebased in [false, true] {
        let repo = holding(MIGRATE);
        let digest = repo.run(&["run"]).digest();
        repo.run(&["approve", &digest]).exits(0);
        repo.run(&["run"]).stops("STOP-DONE");
        if is_rebased {
            repo.git(&["rebase", "-q", "--force-rebase", "main", STAGING]);
            repo.git(&["checkout", "-q", "main"]);
        }
        repo.run(&["reject", &digest]).exits(0);
        repo.run(&["run"]).stops("STOP-HITL").says("1 fix staged").never_says("gap-loop approve");
        assert_eq!(repo.git(&["diff", "--name-only", "main", STAGING, "--", ":!.gap-loop"]), "easy");
    }
}
