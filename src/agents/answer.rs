//! Finding the JSON answer in the text of a reply.

use crate::util::json::{self, Json, StrictJson};
use crate::util::limits;

/// Each `{` starts an attempt to parse, so a reply that is full of them needs a limit.
const MAX_PARSE_ATTEMPTS: usize = 5_000;

/// Returns the only JSON object in the reply that has any of `keys`. The object may be in a code
/// fence or among other text.
///
/// The error says what is wrong with the reply, in words that are also sent back to the agent.
pub fn find_json_answer(reply: &str, prompt: &str, keys: &[&str]) -> Result<Json, String> {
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
            if keys.iter().any(|key| object.get(key).is_some())
                && !answers.contains(&object)
                && !is_quoted_example(&reply[start..position], reply, prompt)
            {
                answers.push(object);
            }
        } else if is_broken_answer(&reply[start..], prompt, keys, &answers) {
            return Err("its JSON is cut off, malformed or repeats a key".into());
        } else {
            position = start + 1;
        }
    }
    Err("it holds too much other JSON to find the answer".into())
}

fn only_answer(mut answers: Vec<Json>, keys: &[&str]) -> Result<Json, String> {
    let Some(answer) = answers.pop() else {
        let keys = keys.join("`, `");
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
fn is_broken_answer(text: &str, prompt: &str, keys: &[&str], earlier_answers: &[Json]) -> bool {
    let after_brace = text[1..].trim_start();
    // An earlier answer may be a draft, and this the final one. Any key may then come first.
    let may_follow_draft = !earlier_answers.is_empty() && after_brace.starts_with('"');
    let looks_like_answer = keys.iter().any(|key| {
        let key = format!("\"{key}\"");
        after_brace.starts_with(&key) || (may_follow_draft && after_brace.contains(&key))
    });
    // A first line that is little more than the brace would be found in almost any prompt.
    let first_line = text.lines().next().unwrap_or_default();
    looks_like_answer && (first_line.len() < 3 || !prompt.contains(first_line))
}
