//! Checks beyond what loading the rules needs: files that claims name, drafts, and drift between
//! prose and ledger. Nothing is run.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use super::{
    problem::Problem,
    prose,
    rules::Rules,
    source::{Files, join},
};
use crate::model::claim::{Claim, Status};

/// Locating a problem reads its whole file, and nobody reads more than these.
const MOST: usize = 100;

#[derive(Default)]
pub struct Review {
    pub errors: Vec<Problem>,
    pub warnings: Vec<Problem>,
    pub drafts: usize,
}

pub fn review(rules: &Rules, files: Files) -> Result<Review> {
    let mut review = Review::default();
    let claims_dir = format!("{}/claims/", rules.home());
    let present = files.list(claims_dir.trim_end_matches('/'))?;
    for path in &present {
        if let Some((suite, "gaps.yaml" | "gaps.yml")) = path[claims_dir.len()..].split_once('/')
            && !rules.config.suites.contains_key(suite)
        {
            let problem = Problem::new(format!("the config has no suite {suite}, so this ledger is never read"));
            review.errors.push(problem.in_file(path).suggest(suite, rules.config.suites.keys().map(String::as_str)));
        }
    }
    for claim in rules.claims.values().filter(|claim| claim.script().is_some()) {
        for (key, script) in [("probe", claim.script()), ("reference", claim.reference.as_deref())] {
            let Some(path) = script.and_then(|script| join(&rules.suite_dir(&claim.suite), script)) else { continue };
            if review.errors.len() < MOST && !present.contains(&path) && files.read(&path)?.is_none() {
                let problem = rules.problem(claim, key, format!("claim {}: {path} does not exist", claim.id));
                review.errors.push(problem.help("the path is from the suite's folder"));
            }
        }
    }
    for suite in rules.config.suites.keys() {
        let drafts = rules.drafts(files, suite)?;
        review.drafts += drafts.entries.len();
        let planned = drafts.entries.iter().flat_map(|draft| draft.covers.iter().chain([&draft.id]));
        drift(rules, files, suite, planned.map(String::as_str).collect(), &mut review)?;
    }
    Ok(review)
}

fn drift(rules: &Rules, files: Files, suite: &str, planned: HashSet<&str>, review: &mut Review) -> Result<()> {
    let Some(source) = files.read(&rules.prose_path(suite))? else { return Ok(()) };
    let claims = || rules.claims.values().filter(|claim| claim.suite == suite);
    let mut covering: HashMap<&str, Vec<&Claim>> = HashMap::new();
    for claim in claims() {
        let anchors: HashSet<_> = claim.covers.iter().map(String::as_str).chain([claim.id.as_str()]).collect();
        anchors.into_iter().for_each(|anchor| covering.entry(anchor).or_default().push(claim));
    }
    let sections = prose::sections(&source.text);
    for section in &sections {
        let problem = |message| source.problem(source.text[..section.span.start].matches('\n').count() + 1, 3, message);
        let said = section.status.and_then(|word| serde_json::from_value::<Status>(word.to_lowercase().into()).ok());
        match (covering.get(section.anchor).map(Vec::as_slice), said) {
            _ if review.errors.len() >= MOST => break,
            (None, _) if rules.config.suites[suite].recurve.is_some() && super::recurve::is_aside(section.title) => {}
            (None, _) if !planned.contains(section.anchor) => review.errors.push(
                problem(format!("no claim covers section {}", section.anchor))
                    .help("add a claim or draft with this id, name it in a claim's `covers`, or remove the section"),
            ),
            (Some([claim]), Some(said)) if said != claim.status => review.errors.push(
                problem(format!(
                    "the prose says that {} is {said}, and the ledger that it is {}",
                    claim.id, claim.status
                ))
                .help("`gap-loop baseline` brings the prose up to date"),
            ),
            _ => {}
        }
    }
    let anchors: HashSet<_> = sections.iter().map(|section| section.anchor).collect();
    for claim in claims().filter(|claim| !anchors.contains(prose::anchor_of(claim))).take(MOST) {
        let problem = rules.problem(claim, "id", format!("claim {} has no section in GAPS.md", claim.id));
        review.warnings.push(problem.help("`gap-loop baseline` writes one"));
    }
    Ok(())
}
