//! Manifests mix a project's own facts with settings for its tools. Only the settings are protected.

use std::collections::BTreeSet;

use regex::Regex;
use serde_json::Value;

use super::pattern;
use crate::model::change::{FileChange, Version};

/// A dotted key and one of its values.
type Setting = (String, String);

struct Format {
    read: fn(&str) -> Option<Vec<Setting>>,
    /// Keys that may not change, unless they are `free`.
    fixed: &'static Regex,
    free: &'static Regex,
    /// Keys that may gain values, but not lose them.
    growing: &'static Regex,
}

/// A setting that steers tests or linters, if the file is a manifest and the change alters one.
pub fn steering_edit(file: &FileChange) -> Option<String> {
    let format = format_of(file.path.rsplit('/').next()?)?;
    let read = |version: &Option<Version>| match version {
        Some(version) => {
            (format.read)(version.text.as_deref()?.trim_start_matches('\u{feff}')).map(BTreeSet::from_iter)
        }
        None => Some(BTreeSet::new()),
    };
    // What cannot be read cannot be vouched for. Mending such a file may not bring in settings either.
    let Some(after) = read(&file.after) else { return Some("text that does not parse".to_owned()) };
    let before = read(&file.before).unwrap_or_default();
    let steers = |setting: &&Setting| {
        let key = &setting.0;
        // A new package states its own language version, and takes the workspace's lints.
        let is_boilerplate =
            file.before.is_none() && pattern!(r"^(package\.(rust-version|edition)|lints\.workspace)").is_match(key);
        (format.fixed.is_match(key) && !format.free.is_match(key) && !is_boilerplate)
            || (format.growing.is_match(key) && before.contains(setting))
            || names_a_tool(setting)
    };
    before.symmetric_difference(&after).find(steers).map(|(key, _)| key.clone())
}

/// Whether the setting is a dependency on a runner, a linter or one of their plugins.
fn names_a_tool((key, value): &Setting) -> bool {
    let tool = pattern!(
        r"(?ix) ^ ( (pytest|flake8|pylint|eslint|jest|vitest)([_-][\w-]+)? | ruff | mypy | pyright | bandit | mocha | oxlint
                  | unittest-xml-reporting | ts-jest | babel-jest | typescript-eslint
                  | @(jest|vitest|eslint|typescript-eslint|biomejs)/[\w-]+ ) ($|[^\w.-])"
    );
    pattern!(r"(?i)dependenc|require").is_match(key)
        && (key.split('.').any(|part| tool.is_match(part)) || tool.is_match(value))
}

