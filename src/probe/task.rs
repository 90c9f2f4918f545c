//! Runs one command or script in a prepared tree, and says what it showed.

use std::{
    ffi::OsString,
    fs,
    io::{Read, Seek, SeekFrom},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};

use super::{
    reports::{self, files},
    site::Site,
};
use crate::{
    host::{
        process::{self, Exit, Finished, Job},
        sandbox::Sandbox,
    },
    model::{
        claim::Claim,
        matrix::{Measured, Run, SuiteRun},
        reading::{Case, Format, Outcome, Reading},
        verdict::Verdict,
    },
    store::{config::Suite, rules::Rules},
};

/// A tree that is ready, and what it takes to run things in it.
pub struct Stage<'a> {
    pub site: &'a Site<'a>,
    /// The site's own tree, or a view of a part of it.
    pub root: PathBuf,
    pub rules: &'a Rules,
    pub sandbox: std::sync::Arc<Sandbox>,
}

pub type Variables = Vec<(String, OsString)>;

impl Stage<'_> {
    /// A command that succeeds or fails, such as a harness.
    pub fn command(&self, line: &str, suite: &Suite) -> Result<Run> {
        let (argv, cwd) = (process::shell(line), &self.root.join(self.rules.workdir(suite)));
        let (timeout, sandbox) = (suite.command_timeout(), &self.sandbox);
        let finished = process::run(Job { argv, cwd, env: Vec::new(), stdin: None, stdout: None, timeout, sandbox })?;
        Ok(match finished.exit {
            Exit::Code(0) => self.run(Verdict::Green, None, &finished),
            exit => self.run(Verdict::Red, Some(exit.to_string()), &finished),
        })
    }

    /// A suite's command, judged by its report.
    pub fn suite(&self, name: &str, mut env: Variables) -> Result<SuiteRun> {
        let suite = &self.rules.config.suites[name];
        let (line, format) =
            suite.run.as_ref().zip(suite.report).with_context(|| format!("suite {name} has no command"))?;
        // A new path each time, so that no earlier report can be taken for this one.
        let scratch = self.site.scratch()?;
        let extension = match format {
            Format::Junit => "xml",
            Format::Sarif => "sarif",
            Format::Jest | Format::Eslint => "json",
            _ => "txt",
        };
        let (report, printed) = (scratch.path().join(format!("report.{extension}")), scratch.path().join("printed"));
        env.push(("GAP_LOOP_REPORT".into(), report.clone().into()));
        let root = self.root.as_path();
        let cwd = root.join(self.rules.workdir(suite));
        files::clear(root, &cwd, &suite.report_files).context("could not remove earlier reports")?;
        let finished = process::run(Job {
            argv: process::shell(&if format.is_prose() { format!("exec 2>&1; {line}") } else { line.clone() }),
            cwd: &cwd,
            env,
            stdin: None,
            stdout: format.is_printed().then_some(&printed),
            timeout: suite.command_timeout(),
            sandbox: &self.sandbox,
        })?;
        let written = [files::below(&report), files::matching(root, &cwd, &suite.report_files)].concat();
        let read = match finished.exit {
            Exit::TimedOut(_) => {
                Err(format!("the command {}; if a test hangs, a timeout for each test makes it RED", finished.exit))
            }
            Exit::Signal(_) | Exit::Code(126 | 127 | 129..=159) => {
                Err(format!("the command ended with {}", finished.exit))
            }
            _ if format == Format::Exit => self.single_case(name, suite, &finished),
            _ if !written.is_empty() => reports::read_all(format, &written, root, &cwd),
            exit if !suite.report_files.is_empty() => {
                Err(format!("the command ended with {exit} and wrote none of its `report_files`"))
            }
            _ if format.is_printed() => reports::read(format, &printed, root, &cwd),
            exit => Err(format!("the command ended with {exit} and wrote no report to $GAP_LOOP_REPORT")),
        };
        let agreed = read.and_then(|reading| match reading.counts() {
            counts if counts.failed + counts.findings > 0 => Ok(reading),
            // Ruff passes for want of a file, where the other linters that `init` knows fail.
            _ if !format.has_tests() && finished.output.contains("No Python files found") => {
                Err("the linter found no file to check".to_owned())
            }
            _ if finished.exit.success() => Ok(reading),
            _ => Err(format!("the command ended with {}, but its report shows nothing wrong", finished.exit)),
        });
        Ok(match agreed {
            Ok(reading) => SuiteRun::Read(Measured::new(reading, finished.exit.success())),
            Err(cause) if format.is_prose() => {
                let output = crate::host::secrets::redact(&process::plain(&end_of(&printed, 8192))).into_owned();
                SuiteRun::Unread(self.run(Verdict::Broken, Some(cause), &Finished { output, ..finished }))
            }
            Err(cause) => SuiteRun::Unread(self.run(Verdict::Broken, Some(cause), &finished)),
        })
    }

    fn single_case(&self, name: &str, suite: &Suite, finished: &Finished) -> Result<Reading, String> {
        let failing = if suite.failing_codes.is_empty() { &[1][..] } else { &suite.failing_codes };
        let (outcome, message) = match finished.exit {
            Exit::Code(0) => (Outcome::Passed, String::new()),
            Exit::Code(code) if failing.contains(&code) => {
                (Outcome::Failed, self.run(Verdict::Red, None, finished).output)
            }
            exit => return Err(format!("the command ended with {exit}, which is not among its `failing_codes`")),
        };
        Ok(Reading::Tests(vec![Case { id: format!("{name}::exit"), outcome, place: None, message }]))
    }

    /// A script for a claim, judged by its exit status. `path` is from the repository's root.
    pub fn script(&self, claim: &Claim, path: &str, mut env: Variables) -> Result<Run> {
        let (suite, script) = (self.rules.suite_of(claim), self.root.join(path));
        let argv = match interpret(script.clone()) {
            _ if suite.recurve.is_some() && script.is_file() => {
                env.extend([("RECURVE_PROBE".into(), claim.id.as_str().into()), ("NO_COLOR".into(), "1".into())]);
                vec!["bash".into(), script.into()]
            }
            Ok(argv) => argv,
            Err(why) => return Ok(Run::broken(format!("{path} {why}"), "")),
        };
        let cwd = self.root.join(self.rules.workdir(suite));
        env.push(("GAP_LOOP_CLAIM".into(), claim.id.as_str().into()));
        let (timeout, sandbox) = (suite.probe_timeout(), &self.sandbox);
        let finished = process::run(Job { argv, cwd: &cwd, env, stdin: None, stdout: None, timeout, sandbox })?;
        Ok(match finished.exit {
            Exit::Code(0) => self.run(Verdict::Green, None, &finished),
            Exit::Code(1) => self.run(Verdict::Red, None, &finished),
            Exit::Code(3) => self.run(Verdict::Skip, None, &finished),
            exit => self.run(Verdict::Broken, Some(exit.to_string()), &finished),
        })
    }

    /// Keeps the end of the output, without the tree's own path, which differs from tree to tree.
    fn run(&self, verdict: Verdict, cause: Option<String>, finished: &Finished) -> Run {
        let most = if verdict == Verdict::Green { 400 } else { 8000 };
        let output = &finished.output[finished.output.ceil_char_boundary(finished.output.len().saturating_sub(most))..];
        let output = output.replace(&format!("{}/", self.root.display()), "");
        Run { verdict, cause, output, strayed: false }
    }
}

