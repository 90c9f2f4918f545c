//! A person's ruling on a claim, recorded in ledger, prose and probe at once.

use anyhow::Result;

use crate::{
    model::{
        claim::{Claim, Status},
        text::one_line,
    },
    store::{amend::Writes, drafts::Draft, problem::Problem, rules::Rules, source::Files},
};

#[derive(Clone, Copy, PartialEq)]
pub enum Ruling {
    /// Settles how the claim is to be met. Its status stays.
    Decide,
    Defer,
    Accept,
    /// Ends the claim. Its entry and prose stay as a tombstone.
    Retire,
}

impl Ruling {
    /// The status that it gives, if it changes that.
    pub fn status(self) -> Option<Status> {
        match self {
            Self::Decide => None,
            Self::Defer => Some(Status::Deferred),
            Self::Accept => Some(Status::Accepted),
            Self::Retire => Some(Status::Retired),
        }
    }
}

pub fn reason(words: &str) -> Result<String, Problem> {
    Some(one_line(words))
        .filter(|words| !words.is_empty())
        .ok_or_else(|| Problem::new("a ruling needs its reason in words"))
}

/// The drafts file with a ruling on one of its drafts. Nothing if it has no such draft.
pub fn on_draft(rules: &Rules, files: Files, draft: &Draft, ruling: Ruling, words: &str) -> Result<Option<Writes>> {
    let file = rules.drafts(files, &draft.suite)?;
    let Some(old) = file.entries.iter().find(|entry| entry.id == draft.entry.id) else { return Ok(None) };
    let mut new = old.clone();
    new.rule(ruling.status().unwrap_or(Status::Open), words);
    let edited = file.edit(|entry| Some(if entry == old { &new } else { entry }.clone()), &[])?;
    Ok(Some(Writes(Vec::from_iter((new != *old).then_some(edited.source)))))
}

/// The files that change. None do if the claim already has this ruling.
pub fn adjudicate(rules: &Rules, files: Files, claim: &Claim, ruling: Ruling, words: &str) -> Result<Writes> {
    let (words, status) = (reason(words)?, ruling.status().unwrap_or(claim.status));
    let label = &ruling.status().map_or("DECIDED".to_owned(), |status| status.to_string().to_uppercase());
    if claim.status == Status::Retired && ruling != Ruling::Retire {
        return Err(Problem::new(format!("{} is retired", claim.id)).help("draft a new claim").into());
    }
    let line = format!("{label} {}: {words}", jiff::Timestamp::now().strftime("%F"));
    let mut is_repeat = false;
    let amendment = rules.amendment(claim, |entry| {
        let field = if ruling == Ruling::Decide { &mut entry.smallest_fix } else { &mut entry.reason };
        let latest =
            field.as_deref().and_then(|text| text.split(" (was: ").next()?.strip_prefix(label)?.split_once(": "));
        is_repeat = claim.status == status && latest.is_some_and(|(_, said)| said == words);
        *field = Some(field.as_ref().map_or(line.clone(), |old| format!("{line} (was: {})", one_line(old))));
        entry.status = Some(status);
    });
    if is_repeat {
        return Ok(Writes::default());
    }
    let mut writes = rules.amend(files, &[amendment])?;
    let path = rules.script_path(claim);
    // A probe that is not text, or has no known comment sign, is left as it is.
    if let Some(script) = path.and_then(|path| files.read(&path).ok().flatten())
        && let Some(sign) = comment_sign(&script.path, &script.text)
    {
        let ending = if script.text.ends_with('\n') { "" } else { "\n" };
        writes.0.push(script.with_text(format!("{}{ending}{sign} {} {line}\n", script.text, claim.id)));
    }
    Ok(writes)
}

fn comment_sign(path: &str, text: &str) -> Option<&'static str> {
    let first = text.lines().next().filter(|line| line.starts_with("#!")).unwrap_or_default();
    match path.rsplit('/').next()?.rsplit_once('.').map(|(_, extension)| extension) {
        _ if text.contains('\0') => None,
        Some("js" | "mjs" | "cjs" | "ts") => Some("//"),
        None if first.contains("node") => Some("//"),
        Some("sh" | "bash" | "py" | "rb" | "pl") | None => Some("#"),
        Some(_) => None,
    }
}