fn format_of(name: &str) -> Option<Format> {
    let nothing = pattern!(r"^\n");
    let format = |read, fixed| Format { read, fixed, free: nothing, growing: nothing };
    Some(match name {
        // Linters take their target version from `requires-python`.
        "pyproject.toml" => Format {
            free: pattern!(
                r"(?x) ^tool\.( setuptools(_scm)? | flit | maturin | uv | hatch\.(build|version|metadata) | pdm\.(build|version|dev-dependencies)
                              | poetry\.(name|version|description|authors|packages|include|scripts|extras|group|(dev-)?dependencies) ) (\.|$)"
            ),
            ..format(toml, pattern!(r"^(tool\.|project\.(requires-python|entry-points\.(pytest11|flake8)))"))
        },
        "setup.cfg" => Format {
            free: pattern!(
                r"^(metadata|bdist_wheel|sdist|egg_info|options(\.(extras_require|package_data|packages))?)\.[^.]*$|^options\.(packages\.find\.|entry_points\.(console|gui)_scripts)"
            ),
            ..format(ini, pattern!(""))
        },
        "setup.py" => format(|text| Some(words(text)), pattern!(r"^(pytest11|cmdclass|test_suite)$")),
        "Cargo.toml" => Format {
            growing: pattern!(r"^(workspace\.members|features\.default)$"),
            ..format(
                toml,
                pattern!(
                    r"(?x) ^( (workspace\.)?lints | test | patch | replace | profile\.(dev|test) | workspace\.(exclude|default-members)
                            | (workspace\.)?package\.(build|autotests|autolib|autobins|rust-version|edition)
                            | lib\.path | (lib|bin|example|bench)\.(test|doctest|harness) ) (\.|$)"
                ),
            )
        },
        "package.json" => Format {
            growing: pattern!(r"^(scripts\.|workspaces)"),
            ..format(
                json,
                pattern!(
                    r"(?x) ^scripts\.(pre|post|install|test|lint)
                         | ^( jest | jest-junit | vitest | mocha | ava | tap | c8 | nyc | babel | eslintConfig | eslintIgnore | prettier
                            | xo | standard | stylelint | knip | config | overrides | resolutions | pnpm ) (\.|$)"
                ),
            )
        },
        "go.mod" => format(go_mod, pattern!(r"^(replace|ignore|godebug|tool)$")),
        "pom.xml" | "build.gradle" | "build.gradle.kts" => format(
            |text| Some(lines(text).map(|line| (line.to_owned(), String::new())).collect()),
            pattern!(
                r"(?i)skip|exclude|ignoreFailures|FailureIgnore|failOn|surefire|enabled|onlyIf|<includes?>|includeTests|filter"
            ),
        ),
        _ if pattern!(r"^(.*[_-])?(requirements|constraints).*\.(txt|in)$").is_match(name) => {
            format(|text| Some(lines(text).map(|line| ("requirement".to_owned(), line.to_owned())).collect()), nothing)
        }
        _ => return None,
    })
}

fn toml(text: &str) -> Option<Vec<Setting>> {
    Some(flatten("", &toml::from_str(text).ok()?))
}

fn json(text: &str) -> Option<Vec<Setting>> {
    Some(flatten("", &serde_json::from_str(text).ok()?))
}

fn flatten(key: &str, value: &Value) -> Vec<Setting> {
    let join = |name: &str| if key.is_empty() { name.to_owned() } else { format!("{key}.{name}") };
    match value {
        // An empty table counts: a bare `[tool.ruff]` resets the rules for its folder.
        Value::Object(table) if !table.is_empty() => {
            table.iter().flat_map(|(name, value)| flatten(&join(name), value)).collect()
        }
        Value::Array(items) if !items.is_empty() => items.iter().flat_map(|item| flatten(key, item)).collect(),
        Value::String(text) => vec![(key.to_owned(), text.clone())],
        other => vec![(key.to_owned(), other.to_string())],
    }
}

fn ini(text: &str) -> Option<Vec<Setting>> {
    let (mut section, mut name, mut settings) = ("", "", Vec::new());
    for line in text.lines().filter(|line| !line.trim().is_empty() && !line.trim().starts_with(['#', ';'])) {
        let mut value = line;
        if let Some(header) = line.strip_prefix('[') {
            (section, name, value) = (header.split(']').next()?, "", "");
        } else if !line.starts_with([' ', '\t']) {
            (name, value) = line.split_once(['=', ':'])?;
        }
        settings.push((format!("{section}.{}", name.trim()), value.trim().to_owned()));
    }
    settings.retain(|(key, _)| key != "options.entry_points.");
    Some(settings)
}

fn go_mod(text: &str) -> Option<Vec<Setting>> {
    let (mut block, mut settings) = (None, Vec::new());
    for line in lines(text) {
        let (word, rest) = line.split_once([' ', '\t', '(']).unwrap_or((line, ""));
        match block {
            Some(_) if line == ")" => block = None,
            Some(directive) => settings.push((String::from(directive), line.to_owned())),
            None if line.ends_with('(') => block = Some(word),
            None => settings.push((word.to_owned(), rest.to_owned())),
        }
    }
    Some(settings)
}

fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#') && !line.starts_with("//"))
}

fn words(text: &str) -> Vec<Setting> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').map(|word| (word.to_owned(), String::new())).collect()
}
