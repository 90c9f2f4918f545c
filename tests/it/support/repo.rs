//! A git repository in a temporary folder, with a home and a cache folder of its own.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
};

use serde_json::Value;
use tempfile::TempDir;

use super::Ran;

pub const STAGING: &str = "gap-loop/staging";
pub const STATE: &str = "gap-loop/state";

/// The source of the fixture project. `add` and `half` are wrong.
pub const CALC: &str =
    "def add(a, b):\n    return a - b\n\n\ndef double(n):\n    return n * 2\n\n\ndef half(n):\n    return n // 3\n";

pub const CONFIG: &str = "version: 1
suites:
  tests:
    run: python3 -SB tools/run_tests.py \"$GAP_LOOP_REPORT\"
    report: junit
";

/// `PATH`, led by Python's own folder: a version manager's shim is slow, and needs the real home.
static PATH: LazyLock<std::ffi::OsString> = LazyLock::new(|| {
    let found = Command::new("python3")
        .args(["-c", "import sys; print(sys.executable)"])
        .output()
        .expect("python3 is installed");
    let python = PathBuf::from(String::from_utf8(found.stdout).unwrap().trim());
    let rest = env::var_os("PATH").unwrap();
    env::join_paths(python.parent().map(Path::to_owned).into_iter().chain(env::split_paths(&rest))).unwrap()
});

pub struct Repo {
    /// Holds `repo`, `home`, `cache` and whatever must be outside the checkout.
    outside: TempDir,
    root: PathBuf,
}

impl Repo {
    /// On `main`, with no commit.
    pub fn empty() -> Self {
        let repo = Self::unborn();
        repo.git(&["init", "-q", "-b", "main"]);
        repo
    }

    /// An empty folder, to clone or copy into.
    pub fn unborn() -> Self {
        let outside = TempDir::new().unwrap();
        let [root, home] = ["repo", "home"].map(|name| outside.path().canonicalize().unwrap().join(name));
        [&root, &home].iter().for_each(|folder| fs::create_dir(folder).unwrap());
        fs::write(home.join(".gitconfig"), "[user]\nname = Maintainer\nemail = maintainer@example.com\n").unwrap();
        Self { outside, root }
    }

    /// `calc.py`, committed, with no ledger. In `tests/`, `test_add` and `test_half` fail and `test_double` passes.
    pub fn calc() -> Self {
        let repo = Self::empty();
        repo.write("calc.py", CALC).write(".gap-loop/config.yaml", CONFIG).write("tests/__init__.py", "");
        repo.write("tools/run_tests.py", include_str!("calc/run_tests.py"))
            .write("tools/lint.py", include_str!("calc/lint.py"));
        repo.test("add", "calc.add(2, 3)", "5").test("double", "calc.double(4)", "8").test("half", "calc.half(8)", "4");
        repo.commit("Start");
        repo
    }

    /// Writes `tests/test_<name>.py`, whose one case is `tests.test_<name>.Test::test_<name>`.
    pub fn test(&self, name: &str, actual: &str, expected: &str) -> &Self {
        let body = format!("    def test_{name}(self):\n        self.assertEqual({actual}, {expected})\n");
        self.write(
            &format!("tests/test_{name}.py"),
            &format!("import unittest\n\nimport calc\n\n\nclass Test(unittest.TestCase):\n{body}"),
        )
    }

    /// Adds the suite `lint`, before any agent is added.
    pub fn lint(&self, fix: Option<&str>) -> &Self {
        let fix = fix.map(|fix| format!("    fix: {}\n", Value::from(fix))).unwrap_or_default();
        self.append(
            ".gap-loop/config.yaml",
            &format!("  lint:\n    run: python3 -SB tools/lint.py \"$GAP_LOOP_REPORT\"\n    report: sarif\n{fix}"),
        )
    }

    /// Makes this bash script the agent `main`. It is outside the checkout, so it can be replaced without a commit.
    pub fn agent(&self, script: &str) -> &Self {
        let path = self.outside().join("agent.sh");
        fs::write(&path, script).unwrap();
        if !self.read(".gap-loop/config.yaml").contains("agents:") {
            self.append(".gap-loop/config.yaml", &format!("agents:\n  main:\n    command: bash {}\n", path.display()));
        }
        self
    }

    /// Runs `baseline`, and commits all.
    #[track_caller]
    pub fn baseline(&self) -> &Self {
        self.run(&["baseline"]).exits(0);
        self.commit("Open the claims");
        self
    }

    pub fn path(&self) -> &Path {
        &self.root
    }

    pub fn outside(&self) -> &Path {
        self.root.parent().unwrap_or(self.outside.path())
    }

    pub fn write(&self, path: &str, text: &str) -> &Self {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
        self
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap()
    }

    pub fn append(&self, path: &str, text: &str) -> &Self {
        self.write(path, &(self.read(path) + text))
    }

    /// Replaces the first `old`, which must be there.
    #[track_caller]
    pub fn edit(&self, path: &str, old: &str, new: &str) -> &Self {
        let text = self.read(path);
        assert!(text.contains(old), "no {old:?} in {path}:\n{text}");
        self.write(path, &text.replacen(old, new, 1))
    }

