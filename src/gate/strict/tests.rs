//! The rules against small made-up changes.
