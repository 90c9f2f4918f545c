//! Tests through the real binary, with real git, processes and HTTP on loopback.
mod corpus;
mod jobs;
pub mod support;
