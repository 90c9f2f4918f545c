//! Agents: the briefs that they get, and the calls that run them.

pub mod brief;
pub mod call;
