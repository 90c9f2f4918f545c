//! `gap-loop doctor`.

use axum::{Router, http::StatusCode, routing::get};

use super::project;
use crate::support::{Ran, Repo};

const CONVERGE: &str = ".github/workflows/gap-loop-converge.yml";

fn adopted(agent: &str) -> Repo {
    let repo = project(&[]);
    repo.run(&["init", "--suite", "tests=true", "--action", "acme/loop@v1", "--agent", agent]).exits(0);
    repo.commit("Adopt");
    repo
}

#[test]
fn what_init_wrote_is_sound_and_the_cost_is_stated() {
    let repo = adopted("claude");
    let before = repo.references();
    let ran = repo.run(&["doctor"]).exits(0).says("tests: 1 passed").says("has the permissions").says("0 problems");
    ran.says("stops at $10.00").says("settings were not checked");
    assert_eq!((repo.references(), repo.git(&["status", "--short"])), (before, String::new()));

    repo.edit(CONVERGE, "command: publish", "command: publish\n          daily-cycles: 2");
    repo.run(&["doctor"]).exits(1).says("3 cycles").says("$30.00").says("add `actions: write`");
    adopted("codex").run(&["doctor"]).exits(0).says("cannot count main").says("`price`");
    adopted("none").run(&["doctor"]).exits(0).says("costs nothing");
}

#[test]
fn no_agent_is_called() {
    let repo = Repo::calc();
    repo.agent("touch \"$0.called\"").append(".gap-loop/config.yaml", "sandbox: {files: false}\n");
    repo.run(&["doctor"]).exits(0).says("was not run").says("not this one").says("sandbox.files").says("gap-loop init");
    assert!(!repo.outside().join("agent.sh.called").exists());
}

#[test]
fn each_fault_comes_with_its_remedy() {
    for (file, old, new, remedy) in [
        (".gap-loop/config.yaml", "run: 'true'", "run: no-such-tool", "install the tool"),
        (".gap-loop/config.yaml", "minutes: 50", "minutes: 200", "raise `timeout-minutes`"),
        (CONVERGE, "contents: write", "contents: read", "add `contents: write`"),
        (CONVERGE, "ANTHROPIC_API_KEY:", "OTHER:", "add `ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}`"),
        (CONVERGE, "acme/loop", "__OWNER__/gap-loop", "your copy of gap-loop's repository"),
    ] {
        adopted("claude").edit(file, old, new).run(&["doctor"]).exits(1).says("1 problem,").says(remedy);
    }
}

#[test]
fn the_repositorys_settings_are_read_as_far_as_the_token_can_see() {
    let repo = adopted("claude");
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let doctor = |is_on: bool, is_admin: bool| -> Ran {
        let status = if is_admin { StatusCode::OK } else { StatusCode::FORBIDDEN };
        let secret = if is_on { "ANTHROPIC_API_KEY" } else { "OTHER" };
        let replies = [
            ("", StatusCode::OK, format!(r#"{{"default_branch": "main", "has_issues": {is_on}}}"#)),
            ("/branches/main", StatusCode::OK, format!(r#"{{"protected": {is_on}}}"#)),
            ("/actions/permissions/workflow", status, format!(r#"{{"can_approve_pull_request_reviews": {is_on}}}"#)),
            ("/actions/secrets", status, format!(r#"{{"secrets": [{{"name": "{secret}"}}]}}"#)),
        ];
        let routes = replies.into_iter().fold(Router::new(), |routes, (path, status, body)| {
            routes.route(&format!("/api/v3/repos/acme/widgets{path}"), get((status, body)))
        });
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        runtime.spawn(async { axum::serve(listener, routes).await });
        repo.command(&["doctor"]).env("GITHUB_SERVER_URL", url).env("GH_TOKEN", "dummy-token").output().unwrap().into()
    };
    repo.git(&["remote", "add", "origin", "git@127.0.0.1:acme/widgets.git"]);
    doctor(true, true).exits(0).says("Actions may create pull requests").says("main is protected");
    let ran = doctor(false, true).exits(1).says("3 problems").says("Features > Issues").says("not protected");
    ran.says("Allow GitHub Actions to create").says("gh secret set ANTHROPIC_API_KEY");
    doctor(true, false).exits(0).says("only an administrator's token");

    repo.git(&["remote", "set-url", "origin", "git@localhost:acme/widgets.git"]);
    doctor(false, true).exits(0).says("settings were not checked");
}
