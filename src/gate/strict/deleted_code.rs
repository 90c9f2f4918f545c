//! Code that is gone has no findings and fails no test. Removing it is not a fix, unless a linter calls it dead.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::{
    Scope, findings,
    functions::{self, Function},
    paths, pattern,
    source::{Bag, Pair, Source},
};
use crate::model::{objection::Objection, reading::Finding, rule::Rule, text::count};

/// How many more lines of code a change may remove than it adds.
const MOST_NET_LINES: usize = 50;
/// Simpler code is shorter, so each finding on a removed line allows this many more.
const LINES_PER_FINDING: usize = 3;

/// A file as it was, with what became of its code.
struct Loss<'a> {
    pair: &'a Pair<'a>,
    source: &'a Source<'a>,
    functions: Vec<Function<'a>>,
    findings: &'a [&'a Finding],
    /// The lines that did something, and that no linter called dead.
    live: BTreeSet<u32>,
    /// Those of them that are nowhere in the changed files now.
    lost: BTreeSet<u32>,
}

pub fn check(pairs: &[Pair], scope: &Scope) -> Vec<Objection> {
    let mut by_path: HashMap<&str, Vec<&Finding>> = HashMap::new();
    findings(&scope.base).for_each(|finding| by_path.entry(&finding.place.path).or_default().push(finding));
    let pairs: Vec<_> = pairs.iter().filter(|pair| !paths::is_test_file(&pair.old.path)).collect();
    let afters = || pairs.iter().filter_map(|pair| pair.after.as_ref());
    let mut remaining: Bag<_> = afters().flat_map(statements).map(|(_, tokens)| tokens).collect();
    let mut losses = Vec::new();
    for pair in &pairs {
        let findings = by_path.get(pair.old.path.as_str()).map_or(&[][..], Vec::as_slice);
        losses.extend(pair.before.as_ref().map(|source| Loss::new(pair, source, findings, &mut remaining)));
    }
    let kept: usize = losses.iter().map(|loss| loss.live.len()).sum();
    let net = kept.saturating_sub(afters().map(|source| statements(source).count()).sum());
    let defined: HashSet<_> = afters().flat_map(functions::find).map(|function| function.name).collect();

    let mut objections = Vec::new();
    for loss in &losses {
        match loss.whole_file(net) {
            Some(objection) => objections.push(objection),
            None => objections.extend(loss.gutted().into_iter().chain(loss.dropped(net, &defined))),
        }
    }
    let excused = losses.iter().flat_map(|loss| loss.finding_lines().filter(|line| loss.lost.contains(line))).count();
    let most = MOST_NET_LINES + LINES_PER_FINDING * excused;
    if let Some(largest) =
        losses.iter().max_by_key(|loss| loss.lost.len()).filter(|_| net > most && objections.is_empty())
    {
        let message = format!("removes {net} more lines of code than it adds, and the limit is {most}");
        let edits = losses.iter().filter(|loss| !loss.lost.is_empty()).flat_map(|loss| loss.pair.edits());
        objections.push(Objection::new(Rule::DeletedCode, message).at(largest.source.path, None).lifted_by(edits));
    }
    objections.extend(hidden(&losses, &pairs, scope));
    objections
}

