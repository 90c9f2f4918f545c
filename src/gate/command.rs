//! The gate on the working tree, as the command line and the action run it.

use std::{collections::BTreeSet, sync::Arc};

use anyhow::Result;

use super::{
    Author, Gate, Judgement, loosened,
    shard::{self, Shard},
    summary,
};
use crate::{
    host::{environment, git::Content},
    model::{
        check::Check,
        decision::Decision,
        ids::{CommitId, Digest, TreeId},
        report::Report,
        share::{Part, Share},
        text::count,
        verdict::GateResult,
    },
    probe::{
        Bench, Known, Selection, Subject,
        cache::{self, Cache},
    },
    render::progress::Progress,
    store::{
        STAGING_BRANCH,
        problem::{Invalid, Problem},
        project::Project,
        state::{Memory, State},
    },
};

#[derive(Default)]
pub struct Options {
    /// What to compare with. The gate uses the commit at which the working tree left it.
    pub base: Option<String>,
    pub strict: bool,
    pub part: Part,
    /// What people decided on GitHub. Without them, the decisions made at the command line count.
    pub decisions: Option<Vec<Decision>>,
}

/// The trees to judge, and the benches that they go on.
struct Sides<'a> {
    base: Option<Subject>,
    head: Subject,
    head_bench: Bench<'a>,
    /// Nothing if there is no base, or if the head is trusted as much.
    own_bench: Option<Bench<'a>>,
    /// Whether the head is the default branch's own tree, whose verdicts later changes are compared with.
    is_trusted: bool,
}

pub fn run(project: &Project, options: &Options, progress: &Progress) -> Result<Report> {
    let (repo, near) = (&project.repo, project.repo.resolve("HEAD"));
    let (base, head, adopts) = match &options.base {
        Some(named) => {
            let named = project.resolve(named)?;
            let commit = near.as_ref().and_then(|head| repo.merge_base(&named, head)).unwrap_or(named);
            let (base, head, adopts) = subjects(project, &commit, repo.snapshot()?, near.clone())?;
            (Some(base), head, adopts)
        }
        None if options.strict => {
            return Err(Problem::new("--strict judges a change, so it needs --base").help("try --base main").into());
        }
        None => {
            let (tree, rules) = project.snapshot()?;
            (None, Subject { tree, near: near.clone(), rules: Arc::new(rules) }, false)
        }
    };
    let (is_trusted, memory) = (is_default_tree(project, &head.tree), State::open(repo)?.memory);
    let open = |name| {
        let bench = Bench::open(project, name, progress)?;
        bench.economize();
        bench.distrust(memory.distrusted.clone());
        anyhow::Ok(bench)
    };
    let head_bench = open(if is_trusted { cache::BASE } else { cache::HEAD })?;
    let own_bench = (base.is_some() && !is_trusted).then(|| open(cache::BASE)).transpose()?;
    let mut sides = Sides { base, head, head_bench, own_bench, is_trusted };
    match options.part {
        Part::Share(share) => return sides.measure_share(share),
        Part::Rest => match Shard::read_all(&shard::folder(project)?, &sides.digest()) {
            Ok(shards) => shards.into_iter().for_each(|shard| sides.accept(shard)),
            Err(missing) => return Ok(Report { error: Some(missing), ..Report::default() }),
        },
        Part::Whole => {}
    }
    let mut report = sides.judge(options, adopts, &memory)?;
    let benches = || sides.own_bench.iter().chain([&sides.head_bench]);
    report.notes.extend(benches().flat_map(Bench::disagreements).collect::<BTreeSet<_>>());
    let reused = benches().map(Bench::reused).sum();
    if reused > 0 {
        progress.say(&format!("{} came from the cache; --no-cache measures everything", count(reused, "result")));
    }
    Ok(report)
}

