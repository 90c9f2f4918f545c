//! A batch of new probes: how each is checked, and how a person's approval makes claims of them.

use std::{collections::BTreeSet, sync::Arc};

use anyhow::Result;

use super::{Cycle, report, staging::Staging};
use crate::{
    gate::{Author, Judgement, flaky, proof::may_close},
    host::{git::Content, secrets},
    model::{
        change::FileKind,
        claim::Status,
        ids::{Digest, TreeId},
        objection::reasons,
        spec::DraftWait,
        text::{count, some_of},
        verdict::{GateResult, Verdict},
    },
    probe::{Known, Parts, Selection, Subject},
    store::{
        amend::{Amendment, Writes},
        drafts::Draft,
        rules::Rules,
        source::Files,
    },
};

/// The trap that stands for the most plausible wrong implementation.
const TWIN: &str = "twin";
const MOST_BYTES: u64 = 200_000;

/// A probe that may be put to a person.
pub struct Sound {
    /// The script, its traps and its claim, on an empty tree.
    pub files: TreeId,
    pub seen: String,
}

/// A draft's script, from its suite's folder.
pub fn script(draft: &Draft) -> String {
    format!("probes/{}.sh", draft.entry.id)
}

/// The same from the repository's root, without the extension.
pub fn stem(rules: &Rules, draft: &Draft) -> String {
    format!("{}/probes/{}", rules.suite_dir(&draft.suite), draft.entry.id)
}

/// The claim that a probe is for. It is shown and approved with the probe, and then goes into the ledger.
fn claim_file(rules: &Rules, draft: &Draft) -> String {
    stem(rules, draft) + ".claim.yaml"
}

/// `onto`, with the scripts and traps that these drafts have in `from`.
fn with_probes(staging: &Staging, onto: &TreeId, from: &TreeId, drafts: &[Draft]) -> Result<TreeId> {
    let stems = drafts.iter().map(|draft| stem(staging.tip.rules(), draft));
    let paths = stems.flat_map(|stem| [format!("{stem}.sh"), format!("{stem}.trap")]);
    staging.judge.repo().write(onto, paths.map(|path| (path, Content::AsIn(from.clone()))))
}

/// The ledgers with these drafts in them. A link to what is still a draft would not load, so it is left out.
fn books(staging: &Staging, drafts: &[Draft]) -> Result<Writes> {
    let Subject { tree, rules, .. } = &staging.tip.subject;
    let is_known = |id: &String| rules.claims.contains_key(id.as_str()) || drafts.iter().any(|it| it.entry.id == *id);
    let amendment = |Draft { suite, mut entry }| {
        entry.status.get_or_insert(Status::Open);
        entry.depends_on.retain(is_known);
        entry.covers_claim.retain(is_known);
        Amendment::new(&suite, entry)
    };
    rules.amend(Files::Tree(staging.judge.repo(), tree), &Vec::from_iter(drafts.iter().cloned().map(amendment)))
}

/// The gate on the tip with these drafts as open claims. A trap must not disturb a test or a linter either.
fn judge(staging: &mut Staging, from: &TreeId, drafts: &[Draft]) -> Result<Judgement> {
    let (repo, tip) = (staging.judge.repo(), &staging.tip.subject);
    let tree = books(staging, drafts)?.onto_tree(repo, &with_probes(staging, &tip.tree, from, drafts)?)?;
    let rules = Rules::load_with(Files::Tree(repo, &tree), &tip.rules.prefix, tip.rules.config.clone())?;
    let subject = Subject { tree, near: tip.near.clone(), rules: Arc::new(rules) };
    let mut judgement = staging.judge.gate().judge(&mut staging.tip, subject, Author::Loop, None)?;
    // A claim may enter as closed, which its `inputs` alone must not decide.
    let rules = judgement.head.subject.rules.clone();
    let own = Selection::of(drafts.iter().map(|draft| &rules.claims[&draft.id()]));
    staging.judge.bench.verify(&mut judgement.head, &own)?;
    let again = Parts { claims: drafts.iter().map(Draft::id).collect(), ..Parts::default() };
    let reruns = staging.tip.rules().config.limits.reruns;
    (0..reruns).try_for_each(|_| flaky::rerun(staging.judge.bench, &mut judgement.head, again.clone()))?;
    Ok(judgement)
}

/// As in `baseline`, a claim enters as open if it is RED, and as closed if it is GREEN and RED on its traps.
fn entry_verdict(head: &Known, draft: &Draft) -> Result<Verdict, String> {
    let claim = &head.rules().claims[&draft.id()];
    match head.matrix.standing(claim).map(|standing| (standing.verdict, standing.detail)) {
        Some((Verdict::Red, _)) => Ok(Verdict::Red),
        Some((Verdict::Green, _)) if may_close(claim, &head.matrix, false) => Ok(Verdict::Green),
        Some((Verdict::Green, _)) => Err("the probe is GREEN on today's code, and not RED on every trap".into()),
        Some((verdict, detail)) => Err(format!("the probe is {verdict} on today's code. {detail}")),
        None => Err("the probe was not measured".into()),
    }
}

fn objections(judgement: &Judgement) -> Option<String> {
    (judgement.result() != GateResult::Pass).then(|| reasons(&[&judgement.worse[..], &judgement.holds].concat()))
}

