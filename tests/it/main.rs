//! Tests through the real binary, with real git, processes and HTTP on loopback.
mod baseline;
mod corpus;
mod github;
mod cycle;
mod evidence;
mod flaky;
mod gate;
mod jobs;
#[cfg(target_os = "linux")]
mod processes;
mod rulings;
#[cfg(target_os = "linux")]
mod sandbox;
mod score;
mod staging;
pub mod support;
mod trials;
mod trees;
mod validate;
mod workloads;