impl<'a> Sides<'a> {
    fn base_bench(&self) -> &Bench<'a> {
        self.own_bench.as_ref().unwrap_or(&self.head_bench)
    }

    /// The base goes first, so that none of the head's code can have had a part in its verdicts.
    fn measure_base(&mut self, selection: &Selection) -> Result<Option<Known>> {
        let Some(subject) = self.base.clone() else { return Ok(None) };
        let matrix = self.base_bench().measure_base(&subject, selection)?;
        match &mut self.own_bench {
            _ if !environment::is_throwaway() => {}
            // Here the head has no site from an earlier run, and would set up and build all over again.
            Some(own) => self.head_bench.take_site(own)?,
            // Later runners will set this tree up from nothing, and must arrive at the same keys.
            None => self.head_bench.wipe()?,
        }
        Ok(Some(Known { subject, matrix }))
    }

    fn judge(&mut self, options: &Options, adopts: bool, memory: &Memory) -> Result<Report> {
        let base = self.measure_base(&Selection::All)?;
        let (head, head_bench, base_bench) = (self.head.clone(), &self.head_bench, self.base_bench());
        let project = head_bench.project;
        let approvals = memory.approvals(options.decisions.as_ref().unwrap_or(&memory.decisions));
        let gate = Gate { base_bench, head_bench, approvals: &approvals, seen_red: &memory.seen_red() };
        let report = |judgement: &Judgement, base: Option<&Known>| {
            let used = base_bench.confinement().or_else(|| head_bench.confinement());
            let sandbox = used.map_or_else(|| head_bench.describe(&judgement.head.subject), Ok)?;
            anyhow::Ok(Report { sandbox: Some(sandbox), ..summary::report(judgement, base, memory) })
        };
        let Some(mut base) = base else { return report(&gate.judge_alone(head)?, None) };

        let staged = staging_tip(project, head.near.as_ref());
        let author = match (options.strict, &staged) {
            (true, _) => Author::Machine,
            _ if adopts => Author::Adopter,
            (_, Some(_)) => Author::Loop,
            _ => Author::Person,
        };
        if staged.is_some() {
            base.matrix.quarantine(|id| memory.flaky.contains_key(id));
        }
        let judgement = gate.judge(&mut base, head, author, None)?;
        base_bench.withdraw(&base.subject, unconfirmed(&base, &judgement.head))?;
        let mut report = report(&judgement, Some(&base))?;
        if let Some(tip) = staged {
            summary::add_staging(&mut report, &judgement, &project.repo, &tip, memory)?;
        }
        Ok(report)
    }

    fn digest(&self) -> Digest {
        let base = self.base.as_ref().map_or("", |base| base.tree.as_str());
        Digest::of([env!("CARGO_PKG_VERSION"), &self.head.rules.prefix, base, self.head.tree.as_str()])
    }

    fn measure_share(&mut self, share: Share) -> Result<Report> {
        let project = self.head_bench.project;
        let folder = shard::folder(project)?;
        // A shard cannot tell what has been approved. If anything has, the merge measures again.
        let tightened = self.base.as_ref().map(|base| loosened::tightened(&project.repo, base, &self.head));
        let head = tightened.transpose()?.unwrap_or_else(|| self.head.clone());
        let subjects = self.base.iter().chain([&head]);
        let all: BTreeSet<_> = subjects.flat_map(|subject| Selection::All.checks(&subject.rules)).collect();
        let (total, own) = (all.len(), shard::deal(share, all, |check| self.head_bench.times.of(check)));
        let line =
            format!("shard {share} measured {} of {}; `gate --merge` judges them", own.len(), count(total, "check"));
        let selection = own.into_iter().collect();
        self.shared().map(Cache::divert);
        let mut shard = Shard {
            share,
            gate: self.digest(),
            base: Vec::new(),
            head: Vec::new(),
            times: Vec::new(),
            verdicts: String::new(),
        };
        if let Some(Known { subject, matrix }) = self.measure_base(&selection)? {
            shard.base = self.base_bench().pack(&subject, matrix)?;
            shard.times = self.base_bench().times.take_noted();
        }
        if self.base.as_ref().is_none_or(|base| base.tree != head.tree) {
            shard.head = self.head_bench.pack(&head, self.head_bench.measure(&head, &selection)?)?;
        }
        // Only the merge saves times, so that every shard deals the checks alike.
        shard.times.extend(self.head_bench.times.take_noted());
        shard.verdicts = self.shared().map(Cache::divert).unwrap_or_default();
        shard.write(&folder)?;
        Ok(Report { result: GateResult::Pass, better: vec![line], ..Report::default() })
    }

    /// The cache whose new verdicts go from the shards to the merge, which saves them.
    fn shared(&self) -> Option<&Cache> {
        self.head_bench.cache.as_ref().filter(|_| self.is_trusted)
    }

    fn accept(&self, shard: Shard) {
        self.base_bench().accept(shard.base);
        self.head_bench.accept(shard.head);
        self.head_bench.times.note(shard.times);
        if let Some(cache) = self.shared() {
            cache.add(&shard.verdicts);
        }
    }
}

