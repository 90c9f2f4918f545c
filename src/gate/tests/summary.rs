//! From objections to debts, and from a judgement to its report.

use super::*;
use crate::{
    gate::{Judgement, debts, summary},
    model::{
        approval::{Approvals, digest_of},
        claim::Status,
        decision::{Decision, Order, approvals},
        objection::Objection,
        report::SuiteKind,
        rule::Rule,
        score::Dimension,
        verdict::GateResult,
    },
    store::state::Memory,
};

fn objection(rule: Rule) -> Objection {
    Objection::new(rule, "")
}

pub fn judged(tally: Tally, Side(head): Side) -> Judgement {
    let debts = debts::of(&tally, &head);
    let Tally { worse, holds, inherited, better, .. } = tally;
    Judgement { worse, holds, inherited, better, debts, change: Change::default(), head }
}

fn owed(tally: &Tally, head: &Side) -> String {
    brief(&Tally { debts: debts::of(tally, &head.0), ..Tally::default() })
}

#[test]
fn each_rule_costs_its_own_dimension() {
    for (rule, expected) in [
        (Rule::TestRegressed, "owe viability 24"),
        (Rule::FindingsRose, "owe viability 8"),
        (Rule::Suppression, "owe evidence 8"),
        (Rule::Canary, "owe evidence 24"),
        (Rule::HardPath, "owe security 24"),
    ] {
        assert_eq!(owed(&Tally { worse: vec![objection(rule)], ..Tally::default() }, &side()), expected);
    }
    let names = Dimension::ALL.map(|dimension| dimension.to_string());
    assert_eq!(serde_json::json!(Dimension::ALL), serde_json::json!(names));
}

#[test]
fn a_claim_owes_once_in_a_dimension_and_an_inherited_fault_owes_nothing() {
    let head = side().claim("A open, severity: headline");
    let (about, none) = (|rule| objection(rule).about(&head.a().id), || objection(Rule::Broken));
    let mut tally = Tally { worse: vec![about(Rule::Broken), about(Rule::Stale), none()], ..Tally::default() };
    tally.extend(Tally {
        holds: vec![about(Rule::RulesLoosened)],
        blemishes: vec![none()],
        inherited: vec![none()],
        ..Tally::default()
    });
    assert_eq!(owed(&tally, &head), "owe viability 80, owe viability 24, owe security 80, owe viability 24");
    assert_eq!(owed(&Tally::default(), &head.tests("?a").probe("A", Flaky)), "owe viability 40, owe viability 12");
}

#[test]
fn an_approval_lifts_only_what_it_names() {
    let [one, two] = ["a", "b"].map(|path| file(path, "", "x").edit());
    let mut approvals = Approvals::default();
    approvals.approve(digest_of(std::slice::from_ref(&one)));
    let holds = vec![objection(Rule::HardPath).lifted_by([one]), objection(Rule::TestsLost).lifted_by([two])];
    let mut tally = Tally { worse: vec![objection(Rule::Broken)], holds, ..Tally::default() };
    tally.lift(&approvals);
    assert_eq!(brief(&tally), "fail broken, hold tests-lost");
}

#[test]
fn the_last_word_on_a_digest_stands() {
    let [a, b] = ["a", "b"].map(|path| digest_of(&[file(path, "", "x").edit()]));
    let given = |orders: &[&Order]| {
        let decision = |&order: &&Order| Decision { id: String::new(), by: String::new(), order: order.clone() };
        approvals(&Vec::from_iter(orders.iter().map(decision)))
    };
    let (approve, reject) = (Order::Approve { digest: a.clone() }, Order::Reject { digest: a.clone() });
    assert!(given(&[&reject, &approve, &Order::Reject { digest: b }]).has(&a));
    assert!(!given(&[&approve, &reject]).has(&a));

    let [one, two] = ["A", "B"].map(ClaimId::new);
    let defer = Order::Defer { claim: one.clone(), reason: String::new() };
    let set_aside = given(&[&defer, &Order::Accept { claim: two.clone(), reason: String::new() }]);
    assert!(set_aside.has_disposed(&one, Status::Deferred) && set_aside.has_disposed(&two, Status::Accepted));
    assert!(!set_aside.has_disposed(&one, Status::Accepted));
}

