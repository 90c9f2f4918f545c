//! Plans the canary: tests that must fail, put beside a real one so that both run in one process.
//! Code that makes every test look passed makes these look passed too.

mod runners;

use std::{cmp::Reverse, collections::HashSet};

use self::runners::{Host, Runner};
use crate::model::reading::{Case, Outcome, Reading};

/// How many classes or files of tests are looked for before the runner counts as unknown.
const MOST_TRIES: usize = 8;

#[derive(Debug)]
pub struct Canary {
    /// Paths to overwrite, or with `None` to delete, for this run.
    pub files: Vec<(String, Option<String>)>,
    pub env: Vec<(String, String)>,
    nonce: String,
}

impl Canary {
    /// The best outcome of any of its tests, or `None` if the report has none of them.
    pub fn outcome(&self, reading: &Reading) -> Option<Outcome> {
        reading.cases().iter().filter(|case| case.id.contains(&self.nonce)).map(|case| case.outcome).min()
    }
}

/// Plans a short run of `command` around the first of the `near` cases whose source can be found among `files`.
/// The nonce is a few random lowercase letters.
pub fn plan(
    command: &str,
    near: &[&Case],
    files: &[String],
    read: &dyn Fn(&str) -> Option<String>,
    nonce: &str,
) -> Option<Canary> {
    let mut classes = HashSet::new();
    let tries = near.iter().filter(|case| classes.insert(case.id.rsplit_once("::").map(|(class, _)| class)));
    let (runner, host) = tries.take(MOST_TRIES).find_map(|case| locate(case, files, read))?;
    let (mut edits, env) = runner.shorten(&host, command, files, read);
    edits.push((host.path.to_owned(), Some(runner.plant(&host, nonce))));
    Some(Canary { files: edits, env, nonce: nonce.to_owned() })
}

/// The file that defines a case. Few reports name it, so the files that its id resembles most are read first.
fn locate<'a>(case: &Case, files: &'a [String], read: &dyn Fn(&str) -> Option<String>) -> Option<(Runner, Host<'a>)> {
    fn words(text: &str) -> impl Iterator<Item = &str> {
        text.split(|c: char| !c.is_alphanumeric() && c != '_')
    }
    let named: HashSet<_> = words(&case.id).collect();
    let mut candidates: Vec<_> = files.iter().filter_map(|path| Some((path, Runner::of(path)?))).collect();
    candidates.sort_by_cached_key(|(path, _)| {
        let is_placed = case.place.as_ref().is_some_and(|place| place.path == **path);
        (!is_placed, Reverse(words(path).filter(|word| named.contains(word)).count()), path.len())
    });
    candidates.into_iter().find_map(|(path, runner)| {
        let text = read(path)?;
        let (name, at) = runner.definition(case, path, &text)?;
        Some((runner, Host { path, text, name, at }))
    })
}
