//! The nightly run: a cycle and its publication in one step.

use std::fs;

use super::scene::{STAGING, STATE, Scene, has, only};
use crate::support::github::{Fault, PERSONAL_TOKEN, READ_TOKEN, WRITE_TOKEN, shell};

#[test]
fn a_schedule_event_makes_one_branch_pull_request_comment_and_check_run() {
    let scene = Scene::new(&["src/a", "src/b"]);
    let main = scene.tip("main");
    let ran = scene.nightly().ok();

    assert!(scene.is_fixed("src/a") && scene.is_fixed("src/b"));
    assert_eq!(scene.github.git(&["for-each-ref", "--format=%(refname:short)"]), format!("{STAGING}\n{STATE}\nmain"));
    assert_eq!(scene.tip("main"), main);
    assert_eq!(shell(&ran.workspace(), "git status --porcelain; git rev-parse HEAD"), main);
    assert_eq!(scene.census(), [1, 1, 1, 1, 1]);

    let pull = scene.pull();
    assert_eq!(pull.title, "gap-loop: 2 fixes, 2 → 0 failing tests");
    has(&pull.body, "`gap-loop replay b`");
    let comment = only(scene.ours_on(pull.number)).body;
    has(&comment, "**2 → 0 failing tests, 2 fixes staged");
    has(&comment, "not measured");
    let check = scene.github.world().checks[0].clone();
    assert_eq!([&check["head_sha"], &check["conclusion"]], [&scene.tip(STAGING), "success"]);
    has(&scene.issue("dashboard").body, &format!("#{}", pull.number));

    let outputs = ["result", "stop", "score", "pull-request"].map(|name| ran.outputs[name].as_str());
    assert_eq!(outputs, ["pass", "STOP-DONE", "1.00", "1"]);
    has(&ran.summary, "**STOP-DONE.**");
    assert_eq!(ran.log.matches("<!--ORCH-STATUS: ").count(), 1);
    assert_eq!(ran.commands(), [""; 0]);

    let again = scene.nightly().ok();
    again.was_idle();
    assert_eq!(again.report()["cycle"]["spend"]["calls"], 0);
    assert_eq!(again.outputs["stop"], "STOP-DONE");
}

#[test]
fn a_second_runner_resumes_from_the_state_branch_and_updates_what_is_there() {
    let scene = Scene::with(&["src/a", "src/b"], "limits: {claims: 1}", &[]);
    assert_eq!(scene.nightly().ok().outputs["stop"], "CONTINUE");
    let second = scene.nightly().ok();
    assert_eq!(second.outputs["stop"], "STOP-DONE");
    assert_eq!(second.report()["spend"]["calls"], 2);
    // Each tip has its own check run and status.
    assert_eq!(scene.census(), [1, 1, 1, 2, 2]);
    has(&only(scene.ours_on(1)).body, "2 fixes staged");
    has(&scene.issue("dashboard").body, "xychart-beta");
}

#[test]
fn continue_starts_the_next_cycle_until_the_daily_cap() {
    let scene = Scene::with(&["src/a", "src/b", "src/c", "src/d"], "limits: {claims: 1}", &[]);
    scene.nightly().ok();
    assert!(scene.github.world().runs.is_empty());
    scene.nightly().input("daily-cycles", "1").ok();
    scene.github.world().runs[0].status = "in_progress";
    has(&scene.nightly().input("daily-cycles", "1").ok().log, "`daily-cycles` is spent");
    assert_eq!(only(scene.github.world().runs.clone()).workflow, "gap-loop-converge.yml");
}

#[test]
fn a_dry_run_shows_every_write_and_makes_none() {
    let scene = Scene::new(&["src/a", "migrations/m"]);
    let cycle = scene.cycle();
    let args = ["publish", "--dry-run", "--outbox", "gap-loop-outbox"];
    let dry = scene.publish(&cycle).args(&args).token("").env("GITHUB_TOKEN", READ_TOKEN).ok();
    assert_eq!(dry.writes(), [""; 0]);
    has(&dry.log, &format!(" to {STAGING}"));
    has(&dry.log, "/gap-loop approve ");
    let real = scene.publish(&cycle).args(&["publish", "--outbox", "gap-loop-outbox"]).ok();
    assert_eq!(
        dry.log.matches(": POST http").count(),
        real.calls.iter().filter(|c| c.is_write() && !c.is_git()).count()
    );
    scene.commit("main", "echo bad > src/new.txt");
    assert_eq!(scene.nightly().input("dry-run", "true").ok().writes(), [""; 0]);
}

