//! The gate on pull requests, merge groups and pushes.

use serde_json::json;

use super::scene::{STAGING, Scene, has, offered, only};
use crate::support::github::{READ_TOKEN, WRITER, shell};

#[test]
fn a_regression_fails_with_a_comment_an_annotation_a_check_run_and_a_status_on_the_head() {
    let scene = Scene::new(&["src/a"]);
    let number = scene.propose("work", "echo bad > src/sound.txt; echo good > src/a.txt");
    // Further than the first deepening reaches.
    scene.github.person("for n in $(seq 20); do git commit -qm More --allow-empty; done; git push -q");
    let ran = scene.gate(number).exits(1);
    assert!(ran.requests() <= 10, "{:#?}", ran.calls);
    assert_eq!(ran.outputs["result"], "fail");
    let comment = only(scene.ours_on(number)).body;
    let order =
        ["gap-loop: fail", "failing test", "### Worse", "### Better", "### Autonomy score", "Binding constraint"];
    assert!(order.map(|part| comment.find(part).expect(part)).is_sorted(), "{comment}");
    let check = only(scene.github.world().checks.clone());
    let status = only(scene.github.world().statuses.clone());
    assert_eq!([&check["head_sha"], &check["conclusion"]], [&scene.tip("work"), "failure"]);
    assert_eq!([&status["sha"], &status["state"]], [&scene.tip("work"), "failure"]);
    assert_eq!(check["output"]["annotations"][0]["path"], "tests/run.sh");
    scene.gate(number).exits(1).was_idle();

    scene.commit("work", "echo good > src/sound.txt");
    assert!(scene.gate(number).ok().requests() <= 10);
    has(&only(scene.ours_on(number)).body, "gap-loop: pass");
}

#[test]
fn a_held_result_never_shows_as_passing_and_its_approval_dies_with_an_amendment() {
    let scene = Scene::new(&["migrations/m"]);
    let number = scene.propose("work", "echo good > migrations/m.txt");
    assert!(scene.gate(number).exits(3).requests() <= 10);
    assert_eq!(scene.github.world().checks[0]["conclusion"], "action_required");
    assert_eq!(scene.github.world().statuses[0]["state"], "pending");

    let head = scene.tip("work");
    scene.github.world().ran("gap-loop-gate.yml", &head);
    scene.say(number, WRITER, &offered(&only(scene.ours_on(number)).body, "approve")).ok();
    assert_eq!(only(scene.github.world().runs.clone()).attempt, 2);
    has(&scene.ours_on(number)[1].body, "The gate is running again.");
    assert!(scene.gate(number).ok().requests() <= 10);
    assert_eq!(scene.github.world().statuses[1]["state"], "success");

    scene.commit("work", "echo 'good, and more' > migrations/m.txt");
    assert!(scene.gate(number).exits(3).requests() <= 10);
}

#[test]
fn with_a_read_only_token_the_verdict_comes_by_exit_status_summary_and_annotations() {
    let scene = Scene::new(&["src/a"]);
    let number = scene.propose("work", "echo bad > src/sound.txt");
    scene.github.world().issue(number).pull.as_mut().unwrap().head_repository = "reader/widgets".into();
    let ran = scene.gate(number).token(READ_TOKEN).exits(1);
    has(&ran.summary, "gap-loop: fail");
    has(&ran.commands().join("\n"), "::error title=gap-loop%3A test-regressed,file=tests/run.sh,line=");
    scene.commit("work", "echo good > src/sound.txt; echo new > notes");
    assert_eq!(scene.gate(number).token(READ_TOKEN).ok().outputs["result"], "pass");
    assert_eq!(scene.census(), [0, 1, 0, 0, 0]);
}

#[test]
fn the_merge_queue_honours_approvals_on_a_persons_pull_request_and_on_the_loops() {
    let scene = Scene::new(&["migrations/m", "migrations/stuck"]);
    let queue = |number: u64, branch: &str| {
        let reference = format!("refs/heads/gh-readonly-queue/main/pr-{number}-{}", scene.tip("main"));
        let squash = format!(
            "git merge -q --squash origin/{branch} >/dev/null; git commit -qm Queue; git push -qf origin HEAD:{reference}"
        );
        let head = scene.github.person(&format!("{squash}; git rev-parse HEAD"));
        let group = json!({"head_sha": head, "base_sha": scene.tip("main"), "head_ref": reference});
        (scene.job("merge_group", json!({"action": "checks_requested", "merge_group": group}), &reference), head)
    };
    let number = scene.propose("work", "echo good > migrations/stuck.txt");
    let held = queue(number, "work").0.exits(3);
    scene.github.world().comment(number, WRITER, &offered(&held.summary, "approve"));
    let (job, head) = queue(number, "work");
    job.ok();
    let status = scene.github.world().statuses.pop().unwrap();
    assert_eq!([&status["sha"], &status["state"]], [&head, "success"]);

    let number = {
        scene.nightly().ok();
        let ticket = scene.issue("Approve");
        scene.github.world().comment(ticket.number, WRITER, &offered(&ticket.body, "approve"));
        scene.nightly().ok().outputs["pull-request"].parse().unwrap()
    };
    queue(number, STAGING).0.ok();
}

#[test]
fn a_push_to_the_default_branch_is_compared_with_what_was_there_and_writes_nothing() {
    let scene = Scene::new(&["migrations/m"]);
    let push = |script: &str| {
        let before = scene.tip("main");
        scene.commit("main", script);
        scene.job(
            "push",
            json!({"ref": "refs/heads/main", "before": before, "repository": {"default_branch": "main"}}),
            "refs/heads/main",
        )
    };
    // It is in already, so there is nobody left to ask.
    assert_eq!(push("echo good > migrations/m.txt").ok().outputs["result"], "held");
    assert_eq!(push("echo bad > src/sound.txt").exits(1).requests(), 0);
}

#[test]
fn a_config_that_is_not_valid_replaces_an_earlier_pass() {
    let scene = Scene::new(&["src/a"]);
    let number = scene.propose("work", "echo good > src/a.txt");
    scene.gate(number).ok();
    scene.commit("work", "echo 'suits: {}' >> .gap-loop/config.yaml");
    scene.gate(number).exits(2);
    let comment = only(scene.ours_on(number)).body;
    has(&comment, "gap-loop: fail");
    has(&comment, "suits");
}

#[test]
fn the_gate_refuses_a_checkout_that_is_not_the_pull_request_and_an_event_with_secrets() {
    let scene = Scene::new(&["src/a"]);
    let job = scene.gate(scene.propose("work", "echo bad > src/sound.txt"));
    shell(
        &job.workspace(),
        &format!(
            "git fetch -q --depth=1 file://{} main; git checkout -q FETCH_HEAD",
            scene.github.world().bare.display()
        ),
    );
    has(&job.exits(2).log, "the checkout does not hold");
    for command in ["auto", "gate"] {
        scene.job("pull_request_target", json!({}), "refs/heads/work").input("command", command).exits(2).was_idle();
    }
    assert_eq!(scene.census(), [0, 1, 0, 0, 0]);
}
