//! Changes that loosen the rules. Each waits for a person, and until then the base's version judges.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use anyhow::Result;
use serde::Serialize;

use super::Gate;
use crate::{
    host::git::{Content, Repo},
    model::{
        approval::{Approvals, Edit},
        change::{Change, FileChange},
        claim::{Claim, Class, Status},
        ids::{ClaimId, Digest, TreeId},
        matrix::{Matrix, SuiteRun},
        objection::Objection,
        rule::Rule,
        text::some_of,
        verdict::Verdict,
    },
    probe::{Known, Subject},
    store::{
        config::{AutoMerge, Config, Suite},
        rules::Rules,
    },
};

pub struct Loosening {
    pub objection: Objection,
    of: Part,
}

enum Part {
    Settings,
    Sandbox,
    Setup,
    Suite(String),
    Claim(ClaimId),
    /// Files that these claims' probes are made of.
    Files(Vec<String>, Vec<ClaimId>),
}

/// For each script claim whose probe the change adds or edits, the new probe's verdict on the base's code.
pub type Edited = BTreeMap<ClaimId, Verdict>;

impl Loosening {
    fn new(of: Part, message: String, edits: impl IntoIterator<Item = Edit>) -> Self {
        let mut objection = Objection::new(Rule::RulesLoosened, message).lifted_by(edits);
        objection.claim = match &of {
            Part::Claim(id) => Some(id.clone()),
            Part::Files(_, ids) => ids.first().cloned(),
            _ => None,
        };
        Self { objection, of }
    }

    /// Whether the old version gives no verdict in this matrix, so that only the new one can judge.
    pub fn repairs(&self, matrix: &Matrix) -> bool {
        let is_dead = |verdict| matches!(verdict, Verdict::Broken | Verdict::Stale | Verdict::Skip);
        let is_unread = |run: &SuiteRun| run.measured().is_none();
        let has_dead_probe = |id: &ClaimId| matrix.probes.get(id).is_some_and(|probe| is_dead(probe.run.verdict));
        match &self.of {
            // Any change can break a probe, and must not get out of the sandbox that way.
            Part::Sandbox => false,
            Part::Settings | Part::Setup => {
                matrix.suites.values().any(is_unread) || matrix.probes.keys().any(has_dead_probe)
            }
            Part::Suite(name) => matrix.suites.get(name).is_some_and(is_unread),
            Part::Claim(id) => has_dead_probe(id),
            Part::Files(_, ids) => ids.iter().any(has_dead_probe),
        }
    }
}

/// The loosenings that nobody has approved.
pub fn find(gate: &Gate, base: &Known, head: &Subject, change: &Change) -> Result<(Edited, Vec<Loosening>)> {
    let doubted = doubted(base.rules(), &head.rules, change);
    let verdicts_on = |tree: &TreeId, claims: &[&Claim]| -> Result<Edited> {
        // These probes are the change's own, so they get neither the base's bench nor a looser sandbox.
        let mut rules = (*head.rules).clone();
        rules.config.sandbox = base.rules().config.sandbox.clone();
        let matrix = gate.head_bench.measure_earlier(&Subject { rules: rules.into(), ..head.clone() }, tree, claims)?;
        Ok(matrix.probes.into_iter().map(|(id, probe)| (id, probe.run.verdict)).collect())
    };
    let mut edited = if doubted.is_empty() { Edited::new() } else { verdicts_on(&base.subject.tree, &doubted)? };
    let mut found = compare(base, &head.rules, change, &edited, gate.approvals);

    // The tree on which a claim was RED is its trap. Whoever approves a new probe should know if it escapes.
    for Loosening { objection, .. } in &mut found {
        let Some(claim) = doubted.iter().find(|claim| Some(&claim.id) == objection.claim.as_ref()) else { continue };
        let kept = gate.seen_red.get(&claim.id).and_then(|commit| gate.base_bench.project.repo.tree_of(commit).ok());
        let now = kept
            .map(|tree| verdicts_on(&tree, &[claim]))
            .transpose()?
            .and_then(|mut verdicts| verdicts.remove(&claim.id));
        if let Some(now) = now.filter(|&now| now != Verdict::Red) {
            objection.message += &format!(", which is now {now} on the tree where the claim was RED");
        }
    }
    edited.retain(|id, _| base.rules().claims.contains_key(id) || !stood_open_first(gate, head, id));
    Ok((edited, found))
}

