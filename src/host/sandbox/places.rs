//! Where a machine keeps its credentials, caches and devices, and who may touch each.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::{env, fs};

use super::access::{Access, Map};
use super::{Policy, Role, search};
use crate::host::environment::{self, Variables};
use crate::host::secrets;

// In these lists `~` is the home folder and `$NAME` is a variable; see `Places::expand`.

const CREDENTIALS: &str = "
    ~/.git-credentials $XDG_CONFIG_HOME/git/credentials ~/.git-credential-cache $XDG_CACHE_HOME/git/credential
    $XDG_CONFIG_HOME/gh $GH_CONFIG_DIR $XDG_CONFIG_HOME/hub $XDG_CONFIG_HOME/glab-cli ~/.ssh ~/.gnupg ~/.netrc $NETRC
    ~/.pypirc ~/.gem/credentials ~/.docker/config.json ~/.aws ~/.azure ~/.kube $XDG_CONFIG_HOME/gcloud
    $XDG_DATA_HOME/keyrings $SSH_AUTH_SOCK $XDG_RUNTIME_DIR/bus $XDG_RUNTIME_DIR/systemd $XDG_RUNTIME_DIR/gnupg
    $XDG_RUNTIME_DIR/keyring $XDG_RUNTIME_DIR/podman $XDG_RUNTIME_DIR/docker.sock /var/run/docker.sock /run/podman
";

const RUNNER: &str = "
    $RUNNER_TEMP /github/runner_temp /github/file_commands /github/workflow
    $GITHUB_ENV $GITHUB_OUTPUT $GITHUB_PATH $GITHUB_STATE $GITHUB_STEP_SUMMARY
    $RUNNER_TEMP/../../.credentials $RUNNER_TEMP/../../.credentials_rsaparams
";

/// Hidden from the judge only.
pub const AGENT_LOGINS: &str = "
    ~/.claude/.credentials.json ~/.claude/settings.json ~/.codex/auth.json ~/.codex/config.toml
    ~/.gemini/oauth_creds.json ~/.gemini/settings.json ~/.copilot/config.json ~/.local/share/opencode/auth.json
";

const GIT_CONFIGS: &str = "~/.gitconfig $XDG_CONFIG_HOME/git/config $GIT_CONFIG_GLOBAL";

/// Builds need these, registry passwords and all. They are hidden if they hold the write token.
const REGISTRY_CONFIGS: &str = "
    ~/.npmrc ~/.yarnrc.yml $XDG_CONFIG_HOME/pip/pip.conf ~/.m2/settings.xml ~/.gradle/gradle.properties
    $CARGO_HOME/config.toml $CARGO_HOME/credentials.toml $CARGO_HOME/credentials
";

/// What the judge may write. None of it is on `PATH` or is a tool's configuration.
const CACHES: &str = "
    /tmp /var/tmp $XDG_CACHE_HOME ~/.npm $NPM_CONFIG_CACHE $npm_config_cache ~/.yarn/berry $YARN_CACHE_FOLDER
    $XDG_DATA_HOME/pnpm/store $PNPM_HOME/store ~/.bun/install/cache $DENO_DIR $COREPACK_HOME ~/.node-gyp
    $PIP_CACHE_DIR $UV_CACHE_DIR $POETRY_CACHE_DIR $GOCACHE $GOMODCACHE $GOPATH/pkg ~/.ccache $CCACHE_DIR
    $CARGO_HOME/registry $CARGO_HOME/git $CARGO_HOME/.package-cache $CARGO_HOME/.package-cache-mutate
    ~/.m2/repository ~/.m2/wrapper ~/.gradle/caches ~/.gradle/wrapper ~/.gradle/daemon ~/.gradle/native
    ~/.gradle/.tmp ~/.nuget/packages $NUGET_PACKAGES
";

