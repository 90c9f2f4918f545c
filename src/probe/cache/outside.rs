//! What a check names outside its tree: paths, whose stamps are kept with its verdict, and programs
//! that fetch or ask, whose answers nothing can vouch for.

use std::{
    collections::BTreeSet,
    ffi::OsStr,
    path::{Path, PathBuf},
};

use anyhow::Result;

use super::tools::is_program;
use crate::{
    host::environment::Variables,
    model::check::Check,
    probe::{
        room::{Task, shared_rebuilds},
        scope::position,
        sitting::Sitting,
    },
    store::source::join,
};

const UNSTEADY: &str = "curl wget ssh uvx pipx bunx dlx docker podman kubectl psql mysql redis-cli";
/// A longer script is most likely a built program.
const MOST_BYTES: usize = 1 << 20;

/// The paths that a check's commands and scripts name. Nothing if it must never be kept.
pub fn named(
    sitting: &Sitting,
    check: &Check,
    is_whole: bool,
    variables: &Variables,
    has_npm: bool,
) -> Result<Option<BTreeSet<PathBuf>>> {
    let (rules, files) = (&*sitting.subject.rules, &sitting.files);
    let (mut texts, mut scripts, mut folders) = (Vec::new(), Vec::new(), vec![String::new()]);
    texts.extend(shared_rebuilds(&rules.config).filter(|_| is_whole).map(str::to_owned));
    for task in Task::all(check, rules) {
        let suite = &rules.config.suites[task.suite()];
        folders.push(rules.workdir(suite));
        texts.extend(suite.rebuild.clone());
        match task {
            Task::Suite(_) => texts.extend(suite.run.clone()),
            Task::Harness(_, line) => texts.push(line.to_owned()),
            Task::Probe(claim) | Task::Trap(claim, _) => {
                let path = rules.script_path(claim).unwrap_or_default();
                folders.extend(path.rsplit_once('/').map(|(folder, _)| folder.to_owned()));
                scripts.extend(position(files, &path));
            }
        }
    }
    let (mut paths, mut read) = (BTreeSet::new(), BTreeSet::new());
    loop {
        for at in scripts.drain(..).filter(|&at| read.insert(at)) {
            let content = sitting.bench.project.repo.content(&files[at])?;
            texts.extend((content.len() < MOST_BYTES).then(|| String::from_utf8_lossy(&content).into_owned()));
        }
        let Some(text) = texts.pop() else { return Ok(Some(paths)) };
        let code = text.lines().filter(|line| !line.trim_start().starts_with("# "));
        for word in code.flat_map(|line| line.split(|c: char| c.is_whitespace() || "\"'`;|&<>()[]=,:!".contains(c))) {
            let is_unsteady = UNSTEADY.split(' ').any(|program| word.rsplit('/').next() == Some(program));
            if is_unsteady || word.ends_with("@latest") || (word == "npx" && !has_npm) {
                return Ok(None);
            }
            paths.extend(absolute(word, variables));
            // The project's own scripts name further tools.
            let script = match word {
                "make" => "Makefile",
                _ if word.ends_with(".sh") || word.ends_with(".bash") || word.starts_with("./") => {
                    word.trim_start_matches('/')
                }
                _ => continue,
            };
            scripts.extend(folders.iter().filter_map(|folder| position(files, &join(folder, script)?)));
        }
    }
}

/// Where the tree's links lead out of it.
pub fn linked(sitting: &Sitting, variables: &Variables) -> Result<BTreeSet<PathBuf>> {
    let mut paths = BTreeSet::new();
    for file in sitting.files.iter().filter(|file| file.is_link()) {
        paths.extend(absolute(&String::from_utf8_lossy(&sitting.bench.project.repo.content(file)?), variables));
    }
    Ok(paths)
}

fn absolute(word: &str, variables: &Variables) -> Option<PathBuf> {
    let (first, rest) = word.split_once('/').unwrap_or((word, ""));
    let start = match first {
        "" if !rest.starts_with('/') => OsStr::new("/"),
        "~" => variables.get(OsStr::new("HOME"))?,
        _ => variables.get(OsStr::new(first.strip_prefix('$')?.trim_matches(['{', '}'])))?,
    };
    // What follows a variable or a wildcard could be anything in the folder before it.
    let known = rest.split('/').take_while(|part| !part.contains(['$', '*', '?', '{']));
    let path: PathBuf = Path::new(start).iter().chain(known.map(OsStr::new)).collect();
    let is_live = ["/dev", "/proc", "/sys"].iter().any(|folder| path.starts_with(folder));
    let is_home = variables.get(OsStr::new("HOME")).is_some_and(|home| path == Path::new(home));
    (path.is_absolute() && path.iter().count() > 2 && !is_live && !is_home).then_some(path)
}

/// Whether a path that changed while a check ran is likely to be its own log or scratch file.
pub fn is_scratch(path: &Path) -> bool {
    !is_program(path)
        && ["/tmp".into(), "/var/tmp".into(), std::env::temp_dir()].iter().any(|folder| path.starts_with(folder))
}
