//! A verdict is reused only while all that it rests on is the same.

use std::{fs, os::unix::fs::PermissionsExt, path::Path};

use super::CONFIG;
use crate::support::{Ran, Repo};

const SHELF: &str = ".git/gap-loop/cache/base.verdicts";

fn install(path: &Path, script: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, format!("#!/bin/sh\n{script}\n")).unwrap();
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

#[test]
fn a_change_runs_only_the_probes_that_could_see_it() {
    let repo = Repo::scripted();
    repo.counted("A", "open", "", &["inputs: a"]).counted("B", "open", "", &["inputs: b"]);
    repo.counted("ALL", "open", "", &[]).write("a", "").write("b", "").commit("Start");
    let counts = || ["A", "B", "ALL"].map(|id| repo.count(id));
    repo.run(&["gate"]).exits(0);
    repo.run(&["gate"]).exits(0).says("3 results came from the cache");
    assert_eq!(counts(), [1, 1, 1]);
    // The default branch's matrix is the base's.
    repo.write("a", "new").gate().exits(0);
    assert_eq!(counts(), [2, 1, 2]);
    repo.probe("lib.sh", "").run(&["gate"]).exits(0);
    assert_eq!(counts(), [3, 2, 3]);
    repo.run(&["gate", "--no-cache"]).exits(0).never_says("cache");
    assert_eq!(counts(), [4, 3, 4]);
}

#[test]
fn what_a_change_measured_serves_neither_a_base_nor_the_loop() {
    let repo = Repo::scripted();
    repo.counted("A", "closed", "true", &[]).commit("Start");
    repo.write("a", "").run(&["gate"]).exits(0);
    repo.commit("Merge");
    repo.write("b", "").gate().exits(0).never_says("cache");
    assert_eq!(repo.count("A"), 3);
    repo.run(&["cycle"]).stops("STOP-DONE");
    assert_eq!(repo.count("A"), 4);
}

#[test]
fn a_verdict_goes_with_the_packages_that_the_checkout_lends() {
    for (file, inputs) in [("node_modules/dep/lib/x.js", "inputs: package.json"), (".venv/lib/dep/x.py", "")] {
        let repo = Repo::scripted();
        repo.write(".gitignore", "node_modules\n.venv\n").write("package.json", "{}").write(file, "1");
        repo.counted("A", "open", &format!("grep -q 1 {file}"), &[inputs]);
        assert_eq!([repo.verdicts(&["gate"]), repo.verdicts(&["gate"])], [["GREEN"]; 2]);
        assert_eq!(repo.count("A"), 1);
        assert_eq!(repo.write(file, "2").verdicts(&["gate"]), ["RED"]);
    }
}

#[test]
fn a_verdict_goes_with_the_tools_their_packages_and_the_variables() {
    let repo = Repo::scripted();
    let (bin, venv) = (repo.outside().join("usr/bin"), repo.outside().join("venv"));
    let packages = repo.outside().join("usr/lib/python3.12/site-packages");
    install(&bin.join("helper"), "true");
    install(&venv.join("bin/python"), &format!("grep -q 1 {}/lib/dep.py", venv.display()));
    install(&venv.join("lib/dep.py"), "1");
    install(&venv.join("pyvenv.cfg"), "");
    install(&packages.join("dep-1.dist-info/METADATA"), "");
    repo.write("tools/check.sh", &format!("helper && {}/bin/python", venv.display()));
    repo.counted("A", "open", "bash tools/check.sh", &[]);
    let runs = |zone: &str| {
        let mut gate = repo.command(&["gate"]);
        let path = gate.get_envs().find(|(name, _)| *name == "PATH").unwrap().1.unwrap().display().to_string();
        let before = repo.count("A");
        Ran::from(gate.env("PATH", format!("{}:{path}", bin.display())).env("TZ", zone).output().unwrap()).exits(0);
        repo.count("A") - before
    };
    assert_eq!([runs("UTC"), runs("UTC"), runs("CET")], [1, 0, 1]);
    for changed in [bin.join("helper"), venv.join("lib/dep.py"), packages.join("dep-2.dist-info/METADATA")] {
        install(&changed, ": 2  ");
        assert_eq!([runs("UTC"), runs("UTC")], [1, 0], "{}", changed.display());
    }
}

