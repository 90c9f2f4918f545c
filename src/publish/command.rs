//! Reads `/gap-loop` commands out of a comment, as Markdown, so that a quoted one does nothing.

use pulldown_cmark::{Event, Parser, Tag};

use crate::model::{
    decision::Order,
    ids::{ClaimId, Digest},
    text::clip,
};

const PREFIX: &str = "/gap-loop";
const MOST: usize = 50;
/// HTML whose content GitHub shows as quoted or as code, or folds away.
const CONTAINERS: [&str; 4] = ["blockquote", "pre", "code", "details"];

#[derive(Clone, Debug, PartialEq)]
pub enum Command {
    Order(Order),
    Status,
    Help,
    /// The word that was typed: no command, or one with the wrong arguments.
    Mistyped(String),
}

/// A command is a line of a plain paragraph that starts with `/gap-loop`.
pub fn parse(body: &str) -> Vec<Command> {
    let body = body.trim_start_matches('\u{feff}');
    let mut commands = Vec::new();
    let (mut depth, mut open_html, mut at_line_start) = (0_usize, 0_usize, false);
    for (event, range) in Parser::new(body).into_offset_iter() {
        let starts_line = std::mem::take(&mut at_line_start);
        match event {
            Event::Start(tag) => {
                depth += 1;
                at_line_start = tag == Tag::Paragraph;
            }
            Event::End(_) => depth -= 1,
            Event::SoftBreak | Event::HardBreak => at_line_start = true,
            Event::Html(html) | Event::InlineHtml(html) => {
                let html = html.to_lowercase();
                let count =
                    |start: &str| CONTAINERS.iter().map(|name| html.matches(&format!("{start}{name}")).count()).sum();
                open_html = open_html.saturating_add(count("<")).saturating_sub(count("</"));
            }
            Event::Text(_) if starts_line && depth == 1 && open_html == 0 && commands.len() < MOST => {
                commands.extend(line(body[range.start..].lines().next().unwrap_or_default()));
            }
            _ => {}
        }
    }
    commands
}

fn line(text: &str) -> Option<Command> {
    let (prefix, rest) = first_word(text);
    if !prefix.eq_ignore_ascii_case(PREFIX) {
        return None;
    }
    let (name, rest) = first_word(rest);
    let (subject, rest) = first_word(rest);
    let (name, subject) = (name.to_lowercase(), subject.trim_matches('`'));
    let (claim, words) = (ClaimId::new(subject), clip(rest, 2_000));
    // The commands that we offer for pasting end in these.
    let has_words = !matches!(rest, "" | "REASON" | "ANSWER");
    Some(Command::Order(match (name.as_str(), Digest::parse(subject)) {
        ("help" | "", _) => return Some(Command::Help),
        ("status", _) => return Some(Command::Status),
        ("resume", _) => Order::Resume,
        ("approve", Some(digest)) => Order::Approve { digest },
        ("reject", Some(digest)) => Order::Reject { digest },
        ("defer", _) if has_words => Order::Defer { claim, reason: words },
        ("accept", _) if has_words => Order::Accept { claim, reason: words },
        ("decide", _) if has_words => Order::Decide { claim, answer: words },
        ("park", _) if has_words => Order::Park { claim, reason: words },
        ("retry", _) if !subject.is_empty() => Order::Retry { claim },
        ("drop", _) if !subject.is_empty() => Order::Drop { claim },
        _ => return Some(Command::Mistyped(name)),
    }))
}

fn first_word(text: &str) -> (&str, &str) {
    text.trim().split_once(char::is_whitespace).map_or((text.trim(), ""), |(word, rest)| (word, rest.trim()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::render::markdown::reply::COMMANDS;

    #[test]
    fn a_command_that_is_quoted_hidden_or_shown_as_code_does_nothing() {
        for body in [
            "> /gap-loop help",
            "> said\n/gap-loop help",
            "```\n/gap-loop help\n```",
            "    /gap-loop help",
            "`/gap-loop help`",
            "`a\n/gap-loop help\nb`",
            "- /gap-loop help",
            "try /gap-loop help",
            "/gap-loopy help",
            "<!--\n\n/gap-loop help\n\n-->",
            "<blockquote>\n\n/gap-loop help\n\n</blockquote>",
            "a <code>\n/gap-loop help\n</code>",
        ] {
            assert_eq!(parse(body), [], "{body}");
        }
    }

    #[test]
    fn a_comment_may_hold_several_among_its_prose() {
        let claim = ClaimId::new("a_b*c");
        assert_eq!(
            parse("Thanks.\r\n/gap-loop Defer `a_b*c`  not *now*\r\n\r\n> no\r\n\r\n /gap-loop approve 12\r\n"),
            [Command::Order(Order::Defer { claim, reason: "not *now*".into() }), Command::Mistyped("approve".into())]
        );
    }

    #[test]
    fn each_command_works_as_help_shows_it_once_its_blanks_are_filled() {
        for (name, arguments, _) in COMMANDS {
            let filled = arguments.replace("DIGEST", &"a".repeat(Digest::LENGTH)).to_lowercase();
            assert!(!matches!(parse(&format!("/gap-loop {name} {filled}"))[0], Command::Mistyped(_)), "{name}");
        }
        assert_eq!(parse("/gap-loop decide a ANSWER"), [Command::Mistyped("decide".into())]);
    }
}
