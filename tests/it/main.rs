//! Tests through the real binary, with real git, processes and HTTP on loopback.
mod corpus;
mod github;
mod jobs;
#[cfg(target_os = "linux")]
mod processes;
#[cfg(target_os = "linux")]
mod sandbox;
pub mod support;
mod trials;
