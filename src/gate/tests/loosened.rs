//! Which edits of the rules wait for a person.

use super::*;
use crate::{
    gate::loosened::{self, Edited, Loosening},
    model::{approval::Approvals, claim::Status, objection::Held},
};

const SCRIPT: &str = ".gap-loop/claims/cli/probes/A.sh";

/// `edited` is the verdict of the new script of `A` on the base's code.
fn found(base: &Side, head: &Side, change: &Change, edited: Option<Verdict>) -> Vec<Loosening> {
    let edited = Edited::from_iter(edited.map(|verdict| (ClaimId::new("A"), verdict)));
    loosened::compare(&base.0, head.0.rules(), change, &edited, &Approvals::default())
}

fn said(found: &[Loosening]) -> String {
    Vec::from_iter(found.iter().map(|loosening| loosening.objection.message.as_str())).join("; ")
}

fn between(base: &Side, head: &Side) -> Vec<Loosening> {
    found(base, head, &Change::default(), None)
}

fn claiming(entry: &str) -> Side {
    side().claim(&format!("A {entry}"))
}

#[test]
fn a_suite_may_gain_checks_but_not_lose_or_swap_them() {
    let suite = |yaml: &str| configured(&format!("suites: {{s: {{{yaml}}}}}"));
    let reads = |source| format!("reads: {{r: {{artifact: a, source: {source}}}}}");
    for (tight, loose) in [("run: a, report: exit", ""), ("harness: [a, b]", "harness: a"), (&reads("b"), "")] {
        assert_eq!(said(&between(&suite(tight), &suite(loose))), "it changes how gap-loop runs suite s");
        assert_eq!(said(&between(&suite(loose), &suite(tight))), "");
        assert_eq!(said(&between(&suite(tight), &suite(tight))), "");
    }
    for (old, new) in [("workdir: a", "workdir: b"), ("rebuild: a", "rebuild: b"), (&reads("b"), &reads("c"))] {
        assert_eq!(between(&suite(old), &suite(new)).len(), 1, "{old}");
    }
    for new in ["dir: checks", "run: a, report: exit, inputs: a"] {
        assert_eq!(between(&suite(""), &suite(new)).len(), 1, "{new}");
    }
    assert_eq!(said(&between(&suite(""), &side())), "it removes suite s");
    assert_eq!(said(&between(&configured("setup: a"), &side())), "it changes `setup`");
    assert_eq!(between(&configured("protect: [a, b]"), &configured("protect: [b, c]")).len(), 1);
}

#[test]
fn a_claim_may_close_or_rightly_reopen_and_all_else_is_held() {
    for (old, was, new, expected) in [
        ("open", Red, "closed", ""),
        ("closed", Red, "open", ""),
        ("deferred", Green, "open", ""),
        ("deferred", Red, "deferred", ""),
        ("retired", Red, "accepted", ""),
        ("closed", Green, "open", "it turns A from closed to open"),
        ("closed", Red, "accepted", "it turns A from closed to accepted"),
        ("open", Red, "open, trap_waiver: a", "it adds a waiver to A"),
        ("open", Red, "open, oracle_waiver: a", "it adds a waiver to A"),
        ("open, oracle_waiver: a", Red, "open, oracle_waiver: b", ""),
        ("open, class: security-tradeoff", Red, "open", "it takes A out of the class security-tradeoff"),
        ("open, class: security-tradeoff", Red, "open, class: security-tradeoff", ""),
        ("open, class: friction", Red, "open", ""),
        ("closed", Green, "closed", ""),
        ("closed", Green, "closed, inputs: a", "it changes what measures A"),
        ("open", Red, "open, inputs: a", ""),
    ] {
        assert_eq!(said(&between(&claiming(old).probe("A", was), &claiming(new))), expected, "{old} to {new}");
    }
    let dropped = between(&claiming("open"), &side());
    assert_eq!(said(&dropped), "it drops the open claim A");
    assert_eq!(dropped[0].objection.claim, Some(ClaimId::new("A")));
}

#[test]
fn a_gap_cannot_be_swapped_for_tests_or_findings_that_never_saw_its_fault() {
    let measured = |entry| claiming(entry).tests("-a -b +c").findings("");
    for (old, new, is_held) in [
        ("open", "open, findings: {rule: NONE}", true),
        ("open", "closed, tests: c", true),
        ("open", "closed, tests: a", false),
        ("open, tests: a", "closed, tests: c", true),
        ("open, tests: a", "closed, tests: [a, b]", false),
        ("open, tests: a", "open, tests: renamed", false),
        ("open, tests: unknown", "closed, tests: unknown", false),
    ] {
        assert_eq!(!between(&measured(old).probe("A", Red), &claiming(new)).is_empty(), is_held, "{old} to {new}");
    }
}

