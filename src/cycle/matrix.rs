//! Lanes as the jobs of a matrix. Each attempts its share of the gaps and keeps nothing. The landing job
//! believes no verdict of theirs: it gates each change again, one at a time.

use std::{collections::BTreeSet, fs, time::Duration};

use anyhow::{Result, ensure};

use super::{
    Cycle,
    attempt::Candidate,
    journal, lanes,
    parcel::{self, Account, Entry, Offer, Parcel},
    reach, report,
};
use crate::{
    gate::Author,
    host::git::remove,
    model::{
        claim::Claim,
        ids::{ClaimId, CommitId},
        report::Report,
        sentinel::{self, Step},
        share::Share,
        text::{clip, count, one_line, some_of},
        verdict::{GateResult, Stop},
    },
};

/// From now on the cycle moves no branch, and saves its work in a parcel.
pub fn become_lane(cycle: &mut Cycle, share: Share) -> Result<()> {
    // An earlier one must not pass for this lane's, should it be lost.
    remove(&parcel::path(cycle.staging.judge.bench.project, share)?)?;
    cycle.parcel = Some(Parcel::new(cycle, share)?);
    (cycle.staging.branch.is_imagined, cycle.state.branch.is_imagined) = (true, true);
    Ok(())
}

/// Every lane has the same ledger and state, so all deal alike without a word to each other.
pub fn attempt(cycle: &mut Cycle, share: Share) -> Result<()> {
    let tip = &cycle.staging.tip;
    let gaps: Vec<_> = cycle.ready().take(tip.rules().config.limits.claims.min(cycle.vacancies()?)).collect();
    let hands = reach::hands(&gaps, &tip.matrix, share.count);
    let Some(own) = hands.get(share.number - 1) else { return Ok(()) };
    let others = tip.rules().claims.keys().filter(|id| own.iter().all(|gap| gap.id != **id)).cloned().collect();
    let (room, busy) = (own.len(), hands.len());
    cycle.budget.divide(Share { count: busy, ..share });
    lanes::run(cycle, others, room)
}

/// A lane's last word.
pub fn hand_on(cycle: &Cycle, parcel: &Parcel, error: Option<anyhow::Error>) -> Result<Report> {
    let error = error.map(|error| format!("{error:#}"));
    parcel.write(cycle.staging.judge.bench.project, cycle.budget.unsaved(), error.clone())?;
    let line =
        format!("the lane made {}; `cycle --land` gates and stages its work", count(parcel.attempts(), "attempt"));
    Ok(match error {
        Some(error) => Report { stop: Some(Stop::Error), error: Some(error), ..Report::default() },
        None => Report { result: GateResult::Pass, better: vec![line], ..Report::default() },
    })
}

/// What the lanes left.
pub struct Delivery {
    /// Each with its parcel's commit.
    accounts: Vec<(CommitId, Account)>,
    /// Whether an earlier landing job began on them.
    is_resumed: bool,
    faults: Vec<String>,
}

impl Delivery {
    /// The cycle is charged at once, whatever becomes of the work. A landing job that is run again takes the same
    /// parcels, and pays for none of them twice.
    pub fn collect(cycle: &mut Cycle) -> Result<Self> {
        let (project, config) = (cycle.staging.judge.bench.project, &cycle.staging.base.rules().config);
        let (folder, name) = (parcel::folder(project)?, parcel::name(cycle));
        let files: BTreeSet<_> =
            fs::read_dir(&folder).into_iter().flatten().flatten().map(|file| file.path()).collect();
        let (mut accounts, mut refused, mut faults) = (Vec::new(), Vec::new(), Vec::new());
        let paid = &mut cycle.state.memory.parcels;
        for path in files.iter().filter(|path| path.extension() == Some("bundle".as_ref())) {
            let read = Account::read(path, &project.repo, config).and_then(|(id, account)| {
                let is_current = account.cycle == name || paid.contains_key(&id) || account.is_idle();
                ensure!(is_current, "it is of another cycle or version");
                Ok((id, account))
            });
            match read {
                Ok(account) => accounts.push(account),
                Err(why) => {
                    refused.push(format!("{} is refused: {why:#}", path.file_name().unwrap_or_default().display()))
                }
            }
        }
        // An earlier night may have had another number of lanes.
        let newest = accounts.iter().max_by_key(|(id, account)| (account.cycle == name, paid.contains_key(id)));
        let count = newest.map(|(_, account)| account.share.count);
        accounts.retain(|(_, account)| account.cycle == name || Some(account.share.count) == count);
        accounts.sort_by_key(|(_, account)| (account.share.count, account.share.number));
        accounts.dedup_by_key(|(_, account)| account.share);
        let is_resumed = accounts.iter().any(|(id, _)| paid.contains_key(id));
        for (id, Account { share, spend, seconds, error, .. }) in &accounts {
            if !paid.contains_key(id) {
                cycle.budget.absorb(*spend, Duration::from_secs((*seconds).into()));
            }
            faults.extend(error.as_ref().map(|error| format!("lane {share} failed: {}", clip(error, 1000))));
        }
        // A night on which no lane did anything leaves the state as it is.
        if accounts.iter().any(|(_, account)| !account.is_idle()) {
            *paid = accounts.iter().map(|(id, _)| (id.clone(), paid.remove(id).unwrap_or_default())).collect();
        }
        let shares: Vec<_> = accounts.iter().map(|(_, account)| account.share).collect();
        let all = Share::all(shares.last().map_or(0, |share| share.count));
        let missing: Vec<_> = all.filter(|share| !shares.contains(share)).collect();
        if accounts.is_empty() || !missing.is_empty() {
            let which = if accounts.is_empty() { "any lane".into() } else { format!("lane {}", some_of(missing, 8)) };
            faults.push(format!("{} has nothing from {which}", folder.display()));
            faults.extend(refused);
        }
        Ok(Self { accounts, is_resumed, faults })
    }

