//! The Actions runner: its variables, the action's inputs and outputs, the step summary and the log.

use std::{fs, io::Write, time::Duration};

use anyhow::{Context, Result, ensure};
use secrecy::SecretString;
use url::Url;

use super::{Site, event::Event};
use crate::{host::secrets::redact, model::reading::Place};

/// The runner sets what it has no value for to the empty string.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

/// The runner keeps a name's hyphens. Some shells drop such variables, so underscores serve too.
pub fn input(name: &str) -> Option<String> {
    let name = format!("INPUT_{}", name.to_uppercase());
    variable(&name).or_else(|| variable(&name.replace('-', "_")))
}

pub fn event() -> Result<Event> {
    let name = variable("GITHUB_EVENT_NAME")
        .context("GITHUB_EVENT_NAME is not set. Outside a workflow, use `gap-loop gate` or `gap-loop cycle`")?;
    let Some(path) = variable("GITHUB_EVENT_PATH") else { return Event::parse(&name, &serde_json::Value::Null) };
    let text = fs::read_to_string(&path).with_context(|| format!("could not read the event in {path}"))?;
    let payload = serde_json::from_str(text.trim_start_matches('\u{feff}'));
    Event::parse(&name, &payload.with_context(|| format!("the event in {path} is not JSON"))?)
}

/// The repository that the environment names.
pub fn site() -> Result<Site> {
    site_of(variable("GITHUB_REPOSITORY").context("set GITHUB_REPOSITORY to the repository's owner/name")?)
}

