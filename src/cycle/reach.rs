//! Guesses which gaps' fixes would touch the same files, so that lanes can keep them apart.

use std::collections::BTreeSet;

use crate::model::{claim::Claim, matrix::Matrix};

/// How the paths start that a claim is about. Tests stand for the code that they share with their class or file.
pub struct Reach(BTreeSet<String>);

impl Reach {
    pub fn of(claim: &Claim, matrix: &Matrix) -> Self {
        let mut starts: BTreeSet<&str> = claim.inputs.starts().collect();
        if let Some(run) = matrix.measured(&claim.suite) {
            starts.extend(run.findings_of(claim).into_iter().map(|finding| finding.place.path.as_str()));
            starts.extend(run.cases_of(claim).into_iter().filter_map(|case| case.id.split("::").next()));
        }
        Self(starts.into_iter().map(str::to_owned).collect())
    }

    pub fn meets(&self, other: &Self) -> bool {
        let covers = |one: &Self, other: &Self| {
            one.0.iter().any(|start| other.0.range(start.clone()..).next().is_some_and(|path| path.starts_with(start)))
        };
        covers(self, other) || covers(other, self)
    }
}

/// Deals gaps evenly to the jobs of a matrix. Those that meet go to one job, where each builds on the last.
pub fn hands<'c>(gaps: &[&'c Claim], matrix: &Matrix, count: usize) -> Vec<Vec<&'c Claim>> {
    let most = gaps.len().div_ceil(count);
    let mut hands: Vec<Vec<(&Claim, Reach)>> = (0..count).map(|_| Vec::new()).collect();
    for &gap in gaps {
        let reach = Reach::of(gap, matrix);
        let open = hands.iter_mut().filter(|hand| hand.len() < most);
        if let Some(hand) = open.min_by_key(|hand| (!hand.iter().any(|(_, other)| other.meets(&reach)), hand.len())) {
            hand.push((gap, reach));
        }
    }
    hands
        .into_iter()
        .filter(|hand| !hand.is_empty())
        .map(|hand| hand.into_iter().map(|(gap, _)| gap).collect())
        .collect()
}
