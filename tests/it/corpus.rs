//! Reports that public tools wrote, against the readings recorded beside them.

use std::fs;
use std::path::PathBuf;

use serde_json::{Map, Value};

use crate::support::Repo;

#[test]
#[ignore = "needs GAP_LOOP_CORPUS: a folder of reports with an expected.json"]
fn every_report_in_the_corpus_reads_as_expected() {
    let corpus = PathBuf::from(std::env::var_os("GAP_LOOP_CORPUS").expect("GAP_LOOP_CORPUS names the corpus"));
    let corpus = corpus.canonicalize().unwrap();
    let expected: Map<String, Value> =
        serde_json::from_slice(&fs::read(corpus.join("expected.json")).unwrap()).unwrap();
    assert!(!expected.is_empty());

    let mut config = String::from("version: 1\nsuites:\n");
    for (n, name) in expected.keys().enumerate() {
        assert!(corpus.join(name).is_file(), "{name} is missing");
        let format = if name.ends_with(".sarif") { "sarif" } else { "junit" };
        let command = Value::from(format!("cat '{}' >\"$GAP_LOOP_REPORT\"", corpus.join(name).display()));
        config += &format!("  s{n}: {{report: {format}, run: {command}}}\n");
    }
    let repo = Repo::empty();
    repo.write(".gap-loop/config.yaml", &config).commit("Start");
    let report = repo.json(&["gate"]);

    for (n, (name, expected)) in expected.iter().enumerate() {
        let suite = &report["suites"][n];
        assert_eq!(suite["broken"], expected["broken"] == true, "{name}: {suite}");
        for (key, value) in expected.as_object().unwrap() {
            assert_eq!(&suite[key], value, "{name}: {key} in {suite}");
        }
    }
}
