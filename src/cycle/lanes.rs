//! Deals gaps to agents, as many at once as there are lanes. Their changes land one at a time.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Mutex, PoisonError},
};

use anyhow::{Result, anyhow};

use super::{
    Cycle,
    attempt::{self, Outcome, Task},
    clerk::Clerk,
    journal::{self, Ended},
    reach::Reach,
    report,
};
use crate::{
    host::sandbox,
    model::{
        claim::Claim,
        ids::ClaimId,
        role::Role,
        sentinel::{self, Step},
    },
    probe::site::Site,
    store::state::Ending,
};

struct Table<'c, 'a> {
    cycle: &'c mut Cycle<'a>,
    /// The claims that have been dealt, here or elsewhere.
    dealt: BTreeSet<ClaimId>,
    /// How many more may be.
    room: usize,
    running: BTreeMap<ClaimId, Reach>,
    /// The calls of every attempt that has ended.
    trace: Vec<Step>,
    /// A lane has failed, or the sentinel has blocked, so no more is dealt.
    is_closed: bool,
}

/// Makes at most `room` attempts, on claims that have not been `dealt`.
pub fn run(cycle: &mut Cycle, dealt: BTreeSet<ClaimId>, room: usize) -> Result<()> {
    if !cycle.has_agent() {
        return Ok(());
    }
    if !cycle.weaknesses()?.is_empty() {
        report::score(cycle)?;
    }
    let (bench, limits) = (cycle.staging.judge.bench, cycle.staging.tip.rules().config.limits.clone());
    let lanes = limits.lanes.min(room).min(cycle.ready().count() + cycle.aims()?.len());
    let table = Mutex::new(Table { cycle, dealt, room, running: BTreeMap::new(), trace: Vec::new(), is_closed: false });
    let lock = || table.lock().unwrap_or_else(PoisonError::into_inner);
    let lane = || {
        let site = Site::open(bench.project, "agent", sandbox::Role::Agent)?;
        loop {
            let Some(mut task) = lock().deal()? else { return Ok(()) };
            let mut clerk = Clerk::new(&task.budget, bench.progress, Some(&task.claim.id));
            let (at, mut outcome) = (jiff::Timestamp::now(), Outcome::default());
            let ending = attempt::run(&mut task, &site, &mut clerk, &mut outcome);
            outcome.is_excused |= ending.is_err();

            let table = &mut *lock();
            table.running.remove(&task.claim.id);
            let first = table.trace.len();
            table.trace.extend(clerk.trace.iter().cloned());
            table.is_closed |= ending.is_err() || sentinel::is_cascade(&table.trace);
            let alerts = sentinel::alerts(&table.trace, first);
            let ended = Ended::new(&task, at, *ending.as_ref().unwrap_or(&Ending::Blocked), outcome, clerk)?;
            table.cycle.parcel.iter_mut().try_for_each(|parcel| parcel.add(&task, &ended))?;
            journal::conclude(table.cycle, task, ended, alerts)?;
            ending?;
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

impl<'a> Table<'_, 'a> {
    fn deal(&mut self) -> Result<Option<Task<'a>>> {
        let cycle = &*self.cycle;
        if self.is_closed || self.room == 0 || !cycle.budget.allows(Role::Sculptor) || cycle.is_full()? {
            return Ok(None);
        }
        let (tip, aims) = (&cycle.staging.tip, cycle.aims()?);
        let queue = aims.iter().filter_map(|(id, _)| tip.rules().claims.get(id)).chain(cycle.ready());
        let queue: Vec<_> = queue.filter(|claim| !self.dealt.contains(&claim.id)).take(self.room).collect();
        let is_clear = |claim: &&&Claim| {
            let reach = Reach::of(claim, &tip.matrix);
            !self.running.values().any(|other| other.meets(&reach))
        };
        let Some(claim) = queue.iter().find(is_clear).or(queue.first()) else { return Ok(None) };
        let task = cycle.task(claim, &aims)?;
        let (id, number) = (&task.claim.id, task.record.attempts.len() + 1);
        let by = task.roster.as_ref().map_or_else(|| format!("agent {}", task.sculptor), |_| "a panel".to_owned());
        cycle.staging.judge.bench.progress.say(&format!("{id}: attempt {number} by {by}"));
        self.dealt.insert(id.clone());
        self.running.insert(id.clone(), Reach::of(claim, &tip.matrix));
        self.room -= 1;
        Ok(Some(task))
    }
}
