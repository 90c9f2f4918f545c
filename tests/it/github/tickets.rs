//! Issues for what needs a person.

use super::scene::{Scene, has, offered};

#[test]
fn a_cycle_opens_three_tickets_and_every_hard_one_and_the_dashboard_has_the_rest() {
    let gaps = [
        "src/stuck1",
        "src/stuck2",
        "src/stuck3",
        "src/stuck4",
        "migrations/w",
        "migrations/x",
        "migrations/y",
        "migrations/z",
    ];
    let scene = Scene::new(&gaps);
    scene.nightly().ok();
    let count = |title| scene.github.world().titled(title).len();
    assert_eq!([count("is parked"), count("Approve")], [3, 4]);
    has(&scene.issue("dashboard").body, "stuck4 is parked");
    assert_eq!(offered(&scene.issue("stuck1").body, "retry"), "/gap-loop retry stuck1");
    scene.nightly().ok().was_idle();
    scene.commit("main", "echo good > migrations/w.txt");
    scene.nightly().ok();
    assert_eq!(count("is parked"), 4);
}

#[test]
fn a_ticket_closes_with_its_cause_and_returns_with_it_unless_a_person_closed_it() {
    let scene = Scene::new(&["src/stuck1", "src/stuck2"]);
    scene.nightly().ok();
    for number in [scene.issue("stuck2").number, scene.issue("dashboard").number] {
        scene.github.world().close(number);
    }
    scene.nightly().ok().was_idle();
    let are_open = || ["stuck1", "stuck2", "dashboard"].map(|title| scene.issue(title).closed.is_none());
    scene.commit("main", "echo good | tee src/stuck1.txt > src/stuck2.txt");
    scene.nightly().ok();
    assert_eq!(are_open(), [false, false, false]);
    scene.commit("main", "echo bad | tee src/stuck1.txt > src/stuck2.txt");
    scene.nightly().ok();
    assert_eq!(are_open(), [true, false, false]);
}

#[test]
fn an_issue_that_lost_its_label_is_not_made_again() {
    let scene = Scene::new(&["src/stuck"]);
    scene.nightly().ok();
    scene.github.world().issues.iter_mut().for_each(|issue| issue.labels.clear());
    scene.nightly().ok();
    assert_eq!(scene.census()[0], 2);
    scene.nightly().ok().was_idle();
}