    /// Gives the gaps that were the lanes' to attempt, and how many attempts the cycle has left.
    pub fn land(&mut self, cycle: &mut Cycle) -> Result<(BTreeSet<ClaimId>, usize)> {
        let theirs: BTreeSet<_> = cycle.ready().map(|gap| gap.id.clone()).collect();
        let (start, mut waiting) = (cycle.staging.tip.subject.clone(), theirs.clone());
        let mut room = start.rules.config.limits.claims;
        if !cycle.has_agent() {
            return Ok((theirs, room));
        }
        report::score(cycle)?;
        for (id, account) in self.accounts.drain(..) {
            let (mut trace, recorded) = (Vec::new(), cycle.state.memory.parcels.get(&id).cloned().unwrap_or_default());
            for mut entry in account.entries.into_iter().filter(|entry| !recorded.contains(&entry.claim)) {
                let gap = cycle.ready().find(|gap| gap.id == entry.claim).cloned();
                let Some(gap) = gap.filter(|gap| room > 0 && waiting.remove(&gap.id)) else { continue };
                // Losing to another lane is no fault of the gap.
                let may_have_lost = self.is_resumed || cycle.staging.tip.subject.tree != start.tree;
                entry.ended.outcome.is_excused |= entry.offer.is_some() && may_have_lost;
                if !cycle.is_full()? {
                    land(cycle, &gap, &id, entry, &mut trace)?;
                    room -= 1;
                }
            }
        }
        Ok((theirs, room))
    }

    /// A lane that failed or left nothing is an error, once the others' work is safe.
    pub fn check(self) -> Result<()> {
        ensure!(self.faults.is_empty(), "{}", some_of(self.faults, 4));
        Ok(())
    }
}

fn land(cycle: &mut Cycle, gap: &Claim, parcel: &CommitId, entry: Entry, trace: &mut Vec<Step>) -> Result<()> {
    let Entry { mut ended, offer, .. } = entry;
    let mut task = cycle.task(gap, &cycle.aims()?)?;
    ended.notes.truncate(100);
    ended.notes.iter_mut().for_each(|note| *note = clip(&one_line(note), 1500));
    ended.outcome.question = ended.outcome.question.map(|question| clip(&question, 4000));
    ended.outcome.panel.take_if(|_| task.roster.is_none());
    if let Some(Offer { agent, argument, risk, trees: [before, after] }) = offer {
        let author = Author::Agent { target: gap, argued: argument.is_some() };
        match task.judge.transplant(&mut task.tip, [&before, &after], author, &task.declined)? {
            Ok(judgement) => {
                let argument = argument.map(|text| clip(&text, 4000));
                ended.outcome.best = Some(Candidate { judgement, agent, argument, risk });
            }
            Err(lapse) => {
                let note = format!("the change by agent {agent} {lapse}");
                task.judge.bench.progress.say(&format!("{}: {note}", gap.id));
                ended.notes.push(note);
            }
        }
    }
    let first = trace.len();
    trace.extend(ended.trace.iter().cloned());
    // Saved with the attempt itself, or not at all.
    cycle.state.memory.parcels.entry(parcel.clone()).or_default().insert(gap.id.clone());
    journal::conclude(cycle, task, ended, sentinel::alerts(trace, first))
        .inspect_err(|_| _ = cycle.state.memory.parcels.entry(parcel.clone()).or_default().remove(&gap.id))
}
