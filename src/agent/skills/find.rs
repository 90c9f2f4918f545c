//! Finds the SKILL.md files that one agent can reach.

use std::{
    collections::{HashSet, VecDeque},
    fs,
    io::Read,
    path::{Path, PathBuf},
};

use serde::Serialize;
use serde_yaml::Value;

use crate::{
    agent::Preset,
    model::text::{clip, one_line},
    store::agents::Agent,
};

const MOST_DEPTH: usize = 5;
const MOST_FOLDERS: usize = 2_000;
const MOST_BYTES: u64 = 64 << 10;

#[derive(Clone, Serialize)]
pub struct Skill {
    pub name: String,
    pub description: String,
    /// From the project's folder, from `~`, or absolute.
    pub path: String,
}

/// The project's come before the user's, and the first of a name wins.
pub fn reachable(agent: &Agent, project: &Path) -> Vec<Skill> {
    let shared = [".agents/skills".to_owned()];
    let own = agent.preset.map_or(&shared[..], |name| &Preset::of(name).skills);
    let mut names = HashSet::new();
    let all = agent.skills.iter().chain(own).flat_map(|folder| under(folder.trim_end_matches('/'), project));
    all.filter(|skill| names.insert(skill.name.clone())).collect()
}

/// The path as an agent can open it: its own home folder is not the user's.
pub fn expanded(path: &str) -> PathBuf {
    path.strip_prefix("~/").zip(dirs::home_dir()).map_or(path.into(), |(rest, home)| home.join(rest))
}

fn under(root: &str, project: &Path) -> Vec<Skill> {
    let (mut queue, mut seen, mut skills) = (VecDeque::from([(root.to_owned(), 0)]), HashSet::new(), Vec::new());
    while let Some((shown, depth)) = queue.pop_front().filter(|_| seen.len() < MOST_FOLDERS) {
        let Ok(folder) = project.join(expanded(&shown)).canonicalize() else { continue };
        if !folder.is_dir() || !seen.insert(folder.clone()) {
            continue;
        }
        if folder.join("SKILL.md").is_file() {
            skills.extend(read(&folder.join("SKILL.md"), &shown));
        } else if depth < MOST_DEPTH {
            let entries = fs::read_dir(&folder).into_iter().flatten().flatten();
            let mut names: Vec<_> = entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
            names.retain(|name| name != ".git" && name != "node_modules");
            names.sort();
            queue.extend(names.into_iter().map(|name| (format!("{shown}/{name}"), depth + 1)));
        }
    }
    skills
}

fn read(file: &Path, folder: &str) -> Option<Skill> {
    let mut bytes = Vec::new();
    fs::File::open(file).ok()?.take(MOST_BYTES).read_to_end(&mut bytes).ok()?;
    let text = encoding_rs::UTF_8.decode(&bytes).0;
    let mut lines = text.split(['\r', '\n']).filter(|line| !line.is_empty());
    lines.next().filter(|first| first.trim_end() == "---")?;
    let front: Vec<_> = lines.take_while(|line| line.trim_end() != "---").collect();
    let parsed = serde_yaml::from_str::<Value>(&front.join("\n")).ok();
    let field = |key: &str| match parsed.as_ref().map(|fields| fields.get(key)) {
        Some(Some(Value::String(text))) => Some(one_line(text)),
        Some(Some(Value::Bool(flag))) => Some(flag.to_string()),
        Some(_) => None,
        // A colon in an unquoted description is not YAML, but agents accept it.
        None => front.iter().find_map(|line| line.strip_prefix(key)?.strip_prefix(':')).map(one_line),
    };
    let is_for_people = field("disable-model-invocation").is_some_and(|flag| flag == "true");
    Some(Skill {
        name: clip(&field("name").or_else(|| folder.rsplit('/').next().map(one_line))?, 64),
        description: clip(&field("description").filter(|text| !text.is_empty() && !is_for_people)?, 1024),
        path: format!("{folder}/SKILL.md"),
    })
}
