//! pytest, Ruff and mypy. `setup` makes a virtual environment in each tree, so that the tree's own code is imported.

use toml::{Table, Value};

use super::{
    folder::{Folder, regex, word},
    stack::{Stack, Suite, Toolchain},
};
use crate::model::reading::Format;

const SETTINGS: &str = "pyproject.toml setup.cfg setup.py tox.ini pytest.ini .pre-commit-config.yaml";
const REQUIREMENTS: &str =
    r"^(requirements|(requirements[-_/](dev|tests?|testing))|(dev|tests?)[-_]requirements|tests?/requirements)\.txt$";
/// The minor version of Python in the container action's image.
const IMAGE_MINOR: u32 = 11;

pub fn stack(folder: &Folder) -> Option<Stack> {
    let requirements: Vec<_> = folder.matching(REQUIREMENTS).collect();
    let has_tests = folder.any(r"(^|/)(test_[^/]*|[^/]*_test)\.py$");
    // A project in another language may well have a few scripts with tests.
    let is_other = folder.first("package.json Cargo.toml go.mod pom.xml build.gradle build.gradle.kts").is_some();
    let is_python = folder.first("pyproject.toml setup.py setup.cfg tox.ini pytest.ini ruff.toml").is_some();
    if !is_python && requirements.is_empty() && (is_other || !has_tests) {
        return None;
    }
    let project: Table = folder.text("pyproject.toml").parse().unwrap_or_default();
    let files = SETTINGS.split(' ').chain(requirements.iter().copied());
    let settings: String = files.map(|file| folder.text(file) + "\n").collect();
    let uses =
        |tool: &str, files: &str| regex(&format!(r"\b{tool}\b")).is_match(&settings) || folder.first(files).is_some();

    let mut suites = Vec::new();
    let lone_file = folder.first("tests.py test.py").filter(|_| !has_tests);
    if has_tests || lone_file.is_some() || settings.contains("python_files") {
        let flags = r#"-q --maxfail=0 --continue-on-collection-errors --junitxml="$GAP_LOOP_REPORT""#;
        let run = format!(".venv/bin/python -m pytest {flags} {}", lone_file.unwrap_or_default());
        // Tests that run the project's own commands look for them on PATH.
        suites.push(Suite::new(
            "tests",
            "pytest",
            Format::Junit,
            format!(r#"PATH="$PWD/.venv/bin:$PATH" {}"#, run.trim()),
        ));
    }
    if uses("ruff", "ruff.toml .ruff.toml") {
        let run = r#".venv/bin/ruff check --no-fix --ignore-noqa --output-format sarif -o "$GAP_LOOP_REPORT" ."#;
        let suite =
            Suite::new("lint", "ruff", Format::Sarif, run).note("With --ignore-noqa, a comment hides no finding.");
        suites.push(suite.fix(r#".venv/bin/ruff check --select "$GAP_LOOP_RULE" --fix ."#));
    }
    if uses("mypy", "mypy.ini .mypy.ini") {
        let run = format!(".venv/bin/mypy --no-pretty --show-error-codes {}", mypy_targets(folder, &project));
        suites.push(Suite::new("types", "mypy", Format::Lines, run.trim()));
    }

    let mut tools: Vec<_> = suites.iter().map(|suite| suite.tool.to_owned()).collect();
    tools.extend(settings.contains("--cov").then(|| "pytest-cov".to_owned()));
    let (installer, setup) = match folder.first("uv.lock poetry.lock") {
        Some("uv.lock") => (Some("uv"), with_uv(&project, &settings, &tools)),
        Some(_) => {
            (Some("poetry"), format!("{VENV} && poetry install -q --all-extras && pip install -q {}", tools.join(" ")))
        }
        None => (None, with_pip(folder, &project, &requirements, &tools)),
    };
    let minor = minor_version(&settings);
    let version_file = folder.first(".python-version").map(|file| folder.rooted(file));
    let needs_compiler = folder.any(r"\.(c|cc|cpp|pyx|rs)$");
    let image_serves = minor == IMAGE_MINOR && version_file.is_none() && installer.is_none() && !needs_compiler;
    let toolchain = Toolchain::Python { version: format!("3.{minor}"), version_file, installer, image_serves };
    Some(Stack { setup: Some(setup), suites, toolchain })
}

const VENV: &str = "python3 -m venv .venv && . .venv/bin/activate";

fn at<'a>(table: &'a Table, route: &[&str]) -> Option<&'a Value> {
    route[1..].iter().try_fold(table.get(route[0])?, |value, key| value.get(key))
}

/// The extras or groups that checks need: those named for them, or else `dev`.
fn for_checks(has: impl Fn(&str) -> bool) -> Vec<&'static str> {
    let named = |names: &[&'static str]| names.iter().copied().filter(|name| has(name)).collect::<Vec<_>>();
    let tests = Some(named(&["test", "tests", "testing"])).filter(|tests| !tests.is_empty());
    [tests.unwrap_or_else(|| named(&["dev"])), named(&["lint", "typing", "types", "mypy"])].concat()
}

fn extras(project: &Table) -> Vec<&'static str> {
    for_checks(|name| at(project, &["project", "optional-dependencies", name]).is_some())
}