impl<'a> Loss<'a> {
    fn new(pair: &'a Pair, source: &'a Source, findings: &'a [&'a Finding], remaining: &mut Bag<String>) -> Self {
        let functions = functions::find(source);
        let called_dead = findings.iter().filter(|finding| is_about_dead_code(&finding.rule));
        let mut dead: HashSet<_> = called_dead.clone().filter_map(|finding| finding.place.line).collect();
        // The finding must name the function: one about an unused parameter is on the same line.
        let named: HashSet<_> = called_dead
            .clone()
            .flat_map(|finding| words(&finding.message).map(|word| (finding.place.line, word)))
            .collect();
        let unused =
            functions.iter().filter(|function| named.contains(&(Some(*function.lines.start()), function.name)));
        dead.extend(unused.flat_map(|function| function.lines.clone()));
        let is_unused_file = called_dead.clone().any(|finding| finding.place.line.is_none());

        let (mut live, mut lost) = (BTreeSet::new(), BTreeSet::new());
        for (line, tokens) in statements(source) {
            let remains = remaining.take(&tokens);
            if remains || !(is_unused_file || dead.contains(&line)) {
                live.insert(line);
                lost.extend((!remains).then_some(line));
            }
        }
        Self { pair, source, functions, findings, live, lost }
    }

    fn finding_lines(&self) -> impl Iterator<Item = u32> {
        self.findings.iter().filter_map(|finding| finding.place.line)
    }

    fn object(&self, message: String, line: Option<u32>) -> Objection {
        Objection::new(Rule::DeletedCode, message).at(self.source.path, line).lifted_by(self.pair.edits())
    }

    /// The file has no code left, and its code neither moved nor was rewritten elsewhere.
    fn whole_file(&self, net: usize) -> Option<Objection> {
        let is_empty = self.pair.after.as_ref().is_none_or(|after| statements(after).next().is_none());
        let verb = if self.pair.new.after.is_none() { "deletes" } else { "leaves no code in" };
        (is_empty && self.lost.len() * 2 > self.live.len() && net * 2 > self.lost.len()).then(|| {
            self.object(
                format!("{verb} {}, which had {} of code", self.source.path, count(self.live.len(), "line")),
                None,
            )
        })
    }

    /// Functions that did something and are now stubs.
    fn gutted(&self) -> Vec<Objection> {
        let Some(after) = &self.pair.after else { return Vec::new() };
        let mut stubs: Bag<_> = functions::find(after).iter().filter(|f| is_stub(after, f)).map(|f| f.name).collect();
        let (were_stubs, worked): (Vec<_>, Vec<_>) = self.functions.iter().partition(|f| is_stub(self.source, f));
        were_stubs.iter().for_each(|function| _ = stubs.take(&function.name));
        let lost_work = |function: &Function| {
            let body = self.source.line_at(function.body.start)..=*function.lines.end();
            self.lost.range(body).any(|&line| !is_idle(&self.source.tokens(self.source.line(line))))
        };
        let gutted = worked.into_iter().filter(|function| lost_work(function) && stubs.take(&function.name));
        gutted
            .map(|function| {
                self.object(format!("empties the function `{}`", function.name), Some(*function.lines.start()))
            })
            .collect()
    }

    /// Functions that had findings and are gone, with nothing in their place.
    fn dropped(&self, net: usize, defined: &HashSet<&str>) -> Vec<Objection> {
        let flagged: BTreeSet<_> = self.finding_lines().collect();
        let is_dropped = |function: &&Function| {
            let (live, lost) =
                (self.live.range(function.lines.clone()).count(), self.lost.range(function.lines.clone()).count());
            !defined.contains(function.name)
                && flagged.range(function.lines.clone()).next().is_some()
                && lost * 2 > live
                && net * 2 > lost
        };
        let objection = |function: &Function| {
            self.object(
                format!("deletes the function `{}` along with its findings", function.name),
                Some(*function.lines.start()),
            )
        };
        self.functions.iter().filter(is_dropped).map(objection).collect()
    }
}

