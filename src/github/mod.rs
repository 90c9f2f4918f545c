//! GitHub's API, its events and its runner. The only user of octocrab.

mod api;
mod client;
mod error;
pub mod event;
pub mod runner;
mod settings;
pub mod types;

pub use client::{Client, Site};
pub use error::{Cause, Error, Result};
