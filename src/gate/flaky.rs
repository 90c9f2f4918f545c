//! Reruns, which expose verdicts and test names that change on one and the same tree.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use crate::{
    model::{
        matrix::{Matrix, Measured, SuiteRun, stem},
        reading::Outcome,
        verdict::Verdict,
    },
    probe::{Bench, Known, Parts, Selection},
};

/// Measures these parts again, and marks what comes out differently.
pub fn rerun(bench: &Bench, known: &mut Known, parts: Parts) -> Result<()> {
    let again = bench.repeat(known, &Selection::Only(parts))?;
    absorb(&mut known.matrix, again);
    Ok(())
}

/// The same for a base. A flake there excuses a change, so a run that gives no verdict shows nothing.
pub fn rerun_base(bench: &Bench, base: &mut Known, parts: Parts) -> Result<()> {
    let mut again = bench.repeat(base, &Selection::Only(parts))?;
    again.suites.retain(|_, run| run.measured().is_some());
    again.probes.retain(|_, probe| probe.run.has_verdict());
    again.harnesses.values_mut().for_each(|runs| runs.retain(|_, run| run.has_verdict()));
    absorb(&mut base.matrix, again);
    Ok(())
}

/// Marks what differs between two matrices of one tree.
pub fn absorb(matrix: &mut Matrix, again: Matrix) {
    for (name, second) in again.suites {
        match (matrix.suites.get_mut(&name), second) {
            (Some(SuiteRun::Read(first)), SuiteRun::Read(second)) => absorb_cases(first, &second),
            // A suite that only sometimes runs to its end is no evidence.
            (Some(first @ SuiteRun::Read(_)), unread) => *first = unread,
            _ => {}
        }
    }
    for (id, second) in again.probes {
        if let Some(first) = matrix.probes.get_mut(&id).filter(|first| first.run.verdict != second.run.verdict) {
            first.mark_flaky();
        }
    }
    for (suite, runs) in again.harnesses {
        for (line, first) in matrix.harnesses.get_mut(&suite).into_iter().flatten() {
            if runs.get(line).is_some_and(|second| second.verdict != first.verdict) {
                first.verdict = Verdict::Flaky;
            }
        }
    }
}

fn absorb_cases(first: &mut Measured, second: &Measured) {
    let outcomes = |run: &Measured, name: &dyn Fn(&str) -> String| {
        let mut outcomes: BTreeMap<String, Vec<Outcome>> = BTreeMap::new();
        run.reading().cases().iter().for_each(|case| outcomes.entry(name(&case.id)).or_default().push(case.outcome));
        outcomes.values_mut().for_each(|outcomes| outcomes.sort());
        outcomes
    };
    let ids = |run: &Measured| run.reading().cases().iter().map(|case| case.id.clone()).collect::<BTreeSet<_>>();
    let renamed: Vec<_> = ids(first).symmetric_difference(&ids(second)).map(|id| stem(id)).collect();
    first.unstable.extend(renamed);
    let unstable = first.unstable.clone();
    let name = |id: &str| Some(stem(id)).filter(|stem| unstable.contains(stem)).unwrap_or_else(|| id.to_owned());
    let (one, other) = (outcomes(first, &name), outcomes(second, &name));
    first.mark_flaky(|id| one.get(&name(id)) != other.get(&name(id)));
}
