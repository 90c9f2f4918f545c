//! Plain `file:line:column: message` output, as compilers and many linters print it.

use std::io::BufRead;
use std::sync::LazyLock;

use regex::Regex;

use super::{Origin, pattern, push, unreadable};
use crate::host::process::plain;
use crate::model::reading::Finding;

static LINE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?x) ^ (?:vet:\ )? (?<path> [^\ \t:] [^:]*? )
          (?: : (?<line>[0-9]+) (?: :[0-9]+ ){0,3} (?: : | \ - )     # most tools, and tsc --pretty
            | \( (?<bracketed>[0-9]+) (?: ,[0-9]+ ){0,3} \) \ ?: )  # tsc
          \ + (?: (?<level> (?:fatal\ )?error | warning | note | info | help | hint ) (?: :\ + | \ + (?<code>[A-Z]+[0-9]+) :\ + ) )?
          (?<message> .+ ) $",
    )
});

/// Where a message names its rule: `F401 unused`, `unused [-Wunused]`, `unused (errcheck)`.
static RULES: LazyLock<[Regex; 3]> = LazyLock::new(|| {
    [
        r"^(?<rule>[A-Z]+[0-9]+):? +(?:\[\*\] )?(?<message>.*)$",
        r"^(?<message>.*?) +\[(?:(?:Error|Warning)/)?(?<rule>[-@A-Za-z][-+=,./@A-Za-z0-9_]+)\]$",
        r"^(?<message>.*?) +\((?<rule>[a-z][-a-z0-9]+|[A-Z]+[0-9]+)\)$",
    ]
    .map(pattern)
});

pub fn read(text: impl BufRead, origin: &mut Origin) -> Result<Vec<Finding>, String> {
    let mut findings = Vec::new();
    for line in text.lines() {
        let line = plain(&line.map_err(unreadable)?);
        for finding in line.lines().filter_map(|line| finding(line.trim_end(), origin)) {
            push(&mut findings, finding)?;
        }
    }
    Ok(findings)
}

fn finding(line: &str, origin: &mut Origin) -> Option<Finding> {
    let parts = LINE.captures(line)?;
    let part = |name| parts.name(name).map(|part| part.as_str());
    let level = part("level").map(|level| level.trim_start_matches("fatal "));
    // gcc indents the context that it gives for a template error.
    let context = line[..parts.name("message")?.start()].ends_with(":   ");
    if context || matches!(level, Some("note" | "info" | "help" | "hint")) {
        return None;
    }
    let place = origin.place(&parts["path"], part("line").or(part("bracketed"))?.parse().ok());
    // A time of day, or a sentence, can also have this shape.
    let extension = parts["path"].rsplit_once('.').is_some_and(|(_, end)| end.starts_with(char::is_alphabetic));
    let named_like_a_file = extension && !parts["path"].contains(' ');
    if !named_like_a_file && !origin.has_file(&place) {
        return None;
    }
    let message = &parts["message"];
    let named = RULES.iter().find_map(|rule| rule.captures(message));
    let (rule, message) = match (part("code"), &named) {
        (Some(code), _) => (code, message),
        (None, Some(named)) => (&named["rule"], &named["message"]),
        (None, None) => (level.unwrap_or("finding"), message),
    };
    // The same warning keeps its name whether or not it is fatal.
    let rule = rule.trim_start_matches("-Werror,").replace("-Werror=", "-W");
    let rule = origin.name(rule.trim_start_matches('-').trim_end_matches('='));
    Some(Finding { rule, place, message: origin.message(message), security: false })
}
