//! Recognises credentials in text: the values that this process holds, and well-known shapes.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::{LazyLock, PoisonError, RwLock};

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;

const MASK: &str = "***";
/// A shorter value would match ordinary text.
const SHORTEST: usize = 8;

/// Every form of every secret that is known by value.
static KNOWN: LazyLock<RwLock<Vec<String>>> = LazyLock::new(|| {
    let variables =
        std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    RwLock::new(variables.flat_map(|(name, value)| secret_in(&name, &value).map(forms)).flatten().collect())
});

/// A token that announces itself: a prefix, then at least `length` characters of a token.
struct Shape {
    kind: &'static str,
    prefixes: &'static [&'static str],
    length: usize,
    /// What the token may hold besides letters and digits.
    marks: &'static str,
}

const SHAPES: &[Shape] = &[
    Shape { kind: "a GitHub token", prefixes: &["ghp_", "gho_", "ghu_", "ghr_"], length: 36, marks: "" },
    Shape { kind: "a GitHub token", prefixes: &["ghs_", "github_pat_"], length: 36, marks: "._-" },
    Shape { kind: "a GitLab token", prefixes: &["glpat-"], length: 20, marks: "._-" },
    Shape { kind: "an Anthropic key", prefixes: &["sk-ant-"], length: 32, marks: "_-" },
    Shape { kind: "an OpenAI key", prefixes: &["sk-proj-", "sk-svcacct-", "sk-admin-"], length: 32, marks: "_-" },
    Shape { kind: "a Google API key", prefixes: &["AIza"], length: 35, marks: "_-" },
    Shape { kind: "an AWS access key", prefixes: &["AKIA", "ASIA"], length: 16, marks: "" },
    Shape { kind: "a Slack token", prefixes: &["xoxb-", "xoxp-", "xoxa-", "xapp-"], length: 24, marks: "-" },
    Shape { kind: "a Stripe key", prefixes: &["sk_live_", "rk_live_"], length: 24, marks: "" },
    Shape { kind: "an npm token", prefixes: &["npm_"], length: 36, marks: "" },
    Shape { kind: "a PyPI token", prefixes: &["pypi-AgE"], length: 50, marks: "_-" },
];

/// The text with each credential masked.
pub fn redact(text: &str) -> Cow<'_, str> {
    let mut found: Vec<_> = credentials(text).into_iter().map(|(range, _)| range).collect();
    if found.is_empty() {
        return Cow::Borrowed(text);
    }
    found.sort_by_key(|range| range.start);
    let (mut masked, mut done) = (String::new(), 0);
    for range in found {
        if range.start >= done {
            masked.extend([&text[done..range.start], MASK]);
        }
        done = done.max(range.end);
    }
    Cow::Owned(masked + &text[done..])
}

/// Masks each credential in a JSON value's strings, where escapes cannot hide it.
pub fn redact_json(value: &mut serde_json::Value) {
    use serde_json::Value;
    match value {
        Value::String(text) => *text = redact(text).into_owned(),
        Value::Array(items) => items.iter_mut().for_each(redact_json),
        Value::Object(fields) => fields.values_mut().for_each(redact_json),
        _ => {}
    }
}

/// Adds a secret that did not come from the environment.
pub fn remember(secret: &str) {
    if secret.trim().len() >= SHORTEST {
        let mut known = KNOWN.write().unwrap_or_else(PoisonError::into_inner);
        known.extend(forms(secret.trim()));
        known.sort();
        known.dedup();
    }
}

/// The kind of a credential in the text, such as "a GitHub token".
pub fn find(text: &str) -> Option<&'static str> {
    credentials(text).first().map(|&(_, kind)| kind)
}

