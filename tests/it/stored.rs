//! What earlier releases stored opens whole. Each file in `stored/` is a `git fast-export` of a repository that
//! a release worked on. Never edit one: add another when a format changes.

use std::fs::File;

use gap_loop::store::state::Memory;
use serde_json::Value;

use crate::support::{Ran, Repo, STAGING, STATE};

fn stored(name: &str) -> Repo {
    let (repo, path) = (Repo::empty(), format!("{}/tests/it/stored/{name}", env!("CARGO_MANIFEST_DIR")));
    let imported = repo.program("git").args(["fast-import", "--quiet"]).stdin(File::open(path).unwrap()).output();
    Ran::from(imported.unwrap()).exits(0);
    repo.git(&["reset", "-q", "--hard"]);
    repo
}

#[track_caller]
fn assert_keeps(new: &Value, old: &Value) {
    match old {
        Value::Object(fields) => fields.iter().for_each(|(key, old)| assert_keeps(&new[key], old)),
        Value::Array(items) => items.iter().enumerate().for_each(|(at, old)| assert_keeps(&new[at], old)),
        old => assert_eq!(new, old),
    }
}

#[test]
fn format_1_opens_whole_and_the_loop_carries_on() {
    let repo = stored("format-1.txt");
    let state = repo.show(STATE, "state.json");
    let read: Memory = serde_json::from_str(&state).unwrap();
    assert_keeps(&serde_json::to_value(read).unwrap(), &serde_json::from_str(&state).unwrap());

    repo.run(&["validate"]).exits(0);
    repo.run(&["receipts", "verify"]).exits(0);
    repo.run(&["replay", "EASY"]).exits(0);
    let status = repo.run(&["status"]).exits(0).says("gap-loop unpark STUCK").says("Which colour?");
    let staged = repo.git(&["rev-parse", STAGING]);
    repo.run(&["approve", &status.digest()]).exits(0);
    repo.run(&["run"]).stops("STOP-HITL").never_says("attempt 2");
    assert_eq!(repo.staged().last().unwrap(), "Close HARD: HARD holds");
    repo.git(&["merge-base", "--is-ancestor", &staged, STAGING]);
    repo.run(&["receipts", "verify"]).exits(0);
}