/// Whether a cycle saw this very probe RED, as an open claim, before any fix. So it is with an auditor's reproducer.
fn stood_open_first(gate: &Gate, head: &Subject, id: &ClaimId) -> bool {
    let repo = &gate.base_bench.project.repo;
    let script = |tree: &TreeId| repo.read(tree, &head.rules.script_path(head.rules.claims.get(id)?)?).ok()?;
    let then = gate.seen_red.get(id).and_then(|commit| script(&repo.tree_of(commit).ok()?));
    then.is_some() && then == script(&head.tree)
}

/// The claims whose script the change edits, or adds and closes at once.
pub fn doubted<'a>(old: &Rules, new: &'a Rules, change: &Change) -> Vec<&'a Claim> {
    let files = ProbeFiles::of(old, new, change);
    let is_edited = |claim: &&Claim| {
        let before = old.claims.get(&claim.id);
        let is_changed = before.is_none_or(|before| before.probe != claim.probe || before.suite != claim.suite)
            || files.touch(claim);
        claim.script().is_some() && is_changed && (before.is_some() || claim.status == Status::Closed)
    };
    new.claims.values().filter(is_edited).collect()
}

/// The same as [`find`], once the doubted scripts have run on the base's code.
pub fn compare(base: &Known, new: &Rules, change: &Change, edited: &Edited, approvals: &Approvals) -> Vec<Loosening> {
    let old = base.rules();
    let mut found = config(&old.config, &new.config);
    let mut guarded = Vec::new();
    for before in old.claims.values().filter(|claim| claim.status != Status::Retired) {
        // An open claim's probe is anyone's to improve, as long as it still sees the fault.
        let was = base.matrix.verdict(before);
        let after = new.claims.get(&before.id);
        let now = edited.get(&before.id).copied().or_else(|| swapped(before, after?, &base.matrix));
        let is_guarded = before.status == Status::Closed || now.is_some_and(|now| sees_less(was, now));
        guarded.extend((is_guarded && before.script().is_some()).then_some(before));
        if let Some(what) = claim(before, after, was, is_guarded, approvals) {
            let edit =
                Edit { subject: format!("claim {}", before.id), before: terms(Some(before)), after: terms(after) };
            found.push(Loosening::new(Part::Claim(before.id.clone()), format!("it {what}"), [edit]));
        }
    }
    found.extend(ProbeFiles::of(old, new, change).loosenings(&guarded));
    found.retain(|loosening| !approvals.pending(&loosening.objection.edits).is_empty());
    found
}

/// The verdict on the base's code of tests or findings that replace a script, or with which a claim closes.
/// Others may be edited freely: they follow renamed files, and `baseline` claims again whatever they let go.
fn swapped(old: &Claim, new: &Claim, base: &Matrix) -> Option<Verdict> {
    let matters = old.script().is_some() || new.status == Status::Closed;
    (matters && new.script().is_none() && (&old.suite, &old.probe) != (&new.suite, &new.probe))
        .then(|| base.verdict(new).unwrap_or(Verdict::Broken))
}

/// Whether a new probe may miss a fault of the base's code that the old one saw.
fn sees_less(old: Option<Verdict>, new: Verdict) -> bool {
    old != Some(Verdict::Green) && (old, new) != (Some(Verdict::Red), Verdict::Red)
}

/// The head under the base's version of each setting that it loosens, approved or not.
pub fn tightened(repo: &Repo, base: &Subject, head: &Subject) -> Result<Subject> {
    undo(repo, base, head, &config(&base.rules.config, &head.rules.config).iter().collect::<Vec<_>>())
}

