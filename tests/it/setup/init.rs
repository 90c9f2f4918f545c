//! What `init` recognises and writes. `tools.rs` runs what it wrote.

use serde_json::json;
use serde_yaml::Value;

use super::{project, yaml};
use crate::support::Repo;

/// The config that `init` writes, which must be valid.
#[track_caller]
fn config(files: &[(&str, &str)]) -> Value {
    let repo = project(files);
    repo.run(&["init"]).exits(0);
    repo.run(&["validate"]).exits(0);
    yaml(&repo.read(".gap-loop/config.yaml"))
}

#[track_caller]
fn has(value: &Value, part: &str) {
    assert!(value.as_str().is_some_and(|text| text.contains(part)), "no {part:?} in {value:?}");
}

fn formats(config: &Value) -> Vec<String> {
    let suites = config["suites"].as_mapping().unwrap().iter();
    suites.map(|(name, suite)| format!("{}:{}", name.as_str().unwrap(), suite["report"].as_str().unwrap())).collect()
}

fn job(repo: &Repo, workflow: &str, name: &str) -> Value {
    yaml(&repo.read(&format!(".github/workflows/gap-loop-{workflow}.yml")))["jobs"][name].clone()
}

/// The action that each step uses, without its version, and apart from the cache's.
fn actions(job: &Value) -> Vec<&str> {
    let all = job["steps"].as_sequence().unwrap().iter().filter_map(|step| step["uses"].as_str()?.split('@').next());
    all.filter(|action| !action.starts_with("actions/cache")).collect()
}

/// The first step that uses an action whose name has this in it.
#[track_caller]
fn step<'a>(job: &'a Value, action: &str) -> &'a Value {
    let mut steps = job["steps"].as_sequence().unwrap().iter();
    steps.find(|step| step["uses"].as_str().is_some_and(|uses| uses.contains(action))).unwrap()
}

const PYTEST: (&str, &str) = ("tests/test_a.py", "");

#[test]
fn python_gets_its_own_environment_with_what_its_checks_need() {
    let settings = "\u{feff}[project]\r\nname = 'a'\r\noptional-dependencies = {test = [], dev = [], docs = []}\r\n[tool.ruff]\r\n[tool.mypy]\r\n";
    let found = config(&[("pyproject.toml", settings), ("src/a/__init__.py", ""), PYTEST]);
    assert_eq!(formats(&found), ["tests:junit", "lint:sarif", "types:lines"]);
    has(&found["setup"], "pip install -q -e '.[test]' pytest ruff mypy");
    has(&found["suites"]["lint"]["run"], "--ignore-noqa");
    has(&found["suites"]["types"]["run"], " src/a");

    for (files, setup) in [
        (&[("requirements.txt", ""), ("requirements-docs.txt", "")][..], "-q -r requirements.txt pytest"),
        (&[("setup.py", "extras_require={'dev': []}")], "-e '.[dev]' pytest"),
        (&[("tox.ini", "[testenv]\ndeps =\n  pytest\n  mock>=4\n  py38: old\n")], "-q 'mock>=4' pytest"),
        (&[("pyproject.toml", "[dependency-groups]\ndev = []")], "--upgrade pip && pip install -q --group dev pytest"),
        (
            &[("pyproject.toml", "[dependency-groups]\ntest = [\"pytest\"]"), ("uv.lock", "")],
            "uv sync -q --frozen --group test",
        ),
        (&[("pyproject.toml", ""), ("poetry.lock", "")], "poetry install"),
    ] {
        has(&config(&[files, &[PYTEST]].concat())["setup"], setup);
    }
}

#[test]
fn a_javascript_runner_keeps_the_arguments_of_the_test_script_but_not_those_that_stop_a_report() {
    for (script, start, end) in [
        ("vitest --watch --coverage src", "npx --no -- vitest run", "REPORT\" src"),
        ("cross-env TZ=UTC jest --bail -c jest.json", "TZ=UTC npx --no -- jest", "REPORT\" -c jest.json"),
        ("node --experimental-vm-modules node_modules/jest/bin/jest.js", "NODE_OPTIONS=--exp", "REPORT\""),
        ("nyc --reporter=text mocha -R dot 'test/*.js'", "npx --no -- mocha", "REPORT\" 'test/*.js'"),
        ("node build.js && npm run unit", "node --test-reporter=junit", "REPORT\" --test lib"),
        ("tape test.js", "npm test", "npm test"),
    ] {
        let package = json!({"scripts": {"test": script, "unit": "c8 node --test lib", "test:old": "jest old"}});
        let found = config(&[("package.json", &package.to_string())]);
        let run = found["suites"]["tests"]["run"].as_str().unwrap();
        assert!(run.starts_with(start) && run.ends_with(end), "{script}: {run}");
    }
}