/// Whether a variable's name says that it holds a secret.
pub(super) fn is_secret_name(name: &str) -> bool {
    const ENDINGS: [&str; 8] =
        ["TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "CREDENTIALS", "APIKEY", "AUTHTOKEN"];
    let name = name.to_ascii_uppercase();
    let words: Vec<_> = name.split(['_', '-']).collect();
    let about_a_secret = ["FILE", "PATH", "DIR", "URL", "NAME", "ID", "SOCK", "PROVIDER", "HELPER"];
    let last = words[words.len() - 1];
    !about_a_secret.contains(&last)
        && (["KEY", "PAT", "AUTH"].contains(&last)
            || words.iter().any(|word| ENDINGS.iter().any(|ending| word.ends_with(ending))))
}

/// The secret that a variable holds: its value, or the password in a URL.
fn secret_in<'a>(name: &str, value: &'a str) -> Option<&'a str> {
    let value = value.trim();
    let secret = if is_secret_name(name) { value } else { url_password(value)? };
    // Test databases have passwords such as `postgres`, and masking those would garble every log.
    let word = secret.len() < 16 && secret.bytes().all(|b| b.is_ascii_lowercase());
    let number = secret.len() < 16 && secret.bytes().all(|b| b.is_ascii_digit());
    let path = secret.starts_with('/') && std::path::Path::new(secret).exists();
    (secret.len() >= SHORTEST && !word && !number && !path).then_some(secret)
}

fn url_password(text: &str) -> Option<&str> {
    let authority = text.split_once("://")?.1.split('/').next()?;
    Some(authority.rsplit_once('@')?.0.split_once(':')?.1)
}

/// The secret, and what it looks like inside base64 text at each of the three alignments.
pub(super) fn forms(secret: &str) -> Vec<String> {
    let encoded = (0..3).map(|shift: usize| {
        let text = STANDARD_NO_PAD.encode([&[0; 2][..shift], secret.as_bytes()].concat());
        // The characters at each end also depend on the neighbouring bytes.
        text.get((shift * 8).div_ceil(6)..(shift + secret.len()) * 8 / 6).unwrap_or_default().to_owned()
    });
    [secret.to_owned()].into_iter().chain(encoded.filter(|form| form.len() >= SHORTEST)).collect()
}

fn credentials(text: &str) -> Vec<(Range<usize>, &'static str)> {
    let mut found = Vec::new();
    if text.len() < SHORTEST {
        return found;
    }
    for shape in SHAPES {
        for prefix in shape.prefixes.iter().filter(|prefix| text.contains(**prefix)) {
            found.extend(shape.tokens(text, prefix).map(|range| (range, shape.kind)));
        }
    }
    found.extend(private_keys(text).map(|range| (range, "a private key")));
    for secret in KNOWN.read().unwrap_or_else(PoisonError::into_inner).iter() {
        let places = text.match_indices(secret.as_str());
        found.extend(places.map(|(at, _)| (at..at + secret.len(), "a secret from the environment")));
    }
    found
}

impl Shape {
    fn tokens(&self, text: &str, prefix: &str) -> impl Iterator<Item = Range<usize>> {
        let mut end = 0;
        text.match_indices(prefix).filter_map(move |(start, _)| {
            let before = &text[..start];
            let escaped = before.ends_with("\\n") || before.ends_with("\\t");
            if start < end || (before.ends_with(|c: char| c.is_ascii_alphanumeric()) && !escaped) {
                return None;
            }
            let rest = &text[start + prefix.len()..];
            let length = rest.find(|c: char| !c.is_ascii_alphanumeric() && !self.marks.contains(c));
            let body = rest[..length.unwrap_or(rest.len())].trim_end_matches('.');
            end = start + prefix.len() + body.len();
            self.fits(prefix, body).then_some(start..end)
        })
    }

    fn fits(&self, prefix: &str, body: &str) -> bool {
        // A prefix made only of letters also occurs in encoded data, so the rest must be exact.
        let exact = match prefix {
            "AKIA" | "ASIA" => body.len() == self.length && !body.contains(|c: char| c.is_ascii_lowercase()),
            "AIza" => body.len() == self.length,
            _ => true,
        };
        // Documentation is full of `ghp_xxxx…` and `…EXAMPLE`.
        let placeholder = body.contains("EXAMPLE") || body.bytes().collect::<std::collections::HashSet<_>>().len() < 8;
        body.len() >= self.length && exact && !placeholder
    }
}

