//! Routes each gap: to a change that a person has approved, to its suite's free fix, or to an agent.

use std::{
    collections::BTreeSet,
    sync::{Mutex, PoisonError},
};

use anyhow::{Result, anyhow, bail};

use super::{
    Cycle, promote, report,
    sculpt::{self, Candidate, Outcome, Task},
    triage,
};
use crate::{
    gate::Author,
    host::{git::Content, sandbox::Role},
    model::{
        claim::{Claim, Probe},
        ids::{ClaimId, Digest},
        rule::Rule,
        text::{clip, count},
        verdict::Verdict,
    },
    probe::site::Site,
    store::{fixes, state::Question},
};

const FIX_COMMAND: &str = "fix command";
const MOST_PATCH_BYTES: usize = 200_000;

impl Cycle<'_> {
    /// The gaps that are RED and wait for nothing, most valuable first.
    fn ready(&self) -> impl Iterator<Item = &Claim> {
        let tip = &self.staging.tip;
        let free = triage::register(tip.rules(), &self.state.memory).into_iter().filter(|(_, wait)| wait.is_none());
        free.map(|(claim, _)| claim).filter(|claim| tip.matrix.verdict(claim) == Some(Verdict::Red))
    }

    /// Whether as many fixes wait for review as the limit allows.
    pub fn is_full(&self) -> Result<bool> {
        let commits =
            self.staging.judge.repo().commits_between(self.staging.base_commit()?, self.staging.tip_commit()?)?;
        Ok(fixes::standing(&commits).count() >= self.staging.tip.rules().config.limits.unreviewed)
    }

    pub fn has_agent(&self) -> bool {
        let config = &self.staging.tip.rules().config;
        !config.cast(crate::model::role::Role::Sculptor).is_empty()
            && config.limits.claims > 0
            && config.limits.dollars > 0.0
    }

    /// Whether another cycle would find something to do.
    pub fn has_work(&self) -> Result<bool> {
        Ok((self.has_agent() && self.ready().next().is_some()) || !self.untried_fixes()?.is_empty())
    }

    /// The gaps whose suite has a `fix` that has not been tried for them on this code.
    fn untried_fixes(&self) -> Result<Vec<ClaimId>> {
        let code = self.code()?;
        let tried = |claim: &Claim| self.state.memory.claims.get(&claim.id).and_then(|record| record.fix_tried.clone());
        let is_untried = |claim: &&Claim| self.fix_key(&code, claim).is_some_and(|key| tried(claim) != Some(key));
        Ok(self.ready().filter(is_untried).map(|claim| claim.id.clone()).collect())
    }

    /// The tip without its ledgers, which no fix reads.
    fn code(&self) -> Result<String> {
        let tip = &self.staging.tip;
        let books = tip.rules().book_paths().into_iter().map(|path| (path, Content::Nothing));
        Ok(self.staging.judge.repo().write(&tip.subject.tree, books)?.to_string())
    }

    fn fix_key(&self, code: &str, claim: &Claim) -> Option<Digest> {
        let command = self.staging.tip.rules().suite_of(claim).fix.as_deref()?;
        // A command that is told only the rule does the same for each claim of that rule.
        let scope = rule_of(claim).filter(|_| !command.contains("GAP_LOOP_CLAIM")).unwrap_or(claim.id.as_str());
        Some(Digest::of([code, command, &claim.suite, scope]))
    }

    /// Judges against the tip a candidate that was made on an earlier one.
    fn land(
        &mut self,
        claim: &ClaimId,
        by: &str,
        argument: Option<String>,
        trees: [&crate::model::ids::TreeId; 2],
    ) -> Result<bool> {
        let (rules, tip) = (self.staging.tip.subject.rules.clone(), self.staging.tip.subject.tree.clone());
        let Some(claim) = rules.claims.get(claim).filter(|claim| claim.is_gap()) else { return Ok(false) };
        let Ok(tree) = self.staging.judge.repo().merge(trees[0], &tip, trees[1])? else {
            self.staging.judge.bench.progress.say(&format!("{}: the change by {by} no longer applies", claim.id));
            return Ok(false);
        };
        let author = if by == FIX_COMMAND {
            Author::Fix { target: claim }
        } else {
            Author::Agent { target: claim, argued: argument.is_some() }
        };
        let judgement = self.staging.judge.candidate(&mut self.staging.tip, tree, author)?;
        promote::settle(self, claim, by, argument, judgement)
    }
}

