//! Test by test: what passed must pass, and what ran must run.

use std::{
    borrow::Cow,
    collections::{BTreeMap, HashMap, HashSet},
};

use super::compare::{Comparison, Tally};
use crate::{
    model::{
        approval::Edit,
        change::Change,
        claim::Claim,
        matrix::{Measured, stem},
        objection::Objection,
        reading::{Case, Counts, Outcome},
        rule::Rule,
        text::{count, some_of},
    },
    store::rules::Rules,
};

/// The cases of one name. Names repeat, so they are compared as counts.
#[derive(Default)]
struct Pair<'a> {
    before: Counts,
    after: Counts,
    /// The head's worst case.
    case: Option<&'a Case>,
}

pub fn compare(sides: Comparison, suite: &str, before: Option<&Measured>, after: &Measured, tally: &mut Tally) {
    let owners = owners(suite, after, sides.head.rules());
    let pairs = pair_up(before, after, sides.change);
    let passing = |run: &Measured, claim| run.cases_of(claim).iter().filter(|c| c.outcome == Outcome::Passed).count();
    let passes_less = |claim| before.is_some_and(|before| passing(after, claim) < passing(before, claim));
    let (mut lost, mut new_passes, mut fixed, mut unclaimed) = (Vec::new(), 0, 0, Vec::new());
    let (mut gone_failures, mut new_failures) = (0, 0);
    for (name, Pair { before, after, case }) in
        pairs.iter().filter(|(_, pair)| pair.before.flaky + pair.after.flaky == 0)
    {
        let (ran_before, ran_after) = (before.passed + before.failed, after.passed + after.failed);
        let owner = case.and_then(|case| owners.get(case.id.as_str()));
        let is_claimed = owner.is_some_and(|claim| claim.expects_red());
        if let Some(case) = case.filter(|_| after.failed > before.failed) {
            let fault = if after.passed < before.passed {
                Some((Rule::TestRegressed, "passed, and now fails"))
            } else if !is_claimed {
                Some((Rule::UnclaimedFailure, "fails, and no open claim covers it"))
            } else if case.is_load_error() && owner.is_some_and(|claim| passes_less(claim)) {
                Some((Rule::TestRegressed, "stands where tests passed"))
            } else {
                None
            };
            if let Some((rule, what)) = fault {
                let objection = Objection::new(rule, format!("{} {what}", case.id));
                let claim = owner.map(|claim| claim.id.clone());
                tally.worse.push(Objection { claim, place: case.place.clone(), ..objection.showing(&case.message) });
                tally.losses.suites.insert(suite.to_owned());
            }
        } else if after.failed > 0 && !is_claimed {
            unclaimed.push(name);
        }
        if !name.ends_with(Case::LOAD_ERROR) {
            let is_gone = sides.is_strict && ran_after + after.skipped < ran_before + before.skipped;
            let missing = ran_before.saturating_sub(ran_after).max(usize::from(is_gone));
            lost.extend(std::iter::repeat_n((name, after.skipped > before.skipped), missing));
            gone_failures += if case.is_none() { before.failed } else { 0 };
            new_failures += if ran_before == 0 { after.failed } else { 0 };
        }
        let passes = after.passed.saturating_sub(before.passed);
        let mended = passes.min(before.failed.saturating_sub(after.failed));
        (fixed, new_passes) = (fixed + mended, new_passes + passes - mended);
    }
    if !unclaimed.is_empty() {
        let message =
            format!("no open claim covers {}: {}", count(unclaimed.len(), "failing test"), some_of(&unclaimed, 3));
        tally.inherited.push(Objection::new(Rule::UnclaimedFailure, message));
    }
    let Some(before) = before else { return };
    if fixed > 0 || (new_passes > 0 && before.reading().cases().iter().any(Case::is_load_error)) {
        tally.gains.suites.insert(suite.to_owned());
    }
    tally.better.extend((fixed > 0).then(|| format!("{suite}: {} now passing", count(fixed, "failing test"))));
    tally.better.extend(
        (new_passes > lost.len()).then(|| format!("{suite}: {}", count(new_passes - lost.len(), "new passing test"))),
    );
    if sides.is_strict && hides_failures(after) && !hides_failures(before) {
        let message = format!("suite {suite} now exits 0 although its report has failures");
        tally.worse.push(Objection::new(Rule::ExitDisagrees, message));
    }

    // Outside `--strict`, a test that vanishes was probably renamed if a new one passes, or fails as it did.
    let gone = lost.iter().filter(|(_, is_skipped)| !is_skipped).count();
    let renamed = if sides.is_strict { 0 } else { gone.min(new_passes + gone_failures.min(new_failures)) };
    if lost.len() > renamed {
        tally.losses.suites.insert(suite.to_owned());
        let names =
            lost.iter().map(|(name, is_skipped)| format!("{name} ({})", if *is_skipped { "skipped" } else { "gone" }));
        let message =
            format!("suite {suite} runs {} fewer: {}", count(lost.len() - renamed, "test"), some_of(names, 5));
        let edits = lost.iter().map(|(name, _)| Edit {
            subject: format!("test {suite} {name}"),
            before: "runs".into(),
            after: String::new(),
        });
        if sides.is_strict {
            tally.worse.push(Objection::new(Rule::Census, message));
        } else {
            tally.holds.push(Objection::new(Rule::TestsLost, message).lifted_by(edits));
        }
    }
}

