//! The gate on a person's change: nothing may get worse, and nothing may loosen the rules unseen.

use crate::support::{CALC, Repo};

const SETTINGS: &str = ".gap-loop/config.yaml";
const TESTS: &str = ".gap-loop/claims/tests/gaps.yaml";

fn calc() -> Repo {
    let repo = Repo::calc();
    repo.lint(None).write("notes.py", "# TODO\n").baseline();
    repo
}

fn guarded() -> Repo {
    let repo = Repo::scripted();
    repo.guarded("HELLO")
        .claim("BYE", "open", "grep -q bye greeting.txt\n", &["observed: RED at baseline"])
        .commit("Claims");
    repo
}

#[test]
fn each_exit_status_has_one_verdict() {
    let repo = Repo::scripted();
    let scripts = [
        "exit 0",
        "exit 1",
        "exit 3",
        "exit 2",
        "kill -9 $$",
        "#!/usr/bin/env python3\nraise SystemExit(1)",
        "exit 0\r\n",
    ];
    scripts.iter().enumerate().for_each(|(at, script)| _ = repo.claim(&format!("C{at}"), "open", script, &[]));
    repo.claim("OWN", "open", "test \"$GAP_LOOP_CLAIM\" = OWN && test -f greeting.txt", &[]);
    let ran = repo.run(&["gate", "--format", "json"]).exits(1).says("CRLF");
    let verdicts: Vec<_> =
        ran.json()["claims"].as_array().unwrap().iter().map(|claim| claim["verdict"].clone()).collect();
    assert_eq!(verdicts, ["GREEN", "RED", "SKIP", "BROKEN", "BROKEN", "RED", "BROKEN", "GREEN"]);
}

#[test]
fn a_skip_blocks_unless_it_is_waived() {
    let repo = guarded();
    repo.claim("ORACLE", "open", "exit 3", &[]).run(&["gate"]).exits(1).says("[skipped]");
    repo.append(Repo::LEDGER, "  oracle_waiver: needs a licence\n");
    assert_eq!(repo.run(&["gate", "--format", "json"]).exits(0).json()["score"]["value"], 0.76);
}

#[test]
fn a_red_base_is_normal_and_a_fix_needs_no_ledger_edit() {
    let repo = calc();
    repo.gate().exits(0).never_says("Better");
    repo.edit("calc.py", "a - b", "a + b").write("notes.py", "");
    let ran = repo
        .gate()
        .exits(0)
        .says("2 → 1 failing test, 1 → 0 findings")
        .says("tests-add is now GREEN")
        .says("lint: 1 finding fixed");
    ran.says("tests: 1 failing test now passing").never_says("new passing").never_says("\u{1b}");
    assert_eq!(repo.git(&["status", "--short"]), " M calc.py\n M notes.py");
}

#[test]
fn what_got_worse_fails() {
    let repo = calc();
    repo.edit("calc.py", "n * 2", "n * 3");
    let ran = repo
        .gate()
        .exits(1)
        .says("[test-regressed] tests.test_double.Test::test_double passed, and now fails")
        .says("12 != 8");
    ran.says("Score 0.62").says("Binding constraint: viability");
    repo.write("calc.py", CALC).test("new", "1", "2").gate().exits(1).says("[unclaimed-failure]");
    repo.test("new", "1", "1").gate().exits(0).says("1 new passing test");
    repo.write("calc.py", "import os\nos._exit(0)\n").gate().exits(1).says("[broken] suite tests is BROKEN");
}

#[test]
fn growth_inside_an_open_claim_shows_only_with_a_base() {
    let repo = calc();
    repo.append("notes.py", "x = 1  # TODO\n").run(&["gate"]).exits(0);
    repo.gate().exits(1).says("T1 findings in notes.py rose from 1 to 2").says("notes.py:2").says("Score 0.83");
    repo.write("notes.py", "").append("calc.py", "# TODO\n").gate().exits(1).says("in calc.py rose from 0 to 1");
    repo.write("calc.py", CALC)
        .append("tests/test_add.py", "\n    def test_more(self):\n        self.fail()\n")
        .gate()
        .exits(0);
}

