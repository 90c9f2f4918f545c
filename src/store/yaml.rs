//! Strict YAML, with errors that point at the line, and lenient where people's habits differ.

use std::{borrow::Cow, collections::HashMap, fmt, marker::PhantomData};

use serde::{
    Deserialize, Deserializer,
    de::{self, DeserializeOwned, IntoDeserializer, SeqAccess, Visitor},
};

use super::{problem::Problem, source::Source};

const MOST_DEPTH: usize = 1000;
const MOST_ALIASED_BYTES: usize = 128 << 20;

pub fn parse<T: DeserializeOwned>(source: &Source) -> Result<T, Problem> {
    within_limits(source)?;
    let mut text = Cow::from(&source.text);
    loop {
        match serde_yaml::from_str(&text) {
            Ok(parsed) => return Ok(parsed),
            Err(error) => text = unquoted(&text, &error).ok_or_else(|| explain(source, &error))?.into(),
        }
    }
}

/// People write `version: "1"`. If such a value is what the error is about, the text with spaces for its quotes.
fn unquoted(text: &str, error: &serde_yaml::Error) -> Option<String> {
    let (before, rest) = text.split_at_checked(error.location()?.index())?;
    let (value, after) = rest.strip_prefix(['"', '\''])?.split_once(&rest[..1])?;
    let is_plain = value.parse::<f64>().is_ok() || value.parse::<bool>().is_ok();
    (is_plain && error.to_string().contains("invalid type: string")).then(|| format!("{before}{value}  {after}"))
}

/// The parser has limits of its own, but it takes quadratic time to reach the one on nesting, and the
/// one on aliases counts them without weighing them.
fn within_limits(source: &Source) -> Result<(), Problem> {
    let (mut anchors, mut expanded, mut line) = (HashMap::new(), 0, 1);
    for item in source.text.split("\n- ") {
        let mut depth = 0_usize;
        for (at, sign) in item.match_indices(['\n', '[', '{', ']', '}', '&', '*']) {
            let name = || item[at + 1..].split(|c: char| c.is_whitespace() || ",[]{}&*".contains(c)).next();
            match sign {
                "\n" => line += 1,
                "[" | "{" => depth += 1,
                "]" | "}" => depth = depth.saturating_sub(1),
                "&" => anchors.extend(name().filter(|name| !name.is_empty()).map(|name| (name, item.len() - at))),
                _ => expanded += anchors.get(name().unwrap_or_default()).unwrap_or(&0),
            }
            if depth > MOST_DEPTH {
                return Err(source.problem(line, 0, format!("brackets nest more than {MOST_DEPTH} deep")));
            } else if expanded > MOST_ALIASED_BYTES {
                return Err(source.problem(
                    line,
                    0,
                    format!("aliases expand to more than {} MiB", MOST_ALIASED_BYTES >> 20),
                ));
            }
        }
        line += 1;
    }
    Ok(())
}

fn explain(source: &Source, error: &serde_yaml::Error) -> Problem {
    let (line, column) = error.location().map_or((1, 0), |at| (at.line(), at.column().saturating_sub(1)));
    let text = error.to_string();
    let text = text.split(" at line ").next().unwrap_or_default();
    // serde puts the route first, which the snippet makes needless.
    let text = text.split_once(": ").filter(|(route, _)| !route.contains(' ')).map_or(text, |(_, rest)| rest);
    let mut quoted = text.split('`').skip(1).step_by(2);
    let problem = |message: String| source.problem(line, column, message);
    let written = source.text.lines().nth(line - 1).unwrap_or_default();
    match (text.split(" `").next(), quoted.next()) {
        _ if written.contains(":\u{a0}") || written.trim_start_matches([' ', '-']).starts_with('\u{a0}') => {
            problem("this line has a no-break space".to_owned()).help("type an ordinary space in its place")
        }
        (Some("unknown field"), Some(key)) => problem(format!("unknown key `{key}`")).suggest(key, quoted),
        (Some("unknown variant"), Some(value)) => problem(format!("unknown value `{value}`")).suggest(value, quoted),
        (Some("missing field"), Some(key)) => problem(format!("`{key}` is missing")).help(format!("add `{key}:` here")),
        (Some("duplicate field"), Some(key)) => problem(format!("`{key}` is given twice")).help("keep one of the two"),
        _ if written.trim_start_matches(' ').starts_with('\t') => {
            problem(text.to_owned()).help("YAML is indented with spaces, not tabs")
        }
        _ if ["mapping values are not allowed", "did not find expected", "cannot start any token"]
            .iter()
            .any(|sign| text.contains(sign)) =>
        {
            problem(text.to_owned())
                .help("check the indentation, and quote any text that holds `: ` or starts with a symbol")
        }
        _ => problem(match text.rsplit_once("expected ") {
            Some((found, "u32" | "u64" | "usize")) => format!("{found}expected a whole number"),
            Some((found, "f64")) => format!("{found}expected a number"),
            _ => text.to_owned(),
        }),
    }
}

