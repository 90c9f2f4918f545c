//! The audit: an agent that had no part in the fixes reviews several at once, so that each pays a share.

mod reproducer;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde_json::{Value, json};

use super::{
    Cycle,
    clerk::{Clerk, Lapse},
    report,
};
use crate::{
    agent::{
        Seat,
        brief::Briefs,
        opinion::{self, Opinion, Remark},
        roster, skills,
    },
    gate::weakness::{self, Work},
    host::sandbox,
    model::{
        ids::{ClaimId, Digest},
        role::Role,
        sentinel::{self, Sign},
        text::{clip, count, one_line, some_of},
    },
    probe::site::Site,
    store::{
        review::{Finding, Review},
        source::{Files, join},
    },
};

const MOST_BATCH_BYTES: usize = 80_000;
/// Of one claim in one audit. The rest can be found again once these are mended.
const MOST_FINDINGS: usize = 5;

/// The fixes of one audit.
struct Batch<'w> {
    auditor: String,
    works: Vec<&'w Work<'w>>,
    /// What the brief shows of each.
    shown: Vec<Value>,
    /// The ids of the open findings that these fixes came after, and so may have cleared.
    at_stake: BTreeSet<String>,
}

/// Gives one audit to each fix that awaits it, as far as the budget goes.
pub fn run(cycle: &mut Cycle) -> Result<()> {
    // A kill between a commit and the save after it leaves a fix with no review for a person to approve.
    for work in weakness::works(&cycle.staged()?, &cycle.state.memory) {
        review_of(cycle, &work);
    }
    let (mut tried, mut site) = (BTreeSet::new(), None);
    while cycle.staging.tip.rules().config.audits() && cycle.can_spend() && cycle.budget.allows(Role::Auditor) {
        let commits = cycle.staged()?;
        let works = weakness::works(&commits, &cycle.state.memory);
        let Some(batch) = gather(cycle, &works, &tried)? else { break };
        tried.extend(batch.works.iter().map(|work| work.fingerprint.clone()));
        let bench = cycle.staging.judge.bench;
        let site = match &mut site {
            Some(site) => site,
            None => site.insert(Site::open(bench.project, "agent", sandbox::Role::Agent)?),
        };
        let mut clerk = Clerk::new(&cycle.budget, bench.progress, None);
        let opinion = match hear(cycle, site, &mut clerk, &batch)? {
            Ok(opinion) => Ok(opinion),
            Err(Lapse::Fault(fault)) => Err(fault),
            Err(Lapse::NoBudget | Lapse::CutShort(_)) => break,
        };
        record(cycle, clerk, &batch, opinion)?;
        // A fix that has been merged or dropped needs its review no more.
        let memory = &mut cycle.state.memory;
        let held = memory.held.keys().filter_map(|digest| memory.fingerprints.get(digest));
        let live = works.iter().map(|work| &work.fingerprint).chain(held);
        let live: BTreeSet<_> = live.collect();
        memory.reviews.retain(|fingerprint, _| live.contains(fingerprint));
        report::save(cycle)?;
    }
    Ok(())
}

