//! Runs suites and probes on a tree, and turns what they leave into a matrix.

pub mod canary;
pub mod reports;
