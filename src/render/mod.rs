//! A report in, text out. One module for each format.

pub mod drafts;
pub mod headline;
pub mod junit;
pub mod markdown;
pub mod progress;
pub mod stopping;
pub mod terminal;
