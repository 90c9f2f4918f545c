//! What one run of the binary printed.

use std::process::Output;

use serde_json::Value;

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).expect("the output is UTF-8");
        Self { code: output.status.code().unwrap_or(-1), stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "\n{}\n{}", self.stdout, self.stderr);
        self
    }

    /// On either stream.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "no {text:?} in\n{}\n{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn never_says(self, text: &str) -> Self {
        assert!(
            !self.stdout.contains(text) && !self.stderr.contains(text),
            "{text:?} in\n{}\n{}",
            self.stdout,
            self.stderr
        );
        self
    }

    /// Checks the exit status, and that the text ends with this marker and has no other.
    #[track_caller]
    pub fn stops(self, stop: &str) -> Self {
        let marker = format!("<!--ORCH-STATUS: {stop} -->\n");
        assert!(self.stdout.ends_with(&marker), "no {stop} at the end of\n{}\n{}", self.stdout, self.stderr);
        assert_eq!(self.stdout.matches("ORCH-STATUS").count() + self.stderr.matches("ORCH-STATUS").count(), 1);
        self.exits(match stop {
            "STOP-HITL" => 3,
            "STOP-ERROR" => 4,
            _ => 0,
        })
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|error| panic!("{error} in\n{}\n{}", self.stdout, self.stderr))
    }

    /// The digest in the first `gap-loop approve` command that it printed.
    #[track_caller]
    pub fn digest(&self) -> String {
        let (_, rest) = self
            .stdout
            .split_once("gap-loop approve ")
            .unwrap_or_else(|| panic!("nothing to approve in\n{}", self.stdout));
        rest.chars().take_while(char::is_ascii_hexdigit).collect()
    }
}
