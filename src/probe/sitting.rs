//! One tree's turn on a bench: each check is given its room, and all share one pool, slowest first.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::{
        Arc, Mutex, MutexGuard, OnceLock,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    thread,
    time::{Duration, Instant},
};

use anyhow::Result;

use super::{
    Bench, Subject,
    builds::build_caches,
    locked, pool,
    room::{Room, Task},
    scope::Scope,
    site::Site,
    stray::{self, Lookout},
    task::Stage,
    view::{self, Views},
};
use crate::{
    host::git::TreeFile,
    model::{
        check::Check,
        matrix::{Matrix, Run, SuiteRun},
        verdict::Verdict,
    },
};

pub type Scopes = HashMap<Check, Arc<Scope>>;

pub struct Sitting<'a> {
    pub bench: &'a Bench<'a>,
    pub subject: &'a Subject,
    pub files: Vec<TreeFile>,
    /// How `setup` ended, once the site holds the tree.
    setup: OnceLock<Result<(), Run>>,
    /// Whether nothing has run in the site since.
    is_clean: AtomicBool,
    _turn: MutexGuard<'a, ()>,
}

#[derive(Clone)]
enum Spot {
    Site,
    /// A second checkout, for traps.
    Spare,
    View(Arc<Scope>),
    /// A second view, for traps.
    Twin(Arc<Scope>),
}

/// A room that is made for the first task that needs it, and goes with the last.
struct Booking<'s> {
    spot: Spot,
    suites: BTreeSet<&'s str>,
    room: Mutex<Option<Arc<Room<'s>>>>,
    /// A probe may set its trap by editing the tree, so traps never run beside other tasks.
    traps: OnceLock<Arc<Booking<'s>>>,
}

type Job<'s> = (Task<'s>, Arc<Booking<'s>>);

struct Done<'s> {
    task: Task<'s>,
    result: SuiteRun,
    time: Duration,
    /// Kept for a trap, which may have to run again.
    booking: Option<Arc<Booking<'s>>>,
}

impl<'s> Booking<'s> {
    fn new(spot: Spot, suites: BTreeSet<&'s str>) -> Arc<Self> {
        Arc::new(Self { spot, suites, room: Mutex::default(), traps: OnceLock::new() })
    }
}

impl<'a> Sitting<'a> {
    pub fn begin(bench: &'a Bench<'a>, subject: &'a Subject) -> Result<Self> {
        let (_turn, files) = (locked(&bench.turn), bench.project.repo.files(&subject.tree)?);
        Ok(Self { bench, subject, files, setup: OnceLock::new(), is_clean: AtomicBool::new(false), _turn })
    }

    /// Makes the site hold the tree, once.
    pub fn set_up(&self) -> Result<&Result<(), Run>> {
        if let Some(ended) = self.setup.get() {
            return Ok(ended);
        }
        let ended = self.check_out(&self.bench.site)?;
        self.is_clean.store(true, Relaxed);
        Ok(self.setup.get_or_init(|| ended))
    }

    fn check_out(&self, site: &Site) -> Result<Result<(), Run>> {
        site.set_up(&self.subject.tree, &self.files, &self.subject.rules, self.bench.progress)
    }

    /// A clean checkout of the whole tree.
    pub fn whole<'s>(&'s self, site: &'s Site<'s>, suites: &BTreeSet<&'s str>) -> Result<Room<'s>> {
        let ended = match std::ptr::eq(site, &self.bench.site).then(|| self.set_up()).transpose()? {
            Some(ended) if ended.is_err() || self.is_clean.swap(false, Relaxed) => ended.clone(),
            _ => self.check_out(site)?,
        };
        let rules = &*self.subject.rules;
        let stage = Stage { site, root: site.root().to_owned(), rules, sandbox: Arc::new(site.sandbox(rules, &[])?) };
        self.bench.confinement.get_or_init(|| stage.sandbox.describe().to_owned());
        match ended {
            Ok(()) => Room::rebuilt(self.bench, self.subject, &self.files, stage, suites, None),
            Err(why) => Ok(Room::blocked(stage, suites, &why)),
        }
    }