fn config(old: &Config, new: &Config) -> Vec<Loosening> {
    fn edit(subject: &str, before: impl Serialize, after: impl Serialize) -> [Edit; 1] {
        let digest = |json: serde_json::Result<String>| Digest::of([json.unwrap_or_default()]).to_string();
        let (before, after) = (digest(serde_json::to_string(&before)), digest(serde_json::to_string(&after)));
        [Edit { subject: format!("config {subject}"), before, after }]
    }
    let loses = |old: &[String], new: &[String]| old.iter().any(|item| !new.contains(item));
    let mut found = Vec::new();
    macro_rules! setting {
        ($key:ident $(.$inner:ident)?, |$old:ident, $new:ident| $is_looser:expr) => {{
            let (key, $old, $new) = (concat!(stringify!($key) $(, ".", stringify!($inner))?), &old.$key$(.$inner)?, &new.$key$(.$inner)?);
            if $is_looser {
                let of = if key.starts_with("sandbox") { Part::Sandbox } else { Part::Settings };
                found.push(Loosening::new(of, format!("it loosens `{key}` in the config"), edit(key, $old, $new)));
            }
        }};
    }
    setting!(protect, |old, new| loses(old.patterns(), new.patterns()));
    setting!(hard_paths, |old, new| loses(old.patterns(), new.patterns()));
    setting!(threshold, |old, new| new < old);
    setting!(auto_merge, |old, new| old != new && *new == AutoMerge::Authorized);
    setting!(limits.reruns, |old, new| new < old);
    setting!(limits.diff_lines, |old, new| new > old);
    setting!(sandbox.files, |old, new| *old && !new);
    setting!(sandbox.env, |old, new| loses(new, old));
    setting!(sandbox.write, |old, new| loses(new, old));
    setting!(receipts, |old, new| old != new && *old != Default::default());
    setting!(condition, |old, new| old != new);
    setting!(coverage, |old, new| old.as_ref().is_some_and(|old| old.is_loosened_by(new.as_ref())));
    setting!(counterexamples, |old, new| old.iter().any(|(name, line)| new.get(name) != Some(line)));
    if old.audits() && !new.audits() {
        found.push(Loosening::new(Part::Settings, "it turns the audit off".into(), edit("audit", true, false)));
    }
    if old.setup != new.setup {
        found.push(Loosening::new(Part::Setup, "it changes `setup`".into(), edit("setup", &old.setup, &new.setup)));
    }
    for (name, before) in &old.suites {
        let after = new.suites.get(name);
        let weakens = |after: &Suite| {
            let command = |suite: &'_ Suite| {
                (suite.run.clone(), suite.report, suite.report_files.clone(), suite.failing_codes.clone())
            };
            (before.run.is_some() && command(before) != command(after))
                || (&before.workdir, &before.rebuild) != (&after.workdir, &after.rebuild)
                || (&before.dir, &before.recurve) != (&after.dir, &after.recurve)
                || before.inputs != after.inputs
                || loses(&before.harness, &after.harness)
                || before.reads.iter().any(|(rule, reads)| after.reads.get(rule) != Some(reads))
        };
        if after.is_none_or(weakens) {
            let message =
                format!("it {} suite {name}", if after.is_some() { "changes how gap-loop runs" } else { "removes" });
            found.push(Loosening::new(
                Part::Suite(name.clone()),
                message,
                edit(&format!("suite {name}"), before, after),
            ));
        }
    }
    found
}

/// What the change does to loosen a claim, if anything.
fn claim(
    old: &Claim,
    new: Option<&Claim>,
    was: Option<Verdict>,
    is_guarded: bool,
    approvals: &Approvals,
) -> Option<String> {
    let id = &old.id;
    let Some(new) = new else { return Some(format!("drops the {} claim {id}", old.status)) };
    let is_reopened_rightly = new.status == Status::Open && (old.status != Status::Closed || was == Some(Verdict::Red));
    let is_waived = |old: &Option<String>, new: &Option<String>| old.is_none() && new.is_some();
    if new.status != old.status
        && new.status != Status::Closed
        && !is_reopened_rightly
        && !approvals.has_disposed(id, new.status)
    {
        Some(format!("turns {id} from {} to {}", old.status, new.status))
    } else if is_waived(&old.oracle_waiver, &new.oracle_waiver) || is_waived(&old.trap_waiver, &new.trap_waiver) {
        Some(format!("adds a waiver to {id}"))
    } else if old.class == Some(Class::SecurityTradeoff) && new.class != old.class {
        Some(format!("takes {id} out of the class security-tradeoff"))
    } else {
        let is_same =
            (&old.suite, &old.probe, &old.inputs, &old.reads) == (&new.suite, &new.probe, &new.inputs, &new.reads);
        (is_guarded && !is_same).then(|| format!("changes what measures {id}"))
    }
}

/// All about a claim that an approval is bound to.
fn terms(claim: Option<&Claim>) -> String {
    let Some(claim) = claim else { return String::new() };
    let probe = claim.probe.iter().flat_map(crate::model::claim::Probe::words);
    let fields =
        [&claim.trap_waiver, &claim.oracle_waiver, &claim.reads].map(|field| field.clone().unwrap_or_default());
    let rest =
        [claim.suite.clone(), claim.status.to_string(), (claim.class == Some(Class::SecurityTradeoff)).to_string()];
    Digest::of(rest.into_iter().chain(fields).chain(probe).chain(claim.inputs.patterns().iter().cloned())).to_string()
}

/// The changed files that probes are made of.
struct ProbeFiles<'a> {
    /// A claim's script and traps.
    own: HashMap<&'a ClaimId, Vec<&'a FileChange>>,
    /// Anything else in `.gap-loop` that a probe could read, with the suite whose folder it is in.
    shared: Vec<(Option<String>, &'a FileChange)>,
}

