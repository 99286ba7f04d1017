//! Finding the JSON answer in the text of a reply.

use std::borrow::Cow;

use crate::util::json::{self, Json, StrictJson};
use crate::util::limits;

/// Each `{` starts an attempt to parse, so a reply that is full of them needs a limit.
const MAX_PARSE_ATTEMPTS: usize = 5_000;

/// An agent may put its answer inside an object that has only one of these keys.
const WRAPPER_KEYS: [&str; 3] = ["verdict", "answer", "result"];
/// No spelling of a key is longer than this.
const MAX_KEY_BYTES: usize = 200;

/// The keys that tell an answer from other JSON in a reply.
#[derive(Clone, Copy)]
pub enum AnswerKeys<'a> {
    /// The keys count only as they are written here.
    Exact(&'a [&'a str]),
    /// The keys count in any case and with any separators, also inside a wrapping object.
    AnySpelling(&'a [&'a str]),
}

impl<'a> AnswerKeys<'a> {
    fn names(self) -> &'a [&'a str] {
        let (Self::Exact(names) | Self::AnySpelling(names)) = self;
        names
    }

    /// Returns the form in which `text` is compared with the keys.
    fn comparable(self, text: &str) -> Cow<'_, str> {
        match self {
            Self::Exact(_) => text.into(),
            Self::AnySpelling(_) => plain_key(text).into(),
        }
    }

    /// Returns the answer that `object` is or wraps, if it is one.
    fn answer_in(self, object: &Json) -> Option<&Json> {
        let entries = object.as_object()?;
        let is_key = |written: &String| {
            let written = self.comparable(written);
            let mut names = self.names().iter();
            names.any(|name| self.comparable(name) == written)
        };
        if entries.keys().any(is_key) {
            return Some(object);
        }
        let (key, inner) = entries.iter().next()?;
        let is_wrapper = matches!(self, Self::AnySpelling(_))
            && entries.len() == 1
            && WRAPPER_KEYS.contains(&plain_key(key).as_str());
        self.answer_in(inner).filter(|_| is_wrapper)
    }
}

/// Returns a key in lower case and without separators, so that `criteria_met`, `criteriaMet` and
/// `Criteria Met` are equal.
pub fn plain_key(key: &str) -> String {
    key.replace(['_', '-', ' '], "").to_lowercase()
}

/// Returns the only JSON object in the reply that has any of `keys`. The object may be in a code
/// fence or among other text.
///
/// The error says what is wrong with the reply, in words that are also sent back to the agent.
pub fn find_json_answer(reply: &str, prompt: &str, keys: AnswerKeys) -> Result<Json, String> {
    let mut answers: Vec<Json> = Vec::new();
    let mut position = 0;
    for _ in 0..MAX_PARSE_ATTEMPTS {
        let Some(offset) = reply[position..].find('{') else {
            return only_answer(answers, keys);
        };
        let start = position + offset;
        let mut stream = serde_json::Deserializer::from_str(&reply[start..]).into_iter();
        if let Some(Ok(StrictJson(object))) = stream.next() {
            position = start + stream.byte_offset();
            if let Some(answer) = keys.answer_in(&object)
                && !answers.contains(answer)
                && !is_quoted_example(&reply[start..position], reply, prompt)
            {
                answers.push(answer.clone());
            }
        } else if is_broken_answer(&reply[start..], prompt, keys, &answers) {
            return Err("its JSON is cut off, malformed or repeats a key".into());
        } else {
            position = start + 1;
        }
    }
    Err("it holds too much other JSON to find the answer".into())
}

fn only_answer(mut answers: Vec<Json>, keys: AnswerKeys) -> Result<Json, String> {
    let Some(answer) = answers.pop() else {
        let keys = keys.names().join("`, `");
        return Err(format!("it holds no JSON object with `{keys}`"));
    };
    if !answers.is_empty() {
        return Err("it holds more than one answer".into());
    }
    if json::depth(&answer) > limits::NESTING_DEPTH {
        return Err("its JSON is nested too deeply".into());
    }
    Ok(answer)
}

/// Returns whether `object` is an example from the prompt that the reply quotes among other text.
/// A reply that consists of nothing but the example does mean it as its answer.
fn is_quoted_example(object: &str, reply: &str, prompt: &str) -> bool {
    if !prompt.contains(object) {
        return false;
    }
    let other_text = reply
        .replacen(object, "", 1)
        .replace("```json", "")
        .replace("```", "");
    !other_text.trim().is_empty()
}

/// Returns whether `text`, which starts with a `{` and does not parse, was meant as the answer.
fn is_broken_answer(text: &str, prompt: &str, keys: AnswerKeys, earlier_answers: &[Json]) -> bool {
    let after_brace = text[1..].trim_start();
    // An earlier answer may be a draft, and this the final one. Any key may then come first.
    let may_follow_draft = !earlier_answers.is_empty() && after_brace.starts_with('"');
    let searched = if may_follow_draft {
        after_brace
    } else {
        &after_brace[..after_brace.floor_char_boundary(MAX_KEY_BYTES)]
    };
    let searched = keys.comparable(searched);
    let looks_like_answer = keys.names().iter().any(|key| {
        let key = format!("\"{}\"", keys.comparable(key));
        searched.starts_with(&key) || (may_follow_draft && searched.contains(&key))
    });
    // A first line that is little more than the brace would be found in almost any prompt.
    let first_line = text.lines().next().unwrap_or_default();
    looks_like_answer && (first_line.len() < 3 || !prompt.contains(first_line))
}
