//! A change may move a suppression or narrow it, but not add or widen one.

use std::collections::BTreeSet;

use super::{
    pattern, skips,
    source::{Bag, Language, Pair, Source},
};
use crate::model::{objection::Objection, rule::Rule, text::clip};

struct Marker {
    /// The directive and how far it reaches, such as `noqa` or `allow on mod`.
    kind: String,
    /// The rules that it silences. Empty for all of them.
    rules: BTreeSet<String>,
    line: u32,
    /// The code that it is attached to.
    subject: String,
}

pub fn check(pairs: &[Pair], is_linted: bool) -> Vec<Objection> {
    let of = |source: &Option<Source>| source.as_ref().map(|source| markers(source, is_linted)).unwrap_or_default();
    let mut sides: Vec<_> = pairs.iter().map(|pair| (of(&pair.before), of(&pair.after))).collect();
    // A marker that is still on the same code is not new, whichever file the two are in now.
    let identity = |marker: &Marker| (marker.kind.clone(), marker.rules.clone(), marker.subject.clone());
    for side in &mut sides {
        cancel(std::slice::from_mut(side), identity);
    }
    cancel(&mut sides, identity);

    let mut objections = Vec::new();
    for (pair, (removed, added)) in pairs.iter().zip(&sides) {
        let Some(after) = &pair.after else { continue };
        let object = |message: String, line| {
            Objection::new(Rule::Suppression, message).at(after.path, line).lifted_by([pair.new.edit()])
        };
        for marker in uncovered(removed, added) {
            let shown = clip(after.text[after.line(marker.line)].trim(), 120);
            objections.push(object(format!("adds or widens a suppression: {shown}"), Some(marker.line)));
        }
        if pair
            .before
            .as_ref()
            .is_some_and(|before| is_linted && unclosed(after) > unclosed(before) && closers(after) < closers(before))
        {
            objections.push(object("removes the end of a suppressed region".to_owned(), None));
        }
    }
    objections
}

/// Drops each removed marker together with an added one that has the same key.
fn cancel<K: std::hash::Hash + Eq>(sides: &mut [(Vec<Marker>, Vec<Marker>)], key: impl Fn(&Marker) -> K) {
    let mut removed: Bag<_> = sides.iter().flat_map(|side| &side.0).map(&key).collect();
    let mut added: Bag<_> = sides.iter().flat_map(|side| &side.1).map(&key).collect();
    for side in sides {
        side.0.retain(|marker| !added.take(&key(marker)));
        side.1.retain(|marker| !removed.take(&key(marker)));
    }
}

/// The added markers that silence more than those removed from the same file did.
fn uncovered<'a>(removed: &[Marker], added: &'a [Marker]) -> Vec<&'a Marker> {
    fn parts(marker: &Marker) -> Vec<(String, Option<String>)> {
        let mut parts: Vec<_> = marker.rules.iter().map(|rule| (marker.kind.clone(), Some(rule.clone()))).collect();
        parts.extend(marker.rules.is_empty().then(|| (marker.kind.clone(), None)));
        parts
    }
    let mut spare: Bag<_> = removed.iter().flat_map(parts).collect();
    let mut is_covered =
        |marker: &Marker| parts(marker).iter().all(|part| spare.take(part)) || spare.take(&(marker.kind.clone(), None));
    added.iter().filter(|marker| !is_covered(marker)).collect()
}

fn markers(source: &Source, is_linted: bool) -> Vec<Marker> {
    let marker = |kind: String, rules: &str, at: usize| {
        let line = source.line_at(at);
        let rules = pattern!(r"[\w@][\w@/:.-]*").find_iter(rules).map(|rule| rule.as_str().to_owned()).collect();
        let near = (line..line + 3).map(|number| source.line(number));
        // Bounded, so that a minified file full of markers costs no more than any other.
        let mut subjects = near
            .map(|range| source.tokens(range.start..source.text.floor_char_boundary(range.end.min(range.start + 400))));
        Marker { kind, rules, line, subject: subjects.find(|code| !code.is_empty()).unwrap_or_default() }
    };
    let mut markers: Vec<_> =
        skips::find(source).into_iter().map(|skip| marker(skip.name, "", skip.extent.start)).collect();
    if !is_linted {
        return markers;
    }
    for comment in &source.comments {
        let text = &source.text[comment.clone()];
        let is_alone = || source.code[source.line(source.line_at(comment.start))].trim().is_empty();
        for found in directives().iter().flat_map(|directive| directive.captures_iter(text)) {
            let mut kind = found["kind"].to_lowercase().replace(char::is_whitespace, "");
            // On a line of their own, these reach over a block or the whole file.
            if pattern!(r"^(pylint|type:|nolint|rubocop)").is_match(&kind) && is_alone() {
                kind += " on a block";
            }
            markers.push(marker(kind, found.name("rules").map_or("", |rules| rules.as_str()), comment.start));
        }
    }
    let attribute = match source.language {
        Language::Rust => pattern!(
            r"#\s*(?<inner>!)?\s*\[\s*(cfg_attr\s*\([^\]]*?)?\b(?<kind>allow|expect|rustfmt::skip)\b\s*(\((?<rules>[^)]*)\))?[^\]]*\]"
        ),
        _ => pattern!(
            r"@(\w+[.:])*(?<kind>SuppressWarnings|SuppressFBWarnings|SuppressLint|Suppress|no_type_check)\b(\((?<rules>[^)]*)\))?"
        ),
    };
    for found in attribute.captures_iter(&source.code) {
        let whole = found.get_match();
        let container = pattern!(r"^\s*(#\[[^\]]*\]\s*)*(pub(\([^)]*\))?\s+)?(unsafe\s+)?(mod|impl|trait)\b");
        let reach = match () {
            _ if found.name("inner").is_some() || container.is_match(&source.code[whole.end()..]) => " on a block",
            _ => "",
        };
        let rules = found.name("rules").map_or("", |rules| &source.text[rules.range()]);
        let rules = rules.split("reason").next().unwrap_or_default();
        // `expect` is `allow` that also reports when it is no longer needed.
        markers.push(marker(found["kind"].replace("expect", "allow") + reach, rules, whole.start()));
    }
    if source.language == Language::Rust {
        let hidden =
            pattern!(r"#\s*!?\[\s*cfg\s*\(\s*(not\s*\(\s*clippy\s*\)|any\s*\(\s*\)|false)").find_iter(&source.code);
        markers.extend(hidden.map(|found| marker("cfg".to_owned(), "", found.start())));
    }
    markers
}

