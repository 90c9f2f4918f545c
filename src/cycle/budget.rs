//! The time, calls and money of one cycle, within what is left of the day's.

use std::{
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use super::Cycle;
use crate::{
    model::{report::Spend, role::Role, share::Share},
    store::{config::Config, state::Day},
};

/// The share of a cycle's time and money that is kept for the audit.
const FOR_AUDIT: f64 = 0.1;

/// Its clones share one meter, so that lanes see each other's calls.
#[derive(Clone)]
pub struct Budget {
    /// When work must end, for what is finished to be judged and saved in time.
    last_call: Instant,
    whole: Amount,
    for_audit: Amount,
    /// What was left of the day's budget when the cycle began.
    of_day: Amount,
    /// Whether no cycle could have more, on this day or another.
    is_ample: bool,
    lanes: usize,
    meter: Arc<Mutex<Meter>>,
}

#[derive(Clone, Copy, Default)]
struct Amount {
    calls: f64,
    dollars: f64,
    seconds: f64,
}

#[derive(Default)]
struct Meter {
    /// A call counts from when it is granted.
    used: Amount,
    /// The dollars of each call that is still running.
    promised: Vec<f64>,
    /// What the state does not know of yet.
    unsaved: (Spend, Duration),
}

/// What one call may take.
pub struct Grant {
    pub time: Duration,
    pub dollars: f64,
    /// No call came before it, so no cycle would give it more.
    pub is_first: bool,
}

impl Budget {
    /// The day is charged with no less than `earlier`, what the same `run` has spent, so that midnight frees nothing.
    pub fn new(started: Instant, config: &Config, day: Option<&Day>, earlier: Spend) -> Self {
        let (limits, day) = (&config.limits, day.filter(|day| day.date == Day::today()).cloned().unwrap_or_default());
        let time = Duration::from_secs_f64(limits.minutes * 60.0);
        // So far the cycle has made one matrix.
        let reserve = started.elapsed().saturating_mul(limits.reruns as u32 + 3) + Duration::from_secs(15);
        let time = time - reserve.min(time / 2);
        let whole = Amount { calls: limits.calls.into(), dollars: limits.dollars, seconds: time.as_secs_f64() };
        let for_audit = match config.audits() {
            true => Amount {
                calls: f64::from(limits.calls > 1),
                dollars: whole.dollars * FOR_AUDIT,
                seconds: whole.seconds * FOR_AUDIT,
            },
            false => Amount::default(),
        };
        let of_day = Amount {
            calls: f64::from(limits.daily.calls) - f64::from(day.spend.calls.max(earlier.calls)),
            dollars: limits.daily.dollars - day.spend.dollars.max(earlier.dollars),
            seconds: limits.daily.minutes * 60.0 - day.seconds,
        };
        let is_ample = day.spend.calls + earlier.calls == 0
            || (of_day.dollars >= whole.dollars && of_day.seconds >= whole.seconds);
        Self {
            last_call: started + time,
            whole,
            for_audit,
            of_day,
            is_ample,
            lanes: limits.lanes,
            meter: Arc::default(),
        }
    }

    /// Leaves only one job's part of what sculptors may take. The parts add up to no more than the whole.
    pub fn divide(&mut self, Share { number, count }: Share) {
        let (number, count) = (number as f64, count as f64);
        let calls = |all: f64| ((all + count - number) / count).floor();
        let Self { whole, for_audit, of_day, .. } = self;
        whole.calls = calls(whole.calls - std::mem::take(&mut for_audit.calls));
        whole.dollars = (whole.dollars - std::mem::take(&mut for_audit.dollars)) / count;
        *of_day =
            Amount { calls: calls(of_day.calls), dollars: of_day.dollars / count, seconds: of_day.seconds / count };
    }

    /// What calls have cost since the last [`Cycle::account`].
    pub fn unsaved(&self) -> (Spend, Duration) {
        self.meter().unsaved
    }

    /// Charges for calls that another job granted.
    pub fn absorb(&self, spend: Spend, elapsed: Duration) {
        self.meter().used.calls += f64::from(spend.calls);
        self.charge(spend, elapsed);
    }

    pub fn time_left(&self) -> Duration {
        self.last_call.saturating_duration_since(Instant::now())
    }

    fn meter(&self) -> MutexGuard<'_, Meter> {
        self.meter.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn left(&self, role: Role, used: Amount) -> Option<Amount> {
        let kept = if role == Role::Auditor { Amount::default() } else { self.for_audit };
        let left = Amount {
            calls: (self.whole.calls - kept.calls).min(self.of_day.calls) - used.calls,
            dollars: (self.whole.dollars - kept.dollars).min(self.of_day.dollars) - used.dollars,
            seconds: (self.time_left().as_secs_f64() - kept.seconds).min(self.of_day.seconds - used.seconds),
        };
        (left.calls > 0.0 && left.dollars > 0.0 && left.seconds > 0.0).then_some(left)
    }

    pub fn allows(&self, role: Role) -> bool {
        self.left(role, self.meter().used).is_some()
    }

    /// Follow it with [`Self::settle`].
    pub fn grant(&self, role: Role) -> Option<Grant> {
        let mut meter = self.meter();
        let left = self.left(role, meter.used)?;
        let at_once = if role == Role::Auditor { 1 } else { self.lanes.saturating_sub(meter.promised.len()).max(1) };
        let dollars =
            Some((left.dollars - meter.promised.iter().sum::<f64>()) / at_once as f64).filter(|&it| it > 0.0)?;
        meter.used.calls += 1.0;
        meter.promised.push(dollars);
        Some(Grant {
            time: Duration::from_secs_f64(left.seconds),
            dollars,
            is_first: self.is_ample && meter.used.calls == 1.0,
        })
    }

    /// A call that was ended before it could say its cost may have spent all that it was granted.
    pub fn settle(&self, grant: &Grant, spend: Spend, elapsed: Duration, is_cost_lost: bool) {
        self.charge(spend, elapsed);
        let mut meter = self.meter();
        meter.used.dollars += if is_cost_lost { grant.dollars } else { 0.0 };
        let own = meter.promised.iter().position(|&dollars| dollars == grant.dollars);
        own.map(|at| meter.promised.swap_remove(at));
    }

    fn charge(&self, spend: Spend, elapsed: Duration) {
        let mut meter = self.meter();
        meter.used.dollars += spend.dollars;
        meter.used.seconds += elapsed.as_secs_f64();
        if spend.calls > 0 {
            meter.unsaved.0 += spend;
            meter.unsaved.1 += elapsed;
        }
    }

    /// Which of the day's limits is reached, if one is.
    pub fn spent_today(&self) -> Option<&'static str> {
        let (day, used) = (self.of_day, self.meter().used);
        let left = [
            ("calls", day.calls - used.calls),
            ("dollars", day.dollars - used.dollars),
            ("minutes", day.seconds - used.seconds),
        ];
        left.into_iter().find(|(_, left)| *left <= 0.0).map(|(name, _)| name)
    }
}

