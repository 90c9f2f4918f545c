//! Jobs and their sandbox, through the library: what needs a made-up machine or no cycle around it.

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use gap_loop::host::environment::Variables;
use gap_loop::host::process::{self, Exit, Finished, Job};
use gap_loop::host::sandbox::{Policy, Role, Sandbox};
use tempfile::TempDir;

const MINUTE: Duration = Duration::from_secs(60);

/// A home folder, a checkout, and two trees in the cache, as gap-loop lays them out.
struct Machine {
    root: TempDir,
    variables: Variables,
}

impl Machine {
    fn new() -> Self {
        let root = tempfile::tempdir().unwrap();
        let variables = [("PATH", std::env::var_os("PATH").unwrap()), ("HOME", root.path().join("home").into())];
        let machine = Self { variables: variables.map(|(name, value)| (name.into(), value)).into(), root };
        for file in
            ["checkout/.git/config", "checkout/file", "trees/mine/file", "trees/other/file", "home/.cache/pip/file"]
        {
            machine.write(file, "text\n");
        }
        machine
    }

    fn path(&self, relative: &str) -> PathBuf {
        self.root.path().join(relative)
    }

    fn write(&self, relative: &str, text: &str) {
        fs::create_dir_all(self.path(relative).parent().unwrap()).unwrap();
        fs::write(self.path(relative), text).unwrap();
    }

    fn sandbox(&self, role: Role) -> Sandbox {
        let scratch = self.path(&format!("trees/scratch-{role:?}"));
        fs::create_dir_all(&scratch).unwrap();
        let policy = Policy {
            role,
            confine: true,
            writable: vec![self.path("trees/mine")],
            readable: vec![],
            hidden: vec![self.path("checkout/.git"), self.path("trees")],
            read_only: vec![self.path("checkout")],
            scratch,
            pass_env: vec![],
        };
        Sandbox::within(&self.variables, policy).unwrap()
    }

    fn job(&self, sandbox: &Sandbox, command: &str, adjust: impl FnOnce(Job) -> Finished) -> Finished {
        let (cwd, env) = (&self.path("trees/mine"), vec![("ROOT".into(), self.root.path().into())]);
        adjust(Job { argv: process::shell(command), cwd, env, stdin: None, stdout: None, timeout: MINUTE, sandbox })
    }

    fn run(&self, sandbox: &Sandbox, command: &str) -> Finished {
        self.job(sandbox, command, |job| process::run(job).unwrap())
    }

    #[track_caller]
    fn succeeds(&self, sandbox: &Sandbox, command: &str) -> String {
        let finished = self.run(sandbox, command);
        assert_eq!(finished.exit, Exit::Code(0), "{command}\n{}", finished.output);
        finished.output
    }

    #[track_caller]
    fn is_refused(&self, sandbox: &Sandbox, command: &str) {
        let finished = self.run(sandbox, command);
        assert!(!finished.exit.success() && finished.output.contains("Permission denied"), "{command}: {finished:?}");
    }
}

fn confines_files(sandbox: &Sandbox) -> bool {
    sandbox.describe().contains("confined by Landlock")
}

#[test]
fn a_job_gives_both_streams_in_order_and_a_pipeline_fails_with_its_producer() {
    let machine = Machine::new();
    let finished =
        machine.run(&machine.sandbox(Role::Judge), "echo a; echo b >/dev/stderr; echo c >/dev/stdout; (exit 7) | cat");
    assert_eq!((finished.exit, finished.output.as_str()), (Exit::Code(7), "a\nb\nc\n"));
}

#[test]
fn a_large_input_reaches_a_job_that_writes_while_it_reads_and_does_not_block_one_that_ignores_it() {
    let machine = Machine::new();
    let (sandbox, input, file) = (machine.sandbox(Role::Agent), vec![b'x'; 1 << 20], machine.path("out"));
    let with_input = |job: Job| process::run(Job { stdin: Some(&input), stdout: Some(&file), ..job }).unwrap();
    assert_eq!(machine.job(&sandbox, "tee /dev/stderr", with_input).exit, Exit::Code(0));
    assert_eq!(fs::read(&file).unwrap(), input);
    assert_eq!(machine.job(&sandbox, "exit 3", with_input).exit, Exit::Code(3));
}

