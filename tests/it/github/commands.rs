//! `/gap-loop` commands in comments.

use super::scene::{STAGING, Scene, has, offered, only};
use crate::support::github::{READER, WRITER};

#[test]
fn a_held_change_goes_from_its_ticket_through_a_writers_approval_to_a_passing_gate() {
    let scene = Scene::new(&["migrations/m", "src/a"]);
    assert_eq!(scene.nightly().ok().outputs["stop"], "STOP-HITL");
    assert!(scene.is_fixed("src/a") && !scene.is_fixed("migrations/m"));
    let ticket = scene.issue("Approve or reject a change for m");
    has(&ticket.body, "```diff\n");
    has(&ticket.body, "+good m");
    has(&ticket.body, "migrations/m.txt");
    let approve = offered(&ticket.body, "approve");

    scene.say(ticket.number, READER, &approve).ok();
    has(&only(scene.ours_on(ticket.number)).body, "only someone with write access");
    assert!(scene.github.world().runs.is_empty());
    // What was refused stays refused.
    scene.github.world().roles.insert(READER.into(), "write");
    scene.nightly().ok().was_idle();

    scene.say(ticket.number, WRITER, &approve).ok();
    has(&scene.ours_on(ticket.number)[1].body, "Recorded: writer approved");
    assert_eq!(only(scene.github.world().runs.clone()).event, "workflow_dispatch");

    let next = scene.nightly().ok();
    assert_eq!(next.outputs["stop"], "STOP-DONE");
    assert_eq!(next.report()["cycle"]["spend"]["calls"], 0);
    assert!(scene.is_fixed("migrations/m"));
    assert!(scene.issue("Approve").closed.is_some());
    assert_eq!(scene.ours_on(ticket.number).len(), 2);

    let gate = scene.gate(scene.pull().number).ok();
    assert_eq!(gate.outputs["result"], "pass");
    // The cycle has already said all that the gate has to say.
    gate.was_idle();
    scene.nightly().ok().was_idle();
}

#[test]
fn three_approvals_apply_once_each_though_two_of_their_runs_are_cancelled() {
    let scene = Scene::new(&["migrations/x", "migrations/y", "migrations/z"]);
    scene.nightly().ok();
    let tickets = scene.github.world().titled("Approve");
    let mut jobs: Vec<_> = tickets.iter().map(|t| scene.say(t.number, WRITER, &offered(&t.body, "approve"))).collect();
    jobs.pop().unwrap().ok();
    assert_eq!(scene.nightly().ok().outputs["stop"], "STOP-DONE");
    assert_eq!(scene.github.git(&["rev-list", "--count", &format!("main..{STAGING}")]), "3");
    assert_eq!(tickets.iter().map(|ticket| scene.ours_on(ticket.number).len()).collect::<Vec<_>>(), [1, 1, 1]);
    // A cancelled run that someone starts again finds nothing to do.
    jobs.pop().unwrap().ok().was_idle();
    scene.nightly().ok().was_idle();
    assert_eq!(scene.github.world().runs.len(), 1);
}

#[test]
fn bots_edits_quotes_code_and_strangers_approve_nothing() {
    let scene = Scene::new(&["migrations/m"]);
    scene.nightly().ok();
    let ticket = scene.issue("Approve");
    let approve = offered(&ticket.body, "approve");
    {
        let mut world = scene.github.world();
        world.roles.extend([("helper[bot]".into(), "admin"), ("triager".into(), "triage")]);
        world.comment(ticket.number, WRITER, &approve);
        world.comments[0].edited = true;
        world.comment(ticket.number, "helper[bot]", &approve);
        world.comment(ticket.number, WRITER, &format!("> {approve}\n\n```\n{approve}\n```"));
    }
    scene.nightly().ok().was_idle();
    assert_eq!(scene.say(ticket.number, WRITER, "Looks fine.").ok().requests(), 0);
    for author in ["triager", "stranger"] {
        scene.github.world().comment(ticket.number, author, &approve);
    }
    assert_eq!(scene.nightly().ok().outputs["stop"], "STOP-HITL");
    assert_eq!(scene.ours_on(ticket.number).iter().filter(|reply| reply.body.contains("Nothing was done")).count(), 2);
}

#[test]
fn help_status_and_mistakes_are_answered_and_start_nothing() {
    let scene = Scene::new(&["src/stuck"]);
    scene.nightly().ok();
    let dashboard = scene.issue("dashboard").number;
    let elsewhere = scene.github.world().open_issue(WRITER, "A bug", "", &[]);
    for (thread, said, answer) in [
        (dashboard, "/gap-loop help", "| `/gap-loop drop CLAIM` |"),
        (elsewhere, "/gap-loop status", "1 failing test, 1 parked"),
        (dashboard, "/gap-loop aprove 12", "Did you mean `/gap-loop approve DIGEST`?"),
        (dashboard, "/gap-loop defer stuck", "Did you mean `/gap-loop defer CLAIM REASON`?"),
        (dashboard, "/gap-loop frobnicate", "`frobnicate` is not a command"),
        (elsewhere, "/gap-loop retry stuck", "works on gap-loop's own issues"),
    ] {
        assert_eq!(scene.say(thread, WRITER, said).ok().writes().len(), 1);
        has(&scene.ours_on(thread).pop().unwrap().body, answer);
    }
    scene.say(dashboard, WRITER, "/gap-loop retry stuk").ok();
    has(&scene.ours_on(dashboard).pop().unwrap().body, "no claim `stuk`. Did you mean `stuck`?");
}

