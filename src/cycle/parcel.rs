//! A parcel: what one lane of a matrix leaves for the landing job. It is a git bundle of one commit, which
//! holds the lane's account of its attempts and the files that each changed.

use std::{
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::{Cycle, attempt::Task, journal::Ended};
use crate::{
    host::{
        git::{Content, Repo, remove},
        secrets,
    },
    model::{
        ids::{ClaimId, CommitId, Digest, TreeId},
        report::Spend,
        share::Share,
    },
    store::{config::Config, outbox::within, project::Project},
};

const ACCOUNT: &str = "lane.json";
const MOST_BYTES: u64 = 256 << 20;
/// No cycle costs this much, and sums stay exact below it.
const MOST_DOLLARS: f64 = 1e6;

pub struct Parcel {
    share: Share,
    cycle: Digest,
    tree: TreeId,
    entries: Vec<serde_json::Value>,
}

/// A parcel as it was found. Nothing in it is a verdict.
#[derive(Serialize, Deserialize)]
pub struct Account<E = Entry> {
    pub share: Share,
    pub cycle: Digest,
    pub spend: Spend,
    pub seconds: u32,
    /// Why the lane ended early.
    pub error: Option<String>,
    pub entries: Vec<E>,
}

#[derive(Serialize, Deserialize)]
pub struct Entry<E = Ended> {
    pub claim: ClaimId,
    pub ended: E,
    pub offer: Option<Offer>,
}

/// A change that the lane's own gate passed or held.
#[derive(Serialize, Deserialize)]
pub struct Offer {
    pub agent: String,
    pub argument: Option<String>,
    pub risk: Option<String>,
    /// The files that it changed, before and after.
    pub trees: [TreeId; 2],
}

pub fn folder(project: &Project) -> Result<PathBuf> {
    Ok(project.private_dir()?.join("lanes"))
}

pub fn path(project: &Project, Share { number, count }: Share) -> Result<PathBuf> {
    Ok(folder(project)?.join(format!("lane-{number}-of-{count}.bundle")))
}

/// Names the cycle that follows the state as it is, so that no older parcel passes for a new one.
pub fn name(cycle: &Cycle) -> Digest {
    let state = cycle.state.branch.tip.as_ref().map_or("", |tip| tip.as_str());
    Digest::of([env!("CARGO_PKG_VERSION"), &cycle.staging.base.rules().prefix, state])
}

impl Parcel {
    pub fn new(cycle: &Cycle, share: Share) -> Result<Self> {
        Ok(Self { share, cycle: name(cycle), tree: cycle.staging.judge.repo().empty_tree()?, entries: Vec::new() })
    }

    pub fn attempts(&self) -> usize {
        self.entries.len()
    }

    pub fn add(&mut self, task: &Task, ended: &Ended) -> Result<()> {
        let (repo, mut offer) = (task.judge.repo(), None);
        if let Some(best) = &ended.outcome.best {
            let trees = repo.excerpts(&task.tip.subject.tree, &best.judgement.head.subject.tree)?;
            let folders = trees.iter().map(|tree| (tree.to_string(), Content::Folder(tree.clone())));
            self.tree = repo.write(&self.tree, folders)?;
            let (agent, argument, risk) = (best.agent.clone(), best.argument.clone(), best.risk.clone());
            offer = Some(Offer { agent, argument, risk, trees });
        }
        self.entries.push(serde_json::to_value(Entry { claim: task.claim.id.clone(), ended, offer })?);
        Ok(())
    }

    /// Replaces the lane's file whole, so that a lane that is killed leaves what it had finished.
    pub fn write(&self, project: &Project, (spend, time): (Spend, Duration), error: Option<String>) -> Result<()> {
        let repo = &project.repo;
        let (cycle, seconds, entries) = (self.cycle.clone(), time.as_secs_f64().ceil() as u32, self.entries.clone());
        let mut json = serde_json::to_value(Account { share: self.share, cycle, spend, seconds, error, entries })?;
        secrets::redact_json(&mut json);
        let tree = repo.write(&self.tree, [(ACCOUNT.to_owned(), Content::Bytes(serde_json::to_vec(&json)?))])?;
        let (path, reference) = (path(project, self.share)?, format!("refs/gap-loop/lanes/{}", self.share.number));
        let written = || {
            fs::create_dir_all(folder(project)?)?;
            // Left by a lane that was killed.
            remove(&repo.common_dir().join(format!("{reference}.lock")))?;
            repo.set_reference(&reference, &repo.commit(&tree, &[], "The work of one lane\n")?)?;
            repo.bundle(&path, std::slice::from_ref(&reference))?;
            repo.git(&["update-ref", "-d", &reference]).map(drop)
        };
        written().with_context(|| format!("could not write {}", path.display()))
    }
}

impl Account {
    /// A lane that did nothing has nothing that could count twice.
    pub fn is_idle(&self) -> bool {
        self.spend.calls == 0 && self.entries.is_empty()
    }

    /// Gives the parcel's commit too.
    pub fn read(path: &Path, repo: &Repo, config: &Config) -> Result<(CommitId, Self)> {
        let heads =
            repo.unbundle(&within(path.to_owned(), MOST_BYTES)?, |name| name.starts_with("refs/gap-loop/lanes/"))?;
        let commit = heads.into_iter().next().context("it is empty")?;
        let tree = repo.tree_of(&commit)?;
        let mut json = serde_json::from_slice(&repo.read(&tree, ACCOUNT)?.unwrap_or_default()).context(ACCOUNT)?;
        secrets::redact_json(&mut json);
        let account: Self = serde_json::from_value(json).context(ACCOUNT)?;

        let (Spend { calls, dollars, unpriced }, entries) = (account.spend, &account.entries);
        ensure!(account.share.to_string().parse::<Share>().is_ok(), "there is no lane {}", account.share);
        let is_possible = calls <= config.limits.calls && unpriced <= calls && (0.0..MOST_DOLLARS).contains(&dollars);
        ensure!(is_possible && entries.len() <= config.limits.claims, "it counts what the limits do not allow");
        let offers = || entries.iter().filter_map(|entry| entry.offer.as_ref());
        let seats = entries.iter().flat_map(|entry| &entry.ended.trace).map(|step| &step.agent);
        let mut agents = offers().map(|offer| &offer.agent).chain(seats);
        ensure!(agents.all(|agent| config.agents.contains_key(agent)), "it names an agent that the config lacks");
        for side in offers().flat_map(|offer| &offer.trees) {
            ensure!(repo.subtree(&tree, side.as_str())?.as_ref() == Some(side), "it lacks the files of a change");
        }
        Ok((commit, account))
    }
}
