//! The machine: processes, their confinement, and git.
