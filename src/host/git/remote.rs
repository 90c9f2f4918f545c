//! Fetches from `origin` and pushes to it. The token travels in git's environment, never on a
//! command line or in a file.

use std::{collections::BTreeMap, fs, path::PathBuf, thread::sleep, time::Duration};

use anyhow::{Context, Result, bail};
use base64::{Engine, engine::general_purpose::STANDARD};
use git2::Repository;
use secrecy::{ExposeSecret, SecretString};

use super::{Repo, run};
use crate::{host::secrets, model::ids::CommitId};

const TRIES: u32 = 3;

/// What git says when it is refused, and what to do about it.
const REFUSALS: [(&[&str], &str); 4] = [
    (
        &["create or update workflow"],
        "The token may not change .github/workflows. Give `github-token` a token with the Workflows permission, \
         or take that change off with `/gap-loop reject DIGEST` or `/gap-loop drop CLAIM`",
    ),
    (
        &["could not read Username", "Authentication failed", "error: 401"],
        "The token is wrong or has expired. Renew `github-token`. A GitHub App's token lasts one hour, so make it \
         in the job that publishes",
    ),
    (
        &["error: 403"],
        "The token lacks a permission. Add `contents: write` to the `permissions` of the job that publishes, and \
         `contents: read` to the others",
    ),
    (
        &["GH006", "GH013", "remote rejected"],
        "A rule of the repository refused it. Exempt the branches gap-loop/* in Settings > Rules",
    ),
];

/// An error that will not pass by itself. It says the remedy.
#[derive(Debug)]
pub struct Refused(String);

impl std::fmt::Display for Refused {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

pub struct Remote<'r> {
    repo: &'r Repo,
    url: String,
    /// The token goes to addresses under this one, and to no other.
    server: String,
    token: SecretString,
}

/// What `origin` has now.
pub struct Heads {
    pub default_branch: Option<String>,
    pub tips: BTreeMap<String, CommitId>,
}

/// Replaces `from` and no other commit.
pub struct Update {
    pub branch: &'static str,
    pub from: Option<CommitId>,
    pub to: CommitId,
}

impl Repo {
    /// The address is read now, before any of the repository's code has run. `fallback` serves a
    /// clone that has no `origin`.
    pub fn origin(&self, fallback: String, server: &str, token: SecretString) -> Remote<'_> {
        let url = self.git(&["config", "--get", "remote.origin.url"]).unwrap_or(fallback);
        Remote { repo: self, url, server: format!("{}/", server.trim_end_matches('/')), token }
    }

    fn is_shallow(&self) -> bool {
        self.common_dir.join("shallow").exists()
    }

    /// Takes away the credentials that actions/checkout leaves in git's config, or in a file that it
    /// includes, where probes and agents could read them.
    pub fn lift_credentials(&self) -> Result<LiftedCredentials> {
        let search =
            ["config", "--local", "--includes", "--show-origin", "-z", "--get-regexp", r"^http\..*extraheader$"];
        // git exits 1 when nothing matches.
        let found = self.git(&search).unwrap_or_default();
        let mut lifted = LiftedCredentials(BTreeMap::new());
        for entry in found.split('\0').collect::<Vec<_>>().chunks_exact(2) {
            let (file, (key, value)) =
                (entry[0].trim_start_matches("file:"), entry[1].split_once('\n').unwrap_or_default());
            if !value.to_lowercase().starts_with("authorization:") {
                continue;
            }
            secrets::remember(value.rsplit(' ').next().unwrap_or_default());
            let path = self.root.join(file);
            if !lifted.0.contains_key(&path) {
                lifted.0.insert(path.clone(), fs::read(&path)?);
            }
            let _ = self.git(&["config", "--file", file, "--unset-all", key]);
            if fs::read_to_string(&path)?.contains(value) {
                bail!(
                    "{file} holds a token that probes could read. Set `persist-credentials: false` on actions/checkout"
                );
            }
        }
        Ok(lifted)
    }
}

/// Puts the credentials back when it is dropped, for the workflow's later steps.
pub struct LiftedCredentials(BTreeMap<PathBuf, Vec<u8>>);

impl Drop for LiftedCredentials {
    fn drop(&mut self) {
        for (path, content) in &self.0 {
            let _ = fs::write(path, content);
        }
    }
}

