//! The host action, and what a release does to both actions.

use std::fs;

use serde_yaml::Value;

use super::{ours, project, yaml};
use crate::support::{Ran, Repo};

fn action(path: &str) -> Value {
    yaml(&fs::read_to_string(ours(path)).unwrap())
}

#[test]
fn the_host_action_passes_on_every_input_and_output_of_the_container_action() {
    let (container, mut host) = (action("action.yml"), action("host/action.yml"));
    assert_eq!(host["inputs"], container["inputs"]);
    let run = host["runs"]["steps"][1].clone();
    for name in container["inputs"].as_mapping().unwrap().keys().map(|name| name.as_str().unwrap()) {
        let variable = format!("INPUT_{}", name.to_uppercase().replace('-', "_"));
        assert_eq!(run["env"][variable], format!("${{{{ inputs.{name} }}}}"));
    }
    for (name, output) in host["outputs"].as_mapping_mut().unwrap() {
        let value = format!("${{{{ steps.{}.outputs.{} }}}}", run["id"].as_str().unwrap(), name.as_str().unwrap());
        assert_eq!(output.as_mapping_mut().unwrap().remove("value"), Some(value.into()));
    }
    assert_eq!(host["outputs"], container["outputs"]);
}

const IMAGE: &str = "registry.example/loop@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef";

/// A copy of the actions, pinned to a release on disk whose binary is a script.
fn released() -> Repo {
    let copies = ["action.yml", "host/install.sh"].map(|path| (path, fs::read_to_string(ours(path)).unwrap()));
    let repo = project(&copies.each_ref().map(|(path, text)| (*path, text.as_str())));
    let script = format!(
        "echo 'echo released' >gap-loop; chmod +x gap-loop
         for name in {{linux,macos}}-{{x86_64,aarch64}}; do tar -czf gap-loop-$name.tar.gz gap-loop; done
         bash '{}' {IMAGE} \"file://$PWD\" *.tar.gz",
        ours("scripts/pin-release")
    );
    bash(&repo, &script).exits(0);
    repo
}

fn bash(repo: &Repo, script: &str) -> Ran {
    let mut command = repo.program("bash");
    command.args(["-ec", script]).env("RUNNER_TEMP", repo.outside()).env("GITHUB_OUTPUT", repo.path().join("output"));
    command.output().unwrap().into()
}

#[test]
#[ignore = "needs curl"]
fn a_releases_tag_names_the_image_by_digest_and_installs_the_binary() {
    let repo = released();
    assert_eq!(yaml(&repo.read("action.yml"))["runs"]["image"], format!("docker://{IMAGE}"));
    bash(&repo, "bash host/install.sh; . ./output; $binary").exits(0).says("released");
}

#[test]
#[ignore = "needs curl"]
fn a_binary_with_another_checksum_is_not_installed() {
    let repo = released();
    bash(&repo, "for archive in *.tar.gz; do echo >>$archive; done; bash host/install.sh").exits(1).says("checksum");
    assert!(!repo.path().join("output").exists());
}

#[test]
#[ignore = "needs actionlint, zizmor, hadolint and shellcheck"]
fn the_linters_accept_all_that_is_shipped_or_generated() {
    const WORKFLOWS: &str =
        "actionlint .github/workflows/*; zizmor --offline --quiet --strict-collection --persona pedantic";
    let shipped = "hadolint Dockerfile; shellcheck host/install.sh $(ls scripts/* | grep -v [.]py$)";
    bash(&Repo::unborn(), &format!("cd '{}'; {WORKFLOWS} .github action.yml host; {shipped}", ours(""))).exits(0);

    let package = r#"{"devDependencies": {"jest": "1"}}"#;
    let plain = [("test_a.py", "")];
    let every = [
        "test_a.py",
        "pyproject.toml",
        "uv.lock",
        ".python-version",
        "yarn.lock",
        ".nvmrc",
        "go.mod",
        "pom.xml",
        "Cargo.toml",
        ".config/nextest.toml",
    ];
    let every: Vec<_> = every.map(|path| (path, "")).into_iter().chain([("package.json", package)]).collect();
    let pinned = format!("acme/loop@{}", "0a".repeat(20));
    for (files, flags) in [
        (&plain[..], &["--action", &pinned][..]),
        (&every, &["--agent", "gemini"]),
        (&plain, &["--shards", "4", "--lanes", "4"]),
        (&[("api/Cargo.toml", "")], &["-C", "api", "--shards", "2", "--lanes", "2", "--agent", "none"]),
        (&[], &["--suite", "tests=true", "--agent", "none"]),
        (&[("api/Cargo.toml", "")], &["-C", "api"]),
    ] {
        let repo = project(files);
        repo.run(&[&["init"], flags].concat()).exits(0);
        bash(&repo, &format!("{WORKFLOWS} .github")).exits(0);
    }
}