/// As `site`, or else the repository that a clone came from, if that is on the same server.
pub fn site_of_clone(origin: &str) -> Result<Site> {
    if variable("GITHUB_REPOSITORY").is_some() {
        return site();
    }
    let mut parts = origin.trim_end_matches('/').trim_end_matches(".git").rsplitn(3, ['/', ':']);
    let (name, owner, rest) = (parts.next(), parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
    let site = site_of(format!("{owner}/{}", name.unwrap_or_default()))?;
    let host = rest.rsplit(['/', '@']).next().and_then(|host| host.split(':').next());
    ensure!(host == site.server.host_str(), "`origin` is not on {}", site.server);
    Ok(site)
}

fn site_of(repository: String) -> Result<Site> {
    let is_name = |name: &str| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    let well_formed = repository.split_once('/').is_some_and(|(owner, name)| is_name(owner) && is_name(name));
    ensure!(well_formed, "GITHUB_REPOSITORY is {repository:?}, which is not owner/name");
    let token = input("github-token").or_else(|| variable("GITHUB_TOKEN")).or_else(|| variable("GH_TOKEN"));
    let token = token.context("there is no GitHub token. Set the `github-token` input, or GITHUB_TOKEN")?;
    let (server, api, graphql) =
        addresses(variable("GITHUB_SERVER_URL"), variable("GITHUB_API_URL"), variable("GITHUB_GRAPHQL_URL"));
    let url = |name: &str, text: String| {
        let url = Url::parse(&text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        url.with_context(|| format!("{name} is {text:?}, which is not an HTTP address"))
    };
    let seconds = variable("GAP_LOOP_API_TIMEOUT").map_or(Ok(30), |seconds| seconds.parse());
    Ok(Site {
        server: url("GITHUB_SERVER_URL", server)?,
        api: url("GITHUB_API_URL", api)?,
        graphql: url("GITHUB_GRAPHQL_URL", graphql)?,
        repository,
        token: token.into(),
        checks_token: input("checks-token").map(SecretString::from),
        timeout: Duration::from_secs(seconds.context("GAP_LOOP_API_TIMEOUT is not a whole number of seconds")?),
    })
}

/// Derives each missing address from those given, so that one server's token never goes to another.
fn addresses(server: Option<String>, api: Option<String>, graphql: Option<String>) -> (String, String, String) {
    let [server, api] = [server, api].map(|url| url.map(|url| url.trim_end_matches('/').to_owned()));
    let server = server.unwrap_or_else(|| match &api {
        Some(api) => api.strip_suffix("/api/v3").map_or_else(|| api.replacen("://api.", "://", 1), str::to_owned),
        None => "https://github.com".to_owned(),
    });
    let api = api.unwrap_or_else(|| match server.ends_with("://github.com") || server.ends_with(".ghe.com") {
        true => server.replacen("://", "://api.", 1),
        false => format!("{server}/api/v3"),
    });
    let graphql = graphql.unwrap_or_else(|| format!("{}/graphql", api.strip_suffix("/v3").unwrap_or(&api)));
    (server, api, graphql)
}

/// The page of this workflow run.
pub fn run_page(site: &Site) -> Option<String> {
    variable("GITHUB_RUN_ID").map(|id| site.page(&format!("actions/runs/{id}")))
}

pub fn set_output(name: &str, value: &str) -> Result<()> {
    let end = nonce();
    append("GITHUB_OUTPUT", &format!("{name}<<{end}\n{value}\n{end}\n"))
}

pub fn add_summary(markdown: &str) -> Result<()> {
    append("GITHUB_STEP_SUMMARY", markdown)
}

fn append(file: &str, text: &str) -> Result<()> {
    let Some(path) = variable(file) else { return Ok(()) };
    let opened = fs::OpenOptions::new().append(true).create(true).open(&path);
    opened
        .and_then(|mut opened| opened.write_all(redact(text).as_bytes()))
        .with_context(|| format!("could not write {file}"))
}

/// The standard library keys its hasher from the system's randomness, so a child cannot guess this.
fn nonce() -> String {
    use std::hash::{BuildHasher, RandomState};
    let keyed = RandomState::new();
    format!("{:016x}{:016x}", keyed.hash_one(0), keyed.hash_one(1))
}

/// While this lives, the runner takes nothing that is printed for a workflow command.
pub struct Log {
    resume: String,
}

impl Log {
    pub fn open() -> Self {
        // The runner reads the two streams in no fixed order, so text on the other could slip past.
        let _ = rustix::stdio::dup2_stderr(std::io::stdout());
        let log = Self { resume: nonce() };
        print(&format!("::stop-commands::{}", log.resume));
        log
    }

    /// `level` is `error`, `warning` or `notice`.
    pub fn annotate(&self, level: &str, title: &str, place: Option<&Place>, message: &str) {
        let data = |text: &str| redact(text).replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
        let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
        let mut properties = format!("title={}", property(title));
        if let Some(place) = place.filter(|place| !place.path.is_empty()) {
            properties += &format!(",file={},line={}", property(&place.path), place.line.unwrap_or(1).max(1));
        }
        let resume = &self.resume;
        print(&format!("::{resume}::\n::{level} {properties}::{}\n::stop-commands::{resume}", data(message)));
    }
}

impl Drop for Log {
    fn drop(&mut self) {
        print(&format!("::{}::", self.resume));
    }
}

/// A closed log is no reason to stop publishing.
pub fn print(text: &str) {
    let _ = writeln!(std::io::stdout(), "{}", text.trim_end());
}

#[cfg(test)]
mod tests {
    use super::addresses;

    #[test]
    fn missing_addresses_stay_on_the_server_that_was_named() {
        for (server, api, graphql) in [
            ("https://github.com", "https://api.github.com", "https://api.github.com/graphql"),
            ("https://acme.ghe.com", "https://api.acme.ghe.com", "https://api.acme.ghe.com/graphql"),
            ("https://git.example", "https://git.example/api/v3", "https://git.example/api/graphql"),
        ] {
            let all = (server.to_owned(), api.to_owned(), graphql.to_owned());
            assert_eq!(addresses(Some(format!("{server}/")), None, None), all);
            assert_eq!(addresses(None, Some(api.to_owned()), None), all);
        }
    }
}
