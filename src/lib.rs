//! gap-loop turns a backlog into claims, lets agents work on them, and lets only measurement
//! decide what is done. Each module imports only those after it in `docs/architecture.md`.

pub mod agent;
pub mod ceremony;
pub mod cli;
pub mod cycle;
pub mod gate;
pub mod github;
pub mod host;
pub mod model;
pub mod probe;
pub mod publish;
pub mod render;
pub mod store;
