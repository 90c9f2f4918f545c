//! What panels and audits leave owing on the staging branch.

use serde_json::{Value, json};

use super::*;
use crate::{
    gate::{
        summary::staging_score,
        weakness::{Cure, works},
    },
    host::git::Commit,
    model::{
        ids::{CommitId, Digest},
        objection::Held,
        score::Dimension,
    },
    store::{
        fixes::Message,
        state::{HeldChange, Memory},
    },
};

const ALONE: &str = "agents: {main: {command: m}}";
const AUDITED: &str = "agents: {main: {command: m}, other: {command: o, roles: [auditor, expert, arbiter]}}";

/// A branch with one fix of `A`, and a state with this review of it.
fn fixed(by: &str, review: Value) -> ([Commit; 1], Memory) {
    let (claim, fingerprint) = (&ClaimId::new("A"), &Digest::of(["fix"]));
    let message = Message { claim, title: "Title", by, closed: &[], evidence: "less", fingerprint }.to_string();
    let commit = Commit { id: CommitId::new("c"), tree: TreeId::new("t"), parents: Vec::new(), message, is_ours: true };
    let mut memory = Memory::default();
    memory.reviews.insert(fingerprint.clone(), serde_json::from_value(review).unwrap());
    ([commit], memory)
}

fn staged(agents: &str) -> Side {
    configured(agents).claim("A closed, severity: headline").claim("OPEN open").claim("DONE closed")
}

fn finding(kind: &str, gap: Option<&str>, cleared_by: Option<&str>) -> Value {
    let finding = json!({
        "id": "1", "claim": "A", "kind": kind, "path": "a", "line": 1, "problem": "Bad.", "gap": gap, "cleared_by": cleared_by
    });
    json!({"audited_by": "other", "findings": [finding]})
}

#[test]
fn each_weakness_has_its_debt_and_its_cure() {
    let alerts = |level| json!([{"rule": "r", "level": level, "detail": "d"}]);
    let (unaudited, stuck) = ("convergence-quality 80 Audit", "convergence-quality 80 Person");
    for (agents, review, expected) in [
        (ALONE, json!({}), ""),
        (AUDITED, json!({}), unaudited),
        (AUDITED, json!({"audit_faults": ["one"]}), unaudited),
        (AUDITED, json!({"audit_faults": ["one", "two"]}), stuck),
        (AUDITED, json!({"seats": ["other"]}), stuck),
        (AUDITED, json!({"approved_by": "a", "question": "q"}), ""),
        (AUDITED, json!({"audited_by": "other", "alerts": alerts("HIGH")}), ""),
        (AUDITED, json!({"alerts": alerts("HIGH")}), &format!("{unaudited}, {unaudited}")),
        (ALONE, json!({"alerts": alerts("HIGH")}), stuck),
        (ALONE, json!({"alerts": alerts("MEDIUM")}), "convergence-quality 2 Person"),
        (ALONE, json!({"alerts": alerts("LOW")}), ""),
        (ALONE, json!({"panel_fault": "f"}), stuck),
        (ALONE, json!({"question": "q"}), "security 80 Hard"),
        (ALONE, json!({"risk": "r"}), "residual-risk 40 Person"),
        (ALONE, finding("docs", None, None), "usability 80 Change A"),
        (ALONE, finding("docs", None, Some("other")), ""),
        (ALONE, finding("security", Some("OPEN"), Some("other")), "security 80 Change OPEN"),
        (ALONE, finding("docs", Some("DONE"), None), ""),
        (ALONE, finding("docs", Some("GONE"), None), "usability 80 Change A"),
    ] {
        let (commits, memory) = fixed("agent main", review.clone());
        let found = works(&commits, &memory)[0].weaknesses(staged(agents).0.rules()).into_iter().map(|weakness| {
            let cure = match weakness.cure {
                Cure::Change(id) => format!("Change {id}"),
                cure => format!("{cure:?}"),
            };
            format!("{} {} {cure}", weakness.debt.dimension, weakness.debt.points)
        });
        assert_eq!(Vec::from_iter(found).join(", "), expected, "{review}");
    }
}

#[test]
fn a_remedy_names_the_claim_to_work_on() {
    for (gap, expected) in [(None, "Have an agent rework it, "), (Some("OPEN"), "Close OPEN, ")] {
        let (commits, memory) = fixed("agent main", finding("docs", gap, None));
        let remedy = works(&commits, &memory)[0].weaknesses(staged(ALONE).0.rules()).remove(0).debt.remedy;
        assert!(remedy.starts_with(expected), "{remedy}");
    }
}

#[test]
fn the_commit_says_whose_work_it_is() {
    let seats = |by| {
        let (commits, memory) = fixed(by, json!({"seats": ["other", "main"]}));
        Vec::from_iter(works(&commits, &memory).into_iter().flat_map(|work| work.review.seats))
    };
    assert_eq!(seats("agent main"), ["main", "other"]);
    assert_eq!(seats("fix command"), [""; 0]);
}

#[test]
fn an_approved_fix_awaits_no_audit() {
    let (commits, memory) = fixed("agent main", json!({"approved_by": "a"}));
    assert!(!works(&commits, &memory)[0].awaits_audit(&config(AUDITED)));
}

#[test]
fn the_branchs_score_counts_weaknesses_and_held_changes() {
    let judgement = summary::judged(Tally::default(), staged(AUDITED));
    let (commits, mut memory) = fixed("agent main", json!({"audited_by": "other", "risk": "r"}));
    let score = staging_score(&judgement, &commits, &memory);
    assert_eq!((score.value, score.dimensions[&Dimension::Usability]), (0.5, Some(1.0)));

    let held = HeldChange { claim: ClaimId::new("OPEN"), by: String::new(), argument: None, held: Held::new(vec![]) };
    memory.held.insert(Digest::of(["held"]), held);
    let score = staging_score(&judgement, &[], &memory);
    assert_eq!((score.binding, score.dimensions[&Dimension::Usability]), (Some(Dimension::Security), None));
}
