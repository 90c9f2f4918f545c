//! What each objection costs the score.

use std::collections::HashSet;

use super::compare::Tally;
use crate::{
    model::{
        claim::Severity,
        objection::Objection,
        rule::Rule,
        score::{Debt, Dimension},
    },
    probe::Known,
    store::rules::Rules,
};

pub fn of(tally: &Tally, head: &Known) -> Vec<Debt> {
    let objections = tally.worse.iter().chain(&tally.holds).chain(&tally.blemishes);
    // A claim owes once in each dimension, however many of its tests fail.
    let mut owing = HashSet::new();
    let mut debts: Vec<_> = objections.map(|objection| owed(objection, head.rules())).collect();
    debts.retain(|debt| debt.claim.is_none() || owing.insert((debt.dimension as u8, debt.claim.clone())));
    debts.extend(tally.debts.iter().cloned());
    debts.extend(head.matrix.flaky().iter().map(|id| {
        let claim = head.rules().claims.get(id.as_str());
        let severity = claim.map_or(Severity::Feature, |claim| claim.severity);
        let debt = Debt::new(
            Dimension::Viability,
            severity,
            format!("{id} is flaky"),
            "Make it give one verdict for one tree.",
        );
        debt.halved().about(claim.map(|claim| &claim.id))
    }));
    debts
}

pub fn owed(objection: &Objection, rules: &Rules) -> Debt {
    let dimension = match objection.rule {
        Rule::HardPath | Rule::SecurityTradeoff | Rule::RulesLoosened | Rule::Secret | Rule::EscapingLink => {
            Dimension::Security
        }
        Rule::Suppression | Rule::Census | Rule::TestsLost | Rule::UnprovenClose | Rule::DeletedCode => {
            Dimension::Evidence
        }
        rule if rule.is_tampering() => Dimension::Evidence,
        _ => Dimension::Viability,
    };
    // With no claim to go by, these weigh as a findings claim would, and the rest as a test claim.
    let usual = if matches!(objection.rule, Rule::FindingsRose | Rule::Suppression) {
        Severity::Friction
    } else {
        Severity::Feature
    };
    let severity = objection.claim.as_ref().and_then(|id| rules.claims.get(id)).map_or(usual, |claim| claim.severity);
    Debt::new(dimension, severity, &objection.message, objection.rule.remedy()).about(objection.claim.as_ref())
}
