//! The staging branch through its life.

use super::scene::{STAGING, STATE, Scene, has, only};
use crate::support::github::{Call, Fault, WRITER, shell};

fn staged(gaps: &[&str]) -> Scene {
    let scene = Scene::new(gaps);
    scene.nightly().ok();
    scene
}

fn holds(scene: &Scene, commit: &str) -> bool {
    scene.github.git(&["rev-list", STAGING]).contains(commit)
}

#[test]
fn when_the_base_moves_far_the_fixes_follow_it_without_an_agent() {
    let scene = staged(&["src/a", "src/b"]);
    scene.github.person("for n in $(seq 30); do echo $n > notes; git add -A; git commit -qm More; done; git push -q");
    assert_eq!(scene.nightly().ok().report()["cycle"]["spend"]["calls"], 0);
    assert!(holds(&scene, &scene.tip("main")) && scene.is_fixed("src/a") && scene.is_fixed("src/b"));
    assert_eq!(scene.census()[..3], [1, 1, 1]);
    scene.nightly().ok().was_idle();
}

#[test]
fn a_fix_that_conflicts_with_the_base_is_made_again() {
    let scene = staged(&["src/a", "src/b"]);
    scene.commit("main", "echo 'bad in another way' > src/a.txt");
    assert_eq!(scene.nightly().ok().report()["cycle"]["spend"]["calls"], 1);
    assert!(holds(&scene, &scene.tip("main")) && scene.is_fixed("src/a") && scene.is_fixed("src/b"));
    assert_eq!(scene.pull().number, 1);
}

#[test]
fn after_any_kind_of_merge_with_the_branch_kept_or_deleted_new_work_gets_a_new_pull_request() {
    let merges = [
        "git merge -q --no-ff origin/gap-loop/staging -m Merge",
        "git merge -q --squash origin/gap-loop/staging; git commit -qm Squash",
        "git cherry-pick main..origin/gap-loop/staging",
    ];
    for (merge, deletes) in merges.into_iter().flat_map(|merge| [(merge, false), (merge, true)]) {
        let scene = staged(&["src/a", "src/b"]);
        scene.commit(STAGING, "echo mine > notes");
        scene.github.world().mark_merged(1);
        scene
            .github
            .person(&format!("{merge}; git push -q origin main {}", if deletes { ":gap-loop/staging" } else { "" }));
        assert_eq!(scene.nightly().ok().outputs["stop"], "STOP-DONE", "{merge}");
        assert!(scene.open_pulls().is_empty(), "{merge}");

        scene.commit("main", "echo bad > src/a.txt");
        scene.nightly().ok();
        assert_eq!(scene.pull().title, "gap-loop: 1 fix, 1 → 0 failing tests", "{merge}");
    }
}

#[test]
fn the_changes_of_a_pull_request_that_was_closed_unmerged_are_not_offered_again() {
    for deletes in [false, true] {
        let scene = staged(&["src/a"]);
        scene.github.world().close(1);
        if deletes {
            scene.github.person("git push -q origin origin/gap-loop/staging:refs/pull/1/head :gap-loop/staging");
        }
        assert_eq!(scene.nightly().ok().outputs["stop"], "STOP-HITL");
        assert!(scene.open_pulls().is_empty());
        scene.nightly().ok().was_idle();
    }
}

#[test]
fn a_pull_request_that_is_closed_while_a_cycle_runs_is_not_opened_again() {
    let scene = Scene::with(&["src/a", "src/b"], "limits: {claims: 1}", &[]);
    scene.nightly().ok();
    let cycle = scene.cycle();
    scene.github.world().close(1);
    assert_eq!(scene.publish(&cycle).ok().writes().len(), 1);
    assert!(scene.open_pulls().is_empty());
    scene.commit("main", "echo 'exit 9' >tools/agent.sh");
    scene.nightly().ok();
    assert!(scene.is_fixed("src/b") && !scene.is_fixed("src/a"));
}

#[test]
fn only_a_writer_declines_and_only_the_pull_request_into_the_base() {
    let scene = staged(&["src/a"]);
    scene.commit("other", "echo x >x");
    let theirs = scene.github.world().open_pull("stranger", STAGING, "Mine", "");
    scene.github.world().issue(theirs).pull.as_mut().unwrap().base = "other".into();
    scene.nightly().ok().was_idle();
    scene.github.world().close(theirs);
    scene.nightly().ok().was_idle();
    scene.github.world().issue(1).closer = Some("stale[bot]");
    scene.github.world().close(1);
    scene.nightly().ok();
    assert!(scene.is_fixed("src/a") && scene.pull().number > theirs);
}

#[test]
fn a_squash_while_a_cycle_runs_brings_no_second_pull_request() {
    let scene = staged(&["src/a"]);
    let cycle = scene.cycle();
    scene.github.world().mark_merged(1);
    scene.commit("main", &format!("git merge -q --squash origin/{STAGING} >/dev/null"));
    scene.publish(&cycle).ok();
    assert!(scene.open_pulls().is_empty());
}

#[test]
fn a_pull_request_with_nothing_left_is_closed_and_not_taken_for_a_refusal() {
    let scene = staged(&["src/a"]);
    scene.commit(
        "main",
        "echo 'good, by hand' > src/a.txt; sed -i.old s/open/closed/ .gap-loop/claims/tests/gaps.yaml; git clean -fq",
    );
    scene.nightly().ok();
    assert!(scene.open_pulls().is_empty());
    has(&scene.github.world().issue(1).body, "Nothing is left");
    scene.commit("main", "echo bad > src/a.txt");
    scene.nightly().ok();
    assert!(scene.is_fixed("src/a"));
}

