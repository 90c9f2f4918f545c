//! Turns a finding whose reproducer fails into a gap, with the tree on which it failed as its trap.

use anyhow::Result;

use crate::{
    cycle::Cycle,
    gate::Author,
    host::git::Content,
    model::{
        claim::Status,
        ids::ClaimId,
        text::clip,
        verdict::{GateResult, Verdict},
    },
    probe::{Known, Selection},
    store::{
        amend::{Amendment, Writes},
        ledger::Entry,
        receipts::Fact,
        review::{Finding, reproducer_path},
        source::Files,
    },
};

/// Whether the finding is on a gap that came of a finding on a gap that came of a finding.
pub fn is_too_deep(cycle: &Cycle, finding: &Finding) -> bool {
    let origin = |gap: &ClaimId| {
        let mut findings = cycle.state.memory.reviews.values().flat_map(|review| &review.findings);
        findings.find(|finding| finding.gap.as_ref() == Some(gap)).map(|finding| &finding.claim)
    };
    origin(&finding.claim).and_then(origin).is_some()
}

/// The new gap, or what is wrong with the script.
pub fn open_gap(cycle: &mut Cycle, finding: &Finding, script: &str) -> Result<Result<ClaimId, String>> {
    let Cycle { staging, state, .. } = cycle;
    let (repo, bench, rules) = (staging.judge.repo(), staging.judge.bench, staging.tip.subject.rules.clone());
    let (id, probe) = (ClaimId::new(format!("audit-{}", finding.id)), reproducer_path(&finding.id));
    let Some(audited) = rules.claims.get(&finding.claim).filter(|_| !rules.claims.contains_key(&id)) else {
        return Ok(Err("has no place in the ledger".into()));
    };
    let entry = Entry {
        id: id.to_string(),
        title: format!("No longer so in {}: {}", finding.path, clip(&finding.problem, 200)),
        status: Some(Status::Open),
        severity: Some(audited.severity),
        probe: Some(probe.clone()),
        observed: Some(format!("RED on the fix of {}, with a probe that its auditor wrote", audited.id)),
        ..Entry::default()
    };
    let file = (format!("{}/{probe}", rules.suite_dir(&audited.suite)), Content::Bytes(format!("{script}\n").into()));
    let tree = repo.write(&staging.tip.subject.tree, [file])?;
    let books = rules.amend(Files::Tree(repo, &tree), &[Amendment::new(&audited.suite, entry)])?;
    let message = format!("Open {id}\n\nThe audit of {} gave a reproducer that fails.\n", audited.id);
    let subject =
        staging.subject(&repo.commit(&books.onto_tree(repo, &tree)?, &[staging.tip_commit()?], &message)?)?;

    let claim = subject.rules.claims[&id].clone();
    for _ in 0..=rules.config.limits.reruns {
        match bench.afresh(&subject, &Selection::of([&claim]))?.verdict(&claim).unwrap_or(Verdict::Broken) {
            Verdict::Red => {}
            verdict => return Ok(Err(format!("is {verdict}, not RED"))),
        }
    }
    // It is a new file, so it must disturb no linter.
    let judgement = staging.judge.gate().judge(&mut staging.tip, subject, Author::Loop, None)?;
    if judgement.result() != GateResult::Pass {
        return Ok(Err("does not pass the gate".into()));
    }
    let head: Known = judgement.head;
    let (tree, detail) = (head.subject.tree.clone(), finding.to_string());
    staging.commit(head, Writes::default(), &message)?;
    state.memory.record(&id).red = Some(state.keep(&tree)?);
    state.attest(Fact::Verdict { claim: id.clone(), tree, verdict: Verdict::Red, detail });
    staging.judge.seen_red = state.memory.seen_red();
    Ok(Ok(id))
}
