//! A check with `inputs` is shown those files alone, and a cycle finds out when they are too few.

use std::{fs, os::unix::fs::symlink};

use super::CONFIG;
use crate::support::Repo;

#[test]
fn a_probe_is_shown_its_inputs_its_own_files_and_the_helpers() {
    let repo = Repo::scripted();
    let list = "find . -type f -o -type l | LC_ALL=C sort | tr '\\n' ' '; test -x src/a/run && test -L src/a/link";
    repo.claim("A", "open", list, &["inputs: [src/a/**, '*.toml']"]).guarded("B").probe("lib.sh", "");
    for path in ["src/a/run", "src/ab", "src/b/x", "src/deep.toml", "top.toml"] {
        repo.write(path, "");
    }
    repo.program("chmod").args(["+x", "src/a/run"]).status().unwrap();
    symlink("run", repo.path().join("src/a/link")).unwrap();
    let claim = &repo.json(&["gate"])["claims"][0];
    let probes = "./.gap-loop/claims/cli/probes";
    assert_eq!(claim["detail"], format!("{probes}/A.sh {probes}/lib.sh ./src/a/link ./src/a/run ./top.toml"));
    assert_eq!(claim["verdict"], "GREEN");
}

#[test]
fn a_view_holds_files_as_a_checkout_does_and_patterns_start_at_the_project() {
    let repo = Repo::empty();
    repo.write(".gitattributes", "*.txt eol=crlf\n").write("app/a.txt", "a\n").write("app/b.txt", "b\n");
    repo.write("lib/c", "").write("a.txt", "").write("app/out/keep", "");
    let run = r"grep -q $'\r' ../a.txt && test -f ../../lib/c -a ! -e ../b.txt -a ! -e ../../a.txt";
    let suite = format!("    run: {run}\n    report: exit\n    workdir: out\n    inputs: [a.txt, ../lib]\n");
    repo.write("app/.gap-loop/config.yaml", &format!("version: 1\nsuites:\n  tests:\n{suite}"));
    repo.run(&["gate", "-C", "app"]).exits(0).says("1 passed");
}

#[test]
fn a_suite_with_inputs_runs_again_only_when_one_changes_and_new_inputs_wait_for_a_person() {
    let repo = Repo::calc();
    let count = repo.counter("runs");
    repo.edit(CONFIG, "run: ", &format!("inputs: [calc.py, tests, tools]\n    run: true; {count}; ")).baseline();
    repo.run(&["gate"]).exits(0);
    repo.write("README", "").gate().exits(0);
    assert_eq!(repo.count("runs"), 2);
    repo.edit("calc.py", "n * 2", "n * 3").gate().exits(1).says("test_double");
    repo.edit(CONFIG, "calc.py, ", "")
        .gate()
        .exits(1)
        .says("test_double")
        .says("changes how gap-loop runs suite tests");
    repo.edit("calc.py", "n * 3", "n * 2").gate().exits(3);
}

#[test]
fn a_view_has_the_installed_packages_and_no_way_back_into_the_whole_tree() {
    let repo = Repo::scripted();
    let setup = "setup: mkdir node_modules && echo 1 >node_modules/dep && ln -s ../greeting.txt node_modules/self\n";
    repo.append(CONFIG, setup).write("a", "");
    repo.claim("DEP", "open", "grep -q 1 node_modules/dep", &["inputs: a"]);
    repo.claim("SELF", "open", "cat node_modules/self", &["inputs: a"]);
    let report = repo.json(&["gate"]);
    let is_confined = report["sandbox"].as_str().unwrap().contains("by Landlock");
    assert_eq!(repo.verdicts(&["gate"]), ["GREEN", if is_confined { "RED" } else { "GREEN" }]);
}

#[test]
fn only_a_script_has_inputs_of_its_own() {
    let repo = Repo::calc();
    repo.baseline().append(".gap-loop/claims/tests/gaps.yaml", "  inputs: [calc.py]\n");
    repo.run(&["validate"]).exits(2).says("give them to the suite");
}

/// A closed claim that no file has a TODO, whose `inputs` name only `a`.
fn short_sighted() -> Repo {
    let repo = Repo::scripted();
    repo.claim("TIDY", "closed", "! cat a b 2>/dev/null | grep -q TODO", &["inputs: [a]", "trap_waiver: none yet"]);
    repo.write("a", "").write("b", "");
    repo
}

const NAMED: &str =
    "The `inputs` of claim TIDY leave out a file that matters: they give GREEN, and the whole tree gives RED";

#[test]
fn inputs_that_leave_out_a_file_are_named_by_the_next_preflight() {
    for flags in [&[][..], &["--no-cache"]] {
        let repo = short_sighted();
        repo.commit("Start");
        repo.write("b", "TODO\n").gate().exits(0);
        repo.commit("Slip past the gate");
        let report = repo.json(&[&["cycle"], flags].concat());
        assert!(report["notes"][0].as_str().unwrap().starts_with(NAMED), "{report}");
        assert_eq!([&report["claims"][0]["status"], &report["claims"][0]["verdict"]], ["open", "RED"]);
    }
}

