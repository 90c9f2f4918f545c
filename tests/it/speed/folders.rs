//! What a folder keeps from one tree to the next saves time, and changes no verdict.

use std::{fs, os::unix::fs::symlink};

use super::CONFIG;
use crate::support::{Ran, Repo};

const GATE: &[&str] = &["gate", "--base", "main"];

/// A command on a runner that GitHub has made for one job. It has the cache, and no tree.
fn on_a_new_runner(repo: &Repo, args: &[&str]) -> Ran {
    _ = fs::remove_dir_all(repo.outside().join("cache"));
    let variables = [("GITHUB_ACTIONS", "true"), ("RUNNER_ENVIRONMENT", "github-hosted")];
    repo.command(args).envs(variables).output().unwrap().into()
}

#[test]
fn a_new_runner_sets_up_once_and_measures_only_the_head() {
    let repo = Repo::scripted();
    let count = repo.counter("setup");
    let setup = format!("{count}; mkdir -p vendor/a.dist-info; pwd >vendor/home; date +%N >vendor/a.dist-info/RECORD");
    repo.append(CONFIG, &format!("setup: '{setup}'\n")).counted("A", "closed", "test -d vendor", &[]);
    repo.commit("Start");
    on_a_new_runner(&repo, &["gate"]).exits(0);
    on_a_new_runner(repo.write("greeting.txt", "new"), GATE).exits(0);
    assert_eq!([repo.count("setup"), repo.count("A")], [2, 2]);
}

#[test]
fn a_pushed_tree_is_known_to_later_runners_though_its_packages_name_its_commit() {
    let repo = Repo::scripted();
    repo.append(CONFIG, "setup: git log --format='%H %ct' >version; date +%N >install-state.gz\n");
    repo.claim("A", "closed", "grep -q ' 1577836800$' version", &[]).commit("Start");
    repo.write("greeting.txt", "pushed").commit("Push");
    on_a_new_runner(&repo, &["gate", "--base", "main~"]).exits(0).says("1 passed");
    on_a_new_runner(repo.write("greeting.txt", "new"), GATE).exits(0).says("1 result came from the cache");
}

#[test]
fn what_the_head_builds_in_the_bases_folder_reaches_no_base() {
    let repo = Repo::scripted();
    let script = "test ! -e bad || mkdir -p target/spoilt; test ! -e target/spoilt";
    repo.write("Cargo.toml", "").claim("A", "closed", script, &[]).commit("Start");
    on_a_new_runner(repo.write("bad", ""), &["gate", "--base", "main", "--no-cache"]).exits(1).says("A is RED");
    repo.run(&["gate", "--base", "main", "--no-cache"]).exits(1).says("A is RED");
}

#[test]
fn a_base_that_cannot_be_set_up_again_excuses_nothing() {
    let repo = Repo::scripted();
    let count = repo.counter("setup");
    repo.append(CONFIG, &format!("setup: 'test $({count}) = 0'\n"));
    repo.claim("A", "closed", "grep -q hello greeting.txt", &[]).commit("Start");
    on_a_new_runner(repo.write("greeting.txt", "bye"), GATE).exits(1).says("A is RED");
    assert!(repo.count("setup") > 1);
}

#[test]
fn setup_runs_again_when_a_link_that_it_may_have_followed_changes() {
    let repo = Repo::scripted();
    repo.append(CONFIG, "setup: cp current installed\n").write("other.txt", "bye");
    let link = repo.path().join("current");
    symlink("greeting.txt", &link).unwrap();
    repo.claim("A", "closed", "grep -q hello installed", &[]).commit("Start");
    fs::remove_file(&link).and_then(|()| symlink("other.txt", &link)).unwrap();
    on_a_new_runner(&repo, GATE).exits(1).says("A is RED");
}

#[test]
fn a_program_that_cargo_no_longer_builds_is_gone() {
    let kinds = [("bin", "", ""), ("bin", ", inputs: [Cargo.*, '*.rs']", ""), ("example", "", "setup: 'true'\n")];
    for (kind, inputs, setup) in kinds {
        let repo = Repo::scripted();
        let targets = format!("[lib]\npath = 'lib.rs'\n[[{kind}]]\nname = 'tool'\npath = 'main.rs'\n");
        repo.edit(CONFIG, "{}", &format!("{{rebuild: cargo build --offline --{kind}s{inputs}}}")).append(CONFIG, setup);
        repo.write("Cargo.toml", &format!("[package]\nname = 'own'\nedition = '2021'\n{targets}"));
        repo.write("main.rs", "fn main() {}").write("lib.rs", "");
        repo.claim("A", "closed", "test -x target/debug/tool -o -x target/debug/examples/tool", &[]).commit("Start");
        ["one", "two"].iter().for_each(|new| _ = repo.write(new, "").run(&["gate", "--no-cache"]).exits(0));
        repo.edit("Cargo.toml", "tool", "renamed").run(&["gate", "--no-cache"]).exits(1).says("A is RED");
    }
}

#[test]
fn a_base_is_reused_only_while_what_setup_made_for_it_is_intact() {
    let repo = Repo::scripted();
    repo.append(CONFIG, "setup: mkdir vendor; echo 1 >vendor/dep\n");
    repo.counted("A", "closed", "grep -q 1 vendor/dep", &[]).commit("Start");
    let runs = |change: &str| repo.write("greeting.txt", change).gate().exits(0).stderr.contains("from the cache");
    assert_eq!([runs("one"), runs("two")], [false, true]);
    let spoil = "for dep in ../cache/gap-loop/*/base-1/tree/*/vendor/dep; do echo 2 >$dep; done";
    assert!(repo.program("bash").args(["-ec", spoil]).status().unwrap().success());
    assert_eq!([runs("three"), runs("four")], [false, true]);
    assert_eq!(repo.count("A"), 6);
}

#[test]
fn a_program_that_setup_built_stays() {
    let repo = Repo::scripted();
    repo.append(CONFIG, "setup: mkdir -p target/debug; touch target/debug/{.cargo-lock,tool}\n")
        .write("Cargo.toml", "");
    repo.claim("A", "closed", "test -e target/debug/tool", &[]);
    (0..2).for_each(|_| _ = repo.run(&["gate", "--no-cache"]).exits(0));
}

#[test]
fn preflight_checks_the_gates_verdicts_though_its_packages_name_another_folder() {
    let repo = Repo::scripted();
    let switch = repo.outside().join("switch");
    repo.append(CONFIG, "setup: mkdir node_modules; pwd >node_modules/home\n");
    repo.write("where", &switch.display().to_string()).claim("A", "open", "test -e \"$(cat where)\"", &[]);
    repo.commit("Start");
    on_a_new_runner(&repo, &["gate"]).exits(0);
    fs::write(switch, "").unwrap();
    on_a_new_runner(&repo, &["cycle"]).says("The cached verdict of claim A disagrees");
}
