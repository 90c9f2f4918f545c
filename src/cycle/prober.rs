//! The seat that writes a probe and traps for each draft. Its work waits for a person, as one batch.

use anyhow::{Result, bail};
use serde_json::json;

use super::{
    Cycle, batch,
    clerk::{Clerk, Lapse},
    report,
};
use crate::{
    agent::{Seat, brief::Briefs, drafting::Probing},
    host::{git::Content, sandbox},
    model::{
        approval::digest_of,
        claim::Status,
        ids::TreeId,
        objection::{Held, Objection},
        role::Role,
        rule::Rule,
        sentinel,
        spec::DraftWait,
        text::{clip, count, one_line},
    },
    probe::site::Site,
    store::{
        drafts::Draft,
        ledger::Entry,
        source::Files,
        state::{Attempt, Ending, HeldChange, Question},
    },
};

const MOST_SIBLINGS: usize = 50;

enum Outcome {
    /// The files, on an empty tree, and what a person is asked to approve.
    Written(TreeId, Objection),
    Asked(String),
    Failed(Ending),
    /// The cycle's time or money ran out, which is no fault of the draft.
    Unfinished,
}

/// What the attempts of one cycle share.
struct Desk<'a> {
    site: Site<'a>,
    briefs: Briefs,
    /// The batch so far, on an empty tree.
    files: TreeId,
    reasons: Vec<Objection>,
}

pub fn run(cycle: &mut Cycle) -> Result<()> {
    let ready = cycle.drafts_for(DraftWait::Probe)?;
    if ready.is_empty() || !cycle.has_prober() || cycle.is_full()? {
        return Ok(());
    }
    let (bench, tip) = (cycle.staging.judge.bench, cycle.staging.tip.subject.clone());
    let (repo, limits, cast) = (&bench.project.repo, &tip.rules.config.limits, tip.rules.config.cast(Role::Prober));
    let mut desk = Desk {
        site: Site::open(bench.project, "agent", sandbox::Role::Agent)?,
        briefs: Briefs::load(Files::Tree(repo, &tip.tree), &tip.rules)?,
        files: repo.empty_tree()?,
        reasons: Vec::new(),
    };
    let mut trace = Vec::new();
    for draft in ready.into_iter().take(limits.claims) {
        let id = draft.id();
        // Each failure passes the draft to the next agent.
        let name = cast[cycle.state.memory.record(&id).failures() % cast.len()];
        let mut clerk = Clerk::new(&cycle.budget, bench.progress, Some(&id));
        let (at, by) = (jiff::Timestamp::now(), format!("{} {name}", Role::Prober));
        let (ending, question) = match rounds(cycle, &desk, &draft, name, &mut clerk)? {
            Outcome::Written(files, reason) => {
                add(cycle, &mut desk, &by, &files, reason)?;
                (Ending::Completed, None)
            }
            Outcome::Asked(text) => (Ending::Blocked, Some(Question { text, guidance: draft.entry.smallest_fix })),
            Outcome::Failed(ending) => (ending, None),
            Outcome::Unfinished => break,
        };
        let record = cycle.state.memory.record(&id);
        record.attempts.push(Attempt {
            at: format!("{at:.0}"),
            by,
            rounds: clerk.trace.len(),
            ending,
            progressed: ending == Ending::Completed,
            observed: clerk.notes,
            refused: Vec::new(),
            panel: Vec::new(),
            lacking: None,
            is_rework: false,
            skills: Vec::new(),
        });
        record.question = question;
        if ending != Ending::Completed {
            let why = format!("{} gave it no usable probe", count(record.failures(), "attempt"));
            record.park_if_spent(limits.iterations, why);
        }
        report::save(cycle)?;
        trace.extend(clerk.trace);
        if sentinel::is_cascade(&trace) {
            break;
        }
    }
    Ok(())
}

/// The batch is held anew with each probe, so that a kill takes only the one in hand.
fn add(cycle: &mut Cycle, desk: &mut Desk, by: &str, files: &TreeId, reason: Objection) -> Result<()> {
    let (repo, state) = (cycle.staging.judge.repo(), &mut cycle.state);
    let (empty, Some(claim)) = (repo.empty_tree()?, reason.claim.clone()) else { bail!("a probe has no claim") };
    state.release(&Held::new(desk.reasons.clone()).digest)?;
    desk.files = overlay(cycle, &desk.files, files)?;
    desk.reasons.push(reason);
    let held = Held::new(desk.reasons.clone());
    cycle.state.hold(HeldChange { claim, by: by.to_owned(), argument: None, held }, &empty, &desk.files)
}

fn overlay(cycle: &Cycle, onto: &TreeId, files: &TreeId) -> Result<TreeId> {
    let repo = cycle.staging.judge.repo();
    repo.write(onto, repo.files(files)?.into_iter().map(|file| (file.path, Content::AsIn(files.clone()))))
}