#[test]
fn the_gate_sets_aside_inputs_that_were_named_until_they_are_changed() {
    let repo = short_sighted();
    repo.write("b", "TODO\n").commit("Start");
    assert_eq!(repo.verdicts(&["gate"]), ["GREEN"]);
    repo.run(&["cycle"]).says(NAMED);
    assert_eq!(repo.verdicts(&["gate"]), ["RED"]);
    repo.write("b", "").commit("Mend");
    repo.run(&["cycle"]).never_says(NAMED);
    repo.write("b", "TODO\n").gate().exits(1);
    repo.edit(Repo::LEDGER, "[a]", "[a, b]").write("b", "").commit("Widen");
    repo.run(&["cycle"]);
    repo.run(&["gate"]);
    repo.write("c", "").run(&["gate"]).says("1 result came from the cache");
}

#[test]
fn a_fix_that_breaks_a_claim_outside_its_inputs_never_ends_as_done() {
    let repo = short_sighted();
    repo.claim("GAP", "open", "test -f done", &[]).agent("touch done; echo TODO >b").commit("Start");
    repo.run(&["cycle"]).says(NAMED).never_says("STOP-DONE");
    repo.run(&["cycle"]).says(NAMED).says("[claim-regressed] TIDY is RED");
    assert_eq!(repo.staged(), [""; 0]);
}

#[test]
fn no_claim_closes_on_its_inputs_alone() {
    let repo = short_sighted();
    repo.edit(Repo::LEDGER, "closed", "open").write("a", "TODO\n").write("b", "TODO\n").commit("Start");
    repo.edit(Repo::LEDGER, "open", "closed").write("a", "");
    repo.gate().exits(1).says("TIDY is marked closed, but it is RED").says(NAMED);
}

#[test]
fn a_red_that_only_its_inputs_gave_is_no_proof_for_a_close() {
    let repo = Repo::scripted();
    repo.claim("A", "open", "test -e a -o -e greeting.txt", &["inputs: a"]).commit("Start");
    repo.write("a", "").edit(Repo::LEDGER, "open", "closed");
    repo.gate().says("they give RED, and the whole tree gives GREEN").says("never seen RED");
}

#[test]
fn a_trap_starts_while_slower_probes_run_and_cannot_spoil_their_tree() {
    let repo = Repo::scripted();
    repo.counter("unused");
    let flag = repo.outside().join("counters/trapped").display().to_string();
    let wait = format!("until test -e {flag}; do sleep 0.01; done; grep -q hello greeting.txt");
    let edit =
        format!("test -n \"$TRAP_FIXTURE\" && echo no >greeting.txt && touch {flag}; grep -q hello greeting.txt");
    repo.edit(CONFIG, "{}", "{timeout: 20}").append(CONFIG, "limits: {jobs: 2}\n");
    repo.claim("SLOW", "open", &wait, &[]).claim("QUICK", "closed", &edit, &[]).probe("QUICK.trap/edit/.keep", "");
    assert_eq!(repo.verdicts(&["gate"]), ["GREEN", "GREEN"]);
}

#[test]
fn the_slowest_probe_starts_first() {
    let repo = Repo::scripted();
    repo.counter("order");
    let log = repo.outside().join("counters/order");
    repo.append(CONFIG, "limits: {jobs: 1}\n");
    ["A", "B", "C"].iter().for_each(|id| _ = repo.claim(id, "open", &format!("echo {id} >>{}", log.display()), &[]));
    repo.write(".git/gap-loop/cache/times.json", r#"[[{"probe":"A"},1],[{"probe":"B"},3],[{"probe":"C"},2]]"#);
    repo.run(&["gate"]).exits(0);
    assert_eq!(fs::read_to_string(log).unwrap(), "B\nC\nA\n");
}

#[test]
fn a_candidate_that_does_nothing_for_its_claim_is_refused_before_the_other_checks_run() {
    let repo = Repo::scripted();
    repo.append(CONFIG, "limits: {rounds: 3}\n").claim("GAP", "open", "test -f done", &[]);
    repo.counted("FLEET", "closed", "true", &[]).agent("echo $RANDOM >>notes").commit("Start");
    repo.run(&["cycle"]).stops("CONTINUE").says("round 3 was refused: [no-progress]");
    assert_eq!(repo.count("FLEET"), 1);
}

#[test]
fn a_change_of_gits_attributes_is_a_change_of_the_inputs() {
    let repo = Repo::scripted();
    repo.claim("PLAIN", "open", "! grep -q $'\\r' greeting.txt", &["inputs: [greeting.txt]"]).commit("Start");
    repo.run(&["gate"]).exits(0);
    repo.write(".gitattributes", "*.txt text eol=crlf\n").gate().exits(1);
}
