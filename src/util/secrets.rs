//! Masking the values of environment variables that look secret, in what is stored or sent on.

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};

use super::json::Json;

/// A variable is secret if a word of its name ends in one of these, as in `OPENAI_APIKEY`.
const NAME_ENDINGS: [&str; 9] = [
    "KEY",
    "TOKEN",
    "SECRET",
    "PASSWORD",
    "PASSWD",
    "PASSPHRASE",
    "CREDENTIAL",
    "CREDENTIALS",
    "WEBHOOK",
];
/// A variable is also secret if one of these is a whole word of its name.
const NAME_WORDS: [&str; 4] = ["PAT", "PASS", "AUTH", "DSN"];
/// A shorter value is never masked.
const MIN_SECRET_BYTES: usize = 8;
/// A shorter value that has only lower-case letters is taken for an ordinary word, such as
/// `postgres`. Masking it would garble code.
const MIN_LOWER_CASE_SECRET_BYTES: usize = 12;

/// The secrets in this process's environment, if it has any.
static SECRETS: LazyLock<Option<Secrets>> = LazyLock::new(|| {
    let variables = std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    Secrets::from_variables(variables)
});

/// The secret values to search for, and the text that replaces each.
struct Secrets {
    matcher: AhoCorasick,
    patterns: Vec<String>,
    /// The replacements, in the order of the matcher's patterns.
    replacements: Vec<String>,
}

impl Secrets {
    /// Finds the secrets among pairs of a name and a value. Returns `None` if there are none.
    fn from_variables(variables: impl Iterator<Item = (String, String)>) -> Option<Self> {
        let mut patterns = Vec::new();
        let mut replacements = Vec::new();
        for (name, value) in variables {
            let Some(secret) = secret_part(&name, value.trim()) else {
                continue;
            };
            // An agent's event stream holds the value escaped as in a JSON string.
            let quoted = Json::from(secret).to_string();
            let escaped = &quoted[1..quoted.len() - 1];
            for form in [secret, escaped] {
                patterns.push(form.to_owned());
                replacements.push(format!("[masked:{name}]"));
            }
        }
        if patterns.is_empty() {
            return None;
        }
        let matcher = AhoCorasick::builder()
            .match_kind(MatchKind::LeftmostLongest)
            .build(&patterns)
            .ok()?;
        Some(Self {
            matcher,
            patterns,
            replacements,
        })
    }

    /// Removes the start of `pending` and returns it masked. The last bytes stay if they may
    /// turn out to be the start of a secret.
    fn drain_masked(&self, pending: &mut Vec<u8>) -> Vec<u8> {
        let held_back = self.matcher.max_pattern_len() - 1;
        let starts_secret = |start: &usize| {
            let mut patterns = self.patterns.iter().map(String::as_bytes);
            patterns.any(|pattern| pattern.starts_with(&pending[*start..]))
        };
        let mut last_bytes = pending.len().saturating_sub(held_back)..pending.len();
        let safe_end = last_bytes.find(starts_secret).unwrap_or(pending.len());
        let mut masked = Vec::with_capacity(pending.len());
        let mut copied_end = 0;
        for found in self.matcher.find_iter(pending.as_slice()) {
            if found.start() >= safe_end {
                break;
            }
            masked.extend_from_slice(&pending[copied_end..found.start()]);
            masked.extend_from_slice(self.replacements[found.pattern()].as_bytes());
            copied_end = found.end();
        }
        let end = safe_end.max(copied_end);
        masked.extend_from_slice(&pending[copied_end..end]);
        pending.drain(..end);
        masked
    }
}

/// Returns the part of a variable's value that must be masked: all of it if the name looks secret,
/// and otherwise the password of a URL.
fn secret_part<'a>(name: &str, value: &'a str) -> Option<&'a str> {
    let secret = if is_secret_name(name) {
        value
    } else {
        url_password(value)?
    };
    let is_word = secret.len() < MIN_LOWER_CASE_SECRET_BYTES
        && secret.bytes().all(|byte| byte.is_ascii_lowercase());
    let is_path = secret.starts_with('/') && std::path::Path::new(secret).exists();
    (secret.len() >= MIN_SECRET_BYTES && !is_word && !is_path).then_some(secret)
}

/// Returns whether a variable with this name is taken to hold a secret.
pub fn is_secret_name(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let is_secret_word = |word: &str| {
        NAME_WORDS.contains(&word) || NAME_ENDINGS.iter().any(|ending| word.ends_with(ending))
    };
    // `GIT_CONFIG_KEY_0` holds the name of a git setting.
    name.split('_').any(is_secret_word) && !name.starts_with("GIT_CONFIG_KEY")
}

/// Returns the password in `scheme://user:password@host`.
fn url_password(url: &str) -> Option<&str> {
    let (_scheme, rest) = url.split_once("://")?;
    let (credentials, _host) = rest.split_once('@')?;
    let (_user, password) = credentials.split_once(':')?;
    (!password.contains('/')).then_some(password)
}

/// Replaces each secret in `text` with `[masked:NAME]`, where `NAME` is the name of its variable.
pub fn mask(text: &str) -> String {
    match SECRETS.as_ref() {
        Some(secrets) => secrets.matcher.replace_all(text, &secrets.replacements),
        None => text.to_owned(),
    }
}

/// Masks every string in `value`, but not the keys of its maps.
pub fn mask_json(value: &mut Json) {
    match value {
        Json::String(text) => *text = mask(text),
        Json::Array(items) => items.iter_mut().for_each(mask_json),
        Json::Object(map) => map.values_mut().for_each(mask_json),
        _ => {}
    }
}

/// Masks output that arrives in pieces, even where a secret is split between two pieces.
///
/// Call [`Self::push`] with each piece, and [`Self::finish`] after the last.
#[derive(Default)]
pub struct StreamMask {
    pending: Vec<u8>,
}

impl StreamMask {
    /// Takes the next piece, and returns the masked output that is safe to pass on so far.
    pub fn push(&mut self, bytes: &[u8]) -> Vec<u8> {
        let Some(secrets) = SECRETS.as_ref() else {
            return bytes.to_vec();
        };
        self.pending.extend_from_slice(bytes);
        secrets.drain_masked(&mut self.pending)
    }

    /// Returns the masked output that was still held back.
    pub fn finish(&mut self) -> Vec<u8> {
        let rest = std::mem::take(&mut self.pending);
        match SECRETS.as_ref() {
            Some(secrets) => secrets
                .matcher
                .replace_all_bytes(&rest, &secrets.replacements),
            None => rest,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_masked_wherever_the_stream_is_cut() {
        let variables = [
            ("API_TOKEN", "s3cr3t-value"),
            ("DB_URL", "pg://me:hunter2hunter@db/x"),
            ("DB_PASSWORD", "postgres"),
            ("PATH", "not-secret-1"),
        ];
        let secrets = Secrets::from_variables(
            variables
                .iter()
                .map(|(name, value)| (name.to_string(), value.to_string())),
        )
        .unwrap();
        let text = b"a s3cr3t-value b hunter2hunter postgres not-secret-1 and padding";
        for size in 1..text.len() {
            let mut pending = Vec::new();
            let mut out = Vec::new();
            for piece in text.chunks(size) {
                pending.extend_from_slice(piece);
                out.extend(secrets.drain_masked(&mut pending));
            }
            out.extend(pending);
            assert_eq!(
                String::from_utf8(out).unwrap(),
                "a [masked:API_TOKEN] b [masked:DB_URL] postgres not-secret-1 and padding"
            );
        }
    }
}
