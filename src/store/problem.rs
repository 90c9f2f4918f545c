//! Faults in what the user wrote or asked for, as opposed to failures of gap-loop. They exit 2.

use std::fmt;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use serde::Serialize;

use crate::model::text::clip;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Problem {
    pub message: String,
    pub file: Option<String>,
    pub line: Option<usize>,
    pub help: Option<String>,
    /// The text of that line, and the column at fault in it, from 0.
    #[serde(skip)]
    pub(super) snippet: Option<(String, usize)>,
}

impl Problem {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), file: None, line: None, help: None, snippet: None }
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    pub fn in_file(mut self, file: &str) -> Self {
        self.file = Some(file.to_owned());
        self
    }

    /// Offers the nearest of the known names as help, or else lists them.
    pub fn suggest<'a>(self, given: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        let known: Vec<_> = known.into_iter().collect();
        let distance = |name: &&str| strsim::damerau_levenshtein(&given.to_lowercase(), &name.to_lowercase());
        match known.iter().copied().min_by_key(distance) {
            Some(name) if distance(&name) <= given.len().div_ceil(2) => self.help(format!("did you mean `{name}`?")),
            Some(_) => self.help(format!("known here: {}", crate::model::text::some_of(known, 30))),
            None => self,
        }
    }

    pub fn as_warning(&self) -> String {
        self.render(Level::WARNING)
    }

    fn render(&self, level: Level<'static>) -> String {
        let (title, text);
        let mut group = match (&self.file, self.line, &self.snippet) {
            (Some(file), Some(line), Some((source, column))) => {
                text = clip(source, 400);
                let start = text.char_indices().nth(*column).map_or(0, |(at, _)| at);
                let length = text[start..].find([' ', ':', ',', '}', ']']).unwrap_or(text.len() - start);
                let mark = AnnotationKind::Primary.span(start..start + length);
                level
                    .primary_title(&self.message)
                    .element(Snippet::source(&text).line_start(line).path(file).annotation(mark))
            }
            (file, ..) => {
                title = file.as_ref().map_or_else(|| self.message.clone(), |file| format!("{file}: {}", self.message));
                Group::with_title(level.primary_title(&title))
            }
        };
        if let Some(help) = &self.help {
            group = group.element(Level::HELP.message(help));
        }
        Renderer::plain().render(&[group])
    }
}

/// One problem or more.
#[derive(Debug)]
pub struct Invalid(pub Vec<Problem>);

impl Invalid {
    pub fn unless_empty(problems: Vec<Problem>) -> Result<(), Self> {
        if problems.is_empty() { Ok(()) } else { Err(Self(problems)) }
    }
}

impl fmt::Display for Invalid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 20;
        let mut parts: Vec<_> = self.0.iter().take(SHOWN).map(|problem| problem.render(Level::ERROR)).collect();
        if self.0.len() > SHOWN {
            parts.push(format!("and {} more", self.0.len() - SHOWN));
        }
        f.write_str(&parts.join("\n\n"))
    }
}

impl std::error::Error for Invalid {}

impl From<Problem> for anyhow::Error {
    fn from(problem: Problem) -> Self {
        Invalid(vec![problem]).into()
    }
}
