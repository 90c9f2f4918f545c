//! A stateful stand-in for GitHub on loopback: the REST API, auto-merge, and real git over HTTP.
//!
//! It has the addresses of an Enterprise server and holds one private repository. When
//! `GAP_LOOP_OPENAPI` names GitHub's OpenAPI file, every request and reply is checked against it.

mod git;
mod openapi;
mod routes;
mod server;
mod shapes;
mod world;

use std::{
    path::Path,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

pub use git::shell;
use tempfile::TempDir;
pub use world::{Call, Comment, Fault, Issue, World};

pub const REPOSITORY: &str = "acme/widgets";
/// The identity of a workflow's own token.
pub const BOT: &str = "github-actions[bot]";
/// Accounts with write and with read access.
pub const WRITER: &str = "writer";
pub const READER: &str = "reader";

/// A workflow's token with every permission, one that only reads, and the writer's personal token.
pub const WRITE_TOKEN: &str = "dummy-write-token";
pub const READ_TOKEN: &str = "dummy-read-token";
pub const PERSONAL_TOKEN: &str = "dummy-personal-token";

pub struct FakeGitHub {
    /// The value of `GITHUB_SERVER_URL`.
    pub url: String,
    world: Arc<Mutex<World>>,
    runtime: Option<tokio::runtime::Runtime>,
    _folder: TempDir,
}

impl FakeGitHub {
    /// Serves a copy of the repository at `source`, whose default branch is `main`.
    pub fn serving(source: &Path) -> Self {
        openapi::prepare();
        let folder = TempDir::new().unwrap();
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let world = Arc::new(Mutex::new(World::new(&url, git::host(source, folder.path()))));
        let runtime = Some(server::start(listener, world.clone()));
        Self { url, world, runtime, _folder: folder }
    }

    /// The value of `GITHUB_API_URL`.
    pub fn api_url(&self) -> String {
        format!("{}/api/v3", self.url)
    }

    /// All that the server holds, to read or to change as a person would.
    pub fn world(&self) -> MutexGuard<'_, World> {
        let mut world = self.world.lock().unwrap_or_else(PoisonError::into_inner);
        world.follow_branches();
        world
    }

    /// Runs git in the server's own copy.
    pub fn git(&self, args: &[&str]) -> String {
        git::run(&self.world().bare, args).unwrap_or_else(|| panic!("git {args:?} failed on the server"))
    }

    /// One commit deep, detached unless `reference` is a branch, and with no credential: as actions/checkout
    /// leaves it.
    pub fn check_out(&self, reference: &str, folder: &Path) {
        let bare = format!("file://{}", self.world().bare.display());
        std::fs::create_dir_all(folder).unwrap();
        let git = |args: &[&str]| git::run(folder, args).unwrap_or_else(|| panic!("git {args:?} failed"));
        git(&["init", "-q", "--template="]);
        git(&["remote", "add", "origin", &format!("{}/{REPOSITORY}", self.url)]);
        git(&["fetch", "-q", "--depth=1", &bare, reference]);
        git(&["checkout", "-q", "--detach", "FETCH_HEAD"]);
        if let Some(branch) = reference.strip_prefix("refs/heads/") {
            git(&["update-ref", &format!("refs/remotes/origin/{branch}"), "HEAD"]);
            git(&["checkout", "-q", "-B", branch]);
        }
    }

    /// Runs a shell script in a person's full clone, whose `origin` is the server's copy.
    pub fn person(&self, script: &str) -> String {
        let clone = format!("git clone -q --template= '{}' .", self.world().bare.display());
        shell(TempDir::new().unwrap().path(), &format!("{clone}\n{script}"))
    }
}

impl Drop for FakeGitHub {
    fn drop(&mut self) {
        self.runtime.take().unwrap().shutdown_background();
        if !std::thread::panicking() {
            let violations = self.world().violations.join("\n");
            assert!(violations.is_empty(), "GitHub's API was not kept to:\n{violations}");
        }
    }
}
