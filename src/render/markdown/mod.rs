//! All the wording that GitHub shows.
//!
//! Text from tests, claims and agents enters only through [`escape`]. Each section has its own
//! allowance of bytes, so a long one cannot push out another, and their sum fits [`MOST_BYTES`].

pub mod check;
mod comment;
mod convergence;
pub mod dashboard;
pub mod escape;
mod page;
pub mod pull;
pub mod reply;
mod score;
pub mod ticket;

pub use comment::{comment, verdict};
pub use convergence::convergence;

/// GitHub takes 65,535 bytes. The rest is room for a marker.
pub const MOST_BYTES: usize = 64_000;

/// An issue's or a pull request's text.
pub struct Post {
    pub title: String,
    pub body: String,
}