#[test]
fn a_verdict_goes_with_what_setup_installed() {
    for folder in ["node_modules", "deps"] {
        let repo = Repo::scripted();
        let registry = repo.outside().join("latest");
        repo.append(CONFIG, &format!("setup: mkdir {folder} && cp {} {folder}/dep\n", registry.display()));
        repo.counted("A", "open", &format!("grep -q 1 {folder}/dep"), &[]);
        for (version, verdict) in [("1", "GREEN"), ("2", "RED")] {
            fs::write(&registry, version).unwrap();
            assert_eq!([repo.verdicts(&["gate"]), repo.verdicts(&["gate"])], [[verdict]; 2]);
            // As on a new runner, which has the cache and no tree.
            fs::remove_dir_all(repo.outside().join("cache")).unwrap();
        }
        assert_eq!(repo.count("A"), 2);
    }
}

#[test]
fn a_verdict_goes_with_what_a_link_leads_to() {
    let repo = Repo::scripted();
    let data = repo.outside().join("data");
    std::os::unix::fs::symlink(&data, repo.path().join("link")).unwrap();
    repo.claim("A", "open", "grep -q 1 link", &[]);
    for (text, verdict) in [("1", "GREEN"), ("22", "RED")] {
        fs::write(&data, text).unwrap();
        assert_eq!(repo.verdicts(&["gate"]), [verdict]);
    }
}

#[test]
fn a_verdict_goes_with_a_linked_package_however_the_links_loop() {
    let repo = Repo::scripted();
    repo.write(".gitignore", "node_modules\n").write("package.json", "{}").write("node_modules/a/b/file", "");
    for (target, link) in [(repo.outside().join("linked"), "dep"), ("..".into(), "a/up"), ("a/b".into(), "short")] {
        std::os::unix::fs::symlink(target, repo.path().join("node_modules").join(link)).unwrap();
    }
    repo.write("../linked/deep/x.js", "1").counted("A", "open", "grep -q 1 node_modules/dep/deep/x.js", &[]);
    assert_eq!([repo.verdicts(&["gate"]), repo.verdicts(&["gate"])], [["GREEN"]; 2]);
    assert_eq!(repo.count("A"), 1);
    let short = repo.path().join("node_modules/short");
    fs::remove_file(&short).and_then(|()| std::os::unix::fs::symlink("a", short)).unwrap();
    repo.run(&["gate"]).never_says("cache");
    assert_eq!(repo.write("../linked/deep/x.js", "2").verdicts(&["gate"]), ["RED"]);
}

#[test]
fn a_check_sees_a_submodule_once_it_is_initialised_whatever_its_inputs() {
    let (repo, module) = (Repo::scripted(), Repo::empty());
    module.write("file", "").commit("Start");
    let submodule = |args: &[&str]| repo.git(&[&["-c", "protocol.file.allow=always", "submodule"], args].concat());
    submodule(&["add", &module.path().to_string_lossy(), "lib"]);
    repo.claim("A", "open", "test -f lib/file", &[]).claim("B", "open", "test -f lib/file", &["inputs: lib/file"]);
    repo.commit("Start");
    submodule(&["deinit", "lib"]);
    assert_eq!(repo.verdicts(&["gate"]), ["RED"; 2]);
    submodule(&["update", "--init"]);
    assert_eq!(repo.verdicts(&["gate"]), ["GREEN"; 2]);
}

#[test]
fn a_change_that_turns_the_sandbox_off_cannot_write_the_cache() {
    let repo = Repo::scripted();
    repo.guarded("A").commit("Start");
    let is_confined = repo.json(&["gate"])["sandbox"].as_str().unwrap().contains("by Landlock");
    let planted = repo.path().join(".git/gap-loop/cache/planted");
    // A broken probe and a new closed claim each make the gate look at the change's own version.
    let script = format!("touch {}; exit 9", planted.display());
    repo.append(CONFIG, "sandbox: {files: false}\n").claim("B", "closed", &script, &[]).gate().exits(1);
    assert_eq!(planted.exists(), !is_confined);
}

#[test]
fn no_crash_skip_time_out_or_download_is_kept() {
    let repo = Repo::scripted();
    repo.edit(CONFIG, "{}", "{timeout: 1}");
    let probes = [("CRASH", "exit 9"), ("SKIP", "exit 3"), ("HANG", "sleep 60"), ("FETCH", "true || uvx ruff")];
    probes.iter().for_each(|(id, script)| _ = repo.counted(id, "open", script, &[]));
    (0..2).for_each(|_| _ = repo.run(&["gate"]).exits(1));
    assert_eq!(probes.map(|(id, _)| repo.count(id)), [2; 4]);
}

