//! Deals gaps to agents, as many at once as there are lanes. Their changes land one at a time.

use std::{
    collections::BTreeSet,
    sync::{Mutex, PoisonError},
};

use anyhow::{Result, anyhow};

use super::{
    Cycle,
    attempt::{self, Outcome, Task},
    clerk::Clerk,
    journal::{self, Ended},
    report,
};
use crate::{
    host::sandbox,
    model::{
        ids::ClaimId,
        role::Role,
        sentinel::{self, Step},
    },
    probe::site::Site,
    store::state::Ending,
};

struct Table<'c, 'a> {
    cycle: &'c mut Cycle<'a>,
    dealt: BTreeSet<ClaimId>,
    /// The calls of every attempt that has ended.
    trace: Vec<Step>,
    /// A lane has failed, or the sentinel has blocked, so no more is dealt.
    is_closed: bool,
}

pub fn run(cycle: &mut Cycle) -> Result<()> {
    if !cycle.has_agent() {
        return Ok(());
    }
    if !cycle.weaknesses()?.is_empty() {
        report::score(cycle)?;
    }
    let (bench, limits) = (cycle.staging.judge.bench, cycle.staging.tip.rules().config.limits.clone());
    let lanes = limits.lanes.min(cycle.ready().count() + cycle.aims()?.len());
    let table = Mutex::new(Table { cycle, dealt: BTreeSet::new(), trace: Vec::new(), is_closed: false });
    let lock = || table.lock().unwrap_or_else(PoisonError::into_inner);
    let lane = || {
        let site = Site::open(bench.project, "agent", sandbox::Role::Agent)?;
        loop {
            let Some(mut task) = lock().deal(limits.claims)? else { return Ok(()) };
            let mut clerk = Clerk::new(&task.budget, bench.progress, Some(&task.claim.id));
            let (at, mut outcome) = (jiff::Timestamp::now(), Outcome::default());
            let ending = attempt::run(&mut task, &site, &mut clerk, &mut outcome);
            outcome.is_excused |= ending.is_err();

            let table = &mut *lock();
            let first = table.trace.len();
            table.trace.extend(clerk.trace.iter().cloned());
            table.is_closed |= ending.is_err() || sentinel::is_cascade(&table.trace);
            let alerts = sentinel::alerts(&table.trace, first);
            let ended = Ended { at, ending: *ending.as_ref().unwrap_or(&Ending::Blocked), outcome, clerk, alerts };
            journal::conclude(table.cycle, task, ended)?;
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
    fn deal(&mut self, most: usize) -> Result<Option<Task<'a>>> {
        let cycle = &*self.cycle;
        if self.is_closed || self.dealt.len() >= most || !cycle.budget.allows(Role::Sculptor) || cycle.is_full()? {
            return Ok(None);
        }
        let Some(task) = cycle.next_task(&self.dealt)? else { return Ok(None) };
        let (id, number) = (&task.claim.id, task.record.attempts.len() + 1);
        let by = task.roster.as_ref().map_or_else(|| format!("agent {}", task.sculptor), |_| "a panel".to_owned());
        cycle.staging.judge.bench.progress.say(&format!("{id}: attempt {number} by {by}"));
        self.dealt.insert(id.clone());
        Ok(Some(task))
    }
}
