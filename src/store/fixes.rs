//! Fixes as commits. The staging branch is its own record of what is on it.

use crate::{
    host::git::Commit,
    model::{
        ids::{ClaimId, Digest},
        report::Fix,
        text::{clip, one_line},
    },
};

const CLAIM: &str = "Gap-Loop-Claim";
const BY: &str = "Gap-Loop-By";
const CLOSES: &str = "Gap-Loop-Closes";
const EVIDENCE: &str = "Gap-Loop-Evidence";
const CHANGE: &str = "Gap-Loop-Change";
const DROPS: &str = "Gap-Loop-Drops";

pub struct Message<'a> {
    pub claim: &'a ClaimId,
    pub title: &'a str,
    pub by: &'a str,
    pub closed: &'a [ClaimId],
    pub evidence: &'a str,
    pub fingerprint: &'a Digest,
}

impl std::fmt::Display for Message<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let verb = if self.closed.contains(self.claim) { "Close" } else { "Improve" };
        // GitHub acts on `fixes #1` and `@name` in a commit message, and a title may come from a test's name.
        let title = clip(&one_line(self.title), 150).replace('#', "#\u{2060}").replace('@', "@\u{2060}");
        let title = title.replace("://", ":\u{2060}//").replace("GH-", "GH\u{2060}-").replace('[', "[\u{2060}");
        writeln!(f, "{verb} {}: {title}\n", self.claim)?;
        writeln!(f, "{CLAIM}: {}\n{BY}: {}\n{EVIDENCE}: {}", self.claim, self.by, one_line(self.evidence))?;
        self.closed.iter().try_for_each(|claim| writeln!(f, "{CLOSES}: {claim}"))?;
        writeln!(f, "{CHANGE}: {}", self.fingerprint)
    }
}

/// The message of a commit that undoes a fix.
pub fn dropping(commit: &Commit, fingerprint: &Digest) -> String {
    format!("Undo \"{}\"\n\n{DROPS}: {fingerprint}\n", commit.subject())
}

/// What identifies a fix's change, wherever it has been rebased to.
pub fn fingerprint(commit: &Commit) -> Option<Digest> {
    commit.trailers(CHANGE).next().and_then(Digest::parse)
}

pub fn read(commit: &Commit) -> Option<Fix> {
    let first = |key| commit.trailers(key).next().map(str::to_owned);
    Some(Fix {
        claim: ClaimId::new(first(CLAIM)?),
        title: commit.subject().split_once(": ").map_or(commit.subject(), |(_, title)| title).replace('\u{2060}', ""),
        commit: commit.id.clone(),
        by: first(BY)? + if commit.is_ours { "" } else { ", amended by a person" },
        closed: commit.trailers(CLOSES).map(ClaimId::new).collect(),
        evidence: first(EVIDENCE)?,
    })
}

/// The commits among these that are fixes, less those that a later one undoes.
pub fn standing(commits: &[Commit]) -> impl Iterator<Item = (&Commit, Fix)> {
    let dropped: Vec<_> = commits.iter().flat_map(|commit| commit.trailers(DROPS)).filter_map(Digest::parse).collect();
    let stands = move |commit: &&Commit| fingerprint(commit).is_none_or(|own| !dropped.contains(&own));
    commits.iter().filter(stands).filter_map(|commit| Some((commit, read(commit)?)))
}
