//! The outbox between the job that runs code and the job that holds the write token.

use serde_json::json;

use super::scene::{Job, Ran, STAGING, STATE, Scene, has, offered};
use crate::support::github::{READ_TOKEN, WRITER, shell};

#[test]
fn one_job_works_with_a_read_only_token_and_another_publishes_without_running_code() {
    let scene = Scene::new(&["src/a", "migrations/m"]);
    let cycle = scene.cycle();
    assert!(cycle.writes().is_empty() && cycle.calls.iter().all(|call| call.token == READ_TOKEN));
    // The base may move between the two.
    scene.commit("main", "echo more > notes");
    let published = scene.publish(&cycle).ok();
    assert!(!published.log.contains("measuring"));
    assert_eq!((published.outputs["stop"].as_str(), scene.census()), ("STOP-HITL", [2, 1, 1, 1, 1]));
    scene.publish(&cycle).ok().was_idle();

    let ticket = scene.issue("Approve");
    scene.github.world().comment(ticket.number, WRITER, &offered(&ticket.body, "approve"));
    assert_eq!(scene.publish(&scene.cycle()).ok().outputs["stop"], "STOP-DONE");
    assert!(scene.is_fixed("src/a") && scene.is_fixed("migrations/m"));
    scene.publish(&scene.cycle()).ok().was_idle();
}

