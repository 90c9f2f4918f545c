//! `baseline`: measures the working tree once, and writes what it saw into the ledger.

use std::{collections::HashSet, sync::Arc};

use anyhow::Result;

use super::reconcile::reconcile;
use crate::{
    gate::{proof::may_close, summary},
    model::{
        claim::{Claim, Status},
        ids::ClaimId,
        matrix::{Matrix, SuiteRun},
        objection::Objection,
        report::Report,
        rule::Rule,
        text::{count, one_line},
        verdict::{GateResult, Verdict},
    },
    probe::{Bench, Known, Selection, Subject},
    render::progress::Progress,
    store::{
        amend::Amendment,
        ledger::{Entry, Ledger},
        problem::Invalid,
        project::Project,
        prose,
        rules::Rules,
        source::Files,
        state::State,
    },
};

pub fn run(project: &Project, progress: &Progress) -> Result<Report> {
    let repo = &project.repo;
    let (tree, on_record) = project.snapshot()?;
    let mut report = Report::default();
    let (drafts, with_drafts) = read_drafts(project, &on_record, &mut report)?;
    let bench = Bench::open(project, "head", progress)?;
    let subject = Subject { tree, near: repo.resolve("HEAD"), rules: Arc::new(with_drafts) };
    let matrix = bench.measure(&subject, &Selection::All)?;

    // Drafts go in first, so that the failures that they cover are not claimed a second time.
    let mut amendments = promotions(&drafts, &on_record, &subject.rules, &matrix, &mut report)?;
    let amended = |amendments: &[Amendment]| -> Result<Subject> {
        let tree = on_record.amend(Files::Tree(repo, &subject.tree), amendments)?.onto_tree(repo, &subject.tree)?;
        let rules = Rules::load_with(Files::Tree(repo, &tree), &project.prefix, on_record.config.clone())?;
        Ok(Subject { tree, near: subject.near.clone(), rules: Arc::new(rules) })
    };
    let promoted: HashSet<_> = amendments.iter().map(|amendment| amendment.entry.id.clone()).collect();
    let known = Known { subject: amended(&amendments)?, matrix };
    let memory = State::open(repo)?.memory;
    let done = reconcile(&bench, &known, &memory)?;
    amendments.extend(done.amendments);
    let rules = amended(&amendments)?.rules;

    // The files are read again, since a person may have edited them while the suites ran.
    let on_disk = project.rules()?;
    amendments.extend(drifted(project, &on_disk, &amendments)?);
    let mut writes = on_disk.amend(project.disk(), &amendments)?;
    for suite in on_disk.config.suites.keys() {
        let drafts = on_disk.drafts(project.disk(), suite)?;
        let has_entered = |draft: &Entry| promoted.contains(&draft.id) || is_frozen(draft, &on_disk);
        let left = drafts.edit(|draft| (!has_entered(draft)).then(|| draft.clone()), &[])?;
        if left.entries.len() < drafts.entries.len() {
            if !drafts.entries.iter().any(|draft| promoted.contains(&draft.id)) {
                report.notes.push(format!("Took the drafts that are claims by now out of {}.", drafts.source.path));
            }
            let is_spent = left.source.text.trim().is_empty();
            writes.0.push(if is_spent { left.source.with_text(String::new()) } else { left.source });
        }
    }
    writes.onto_disk(repo.root())?;

    for (verb, ids) in [("reopened", &done.reopened), ("closed", &done.closed), ("opened", &done.opened)] {
        report.better.extend(ids.iter().map(|id| line(verb, &rules.claims[id], &known.matrix)));
    }
    for (name, run) in &known.matrix.suites {
        if let SuiteRun::Unread(run) = run {
            report.worse.push(crate::gate::no_verdict(&format!("suite {name}"), run));
        }
    }
    report.result = if report.worse.is_empty() { GateResult::Pass } else { GateResult::Fail };
    report.suites = summary::suite_rows(&rules, &known.matrix, None);
    report.claims = summary::claim_rows(&rules, &known.matrix, &memory);
    report.sandbox = bench.confinement();
    Ok(report)
}

/// Whether a cycle has made a claim of this draft, and left it in its file.
fn is_frozen(draft: &Entry, rules: &Rules) -> bool {
    draft.needs_authoring()
        && rules.claims.get(draft.id.as_str()).is_some_and(|claim| claim.title == one_line(&draft.title))
}

fn line(verb: &str, claim: &Claim, matrix: &Matrix) -> String {
    let detail = matrix.standing(claim).map(|standing| standing.detail).filter(|detail| !detail.is_empty());
    format!("{verb} {}: {}{}", claim.id, claim.title, detail.map(|detail| format!(" ({detail})")).unwrap_or_default())
}

