//! GitHub as it fails: lost replies, limits, long listings, and settings that refuse.

use std::collections::HashSet;

use super::scene::{STAGING, Scene, has, offered, only, repository};
use crate::support::github::{Call, Fault, PERSONAL_TOKEN, READER, WRITE_TOKEN, WRITER, World};

fn lists_issues(call: &Call) -> bool {
    call.method == "GET" && call.path.ends_with("/issues")
}

#[test]
fn a_502_after_each_write_in_turn_leaves_no_duplicate() {
    let source = repository(&["src/a", "src/stuck", "migrations/m"], "", &[]);
    let first = Scene::of(source.path());
    let cycle = first.cycle();
    let writes = first.publish(&cycle).ok().writes();
    assert_eq!((first.census(), writes.len()), ([3, 1, 1, 1, 1], 8));
    for turn in 1..=writes.len() {
        let (scene, mut seen) = (Scene::of(source.path()), 0);
        let is_its_turn = move |call: &Call| {
            seen += usize::from(call.is_write());
            call.is_write() && seen == turn
        };
        scene.github.world().faults.push(Fault { after: true, ..Fault::bad_gateway(is_its_turn) });
        assert_eq!(scene.publish(&cycle).ok().writes(), writes, "write {turn}");
        assert_eq!(scene.census(), first.census());
    }
}

#[test]
fn a_502_before_or_after_every_write_of_an_approval_changes_nothing_in_the_outcome() {
    for after in [true, false] {
        let (scene, mut seen) = (Scene::new(&["src/a", "migrations/m"]), HashSet::new());
        let is_first_try =
            move |call: &Call| call.is_write() && !call.is_git() && seen.insert(format!("{}{}", call.path, call.body));
        scene.github.world().faults.push(Fault { after, ..Fault::bad_gateway(is_first_try) });
        scene.nightly().ok();
        let (ticket, head) = (scene.issue("Approve"), scene.tip(STAGING));
        scene.github.world().ran("gap-loop-gate.yml", &head);
        scene.say(ticket.number, WRITER, &offered(&ticket.body, "approve")).ok();
        scene.nightly().ok();
        assert_eq!(scene.census(), [2, 1, 3, 2, 2]);
        assert_eq!(scene.github.world().runs.iter().map(|run| run.attempt).collect::<Vec<_>>(), [2, 1]);
        assert!(scene.issue("Approve").closed.is_some());
    }
}

#[test]
fn a_failed_listing_creates_nothing() {
    let source = repository(&["src/a", "migrations/m"], "", &[]);
    let cycle = Scene::of(source.path()).cycle();
    // Each listing, and the place in the census of what it would have found.
    for (listing, kind) in [("/issues", 0), ("/pulls", 1), ("/comments", 2), ("/check-runs", 3)] {
        let scene = Scene::of(source.path());
        scene
            .github
            .world()
            .faults
            .push(Fault::bad_gateway(move |call| call.method == "GET" && call.path.ends_with(listing)));
        has(&scene.publish(&cycle).exits(4).log, "GitHub is unavailable");
        assert_eq!(scene.census()[kind], 0, "{listing}");
    }
}

#[test]
fn our_issue_is_found_on_page_3_and_not_made_again_when_that_page_fails() {
    let scene = Scene::new(&["src/stuck"]);
    for number in 1..=205 {
        scene.github.world().open_issue(READER, "Older", "", &["gap-loop"]);
        scene.github.world().close(number);
    }
    scene.nightly().ok();
    let again = scene.nightly().ok();
    again.was_idle();
    let on_page_3 = |call: &Call| call.query.get("page").is_some_and(|page| page == "3");
    assert!(again.calls.iter().any(on_page_3));
    scene.github.world().faults.push(Fault::bad_gateway(on_page_3));
    assert_eq!(scene.nightly().exits(4).writes(), [""; 0]);
}

#[test]
fn what_we_wrote_is_found_after_the_token_changes_identity() {
    for [first, second] in [[WRITE_TOKEN, PERSONAL_TOKEN], [PERSONAL_TOKEN, WRITE_TOKEN]] {
        let scene = Scene::new(&["src/a", "migrations/m"]);
        scene.nightly().token(first).input("checks-token", WRITE_TOKEN).ok();
        scene.nightly().token(second).input("checks-token", WRITE_TOKEN).ok().was_idle();
    }
}

