//! Probes and suites that hang, fork, flood or crash, and runs that are cancelled.

use std::fs;
use std::process::{Child, Stdio};
use std::thread::sleep;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::support::{Fuse, Ran, Repo};

/// Starts a grandchild that ignores TERM, in a session of its own, and that keeps the output pipe open.
const DAEMON: &str = r#"
(setsid bash -c 'trap "" TERM; echo $$ >"$0/daemon"; exec sleep 600' "$NOTES" &)
until test -s "$NOTES/daemon"; do sleep 0.01; done
"#;

/// A project with an open claim for each probe. Probes may leave notes in the folder `$NOTES`.
fn probes(timeout: u32, scripts: &[&str]) -> Repo {
    let repo = Repo::empty();
    let notes = repo.outside().join("notes").display().to_string();
    fs::create_dir(&notes).unwrap();
    let settings = format!("sandbox: {{write: [{notes}]}}\nlimits: {{jobs: 2}}");
    repo.write(".gap-loop/config.yaml", &format!("version: 1\nsuites:\n  cli: {{timeout: {timeout}}}\n{settings}\n"));
    let (mut ledger, mut prose) = (String::new(), String::new());
    for (n, script) in scripts.iter().enumerate() {
        repo.write(&format!(".gap-loop/claims/cli/probes/{n}.sh"), &script.replace("$NOTES", &notes));
        ledger += &format!("- {{id: P-{n}, title: Probe {n}, status: open, probe: probes/{n}.sh}}\n");
        prose += &format!("## P-{n}: Probe {n}\n\n");
    }
    repo.write(".gap-loop/claims/cli/gaps.yaml", &ledger).write(".gap-loop/claims/cli/GAPS.md", &prose);
    repo.commit("Start");
    repo
}

/// Each claim's verdict, and what the report says of it.
fn verdicts(report: &Value) -> Vec<String> {
    let claims = report["claims"].as_array().unwrap_or_else(|| panic!("{report}"));
    claims
        .iter()
        .map(|claim| format!("{} {}", claim["verdict"].as_str().unwrap(), claim["detail"].as_str().unwrap()))
        .collect()
}

#[track_caller]
fn assert_broken(verdict: &str, cause: &str) {
    assert!(verdict.starts_with("BROKEN") && verdict.contains(cause), "{verdict}");
}