/// Each suite's drafts, and the rules with those that are ready as open claims.
fn read_drafts(project: &Project, rules: &Rules, report: &mut Report) -> Result<(Vec<Ledger>, Rules)> {
    let (mut ledgers, mut with_drafts, mut problems) = (Vec::new(), rules.clone(), Vec::new());
    for suite in rules.config.suites.keys() {
        let written = rules.drafts(project.disk(), suite)?;
        let mut as_open = written.clone();
        as_open.entries.iter_mut().for_each(|draft| draft.status = Some(Status::Open));
        let waiting = written
            .entries
            .iter()
            .filter(|it| it.needs_authoring() && !it.is_set_aside() && !is_frozen(it, rules))
            .count();
        report
            .notes
            .extend((waiting > 0).then(|| format!("Suite {suite} has {} with no probe yet.", count(waiting, "draft"))));
        for (at, draft) in
            written.entries.iter().enumerate().filter(|(_, it)| !it.needs_authoring() && !it.is_set_aside())
        {
            if rules.claims.contains_key(draft.id.as_str()) {
                report
                    .notes
                    .push(format!("The draft {0} stays a draft, since the ledger has a claim {0} already.", draft.id));
                continue;
            }
            match with_drafts.admit(suite, &as_open, at) {
                Ok(claim) => drop(with_drafts.claims.insert(claim.id.clone(), claim)),
                Err(problem) => problems.push(problem),
            }
        }
        ledgers.push(written);
    }
    Invalid::unless_empty(problems)?;
    Ok((ledgers, with_drafts))
}

/// A draft enters as open if it is RED, and as closed if it is GREEN and has shown that it can fail.
fn promotions(
    drafts: &[Ledger],
    on_record: &Rules,
    rules: &Rules,
    matrix: &Matrix,
    report: &mut Report,
) -> Result<Vec<Amendment>> {
    let mut refuse = |claim: &Claim, rule, why: String| {
        report.worse.push(Objection::new(rule, format!("{} stays a draft: {why}", claim.id)).about(&claim.id));
    };
    let mut entering = Vec::new();
    for (ledger, at, draft) in
        drafts.iter().flat_map(|ledger| ledger.entries.iter().enumerate().map(move |(at, draft)| (ledger, at, draft)))
    {
        let id = ClaimId::new(&draft.id);
        let Some(claim) =
            rules.claims.get(&id).filter(|_| !on_record.claims.contains_key(&id) && !draft.needs_authoring())
        else {
            continue;
        };
        let Some(standing) = matrix.standing(claim) else { continue };
        match standing.verdict {
            Verdict::Red => entering.push((ledger, at, claim, Status::Open)),
            Verdict::Green if may_close(claim, matrix, false) => entering.push((ledger, at, claim, Status::Closed)),
            Verdict::Green => match matrix.probes.get(&id).and_then(|probe| probe.escaped_traps().next()) {
                Some((trap, run)) => {
                    refuse(claim, Rule::TrapEscaped, format!("its probe is {} on its trap `{trap}`", run.verdict))
                }
                None => refuse(
                    claim,
                    Rule::UnprovenClose,
                    "it is GREEN, and needs a trap or a `trap_waiver` to show that it can fail".into(),
                ),
            },
            verdict => refuse(claim, Rule::Broken, format!("it is {verdict}: {}", standing.detail)),
        }
    }
    loop {
        let ids: HashSet<_> = entering.iter().map(|(_, _, claim, _)| &claim.id).collect();
        let missing = |claim: &'_ Claim| {
            claim
                .depends_on
                .iter()
                .chain(&claim.covers_claim)
                .find(|id| !ids.contains(id) && !on_record.claims.contains_key(*id))
                .cloned()
        };
        let Some((at, id)) = entering.iter().enumerate().find_map(|(at, (_, _, claim, _))| Some((at, missing(claim)?)))
        else {
            break;
        };
        refuse(entering.remove(at).2, Rule::InvalidLedger, format!("it names {id}, which is not in the ledger"));
    }
    let mut amendments = Vec::new();
    for (ledger, at, claim, status) in entering {
        let (verdict, verb) =
            if status == Status::Open { (Verdict::Red, "opened") } else { (Verdict::Green, "closed") };
        let entry = Entry {
            status: Some(status),
            observed: Some(format!("{verdict} at baseline")),
            needs_authoring: None,
            question: None,
            ..ledger.entries[at].clone()
        };
        report.better.push(line(verb, claim, matrix));
        amendments.push(Amendment { text: Some(ledger.item_as(at, &entry)?), ..Amendment::new(&claim.suite, entry) });
    }
    Ok(amendments)
}

/// Amendments that change nothing in the ledger, for claims whose prose is missing or out of date.
fn drifted(project: &Project, rules: &Rules, amendments: &[Amendment]) -> Result<Vec<Amendment>> {
    let amended: HashSet<_> = amendments.iter().map(|amendment| amendment.entry.id.as_str()).collect();
    let mut drifted = Vec::new();
    for suite in rules.config.suites.keys() {
        let text = project.disk().read(&rules.prose_path(suite))?.unwrap_or_default().text;
        let said: std::collections::HashMap<_, _> =
            prose::sections(&text).into_iter().map(|section| (section.anchor, section.status)).collect();
        let is_told = |claim: &Claim| {
            said.get(prose::anchor_of(claim))
                .is_some_and(|said| said.is_none_or(|said| said == claim.status.to_string()))
        };
        let claims =
            rules.claims.values().filter(|claim| &claim.suite == suite && !amended.contains(claim.id.as_str()));
        drifted.extend(claims.filter(|claim| !is_told(claim)).map(|claim| rules.amendment(claim, |_| {})));
    }
    Ok(drifted)
}
