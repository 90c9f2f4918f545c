//! Real backlogs, from published packages. `GAP_LOOP_WORKLOADS` names a folder that holds them.

use std::path::PathBuf;

use crate::support::{Ran, Repo, STAGING};

/// A copy of a workload's repository, with its baseline committed.
pub fn workload(name: &str) -> Repo {
    let source = PathBuf::from(std::env::var_os("GAP_LOOP_WORKLOADS").expect("GAP_LOOP_WORKLOADS is set"))
        .join(name)
        .join("repo/.");
    let repo = Repo::unborn();
    Ran::from(repo.program("cp").arg("-a").arg(source).arg(".").output().unwrap()).exits(0);
    repo.baseline();
    repo
}

#[test]
#[ignore = "needs the workloads"]
fn sqlparse_goes_from_11_failing_tests_to_none() {
    let repo = workload("sqlparse");
    let checkout = || (repo.git(&["rev-parse", "main"]), repo.git(&["status", "--short", "--ignored"]));
    let before = checkout();
    repo.run(&["run"]).stops("STOP-DONE").says("11 → 0 failing tests").says("449 → 461 passed");
    assert_eq!(checkout(), before);
    assert!(!repo.show(STAGING, ".gap-loop/claims/tests/gaps.yaml").contains("status: open"));
    let references = repo.references();
    repo.run(&["run"]).stops("STOP-DONE").never_says("attempt");
    assert_eq!(repo.references(), references);
}

#[test]
#[ignore = "needs the workloads, and coverage.py"]
fn on_sqlparse_the_frontier_is_the_functions_that_coverage_py_never_saw_run() {
    let repo = workload("sqlparse");
    let script = "export COVERAGE_FILE=$PWD/../data
        python3 -Bm coverage run --source sqlparse -m pytest -qp no:cacheprovider tests >&2; python3 -m coverage json -qo -";
    let theirs = Ran::from(repo.program("bash").args(["-c", script]).output().unwrap()).json();
    // Cobertura names no functions, so there the frontier has them without their classes.
    let short = |path: &str, name: &str| format!("{path} {}", name.rsplit('.').next().unwrap());
    let mut never_ran = Vec::new();
    for (path, file) in theirs["files"].as_object().unwrap() {
        for (name, function) in file["functions"].as_object().unwrap().iter().filter(|(name, _)| !name.is_empty()) {
            if function["summary"]["covered_lines"] == 0 && function["summary"]["num_statements"] != 0 {
                never_ran.push(short(path, name));
            }
        }
    }
    never_ran.sort();
    assert_eq!(never_ran.len(), 5);
    for report in ["lcov -o \"$GAP_LOOP_COVERAGE/all.info\"", "xml -o \"$GAP_LOOP_COVERAGE/all.xml\""] {
        let config = format!(
            "version: 1
suites:
  tests:
    run: python3 ${{GAP_LOOP_COVERAGE:+-m coverage run --source sqlparse}} -m pytest --junitxml=\"$GAP_LOOP_REPORT\" tests
    report: junit
coverage:
  collect: python3 -m coverage {report}
"
        );
        let ours = repo.write(".gap-loop/config.yaml", &config).json(&["frontier"])["frontier"].take();
        let ids = ours["uncovered"].as_array().unwrap().iter().map(|function| function["id"].as_str().unwrap());
        let mut found: Vec<_> =
            ids.filter_map(|id| id.split_once("::")).map(|(path, name)| short(path, name)).collect();
        found.sort();
        assert_eq!((&found, &ours["functions"]), (&never_ran, &210.into()), "{ours}");
    }
}

#[test]
#[ignore = "needs the workloads"]
fn boltons_loses_half_its_findings_with_no_agent() {
    let ran = workload("boltons")
        .run(&["run"])
        .stops("STOP-HITL")
        .says("732 → 373 findings, 18 fixes staged, 1 refused")
        .says("tests: 415 passed\n");
    ran.says("lint-SIM114, by fix command\n    [findings-rose] SIM101 findings in boltons/iterutils.py rose")
        .says("lint-B904: No B904 findings");
}
