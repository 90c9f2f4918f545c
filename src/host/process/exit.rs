//! How a job ended, in words that name the cause.

use std::fmt;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::Duration;

use signal_hook::low_level::signal_name;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Code(i32),
    Signal(i32),
    TimedOut(Duration),
}

impl Exit {
    pub fn success(self) -> bool {
        self == Self::Code(0)
    }
}

impl From<ExitStatus> for Exit {
    fn from(status: ExitStatus) -> Self {
        status.code().map_or_else(|| Self::Signal(status.signal().unwrap_or_default()), Self::Code)
    }
}

impl fmt::Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Code(126) => f.write_str("exit 126 (command cannot be run)"),
            Self::Code(127) => f.write_str("exit 127 (command not found)"),
            // A shell reports a command that died of signal n as 128 + n.
            Self::Code(code) => match signal_name(code - 128) {
                Some(name) => write!(f, "exit {code} (killed by {name})"),
                None => write!(f, "exit {code}"),
            },
            Self::Signal(signal) => match signal_name(signal) {
                Some(name) => write!(f, "killed by {name}"),
                None => write!(f, "killed by signal {signal}"),
            },
            Self::TimedOut(limit) => write!(f, "timed out after {} s", limit.as_millis() as f64 / 1000.0),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_exit_names_its_cause() {
        assert_eq!(Exit::Code(2).to_string(), "exit 2");
        assert_eq!(Exit::Code(127).to_string(), "exit 127 (command not found)");
        assert_eq!(Exit::Code(139).to_string(), "exit 139 (killed by SIGSEGV)");
        assert_eq!(Exit::Code(255).to_string(), "exit 255");
        assert_eq!(Exit::Signal(9).to_string(), "killed by SIGKILL");
        assert_eq!(Exit::TimedOut(Duration::from_secs(120)).to_string(), "timed out after 120 s");
        assert_eq!(Exit::TimedOut(Duration::from_millis(250)).to_string(), "timed out after 0.25 s");
    }
}
