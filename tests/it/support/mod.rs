//! Real repositories, and the real binary to run in them.

pub mod github;
mod ran;
mod repo;

pub use ran::Ran;
pub use repo::{CALC, CONFIG, Repo, STAGING, STATE};