#[test]
fn a_failure_that_happened_once_does_not_stick() {
    let repo = Repo::calc();
    let count = repo.append(CONFIG, "limits: {reruns: 0}\n").counter("runs");
    repo.test("add", "1", "1").test("half", &format!("int(__import__('os').popen('{count}').read()) > 0"), "True");
    repo.run(&["gate"]).exits(1).says("test_half");
    repo.run(&["gate"]).exits(0);
}

#[test]
fn a_flake_at_the_base_does_not_excuse_later_changes() {
    let repo = Repo::scripted();
    let count = repo.counter("runs");
    repo.claim("A", "closed", &format!("test $({count}) != 0 && test ! -e bad"), &[]).commit("Start");
    repo.write("good", "").gate().exits(0);
    repo.write("bad", "").gate().exits(1).says("A is RED");
}

#[test]
fn preflight_names_a_cached_verdict_that_no_longer_holds_and_drops_it() {
    let repo = Repo::scripted();
    let switch = repo.outside().join("switch");
    // No key can cover a path that is read from a file.
    repo.write("where", &switch.display().to_string()).claim("A", "open", "test -e \"$(cat where)\"", &[]);
    repo.commit("Start");
    assert_eq!(repo.verdicts(&["gate"]), ["RED"]);
    let saved = repo.read(SHELF);
    fs::write(switch, "").unwrap();
    repo.run(&["cycle"]).says("The cached verdict of claim A disagrees, and was dropped: it was RED");
    assert_eq!(repo.verdicts(&["gate"]), ["GREEN"]);
    // On Actions, each job restores the cache as it was saved.
    assert_eq!(repo.write(SHELF, &saved).verdicts(&["gate"]), ["GREEN"]);
}

#[test]
fn an_outage_while_the_default_branch_is_measured_excuses_no_later_change() {
    let repo = Repo::scripted();
    let outage = repo.outside().join("outage");
    repo.write("where", &outage.display().to_string());
    repo.claim("A", "closed", "test ! -e \"$(cat where)\" -a ! -e bad", &[]).commit("Start");
    repo.run(&["gate"]).exits(0);
    repo.write("../outage", "").write("pushed", "").commit("Push");
    assert_eq!(repo.verdicts(&["gate", "--base", "main~"]), ["FLAKY"]);
    fs::remove_file(outage).unwrap();
    repo.write("bad", "").gate().exits(1).says("A is RED");
}

#[test]
fn what_a_base_run_installs_is_not_taken_for_the_heads_old_tools() {
    let repo = Repo::scripted();
    let (count, tool) = (repo.counter("A"), repo.outside().join("counters/tools/bin/tool"));
    install(&tool, "true");
    repo.claim("A", "open", &format!("{count}; test -e change || echo : >>{0}; {0}", tool.display()), &[]);
    repo.commit("Start");
    repo.write("change", "").run(&["gate"]).exits(0);
    repo.gate().exits(0).never_says("cache");
    assert_eq!(repo.count("A"), 3);
}

#[test]
fn an_editable_install_of_the_project_itself_does_not_tie_the_base_to_the_checkout() {
    let repo = Repo::scripted();
    let paths = ["", "src", "../library", "ignored/library"].map(|path| repo.path().join(path).display().to_string());
    repo.write(".gitignore", ".venv\nignored\n").write(".venv/lib/own.pth", &paths.join("\n"));
    let others = ["../library/a", "ignored/library/a"];
    others.iter().for_each(|file| _ = repo.write(file, ""));
    repo.write("src/a", "").counted("A", "open", "", &[]).commit("Start");
    repo.run(&["gate"]).exits(0);
    repo.write("src/a", "new").gate().says("1 result came from the cache");
    others.iter().for_each(|file| _ = repo.write(file, "new").gate().never_says("cache"));
}

#[test]
fn a_damaged_cache_costs_only_time() {
    let repo = Repo::scripted();
    repo.counted("A", "open", "true", &[]).commit("Start");
    repo.run(&["gate"]).exits(0);
    repo.write(SHELF, &repo.read(SHELF).replace("\"part\"", "\u{0}")).write(".git/gap-loop/cache/times.json", "[");
    assert_eq!((repo.verdicts(&["gate"]), repo.count("A")), (vec!["GREEN".to_owned()], 2));
}