/// The oldest fix that awaits an audit, and those after it that go to the same auditor.
fn gather<'w>(cycle: &Cycle, works: &'w [Work<'w>], tried: &BTreeSet<Digest>) -> Result<Option<Batch<'w>>> {
    let (rules, mut batch, mut bytes) = (cycle.staging.tip.rules(), None::<Batch>, 0);
    let awaits = |(_, work): &(_, &Work)| work.awaits_audit(&rules.config) && !tried.contains(&work.fingerprint);
    for (at, work) in works.iter().enumerate().filter(awaits) {
        let Work { fix, review, .. } = work;
        let Some(auditor) = roster::auditor(&rules.config, &review.seats, review.audit_faults.len()) else { continue };
        let batch = batch.get_or_insert_with(|| Batch {
            auditor: auditor.to_owned(),
            works: Vec::new(),
            shown: Vec::new(),
            at_stake: BTreeSet::new(),
        });
        if batch.auditor != auditor {
            continue;
        }
        let patch = cycle.patch_of(work)?;
        bytes += patch.len();
        if !batch.works.is_empty() && (bytes > MOST_BATCH_BYTES || batch.works.len() >= rules.config.audit.batch.get())
        {
            break;
        }
        let earlier = works[..at].iter().filter(|earlier| earlier.fix.claim == fix.claim);
        let findings: Vec<_> = earlier.flat_map(|it| it.open_findings(rules)).filter(|it| it.gap.is_none()).collect();
        batch.at_stake.extend(findings.iter().map(|finding| finding.id.clone()));
        let folder = rules.claims.get(&fix.claim).map(|claim| rules.workdir(rules.suite_of(claim))).unwrap_or_default();
        let alerts: String = review.alerts.iter().map(|alert| format!("{alert}\n")).collect();
        batch.works.push(work);
        batch.shown.push(json!({
            "claim": fix.claim,
            "about": format!("{}\nMeasured: {}\nA reproducer runs from: ./{folder}\n{alerts}", fix.title, fix.evidence),
            "patch": patch,
            "findings": findings.iter().map(|finding| format!("{finding}\n")).collect::<String>(),
        }));
    }
    Ok(batch)
}

fn hear(cycle: &Cycle, site: &Site, clerk: &mut Clerk, batch: &Batch) -> Result<Result<Opinion, Lapse>> {
    let (tip, bench) = (&cycle.staging.tip.subject, cycle.staging.judge.bench);
    let (rules, claims) = (&tip.rules, some_of(batch.works.iter().map(|work| &work.fix.claim), 5));
    bench.progress.say(&format!("agent {} audits {claims}", batch.auditor));
    site.prepare(&tip.tree, rules, bench.progress)?;
    // From the user's checkout, since a fix could bring a skill that tells its auditor what to say.
    let checkout = bench.project.repo.root().join(&rules.prefix);
    let mut skills = skills::recommend(rules, site, &checkout, "audit", &["review and audit code changes".to_owned()])?;
    skills.anchor(&checkout);
    let checks = opinion::checks(rules.config.audit.socratic_depth);
    let values = json!({"fixes": batch.shown, "checks": checks, "skills": skills.section(&batch.auditor, None)});
    let brief = Briefs::load(Files::Tree(&bench.project.repo, &tip.tree), rules)?.render("auditor.md", &values)?;
    let seat = Seat::take(site, rules, &batch.auditor, Role::Auditor)?;
    let opinion = clerk.consult(site, &seat, &brief, |opinion: &Opinion, is_last| {
        // At the last, a finding that cites nothing real is dropped, and the others stand.
        let ungrounded = || opinion.findings.iter().filter(|_| !is_last).find_map(|it| ground(cycle, batch, it).err());
        opinion.unanswered(&checks).or_else(ungrounded)
    })?;
    clerk.skills.extend(opinion.iter().flat_map(|opinion| skills.usage(&batch.auditor, &opinion.skills)));
    Ok(opinion)
}

/// The finding, if it is about a fix of this audit and quotes a line that is there.
fn ground(cycle: &Cycle, batch: &Batch, remark: &Remark) -> Result<Finding, String> {
    let (tip, Remark { claim, line, .. }) = (&cycle.staging.tip.subject, remark);
    if batch.works.iter().all(|work| work.fix.claim.as_str() != claim) {
        return Err(format!("a finding is about {claim}, which is not under audit"));
    }
    let cited = |path: String| {
        let file = cycle.staging.judge.repo().read(&tip.tree, &path).ok()??;
        Some((remark.cited_line(&String::from_utf8_lossy(&file))?, path))
    };
    let found = ["", &tip.rules.prefix].into_iter().filter_map(|folder| join(folder, &remark.path)).find_map(cited);
    let (line, path) =
        found.ok_or_else(|| format!("{}:{line} does not have the text that a finding quotes", remark.path))?;
    let problem = clip(&one_line(&remark.problem), 600);
    let id = Digest::of([tip.tree.as_str(), claim, &path, &line.to_string(), &problem]).as_str()[..8].to_owned();
    Ok(Finding { id, claim: ClaimId::new(claim), kind: remark.kind, path, line, problem, gap: None, cleared_by: None })
}

/// Puts what the audit came to in each fix's review and each claim's journal.
fn record(cycle: &mut Cycle, mut clerk: Clerk, batch: &Batch, opinion: Result<Opinion, String>) -> Result<()> {
    let auditor = &batch.auditor;
    let mut notes: BTreeMap<_, _> = batch.works.iter().map(|work| (work.fix.claim.clone(), Vec::new())).collect();
    for work in &batch.works {
        let review = review_of(cycle, work);
        match &opinion {
            Ok(opinion) => {
                review.audited_by = Some(auditor.clone());
                review.question = opinion.question.as_deref().map(|text| clip(text, 2000)).or(review.question.take());
            }
            Err(fault) => review.audit_faults.push(fault.clone()),
        }
    }
    if let Ok(opinion) = &opinion {
        let is_cleared = |id: &String| batch.at_stake.contains(id) && opinion.cleared.contains(id);
        let findings = cycle.state.memory.reviews.values_mut().flat_map(|review| &mut review.findings);
        for finding in findings.filter(|finding| is_cleared(&finding.id)) {
            finding.cleared_by = Some(auditor.clone());
            notes.entry(finding.claim.clone()).or_default().push(format!("finding {} is cleared", finding.id));
        }
        let grounded: Vec<_> = opinion.findings.iter().map(|remark| (ground(cycle, batch, remark), remark)).collect();
        for (finding, remark) in grounded {
            match finding {
                Ok(finding) => {
                    let notes = notes.entry(finding.claim.clone()).or_default();
                    notes.extend(file(cycle, &mut clerk, batch, finding, remark.reproducer.as_deref())?);
                }
                Err(why) => clerk.notes.push(format!("a finding was dropped, since {why}")),
            }
        }
        clerk.notes.extend(opinion.question.iter().map(|question| format!("the auditor asks: {question}")));
    }

    let alerts = sentinel::alerts(&clerk.trace, 0);
    clerk.notes.extend(alerts.iter().map(ToString::to_string));
    let score = report::score(cycle)?;
    for (claim, own) in notes {
        let verdict = match &opinion {
            Ok(_) if own.is_empty() => format!("the audit by {auditor} found nothing"),
            Ok(_) => format!("audited by {auditor}"),
            Err(fault) => format!("the audit by {auditor} does not count: {fault}"),
        };
        let last = format!("the score is then {:.2}", score.value);
        let lines: Vec<_> = [verdict].into_iter().chain(own).chain(clerk.notes.clone()).chain([last]).collect();
        cycle.staging.judge.bench.progress.say(&format!("{claim}: {}", one_line(&lines.join("; "))));
        let attempts = &mut cycle.state.memory.record(&claim).attempts;
        if let Some(attempt) = attempts.iter_mut().rfind(|attempt| attempt.progressed) {
            attempt.observed.extend(lines);
            attempt.skills.extend(clerk.skills.clone());
        }
    }
    cycle.state.memory.audits += 1;
    let audit = json!({
        "schema": "gap-loop.audit.v1", "auditor": auditor, "fixes": Vec::from_iter(batch.works.iter().map(|work| &work.fix)),
        "opinion": opinion.as_ref().ok(), "fault": opinion.as_ref().err(), "trace": clerk.trace, "alerts": alerts,
    });
    cycle.state.put(format!("audits/{}.json", cycle.state.memory.audits), &format!("{audit:#}\n"))
}

/// Adds a finding to its claim's last fix, and says what became of it.
fn file(
    cycle: &mut Cycle,
    clerk: &mut Clerk,
    batch: &Batch,
    mut finding: Finding,
    script: Option<&str>,
) -> Result<Vec<String>> {
    let Some(work) = batch.works.iter().rfind(|work| work.fix.claim == finding.claim) else { return Ok(Vec::new()) };
    let known = &review_of(cycle, work).findings;
    if known.iter().any(|known| known.id == finding.id) {
        return Ok(Vec::new());
    } else if known.len() >= work.review.findings.len() + MOST_FINDINGS {
        return Ok(vec![format!("past {}, not scored: {finding}", count(MOST_FINDINGS, "finding"))]);
    }
    let mut notes = vec![finding.to_string()];
    match script {
        Some(_) if reproducer::is_too_deep(cycle, &finding) => clerk.saw(Sign::TooDeep),
        Some(script) => match reproducer::open_gap(cycle, &finding, script)? {
            Ok(gap) => notes.push(format!("its reproducer fails, so it is now the gap {}", finding.gap.insert(gap))),
            Err(why) => notes.push(format!("its reproducer {why}, so it opens no gap")),
        },
        None => {}
    }
    review_of(cycle, work).findings.push(finding);
    Ok(notes)
}

fn review_of<'c>(cycle: &'c mut Cycle, work: &Work) -> &'c mut Review {
    cycle.state.memory.reviews.entry(work.fingerprint.clone()).or_insert_with(|| work.review.clone())
}