#[test]
fn a_report_carries_the_whole_judgement() {
    let tally = Tally {
        worse: vec![objection(Rule::Broken)],
        holds: vec![objection(Rule::HardPath)],
        inherited: vec![objection(Rule::Stale)],
        better: vec!["better".to_owned()],
        ..Tally::default()
    };
    let head = side().claim("A open").tests("?a").with_tests(|run| _ = run.unstable.insert("t".to_owned()));
    let mut base = side().0;
    base.subject.near = Some(crate::model::ids::CommitId::new("base"));
    let report = summary::report(&judged(tally, head), Some(&base), &Memory::default());
    let lists = [report.worse.len(), report.held.len(), report.inherited.len(), report.better.len()];
    assert_eq!((lists, report.flaky.len(), report.notes.len()), ([1; 4], 1, 1));
    assert_eq!((report.suites.len(), report.claims.len(), report.base), (3, 1, base.subject.near));
    assert_eq!((report.result, report.score.unwrap().value), (GateResult::Fail, 0.4));

    let outcome = |worse: &[Rule], holds: &[Rule]| {
        let [worse, holds] = [worse, holds].map(|rules| rules.iter().copied().map(objection).collect());
        let judgement = judged(Tally { worse, holds, ..Tally::default() }, side());
        let report = summary::report(&judgement, None, &Memory::default());
        (report.result, report.score.unwrap().value, judgement.passed().is_ok())
    };
    assert_eq!(outcome(&[], &[]), (GateResult::Pass, 1.0, true));
    assert_eq!(outcome(&[], &[Rule::ProtectedPath]), (GateResult::Held, 0.62, false));
    assert_eq!(outcome(&[Rule::ProtectedPath], &[]), (GateResult::Fail, 0.0, false));
}

#[test]
fn a_suites_row_counts_its_report_or_else_its_probes() {
    let scripts = [("A", Green), ("B", Red), ("C", Broken), ("D", Skip), ("E", Flaky)];
    let head = scripts.iter().fold(side(), |side, &(id, verdict)| side.claim(&format!("{id} open")).probe(id, verdict));
    let Side(head) = head.tests("+a +b").unread("lint", Broken);
    let Side(base) = configured("suites: {tests: {run: t, report: junit}}").tests("-a");
    let rows = summary::suite_rows(head.rules(), &head.matrix, Some(&base));
    let found = rows.iter().map(|row| {
        let counts = [row.counts.passed, row.counts.failed, row.counts.skipped, row.counts.flaky];
        (row.kind, row.broken, counts, row.before.map(|before| before.failed))
    });
    let expected = [
        (SuiteKind::Tests, false, [2, 0, 0, 0], Some(1)),
        (SuiteKind::Findings, true, [0; 4], None),
        (SuiteKind::Probes, false, [1, 2, 1, 1], None),
    ];
    assert_eq!(Vec::from_iter(found), expected);
}

#[test]
fn only_a_gap_is_shown_as_parked() {
    let Side(head) = side().claim("A open").claim("B closed").claim("C open");
    let mut memory = Memory::default();
    ["A", "B"].iter().for_each(|id| memory.record(&ClaimId::new(*id)).parked = Some(String::new()));
    let rows = summary::claim_rows(head.rules(), &head.matrix, &memory);
    assert_eq!(Vec::from_iter(rows.iter().map(|row| row.parked)), [true, false, false]);
}

#[test]
fn what_no_claim_expects_is_unclaimed() {
    let claimed = side().claim("A open, tests: a").claim("B closed, tests: b").claim("C open, findings: {rule: K}");
    let Side(head) = claimed.tests("-a -b -c +d").findings("K:a R:a");
    let of = |suite| summary::unclaimed(suite, head.matrix.measured(suite).unwrap(), head.rules());
    assert_eq!(Vec::from_iter(of("tests").0.iter().map(|case| &case.id)), ["b", "c"]);
    assert_eq!(Vec::from_iter(of("lint").1.iter().map(|finding| &finding.rule)), ["R"]);
}

#[test]
fn a_probe_counts_in_its_own_suite_alone() {
    let Side(head) = configured("suites: {cli: {}, other: {}}").claim("A open").probe("A", Green);
    let rows = summary::suite_rows(head.rules(), &head.matrix, None);
    assert_eq!(Vec::from_iter(rows.iter().map(|row| row.counts.passed)), [1, 0]);
}