#[test]
fn findings_and_tests_follow_renames() {
    let repo = calc();
    repo.git(&["mv", "notes.py", "jottings.py"]);
    repo.git(&["mv", "tests/test_add.py", "tests/test_sum.py"]);
    repo.gate().exits(0).never_says("[unclaimed-failure] tests.test_sum");
}

#[test]
fn a_renamed_test_passes_and_a_lost_one_is_held() {
    let repo = calc();
    repo.edit("tests/test_double.py", "def test_double", "def test_twice").gate().exits(0).says("Score 1.00");
    repo.run(&["gate", "--base", "main", "--strict"]).exits(1).says("[census]").says("Score 0.00");
    repo.edit("tests/test_double.py", "def test_twice", "def twice");
    let digest = repo.gate().exits(3).says("runs 1 test fewer").says("Binding constraint: evidence").digest();
    repo.run(&["approve", &digest.to_uppercase()]).exits(0);
    repo.gate().exits(0).says("Score 1.00");
    repo.run(&["reject", &digest]).exits(0);
    repo.gate().exits(3);
}

#[test]
fn a_new_test_does_not_make_up_for_a_skipped_one() {
    let repo = calc();
    repo.edit("tests/test_double.py", "    def", "    @unittest.skip('later')\n    def").test("new", "1", "1");
    repo.gate().exits(3).says("test_double (skipped)");
}

#[test]
fn the_change_that_first_adds_gap_loop_passes() {
    let repo = Repo::calc();
    repo.git(&["rm", "-rq", "--cached", ".gap-loop"]);
    repo.git(&["commit", "-qm", "Before"]);
    repo.append(SETTINGS, "hard_paths: [.github]\n")
        .write(".github/workflows/gate.yml", "on: push\n")
        .gate()
        .exits(0)
        .says("2 failing tests");
    repo.run(&["baseline"]).exits(0);
    repo.gate().exits(0);
    repo.edit(TESTS, "status: open", "status: closed").gate().exits(1).says("[unproven-close]");
    repo.edit(TESTS, "status: closed", "status: open")
        .edit("calc.py", "n * 2", "n")
        .gate()
        .exits(1)
        .says("[test-regressed]");
}

#[test]
fn an_inherited_fault_is_reported_and_does_not_fail() {
    let repo = guarded();
    repo.claim("CRASH", "open", "exit 9", &[]).claim("FALLEN", "closed", "exit 1", &[]).claim(
        "LEAKY",
        "closed",
        "exit 0",
        &[],
    );
    repo.probe("LEAKY.trap/one/file", "").edit(SETTINGS, "{}", "{harness: 'false'}").commit("Faults");
    let ran = repo.write("unrelated.txt", "").gate().exits(0).says("Already so at the base").says("Score 1.00");
    ["[broken] CRASH", "[claim-regressed] FALLEN", "[trap-escaped]", "[harness-failed]"]
        .into_iter()
        .fold(ran, |ran, text| ran.says(text));
    assert_eq!(repo.run(&["gate", "--format", "json"]).exits(1).json()["worse"].as_array().unwrap().len(), 4);
}

#[test]
fn a_suite_broken_on_both_sides_is_held_and_its_repair_is_judged_by_the_new_command() {
    let repo = calc();
    repo.edit(SETTINGS, "run_tests.py", "gone.py").commit("Break the suite");
    let digest = repo.write("unrelated.txt", "").gate().exits(3).says("[nothing-measured]").digest();
    repo.run(&["approve", &digest]).exits(0);
    repo.gate().exits(0);
    repo.write("unrelated.txt", "more").gate().exits(3);
    repo.edit(SETTINGS, "gone.py", "run_tests.py")
        .gate()
        .exits(3)
        .says("changes how gap-loop runs suite tests")
        .says("suite tests runs again");
    repo.edit("calc.py", "n * 2", "n").gate().exits(1).says("[unclaimed-failure]");
}

