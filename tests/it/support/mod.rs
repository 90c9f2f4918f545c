//! Real repositories, and the real binary to run in them.

mod fuse;
pub mod github;
mod ran;
mod repo;

pub use fuse::Fuse;
pub use ran::Ran;
pub use repo::{CALC, CONFIG, Repo, STAGING, STATE};
