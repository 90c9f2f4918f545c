//! The same flows on parts that this project did not write: another GitHub stand-in, and a real backlog.

use std::{
    env, fs,
    io::{Read, Write},
    net::{TcpListener, TcpStream},
    path::Path,
    process::{Child, Command, Stdio},
    time::Duration,
};

use serde_json::{Value, json};

use super::scene::{STAGING, Scene, has, offered, only};
use crate::support::{
    Repo,
    github::{REPOSITORY, WRITE_TOKEN, WRITER, shell},
};

/// One night closes every gap. Neither the next night nor the gate has anything to add.
fn converges(scene: &Scene, headline: &str) {
    let main = scene.tip("main");
    assert_eq!(scene.nightly().ok().outputs["stop"], "STOP-DONE");
    has(&only(scene.ours_on(scene.pull().number)).body, headline);
    assert_eq!((scene.census(), scene.tip("main")), ([1, 1, 1, 1, 1], main));
    scene.nightly().ok().was_idle();
    scene.gate(scene.pull().number).ok().was_idle();
}

#[test]
fn a_python_project_converges_from_its_baseline() {
    let repo = Repo::calc();
    repo.agent("sed -e 's/a - b/a + b/' -e 's|// 3|// 2|' calc.py > new; mv new calc.py").baseline();
    converges(&Scene::of(repo.path()), "2 → 0 failing tests");
}

#[test]
#[ignore = "needs the workloads"]
fn the_sqlparse_backlog_converges() {
    let repo = crate::workloads::workload("sqlparse");
    converges(&Scene::of(repo.path()), "11 → 0 failing tests");
}

const WRITERS_TOKEN: &str = "dummy-writers-token";

/// The npm package `emulate`. It has no git, so the fake serves that.
struct Emulate {
    child: Child,
    address: String,
}

impl Emulate {
    fn start(folder: &Path) -> Self {
        let seed = json!({
            "tokens": {WRITE_TOKEN: {"login": "acme", "scopes": ["repo"]}, WRITERS_TOKEN: {"login": WRITER, "scopes": ["repo"]}},
            "github": {"users": [{"login": "acme"}, {"login": WRITER}], "repos": [{"owner": "acme", "name": "widgets", "auto_init": true}]},
        });
        fs::write(folder.join("seed.json"), seed.to_string()).unwrap();
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let mut command = Command::new(env::var("GAP_LOOP_EMULATE").unwrap_or("emulate".into()));
        command.args(["start", "--service", "github", "--seed", "seed.json", "--port", &port.to_string()]);
        command.current_dir(folder).env_clear().env("PATH", env::var("PATH").unwrap()).stdout(Stdio::null());
        let mut emulate =
            Self { child: command.spawn().expect("emulate is on PATH"), address: format!("127.0.0.1:{port}") };
        while TcpStream::connect(&emulate.address).is_err() {
            assert_eq!(emulate.child.try_wait().unwrap(), None, "emulate needs Node 24");
            std::thread::sleep(Duration::from_millis(100));
        }
        emulate
    }

    fn call(&self, token: &str, method: &str, path: &str, body: Value) -> Value {
        let body = if body.is_null() { String::new() } else { body.to_string() };
        let mut stream = TcpStream::connect(&self.address).unwrap();
        let head = format!("Host: {}\r\nAuthorization: Bearer {token}\r\nContent-Type: application/json", self.address);
        write!(
            stream,
            "{method} /repos/{REPOSITORY}/{path} HTTP/1.0\r\n{head}\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        )
        .unwrap();
        let mut reply = String::new();
        stream.read_to_string(&mut reply).unwrap();
        assert!(reply.starts_with("HTTP/1.1 2"), "{reply}");
        serde_json::from_str(reply.split_once("\r\n\r\n").unwrap().1).unwrap_or_default()
    }

    /// Copies the staging branch's commits through the API, which gives them the same ids.
    fn learn(&self, clone: &Path) {
        let post = |path: &str, body| self.call(WRITE_TOKEN, "POST", path, body)["sha"].clone();
        let git = |args: &str| shell(clone, &format!("git {args}"));
        for id in git(&format!("rev-list --reverse {STAGING}")).lines() {
            let file = |path: &str| {
                let content = git(&format!("show {id}:{path}; echo .")).trim_end_matches('.').to_owned();
                json!({"path": path, "mode": "100644", "type": "blob", "content": content})
            };
            let tree = post(
                "git/trees",
                json!({"tree": git(&format!("ls-tree -r --name-only {id}")).lines().map(file).collect::<Value>()}),
            );
            let show = |format: &str| git(&format!("show -s --format={format} {id}"));
            let who = json!({"name": show("%cn"), "email": show("%ce"), "date": show("%cI")});
            let parents: Value = show("%P").split_whitespace().collect();
            let commit = json!({"message": show("%B") + "\n", "tree": tree, "parents": parents, "author": who, "committer": who});
            assert_eq!(post("git/commits", commit), id);
        }
    }

    fn get(&self, path: &str) -> Value {
        self.call(WRITE_TOKEN, "GET", path, Value::Null)
    }
}

impl Drop for Emulate {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

#[test]
#[ignore = "needs emulate on PATH or in GAP_LOOP_EMULATE"]
fn issues_comments_and_check_runs_work_on_an_independent_server() {
    let (scene, folder) = (Scene::new(&["src/a", "migrations/m"]), tempfile::tempdir().unwrap());
    // So that a shallow clone has all the history that the server must learn.
    scene.github.person("git push -qf origin $(git commit-tree -m Start HEAD^{tree}):main");
    let emulate = Emulate::start(folder.path());
    emulate.call(WRITE_TOKEN, "PUT", &format!("collaborators/{WRITER}"), json!({"permission": "push"}));
    let nightly = || {
        let api = format!("http://{}", emulate.address);
        let cycle = scene.nightly().env("GITHUB_API_URL", &api).input("command", "cycle").ok();
        emulate.learn(&cycle.workspace());
        let ran = scene.publish(&cycle).env("GITHUB_API_URL", &api).exits(4);
        // It has no commit statuses. Nothing else may fail.
        has(only(ran.commands()), "status");
        let checks = emulate.get(&format!("commits/{}/check-runs", scene.tip(STAGING)));
        assert_eq!((&checks["total_count"], &checks["check_runs"][0]["conclusion"]), (&json!(1), &json!("success")));
    };
    let issues = || emulate.get("issues?state=all&labels=gap-loop").as_array().unwrap().clone();
    let ticket =
        || only(issues().into_iter().filter(|issue| issue["title"].as_str().unwrap().contains("Approve")).collect());
    let bodies = |thread: &Value| {
        let comments = emulate.get(&format!("issues/{}/comments", thread["number"]));
        comments
            .as_array()
            .unwrap()
            .iter()
            .map(|comment| comment["body"].as_str().unwrap().to_owned())
            .collect::<Vec<_>>()
    };

    nightly();
    let approve = json!({"body": offered(ticket()["body"].as_str().unwrap(), "approve")});
    emulate.call(WRITERS_TOKEN, "POST", &format!("issues/{}/comments", ticket()["number"]), approve);
    nightly();
    nightly();
    assert!(scene.is_fixed("migrations/m"));
    assert_eq!((issues().len(), &ticket()["state"]), (2, &json!("closed")));
    has(&only(bodies(&ticket()).split_off(1)), "Recorded: writer approved");
    let pull = only(emulate.get("pulls?state=all").as_array().unwrap().clone());
    has(&only(bodies(&pull)), "2 fixes staged");
}
