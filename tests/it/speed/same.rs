//! Whatever the ledger and the edits, cached and sharded gates report what a plain one does.

use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};

use crate::support::Repo;

/// The last is a helper of the probes, so an edit of it may loosen the rules.
const FILES: [&str; 4] = ["a", "src/b", "src/c", ".gap-loop/claims/cli/probes/helper"];
/// The exit status that a probe takes from its file.
const STATUSES: [&str; 5] = ["0", "0", "1", "3", "9"];

/// For each claim: its file, whether it declares that as its `inputs`, is closed, and has a trap.
type Claims = Vec<(usize, bool, bool, bool)>;

fn project(claims: &Claims, start: [usize; 4]) -> Repo {
    let repo = Repo::scripted();
    repo.append(".gap-loop/config.yaml", "  all:\n    run: grep -q 0 src/b\n    report: exit\n    inputs: src\n");
    repo.append(".gap-loop/config.yaml", "    harness: test $(cat src/c) != 1\n");
    for (at, &(file, has_inputs, is_closed, has_trap)) in claims.iter().enumerate() {
        let (id, file) = (format!("C{at}"), FILES[file]);
        let inputs = if has_inputs { format!("inputs: {file}") } else { String::new() };
        let script = format!("test -z \"$TRAP_FIXTURE\" || exit $(cat \"$TRAP_FIXTURE/status\"); exit $(cat {file})");
        repo.claim(&id, if is_closed { "closed" } else { "open" }, &script, &[&inputs]);
        if has_trap {
            repo.probe(&format!("{id}.trap/one/status"), ["1", "1", "0"][at % 3]);
        }
    }
    FILES.iter().zip(start).for_each(|(file, status)| _ = repo.write(file, STATUSES[status]));
    repo.commit("Start");
    repo
}

proptest! {
    #![proptest_config(Config { cases: 8, max_shrink_iters: 0, rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..Config::default() })]

    #[test]
    fn cached_and_sharded_results_equal_plain_ones(
        claims in prop::collection::vec((0..4usize, any::<bool>(), any::<bool>(), any::<bool>()), 1..6),
        start in prop::array::uniform4(0..5usize),
        edits in prop::collection::vec((0..4usize, 0..5usize, any::<bool>(), any::<bool>()), 3),
        count in 2..4usize,
    ) {
        let repo = project(&claims, start);
        for (at, (file, status, has_base, is_merged)) in edits.into_iter().enumerate() {
            repo.write(FILES[file], STATUSES[status]);
            let start: &[&str] = if has_base { &["gate", "--base", "main"] } else { &["gate"] };
            let gate = |more: &[&str]| repo.json(&[start, more].concat());
            let plain = gate(&["--no-cache"]);
            prop_assert!(plain["error"].is_null() && plain["claims"][0]["verdict"].is_string());
            if at == 1 {
                (1..=count).for_each(|number| _ = gate(&["--shard", &format!("{number}/{count}")]));
                prop_assert_eq!(&gate(&["--merge"]), &plain);
            }
            prop_assert_eq!(&gate(&[]), &plain);
            if is_merged {
                repo.commit("Merge");
            }
        }
    }
}
