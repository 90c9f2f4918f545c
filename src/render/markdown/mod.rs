//! All the wording that GitHub shows.
//!
//! Text from tests, claims and agents enters only through [`escape`]. Each section has its own
//! allowance of bytes, so a long one cannot push out another, and their sum fits [`MOST_BYTES`].

mod comment;
pub mod escape;
mod page;
mod score;

pub use comment::{comment, verdict};

/// GitHub takes 65,535 bytes. The rest is room for a marker.
pub const MOST_BYTES: usize = 64_000;
