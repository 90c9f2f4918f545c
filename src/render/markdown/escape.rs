//! Makes text stay text: no markup, HTML, mention, reference, closing keyword or forged marker.

use crate::model::text::{clip, one_line};

/// Invisible, and enough to stop GitHub from recognising a mention, a reference or an address,
/// and gap-loop from recognising a command that someone copies.
const BREAK: char = '\u{200b}';

/// One line of prose, of at most `bytes` before escaping. Safe in a list, a heading or a table.
pub fn text(raw: &str, bytes: usize) -> String {
    let line = inert(raw, bytes);
    let mut out = String::with_capacity(line.len());
    let mut only_digits = true;
    for (at, c) in line.char_indices() {
        match c {
            '<' => out.push_str("&lt;"),
            '>' => out.push_str("&gt;"),
            '&' => out.push_str("&amp;"),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' => out.extend(['\\', c]),
            // At the start of a line these would open a heading or a list.
            '#' | '-' | '+' | '=' if at == 0 => out.extend(['\\', c]),
            '.' | ')' if only_digits && at > 0 => out.extend(['\\', c]),
            _ => out.push(c),
        }
        only_digits &= c.is_ascii_digit();
    }
    out
}

/// One line for where Markdown is not rendered, such as a title. A title becomes a commit's
/// subject when a pull request is squashed, and there a closing keyword would act.
pub fn inert(raw: &str, bytes: usize) -> String {
    let line = clip(&one_line(&visible(raw)), bytes);
    let mut out = String::with_capacity(line.len());
    for (at, c) in line.char_indices() {
        let (before, after) = (&line.as_bytes()[..at], &line[at + c.len_utf8()..]);
        let follows = |word: &[u8]| before[before.len().saturating_sub(word.len())..].eq_ignore_ascii_case(word);
        let live = match c {
            '@' => after.starts_with(|c: char| !c.is_whitespace()),
            '#' => after.starts_with(|c: char| c.is_ascii_digit() || c == '['),
            '-' => follows(b"gh") && after.starts_with(|c: char| c.is_ascii_digit()),
            ':' => after.starts_with("//"),
            '/' => after.get(..8).is_some_and(|word| word.eq_ignore_ascii_case("gap-loop")),
            '.' => follows(b"www"),
            _ => false,
        };
        out.push(c);
        out.extend(live.then_some(BREAK));
    }
    out
}

/// A name, such as a path or a claim's id. Safe in a table.
pub fn code(raw: impl ToString) -> String {
    let line = clip(&one_line(&visible(&raw.to_string())), 200).replace('`', "'").replace('|', "¦");
    if line.is_empty() { String::new() } else { format!("`{}`", unmarked(&line)) }
}

/// A fenced block that nothing inside can close, with at most `bytes` of content.
pub fn block(language: &str, raw: &str, bytes: usize) -> String {
    let content = clip(unmarked(&visible(raw)).trim_end(), bytes);
    let longest = |mark: char| content.split(|c| c != mark).map(str::len).max().unwrap_or(0);
    let mark = if longest('`') <= longest('~').max(2) { '`' } else { '~' };
    let fence = mark.to_string().repeat(longest(mark).max(2) + 1);
    format!("{fence}{language}\n{content}\n{fence}")
}

fn unmarked(text: &str) -> String {
    text.replace("<!--", &format!("<{BREAK}!--")).replace("##[", &format!("##{BREAK}["))
}

/// Drops colour codes, and spells out the characters that could make a diff read as what it is not.
fn visible(raw: &str) -> String {
    let mut out = String::with_capacity(raw.len());
    let mut rest = raw;
    while let Some(c) = rest.chars().next() {
        rest = &rest[c.len_utf8()..];
        let colour = || rest.strip_prefix('[')?.trim_start_matches(|c| matches!(c, '0'..='9' | ';')).strip_prefix('m');
        match c {
            '\x1b' if let Some(after) = colour() => rest = after,
            '\r' if rest.starts_with('\n') => {}
            '\n' | '\t' => out.push(c),
            '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => out.extend(c.escape_unicode()),
            _ if c.is_control() => out.extend(c.escape_default()),
            _ => out.push(c),
        }
    }
    out
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};
    use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

    use super::*;

    const PIECES: [&str; 24] = [
        "`", "```", "~~~", "\n", "\r", "|", "\\", "*", "_", "<b>", "<!--", "[a](b)", "![", "#", "1", ".", " ", "-",
        "@a", "&amp;", "é", ">", "$", "\x1b[1m",
    ];

    fn hostile() -> impl Strategy<Value = String> {
        proptest::collection::vec(proptest::sample::select(&PIECES[..]), 0..12).prop_map(|pieces| pieces.concat())
    }

    fn parse(markdown: &str) -> Vec<Event<'_>> {
        Parser::new_ext(markdown, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_MATH)
            .collect()
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn escaped_text_renders_as_itself_and_nothing_else(raw in hostile()) {
            let mut shown = String::new();
            for event in parse(&text(&raw, 500)) {
                match event {
                    Event::Text(piece) => shown.push_str(&piece),
                    Event::Start(Tag::Paragraph) | Event::End(TagEnd::Paragraph) => {}
                    other => prop_assert!(false, "{other:?}"),
                }
            }
            prop_assert_eq!(shown, inert(&raw, 500));
        }

        #[test]
        fn nothing_closes_a_block_early(raw in hostile()) {
            let markdown = format!("{}\n\nafter", block("text", &raw, 500));
            let events = parse(&markdown);
            let end = events.iter().position(|event| matches!(event, Event::End(TagEnd::CodeBlock))).unwrap();
            prop_assert_eq!(&events[end + 1..], parse("after"));
        }
    }

    #[test]
    fn mentions_references_and_addresses_are_broken() {
        let shown = inert("@team fixes #1, GH-2 and https://example.com/o/r/issues/3", 200);
        assert_eq!(shown.replace(BREAK, "^"), "@^team fixes #^1, GH-^2 and https:^//example.com/o/r/issues/3");
    }
}
