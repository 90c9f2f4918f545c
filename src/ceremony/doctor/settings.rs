//! The repository's settings on GitHub, as far as the token at hand can read them.

use anyhow::{Context, Result};

use super::{Checks, Workflows};
use crate::{
    github::{Cause, Client, Error, runner},
    store::{
        config::{AutoMerge, Config},
        project::Project,
    },
};

pub fn check(project: &Project, config: &Config, workflows: &Workflows, checks: &mut Checks) {
    let origin = project.repo.git(&["config", "--get", "remote.origin.url"]).unwrap_or_default();
    let client = runner::site_of_clone(&origin).and_then(|site| Client::new(site, true));
    match client.map(|client| ask(&client, config, workflows, checks)) {
        Err(_) => checks.doubt(
            "its settings were not checked",
            "run GH_TOKEN=$(gh auth token) gap-loop doctor, with GITHUB_REPOSITORY=owner/name if `origin` is not it",
        ),
        Ok(Err(error)) => checks.bad(format!("{error:#}"), "check the token, and that it can see the repository"),
        Ok(Ok(())) => {}
    }
}

fn ask(client: &Client, config: &Config, workflows: &Workflows, checks: &mut Checks) -> Result<()> {
    let name = &client.site.repository;
    let repository = client.repository().with_context(|| name.clone())?;
    let mut setting = |is_on: crate::github::Result<bool>, claim: &str, fault: &str, remedy: String| match is_on {
        Ok(true) => checks.good(claim),
        Ok(false) => checks.bad(fault, remedy),
        Err(Error { cause: Cause::Permission(_) | Cause::NotFound | Cause::Refused(_), .. }) => {
            checks.doubt(format!("only an administrator's token can see whether {claim}"), format!("if not, {remedy}"));
        }
        Err(error) => checks.doubt(error.to_string(), ""),
    };
    setting(
        Ok(repository.has_issues),
        "issues are on",
        "issues are off",
        "turn on Settings > General > Features > Issues".into(),
    );
    if workflows.publishes_with_own_token() {
        setting(
            client.actions_may_open_pulls(),
            "Actions may create pull requests",
            "Actions may not create pull requests",
            Cause::PULL_REQUESTS_REMEDY.into(),
        );
    }
    for secret in workflows.secrets() {
        setting(
            client.has_secret(&secret),
            &format!("the secret {secret} is set"),
            &format!("there is no secret {secret}"),
            format!("run `gh secret set {secret}`"),
        );
    }
    if let (AutoMerge::Authorized, Some(is_on)) = (config.auto_merge, repository.allow_auto_merge) {
        setting(
            Ok(is_on),
            "auto-merge is allowed",
            "auto-merge is not allowed",
            "turn on Settings > General > Allow auto-merge".into(),
        );
    }
    let branch = &repository.default_branch;
    match client.is_protected(branch) {
        Ok(true) => checks.good(format!("{branch} is protected")),
        Ok(false) => checks.doubt(
            format!("{branch} is not protected, so any job's write token can push to it"),
            "add a rule in Settings > Rules that requires a pull request and the job `gate`",
        ),
        Err(error) => checks.doubt(error.to_string(), ""),
    }
    Ok(())
}
