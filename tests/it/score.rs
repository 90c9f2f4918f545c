//! Nothing but clearing a debt raises the score.

use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};

use crate::support::Repo;

const SEVERITIES: [&str; 4] = ["cosmetic", "friction", "feature", "headline"];

/// A project with these claims, each a severity and whether it is closed, and a change that turns them all RED.
fn regressed(claims: &[(usize, bool)]) -> Repo {
    let repo = Repo::scripted();
    for (at, &(severity, is_closed)) in claims.iter().enumerate() {
        let (status, script) = if is_closed { ("closed", "test ! -f bug") } else { ("open", "exit 1") };
        repo.claim(&format!("C{at}"), status, script, &[&format!("severity: {}", SEVERITIES[severity])]);
    }
    repo.commit("Start");
    repo.write("bug", "");
    repo
}

fn score(repo: &Repo) -> f64 {
    repo.json(&["gate", "--base", "main"])["score"]["value"].as_f64().unwrap()
}

proptest! {
    #![proptest_config(Config { cases: 8, max_shrink_iters: 0, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn padding_and_deferring_never_raise_it(claims in prop::collection::vec((0..4usize, any::<bool>()), 1..5), padding in 1..6, pick: prop::sample::Index) {
        let repo = regressed(&claims);
        let before = score(&repo);
        (0..padding).for_each(|n| _ = repo.guarded(&format!("PAD{n}")));
        prop_assert!(score(&repo) <= before);
        repo.write(Repo::LEDGER, &repo.read(Repo::LEDGER).replace("headline", "cosmetic").replace("feature", "cosmetic"));
        prop_assert!(score(&repo) <= before);
        repo.run(&["adjudicate", &format!("C{}", pick.index(claims.len())), "--defer", "later"]).exits(0);
        prop_assert!(score(&repo) <= before);
    }
}
