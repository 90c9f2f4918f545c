//! Gives a confined job a home folder of its own, made of links to the real one.
//!
//! Toolchains and settings resolve through the links, new dot-folders can be made beside them, and
//! hidden files are absent, which tools take better than a refusal.

use std::ffi::OsStr;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::access::{Access, Map};
use super::places::{AGENT_LOGINS, Places};
use super::{Policy, Role};
use crate::host::environment::Variables;

/// Folders that programs expect to add to, with the variable that can move each.
const SHARED: [(&str, &str); 5] = [
    (".cache", "XDG_CACHE_HOME"),
    (".config", "XDG_CONFIG_HOME"),
    (".local", ""),
    (".local/share", "XDG_DATA_HOME"),
    (".local/state", "XDG_STATE_HOME"),
];

/// What an agent gets afresh, because it or its builds must write there.
const AGENTS_OWN: &str = "
    .claude .claude.json .codex .gemini .copilot .aider .config/opencode .local/share/opencode .local/state/opencode
    .npm .node-gyp .yarn .local/share/pnpm .ccache go .gradle .m2 .nuget
";

/// Settings inside those folders that its builds still need.
const BUILD_SETTINGS: &str = "~/.m2/settings.xml ~/.gradle/gradle.properties ~/.nuget/NuGet";

/// Without these, each tool keeps its cache under the home folder.
const CACHE_VARIABLES: &str = "
    NPM_CONFIG_CACHE npm_config_cache YARN_CACHE_FOLDER DENO_DIR PIP_CACHE_DIR UV_CACHE_DIR POETRY_CACHE_DIR
    GOCACHE GOMODCACHE GOPATH CCACHE_DIR GRADLE_USER_HOME NUGET_PACKAGES
";

/// Builds the home folder in the policy's scratch folder, and points the environment at it.
pub fn furnish(policy: &Policy, places: &Places, map: &Map, environment: &mut Variables) -> io::Result<()> {
    let agent = policy.role == Role::Agent;
    let root = std::path::absolute(policy.scratch.join(if agent { "agent-home" } else { "home" }))?;
    let home = Home { root, map, places };
    let shared = |link: &Path| !agent || AGENTS_OWN.split_ascii_whitespace().all(|name| home.root.join(name) != link);
    home.mirror(places.expand("~"), &home.root, shared)?;
    for (name, variable) in SHARED {
        let real = places.expand(&format!("${variable}")).or_else(|| places.expand(&format!("~/{name}")));
        // Of the caches, an agent gets only those that hold programs.
        let programs = |path: &Path| ["ms-playwright", "puppeteer", "node"].iter().any(|name| path.ends_with(name));
        home.mirror(real, &home.root.join(name), |path| {
            if agent && name == ".cache" { programs(path) } else { shared(path) }
        })?;
        environment.remove(OsStr::new(variable));
    }

    // These paths end up in build fingerprints, so they must not change with the scratch folder.
    let fixed = if agent { &["RUSTUP_HOME"][..] } else { &["RUSTUP_HOME", "CARGO_HOME", "GOPATH"] };
    for name in fixed {
        if let Some(real) = places.expand(&format!("${name}")).filter(|real| real.exists()) {
            environment.entry(name.into()).or_insert(real.into());
        }
    }
    if agent {
        home.equip_agent(environment)?;
    }
    environment.insert("HOME".into(), home.root.into());
    Ok(())
}

struct Home<'a> {
    root: PathBuf,
    map: &'a Map,
    places: &'a Places<'a>,
}