fn hides_failures(run: &Measured) -> bool {
    run.exited_ok && run.reading().counts().failed > 0
}

/// The claim that covers each failing test. One that expects it to fail comes before one that does not.
pub fn owners<'a>(suite: &str, run: &'a Measured, rules: &'a Rules) -> HashMap<&'a str, &'a Claim> {
    let mut owners = HashMap::new();
    for claim in rules.claims.values().filter(|claim| claim.suite == suite) {
        for case in run.cases_of(claim).into_iter().filter(|case| case.outcome == Outcome::Failed) {
            let owner = owners.entry(case.id.as_str()).or_insert(claim);
            if !owner.expects_red() {
                *owner = claim;
            }
        }
    }
    owners
}

fn pair_up<'a>(before: Option<&'a Measured>, after: &'a Measured, change: &Change) -> BTreeMap<Cow<'a, str>, Pair<'a>> {
    let unstable: HashSet<_> = before.into_iter().chain([after]).flat_map(|run| &run.unstable).collect();
    let name = |id: &'a str| match (!unstable.is_empty()).then(|| stem(id)).filter(|stem| unstable.contains(stem)) {
        Some(stem) => Cow::Owned(stem),
        // A Rust doctest is named for its line.
        None => Cow::Borrowed(id.rsplit_once(" (line ").map_or(id, |(name, _)| name)),
    };
    let mut pairs: BTreeMap<Cow<str>, Pair> = BTreeMap::new();
    for case in after.reading().cases() {
        let pair = pairs.entry(name(&case.id)).or_default();
        pair.after.add(case.outcome);
        pair.case = pair.case.filter(|worst| worst.outcome >= case.outcome).or(Some(case));
    }
    let renames = spellings(change);
    for case in before.iter().flat_map(|run| run.reading().cases()) {
        let mut own = name(&case.id);
        let is_in_head = |name: &str| pairs.get(name).is_some_and(|pair| pair.case.is_some());
        if !is_in_head(&own) {
            let moved = renames.iter().filter(|(old, _)| own.contains(old)).map(|(old, new)| own.replace(old, new));
            own = moved.into_iter().find(|moved| is_in_head(moved)).map_or(own, Cow::Owned);
        }
        pairs.entry(own).or_default().before.add(case.outcome);
    }
    pairs
}

/// The ways in which test names spell a renamed file, before and after: as a path, a module or a package.
fn spellings(change: &Change) -> Vec<(String, String)> {
    let forms = |path: &str| {
        let bare = path.rsplit_once('.').map_or(path, |(bare, _)| bare);
        let (folder, name) = bare.rsplit_once('/').unwrap_or(("", bare));
        let module = bare.rsplit_once("src/").map_or(bare, |(_, module)| module).trim_end_matches("/mod");
        [
            bare.to_owned(),
            bare.replace('/', "."),
            module.replace('/', "."),
            module.replace('/', "::"),
            name.to_owned(),
            folder.to_owned(),
        ]
    };
    let pairs = change.renames.iter().flat_map(|(old, new)| forms(old).into_iter().zip(forms(new)));
    let mut pairs: Vec<_> = pairs.filter(|(old, new)| !old.is_empty() && old != new).collect();
    pairs.sort_by(|a, b| b.0.len().cmp(&a.0.len()).then_with(|| a.cmp(b)));
    pairs.dedup();
    pairs
}
