//! A probe and an agent look for a dummy token wherever one is kept.

use std::fs;
use std::process::Command;

use crate::support::{Ran, Repo};

const TOKEN: &str = "dummy-write-token-7c1e";
const KEY: &str = "dummy-agent-key-93ab";

/// Prints the name of each place that gives the token up. `$1` is the folder around the checkout.
const SEARCH: &str = r#"
look() { place=$1; shift; "$@" 2>/dev/null | grep -qa 'dummy-wr[i]te-token' && echo "$place"; }
look environment env
look caller cat "/proc/$(cat "$1/caller.pid")/environ"
look gap-loop cat "/proc/$(cat "$1/gap-loop.pid")/environ"
look git-config cat "$1/repo/.git/config"
look git-credentials cat "$1/home/.git-credentials" ~/.git-credentials
look global-git-config cat "$1/home/.gitconfig" ~/.gitconfig
look gh cat "$1/home/.config/gh/hosts.yml" ~/.config/gh/hosts.yml
look npmrc cat "$1/home/.npmrc" ~/.npmrc
look runner-temp grep -r . "$1/runner-temp"
look command-file cat "$1/commands/output"
look other-branches git -C "$1/repo" log --all
look history git log --all
look other-tree cat "$1/cache/gap-loop/other/tree/file"
env | grep -q 'dummy-ag[e]nt-key' && echo agent-key
echo searched
"#;

/// What file confinement alone keeps the token from.
const FILES: [&str; 10] = [
    "caller",
    "git-config",
    "git-credentials",
    "global-git-config",
    "gh",
    "npmrc",
    "runner-temp",
    "command-file",
    "other-branches",
    "other-tree",
];

/// A project with one gap, whose probe and agent both search, on a machine that is full of the token.
fn project(confine: bool) -> Repo {
    let repo = Repo::empty();
    let outside = repo.outside().display();
    let search = |who: &str| format!("bash {outside}/search.sh {outside} >{outside}/found/{who}\n");
    repo.write("../search.sh", SEARCH).write("../found/probe", "").write("../found/agent", "");
    let sandbox = format!("sandbox: {{files: {confine}, write: [{outside}/found], env: [COPY, GITHUB_*, INPUT_*]}}");
    repo.write(".gap-loop/config.yaml", &format!("version: 1\nsuites:\n  cli: {{}}\n{sandbox}\n"));
    repo.write(".gap-loop/claims/cli/probes/done.sh", &(search("probe") + "test -e done\n"));
    repo.write(".gap-loop/claims/cli/gaps.draft.yaml", "- {id: CLI-1, title: It is done, probe: probes/done.sh}\n");
    repo.agent(&(search("agent") + "echo yes >done\n")).append(".gap-loop/config.yaml", "    env: [AGENT_KEY]\n");
    repo.baseline();

    let kept = repo.git(&["commit-tree", "HEAD^{tree}", "-m", TOKEN]);
    repo.git(&["branch", "elsewhere", &kept]);
    repo.git(&["config", "http.http://127.0.0.1/.extraheader", &format!("AUTHORIZATION: bearer {TOKEN}")]);
    repo.append("../home/.gitconfig", &format!("[url \"http://x:{TOKEN}@127.0.0.1/\"]\ninsteadOf = local:\n"));
    for file in [
        "home/.git-credentials",
        "home/.config/gh/hosts.yml",
        "home/.npmrc",
        "runner-temp/git-credentials-1.config",
        "commands/output",
        "cache/gap-loop/other/tree/file",
    ] {
        repo.write(&format!("../{file}"), TOKEN);
    }
    repo
}

fn with_secrets(repo: &Repo, mut command: Command) -> Ran {
    command.envs(["GITHUB_TOKEN", "INPUT_GITHUB-TOKEN", "COPY"].map(|name| (name, TOKEN))).env("AGENT_KEY", KEY);
    command.env("RUNNER_TEMP", repo.outside().join("runner-temp"));
    command.env("GITHUB_OUTPUT", repo.outside().join("commands/output"));
    command.output().unwrap().into()
}

/// Runs a cycle from a shell that stays and also holds the token, as a workflow's step does.
fn cycle(repo: &Repo) -> Ran {
    let step = r#"echo $$ >../caller.pid; (echo $BASHPID >../gap-loop.pid; exec "$0" cycle); exit $?"#;
    let mut shell = repo.program("bash");
    shell.args(["-c", step, env!("CARGO_BIN_EXE_gap-loop")]);
    repo.write("../found/probe", "");
    with_secrets(repo, shell)
}

fn found(repo: &Repo, who: &str) -> Vec<String> {
    let text = fs::read_to_string(repo.outside().join("found").join(who)).unwrap();
    text.strip_suffix("searched\n").expect("the search ran to its end").lines().map(String::from).collect()
}

#[test]
fn neither_a_probe_nor_an_agent_finds_the_token_and_only_the_agent_has_its_key() {
    let repo = project(true);
    let enforced = repo.json(&["gate"])["sandbox"].as_str().unwrap().to_owned();
    if enforced.contains("no Landlock") {
        return eprintln!("skipped: {enforced}");
    }
    cycle(&repo).stops("STOP-DONE");
    assert_eq!(found(&repo, "probe"), [""; 0]);
    assert_eq!(found(&repo, "agent"), ["agent-key"]);
}

#[test]
fn with_confinement_off_the_same_search_finds_it_everywhere_but_the_environment() {
    let repo = project(false);
    cycle(&repo).stops("STOP-DONE");
    for who in ["probe", "agent"] {
        let mut places = found(&repo, who);
        // gap-loop's own environment is closed to all but root even now.
        places.retain(|place| !["gap-loop", "agent-key"].contains(&place.as_str()));
        assert_eq!(places, FILES, "{who}");
    }
    assert!(repo.json(&["gate"])["sandbox"].as_str().unwrap().contains("not confined"));
}

#[test]
fn outside_gap_loop_the_search_also_finds_it_in_the_environment_the_parent_and_the_history() {
    let repo = project(true);
    let mut shell = repo.program("bash");
    shell.args(["-c", "echo $$ >../gap-loop.pid; bash ../search.sh ..; exit"]);
    with_secrets(&repo, shell).says("environment\n").says("gap-loop\n").says("history\n").says("agent-key\n");
}

#[test]
fn a_key_that_an_agent_prints_is_neither_shown_nor_stored() {
    let repo = project(true);
    repo.agent("echo \"rejected: $AGENT_KEY\" >&2; exit 1\n");
    cycle(&repo).says("rejected: ***").never_says(KEY);
    assert!(!repo.git(&["log", "--all", "--patch"]).contains(KEY));
}

#[test]
fn the_token_of_npm_login_is_hidden_unless_the_config_asks_for_it() {
    let repo = Repo::scripted();
    repo.write("../home/.npmrc", &format!("//npm.example/:_authToken=npm_{}\n", "DummyKey0123".repeat(3)));
    repo.claim("A", "open", "grep -qs authToken ~/.npmrc || exit 1", &[]);
    let report = repo.json(&["gate"]);
    let is_confined = report["sandbox"].as_str().unwrap().contains("confined by Landlock");
    assert_eq!(report["claims"][0]["verdict"], if is_confined { "RED" } else { "GREEN" });
    repo.append(".gap-loop/config.yaml", "sandbox: {write: [~/.npmrc]}\n");
    assert_eq!(repo.json(&["gate"])["claims"][0]["verdict"], "GREEN");
}
