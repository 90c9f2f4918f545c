//! What closes a claim, and what counts as work on one.

use std::collections::BTreeMap;

use super::*;
use crate::{
    gate::{
        Author,
        proof::{Closes, may_close, progress, review, review_work},
    },
    model::{
        approval::{Approvals, digest_of},
        ids::CommitId,
    },
};

const UNPROVEN: &str = "fail unproven-close";
const WEAK: &str = "owe evidence 12";

fn scripted(entry: &str, verdict: Verdict) -> Side {
    side().claim(&format!("A {entry}")).probe("A", verdict)
}

/// `edited` is the new probe's verdict at the base, if the change writes one.
fn closing(base: &Side, head: &Side, author: Author, edited: Option<Verdict>, was_seen_red: bool) -> String {
    let edited = BTreeMap::from_iter(edited.map(|verdict| (ClaimId::new("A"), verdict)));
    let seen_red = BTreeMap::from_iter(was_seen_red.then(|| (ClaimId::new("A"), CommitId::new("red"))));
    let mut tally = Tally::default();
    let (change, approvals) = (&Default::default(), &Default::default());
    review(
        &Closes { base: &base.0, head: &head.0, edited: &edited, seen_red: &seen_red, change, approvals },
        author,
        &mut tally,
    );
    brief(&tally)
}

#[test]
fn a_claim_may_close_only_on_a_green_probe_that_can_fail() {
    let green = || scripted("open", Green);
    for (side, was_red, expected) in [
        (green(), true, true),
        (green(), false, false),
        (scripted("open", Flaky), true, false),
        (scripted("open, trap_waiver: why", Green), false, true),
        (green().trap("A", "t", Red), false, true),
        (green().trap("A", "t", Red).trap("A", "u", Green), true, false),
    ] {
        assert_eq!(may_close(side.a(), &side.0.matrix, was_red), expected, "{:?}", side.0.matrix);
    }
    assert!(!green().trap("A", "t", Green).0.matrix.probes["A"].is_trapped());
}

#[test]
fn a_close_needs_red_at_the_base_or_on_record() {
    let (closed, observed) = (|| scripted("closed", Green), || scripted("open, observed: RED once", Green));
    let tests = |entry: &str| side().claim(&format!("A {entry}")).tests("+a +b");
    let cases = [
        (scripted("open", Red), closed(), None, false, ""),
        (scripted("open", Red), scripted("closed", Red), None, true, UNPROVEN),
        (scripted("open", Red), side().claim("A closed"), None, true, UNPROVEN),
        (scripted("closed", Green), scripted("closed", Red), None, false, ""),
        (scripted("open", Green), scripted("open", Green), None, false, ""),
        (scripted("open", Green), closed(), None, false, UNPROVEN),
        (scripted("open", Green), closed(), None, true, ""),
        (observed(), closed(), None, false, ""),
        (observed(), closed(), Some(Green), true, UNPROVEN),
        (side(), closed(), Some(Green), true, UNPROVEN),
        (side(), closed(), Some(Red), false, WEAK),
        (side(), closed().trap("A", "t", Red), Some(Green), false, ""),
        (side(), scripted("closed, trap_waiver: why", Green), Some(Green), false, WEAK),
        (side().tests("-a"), tests("closed, tests: a"), None, false, ""),
        (side().tests("+a"), tests("closed, tests: a"), None, false, WEAK),
        (side().tests("+a"), tests("closed, tests: a"), None, true, ""),
        (tests("open, tests: b"), tests("closed, tests: a"), None, true, WEAK),
    ];
    for (at, (base, head, edited, was_seen_red, expected)) in cases.into_iter().enumerate() {
        assert_eq!(closing(&base, &head, Author::Person, edited, was_seen_red), expected, "case {at}");
    }
}

#[test]
fn a_fixers_own_probe_owes_nothing_once_a_person_approves_that_very_file() {
    let [script, other] = [".gap-loop/claims/cli/probes/A.sh", "a.py"].map(|path| file(path, "", "x"));
    let change = &changing([script.clone(), other.clone()]);
    let (base, head, edited) = (&side().0, &scripted("closed", Green).0, &BTreeMap::from([(ClaimId::new("A"), Red)]));
    for (approved, expected) in [(script, ""), (other, WEAK)] {
        let (mut approvals, mut tally) = (Approvals::default(), Tally::default());
        approvals.approve(digest_of(&[approved.edit()]));
        let closes = Closes { base, head, edited, seen_red: &BTreeMap::new(), change, approvals: &approvals };
        review(&closes, Author::Person, &mut tally);
        assert_eq!(brief(&tally), expected);
    }
}

