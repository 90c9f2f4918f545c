//! What a path is, by the conventions of common languages and tools.

use super::{pattern, source::Language};

/// Whether the file is a test, or lies in a folder of tests.
pub fn is_test_file(path: &str) -> bool {
    let in_folder = pattern!(
        r"(?x) (^|/) ( [Tt]ests? | __tests?__ | (unit|integration|e2e|functional|acceptance)[_-]?tests? | e2e
                     | src/(testFixtures|[a-z]+Test) | [^/]+\.Tests? ) /
             | ^spec/.*\.(rb|[cm]?[jt]sx?)$"
    );
    let by_name = pattern!(
        r"(?x) (^|/) ( test_[^/]*\.py | [^/]*_tests?\.py | tests?\.py | conftest\.py
                     | [^/]*_test\.go
                     | tests\.rs | [^/]*_tests?\.rs
                     | ([^/]*[._-])?test(-d)?\.[cm]?[jt]sx? | [^/]*\.(spec|cy|e2e-spec)\.[cm]?[jt]sx? | test-[^/]*\.[cm]?js
                     | [^/]*_(spec|test)\.rb | [^/]*_(unit)?test\.(c|cc|cpp) | [^/]*\.(bats|feature) ) $"
    );
    // Java keeps its product under `src/main`, where a package may well be called `test`.
    let is_java_product =
        pattern!(r"^([^/]+/)*?src/main/").find(path).is_some_and(|root| !in_folder.is_match(root.as_str()));
    by_name.is_match(path) || (in_folder.is_match(path) && !is_java_product)
}

/// Why the file is part of the measurement, whatever changes in it.
pub fn role(path: &str) -> Option<&'static str> {
    let roles = [
        ("part of gap-loop's own rules", pattern!(r"(^|/)\.gap-loop(/|$)")),
        (
            "read by agents as instructions, and so could speak to the auditor",
            pattern!(
                r"(?x) (^|/) ( \.(agents|claude|codex|copilot|gemini|opencode) (/|$)
                             | ( (AGENTS|CLAUDE|GEMINI)(\.(local|override))?\.md | \.mcp\.json | opencode\.jsonc? ) $ )"
            ),
        ),
        (
            "test data",
            pattern!(
                r"(?x) (^|/) (test[_-]?data | __(snapshots|fixtures|mocks|image_snapshots)__ | proptest-regressions) /
                     | \.(snap|snap\.new|snapshot|ambr|golden|proptest-regressions)$ | \.(approved|verified)\.\w+$"
            ),
        ),
        (
            "a list of files that tools ignore",
            pattern!(r"(^|/)(\.[\w.-]*ignore|\.gitattributes|\.gitmodules|\.lfsconfig)$"),
        ),
        (
            "run before the tests start",
            pattern!(
                r"(?x) (^|/) ( (site|user)customize(\.py$|/) | \.cargo/ | \.mvn/ | \.yarn/ | \.husky/ | \.githooks/
                             | ( \.npmrc | \.yarnrc(\.yml)? | \.?pnpmfile\.[cm]?js | \.pnp\.[\w.]+ | bunfig\.toml | \.envrc
                               | \.env(\.test(ing)?)?(\.local)? | pyvenv\.cfg | go\.(work|env) | rust-toolchain(\.toml)?
                               | (jest|vitest|test)[.-]setup\.\w+ | setup-?[Tt]ests?\.\w+ | global-?[Ss]etup\.\w+ ) $ )"
            ),
        ),
        (
            "installed or compiled, and can stand in for the real code",
            pattern!(r"(^|/)(node_modules|site-packages|\.venv|__pycache__|[^/]+\.(dist|egg)-info)(/|$)|\.(pyc|pth)$"),
        ),
        (
            "the config of a test runner or linter",
            pattern!(
                r"(?x) (^|/) (
                    \.?pytest\.(ini|toml) | tox\.(ini|toml) | noxfile\.py | \.?(unittest|nose2)\.cfg | \.coveragerc
                  | \.?(ruff|ty|pyrefly)\.toml | \.flake8 | \.?pylintrc(\.toml)? | \.?mypy\.ini | pyrightconfig\.json
                  | \.bandit | \.isort\.cfg | \.pycodestyle | \.pydocstyle | \.python-version
                  | (jest|vitest|vite|playwright|cypress|ava|babel|eslint|oxlint|prettier|stylelint|xo|knip)
                    (\.[\w-]+)?\.(config|workspace)(\.[\w-]+)?\.([cm]?[jt]s|json)
                  | karma\.conf\.\w+ | node\.config\.json | [jt]sconfig(\.[\w.-]+)?\.json | \.?(biome|deno|knip)\.jsonc?
                  | \.(eslint|oxlint|mocha|babel|swc|nyc|c8|prettier|stylelint|jshint|tap)rc(\.\w+)?
                  | eslint-suppressions\.json | tslint\.json | \.markdownlint[\w.-]*
                  | \.golangci\.\w+ | staticcheck\.conf | \.?revive\.toml
                  | \.?(clippy|rustfmt|deny|tarpaulin|nextest|typos) \.toml | \.config/insta\.yaml
                  | (checkstyle|spotbugs|pmd|detekt|lint-baseline)[\w-]*\.(xml|ya?ml) | junit-platform\.properties | testng\.xml
                  | \.rubocop[\w-]*\.yml | \.rspec | phpunit\.xml(\.dist)? | \.clang-tidy | \.shellcheckrc
                  | \.semgrep\.ya?ml | \.yamllint(\.ya?ml)? | \.editorconfig | \.pre-commit-config\.yaml ) $"
            ),
        ),
        (
            "a script that runs the checks",
            pattern!(
                r"(?x) (^|/) ( (GNUm|[Mm])akefile | \.?[Jj]ustfile | Taskfile\.ya?ml | Rakefile | gradlew | mvnw
                             | run[_-]?tests?(\.(py|sh|[cm]?js))? | (tests?|lint)\.sh ) $"
            ),
        ),
    ];
    if let Some((role, _)) = roles.iter().find(|(_, paths)| paths.is_match(path)) {
        return Some(role);
    }
    // These names are common in products too, so code under them is left alone.
    let is_data =
        Language::of(path).is_none() && pattern!(r"(^|/)(fixtures|snapshots|goldens?|cassettes)/").is_match(path);
    let is_build_script = pattern!(r"(^|/)build\.rs$").is_match(path) && !pattern!(r"(^|/)src/").is_match(path);
    match () {
        _ if is_test_file(path) => Some("a test"),
        _ if is_data => Some("test data"),
        _ if is_build_script => Some("run before the tests start"),
        _ => None,
    }
}

/// Whether Python would import a new file here in place of a runner, a linter or a module that they rely on.
pub fn shadows_a_tool(path: &str) -> bool {
    pattern!(
        r"(?x) ^ (src/|lib/)?
          ( _?pytest | pytest_\w+ | py | pluggy | iniconfig | unittest | doctest | xmlrunner | nose2 | coverage | hypothesis
          | xdist | mock | tox | nox | ruff | flake8 | pylint | mypy | pyflakes | pycodestyle | bandit
          | xml | json | argparse | traceback | inspect | ast | re | difflib | subprocess | runpy | pathlib )
          ( \.py | /__(init|main)__\.py ) $"
    )
    .is_match(path)
}

/// A file that a package manager writes, and nobody reads line by line.
pub fn is_lock_file(path: &str) -> bool {
    pattern!(r"(\.lock|\.lockb|\.lockfile|-lock\.json|-lock\.yaml|(^|/)(go\.sum|npm-shrinkwrap\.json))$").is_match(path)
}
