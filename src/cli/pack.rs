//! `gap-loop pack`.

use std::path::PathBuf;

use anyhow::Result;

use super::{Exit, Global};
use crate::{ceremony::pack, model::text::count};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Add a pack's claims as drafts, in a suite of their own
    Install {
        /// cli-contract, perf-slo, or a pack's folder
        pack: String,
        /// The new suite's name, if not the pack's
        #[arg(long, value_name = "NAME")]
        suite: Option<String>,
        /// Give one of the pack's settings a value
        #[arg(long, value_name = "NAME=VALUE", value_parser = setting)]
        set: Vec<(String, String)>,
    },
    /// Write a suite's script claims, probes and traps to a new folder, as a pack
    Export { suite: String, folder: PathBuf },
}

fn setting(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(name, value)| (name.to_owned(), value.to_owned())).ok_or("write it as NAME=VALUE")
}

pub fn run(command: Command, global: &Global) -> Result<Exit> {
    let project = global.project()?;
    global.format.confirm(match command {
        Command::Install { pack, suite, set } => {
            let (folder, drafts) = pack::install(&project, pack::open(&pack, &global.directory)?, suite, &set)?;
            format!("Added {} to {folder}. Read the probes, then run `gap-loop baseline`.", count(drafts, "draft"))
        }
        Command::Export { suite, folder } => {
            let drafts = pack::export(&project, &suite, &global.directory.join(&folder))?;
            format!("Wrote {} to {}.", count(drafts, "claim"), folder.display())
        }
    })
}