#[test]
fn nothing_to_measure_is_not_a_pass() {
    Repo::scripted().run(&["gate"]).exits(3).says("[nothing-measured]");
}

#[test]
fn a_claim_that_a_change_adds_or_closes_must_hold() {
    let repo = guarded();
    repo.claim("NEW", "open", "exit 1", &[]).gate().exits(0);
    repo.probe("NEW.sh", "exit 7").gate().exits(1).says("[broken] NEW");
    repo.probe("NEW.sh", "exit 0").edit(Repo::LEDGER, "NEW holds\n  status: open", "NEW holds\n  status: closed");
    repo.gate().exits(1).says("never seen RED");
    repo.append(Repo::LEDGER, "  trap_waiver: constant\n")
        .gate()
        .exits(0)
        .says("Score 0.76")
        .says("closed without being seen RED");
    repo.probe("NEW.sh", "test -f new").write("new", "").gate().exits(0).says("a probe that its fixer wrote");
    repo.git(&["checkout", "-q", "."]);
    repo.guarded("TRAPPED").gate().exits(0).says("Score 1.00");
}

#[test]
fn marking_a_red_claim_closed_fails() {
    let repo = guarded();
    repo.edit(Repo::LEDGER, "status: open", "status: closed")
        .gate()
        .exits(1)
        .says("BYE is marked closed, but it is RED");
    repo.append("greeting.txt", "bye\n").gate().exits(0).says("Score 1.00");
}

#[test]
fn a_claim_fixed_earlier_closes_on_its_record_of_red() {
    let repo = guarded();
    repo.claim("UNSEEN", "open", "exit 0", &[]).append("greeting.txt", "bye\n").commit("Fix");
    repo.edit(Repo::LEDGER, "status: open", "status: closed").gate().exits(0).says("Score 1.00");
    repo.edit(Repo::LEDGER, "status: open", "status: closed").gate().exits(1).says("UNSEEN is marked closed");
}

#[test]
fn a_probe_that_was_green_must_stay_so() {
    let repo = guarded();
    repo.write("greeting.txt", "hi\n").gate().exits(1).says("[claim-regressed] HELLO is RED");
    repo.write("greeting.txt", "hello bye\n").commit("Fix, and leave the claim open");
    repo.write("greeting.txt", "hello\n").gate().exits(1).says("[claim-regressed] BYE is RED");
}

