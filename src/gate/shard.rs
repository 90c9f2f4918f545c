//! Shards: each measures its share of a gate's checks and leaves them in a file. The merge is an
//! ordinary gate that finds its measuring done, so it reaches the same result.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet, BinaryHeap},
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::{
    host::secrets,
    model::{check::Check, ids::Digest, matrix::Matrix, share::Share, text::some_of},
    store::{amend::replace, problem::Problem, project::Project},
};

/// Deals the checks, slowest first, each to the shard that has least so far. One that has never
/// been timed counts as an average one.
pub fn deal(share: Share, checks: BTreeSet<Check>, time: impl Fn(&Check) -> Option<Duration>) -> BTreeSet<Check> {
    let known: Vec<_> = checks.iter().filter_map(&time).collect();
    let usual = known.iter().sum::<Duration>().checked_div(known.len() as u32).unwrap_or_default();
    let weigh = |check| (Reverse(time(&check).unwrap_or(usual).max(Duration::from_micros(1))), check);
    let weighed: BTreeSet<_> = checks.into_iter().map(weigh).collect();
    let mut loads: BinaryHeap<_> = (1..=share.count).map(|number| Reverse((Duration::ZERO, number))).collect();
    let is_ours = |(Reverse(time), check)| {
        let Reverse((load, number)) = &mut *loads.peek_mut()?;
        *load += time;
        (*number == share.number).then_some(check)
    };
    weighed.into_iter().filter_map(is_ours).collect()
}

/// What one shard measured.
#[derive(Serialize, Deserialize)]
pub struct Shard {
    pub share: Share,
    /// Over the trees that are compared, and the version of gap-loop.
    pub gate: Digest,
    pub base: Vec<(Digest, Matrix)>,
    pub head: Vec<(Digest, Matrix)>,
    pub times: Vec<(Check, Duration)>,
    /// New entries for the cache, if it was the default branch that was measured.
    pub verdicts: String,
}

/// Where shards are left. In the checkout, they would change the tree, and a change could bring its own.
pub fn folder(project: &Project) -> Result<PathBuf> {
    let Some(folder) = &project.outbox else { return Ok(project.private_dir()?.join("shards")) };
    let real = folder.ancestors().find_map(|known| known.canonicalize().ok()).unwrap_or_default();
    if real.starts_with(project.repo.root()) && !real.starts_with(project.repo.common_dir()) {
        let problem =
            Problem::new(format!("{} is in the checkout, which is what the shards measure", folder.display()));
        return Err(problem.help("name a folder outside it, or leave --outbox out").into());
    }
    Ok(folder.clone())
}

impl Shard {
    pub fn write(&self, folder: &Path) -> Result<()> {
        let path = folder.join(format!("shard-{}-of-{}.json", self.share.number, self.share.count));
        replace(&path, secrets::redact(&serde_json::to_string(self)?).as_bytes())
            .with_context(|| format!("could not write {}", path.display()))
    }

    /// A whole set of this gate's shards, or what is missing.
    pub fn read_all(folder: &Path, gate: &Digest) -> Result<Vec<Self>, String> {
        let (mut sets, mut unusable): (BTreeMap<usize, BTreeMap<usize, Self>>, _) = (BTreeMap::new(), Vec::new());
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            if !name.starts_with("shard-") || !entry.file_type().is_ok_and(|kind| kind.is_file()) {
                continue;
            }
            match fs::read(entry.path()).ok().and_then(|json| serde_json::from_slice::<Self>(&json).ok()) {
                Some(shard) if shard.gate == *gate && shard.share.to_string().parse::<Share>().is_ok() => {
                    sets.entry(shard.share.count).or_default().insert(shard.share.number, shard);
                }
                Some(_) => unusable.push(format!("{name} is of another tree, base or version")),
                None => unusable.push(format!("{name} is damaged")),
            }
        }
        unusable.sort();
        let why = if unusable.is_empty() { String::new() } else { format!(": {}", some_of(unusable, 3)) };
        let Some((count, set)) = sets.into_iter().min_by_key(|(count, set)| count - set.len()) else {
            return Err(format!("{} has no shard of this gate{why}", folder.display()));
        };
        let missing = Share::all(count).filter(|share| !set.contains_key(&share.number));
        match missing.collect::<Vec<_>>() {
            missing if missing.is_empty() => Ok(set.into_values().collect()),
            missing => {
                Err(format!("{} lacks shard {}, so nothing is judged{why}", folder.display(), some_of(missing, 8)))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_share_is_one_of_at_most_256() {
        let is_share = ["1/1", "256/256", "0/2", "3/2", "1/257"].map(|text| text.parse::<Share>().is_ok());
        assert_eq!(is_share, [true, true, false, false, false]);
    }

    #[test]
    fn the_merge_takes_a_whole_set_of_its_own_shards_and_ignores_other_files() {
        let folder = tempfile::tempdir().unwrap();
        let leave = |number, count, gate| {
            let (share, gate, verdicts) = (Share { number, count }, Digest::of([gate]), String::new());
            Shard { share, gate, base: vec![], head: vec![], times: vec![], verdicts }.write(folder.path()).unwrap();
        };
        let read = || Shard::read_all(folder.path(), &Digest::of(["ours"])).map(|shards| shards.len());
        fs::write(folder.path().join("notes.txt"), "").unwrap();
        fs::create_dir(folder.path().join("shard-folder")).unwrap();
        (1..=2).for_each(|number| leave(number, 3, "ours"));
        assert!(read().unwrap_err().ends_with("lacks shard 3/3, so nothing is judged"));
        leave(3, 3, "theirs");
        leave(4, 3, "ours");
        assert!(read().unwrap_err().contains("lacks shard 3/3, so nothing is judged: shard-3-of-3.json is of another"));
        (1..=4).for_each(|number| leave(number, 4, "ours"));
        assert_eq!(read(), Ok(4));
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(8),
            failure_persistence: None,
            ..ProptestConfig::with_cases(64)
        })]

        #[test]
        fn each_check_goes_to_one_shard_and_no_two_shards_differ_by_more_than_the_slowest_check(
            millis in prop::collection::vec(1..5000u64, 0..60),
            count in 1..7usize,
        ) {
            let times: BTreeMap<_, _> =
                millis.iter().enumerate().map(|(at, &ms)| (Check::Suite(at.to_string()), Duration::from_millis(ms))).collect();
            let deal = |number| super::deal(Share { number, count }, times.keys().cloned().collect(), |check| Some(times[check]));
            let shares: Vec<_> = (1..=count).map(deal).collect();
            let mut dealt: Vec<_> = shares.iter().flatten().collect();
            dealt.sort();
            prop_assert_eq!(dealt, times.keys().collect::<Vec<_>>());
            let loads = || shares.iter().map(|share| share.iter().map(|check| times[check]).sum::<Duration>());
            prop_assert!(loads().max().unwrap() - loads().min().unwrap() <= times.values().max().copied().unwrap_or_default());
        }
    }
}
