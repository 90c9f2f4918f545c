//! Jobs that hand work to each other: the cache, shards and lanes.

use std::{fs, path::Path};

use serde_json::json;
use tempfile::TempDir;

use super::scene::{Job, Scene, has, only};
use crate::support::github::READ_TOKEN;

const CACHE: &str = ".git/gap-loop/cache";
const LANES: &str = ".git/gap-loop/lanes";

/// As the cache and artifact actions do.
fn copy(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for file in fs::read_dir(from).unwrap().map(Result::unwrap) {
        fs::copy(file.path(), to.join(file.file_name())).unwrap();
    }
}

/// Every runner has the same home, with a tool that was installed a moment ago.
fn on_runner<'a>(job: Job<'a>, home: &TempDir, version: &str) -> Job<'a> {
    let folder = job.workspace().join(".venv");
    fs::create_dir(&folder).and_then(|()| fs::write(folder.join("tool"), version)).unwrap();
    job.env("HOME", &home.path().to_string_lossy())
}

#[test]
fn a_sharded_push_writes_the_matrix_that_a_pull_request_on_another_runner_compares_with() {
    let (scene, home) = (Scene::with(&["src/a"], "", &[(".gitignore", ".venv\n")]), TempDir::new().unwrap());
    let before = scene.tip("main");
    scene.commit("main", "echo good > src/new.txt");
    let push = |shard: &str| {
        let payload = json!({"ref": "refs/heads/main", "before": before, "repository": {"default_branch": "main"}});
        on_runner(scene.job("push", payload, "refs/heads/main"), &home, "1").input("shard", shard)
    };
    let merge = push("merge");
    for shard in [push("1/2").ok(), push("2/2").ok()] {
        copy(&shard.workspace().join(&shard.outputs["outbox"]), &merge.workspace().join(".git/gap-loop/shards"));
    }
    let pushed = merge.ok();

    let number = scene.propose("work", "echo good > src/a.txt");
    for (version, cache, is_reused) in [("1", "true", true), ("2", "true", false), ("1", "false", false)] {
        let gate = on_runner(scene.gate(number), &home, version).input("cache", cache);
        copy(&pushed.workspace().join(CACHE), &gate.workspace().join(CACHE));
        assert_eq!(gate.ok().log.contains("1 result came from the cache"), is_reused);
    }
}

#[test]
fn a_shard_shows_nothing_and_a_merge_that_lacks_one_fails_the_check() {
    let scene = Scene::new(&["src/a"]);
    let number = scene.propose("work", "echo good > src/a.txt");
    let shard = scene.gate(number).input("shard", "1/2").ok();
    assert_eq!((shard.writes(), shard.outputs.get("result")), (Vec::new(), None));
    let merge = scene.gate(number).input("shard", "merge");
    copy(&shard.workspace().join(&shard.outputs["outbox"]), &merge.workspace().join(".git/gap-loop/shards"));
    merge.exits(1);
    assert_eq!(only(scene.github.world().checks.clone())["conclusion"], "failure");
    has(&only(scene.ours_on(number)).body, "lacks shard 2/2");
}

#[test]
fn lanes_on_their_own_runners_write_nothing_and_one_job_lands_them_for_publishing() {
    let scene = Scene::new(&["src/a", "src/b"]);
    let job = |lane: &str| scene.nightly().input("command", "cycle").input("lane", lane).token(READ_TOKEN);
    job("1/two").exits(2);
    let landing = job("land");
    for lane in [job("1/2").ok(), job("2/2").ok()] {
        assert!(lane.writes().is_empty() && lane.log.contains("made 1 attempt"));
        copy(&lane.workspace().join(LANES), &landing.workspace().join(LANES));
    }
    let landed = landing.ok();
    assert!(!landed.log.contains("attempt 1 by"));
    assert_eq!(scene.publish(&landed).ok().outputs["stop"], "STOP-DONE");
    assert!(scene.is_fixed("src/a") && scene.is_fixed("src/b"));
}
