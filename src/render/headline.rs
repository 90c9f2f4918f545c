//! The line of counts that every report leads with.

use std::collections::BTreeSet;

use crate::model::{
    reading::Counts,
    report::{Report, SuiteKind, TicketKind},
    text::count,
};

/// Such as `732 → 373 findings, 18 fixes staged, 1 refused, 2 parked, $0.00`.
pub fn headline(report: &Report) -> String {
    let mut parts = measurements(report);
    if !report.fixes.is_empty() {
        parts.push(format!("{} staged", count(report.fixes.len(), "fix")));
    }
    let waiting = report.tickets.iter().filter(|ticket| ticket.kind.is_hard()).count();
    let tallies = [(report.refused.len(), "refused"), (parked(report), "parked"), (waiting, "waiting for a person")];
    parts.extend(tallies.iter().filter(|(n, _)| *n > 0).map(|(n, what)| format!("{n} {what}")));
    if !report.fixes.is_empty() || !report.refused.is_empty() || report.spend.calls > 0 {
        parts.push(report.spend.to_string());
    }
    parts.join(", ")
}

/// What the suites showed, such as `11 → 0 failing tests`. Never empty.
pub fn measurements(report: &Report) -> Vec<String> {
    let mut parts = Vec::new();
    let backlog = [
        (total(report, SuiteKind::Tests, |counts| counts.failed), "failing test"),
        (total(report, SuiteKind::Findings, |counts| counts.findings), "finding"),
        (total(report, SuiteKind::Probes, |counts| counts.failed), "failing probe"),
    ];
    for (total, noun) in backlog {
        match total {
            None | Some((0, 0)) => {}
            Some((before, after)) if before == after => parts.push(count(after, noun)),
            Some((before, after)) => parts.push(format!("{before} → {}", count(after, noun))),
        }
    }
    if parts.is_empty() {
        let clean = [
            total(report, SuiteKind::Tests, |counts| counts.passed).map(|(_, n)| count(n, "passing test")),
            total(report, SuiteKind::Findings, |counts| counts.findings).map(|(_, n)| count(n, "finding")),
            total(report, SuiteKind::Probes, |counts| counts.passed).map(|(_, n)| count(n, "passing probe")),
        ];
        parts.extend(clean.into_iter().flatten());
    }
    match report.suites.iter().filter(|suite| suite.broken).count() {
        0 if parts.is_empty() => parts.push("nothing measured".to_owned()),
        0 => {}
        broken => parts.push(format!("{} broken", count(broken, "suite"))),
    }
    parts
}

/// Before and after. A broken suite is left out, since its zeros would read as progress.
fn total(report: &Report, kind: SuiteKind, of: fn(&Counts) -> usize) -> Option<(usize, usize)> {
    let suites = report.suites.iter().filter(|suite| suite.kind == kind && !suite.broken);
    let sides = suites.map(|suite| (of(suite.before.as_ref().unwrap_or(&suite.counts)), of(&suite.counts)));
    sides.reduce(|a, b| (a.0 + b.0, a.1 + b.1))
}

fn parked(report: &Report) -> usize {
    let ticketed = report.tickets.iter().filter(|t| t.kind == TicketKind::Parked).filter_map(|t| t.claim.as_ref());
    let marked = report.claims.iter().filter(|claim| claim.parked).map(|claim| &claim.id);
    ticketed.chain(marked).collect::<BTreeSet<_>>().len()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn suite(kind: &str, before: usize, after: usize, broken: bool) -> serde_json::Value {
        let counts = |n| json!({"passed": 415, "failed": n, "skipped": 0, "flaky": 0, "findings": n});
        let mut suite = counts(after);
        let rest = json!({"name": kind, "kind": kind, "broken": broken, "before": counts(before)});
        suite.as_object_mut().unwrap().extend(rest.as_object().unwrap().clone());
        suite
    }

    fn of(report: serde_json::Value) -> String {
        headline(&serde_json::from_value(report).unwrap())
    }

    #[test]
    fn it_leads_with_what_is_left_of_the_backlog() {
        let fix = json!({"claim": "a", "title": "", "commit": "", "by": "", "closed": [], "evidence": ""});
        let suites = [suite("tests", 0, 0, false), suite("findings", 732, 373, false)];
        assert_eq!(of(json!({"suites": suites, "fixes": [fix, fix]})), "732 → 373 findings, 2 fixes staged, $0.00");
        assert_eq!(of(json!({"suites": [suite("tests", 0, 0, false)]})), "415 passing tests");
    }

    #[test]
    fn a_broken_suite_never_reads_as_progress() {
        assert_eq!(of(json!({"suites": [suite("findings", 732, 0, true)]})), "1 suite broken");
        assert_eq!(of(json!({})), "nothing measured");
    }
}
