//! Compares a matrix with its base's, and a change with the rules.

pub mod strict;
