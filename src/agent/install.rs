//! Finds a preset's program, and on a runner installs the pinned version if it is missing.

use std::{
    env,
    fs::{self, File},
    path::PathBuf,
    time::Duration,
};

use anyhow::{Result, bail};

use super::{Cause, Outage, Preset};
use crate::{
    host::{
        git::remove,
        process::{self, Job},
        sandbox::{Policy, Sandbox},
    },
    model::text::{last_lines, one_line},
    probe::site::Site,
    store::rules::Rules,
};

const TIMEOUT: Duration = Duration::from_secs(10 * 60);

/// On a person's own machine, what gets installed is for them to choose.
pub fn is_automatic() -> bool {
    env::var("CI").is_ok_and(|value| !["", "0", "false"].contains(&value.as_str()))
}

/// Fails with an [`Outage`] if there is no program to be had.
pub(super) fn program(agent: &str, preset: &Preset, site: &Site, rules: &Rules) -> Result<PathBuf> {
    let missing = |detail| Outage { agent: agent.to_owned(), cause: Cause::MissingProgram, detail };
    if let Some(program) = preset.locate() {
        return Ok(program);
    }
    if !is_automatic() {
        bail!(missing(format!("`{}` is not on PATH. Run `{}`", preset.program, preset.install_command())));
    }
    let folder = site.tools().join(format!("{}-{}", preset.program, preset.version));
    let (program, done) = (folder.join("node_modules/.bin").join(&preset.program), folder.with_added_extension("done"));
    fs::create_dir_all(site.tools())?;
    let lock = File::create(folder.with_added_extension("lock"))?;
    lock.lock()?;
    if done.exists() && program.exists() {
        return Ok(program);
    }
    remove(&folder)?;
    fs::create_dir(&folder)?;
    // The package's install script runs without a key, and nothing in the repository can configure npm.
    let scratch = site.scratch()?;
    let policy = Policy { writable: vec![folder.clone()], scratch: scratch.path().into(), ..site.policy(rules, &[]) };
    let argv = ["npm", "install", "--no-audit", "--no-fund", "--prefix", ".", &preset.pinned()].map(Into::into).into();
    let sandbox = Sandbox::new(policy)?;
    let job =
        Job { argv, cwd: &folder, env: Vec::new(), stdin: None, stdout: None, timeout: TIMEOUT, sandbox: &sandbox };
    let finished = process::run(job)?;
    if !finished.exit.success() || !program.exists() {
        let said = one_line(&last_lines(&finished.output, 3));
        bail!(missing(format!("`npm install {}` ended with {}: {said}", preset.pinned(), finished.exit)));
    }
    fs::write(done, "")?;
    Ok(program)
}