    /// Runs each check in a view of its scope, or in the whole tree if it has none here.
    pub fn run(&self, checks: &[Check], scopes: &Scopes) -> Result<Matrix> {
        let rules = &self.subject.rules;
        let mut views = None;
        if checks.iter().any(|check| scopes.contains_key(check)) {
            let is_converted = view::is_converted(&self.bench.project.repo, &self.files)?;
            // A failed `setup` blocks every check alike, which the whole tree's room says.
            if !(is_converted || rules.config.setup.is_some()) || self.set_up()?.is_ok() {
                let made = views.insert(Views::new(&self.bench.site, rules, &self.files, is_converted)?);
                self.bench.confinement.get_or_init(|| made.sandbox.describe().to_owned());
            }
        }
        let scope = |check: &Check| scopes.get(check).filter(|_| views.is_some()).cloned();
        let builds = rules.config.setup.is_some() || rules.config.suites.values().any(|suite| suite.rebuild.is_some());
        let has_traps = self.files.iter().any(|file| file.path.contains(".trap/"));
        let spare =
            (has_traps && !builds && build_caches(&self.files).is_empty()).then(|| self.bench.spare()).transpose()?;
        let running = Running { sitting: self, views: views.as_ref(), spare: spare.as_ref() };
        // A model wrote each reproducer and nobody has approved it, so none shares a tree with another check.
        let is_reproducer = |check: &Check| match check {
            Check::Probe(id) => rules.claims.get(id).is_some_and(|claim| rules.has_reproducer(claim)),
            _ => false,
        };
        let (lone, together): (Vec<_>, Vec<_>) = checks.iter().cloned().partition(is_reproducer);
        let mut matrix = running.all(&together, &scope)?;
        for check in lone {
            matrix.extend(running.all(&[check], &scope)?);
        }
        matrix.second_hand.extend(checks.iter().filter(|check| scope(check).is_some()).cloned());
        Ok(matrix)
    }
}

struct Running<'s> {
    sitting: &'s Sitting<'s>,
    views: Option<&'s Views<'s>>,
    /// Only where a second checkout needs no second build.
    spare: Option<&'s Site<'s>>,
}

impl<'s> Running<'s> {
    fn all(&self, checks: &[Check], scope: &dyn Fn(&Check) -> Option<Arc<Scope>>) -> Result<Matrix> {
        let Sitting { bench, subject, files, .. } = self.sitting;
        let mut matrix = Matrix::default();
        if checks.is_empty() {
            return Ok(matrix);
        }
        let rules = &*subject.rules;
        let mut order: Vec<_> = checks.iter().collect();
        // What has never been timed may be the slowest of all.
        order.sort_by_cached_key(|check| Reverse(bench.times.of(check).unwrap_or(Duration::MAX)));
        let tasks: Vec<_> = order
            .into_iter()
            .flat_map(|check| Task::all(check, rules).into_iter().map(|task| (task, scope(check))))
            .collect();
        let whole = Booking::new(
            Spot::Site,
            tasks.iter().filter(|(_, scope)| scope.is_none()).map(|(task, _)| task.suite()).collect(),
        );
        if !whole.suites.is_empty() {
            self.enter(&whole)?;
        }
        let book = |task: &Task<'s>, scope: Arc<Scope>| Booking::new(Spot::View(scope), [task.suite()].into());
        let mut booked = HashMap::new();
        let job = |(task, scope): &(Task<'s>, Option<Arc<Scope>>)| {
            let shared = |scope: &Arc<Scope>| {
                booked.entry(scope.name.clone()).or_insert_with(|| book(task, scope.clone())).clone()
            };
            (task.clone(), scope.as_ref().map(shared).unwrap_or_else(|| whole.clone()))
        };
        let jobs = tasks.iter().map(job).collect();
        drop(booked);

        let lookout = bench.lookout.get_or_init(|| Lookout::new(bench.project.repo.root(), files));
        lookout.opened(files);
        let later = Mutex::new(Vec::new());
        let mut done = self.pooled(jobs, &later)?;
        // An editor may have opened the file, so a task is blamed only if it opens the same one again.
        let suspects = lookout.opened(files);
        for done in done.iter_mut().filter(|done| !suspects.is_empty() && done.booking.is_none()) {
            let booking = scope(&done.task.check()).map_or_else(|| whole.clone(), |scope| book(&done.task, scope));
            self.enter(&booking)?.run(&done.task)?;
            if let Some(file) = lookout.opened(files).intersection(&suspects).next() {
                done.result = SuiteRun::Unread(stray::strayed(file));
            }
        }
        let waiting = std::mem::take(&mut *locked(&later));
        done.extend(self.pooled(waiting, &later)?);

        let (mut times, mut traps) = (HashMap::new(), BTreeMap::new());
        for Done { task, result, time, booking } in done {
            *times.entry(task.check()).or_default() += time;
            match booking {
                Some(booking) => {
                    traps.entry(Arc::as_ptr(&booking)).or_insert((booking, Vec::new())).1.push((task, result))
                }
                None => task.record(result, &mut matrix),
            }
        }
        traps.into_values().try_for_each(|(booking, traps)| self.settle(&booking, traps, &mut matrix))?;
        bench.times.note(times);
        Ok(matrix)
    }

