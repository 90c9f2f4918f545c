//! Getting started: `init`, `doctor`, the schemas, and what is shipped around the binary.

mod actions;
mod doctor;
mod init;
mod many_reports;
mod schemas;
mod tools;

use serde_yaml::Value;

use crate::support::Repo;

/// A committed project with these files.
fn project(files: &[(&str, &str)]) -> Repo {
    let repo = Repo::empty();
    files.iter().for_each(|(path, text)| _ = repo.write(path, text));
    repo.commit("Start");
    repo
}

#[track_caller]
fn yaml(text: &str) -> Value {
    serde_yaml::from_str(text).unwrap_or_else(|error| panic!("{error} in\n{text}"))
}

/// A file of gap-loop's own repository.
fn ours(path: &str) -> String {
    format!("{}/{path}", env!("CARGO_MANIFEST_DIR"))
}
