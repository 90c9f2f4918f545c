//! Requests to GitHub: retries, rate limits, pages, redaction and dry runs.
//!
//! octocrab's own retry would repeat a create after a 5xx, which can follow a write that succeeded.

use std::{
    cell::{Cell, RefCell},
    thread::sleep,
    time::{Duration, Instant},
};

use anyhow::{Context, ensure};
use http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use octocrab::Octocrab;
use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

use super::error::{Cause, Error, Result, message};
use crate::host::{process::interrupted, secrets::redact_json};

const TRIES: u32 = 4;
const LONGEST_WAIT: Duration = Duration::from_secs(15 * 60);
const MOST_PAGES: usize = 300;
/// GitHub allows 80 creates a minute. Past this many writes, they go a second apart.
const BURST: u32 = 20;

/// Where a repository is, and the tokens for it.
#[derive(Clone)]
pub struct Site {
    pub server: Url,
    pub api: Url,
    pub graphql: Url,
    /// `owner/name`.
    pub repository: String,
    pub token: SecretString,
    /// For check runs and statuses, since a personal token cannot write the former.
    pub checks_token: Option<SecretString>,
    pub timeout: Duration,
}

impl Site {
    /// The address of one of the repository's pages, such as `pull/7`.
    pub fn page(&self, path: &str) -> String {
        format!("{}/{}/{path}", self.server.as_str().trim_end_matches('/'), self.repository)
    }

    pub fn git_url(&self) -> String {
        format!("{}.git", self.page("").trim_end_matches('/'))
    }
}

pub struct Client {
    pub site: Site,
    octocrab: Octocrab,
    runtime: tokio::runtime::Runtime,
    /// In a dry run, the writes that were not made.
    withheld: Option<RefCell<Vec<String>>>,
    writes: Cell<u32>,
}

#[derive(Clone)]
pub(super) struct Request {
    doing: &'static str,
    permission: &'static str,
    method: Method,
    url: String,
    body: Option<Value>,
}

impl Request {
    pub fn sending(self, method: Method, mut body: Value) -> Self {
        // The runner masks secrets in logs, but not in what goes through the API.
        redact_json(&mut body);
        Self { method, body: Some(body), ..self }
    }

    pub fn failed(&self, cause: Cause) -> Error {
        Error { doing: self.doing, cause }
    }
}

pub(super) struct Reply {
    status: StatusCode,
    headers: HeaderMap,
    pub body: String,
}

/// One page of a listing.
pub(super) struct Page<T> {
    pub items: Vec<T>,
    next: Option<Request>,
    /// How many pages there are, when GitHub says.
    pub pages: Option<usize>,
}

