//! Agents: who they are, what they are told, and the calls that run them.
//!
//! To call one: prepare a [`Site`](crate::probe::site::Site), [`Seat::take`] it, and [`Seat::call`].

mod answer;
pub mod brief;
pub mod drafting;
mod events;
pub mod install;
pub mod opinion;
mod preset;
pub mod roster;
pub mod ruling;
mod seat;
pub mod skills;
mod trouble;
pub mod word;

pub use self::{
    answer::Answer,
    preset::Preset,
    seat::{Reply, Request, Seat},
    trouble::{Cause, Outage, Trouble},
};
