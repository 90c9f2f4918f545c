//! Holds the short cuts to account: compares cached verdicts, and those from `inputs` alone, with
//! what the whole tree gives afresh.

use anyhow::Result;

use super::{
    Bench, Known, Selection, locked,
    sitting::{Scopes, Sitting},
};
use crate::{
    model::{
        check::{Check, Distrust},
        matrix::Matrix,
    },
    store::rules::Rules,
};

impl Bench<'_> {
    /// Makes these verdicts first-hand ones. A short cut that disagrees is noted, and not taken again.
    pub fn verify(&self, Known { subject, matrix }: &mut Known, selection: &Selection) -> Result<()> {
        let checks = selection.checks(&subject.rules);
        let doubted: Vec<_> = checks.iter().filter(|check| matrix.second_hand.contains(check)).cloned().collect();
        let has_inputs = checks.iter().any(|check| super::scope::declared(check, &subject.rules).is_some());
        let cache = self.cache.as_ref().filter(|cache| !checks.is_empty() && (has_inputs || !cache.is_empty()));
        if doubted.is_empty() && !has_inputs && cache.is_none() {
            return Ok(());
        }
        let sitting = Sitting::begin(self, subject)?;
        let scopes = self.scopes(&sitting, &checks)?;
        let (mut fresh, flaky) = (sitting.run(&doubted, &Scopes::new())?, matrix.flaky());
        fresh.quarantine(|id| flaky.contains(id));
        let mut claimed: Vec<_> = doubted.iter().map(|check| (check.clone(), matrix.take(check))).collect();
        matrix.extend(fresh);

        let keyed = cache.map(|cache| cache.keyed(&sitting, &checks, &scopes)).transpose()?.flatten();
        let kept = keyed.as_ref().map(|keyed| keyed.find()).unwrap_or_default();
        let is_doubted: std::collections::HashSet<_> = doubted.iter().collect();
        let is_unseen =
            |check: &&Check| scopes.contains_key(check) && !kept.contains_key(check) && !is_doubted.contains(check);
        let unseen: Vec<_> = checks.iter().filter(is_unseen).cloned().collect();
        let mut seen = keyed.as_ref().map_or_else(|| sitting.run(&unseen, &scopes), |keyed| keyed.run(&unseen))?;
        claimed.extend(unseen.into_iter().map(|check| (seen.take(&check), check)).map(|(part, check)| (check, part)));
        claimed.extend(kept.into_iter().chain(keyed.iter().flat_map(|keyed| keyed.find_others())));

        claimed.retain(|(check, part)| part.difference(matrix, check).is_some());
        claimed.sort_by(|a, b| a.0.cmp(&b.0));
        claimed.dedup_by(|a, b| a.0 == b.0);
        keyed.iter().try_for_each(|keyed| keyed.withdraw(claimed.iter().map(|(check, _)| check)))?;
        self.explain(&sitting, &scopes, matrix, claimed)
    }

    /// What [`verify`](Self::verify) has found, for the report.
    pub fn disagreements(&self) -> Vec<String> {
        locked(&self.disagreements).iter().cloned().collect()
    }

    /// One more run each way tells `inputs` that are too few from a stale verdict, and both from a flake.
    fn explain(&self, sitting: &Sitting, scopes: &Scopes, matrix: &Matrix, wrong: Vec<(Check, Matrix)>) -> Result<()> {
        let scoped: Vec<_> =
            wrong.iter().map(|(check, _)| check).filter(|check| scopes.contains_key(check)).cloned().collect();
        let (alone, whole) = (sitting.run(&scoped, scopes)?, sitting.run(&scoped, &Scopes::new())?);
        for (check, part) in wrong.into_iter().filter(|(check, _)| whole.difference(matrix, check).is_none()) {
            let (note, inputs) = if let Some((alone, whole)) = alone.difference(matrix, &check) {
                let note = format!(
                    "The `inputs` of {check} leave out a file that matters: they give {alone}, and the whole tree gives {whole}."
                );
                (note, inputs(&check, &sitting.subject.rules))
            } else if let Some((kept, now)) = part.difference(matrix, &check) {
                let note = format!(
                    "The cached verdict of {check} disagrees, and was dropped: it was {kept}, and a new run gives {now}."
                );
                (note, None)
            } else {
                continue;
            };
            self.distrust([Distrust { check, inputs }]);
            if locked(&self.disagreements).insert(note.clone()) {
                self.progress.say(&note);
            }
        }
        Ok(())
    }
}

/// Whether the check still has `inputs` that proved too few. That they agree today does not make them enough.
pub fn is_still_short(distrust: &Distrust, rules: &Rules) -> bool {
    distrust.inputs.is_some() && distrust.inputs == inputs(&distrust.check, rules)
}

fn inputs(check: &Check, rules: &Rules) -> Option<Vec<String>> {
    super::scope::declared(check, rules).map(|(_, inputs)| inputs.patterns().to_vec())
}
