//! Receipts: a hash chain over verdicts, traps and approvals, kept on the state branch.

use std::{path::Path, process::Command, time::Duration};

use anyhow::{Context, Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

use super::{config, state::State};
use crate::{
    host::{git::Repo, process, secrets},
    model::{
        decision::Decision,
        ids::{ClaimId, CommitId, TreeId},
        verdict::Verdict,
    },
};

const SCHEMA: &str = "gap-loop.receipt.v1";

/// Something that was measured or decided.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "lowercase", deny_unknown_fields)]
pub enum Fact {
    /// The tree holds the claim's probe and config too, so it pins all that was run.
    Verdict {
        claim: ClaimId,
        tree: TreeId,
        verdict: Verdict,
        detail: String,
    },
    Trap {
        claim: ClaimId,
        tree: TreeId,
        trap: String,
        verdict: Verdict,
    },
    Decision {
        decision: Decision,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Receipt {
    pub schema: String,
    /// From 1.
    pub number: u64,
    pub at: String,
    pub fact: Fact,
    /// The hash of the receipt before it.
    pub previous: String,
    /// SHA-256 of the JSON array of the five fields above.
    pub hash: String,
    /// On the last receipt of each batch, where it vouches for all before it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub signature: Option<String>,
}

/// The end of the chain. It is kept apart from the chain, so that cutting the chain short shows.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Head {
    pub count: u64,
    pub hash: String,
}

impl Receipt {
    fn computed_hash(&self) -> Result<String> {
        let fields = (&self.schema, self.number, &self.at, &self.fact, &self.previous);
        Ok(hex::encode(Sha256::digest(serde_json::to_vec(&fields)?)))
    }
}

/// The path and text of a file that continues the chain with these facts, and the new head.
pub(super) fn append(
    head: &Head,
    facts: &[Fact],
    signer: Option<&str>,
    folder: &Path,
) -> Result<(String, String, Head)> {
    let path = format!("receipts/{:09}.jsonl", head.count + 1);
    let (mut head, mut text) = (head.clone(), String::new());
    for (at, fact) in facts.iter().enumerate() {
        let mut receipt = Receipt {
            schema: SCHEMA.to_owned(),
            number: head.count + 1,
            at: format!("{:.0}", jiff::Timestamp::now()),
            fact: serde_json::from_str(&secrets::redact(&serde_json::to_string(fact)?))?,
            previous: head.hash,
            hash: String::new(),
            signature: None,
        };
        receipt.hash = receipt.computed_hash()?;
        if let Some(signer) = signer.filter(|_| at + 1 == facts.len()) {
            let output = run(signer, folder, &receipt.hash, "")?;
            let signature = String::from_utf8_lossy(&output.stdout).trim().to_owned();
            let complaint = String::from_utf8_lossy(&output.stderr);
            ensure!(
                output.status.success() && !signature.is_empty(),
                "receipts.signer gave no signature: {}",
                complaint.trim()
            );
            receipt.signature = Some(signature);
        }
        text += &format!("{}\n", serde_json::to_string(&receipt)?);
        head = Head { count: receipt.number, hash: receipt.hash };
    }
    Ok((path, text, head))
}

/// The signer needs its key, so it runs outside the sandbox. Only the default branch's config names it.
fn run(line: &str, folder: &Path, hash: &str, signature: &str) -> Result<std::process::Output> {
    let mut command = Command::new("bash");
    command.args(["-c", line]).current_dir(folder).env("GAP_LOOP_SIGNATURE", signature);
    process::output(command, hash.as_bytes(), Duration::from_secs(60))
        .with_context(|| format!("could not run `{line}`"))
}

pub struct Verification {
    pub receipts: usize,
    /// Whether the verifier accepted a signature on the last receipt.
    pub is_signed: bool,
    pub faults: Vec<String>,
}

pub fn verify(repo: &Repo, tip: &CommitId, signing: &config::Receipts) -> Result<Verification> {
    let (mut chain, mut faults) = (Vec::<Receipt>::new(), Vec::new());
    let folder = repo.subtree(&repo.tree_of(tip)?, "receipts")?.map_or_else(|| repo.empty_tree(), Ok)?;
    for file in repo.files(&folder)? {
        let bytes = repo.read(&folder, &file.path)?.unwrap_or_default();
        for (at, line) in String::from_utf8_lossy(&bytes).lines().enumerate() {
            let place = format!("receipts/{}:{}", file.path, at + 1);
            let Ok(receipt) = serde_json::from_str::<Receipt>(line) else {
                faults.push(format!("{place}: this line is not a receipt"));
                continue;
            };
            let (number, previous) = chain.last().map_or((1, ""), |last| (last.number + 1, &last.hash));
            if receipt.computed_hash()? != receipt.hash {
                faults.push(format!("{place}: receipt {} was edited", receipt.number));
            } else if receipt.number != number || receipt.previous != previous {
                faults.push(format!(
                    "{place}: receipt {} does not follow the one before it; one was removed, moved or replaced",
                    receipt.number
                ));
            }
            if let Some((verifier, signature)) = signing.verifier.as_ref().zip(receipt.signature.as_ref())
                && !run(verifier, repo.root(), &receipt.hash, signature)?.status.success()
            {
                faults.push(format!("{place}: the signature of receipt {} is not valid", receipt.number));
            }
            chain.push(receipt);
        }
    }
    let has_signature = chain.last().is_some_and(|last| last.signature.is_some());
    if signing.verifier.is_some() && !chain.is_empty() && !has_signature {
        faults.push("the last receipt is not signed".to_owned());
    }
    let head = State::memory_at(repo, tip)?.receipts;
    if chain.last().map_or("", |last| &last.hash) != head.hash {
        faults.push(format!(
            "the chain should end with receipt {}, and it does not; it was cut short or rewritten",
            head.count
        ));
    }
    faults.extend(rewritten(repo, tip)?);
    Ok(Verification { receipts: chain.len(), is_signed: has_signature && signing.verifier.is_some(), faults })
}

/// Receipts are only ever added, so the branch's history shows a chain that was rebuilt together with its head.
fn rewritten(repo: &Repo, tip: &CommitId) -> Result<Vec<String>> {
    let args = [
        "log",
        "--first-parent",
        "--diff-merges=first-parent",
        "--no-renames",
        "--diff-filter=A",
        "--raw",
        "--no-abbrev",
        "--format=",
    ];
    let added = repo.git(&[&args[..], &[tip.as_str(), "--", "receipts"]].concat())?;
    let tree = repo.tree_of(tip)?;
    let mut faults = Vec::new();
    for (fields, path) in added.lines().filter_map(|line| line.split_once('\t')) {
        if repo.id_at(&tree, path)?.as_deref() != fields.split(' ').nth(3) {
            faults.push(format!("{path} is not as it was first written"));
        }
    }
    Ok(faults)
}