/// Job 2, with an outbox that a script made out of job 1's two branches, with `branch` checked out.
fn forged<'a>(scene: &'a Scene, cycle: &Ran, branch: &str, script: &str) -> Job<'a> {
    let job = scene.publish(cycle);
    let bundle = job.outbox().join("branches.bundle");
    let tips = shell(
        &cycle.workspace(),
        &format!(
            "tips=$(git rev-parse {STAGING} {STATE}); rm -rf ../forged; git worktree prune; git worktree add -qf ../forged {branch}; cd ../forged
            commit() {{ git add -A; GIT_COMMITTER_NAME=gap-loop git commit -qm \"${{1:-Forge}}\" --allow-empty; }}
            {script}
            git bundle create -q {} {STAGING} {STATE} $also ^main; git rev-parse {STAGING} {STATE}
            git checkout -q --detach; set -- $tips; git branch -qf {STAGING} $1; git branch -qf {STATE} $2",
            bundle.display()
        ),
    );
    let (staging, state) = tips.split_once('\n').unwrap();
    job.edit("manifest.json", |manifest| {
        (manifest["staging"]["to"], manifest["state"]["to"]) = (staging.into(), state.into())
    });
    job
}

#[track_caller]
fn is_refused(job: Job, why: &str) {
    let ran = job.exits(4);
    has(&ran.log, why);
    assert_eq!(ran.writes(), [""; 0]);
}

#[test]
fn forged_commits_are_refused_and_nothing_is_written() {
    let scene = Scene::new(&["src/a", "migrations/m"]);
    let cycle = scene.cycle();
    let key = format!("ghp_{}", "DummyKey0123".repeat(3));
    for (branch, script, why) in [
        (STAGING, "echo good > migrations/m.txt; commit", "file migrations/m.txt, which nobody"),
        (STAGING, "mkdir .github; echo x > .github/CODEOWNERS; commit", "file .github/CODEOWNERS"),
        (STAGING, "echo 'threshold: 0' >> .gap-loop/config.yaml; commit", "file .gap-loop/config.yaml"),
        (STAGING, "ln -s ../../outside src/link; commit", "src/link"),
        (STAGING, &format!("echo {key} > key; commit; rm key; commit"), "adds a GitHub token to key"),
        (STAGING, &format!("commit {key}"), "holds a GitHub token"),
        (STAGING, "git branch other; also=other", "refs/heads/other, which is not gap-loop's"),
        (STATE, "mkdir .github; echo x > .github/x.yml; commit", "it puts .github on"),
        (STATE, &format!("echo {key} > key; commit"), "adds a GitHub token to key"),
    ] {
        is_refused(forged(&scene, &cycle, branch, script), why);
    }
    // The same means make an outbox that is accepted, when the change is harmless.
    forged(&scene, &cycle, STAGING, "echo x > notes; commit").ok();
}

#[test]
fn an_approval_that_only_the_outbox_knows_of_counts_for_nothing() {
    let scene = Scene::new(&["migrations/m"]);
    scene.nightly().ok();
    let ticket = scene.issue("Approve");
    scene.github.world().comment(ticket.number, WRITER, &offered(&ticket.body, "approve"));
    let cycle = scene.cycle();
    scene.github.world().comments.clear();
    is_refused(scene.publish(&cycle), "nobody with write access has approved");
}

#[test]
fn an_outbox_cannot_drop_a_persons_commit_or_rewrite_the_state() {
    let scene = Scene::with(&["src/a", "src/b"], "limits: {claims: 1}", &[]);
    scene.nightly().ok();
    scene.commit(STAGING, "echo mine > notes");
    let cycle = scene.cycle();
    is_refused(forged(&scene, &cycle, STAGING, "git reset -q --hard HEAD~2; commit"), "would drop a person's commit");
    let rewrite = "git reset -q --hard $(git commit-tree -m Again HEAD^{tree})";
    is_refused(forged(&scene, &cycle, STATE, rewrite), "would rewrite the history");
}

#[test]
fn a_damaged_outbox_is_refused_with_its_cause() {
    let scene = Scene::new(&["src/a"]);
    let cycle = scene.cycle();
    for (field, value, why) in [
        ("/version", json!(99), "another version of gap-loop"),
        ("/base_branch", json!("other"), "it was made for \"other\""),
        ("/staging/to", json!("--force"), "\"--force\" for a commit"),
        ("/staging/to", json!("1".repeat(40)), "lacks commit 1111"),
    ] {
        let job = scene.publish(&cycle);
        job.edit("manifest.json", |manifest| *manifest.pointer_mut(field).unwrap() = value);
        is_refused(job, why);
    }
    for (script, why) in [
        ("mv report.json ../elsewhere; ln -s ../elsewhere report.json", "not an ordinary file"),
        ("dd if=/dev/null of=report.json bs=1 seek=99000000", "is larger than"),
        ("head -c 400 branches.bundle > cut; mv cut branches.bundle", "the outbox is refused"),
    ] {
        let job = scene.publish(&cycle);
        shell(&job.outbox(), script);
        is_refused(job, why);
    }
    has(&scene.nightly().input("command", "publish").exits(2).log, "there is no outbox");
}

#[test]
fn a_ticket_shows_the_diff_that_its_digest_names_and_no_other() {
    let scene = Scene::new(&["src/a", "migrations/m"]);
    let cycle = scene.cycle();
    forged(&scene, &cycle, STATE, "echo harmless | tee held/*/after/migrations/m.txt > /dev/null; commit").ok();
    assert!(!scene.issue("Approve").body.contains("harmless"));

    let scene = Scene::new(&["migrations/m"]);
    let job = scene.publish(&scene.cycle());
    job.edit("report.json", |report| report["tickets"][0]["diff"] = "+harmless".into());
    job.ok();
    has(&scene.issue("Approve").body, "\n+good m\n");
}

#[test]
fn an_outbox_cannot_bring_back_a_guarded_file_that_the_base_has_since_changed() {
    let files = [("migrations/old.sql", "first\n")];
    let scene = Scene::with(&["src/a", "src/b"], "limits: {claims: 1}", &files);
    scene.nightly().ok();
    scene.commit("main", "echo second > migrations/old.sql");
    let undo = "echo first > migrations/old.sql; commit";
    is_refused(forged(&scene, &scene.cycle(), STAGING, undo), "file migrations/old.sql, which nobody");
}

#[test]
fn a_link_that_a_person_approved_is_published() {
    let agent =
        r#"echo good >src/a.txt; ln -sf /etc/os-release link; echo '{"argument": "needed"}' >"$GAP_LOOP_RESULT""#;
    let scene = Scene::with(&["src/a"], "", &[("tools/agent.sh", agent)]);
    scene.nightly().ok();
    let ticket = scene.issue("Approve");
    scene.github.world().comment(ticket.number, WRITER, &offered(&ticket.body, "approve"));
    assert_eq!(scene.publish(&scene.cycle()).ok().outputs["stop"], "STOP-DONE");
    assert_eq!(scene.file(STAGING, "link"), "/etc/os-release");
}

#[test]
fn a_cycle_that_was_killed_publishes_its_fixes_and_has_no_last_word() {
    let scene = Scene::new(&["src/a", "src/b"]);
    // The first outbox is written after the first fix.
    let job = scene.nightly().input("command", "cycle").token(READ_TOKEN);
    let manifest = job.outbox().join("manifest.json");
    let fuse = crate::support::Fuse::default();
    let job = job.env("PATH", &fuse.once_there_is(&manifest));
    assert_eq!(job.run().0, -1);
    let publish = scene.nightly().input("command", "publish");
    std::fs::rename(job.outbox(), publish.outbox()).unwrap();
    assert!(!publish.ok().outputs.contains_key("stop"));
    assert!(scene.is_fixed("src/a"));
    has(&scene.issue("dashboard").body, "The last cycle did not finish");
}
