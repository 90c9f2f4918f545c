//! Reads the places that a goal can come from.

use std::{fs::File, io::Read, path::Path};

use anyhow::Result;

use super::publish::hub;
use crate::{
    ceremony::claimify::{handoff, prose},
    model::spec::{Admission, Spec},
    store::{problem::Problem, project::Project, source::Source},
};

const MOST_BYTES: u64 = 1 << 20;
/// Past this, a spec is several projects.
const MOST_REQUIREMENTS: usize = 500;

/// Each is `ledger`, a file from `here`, `-`, `ticket:N`, `handoff:FILE`, or the goal itself in words.
pub fn read(project: &Project, here: &Path, sources: &[String]) -> Result<Vec<Spec>> {
    let (mut specs, mut goal) = (Vec::new(), None);
    let file = |path: &str| file(project, &here.join(path));
    for source in sources.iter().map(|source| source.trim()).filter(|source| *source != "ledger") {
        let spec = match source.split_once(':') {
            Some(("ticket", number)) => ticket(number)?,
            Some(("handoff", path)) => handoff::read(&file(path.trim())?, &mut goal)?,
            Some(("text", text)) => prose::text(text.trim()),
            _ if source == "-" => prose::document("stdin", &decode("stdin", std::io::stdin())?.text),
            _ if here.join(source).exists() || is_like_a_path(source) => document(&file(source)?)?,
            _ => prose::text(source),
        };
        if spec.requirements.len() > MOST_REQUIREMENTS {
            let problem = Problem::new(format!("it has more than {MOST_REQUIREMENTS} requirements"));
            return Err(problem.in_file(&spec.name).help("take it in parts").into());
        }
        specs.push(spec);
    }
    Ok(specs)
}

/// The same, for a cycle, which asks its questions in tickets but cannot work from nothing.
pub fn for_cycle(project: &Project, here: &Path, sources: &[String]) -> Result<Vec<Spec>> {
    let specs = read(project, here, sources)?;
    let Some(empty) = specs.iter().find(|spec| spec.requirements.is_empty()) else { return Ok(specs) };
    let problem = Problem::new(format!("{}: it states no requirement", Admission::RefuseNotGateable));
    Err(problem.in_file(&empty.name).help("say what the product must do").into())
}

/// A mistyped path must not pass for a goal.
fn is_like_a_path(source: &str) -> bool {
    let words = source.split_whitespace().count();
    words < 2 || (words < 4 && [".md", ".txt", ".rst"].iter().any(|end| source.to_lowercase().ends_with(end)))
}

fn document(Source { path, text, .. }: &Source) -> Result<Spec, Problem> {
    let is_json = || {
        serde_json::Deserializer::from_str(text).into_iter::<serde_json::Value>().next().is_some_and(|it| it.is_ok())
    };
    if text.contains('\0') || text.starts_with("%PDF") || text.starts_with("{\\rtf") {
        return Err(Problem::new("this is not plain text").in_file(path).help("save it as Markdown or text"));
    } else if text.trim_start().starts_with(['{', '[']) && is_json() {
        return Err(Problem::new("this is JSON, not prose").in_file(path).help("name an envelope as handoff:FILE"));
    }
    Ok(prose::document(path, text))
}

/// Named from the repository's root, or by its own name if it is outside.
fn file(project: &Project, path: &Path) -> Result<Source> {
    let unreadable = |error| {
        Problem::new(format!("{}: {error}", path.display())).help("to give the goal itself, start it with `text:`")
    };
    let file = File::open(path).map_err(unreadable)?;
    // A pipe has no real path.
    let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let name = path.strip_prefix(project.repo.root()).map_or(path.file_name().unwrap_or_default(), Path::as_os_str);
    decode(&name.to_string_lossy(), file)
}

fn decode(name: &str, from: impl Read) -> Result<Source> {
    let mut bytes = Vec::new();
    from.take(MOST_BYTES + 1).read_to_end(&mut bytes).map_err(|error| Problem::new(error.to_string()).in_file(name))?;
    if bytes.len() as u64 > MOST_BYTES {
        return Err(Problem::new("a spec may have at most 1 MiB").in_file(name).into());
    }
    Ok(Source::decode(name, &bytes)?)
}

fn ticket(number: &str) -> Result<Spec> {
    let number: u64 = number.trim().trim_start_matches('#').parse().map_err(|_| {
        Problem::new(format!("`{number}` is not the number of a GitHub issue")).help("write it as ticket:12")
    })?;
    let issue = hub(false)?.client.issue(number)?;
    Ok(prose::issue(&format!("ticket:{number}"), &issue.title, &issue.body))
}