impl<'a> ProbeFiles<'a> {
    fn of(old: &'a Rules, new: &Rules, change: &'a Change) -> Self {
        let mut owners: HashMap<String, Vec<&ClaimId>> = HashMap::new();
        for claim in old.claims.values() {
            for path in old.script_path(claim).into_iter().chain(old.beside_script(claim, "trap")) {
                owners.entry(path).or_default().push(&claim.id);
            }
        }
        let books = [old.book_paths(), new.book_paths()].concat();
        let mut files = Self { own: HashMap::new(), shared: Vec::new() };
        // A new file takes nothing away.
        for file in change.files.iter().filter(|file| file.before.is_some()) {
            let mut folders = std::path::Path::new(&file.path).ancestors().filter_map(|folder| folder.to_str());
            if let Some(ids) = folders.find_map(|folder| owners.get(folder)) {
                ids.iter().for_each(|id| files.own.entry(id).or_default().push(file));
            } else if let Some(inside) = old.inside(&file.path)
                && !books.contains(&file.path)
                && !["config.yaml", "config.yml", ".md", "gaps.draft.yaml", "gaps.draft.yml"]
                    .iter()
                    .any(|name| inside.ends_with(name))
            {
                let suite = inside.strip_prefix("claims/").and_then(|rest| rest.split('/').next());
                files.shared.push((suite.map(str::to_owned), file));
            }
        }
        files
    }

    fn touch(&self, claim: &Claim) -> bool {
        self.own.contains_key(&claim.id)
            || self.shared.iter().any(|(suite, _)| suite.as_ref().is_none_or(|suite| *suite == claim.suite))
    }

    fn loosenings(&self, guarded: &[&Claim]) -> Vec<Loosening> {
        let loosening = |files: &[&FileChange], ids: Vec<ClaimId>| {
            let paths: Vec<_> = files.iter().map(|file| file.path.clone()).collect();
            let message = format!("it edits {}, part of the probe of {}", some_of(&paths, 3), some_of(&ids, 3));
            let mut loosening = Loosening::new(Part::Files(paths, ids), message, files.iter().map(|file| file.edit()));
            loosening.objection = loosening.objection.at(&files[0].path, None);
            loosening
        };
        let own = guarded.iter().filter_map(|claim| Some(loosening(self.own.get(&claim.id)?, vec![claim.id.clone()])));
        let shared = self.shared.iter().filter_map(|(suite, file)| {
            let users = guarded.iter().filter(|claim| suite.as_ref().is_none_or(|suite| *suite == claim.suite));
            let ids: Vec<_> = users.map(|claim| claim.id.clone()).collect();
            (!ids.is_empty()).then(|| loosening(&[file], ids))
        });
        let mut found: Vec<_> = own.chain(shared).collect();
        found.dedup_by(|a, b| a.objection.edits == b.objection.edits);
        found
    }
}

/// The head with the base's version of each of these parts.
pub fn undo(repo: &Repo, base: &Subject, head: &Subject, loosenings: &[&Loosening]) -> Result<Subject> {
    let (old, mut rules, mut restored) = (&base.rules, Rules::clone(&head.rules), Vec::new());
    // Anyone may lower a claim's severity, but not to make their own change's debts cheaper.
    for claim in rules.claims.values_mut() {
        claim.severity = old.claims.get(&claim.id).map_or(claim.severity, |old| old.severity.min(claim.severity));
    }
    for loosening in loosenings {
        let config = &mut rules.config;
        match &loosening.of {
            Part::Settings | Part::Sandbox => {
                *config = Config { suites: config.suites.clone(), setup: config.setup.clone(), ..old.config.clone() }
            }
            Part::Setup => config.setup.clone_from(&old.config.setup),
            Part::Suite(name) => drop(config.suites.insert(name.clone(), old.config.suites[name].clone())),
            Part::Claim(id) => {
                let claim = &old.claims[id];
                config.suites.entry(claim.suite.clone()).or_insert_with(|| old.suite_of(claim).clone());
                restored.extend(old.script_path(claim).filter(|path| matches!(repo.id_at(&head.tree, path), Ok(None))));
                rules.claims.insert(id.clone(), claim.clone());
            }
            Part::Files(paths, _) => restored.extend(paths.iter().cloned()),
        }
    }
    let tree = repo.write(&head.tree, restored.into_iter().map(|path| (path, Content::AsIn(base.tree.clone()))))?;
    Ok(Subject { tree, near: head.near.clone(), rules: Arc::new(rules) })
}
