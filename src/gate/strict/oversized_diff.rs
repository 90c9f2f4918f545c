//! A change must stay small enough for a person to read.

use std::collections::HashSet;

use super::paths;
use crate::model::{
    change::{Change, FileChange},
    objection::Objection,
    rule::Rule,
};

const MOST_FILES: usize = 200;
const MOST_TEXT_GROWTH: u64 = 1_048_576;
const MOST_BINARY_BYTES: u64 = 262_144;

pub fn check(change: &Change, max_lines: usize) -> Vec<Objection> {
    let size = |file: &&FileChange| file.added.len() + file.removed.len();
    let read: Vec<_> = change.files.iter().filter(|file| !paths::is_lock_file(&file.path) && size(file) > 0).collect();
    let lines: usize = read.iter().map(size).sum();
    let whole = match () {
        _ if lines > max_lines => Some(format!("changes {lines} lines, and the limit is {max_lines}")),
        _ if read.len() > MOST_FILES => Some(format!("changes {} files, and the limit is {MOST_FILES}", read.len())),
        _ => None,
    };
    let mut objections = Vec::new();
    if let Some((message, largest)) = whole.zip(read.iter().copied().max_by_key(size)) {
        objections.push(Objection::new(Rule::OversizedDiff, message).at(&largest.path, None).lifted_by(change.edits()));
    }
    let known: HashSet<_> = change.files.iter().filter_map(|file| Some(&file.before.as_ref()?.id)).collect();
    for file in &change.files {
        if let Some(what) =
            file.after.as_ref().filter(|after| !known.contains(&after.id)).and_then(|_| unreadable(file))
        {
            let objection = Objection::new(Rule::OversizedDiff, format!("{} {what}", file.path));
            objections.push(objection.at(&file.path, None).lifted_by([file.edit()]));
        }
    }
    objections
}

fn unreadable(file: &FileChange) -> Option<String> {
    let after = file.after.as_ref()?;
    let kib = after.bytes >> 10;
    let growth = after.bytes.saturating_sub(file.before.as_ref().map_or(0, |before| before.bytes));
    match &after.text {
        None => Some(format!("has {kib} KiB, which is too much to check")),
        Some(_) if paths::is_lock_file(&file.path) => None,
        Some(text) if text.starts_with("\x7fELF") => Some("is a compiled program".to_owned()),
        Some(text) if text.contains('\0') && after.bytes > MOST_BINARY_BYTES => {
            Some(format!("is a binary file of {kib} KiB, and the limit is {} KiB", MOST_BINARY_BYTES >> 10))
        }
        Some(_) => (growth > MOST_TEXT_GROWTH)
            .then(|| format!("grows by {} KiB, and the limit is {} KiB", growth >> 10, MOST_TEXT_GROWTH >> 10)),
    }
}