/// A rule needs a folder that exists, so these are made for the tools that are installed.
const FIRST_USE: [(&str, &str); 5] = [
    ("cargo", "$CARGO_HOME/registry $CARGO_HOME/git"),
    ("go", "$GOPATH/pkg $XDG_CACHE_HOME/go-build $GOCACHE $GOMODCACHE"),
    ("mvn", "~/.m2/repository ~/.m2/wrapper"),
    ("npm", "~/.npm $NPM_CONFIG_CACHE $npm_config_cache"),
    ("uv", "$XDG_CACHE_HOME/uv $UV_CACHE_DIR"),
];

/// The rest of `/dev` is hidden, since root could read any file from the disk's device.
const DEVICES: &str = "
    /dev/null /dev/zero /dev/full /dev/random /dev/urandom /dev/tty /dev/ptmx /dev/pts /dev/shm /dev/mqueue
    /dev/dri /dev/kfd /dev/kvm /dev/nvidiactl /dev/nvidia-uvm /dev/nvidia0 /dev/nvidia1 /dev/nvidia2 /dev/nvidia3
";

/// What a variable means when it is not set.
const DEFAULTS: [(&str, &str); 6] = [
    ("XDG_CACHE_HOME", ".cache"),
    ("XDG_CONFIG_HOME", ".config"),
    ("XDG_DATA_HOME", ".local/share"),
    ("CARGO_HOME", ".cargo"),
    ("RUSTUP_HOME", ".rustup"),
    ("GOPATH", "go"),
];

/// The machine as gap-loop's own environment describes it.
pub struct Places<'a> {
    ours: &'a Variables,
}

impl<'a> Places<'a> {
    pub fn new(ours: &'a Variables) -> Self {
        Self { ours }
    }

    /// The path that a pattern stands for, unless its variable is unset or not an absolute path.
    pub fn expand(&self, pattern: &str) -> Option<PathBuf> {
        let (first, rest) = pattern.split_once('/').unwrap_or((pattern, ""));
        let name = match first {
            "" => return Some(pattern.into()),
            "~" => "HOME",
            _ => first.strip_prefix('$')?,
        };
        let set = self.ours.get(OsStr::new(name)).and_then(|value| env::split_paths(value).next());
        let default = || match DEFAULTS.iter().find(|(known, _)| *known == name) {
            Some((_, under_home)) => Some(self.expand("~")?.join(under_home)),
            None => env::home_dir().filter(|home| name == "HOME" && home.is_absolute()),
        };
        let base = set.filter(|path| path.is_absolute()).or_else(default)?;
        Some(if rest.is_empty() { base } else { base.join(rest) })
    }

    pub fn all(&self, patterns: &str) -> impl Iterator<Item = PathBuf> {
        patterns.split_ascii_whitespace().filter_map(|pattern| self.expand(pattern))
    }

    fn existing(&self, patterns: &str) -> impl Iterator<Item = PathBuf> {
        self.all(patterns).filter(|path| path.exists())
    }

    pub fn has_program(&self, name: &str) -> bool {
        self.ours.get(OsStr::new("PATH")).is_some_and(|path| search(name.as_ref(), path, Path::new("/")).is_some())
    }

