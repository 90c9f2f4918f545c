//! Whatever the ledger and the edits, cached and sharded gates report what a plain one does.

use std::cell::Cell;

use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed, TestRunner},
};

use super::CONFIG;
use crate::support::Repo;

/// The last is a helper of the probes, so an edit of it may loosen the rules.
const FILES: [&str; 4] = ["a", "src/b", "src/c", ".gap-loop/claims/cli/probes/helper"];
/// What `setup` makes of `a`, and another suite's `rebuild` of `src/b`.
const MADE: [&str; 2] = ["vendor/a", "built"];
/// The exit status that a probe takes from its file.
const STATUSES: [&str; 5] = ["0", "0", "1", "3", "9"];
const SUITES: &str = r#"
  all:
    run: grep -q 0 src/b
    report: exit
    inputs: src
    harness: test $(cat src/c) != 1
  cases:
    run: bash cases.sh >"$GAP_LOOP_REPORT"
    report: junit
    rebuild: cp src/b built
setup: mkdir vendor && cp a vendor
"#;
const CASES: &str = r#"
echo '<testsuite>'
for file in a built src/c; do
    echo "<testcase classname='files' name='$file'>$(grep -q 1 $file && echo '<failure/>')</testcase>"
done
echo '</testsuite>'
"#;

/// For each claim: its file, whether it declares that as its `inputs`, is closed, and has a trap.
type Claims = Vec<(usize, bool, bool, bool)>;
/// A file and its new status, or past the files a claim to close or reopen. Then whether the gate has a base, and
/// whether the edit is merged afterwards.
type Edit = (usize, usize, bool, bool);

fn project(claims: &Claims, start: [usize; 4]) -> Repo {
    let repo = Repo::scripted();
    repo.append(CONFIG, SUITES).write("cases.sh", CASES);
    for (at, &(file, has_inputs, is_closed, has_trap)) in claims.iter().enumerate() {
        let (id, file) = (format!("C{at}"), [&FILES[..], &MADE].concat()[file]);
        let inputs = if has_inputs && FILES.contains(&file) { format!("inputs: {file}") } else { String::new() };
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

fn edit(repo: &Repo, file: usize, status: usize) {
    let ledger = repo.read(Repo::LEDGER);
    match FILES.get(file) {
        Some(file) => repo.write(file, STATUSES[status]),
        None if ledger.contains("open") => repo.write(Repo::LEDGER, &ledger.replacen("open", "closed", 1)),
        None => repo.write(Repo::LEDGER, &ledger.replacen("closed", "open", 1)),
    };
}

#[test]
fn cached_and_sharded_results_equal_plain_ones() {
    let claims = prop::collection::vec((0..6usize, any::<bool>(), any::<bool>(), any::<bool>()), 1..6);
    let edits = prop::collection::vec((0..5usize, 0..5usize, prop::bool::weighted(0.7), any::<bool>()), 3);
    let cases = (claims, prop::array::uniform4(0..5usize), edits, 2..5usize);
    let reuses = Cell::new(0);
    let check = |(claims, start, edits, count): (Claims, _, Vec<Edit>, usize)| {
        let repo = project(&claims, start);
        for (at, (file, status, has_base, is_merged)) in edits.into_iter().enumerate() {
            edit(&repo, file, status);
            let base: &[&str] = if has_base { &["--base", "main"] } else { &[] };
            let gate = |more: &[&str]| repo.run(&[&["gate"], base, more].concat());
            let plain = gate(&["--no-cache", "--format", "json"]).json();
            prop_assert!(plain["error"].is_null() && plain["claims"][0]["verdict"].is_string());
            if at == 1 {
                (1..=count).for_each(|number| _ = gate(&["--shard", &format!("{number}/{count}")]).exits(0));
                prop_assert_eq!(&gate(&["--merge", "--format", "json"]).json(), &plain);
            }
            let cached = gate(&["--format", "json"]);
            prop_assert_eq!(&cached.json(), &plain);
            reuses.set(reuses.get() + usize::from(cached.stderr.contains("from the cache")));
            if is_merged {
                repo.commit("Merge");
            }
        }
        Ok(())
    };
    let seeded = Config { rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..Config::default() };
    TestRunner::new(Config { cases: 12, max_shrink_iters: 0, ..seeded }).run(&cases, check).unwrap();
    assert!(reuses.get() >= 12, "only {} gates of 36 used the cache", reuses.get());
}