/// A keyword in any letter case.
pub struct AnyCase<T>(pub T);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for AnyCase<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Keyword<T>(PhantomData<T>);
        impl<'de, T: Deserialize<'de>> Visitor<'de> for Keyword<T> {
            type Value = T;
            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a keyword")
            }
            fn visit_str<E: de::Error>(self, word: &str) -> Result<T, E> {
                T::deserialize(word.trim().to_lowercase().into_deserializer())
            }
        }
        deserializer.deserialize_str(Keyword(PhantomData)).map(Self)
    }
}

pub fn any_case<'de, D: Deserializer<'de>, T: Deserialize<'de>>(deserializer: D) -> Result<T, D::Error> {
    AnyCase::deserialize(deserializer).map(|keyword| keyword.0)
}

pub fn maybe_any_case<'de, D: Deserializer<'de>, T: Deserialize<'de>>(deserializer: D) -> Result<Option<T>, D::Error> {
    Ok(Option::<AnyCase<T>>::deserialize(deserializer)?.map(|keyword| keyword.0))
}

/// A list, a single text that stands for a list of one, or nothing.
pub fn list<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: TryFrom<Vec<String>, Error: fmt::Display>,
{
    struct List<T>(PhantomData<T>);
    impl<'de, T: TryFrom<Vec<String>, Error: fmt::Display>> Visitor<'de> for List<T> {
        type Value = T;
        fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
            f.write_str("a list such as [a, b]")
        }
        fn visit_str<E: de::Error>(self, one: &str) -> Result<T, E> {
            vec![one.to_owned()].try_into().map_err(E::custom)
        }
        fn visit_unit<E: de::Error>(self) -> Result<T, E> {
            Vec::new().try_into().map_err(E::custom)
        }
        fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<T, A::Error> {
            Vec::<String>::deserialize(de::value::SeqAccessDeserializer::new(items))?
                .try_into()
                .map_err(de::Error::custom)
        }
    }
    deserializer.deserialize_any(List(PhantomData))
}

/// A mapping in which a repeated key is an error. serde's own maps let the last one win in silence.
pub fn unique_keys<'de, D, T>(deserializer: D) -> Result<indexmap::IndexMap<String, T>, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de> + Default,
{
    struct Map<T>(PhantomData<T>);
    impl<'de, T: Deserialize<'de> + Default> Visitor<'de> for Map<T> {
        type Value = indexmap::IndexMap<String, T>;
        fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
            f.write_str("names, each with its settings")
        }
        fn visit_map<A: de::MapAccess<'de>>(self, mut entries: A) -> Result<Self::Value, A::Error> {
            let mut map = Self::Value::new();
            while let Some((key, value)) = entries.next_entry::<String, Option<T>>()? {
                if map.insert(key.clone(), value.unwrap_or_default()).is_some() {
                    return Err(de::Error::custom(format!("duplicate field `{key}`")));
                }
            }
            Ok(map)
        }
    }
    deserializer.deserialize_map(Map(PhantomData))
}
