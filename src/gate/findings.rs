//! No rule's count may rise in any file. Tools give findings no identity and lines shift, so only
//! counts are compared.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::compare::{Comparison, Tally};
use crate::{
    model::{
        claim::Severity,
        matrix::Measured,
        objection::Objection,
        reading::Finding,
        rule::Rule,
        score::{Debt, Dimension},
        text::count,
    },
    store::rules::Rules,
};

pub fn compare(sides: Comparison, suite: &str, before: Option<&Measured>, after: &Measured, tally: &mut Tally) {
    let Some(before) = before else {
        let objection = |finding: &Finding| {
            let message = format!("no open claim covers {}: {}", finding.rule, finding.message);
            Objection::new(Rule::UnclaimedFailure, message).at(&finding.place.path, finding.place.line)
        };
        return tally.worse.extend(unclaimed(suite, after, sides.head.rules()).map(objection));
    };
    let renames: HashMap<_, _> = sides.change.renames.iter().map(|(old, new)| (old, new)).collect();
    let mut groups: BTreeMap<_, (Vec<_>, Vec<_>)> = BTreeMap::new();
    for finding in before.reading().findings() {
        let path = renames.get(&finding.place.path).copied().unwrap_or(&finding.place.path);
        groups.entry((&finding.rule, path)).or_default().0.push(finding);
    }
    for finding in after.reading().findings() {
        groups.entry((&finding.rule, &finding.place.path)).or_default().1.push(finding);
    }
    let lines =
        sides.change.files.iter().flat_map(|file| file.added.iter().map(move |line| (&file.path, Some(line.number))));
    let added: HashSet<_> = lines.collect();
    let mut fewer = 0;
    for ((rule, path), (old, mut new)) in groups {
        fewer += old.len().saturating_sub(new.len());
        if new.len() <= old.len() {
            continue;
        }
        // Point at the likeliest: on a changed line, or with a message that the base did not have.
        let known: HashSet<_> = old.iter().map(|finding| &finding.message).collect();
        new.sort_by_key(|finding| (!added.contains(&(path, finding.place.line)), known.contains(&finding.message)));
        for finding in &new[..new.len() - old.len()] {
            let message =
                format!("{rule} findings in {path} rose from {} to {}: {}", old.len(), new.len(), finding.message);
            if finding.security {
                tally.debts.push(Debt::new(
                    Dimension::Security,
                    Severity::Feature,
                    &message,
                    Rule::FindingsRose.remedy(),
                ));
            }
            tally.worse.push(Objection::new(Rule::FindingsRose, message).at(path, finding.place.line));
        }
    }
    tally.better.extend((fewer > 0).then(|| format!("{suite}: {} fixed", count(fewer, "finding"))));
}

/// The findings that no claim expects.
pub fn unclaimed<'a>(suite: &str, run: &'a Measured, rules: &Rules) -> impl Iterator<Item = &'a Finding> + use<'a> {
    let claims = rules.claims.values().filter(|claim| claim.suite == suite && claim.expects_red());
    let claimed: HashSet<_> = claims.flat_map(|claim| run.findings_of(claim)).map(std::ptr::from_ref).collect();
    run.reading().findings().iter().filter(move |&finding| !claimed.contains(&std::ptr::from_ref(finding)))
}
