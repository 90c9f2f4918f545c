//! Changes to claims, made in ledger and prose at once.

use std::{collections::HashMap, fs, io::Write, path::Path};

use anyhow::{Context, Result};

use super::{
    ledger::Entry,
    prose,
    rules::Rules,
    schema,
    source::{Files, Source},
};
use crate::{
    host::git::{Content, Repo},
    model::{
        claim::{Claim, Status},
        ids::{ClaimId, TreeId},
    },
};

/// A claim to add to a suite, or the new form of one that is there.
#[derive(Clone, Debug)]
pub struct Amendment {
    pub suite: String,
    pub entry: Entry,
    /// The text of a new entry, where a person wrote it.
    pub text: Option<String>,
}

impl Amendment {
    pub fn new(suite: &str, entry: Entry) -> Self {
        Self { suite: suite.to_owned(), entry, text: None }
    }
}

/// New contents for files, from the repository's root. An empty one is removed.
#[derive(Debug, Default)]
pub struct Writes(pub Vec<Source>);

impl Rules {
    /// The claim's entry, as `change` leaves it.
    pub fn amendment(&self, claim: &Claim, change: impl FnOnce(&mut Entry)) -> Amendment {
        let entries = &self.ledgers[&claim.suite].entries;
        let first = entries.first().and_then(|entry| self.claims.get_index_of(entry.id.as_str()));
        let at = self.claims.get_index_of(&claim.id).zip(first).map_or(0, |(at, first)| at - first);
        let mut entry = entries[at].clone();
        change(&mut entry);
        Amendment::new(&claim.suite, entry)
    }

    pub fn closing(&self, claim: &Claim) -> Amendment {
        self.amendment(claim, |entry| {
            entry.status = Some(Status::Closed);
            entry.observed = Some("GREEN, after it was seen RED".to_owned());
        })
    }

    /// What turns the claims of `before` into those of `after`, carried over to these rules.
    pub fn carry(&self, before: &Self, after: &Self) -> Result<Vec<Amendment>> {
        let entry_in = |rules: &Self, id: &ClaimId| rules.claims.get(id).map(|claim| rules.amendment(claim, |_| {}));
        let mut amendments = Vec::new();
        for id in after.claims.keys() {
            let Some(new) = entry_in(after, id) else { continue };
            match (entry_in(before, id), entry_in(self, id)) {
                (None, None) if self.ledgers.contains_key(&new.suite) => amendments.push(new),
                // Where a person has since changed its status, theirs stands.
                (Some(old), Some(here)) if old.entry != new.entry && old.entry.status == here.entry.status => {
                    amendments.push(Amendment { entry: here.entry.with_changes(&old.entry, &new.entry)?, ..here });
                }
                _ => {}
            }
        }
        Ok(amendments)
    }

    /// The ledgers and prose with these amendments made.
    pub fn amend(&self, files: Files, amendments: &[Amendment]) -> Result<Writes> {
        let mut writes = Vec::new();
        for (suite, ledger) in &self.ledgers {
            let own: Vec<_> = amendments.iter().filter(|amendment| &amendment.suite == suite).collect();
            if own.is_empty() {
                continue;
            }
            let by_id: HashMap<_, _> = own.iter().map(|amendment| (&amendment.entry.id, &amendment.entry)).collect();
            let new = own.iter().filter(|amendment| !self.claims.contains_key(amendment.entry.id.as_str()));
            let items = new.map(|amendment| amendment.text.clone().map_or_else(|| amendment.entry.to_item(), Ok));
            let fate = |entry: &Entry| Some(by_id.get(&entry.id).map_or(entry, |wanted| wanted).clone());
            let mut edited = ledger.edit(fate, &items.collect::<Result<Vec<_>>>()?)?.source;
            if ledger.source.text.is_empty() {
                let config = files.read_yaml(&format!("{}/config", self.home()))?.unwrap_or_default();
                edited.text.insert_str(0, &schema::ledger_modeline(&config.text).unwrap_or_default());
            }
            writes.push(edited);

            let claims = own.iter().filter_map(|a| Some((a.entry.to_claim(suite).ok()?, self.note(&a.entry))));
            let path = self.prose_path(suite);
            let prose = files.read(&path)?.unwrap_or_else(|| Source::empty(path));
            writes.push(prose::updated(&prose, suite, &claims.collect::<Vec<_>>()));
        }
        Ok(Writes(writes))
    }

    /// What the prose should say of a decision that this entry records.
    fn note(&self, entry: &Entry) -> Option<String> {
        let old = self.amendment(self.claims.get(entry.id.as_str())?, |_| {}).entry;
        let changed = |old: &Option<String>, new: &Option<String>| new.clone().filter(|_| old != new);
        let decision = changed(&old.smallest_fix, &entry.smallest_fix).filter(|text| text.starts_with("DECIDED"));
        changed(&old.reason, &entry.reason).or(decision).map(|text| crate::model::text::one_line(&text))
    }
}

impl Writes {
    pub fn onto_tree(self, repo: &Repo, tree: &TreeId) -> Result<TreeId> {
        let content =
            |source: &Source| if source.text.is_empty() { Content::Nothing } else { Content::Bytes(source.encode()) };
        repo.write(tree, self.0.iter().map(|source| (source.path.clone(), content(source))))
    }

    pub fn onto_disk(self, root: &Path) -> Result<()> {
        for source in self.0 {
            let path = root.join(&source.path);
            let written =
                if source.text.is_empty() { crate::host::git::remove(&path) } else { replace(&path, &source.encode()) };
            written.with_context(|| format!("could not write {}", source.path))?;
        }
        Ok(())
    }
}

/// Writes a file whole or not at all, and keeps its permissions.
pub fn replace(path: &Path, bytes: &[u8]) -> std::io::Result<()> {
    use std::os::unix::fs::PermissionsExt;
    let folder = path.parent().unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    let permissions = fs::metadata(path).map_or(fs::Permissions::from_mode(0o666), |old| old.permissions());
    let mut file = tempfile::Builder::new().permissions(permissions).tempfile_in(folder)?;
    file.write_all(bytes)?;
    file.persist(path)?;
    Ok(())
}