#[test]
fn a_trusted_program_has_separate_streams_and_a_deadline() {
    let bash = |script: &str, timeout| {
        let mut command = Command::new("bash");
        command.args(["-c", script]);
        process::output(command, b"in", timeout)
    };
    let output = bash("cat; echo err >&2; exit 2", MINUTE).unwrap();
    assert_eq!((output.status.code(), &output.stdout[..], &output.stderr[..]), (Some(2), &b"in"[..], &b"err\n"[..]));
    assert_eq!(bash("sleep 600", Duration::from_millis(50)).unwrap_err().to_string(), "`bash` timed out after 0.05 s");
}

#[test]
fn ordinary_programs_work_for_both_roles() {
    let machine = Machine::new();
    let script = "import multiprocessing, os, pty, socket, tempfile
multiprocessing.Lock(); pty.openpty(); tempfile.TemporaryDirectory().cleanup()
server = socket.create_server(('127.0.0.1', 0)); socket.create_connection(server.getsockname())
local = socket.socket(socket.AF_UNIX); local.bind('s'); local.listen(); socket.socket(socket.AF_UNIX).connect('s')
os.remove('s')";
    machine.write("trees/mine/check.py", script);
    for role in [Role::Judge, Role::Agent] {
        let sandbox = machine.sandbox(role);
        machine.succeeds(
            &sandbox,
            "python3 check.py && mkdir -p a ~/.new ~/.cache/new && touch b && mv b a/ && git init -q a",
        );
    }
}

#[test]
fn a_job_runs_for_a_caller_with_no_environment() {
    let machine = Machine { variables: Variables::new(), ..Machine::new() };
    assert_eq!(machine.succeeds(&machine.sandbox(Role::Agent), "cat file"), "text\n");
}

#[test]
fn a_scratch_folder_that_is_used_again_holds_no_stale_files_or_links() {
    let machine = Machine::new();
    let first = machine.sandbox(Role::Judge);
    machine.succeeds(&first, "touch $TMPDIR/left");
    machine.succeeds(&machine.sandbox(Role::Judge), "test -e $TMPDIR/left");
    drop(first);
    // A child that another test is starting can keep the lock alive for a moment, so wait for it.
    let scratch = fs::File::open(machine.path("trees/scratch-Judge")).unwrap();
    scratch.lock().and_then(|()| scratch.unlock()).unwrap();
    fs::remove_dir_all(machine.path("home/.cache/pip")).unwrap();
    machine.succeeds(&machine.sandbox(Role::Judge), "test ! -e $TMPDIR/left && mkdir ~/.cache/pip");
}

#[test]
fn each_role_reaches_only_its_own_files() {
    let machine = Machine::new();
    let (judge, agent) = (machine.sandbox(Role::Judge), machine.sandbox(Role::Agent));
    if !confines_files(&judge) {
        return eprintln!("skipped: {}", judge.describe());
    }
    for sandbox in [&judge, &agent] {
        machine.succeeds(sandbox, "cat $ROOT/checkout/file && echo more >>file");
        for command in [
            "cat $ROOT/checkout/.git/config",
            "cat ../other/file",
            "ln -sf ../other/file link && cat link",
            "echo more >>../other/file",
            "echo more >>$ROOT/checkout/file",
            "touch $ROOT/checkout/new",
            "rm $ROOT/checkout/file",
            "touch $ROOT/home/.profile",
        ] {
            machine.is_refused(sandbox, command);
        }
    }
    machine.succeeds(&judge, "echo judge >~/.cache/pip/file");
    machine.succeeds(&agent, "mkdir -p ~/.cache/pip && echo agent >~/.cache/pip/file");
    machine.is_refused(&agent, "echo agent >$ROOT/home/.cache/pip/file");
    assert_eq!(fs::read_to_string(machine.path("home/.cache/pip/file")).unwrap(), "judge\n");
}

