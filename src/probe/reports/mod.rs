//! Reads what a suite's command reported. One file per format.
//!
//! A report is written by the code under judgement, so every reader treats it as untrusted.

mod cargo;
pub mod coverage;
mod eslint;
pub mod files;
mod go;
mod jest;
mod junit;
mod libtest;
mod lines;
mod origin;
mod sarif;
#[cfg(test)]
mod tests;

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;

use self::origin::Origin;
use crate::model::reading::{Format, Reading};

const MOST_BYTES: u64 = 256 << 20;
/// Cases or findings.
const MOST_ENTRIES: usize = 1_000_000;
const NO_CASES: &str = "the report has no test cases";

/// Reads the report in `file`, which a command left after running in `workdir` of the tree at `root`.
/// The error says why the suite is BROKEN.
pub fn read(format: Format, file: &Path, root: &Path, workdir: &Path) -> Result<Reading, String> {
    read_in(format, file, &mut Origin::new(root, workdir))
}

/// As `read`, for several files that make up one report. The limits hold for them together.
pub fn read_all(format: Format, files: &[PathBuf], root: &Path, workdir: &Path) -> Result<Reading, String> {
    if let [only] = files {
        return read(format, only, root, workdir);
    }
    if files.iter().filter_map(|file| file.symlink_metadata().ok()).map(|file| file.len()).sum::<u64>() > MOST_BYTES {
        return Err(format!("the reports are larger than {} MiB together", MOST_BYTES >> 20));
    }
    let (mut cases, mut findings, origin) = (Vec::new(), Vec::new(), &mut Origin::new(root, workdir));
    for file in files {
        match read_in(format, file, origin) {
            Ok(Reading::Tests(more)) => more.into_iter().try_for_each(|case| push(&mut cases, case))?,
            Ok(Reading::Findings(more)) => more.into_iter().try_for_each(|finding| push(&mut findings, finding))?,
            // Surefire writes a file for a class whose tests are all in nested ones.
            Err(why) if why == NO_CASES => {}
            Err(why) => {
                return Err(format!("{}: {why}", origin.name(&file.file_name().unwrap_or_default().to_string_lossy())));
            }
        }
    }
    match format.has_tests() {
        true if cases.is_empty() => Err(NO_CASES.into()),
        true => Ok(Reading::Tests(cases)),
        false => Ok(Reading::Findings(findings)),
    }
}

fn read_in(format: Format, file: &Path, origin: &mut Origin) -> Result<Reading, String> {
    let (file, length) = open(file)?;
    // A linter that prints lines prints none when it is content.
    if length == 0 && format != Format::Lines {
        return Err("the report is empty".into());
    }
    let text = decode(file).map_err(unreadable)?;
    match format {
        Format::Junit => junit::read(text, origin).map(Reading::Tests),
        Format::Libtest => libtest::read(text, origin).map(Reading::Tests),
        Format::Go => go::read(text, origin).map(Reading::Tests),
        Format::Jest => jest::read(text, origin).map(Reading::Tests),
        Format::Eslint => eslint::read(text, origin).map(Reading::Findings),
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

/// A report that is one JSON value, as `tool` writes it.
fn json<T: serde::de::DeserializeOwned>(text: impl BufRead, tool: &str) -> Result<T, String> {
    serde_json::from_reader(text).map_err(|error| {
        format!("the report is cut short or is not that of {tool} (line {}, column {})", error.line(), error.column())
    })
}

fn pattern(text: &str) -> regex::Regex {
    regex::Regex::new(text).expect("the pattern is valid")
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
