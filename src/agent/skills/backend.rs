//! A command that ranks skills in place of the built-in ranker.

use std::{fs, io::Read, path::Path, time::Duration};

use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;

use super::{
    Ranked,
    find::Skill,
    record::{Missing, Status},
};
use crate::{
    host::{
        process::{self, Exit, Job},
        sandbox::Sandbox,
    },
    model::text::{clip, one_line},
    probe::site::Site,
    store::rules::Rules,
};

const TIMEOUT: Duration = Duration::from_secs(30);
const MOST_BYTES: u64 = 1 << 20;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Item {
    matches: Vec<Match>,
    missing_skills: Vec<Missing>,
}

#[derive(Deserialize)]
struct Match {
    #[serde(flatten)]
    named: Missing,
    #[serde(default)]
    confidence: f64,
}

pub struct Backend<'a> {
    pub line: &'a str,
    pub site: &'a Site<'a>,
    pub rules: &'a Rules,
    pub project: &'a Path,
}

impl Backend<'_> {
    /// For each task in order, the skills that it names. Whether they are installed is not its to say.
    pub fn rank(
        &self,
        agent: &str,
        skills: &[Skill],
        tasks: &[String],
    ) -> Result<Result<Vec<Ranked>, (Status, String)>> {
        let mut policy = self.site.policy(self.rules, &[]);
        // What it left in the tree would count as the agent's change.
        policy.read_only.push(self.site.root().to_owned());
        let (scratch, sandbox) = (self.site.scratch()?, Sandbox::new(policy)?);
        let [list, output] = ["skills.json", "output.json"].map(|name| scratch.path().join(name));
        fs::write(&list, serde_json::to_vec(skills)?)?;
        // Opened first, so that the command cannot put a link in its place.
        let printed = fs::File::create_new(&output)?;
        let finished = process::run(Job {
            argv: process::shell(self.line),
            cwd: self.project,
            env: vec![("GAP_LOOP_AGENT".into(), agent.into()), ("GAP_LOOP_SKILLS".into(), list.into())],
            stdin: Some((tasks.join("\n") + "\n").as_bytes()),
            stdout: Some(&output),
            timeout: TIMEOUT,
            sandbox: &sandbox,
        })?;
        let json: Value =
            serde_json::from_reader(std::io::BufReader::new(printed.take(MOST_BYTES))).unwrap_or_default();
        // The protocol's schema has the results in `results`, and its introduction in `execution_tasks`.
        let items = ["results", "execution_tasks"].iter().find_map(|key| Vec::<Item>::deserialize(&json[key]).ok());
        let Some(items) = items else {
            let status =
                if matches!(finished.exit, Exit::Code(126 | 127)) { Status::Unavailable } else { Status::Failed };
            let said = clip(&one_line(&finished.output), 200);
            return Ok(Err((status, format!("the backend ended with {}, and gave no results. {said}", finished.exit))));
        };
        let ranked = |item: Item| {
            let missing = item.missing_skills.into_iter().map(|named| (named, 0.0));
            item.matches.into_iter().map(|found| (found.named, found.confidence)).chain(missing).collect()
        };
        Ok(Ok(items.into_iter().map(ranked).collect()))
    }
}