    /// Traps join the queue at once where they can have a room of their own. The rest go to `later`.
    fn pooled(&self, jobs: Vec<Job<'s>>, later: &Mutex<Vec<Job<'s>>>) -> Result<Vec<Done<'s>>> {
        let Sitting { bench, subject, files, .. } = self.sitting;
        if jobs.is_empty() {
            return Ok(Vec::new());
        }
        let batch = bench.progress.batch("measuring", jobs.len());
        let workers =
            subject.rules.config.limits.jobs.or_else(|| thread::available_parallelism().ok()).map_or(1, usize::from);
        pool::run(jobs, workers, |(task, booking)| {
            let (room, started) = (self.enter(&booking)?, Instant::now());
            let result = batch.during(task.name(), || room.run(&task))?;
            let (time, mut more) = (started.elapsed(), Vec::new());
            for trap in task.traps(&result, &subject.rules, files) {
                let own = booking.traps.get_or_init(|| match &booking.spot {
                    Spot::View(scope) => Booking::new(Spot::Twin(scope.clone()), booking.suites.clone()),
                    _ if self.spare.is_some() => Booking::new(Spot::Spare, booking.suites.clone()),
                    _ => {
                        let after = Booking::new(Spot::Site, booking.suites.clone());
                        *locked(&after.room) = Some(room.clone());
                        after
                    }
                });
                match own.spot {
                    Spot::Site => locked(later).push((trap, own.clone())),
                    _ => more.push((trap, own.clone())),
                }
            }
            batch.grow(more.len());
            let booking = matches!(task, Task::Trap(..)).then_some(booking);
            Ok((Done { task, result, time, booking }, more))
        })
    }

    /// Records the traps of one room. If one may have spoilt it for another, each runs again alone.
    fn settle(&self, booking: &Booking<'s>, traps: Vec<(Task, SuiteRun)>, matrix: &mut Matrix) -> Result<()> {
        let is_edited = || match booking.spot {
            Spot::Site | Spot::Spare => self.enter(booking)?.stage.site.is_edited(),
            Spot::View(ref scope) | Spot::Twin(ref scope) => {
                let files = scope.files.iter().map(|&at| &self.sitting.files[at]);
                self.sitting.bench.project.repo.differs(files, &self.enter(booking)?.stage.root)
            }
        };
        let has_escape =
            traps.iter().any(|(_, result)| !matches!(result, SuiteRun::Unread(run) if run.verdict == Verdict::Red));
        let is_spoilt = traps.len() > 1 && (has_escape || is_edited()?);
        for (at, (trap, mut result)) in traps.into_iter().enumerate() {
            if is_spoilt {
                if at == 0 || is_edited()? {
                    locked(&booking.room).take();
                }
                result = self.enter(booking)?.run(&trap)?;
            }
            trap.record(result, matrix);
        }
        Ok(())
    }

    fn enter(&self, booking: &Booking<'s>) -> Result<Arc<Room<'s>>> {
        let Sitting { bench, subject, files, .. } = self.sitting;
        let mut place = locked(&booking.room);
        if let Some(room) = &*place {
            return Ok(room.clone());
        }
        let room = match (&booking.spot, self.views) {
            (Spot::View(scope) | Spot::Twin(scope), Some(views)) => {
                let rules = &*subject.rules;
                let workdir = booking.suites.first().map(|&suite| rules.workdir(&rules.config.suites[suite]));
                let twin = if matches!(booking.spot, Spot::Twin(_)) { "-traps" } else { "" };
                let view = views.open(scope, twin, &workdir.unwrap_or_default())?;
                let stage = Stage { site: &bench.site, root: view.root.clone(), rules, sandbox: views.sandbox.clone() };
                Room::rebuilt(bench, subject, files, stage, &booking.suites, Some(view))?
            }
            (Spot::Spare, _) => self.sitting.whole(self.spare.unwrap_or(&bench.site), &booking.suites)?,
            _ => self.sitting.whole(&bench.site, &booking.suites)?,
        };
        Ok(place.insert(Arc::new(room)).clone())
    }
}
