//! Packs: a suite's folder with drafts in place of a ledger, so that each claim is measured anew where it arrives.

use std::{collections::BTreeMap, fs, os::unix::fs::PermissionsExt, path::Path};

use anyhow::{Context, Result};

use crate::store::{
    amend::{Writes, replace},
    config::Config,
    config_edit,
    ledger::{Entry, Ledger},
    problem::Problem,
    project::Project,
    prose,
    rules::Rules,
    source::{Files, Source, join},
};

const DRAFTS: &str = "gaps.draft.yaml";
/// What recurve calls them in its packs.
const RECURVE_DRAFTS: &str = "claims.draft.yaml";
/// Lines of `NAME=value`, for probes to read. One with no value must be given one.
const SETTINGS: &str = "settings.sh";

macro_rules! shipped {
    ($($pack:literal: $($file:literal)*;)*) => {
        &[$(($pack, &[$(($file, include_str!(concat!($pack, "/", $file)))),*])),*]
    };
}

const SHIPPED: &[(&str, &[(&str, &str)])] = shipped! {
    "cli-contract": "gaps.draft.yaml" "settings.sh" "probes/call.sh"
        "probes/help.sh" "probes/help.trap/silent/settings.sh"
        "probes/version.sh" "probes/version.trap/no-number/settings.sh"
        "probes/misuse.sh" "probes/misuse.trap/ignored/settings.sh" "probes/misuse.trap/crash/settings.sh";
    "perf-slo": "gaps.draft.yaml" "settings.sh" "probes/latency.sh"
        "probes/latency.trap/slow/settings.sh" "probes/latency.trap/failing/settings.sh";
};

pub struct Pack {
    name: String,
    files: BTreeMap<String, File>,
}

#[derive(Default)]
struct File {
    bytes: Vec<u8>,
    is_executable: bool,
}

impl From<String> for File {
    fn from(text: String) -> Self {
        Self { bytes: text.into_bytes(), is_executable: false }
    }
}

/// A shipped pack, or a folder from `here`.
pub fn open(name: &str, here: &Path) -> Result<Pack> {
    if let Some((_, files)) = SHIPPED.iter().find(|(shipped, _)| *shipped == name) {
        let files = files.iter().map(|&(path, text)| (path.to_owned(), text.to_owned().into())).collect();
        return Ok(Pack { name: name.to_owned(), files });
    }
    let folder = here.join(name);
    if ![DRAFTS, RECURVE_DRAFTS].iter().any(|drafts| folder.join(drafts).is_file()) {
        let problem = Problem::new(format!("{name} is neither a shipped pack nor a folder with a {DRAFTS}"));
        return Err(problem.suggest(name, SHIPPED.iter().map(|(name, _)| *name)).into());
    }
    let name = folder.canonicalize()?.file_name().unwrap_or_default().to_string_lossy().into_owned();
    Ok(Pack { name, files: read(&folder)? })
}

fn read(folder: &Path) -> Result<BTreeMap<String, File>> {
    let mut files = BTreeMap::new();
    for path in Files::Disk(folder).list(".")?.iter().filter_map(|path| join("", path)) {
        if path.split('/').any(|part| part == ".git" || part == "__pycache__") {
            continue;
        }
        let (whole, found) = (folder.join(&path), fs::symlink_metadata(folder.join(&path))?);
        // A link would bring along whatever it points to on this machine.
        if !found.is_file() {
            return Err(
                Problem::new(format!("{} is not an ordinary file, so no pack can hold it", whole.display())).into()
            );
        }
        files.insert(path, File { bytes: fs::read(whole)?, is_executable: found.permissions().mode() & 0o100 != 0 });
    }
    Ok(files)
}

fn write(folder: &Path, files: &BTreeMap<String, File>) -> Result<()> {
    if fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(Problem::new(format!("{} exists already", folder.display())).help("choose another name").into());
    }
    for (path, file) in files {
        let path = folder.join(path);
        replace(&path, &file.bytes).with_context(|| format!("could not write {}", path.display()))?;
        if file.is_executable {
            fs::set_permissions(&path, fs::Permissions::from_mode(0o755))?;
        }
    }
    Ok(())
}

