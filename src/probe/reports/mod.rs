//! Reads what a suite's command reported. One file per format.
//!
//! A report is written by the code under judgement, so every reader treats it as untrusted.

mod cargo;
pub mod coverage;
mod junit;
mod lines;
mod origin;
mod sarif;
#[cfg(test)]
mod tests;

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;

use self::origin::Origin;
use crate::model::reading::{Format, Reading};

const MOST_BYTES: u64 = 256 << 20;
/// Cases or findings.
const MOST_ENTRIES: usize = 1_000_000;

/// Reads the report in `file`, which a command left after running in `workdir` of the tree at `root`.
/// The error says why the suite is BROKEN.
pub fn read(format: Format, file: &Path, root: &Path, workdir: &Path) -> Result<Reading, String> {
    let (file, length) = open(file)?;
    // A linter that prints lines prints none when it is content.
    if length == 0 && format != Format::Lines {
        return Err("the report is empty".into());
    }
    let text = decode(file).map_err(unreadable)?;
    let origin = &mut Origin::new(root, workdir);
    match format {
        Format::Junit => junit::read(text, origin).map(Reading::Tests),
        Format::Sarif => sarif::read(text, origin).map(Reading::Findings),
        Format::Cargo => cargo::read(text, origin).map(Reading::Findings),
        Format::Lines => lines::read(text, origin).map(Reading::Findings),
        Format::Exit => Err("an `exit` suite has no report to read".into()),
    }
}

pub(super) fn open(path: &Path) -> Result<(File, u64), String> {
    // A link could lead to a file that the sandbox hid, and a pipe would never end.
    let opened = File::options().read(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(path);
    let file = opened.map_err(|error| match error.raw_os_error() {
        Some(libc::ENOENT) => "the command wrote no report to $GAP_LOOP_REPORT".into(),
        Some(libc::ELOOP) => "the report is a link, not a regular file".into(),
        _ => unreadable(error),
    })?;
    match file.metadata().map_err(unreadable)? {
        found if !found.is_file() => Err("the report is not a regular file".into()),
        found if found.len() > MOST_BYTES => Err(format!("the report is larger than {} MiB", MOST_BYTES >> 20)),
        found => Ok((file, found.len())),
    }
}

/// The file as UTF-8, with anything that does not decode replaced.
fn decode(file: File) -> io::Result<impl BufRead> {
    let mut bytes = BufReader::new(file.take(MOST_BYTES));
    let encoding = match bytes.fill_buf()? {
        [1..=255, 0, ..] => UTF_16LE,
        [0, 1..=255, ..] => UTF_16BE,
        start => junit::declared_encoding(start).map_or(UTF_8, Encoding::output_encoding),
    };
    let text = DecodeReaderBytesBuilder::new().encoding(Some(encoding)).bom_override(true).strip_bom(true).build(bytes);
    Ok(BufReader::with_capacity(64 * 1024, text))
}

fn unreadable(error: io::Error) -> String {
    format!("the report cannot be read: {error}")
}

fn too_many() -> String {
    format!("the report has more than {MOST_ENTRIES} entries")
}

/// Adds a case or a finding, within the limit.
fn push<T>(entries: &mut Vec<T>, entry: T) -> Result<(), String> {
    entries.push(entry);
    if entries.len() > MOST_ENTRIES { Err(too_many()) } else { Ok(()) }
}