#[test]
fn a_push_whose_reply_is_lost_is_not_repeated() {
    let scene = Scene::new(&["src/a"]);
    scene.github.world().faults.push(Fault { after: true, ..Fault::bad_gateway(|call| call.is_push()) });
    let ran = scene.nightly().ok();
    assert_eq!(ran.calls.iter().filter(|call| call.is_push()).count(), 1);
    assert_eq!(scene.census(), [1, 1, 1, 1, 1]);
}

#[test]
fn a_token_that_cannot_push_is_found_out_before_an_agent_is_paid() {
    let scene = Scene::new(&["src/a"]);
    let ran = scene.nightly().token(READ_TOKEN).exits(4);
    has(&ran.log, "Add `contents: write`");
    assert_eq!(shell(&ran.workspace(), "git branch --list 'gap-loop/*'"), "");
    assert_eq!(ran.outputs["stop"], "STOP-ERROR");
}

#[test]
fn a_credential_that_the_checkout_persisted_is_gone_while_code_runs_and_back_after() {
    for in_own_file in [false, true] {
        let scene = Scene::with(&["src/a"], "sandbox: {files: false, env: [SEARCHED]}", &[]);
        scene.commit(
            "main",
            r#"echo 'if grep -qi authorization $SEARCHED; then echo bad > src/a.txt; fi' >> tools/agent.sh"#,
        );
        let job = scene.nightly();
        let file = job.workspace().join(if in_own_file { "../credentials.config" } else { ".git/config" });
        let (path, url) = (file.display(), &scene.github.url);
        shell(
            &job.workspace(),
            &format!("git config --file {path} http.{url}/.extraheader 'AUTHORIZATION: basic ZHVtbXk6ZHVtbXk='"),
        );
        if in_own_file {
            shell(&job.workspace(), &format!("git config \"includeIf.gitdir:$(pwd -P)/.git.path\" {path}"));
        }
        let before = fs::read_to_string(&file).unwrap();
        let _ran = job.env("SEARCHED", file.to_str().unwrap()).ok();
        assert!(scene.is_fixed("src/a"));
        assert_eq!(fs::read_to_string(&file).unwrap(), before);
    }
}

#[test]
fn a_personal_token_pushes_while_the_workflows_own_writes_the_checks() {
    let scene = Scene::new(&["src/a"]);
    let ran = scene.nightly().token(PERSONAL_TOKEN).input("checks-token", WRITE_TOKEN).ok();
    for call in ran.calls.iter().filter(|call| call.is_write()) {
        let is_check = call.path.contains("/check-runs") || call.path.contains("/statuses");
        assert_eq!(call.token, if is_check { WRITE_TOKEN } else { PERSONAL_TOKEN }, "{}", call.path);
    }
    assert_eq!(scene.census(), [1, 1, 1, 1, 1]);
}

#[test]
fn with_only_a_personal_token_the_status_stands_in_for_the_check_run() {
    let scene = Scene::new(&["src/a"]);
    has(
        &only(scene.nightly().token(PERSONAL_TOKEN).ok().commands().into_iter().map(String::from).collect()),
        "`checks-token`",
    );
    assert_eq!(scene.census(), [1, 1, 1, 0, 1]);
}

#[test]
fn a_broken_default_branch_changes_neither_the_pull_request_nor_its_verdict() {
    let scene = Scene::new(&["src/a", "migrations/m"]);
    scene.nightly().ok();
    let before = (scene.pull().body, only(scene.ours_on(1)).body);
    scene.commit("main", "echo 'exit 7' > tests/run.sh");
    assert_eq!(scene.nightly().exits(4).outputs["stop"], "STOP-ERROR");
    assert_eq!((scene.pull().body, only(scene.ours_on(1)).body), before);
    assert_eq!(scene.issue("Approve").closed, None);
    has(&scene.issue("dashboard").body, "could not do its job");
}

#[test]
fn a_project_in_a_folder_works_from_another_branch() {
    let scene = Scene::new(&["src/a"]);
    scene.commit("next", "mkdir app; git mv .gap-loop src tests tools app");
    let job = scene.job("workflow_dispatch", serde_json::json!({}), "refs/heads/next");
    job.input("base", "next").input("working-directory", "app").ok();
    assert!(scene.is_fixed("app/src/a"));
    assert_eq!(scene.pull().pull.unwrap().base, "next");
}
