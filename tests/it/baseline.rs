//! `baseline` is the door into the ledger, and `status` and `next` look at what is in it.

use serde_json::json;

use crate::support::Repo;

const DRAFTS: &str = ".gap-loop/claims/cli/gaps.draft.yaml";
const TESTS: &str = ".gap-loop/claims/tests/gaps.yaml";

fn ids(repo: &Repo, command: &str) -> Vec<String> {
    repo.json(&[command])["claims"]
        .as_array()
        .unwrap()
        .iter()
        .map(|claim| claim["id"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn it_opens_a_claim_for_each_failing_file_and_each_rule() {
    let repo = Repo::calc();
    repo.lint(None).append("calc.py", "# TODO\n# TODO\nprint()\n").commit("Lint");
    let head = repo.references();
    repo.run(&["gate"]).exits(1).says("no open claim covers");
    repo.run(&["baseline"]).exits(0).says("opened lint-T1: No T1 findings (2 findings)");
    assert_eq!(ids(&repo, "next"), ["tests-add", "tests-half", "lint-P1", "lint-T1"]);
    assert!(
        repo.read(TESTS)
            .starts_with("- id: tests-add\n  title: tests/test_add.py passes\n  status: open\n  severity: feature\n")
    );
    assert_eq!(repo.references(), head, "committing is left to the user");
    repo.run(&["validate"]).exits(0).never_says("warning");
    repo.run(&["gate"]).exits(0);

    repo.commit("Claims");
    repo.run(&["baseline"]).exits(0).says("unchanged");
    assert_eq!(repo.git(&["status", "--short"]), "");
}

#[test]
fn a_group_too_large_for_one_attempt_is_split() {
    let repo = Repo::calc();
    let cases: String = (0..30).map(|n| format!("    def test_{n:02}(self):\n        self.fail()\n")).collect();
    repo.lint(None).append("tests/test_double.py", &cases);
    ["a", "b", "c"].iter().for_each(|name| _ = repo.write(&format!("{name} [x].py"), &"# TODO\n".repeat(20)));
    let report = repo.json(&["baseline"]);
    let rows = report["claims"].as_array().unwrap().iter().map(|claim| json!([claim["id"], claim["detail"]]));
    let expected = [
        ("tests-double", "25 failing tests"),
        ("tests-double-2", "5 failing tests"),
        ("lint-T1", "40 findings"),
        ("lint-T1-2", "20 findings"),
    ];
    assert_eq!(
        rows.filter(|row| !row[1].as_str().unwrap().starts_with("1 ")).collect::<Vec<_>>(),
        expected.map(|row| json!(row))
    );
    repo.run(&["gate"]).exits(0);
}

#[test]
fn closing_a_claim_keeps_comments_order_and_line_ends() {
    let repo = Repo::calc();
    let before = "\u{feff}# Ours.\n\n  # The first.\n  - title: 'Adding,\n      at last\n\n      '\n    status: open   # since May\n    # probe: old.sh\n    observed: >\n      RED, with a\n      folded note\n    id: ADD\n    tests: [\"tests.test_add*\"]\n\n  - {id: HALF, title: Halving, status: open, tests: 'tests.test_half*'}\n# The end.\n";
    repo.write(TESTS, &before.replace('\n', "\r\n")).edit("calc.py", "a - b", "a + b");
    repo.run(&["baseline"]).exits(0).says("closed ADD");
    let after = before
        .replace("status: open   #", "status: closed   #")
        .replace(">\n      RED, with a\n      folded note", "GREEN, after it was seen RED");
    assert_eq!(repo.read(TESTS), after.replace('\n', "\r\n"));
}

#[test]
fn a_draft_enters_only_by_measurement() {
    let repo = Repo::scripted();
    let drafts = [
        ("red", "exit 1", ""),
        ("trapped", "test -z \"$TRAP_FIXTURE\"", ""),
        ("waived", "exit 0", "  trap_waiver: it only reads a constant\n"),
        ("bare", "exit 0", "  trap_waiver: false\n"),
        ("leaky", "exit 0", ""),
        ("crash", "exit 2", ""),
        ("child", "exit 1", "  depends_on: [crash]\n"),
        ("later", "exit 1", "  needs_authoring: yes\n"),
    ];
    repo.write(DRAFTS, "# Plans.\n").probe("trapped.trap/one/file", "").probe("leaky.trap/one/file", "");
    for (id, script, more) in drafts {
        repo.probe(&format!("{id}.sh"), script)
            .append(DRAFTS, &format!("- id: {id} # mine\n  title: It holds\n  probe: probes/{id}.sh\n{more}"));
    }
    let ran = repo
        .run(&["baseline"])
        .exits(1)
        .says("bare stays a draft")
        .says("GREEN on its trap `one`")
        .says("crash stays a draft: it is BROKEN");
    ran.says("child stays a draft: it names crash").says("1 draft with no probe yet");
    let claims = &repo.json(&["status"])["claims"];
    let statuses: Vec<_> =
        claims.as_array().unwrap().iter().map(|claim| json!([claim["id"], claim["status"]])).collect();
    assert_eq!(statuses, [json!(["red", "open"]), json!(["trapped", "closed"]), json!(["waived", "closed"])]);
    assert!(repo.read(Repo::LEDGER).starts_with("- id: red # mine\n"));
    assert!(repo.read(DRAFTS).starts_with("# Plans.\n- id: bare # mine\n"));
    repo.run(&["validate"]).exits(0).says("3 claims, 5 drafts");
}

#[test]
fn skipping_a_failing_test_does_not_close_its_claim() {
    let repo = Repo::calc();
    repo.append("tests/test_add.py", "\n    def test_other(self):\n        pass\n").baseline();
    repo.edit("tests/test_add.py", "    def test_add", "    @unittest.skip('later')\n    def test_add");
    let claim = &repo.json(&["baseline"])["claims"][0];
    assert_eq!([&claim["status"], &claim["verdict"]], ["open", "SKIP"]);
}

#[test]
fn a_suite_without_a_verdict_fails_the_baseline_and_opens_nothing() {
    let repo = Repo::calc();
    repo.write("tools/run_tests.py", "raise SystemExit('no database')\n");
    repo.run(&["baseline"]).exits(1).says("wrote no report").says("no database");
    assert!(!repo.path().join(TESTS).exists());
}

#[test]
fn next_ranks_by_severity_then_class_then_what_a_gap_unlocks() {
    let repo = Repo::scripted();
    let claims: [(&str, &[&str]); 7] = [
        ("cosmetic", &["severity: cosmetic"]),
        ("plain", &[]),
        ("needed", &[]),
        ("waiting", &["severity: headline", "depends_on: [needed]"]),
        ("route", &["class: broken-route"]),
        ("risky", &["class: security-tradeoff"]),
        ("top", &["severity: headline"]),
    ];
    claims.iter().for_each(|(id, more)| _ = repo.claim(id, "open", "exit 1", more));
    repo.guarded("done").commit("Claims");
    assert_eq!(ids(&repo, "next"), ["top", "route", "needed", "plain", "risky", "cosmetic"]);
    repo.run(&["park", "top", "--reason", "not now"]).exits(0);
    repo.run(&["next"]).says("waiting: waits for needed").says("top: parked: Maintainer parked it: not now");
    repo.run(&["status"]).exits(0).says("8 claims: 7 open, 1 closed");
    repo.run(&["unpark", "top"]).exits(0);
    assert_eq!(ids(&repo, "next")[0], "top");
    repo.run(&["park", "tops"]).exits(2).says("did you mean `top`?");
}
