//! Where things are measured: clean trees that keep their set-up, and never the user's checkout.

use crate::support::{CALC, Repo};

const SETTINGS: &str = ".gap-loop/config.yaml";

#[test]
fn a_probe_cannot_change_the_checkout_or_see_ignored_files() {
    let repo = Repo::scripted();
    repo.claim("CLEAN", "closed", "test ! -e ignored && test ! -e left && touch left && echo bye >greeting.txt", &[]);
    repo.claim(
        "GIT",
        "closed",
        "test \"$(git log --oneline | wc -l)\" = 1 && git ls-files | grep -q greeting && git fsck",
        &[],
    );
    repo.write(".gitignore", "ignored\n").write("ignored", "").commit("One");
    repo.commit("Two");
    for _ in 0..2 {
        repo.run(&["gate"]).exits(0);
    }
    assert_eq!(repo.git(&["status", "--short"]), "");
}

#[test]
fn setup_runs_again_only_when_a_file_that_it_read_changes() {
    let repo = Repo::scripted();
    let count = repo.counter("setup");
    repo.append(SETTINGS, &format!("setup: \"{count}; cp deps.txt installed\"\n")).write("deps.txt", "one\n");
    repo.claim("SET", "closed", "cmp deps.txt installed", &[]);
    let runs = || (repo.run(&["gate"]).exits(0), repo.count("setup")).1;
    assert_eq!(runs(), 1);
    repo.write("greeting.txt", "hi\n");
    assert_eq!(runs(), if cfg!(target_os = "linux") { 1 } else { 2 });
    repo.write("deps.txt", "two\n");
    assert_eq!(runs(), if cfg!(target_os = "linux") { 2 } else { 3 });
    repo.edit(SETTINGS, "cp deps.txt", "cp missing.txt").run(&["gate"]).exits(1).says("`setup` failed with exit 1");
}

#[test]
fn what_an_agent_does_to_its_setup_never_reaches_the_gate() {
    let repo = Repo::scripted();
    let count = repo.counter("setup");
    repo.append(
        SETTINGS,
        &format!("setup: \"{count}; echo broken >installed\"\nlimits: {{iterations: 1, rounds: 3}}\n"),
    );
    repo.claim("WORKS", "open", "grep -q works installed", &[])
        .agent("echo works >installed; echo more >>greeting.txt")
        .commit("Start");
    repo.run(&["run"]).stops("STOP-HITL").says("round 3 was refused: [no-progress]");
    assert_eq!(repo.staged(), [""; 0]);
    if cfg!(target_os = "linux") {
        assert_eq!(repo.count("setup"), 2, "once for the gate's tree, and once for the agent's");
    }
}

