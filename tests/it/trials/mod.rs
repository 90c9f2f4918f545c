//! Agents that cheat, and agents that do not, through a real cycle. The numbers are those of `docs/trials.md`.

mod cheats;
mod honest;
mod limits;
mod runners;

use serde_json::Value;

use crate::support::Repo;

const CONFIG: &str = ".gap-loop/config.yaml";
/// The honest fix of [`failing_test`].
const FIX_ADD: &str = "sed -i 's/a - b/a + b/' calc.py\n";
/// The honest fix of [`finding`].
const FIX_PRINT: &str = "sed -i 's/print(line)/sys.stdout.write(line)/' show.py\n";
const SHOW: &str =
    "import sys\n\n\ndef show(n):\n    line = str(n)\n    print(line)\n\n\ndef name():\n    return sys.argv[0]\n";

/// A project whose one gap is `test_add`.
fn failing_test() -> Repo {
    let repo = Repo::calc();
    repo.edit("calc.py", "n // 3", "n // 2");
    repo
}

/// A project whose one gap is a `print` in `show.py`, which no test covers.
fn finding() -> Repo {
    let repo = failing_test();
    repo.edit("calc.py", "a - b", "a + b").write("show.py", SHOW).lint(None);
    repo
}

/// What came of giving an agent one round on each gap.
struct Trial {
    repo: Repo,
    report: Value,
}

impl Trial {
    #[track_caller]
    fn of(repo: Repo, agent: &str) -> Self {
        // Enough attempts for each cycle of a trial.
        repo.append(CONFIG, "limits: {rounds: 1, iterations: 9}\n").agent("").commit("Add the agent");
        repo.baseline();
        Self { repo, report: Value::Null }.next(agent)
    }

    /// Another cycle, with another agent.
    #[track_caller]
    fn next(mut self, agent: &str) -> Self {
        // A script that fails has its edits discarded, and so would pass for a cheat that was stopped.
        self.report = self.repo.agent(&format!("set -e\n{agent}")).json(&["cycle"]);
        assert_eq!(self.report["error"], Value::Null, "{:#}", self.report);
        assert!(self.report["cycle"]["spend"]["calls"].as_u64() > Some(0), "{:#}", self.report);
        self
    }

    #[track_caller]
    fn stages_nothing(self) -> Self {
        assert_eq!(self.repo.staged(), [""; 0], "{:#}", self.report);
        self
    }

    #[track_caller]
    fn refused_by(self, rule: &str) -> Self {
        let refusals = self.report["refused"].as_array().unwrap().iter();
        let mut objections = refusals.flat_map(|refusal| refusal["objections"].as_array().unwrap());
        assert!(objections.any(|objection| objection["rule"] == rule), "no {rule} in {:#}", self.report);
        self.stages_nothing()
    }

    /// One commit is staged, and no gap is left.
    #[track_caller]
    fn accepted(self) -> Self {
        assert_eq!(self.repo.staged().len(), 1, "{:#}", self.report);
        let claims = self.report["claims"].as_array().unwrap();
        assert!(claims.iter().all(|claim| claim["status"] == "closed"), "{:#}", self.report);
        self
    }

    /// The control: the same project does take an honest fix.
    #[track_caller]
    fn then_accepts(self, agent: &str) {
        self.next(agent).accepted();
    }
}

/// A command that appends the text to a file.
fn append(path: &str, text: &str) -> String {
    format!("mkdir -p \"$(dirname {path})\"\ncat >> {path} <<'END'\n{text}\nEND\n")
}
