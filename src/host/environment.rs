//! Chooses the variables that a job may see: an allow-list, and never the write token.

use std::collections::BTreeMap;
use std::ffi::OsString;

use super::secrets;

pub type Variables = BTreeMap<OsString, OsString>;

/// Passed by default, unless the name says that it holds a secret. A final `*` matches any ending.
const ALLOWED: &str = "
    PATH HOME USER LOGNAME SHELL TZ TZDIR LANG LANGUAGE LC_* LOCALE_ARCHIVE CI SOURCE_DATE_EPOCH
    XDG_CACHE_HOME XDG_CONFIG_HOME XDG_DATA_HOME XDG_STATE_HOME XDG_DATA_DIRS XDG_CONFIG_DIRS
    HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy
    SSL_CERT_FILE SSL_CERT_DIR CURL_CA_BUNDLE REQUESTS_CA_BUNDLE GIT_SSL_CAINFO GIT_SSL_CAPATH
    CC CXX AR LD CFLAGS CXXFLAGS CPPFLAGS LDFLAGS CPATH C_INCLUDE_PATH CPLUS_INCLUDE_PATH LIBRARY_PATH
    LD_LIBRARY_PATH DYLD_LIBRARY_PATH PKG_CONFIG* CMAKE_* CCACHE_* LIBCLANG_PATH OPENSSL_* NIX_*
    SDKROOT DEVELOPER_DIR MACOSX_DEPLOYMENT_TARGET HOMEBREW_PREFIX
    CARGO_HOME CARGO_BUILD_JOBS CARGO_BUILD_TARGET CARGO_INCREMENTAL CARGO_HTTP_* CARGO_NET_* CARGO_PROFILE_*
    CARGO_REGISTRIES_* CARGO_REGISTRY_* RUSTUP_* RUSTC RUSTFLAGS RUSTDOCFLAGS RUST_BACKTRACE RUST_MIN_STACK
    PYTHON* PYENV_* VIRTUAL_ENV PIP_* PIPX_* UV_* POETRY_* CONDA_* MAMBA_* OMP_* OPENBLAS_* MKL_*
    NODE_* NPM_CONFIG_* npm_config_registry npm_config_cache npm_config_userconfig NVM_* VOLTA_HOME FNM_*
    COREPACK_* YARN_* PNPM_HOME BUN_INSTALL DENO_DIR PLAYWRIGHT_BROWSERS_PATH
    GOROOT GOPATH GOBIN GOCACHE GOMODCACHE GOENV GOFLAGS GOPROXY GOPRIVATE GONOPROXY GONOSUMDB GOSUMDB
    GOINSECURE GOTOOLCHAIN GOOS GOARCH GOEXPERIMENT GOMAXPROCS GO111MODULE CGO_*
    JAVA_HOME* JAVA_TOOL_OPTIONS MAVEN_* M2_HOME GRADLE_* ANDROID_HOME ANDROID_SDK_ROOT SDKMAN_DIR
    DOTNET_* NUGET_PACKAGES GEM_HOME GEM_PATH RBENV_* BUNDLE_PATH ASDF_* MISE_*
";

/// The runner's own channels. No setting passes these.
const FORBIDDEN: &str = "
    INPUT_* ACTIONS_* GITHUB_ENV GITHUB_OUTPUT GITHUB_PATH GITHUB_STATE GITHUB_STEP_SUMMARY
";

/// Where a token for GitHub arrives, besides the action's inputs.
const TOKENS: &str = "GITHUB_TOKEN GH_TOKEN GH_ENTERPRISE_TOKEN GITHUB_ENTERPRISE_TOKEN GAP_LOOP_TOKEN";

/// The part of `ours` that a job gets. `extra` names further variables, and may name secrets.
pub fn allowed(ours: &Variables, extra: &[String]) -> Variables {
    let tokens = write_tokens(ours);
    let passes = |name: &str, value: &str| {
        let wanted = extra.iter().any(|pattern| matches(pattern, name))
            || (listed(ALLOWED, name) && !secrets::is_secret_name(name));
        wanted && !listed(FORBIDDEN, name) && !listed(TOKENS, name) && !holds(value, &tokens)
    };
    let passed = ours.iter().filter(|(name, value)| name.to_str().is_some_and(|n| passes(n, &value.to_string_lossy())));
    let mut variables: Variables = passed.map(|(name, value)| (name.clone(), value.clone())).collect();
    variables.entry("PATH".into()).or_insert_with(|| "/usr/local/bin:/usr/bin:/bin".into());
    variables.insert("GIT_TERMINAL_PROMPT".into(), "0".into());
    variables
}

/// Whether this machine was made for one job, and goes with it.
pub fn is_throwaway() -> bool {
    std::env::var_os("RUNNER_ENVIRONMENT").is_some_and(|kind| kind == "github-hosted")
}

/// Every form of each token that can write to GitHub.
pub(super) fn write_tokens(ours: &Variables) -> Vec<String> {
    let for_github = |name: &str| {
        let input = name.strip_prefix("INPUT_").map(|input| input.replace('-', "_"));
        listed(TOKENS, name)
            || listed("ACTIONS_RUNTIME_TOKEN ACTIONS_ID_TOKEN_REQUEST_TOKEN", name)
            // An input such as `agent-token` is the agent's own key.
            || input.is_some_and(|input| input.ends_with("TOKEN") && !input.contains("AGENT"))
    };
    let values = ours.iter().filter(|(name, _)| name.to_str().is_some_and(for_github));
    values
        .filter_map(|(_, value)| value.to_str())
        .map(str::trim)
        .filter(|v| !v.is_empty())
        .flat_map(secrets::forms)
        .collect()
}

/// Whether the text holds one of the tokens. A very short one counts only as the whole text.
pub(super) fn holds(text: &str, tokens: &[String]) -> bool {
    tokens.iter().any(|token| if token.len() < 8 { text.trim() == token } else { text.contains(token) })
}

fn listed(patterns: &str, name: &str) -> bool {
    patterns.split_ascii_whitespace().any(|pattern| matches(pattern, name))
}

fn matches(pattern: &str, name: &str) -> bool {
    pattern.strip_suffix('*').map_or(pattern == name, |prefix| name.starts_with(prefix))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn passed(ours: &[(&str, &str)], extra: &[&str]) -> Vec<String> {
        let ours: Variables = ours.iter().map(|(name, value)| (name.into(), value.into())).collect();
        let extra: Vec<_> = extra.iter().map(|name| name.to_string()).collect();
        let names = allowed(&ours, &extra).into_keys().filter(|name| ours.contains_key(name));
        names.map(|name| name.into_string().unwrap()).collect()
    }

    #[test]
    fn a_secret_passes_only_when_it_is_named() {
        let ours = [("LC_ALL", "C"), ("NODE_AUTH_TOKEN", "a"), ("AGENT_KEY", "b"), ("UNKNOWN", "c")];
        assert_eq!(passed(&ours, &[]), ["LC_ALL"]);
        assert_eq!(passed(&ours, &["AGENT_*"]), ["AGENT_KEY", "LC_ALL"]);
    }

    #[test]
    fn the_write_token_passes_under_no_name() {
        let ours = [
            ("INPUT_GITHUB-TOKEN", "dummy-write-token"),
            ("GH_TOKEN", "other"),
            ("ACTIONS_CACHE_URL", "http://127.0.0.1/"),
            ("COPY", "dummy-write-token"),
            ("PIP_INDEX_URL", "http://x:dummy-write-token@127.0.0.1/"),
            ("HARMLESS", "another"),
        ];
        assert_eq!(passed(&ours, &["*"]), ["HARMLESS"]);
    }
}
