//! Drafts and the questions on them, for a terminal.

use super::terminal::{MOST, plain};
use crate::model::{
    report::Report,
    spec::{Admission, DraftRow},
    text::count,
};

/// What `claimify` made of its sources.
pub fn admission(report: &Report) -> String {
    let Some(verdict) = report.admission else { return String::new() };
    let questions = report.drafts.iter().filter(|draft| draft.question.is_some()).count();
    let tally = format!("{}, {}", count(report.drafts.len(), "draft"), count(questions, "question"));
    let notes: String = report.notes.iter().map(|note| plain(note) + "\n").collect();
    let next = match verdict {
        Admission::Admit if report.drafts.is_empty() => "A claim covers each requirement.",
        Admission::Admit => {
            "Commit the drafts, and a cycle has their probes written. Or write those, and run `gap-loop baseline`."
        }
        Admission::RefuseAndInterview => {
            "Answer with `gap-loop adjudicate ID --decide \"...\"`, or make the sentence clear and run this again."
        }
        Admission::RefuseNotGateable => {
            "Nothing was written. Say what the product must do, in words that a check could fail."
        }
    };
    format!("{verdict}: {tally}\n{}\n{notes}{next}\n", list(&report.drafts))
}

/// Those with a question come first.
pub fn list(drafts: &[DraftRow]) -> String {
    let mut drafts = Vec::from_iter(drafts);
    drafts.sort_by_key(|draft| draft.question.is_none());
    let mut text = if drafts.is_empty() { String::new() } else { "\nRequirements that no claim covers\n".to_owned() };
    for DraftRow { id, title, source, waits_for, question } in drafts.iter().take(MOST) {
        let source = source.as_ref().map(|source| format!("{}; ", plain(source))).unwrap_or_default();
        text += &format!("  {}  {} ({source}{waits_for})\n", plain(id.as_str()), plain(title));
        text.extend(question.iter().map(|question| format!("    {}\n", plain(question))));
    }
    if drafts.len() > MOST {
        text += &format!("  and {} more, which --format json lists\n", drafts.len() - MOST);
    }
    text
}
