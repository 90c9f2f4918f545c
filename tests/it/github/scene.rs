//! A small repository on the fake GitHub, and the workflow jobs that run in it.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::github::{Call, Comment, FakeGitHub, Issue, READ_TOKEN, REPOSITORY, WRITE_TOKEN, WRITER};

pub const STAGING: &str = "gap-loop/staging";
pub const STATE: &str = "gap-loop/state";

const CONFIG: &str = "version: 1
hard_paths: [migrations/**]
suites:
  tests: {run: bash tests/run.sh, report: junit}
agents:
  main: {command: bash tools/agent.sh}
";

/// Each text file is a test, which fails while the file says `bad`.
const TESTS: &str = r#"shopt -s nullglob
status=0
{
  echo '<testsuite>'
  for file in {src,migrations,.github/workflows}/*.txt; do
    name=${file##*/}
    echo "<testcase classname='${name%.txt}' name='holds' file='tests/run.sh' line='1'>"
    if [[ $(<"$file") == *bad* ]]; then echo "<failure><![CDATA[$(<"$file")]]></failure>"; status=1; fi
    echo '</testcase>'
  done
  echo '</testsuite>'
} > "$GAP_LOOP_REPORT"
exit $status
"#;

const AGENT: &str = r#"for file in {src,migrations,.github/workflows}/"$GAP_LOOP_CLAIM".txt; do
  if [[ -f $file && $file != *stuck* ]]; then echo "good $GAP_LOOP_CLAIM" > "$file"; fi
done
"#;

pub struct Scene {
    pub github: FakeGitHub,
}

/// A repository with one gap for each path, such as `src/a`, whose claim is named `a`. The agent
/// closes all but those named `stuck...`.
pub fn repository(gaps: &[&str], config: &str, files: &[(&str, &str)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    let write = |path: &str, text: &str| {
        let path = folder.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, text)).unwrap();
    };
    let mut ledger = String::new();
    for gap in gaps {
        let id = gap.rsplit('/').next().unwrap();
        write(&format!("{gap}.txt"), "bad\n");
        ledger += &format!("- id: {id}\n  title: {id} holds\n  status: open\n  tests: [\"{id}::*\"]\n");
    }
    let limits = if config.contains("limits:") { "" } else { "limits: {rounds: 1, iterations: 1}\n" };
    write(".gap-loop/config.yaml", &format!("{CONFIG}{limits}{config}\n"));
    write(".gap-loop/claims/tests/gaps.yaml", &ledger);
    write("tests/run.sh", TESTS);
    write("tools/agent.sh", AGENT);
    write("src/sound.txt", "good\n");
    files.iter().for_each(|(path, text)| write(path, text));
    let history = "git init -q --template= -b main; git commit -qm Begin --allow-empty; git add -A; git commit -qm Add";
    crate::support::github::shell(folder.path(), history);
    folder
}

impl Scene {
    pub fn new(gaps: &[&str]) -> Self {
        Self::with(gaps, "", &[])
    }

    pub fn with(gaps: &[&str], config: &str, files: &[(&str, &str)]) -> Self {
        Self::of(repository(gaps, config, files).path())
    }

    pub fn of(source: &Path) -> Self {
        Self { github: FakeGitHub::serving(source) }
    }

