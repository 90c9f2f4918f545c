//! `claimify`: a goal in prose becomes drafts, each traced to its sentence. No model takes part.

pub mod handoff;
pub mod prose;
mod sentences;

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use crate::{
    model::{
        claim::Status,
        report::Report,
        spec::{Admission, DraftWait, Spec},
        text::count,
        verdict::GateResult,
    },
    store::{
        amend::Writes,
        config::Config,
        config_edit,
        drafts::{self, Draft},
        ledger::Entry,
        project::Project,
        rules::Rules,
        state::State,
    },
};

/// Brings the suite's drafts in the working tree in line with these specs, unless one cannot be gated.
/// New drafts become parts of `parent`.
pub fn run(project: &Project, specs: &[Spec], suite: &str, parent: Option<&str>) -> Result<Report> {
    let config = config_edit::with_suite(&project.config_source()?, suite)?;
    let rules = Rules::load_with(project.disk(), &project.prefix, Config::parse(&config)?)?;
    let parent = parent.map(|id| rules.find(id)).transpose()?;
    let mut wanted = drafts::unclaimed(&rules, specs);
    wanted.values_mut().for_each(|entry| entry.covers_claim.extend(parent.map(|parent| parent.id.to_string())));

    let file = rules.drafts(project.disk(), suite)?;
    let mut written = HashSet::new();
    for name in rules.config.suites.keys() {
        written.extend(rules.drafts(project.disk(), name)?.entries.into_iter().map(|draft| draft.id));
    }
    let added: Vec<_> = wanted.values().filter(|entry| !written.contains(&entry.id)).collect();
    let is_from_these = |entry: &Entry| specs.iter().any(|spec| entry.origin() == Some(&spec.name));
    let fate = |draft: &Entry| match wanted.get(draft.id.as_str()) {
        _ if !is_from_these(draft) => Some(draft.clone()),
        _ if rules.claims.contains_key(draft.id.as_str()) => None,
        Some(now) => Some(Entry { source: now.source.clone(), ..draft.clone() }),
        // Its sentence is gone. A probe that a person has written for it is not thrown away.
        None => (!draft.needs_authoring()).then(|| draft.clone()),
    };
    let edited = file.edit(fate, &added.iter().map(|entry| entry.to_item()).collect::<Result<Vec<_>>>()?)?;

    let mut all = rules.all_drafts(project.disk())?;
    all.retain(|draft| draft.suite != suite);
    all.extend(edited.entries.iter().map(|entry| Draft { suite: suite.to_owned(), entry: entry.clone() }));
    let mut register = drafts::assess(all, &rules, &State::open(&project.repo)?.memory);
    drafts::take_staged(project, &rules, &mut register)?;
    register.retain(|(draft, _)| wanted.contains_key(&draft.id()));
    let waits: HashMap<_, _> = register.iter().map(|(draft, wait)| (draft.id(), *wait)).collect();
    let admission = |spec: &Spec| {
        let ids: HashSet<_> = spec.requirements.iter().map(|requirement| &requirement.id).collect();
        Admission::of(ids.len(), ids.iter().filter(|id| waits.get(**id) == Some(&DraftWait::Answer)).count())
    };
    let admission = specs.iter().map(admission).max().unwrap_or(Admission::RefuseNotGateable);

    let mut notes: Vec<_> = specs.iter().flat_map(|spec| spec.notes.clone()).collect();
    let stated: HashSet<_> = specs.iter().flat_map(|spec| &spec.requirements).map(|one| one.id.as_str()).collect();
    let claims = rules.ledgers.values().flat_map(|ledger| &ledger.entries);
    let orphans =
        claims.filter(|it| is_from_these(it) && it.status != Some(Status::Retired) && !stated.contains(it.id.as_str()));
    notes.extend(
        orphans.map(|it| format!("The sentence of the claim {} is gone. Retire it, if it is no longer wanted.", it.id)),
    );
    let result = match admission {
        Admission::Admit => GateResult::Pass,
        Admission::RefuseAndInterview => GateResult::Held,
        Admission::RefuseNotGateable => GateResult::Fail,
    };
    if result != GateResult::Fail {
        let removed = file.entries.len() + added.len() - edited.entries.len();
        notes.push(format!("{}: {} added, {removed} removed.", edited.source.path, count(added.len(), "draft")));
        Writes(vec![config, edited.source]).onto_disk(project.repo.root())?;
    }
    Ok(Report { result, admission: Some(admission), drafts: drafts::rows(&register), notes, ..Report::default() })
}