#[test]
fn retry_park_decide_defer_and_accept_each_take_effect_once() {
    let scene = Scene::new(&["src/stuck1", "src/stuck2"]);
    scene.nightly().ok();
    let dashboard = scene.issue("dashboard").number;
    let calls_after = |said: &str| {
        scene.github.world().comment(dashboard, WRITER, said);
        scene.nightly().ok().report()["cycle"]["spend"]["calls"].clone()
    };
    assert_eq!(calls_after("/gap-loop retry stuck1"), 1);
    assert_eq!(calls_after("/gap-loop retry stuck1\n/gap-loop park stuck1 not this week"), 0);
    has(&scene.issue("stuck1").body, "not this week");
    assert_eq!(calls_after("/gap-loop decide stuck2 use the second format"), 1);
    assert_eq!(calls_after("/gap-loop defer stuck1 later\n/gap-loop accept stuck2 harmless"), 0);
    let ledger = scene.file(STAGING, ".gap-loop/claims/tests/gaps.yaml");
    ["status: deferred", "status: accepted"].iter().for_each(|status| has(&ledger, status));
    let last = scene.nightly().ok();
    last.was_idle();
    assert_eq!(last.outputs["stop"], "STOP-DONE");
    assert_eq!(scene.gate(scene.pull().number).ok().outputs["result"], "pass");
}

#[test]
fn a_rejected_change_is_not_offered_again() {
    let scene = Scene::with(&["migrations/m"], "limits: {rounds: 1, iterations: 2}", &[]);
    scene.nightly().ok();
    let ticket = scene.issue("Approve");
    scene.say(ticket.number, WRITER, &offered(&ticket.body, "reject")).ok();
    scene.nightly().ok();
    assert!(scene.issue("Approve").closed.is_some());
    assert!(scene.open_pulls().is_empty());
}

#[test]
fn an_approval_is_void_once_the_file_that_it_changes_has_changed() {
    let scene = Scene::new(&["migrations/m"]);
    scene.nightly().ok();
    let ticket = scene.issue("Approve");
    scene.github.world().comment(ticket.number, WRITER, &offered(&ticket.body, "approve"));
    scene.commit("main", "echo 'bad in another way' > migrations/m.txt");
    assert_eq!(scene.nightly().ok().outputs["stop"], "STOP-HITL");
    assert!(scene.open_pulls().is_empty());
    let open =
        only(scene.github.world().titled("Approve").into_iter().filter(|issue| issue.closed.is_none()).collect());
    assert_ne!(offered(&open.body, "approve"), offered(&ticket.body, "approve"));
}

#[test]
fn commands_are_found_in_a_repository_that_is_full_of_other_talk() {
    let scene = Scene::new(&["migrations/m", "src/a"]);
    scene.nightly().ok();
    let (ticket, busy) = (scene.issue("Approve"), scene.github.world().open_issue(READER, "A debate", "", &[]));
    {
        let mut world = scene.github.world();
        (0..350).for_each(|_| _ = world.comment(busy, READER, "+1"));
        world.comment(ticket.number, WRITER, &offered(&ticket.body, "approve"));
    }
    assert_eq!(scene.nightly().ok().outputs["stop"], "STOP-DONE");
    scene.nightly().ok().was_idle();
}

#[test]
fn an_edit_of_a_rejection_revives_no_approval() {
    let scene = Scene::new(&["migrations/m"]);
    scene.nightly().ok();
    let ticket = scene.issue("Approve");
    for verb in ["approve", "reject"] {
        scene.github.world().comment(ticket.number, WRITER, &offered(&ticket.body, verb));
    }
    scene.github.world().comments[1].edited = true;
    assert_eq!(scene.nightly().ok().outputs["stop"], "STOP-HITL");
    assert!(scene.open_pulls().is_empty());
}

#[test]
fn a_rejection_while_a_cycle_runs_loses_only_the_rejected_change() {
    let scene = Scene::new(&["migrations/m"]);
    scene.nightly().ok();
    let ticket = scene.issue("Approve");
    scene.github.world().comment(ticket.number, WRITER, &offered(&ticket.body, "approve"));
    scene.commit("main", "echo bad >src/tests-a.txt; echo 'echo good >src/tests-a.txt' >tools/agent.sh");
    let cycle = scene.cycle();
    scene.github.world().comment(ticket.number, WRITER, &offered(&ticket.body, "reject"));
    assert_eq!(scene.publish(&cycle).ok().outputs["stop"], "CONTINUE");
    scene.commit("main", "echo true >tools/agent.sh");
    scene.nightly().ok();
    assert!(scene.is_fixed("src/tests-a") && !scene.is_fixed("migrations/m"));
}
