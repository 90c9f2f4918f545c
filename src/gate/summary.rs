//! Turns a judgement, and what the state remembers, into a report.

use anyhow::Result;

use super::{Judgement, census, findings, weakness};
use crate::{
    host::git::{Commit, Repo},
    model::{
        claim::Claim,
        ids::{ClaimId, CommitId},
        matrix::{Matrix, Measured, SuiteRun},
        reading::{Case, Counts, Finding, Outcome},
        report::{AttemptRow, ClaimRow, Report, SuiteKind, SuiteRow},
        score::{Debt, Dimension, Score},
        verdict::Verdict,
    },
    probe::Known,
    store::{
        fixes,
        rules::Rules,
        state::{Attempt, Memory},
    },
};

pub fn report(judgement: &Judgement, base: Option<&Known>, memory: &Memory) -> Report {
    let Known { subject, matrix } = &judgement.head;
    let unstable = matrix.suites.values().filter_map(SuiteRun::measured).flat_map(|run| &run.unstable);
    Report {
        result: judgement.result(),
        base: base.and_then(|base| base.subject.near.clone()),
        suites: suite_rows(&subject.rules, matrix, base),
        claims: claim_rows(&subject.rules, matrix, memory),
        worse: judgement.worse.clone(),
        held: judgement.held(),
        better: judgement.better.clone(),
        inherited: judgement.inherited.clone(),
        flaky: matrix.flaky().into_iter().collect(),
        score: Some(score(judgement, Vec::new(), &[])),
        notes: unstable
            .map(|stem| format!("The name of {stem} differs from run to run, so its cases are only counted."))
            .collect(),
        ..Report::default()
    }
}

fn score(judgement: &Judgement, more: Vec<Debt>, reviewed: &[Dimension]) -> Score {
    let measured = [&[Dimension::Viability, Dimension::Evidence, Dimension::Security], reviewed].concat();
    let is_tampered = judgement.worse.iter().any(|objection| objection.rule.is_tampering());
    Score::derive(
        [judgement.debts.clone(), more].concat(),
        &measured,
        is_tampered,
        judgement.head.rules().config.threshold,
    )
}

/// Adds the loop's side of the story to a report on the staging branch.
pub fn add_staging(
    report: &mut Report,
    judgement: &Judgement,
    repo: &Repo,
    tip: &CommitId,
    memory: &Memory,
) -> Result<()> {
    let rules = judgement.head.rules();
    let commits = report.base.as_ref().map(|base| repo.commits_between(base, tip)).transpose()?.unwrap_or_default();
    let gaps = rules.claims.values().filter(|claim| claim.is_gap());
    report.head = Some(tip.clone());
    report.fixes = fixes::standing(&commits).map(|(_, fix)| fix).collect();
    report.refused = gaps.filter_map(|claim| memory.claims.get(&claim.id)?.refusal.clone()).collect();
    report.tickets.clone_from(&memory.tickets);
    report.history.clone_from(&memory.history);
    report.spend = memory.spend;
    let fixed: std::collections::HashSet<_> = report.fixes.iter().map(|fix| &fix.claim).collect();
    let row = |it: &Attempt| AttemptRow {
        by: it.by.clone(),
        ending: it.ending.to_string(),
        observed: [&it.observed[..], &it.skills].concat(),
    };
    let is_current = |id: &ClaimId| fixed.contains(id) || rules.claims.get(id).is_some_and(Claim::is_gap);
    let records = memory.claims.iter().filter(|(id, record)| !record.attempts.is_empty() && is_current(id));
    report.attempts = records.map(|(id, record)| (id.clone(), record.attempts.iter().map(row).collect())).collect();
    report.score = Some(staging_score(judgement, &commits, memory));
    Ok(())
}

