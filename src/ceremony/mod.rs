//! The doors into the ledger other than a cycle's promotion, and the checks on what is in it.

pub mod adjudicate;
pub mod baseline;
pub mod claimify;
pub mod demo;
mod discover;
pub mod doctor;
pub mod drill;
pub mod init;
pub mod pack;
pub mod reconcile;
pub mod recurve;
pub mod replay;