#[test]
fn each_loosening_is_held_until_it_is_approved() {
    let hello = "- id: HELLO\n  title: HELLO holds\n  status: closed\n  probe: probes/HELLO.sh\n";
    let loosenings = [
        (Repo::LEDGER, hello, "", "drops the closed claim HELLO"),
        (Repo::LEDGER, "closed", "open", "turns HELLO from closed to open"),
        (Repo::LEDGER, "closed", "retired", "turns HELLO from closed to retired"),
        (Repo::LEDGER, "status: open", "status: deferred", "turns BYE from open to deferred"),
        (Repo::LEDGER, "closed", "closed\n  oracle_waiver: because", "adds a waiver to HELLO"),
        (Repo::LEDGER, "closed", "closed\n  trap_waiver: because", "adds a waiver to HELLO"),
        (Repo::LEDGER, "closed", "closed\n  inputs: [greeting.txt]", "changes what measures HELLO"),
        (Repo::LEDGER, "security-tradeoff", "friction", "out of the class security-tradeoff"),
        (".gap-loop/claims/cli/probes/HELLO.sh", "hello", "hel", "part of the probe of HELLO"),
        (".gap-loop/claims/cli/probes/HELLO.trap/rude/greeting.txt", "go", "run", "part of the probe of HELLO"),
        (".gap-loop/claims/cli/probes/BYE.sh", "bye", "e", "part of the probe of BYE"),
        (".gap-loop/claims/cli/probes/shared.sh", "a", "b", "shared.sh, part of the probe of HELLO"),
        (SETTINGS, "protect: [a, b]", "protect: [a]", "`protect`"),
        (SETTINGS, "hard_paths: [a, b]", "hard_paths: [c]", "`hard_paths`"),
        (SETTINGS, "0.85", "0.84", "`threshold`"),
        (SETTINGS, "reruns: 1", "reruns: 0", "`limits.reruns`"),
        (SETTINGS, "diff_lines: 9", "diff_lines: 10", "`limits.diff_lines`"),
        (SETTINGS, "files: true", "files: false", "`sandbox.files`"),
        (SETTINGS, "env: [A]", "env: [A, B]", "`sandbox.env`"),
        (SETTINGS, "write: [a]", "write: [b]", "`sandbox.write`"),
        (SETTINGS, ": hold", ": authorized", "`auto_merge`"),
        (SETTINGS, "verifier: a", "verifier: b", "`receipts`"),
        (SETTINGS, "version: 1", "version: 1\nsetup: 'true'", "`setup`"),
        (SETTINGS, "harness: ['true']", "harness: []", "runs suite cli"),
        (SETTINGS, "harness:", "rebuild: 'true', harness:", "runs suite cli"),
        (SETTINGS, "  other: {}\n", "", "removes suite other"),
    ];
    let repo = guarded();
    let settings = "protect: [a, b]\nhard_paths: [a, b]\nthreshold: 0.85\nlimits: {reruns: 1, diff_lines: 9}\nreceipts: {verifier: a}\n\
        sandbox: {files: true, env: [A], write: [a]}\nauto_merge: hold\nauto_merge_reason: tested\n";
    repo.edit(SETTINGS, "{}", "{harness: ['true']}\n  other: {}").append(SETTINGS, settings);
    repo.append(Repo::LEDGER, "  class: security-tradeoff\n").probe("shared.sh", "a").commit("Rules");
    for (path, old, new, reason) in loosenings {
        let digest =
            repo.edit(path, old, new).gate().exits(3).says(reason).says("Binding constraint: security").digest();
        repo.run(&["approve", &digest]).exits(0);
        repo.gate().exits(0);
        repo.git(&["checkout", "-q", "."]);
    }
    let tightenings = [
        ("[a, b]\nh", "[a, b, c]\nh"),
        ("0.85", "0.9"),
        ("reruns: 1", "reruns: 2"),
        ("9}", "8}"),
        ("[A]", "[]"),
        (": hold", ": off"),
        ("['true']", "['true', ':']"),
    ];
    tightenings.iter().for_each(|(old, new)| _ = repo.edit(SETTINGS, old, new));
    repo.append(".gap-loop/claims/cli/probes/BYE.sh", "# Still RED.\n")
        .probe("HELLO.trap/new/greeting.txt", "")
        .gate()
        .exits(0);
}

#[test]
fn the_base_judges_until_a_loosening_is_approved() {
    let repo = guarded();
    repo.write("greeting.txt", "hi\n").probe("HELLO.sh", "grep -q hi \"${TRAP_FIXTURE:-.}/greeting.txt\"\n");
    let digest = repo.gate().exits(1).says("[claim-regressed] HELLO").digest();
    repo.run(&["approve", &digest]).exits(0);
    repo.gate().exits(0);
    let digest = repo.probe("HELLO.sh", "exit 0\n").write("greeting.txt", "hello\n").gate().exits(3).digest();
    repo.run(&["approve", &digest]).exits(0);
    repo.gate().exits(1).says("[trap-escaped]");

    repo.git(&["rm", "-rqf", ".gap-loop"]);
    repo.gate().exits(3).says("removes suite cli");
    repo.write("greeting.txt", "hi\n").gate().exits(1).says("[claim-regressed] HELLO");
}

#[test]
fn a_narrowed_command_cannot_hide_a_regression() {
    let repo = calc();
    repo.edit("calc.py", "n * 2", "n").edit(SETTINGS, "run: python3", "run: rm tests/test_double.py; python3");
    repo.gate().exits(1).says("[test-regressed]").says("[rules-loosened]");
}

