//! `gap-loop status`: what is on record. Nothing is run.

use std::collections::HashSet;

use anyhow::Result;

use super::{Exit, Global};
use crate::{
    cycle::triage,
    gate::summary,
    model::{
        claim::Status,
        decision::Order,
        ids::Digest,
        matrix::Matrix,
        report::{Report, Ticket},
        text::count,
        verdict::GateResult,
    },
    render::terminal,
    store::{
        STAGING_BRANCH, amend::Amendment, branch::Branch, drafts, fixes, project::Project, rules::Rules, state::State,
    },
};

#[derive(clap::Args)]
pub struct Args {
    /// List every claim, not only the gaps
    #[arg(long)]
    all: bool,
}

pub fn run(args: &Args, global: &Global) -> Result<Exit> {
    let project = global.project()?;
    let report = Report { runs: State::open(&project.repo)?.runs(&project.repo)?, ..on_record(&project)?.report };
    let statuses = [Status::Open, Status::Closed, Status::Deferred, Status::Accepted, Status::Retired];
    let tally = statuses.map(|status| (report.claims.iter().filter(|claim| claim.status == status).count(), status));
    let tally: Vec<_> = tally
        .iter()
        .filter(|(n, status)| *n > 0 || *status == Status::Open)
        .map(|(n, status)| format!("{n} {status}"))
        .collect();
    let staged = if report.fixes.is_empty() {
        String::new()
    } else {
        format!("; {} on {STAGING_BRANCH}", count(report.fixes.len(), "fix"))
    };
    let summary = format!("{}: {}{staged}", count(report.claims.len(), "claim"), tally.join(", "));
    let shown: Vec<_> = report.claims.iter().filter(|claim| args.all || claim.status == Status::Open).collect();
    global.format.show(&report, |report| terminal::claims(report, &summary, &shown))
}

pub struct OnRecord {
    pub report: Report,
    pub rules: Rules,
    /// The rows of the gaps that the loop has yet to close, most valuable first, and whether each is ready.
    pub gaps: Vec<(usize, bool)>,
}

/// The working tree's ledger and drafts, with what the two branches say of each claim.
pub fn on_record(project: &Project) -> Result<OnRecord> {
    let (repo, mut rules) = (&project.repo, project.rules()?);
    let memory = State::open(repo)?.memory;
    let ends = repo.resolve("HEAD").zip(Branch::open(repo, STAGING_BRANCH)?.tip);
    let commits = ends.map(|(head, tip)| repo.commits_between(&head, &tip)).transpose()?.unwrap_or_default();
    // A cycle opens, reopens and defers claims on the staging branch.
    let rules_at = |commit| project.rules_at(&repo.tree_of(commit).ok()?).ok()?;
    let fork = commits.first().and_then(|first| first.parents.first());
    if let Some((before, after)) = fork.and_then(rules_at).zip(commits.last().and_then(|tip| rules_at(&tip.id))) {
        for Amendment { suite, entry, .. } in rules.carry(&before, &after)? {
            let Ok(claim) = entry.to_claim(&suite) else { continue };
            if claim.status != Status::Closed || !rules.claims.contains_key(&claim.id) {
                rules.claims.insert(claim.id.clone(), claim);
            }
        }
        // One may name a claim that the working tree has dropped.
        let ids: HashSet<_> = rules.claims.keys().cloned().collect();
        for claim in rules.claims.values_mut() {
            [&mut claim.depends_on, &mut claim.covers_claim]
                .into_iter()
                .for_each(|links| links.retain(|id| ids.contains(id)));
        }
    }
    let mut report = Report {
        result: GateResult::Pass,
        claims: summary::claim_rows(&rules, &Matrix::default(), &memory),
        drafts: drafts::rows(&drafts::register(&rules, project.disk(), &memory)?),
        fixes: fixes::standing(&commits).map(|(_, fix)| fix).collect(),
        history: memory.history.clone(),
        spend: memory.spend,
        ..Report::default()
    };
    for id in report.fixes.iter().flat_map(|fix| &fix.closed) {
        if let Some((at, _, claim)) = rules.claims.get_full_mut(id).filter(|(_, _, claim)| claim.is_gap()) {
            claim.status = Status::Closed;
            report.claims[at].detail = format!("closed on {STAGING_BRANCH}");
        }
    }
    let mut gaps = Vec::new();
    for (claim, wait) in triage::register(&rules, &memory) {
        let at = rules.claims.get_index_of(&claim.id).unwrap_or_default();
        report.claims[at].detail = wait.as_ref().map(ToString::to_string).unwrap_or_default();
        gaps.push((at, wait.is_none()));
    }
    let is_ruled_on = |digest: &Digest| {
        let names_it = |order: &Order| matches!(order, Order::Approve { digest: it } | Order::Reject { digest: it } if it == digest);
        memory.decisions.iter().any(|decision| names_it(&decision.order))
    };
    let stands = |ticket: &&Ticket| match (&ticket.digest, &ticket.claim) {
        (Some(digest), _) => !is_ruled_on(digest),
        (None, Some(id)) => gaps.iter().any(|&(at, is_ready)| !is_ready && &report.claims[at].id == id),
        (None, None) => true,
    };
    report.tickets = memory.tickets.iter().filter(stands).cloned().collect();
    Ok(OnRecord { report, rules, gaps })
}
