//! One run of an agent: a brief in; edits, and perhaps an answer, out.

use std::{fs, io::Read, path::Path, time::Duration};

use anyhow::{Result, bail};
use serde::Deserialize;

use crate::{
    host::{
        process::{self, Exit, Job},
        sandbox::Sandbox,
        secrets,
    },
    model::{
        ids::ClaimId,
        report::Spend,
        text::{clip, last_lines, one_line},
    },
    store::config::Agent,
};

/// `EX_TEMPFAIL`: how a `command` agent says that its service is down or its key is bad.
const UNAVAILABLE: i32 = 75;
const MOST_ANSWER_BYTES: u64 = 1 << 20;

pub struct Call<'a> {
    pub name: &'a str,
    pub agent: &'a Agent,
    pub claim: &'a ClaimId,
    pub brief: &'a str,
    pub cwd: &'a Path,
    /// A folder outside the tree that the agent may write.
    pub scratch: &'a Path,
    pub sandbox: &'a Sandbox,
    pub timeout: Duration,
}

/// What an agent may leave at `$GAP_LOOP_RESULT`. Nothing in it can close a claim or move the score.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Answer {
    /// It gives up, and this is what would let it go on.
    pub blocked: Option<String>,
    /// What only a person can settle.
    pub question: Option<String>,
    /// Why an edit that the gate refuses is right.
    pub argument: Option<String>,
    pub dollars: Option<f64>,
}

pub struct Reply {
    pub exit: Exit,
    /// The end of what it printed.
    pub output: String,
    pub answer: Answer,
    pub spend: Spend,
}

impl Call<'_> {
    /// `Err` if the agent could not work at all, which is no fault of the gap.
    pub fn run(&self) -> Result<Reply> {
        let result = self.scratch.join("result.json");
        let finished = process::run(Job {
            argv: process::shell(self.agent.command.as_deref().unwrap_or_default()),
            cwd: self.cwd,
            env: vec![
                ("GAP_LOOP_ROLE".into(), "sculptor".into()),
                ("GAP_LOOP_CLAIM".into(), self.claim.as_str().into()),
                ("GAP_LOOP_RESULT".into(), result.clone().into()),
            ],
            stdin: Some(self.brief.as_bytes()),
            stdout: None,
            timeout: self.timeout,
            sandbox: self.sandbox,
        })?;
        let output = clip(&one_line(&last_lines(&finished.output, 3)), 400);
        if let Exit::Code(126 | 127 | UNAVAILABLE) = finished.exit {
            bail!("agent {} could not run, and ended with {}: {output}", self.name, finished.exit);
        }
        let answer = read_answer(&result).unwrap_or_default();
        let dollars = answer.dollars.filter(|dollars| *dollars >= 0.0);
        let spend = Spend { calls: 1, dollars: dollars.unwrap_or(0.0), unpriced: u32::from(dollars.is_none()) };
        Ok(Reply { exit: finished.exit, output, answer, spend })
    }
}

/// Only an ordinary file counts: through a link, the agent could have us read what it may not.
fn read_answer(path: &Path) -> Option<Answer> {
    fs::symlink_metadata(path).ok().filter(fs::Metadata::is_file)?;
    let mut json = String::new();
    fs::File::open(path).ok()?.take(MOST_ANSWER_BYTES).read_to_string(&mut json).ok()?;
    let mut answer: Answer = serde_json::from_str(&json).ok()?;
    for text in [&mut answer.blocked, &mut answer.question, &mut answer.argument] {
        *text = text.take().map(|text| clip(secrets::redact(&text).trim(), 4000)).filter(|text| !text.is_empty());
    }
    Some(answer)
}