    pub fn job(&self, event: &str, payload: Value, reference: &str) -> Job<'_> {
        let folder = TempDir::new().unwrap();
        let at = |name: &str| folder.path().join(name).to_string_lossy().into_owned();
        self.github.check_out(reference, &folder.path().join("workspace"));
        fs::write(at("event.json"), payload.to_string()).unwrap();
        fs::create_dir(at("home")).unwrap();
        let env = [
            ("PATH", std::env::var("PATH").unwrap()),
            ("HOME", at("home")),
            ("GIT_CONFIG_NOSYSTEM", "1".into()),
            ("GITHUB_ACTIONS", "true".into()),
            ("GITHUB_SERVER_URL", self.github.url.clone()),
            ("GITHUB_API_URL", self.github.api_url()),
            ("GITHUB_REPOSITORY", REPOSITORY.into()),
            ("GITHUB_WORKSPACE", at("workspace")),
            ("GITHUB_RUN_ID", fastrand::u32(..).to_string()),
            ("GITHUB_EVENT_NAME", event.into()),
            ("GITHUB_EVENT_PATH", at("event.json")),
            ("GITHUB_OUTPUT", at("output")),
            ("GITHUB_STEP_SUMMARY", at("summary")),
            ("INPUT_GITHUB-TOKEN", WRITE_TOKEN.into()),
        ];
        let env = env.into_iter().map(|(name, value)| (name.to_owned(), value)).collect();
        Job { scene: self, folder, env, args: vec!["action".into()] }
    }

    pub fn nightly(&self) -> Job<'_> {
        self.job("schedule", json!({"schedule": "0 3 * * *"}), "refs/heads/main")
    }

    /// Job 1 of two.
    pub fn cycle(&self) -> Ran {
        self.nightly().input("command", "cycle").token(READ_TOKEN).ok()
    }

    /// Job 2 of two, with a copy of job 1's outbox.
    pub fn publish(&self, cycle: &Ran) -> Job<'_> {
        let job = self.nightly().input("command", "publish");
        fs::create_dir(job.outbox()).unwrap();
        for file in fs::read_dir(cycle.workspace().join(&cycle.outputs["outbox"])).unwrap().map(Result::unwrap) {
            fs::copy(file.path(), job.outbox().join(file.file_name())).unwrap();
        }
        job
    }

    /// The gate on GitHub's trial merge of a pull request.
    pub fn gate(&self, number: u64) -> Job<'_> {
        let (pull, reference) =
            (self.github.world().issue(number).pull.clone().unwrap(), format!("refs/pull/{number}/merge"));
        self.github
            .person(&format!("git merge -q --no-ff {} -m Merge; git push -qf origin HEAD:{reference}", pull.head_sha));
        let side =
            |branch: &str, sha: &str, name: &str| json!({"ref": branch, "sha": sha, "repo": {"full_name": name}});
        let (head, base) =
            (side(&pull.head, &pull.head_sha, &pull.head_repository), side("main", &self.tip("main"), REPOSITORY));
        self.job(
            "pull_request",
            json!({"action": "synchronize", "pull_request": {"number": number, "head": head, "base": base}}),
            &reference,
        )
    }

    /// Comments, and gives the job that the comment starts.
    pub fn say(&self, thread: u64, author: &str, body: &str) -> Job<'_> {
        self.github.world().comment(thread, author, body);
        let is_pull = self.github.world().issue(thread).pull.is_some();
        let payload = json!({
            "action": "created", "issue": {"number": thread, "pull_request": is_pull.then(|| json!({}))},
            "comment": {"body": body}, "repository": {"default_branch": "main"},
        });
        self.job("issue_comment", payload, "refs/heads/main")
    }

    /// A person commits what the script does to a branch, which starts from `main` if it is new.
    pub fn commit(&self, branch: &str, script: &str) -> String {
        let switch = format!("git checkout -q {branch} -- 2>/dev/null || git checkout -qb {branch}");
        self.github.person(&format!(
            "{switch}\n{script}\ngit add -A; git commit -qm 'By hand'; git push -q origin HEAD; git rev-parse HEAD"
        ))
    }

    /// A person's pull request.
    pub fn propose(&self, branch: &str, script: &str) -> u64 {
        self.commit(branch, script);
        self.github.world().open_pull(WRITER, branch, "A change", "")
    }

    pub fn tip(&self, branch: &str) -> String {
        self.github.world().tip(branch).unwrap_or_else(|| panic!("there is no {branch}"))
    }

    pub fn file(&self, branch: &str, path: &str) -> String {
        self.github.git(&["show", &format!("{branch}:{path}")])
    }

    pub fn is_fixed(&self, gap: &str) -> bool {
        self.file(STAGING, &format!("{gap}.txt")).contains("good")
    }

    pub fn open_pulls(&self) -> Vec<Issue> {
        self.github.world().pulls().into_iter().filter(|pull| pull.closed.is_none()).collect()
    }

    pub fn pull(&self) -> Issue {
        only(self.open_pulls())
    }

    pub fn issue(&self, title: &str) -> Issue {
        let found = self.github.world().titled(title);
        only(found)
    }

    /// What gap-loop wrote on a thread.
    pub fn ours_on(&self, thread: u64) -> Vec<Comment> {
        self.github.world().comments_on(thread).into_iter().filter(|comment| comment.body.starts_with("<!--")).collect()
    }

    /// How many issues, pull requests, comments, check runs and statuses there are.
    pub fn census(&self) -> [usize; 5] {
        let world = self.github.world();
        [world.titled("").len(), world.pulls().len(), world.comments.len(), world.checks.len(), world.statuses.len()]
    }
}

#[track_caller]
pub fn only<T: std::fmt::Debug>(mut all: Vec<T>) -> T {
    assert_eq!(all.len(), 1, "{all:#?}");
    all.remove(0)
}