#[test]
fn a_persons_copy_of_our_marker_is_left_alone_and_a_deleted_comment_is_made_again() {
    let scene = Scene::new(&["src/a"]);
    scene.nightly().ok();
    let dashboard = scene.issue("dashboard").number;
    let ours = scene.github.world().comments.remove(0).body;
    let copies = [
        (WRITER, format!("> {ours}")),
        (WRITER, format!("{ours}\nI pasted this.")),
        (READER, "<!-- gap-loop:comment by=reader -->\nMine.".to_owned()),
    ];
    copies.iter().for_each(|(author, body)| _ = scene.github.world().comment(1, author, body));
    scene.github.world().issue(dashboard).author = READER.into();
    assert_eq!(scene.nightly().ok().writes().len(), 2);
    let bodies: Vec<_> = scene.github.world().comments.iter().map(|comment| comment.body.clone()).collect();
    assert_eq!(bodies, [copies.map(|(_, body)| body).to_vec(), vec![ours]].concat());
    assert_eq!(scene.github.world().titled("dashboard").len(), 2);
}

#[test]
fn whatever_github_refuses_the_work_is_kept_and_the_message_names_the_setting() {
    fn without(world: &mut World, scope: &str) {
        world.tokens.get_mut(WRITE_TOKEN).unwrap().writes.retain(|other| *other != scope);
    }
    type Refusal = fn(&mut World);
    let refusals: [(Refusal, &str, bool); 8] = [
        (|world| world.pulls_forbidden = true, "Allow GitHub Actions to create and approve pull requests", true),
        (|world| world.issues_disabled = true, "Settings > General > Features > Issues", true),
        (|world| without(world, "pull-requests"), "Add `pull-requests: write`", true),
        (|world| without(world, "issues"), "Add `issues: write`", true),
        (|world| without(world, "checks"), "Add `checks: write`", true),
        (|world| without(world, "statuses"), "Add `statuses: write`", true),
        (|world| without(world, "contents"), "Add `contents: write`", false),
        (|world| drop(world.tokens.remove(WRITE_TOKEN)), "has expired. Renew `github-token`", false),
    ];
    let source = repository(&["src/a", "migrations/m"], "", &[]);
    let cycle = Scene::of(source.path()).cycle();
    for (refuse, setting, is_pushed) in refusals {
        let scene = Scene::of(source.path());
        let tokens = scene.github.world().tokens.clone();
        refuse(&mut scene.github.world());
        let ran = scene.publish(&cycle).exits(4);
        has(&ran.commands().join("\n"), setting);
        has(&ran.summary, setting);
        assert_eq!(ran.outputs["stop"], "STOP-ERROR");
        assert_eq!(scene.github.world().tip(STAGING).is_some(), is_pushed, "{setting}");
        {
            let mut world = scene.github.world();
            (world.tokens, world.pulls_forbidden, world.issues_disabled) = (tokens, false, false);
        }
        scene.publish(&cycle).ok();
        let refused_push = scene.github.world().titled("a push was refused");
        assert!(refused_push.iter().all(|issue| issue.closed.is_some()));
        assert_eq!(scene.census(), [2 + refused_push.len(), 1, 1, 1, 1], "{setting}");
    }
}

#[test]
fn a_pull_request_that_a_person_opens_from_the_offered_link_is_adopted_and_keeps_its_words() {
    let scene = Scene::new(&["src/a"]);
    scene.github.world().pulls_forbidden = true;
    has(&scene.nightly().exits(4).log, "/acme/widgets/compare/main...gap-loop/staging");
    let number = scene.github.world().open_pull(WRITER, STAGING, "My title", "My words");
    scene.nightly().ok();
    assert_eq!([scene.pull().title, scene.pull().body], ["My title", "My words"]);
    has(&only(scene.ours_on(number)).body, "1 fix staged");
}

