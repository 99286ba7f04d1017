//! Masks the values of secret-looking environment variables in whatever is stored or sent on.

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};

use super::json::Json;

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
const NAME_WORDS: [&str; 4] = ["PAT", "PASS", "AUTH", "DSN"];
const SHORTEST: usize = 8;
/// A shorter value in lower-case letters is an ordinary word, such as `postgres`, and masking it would garble code.
const SHORTEST_WORD: usize = 12;

static SECRETS: LazyLock<Option<Secrets>> =
    LazyLock::new(|| {
        Secrets::among(std::env::vars_os().filter_map(|(name, value)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        }))
    });

struct Secrets {
    values: AhoCorasick,
    marks: Vec<String>,
}

impl Secrets {
    fn among(variables: impl Iterator<Item = (String, String)>) -> Option<Self> {
        let (mut values, mut marks) = (Vec::new(), Vec::new());
        for (name, value) in variables {
            let Some(secret) = secret_part(&name, value.trim()) else {
                continue;
            };
            // Agents' event streams hold the value as a JSON string.
            let quoted = Json::from(secret).to_string();
            for form in [secret, &quoted[1..quoted.len() - 1]] {
                values.push(form.to_owned());
                marks.push(format!("[masked:{name}]"));
            }
        }
        let values = AhoCorasick::builder()
            .match_kind(MatchKind::LeftmostLongest)
            .build(&values)
            .ok()?;
        (!marks.is_empty()).then_some(Self { values, marks })
    }

    /// Masks and removes the start of `pending`, leaving what may yet turn out to begin a secret.
    fn drain(&self, pending: &mut Vec<u8>) -> Vec<u8> {
        let mut settled = pending
            .len()
            .saturating_sub(self.values.max_pattern_len() - 1);
        let (mut masked, mut copied) = (Vec::with_capacity(pending.len()), 0);
        for found in self.values.find_iter(pending.as_slice()) {
            if found.start() >= settled {
                break;
            }
            masked.extend_from_slice(&pending[copied..found.start()]);
            masked.extend_from_slice(self.marks[found.pattern()].as_bytes());
            copied = found.end();
        }
        settled = settled.max(copied);
        masked.extend_from_slice(&pending[copied..settled]);
        pending.drain(..settled);
        masked
    }
}

fn secret_part<'a>(name: &str, value: &'a str) -> Option<&'a str> {
    let name = name.to_ascii_uppercase();
    let is_named = name.split('_').any(|word| {
        NAME_WORDS.contains(&word) || NAME_ENDINGS.iter().any(|ending| word.ends_with(ending))
    });
    let url_password = || {
        Some(
            value
                .split_once("://")?
                .1
                .split_once('@')?
                .0
                .split_once(':')?
                .1,
        )
        .filter(|part| !part.contains('/'))
    };
    let secret = if is_named && !name.starts_with("GIT_CONFIG_KEY") {
        value
    } else {
        url_password()?
    };
    let is_word =
        secret.len() < SHORTEST_WORD && secret.bytes().all(|byte| byte.is_ascii_lowercase());
    let is_path = secret.starts_with('/') && std::path::Path::new(secret).exists();
    (secret.len() >= SHORTEST && !is_word && !is_path).then_some(secret)
}

pub fn mask(text: &str) -> String {
    SECRETS.as_ref().map_or_else(
        || text.to_owned(),
        |secrets| secrets.values.replace_all(text, &secrets.marks),
    )
}

pub fn mask_json(value: &mut Json) {
    match value {
        Json::String(text) => *text = mask(text),
        Json::Array(items) => items.iter_mut().for_each(mask_json),
        Json::Object(map) => map.values_mut().for_each(mask_json),
        _ => {}
    }
}

/// Masks output that arrives in pieces, wherever the pieces are cut.
#[derive(Default)]
pub struct StreamMask {
    pending: Vec<u8>,
}

impl StreamMask {
    pub fn push(&mut self, bytes: &[u8]) -> Vec<u8> {
        let Some(secrets) = SECRETS.as_ref() else {
            return bytes.to_vec();
        };
        self.pending.extend_from_slice(bytes);
        secrets.drain(&mut self.pending)
    }

    pub fn finish(&mut self) -> Vec<u8> {
        let rest = std::mem::take(&mut self.pending);
        SECRETS
            .as_ref()
            .map(|secrets| secrets.values.replace_all_bytes(&rest, &secrets.marks))
            .unwrap_or(rest)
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
        let secrets = Secrets::among(
            variables
                .iter()
                .map(|(name, value)| (name.to_string(), value.to_string())),
        )
        .unwrap();
        let text = b"a s3cr3t-value b hunter2hunter postgres not-secret-1 and padding";
        for size in 1..text.len() {
            let (mut pending, mut out) = (Vec::new(), Vec::new());
            for piece in text.chunks(size) {
                pending.extend_from_slice(piece);
                out.extend(secrets.drain(&mut pending));
            }
            out.extend(pending);
            assert_eq!(
                String::from_utf8(out).unwrap(),
                "a [masked:API_TOKEN] b [masked:DB_URL] postgres not-secret-1 and padding"
            );
        }
    }
}