fn start(repo: &Repo, args: &[&str]) -> Child {
    repo.command(args).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

#[track_caller]
fn eventually(condition: impl Fn() -> bool) {
    assert!((0..6000).any(|_| condition() || (sleep(Duration::from_millis(10)), false).1), "it never happened");
}

fn note(repo: &Repo, name: &str) -> String {
    fs::read_to_string(repo.outside().join("notes").join(name)).unwrap_or_default().trim().to_owned()
}

fn daemon_is_alive(repo: &Repo) -> bool {
    let pid: u32 = note(repo, "daemon").parse().expect("the daemon started");
    fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}

#[test]
fn a_hanging_probe_gets_term_then_kill_and_is_broken() {
    let repo = probes(1, &[&format!("trap 'echo yes >$NOTES/term' TERM\n{DAEMON}while :; do sleep 1; done")]);
    assert_broken(&verdicts(&repo.json(&["gate"]))[0], "timed out after 1 s");
    assert_eq!(note(&repo, "term"), "yes");
    assert!(!daemon_is_alive(&repo));
}

#[test]
fn a_daemon_that_holds_the_pipe_neither_delays_the_verdict_nor_survives_its_probe() {
    let watcher = r#"until test -s $NOTES/daemon; do sleep 0.01; done
        while test -e /proc/$(cat $NOTES/daemon); do sleep 0.01; done; exit 1"#;
    let repo = probes(60, &[&format!("{DAEMON}exit 1"), watcher]);
    assert!(verdicts(&repo.json(&["gate"])).iter().all(|verdict| verdict.starts_with("RED")));
    assert!(!daemon_is_alive(&repo));
}

#[test]
fn one_probes_end_does_not_kill_the_daemon_of_another() {
    let owner = format!(
        "{DAEMON}until test -e $NOTES/third; do sleep 0.01; done; kill -0 $(cat $NOTES/daemon) || exit 9; exit 1"
    );
    // With two jobs at once, the later of these starts only when the earlier has been swept up.
    let passer_by = "until test -s $NOTES/daemon; do sleep 0.01; done
        test -e $NOTES/second && touch $NOTES/third; touch $NOTES/second; exit 1";
    let verdicts = verdicts(&probes(60, &[&owner, passer_by, passer_by]).json(&["gate"]));
    assert!(verdicts.iter().all(|verdict| verdict.starts_with("RED")), "{verdicts:?}");
}

#[test]
fn a_flood_on_both_streams_is_drained_in_flat_memory() {
    let flood = "head -c 200000000 /dev/zero & head -c 200000000 /dev/zero >&2; wait
        grep VmHWM /proc/$PPID/status >$NOTES/peak; echo; echo the last words; exit 2";
    let repo = probes(120, &[flood]);
    let ran = repo.run(&["gate"]).exits(1).says("the last words");
    assert!(ran.stdout.len() < 100_000);
    let kilobytes: u32 = note(&repo, "peak").split_whitespace().nth(1).unwrap().parse().unwrap();
    assert!(kilobytes < 100_000, "{kilobytes} kB");
}

#[test]
fn a_probe_that_asks_for_input_gets_none() {
    let repo = probes(60, &["read -r answer && exit 8; (: </dev/tty) && exit 9; exit 1"]);
    let mut gate = start(&repo, &["gate", "--format", "json"]);
    let _held_open = gate.stdin.take();
    assert!(verdicts(&Ran::from(gate.wait_with_output().unwrap()).json())[0].starts_with("RED"));
}

#[test]
fn a_probe_that_crashes_or_cannot_start_is_broken_with_the_cause() {
    let cases = [
        ("kill -KILL $$", "killed by SIGKILL"),
        ("bash -c 'kill -KILL $$'; exit", "exit 137 (killed by SIGKILL)"),
        ("no-such-program", "exit 127 (command not found)"),
        ("/dev/null", "exit 126"),
        ("#!/no/such/interpreter\n", "exit 127"),
        ("#!/bin/bash\r\nexit 1\r\n", "CRLF"),
    ];
    let verdicts = verdicts(&probes(60, &cases.map(|(script, _)| script)).json(&["gate"]));
    assert_eq!(verdicts.len(), cases.len());
    verdicts.iter().zip(cases).for_each(|(verdict, (_, cause))| assert_broken(verdict, cause));
}

#[test]
fn a_suite_without_a_sound_report_is_broken() {
    let passing = r#"echo '<testsuite><testcase name="t"/></testsuite>'"#;
    let internal = r#"echo '<testsuite><testcase classname="pytest" name="internal"><error/></testcase></testsuite>'"#;
    let cases = [
        ("junit", "true".into(), "wrote no report"),
        ("junit", format!("{passing} >report.xml"), "wrote no report"),
        ("junit", ": >$R".into(), "empty"),
        ("junit", format!("{passing} | cut -c -31 >$R"), "cut short"),
        ("junit", "truncate -s 300M $R".into(), "larger than 256 MiB"),
        ("junit", "printf '<testsuite>%.0s' {1..5000} >$R".into(), "deep"),
        ("sarif", "{ echo '{\"runs\": [{\"x\":'; printf '[%.0s' {1..200000}; } >$R".into(), "cut short"),
        ("junit", "mkfifo $R".into(), "not a regular file"),
        ("junit", format!("{passing} >real.xml; ln -s $PWD/real.xml $R"), "a link"),
        ("junit", "echo '<testsuite tests=\"0\"/>' >$R".into(), "no test cases"),
        ("junit", format!("{passing} >$R; exit 1"), "shows nothing wrong"),
        ("junit", format!("{passing} >$R; exit 3"), "exit 3"),
        ("junit", format!("{internal} >$R; exit 3"), "pytest"),
        ("junit", "sleep 600".into(), "a timeout for each test makes it RED"),
        (
            "sarif",
            r#"echo No Python files found >&2; echo '{"runs": [{"results": []}]}' >$R"#.into(),
            "no file to check",
        ),
        ("sarif", r#"false | echo '{"runs": [{"results": []}]}' >$R"#.into(), "shows nothing wrong"),
    ];
    let mut config = String::from("version: 1\nsuites:\n");
    for (n, (format, command, _)) in cases.iter().enumerate() {
        let command = Value::from(command.replace("$R", "\"$GAP_LOOP_REPORT\""));
        let timeout = if command == "sleep 600" { 1 } else { 600 };
        config += &format!("  s{n}: {{report: {format}, timeout: {timeout}, run: {command}}}\n");
    }
    let repo = Repo::empty();
    repo.write(".gap-loop/config.yaml", &config).commit("Start");
    let report = repo.run_capped("gate --format json").exits(1).json();
    for (n, (_, command, why)) in cases.iter().enumerate() {
        let suite = &report["suites"][n];
        assert!(suite["broken"] == true && suite["reason"].as_str().unwrap().contains(why), "{command}: {suite}");
    }
}

#[test]
fn a_report_with_a_failure_counts_whatever_status_its_runner_gives_one() {
    let run = r#"echo '<testsuite><testcase name="t"><failure/></testcase></testsuite>' >$GAP_LOOP_REPORT; exit 100"#;
    let repo = Repo::empty();
    repo.write(".gap-loop/config.yaml", &format!("version: 1\nsuites:\n  s:\n    report: junit\n    run: {run}\n"));
    repo.run(&["baseline"]).exits(0).says("1 failing test");
}

#[test]
fn a_signal_ends_every_job_and_the_gate_gives_no_verdict() {
    for signal in [Signal::INT, Signal::TERM] {
        let repo = probes(600, &[&format!("{}sleep 600", DAEMON.replace("trap \"\" TERM; ", ""))]);
        let gate = start(&repo, &["gate"]);
        eventually(|| !note(&repo, "daemon").is_empty());
        kill_process(Pid::from_child(&gate), signal).unwrap();
        Ran::from(gate.wait_with_output().unwrap()).exits(4).says("interrupted");
        assert!(!daemon_is_alive(&repo));
    }
}

#[test]
fn no_job_survives_when_gap_loop_itself_is_killed() {
    let repo = probes(600, &[&format!("{DAEMON}sleep 600")]);
    let mut gate = start(&repo, &["gate"]);
    eventually(|| !note(&repo, "daemon").is_empty());
    gate.kill().unwrap();
    gate.wait().unwrap();
    eventually(|| !daemon_is_alive(&repo));
}

#[test]
fn a_cancelled_cycle_keeps_what_it_staged_and_the_next_one_finishes() {
    let repo = probes(600, &["test -e P-0", "test -e P-1"]);
    let notes = repo.outside().join("notes").display().to_string();
    let work = "echo done >$GAP_LOOP_CLAIM\n";
    let hang = format!("{work}mkdir $NOTES/first 2>/dev/null && exit\n{DAEMON}sleep 600").replace("$NOTES", &notes);
    let main = repo.agent(&hang).commit("Add an agent");

    let cycle = start(&repo, &["cycle"]);
    eventually(|| !note(&repo, "daemon").is_empty());
    kill_process(Pid::from_child(&cycle), Signal::TERM).unwrap();
    Ran::from(cycle.wait_with_output().unwrap()).says("interrupted").stops("STOP-ERROR");
    assert!(!daemon_is_alive(&repo));
    assert_eq!(repo.staged().len(), 1);
    assert_eq!((repo.git(&["rev-parse", "main"]), repo.git(&["status", "--porcelain"])), (main, String::new()));

    repo.agent(work).run(&["run"]).stops("STOP-DONE");
    assert_eq!(repo.staged().len(), 2);
}

#[test]
#[ignore = "needs root, for a PID namespace"]
fn as_pid_1_it_still_stops_on_term() {
    let repo = probes(600, &[&format!("{DAEMON}sleep 600")]);
    let mut unshare = repo.program("unshare");
    unshare.args(["--pid", "--fork", "--mount-proc", env!("CARGO_BIN_EXE_gap-loop"), "gate"]);
    let outer = unshare.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    eventually(|| !note(&repo, "daemon").is_empty());
    let inner = fs::read_to_string(format!("/proc/{0}/task/{0}/children", outer.id())).unwrap();
    kill_process(Pid::from_raw(inner.trim().parse().unwrap()).unwrap(), Signal::TERM).unwrap();
    Ran::from(outer.wait_with_output().unwrap()).exits(4).says("interrupted");
}

#[test]
fn locks_that_a_killed_git_left_stop_no_later_run() {
    let repo = Repo::scripted();
    repo.claim("A", "open", "test -f a", &[]).agent("touch a").commit("Start");
    for lock in ["refs/heads/gap-loop/staging", "refs/heads/gap-loop/state", "gap-loop/outbox/branches.bundle"] {
        repo.write(&format!(".git/{lock}.lock"), "");
    }
    repo.run(&["run"]).stops("STOP-DONE");
}

/// Between two steps that write there is always a call of git, so a `git` that kills its caller reaches each.
#[test]
fn a_kill_at_each_step_in_turn_loses_nothing() {
    for step in 0.. {
        let (repo, fuse) = (Repo::scripted(), Fuse::default());
        let main = repo.claim("A", "open", "test -f a", &[]).agent("touch a").commit("Start");
        let first = repo.command(&["cycle"]).env("PATH", fuse.lit(step)).output().unwrap();
        if first.status.code().is_some() {
            return assert!(first.status.success() && step > 10);
        }
        repo.run(&["run"]).stops("STOP-DONE");
        assert_eq!((repo.staged(), repo.git(&["rev-parse", "main"])), (vec!["Close A: A holds".into()], main));
        repo.run(&["receipts", "verify"]).exits(0);
    }
}