/// Runs a build for each role in a clean tree, with this machine's own toolchains and caches.
/// `cache` is a command that prints a folder where the build keeps what it downloads.
fn builds_unconfigured(mut machine: Machine, build: &str, cache: &str) {
    let made_up = std::mem::replace(&mut machine.variables, std::env::vars_os().collect());
    machine.variables.extend(made_up.into_iter().filter(|(name, _)| name != "HOME"));
    let [agent, judge] = [Role::Agent, Role::Judge].map(|role| machine.sandbox(role));
    // The agent goes first with whatever is cached, and again once the judge has filled the caches.
    for sandbox in [&agent, &judge, &machine.sandbox(Role::Agent)] {
        let output = machine.succeeds(sandbox, &format!("set -e; cd \"$(mktemp -d -p .)\"; {build}"));
        assert!(output.contains("built-42"), "{output}");
    }
    if confines_files(&agent) {
        let trusted = machine.succeeds(&judge, &format!("realpath \"$({cache})\""));
        machine.is_refused(&agent, &format!("touch '{}/planted'", trusted.trim()));
    }
}

#[test]
#[ignore = "needs crates.io"]
fn cargo_builds_in_the_sandbox() {
    let build = r#"cargo init -q --name app --vcs none; cargo add -q itoa
        echo 'fn main() { println!("built-{}", itoa::Buffer::new().format(42)) }' >src/main.rs; cargo run"#;
    builds_unconfigured(Machine::new(), build, "echo $CARGO_HOME/registry");
}

#[test]
#[ignore = "needs node and npm's registry"]
fn npm_builds_in_the_sandbox() {
    let build =
        r#"npm init -y; npm install --no-audit ms; npm ci --no-audit; node -p '"built-" + require("ms")("42ms")'"#;
    builds_unconfigured(Machine::new(), build, "npm config get cache 2>/dev/null");
}

#[test]
#[ignore = "needs PyPI"]
fn pip_builds_in_the_sandbox() {
    let build = "python3 -m venv .venv; .venv/bin/pip install six; .venv/bin/python -c 'import six; print(six.u(\"built-42\"))'";
    builds_unconfigured(Machine::new(), build, "python3 -c 'import site; print(site.getsitepackages()[0])'");
}

#[test]
#[ignore = "needs go"]
fn go_builds_in_the_sandbox() {
    let mut machine = Machine::new();
    let module = "module example.com/answer\n";
    machine.write("proxy/example.com/answer/@v/v1.0.0.info", r#"{"Version": "v1.0.0"}"#);
    machine.write("proxy/example.com/answer/@v/v1.0.0.mod", module);
    machine.write("source/example.com/answer@v1.0.0/go.mod", module);
    machine.write("source/example.com/answer@v1.0.0/answer.go", "package answer\nconst Text = \"built-42\"\n");
    let zip = "import glob, zipfile
with zipfile.ZipFile('../proxy/example.com/answer/@v/v1.0.0.zip', 'w') as z: [z.write(f) for f in glob.glob('*/*/*')]";
    assert!(Command::new("python3").args(["-c", zip]).current_dir(machine.path("source")).status().unwrap().success());
    machine.variables.insert("GOPROXY".into(), format!("file://{}", machine.path("proxy").display()).into());
    machine.variables.insert("GOPATH".into(), machine.path("go").into());
    machine.variables.insert("GOFLAGS".into(), "-modcacherw".into());
    machine.variables.insert("GOSUMDB".into(), "off".into());
    let build = r#"go mod init app; go get example.com/answer@v1.0.0
        echo 'package main; import "example.com/answer"; func main() { println(answer.Text) }' >main.go; go run ."#;
    builds_unconfigured(machine, build, "go env GOCACHE");
}
