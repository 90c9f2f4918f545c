//! A gap that is too large for one attempt is split, once, into drafts that become claims of their own.

use anyhow::Result;
use serde_json::json;

use super::{
    Cycle,
    clerk::{Clerk, Lapse},
    report,
};
use crate::{
    agent::{
        Seat,
        brief::{Briefs, Gap},
        drafting::Split,
    },
    host::sandbox,
    model::{
        claim::Claim,
        role::Role,
        spec::{Requirement, Spec},
        text::count,
    },
    probe::site::Site,
    store::{
        drafts::{self, Draft},
        ledger::Entry,
        source::Files,
    },
};

const MOST_PARTS: usize = 8;

/// Asks an analyst about each gap with a script that has used half of its attempts. Other gaps come in parts already.
pub fn run(cycle: &mut Cycle) -> Result<()> {
    let (rules, memory) = (cycle.staging.tip.subject.rules.clone(), &cycle.state.memory);
    let Some(&name) = rules.config.cast(Role::Analyst).first().filter(|_| cycle.has_prober()) else { return Ok(()) };
    let is_large = |claim: &&Claim| {
        memory.claims.get(&claim.id).is_some_and(|it| it.failures() >= rules.config.limits.iterations.div_ceil(2))
            && claim.script().is_some()
            && claim.covers_claim.is_empty()
            && !memory.drafts.analysed.contains(&claim.id)
    };
    for claim in cycle.ready().filter(is_large).take(rules.config.limits.claims).cloned().collect::<Vec<_>>() {
        let Some(parts) = ask(cycle, &claim, name)? else { break };
        let memory = &mut cycle.state.memory;
        memory.drafts.analysed.insert(claim.id.clone());
        if parts.len() > 1 {
            cycle.staging.judge.bench.progress.say(&format!("{}: split into {}", claim.id, count(parts.len(), "part")));
            memory.drafts.taken.extend(parts);
            memory.record(&claim.id).start_afresh();
        }
        report::save(cycle)?;
    }
    Ok(())
}

/// Nothing if the budget ran out.
fn ask(cycle: &Cycle, claim: &Claim, name: &str) -> Result<Option<Vec<Draft>>> {
    let (tip, bench) = (&cycle.staging.tip, cycle.staging.judge.bench);
    if !cycle.budget.allows(Role::Analyst) {
        return Ok(None);
    }
    let site = Site::open(bench.project, "agent", sandbox::Role::Agent)?;
    site.prepare(&tip.subject.tree, tip.rules(), bench.progress)?;
    let journal = cycle.state.memory.claims[&claim.id].journal().join("\n");
    let values = json!({"gap": Gap { journal, ..Gap::new(claim, tip.rules(), &tip.matrix) }, "most": MOST_PARTS, "skills": null});
    let brief = Briefs::load(Files::Tree(&bench.project.repo, &tip.subject.tree), tip.rules())?
        .render("analyst.md", &values)?;
    let seat = Seat::take(&site, tip.rules(), name, Role::Analyst)?;
    let mut clerk = Clerk::new(&cycle.budget, bench.progress, Some(&claim.id));
    let is_too_many =
        |split: &Split, _| (split.parts.len() > MOST_PARTS).then(|| format!("give at most {MOST_PARTS} parts"));
    let said = match clerk.consult(&site, &seat, &brief, is_too_many)? {
        Ok(split) => split.parts,
        Err(Lapse::NoBudget | Lapse::CutShort(_)) => return Ok(None),
        Err(Lapse::Fault(why)) => {
            clerk.note(format!("it is not split: {why}"));
            Vec::new()
        }
    };
    let parts = said.iter().filter(|text| !text.trim().is_empty()).zip(1..);
    let requirements = parts.map(|(text, at)| Requirement::new(text, format!("part-{at}"))).collect();
    let spec = Spec { name: claim.id.to_string(), requirements, notes: Vec::new() };
    let part = |entry: Entry| Draft {
        suite: claim.suite.clone(),
        entry: Entry {
            // Splitting must not take a part of a security trade-off out of a person's sight.
            class: entry.class.or(claim.class),
            severity: Some(claim.severity),
            covers_claim: vec![claim.id.to_string()],
            evidence: vec![format!("It is a part of {}: {}", claim.id, claim.title)],
            ..entry
        },
    };
    Ok(Some(drafts::unclaimed(tip.rules(), [&spec]).into_values().map(part).collect()))
}