impl Client {
    pub fn new(site: Site, dry_run: bool) -> anyhow::Result<Self> {
        for token in [Some(&site.token), site.checks_token.as_ref()].into_iter().flatten() {
            let printable = token.expose_secret().bytes().all(|byte| byte.is_ascii_graphic());
            ensure!(printable, "the GitHub token holds a space or a character that no token has");
        }
        // It fails only when a provider is installed already.
        #[allow(deprecated, reason = "the other provider, aws-lc, is far heavier to build")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let octocrab = runtime.block_on(async {
            // Nothing drives a pooled connection while probes run, so it would be dead by its next use.
            let http = reqwest::Client::builder().timeout(site.timeout).pool_max_idle_per_host(0).build();
            let http = http.context("could not set up HTTPS. Are the system's CA certificates installed?")?;
            let origin = site.api.origin().ascii_serialization();
            anyhow::Ok(Octocrab::builder().base_uri(origin)?.build_with_reqwest(http)?)
        })?;
        Ok(Self { site, octocrab, runtime, withheld: dry_run.then(RefCell::default), writes: Cell::new(0) })
    }

    /// In a dry run, notes the write and returns true.
    pub fn withholds(&self, write: impl FnOnce() -> String) -> bool {
        self.withheld.as_ref().map(|withheld| withheld.borrow_mut().push(write())).is_some()
    }

    pub fn withheld(&self) -> Vec<String> {
        self.withheld.as_ref().map(RefCell::take).unwrap_or_default()
    }

    /// A GET of a path under the repository, or under the API's root when it starts with a slash.
    pub(super) fn request(&self, doing: &'static str, permission: &'static str, path: &str) -> Request {
        let api = self.site.api.as_str().trim_end_matches('/');
        let url = match path.starts_with('/') {
            true => format!("{api}{path}"),
            false => format!("{api}/repos/{}/{path}", self.site.repository),
        };
        Request { doing, permission, method: Method::GET, url, body: None }
    }

    pub(super) fn get<T: DeserializeOwned>(&self, request: &Request) -> Result<T> {
        decode(request, &self.send(request, || Ok(false))?.unwrap_or_else(Reply::empty))
    }

    pub(super) fn page<T: DeserializeOwned>(&self, request: &Request) -> Result<Page<T>> {
        let reply = self.send(request, || Ok(false))?.unwrap_or_else(Reply::empty);
        let next = reply.link("next");
        if next.as_ref().is_some_and(|next| next.origin() != self.site.api.origin()) {
            return Err(request.failed(Cause::Refused("with a next page on another host".into())));
        }
        let number = |url: Url| url.query_pairs().find(|(name, _)| name == "page")?.1.parse().ok();
        let pages = if next.is_none() { Some(1) } else { reply.link("last").and_then(number) };
        let next = next.map(|url| Request { url: url.into(), ..request.clone() });
        Ok(Page { items: decode(request, &reply)?, next, pages })
    }

    /// The whole listing or an error: a part of it would make what exists look missing.
    pub(super) fn rest_of<T: DeserializeOwned>(&self, first: Page<T>) -> Result<Vec<T>> {
        let Page { mut items, mut next, .. } = first;
        let mut pages = 1;
        while let Some(request) = next {
            pages += 1;
            if pages > MOST_PAGES {
                return Err(request.failed(Cause::Refused(format!("with more than {MOST_PAGES} pages"))));
            }
            let page = self.page(&request)?;
            items.extend(page.items);
            next = page.next;
        }
        Ok(items)
    }

    pub(super) fn list<T: DeserializeOwned>(&self, request: &Request) -> Result<Vec<T>> {
        self.rest_of(self.page(request)?)
    }

    /// Makes a write. It is repeated only if `landed` looks and does not find it. There is no reply
    /// when it was found that way, or in a dry run.
    pub(super) fn write(&self, request: &Request, landed: impl FnMut() -> Result<bool>) -> Result<Option<Reply>> {
        let body = || serde_json::to_string_pretty(&request.body).unwrap_or_default();
        if self.withholds(|| format!("{}: {} {}\n{}", request.doing, request.method, request.url, body())) {
            return Ok(None);
        }
        if self.writes.replace(self.writes.get() + 1) >= BURST {
            sleep(Duration::from_secs(1));
        }
        self.send(request, landed)
    }

    /// Makes a mutation that does no harm when it is repeated.
    pub(super) fn mutate(&self, doing: &'static str, permission: &'static str, body: Value) -> Result<()> {
        let url = self.site.graphql.to_string();
        let request = Request { doing, permission, method: Method::POST, url, body: Some(body) };
        // GraphQL reports its errors with a 200.
        match self.write(&request, || Ok(false))?.map(|reply| message(&reply.body)) {
            Some(said) if said.contains("Resource not accessible") => {
                Err(request.failed(Cause::Permission(permission)))
            }
            Some(said) if !said.is_empty() => Err(request.failed(Cause::Refused(said))),
            _ => Ok(()),
        }
    }

    /// The login that the token acts as. Unlike `/user`, this answers an App too.
    pub fn viewer(&self) -> Result<String> {
        let (url, body) = (self.site.graphql.to_string(), Some(serde_json::json!({"query": "{ viewer { login } }"})));
        let request =
            Request { doing: "ask whose token this is", permission: "metadata: read", method: Method::POST, url, body };
        let reply: Value = self.get(&request)?;
        Ok(reply["data"]["viewer"]["login"].as_str().unwrap_or_default().to_owned())
    }

    fn send(&self, request: &Request, mut landed: impl FnMut() -> Result<bool>) -> Result<Option<Reply>> {
        let mut tries = 0;
        loop {
            let backoff = |first: u64| Duration::from_secs(first << tries);
            let (cause, wait) = match self.runtime.block_on(self.exchange(request)) {
                Err(error) => (Cause::Unavailable(error.root_cause().to_string()), backoff(1)),
                Ok(reply) if reply.status.is_success() => return Ok(Some(reply)),
                Ok(reply) if reply.is_rate_limit() => {
                    let wait = reply.asked_wait().unwrap_or(backoff(60));
                    (Cause::RateLimited { seconds: wait.as_secs() }, wait)
                }
                Ok(reply) => match Cause::of(reply.status, &reply.body, request.permission) {
                    cause @ Cause::Unavailable(_) => (cause, reply.asked_wait().unwrap_or(backoff(1))),
                    cause => return Err(request.failed(cause)),
                },
            };
            tries += 1;
            if tries == TRIES || wait > LONGEST_WAIT || !waited(wait) {
                return Err(request.failed(cause));
            }
            if matches!(cause, Cause::Unavailable(_)) && landed()? {
                return Ok(None);
            }
        }
    }

    async fn exchange(&self, request: &Request) -> anyhow::Result<Reply> {
        let is_check = ["checks:", "statuses:"].iter().any(|scope| request.permission.starts_with(scope));
        let token = self.site.checks_token.as_ref().filter(|_| is_check).unwrap_or(&self.site.token);
        let mut authorization = HeaderValue::from_str(&format!("Bearer {}", token.expose_secret()))?;
        authorization.set_sensitive(true);
        let head = http::Request::builder()
            .method(request.method.clone())
            .uri(&request.url)
            .header(header::AUTHORIZATION, authorization)
            .header(header::ACCEPT, "application/vnd.github+json");
        let response = self.octocrab.execute(self.octocrab.build_request(head, request.body.as_ref())?).await?;
        let (status, headers) = (response.status(), response.headers().clone());
        Ok(Reply { status, headers, body: self.octocrab.body_to_string(response).await? })
    }
}

