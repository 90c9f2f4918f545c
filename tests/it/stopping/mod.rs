//! When the loop stops: the controller, its watchdogs, completeness and fidelity.

mod controller;
mod done;
mod frontier;

use crate::support::Repo;

const CONFIG: &str = ".gap-loop/config.yaml";

/// A project with a gap for each name, which holds once a file of that name exists. The agent runs
/// `script`, and `settings` are added to the config.
fn wanting(names: &[&str], script: &str, settings: &str) -> Repo {
    let repo = Repo::empty();
    repo.write(CONFIG, &format!("version: 1\nsuites:\n  files: {{}}\n{settings}\n")).agent(script);
    repo.write(".gap-loop/claims/files/probes/exists.sh", "test -f \"$GAP_LOOP_CLAIM\"\n");
    repo.write(".gap-loop/claims/files/gaps.yaml", "");
    names.iter().for_each(|name| want(&repo, name));
    repo
}

fn want(repo: &Repo, name: &str) {
    let entry = format!("- id: {name}\n  title: {name} exists\n  status: open\n  probe: probes/exists.sh\n");
    repo.append(".gap-loop/claims/files/gaps.yaml", &entry).commit(&format!("Want {name}"));
}

const FIXES: &str = "echo made > \"$GAP_LOOP_CLAIM\"";
