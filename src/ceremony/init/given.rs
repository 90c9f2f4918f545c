//! A suite that the user names: `NAME=COMMAND` or `NAME:FORMAT=COMMAND`.

use std::str::FromStr;

use serde::{Deserialize, de::IntoDeserializer};

use super::Suite;
use crate::{
    model::reading::Format,
    store::config::{NAME_HELP, is_name},
};

impl FromStr for Suite {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parts = text.split_once('=').filter(|(_, command)| !command.trim().is_empty());
        let (name, command) = parts.ok_or("write NAME=COMMAND, such as 'tests=make test'")?;
        let (name, format) = match name.split_once(':') {
            Some((name, format)) => {
                let format = Format::deserialize(format.to_lowercase().into_deserializer());
                (name, format.map_err(|error: serde::de::value::Error| error.to_string().replace("variant", "format"))?)
            }
            None => (name, guess(command)),
        };
        if !is_name(name) {
            return Err(format!("`{name}` is not a usable name; {NAME_HELP}"));
        }
        let mut suite = Self::new(name, "", format, command.trim());
        if format == Format::Exit {
            suite =
                suite.note("Only its exit status counts. With a report, each test or rule gets a claim of its own.");
            // make exits 2 whenever a recipe fails.
            suite.failing_codes = if command.trim().starts_with("make") { vec![1, 2] } else { Vec::new() };
        }
        Ok(suite)
    }
}

fn guess(command: &str) -> Format {
    const SIGNS: [(&[&str], Format); 7] = [
        (&["GAP_LOOP_REPORT", "sarif"], Format::Sarif),
        (&["GAP_LOOP_REPORT", "eslint", "json"], Format::Eslint),
        (&["GAP_LOOP_REPORT", "jest", "--json"], Format::Jest),
        (&["cargo", "--message-format"], Format::Cargo),
        (&["go test", "-json"], Format::Go),
        (&["cargo test"], Format::Libtest),
        (&["GAP_LOOP_REPORT"], Format::Junit),
    ];
    let found = SIGNS.iter().find(|(signs, _)| signs.iter().all(|sign| command.contains(sign)));
    found.map_or(Format::Exit, |(_, format)| *format)
}
