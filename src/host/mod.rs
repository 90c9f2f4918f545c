//! The machine: processes, their confinement, and git.

pub mod container;
pub mod environment;
pub mod git;
pub mod process;
pub mod sandbox;
pub mod secrets;
pub mod watch;
