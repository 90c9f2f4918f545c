//! `import recurve`: writes a config that points at recurve's own folders. Nothing in them is moved or changed.

mod config;

use std::path::Path;

use anyhow::Result;
use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::{Value, json};

use self::config::{Config, Reads, Suite};
use crate::{
    model::{
        claim::{Claim, Status},
        ids::ClaimId,
        text::{count, one_line, some_of},
    },
    store::{
        self,
        amend::Writes,
        config_edit,
        problem::Problem,
        project::Project,
        rules::Rules,
        source::{Source, join},
    },
};

pub struct Imported {
    /// A line for each suite.
    pub suites: Vec<String>,
    /// What gap-loop judges more strictly, or does not use.
    pub notes: Vec<String>,
    /// The gaps that recurve has parked, with its reasons.
    pub parked: Vec<(ClaimId, String)>,
}

/// `named` is the config's file, from `folder`.
pub fn import(project: &Project, folder: &Path, named: Option<&Path>) -> Result<Imported> {
    let source = find(project, folder, named)?;
    let theirs: Config = toml::from_str(&source.text).map_err(|error| {
        let line = source.text[..error.span().map_or(0, |span| span.start)].matches('\n').count();
        source.problem(line + 1, 0, error.message())
    })?;
    if theirs.suites.is_empty() {
        return Err(Problem::new("it names no suite").in_file(&source.path).into());
    }
    let beside = source.path.rsplit_once('/').map_or("", |(folder, _)| folder);
    let root = beside.strip_suffix(".recurve").unwrap_or(beside);
    let paths = Paths { root, prefix: &project.prefix, file: &source.path };

    let mut ours = project.config_source()?;
    let before = (!ours.text.is_empty()).then(|| store::config::Config::parse(&ours)).transpose()?;
    for (name, settings) in suites(&theirs, &paths)? {
        match before.as_ref().and_then(|before| before.suites.get(&name)) {
            None => ours = config_edit::with_key(&ours, &["suites", &name], serde_yaml::to_value(settings)?)?,
            Some(old) if old.dir.as_deref() == settings["dir"].as_str() => {}
            Some(_) => {
                let problem = Problem::new(format!("there is a suite {name} already")).in_file(&ours.path);
                return Err(problem.help("rename one of the two").into());
            }
        }
    }
    let sacred = theirs.target.sacred.iter().filter_map(|path| paths.local(&theirs.target.tree, path).ok());
    let sacred: Vec<_> = sacred.collect();
    if !sacred.is_empty() && before.is_none_or(|before| before.protect.is_empty()) {
        ours = config_edit::with_key(&ours, &["protect"], sacred.into())?;
    }
    let rules = Rules::load_with(project.disk(), &project.prefix, store::config::Config::parse(&ours)?)?;
    let claims: Vec<_> = rules.claims.values().filter(|claim| theirs.suites.contains_key(&claim.suite)).collect();
    let size = |name: &String| count(claims.iter().filter(|claim| &claim.suite == name).count(), "claim");
    let imported = Imported {
        suites: theirs
            .suites
            .keys()
            .map(|name| format!("{name}: {} in {}", size(name), rules.suite_dir(name)))
            .collect(),
        notes: notes(project, &theirs, &rules, &claims),
        parked: parked(project, root, &rules)?,
    };
    Writes(vec![ours]).onto_disk(project.repo.root())?;
    Ok(imported)
}

fn find(project: &Project, folder: &Path, named: Option<&Path>) -> Result<Source> {
    let folder = folder.canonicalize()?;
    let usual =
        folder.ancestors().flat_map(|above| ["recurve.toml", ".recurve/recurve.toml"].map(|name| above.join(name)));
    let candidates: Vec<_> = named.map_or_else(|| usual.collect(), |named| vec![folder.join(named)]);
    for path in candidates.iter().filter_map(|path| path.canonicalize().ok()).filter(|path| path.is_file()) {
        if let Ok(inside) = path.strip_prefix(project.repo.root())
            && let Some(source) = project.disk().read(&inside.to_string_lossy())?
        {
            return Ok(source);
        }
    }
    let problem = Problem::new("found no recurve config in this repository");
    Err(problem.help("name its file, as in `gap-loop import recurve .recurve/recurve.toml`").into())
}

/// Turns recurve's paths, which count from its root, into the config's.
struct Paths<'a> {
    root: &'a str,
    prefix: &'a str,
    file: &'a str,
}

impl Paths<'_> {
    fn local(&self, folder: &str, path: &str) -> Result<String, Problem> {
        let whole = join(self.root, folder).and_then(|folder| join(&folder, path));
        let local =
            whole.and_then(|whole| Some(Path::new(&whole).strip_prefix(self.prefix).ok()?.display().to_string()));
        local.ok_or_else(|| {
            let problem = Problem::new(format!("{} is outside the project", Path::new(folder).join(path).display()));
            problem.in_file(self.file).help("gap-loop measures checkouts of one repository")
        })
    }
}

fn suites(theirs: &Config, paths: &Paths) -> Result<Vec<(String, Value)>> {
    let mut all = Vec::new();
    for (name, suite) in &theirs.suites {
        all.push((name.clone(), self::suite(theirs, name, suite, paths)?));
    }
    for (name, sculpt) in theirs.sculpts.iter().filter(|(_, sculpt)| !sculpt.gate.is_empty()) {
        let mut settings = json!({"workdir": paths.local(&sculpt.tree, "")?, "harness": [sculpt.gate]});
        if !sculpt.rebuild.is_empty() {
            settings["rebuild"] = sculpt.rebuild.as_str().into();
        }
        all.push((format!("sculpt-{name}"), settings));
    }
    Ok(all)
}