/// The gate's debts, with those that the state knows of the branch's commits.
pub fn staging_score(judgement: &Judgement, commits: &[Commit], memory: &Memory) -> Score {
    let (rules, works) = (judgement.head.rules(), weakness::works(commits, memory));
    let waiting = memory.held.iter().filter_map(|(digest, change)| {
        let claim = rules.claims.get(&change.claim)?;
        let source = format!("a change for {} waits for a person", claim.id);
        Some(
            Debt::new(Dimension::Security, claim.severity, source, &format!("Approve or reject {digest}."))
                .about(Some(&claim.id)),
        )
    });
    let owed = works.iter().flat_map(|work| work.weaknesses(rules)).map(|weakness| weakness.debt);
    let is_audited = works.iter().any(|work| work.review.audited_by.is_some());
    let reviewed = [Dimension::Usability, Dimension::ConvergenceQuality, Dimension::ResidualRisk];
    score(judgement, waiting.chain(owed).collect(), if is_audited { &reviewed } else { &[] })
}

pub fn suite_rows(rules: &Rules, matrix: &Matrix, base: Option<&Known>) -> Vec<SuiteRow> {
    let counts = |name: &str, rules: &Rules, matrix: &Matrix| {
        let mut counts =
            matrix.suites.get(name).map_or(Some(Counts::default()), |run| Some(run.measured()?.reading().counts()))?;
        let scripted = rules.claims.values().filter(|claim| claim.suite == name && !matrix.suites.contains_key(name));
        scripted.filter_map(|claim| matrix.probes.get(&claim.id)).for_each(|probe| match probe.run.verdict {
            Verdict::Green => counts.add(Outcome::Passed),
            Verdict::Skip => counts.add(Outcome::Skipped),
            Verdict::Flaky => counts.add(Outcome::Flaky),
            Verdict::Red | Verdict::Broken | Verdict::Stale => counts.add(Outcome::Failed),
        });
        Some(counts)
    };
    let row = |(name, suite): (&String, &crate::store::config::Suite)| {
        let reason = match matrix.suites.get(name) {
            Some(SuiteRun::Unread(run)) => Some(run.detail()),
            _ => None,
        };
        SuiteRow {
            name: name.clone(),
            kind: match suite.report {
                None => SuiteKind::Probes,
                Some(format) if format.has_tests() => SuiteKind::Tests,
                Some(_) => SuiteKind::Findings,
            },
            broken: reason.is_some(),
            reason,
            counts: counts(name, rules, matrix).unwrap_or_default(),
            before: base
                .filter(|base| base.rules().config.suites.contains_key(name))
                .and_then(|base| counts(name, base.rules(), &base.matrix)),
        }
    };
    rules.config.suites.iter().map(row).collect()
}

pub fn claim_rows(rules: &Rules, matrix: &Matrix, memory: &Memory) -> Vec<ClaimRow> {
    let row = |claim: &Claim| {
        let (standing, record) = (matrix.standing(claim), memory.claims.get(&claim.id));
        ClaimRow {
            id: claim.id.clone(),
            suite: claim.suite.clone(),
            title: claim.title.clone(),
            status: claim.status,
            severity: claim.severity,
            verdict: standing.as_ref().map(|standing| standing.verdict),
            detail: standing.map(|standing| standing.detail).unwrap_or_default(),
            attempts: record.map_or(0, |record| record.attempts.len().saturating_sub(record.forgiven)),
            parked: claim.is_gap() && record.is_some_and(|record| record.parked.is_some()),
        }
    };
    rules.claims.values().map(row).collect()
}

/// The failing tests and the findings of a suite that no claim expects.
pub fn unclaimed<'a>(suite: &str, run: &'a Measured, rules: &'a Rules) -> (Vec<&'a Case>, Vec<&'a Finding>) {
    let owners = census::owners(suite, run, rules);
    let is_unclaimed = |case: &&Case| !owners.get(case.id.as_str()).is_some_and(|claim| claim.expects_red());
    let failing = run.reading().cases().iter().filter(|case| case.outcome == Outcome::Failed);
    (failing.filter(is_unclaimed).collect(), findings::unclaimed(suite, run, rules).collect())
}
