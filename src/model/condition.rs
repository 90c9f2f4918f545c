//! A `condition`: an expression over the measurements that says when the work is done.

use std::collections::BTreeSet;

use minijinja::{
    Environment, Value,
    value::{Serde, ValueKind},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{record::Measures, text::some_of};

const MOST_BYTES: usize = 500;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
pub struct Condition {
    text: String,
    names: BTreeSet<String>,
}

impl Condition {
    /// Never while it names something that was not measured.
    pub fn holds(&self, now: &Measures) -> bool {
        let values = Value::from(Serde(now));
        let is_measured = |name: &String| values.get_attr(name).is_ok_and(|value| !value.is_none());
        self.names.iter().all(is_measured) && evaluate(&self.text, values) == Ok(true)
    }
}

fn evaluate(text: &str, values: Value) -> Result<bool, String> {
    let value = Environment::empty().compile_expression(text).and_then(|expression| expression.eval(values));
    match value.map_err(|error| error.to_string())? {
        value if value.kind() == ValueKind::Bool => Ok(value.is_true()),
        _ => Err("it is neither true nor false".to_owned()),
    }
}

impl std::str::FromStr for Condition {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let bad = |why: String| format!("this is not a usable condition ({why}); write one like `findings < 100`");
        if text.len() > MOST_BYTES {
            return Err(bad(format!("it is longer than {MOST_BYTES} bytes")));
        }
        let engine = Environment::empty();
        let expression = engine.compile_expression(text).map_err(|error| bad(error.kind().to_string()))?;
        let names: BTreeSet<_> = expression.undeclared_variables(false).into_iter().collect();
        let schema = schemars::schema_for!(Measures);
        let known: Vec<_> =
            schema.as_value()["properties"].as_object().into_iter().flat_map(|all| all.keys()).collect();
        if let Some(name) = names.iter().find(|name| !known.contains(name)) {
            return Err(format!("nothing called {name} is measured; a condition may use {}", some_of(known, 30)));
        }
        evaluate(text, Value::from_pairs(names.iter().map(|name| (name.as_str(), 1)))).map_err(bad)?;
        Ok(Self { text: text.to_owned(), names })
    }
}

impl TryFrom<String> for Condition {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Condition> for String {
    fn from(condition: Condition) -> Self {
        condition.text
    }
}

impl std::fmt::Display for Condition {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(&self.text)
    }
}
