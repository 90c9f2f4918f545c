//! Shards share the measuring, and the merge judges.

use super::CONFIG;
use crate::support::Repo;

const IDS: [&str; 5] = ["A", "B", "C", "D", "E"];

fn five() -> Repo {
    let repo = Repo::scripted();
    IDS.iter().for_each(|id| _ = repo.counted(id, "closed", &format!("test ! -e {id}"), &[]));
    repo.commit("Start");
    repo
}

#[test]
fn each_check_runs_in_one_shard_and_the_merge_needs_them_all() {
    let repo = five();
    let shard = |share: &str| repo.run(&["gate", "--no-cache", "--shard", share]).exits(0);
    let merge = || repo.run(&["gate", "--no-cache", "--merge"]);
    merge().exits(1).says("has no shard");
    shard("1/3").says("measured 2 of 5 checks");
    shard("3/3");
    merge().exits(1).says("lacks shard 2/3");
    shard("2/3");
    merge().exits(0).says("5 passed");
    assert_eq!(IDS.map(|id| repo.count(id)), [1; 5]);

    repo.write("A", "");
    shard("1/3");
    merge().exits(1).says("lacks shard 2/3, 3/3").says("shard-2-of-3.json is of another tree");
}

#[test]
fn the_merge_measures_neither_side_of_a_change_again() {
    let repo = five();
    repo.write("new", "");
    for part in [&["--shard", "1/2"][..], &["--shard", "2/2"], &["--merge"]] {
        repo.run(&[&["gate", "--base", "main", "--no-cache"], part].concat()).exits(0);
    }
    assert_eq!(IDS.map(|id| repo.count(id)), [2; 5]);
}

#[test]
fn a_shard_has_what_another_suite_builds() {
    let repo = Repo::scripted();
    repo.edit(CONFIG, "{}", "{rebuild: cp greeting.txt built}");
    repo.append(CONFIG, "  whole:\n    run: grep -q hello built\n    report: exit\n");
    repo.claim("A", "closed", "test -e built", &[]).commit("Start");
    repo.write("greeting.txt", "bye");
    ["1/2", "2/2"].iter().for_each(|share| _ = repo.run(&["gate", "--base", "main", "--shard", share]).exits(0));
    repo.run(&["gate", "--base", "main", "--merge"]).exits(1).says("whole");
}

#[test]
fn shards_are_balanced_by_recorded_times() {
    let repo = five();
    let times = IDS.map(|id| serde_json::json!([{"probe": id}, if id == "C" { 900 } else { 100 }]));
    repo.write(".git/gap-loop/cache/times.json", &serde_json::to_string(&times).unwrap());
    repo.run(&["gate", "--shard", "1/2"]).exits(0);
    assert_eq!(IDS.map(|id| repo.count(id)), [0, 0, 1, 0, 0]);
    repo.run(&["gate", "--shard", "2/2"]).exits(0);
    assert_eq!(IDS.map(|id| repo.count(id)), [1; 5]);
}

#[test]
fn a_shard_runs_a_change_under_its_bases_sandbox() {
    let repo = Repo::scripted();
    let count = repo.counter("seen");
    repo.claim("A", "closed", &format!("test -z \"$PRIVATE\" || {count}"), &[]).commit("Start");
    repo.edit(CONFIG, "sandbox:\n", "sandbox:\n  env: [PRIVATE]\n");
    let gate =
        |part: &[&str]| repo.command(&["gate", "--base", "main"]).args(part).env("PRIVATE", "1").output().unwrap();
    assert_eq!([gate(&["--shard", "1/1"]), gate(&["--merge"])].map(|ran| ran.status.code()), [Some(0), Some(3)]);
    assert_eq!(repo.count("seen"), 0);
}

#[test]
fn a_wrong_share_or_folder_is_refused() {
    let repo = five();
    for share in ["0/2", "3/2", "2", "a/b", "1/1000"] {
        repo.run(&["gate", "--shard", share]).exits(2).says("give I/N");
    }
    repo.run(&["gate", "--shard", "1/2", "--merge"]).exits(2);
    repo.run(&["gate", "--merge", "--outbox", "shards"]).exits(2).says("is in the checkout");
}
