//! The places that a goal can come from.

use serde_json::{Value, json};

use super::{DRAFTS, MAKES, NAME, PROBES, each, id_of, staffed};
use crate::support::{Ran, Repo};

fn envelope(method: &str, kind: &str, params: Value) -> Value {
    let data = json!({"layer": "community", "type": kind, "contract_version": "1.0.0"});
    json!({"jsonrpc": "2.0", "method": method, "params": params, "data": data})
}

fn handoff() -> Value {
    let params = json!({
        "goal": "Export the table as CSV", "motivations": [], "DoR": [], "guardrails": ["no new dependency"], "context": "",
        "scope": {"in": ["export the table as CSV."], "out": ["XML"]},
        "objectives": {"originating": [], "primary": ["Quote each comma"], "secondary": [], "auxiliary": ["Add a header"]},
        "confidence": 0.8, "hypotheses": [], "inconclusive": {"flag": false, "reasons": []},
        "recovered_from": [{"source": "ticket", "read": true}], "refs": {},
    });
    envelope("session.goal_recovery", "handoff-as-prompt", params)
}

fn done() -> Value {
    let leaf = |id: &str, kind: &str| {
        let anchors = json!({"positive": format!("{id} holds"), "negative": "it does not"});
        json!({"id": id, "label": "Rows", "kind": "leaf", "leaf_type": kind, "value": 1.0, "method": "touch ran", "anchors": anchors})
    };
    let nodes = json!([{"id": "root", "label": "All", "kind": "branch"}, leaf("count", "D"), leaf("looks", "J")]);
    let params = json!({
        "for_goal": "Export the table as CSV", "context_lock": {}, "measurement_spec": {"meta": {}, "nodes": nodes},
        "acceptance": ["Quote each comma"], "kpis": [], "termination_predicate": "everyone is content",
    });
    envelope("session.dod_derivation", "dod-as-prompt", params)
}

#[test]
fn a_handoff_and_its_definition_of_done_make_one_register_and_no_value_in_them_is_believed() {
    let repo = Repo::empty();
    repo.write("h.json", &format!("\u{feff}{:#}", handoff())).write("d.json", &done().to_string());
    let report = repo.json(&["claimify", "handoff:h.json", "handoff:d.json"]);
    let places = [
        "h.json:goal",
        "h.json:objectives.primary[0]",
        "h.json:objectives.auxiliary[0]",
        "d.json:nodes.count",
        "d.json:nodes.looks",
    ];
    assert_eq!(each(&report, "source"), places);
    assert_eq!(each(&report, "waits_for"), ["probe", "probe", "probe", "admission", "answer"]);
    assert!(repo.read(DRAFTS).contains("Guardrail: no new dependency") && !repo.path().join("ran").exists());
    let both =
        Repo::empty().write("b.json", &json!([handoff(), done()]).to_string()).json(&["claimify", "handoff:b.json"]);
    assert_eq!(each(&both, "id"), each(&report, "id"));
}

#[test]
fn an_envelope_that_contradicts_itself_is_refused_and_an_inconclusive_one_asks() {
    let repo = Repo::empty();
    let with = |changes: &[(&str, Value)]| -> Ran {
        let mut both = json!([handoff(), done()]);
        changes.iter().for_each(|(pointer, value)| *both.pointer_mut(pointer).unwrap() = value.clone());
        repo.write("h.json", &both.to_string()).run(&["claimify", "handoff:h.json"])
    };
    for (pointer, value, why) in [
        ("/0/params/confidence", json!(0.3), "not flagged inconclusive"),
        ("/0/params/recovered_from", json!([]), "names no source"),
        ("/0/params/scope", json!({"in": []}), "missing field `out`"),
        ("/0/method", json!("other"), "neither a handoff"),
        ("/1/params/for_goal", json!("Something else"), "another goal"),
    ] {
        with(&[(pointer, value)]).exits(2).says(why);
    }
    assert!(!repo.path().join(".gap-loop").exists());
    let doubt = json!({"flag": true, "reasons": ["stale_state"]});
    with(&[("/0/params/inconclusive", doubt)]).exits(3).says("inconclusive (stale_state). Is this the goal?");
}

#[test]
fn a_source_that_cannot_be_read_is_named_and_never_taken_for_a_goal() {
    let repo = staffed("", &[]);
    repo.write("h.json", &handoff().to_string()).write("a.pdf", "%PDF-1.7 It must").write("empty.md", "");
    repo.write("long.md", &(0..501).map(|n| format!("- It must print {n}\n")).collect::<String>());
    for (source, why) in [
        ("spec.md", "No such file"),
        ("my spec.md", "No such file"),
        ("h.json", "handoff:FILE"),
        ("handoff:a.pdf", "not JSON"),
        ("a.pdf", "not plain text"),
        ("long.md", "more than 500"),
        ("ticket:seven", "ticket:12"),
        ("ticket:7", "GITHUB_REPOSITORY"),
    ] {
        repo.run(&["claimify", source]).exits(2).says(why);
        repo.run(&["cycle", "--state-source", source]).exits(2).says(why);
    }
    repo.run(&["cycle", "--state-source", "empty.md"]).exits(2).says("REFUSE-NOT-GATEABLE");
    assert_eq!(repo.git(&["branch", "--list", "gap-loop/*"]), "");
}

#[test]
fn standard_input_is_a_source() {
    let repo = Repo::empty();
    let input = std::fs::File::open(repo.write("../in", "It must add.\n").outside().join("in")).unwrap();
    Ran::from(repo.command(&["claimify", "-"]).stdin(input).output().unwrap()).exits(0).says("It must add. (stdin:1");
}

#[test]
fn a_cycle_remembers_the_drafts_of_its_source_and_the_answers_on_them() {
    let repo =
        staffed("limits: {reruns: 0}", &[("prober", &[NAME, PROBES].concat()), ("sculptor", &[NAME, MAKES].concat())]);
    repo.write("../goal.md", "The file `a` must be nice.\nThe file `b` must exist.\nIt must be modern.\n");
    let cycle = ["run", "--state-source", "../goal.md"];
    repo.run(&cycle).stops("STOP-HITL").says("goal.md:1 says");
    let before = repo.references();
    let asked = repo.json(&cycle);
    assert_eq!(repo.references(), before);

    repo.edit("../goal.md", "The file `b` must exist.\n", "");
    repo.run(&["adjudicate", &id_of(&asked, "nice"), "--decide", "it exists"]).exits(0).says("next cycle");
    repo.run(&["adjudicate", &id_of(&asked, "modern"), "--retire", "no"]).exits(2).says("use --accept");
    repo.run(&["adjudicate", &id_of(&asked, "modern"), "--accept", "it is a wish"]).exits(0);
    let batch = repo.run(&cycle).stops("STOP-HITL").says("1 new probe").digest();
    repo.run(&["approve", &batch]).exits(0);
    repo.run(&["run"]).stops("STOP-DONE").says("It must be modern.").never_says("`b`");
    assert!(repo.show(crate::support::STAGING, super::LEDGER).contains("DECIDED: it exists (Maintainer)"));
    assert_eq!(repo.git(&["status", "--short"]), "");
}
