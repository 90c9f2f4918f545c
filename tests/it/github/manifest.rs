//! `action.yml`, the code and the manual name the same inputs and outputs.

use std::collections::BTreeSet;

use clap::CommandFactory;
use gap_loop::store::overrides::Overrides;
use regex::Regex;
use serde_yaml::Value;

use super::scene::{Scene, has};

const MANUAL: &str = include_str!("../../../docs/github.md");

fn declared(section: &str) -> Vec<(String, Value)> {
    let action: Value = serde_yaml::from_str(include_str!("../../../action.yml")).unwrap();
    action[section]
        .as_mapping()
        .unwrap()
        .iter()
        .map(|(name, rest)| (name.as_str().unwrap().to_owned(), rest.clone()))
        .collect()
}

#[test]
fn the_inputs_are_those_that_the_code_reads_with_the_same_defaults() {
    let code =
        [include_str!("../../../src/cli/action/inputs.rs"), include_str!("../../../src/github/runner.rs")].concat();
    let reads = Regex::new(r#"\b(input|text|choice|part)\("([a-z-]+)"(?:, "([^"]*)")?"#).unwrap();
    let mut read = BTreeSet::new();
    let inputs = declared("inputs");
    for found in reads.captures_iter(&code) {
        let (name, input) = inputs.iter().find(|(name, _)| *name == found[2]).expect(&found[0]);
        let default = found.get(3).filter(|_| &found[1] == "text");
        assert!(default.is_none_or(|default| input["default"] == default.as_str()), "{name}");
        read.insert(name);
    }
    let overrides = Overrides::command();
    let flags: Vec<_> = overrides.get_arguments().map(|flag| flag.get_id().as_str().replace('_', "-")).collect();
    read.extend(&flags);
    assert_eq!(read, inputs.iter().map(|(name, _)| name).collect());
    inputs.iter().for_each(|(name, _)| has(MANUAL, &format!("\n| `{name}` |")));
}

#[test]
fn a_run_with_every_default_sets_exactly_the_declared_outputs() {
    let scene = Scene::new(&["src/a"]);
    let defaults = declared("inputs").into_iter().filter(|(name, _)| !name.ends_with("-token"));
    let ran =
        defaults.fold(scene.nightly(), |job, (name, input)| job.input(&name, input["default"].as_str().unwrap())).ok();
    let outputs: BTreeSet<_> = declared("outputs").into_iter().map(|(name, _)| name).collect();
    outputs.iter().for_each(|name| has(MANUAL, &format!("\n| `{name}` |")));
    assert_eq!(ran.outputs.into_keys().collect::<BTreeSet<_>>(), outputs);
}

#[test]
fn a_wrong_input_is_named_before_anything_is_done() {
    let scene = Scene::new(&["src/a"]);
    for (name, value, said) in [
        ("command", "cylce", "cycle"),
        ("command", "comment", "issue_comment"),
        ("dry-run", "yes", "`dry-run` input"),
        ("daily-cycles", "-1", "`daily-cycles` input"),
        ("github-token", "", "no GitHub token"),
    ] {
        let ran = scene.nightly().input(name, value).exits(2);
        has(&ran.commands().join("\n"), said);
        assert!(ran.calls.is_empty());
    }
}