/// The base's checks with a failure that no claim expects and the head does not share. Were it a flake
/// and kept, it would excuse that failure in every later change.
fn unconfirmed(base: &Known, head: &Known) -> Vec<Check> {
    let is_unconfirmed = |check: &Check| {
        let failures = cache::surprises(check, &base.matrix, base.rules());
        !failures.is_empty() && !failures.is_subset(&cache::surprises(check, &head.matrix, base.rules()))
    };
    base.matrix.checks().filter(is_unconfirmed).collect()
}

fn is_default_tree(project: &Project, tree: &TreeId) -> bool {
    let repo = &project.repo;
    let tips = repo.default_branch().into_iter().flat_map(|name| [repo.branch(&name), repo.remote_branch(&name)]);
    tips.flatten().any(|tip| repo.tree_of(&tip).is_ok_and(|theirs| theirs == *tree))
}

/// The staging branch's tip, if that is what is checked out, alone or as GitHub's trial merge.
fn staging_tip(project: &Project, head: Option<&CommitId>) -> Option<CommitId> {
    let head = project.repo.find_commit(head?).ok()?;
    let tips = [project.repo.remote_branch(STAGING_BRANCH), project.repo.branch(STAGING_BRANCH)];
    let is_on_staging = project.repo.current_branch().is_none_or(|branch| branch == STAGING_BRANCH);
    tips.into_iter().flatten().find(|tip| is_on_staging && (*tip == head.id || head.parents.get(1) == Some(tip)))
}

/// The base and the head, and whether the head brings the first usable config.
fn subjects(
    project: &Project,
    commit: &CommitId,
    tree: TreeId,
    near: Option<CommitId>,
) -> Result<(Subject, Subject, bool)> {
    let repo = &project.repo;
    let base_tree = repo.tree_of(commit)?;
    let old = match project.rules_at(&base_tree) {
        // Otherwise no change could ever mend it.
        Err(error) if error.is::<Invalid>() => None,
        old => old?,
    };
    let rules = match (project.rules_at(&tree)?, &old) {
        (Some(rules), _) => rules,
        // Removing the config removes every suite, which is for a person to approve.
        (None, Some(old)) => old.without_suites(),
        (None, None) => project.snapshot()?.1,
    };
    let head = Subject { tree, near, rules: Arc::new(rules) };
    let near = Some(commit.clone());
    Ok(match old {
        Some(rules) => (Subject { tree: base_tree, near, rules: Arc::new(rules) }, head, false),
        None => {
            let folders = head.rules.folders().into_iter().map(|folder| (folder, Content::AsIn(head.tree.clone())));
            let tree = repo.write(&base_tree, folders)?;
            (Subject { tree, near, rules: head.rules.clone() }, head, true)
        }
    })
}
