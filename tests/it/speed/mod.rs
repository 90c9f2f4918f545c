//! The short cuts: `inputs`, the cache, shards and lanes. Runs are counted, never timed.

mod cache;
mod folders;
mod inputs;
mod same;
mod shards;

use serde_json::Value;

use crate::support::Repo;

const CONFIG: &str = ".gap-loop/config.yaml";

impl Repo {
    /// A claim whose runs are counted under its id.
    fn counted(&self, id: &str, status: &str, script: &str, more: &[&str]) -> &Self {
        let count = self.counter(id);
        self.claim(id, status, &format!("{count} >/dev/null\n{script}\n"), more)
    }

    fn verdicts(&self, args: &[&str]) -> Vec<String> {
        let verdict = |claim: &Value| claim["verdict"].as_str().unwrap().to_owned();
        self.json(args)["claims"].as_array().unwrap().iter().map(verdict).collect()
    }
}