fn rule_of(claim: &Claim) -> Option<&str> {
    match claim.probe.as_ref()? {
        Probe::Findings { rule, .. } => Some(rule),
        _ => None,
    }
}

/// Gates again each held change that a person has approved, and lets go of those that are moot.
pub fn approved(cycle: &mut Cycle) -> Result<()> {
    for (digest, change) in cycle.state.memory.held.clone() {
        let is_approved = cycle.staging.judge.approvals.has(&digest);
        if is_approved && cycle.is_full()? {
            continue;
        }
        let (before, after) = cycle.state.held_files(&digest)?;
        if is_approved || !cycle.staging.tip.rules().claims.get(&change.claim).is_some_and(Claim::is_gap) {
            if is_approved {
                // Saved before the change is staged, so that after a kill the gate still knows what was approved.
                cycle.state.memory.approved.insert(digest.clone(), change.held.edits());
                report::save(cycle)?;
                cycle.land(&change.claim, &change.by, change.argument, [&before, &after])?;
            }
            cycle.state.release(&digest)?;
            report::save(cycle)?;
        }
    }
    Ok(())
}

/// Runs each suite's `fix` for each of its gaps, until none changes anything that the gate accepts.
pub fn with_fix_commands(cycle: &mut Cycle) -> Result<()> {
    let mut queue = cycle.untried_fixes()?;
    if queue.is_empty() {
        return Ok(());
    }
    let bench = cycle.staging.judge.bench;
    let site = Site::open(bench.project, "fix", Role::Agent)?;
    let mut tried = BTreeSet::new();
    while !queue.is_empty() {
        for id in queue {
            if cycle.budget.time_left().is_zero() || cycle.is_full()? {
                return Ok(());
            }
            let tip = cycle.staging.tip.subject.clone();
            let claim = &tip.rules.claims[&id];
            let Some(key) = cycle.fix_key(&cycle.code()?, claim).filter(|_| claim.is_gap()) else { continue };
            if tried.insert(key.clone()) && fix(cycle, &site, claim)? {
                report::save(cycle)?;
            }
            cycle.state.memory.record(&id).fix_tried = Some(key);
        }
        queue = cycle.untried_fixes()?;
    }
    Ok(())
}

/// Whether the command's change was staged or held.
fn fix(cycle: &mut Cycle, site: &Site, claim: &Claim) -> Result<bool> {
    let (tip, progress) = (cycle.staging.tip.subject.clone(), cycle.staging.judge.bench.progress);
    let (rules, suite) = (&tip.rules, tip.rules.suite_of(claim));
    if let Err(run) = site.prepare(&tip.tree, rules, progress)? {
        bail!("could not prepare a tree for `fix`: {}", run.detail());
    }
    let env = vec![
        ("GAP_LOOP_CLAIM".into(), claim.id.as_str().into()),
        ("GAP_LOOP_RULE".into(), rule_of(claim).unwrap_or_default().into()),
    ];
    let (command, sandbox) = (suite.fix.as_deref().unwrap_or_default(), site.sandbox(rules, &[])?);
    let run = || site.shell(command, &rules.workdir(suite), env, suite.command_timeout(), &sandbox);
    let finished = progress.batch("fixing", 1).during(claim.id.as_str(), run)?;
    match finished.exit {
        crate::host::process::Exit::Code(126 | 127) => {
            bail!(
                "the `fix` of suite {} could not run: {}",
                claim.suite,
                crate::model::text::last_lines(&finished.output, 2)
            );
        }
        // Linters exit 1 while findings remain, whatever they fixed.
        crate::host::process::Exit::Code(_) => {}
        exit => {
            progress.say(&format!("{}: `fix` ended with {exit}, so its edits were discarded", claim.id));
            return Ok(false);
        }
    }
    let tree = site.snapshot()?;
    if tree == tip.tree
        || cycle.state.memory.declined.contains(&cycle.staging.judge.repo().change(&tip.tree, &tree)?.fingerprint())
    {
        return Ok(false);
    }
    cycle.land(&claim.id, FIX_COMMAND, None, [&tip.tree, &tree])
}

