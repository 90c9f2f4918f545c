//! Runs each suite's free `fix` command, before any agent is paid.

use std::collections::BTreeSet;

use anyhow::{Result, bail};

use super::{Cycle, report, resolve::FIX_COMMAND};
use crate::{
    host::{git::Content, process::Exit, sandbox::Role},
    model::{
        claim::{Claim, Probe},
        ids::{ClaimId, Digest},
        text::last_lines,
    },
    probe::site::Site,
};

impl Cycle<'_> {
    /// The gaps whose suite has a `fix` that has not been tried for them on this code.
    pub fn untried_fixes(&self) -> Result<Vec<ClaimId>> {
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
}

fn rule_of(claim: &Claim) -> Option<&str> {
    match claim.probe.as_ref()? {
        Probe::Findings { rule, .. } => Some(rule),
        _ => None,
    }
}

/// Runs each suite's `fix` for each of its gaps, until none changes anything that the gate accepts.
pub fn run(cycle: &mut Cycle) -> Result<()> {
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
    site.prepare(&tip.tree, rules, progress)?;
    let env = vec![
        ("GAP_LOOP_CLAIM".into(), claim.id.as_str().into()),
        ("GAP_LOOP_RULE".into(), rule_of(claim).unwrap_or_default().into()),
    ];
    let (command, sandbox) = (suite.fix.as_deref().unwrap_or_default(), site.sandbox(rules, &[])?);
    let run = || site.shell(command, &rules.workdir(suite), env, suite.command_timeout(), &sandbox);
    let finished = progress.batch("fixing", 1).during(claim.id.as_str(), run)?;
    match finished.exit {
        Exit::Code(126 | 127) => {
            bail!("the `fix` of suite {} could not run: {}", claim.suite, last_lines(&finished.output, 2));
        }
        // Linters exit 1 while findings remain, whatever they fixed.
        Exit::Code(_) => {}
        exit => {
            progress.say(&format!("{}: `fix` ended with {exit}, so its edits were discarded", claim.id));
            return Ok(false);
        }
    }
    let tree = site.snapshot()?;
    Ok(tree != tip.tree && cycle.land(&claim.id, FIX_COMMAND, None, [&tip.tree, &tree])?)
}
