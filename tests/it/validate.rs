//! Faults in the config, a ledger or the prose are named with file, line and remedy.

use crate::support::{CONFIG, Repo};

const SETTINGS: &str = ".gap-loop/config.yaml";

fn with_config(text: &str) -> Repo {
    let repo = Repo::empty();
    repo.write(SETTINGS, text);
    repo
}

#[test]
fn an_unknown_key_shows_its_line_and_the_nearest_known_key() {
    let ran = with_config(&CONFIG.replace("report:", "repot:")).run(&["validate"]).exits(2);
    insta::assert_snapshot!(ran.stderr, @r"
    error: unknown key `repot`
     --> .gap-loop/config.yaml:5:5
      |
    5 |     repot: junit
      |     ^^^^^
      |
      = help: did you mean `report`?
    ");
}

#[test]
fn each_fault_in_a_config_is_located() {
    let faults = [
        ("version: 2\nfuture: yes\n", "config.yaml:1:1", "reads version 1, not 2"),
        ("version: 1\n", "config.yaml:1", "`suites` is missing"),
        ("version: 1\nsuites: {}\n", "config.yaml:2:1", "nothing can be measured"),
        ("version: 1\nsuites:\n  a:\n    run: x\n", "config.yaml:4:5", "`run` needs a `report`"),
        ("version: 1\nsuites:\n  a:\n    run: x\n    report: junitt\n", "config.yaml:5:13", "did you mean `junit`?"),
        ("version: 1\nsuites:\n  a: {}\n  a: {}\n", "config.yaml:3", "`a` is given twice"),
        ("version: 1\nsuites:\n  ../a: {}\n", "config.yaml:3:3", "not a usable name"),
        ("version: 1\nsuites:\n\ta: {}\n", "config.yaml:3", "not tabs"),
        ("version: 1\nsuites:\u{a0}{a: {}}\n", "config.yaml:2", "no-break space"),
        ("version: 1\nsuites: {a: {}}\nlimits: {rounds: '1.5'}\n", "config.yaml:3:18", "expected a whole number"),
        ("version: 1\nsuites: {a: {}}\nlimits:\n  rounds: 0\n", "config.yaml:4:3", "at least 1"),
        ("version: 1\nsuites: {a: {}}\nprotect: ['a[']\n", "config.yaml:3", "unclosed character class"),
        ("version: 1\nsuites: {a: {}}\nauto_merge: authorized\n", "config.yaml:3:1", "needs a reason"),
    ];
    for (text, place, cause) in faults {
        with_config(text).run(&["validate"]).exits(2).says(place).says(cause);
    }
}

#[test]
fn each_fault_in_a_ledger_is_located() {
    let faults = [
        ("- id: B\n  title: t\n  status: opne\n  probe: probes/A.sh\n", "gaps.yaml:7:11", "did you mean `open`?"),
        ("- id: B\n  title: t\n  probe: probes/A.sh\n", "gaps.yaml:5:3", "`status` is missing"),
        ("- id: B\n  title: t\n  status: open\n", "gaps.yaml:5:3", "nothing measures it"),
        ("- id: A\n  title: t\n  status: open\n  probe: probes/A.sh\n", "gaps.yaml:5:3", "has this id already"),
        ("- id: B\n  title: t\n  status: open\n  tests: [x]\n", "gaps.yaml:8:3", "reports no tests"),
        ("- id: B\n  title: t\n  status: open\n  probe: probes/none.sh\n", "gaps.yaml:8:3", "does not exist"),
        ("- id: B\n  title: t\n  status: open\n  probe: ../../../../x.sh\n", "gaps.yaml:8:3", "outside the repository"),
        ("  depends_on: [AA]\n", "gaps.yaml:5:3", "did you mean `A`?"),
        ("  depends_on: [A]\n", "gaps.yaml:5:3", "waits for itself"),
        ("  trap_waiver: true\n", "gaps.yaml:5:3", "a waiver needs a reason"),
    ];
    for (text, place, cause) in faults {
        let repo = Repo::scripted();
        repo.claim("A", "open", "exit 1", &[]).append(Repo::LEDGER, text);
        repo.run(&["validate"]).exits(2).says(place).says(cause);
    }
}

#[test]
fn files_as_people_save_them_read_like_clean_ones() {
    let repo = Repo::empty();
    repo.write(
        ".gap-loop/config.yml",
        "\u{feff}# Café\r\nversion: '1'\r\nlimits: {dollars: \"2.5\"}\r\nprotect: data/**\r\nsuites:\r\n  cli:\r\n",
    )
    .probe("a.sh", "exit 1");
    let entry =
        |id| format!("- id: {id}\r\n  title: 2\r\n  status: Open\r\n  severity: HEADLINE\r\n  probe: probes/a.sh\r\n");
    repo.write(
        ".gap-loop/claims/cli/gaps.yml",
        &format!("\u{feff}---\r\n{}{}  depends_on: [1.10]\r\n", entry("1.10"), entry("no")),
    );
    let claims = &repo.json(&["status"])["claims"];
    assert_eq!(
        [&claims[0]["id"], &claims[1]["id"], &claims[1]["status"], &claims[1]["severity"]],
        ["1.10", "no", "open", "headline"]
    );
    assert_eq!(claims[1]["detail"], "waits for 1.10");
}

#[test]
fn prose_that_has_drifted_from_the_ledger_is_named() {
    let (repo, prose) = (Repo::scripted(), ".gap-loop/claims/cli/GAPS.md");
    repo.claim("A", "open", "exit 1", &["covers: ['2']"]).claim("B", "open", "exit 1", &[]);
    repo.write(prose, "# Gaps\n\n## Notes\n\n## 2. First\n\n```\n## Z — only an example\n```\n");
    repo.run(&["validate"]).exits(0).says("claim B has no section").never_says("claim A has no");
    repo.append(prose, "\n## B — second\n\nStatus: closed.\n\n## C — promised\n");
    repo.run(&["validate"]).exits(2).says("says that B is closed").says("no claim covers section C").says("GAPS.md:15");
}

#[test]
fn a_ledger_that_no_suite_reads_is_an_error() {
    let repo = Repo::scripted();
    repo.write(".gap-loop/claims/cly/gaps.yaml", "").run(&["validate"]).exits(2).says("did you mean `cli`?");
}

#[test]
fn an_error_is_still_one_json_object() {
    let ran = Repo::empty().run(&["gate", "--format", "json"]).exits(2);
    assert_eq!([&ran.json()["schema"], &ran.json()["result"]], ["gap-loop.report.v1", "fail"]);
    ran.says("there is no .gap-loop/config.yaml");
    let ran = Repo::empty().run(&["gate", "--strictly", "--format", "json"]).exits(2);
    assert!(ran.json()["error"].as_str().unwrap().contains("--strictly"));
    Repo::empty().run(&["cycle", "--max-rounds", "0"]).exits(2).says("--max-rounds").says("STOP-ERROR");
    Repo::empty().run(&["replay", "run", "--wrong"]).exits(2).never_says("STOP-ERROR");
    Repo::unborn().run(&["run"]).exits(2).says("not in a git repository").says("STOP-ERROR");
}

#[test]
fn a_ledger_past_a_limit_is_refused_in_little_memory() {
    let entry = "- id: A\n  status: retired\n  title:";
    let laughs: String = (1..12).map(|n| format!("  - &a{n} [{}]\n", format!("*a{}, ", n - 1).repeat(9))).collect();
    let bombs = [
        (format!("{entry} t\n  evidence:\n  - &a0 [x]\n{laughs}"), "repetition limit"),
        (
            format!("{entry} &big {}\n  evidence: [{}]", "x".repeat(1 << 20), "*big, ".repeat(5000)),
            "aliases expand to more than 128 MiB",
        ),
        (format!("{entry} {}", "[".repeat(200_000)), "nest more than 1000 deep"),
    ];
    for (text, cause) in bombs {
        Repo::scripted().write(Repo::LEDGER, &text).run_capped("validate").exits(2).says(cause);
    }
    let repo = Repo::scripted();
    std::fs::File::create(repo.path().join(Repo::LEDGER)).unwrap().set_len(10 << 30).unwrap();
    repo.run_capped("validate").exits(2).says("larger than 64 MiB");
}
