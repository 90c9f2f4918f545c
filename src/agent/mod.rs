//! Agents: who they are, what they are told, and the calls that run them.
//!
//! To call one: prepare a [`Site`](crate::probe::site::Site), [`Seat::take`] it, and [`Seat::call`].

mod answer;
pub mod brief;
mod events;
pub mod install;
mod preset;
mod seat;
mod trouble;

pub use self::{
    answer::Answer,
    preset::Preset,
    seat::{Reply, Request, Seat},
    trouble::{Cause, Outage, Trouble},
};