fn groups(project: &Table) -> Vec<&'static str> {
    for_checks(|name| at(project, &["dependency-groups", name]).is_some())
}

fn with_uv(project: &Table, settings: &str, tools: &[String]) -> String {
    let extras = extras(project).into_iter().map(|name| format!(" --extra {name}"));
    let chosen: String = extras.chain(groups(project).into_iter().map(|name| format!(" --group {name}"))).collect();
    let is_declared = |tool: &&String| regex(&format!(r#""{tool}[ <>=~\["]"#)).is_match(settings);
    let more = if tools.iter().all(|tool| is_declared(&tool)) {
        String::new()
    } else {
        format!(" && uv pip install -q {}", tools.join(" "))
    };
    format!("uv sync -q --frozen{chosen}{more}")
}

fn with_pip(folder: &Folder, project: &Table, requirements: &[&str], tools: &[String]) -> String {
    let mut wanted = Vec::new();
    let legacy = folder.text("setup.py") + &folder.text("setup.cfg");
    let mut extras = extras(project);
    if let Some((_, rest)) = legacy.split_once("extras_require").filter(|_| extras.is_empty()) {
        extras = for_checks(|name| regex(&format!(r#"(?m)["']{name}["']\s*:|^\s*{name}\s*="#)).is_match(rest));
    }
    if folder.has("setup.py") || ["project", "build-system"].iter().any(|key| project.contains_key(*key)) {
        wanted.push(if extras.is_empty() { "-e .".to_owned() } else { format!("-e '.[{}]'", extras.join(",")) });
    }
    wanted.extend(requirements.iter().map(|file| format!("-r {file}")));
    let groups = groups(project);
    wanted.extend(groups.iter().map(|name| format!("--group {name}")));
    if extras.is_empty() && groups.is_empty() {
        wanted.extend(tox_packages(&folder.text("tox.ini")).into_iter().filter(|package| !tools.contains(package)));
    }
    // pip has read groups since 25.1.
    let upgrade = if groups.is_empty() { "" } else { " && pip install -q --upgrade pip" };
    format!("{VENV}{upgrade} && pip install -q {}", [wanted, tools.to_vec()].concat().join(" "))
}

/// What tox installs in every environment.
fn tox_packages(tox: &str) -> Vec<String> {
    let deps = regex(r"(?m)^\[testenv\]\n(?:[^\[\n].*\n|\n)*?deps *=(.*(?:\n[ \t]+.*)*)").captures(tox);
    let plain = regex(r"^[A-Za-z][\w.\[\]-]* *(?:[<>=!~]=?[\w.*, <>=!]+)?$");
    let lines = deps.iter().flat_map(|deps| deps[1].lines().map(str::trim));
    lines.filter(|line| plain.is_match(line)).map(word).collect()
}

/// Nothing if mypy's settings name the files, and else the top packages.
fn mypy_targets(folder: &Folder, project: &Table) -> String {
    let ini = ["mypy.ini", ".mypy.ini", "setup.cfg"].map(|file| folder.text(file)).concat();
    let names_files = regex(r"(?m)^\[mypy\]\n(?:[^\[\n].*\n|\n)*?(files|packages|modules) *=").is_match(&ini);
    if names_files || ["files", "packages", "modules"].iter().any(|key| at(project, &["tool", "mypy", key]).is_some()) {
        return String::new();
    }
    let packages = folder.matching(r"^(src/)?[^/]+/__init__\.py$").map(|file| file.trim_end_matches("/__init__.py"));
    let packages: Vec<_> =
        packages.filter(|name| !["test", "tests", "docs", "examples", "benchmarks"].contains(name)).map(word).collect();
    if packages.is_empty() { ".".to_owned() } else { packages.join(" ") }
}

/// The image's version of Python if the project allows it, and else the nearest that it does.
fn minor_version(settings: &str) -> u32 {
    let range = regex(r#"(?m)(?:requires-python|python_requires|^python) *= *["']?([^"'\n]+)"#).captures(settings);
    let bound = regex(r"(<=|<|==|[>~^]=?) *3\.([0-9]+)");
    range.iter().flat_map(|range| bound.captures_iter(&range[1])).fold(IMAGE_MINOR, |minor, bound| {
        let limit: u32 = bound[2].parse().unwrap_or(IMAGE_MINOR);
        match &bound[1] {
            "<" => minor.min(limit.saturating_sub(1)),
            "<=" => minor.min(limit),
            "==" => limit,
            _ => minor.max(limit),
        }
    })
}
