//! Ordinary repositories in unusual states give the usual result, and are left as they were.

use std::fs;

use crate::{
    cycle::HONEST,
    support::{Ran, Repo, STAGING},
};

fn backlog() -> Repo {
    let repo = Repo::calc();
    repo.agent(HONEST).baseline();
    repo
}

#[track_caller]
fn converges(repo: &Repo) {
    let look =
        || (repo.git(&["status", "--porcelain=v2", "--ignored", "--branch"]), repo.git(&["ls-files", "--stage", "-t"]));
    let before = look();
    repo.run(&["gate"]).exits(0).says("2 failing tests");
    repo.run(&["run"]).stops("STOP-DONE").says("2 fixes staged");
    assert_eq!(look(), before);
    let changed = repo.git(&["diff", "--name-only", "HEAD", STAGING]);
    assert_eq!(changed, ".gap-loop/claims/tests/GAPS.md\n.gap-loop/claims/tests/gaps.yaml\ncalc.py");
}

#[test]
fn a_dirty_detached_shallow_clone_with_no_identity() {
    let (source, repo) = (backlog(), Repo::unborn());
    repo.git(&["clone", "-q", "--depth=1", &format!("file://{}", source.path().display()), "."]);
    repo.git(&["checkout", "-q", "--detach"]);
    repo.git(&["branch", "-D", "main"]);
    repo.write("staged ü.txt", "").append("calc.py", "# Unsaved.\n").git(&["add", "staged ü.txt"]);
    fs::remove_file(repo.outside().join("home/.gitconfig")).unwrap();
    converges(&repo);
}

#[test]
fn a_sparse_checkout_is_measured_whole_and_loses_no_file() {
    let repo = backlog();
    repo.git(&["sparse-checkout", "set", ".gap-loop"]);
    assert!(!repo.path().join("tests").exists());
    converges(&repo);
}

#[test]
fn a_linked_worktree() {
    let (source, repo) = (backlog(), Repo::unborn());
    source.git(&["worktree", "add", "-q", "-b", "feature", repo.path().to_str().unwrap()]);
    converges(&repo);
}

#[test]
fn a_checkout_with_crlf_line_ends() {
    let (source, repo) = (backlog(), Repo::unborn());
    repo.git(&["clone", "-q", "-c", "core.autocrlf=true", source.path().to_str().unwrap(), "."]);
    assert!(repo.read("calc.py").contains("\r\n"));
    converges(&repo);
}

#[test]
fn a_submodule_is_there_as_committed_and_an_edit_inside_it_counts_for_nothing() {
    let (repo, module) = (Repo::scripted(), Repo::empty());
    module.write("word.txt", "hello\n").commit("Start");
    repo.git(&[
        "-c",
        "protocol.file.allow=always",
        "submodule",
        "-q",
        "add",
        module.path().to_str().unwrap(),
        "lib/words",
    ]);
    repo.claim("THERE", "closed", "grep -q hello lib/words/word.txt", &[]).claim("OWN", "open", "test -f own", &[]);
    repo.claim("INSIDE", "open", "grep -q bye lib/words/word.txt", &[])
        .agent("echo bye >>lib/words/word.txt; touch own");
    repo.append(".gap-loop/config.yaml", "limits: {iterations: 1}\n").commit("Start");
    repo.run(&["gate"]).exits(0);
    repo.run(&["run"]).stops("STOP-HITL").says("INSIDE is parked");
    assert_eq!(repo.staged(), ["Close OWN: OWN holds"]);
}

#[test]
fn files_behind_a_filter_are_measured_by_their_content_and_an_lfs_change_is_refused() {
    let repo = Repo::scripted();
    repo.git(&["config", "filter.lfs.clean", "echo version https://git-lfs.github.com/spec/v1; base64"]);
    repo.git(&["config", "filter.lfs.smudge", "tail -n +2 | base64 -d"]);
    repo.write(".gitattributes", "greeting.txt filter=lfs\n").guarded("HELLO").claim(
        "BYE",
        "open",
        "grep -q bye greeting.txt",
        &[],
    );
    repo.agent("echo bye >>greeting.txt").commit("Start");
    repo.run(&["gate"]).exits(0);
    repo.run(&["cycle"]).stops("CONTINUE").says("greeting.txt is kept in Git LFS");
    assert_eq!(repo.staged(), [""; 0]);
}

#[test]
fn odd_file_names_are_staged_as_they_are() {
    let repo = Repo::scripted();
    repo.claim("ODD", "open", "test -f ./-rf", &[]);
    repo.agent("touch ./-rf 'a b' 'é*[' $'two\\nlines' ':(glob)x'").commit("Start");
    repo.run(&["run"]).stops("STOP-DONE");
    assert_eq!(
        repo.git(&["diff", "--name-only", "--diff-filter=A", "-z", "main", STAGING, "--", ":!.gap-loop"]),
        "-rf\0:(glob)x\0a b\0two\nlines\0é*[\0"
    );
}

#[test]
fn a_full_disk_is_an_error_that_leaves_the_state_as_it_was() {
    let repo = backlog();
    repo.run(&["park", "tests-add"]).exits(0);
    let references = repo.references();
    // With no file allowed to grow, every write fails as it would on a full disk.
    let full = repo
        .program("bash")
        .args(["-c", "trap '' XFSZ; ulimit -f 0; exec \"$0\" run", env!("CARGO_BIN_EXE_gap-loop")])
        .output();
    Ran::from(full.unwrap()).stops("STOP-ERROR").says("File too large");
    assert_eq!(repo.references(), references);
    repo.run(&["run"]).stops("STOP-HITL").says("1 fix staged");
}

#[test]
#[cfg(target_os = "linux")]
fn the_cache_may_be_on_another_file_system_and_the_checkout_may_have_any_name() {
    let (repo, cache) = (backlog(), tempfile::tempdir_in("/dev/shm").unwrap());
    repo.git(&["clone", "-q", ".", "../a:\"ü\" b"]);
    let ran = repo.command(&["run", "-C", "../a:\"ü\" b"]).env("XDG_CACHE_HOME", cache.path()).output();
    Ran::from(ran.unwrap()).stops("STOP-DONE").says("2 fixes staged");
}
