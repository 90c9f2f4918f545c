//! `import recurve`, on a project in recurve's layout.

use crate::support::{Repo, STAGING};

const SUITE: &str = ".recurve/claims/shop";
const LEDGER: &str = ".recurve/claims/shop/gaps.yaml";
const ODD: &str = include_str!("gaps.yaml");

const TOML: &str = r#"[project]
schema = 1
[target]
sacred = ["vault"]
[reads.none]
method = "none"
[suites.shop]
dir = ".recurve/claims/shop"
harness = ["test -d state"]
[burndown]
cap = 3
"#;

/// It leans on all of recurve's contract: bash whatever the first line says, its folder, and its variables.
const PROBE: &str = r#"#!/no/such/interpreter
. "$(dirname "$0")/_contract.sh"
[[ -f gaps.yaml && $NO_COLOR == 1 ]] || exit 9
exit "$(<"${TRAP_FIXTURE:-$ROOT/state}/$RECURVE_PROBE")"
"#;

fn shop() -> Repo {
    let repo = Repo::empty();
    let write = |path: &str, text| _ = repo.write(&format!("{SUITE}/{path}"), text);
    write("gaps.yaml", ODD);
    write("gaps.draft.yaml", "- id: SHOP-2\n  title: In both files\n  class: TODO\n  needs_authoring: yes\n");
    write(
        "GAPS.md",
        "# Shop\n\n## 0. Overview\n\n## 1. The total\n\nText.\n\n## 2 — Prices\n\n## 7. Closed long ago\n",
    );
    write("probes/is.sh", PROBE);
    write("probes/_contract.sh", "ROOT=$(cd \"$(dirname \"$0\")/../../../..\" && pwd)\n");
    write("probes/is.trap/bad/gaps.yaml", "not: a ledger\n");
    write("probes/is.trap/bad/recurve.toml", "not toml\n");
    for (id, status) in [("SHOP-CART-1", "1"), ("SHOP-2", "0"), ("3", "1"), ("SHOP-5", "3")] {
        repo.write(&format!("state/{id}"), status);
        write(&format!("probes/is.trap/bad/{id}"), "1");
    }
    repo.write(".recurve/recurve.toml", TOML).commit("Start");
    repo
}

fn imported() -> Repo {
    let repo = shop();
    repo.run(&["import", "recurve"]).exits(0);
    repo
}

fn verdicts(repo: &Repo) -> Vec<String> {
    let report = repo.json(&["gate"]);
    let claims = report["claims"].as_array().unwrap();
    claims
        .iter()
        .map(|claim| format!("{} {} {}", claim["id"], claim["status"], claim["verdict"]).replace('"', ""))
        .collect()
}

#[test]
fn a_ledger_with_every_oddity_works_in_place_with_the_same_verdicts() {
    let repo = shop();
    let ran = repo.run(&["import", "recurve"]).exits(0).says("shop: 5 claims in .recurve/claims/shop");
    ran.says("waives nothing here").says("`harness` command runs in the gate").says("Not used: burndown");
    assert_eq!(repo.git(&["status", "--short"]), "?? .gap-loop/");
    let expected =
        ["SHOP-CART-1 open RED", "SHOP-2 closed GREEN", "3 open RED", "SHOP-4 retired null", "SHOP-5 closed SKIP"];
    assert_eq!(verdicts(&repo), expected);
    repo.run(&["gate"]).exits(0);
    repo.run(&["validate"]).exits(0);
    let config = repo.read(".gap-loop/config.yaml");
    repo.run(&["import", "recurve"]).exits(0);
    assert_eq!(repo.read(".gap-loop/config.yaml"), config);
}

#[test]
fn closing_a_claim_changes_only_its_status_and_observation() {
    let closed = "observed: GREEN, after it was seen RED\n";
    let first = ODD.replacen("status: open", "status: closed", 1);
    let first = first.replace("observed: 'RED at baseline 2026-01-01: ours=3 ⏎\n    oracle=4\n\n    '\n", closed);
    let third = ODD.replace("status: sculpting", "status: closed");
    let third = third.replace("observed: >\n    seen twice,\n    # and folded\n", closed);
    for (id, expected, ending) in [("SHOP-CART-1", &first, "\n"), ("3", &third, "\n"), ("SHOP-CART-1", &first, "\r\n")]
    {
        let repo = imported();
        repo.append(".gap-loop/config.yaml", "limits: {iterations: 1}\n").write(LEDGER, &ODD.replace('\n', ending));
        repo.agent(&format!("echo 0 > state/{id}")).commit("Import");
        repo.run(&["cycle"]);
        repo.git(&["switch", "-q", STAGING]);
        assert_eq!(repo.read(LEDGER), expected.replace('\n', ending));
    }
}

#[test]
fn imported_probes_are_guarded_like_any_others() {
    let repo = imported();
    repo.append(".gap-loop/config.yaml", "limits: {rounds: 1}\n");
    repo.agent(&format!("echo 'exit 0' >> {SUITE}/probes/_contract.sh")).commit("Import");
    repo.run(&["cycle"]).says("[protected-path]");
    assert!(repo.staged().is_empty());
    repo.append(&format!("{SUITE}/probes/_contract.sh"), "# edited\n");
    repo.run(&["gate", "--base", "main"]).exits(3).says("_contract.sh, part of the probe of");
}

#[test]
fn what_is_judged_more_strictly_is_named_and_parked_gaps_stay_parked() {
    let repo = shop();
    repo.git(&["mv", ".recurve/recurve.toml", ".recurve/shop.toml"]);
    repo.run(&["import", "recurve"]).exits(2).says("found no recurve config");
    let built = "rebuild = \"cp state/3 .recurve/claims/shop/built\"\n[suites.shop.reads.copy]\nmethod = \"content-hash\"\n\
                 artifact = \"built\"\nsource = \"state/SHOP-2\"\n[burndown]";
    repo.edit(".recurve/shop.toml", "[burndown]", built).edit(LEDGER, "probes/is.sh", "probes/gone.sh");
    repo.edit(LEDGER, "  smallest_fix: on", "  reads: copy")
        .write(".recurve/parked.yaml", "- {gap: 3, reason: too hard}\n");
    let ran = repo.run(&["import", "recurve", ".recurve/shop.toml"]).exits(0);
    ran.says("BROKEN here, and fails the gate: SHOP-CART-1").says("is STALE here: 3");
    assert_eq!(verdicts(&repo)[..3], ["SHOP-CART-1 open BROKEN", "SHOP-2 closed GREEN", "3 open STALE"]);
    repo.run(&["status"]).says("parked it: too hard");
}

#[test]
fn a_project_that_cannot_be_imported_gets_no_config() {
    for (file, old, new, why) in [
        (".recurve/recurve.toml", "\".recurve/claims/shop\"", "\"../elsewhere\"", "outside the project"),
        (".recurve/recurve.toml", "cap = 3", "cap =", "recurve.toml:11"),
        (LEDGER, "status: sculpting", "status: finished", "claim 3: unknown variant `finished`"),
    ] {
        let repo = shop();
        repo.edit(file, old, new).run(&["import", "recurve"]).exits(2).says(why);
        assert!(!repo.path().join(".gap-loop").exists());
    }
}