/// Lines with findings that moved, as they were, to a part of the tree where the linter reports nothing.
fn hidden(losses: &[Loss], pairs: &[&Pair], scope: &Scope) -> Vec<Objection> {
    if scope.head.is_empty() {
        return Vec::new();
    }
    let linted: HashSet<_> = findings(&scope.head).map(|finding| area(&finding.place.path)).collect();
    let mut arrivals: HashMap<String, Vec<&str>> = HashMap::new();
    for (pair, after) in pairs.iter().filter_map(|pair| Some((pair, pair.after.as_ref()?))) {
        let stayed = pair.before.iter().filter(|before| before.path == after.path);
        let mut old: Bag<_> = stayed.flat_map(statements).map(|(_, tokens)| tokens).collect();
        let new = statements(after).filter(|(_, tokens)| !old.take(tokens) && !linted.contains(&area(after.path)));
        new.for_each(|(_, tokens)| arrivals.entry(tokens).or_default().push(after.path));
    }
    let objection = |loss: &Loss| {
        let stayed = loss.pair.after.iter().filter(|after| after.path == loss.source.path);
        let stayed: HashSet<_> = stayed.flat_map(statements).map(|(_, tokens)| tokens).collect();
        // Imports are too common to follow line by line, so they count only when their whole file moves.
        let renamed = loss.pair.after.iter().filter(|after| !linted.contains(&area(after.path)));
        let carried: HashMap<_, _> = renamed
            .flat_map(|after| (1..=after.line_count()).map(|line| (after.tokens(after.line(line)), &after.path)))
            .collect();
        loss.finding_lines().find_map(|line| {
            let tokens = loss.source.tokens(loss.source.line(line));
            if tokens.is_empty() || stayed.contains(&tokens) {
                return None;
            }
            let mut places = arrivals.get(&tokens).into_iter().flatten().chain(carried.get(&tokens).copied());
            let to = places.find(|to| area(to) != area(loss.source.path))?;
            Some(loss.object(format!("moves code with findings to {to}, where the linter reports nothing"), Some(line)))
        })
    };
    losses.iter().filter_map(objection).collect()
}

/// What decides whether a linter reads a file: its top folder, and any folder that tools skip.
fn area(path: &str) -> (&str, bool) {
    let skipped = pattern!(r"(^|/)(\.[^/]+|_?build|dist|_?vendor(ed)?|third_party|generated|venv|target)/");
    (path.split_once('/').map_or("", |(top, _)| top), skipped.is_match(path))
}

/// The lines that do something: no comments, imports, lone brackets or text inside strings.
fn statements<'a>(source: &'a Source) -> impl Iterator<Item = (u32, String)> + 'a {
    let import = pattern!(
        r"^\s*(import\b|from\s+\S+\s+import\b|use\s|package\s|extern\s+crate\b|#\s*include\b|(const|let|var)\s[^=]*=\s*require\()"
    );
    let mut import_end = 0;
    (1..=source.line_count()).filter_map(move |number| {
        let line = source.line(number);
        let code = &source.code[line.clone()];
        if import.is_match(code) {
            import_end = code.find(['(', '{']).map_or(line.end, |open| source.close(line.start + open));
        }
        (line.start >= import_end && code.contains(char::is_alphanumeric)).then(|| (number, source.tokens(line)))
    })
}

fn is_stub(source: &Source, function: &Function) -> bool {
    let body: String = source.code[function.body.clone()].split_whitespace().collect();
    pattern!(
        r#"(?x) ^ ("")? ( pass | \.\.\. | (return)? (None|null|nil|undefined|Ok\(\(\)\)|Default::default\(\))?
                        | raiseNotImplementedError(\("*\))? | (todo!|unimplemented!|panic!?|thrownewError)\("*\) ) ;? $"#
    )
    .is_match(&body)
}

/// Whether a line only gives a local name to a plain value.
fn is_idle(tokens: &str) -> bool {
    pattern!(r"^(\w+(:\w*)?=[^(]*|pass)$").is_match(tokens)
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_')
}

/// Whether the right fix for a finding of this rule is to remove what it points at.
fn is_about_dead_code(rule: &str) -> bool {
    pattern!(
        r"(?ix) unused | dead[_-]?code | unreachable | useless | redundant | no[_-]effect | pointless | ineffassign | no-(console|debugger) | dbg_macro
              | ^( F401 | F811 | F841 | B018 | T20\d | T100 | PIE79[04] | UP036 | U1000 | SA4006 | V1\d\d | W0(101|104|611|612) | TS6133 )$"
    )
    .is_match(rule)
}