/// The line of a body that is there to be pasted, such as that for `approve`.
pub fn offered(body: &str, command: &str) -> String {
    let line = body.lines().find(|line| line.starts_with(&format!("/gap-loop {command} ")));
    line.unwrap_or_else(|| panic!("no {command} in {body}")).to_owned()
}

#[track_caller]
pub fn has(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in:\n{text}");
}

pub struct Job<'a> {
    scene: &'a Scene,
    folder: TempDir,
    env: BTreeMap<String, String>,
    args: Vec<String>,
}

pub struct Ran {
    pub log: String,
    pub summary: String,
    pub outputs: BTreeMap<String, String>,
    pub calls: Vec<Call>,
    folder: TempDir,
}

impl Job<'_> {
    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.env.insert(name.to_owned(), value.to_owned());
        self
    }

    pub fn input(self, name: &str, value: &str) -> Self {
        self.env(&format!("INPUT_{}", name.to_uppercase()), value)
    }

    pub fn token(self, token: &str) -> Self {
        self.input("github-token", token)
    }

    pub fn args(self, args: &[&str]) -> Self {
        Self { args: args.iter().map(|arg| arg.to_string()).collect(), ..self }
    }

    pub fn workspace(&self) -> PathBuf {
        self.folder.path().join("workspace")
    }

    pub fn outbox(&self) -> PathBuf {
        self.workspace().join("gap-loop-outbox")
    }

    /// Changes one of the outbox's JSON files.
    pub fn edit(&self, file: &str, change: impl FnOnce(&mut Value)) {
        let path = self.outbox().join(file);
        let mut value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
        change(&mut value);
        fs::write(path, value.to_string()).unwrap();
    }

    /// The exit status, which is -1 after a signal, and the log.
    pub fn run(&self) -> (i32, String) {
        let mut command = Command::new(env!("CARGO_BIN_EXE_gap-loop"));
        let output =
            command.args(&self.args).current_dir(self.workspace()).env_clear().envs(&self.env).output().unwrap();
        (
            output.status.code().unwrap_or(-1),
            String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned(),
        )
    }

    #[track_caller]
    pub fn ok(self) -> Ran {
        self.exits(0)
    }

    #[track_caller]
    pub fn exits(self, expected: i32) -> Ran {
        self.scene.github.world().calls.clear();
        let (code, log) = self.run();
        assert_eq!(code, expected, "{log}");
        let read = |name| fs::read_to_string(self.folder.path().join(name)).unwrap_or_default();
        let (output, mut outputs) = (read("output"), BTreeMap::new());
        let mut lines = output.lines();
        while let Some(line) = lines.next() {
            let (name, end) = line.split_once("<<").unwrap();
            outputs
                .insert(name.to_owned(), lines.by_ref().take_while(|line| *line != end).collect::<Vec<_>>().join("\n"));
        }
        let calls = self.scene.github.world().calls.clone();
        Ran { log, summary: read("summary"), outputs, calls, folder: self.folder }
    }
}

impl Ran {
    pub fn workspace(&self) -> PathBuf {
        self.folder.path().join("workspace")
    }

    pub fn report(&self) -> Value {
        serde_json::from_slice(&fs::read(self.workspace().join(&self.outputs["report"])).unwrap()).unwrap()
    }

    pub fn requests(&self) -> usize {
        self.calls.iter().filter(|call| !call.is_git()).count()
    }

    pub fn writes(&self) -> Vec<String> {
        self.calls.iter().filter(|call| call.is_write()).map(|call| format!("{} {}", call.method, call.path)).collect()
    }

    #[track_caller]
    pub fn was_idle(&self) {
        assert_eq!(self.writes(), [""; 0], "{}", self.log);
        assert!(self.requests() <= 10, "{:#?}", self.calls);
    }

    /// The lines of the log that the runner would take for workflow commands.
    pub fn commands(&self) -> Vec<&str> {
        let (mut resume, mut commands) = (None, Vec::new());
        for line in self.log.split(['\n', '\r']).map(str::trim_start) {
            match (&resume, line.strip_prefix("::stop-commands::")) {
                (Some(token), _) => resume = resume.filter(|_| line != format!("::{token}::")),
                (None, Some(token)) => resume = Some(token),
                (None, None) => {
                    commands.extend(Some(line).filter(|line| line.starts_with("::") || line.contains("##[")))
                }
            }
        }
        assert_eq!(resume, None, "commands were left stopped");
        commands
    }
}
