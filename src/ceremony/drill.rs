//! `drill`: tests the probes of closed claims, by showing them cases whose right verdict is known.

use std::{collections::BTreeMap, fs, sync::Arc};

use anyhow::Result;

use crate::{
    gate::summary,
    model::{
        claim::{Claim, Status},
        ids::TreeId,
        objection::Objection,
        report::Report,
        rule::Rule,
        text::{count, some_of},
        verdict::{GateResult, Verdict},
    },
    probe::{Bench, Selection, Subject, task::Stage},
    render::progress::Progress,
    store::{project::Project, source::join, state::State},
};

pub struct Options {
    /// None means all closed claims.
    pub claims: Vec<String>,
    pub fuzz: bool,
    pub iso: bool,
    pub diff: bool,
    /// How many variants to ask each generator for.
    pub variants: usize,
}

/// A script beside the probe that writes fixtures, and what the probe must make of them.
struct Generator {
    extension: &'static str,
    /// It is given `<prefix>_OUT` and `<prefix>_N`.
    prefix: &'static str,
    fixture: &'static str,
    noun: &'static str,
    expected: Verdict,
}

const FUZZ: Generator = Generator {
    extension: "fuzz.sh",
    prefix: "FUZZ",
    fixture: "TRAP_FIXTURE",
    noun: "generated known-bad",
    expected: Verdict::Red,
};
const ISO: Generator = Generator {
    extension: "iso.sh",
    prefix: "ISO",
    fixture: "ISO_FIXTURE",
    noun: "isomorphic variant",
    expected: Verdict::Green,
};

pub fn run(project: &Project, options: &Options, progress: &Progress) -> Result<Report> {
    let (tree, rules) = project.snapshot()?;
    let subject = Subject { tree, near: project.repo.resolve("HEAD"), rules: Arc::new(rules) };
    let mut claims = options.claims.iter().map(|id| subject.rules.find(id)).collect::<Result<Vec<_>, _>>()?;
    if claims.is_empty() {
        claims = subject.rules.claims.values().filter(|claim| claim.status == Status::Closed).collect();
    }
    let memory = State::open(&project.repo)?.memory;
    let bench = Bench::open(project, "head", progress)?;
    let matrix = bench.measure(&subject, &Selection::of(claims.iter().copied()))?;
    let mut drill = Drill { report: Report { sandbox: bench.confinement(), ..Report::default() } };
    let mut kept: BTreeMap<TreeId, Vec<&Claim>> = BTreeMap::new();
    for &claim in &claims {
        let Some(standing) = matrix.standing(claim) else { continue };
        if options.diff {
            drill.staged(&bench, &subject, claim, |drill, stage| drill.reference(stage, claim, standing.verdict))?;
        }
        if standing.verdict != Verdict::Green {
            let is_excused = standing.verdict == Verdict::Skip && claim.oracle_waiver.is_some();
            let why = format!("is {}, so its traps can show nothing", standing.verdict);
            if is_excused || claim.status != Status::Closed {
                drill.note(claim, &why)
            } else {
                drill.fail(Rule::ClaimRegressed, claim, &why)
            }
            continue;
        }
        let traps = matrix.probes.get(&claim.id).map(|probe| &probe.traps).into_iter().flatten();
        let traps: Vec<_> = traps.map(|(name, run)| (name.clone(), run.verdict)).collect();
        drill.expect(claim, "trap", Verdict::Red, &traps);
        match memory.claims.get(&claim.id).and_then(|record| project.repo.tree_of(record.red.as_ref()?).ok()) {
            Some(tree) => kept.entry(tree).or_default().push(claim),
            None if traps.is_empty() => drill.note(claim, "has no trap here to be drilled with"),
            None => {}
        }
        for generator in [options.fuzz.then_some(FUZZ), options.iso.then_some(ISO)].into_iter().flatten() {
            drill.staged(&bench, &subject, claim, |drill, stage| {
                drill.generated(stage, claim, &generator, options.variants)
            })?;
        }
    }
    for (tree, claims) in kept {
        let earlier = bench.measure_earlier(&subject, &tree, &claims)?;
        for claim in claims {
            let verdict = earlier.verdict(claim).unwrap_or(Verdict::Broken);
            drill.expect(claim, "kept tree", Verdict::Red, &[("the tree where it was RED".to_owned(), verdict)]);
        }
    }
    let mut report = drill.report;
    report.notes.extend(claims.is_empty().then(|| "No claim is closed, so there is nothing to drill.".to_owned()));
    report.result = if report.worse.is_empty() { GateResult::Pass } else { GateResult::Fail };
    report.claims = summary::claim_rows(&subject.rules, &matrix, &memory);
    Ok(report)
}

