//! Reports that public tools wrote, against the readings recorded beside them.

use std::path::PathBuf;

use gap_loop::model::reading::{Format, Reading};
use gap_loop::probe::reports;
use serde_json::{Map, Value, json};

#[test]
#[ignore = "needs GAP_LOOP_CORPUS: a folder of reports with an expected.json"]
fn every_report_in_the_corpus_reads_as_expected() {
    let corpus = PathBuf::from(std::env::var_os("GAP_LOOP_CORPUS").expect("GAP_LOOP_CORPUS names the corpus"));
    let expected: Map<String, Value> =
        serde_json::from_slice(&std::fs::read(corpus.join("expected.json")).unwrap()).unwrap();
    assert!(!expected.is_empty());
    for (name, expected) in expected {
        let format = if name.ends_with(".sarif") { Format::Sarif } else { Format::Junit };
        let found = match reports::read(format, &corpus.join(&name), &corpus, &corpus) {
            Err(_) => json!({"broken": true}),
            Ok(Reading::Findings(findings)) => json!({"findings": findings.len()}),
            Ok(tests) => {
                let counts = tests.counts();
                json!({"passed": counts.passed, "failed": counts.failed, "skipped": counts.skipped})
            }
        };
        assert_eq!(found, expected, "{name}");
    }
}
