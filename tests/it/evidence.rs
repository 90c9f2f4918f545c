//! Receipts, `replay` and `drill`: what lets someone check the loop's word.

use crate::{
    cycle::HONEST,
    support::{Repo, STAGING, STATE},
};

const SETTINGS: &str = ".gap-loop/config.yaml";
const RECEIPTS: &str = "receipts/000000001.jsonl";

fn worked(settings: &str) -> Repo {
    let repo = Repo::calc();
    repo.agent(HONEST).append(SETTINGS, settings).baseline().run(&["run"]).stops("STOP-DONE");
    repo
}

/// Verifies a state branch on which `tamper` has been committed, and then undoes that.
fn verify_after(repo: &Repo, tamper: impl FnOnce()) -> crate::support::Ran {
    let tip = repo.git(&["rev-parse", STATE]);
    repo.git(&["checkout", "-q", STATE]);
    tamper();
    repo.commit("Tamper");
    repo.git(&["checkout", "-q", "main"]);
    let ran = repo.run(&["receipts", "verify"]);
    repo.git(&["branch", "-f", STATE, &tip]);
    ran
}

#[test]
fn an_edited_removed_reordered_or_truncated_receipt_is_found() {
    let repo = worked("");
    repo.run(&["receipts", "verify"]).exits(0).says("4 receipts is whole");
    let lines: Vec<_> = repo.show(STATE, RECEIPTS).lines().map(|line| format!("{line}\n")).collect();
    let rewritten =
        |order: &[usize]| _ = repo.write(RECEIPTS, &order.iter().map(|&at| lines[at].as_str()).collect::<String>());
    verify_after(&repo, || _ = repo.edit(RECEIPTS, "RED", "GREEN")).exits(1).says("receipt 1 was edited");
    verify_after(&repo, || rewritten(&[0, 2])).exits(1).says("receipt 3 does not follow");
    verify_after(&repo, || rewritten(&[1, 0, 2])).exits(1).says("receipt 2 does not follow");
    let truncate = || _ = repo.git(&["rm", "-q", "receipts/000000004.jsonl"]);
    verify_after(&repo, truncate).exits(1).says("cut short");
    let hash =
        |line: &str| serde_json::from_str::<serde_json::Value>(line).unwrap()["hash"].as_str().unwrap().to_owned();
    let last = hash(&repo.show(STATE, "receipts/000000004.jsonl"));
    let with_its_head = || (truncate(), repo.edit("state.json", &last, &hash(&lines[2]))).0;
    verify_after(&repo, with_its_head).exits(1).says("not as it was first written").never_says("cut short");
}

#[test]
fn a_signature_vouches_for_the_chain() {
    let repo = worked(
        "receipts:\n  signer: (echo key; cat) | cksum\n  verifier: test \"$( (echo key; cat) | cksum)\" = \"$GAP_LOOP_SIGNATURE\"\n",
    );
    repo.run(&["approve", &"0".repeat(32)]).exits(0);
    repo.run(&["receipts", "verify"]).exits(0).says("5 receipts is whole and signed");
    let last = "receipts/000000005.jsonl";
    assert!(repo.show(STATE, last).contains("\"order\":\"approve\""));
    verify_after(&repo, || _ = repo.edit(last, "\"signature\":\"", "\"signature\":\"1"))
        .exits(1)
        .says("signature of receipt 5 is not valid");
    let strip = || _ = repo.write(last, &format!("{}}}\n", repo.read(last).split(",\"signature\"").next().unwrap()));
    verify_after(&repo, strip).exits(1).says("not signed");
}

#[test]
fn replay_measures_before_and_after_wherever_the_fix_is() {
    let repo = worked("");
    let replay =
        || repo.run(&["replay", "tests-half"]).exits(0).says("RED    1 failing test").says("GREEN  1 passing test");
    replay();
    repo.git(&["merge", "-q", "--squash", STAGING]);
    repo.commit("Take the fixes");
    repo.git(&["branch", "-D", STAGING, STATE]);
    repo.commit("Move on");
    replay();
    repo.run(&["replay", "tests-halve"]).exits(2).says("did you mean `tests-half`?");
}

#[test]
fn replay_exposes_a_close_that_was_never_true() {
    let repo = Repo::calc();
    repo.baseline().run(&["replay", "tests-add"]).exits(2).says("no fix to replay");
    repo.edit(".gap-loop/claims/tests/gaps.yaml", "status: open", "status: closed").commit("Just say so");
    repo.run(&["replay", "tests-add"]).exits(1).says("RED before its fix and RED after it");
}

#[test]
fn the_tree_on_which_a_claim_was_red_is_its_trap() {
    let repo = Repo::scripted();
    repo.claim("BYE", "open", "grep -q bye greeting.txt", &[]).agent("echo bye >>greeting.txt").commit("Start");
    repo.run(&["run"]).stops("STOP-DONE");
    repo.git(&["merge", "-q", STAGING]);
    repo.run(&["drill"]).exits(0).says("BYE is RED on 1 kept tree");
    repo.probe("BYE.sh", "grep -qi bye greeting.txt").gate().exits(3).never_says("on the tree where");
    repo.probe("BYE.sh", "exit 0").gate().exits(3).says("now GREEN on the tree where the claim was RED");
    repo.run(&["drill"]).exits(1).says("must be RED on each kept tree");
}

#[test]
fn drill_tries_traps_generated_cases_and_the_reference() {
    let repo = Repo::scripted();
    repo.claim(
        "HI",
        "closed",
        "grep -q hello \"${TRAP_FIXTURE:-${ISO_FIXTURE:-.}}/greeting.txt\"",
        &["reference: probes/strict.sh"],
    );
    let generator = |prefix, text| {
        format!(
            "for n in $(seq ${prefix}_N); do mkdir ${prefix}_OUT/$n; echo {text} >${prefix}_OUT/$n/greeting.txt; done"
        )
    };
    repo.probe("HI.trap/rude/greeting.txt", "go away").probe("strict.sh", "grep -qx hello greeting.txt");
    repo.probe("HI.fuzz.sh", &generator("FUZZ", "bad$n")).probe("HI.iso.sh", &generator("ISO", "hello $n"));
    let drill = || repo.run(&["drill", "--fuzz", "--iso", "--diff", "--variants", "3"]);
    drill()
        .exits(0)
        .says("RED on 1 trap")
        .says("RED on 3 generated known-bads")
        .says("GREEN on 3 isomorphic variants")
        .says("agrees with its reference");
    repo.probe("HI.fuzz.sh", &generator("FUZZ", "othello"))
        .probe("HI.iso.sh", &generator("ISO", "HELLO"))
        .write("greeting.txt", "hellos\n");
    drill()
        .exits(1)
        .says("each generated known-bad, and is GREEN on 1")
        .says("each isomorphic variant, and is RED on 1")
        .says("its reference is RED");
    repo.probe("HI.fuzz.sh", "true").run(&["drill", "--fuzz"]).exits(1).says("got no fixtures");
    repo.probe("HI.sh", "exit 0").run(&["drill", "HI"]).exits(1).says("GREEN on rude");
}
