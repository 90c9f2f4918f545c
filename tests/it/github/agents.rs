//! Audits and the options for agents, through the two jobs.

use super::scene::{Scene, has, offered};
use crate::support::github::WRITER;

const AUDITOR: &str = r#"checks=$(sed -n 's/^- \[\([a-z0-9-]*\)\] .*/{"id": "\1", "note": "Fine."}/p' | paste -sd,)
echo '{"checks": ['"$checks"'], "findings": [{"claim": "a", "kind": "docs", "path": "src/a.txt", "line": 1,
  "quote": "good a", "problem": "Nothing explains it.", "reproducer": "test -f NOTES"}]}' >$GAP_LOOP_RESULT"#;

#[test]
fn a_reproducer_is_published_and_a_writer_approves_the_debts_that_no_agent_cleared() {
    let scene = Scene::with(&["src/a"], "", &[("tools/auditor.sh", AUDITOR)]);
    scene.commit(
        "main",
        "sed -i '/^  main:/a\\  critic: {command: bash tools/auditor.sh, roles: auditor}' .gap-loop/config.yaml",
    );
    assert_eq!(scene.publish(&scene.cycle()).ok().outputs["score"], "0.62");
    assert_eq!(scene.gate(scene.pull().number).ok().outputs["score"], "0.62");
    assert_eq!(scene.publish(&scene.cycle()).ok().outputs["stop"], "STOP-HITL");
    let ticket = scene.issue("Approve or reject the staged fix of a");
    has(&ticket.body, "Nothing explains it");
    scene.say(ticket.number, WRITER, &offered(&ticket.body, "approve")).ok();
    has(&scene.ours_on(ticket.number)[0].body, "Recorded: writer approved");
    assert_eq!(scene.publish(&scene.cycle()).ok().outputs["score"], "1.00");
    scene.nightly().ok().was_idle();
}

#[test]
fn inputs_lie_over_the_config() {
    let agent = "[[ $(cat) == *'at most 3'*'--Be brief'* ]] && echo good >src/a.txt";
    let scene = Scene::with(&["src/a"], "", &[("tools/agent.sh", agent)]);
    let job = || {
        scene.nightly().input("instructions", "--Be brief").input("max-rounds", "3").input("auto-merge", "authorized")
    };
    has(&job().exits(2).log, "auto-merge-reason");
    assert_eq!(job().input("auto-merge-reason", "it is routine").ok().outputs["stop"], "STOP-DONE");
    assert!(scene.pull().pull.unwrap().auto_merge.is_some());
    has(&scene.pull().body, "it is routine");
}
