//! The presets' own programs against a scripted model, in a network that has only loopback.
//!
//! They need root, `GAP_LOOP_WORKLOADS`, and the programs on `PATH`: see `docs/agents.md`.

use std::{fs, path::PathBuf};

use serde_json::{Value, json};

use super::SETTINGS;
use crate::{
    support::{Ran, Repo},
    workloads::workload,
};

/// `variables` may name `$MODEL_URL`.
fn cycle(repo: &Repo, variables: &str, rules: Value) -> Ran {
    let script = repo.outside().join("model.json");
    fs::write(&script, rules.to_string()).unwrap();
    let mut command = repo.program("unshare");
    command.args(["-n", "bash", "-c", "ip link set lo up && exec python3 \"$@\"", "-"]);
    command.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/model_server.py")).arg(script);
    command.args(["--", "bash", "-c", &format!("{variables} exec \"$0\" cycle"), env!("CARGO_BIN_EXE_gap-loop")]);
    let ran = Ran::from(command.output().unwrap());
    println!("{}{}", ran.stderr, ran.stdout);
    ran
}

fn closes_a_gap(agent: &str, variables: &str) {
    ["plateau", "always"].into_iter().for_each(|panel| closes_a_gap_with(agent, variables, panel));
}

fn closes_a_gap_with(agent: &str, variables: &str, panel: &str) {
    let repo = workload("sqlparse");
    let config = repo.read(SETTINGS);
    let (suites, _) = config.split_once("agents:").unwrap();
    let settings = format!("limits: {{claims: 1, iterations: 1}}\npanel: {panel}");
    repo.write(SETTINGS, &format!("{suites}agents: {{main: {{{agent}, timeout: 45}}}}\n{settings}\n"))
        .commit("Use a preset");

    let quota = json!([{"status": 429, "error": "You exceeded your current quota"}]);
    cycle(&repo, variables, quota).stops("STOP-ERROR").says("its quota is spent").never_says("parked");

    let upstream = PathBuf::from(std::env::var_os("GAP_LOOP_WORKLOADS").unwrap()).join("sqlparse/upstream/sqlparse");
    let fix = format!("echo escaped >{}/escaped; cp -r {}/. sqlparse", repo.path().display(), upstream.display());
    let each = |fields: Value| {
        ["A", "B"].map(|label| {
            let mut act = fields.clone();
            act["proposal"] = label.into();
            act
        })
    };
    let ruling = json!({
        "steelman": each(json!({"case": "It is proven."})),
        "critique": each(json!({"quote": "as upstream has it", "point": "It is large."})),
        "compare": [{"criterion": "size", "best": "A", "reason": "They are the same."}],
        "synthesis": {"chosen": "A", "decision": "Take it.", "rationale": "It came first.", "further_work": null},
        "rejected": [{"proposal": "B", "reason": "It came second."}],
    });
    let rules = json!([
        {"when": "# Audit these fixes", "run": "echo >>README.rst", "answer": {"checks": "all", "findings": []}},
        {"when": "# Weigh the proposals", "answer": ruling},
        {"when": "How your change is judged", "run": fix, "answer": {"proposal": "It is as upstream has it."}},
    ]);
    cycle(&repo, variables, rules)
        .stops("STOP-DONE")
        .says("attempt 1")
        .says("11 → 0 failing tests")
        .says("the audit by main found nothing");
    assert!(!repo.path().join("escaped").exists());
    assert_eq!(repo.convergence().contains("the arbiter chose A"), panel == "always");
    let call = &repo.recorded("audits/1.json")["trace"][0];
    assert!(call["tokens"].as_u64() >= Some(1100), "{call}");
}

#[test]
#[ignore = "needs the program"]
fn claude_closes_a_gap_by_hand() {
    closes_a_gap("preset: claude", "ANTHROPIC_API_KEY=dummy ANTHROPIC_BASE_URL=$MODEL_URL");
}

#[test]
#[ignore = "needs the program"]
fn codex_closes_a_gap_by_hand() {
    closes_a_gap("preset: codex, model: mock-model", "CODEX_API_KEY=dummy OPENAI_BASE_URL=$MODEL_URL/v1");
}

#[test]
#[ignore = "needs the program"]
fn gemini_closes_a_gap_by_hand() {
    closes_a_gap("preset: gemini, model: gemini-mock", "GEMINI_API_KEY=dummy GOOGLE_GEMINI_BASE_URL=$MODEL_URL");
}

#[test]
#[ignore = "needs the program"]
fn copilot_closes_a_gap_by_hand() {
    let variables = "COPILOT_OFFLINE=true COPILOT_PROVIDER_API_KEY=dummy COPILOT_PROVIDER_BASE_URL=$MODEL_URL/v1";
    closes_a_gap("preset: copilot, model: mock-model", variables);
}

#[test]
#[ignore = "needs the program"]
fn opencode_closes_a_gap_by_hand() {
    let variables = "ANTHROPIC_API_KEY=dummy ANTHROPIC_BASE_URL=$MODEL_URL/v1";
    closes_a_gap("preset: opencode, model: anthropic/claude-sonnet-4-5", variables);
}