/// Each PEM private key that has a body. Code that only names the header is not one.
fn private_keys(text: &str) -> impl Iterator<Item = Range<usize>> {
    let in_body = |c: char| c.is_ascii_alphanumeric() || "+/=".contains(c);
    text.match_indices("-----BEGIN ").filter_map(move |(start, opening)| {
        let (label, rest) = text[start + opening.len()..].split_once("-----")?;
        let body = &rest[..rest.find("-----").unwrap_or(rest.len())];
        let opening_lines = &body[..body.floor_char_boundary(256)];
        let encoded = opening_lines.split(|c| !in_body(c)).any(|run| run.len() >= 40);
        let from = text.len() - rest.len();
        (label.len() < 40 && label.contains("PRIVATE KEY") && encoded).then_some(from..from + body.len())
    })
}

#[cfg(test)]
mod tests {
    use base64::engine::general_purpose::STANDARD;

    use super::*;

    const BODY: &str = "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8";

    #[test]
    fn a_remembered_secret_is_masked_in_plain_and_in_base64_at_any_alignment() {
        let secret = "dummy-4f9a-remembered";
        remember(secret);
        assert_eq!(redact(&format!("a {secret}, b {secret}")), "a ***, b ***");
        for user in ["x-access-token:", "u:", "user:", "git:"] {
            let header = STANDARD.encode(format!("{user}{secret}"));
            let masked = redact(&header);
            assert!(masked.contains(MASK) && masked.len() <= user.len() * 4 / 3 + 8, "{masked}");
        }
    }

    #[test]
    fn a_long_installation_token_is_masked_to_its_end() {
        assert_eq!(redact(&format!("with ghs_{BODY}.{BODY}-{BODY}_x.")), "with ***.");
        assert_eq!(find(&format!("key = 'ghp_{BODY}'")), Some("a GitHub token"));
    }

    #[test]
    fn a_private_key_counts_only_with_a_body() {
        let header = concat!("-----BEGIN RSA ", "PRIVATE KEY-----");
        let key = format!("{header}\n{BODY}{BODY}\n-----END RSA PRIVATE KEY-----\n");
        assert_eq!(find(&key), Some("a private key"));
        assert!(!redact(&key).contains(BODY));
        assert_eq!(find(&format!("if line == \"{header}\" {{ parse(line) }}")), None);
    }

    #[test]
    fn placeholders_and_ordinary_text_are_not_credentials() {
        let placeholder = format!("ghp_{}", "x".repeat(36));
        let embedded = format!("Zm9vAKIA{}", &BODY.to_uppercase()[..16]);
        for text in
            [&placeholder, &embedded, "AKIAIOSFODNN7EXAMPLE", "npm_config_registry", "ASIA_PACIFIC", "task-ant-"]
        {
            assert_eq!(find(text), None, "{text}");
        }
    }

    #[test]
    fn only_values_that_look_secret_are_taken_from_the_environment() {
        assert_eq!(secret_in("INPUT_GITHUB-TOKEN", "dummy-token\n"), Some("dummy-token"));
        assert_eq!(secret_in("ANTHROPIC_API_KEY", "dummy-key-1"), Some("dummy-key-1"));
        assert_eq!(secret_in("HTTPS_PROXY", "http://me:Hunter2222@127.0.0.1:3128"), Some("Hunter2222"));
        for (name, value) in [
            ("PGPASSWORD", "postgres"),
            ("API_TOKEN", "1"),
            ("TOKENIZERS_PARALLELISM", "not-at-all"),
            ("TOKEN_FILE", "secrets/token.txt"),
            ("KEYBOARD", "us-international"),
        ] {
            assert_eq!(secret_in(name, value), None, "{name}");
        }
    }
}