impl Cycle<'_> {
    /// Moves what calls have cost from the meter into the report and the state.
    pub fn account(&mut self) {
        let (spend, elapsed) = std::mem::take(&mut self.budget.meter().unsaved);
        if spend.calls == 0 {
            return;
        }
        let memory = &mut self.state.memory;
        memory.day.take_if(|day| day.date != Day::today());
        let day = memory.day.get_or_insert_with(|| Day { date: Day::today(), ..Day::default() });
        day.seconds = (day.seconds + elapsed.as_secs_f64()).ceil();
        day.spend += spend;
        memory.spend += spend;
        self.activity.spend += spend;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::source::Source;

    fn budget(limits: &str, day: Option<&Day>) -> Budget {
        let text = format!("version: 1\nsuites: {{a: {{}}}}\nlimits: {limits}");
        let config = Config::parse(&Source::decode("config.yaml", text.as_bytes()).unwrap()).unwrap();
        Budget::new(Instant::now(), &config, day, Spend::default())
    }

    fn spend(dollars: f64) -> Spend {
        Spend { calls: 1, dollars, ..Spend::default() }
    }

    #[test]
    fn lanes_are_never_granted_more_than_the_whole() {
        let budget = budget("{dollars: 8, lanes: 2}", None);
        let [slow, quick] = [(); 2].map(|()| budget.grant(Role::Sculptor).unwrap());
        assert_eq!([slow.dollars, quick.dollars], [4.0, 4.0]);
        budget.settle(&quick, spend(3.0), Duration::ZERO, false);
        let next = budget.grant(Role::Sculptor).unwrap();
        assert_eq!(next.dollars, 1.0);
        budget.settle(&next, spend(0.0), Duration::ZERO, true);
        assert!(budget.grant(Role::Sculptor).is_none());
    }

    #[test]
    fn the_last_of_a_days_money_is_no_full_chance() {
        let is_first = |dollars| {
            let day = Day { date: Day::today(), spend: spend(dollars), seconds: 0.0 };
            budget("{dollars: 10, daily: {dollars: 40}}", Some(&day)).grant(Role::Sculptor).unwrap().is_first
        };
        assert_eq!([is_first(30.0), is_first(39.9)], [true, false]);
    }
}
