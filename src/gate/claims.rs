//! Claim by claim: what held must hold, and what gave a verdict must give one.

use std::collections::HashSet;

use super::compare::{Comparison, Tally, no_verdict};
use crate::model::{
    claim::{Claim, Status},
    matrix::ProbeRun,
    objection::Objection,
    rule::Rule,
    score::{Debt, Dimension},
    verdict::Verdict,
};

pub fn compare(sides: Comparison, tally: &mut Tally) {
    let named: HashSet<_> = tally.worse.iter().filter_map(|objection| objection.claim.clone()).collect();
    for claim in sides.head.rules().claims.values() {
        let Some(now) = sides.head.matrix.standing(claim) else { continue };
        let old = sides.base.and_then(|base| base.rules().claims.get(&claim.id));
        let was = sides.base.zip(old).and_then(|(base, old)| base.matrix.verdict(old));
        let probe = sides.head.matrix.probes.get(&claim.id);
        // Whoever closes a claim answers for it separately.
        let is_guarded = claim.status == Status::Closed
            && (sides.base.is_none() || old.is_some_and(|old| old.status == Status::Closed));
        match now.verdict {
            Verdict::Red
                if (is_guarded || (probe.is_some() && was == Some(Verdict::Green))) && !named.contains(&claim.id) =>
            {
                let message = format!("{} is RED: {}. {}", claim.id, claim.title, now.detail);
                let objection = Objection::new(Rule::ClaimRegressed, message.trim_end()).about(&claim.id);
                let is_inherited = was == Some(Verdict::Red);
                tally.fault(objection.showing(probe.map_or("", |probe| &probe.run.output)), is_inherited);
                if !is_inherited
                    && sides.head.matrix.measured(&claim.suite).is_none_or(|run| run.findings_of(claim).is_empty())
                {
                    tally.losses.add(claim);
                }
            }
            Verdict::Green if was == Some(Verdict::Red) => {
                tally.better.push(format!("{} is now GREEN: {}", claim.id, claim.title));
                tally.gains.claims.extend(probe.map(|_| claim.id.clone()));
            }
            // With a base, the census accounts for a claim whose tests are gone or skipped.
            Verdict::Broken | Verdict::Skip
                if probe.is_none() && sides.head.matrix.measured(&claim.suite).is_some() =>
            {
                let is_waived = now.verdict == Verdict::Skip && claim.oracle_waiver.is_some();
                if !is_waived && matches!(claim.status, Status::Open | Status::Closed) {
                    let rule = if now.verdict == Verdict::Skip { Rule::Skipped } else { Rule::Broken };
                    let message = format!("{} is {}: {}", claim.id, now.verdict, now.detail);
                    let is_as_at_base = old.is_some_and(|old| old.probe == claim.probe);
                    if !is_as_at_base || was != Some(Verdict::Red) {
                        tally.fault(Objection::new(rule, message).about(&claim.id), is_as_at_base);
                    }
                }
            }
            _ => {}
        }
        if let Some(probe) = probe {
            script(sides, claim, probe, was, tally);
        }
    }
}

fn script(sides: Comparison, claim: &Claim, probe: &ProbeRun, was: Option<Verdict>, tally: &mut Tally) {
    let verdict = probe.run.verdict;
    match &claim.oracle_waiver {
        // A model's change may not take away the oracle and so hide behind the waiver.
        Some(waiver) if verdict == Verdict::Skip && (was == Some(Verdict::Skip) || !sides.is_strict) => {
            let source = format!("{} is skipped under its waiver: {waiver}", claim.id);
            let debt = Debt::new(Dimension::Viability, claim.severity, source, "Run it where its oracle is available.");
            tally.debts.extend((was != Some(Verdict::Skip)).then(|| debt.halved().about(Some(&claim.id))));
        }
        _ if matches!(verdict, Verdict::Skip | Verdict::Broken | Verdict::Stale) => {
            tally.fault(no_verdict(claim.id.as_str(), &probe.run).about(&claim.id), was == Some(verdict));
        }
        _ => {}
    }
    let before = sides.base.and_then(|base| base.matrix.probes.get(&claim.id));
    for (name, run) in probe.escaped_traps() {
        let is_inherited = before.is_some_and(|before| before.escaped_traps().any(|(old, _)| old == name));
        let message = format!("the probe of {} is {} on its trap `{name}`", claim.id, run.verdict);
        tally.fault(Objection::new(Rule::TrapEscaped, message).about(&claim.id).showing(&run.output), is_inherited);
    }
}
