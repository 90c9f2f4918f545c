//! A report in, text out. One module for each format.

pub mod headline;
pub mod markdown;
