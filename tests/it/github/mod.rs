//! `gap-loop action` and `gap-loop publish` against the fake GitHub, each run in a fresh shallow clone.

mod act;
mod agents;
mod auto_merge;
mod client;
mod commands;
mod converge;
mod elsewhere;
mod gate;
mod handover;
mod manifest;
mod matrix;
mod scene;
mod simulation;
mod specs;
mod staging;
mod stopping;
mod text;
mod tickets;
