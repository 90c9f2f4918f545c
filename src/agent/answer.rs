//! Structured answers: the schema that a model is given, and the reading of what comes back.

use std::{fs, io::Read, path::Path};

use schemars::{JsonSchema, generate::SchemaSettings};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::{host::secrets, model::text::clip};

const MOST_BYTES: usize = 1 << 20;
const MOST_TEXT_BYTES: usize = 20_000;

#[derive(Debug)]
pub enum Answer<A> {
    Missing,
    /// What is wrong with it.
    Malformed(String),
    Given(A),
}

impl<A: DeserializeOwned> Answer<A> {
    pub(super) fn of(json: Option<Result<Value, String>>) -> Self {
        let typed = |mut value| {
            tidy(&mut value);
            serde_json::from_value(value).map_err(|error| error.to_string())
        };
        match json.map(|json| json.and_then(typed)) {
            None => Self::Missing,
            Some(Err(why)) => Self::Malformed(clip(&why, 300)),
            Some(Ok(answer)) => Self::Given(answer),
        }
    }
}

impl<A> Answer<A> {
    /// The answer, or why there is none.
    pub fn required(self) -> Result<A, String> {
        match self {
            Self::Missing => Err("it gave no answer".into()),
            Self::Malformed(why) => Err(format!("its answer is malformed: {why}")),
            Self::Given(answer) => Ok(answer),
        }
    }
}

/// The schema in the strict form that model APIs enforce: no references, and every field required.
pub fn schema<A: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft07().with(|settings| {
        (settings.inline_subschemas, settings.meta_schema) = (true, None);
    });
    let mut schema = settings.into_generator().into_root_schema_for::<A>().to_value();
    make_strict(&mut schema);
    schema
}

fn make_strict(schema: &mut Value) {
    let Some(keywords) = schema.as_object_mut() else { return };
    keywords.retain(|key, _| !["default", "format", "minimum", "title"].contains(&key.as_str()));
    if let Some(Value::Object(properties)) = keywords.get_mut("properties") {
        properties.values_mut().for_each(make_strict);
        let names = json!(Vec::from_iter(properties.keys()));
        keywords.extend([("required".to_owned(), names), ("additionalProperties".to_owned(), json!(false))]);
    }
    keywords.get_mut("items").into_iter().for_each(make_strict);
    keywords.get_mut("anyOf").and_then(Value::as_array_mut).into_iter().flatten().for_each(make_strict);
}

/// Only an ordinary file counts: through a link, the agent could have us read what it may not.
pub(super) fn in_file(path: &Path) -> Option<Result<Value, String>> {
    fs::symlink_metadata(path).ok().filter(fs::Metadata::is_file)?;
    let mut bytes = Vec::new();
    fs::File::open(path).ok()?.take(MOST_BYTES as u64 + 1).read_to_end(&mut bytes).ok()?;
    if bytes.len() > MOST_BYTES {
        return Some(Err("it is larger than 1 MiB".into()));
    }
    let text = encoding_rs::UTF_8.decode(&bytes).0;
    (!text.trim().is_empty()).then(|| serde_json::from_str(&text).map_err(|error| error.to_string()))
}

/// The last JSON object in a model's prose, fenced or not.
pub(super) fn in_text(text: &str) -> Option<Result<Value, String>> {
    let (mut rest, mut last) = (&text[text.floor_char_boundary(text.len().saturating_sub(MOST_BYTES))..], None);
    while let Some(start) = rest.find('{') {
        let mut values = serde_json::Deserializer::from_str(&rest[start..]).into_iter::<Value>();
        let found = values.next().and_then(Result::ok);
        rest = &rest[start + if found.is_some() { values.byte_offset() } else { 1 }..];
        last = found.or(last);
    }
    last.map(Ok)
}

/// Takes out secrets, and the nulls and blanks with which a model fills the fields that it has no use for.
fn tidy(value: &mut Value) {
    match value {
        Value::String(text) => *text = clip(secrets::redact(text).trim(), MOST_TEXT_BYTES),
        Value::Array(items) => items.iter_mut().for_each(tidy),
        Value::Object(fields) => {
            fields.values_mut().for_each(tidy);
            fields.retain(|_, field| !field.is_null() && field != "");
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_answer_is_the_last_object_in_a_reply() {
        let reply = "I tried `if x { y }` and {\"a\": 1}. So:\n```json\n{\"b\": {\"c\": \"}\"}}\n```\nDone é {";
        assert_eq!(in_text(reply), Some(Ok(json!({"b": {"c": "}"}}))));
        assert_eq!(in_text("All done."), None);
    }
}
