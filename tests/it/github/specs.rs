//! Goals on GitHub: labelled issues, `state-source`, and the approval of probes in a comment.

use super::scene::{STAGING, Scene, has, offered, repository};
use crate::support::github::{READER, WRITER, shell};

/// Wants a file named for the claim, which is what the scene's other agent makes.
const PROBER: &str = r#"stem=.gap-loop/claims/tests/probes/$GAP_LOOP_CLAIM
mkdir -p $stem.trap/twin; echo >$stem.trap/twin/other
echo 'test -f "${TRAP_FIXTURE:-.}/$GAP_LOOP_CLAIM"' >$stem.sh
"#;

fn with_prober() -> Scene {
    let files = [("tools/prober.sh", PROBER), ("tools/agent.sh", "echo made >$GAP_LOOP_CLAIM")];
    let folder = repository(&[], "limits: {reruns: 0}", &files);
    let (config, cast) = (
        folder.path().join(".gap-loop/config.yaml"),
        "agents:\n  prober: {command: bash tools/prober.sh, roles: [prober]}",
    );
    std::fs::write(&config, std::fs::read_to_string(&config).unwrap().replace("agents:", cast)).unwrap();
    shell(folder.path(), "git commit -qam Cast");
    Scene::of(folder.path())
}

fn titles(report: &serde_json::Value) -> Vec<&str> {
    report["drafts"].as_array().unwrap().iter().map(|draft| draft["title"].as_str().unwrap()).collect()
}

#[test]
fn a_labelled_issue_goes_through_a_question_and_an_approval_to_a_pull_request() {
    let scene = with_prober();
    let body = "It prints garbage, @everyone.\r\n\r\nThe output should be nice.\r\n\r\n/gap-loop resume";
    let number = scene.github.world().open_issue(READER, "Garbage", body, &["gap-loop"]);
    scene.github.world().issue(number).labeller = Some(WRITER.to_owned());
    let both_jobs = || scene.publish(&scene.cycle()).ok().outputs["stop"].clone();
    assert_eq!(both_jobs(), "STOP-HITL");
    has(&scene.issue("dashboard").body, "1 requirement that no claim covers");
    let question = scene.issue("needs a decision");
    scene.say(question.number, WRITER, &offered(&question.body, "decide").replace("ANSWER", "no garbage")).ok();
    has(&scene.ours_on(question.number)[0].body, "Recorded");

    assert_eq!(both_jobs(), "STOP-HITL");
    let batch = scene.issue("1 new probe");
    has(&batch.body, "+test -f");
    has(&batch.body, "DECIDED: no garbage");
    assert!(scene.open_pulls().is_empty());
    scene.nightly().ok().was_idle();
    scene.say(batch.number, WRITER, &offered(&batch.body, "approve")).ok();
    assert_eq!(both_jobs(), "STOP-DONE");
    has(&scene.file(STAGING, ".gap-loop/claims/tests/gaps.yaml"), &format!("source: issue-{number}:3"));
    assert_eq!(scene.gate(scene.pull().number).ok().outputs["score"], "1.00");
}

#[test]
fn only_an_open_issue_that_a_writer_labelled_is_a_source() {
    let scene = Scene::new(&[]);
    let open = |author, title, labels| scene.github.world().open_issue(author, title, "1. Run it\n2. It fails", labels);
    open(READER, "By a form", &["gap-loop"]);
    open(WRITER, "Not labelled", &[]);
    let wanted = open(WRITER, "Crash on an empty file", &["gap-loop"]);
    assert_eq!(titles(&scene.nightly().ok().report()), ["Resolved: Crash on an empty file"]);
    scene.issue("No claim covers 1 requirement");
    scene.github.world().close(wanted);
    assert_eq!(scene.nightly().ok().outputs["stop"], "STOP-DONE");
}

#[test]
fn the_input_names_tickets_and_files_or_is_the_goal_itself() {
    let scene = Scene::with(&[], "", &[("spec.md", "It must add.\nIt must halve.\n")]);
    let number = scene.github.world().open_issue(READER, "Sums", "### Expected behaviour\n\nSums are whole.", &[]);
    let report = scene.nightly().input("state-source", &format!("spec.md\nticket:{number}\n")).ok().report();
    assert_eq!(titles(&report), ["It must add.", "It must halve.", "Sums: Sums are whole."]);
    let report = scene.nightly().input("state-source", "It must\ndouble a number.").ok().report();
    assert_eq!(titles(&report)[3..], ["It must double a number."]);
    has(&scene.nightly().args(&["claimify", &format!("ticket:{number}")]).ok().log, "Sums are whole. (ticket:1:3");
    has(&scene.nightly().input("state-source", "ticket:99").exits(4).log, "read the issue");
}