/// Deals gaps to agents, as many at once as there are lanes. Their changes land one at a time.
pub fn with_agents(cycle: &mut Cycle) -> Result<()> {
    if !cycle.has_agent() {
        return Ok(());
    }
    let (project, limits) = (cycle.staging.judge.bench.project, cycle.staging.tip.rules().config.limits.clone());
    let lanes = limits.lanes.min(cycle.ready().count());
    let table = Mutex::new(Table { cycle, dealt: BTreeSet::new(), is_closed: false });
    let lock = || table.lock().unwrap_or_else(PoisonError::into_inner);
    let lane = || {
        let site = Site::open(project, "agent", Role::Agent)?;
        loop {
            let Some(mut task) = lock().deal(limits.claims)? else { return Ok(()) };
            let outcome = sculpt::attempt(&mut task, &site);
            conclude(lock().cycle, task, outcome)?;
        }
    };
    std::thread::scope(|scope| {
        let lanes: Vec<_> =
            (0..lanes).map(|_| scope.spawn(|| lane().inspect_err(|_| lock().is_closed = true))).collect();
        let ends: Vec<Result<()>> =
            lanes.into_iter().map(|lane| lane.join().map_err(|_| anyhow!("a lane panicked"))?).collect();
        ends.into_iter().collect()
    })
}

struct Table<'c, 'a> {
    cycle: &'c mut Cycle<'a>,
    dealt: BTreeSet<ClaimId>,
    /// A lane has failed, so no more is dealt.
    is_closed: bool,
}

impl<'a> Table<'_, 'a> {
    fn deal(&mut self, most: usize) -> Result<Option<Task<'a>>> {
        let cycle = &*self.cycle;
        if self.is_closed
            || self.dealt.len() >= most
            || !cycle.budget.allows_call(cycle.activity.spend)
            || cycle.is_full()?
        {
            return Ok(None);
        }
        let Some(claim) = cycle.ready().find(|claim| !self.dealt.contains(&claim.id)) else { return Ok(None) };
        self.dealt.insert(claim.id.clone());
        let (staging, memory) = (&cycle.staging, &cycle.state.memory);
        let record = memory.claims.get(&claim.id).cloned().unwrap_or_default();
        // Each failure passes the gap to the next agent.
        let agents = staging.tip.rules().config.cast(crate::model::role::Role::Sculptor);
        let agent = agents[record.failures() % agents.len()].to_owned();
        staging.judge.bench.progress.say(&format!(
            "{}: attempt {} by agent {agent}",
            claim.id,
            record.attempts.len() + 1
        ));
        Ok(Some(Task {
            judge: staging.judge.clone(),
            tip: staging.tip.clone(),
            claim: claim.clone(),
            agent,
            record,
            declined: memory.declined.clone(),
            budget: cycle.budget,
            spent: cycle.activity.spend,
        }))
    }
}

/// Lands the attempt's best change, and writes its journal.
fn conclude(cycle: &mut Cycle, Task { tip, claim, .. }: Task, outcome: Outcome) -> Result<()> {
    let Outcome { mut attempt, mut counts, best, discarded, question, spend, error } = outcome;
    cycle.activity.spend += spend;
    cycle.state.memory.spend += spend;
    let flaky = tip.matrix.flaky();
    cycle.staging.tip.matrix.quarantine(|id| flaky.contains(id));
    if let Some((tree, objections)) = discarded {
        if objections.iter().all(|objection| objection.rule != Rule::Secret) {
            let number = cycle.state.memory.record(&claim.id).attempts.len() + 1;
            let patch = cycle.staging.judge.repo().patch(&tip.subject.tree, &tree)?;
            cycle.state.put(format!("journal/{}/{number}.patch", claim.id), &clip(&patch, MOST_PATCH_BYTES))?;
        }
        if !objections.is_empty() {
            promote::refuse(cycle, &claim.id, &attempt.by, objections);
        }
    }
    attempt.progressed = match best {
        Some(Candidate { judgement, argument }) if tip.subject.tree == cycle.staging.tip.subject.tree => {
            promote::settle(cycle, &claim, &attempt.by, argument, judgement)?
        }
        Some(Candidate { judgement, argument }) => {
            // Losing to another lane is no fault of the gap.
            let landed =
                cycle.land(&claim.id, &attempt.by, argument, [&tip.subject.tree, &judgement.head.subject.tree])?;
            counts = false;
            landed
        }
        None => false,
    };
    let iterations = tip.rules().config.limits.iterations;
    let record = cycle.state.memory.record(&claim.id);
    record.question = question.map(|text| Question { text, guidance: claim.smallest_fix.clone() });
    if counts || attempt.progressed {
        record.attempts.push(attempt);
    }
    if record.question.is_none() && record.failures() >= iterations {
        record.parked = Some(format!("{} did not close it", count(iterations, "attempt")));
    }
    report::save(cycle)?;
    error.map_or(Ok(()), Err)
}