#[test]
fn a_persons_commit_and_a_fix_that_they_amended_outlive_a_move_of_the_base() {
    let scene = staged(&["src/a"]);
    let amend =
        "echo 'good, and tidier' > src/a.txt; git commit -qa --amend --no-edit; git push -qf; git rev-parse HEAD";
    let amended = scene.github.person(&format!("git checkout -q {STAGING}; {amend}"));
    let added = scene.commit(STAGING, "echo mine > notes");
    scene.commit("main", "echo bad > src/b.txt");
    scene.nightly().ok();
    assert!([amended, added, scene.tip("main")].iter().all(|commit| holds(&scene, commit)));
    assert_eq!(scene.file(STAGING, "src/a.txt"), "good, and tidier");
}

#[test]
fn a_conflict_with_a_persons_commit_gets_a_ticket_and_no_verdict() {
    let scene = staged(&["src/a"]);
    let theirs = scene.commit(STAGING, "echo mine > notes");
    scene.commit("main", "echo other > notes");
    assert_eq!(scene.nightly().ok().outputs["stop"], "STOP-HITL");
    assert_eq!(scene.tip(STAGING), theirs);
    has(&scene.issue("needs a person").body, "conflicts with the default branch in notes");
    assert!(scene.github.world().checks.iter().all(|check| check["head_sha"] != theirs));

    scene.github.person(&format!("git checkout -q {STAGING}; git merge -q -X ours main -m Merge; git push -q"));
    assert_eq!(scene.nightly().ok().outputs["stop"], "STOP-DONE");
    assert!(scene.issue("needs a person").closed.is_some());
}

#[test]
fn a_commit_that_is_pushed_while_a_cycle_runs_or_just_as_it_pushes_is_kept() {
    for at_the_last_moment in [false, true] {
        let scene = Scene::with(&["src/a", "src/b"], "limits: {claims: 1}", &[]);
        scene.nightly().ok();
        let cycle = scene.cycle();
        let theirs = scene.github.person(&format!(
            "git checkout -q {STAGING}; echo mine > notes; git add -A; git commit -qm Mine; git push -q origin HEAD:refs/mine/1; git rev-parse HEAD"
        ));
        let (bare, script) =
            (scene.github.world().bare.clone(), format!("git update-ref refs/heads/{STAGING} {theirs}"));
        let push_theirs = move |call: &Call| {
            if call.is_push() || !at_the_last_moment {
                shell(&bare, &script);
            }
            false
        };
        scene.github.world().faults.push(Fault::bad_gateway(push_theirs));
        let ran = scene.publish(&cycle).ok();
        has(&ran.commands().join("\n"), "someone moved one of gap-loop's branches");
        assert_eq!(ran.outputs["stop"], "CONTINUE");
        assert_eq!(scene.tip(STAGING), theirs);
        has(&scene.file(STATE, "state.json"), "\"calls\": 2");

        scene.github.world().faults.clear();
        scene.commit("main", "echo 'exit 9' >tools/agent.sh");
        scene.nightly().ok();
        assert!(holds(&scene, &theirs) && scene.is_fixed("src/b"));
    }
}

#[test]
fn one_fix_is_dropped_and_the_others_stay() {
    for with_a_persons_commit in [false, true] {
        let scene = staged(&["src/a", "src/b"]);
        let theirs = with_a_persons_commit.then(|| scene.commit(STAGING, "echo mine > notes"));
        scene.say(1, WRITER, "/gap-loop drop a").ok();
        scene.nightly().ok();
        assert!(!scene.is_fixed("src/a") && scene.is_fixed("src/b"));
        assert!(theirs.is_none_or(|commit| holds(&scene, &commit)));
        assert!(!scene.pull().body.contains("replay a"));
        scene.nightly().ok().was_idle();
    }
}

#[test]
fn work_stops_at_the_cap_on_unreviewed_fixes_and_goes_on_after_a_merge() {
    let scene = Scene::with(&["src/a", "src/b"], "limits: {unreviewed: 1}", &[]);
    assert_eq!(scene.nightly().ok().outputs["stop"], "STOP-HITL");
    has(&only(scene.github.world().titled("")).body, "Review the staged fixes #1");
    scene.nightly().ok().was_idle();
    scene.github.world().mark_merged(1);
    scene.github.person("git merge -q origin/gap-loop/staging; git push -q");
    assert_eq!(scene.nightly().ok().outputs["stop"], "STOP-DONE");
    assert!(scene.is_fixed("src/b"));
}

#[test]
fn what_is_left_after_a_refusal_waits_for_a_new_fix() {
    let scene = Scene::new(&["src/a"]);
    scene.commit("main", "echo bad > src/stuck.txt");
    scene.nightly().ok();
    scene.github.world().close(1);
    scene.nightly().ok();
    has(&scene.file(STAGING, ".gap-loop/claims/tests/gaps.yaml"), "stuck");
    assert!(scene.open_pulls().is_empty());
    scene.commit("main", "echo bad > src/b.txt; echo '- {id: b, title: b, status: open, tests: [\"b::*\"]}' >> .gap-loop/claims/tests/gaps.yaml");
    scene.nightly().ok();
    has(&scene.pull().title, "1 fix");
}
