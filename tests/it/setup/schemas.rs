//! The JSON Schemas and the shell completions.

use std::fs;

use serde_json::Value;

use super::{ours, project};
use crate::support::Repo;

fn is_valid(schema: &str, value: &Value) -> Result<(), String> {
    let schema = Repo::unborn().run(&["schema", schema]).exits(0).json();
    jsonschema::validate(&schema, value).map_err(|error| error.to_string())
}

#[test]
fn the_committed_schemas_are_those_of_the_types() {
    for name in ["config", "ledger", "report", "run-record", "receipt"] {
        let printed = Repo::unborn().run(&["schema", name]).exits(0).stdout;
        let committed = fs::read_to_string(ours(&format!("schemas/{name}.json"))).unwrap();
        assert!(printed == committed, "schemas/{name}.json is stale. Run scripts/schemas");
    }
}

#[test]
fn what_a_cycle_reads_and_writes_fits_them() {
    let repo = Repo::calc();
    repo.append(".gap-loop/config.yaml", "protect: one/**\n").agent("sed -i 's/a - b/a + b/' calc.py").baseline();
    let report = repo.json(&["cycle"]);
    let read = |path: &str| serde_yaml::from_str::<Value>(&repo.read(path)).unwrap();
    let mut config = read(".gap-loop/config.yaml");
    assert_eq!(is_valid("config", &config), Ok(()));
    assert_eq!(is_valid("ledger", &read(".gap-loop/claims/tests/gaps.yaml")), Ok(()));
    assert_eq!(is_valid("report", &report), Ok(()));

    let record = serde_json::from_str(&repo.show("gap-loop/state", "runs/000001.json")).unwrap();
    assert_eq!(is_valid("run-record", &record), Ok(()));
    let files = repo.git(&["ls-tree", "-r", "--name-only", "gap-loop/state"]);
    let receipts = repo.show("gap-loop/state", files.lines().find(|file| file.starts_with("receipts")).unwrap());
    assert_eq!(is_valid("receipt", &serde_json::from_str(receipts.lines().next().unwrap()).unwrap()), Ok(()));

    config["suites"]["tests"]["reprot"] = "junit".into();
    assert!(is_valid("config", &config).is_err());
}

#[test]
fn the_config_and_a_new_ledger_point_editors_at_their_schemas() {
    let published = "https://raw.githubusercontent.com/acme/loop/v1/schemas/";
    for (more, start) in [(&[][..], ""), (&["--action", "acme/loop@v1"], published)] {
        let repo = project(&[]);
        repo.run(&[&["init", "--suite", "tests=false"], more].concat()).exits(0);
        repo.baseline();
        for (folder, file, schema) in [(".gap-loop", "config", "config"), (".gap-loop/claims/tests", "gaps", "ledger")]
        {
            let text = repo.read(&format!("{folder}/{file}.yaml"));
            let target = text.lines().next().unwrap().strip_prefix("# yaml-language-server: $schema=").unwrap();
            match start {
                "" => assert!(repo.read(&format!("{folder}/{target}")).contains(&format!("gap-loop {schema}"))),
                _ => assert_eq!(target, format!("{start}{schema}.json")),
            }
        }
    }
}

#[test]
fn bash_completes_a_command() {
    let repo = Repo::unborn();
    repo.write("complete", &repo.run(&["completions", "bash"]).exits(0).stdout);
    let script = r#". ./complete; COMP_WORDS=(gap-loop doc) COMP_CWORD=1; $(complete -p gap-loop | grep -o '_gap[^ ]*') gap-loop doc gap-loop; echo "$COMPREPLY""#;
    assert_eq!(repo.program("bash").args(["-c", script]).output().unwrap().stdout, b"doctor\n");
}
