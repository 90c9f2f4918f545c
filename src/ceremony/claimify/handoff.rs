//! Handoff and definition-of-done envelopes. Only their words are used: no value in one is believed, and nothing is run.

use serde::Deserialize;
use serde_json::Value;

use super::prose::with_context;
use crate::{
    model::{
        claim::Severity,
        spec::{Requirement, Spec},
        text::some_of,
    },
    store::{problem::Problem, source::Source},
};

const LEAST_CONFIDENCE: f64 = 0.6;

#[derive(Deserialize)]
struct Envelope {
    jsonrpc: String,
    method: String,
    params: Value,
    data: Data,
}

#[derive(Deserialize)]
struct Data {
    r#type: String,
}

#[derive(Deserialize)]
struct Handoff {
    goal: String,
    context: String,
    scope: Scope,
    objectives: Objectives,
    guardrails: Vec<String>,
    confidence: f64,
    inconclusive: Doubt,
    recovered_from: Vec<Value>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Scope {
    r#in: Vec<String>,
    out: Vec<String>,
}

#[derive(Deserialize)]
struct Objectives {
    originating: Vec<String>,
    primary: Vec<String>,
    secondary: Vec<String>,
    auxiliary: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Doubt {
    flag: bool,
    reasons: Vec<String>,
}

#[derive(Deserialize)]
struct Done {
    for_goal: String,
    measurement_spec: Measurement,
    acceptance: Vec<String>,
    termination_predicate: String,
}

#[derive(Deserialize)]
struct Measurement {
    nodes: Vec<Node>,
}

#[derive(Deserialize)]
struct Node {
    id: String,
    label: String,
    kind: String,
    leaf_type: Option<String>,
    anchors: Option<Anchors>,
}

#[derive(Deserialize)]
struct Anchors {
    positive: String,
    negative: String,
}

/// A file holds one envelope, or several in a list or one after another. `goal` is that of any read before.
pub fn read(source: &Source, goal: &mut Option<String>) -> Result<Spec, Problem> {
    let mut spec = Spec { name: source.path.clone(), ..Spec::default() };
    for value in serde_json::Deserializer::from_str(&source.text).into_iter::<Value>() {
        let value = value.map_err(|error| source.problem(error.line(), 0, format!("this is not JSON: {error}")))?;
        for envelope in value.as_array().cloned().unwrap_or_else(|| vec![value]) {
            add(envelope, &mut spec, goal)
                .map_err(|why| Problem::new(format!("the envelope is refused: {why}")).in_file(&source.path))?;
        }
    }
    Ok(spec)
}

fn add(envelope: Value, spec: &mut Spec, goal: &mut Option<String>) -> anyhow::Result<()> {
    let Envelope { jsonrpc, method, params, data } = serde_json::from_value(envelope)?;
    let own = match (jsonrpc.as_str(), method.as_str(), data.r#type.as_str()) {
        ("2.0", "session.goal_recovery", "handoff-as-prompt") => handoff(serde_json::from_value(params)?, spec)?,
        ("2.0", "session.dod_derivation", "dod-as-prompt") => done(serde_json::from_value(params)?, spec)?,
        _ => anyhow::bail!("it is neither a handoff-as-prompt nor a dod-as-prompt of JSON-RPC 2.0"),
    };
    anyhow::ensure!(!own.trim().is_empty(), "its goal is empty");
    anyhow::ensure!(goal.get_or_insert_with(|| own.clone()) == &own, "it is for another goal than the one before it");
    Ok(())
}

fn handoff(said: Handoff, spec: &mut Spec) -> anyhow::Result<String> {
    let Handoff { goal, context, scope, objectives, guardrails, confidence, inconclusive, recovered_from } = said;
    anyhow::ensure!((0.0..=1.0).contains(&confidence), "its confidence is not from 0 to 1");
    anyhow::ensure!(
        inconclusive.flag || confidence >= LEAST_CONFIDENCE,
        "its confidence is low, yet it is not flagged inconclusive"
    );
    anyhow::ensure!(confidence == 0.0 || !recovered_from.is_empty(), "it is confident, yet names no source");
    let bounds = [("Guardrail", &guardrails), ("Out of scope", &scope.out)];
    let bounds = bounds.iter().flat_map(|(kind, list)| list.iter().map(move |text| format!("\n{kind}: {text}")));
    let context = context + &bounds.collect::<String>();
    let mut first = Requirement { severity: Severity::Headline, ..with_context(&goal, "goal", &context) };
    if inconclusive.flag {
        first.question =
            Some(format!("The handoff is inconclusive ({}). Is this the goal?", some_of(inconclusive.reasons, 5)));
    }
    spec.requirements.push(first);
    for (key, list, severity) in [
        ("objectives.originating", objectives.originating, Severity::Feature),
        ("objectives.primary", objectives.primary, Severity::Feature),
        ("objectives.secondary", objectives.secondary, Severity::Friction),
        ("objectives.auxiliary", objectives.auxiliary, Severity::Cosmetic),
        ("scope.in", scope.r#in, Severity::Feature),
    ] {
        for (at, text) in list.iter().enumerate().filter(|(_, text)| !text.trim().is_empty()) {
            let one = with_context(text, format!("{key}[{at}]"), &context);
            spec.requirements
                .push(Requirement { severity: if one.is_security { Severity::Feature } else { severity }, ..one });
        }
    }
    Ok(goal)
}

fn done(said: Done, spec: &mut Spec) -> anyhow::Result<String> {
    anyhow::ensure!(!said.measurement_spec.nodes.is_empty(), "its measurement_spec has no nodes");
    for Node { id, label, leaf_type, anchors, .. } in
        said.measurement_spec.nodes.into_iter().filter(|node| node.kind == "leaf")
    {
        let Some(Anchors { positive, negative }) = anchors else { anyhow::bail!("the leaf {id} has no anchors") };
        let (text, at) = (format!("{label}: {positive}"), format!("nodes.{}", id.replace(':', "-")));
        let mut one = with_context(&text, at, &format!("It fails when: {negative}"));
        if leaf_type.as_deref() == Some("J") {
            one.question = Some("This is left to judgement. What could a probe observe instead?".to_owned());
        }
        spec.requirements.push(one);
    }
    let accepted = said.acceptance.iter().enumerate().filter(|(_, text)| !text.trim().is_empty());
    spec.requirements.extend(accepted.map(|(at, text)| with_context(text, format!("acceptance[{at}]"), "")));
    spec.notes.push(format!("Its termination predicate is shown, and not evaluated: {}", said.termination_predicate));
    Ok(said.for_goal)
}
