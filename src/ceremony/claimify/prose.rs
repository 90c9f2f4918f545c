//! Which sentences count as requirements, for each kind of text.

use std::{collections::HashMap, path::Path};

use anyhow::Result;

use super::sentences::{Form, Section, Sentence, split};
use crate::{
    host::secrets::redact,
    model::{
        ids::Digest,
        spec::{Requirement, Spec},
        text::{clip, count},
        wording,
    },
    store::{
        problem::Problem,
        source::{Files, join},
    },
};

const MOST_PROMISES: usize = 40;
const MOST_IN_AN_ISSUE: usize = 50;
const MOST_CONTEXT_BYTES: usize = 4000;

pub(super) fn with_context(sentence: &str, at: impl ToString, context: &str) -> Requirement {
    let context = Some(clip(redact(context).trim(), MOST_CONTEXT_BYTES)).filter(|context| !context.is_empty());
    Requirement { context, ..Requirement::new(&redact(sentence), at) }
}

/// A spec. To miss a requirement is the worse mistake, so only its opening is read for background, and that is named.
pub fn document(name: &str, text: &str) -> Spec {
    let is_plainly_meant =
        |it: &Sentence| it.form != Form::Prose || it.section == Section::Wanted || wording::could_require(&it.text);
    let mut sentences = split(&redact(text));
    sentences.retain(|it| it.section != Section::Aside);
    let is_spec = sentences.iter().any(is_plainly_meant);
    let (mut spec, mut first_under) = (Spec { name: name.to_owned(), ..Spec::default() }, HashMap::new());
    for it in &sentences {
        if !is_plainly_meant(it) && (!is_spec || it.section == Section::Opening || it.text.ends_with(':')) {
            spec.notes.push(format!("{name}:{} is taken for background: {}", it.line, clip(&it.text, 200)));
            continue;
        }
        let one = Requirement::new(&it.text, it.line);
        let is_about_another = *first_under.entry(one.id.clone()).or_insert(&it.heading) != &it.heading;
        spec.requirements.push(if is_about_another { one.about(&it.heading) } else { one });
    }
    spec
}

/// A goal in a few words, of which every sentence is meant.
pub fn text(text: &str) -> Spec {
    let text = redact(text);
    let name = format!("text-{}", &Digest::of([text.as_ref()]).as_str()[..6]);
    let requirements = split(&text).iter().zip(1..).map(|(it, at)| Requirement::new(&it.text, at)).collect();
    Spec { name, requirements, notes: Vec::new() }
}

/// An issue mostly tells what is wrong, which is not wanted. If it demands nothing in so many words, its title stands for it.
pub fn issue(name: &str, title: &str, body: &str) -> Spec {
    let context = format!("{title}\n\n{}", body.replace("\r\n", "\n"));
    let is_wanted = |it: &Sentence| match it.section {
        // What an issue form writes for a field that was left empty.
        _ if it.text == "No response" => false,
        Section::Plain | Section::Opening => it.form == Form::Task || wording::is_demand(&it.text),
        Section::Wanted => true,
        Section::Aside => false,
    };
    let wanted: Vec<_> = split(&redact(body)).into_iter().filter(is_wanted).collect();
    let whole = with_context(&format!("Resolved: {title}"), "title", &context);
    let requirements = match wanted.len() {
        0 => vec![whole],
        1..=MOST_IN_AN_ISSUE => {
            let one = |it: &Sentence| Requirement {
                context: whole.context.clone(),
                ..Requirement::new(&it.text, it.line).about(&redact(title))
            };
            wanted.iter().map(one).collect()
        }
        many => vec![Requirement {
            question: Some(format!("It has {many} requirements. Which one is to be met?")),
            ..whole
        }],
    };
    Spec { name: name.to_owned(), requirements, notes: Vec::new() }
}

/// What the README promises plainly. Nobody wrote it as a spec, so nobody is asked about the rest.
pub fn readme(root: &Path, prefix: &str) -> Result<Spec> {
    let folder = std::fs::read_dir(root.join(prefix))?;
    let names = folder.flatten().map(|entry| entry.file_name().to_string_lossy().into_owned());
    let is_readme = |name: &String| {
        matches!(name.to_lowercase().strip_prefix("readme"), Some("" | ".md" | ".markdown" | ".rst" | ".txt"))
    };
    let path = names.filter(is_readme).min().and_then(|name| join(prefix, &name));
    let source = path.map(|path| Files::Disk(root).read(&path)).transpose()?.flatten();
    let source = source.ok_or_else(|| Problem::new("there is no README to take promises from"))?;
    let is_advice = |text: &str| text.split(|c: char| !c.is_alphabetic()).any(|word| word.eq_ignore_ascii_case("you"));
    let is_promise =
        |it: &Sentence| it.section < Section::Wanted && wording::is_promise(&it.text) && !is_advice(&it.text);
    let promises =
        split(&redact(&source.text)).into_iter().filter(is_promise).map(|it| Requirement::new(&it.text, it.line));
    let mut requirements: Vec<_> = promises.filter(|it| it.question.is_none() && !it.text.ends_with(':')).collect();
    let left = requirements.split_off(requirements.len().min(MOST_PROMISES)).len();
    let note =
        format!("{} has {} beyond these. `gap-loop claimify` takes a whole file.", source.path, count(left, "promise"));
    Ok(Spec { name: source.path, requirements, notes: Vec::from_iter((left > 0).then_some(note)) })
}