fn suite(theirs: &Config, name: &str, suite: &Suite, paths: &Paths) -> Result<Value> {
    let (own, tree) = (suite.dir.as_deref().unwrap_or(name), &theirs.target.tree);
    let (dir, top) = (paths.local(own, "")?, paths.local(tree, "")?);
    let mut settings = json!({"dir": dir, "workdir": dir, "recurve": {}});
    let rules: IndexMap<&String, &Reads> = theirs.reads.iter().chain(&suite.reads).collect();
    for (rule, reads) in rules.into_iter().filter(|(_, reads)| reads.method != "none") {
        let mut artifact = json!({"artifact": paths.local(own, &reads.artifact)?});
        if reads.method == "content-hash" {
            artifact["source"] = paths.local(tree, &reads.source)?.into();
        } else {
            let suffixes = reads.suffixes.clone().unwrap_or_else(|| vec![".rs".into(), ".toml".into()]);
            let globs =
                reads.sources.iter().flat_map(|folder| suffixes.iter().map(move |end| format!("{folder}/**/*{end}")));
            artifact["sources"] = globs.map(|glob| paths.local(tree, &glob)).collect::<Result<Vec<_>, _>>()?.into();
        }
        settings["reads"][rule] = artifact;
        if theirs.project.default_reads.as_ref() == Some(rule) {
            settings["recurve"]["default_reads"] = rule.as_str().into();
        }
    }
    // The suite's folder is where probes run. Its commands are written for the top of the tree.
    let up = "../".repeat(dir.split('/').count()) + &top;
    let from_top = |line: &String| format!("cd '{}' || exit; {line}", up.replace('\'', r"'\''"));
    if !suite.rebuild.is_empty() {
        settings["rebuild"] = from_top(&suite.rebuild).into();
    }
    if !suite.harness.is_empty() {
        settings["harness"] = suite.harness.iter().map(from_top).collect();
    }
    Ok(settings)
}

fn notes(project: &Project, theirs: &Config, rules: &Rules, claims: &[&Claim]) -> Vec<String> {
    let on_disk = |path: Option<String>| project.repo.root().join(path.unwrap_or_default());
    let mut notes = vec![
        "Probes run in a sandbox, on a clean checkout: they see no ignored file, and only the variables in `sandbox.env`."
            .to_owned(),
    ];
    let mut note = |what: &str, is: &dyn Fn(&Claim) -> bool| {
        let ids: Vec<_> =
            claims.iter().filter(|claim| claim.script().is_some() && is(claim)).map(|claim| &claim.id).collect();
        notes.extend((!ids.is_empty()).then(|| format!("{what}: {}.", some_of(ids, 10))));
    };
    note("A missing probe is BROKEN here, and fails the gate", &|claim| !on_disk(rules.script_path(claim)).is_file());
    note("A closed claim with no trap or waiver is guarded, but nothing shows that its probe can fail", &|claim| {
        claim.status == Status::Closed
            && claim.trap_waiver.is_none()
            && !on_disk(rules.beside_script(claim, "trap")).is_dir()
    });
    note("An artifact that is not built is STALE here", &|claim| claim.reads.as_deref() != Some("none"));
    let denies = |text: &str| {
        let waivers = text.lines().filter_map(|line| line.split_once("_waiver:"));
        waivers.into_iter().any(|(_, reason)| ["", "false", "no", "null", "~"].contains(&reason.trim()))
    };
    let has = |is: fn(&Suite) -> bool| theirs.suites.values().any(is);
    let general = [
        (
            theirs.suites.keys().any(|name| denies(&rules.ledgers[name].source.text)),
            "A blank or `false` waiver waives nothing here.",
        ),
        (
            has(|suite| !suite.rebuild.is_empty()),
            "Each suite's `rebuild` runs before its probes, from the top of the tree.",
        ),
        (has(|suite| !suite.harness.is_empty()), "Each `harness` command runs in the gate, from the top of the tree."),
        (
            !theirs.target.sacred.is_empty(),
            "`sacred` paths belong under `protect`, where an agent's edit of them is refused.",
        ),
        (theirs.gate.traps == "off", "Traps cannot be turned off."),
    ];
    notes.extend(general.into_iter().filter(|(applies, _)| *applies).map(|(_, note)| note.to_owned()));
    notes.extend((!theirs.others.is_empty()).then(|| format!("Not used: {}.", some_of(theirs.others.keys(), 20))));
    notes
}

fn parked(project: &Project, root: &str, rules: &Rules) -> Result<Vec<(ClaimId, String)>> {
    #[derive(Deserialize)]
    struct Parked {
        gap: ClaimId,
        reason: Option<String>,
    }
    let text = project.disk().read(&join(root, ".recurve/parked.yaml").unwrap_or_default())?.unwrap_or_default().text;
    // recurve takes a file that is no list for an empty one.
    let listed: Vec<Parked> = serde_yaml::from_str(&text).unwrap_or_default();
    let gaps = listed.into_iter().filter(|one| rules.claims.get(&one.gap).is_some_and(Claim::is_gap));
    Ok(gaps.map(|one| (one.gap, one_line(one.reason.as_deref().unwrap_or("it was parked in recurve")))).collect())
}
