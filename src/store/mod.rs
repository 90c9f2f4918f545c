//! What gap-loop reads and keeps: config, ledger, prose, the state branch, receipts and the outbox.

pub mod address;
pub mod agents;
pub mod amend;
pub mod branch;
pub mod config;
pub mod config_edit;
pub mod drafts;
pub mod fixes;
pub mod ledger;
pub mod outbox;
pub mod overrides;
mod patch;
pub mod problem;
pub mod project;
pub mod prose;
pub mod receipts;
pub mod recurve;
pub mod review;
pub mod rules;
pub mod runs;
pub mod schema;
pub mod source;
pub mod state;
pub mod stopping;
pub mod validate;
mod yaml;

pub const STAGING_BRANCH: &str = "gap-loop/staging";
pub const STATE_BRANCH: &str = "gap-loop/state";
