//! A suite whose command writes several reports.

use super::project;
use crate::support::Repo;

const PASS: &str = "<testsuite><testcase classname='a' name='one'/></testsuite>";
const FAIL: &str = "<testsuite><testcase classname='b' name='two'><failure/></testcase></testsuite>";
const GLOBS: &str = "report_files: ['**/out/*.xml']";

fn with(script: &str, key: &str) -> Repo {
    let config = format!("version: 1\nsuites:\n  tests:\n    run: bash run.sh\n    report: junit\n    {key}\n");
    project(&[
        (".gap-loop/config.yaml", &config),
        ("run.sh", script),
        ("pass", PASS),
        ("fail", FAIL),
        ("old/out/a.xml", PASS),
    ])
}

#[test]
fn all_the_files_in_the_report_folder_or_the_globs_count() {
    let folder = r#"mkdir -p "$GAP_LOOP_REPORT/deep"; cp pass "$GAP_LOOP_REPORT"; cp fail "$GAP_LOOP_REPORT/deep""#;
    let globs = "mkdir -p out m/out; cp pass out/a.xml; cp fail m/out/b.xml; echo '<testsuite/>' >out/none.xml";
    for repo in [with(folder, ""), with(globs, GLOBS)] {
        let suite = &repo.json(&["baseline"])["suites"][0];
        assert_eq!([&suite["passed"], &suite["failed"]], [1, 1], "{suite}");
    }
}

#[test]
fn a_committed_or_earlier_report_never_counts() {
    let repo = with("mkdir out; cp pass out/a.xml", GLOBS);
    repo.run(&["gate"]).exits(0).says("1 passed");
    repo.write("run.sh", "touch old/out/*.xml; true").run(&["gate"]).exits(1).says("BROKEN");
    repo.write("run.sh", "true").run(&["gate"]).exits(1).says("none of its `report_files`");
    assert_eq!(repo.read("old/out/a.xml"), PASS);
}

#[test]
fn one_report_that_is_cut_short_breaks_the_suite() {
    with("mkdir out; cp pass out/a.xml; head -c 40 fail >out/b.xml", GLOBS)
        .run(&["gate"])
        .exits(1)
        .says("b.xml: the report is cut short");
}

#[test]
fn a_link_leads_to_no_report_and_nothing_behind_it_is_removed() {
    let repo = with("true", GLOBS);
    let elsewhere = tempfile::tempdir().unwrap();
    std::fs::write(elsewhere.path().join("a.xml"), PASS).unwrap();
    std::os::unix::fs::symlink(elsewhere.path(), repo.path().join("out")).unwrap();
    repo.run(&["gate"]).exits(1).says("none of its `report_files`");
    assert!(elsewhere.path().join("a.xml").exists());
}