#[test]
fn a_repaired_probe_is_judged_by_its_new_version_and_held() {
    let repo = guarded();
    repo.probe("HELLO.sh", "exit 9").commit("Break the probe");
    repo.probe("HELLO.sh", "test -z \"$TRAP_FIXTURE\"");
    assert_eq!(
        repo.run(&["gate", "--base", "main", "--format", "json"]).exits(3).json()["claims"][0]["verdict"],
        "GREEN"
    );
    repo.probe("HELLO.sh", "exit 1").gate().exits(1).says("[claim-regressed]");
}

#[test]
fn reopening_a_claim_that_is_red_at_the_base_passes() {
    let repo = guarded();
    repo.write("greeting.txt", "hi\n").commit("Regress");
    repo.run(&["baseline"]).exits(0).says("reopened HELLO");
    repo.gate().exits(0);
}

#[test]
fn a_hard_path_holds_anyone_and_a_workflow_holds_only_a_machine() {
    let repo = guarded();
    repo.append(SETTINGS, "hard_paths: [migrations]\n").commit("Rules");
    repo.write(".github/workflows/ci.yml", "on: push\n").gate().exits(0);
    repo.run(&["gate", "--base", "main", "--strict"]).exits(3).says("[hard-path]");
    let digest = repo.write("migrations/1.sql", "drop table users;\n").gate().exits(3).digest();
    repo.run(&["approve", &digest]).exits(0);
    repo.write("unrelated.txt", "").gate().exits(0);
    repo.append("migrations/1.sql", "drop table posts;\n").gate().exits(3);
}

#[test]
fn a_suppression_costs_a_person_score_and_a_machine_the_gate() {
    let repo = calc();
    repo.edit("calc.py", "n * 2", "n * 2  # noqa")
        .gate()
        .exits(0)
        .says("Score 0.83")
        .says("Binding constraint: evidence");
    repo.run(&["gate", "--base", "main", "--strict"]).exits(1).says("[suppression]");
    let unlinted = Repo::calc();
    unlinted
        .edit("calc.py", "n * 2", "n * 2  # noqa")
        .run(&["gate", "--base", "main", "--strict"])
        .exits(0)
        .says("Score 1.00");
}

#[test]
fn a_branch_is_compared_with_where_it_left_its_base() {
    let repo = calc();
    repo.git(&["branch", "feature"]);
    repo.edit("calc.py", "a - b", "a + b").commit("Fix on main");
    repo.git(&["checkout", "-q", "feature"]);
    repo.write("feature.txt", "").gate().exits(0);
    repo.run(&["gate", "--base", "nowhere"]).exits(2).says("names no commit");
    repo.run(&["gate", "--strict"]).exits(2).says("needs --base");
}

#[test]
fn a_change_can_mend_an_invalid_ledger_and_cannot_bring_one() {
    let repo = guarded();
    repo.edit(Repo::LEDGER, "status: open", "status: opne").gate().exits(2).says("did you mean `open`?");
    repo.commit("Break the ledger");
    repo.edit(Repo::LEDGER, "opne", "open").gate().exits(0);
}

#[test]
fn every_format_carries_the_result() {
    let repo = guarded();
    repo.claim("ODD", "closed", "printf 'a\\033\\0]]>b'; test ! -f odd", &[]).commit("Claims");
    repo.write("odd", "");
    let format = |format| repo.run(&["gate", "--base", "main", "--format", format]).exits(1).stdout;
    assert!(format("markdown").starts_with("## ❌ gap-loop: fail"));
    let xml = repo.outside().join("report.xml");
    std::fs::write(&xml, format("junit")).unwrap();
    let read = "import sys, xml.etree.ElementTree as x; t = x.parse(sys.argv[1]); print(len(t.findall('.//testcase')), len(t.findall('.//failure')))";
    assert_eq!(repo.program("python3").args(["-c", read]).arg(&xml).output().unwrap().stdout, b"5 4\n");
}

#[test]
fn a_long_failure_shows_both_its_ends() {
    let repo = Repo::scripted();
    repo.claim("A", "closed", "echo the cause; seq 100 200; echo the last word; false", &[]);
    repo.run(&["gate"]).exits(1).says("| the cause").says("| the last word").never_says("| 150");
}
