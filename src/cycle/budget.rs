//! The time and money of one cycle.

use std::time::{Duration, Instant};

use crate::{model::report::Spend, store::config::Limits};

#[derive(Clone, Copy)]
pub struct Budget {
    /// When work must end, for what is finished to be judged and saved in time.
    last_call: Instant,
    dollars: f64,
}

impl Budget {
    /// `measuring` is how long one matrix takes.
    pub fn new(started: Instant, limits: &Limits, measuring: Duration) -> Self {
        let whole = Duration::from_secs_f64(limits.minutes * 60.0);
        let reserve = measuring.saturating_mul(limits.reruns as u32 + 3) + Duration::from_secs(15);
        Self { last_call: started + whole - reserve.min(whole / 2), dollars: limits.dollars }
    }

    pub fn time_left(&self) -> Duration {
        self.last_call.saturating_duration_since(Instant::now())
    }

    pub fn allows_call(&self, spent: Spend) -> bool {
        !self.time_left().is_zero() && spent.dollars < self.dollars
    }
}