#[test]
fn each_language_of_a_project_gets_its_suites_and_its_toolchain() {
    let package = json!({"devDependencies": {"vitest": "1", "eslint": "9", "typescript": "5"}}).to_string();
    let web = [("package.json", &*package), ("pnpm-lock.yaml", ""), ("eslint.config.js", ""), ("tsconfig.json", "{}")];
    let repo = project(
        &[&web[..], &[("go.mod", ""), ("a_test.go", ""), ("Cargo.toml", ""), ("src/lib.rs", "#[test]")]].concat(),
    );
    repo.run(&["init"]).exits(0).says("Found vitest, ESLint, tsc, cargo test, clippy, go test, go vet.");
    let found = yaml(&repo.read(".gap-loop/config.yaml"));
    assert_eq!(found["setup"], "pnpm install --frozen-lockfile");
    assert_eq!(found["suites"]["types"]["run"], "node_modules/.bin/tsc --noEmit --pretty false");
    let expected = "tests:junit lint:eslint types:lines cargo-test:libtest clippy:cargo go-test:go go-vet:lines";
    assert_eq!(formats(&found).join(" "), expected);
    let expected = ["actions/checkout", "actions/setup-node", "actions/setup-go", "__OWNER__/gap-loop/host"];
    assert_eq!(actions(&job(&repo, "gate", "gate")), expected);
}

#[test]
fn maven_and_gradle_name_their_report_files() {
    has(&config(&[("pom.xml", "")])["suites"]["tests"]["report_files"][0], "surefire-reports");
    let gradle = &config(&[("build.gradle.kts", ""), ("gradlew", "")])["suites"]["tests"];
    has(&gradle["run"], "bash gradlew");
    has(&gradle["report_files"][0], "test-results");
}

#[test]
fn the_container_serves_wherever_its_python_will_do() {
    for (range, gate) in [(">=3.9", "acme/loop"), (">=3.12", "acme/loop/host"), (">=3.8,<3.11", "acme/loop/host")] {
        let repo = project(&[("pyproject.toml", &format!("[project]\nrequires-python = \"{range}\"")), PYTEST]);
        repo.run(&["init", "--action", "acme/loop@v1"]).exits(0).never_says("public address");
        assert_eq!(actions(&job(&repo, "gate", "gate")).last(), Some(&gate));
        assert!(actions(&job(&repo, "converge", "cycle")).contains(&gate));
        assert_eq!(actions(&job(&repo, "converge", "publish")).last(), Some(&"acme/loop"));
        assert_eq!(actions(&job(&repo, "commands", "command")).last(), Some(&"acme/loop"));
    }
}

#[test]
fn no_job_that_runs_code_can_push_and_only_the_cycle_has_the_key() {
    let repo = project(&[("go.mod", "")]);
    repo.run(&["init", "--agent", "codex"]).exits(0).says("CODEX_API_KEY").says("no public address");
    for (workflow, name) in [("converge", "cycle"), ("converge", "publish"), ("gate", "gate"), ("commands", "command")]
    {
        let job = job(&repo, workflow, name);
        assert_eq!(job["permissions"]["contents"] == "write", name == "publish");
        assert_eq!(job["steps"][0]["with"]["persist-credentials"], false);
        assert_eq!(serde_yaml::to_string(&job).unwrap().contains("secrets.CODEX_API_KEY"), name == "cycle");
    }
}

#[test]
fn nothing_is_overwritten() {
    let gate = ".github/workflows/gap-loop-gate.yml";
    let repo = project(&[("go.mod", ""), (gate, "mine")]);
    repo.run(&["init"])
        .exits(0)
        .says(&format!("kept  {gate}"))
        .says("wrote .gap-loop/config.yaml")
        .says("gap-loop baseline");
    assert_eq!(repo.read(gate), "mine");
    repo.append(".gap-loop/config.yaml", "# mine\n").commit("Adopt");
    repo.run(&["init", "--suite", "more=true"]).exits(0).never_says("wrote").says("by hand");
    assert_eq!(repo.git(&["status", "--short"]), "");
}