#[test]
fn a_workflow_change_that_the_token_may_not_push_names_the_permission() {
    let scene = Scene::new(&[".github/workflows/w"]);
    scene.nightly().ok();
    let ticket = scene.issue("Approve");
    scene.github.world().comment(ticket.number, WRITER, &offered(&ticket.body, "approve"));
    has(&scene.nightly().exits(4).log, "a token with the Workflows permission");
    scene.commit("main", "echo bad >src/b.txt");
    assert!(!scene.nightly().exits(4).log.contains("attempt"));
    has(&scene.issue("a push was refused").body, "Workflows permission");
    scene.nightly().token(PERSONAL_TOKEN).ok();
    assert!(scene.is_fixed(".github/workflows/w") && scene.issue("a push was refused").closed.is_some());
}

#[test]
fn another_bots_copy_of_a_marker_counts_for_nothing_and_our_own_apps_does() {
    let scene = Scene::new(&["migrations/m"]);
    scene.github.world().tokens.get_mut(WRITE_TOKEN).unwrap().login = "ours[bot]";
    scene.nightly().ok();
    let ticket = scene.issue("Approve");
    let approval = scene.github.world().comment(ticket.number, WRITER, &offered(&ticket.body, "approve"));
    scene.github.world().comment(ticket.number, "theirs[bot]", &format!("<!-- gap-loop:reply:{approval} refused -->"));
    assert_eq!(scene.publish(&scene.cycle()).ok().outputs["stop"], "STOP-DONE");

    let number = scene.propose("theirs", "echo x >x");
    scene.github.world().comment(number, "theirs[bot]", "<!-- gap-loop:comment -->\npass");
    (0..2).for_each(|_| drop(scene.gate(number).ok()));
    let authors: Vec<_> = scene.ours_on(number).into_iter().map(|comment| comment.author).collect();
    assert_eq!(authors, ["theirs[bot]", "ours[bot]"]);
}

#[test]
fn both_rate_limits_are_waited_out_unless_the_wait_is_too_long() {
    let scene = Scene::new(&["src/a"]);
    let limit = |status, headers: &[(&'static str, i64)], message| {
        let headers = headers.iter().map(|(name, value)| (*name, value.to_string())).collect();
        Fault { status, headers, message, ..Fault::bad_gateway(lists_issues) }.once()
    };
    let spent = |wait| [("x-ratelimit-remaining", 0), ("x-ratelimit-reset", jiff::Timestamp::now().as_second() + wait)];
    scene.github.world().faults.extend([
        limit(403, &spent(0), "API rate limit exceeded"),
        limit(403, &[("retry-after", 0)], "You have exceeded a secondary rate limit"),
        limit(429, &[("retry-after", 0)], "Too many requests"),
    ]);
    scene.nightly().ok();
    scene.github.world().faults.push(limit(403, &spent(3000), "API rate limit exceeded"));
    let ran = scene.nightly().exits(4);
    has(&ran.log, "rate limit is spent. Run again in 5");
    assert_eq!(ran.requests(), 1);
}

#[test]
fn a_write_that_is_never_answered_times_out_and_is_not_repeated() {
    let scene = Scene::new(&["src/a"]);
    let opens_an_issue = |call: &Call| call.is_write() && call.path.ends_with("/issues");
    scene.github.world().faults.push(Fault { after: true, status: 0, ..Fault::bad_gateway(opens_an_issue) });
    scene.nightly().env("GAP_LOOP_API_TIMEOUT", "3").ok();
    assert_eq!(scene.census(), [1, 1, 1, 1, 1]);
}

#[test]
fn the_api_and_git_both_go_through_the_proxy() {
    let scene = Scene::new(&["src/a"]);
    // Nothing answers here, so only what goes to the fake as a proxy is served.
    let deaf = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", deaf.local_addr().unwrap());
    let job = scene.nightly().env("GITHUB_SERVER_URL", &url).env("GITHUB_API_URL", &format!("{url}/api/v3"));
    crate::support::github::shell(&job.workspace(), &format!("git remote set-url origin {url}/acme/widgets"));
    job.env("http_proxy", &scene.github.url).ok();
    assert_eq!(scene.census(), [1, 1, 1, 1, 1]);
}
