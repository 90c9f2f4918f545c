//! Watchdogs and conditions in a workflow.

use super::scene::{Scene, has};
use crate::support::github::WRITER;

#[test]
fn a_watchdog_opens_a_ticket_and_a_comment_resumes_the_loop() {
    let scene = Scene::with(&["src/a", "src/b", "src/c"], "limits: {claims: 1}\nwatchdogs: {cycles: 1}", &[]);
    assert_eq!(scene.nightly().ok().outputs["stop"], "STOP-HITL");
    let ticket = scene.issue("watchdog");
    has(&ticket.body, "\n/gap-loop resume\n");
    scene.nightly().ok().was_idle();
    scene.say(ticket.number, WRITER, "/gap-loop resume").ok();
    assert_eq!(scene.nightly().input("condition", "open <= 1").ok().outputs["stop"], "STOP-DONE");
    assert_eq!([scene.is_fixed("src/b"), scene.is_fixed("src/c")], [true, false]);
}
