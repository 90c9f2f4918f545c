//! Findings, whole suites and harnesses against their base's.

use super::*;
use crate::gate::compare::unmeasured;

fn lint(findings: &str) -> Side {
    side().claim("A open, findings: {rule: K}").findings(findings)
}

#[test]
fn no_rule_may_rise_in_any_file() {
    for (before, after, expected) in [
        ("R:a:1", "R:a:9", ""),
        ("R:a R:a", "R:a", ""),
        ("K:a", "K:a K:a K:a", "fail findings-rose, fail findings-rose"),
        ("R:a R:a", "R:a R:a R:a R:a R:a", "fail findings-rose, fail findings-rose, fail findings-rose"),
        ("R:a", "R:b", "fail findings-rose"),
        ("R:a", "S:a", "fail findings-rose"),
        ("", "SEC:a", "fail findings-rose, owe security 24"),
    ] {
        assert_eq!(brief(&compare(&lint(before), &lint(after))), expected, "{before} to {after}");
    }
    assert_eq!(brief(&across(&renaming("a", "b"), &lint("R:a"), &lint("R:b"))), "");
    assert_eq!(compare(&lint("R:a R:a R:a S:b"), &lint("R:a")).better, ["lint: 3 findings fixed"]);
    assert_eq!(compare(&lint("R:a"), &lint("R:a")).better, [""; 0]);
}

#[test]
fn a_rise_is_blamed_on_a_changed_line_or_else_on_a_new_message() {
    let blamed = |change: &Change| {
        let tally = across(change, &lint("R:a:1:old R:a:2:old"), &lint("R:a:1:old R:a:2:new R:a:3:old"));
        tally.worse[0].place.as_ref().unwrap().to_string()
    };
    assert_eq!(blamed(&changing([file("a", "1\n2\n", "1\n2\n3\n")])), "a:3");
    assert_eq!(blamed(&Change::default()), "a:2");
}

#[test]
fn without_a_base_each_finding_needs_a_claim_that_expects_it() {
    assert_eq!(brief(&alone(&lint("K:a"))), "");
    assert_eq!(brief(&alone(&lint("K:a R:a"))), "fail unclaimed-failure");
    let closed = side().claim("A closed, findings: {rule: K}").findings("K:a");
    assert_eq!(brief(&alone(&closed)), "fail unclaimed-failure, fail claim-regressed");
    let elsewhere = lint("").suite("other", lint("K:a").0.matrix.suites["lint"].clone());
    assert_eq!(brief(&alone(&elsewhere)), "fail unclaimed-failure");
}

#[test]
fn a_suite_that_gives_no_report_is_never_a_pass() {
    let [broken, stale] = [Broken, Stale].map(|verdict| side().unread("lint", verdict));
    assert_eq!(brief(&compare(&side().findings(""), &broken)), "fail broken");
    assert_eq!(brief(&alone(&stale)), "fail stale");
    assert_eq!(brief(&compare(&stale, &broken)), "hold nothing-measured");
    assert_eq!(brief(&compare(&broken, &lint("R:a"))), "hold nothing-measured");
    let strayed = side().suite("lint", SuiteRun::Unread(Run { strayed: true, ..run(Broken) }));
    assert_eq!(brief(&compare(&strayed, &lint(""))), "hold nothing-measured");
    let repaired = compare(&broken, &lint("K:a"));
    assert_eq!((brief(&repaired), repaired.better), (String::new(), vec!["suite lint runs again".to_owned()]));
}

#[test]
fn whoever_vouches_for_an_unmeasured_change_vouches_for_that_change_alone() {
    let edit = |after| unmeasured("lint", &changing([file("a", "", after)]), &side().0);
    assert_ne!(edit("1"), edit("2"));
    assert_eq!(unmeasured("lint", &Change::default(), &side().0).after, "tree");
}

#[test]
fn a_harness_that_succeeded_must_go_on_succeeding() {
    for (before, after, expected) in [
        (Green, Green, ""),
        (Red, Green, ""),
        (Green, Flaky, ""),
        (Green, Red, "fail harness-failed, doubt cli"),
        (Red, Broken, "inherit harness-failed"),
    ] {
        assert_eq!(brief(&compare(&side().harness(before), &side().harness(after))), expected);
    }
    assert_eq!(brief(&compare(&side(), &side().harness(Red))), "fail harness-failed, doubt cli");
}
