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
    let main = repo.git(&["rev-parse", "main"]);
    repo.run(&["run"]).stops("STOP-DONE").says("11 → 0 failing tests").says("449 → 461 passed");
    assert_eq!(
        (repo.git(&["rev-parse", "main"]), repo.git(&["status", "--short", "--ignored"])),
        (main, String::new())
    );
    assert!(!repo.show(STAGING, ".gap-loop/claims/tests/gaps.yaml").contains("status: open"));
    let references = repo.references();
    repo.run(&["run"]).stops("STOP-DONE").never_says("attempt");
    assert_eq!(repo.references(), references);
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
