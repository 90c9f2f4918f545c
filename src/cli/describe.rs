//! `gap-loop schema` and `gap-loop completions`: gap-loop, described for editors and shells.

use anyhow::Result;
use clap::CommandFactory;

use super::{Cli, Exit, output::print};
use crate::store::schema::Schema;

pub fn schema(schema: Schema) -> Result<Exit> {
    print(&schema.text()).map(|()| Exit::Pass)
}

pub fn completions(shell: clap_complete::Shell) -> Result<Exit> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "gap-loop", &mut script);
    print(&String::from_utf8(script)?).map(|()| Exit::Pass)
}
