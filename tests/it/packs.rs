//! Packs: the shipped ones, and a suite that travels from one repository to another.

use crate::support::Repo;

fn statuses(repo: &Repo) -> Vec<String> {
    let report = repo.json(&["baseline"]);
    assert_eq!(report["result"], "pass", "{report}");
    let claims = report["claims"].as_array().unwrap();
    claims.iter().map(|claim| format!("{} {}", claim["id"], claim["status"]).replace('"', "")).collect()
}

fn with_contract() -> Repo {
    let repo = Repo::empty();
    repo.write(
        "it's.sh",
        "case $1 in --help) echo Usage: it;; --version) echo soon;; *) echo what >&2; exit 2;; esac\n",
    );
    repo.run(&["pack", "install", "cli-contract", "--suite", "cli", "--set", "COMMAND=bash \"it's.sh\""]).exits(0);
    repo
}

#[test]
fn the_contract_pack_closes_what_holds_and_opens_what_does_not() {
    let repo = with_contract();
    assert_eq!(statuses(&repo), ["cli-help closed", "cli-version open", "cli-misuse closed"]);
    repo.run(&["validate"]).exits(0);
    repo.edit("it's.sh", "soon", "1.2.0");
    assert_eq!(statuses(&repo)[1], "cli-version closed");
    repo.edit("it's.sh", "exit 2", "exit 0").run(&["gate"]).exits(1).says("an unknown option was accepted");
}

#[test]
fn the_latency_pack_can_be_installed_once_for_each_command() {
    let repo = Repo::empty();
    for (suite, command, most) in [("quick", "true", "60000"), ("slow", "sleep 0.02", "5")] {
        let (command, most) = (format!("--set=COMMAND={command}"), format!("--set=MILLISECONDS={most}"));
        repo.run(&["pack", "install", "perf-slo", "--suite", suite, &command, &most, "--set=RUNS=5"]).exits(0);
    }
    assert_eq!(statuses(&repo), ["quick-latency closed", "slow-latency open"]);
}

#[test]
fn an_exported_suite_is_measured_anew_where_it_arrives() {
    let (from, to) = (with_contract(), Repo::empty());
    let pack = from.outside().join("house-style").display().to_string();
    from.baseline().run(&["pack", "export", "cli", &pack]).exits(0).says("3 claims");
    from.run(&["pack", "export", "cli", &pack]).exits(2).says("exists already");
    to.run(&["pack", "install", &pack, "--set", "COMMAND=echo 2.0; true"]).exits(0).says("claims/house-style");
    assert_eq!(statuses(&to), ["cli-help open", "cli-version closed", "cli-misuse open"]);
    to.run(&["validate"]).exits(0);
}

#[test]
fn a_pack_that_cannot_be_installed_leaves_nothing_behind() {
    let repo = Repo::empty();
    repo.write("../linked/gaps.draft.yaml", "");
    std::os::unix::fs::symlink("gaps.draft.yaml", repo.outside().join("linked/link")).unwrap();
    for (args, why) in [
        (&["cli-contract"][..], "needs a value for COMMAND"),
        (&["cli-contract", "--set", "COMAND=x"], "did you mean `COMMAND`"),
        (&["cli-contract", "--set", "COMMAND=x", "--suite", "../up"], "not a usable name"),
        (&["cli-contrct"], "did you mean `cli-contract`"),
        (&["../linked"], "not an ordinary file"),
    ] {
        repo.run(&[&["pack", "install"], args].concat()).exits(2).says(why);
    }
    assert_eq!(repo.git(&["status", "--short"]), "");
    with_contract().run(&["pack", "install", "perf-slo", "--suite", "cli"]).exits(2).says("a suite cli already");
}
