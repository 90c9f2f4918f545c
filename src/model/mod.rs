//! The values that every other part exchanges. Nothing here does I/O.

pub mod approval;
pub mod change;
pub mod check;
pub mod claim;
pub mod condition;
pub mod controller;
pub mod decision;
pub mod goal;
pub mod ids;
pub mod matrix;
pub mod objection;
pub mod reading;
pub mod record;
pub mod report;
pub mod role;
pub mod rule;
pub mod score;
pub mod sentinel;
pub mod share;
pub mod spec;
pub mod text;
pub mod verdict;
pub mod wording;