fn rounds(cycle: &mut Cycle, desk: &Desk, draft: &Draft, name: &str, clerk: &mut Clerk) -> Result<Outcome> {
    let (tip, bench) = (cycle.staging.tip.subject.clone(), cycle.staging.judge.bench);
    let mut entry = Entry {
        probe: Some(batch::script(draft)),
        status: Some(Status::Open),
        needs_authoring: None,
        tests: Vec::new(),
        findings: None,
        ..draft.entry.clone()
    };
    if let Err((_, why, help)) = entry.to_claim(&draft.suite) {
        clerk.note(format!("{why}; {help}"));
        return Ok(Outcome::Failed(Ending::Blocked));
    } else if !cycle.budget.allows(Role::Prober) {
        return Ok(Outcome::Unfinished);
    }
    bench.progress.say(&format!("{}: agent {name} writes its probe", entry.id));
    desk.site.prepare(&overlay(cycle, &tip.tree, &desk.files)?, &tip.rules, bench.progress)?;
    let (seat, mut last) = (Seat::take(&desk.site, &tip.rules, name, Role::Prober)?, None);
    for round in 1..=tip.rules.config.limits.rounds {
        let answer = match clerk.ask::<Probing>(&seat, &brief(cycle, desk, draft, &clerk.notes)?)? {
            Ok(answer) => answer.required().unwrap_or_default(),
            Err(Lapse::NoBudget | Lapse::CutShort(_)) if round == 1 => return Ok(Outcome::Unfinished),
            Err(lapse) => Probing { blocked: Some(lapse.to_string()), ..Probing::default() },
        };
        if let Some(question) = answer.question {
            clerk.note(format!("the prober asks: {question}"));
            return Ok(Outcome::Asked(clip(&question, 4000)));
        }
        let left = match (answer.blocked, desk.site.snapshot()) {
            (None, Ok(left)) if last.as_ref() != Some(&left) => last.insert(left).clone(),
            (Some(why), _) => return Ok(stopped(clerk, &why)),
            (_, Ok(_)) => return Ok(stopped(clerk, "it changed nothing")),
            (_, Err(error)) => return Ok(stopped(clerk, &format!("it left a tree that git cannot read: {error}"))),
        };
        entry.adversarial_twin = answer.twin.map(|twin| clip(&one_line(&twin), 500)).or(entry.adversarial_twin);
        let probed = Draft { suite: draft.suite.clone(), entry: entry.clone() };
        let why = match batch::check(&mut cycle.staging, &probed, &left)? {
            Err(why) => why,
            Ok(batch::Sound { files, seen }) => {
                let repo = &bench.project.repo;
                let edits = [repo.change(&repo.empty_tree()?, &files)?.edits(), vec![draft.purpose()]].concat();
                if !cycle.state.memory.declined.contains(&digest_of(&edits)) {
                    clerk.note(format!("its probe is {seen}"));
                    let reason = Objection::new(Rule::NewProbe, format!("{} ({seen}): {}", entry.id, entry.title));
                    return Ok(Outcome::Written(files, reason.about(&draft.id()).lifted_by(edits)));
                }
                "a person has rejected this very probe".to_owned()
            }
        };
        clerk.note(format!("round {round} was refused: {why}"));
    }
    Ok(Outcome::Failed(Ending::MaxRounds))
}

fn stopped(clerk: &mut Clerk, why: &str) -> Outcome {
    clerk.note(format!("the prober stopped: {why}"));
    Outcome::Failed(Ending::Blocked)
}

fn brief(cycle: &Cycle, desk: &Desk, draft: &Draft, notes: &[String]) -> Result<String> {
    let (rules, memory, entry) = (cycle.staging.tip.rules(), &cycle.state.memory, &draft.entry);
    let register = cycle.staging.drafts(memory)?;
    let drafts = register.iter().map(|(draft, _)| &draft.entry);
    let others = rules.ledgers.values().flat_map(|ledger| &ledger.entries).chain(drafts);
    let is_sibling = |it: &&Entry| {
        it.id != entry.id && !it.is_set_aside() && it.origin().is_some_and(|its| Some(its) == entry.origin())
    };
    let told = |it: &Entry| format!("{}: {} {}", it.id, it.title, it.smallest_fix.as_deref().unwrap_or_default());
    let journal = memory.claims.get(&draft.id()).map(|record| record.journal()).unwrap_or_default();
    let stem = rules.local(&batch::stem(rules, draft)).to_owned();
    let values = json!({
        "id": entry.id,
        "title": entry.title,
        "source": entry.source,
        "background": entry.evidence.iter().chain(&entry.adversarial_twin).cloned().collect::<Vec<_>>().join("\n"),
        "siblings": others.filter(is_sibling).take(MOST_SIBLINGS).map(told).collect::<Vec<_>>().join("\n"),
        "guidance": entry.smallest_fix,
        "journal": ([&journal, notes].concat().join("\n")),
        "folder": stem.rsplit_once('/').map(|(folder, _)| folder),
        "stem": stem,
        "workdir": rules.config.suites[&draft.suite].workdir.as_deref().unwrap_or("."),
        "skills": null,
    });
    desk.briefs.render("prober.md", &values)
}