    /// The policy's own paths, laid over the defaults for its role.
    pub fn map(&self, policy: &Policy) -> Map {
        let mut asked = Map::default();
        for (paths, access) in [
            (&policy.readable, Access::Read),
            (&policy.writable, Access::Write),
            (&policy.read_only, Access::Read),
            (&policy.hidden, Access::Hidden),
        ] {
            paths.iter().for_each(|path| asked.mark(path, access));
        }
        asked.mark(&policy.scratch, Access::Write);
        let unclaimed = |path: &PathBuf| asked.at(path).is_none();

        let mut map = Map::default();
        map.mark(Path::new("/"), Access::Read);
        map.mark(Path::new("/dev"), Access::Hidden);
        self.existing(DEVICES).for_each(|device| map.mark(&device, Access::Write));
        if policy.role == Role::Judge {
            // A home folder under /tmp is still a home folder.
            self.existing("~").filter(unclaimed).for_each(|home| map.mark(&home, Access::Read));
            self.make_caches(unclaimed);
            self.existing(CACHES).filter(unclaimed).for_each(|cache| map.mark(&cache, Access::Write));
            self.existing(AGENT_LOGINS).for_each(|login| map.mark(&login, Access::Hidden));
        }
        self.tools_in_runner_temp().filter(unclaimed).for_each(|tools| map.mark(&tools, Access::Read));
        // `/dev/null` is a usual way to say that there is no such file.
        for secret in
            self.credentials().into_iter().filter(|path| !path.starts_with("/dev") || path.starts_with("/dev/shm"))
        {
            map.mark(&secret, Access::Hidden);
        }
        // Other repositories' trees and verdicts are there too.
        self.all("$XDG_CACHE_HOME/gap-loop").for_each(|ours| map.mark(&ours, Access::Hidden));
        map.overlay(asked);
        map
    }

    fn make_caches(&self, allowed: impl Fn(&PathBuf) -> bool) {
        for (tool, caches) in FIRST_USE {
            let missing: Vec<_> = self.all(caches).filter(|cache| !cache.exists() && allowed(cache)).collect();
            if !missing.is_empty() && self.has_program(tool) {
                missing.iter().for_each(|cache| _ = fs::create_dir_all(cache));
            }
        }
        for lock in self.all("$CARGO_HOME/.package-cache $CARGO_HOME/.package-cache-mutate") {
            if !lock.exists() && allowed(&lock) {
                _ = fs::File::create_new(lock);
            }
        }
    }

    /// Some set-up actions install into the runner's temporary folder and put that on `PATH`.
    fn tools_in_runner_temp(&self) -> impl Iterator<Item = PathBuf> {
        let temp = self.expand("$RUNNER_TEMP");
        self.ours.get(OsStr::new("PATH")).into_iter().flat_map(env::split_paths).filter_map(move |folder| {
            let temp = temp.as_ref()?;
            let top = folder.strip_prefix(temp).ok()?.iter().next()?;
            // The runner's own folders start with an underscore.
            (!top.to_string_lossy().starts_with(['_', '.'])).then(|| temp.join(top))
        })
    }

    fn credentials(&self) -> Vec<PathBuf> {
        let tokens = environment::write_tokens(self.ours);
        let text = |path: &Path| String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned();
        let mut found: Vec<_> = self.existing(CREDENTIALS).chain(self.existing(RUNNER)).collect();
        found.extend(self.existing(GIT_CONFIGS).filter(|config| {
            let text = text(config);
            environment::holds(&text, &tokens) || holds_git_credential(&text)
        }));
        if !tokens.is_empty() {
            found.extend(self.existing(REGISTRY_CONFIGS).filter(|config| environment::holds(&text(config), &tokens)));
        }
        // With no registry but crates.io, cargo's tokens serve only for publishing.
        if !self
            .existing("$CARGO_HOME/config.toml $CARGO_HOME/config")
            .any(|config| text(&config).contains("registries"))
        {
            found.extend(self.existing("$CARGO_HOME/credentials.toml $CARGO_HOME/credentials"));
        }
        // So, most often, does the one that `npm login` leaves.
        found.extend(self.existing("~/.npmrc").filter(|config| {
            let text = text(config);
            secrets::find(&text).is_some() && !text.replace(' ', "").contains("registry=")
        }));
        found
    }
}

fn holds_git_credential(config: &str) -> bool {
    let lower = config.to_ascii_lowercase();
    let user_in_url = |rest: &str| rest.split(['/', '"', ' ', '\n']).next().is_some_and(|host| host.contains('@'));
    ["extraheader", "password", "token"].iter().any(|word| lower.contains(word))
        || ["http://", "https://"].iter().any(|scheme| lower.split(scheme).skip(1).any(user_in_url))
        || secrets::find(config).is_some()
}
