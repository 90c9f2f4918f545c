//! `claimify`, which needs no model.

use super::{CONFIG, DRAFTS, LEDGER, each, id_of, staffed};
use crate::support::Repo;

const SPEC: &str = "---
title: It must not be read from here
---
Notes
=====

This is our plan. The tool must start in 2 s, e.g. on a
laptop. It should print `<b>fast</b>`. Colour may be used.

It must read:

1. CSV
2. JSON

Out of scope:

- It must read XML

| Option | Effect |
|---|---|
| -v | prints more |
| -V | prints more |

```
It must not be read from here either.
```
<!-- Nor must this. -->

Sort the rows by café. The tool must start in 2 s, e.g. on a laptop.

## Totals

Numbers start at 1. Sort the rows by café.
";

#[test]
fn each_requirement_is_one_draft_that_is_traced_to_its_line() {
    let repo = Repo::empty();
    let report = repo.write("docs/plan.md", SPEC).json(&["-C", "docs", "claimify", "plan.md"]);
    let lines = each(&report, "source").into_iter().map(|source| source.strip_prefix("docs/plan.md:").unwrap());
    let found: Vec<_> = lines.zip(each(&report, "title")).map(|(line, title)| format!("{line} {title}")).collect();
    let expected = [
        "7 The tool must start in 2 s, e.g. on a laptop.",
        "8 It should print `<b>fast</b>`.",
        "8 Colour may be used.",
        "12 It must read: CSV",
        "13 It must read: JSON",
        "21 -v | prints more",
        "22 -V | prints more",
        "29 Sort the rows by café.",
        "33 Numbers start at 1.",
        "33 Totals: Sort the rows by café.",
    ];
    assert_eq!((found, &report["admission"]), (expected.map(String::from).to_vec(), &"ADMIT".into()));
    assert_eq!(report["notes"][0], "docs/plan.md:7 is taken for background: This is our plan.");
    let drafts = repo.read(DRAFTS);
    assert_eq!(["feature", "friction", "cosmetic"].map(|severity| drafts.matches(severity).count()), [8, 1, 1]);
    repo.run(&["validate"]).exits(0).says("1 suite, 0 claims, 10 drafts");
}

#[test]
fn a_spec_reads_the_same_however_it_was_saved() {
    let repo = Repo::empty();
    let clean = repo.write("plan.md", SPEC).json(&["claimify", "plan.md"]);
    let utf16 = [0xff, 0xfe].into_iter().chain(SPEC.encode_utf16().flat_map(u16::to_le_bytes)).collect();
    let texts = [
        format!("\u{feff}{}", SPEC.replace('\n', "\r\n")),
        SPEC.replace('\n', "\r"),
        SPEC.replace(". It", ".\u{a0}It").replace("must start", "must\u{a0}start").replace("laptop. ", "laptop.  "),
        SPEC.replace("1. CSV\n2. JSON", "•\tCSV\n•\tJSON"),
    ];
    for bytes in texts.into_iter().map(String::into_bytes).chain([utf16]) {
        std::fs::write(repo.path().join("plan.md"), bytes).unwrap();
        assert_eq!(repo.json(&["claimify", "plan.md"])["drafts"], clean["drafts"]);
    }
    repo.run(&["claimify", "It must print caf\u{e9}."]).says("1 draft added");
    repo.run(&["claimify", "It must print cafe\u{301}."]).says("0 drafts added");
}

#[test]
fn what_is_vague_or_open_gets_a_question_and_what_is_all_vague_is_not_gateable() {
    let repo = Repo::empty();
    let vague = "It must be fast. The format is TBD. Errors are handled gracefully. Should it log?";
    let ran = repo.run(&["claimify", vague]).exits(1).says("REFUSE-NOT-GATEABLE: 4 drafts, 4 questions");
    ran.says("How much is \"fast\"").says("\"TBD\" leaves a choice open").says("What is the answer?");
    repo.write("essay.md", "We love our users.\n").run(&["claimify", "essay.md"]).exits(1).says("REFUSE-NOT-GATEABLE");
    assert!(!repo.path().join(".gap-loop").exists());
    let clear = "It must be fast: under 2 s. It accepts either a file or a pipe.";
    repo.run(&["claimify", &format!("{vague} {clear}")]).exits(3).says("6 drafts, 4 questions");
}