#[test]
fn the_first_ledger_may_not_call_a_red_claim_closed() {
    let adopting = |verdict| {
        let both = scripted("closed", verdict);
        closing(&both, &both, Author::Adopter, None, false)
    };
    assert_eq!([adopting(Red), adopting(Green)], [UNPROVEN, ""]);
}

#[test]
fn progress_is_less_of_what_the_claim_counts() {
    let tests = |cases| side().claim("A open, tests: a*").tests(cases);
    let lint = |found| side().claim("A open, findings: {rule: R}").findings(found);
    let cases = [
        (scripted("open", Red), scripted("open", Green), "RED → GREEN"),
        (scripted("open", Red), scripted("open", Flaky), ""),
        (scripted("open", Broken), scripted("open", Green), ""),
        (tests("-a1 -a2"), tests("+a1 -a2"), "2 → 1 failing tests"),
        (tests("-a1"), tests("-a1"), ""),
        (tests("-a1"), tests("?a1"), ""),
        (tests("-a1"), tests("-a1 -a2"), ""),
        (tests("-a1"), tests("+a1 -a2"), "1 failing test now passing, and 1 more run"),
        (tests("-a1 +a2"), tests("+a1 -a2"), ""),
        (tests("-a1 +a2"), tests("-a1 +a2 +a3"), ""),
        (tests("-a1"), tests("+a1 -a!"), ""),
        (tests("-a1 -a2"), tests("-a!"), ""),
        (tests("-a!"), tests("-a1 -a2"), "its tests load again, with 2 failing tests"),
        (tests("-a!"), tests("-a!"), ""),
        (tests("-a1 -a2"), tests("").unread("tests", Broken), ""),
        (lint("R:a R:b"), lint("R:a"), "2 → 1 findings"),
        (lint("R:a"), lint("R:b"), ""),
        (lint("R:a R:b"), lint("").unread("lint", Broken), ""),
        (lint("").unread("lint", Broken), lint(""), ""),
    ];
    for (at, (base, head, expected)) in cases.into_iter().enumerate() {
        assert_eq!(progress(base.a(), &base.0.matrix, &head.0.matrix).unwrap_or_default(), expected, "case {at}");
    }
}

fn working(base: &Side, head: &Side, author: Author, is_strict: bool) -> String {
    let mut tally = Tally::default();
    review_work(&base.0, &head.0, &changing([file("a", "", "1")]), author, is_strict, &mut tally);
    brief(&tally)
}

#[test]
fn a_candidate_must_improve_its_target_with_tests_that_run() {
    let tests = |cases| side().claim("A open, tests: a").tests(cases);
    let base = tests("-a");
    for (cases, is_strict, expected) in [
        ("+a", true, ""),
        ("-a", true, "fail no-progress"),
        ("~a", true, "fail no-progress"),
        ("+b", true, "fail no-progress"),
        ("~a", false, ""),
        ("-a", false, "fail no-progress"),
    ] {
        assert_eq!(working(&base, &tests(cases), Author::Fix { target: base.a() }, is_strict), expected, "{cases}");
    }
    assert_eq!(working(&base, &base, Author::Machine, true), "");
}

#[test]
fn only_a_person_settles_a_security_tradeoff() {
    let [red, green] = [Red, Green].map(|verdict| scripted("open, class: security-tradeoff", verdict));
    for author in [Author::Machine, Author::Fix { target: red.a() }, Author::Agent { target: red.a(), argued: false }] {
        assert_eq!(working(&red, &green, author, true), "hold security-tradeoff");
    }
    assert_eq!(working(&red, &green, Author::Person, false), "");
    assert_eq!(working(&red, &red, Author::Machine, true), "");
    assert_eq!(working(&scripted("open", Red), &scripted("open", Green), Author::Machine, true), "");
}
