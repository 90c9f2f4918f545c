//! How long each check took when it last ran. Times only order and share out work, and decide no verdict.

use std::{collections::HashMap, fs, path::PathBuf, sync::Mutex, time::Duration};

use super::locked;
use crate::{model::check::Check, store::amend::replace};

pub struct Times {
    file: PathBuf,
    known: Mutex<HashMap<Check, Duration>>,
    /// Those of this run.
    noted: Mutex<HashMap<Check, Duration>>,
}

impl Times {
    /// Times that cannot be read are not known.
    pub fn open(file: PathBuf) -> Self {
        let json = fs::read(&file).unwrap_or_default();
        let saved: Vec<(Check, u64)> = serde_json::from_slice(&json).unwrap_or_default();
        let known = saved.into_iter().map(|(check, micros)| (check, Duration::from_micros(micros))).collect();
        Self { file, known: Mutex::new(known), noted: Mutex::default() }
    }

    pub fn of(&self, check: &Check) -> Option<Duration> {
        locked(&self.known).get(check).copied()
    }

    pub fn note(&self, times: impl IntoIterator<Item = (Check, Duration)>) {
        for (check, time) in times {
            locked(&self.known).insert(check.clone(), time);
            locked(&self.noted).insert(check, time);
        }
    }

    /// Hands over this run's times, which are then not saved here.
    pub fn take_noted(&self) -> Vec<(Check, Duration)> {
        locked(&self.noted).drain().collect()
    }
}

impl Drop for Times {
    fn drop(&mut self) {
        if !locked(&self.noted).is_empty() {
            // Another run may have saved its own since.
            let latest = Self::open(self.file.clone());
            let mut all = locked(&latest.known);
            all.extend(self.take_noted());
            let saved: Vec<_> = all.iter().map(|(check, time)| (check, time.as_micros() as u64)).collect();
            // Only the order of the next run is at stake.
            _ = serde_json::to_vec(&saved).map(|json| replace(&self.file, &json));
        }
    }
}