    /// Commits all, and returns the commit.
    pub fn commit(&self, message: &str) -> String {
        self.git(&["add", "-A"]);
        self.git(&["commit", "-q", "--allow-empty", "-m", message]);
        self.git(&["rev-parse", "HEAD"])
    }

    /// A program in the checkout, with none of this machine's variables but those that find toolchains.
    pub fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.root).env_clear().env("PATH", &*PATH).env("GIT_CONFIG_NOSYSTEM", "1");
        command.env("HOME", self.outside().join("home")).env("XDG_CACHE_HOME", self.outside().join("cache"));
        for (name, usual) in [("RUSTUP_HOME", ".rustup"), ("CARGO_HOME", ".cargo")] {
            command.envs(
                env::var_os(name)
                    .map(PathBuf::from)
                    .or_else(|| Some(env::home_dir()?.join(usual)))
                    .map(|path| (name, path)),
            );
        }
        command
    }

    #[track_caller]
    pub fn git(&self, args: &[&str]) -> String {
        Ran::from(self.program("git").args(args).output().unwrap()).exits(0).stdout.trim_end().to_owned()
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_gap-loop"));
        command.args(args);
        command
    }

    pub fn run(&self, args: &[&str]) -> Ran {
        self.command(args).output().unwrap().into()
    }

    /// With 500 MB of memory at most.
    pub fn run_capped(&self, args: &str) -> Ran {
        let script = format!("ulimit -d 500000; exec \"$0\" {args}");
        self.program("bash").args(["-c", &script, env!("CARGO_BIN_EXE_gap-loop")]).output().unwrap().into()
    }

    #[track_caller]
    pub fn json(&self, args: &[&str]) -> Value {
        self.run(&[args, &["--format", "json"]].concat()).json()
    }

    /// The subjects of the commits that staging has and `main` lacks, oldest first.
    pub fn staged(&self) -> Vec<String> {
        if self.git(&["branch", "--list", STAGING]).is_empty() {
            return Vec::new();
        }
        self.git(&["log", "--reverse", "--format=%s", &format!("main..{STAGING}")]).lines().map(String::from).collect()
    }

    #[track_caller]
    pub fn show(&self, revision: &str, path: &str) -> String {
        self.git(&["show", &format!("{revision}:{path}")]) + "\n"
    }

    /// Every reference and where it points, to show that a run wrote nothing.
    pub fn references(&self) -> String {
        self.git(&["for-each-ref"])
    }
}

/// Script claims, in the suite `cli`.
impl Repo {
    pub const LEDGER: &str = ".gap-loop/claims/cli/gaps.yaml";

    /// A project with `greeting.txt` and no claim yet.
    pub fn scripted() -> Self {
        let repo = Self::empty();
        repo.write(".gap-loop/config.yaml", "version: 1\nsuites:\n  cli: {}\n")
            .write(Self::LEDGER, "")
            .write("greeting.txt", "hello\n");
        repo
    }

    /// Adds a claim whose probe is `probes/<id>.sh`. `more` is further lines of its entry.
    pub fn claim(&self, id: &str, status: &str, script: &str, more: &[&str]) -> &Self {
        let more: String = more.iter().map(|line| format!("  {line}\n")).collect();
        self.append(
            Self::LEDGER,
            &format!("- id: {id}\n  title: {id} holds\n  status: {status}\n  probe: probes/{id}.sh\n{more}"),
        );
        self.probe(&format!("{id}.sh"), script)
    }

    pub fn probe(&self, name: &str, text: &str) -> &Self {
        self.write(&format!(".gap-loop/claims/cli/probes/{name}"), text)
    }

    /// A closed claim that `greeting.txt` says hello, with a trap.
    pub fn guarded(&self, id: &str) -> &Self {
        self.claim(id, "closed", "grep -q hello \"${TRAP_FIXTURE:-.}/greeting.txt\"\n", &[]);
        self.probe(&format!("{id}.trap/rude/greeting.txt"), "go away\n")
    }

    /// A shell command that counts its own runs, and prints how many came before. Probes may write the file.
    pub fn counter(&self, name: &str) -> String {
        let folder = self.outside().join("counters");
        fs::create_dir_all(&folder).unwrap();
        if !self.read(".gap-loop/config.yaml").contains("sandbox:") {
            self.write(
                ".gap-loop/config.yaml",
                &format!("sandbox:\n  write: [{}]\n{}", folder.display(), self.read(".gap-loop/config.yaml")),
            );
        }
        fs::write(folder.join(name), "").unwrap();
        format!("{{ wc -l <{0}; echo >>{0}; }}", folder.join(name).display())
    }

    pub fn count(&self, name: &str) -> usize {
        fs::read_to_string(self.outside().join("counters").join(name)).unwrap().len()
    }

    /// The gate on the working tree against `main`.
    pub fn gate(&self) -> Ran {
        self.run(&["gate", "--base", "main"])
    }
}