#[test]
fn a_second_run_follows_the_spec_and_keeps_what_people_added() {
    let repo = staffed("", &[]);
    let first = repo
        .write("s.md", "It must add.\nIt must be nice.\nIt must go.\nIt must be robust.\n")
        .json(&["claimify", "s.md"]);
    repo.run(&["adjudicate", &id_of(&first, "nice"), "--decide", "no stack traces"]).exits(0);
    repo.run(&["adjudicate", &id_of(&first, "robust"), "--retire", "it is background"]).exits(0);
    repo.run(&["adjudicate", &id_of(&first, "nice")[..11], "--defer", "x"]).exits(2).says("did you mean");
    repo.edit(DRAFTS, "title: It must add.", "title: It must add.  # ours");
    let written = repo.read(DRAFTS);
    repo.run(&["claimify", "s.md"]).exits(0).says("0 drafts added, 0 removed");
    assert_eq!(repo.read(DRAFTS), written);

    let second = repo.edit("s.md", "It must go.\n", "\n\nIt must stay.\n").json(&["claimify", "s.md"]);
    assert_eq!(each(&second, "source"), ["s.md:1", "s.md:2", "s.md:6", "s.md:5"]);
    assert_eq!(each(&second, "waits_for"), ["probe", "probe", "nothing", "probe"]);
    let drafts = repo.read(DRAFTS);
    assert!(drafts.contains("# ours") && drafts.contains("no stack traces") && !drafts.contains("must go"), "{drafts}");
    repo.run(&["claimify", "IT MUST ADD", "--suite", "other"]).exits(0).says("0 drafts added");
}

#[test]
fn with_no_agent_a_requirement_stays_listed_until_a_person_gives_it_a_probe_or_defers_it() {
    let repo = staffed("", &[]);
    let made = repo.write("s.md", "It must exist.\nIt must fly.\n").json(&["claimify", "s.md"]);
    repo.commit("Draft");
    repo.run(&["run"]).stops("STOP-HITL").says("No claim covers 2 requirements").never_says("nothing to measure");
    repo.edit(DRAFTS, "title: It must exist.", "title: It must exist.\n  probe: p.sh");
    repo.write(".gap-loop/claims/spec/p.sh", "test -f it\n").baseline().write("it", "").baseline();
    repo.run(&["run"]).stops("STOP-HITL").says("No claim covers 1 requirement");
    repo.run(&["decide"]).says("closed 1, parked 0, drafts 1");
    repo.run(&["adjudicate", &id_of(&made, "fly"), "--defer", "next year"]).exits(0);
    repo.commit("Defer");
    repo.run(&["run"]).stops("STOP-DONE").says("It must fly. (s.md:2; set aside by a person)");
    repo.write("s.md", "It must fly.\n")
        .run(&["claimify", "s.md"])
        .says(&format!("claim {} is gone", id_of(&made, "exist")));
    assert!(repo.read(LEDGER).contains("It must exist."));
}

#[test]
fn init_drafts_what_the_readme_promises() {
    let repo = Repo::empty();
    repo.run(&["init", "--from-repo"]).exits(2).says("there is no README");
    let readme = "# wc\n\nA small tool. It prints the number of words. You must install it first.\n\n\
                  It handles errors nicely. It never writes a file.\n\n## License\n\nIt requires attribution.\n";
    let report = repo.write("Readme.md", readme).json(&["init", "--from-repo"]);
    assert_eq!(each(&report, "title"), ["It prints the number of words.", "It never writes a file."]);
    repo.run(&["validate"]).exits(0).says("1 suite, 0 claims, 2 drafts");
    let config = repo.read(CONFIG);
    repo.run(&["init", "--from-repo"]).exits(0).says("0 drafts added");
    assert_eq!(repo.read(CONFIG), config);
}