struct Drill {
    report: Report,
}

impl Drill {
    fn fail(&mut self, rule: Rule, claim: &Claim, what: &str) {
        self.report.worse.push(Objection::new(rule, format!("{} {what}", claim.id)).about(&claim.id));
    }

    fn note(&mut self, claim: &Claim, what: &str) {
        self.report.notes.push(format!("{} {what}.", claim.id));
    }

    fn expect(&mut self, claim: &Claim, noun: &str, expected: Verdict, verdicts: &[(String, Verdict)]) {
        let wrong: Vec<_> = verdicts
            .iter()
            .filter(|(_, verdict)| *verdict != expected)
            .map(|(name, verdict)| format!("{verdict} on {name}"))
            .collect();
        if !wrong.is_empty() {
            self.fail(
                Rule::TrapEscaped,
                claim,
                &format!("must be {expected} on each {noun}, and is {}", some_of(wrong, 4)),
            );
        } else if !verdicts.is_empty() {
            self.report.better.push(format!("{} is {expected} on {}", claim.id, count(verdicts.len(), noun)));
        }
    }

    fn staged(
        &mut self,
        bench: &Bench,
        subject: &Subject,
        claim: &Claim,
        work: impl FnOnce(&mut Self, &Stage) -> Result<()>,
    ) -> Result<()> {
        if claim.script().is_some()
            && let Err(run) = bench.with(subject, &claim.suite, |stage| work(self, stage))?
        {
            self.fail(Rule::Broken, claim, &format!("cannot be drilled: {}", run.detail()));
        }
        Ok(())
    }

    fn generated(&mut self, stage: &Stage, claim: &Claim, generator: &Generator, variants: usize) -> Result<()> {
        let [script, path] = [stage.rules.script_path(claim), stage.rules.beside_script(claim, generator.extension)]
            .map(Option::unwrap_or_default);
        if !stage.site.root().join(&path).exists() {
            self.note(claim, &format!("has no {path}"));
            return Ok(());
        }
        let out = stage.site.scratch()?;
        let env = vec![
            (format!("{}_OUT", generator.prefix), out.path().into()),
            (format!("{}_N", generator.prefix), variants.to_string().into()),
        ];
        let made = stage.script(claim, &path, env)?;
        let mut fixtures: Vec<_> =
            fs::read_dir(out.path())?.flatten().map(|entry| entry.path()).filter(|path| path.is_dir()).collect();
        fixtures.sort();
        if made.verdict != Verdict::Green || fixtures.is_empty() {
            self.fail(Rule::Broken, claim, &format!("got no fixtures from {path}. {}", made.detail()));
            return Ok(());
        }
        let mut verdicts = Vec::new();
        for fixture in fixtures.into_iter().take(variants) {
            let name = fixture.file_name().unwrap_or_default().to_string_lossy().into_owned();
            verdicts.push((
                name,
                stage.script(claim, &script, vec![(generator.fixture.to_owned(), fixture.into())])?.verdict,
            ));
        }
        self.expect(claim, generator.noun, generator.expected, &verdicts);
        Ok(())
    }

    fn reference(&mut self, stage: &Stage, claim: &Claim, verdict: Verdict) -> Result<()> {
        let Some(path) = claim.reference.as_ref().and_then(|path| join(&stage.rules.suite_dir(&claim.suite), path))
        else {
            self.note(claim, "has no `reference`");
            return Ok(());
        };
        let run = stage.script(claim, &path, Vec::new())?;
        match run.verdict {
            same if same == verdict && run.has_verdict() => {
                self.report.better.push(format!("{} agrees with its reference", claim.id))
            }
            Verdict::Skip if claim.oracle_waiver.is_some() => self.note(claim, "has a reference that is skipped here"),
            other => self.fail(
                Rule::TrapEscaped,
                claim,
                &format!("is {verdict}, and its reference is {other}. {}", run.detail()),
            ),
        }
        Ok(())
    }
}
