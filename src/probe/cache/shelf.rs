//! A shelf: the file in which one bench keeps verdicts.
//!
//! Each line is `KEY TIME JSON`. Lines are only added, the last one for a key counts, and one with no
//! JSON withdraws it. A line that cannot be read is a miss, so a run may be killed at any point.

use std::{
    collections::{HashMap, HashSet},
    fs::{self, File},
    io::{self, BufRead, BufReader, Write},
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use crate::{
    host::secrets,
    model::{ids::Digest, matrix::Matrix},
    store::amend::replace,
};

/// No key covers the clock or the network, so nothing is believed for longer.
const LIFE_SECONDS: i64 = 7 * 24 * 60 * 60;
/// Past this size, the older half goes.
const MOST_BYTES: u64 = 32 << 20;

#[derive(Serialize, Deserialize)]
pub struct Entry {
    /// The paths outside the tree that the check names, and what was there.
    pub outside: Vec<(PathBuf, Digest)>,
    pub part: Matrix,
}

pub struct Shelf(PathBuf);

impl Shelf {
    pub fn new(folder: &Path, name: &str) -> Self {
        Self(folder.join(format!("{name}.verdicts")))
    }

    pub fn exists(&self) -> bool {
        self.0.exists()
    }

    /// Nothing for an entry that holds a secret, since a shelf may travel to other jobs.
    pub fn line(key: &Digest, entry: &Entry) -> Option<String> {
        let json = serde_json::to_string(entry).ok()?;
        (secrets::redact(&json) == json).then(|| format!("{key} {} {json}\n", now()))
    }

    pub fn find(&self, keys: &HashSet<&Digest>) -> HashMap<Digest, Entry> {
        let mut found = HashMap::new();
        self.read(|key, json, _| {
            let key = Digest::new(key);
            if keys.contains(&key) {
                found.insert(key, json.to_owned());
            }
        });
        found.into_iter().filter_map(|(key, json)| Some((key, serde_json::from_str(&json).ok()?))).collect()
    }

    /// A shelf that cannot be written costs only time.
    pub fn add(&self, lines: &str) {
        if !lines.is_empty() {
            _ = self.append(lines);
        }
    }

    pub fn withdraw(&self, keys: &[Digest]) -> io::Result<()> {
        if keys.is_empty() || !self.exists() {
            return Ok(());
        }
        self.append(&keys.iter().map(|key| format!("{key} {} \n", now())).collect::<String>())
    }

    fn append(&self, lines: &str) -> io::Result<()> {
        fs::create_dir_all(self.0.parent().unwrap_or(&self.0))?;
        let lock = File::create(self.0.with_extension("lock"))?;
        lock.lock()?;
        let size = self.0.metadata().map_or(0, |found| found.len());
        if size > MOST_BYTES {
            let mut newer = String::new();
            self.read(|_, _, (at, line)| newer.extend((at > size - MOST_BYTES / 2).then_some(line)));
            replace(&self.0, newer.as_bytes())?;
        }
        let mut file = File::options().create(true).append(true).open(&self.0)?;
        // It ends any line that a killed run left unfinished.
        file.write_all(b"\n")?;
        file.write_all(lines.as_bytes())
    }

    /// Gives each line that is still alive: its key, its JSON, and the whole with its offset.
    fn read(&self, mut visit: impl FnMut(&str, &str, (u64, &str))) {
        let Ok(file) = File::open(&self.0) else { return };
        let (mut reader, mut bytes, mut at, now) = (BufReader::with_capacity(1 << 16, file), Vec::new(), 0, now());
        while reader.read_until(b'\n', &mut bytes).is_ok_and(|length| length > 0) {
            let line = str::from_utf8(&bytes).unwrap_or_default();
            if let [key, time, json] = line.splitn(3, ' ').collect::<Vec<_>>()[..]
                && time.parse().is_ok_and(|time: i64| now.abs_diff(time) < LIFE_SECONDS.unsigned_abs())
            {
                visit(key, json, (at, line));
            }
            at += bytes.len() as u64;
            bytes.clear();
        }
    }
}

fn now() -> i64 {
    jiff::Timestamp::now().as_second()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_counts_unless_it_is_old_torn_or_withdrawn() {
        let folder = tempfile::tempdir().unwrap();
        let shelf = Shelf::new(folder.path(), "base");
        let keys = ["old", "torn", "kept", "withdrawn"].map(Digest::new);
        let line = |key| Shelf::line(key, &Entry { outside: Vec::new(), part: Matrix::default() }).unwrap();
        let json = line(&keys[0]).splitn(3, ' ').last().unwrap().to_owned();
        shelf.add(&format!("old {} {json}", now() - LIFE_SECONDS));
        shelf.add(&line(&keys[1])[..30]);
        shelf.add(&(line(&keys[2]) + &line(&keys[3])));
        shelf.withdraw(&keys[3..]).unwrap();
        assert_eq!(shelf.find(&keys.iter().collect()).into_keys().collect::<Vec<_>>(), [keys[2].clone()]);
    }

    #[test]
    fn a_full_shelf_keeps_its_newer_half() {
        let folder = tempfile::tempdir().unwrap();
        let shelf = Shelf::new(folder.path(), "base");
        let keys = ["first", "recent", "last"].map(Digest::new);
        let line = |key| Shelf::line(key, &Entry { outside: Vec::new(), part: Matrix::default() }).unwrap();
        shelf.add(&format!("{}{}\n{}", line(&keys[0]), "x".repeat(MOST_BYTES as usize), line(&keys[1])));
        shelf.add(&line(&keys[2]));
        let found = shelf.find(&keys.iter().collect());
        assert_eq!(keys.map(|key| found.contains_key(&key)), [false, true, true]);
    }
}