/// False if the run was cancelled first.
fn waited(wait: Duration) -> bool {
    let end = Instant::now() + wait;
    while Instant::now() < end && !interrupted() {
        sleep(Duration::from_millis(50));
    }
    !interrupted()
}

impl Reply {
    fn empty() -> Self {
        Self { status: StatusCode::NO_CONTENT, headers: HeaderMap::new(), body: String::new() }
    }

    fn number(&self, header: &str) -> Option<u64> {
        self.headers.get(header)?.to_str().ok()?.trim().parse().ok()
    }

    fn is_rate_limit(&self) -> bool {
        // A secondary limit may come with no header at all.
        let limited = || self.asked_wait().is_some() || message(&self.body).contains("rate limit");
        self.status == StatusCode::TOO_MANY_REQUESTS || (self.status == StatusCode::FORBIDDEN && limited())
    }

    fn asked_wait(&self) -> Option<Duration> {
        let until_reset = || {
            let reset = self.number("x-ratelimit-reset").filter(|_| self.number("x-ratelimit-remaining") == Some(0))?;
            Some(reset.saturating_sub(jiff::Timestamp::now().as_second().unsigned_abs()).saturating_add(1))
        };
        self.number("retry-after").or_else(until_reset).map(Duration::from_secs)
    }

    fn link(&self, relation: &str) -> Option<Url> {
        let links = self.headers.get(header::LINK)?.to_str().ok()?.split('<').filter_map(|link| link.split_once('>'));
        links.filter(|(_, rest)| rest.contains(&format!("rel=\"{relation}\""))).find_map(|(url, _)| url.parse().ok())
    }
}

pub(super) fn decode<T: DeserializeOwned>(request: &Request, reply: &Reply) -> Result<T> {
    serde_json::from_str(&reply.body)
        .map_err(|error| request.failed(Cause::Refused(format!("with something that is not its API's JSON: {error}"))))
}