#[test]
fn any_other_tool_is_one_flag_and_its_command_stays_text() {
    let repo = project(&[("ok", "")]);
    repo.run(&["init"]).exits(2).says("--suite");
    for (bad, said) in [("tests", "NAME=COMMAND"), ("a b=true", "usable name"), ("a:xml=true", "unknown format")] {
        repo.run(&["init", "--suite", bad]).exits(2).says(said);
    }
    repo.run(&["init", "--action", "no ref"]).exits(2).says("OWNER/NAME@REF");
    let odd = "[ -f ok ] && echo '{{ a }}: \"b\" # c'\ntrue && test -f ok";
    repo.run(&["init", "--suite", &format!("true={odd}"), "--suite", "lint:lines=echo 'a.c:1: bad'"]).exits(0);
    assert_eq!(yaml(&repo.read(".gap-loop/config.yaml"))["suites"]["true"]["run"], odd);
    repo.baseline().run(&["gate"]).exits(0).says("1 finding");
    repo.git(&["rm", "-q", "ok"]);
    repo.run(&["gate", "--base", "main"]).exits(1);
}

#[test]
fn a_project_in_a_subfolder_has_its_config_there_and_its_workflows_at_the_top() {
    let repo = project(&[("my api/go.mod", ""), ("my api/pkg/a.go", "")]);
    repo.run(&["-C", "my api/pkg", "init"]).exits(0).says("wrote my api/.gap-loop/config.yaml");
    let gate = job(&repo, "gate", "gate");
    assert_eq!(step(&gate, "setup-go")["with"]["go-version-file"], "my api/go.mod");
    assert_eq!(step(&gate, "gap-loop")["with"]["working-directory"], "my api");
}

#[test]
fn only_a_push_saves_the_cache_and_preflight_is_shown_it() {
    let repo = project(&[("go.mod", "")]);
    repo.run(&["init", "--shards", "2", "--lanes", "2"]).exits(0);
    let gate = job(&repo, "gate", "gate");
    has(&step(&gate, "cache/save")["if"], "github.event_name == 'push'");
    assert_eq!(step(&gate, "cache/restore")["with"]["path"], step(&gate, "cache/save")["with"]["path"]);
    assert_eq!(repo.read(".github/workflows/gap-loop-gate.yml").matches("cache/save").count(), 1);
    assert!(!repo.read(".github/workflows/gap-loop-converge.yml").contains("cache/save"));
    assert_eq!(step(&job(&repo, "converge", "cycle"), "cache/restore"), step(&gate, "cache/restore"));
    let first = &gate["steps"][0];
    assert_eq!([&first["if"], &first["run"]], ["needs.shard.result == 'cancelled'", "exit 1"]);
}

#[test]
fn a_matrix_hands_its_files_to_one_job_that_always_follows() {
    let repo = project(&[("go.mod", "")]);
    repo.run(&["init", "--shards", "1"]).exits(2);
    repo.run(&["init", "--shards", "3", "--lanes", "3"]).exits(0);
    for (workflow, name, last, word) in [("gate", "shard", "gate", "merge"), ("converge", "lane", "cycle", "land")] {
        let (each, last) = (job(&repo, workflow, name), job(&repo, workflow, last));
        assert_eq!(each["strategy"]["matrix"][name], yaml("[1, 2, 3]"));
        assert_eq!(step(&each, "gap-loop")["with"][name], format!("${{{{ matrix.{name} }}}}/3"));
        assert!(each["permissions"].as_mapping().unwrap().values().all(|level| level == "read"));
        assert_eq!([&last["needs"], &last["if"], &step(&last, "gap-loop")["with"][name]], [name, "always()", word]);
        for step in [step(&each, "upload-artifact"), step(&last, "download-artifact")] {
            assert_eq!(step["with"]["path"], format!(".git/gap-loop/{name}s"));
        }
    }
    repo.run(&["doctor"]).never_says("lacks a permission").never_says("gets no key");
    repo.run(&["init", "--lanes", "4"]).exits(0).says("delete it and run this again");
}

#[test]
fn clippy_leaves_out_benchmarks_that_need_nightly() {
    for (bench, targets) in [("#![feature(test)]", "--tests --examples"), ("fn main() {}", "--all-targets")] {
        let repo = project(&[("Cargo.toml", ""), ("benches/a.rs", bench)]);
        repo.run(&["init"]).exits(0);
        assert!(repo.read(".gap-loop/config.yaml").contains(&format!("clippy --workspace {targets} --message-format")));
    }
}
