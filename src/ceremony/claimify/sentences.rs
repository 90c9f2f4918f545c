//! Splits Markdown or plain text into sentences, each with the line on which it starts.

use std::sync::LazyLock;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use regex::{Regex, RegexSet};

use crate::model::wording;

pub struct Sentence {
    pub text: String,
    pub line: usize,
    pub form: Form,
    pub section: Section,
    /// The nearest above it.
    pub heading: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Prose,
    /// In a list or a table.
    Item,
    /// A task that is not ticked.
    Task,
}

/// What the headings above a sentence say of it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Section {
    Plain,
    /// Such as "Overview", or all before the first subheading.
    Opening,
    /// Such as "Requirements".
    Wanted,
    /// Such as "Non-goals".
    Aside,
}

const ABBREVIATIONS: [&str; 5] = ["e.g.", "i.e.", "vs.", "cf.", "approx."];

const HEADINGS: [(Section, &str); 3] = [
    (Section::Opening, "overview|introduction|summary|about|purpose|context|why|problem"),
    (
        Section::Wanted,
        r"(?:[\w-]+ )?requirements|acceptance(?: criteria)?|(?:definition of )?done(?: when)?|expected(?: \w+)?",
    ),
    (
        Section::Aside,
        "non.?goals?|out.of.scope|not in scope|later|future(?: work)?|background|motivation|licen[cs]e|contributing|credits|\
         acknowledge?ments?|references|see also|(?:table of )?contents|(?:actual|current) behaviou?r|steps to reproduce",
    ),
];

impl Section {
    fn under(heading: &str) -> Self {
        static PATTERNS: LazyLock<RegexSet> = LazyLock::new(|| {
            RegexSet::new(HEADINGS.map(|(_, words)| format!(r"(?i)^[\W\d]*(?:{words})\W*$")))
                .expect("the patterns are valid")
        });
        PATTERNS.matches(heading).iter().next().map_or(Self::Plain, |at| HEADINGS[at].0)
    }
}

#[derive(Default)]
struct Reader {
    done: Vec<Sentence>,
    text: String,
    line: usize,
    /// The headings above, with their levels.
    headings: Vec<(usize, String)>,
    /// For each list or table that is open, the words that lead into it.
    leads: Vec<String>,
    /// Whether the last sentence ends in a colon, and nothing has come since.
    may_lead: bool,
    is_task: bool,
    has_subheading: bool,
}

/// Code blocks, HTML and headings hold no sentences.
pub fn split(text: &str) -> Vec<Sentence> {
    let text = &as_markdown(text);
    let ends: Vec<_> = text.match_indices('\n').map(|(at, _)| at).collect();
    let options = Options::ENABLE_TASKLISTS | Options::ENABLE_TABLES | Options::ENABLE_YAML_STYLE_METADATA_BLOCKS;
    let (mut reader, mut is_mute, mut is_heading) = (Reader::default(), false, false);
    for (event, span) in Parser::new_ext(text, options).into_offset_iter() {
        let line = ends.partition_point(|&at| at < span.start) + 1;
        match event {
            Event::Start(Tag::CodeBlock(_) | Tag::MetadataBlock(_) | Tag::Image { .. } | Tag::TableHead) => {
                (is_mute, reader.may_lead) = (true, false);
            }
            Event::End(TagEnd::CodeBlock | TagEnd::MetadataBlock(_) | TagEnd::Image | TagEnd::TableHead) => {
                is_mute = false
            }
            _ if is_mute => {}
            Event::Start(Tag::Heading { .. }) => {
                reader.end();
                (is_heading, reader.may_lead) = (true, false);
            }
            Event::End(TagEnd::Heading(level)) => {
                reader.add_heading(level as usize);
                is_heading = false;
            }
            Event::Text(words) if is_heading => reader.text += &words,
            Event::Text(words) => words.split_inclusive(' ').for_each(|word| reader.add(word, line)),
            Event::Code(code) => reader.add(&format!("`{code}`"), line),
            // Such as the `<file>` of a usage line.
            Event::InlineHtml(html) if !html.starts_with("<!--") => reader.add(&html, line),
            Event::SoftBreak | Event::HardBreak => reader.add(" ", line),
            Event::Start(Tag::TableCell) if !reader.text.trim().is_empty() => reader.text += " | ",
            Event::TaskListMarker(is_ticked) => reader.is_task = !is_ticked,
            Event::Start(Tag::List(_) | Tag::Table(_)) => reader.open_list(),
            Event::End(TagEnd::List(_) | TagEnd::Table) => (_, reader.may_lead) = (reader.leads.pop(), false),
            Event::End(TagEnd::Item) => {
                reader.end();
                reader.is_task = false;
            }
            Event::End(TagEnd::Paragraph | TagEnd::TableRow) => reader.end(),
            _ => {}
        }
    }
    reader.done
}

/// What word processors and old editors write for line ends, spaces and bullets.
fn as_markdown(text: &str) -> String {
    static BULLET: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?m)^([ \t]*)[•◦▪‣·–][ \t]+").expect("the pattern is valid"));
    let text = text.replace("\r\n", "\n").replace('\r', "\n").replace(['\u{a0}', '\u{202f}'], " ");
    BULLET.replace_all(&text, "$1- ").into_owned()
}

impl Reader {
    fn add(&mut self, word: &str, line: usize) {
        if self.text.trim_end().is_empty() {
            self.line = line;
        }
        self.text += word;
        let so_far = self.text.trim_end();
        let is_abbreviation = ABBREVIATIONS.iter().any(|short| so_far.ends_with(short));
        if word.ends_with(' ') && so_far.ends_with(['.', '!', '?']) && !is_abbreviation {
            self.end();
        }
    }

    fn add_heading(&mut self, level: usize) {
        if level > 1 && !std::mem::replace(&mut self.has_subheading, true) {
            self.done.iter_mut().for_each(|sentence| sentence.section = sentence.section.max(Section::Opening));
        }
        self.headings.retain(|(above, _)| *above < level);
        self.headings.push((level, std::mem::take(&mut self.text)));
    }

    /// "It must read:" is no requirement, and nor is its item "CSV". Together they are one.
    fn open_list(&mut self) {
        self.end();
        let lead = std::mem::take(&mut self.may_lead).then(|| self.done.pop()).flatten();
        self.leads.push(lead.map(|lead| lead.text).unwrap_or_default());
    }

    fn end(&mut self) {
        let text = std::mem::take(&mut self.text).trim().to_owned();
        if !text.contains(char::is_alphanumeric) {
            return;
        }
        self.may_lead = text.ends_with(':');
        let above = self.headings.iter().map(|(_, heading)| Section::under(heading));
        let section = above.chain(self.leads.iter().map(|lead| Section::under(lead))).max().unwrap_or(Section::Plain);
        let lead =
            self.leads.last().filter(|lead| Section::under(lead) == Section::Plain && wording::could_require(lead));
        let form = match (self.is_task, self.leads.is_empty()) {
            (true, _) => Form::Task,
            (_, false) => Form::Item,
            _ => Form::Prose,
        };
        let text = lead.map_or_else(|| text.clone(), |lead| format!("{lead} {text}"));
        let heading = self.headings.last().map(|(_, heading)| heading.clone()).unwrap_or_default();
        self.done.push(Sentence { text, line: self.line, form, section, heading });
    }
}
