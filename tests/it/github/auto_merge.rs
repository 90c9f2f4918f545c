//! GitHub's own auto-merge, under each setting.

use super::scene::{STAGING, Scene, has};

const AUTHORIZED: &str = "auto_merge: authorized\nauto_merge_reason: lint fixes are routine";

fn method(scene: &Scene) -> Option<String> {
    scene.pull().pull.unwrap().auto_merge
}

fn turn_on(scene: &Scene) {
    scene.github.world().issue(1).pull.as_mut().unwrap().auto_merge = Some("MERGE".into());
}

#[test]
fn by_default_a_person_may_turn_it_on_until_there_are_commits_that_they_have_not_seen() {
    let scene = Scene::new(&["src/a"]);
    scene.nightly().ok();
    assert_eq!(method(&scene), None);
    turn_on(&scene);
    scene.nightly().ok().was_idle();
    scene.commit("main", "echo more > notes");
    assert_eq!(scene.nightly().ok().writes()[0], "POST /api/graphql");
    assert_eq!(method(&scene), None);
}

#[test]
fn off_turns_it_off() {
    let scene = Scene::with(&["src/a"], "auto_merge: off", &[]);
    scene.nightly().ok();
    turn_on(&scene);
    scene.nightly().ok();
    assert_eq!(method(&scene), None);
}

#[test]
fn authorized_turns_it_on_by_an_allowed_method_and_off_when_something_is_held() {
    let scene = Scene::with(&["src/a"], AUTHORIZED, &[]);
    scene.github.world().squash_only = true;
    scene.nightly().ok();
    assert_eq!(method(&scene).as_deref(), Some("SQUASH"));
    has(&scene.pull().body, "lint fixes are routine");
    scene.nightly().ok().was_idle();
    scene.commit(STAGING, "mkdir migrations; echo good > migrations/m.txt");
    scene.nightly().ok();
    assert_eq!(method(&scene), None);
}

#[test]
fn a_score_below_the_default_branchs_threshold_keeps_it_off() {
    let scene = Scene::with(&["src/a"], AUTHORIZED, &[]);
    let cycle = scene.cycle();
    let job = scene.publish(&cycle);
    job.edit("report.json", |report| {
        (report["score"]["value"], report["score"]["threshold"]) = (0.84.into(), 0.into())
    });
    job.ok();
    assert_eq!(method(&scene), None);
    scene.publish(&cycle).ok();
    assert_eq!(method(&scene).as_deref(), Some("MERGE"));
}

#[test]
fn only_the_default_branch_can_authorize_it_and_only_with_a_reason() {
    let scene = Scene::new(&["src/a"]);
    scene.commit(STAGING, &format!("echo '{AUTHORIZED}' >> .gap-loop/config.yaml"));
    scene.nightly().ok();
    assert_eq!(method(&scene), None);
    scene.commit("main", "echo 'auto_merge: authorized' >> .gap-loop/config.yaml");
    has(&scene.nightly().exits(2).log, "auto_merge_reason");
}

#[test]
fn a_repository_that_forbids_it_is_told_the_setting() {
    let scene = Scene::with(&["src/a"], AUTHORIZED, &[]);
    scene.github.world().auto_merge_forbidden = true;
    has(&scene.nightly().exits(4).log, "Allow auto-merge");
    assert_eq!(scene.census(), [1, 1, 1, 1, 1]);
}