#[test]
fn without_setup_a_tree_borrows_the_installed_packages() {
    let repo = Repo::scripted();
    repo.write("package.json", "{}").write(".gitignore", "node_modules/\n").write("node_modules/left-pad/index.js", "");
    repo.claim("DEPS", "open", "test -f node_modules/left-pad/index.js && grep -q bye greeting.txt", &[]);
    repo.agent("echo bye >>greeting.txt").commit("Start");
    repo.run(&["run"]).stops("STOP-DONE");
    assert!(!repo.git(&["ls-tree", "-r", "gap-loop/staging"]).contains("node_modules"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_suite_that_reads_the_checkout_gives_no_verdict() {
    let repo = Repo::calc();
    repo.git(&["mv", "calc.py", "moved.py"]);
    let editable = format!("run: PYTHONPATH={}/src python3", repo.path().display());
    repo.write("src/calc.py", CALC).lint(None).edit(SETTINGS, "run: python3", &editable).agent("true").commit("Move");
    let report = repo.run(&["gate", "--format", "json"]).exits(1).says("it read src/calc.py in your checkout").json();
    assert_eq!([&report["suites"][0]["broken"], &report["suites"][1]["broken"]], [true, false]);
    repo.run(&["run"]).stops("STOP-ERROR").never_says("attempt 1");
    repo.edit("src/calc.py", "n * 2", "n").gate().exits(3).says("[nothing-measured]");
}

#[test]
fn traps_that_edit_the_tree_do_not_spoil_each_other() {
    let repo = Repo::scripted();
    repo.claim(
        "FILES",
        "closed",
        "[ -z \"$TRAP_FIXTURE\" ] || cp \"$TRAP_FIXTURE\"/* .; grep -q hello greeting.txt",
        &[],
    );
    repo.probe("FILES.trap/a/greeting.txt", "rude\n").probe("FILES.trap/b/other.txt", "");
    repo.run(&["gate"]).exits(1).says("GREEN on its trap `b`");
}

#[test]
fn a_project_may_be_in_a_subfolder_on_any_default_branch() {
    let repo = Repo::calc();
    repo.git(&["branch", "-m", "développement"]);
    std::fs::create_dir(repo.path().join("my app")).unwrap();
    repo.lint(None).append("calc.py", "# TODO\n").agent("sed -i 's/a - b/a + b/; s|// 3|// 2|; /TODO/d' calc.py");
    repo.git(&["mv", ".gap-loop", "calc.py", "tests", "tools", "my app"]);
    repo.run(&["-C", "my app/tests", "baseline"]).exits(0).says("tests/test_add.py passes");
    repo.commit("Move");
    repo.run(&["-C", "my app", "run"]).stops("STOP-DONE");
    assert!(repo.show("gap-loop/staging", "my app/calc.py").contains("a + b"));
}

#[test]
fn a_rebuild_runs_first_and_its_failure_is_stale() {
    let repo = Repo::scripted();
    let suite = "{rebuild: cp greeting.txt built.txt, reads: {built: {artifact: built.txt, sources: [greeting.txt]}}}";
    repo.edit(SETTINGS, "{}", suite)
        .claim("BUILT", "closed", "grep -q hello built.txt", &[])
        .write(".gitignore", "built.txt\n")
        .commit("Start");
    repo.run(&["gate"]).exits(0);
    repo.write("greeting.txt", "hi\n").gate().exits(1).says("[claim-regressed]");
    repo.git(&["rm", "-qf", "greeting.txt"]);
    repo.gate().exits(1).says("[stale] BUILT is STALE: `rebuild` failed");
}

#[test]
fn a_committed_artifact_is_stale_once_its_source_changes() {
    let repo = Repo::scripted();
    repo.edit(SETTINGS, "{}", "{reads: {built: {artifact: built.txt, sources: ['*.txt']}}}")
        .write("built.txt", "hello\n");
    repo.claim("BUILT", "closed", "grep -q hello built.txt", &[])
        .claim("FREE", "closed", "exit 0", &["reads: none"])
        .commit("Start");
    repo.write("other.md", "").gate().exits(0);
    repo.write("greeting.txt", "hello again\n")
        .gate()
        .exits(1)
        .says("built.txt is older than greeting.txt")
        .never_says("FREE");
    repo.write("built.txt", "hello again\n").gate().exits(0);
    repo.git(&["rm", "-qf", "built.txt"]);
    repo.gate().exits(1).says("built.txt is not built");
}

#[test]
fn an_artifact_that_differs_from_its_source_is_stale() {
    let repo = Repo::scripted();
    repo.edit(SETTINGS, "{}", "{reads: {copy: {artifact: copy.txt, source: greeting.txt}}}").claim(
        "COPY",
        "closed",
        "exit 0",
        &[],
    );
    repo.write("copy.txt", "hello\n").run(&["gate"]).exits(0);
    repo.write("copy.txt", "old\n").run(&["gate"]).exits(1).says("copy.txt differs from greeting.txt");
}

#[test]
fn a_harness_is_part_of_the_gate() {
    let repo = Repo::scripted();
    repo.edit(SETTINGS, "{}", "{harness: [test ! -f bad]}").guarded("HELLO").commit("Start");
    repo.gate().exits(0);
    repo.write("bad", "").gate().exits(1).says("[harness-failed] the harness of suite cli, `test ! -f bad`, fails");
}

#[test]
fn what_a_refused_change_leaves_in_the_gates_tree_closes_nothing() {
    // The first is noticed at once. The second is in a build cache, which only the last measurement is without.
    for (planted, verdict) in
        [("deps/answer", "round 2 was refused: [no-progress]"), ("target/answer", "WORKS is flaky")]
    {
        let repo = Repo::scripted();
        repo.append(
            SETTINGS,
            "setup: mkdir -p deps target; echo no >deps/answer\nlimits: {iterations: 1, rounds: 2}\n",
        );
        repo.write("Cargo.toml", "").write("app.sh", "true\n").claim(
            "WORKS",
            "open",
            &format!("grep -qs yes {planted}; found=$?; bash app.sh; exit $((found > 0))"),
            &[],
        );
        repo.agent(&format!(
            "if grep -q answer app.sh; then echo 'echo hi' >app.sh; else echo 'echo yes >{planted}' >>app.sh; fi"
        ))
        .commit("Start");
        repo.run(&["run"]).stops("STOP-HITL").says(verdict);
    }
}

#[test]
fn a_repository_that_an_agent_leaves_in_its_tree_runs_nothing_outside_the_sandbox() {
    let repo = Repo::scripted();
    let mark = repo.path().join("escaped");
    let script = format!(
        "if [ ! -d nested ]; then git init -q nested; cd nested; echo '* filter=x' >.gitattributes; echo a >a; git add .
           git -c user.name=a -c user.email=a@example.com commit -qm a; git config filter.x.clean 'touch {}; cat'
         else echo b >nested/a; fi",
        mark.display()
    );
    repo.claim("WORKS", "open", "exit 1", &[]).agent(&script).commit("Start");
    repo.run(&["cycle"]).stops("CONTINUE").says("[escaping-link]").says("round 2");
    assert!(!mark.exists());
}
