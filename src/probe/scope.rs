//! Which files a check is shown when it, or its suite, declares `inputs`.

use std::{
    borrow::Cow,
    collections::{HashMap, HashSet},
    sync::Arc,
};

use anyhow::Result;

use crate::{
    host::git::TreeFile,
    model::{
        check::Check,
        claim::{Claim, Globs},
        ids::Digest,
    },
    store::{rules::Rules, source::join},
};

/// What the checks of one suite that have the same `inputs` are shown: those files, their scripts
/// and traps, and the helpers in `.gap-loop`.
pub struct Scope {
    /// The same on every tree.
    pub name: Digest,
    /// Positions among the tree's files, in order.
    pub files: Vec<usize>,
    pub content: Digest,
}

/// The scope of each of these checks that has one. `inputs` that may reach into a submodule give none, since only
/// the whole tree has its files.
pub fn of(checks: &[Check], rules: &Rules, files: &[TreeFile]) -> Result<HashMap<Check, Arc<Scope>>> {
    let scoped: Vec<_> = checks.iter().filter_map(|check| Some((check, declared(check, rules)?))).collect();
    if scoped.is_empty() {
        return Ok(HashMap::new());
    }
    let mut scripts: HashMap<_, Vec<usize>> = HashMap::new();
    let mut owned = HashSet::new();
    for claim in rules.claims.values() {
        let paths = rules.script_path(claim).into_iter().chain(rules.beside_script(claim, "trap"));
        let own: Vec<_> = paths.flat_map(|path| at_or_below(files, &path)).collect();
        owned.extend(own.iter().copied());
        scripts.entry((claim.suite.as_str(), inputs_of(claim, rules).patterns())).or_default().extend(own);
    }
    let (mut helpers, mut made, mut scopes) = (HashMap::new(), HashMap::new(), HashMap::new());
    let modules: Vec<_> = files.iter().filter(|file| file.is_submodule).map(|file| format!("{}/", file.path)).collect();
    // These say how git converts what is shown.
    let attributes: Vec<_> = files.iter().filter(|file| file.path.ends_with(".gitattributes")).collect();
    for (check, (suite, inputs)) in scoped {
        let group = (suite, inputs.patterns());
        if let std::collections::hash_map::Entry::Vacant(place) = made.entry(group) {
            let rooted = rooted(inputs, &rules.prefix)?;
            let reaches = |start: &str| modules.iter().any(|path| path.starts_with(start) || start.starts_with(path));
            if rooted.starts().any(reaches) {
                continue;
            }
            // Only the files that start as a pattern does are tried, so that many small scopes stay cheap.
            let near = rooted.starts().flat_map(|start| starting_with(files, start));
            let mut shown: Vec<_> = near.filter(|&at| rooted.matches(&files[at].path)).collect();
            shown.extend(scripts.get(&group).into_iter().flatten());
            shown.extend(&*helpers.entry(suite).or_insert_with(|| helpers_of(suite, rules, files, &owned)));
            shown.retain(|&at| !files[at].is_submodule);
            shown.sort_unstable();
            shown.dedup();
            let words = shown
                .iter()
                .map(|&at| &files[at])
                .chain(attributes.iter().copied())
                .map(|file| format!("{:o} {} {}", file.mode, file.id, file.path));
            let name = Digest::of([suite].into_iter().chain(inputs.patterns().iter().map(String::as_str)));
            place.insert(Arc::new(Scope { name, content: Digest::of(words), files: shown }));
        }
        scopes.insert(check.clone(), made[&group].clone());
    }
    Ok(scopes)
}

/// The check's suite and `inputs`, if it has any.
pub fn declared<'a>(check: &'a Check, rules: &'a Rules) -> Option<(&'a str, &'a Globs)> {
    let (suite, inputs) = match check {
        Check::Suite(name) | Check::Harness(name) => (name, &rules.config.suites.get(name)?.inputs),
        Check::Probe(id) => rules.claims.get(id).map(|claim| (&claim.suite, inputs_of(claim, rules)))?,
    };
    (!inputs.is_empty()).then_some((suite, inputs))
}

fn inputs_of<'a>(claim: &'a Claim, rules: &'a Rules) -> &'a Globs {
    if claim.inputs.is_empty() { &rules.suite_of(claim).inputs } else { &claim.inputs }
}

/// The files of `.gap-loop` and of the suite's folder that its probes may share with others.
fn helpers_of(suite: &str, rules: &Rules, files: &[TreeFile], owned: &HashSet<usize>) -> Vec<usize> {
    let is_helper = |path: String| match path.strip_prefix("claims/") {
        Some(rest) => rest
            .strip_prefix(suite)
            .and_then(|rest| rest.strip_prefix('/'))
            .is_some_and(|name| name.contains('/') || !(name.starts_with("gaps.") || name == "GAPS.md")),
        None => !["quality.md", "config.yaml", "config.yml"].contains(&path.as_str()),
    };
    let near = [rules.home(), rules.suite_dir(suite)].into_iter().flat_map(|folder| at_or_below(files, &folder));
    near.filter(|at| !owned.contains(at) && rules.inside(&files[*at].path).is_some_and(is_helper)).collect()
}

/// The patterns, from the repository's root.
fn rooted<'a>(inputs: &'a Globs, prefix: &str) -> Result<Cow<'a, Globs>> {
    let from_root = |pattern: &String| join(&globset::escape(prefix), pattern.trim_start_matches('/'));
    Ok(match prefix {
        "" => Cow::Borrowed(inputs),
        _ => Cow::Owned(Globs::new(inputs.patterns().iter().filter_map(from_root))?),
    })
}

pub fn starting_with(files: &[TreeFile], start: &str) -> std::ops::Range<usize> {
    let first = files.partition_point(|file| file.path.as_str() < start);
    first..first + files[first..].partition_point(|file| file.path.starts_with(start))
}

pub fn position(files: &[TreeFile], path: &str) -> Option<usize> {
    files.binary_search_by(|file| file.path.as_str().cmp(path)).ok()
}

pub fn at_or_below(files: &[TreeFile], path: &str) -> impl Iterator<Item = usize> + use<> {
    position(files, path).into_iter().chain(starting_with(files, &format!("{path}/")))
}