/// Takes the draft's own files, and nothing else, from the tree that a prober `left`, and tries them on the tip's code.
pub fn check(staging: &mut Staging, draft: &Draft, left: &TreeId) -> Result<Result<Sound, String>> {
    let (repo, rules, alone) = (staging.judge.repo(), staging.tip.subject.rules.clone(), std::slice::from_ref(draft));
    let empty = repo.empty_tree()?;
    let files = with_probes(staging, &empty, left, alone)?;
    let (change, stem) = (repo.change(&empty, &files)?, stem(&rules, draft));
    let mut bytes = 0;
    for (path, version) in change.files.iter().filter_map(|file| Some((&file.path, file.after.as_ref()?))) {
        bytes += version.bytes;
        if bytes > MOST_BYTES || !matches!(version.kind, FileKind::File | FileKind::Executable) {
            return Ok(Err(format!(
                "a probe and its traps must be ordinary files, of at most {MOST_BYTES} bytes in all"
            )));
        } else if let Some(kind) = secrets::find(version.text.as_deref().unwrap_or_default()) {
            return Ok(Err(format!("{path} holds {kind}. Put it together at run time")));
        }
    }
    let (script, folder) = (format!("{stem}.sh"), format!("{stem}.trap/"));
    let traps = change.files.iter().filter_map(|file| Some(file.path.strip_prefix(&folder)?.split_once('/')?.0));
    let traps: BTreeSet<_> = traps.collect();
    if change.files.iter().all(|file| file.path != script) || !traps.contains(TWIN) {
        return Ok(Err(format!("it must write {script}, and a file in {folder}{TWIN}/")));
    }

    let judgement = judge(staging, &files, alone)?;
    let verdict = match (entry_verdict(&judgement.head, draft), objections(&judgement)) {
        (Ok(verdict), None) => verdict,
        (Err(why), _) | (_, Some(why)) => return Ok(Err(why)),
    };
    // The gate runs only a GREEN probe's traps, and one that is not RED would refuse every fix.
    let subject = &judgement.head.subject;
    let escaped = staging.judge.bench.with(subject, &draft.suite, |stage| {
        for name in &traps {
            let env = vec![("TRAP_FIXTURE".into(), stage.root.join(&folder).join(name).into())];
            let run = stage.script(&subject.rules.claims[&draft.id()], &script, env)?;
            if run.verdict != Verdict::Red {
                return Ok(Some(format!("the probe is {} on its trap `{name}`. {}", run.verdict, run.detail())));
            }
        }
        Ok(None)
    })?;
    if let Some(why) = escaped.unwrap_or_else(|run| Some(run.detail())) {
        return Ok(Err(why));
    }
    let claim = (claim_file(&rules, draft), Content::Bytes(secrets::redact(&draft.entry.to_item()?).as_bytes().into()));
    let seen = format!("{verdict} now, and RED on {}", count(traps.len(), "trap"));
    Ok(Ok(Sound { files: repo.write(&files, [claim])?, seen }))
}

/// Freezes each approved batch on the staging branch, and lets go of those that no draft waits for any more.
pub fn approved(cycle: &mut Cycle) -> Result<()> {
    for (digest, batch) in cycle.state.memory.held.clone().into_iter().filter(|(_, change)| change.is_batch()) {
        let (mut waiting, edits) = (cycle.drafts_for(DraftWait::Approval)?, batch.held.edits());
        waiting.retain(|draft| edits.contains(&draft.purpose()));
        if !waiting.is_empty() {
            if !cycle.staging.judge.approvals.has(&digest) {
                continue;
            }
            // Saved first, so that after a kill the gate still knows what was approved.
            cycle.state.memory.approved.insert(digest.clone(), edits);
            report::save(cycle)?;
            freeze(cycle, &digest, waiting)?;
        }
        cycle.state.release(&digest)?;
        report::save(cycle)?;
    }
    Ok(())
}

/// The code may have moved since the probes were written, so they are measured again.
fn freeze(Cycle { staging, state, .. }: &mut Cycle, digest: &Digest, mut drafts: Vec<Draft>) -> Result<()> {
    let (repo, progress) = (staging.judge.repo(), staging.judge.bench.progress);
    let (before, files) = state.held_files(digest)?;
    anyhow::ensure!(
        staging.judge.approvals.pending(&repo.change(&before, &files)?.edits()).is_empty(),
        "the probes kept for {digest} are not those that were approved; reject it to have them written again"
    );
    for draft in &mut drafts {
        let written = repo.read(&files, &claim_file(staging.tip.rules(), draft))?.unwrap_or_default();
        [draft.entry] = serde_yaml::from_slice(&written)?;
    }
    let head = loop {
        if drafts.is_empty() {
            return Ok(());
        }
        let judgement = judge(staging, &files, &drafts)?;
        let mut faults: Vec<_> =
            drafts.iter().filter_map(|it| Some((it.id(), entry_verdict(&judgement.head, it).err()?))).collect();
        match objections(&judgement) {
            _ if !faults.is_empty() => {}
            Some(why) => faults.extend(drafts.iter().map(|draft| (draft.id(), why.clone()))),
            None => break judgement.head,
        }
        for (id, why) in faults {
            progress.say(&format!("{id}: it stays a draft, since {why}"));
            state.memory.record(&id).take_back(format!("after its approval, {why}"));
            drafts.retain(|draft| draft.id() != id);
        }
    };
    for draft in &mut drafts {
        let verdict = entry_verdict(&head, draft).map_err(anyhow::Error::msg)?;
        draft.entry.status = Some(if verdict == Verdict::Red { Status::Open } else { Status::Closed });
        draft.entry.observed = Some(format!("{verdict} at baseline"));
        state.memory.record(&draft.id()).start_afresh();
    }
    let (claims, ids) = (count(drafts.len(), "claim"), some_of(drafts.iter().map(Draft::id), 50));
    progress.say(&format!("froze the probes of {ids}"));
    let books = books(staging, &drafts)?;
    staging.commit(head, books, &format!("Freeze the probes of {claims}\n\n{ids}\nApproved as {digest}.\n"))?;
    super::staging::note_red(staging, state)
}
