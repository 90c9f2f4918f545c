//! Reads the JSON lines that a preset's program prints.

use std::io::BufRead;

use anyhow::Result;
use minijinja::{Environment, UndefinedBehavior, Value, context, value::Serde};
use serde::Deserialize;

/// Expressions over one event. `presets.yaml` explains them.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Reader {
    worked: String,
    text: String,
    error: String,
    input: String,
    output: String,
    pub(super) dollars: Option<String>,
}

#[derive(Debug, Default)]
pub struct Heard {
    /// Whether the model was reached at all.
    pub worked: bool,
    pub text: String,
    /// The last error, unless work went on after it.
    pub error: Option<String>,
    pub input: Option<f64>,
    pub output: Option<f64>,
    pub dollars: Option<f64>,
}

impl Reader {
    pub fn all(&self, lines: impl BufRead) -> Result<Heard> {
        let mut jinja = Environment::new();
        jinja.set_undefined_behavior(UndefinedBehavior::Chainable);
        let dollars = self.dollars.as_deref().unwrap_or("none");
        let sources = [self.worked.as_str(), &self.text, &self.error, &self.input, &self.output, dollars];
        let expressions = sources.map(|source| jinja.compile_expression(source));
        let expressions = expressions.into_iter().collect::<Result<Vec<_>, _>>()?;
        let mut heard = Heard::default();
        for line in lines.split(b'\n') {
            let Ok(event) = serde_json::from_slice::<serde_json::Value>(&line?) else { continue };
            let event = context! { e => Value::from(Serde(&event)) };
            // An event of a shape that the preset does not expect says nothing.
            let [worked, text, error, input, output, dollars] =
                std::array::from_fn(|at| expressions[at].eval(event.clone()).unwrap_or_default());
            if worked.is_true() {
                (heard.worked, heard.error) = (true, None);
            }
            match text.as_str() {
                Some(text) => heard.text.push_str(text),
                None if text.is_true() => heard.text.push_str(&serde_json::to_string(&text)?),
                None => {}
            }
            if error.is_true() {
                heard.error = Some(error.to_string());
            }
            for (sum, more) in [(&mut heard.input, input), (&mut heard.output, output), (&mut heard.dollars, dollars)] {
                if let Some(more) = more.is_number().then(|| f64::try_from(more).ok()).flatten().filter(|n| *n >= 0.0) {
                    *sum.get_or_insert(0.0) += more;
                }
            }
        }
        Ok(heard)
    }
}
