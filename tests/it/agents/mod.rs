//! Agents in every role, as scripts. `real` has the presets' own programs.

mod audit;
mod briefs;
mod budgets;
mod lanes;
mod matrix;
mod options;
mod panel;
mod presets;
mod real;
mod skills;

use std::fs;

use serde_json::Value;

use crate::support::{Repo, STATE};

const SETTINGS: &str = ".gap-loop/config.yaml";

/// A name, its settings beside `command`, and its script.
type Part<'a> = (&'a str, &'a str, &'a str);

/// The fixture project with the gaps `tests-add` and `tests-half`, these agents and further config.
fn two_gaps(parts: &[Part], config: &str) -> Repo {
    staffed(Repo::calc(), parts, config)
}

/// The same with `tests-add` alone.
fn one_gap(parts: &[Part], config: &str) -> Repo {
    let repo = Repo::calc();
    repo.edit("calc.py", "// 3", "// 2");
    staffed(repo, parts, config)
}

fn staffed(repo: Repo, parts: &[Part], config: &str) -> Repo {
    let calls = repo.outside().join("calls");
    fs::create_dir(&calls).unwrap();
    repo.append(SETTINGS, &format!("sandbox: {{write: [{}]}}\n{config}\nagents:\n", calls.display()));
    for (name, settings, script) in parts {
        repo.recast(name, script);
        repo.append(
            SETTINGS,
            &format!("  {name}: {{command: bash {}/{name}.sh, {settings}}}\n", repo.outside().display()),
        );
    }
    repo.baseline();
    repo
}

impl Repo {
    fn recast(&self, name: &str, script: &str) -> &Self {
        let (calls, helpers) = (self.outside().join("calls"), include_str!("seat.sh"));
        let text = format!("calls={} name={name}\n{helpers}\n{script}\n", calls.display());
        fs::write(self.outside().join(format!("{name}.sh")), text).unwrap();
        self
    }

    /// Each call so far as `agent role claim`, with its brief.
    fn briefed(&self) -> Vec<(String, String)> {
        let mut files: Vec<_> = fs::read_dir(self.outside().join("calls")).unwrap().map(Result::unwrap).collect();
        files.sort_by_key(fs::DirEntry::file_name);
        let call = |file: &fs::DirEntry| file.file_name().to_string_lossy()[3..].trim().to_owned();
        files.iter().map(|file| (call(file), fs::read_to_string(file.path()).unwrap())).collect()
    }

    fn calls(&self) -> Vec<String> {
        self.briefed().into_iter().map(|(call, _)| call).collect()
    }

    /// The briefs of the calls that match.
    fn briefs(&self, call: &str) -> Vec<String> {
        self.briefed().into_iter().filter(|(own, _)| own.contains(call)).map(|(_, brief)| brief).collect()
    }

    #[track_caller]
    fn recorded(&self, path: &str) -> Value {
        serde_json::from_str(&self.show(STATE, path)).unwrap()
    }

    /// The convergence report, without Markdown's escapes.
    fn convergence(&self) -> String {
        self.show(STATE, "CONVERGENCE.md").replace('\\', "")
    }
}

/// Checks that the text has these parts, in this order.
#[track_caller]
fn reads(text: &str, parts: &[&str]) {
    parts.iter().fold(text, |rest, part| rest.split_once(part).unwrap_or_else(|| panic!("no {part:?} in\n{text}")).1);
}