impl Remote<'_> {
    /// The default branch's name and tip, and the tips of those of `branches` that exist.
    pub fn heads(&self, branches: &[&str]) -> Result<Heads> {
        let names = branches.iter().map(|name| format!("refs/heads/{name}"));
        let args = ["ls-remote", "--symref", "--", &self.url, "HEAD"].map(String::from).into_iter().chain(names);
        let listed = self.persistently(&args.collect::<Vec<_>>())?;
        let mut heads = Heads { default_branch: None, tips: BTreeMap::new() };
        for (target, name) in listed.lines().filter_map(|line| line.split_once('\t')) {
            match (target.strip_prefix("ref: refs/heads/"), name) {
                (Some(branch), "HEAD") => heads.default_branch = Some(branch.to_owned()),
                (Some(_), _) => {}
                (None, _) => {
                    let branch =
                        name.strip_prefix("refs/heads/").or(heads.default_branch.as_deref().filter(|_| name == "HEAD"));
                    heads.tips.extend(branch.map(|branch| (branch.to_owned(), CommitId::new(target))));
                }
            }
        }
        Ok(heads)
    }

    /// Fetches the commits that are missing. With `history` they come with all of theirs, even in a
    /// shallow clone.
    pub fn fetch(&self, commits: &[&CommitId], history: bool) -> Result<()> {
        let missing: Vec<_> = commits.iter().copied().filter(|id| self.repo.find_commit(id).is_err()).collect();
        if missing.is_empty() {
            return Ok(());
        }
        // A depth would make a complete clone shallow.
        self.fetch_with((!history && self.repo.is_shallow()).then_some("--depth=1"), &missing)
    }

    /// Fetches both commits, and deepens a shallow clone until all that `tip` adds to `base` is there.
    pub fn connect(&self, base: &CommitId, tip: &CommitId) -> Result<()> {
        self.fetch(&[base, tip], false)?;
        for more in ["--deepen=16", "--deepen=256", "--deepen=4096", "--unshallow"] {
            // Where history is cut, a commit seems to have no parent.
            let cut = ["rev-list", "--max-parents=0", "-1", tip.as_str(), "--not", base.as_str()];
            if !self.repo.is_shallow() || self.repo.git(&cut)?.is_empty() {
                break;
            }
            self.fetch_with(Some(more), &[base, tip])?;
        }
        Ok(())
    }

    /// Records where a branch is on `origin`, or that it is not there.
    pub fn track(&self, branch: &str, tip: Option<&CommitId>) -> Result<()> {
        let reference = format!("refs/remotes/origin/{branch}");
        match tip {
            _ if self.repo.remote_branch(branch).as_ref() == tip => Ok(()),
            Some(tip) => self.repo.set_reference(&reference, tip),
            None => self.repo.git(&["update-ref", "-d", &reference]).map(drop),
        }
    }

    /// Fails as a push would if the token cannot write. It sends nothing.
    pub fn ensure_writable(&self, commit: &CommitId, branch: &str) -> Result<()> {
        let args = ["push", "--quiet", "--dry-run", "--", &self.url, &format!("+{commit}:refs/heads/{branch}")];
        self.persistently(&args.map(String::from)).map(drop)
    }

    /// Moves all of the branches or none. False if someone else moved one first.
    pub fn push(&self, updates: &[Update]) -> Result<bool> {
        let lease = |u: &Update| {
            format!("--force-with-lease=refs/heads/{}:{}", u.branch, u.from.as_ref().map_or("", CommitId::as_str))
        };
        let mut args =
            ["push", "--quiet", "--atomic", "--no-follow-tags", "--recurse-submodules=no"].map(String::from).to_vec();
        args.extend(updates.iter().map(lease).chain(["--".to_owned(), self.url.clone()]));
        args.extend(updates.iter().map(|update| format!("{}:refs/heads/{}", update.to, update.branch)));
        let mut tries = 0;
        while let Err(error) = self.git(&args) {
            // The push may have landed though its reply was lost.
            let now = self.heads(&updates.iter().map(|update| update.branch).collect::<Vec<_>>())?.tips;
            if updates.iter().all(|update| now.get(update.branch) == Some(&update.to)) {
                break;
            } else if updates.iter().any(|update| now.get(update.branch) != update.from.as_ref()) {
                return Ok(false);
            }
            wait_or_give_up(error, &mut tries)?;
        }
        updates.iter().try_for_each(|update| self.track(update.branch, Some(&update.to)))?;
        Ok(true)
    }

    fn fetch_with(&self, depth: Option<&str>, commits: &[&CommitId]) -> Result<()> {
        let options = ["fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head"];
        let args =
            options.into_iter().chain(depth).chain(["--", &self.url]).chain(commits.iter().map(|id| id.as_str()));
        self.persistently(&args.map(String::from).collect::<Vec<_>>())?;
        // libgit2 remembers where history was cut.
        *self.repo.library() = Repository::open(&self.repo.git_dir).context("could not open the git repository")?;
        Ok(())
    }

    fn persistently(&self, args: &[String]) -> Result<String> {
        let mut tries = 0;
        loop {
            match self.git(args) {
                Ok(printed) => return Ok(printed),
                Err(error) => wait_or_give_up(error, &mut tries)?,
            }
        }
    }

    fn git(&self, args: &[String]) -> Result<String> {
        let credential = STANDARD.encode(format!("x-access-token:{}", self.token.expose_secret()));
        let header = format!("http.{}.extraheader", self.server);
        // An empty value clears a list. GitHub refuses a request with a second, persisted credential.
        let settings = [
            (header.as_str(), String::new()),
            (&header, format!("Authorization: Basic {credential}")),
            (&format!("credential.{}.helper", self.server), String::new()),
            ("http.lowSpeedLimit", "1".to_owned()),
            ("http.lowSpeedTime", "120".to_owned()),
        ];
        let given: usize = std::env::var("GIT_CONFIG_COUNT").ok().and_then(|count| count.parse().ok()).unwrap_or(0);
        let mut command = self.repo.command();
        command.env("GIT_CONFIG_COUNT", (given + settings.len()).to_string()).env("GIT_ASKPASS", "");
        for (at, (key, value)) in (given..).zip(settings) {
            command.env(format!("GIT_CONFIG_KEY_{at}"), key).env(format!("GIT_CONFIG_VALUE_{at}"), value);
        }
        run(command, args, b"")
    }
}

/// Waits when the trouble may pass. Otherwise gives the error, with its remedy.
fn wait_or_give_up(error: anyhow::Error, tries: &mut u32) -> Result<()> {
    let said = secrets::redact(&format!("{error:#}")).into_owned();
    if let Some((_, remedy)) = REFUSALS.iter().find(|(signs, _)| signs.iter().any(|sign| said.contains(sign))) {
        bail!(Refused(format!("{said}\n{remedy}")));
    }
    *tries += 1;
    if *tries == TRIES || said.contains("not our ref") || crate::host::process::interrupted() {
        bail!(said);
    }
    sleep(Duration::from_secs(u64::from(*tries)));
    Ok(())
}