#[test]
fn an_approval_or_a_ruling_lifts_its_own_loosening_alone() {
    let base = claiming("open");
    let waits = |entry, approvals: &Approvals| {
        !loosened::compare(&base.0, claiming(entry).0.rules(), &Change::default(), &Edited::new(), approvals).is_empty()
    };
    let mut approvals = Approvals::default();
    approvals.dispose(ClaimId::new("A"), Status::Deferred);
    assert!(!waits("deferred", &approvals) && waits("accepted", &approvals));
    approvals.approve(Held::new(vec![between(&base, &claiming("accepted")).remove(0).objection]).digest);
    assert!(!waits("accepted", &approvals) && waits("accepted, trap_waiver: a", &approvals));
    assert!(waits("accepted, class: security-tradeoff", &approvals));
}

#[test]
fn an_open_claims_script_may_change_while_it_still_sees_the_fault() {
    for (status, was, now, is_held) in [
        ("open", Red, Red, false),
        ("open", Green, Red, false),
        ("open", Red, Green, true),
        ("open", Broken, Red, true),
        ("closed", Green, Green, true),
    ] {
        let both = claiming(status).probe("A", was);
        let found = found(&both, &both, &changing([file(SCRIPT, "1", "2")]), Some(now));
        assert_eq!(!found.is_empty(), is_held, "{status}: {was} to {now}");
    }
}

#[test]
fn a_probe_is_its_script_its_traps_and_what_lies_beside_them() {
    let both = claiming("closed").claim("B closed, probe: probes/A.sh").claim("C closed, tests: c");
    let editing = |path: &str, before| changing([file(&format!(".gap-loop/{path}"), before, "2")]);
    let users = |change: &Change| {
        let found = found(&both, &both, change, None);
        assert_eq!(loosened::doubted(both.0.rules(), both.0.rules(), change).is_empty(), found.is_empty());
        assert!(found.iter().all(|loosening| loosening.objection.claim == Some(ClaimId::new("A"))));
        said(&found).split_once(" probe of ").map_or(String::new(), |(_, ids)| ids.to_owned())
    };
    for (path, expected) in [
        ("claims/cli/probes/A.sh", "A"),
        ("claims/cli/probes/A.trap/one/notes.md", "A"),
        ("claims/cli/helper.sh", "A, B"),
        ("helper.sh", "A, B"),
        ("claims/tests/helper.sh", ""),
        ("claims/cli/gaps.yaml", ""),
        ("claims/cli/gaps.draft.yaml", ""),
        ("config.yaml", ""),
    ] {
        assert_eq!(users(&editing(path, "1")), expected, "{path}");
        assert_eq!(users(&editing(path, "")), "", "a new {path}");
    }
}

#[test]
fn a_script_is_tried_on_the_base_if_it_is_swapped_or_closes_a_new_claim() {
    for (base, new, is_tried) in [
        (side(), "open", false),
        (side(), "closed", true),
        (side(), "closed, tests: a", false),
        (claiming("open"), "closed", false),
        (claiming("open"), "open, probe: other.sh", true),
    ] {
        let head = claiming(new);
        assert_eq!(
            !loosened::doubted(base.0.rules(), head.0.rules(), &Change::default()).is_empty(),
            is_tried,
            "{new}"
        );
    }
}

#[test]
fn a_loosening_is_a_repair_where_its_own_part_gives_no_verdict() {
    let closed = claiming("closed");
    let loosenings = [
        between(&configured("setup: a"), &side()),
        between(&configured("suites: {tests: {run: old, report: junit}}"), &side()),
        between(&closed, &side()),
        found(&closed, &closed, &changing([file(SCRIPT, "1", "2")]), None),
    ];
    let sound = || side().tests("-a").probe("A", Red);
    for (Side(known), expected) in [
        (sound(), [false; 4]),
        (sound().unread("tests", Stale), [true, true, false, false]),
        (sound().probe("A", Skip), [true, false, true, true]),
        (sound().probe("B", Broken), [true, false, false, false]),
    ] {
        assert_eq!(loosenings.each_ref().map(|found| found[0].repairs(&known.matrix)), expected);
    }
}

#[test]
fn the_audit_may_be_turned_on_but_not_off() {
    let (on, off) = (configured("agents: {a: {command: a, roles: [sculptor, auditor]}}"), side());
    let found = [(&on, &off), (&on, &on), (&off, &on)].map(|(base, head)| said(&between(base, head)));
    assert_eq!(found, ["it turns the audit off", "", ""]);
}