impl Home<'_> {
    /// Makes `folder`, with a link to each entry of `real` that is `wanted` there or that the job may write.
    fn mirror(&self, real: Option<PathBuf>, folder: &Path, wanted: impl Fn(&Path) -> bool) -> io::Result<()> {
        self.make_folder(folder)?;
        // A link from an earlier run to something now gone would stop a program from making it anew.
        for link in fs::read_dir(folder)?.flatten().map(|entry| entry.path()).filter(|path| !path.exists()) {
            _ = fs::remove_file(link);
        }
        for entry in real.into_iter().flat_map(fs::read_dir).flatten().flatten() {
            let link = folder.join(entry.file_name());
            let its_own = SHARED.iter().any(|(name, _)| self.root.join(name) == link);
            match self.map.at(&entry.path()) {
                _ if its_own => {}
                Some(Access::Write) => place_link(&entry.path(), &link)?,
                Some(Access::Read) if wanted(&link) => place_link(&entry.path(), &link)?,
                _ => {}
            }
        }
        Ok(())
    }

    /// An earlier job may have left a link in a folder's place, and we must not write through it.
    fn make_folder(&self, folder: &Path) -> io::Result<()> {
        let mut steps: Vec<_> = folder.ancestors().take_while(|step| step.starts_with(&self.root)).collect();
        while let Some(step) = steps.pop() {
            match step.symlink_metadata() {
                Ok(found) if found.is_dir() => continue,
                Ok(_) => fs::remove_file(step)?,
                Err(_) => {}
            }
            fs::create_dir_all(step)?;
        }
        Ok(())
    }

    fn equip_agent(&self, environment: &mut Variables) -> io::Result<()> {
        for pattern in AGENT_LOGINS.split_ascii_whitespace().chain(BUILD_SETTINGS.split_ascii_whitespace()) {
            let link = self.root.join(pattern.trim_start_matches("~/"));
            if let (Some(real), Some(folder)) = (self.places.expand(pattern), link.parent())
                && real.exists()
                && self.map.at(&real) == Some(Access::Read)
            {
                self.make_folder(folder)?;
                place_link(&real, &link)?;
            }
        }
        CACHE_VARIABLES.split_ascii_whitespace().for_each(|name| _ = environment.remove(OsStr::new(name)));
        // Claude Code ignores TMPDIR.
        environment.insert("CLAUDE_CODE_TMPDIR".into(), environment[OsStr::new("TMPDIR")].clone());
        self.lend_crates(environment)?;
        self.lend_go_modules(environment);
        Ok(())
    }

    /// A cargo home that starts with the crates that are already downloaded, and unpacks its own copies.
    fn lend_crates(&self, environment: &mut Variables) -> io::Result<()> {
        let Some(real) = self.places.expand("$CARGO_HOME").filter(|real| real.exists()) else { return Ok(()) };
        let own = self.root.join(".cargo-home");
        let settings = ["bin", "config", "config.toml", "credentials", "credentials.toml"];
        self.mirror(Some(real.clone()), &own, |path| settings.iter().any(|name| path.ends_with(name)))?;
        for part in ["registry/index", "registry/cache"] {
            for registry in fs::read_dir(real.join(part)).into_iter().flatten().flatten() {
                self.mirror(Some(registry.path()), &own.join(part).join(registry.file_name()), |_| true)?;
            }
        }
        environment.insert("CARGO_HOME".into(), own.into());
        Ok(())
    }

    /// Go can read a module cache as if it were a proxy.
    fn lend_go_modules(&self, environment: &mut Variables) {
        let saved = self.places.expand("$XDG_CONFIG_HOME/go/env").and_then(|file| fs::read_to_string(file).ok());
        let setting = |name: &str| {
            let set = environment.get(OsStr::new(name)).and_then(|value| value.to_str());
            let saved = || saved.as_deref()?.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix('='));
            set.filter(|value| !value.is_empty()).or_else(saved).map(str::to_owned)
        };
        // Go makes its modules read-only, which would stop the scratch folder from being removed.
        let flags = format!("{} -modcacherw", setting("GOFLAGS").unwrap_or_default());
        let proxy = setting("GOPROXY").unwrap_or_else(|| "https://proxy.golang.org,direct".into());
        let downloads =
            self.places.all("$GOMODCACHE/cache/download $GOPATH/pkg/mod/cache/download").find(|p| p.exists());
        if let Some(url) = downloads.and_then(|folder| url::Url::from_file_path(folder).ok()) {
            environment.insert("GOPROXY".into(), format!("{url},{proxy}").into());
        }
        environment.insert("GOFLAGS".into(), flags.trim().into());
        environment.insert("GOMODCACHE".into(), self.root.join("go/pkg/mod").into());
        environment.insert("GOCACHE".into(), self.root.join(".cache/go-build").into());
    }
}

fn place_link(real: &Path, link: &Path) -> io::Result<()> {
    match symlink(real, link) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
        result => result,
    }
}
