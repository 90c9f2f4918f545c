//! Tests through the real binary, with real git, processes and HTTP on loopback.
mod agents;
mod baseline;
mod checkouts;
mod corpus;
mod cycle;
mod daytime;
mod docs;
mod evidence;
mod flaky;
mod fuzz;
mod gate;
mod github;
mod jobs;
mod judging;
mod packs;
#[cfg(target_os = "linux")]
mod processes;
mod recurve;
mod rulings;
#[cfg(target_os = "linux")]
mod sandbox;
mod score;
mod setup;
mod specs;
mod speed;
mod staging;
mod stopping;
mod stored;
pub mod support;
mod trees;
mod trials;
mod validate;
mod workloads;