/// The comments that tools obey. Each must open its comment, or follow another `#`, so prose about one is not one.
fn directives() -> [&'static regex::Regex; 7] {
    [
        pattern!(r"(?i)#\s*(?<kind>((ruff|flake8)\s*[:=]\s*)?noqa|nosec)\b(\s*:?\s*(?<rules>([a-z]+\d+[,\s]*)+))?"),
        pattern!(
            r"#\s*(?<kind>(type|pyright|ty|pyrefly|ruff)\s*:\s*(file-ignore|ignore|disable)|pyre-(ignore|fixme))\b(\s*\[(?<rules>[^\]]*)\])?"
        ),
        pattern!(
            r"(?x) \#\s*(?<kind> (pylint|pytype)\s*:\s*(disable(-next)?|skip-file) | mypy\s*: | pyright\s*:\s*(basic|standard|report\w+)
                                | shellcheck\s+disable | rubocop\s*:\s*(disable|todo) ) \s*=?\s* (?<rules>[\w/=-]+(\s*,\s*[\w/=-]+)*)?"
        ),
        pattern!(
            r"(?x) (^|\n) [/*<!\s-]* (?<kind> (eslint|oxlint|stylelint)-disable(-next-line|-line)? | deno-lint-ignore(-file)?
                                     | biome-ignore(-all|-start)? | tslint:disable(-next-line|-line)? | lint:(file-)?ignore )
                   ([\ \t:]+ (?<rules>[\w@][\w@/-]*(\s*,\s*[\w@][\w@/-]*)*))?"
        ),
        pattern!(r"^//\s*(?<kind>nolint|revive:disable(-next-line|-line)?)\b(:(?<rules>[\w-]+(\s*,\s*[\w-]+)*))?"),
        pattern!(r#"^/\*\s*(?<kind>eslint(-env)?|globals?)\s+(?<rules>[\w@/"'-]+\s*(:[^*]*|,[\w\s,:]*)?)\*/"#),
        pattern!(
            r"(?x) (^[/*\s]*|\#\s*) (?<kind> @ts-(ignore|expect-error|nocheck) | prettier-ignore | (istanbul|c8|v8)\ ignore | jshint\ ignore
                   | pragma:?\s*no\s*(cover|branch) | (fmt|yapf|isort|ruff:\s*isort)\s*:\s*(off|skip_file|skip|disable)
                   | nosem(grep)? | NOSONAR | NOPMD | NOLINT(NEXTLINE|BEGIN)? | CHECKSTYLE:\s*OFF | ktlint-disable | noinspection
                   | (go:build|\+build)\ ignore | Code\ generated\ .*\ DO\ NOT\ EDIT | @generated ) \b"
        ),
    ]
}

/// How many more suppressed regions begin than end.
fn unclosed(source: &Source) -> usize {
    let opener = pattern!(
        r"(eslint|oxlint|stylelint)-disable(\s|\*|$)|(pylint|ruff|revive|rubocop|tslint)\s*:\s*disable|fmt:\s*off|biome-ignore-start|NOLINTBEGIN"
    );
    comments_like(source, opener).saturating_sub(closers(source))
}

fn closers(source: &Source) -> usize {
    let closer = pattern!(
        r"(eslint|oxlint|stylelint)-enable|(pylint|ruff|revive|rubocop|tslint)\s*:\s*enable|fmt:\s*on|biome-ignore-end|NOLINTEND"
    );
    comments_like(source, closer)
}

fn comments_like(source: &Source, pattern: &regex::Regex) -> usize {
    source.comments.iter().filter(|comment| pattern.is_match(&source.text[(*comment).clone()])).count()
}
