//! Both actions under act and podman, with the steps that `init` writes, Claude Code and a scripted model.
//! `scripts/try-actions` prepares all that, and runs these where only loopback can be reached.

use std::{
    env, fs,
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::scene::{Job, STAGING, Scene, has, offered, repository};
use crate::support::github::{READ_TOKEN, REPOSITORY, WRITE_TOKEN, WRITER, shell};

const CONFIG: &str = "version: 1
hard_paths: [migrations/**]
suites:
  tests: {run: bash tests/run.sh, report: junit}
agents:
  main: {preset: claude}
";
const FIX: &str = r#"echo "good, says user $(id -u)" >"$(ls {src,migrations}/"$GAP_LOOP_CLAIM".txt 2>/dev/null)""#;
/// As on GitHub's own runners.
const RUNNER: u32 = 1001;

struct Model(Child, String, #[expect(dead_code, reason = "holds the script")] TempDir);

impl Model {
    fn start() -> Self {
        let folder = TempDir::new().unwrap();
        let audit = json!({"when": "# Audit", "answer": {"checks": "all", "findings": []}});
        fs::write(folder.path().join("script"), json!([audit, {"run": FIX, "answer": {}}]).to_string()).unwrap();
        let mut server = Command::new("python3");
        server.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/model_server.py")).arg(folder.path().join("script"));
        let mut child = server.stdout(Stdio::piped()).spawn().unwrap();
        let url = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self(child, url, folder)
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

struct Runner {
    scene: Scene,
    model: Model,
    is_container: bool,
}

impl Runner {
    fn new(is_container: bool) -> Self {
        let source = repository(&["src/a", "migrations/b"], "", &[(".gap-loop/config.yaml", CONFIG)]);
        let init =
            format!("{} init --action acme/loop@v1; git add -A; git commit -qm Adopt", env!("CARGO_BIN_EXE_gap-loop"));
        shell(source.path(), &init);
        Self { scene: Scene::of(source.path()), model: Model::start(), is_container }
    }

    /// Runs gap-loop's step of a job that `init` wrote, and gives the log. `step` is `file/job`.
    #[track_caller]
    fn run(&self, job: &Job, event: &str, step: &str, token: &str, owner: u32, succeeds: bool) -> String {
        let (workspace, (file, name)) = (job.workspace(), step.split_once('/').unwrap());
        let written = fs::read(workspace.join(format!(".github/workflows/gap-loop-{file}.yml"))).unwrap();
        let written: Value = serde_yaml::from_slice(&written).unwrap();
        let is_auto = name == "auto";
        let steps = written["jobs"][if is_auto { "cycle" } else { name }]["steps"].as_array().unwrap();
        let mut step = steps.iter().find(|step| step["with"]["command"].is_string()).unwrap().clone();
        step["uses"] = if self.is_container { "acme/loop@v1" } else { "acme/loop/host@v1" }.into();
        step["id"] = "loop".into();
        if !self.is_container {
            // On the host, act gives the job an empty folder of its own.
            step["with"]["working-directory"] = workspace.to_str().into();
            step["with"]["outbox"] = job.outbox().to_str().into();
        }
        if is_auto {
            step["with"]["command"] = "auto".into();
        }
        let show = json!({"run": "echo outputs: ${{ steps.loop.outputs.result }} ${{ steps.loop.outputs.stop }}", "if": "always()"});
        let workflow = json!({"on": event, "jobs": {"job": {"runs-on": "here", "steps": [step, show]}}});
        let outside = workspace.parent().unwrap();
        fs::write(outside.join("workflow.yml"), workflow.to_string()).unwrap();

        let owner = if self.is_container { owner } else { 0 };
        shell(outside, &format!("chown -R {owner}:{owner} workspace"));
        let github = &self.scene.github;
        let platform = if self.is_container { "docker.io/library/debian:bookworm-slim" } else { "-self-hosted" };
        let mut act = Command::new("act");
        act.current_dir(&workspace).args([event, "-W", "../workflow.yml", "-e", "../event.json", "--bind", "--rm"]);
        act.args(["--pull=false", "--network", "host", "--no-cache-server", "--container-daemon-socket", "-"]);
        act.args(["--action-offline-mode", "-P", &format!("here={platform}")]);
        act.args(["--local-repository", &format!("acme/loop@v1={}", release().display())]);
        act.args(["-s", &format!("GITHUB_TOKEN={token}"), "-s", "ANTHROPIC_API_KEY=dummy-model-key"]);
        for (name, value) in [
            ("GITHUB_SERVER_URL", &*github.url),
            ("GITHUB_API_URL", &github.api_url()),
            ("GITHUB_GRAPHQL_URL", &format!("{}/api/graphql", github.url)),
            ("GITHUB_REPOSITORY", REPOSITORY),
            ("ANTHROPIC_BASE_URL", &self.model.1),
        ] {
            act.args(["--env", &format!("{name}={value}")]);
        }
        let output = act.output().unwrap();
        let log = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        println!("{log}");
        assert_eq!(output.status.success(), succeeds);
        assert_eq!(shell(outside, &format!("find workspace ! -uid {owner} -o ! -gid {owner}")), "");
        log
    }

    fn cycle_gate_and_approve(&self) {
        let scene = &self.scene;
        let cycle = scene.nightly();
        has(&self.run(&cycle, "schedule", "converge/cycle", READ_TOKEN, RUNNER, true), "outputs: pass STOP-HITL");
        assert_eq!(scene.census(), [0; 5]);
        let publish = scene.nightly();
        shell(&cycle.workspace(), &format!("cp -r gap-loop-outbox '{}'", publish.outbox().display()));
        self.run(&publish, "schedule", "converge/publish", WRITE_TOKEN, RUNNER, true);
        assert!(scene.is_fixed("src/a") && !scene.is_fixed("migrations/b"));

        let ours = scene.pull().number;
        has(&self.run(&scene.gate(ours), "pull_request", "gate/gate", WRITE_TOKEN, 0, true), "outputs: pass");
        let theirs = scene.propose("worse", "echo bad >src/sound.txt");
        has(&self.run(&scene.gate(theirs), "pull_request", "gate/gate", WRITE_TOKEN, RUNNER, false), "outputs: fail");
        has(&scene.ours_on(theirs)[0].body, "sound");

        let issues = scene.github.world().titled("");
        let ticket = issues
            .iter()
            .find(|issue| issue.body.contains("\n/gap-loop approve ") && issue.title.contains("pprov"))
            .unwrap();
        let approval = scene.say(ticket.number, WRITER, &offered(&ticket.body, "approve"));
        self.run(&approval, "issue_comment", "commands/command", WRITE_TOKEN, RUNNER, true);
        assert_eq!(scene.ours_on(ticket.number).len(), 1);
        has(&self.run(&scene.nightly(), "schedule", "converge/auto", WRITE_TOKEN, 0, true), "outputs: pass STOP-DONE");
        assert!(scene.is_fixed("migrations/b"));
    }
}

/// A copy of the actions that is pinned as a release's tag is.
fn release() -> PathBuf {
    env::var_os("GAP_LOOP_RELEASE").expect("run scripts/try-actions").into()
}

#[test]
#[ignore = "needs scripts/try-actions"]
fn by_hand_the_container_action_runs_a_cycle_a_gate_and_an_approval() {
    let runner = Runner::new(true);
    runner.cycle_gate_and_approve();
    has(&runner.scene.file(STAGING, "src/a.txt"), &format!("user {RUNNER}"));
}

#[test]
#[ignore = "needs scripts/try-actions"]
fn by_hand_the_host_action_runs_a_cycle_a_gate_and_an_approval() {
    Runner::new(false).cycle_gate_and_approve();
}

#[test]
#[ignore = "needs scripts/try-actions"]
fn by_hand_a_cancelled_container_ends_its_probes_and_gives_the_workspace_back() {
    let scene = Scene::with(&[], "", &[("tests/run.sh", "(sleep 0.1 &); exec sleep 600")]);
    let job = scene.nightly();
    let (workspace, id) = (job.workspace(), job.workspace().with_file_name("id"));
    let mut podman = Command::new("podman");
    podman.args(["run", "--rm", "--network=host", "-w/github/workspace", "--cidfile"]).arg(&id);
    podman.arg(format!("-v{}:/github/workspace", workspace.display()));
    podman.args(["-eGITHUB_WORKSPACE=/github/workspace", "-eGITHUB_EVENT_NAME=schedule", "-eINPUT_COMMAND=gate"]);
    podman.args([format!("-eGITHUB_SERVER_URL={}", scene.github.url), format!("-eGITHUB_REPOSITORY={REPOSITORY}")]);
    podman.args([format!("-eINPUT_GITHUB-TOKEN={READ_TOKEN}"), env::var("GAP_LOOP_IMAGE").unwrap(), "action".into()]);
    let mut container = podman.spawn().unwrap();

    let ask = |args: &[&str]| {
        let id = fs::read_to_string(Path::new(&id)).unwrap_or_default();
        String::from_utf8(Command::new("podman").arg(args[0]).arg(id).args(&args[1..]).output().unwrap().stdout)
            .unwrap()
    };
    let processes = loop {
        assert!(container.try_wait().unwrap().is_none());
        let processes = ask(&["top", "user", "pid", "args"]);
        if processes.contains("sleep 600") {
            break processes;
        }
    };
    let as_root: Vec<_> =
        processes.lines().filter_map(|line| line.strip_prefix("root")?.split_whitespace().next()).collect();
    assert_eq!(as_root, ["1"], "{processes}");
    ask(&["kill", "--signal=INT"]);
    assert_eq!(container.wait().unwrap().code(), Some(4));
    assert_eq!(shell(&workspace, "find . ! -uid 0"), "");
}