fn start_of(file: Option<fs::File>, bytes: u64) -> String {
    let mut start = Vec::with_capacity(bytes as usize);
    // A file that cannot be read starts with nothing, and running it says why.
    let _ = file.map(|file| file.take(bytes).read_to_end(&mut start));
    String::from_utf8_lossy(&start).into_owned()
}

fn end_of(file: &Path, bytes: u64) -> String {
    let mut end = Vec::new();
    // The command could have put a link or a pipe in its place. Without it, the cause stands alone.
    if let Ok((mut file, length)) = reports::open(file) {
        let _ = file
            .seek(SeekFrom::Start(length.saturating_sub(bytes)))
            .and_then(|_| file.take(bytes).read_to_end(&mut end));
    }
    String::from_utf8_lossy(&end).into_owned()
}

/// How to run a script. It needs no executable bit, which many checkouts lose.
fn interpret(script: PathBuf) -> Result<Vec<OsString>, &'static str> {
    let found = fs::metadata(&script).ok().filter(fs::Metadata::is_file).ok_or("does not exist")?;
    let start = start_of(fs::File::open(&script).ok(), 512);
    let first = start.trim_start_matches('\u{feff}').lines().next().unwrap_or_default();
    let mut argv: Vec<&str> = match (first.strip_prefix("#!"), script.extension().and_then(|e| e.to_str())) {
        (Some(line), _) => line.split_whitespace().collect(),
        (None, Some("py")) => vec!["python3"],
        (None, Some("js" | "mjs" | "cjs")) => vec!["node"],
        (None, _) if start.contains('\0') && found.permissions().mode() & 0o100 != 0 => Vec::new(),
        (None, _) => vec!["bash"],
    };
    if let ["/usr/bin/env", program, ..] = argv[..]
        && !program.contains(['-', '='])
    {
        argv.remove(0);
    }
    // A shell takes the CR for part of each line's last word, and may then exit with any status.
    if start.contains("\r\n") && argv.first().is_some_and(|program| program.ends_with("sh")) {
        return Err("has CRLF line ends, which a shell misreads; save it with LF");
    }
    Ok(argv.into_iter().map(OsString::from).chain([script.clone().into()]).collect())
}
