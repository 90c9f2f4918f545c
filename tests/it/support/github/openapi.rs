//! Checks requests and replies against GitHub's OpenAPI description, when `GAP_LOOP_OPENAPI` names it.
//!
//! The file is `generated/api.github.com.json` in the npm package `@octokit/openapi`. It is read
//! once, and each schema is compiled when it is first needed.

use std::{
    collections::HashMap,
    sync::{Arc, LazyLock, Mutex},
};

use jsonschema::Validator;
use serde_json::{Value, json};

use super::world::Call;

static DESCRIPTION: LazyLock<Option<Value>> = LazyLock::new(|| {
    let path = std::env::var_os("GAP_LOOP_OPENAPI")?;
    Some(serde_json::from_slice(&std::fs::read(path).expect("GAP_LOOP_OPENAPI names a file")).unwrap())
});
static COMPILED: LazyLock<Mutex<HashMap<String, Arc<Validator>>>> = LazyLock::new(Mutex::default);

/// Reads the description now, so that no request waits for it.
pub fn prepare() {
    LazyLock::force(&DESCRIPTION);
}

pub fn violations(call: &Call, status: u16, reply: &Value) -> Vec<String> {
    let Some(description) = DESCRIPTION.as_ref().filter(|_| call.path != "/api/graphql") else { return Vec::new() };
    let method = call.method.to_lowercase();
    let fits = |template: &str| {
        template.split('/').count() == call.path.split('/').count()
            && template.split('/').zip(call.path.split('/')).all(|(part, sent)| part == sent || part.starts_with('{'))
    };
    let paths = description["paths"].as_object().unwrap().iter();
    let candidates = paths.filter(|(template, item)| item[&method].is_object() && fits(template));
    let Some((template, item)) = candidates.min_by_key(|(template, _)| template.matches('{').count()) else {
        return vec![format!("GitHub has no {} {}", call.method, call.path)];
    };
    let (operation, mut found) = (&item[&method], Vec::new());
    let mut check = |part: &str, schema: &Value, value: &Value| {
        let name = format!("{} {template} {part}", call.method);
        if schema.is_null() {
            return found.push(format!("{name} is not described"));
        }
        let compile = || Arc::new(jsonschema::draft4::new(&plain(description, schema)).unwrap());
        let validator = COMPILED.lock().unwrap().entry(name.clone()).or_insert_with(compile).clone();
        found.extend(
            validator.iter_errors(value).map(|error| format!("{name} {}: {error:.300}", error.instance_path())),
        );
    };
    let parameters = || operation["parameters"].as_array().into_iter().flatten().map(|one| follow(description, one));
    for (name, value) in &call.query {
        let schema = parameters().find(|one| one["name"] == *name).map_or(&Value::Null, |one| &one["schema"]);
        // A search qualifier such as `>=DATE` is described as a date.
        let value = value.trim_start_matches(">=");
        let value = value.parse::<i64>().ok().filter(|_| schema["type"] == "integer").map_or(json!(value), Value::from);
        check(&format!("?{name}"), schema, &value);
    }
    if call.method != "GET" {
        let schema = &operation["requestBody"]["content"]["application/json"]["schema"];
        check("request", schema, &call.body);
        // GitHub ignores a field that it does not know, so a misspelt one would pass unseen.
        for (name, value) in call.body.as_object().into_iter().flatten() {
            let forms = schema["oneOf"].as_array().into_iter().flatten();
            let field = [schema].into_iter().chain(forms).find_map(|form| form["properties"].get(name));
            check(&format!("request.{name}"), field.unwrap_or(&Value::Null), value);
        }
    }
    let described = follow(description, &operation["responses"][status.to_string()]);
    // The description leaves out many of the errors that GitHub gives.
    if status < 300 && status != 204 || described["content"].is_object() {
        check(&format!("reply {status}"), &described["content"]["application/json"]["schema"], reply);
    }
    found
}

fn follow<'a>(description: &'a Value, value: &'a Value) -> &'a Value {
    value["$ref"].as_str().map_or(value, |pointer| description.pointer(&pointer[1..]).unwrap())
}

/// OpenAPI's dialect as JSON Schema: references inlined, and `nullable` spelt out.
fn plain(description: &Value, schema: &Value) -> Value {
    match follow(description, schema) {
        Value::Array(items) => items.iter().map(|item| plain(description, item)).collect(),
        Value::Object(fields) => {
            let converted = fields.iter().map(|(name, field)| (name.clone(), plain(description, field))).collect();
            match fields.get("nullable") {
                Some(Value::Bool(true)) => json!({"anyOf": [{"type": "null"}, converted]}),
                _ => converted,
            }
        }
        other => other.clone(),
    }
}

#[test]
#[ignore = "needs GAP_LOOP_OPENAPI"]
fn the_description_catches_a_wrong_request_and_a_wrong_reply() {
    let call = |body| Call {
        method: "POST".into(),
        path: "/repos/acme/widgets/issues".into(),
        query: Default::default(),
        token: String::new(),
        body,
    };
    let found = |body, status| violations(&call(body), status, &json!({})).join("\n");
    assert_eq!(found(json!({"title": "a"}), 404), "");
    assert!(found(json!({}), 404).contains("\"title\" is a required property"));
    assert!(found(json!({"title": "a", "lables": []}), 404).contains("request.lables is not described"));
    assert!(found(json!({"title": "a"}), 201).contains("reply 201"));
}