/// Gives the suite's folder, and how many drafts it has.
pub fn install(
    project: &Project,
    pack: Pack,
    suite: Option<String>,
    set: &[(String, String)],
) -> Result<(String, usize)> {
    let Pack { name, mut files } = pack;
    let (suite, source) = (suite.unwrap_or(name), project.config_source()?);
    if !source.text.is_empty() && Config::parse(&source)?.suites.contains_key(&suite) {
        return Err(Problem::new(format!("there is a suite {suite} already")).help("name another with --suite").into());
    }
    let theirs = files.remove(RECURVE_DRAFTS);
    let is_recurve = theirs.is_some();
    let settings = match is_recurve {
        true => {
            serde_json::json!({"workdir": format!("{}/claims/{suite}", crate::store::project::HOME), "recurve": {}})
        }
        false => serde_json::json!({}),
    };
    let config = config_edit::with_key(&source, &["suites", &suite], serde_yaml::to_value(settings)?)?;
    // A pack brings intentions, never observations.
    files.retain(|path, _| !["gaps.yaml", "gaps.yml"].contains(&path.as_str()));
    let drafts = Source::decode(DRAFTS, &theirs.or_else(|| files.remove(DRAFTS)).unwrap_or_default().bytes)?;
    let drafts = Ledger::parse(drafts.with_text(drafts.text.replace("$SUITE", &suite)), is_recurve)?;
    let rules = Rules::load_with(project.disk(), &project.prefix, Config::parse(&config)?)?;
    if let Some(at) = drafts.entries.iter().position(|draft| rules.claims.contains_key(draft.id.as_str())) {
        return Err(drafts.problem(at, "id", "the ledger has a claim with this id already").into());
    }
    files.insert(DRAFTS.to_owned(), drafts.source.text.clone().into());
    let template = Source::decode(SETTINGS, &files.remove(SETTINGS).unwrap_or_default().bytes)?.text;
    files.extend(
        Some(filled(&template, set)?).filter(|text| !text.is_empty()).map(|text| (SETTINGS.into(), text.into())),
    );
    let folder = rules.suite_dir(&suite);
    write(&project.repo.root().join(&folder), &files)?;
    Writes(vec![config]).onto_disk(project.repo.root())?;
    Ok((folder, drafts.entries.len()))
}

fn filled(template: &str, set: &[(String, String)]) -> Result<String, Problem> {
    fn setting(line: &str) -> Option<(&str, &str)> {
        line.split_once('=').filter(|(name, _)| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'))
    }
    let names: Vec<_> = template.lines().filter_map(setting).map(|(name, _)| name).collect();
    if let Some((name, _)) = set.iter().find(|(name, _)| !names.contains(&name.as_str())) {
        return Err(Problem::new(format!("the pack has no setting {name}")).suggest(name, names));
    }
    let fill = |line: &str| {
        let Some((name, default)) = setting(line) else { return Ok(format!("{line}\n")) };
        match set.iter().rfind(|(given, _)| given == name) {
            Some((_, value)) => Ok(format!("{name}='{}'\n", value.replace('\'', r"'\''"))),
            None if default.is_empty() => {
                Err(Problem::new(format!("the pack needs a value for {name}")).help(format!("add --set {name}=...")))
            }
            None => Ok(format!("{line}\n")),
        }
    };
    template.lines().map(fill).collect()
}

/// Gives how many claims the pack has.
pub fn export(project: &Project, suite: &str, folder: &Path) -> Result<usize> {
    let rules = project.rules()?;
    let ledger = rules.ledgers.get(suite).ok_or_else(|| {
        Problem::new(format!("there is no suite {suite}")).suggest(suite, rules.ledgers.keys().map(String::as_str))
    })?;
    let mut files = read(&project.repo.root().join(rules.suite_dir(suite)))?;
    let claims: Vec<_> =
        rules.claims.values().filter(|claim| claim.suite == suite && claim.script().is_some()).collect();
    if claims.is_empty() {
        return Err(Problem::new(format!(
            "suite {suite} has no claim with a script probe, and only those can be shared"
        ))
        .into());
    }
    let ids: std::collections::HashSet<_> = claims.iter().map(|claim| claim.id.as_str()).collect();
    let inside = |links: &[String]| links.iter().filter(|id| ids.contains(id.as_str())).cloned().collect();
    let mut drafts = Vec::new();
    for (at, entry) in ledger.entries.iter().enumerate().filter(|(_, entry)| ids.contains(entry.id.as_str())) {
        if !entry.probe.as_ref().and_then(|probe| join("", probe)).is_some_and(|probe| files.contains_key(&probe)) {
            return Err(ledger
                .problem(at, "probe", "this probe is not in the suite's folder, so a pack would lack it")
                .into());
        }
        let (depends_on, covers_claim) = (inside(&entry.depends_on), inside(&entry.covers_claim));
        let unmeasured = Entry { status: None, observed: None, reason: None, reads: None, ..entry.clone() };
        drafts.push(Entry { depends_on, covers_claim, ..unmeasured }.to_item()?);
    }
    files.retain(|path, _| !path.starts_with("gaps.") && !path.starts_with("cycles/"));
    if let Some(file) = files.get_mut("GAPS.md") {
        let text = Source::decode("GAPS.md", &file.bytes)?.text;
        let anchors: std::collections::HashSet<_> = claims.iter().map(|claim| prose::anchor_of(claim)).collect();
        let kept = prose::sections(&text).into_iter().filter(|section| anchors.contains(section.anchor));
        *file = kept.map(|section| &text[section.span]).collect::<String>().into();
    }
    let name = if rules.config.suites[suite].recurve.is_some() { RECURVE_DRAFTS } else { DRAFTS };
    files.insert(name.to_owned(), drafts.join("\n").into());
    write(folder, &files)?;
    Ok(drafts.len())
}
