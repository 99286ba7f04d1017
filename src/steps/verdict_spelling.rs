//! Brings a judge's answer into the exact form of a verdict, however it is spelt.
//!
//! Only the spelling is changed. What could be read in two ways is an error, and what is missing
//! stays missing.

use crate::agents::plain_key;
use crate::util::json::{self, Json, JsonMap};
use crate::util::text;

/// In each of these lists the first key is the one that the prompt asks for, and the rest are what
/// judges write in its place.
const DECISION_KEYS: &[&str] = &[
    "criteria_met",
    "verdict",
    "result",
    "status",
    "met",
    "pass",
    "passed",
    "approved",
];
const GRADE_KEYS: &[&str] = &[
    "verdict", "grade", "result", "status", "met", "pass", "passed",
];
const ID_KEYS: &[&str] = &["id", "number", "criterion", "criterion_id"];
const REASON_KEYS: &[&str] = &["reason", "reasons", "reasoning", "explanation"];
const EVIDENCE_KEYS: &[&str] = &["evidence", "reason", "reasoning", "explanation"];
const REMARK_KEYS: &[&str] = &["remark", "remarks"];

const YES_WORDS: [&str; 7] = ["true", "yes", "pass", "passed", "passes", "met", "ok"];
const NO_WORDS: [&str; 7] = ["false", "no", "fail", "failed", "fails", "notmet", "unmet"];
const UNSCORABLE_WORDS: [&str; 3] = ["unscorable", "unscoreable", "notscorable"];

/// Returns the answer with the keys and values that a verdict has. The error is a complaint for the
/// next prompt.
pub(super) fn normalize(answer: &Json) -> Result<Json, String> {
    let mut verdict = JsonMap::new();
    let mut set = |key: &str, value: Option<Json>| {
        verdict.extend(value.map(|value| (key.to_owned(), value)));
    };
    let decision = agreed_value(answer, DECISION_KEYS, "true or false", read_decision)?;
    set("criteria_met", decision.map(Json::from));
    set("reason", first_text(answer, REASON_KEYS));
    set("remark", first_text(answer, REMARK_KEYS));
    let criteria = agreed_value(answer, &["criteria"], "a list", |value| Some(value.clone()))?;
    set("criteria", criteria.map(read_criteria).transpose()?);
    Ok(verdict.into())
}

/// Reads a list of graded criteria, or a map of them by their numbers.
fn read_criteria(criteria: Json) -> Result<Json, String> {
    match criteria {
        Json::Array(entries) => entries
            .iter()
            .map(|entry| read_criterion(entry, None))
            .collect(),
        Json::Object(entries) => entries
            .into_iter()
            .map(|(key, entry)| {
                let id = read_id(&key.as_str().into())
                    .ok_or_else(|| format!("`{key}` is not the number of a criterion"))?;
                let entry = match entry {
                    Json::Object(_) => entry,
                    grade => serde_json::json!({"verdict": grade, "evidence": ""}),
                };
                read_criterion(&entry, Some(id))
            })
            .collect(),
        _ => Err("`criteria` is not a list".into()),
    }
}

/// `id_from_key` is the number that the entry is filed under, if the criteria are a map.
fn read_criterion(entry: &Json, id_from_key: Option<u64>) -> Result<Json, String> {
    let own_id = agreed_value(entry, ID_KEYS, "a number", read_id)?;
    if let (Some(own), Some(filed)) = (own_id, id_from_key)
        && own != filed
    {
        return Err(format!("criterion {filed} has the `id` {own}"));
    }
    let grade = agreed_value(entry, GRADE_KEYS, "pass, fail or unscorable", read_grade)?;
    let fields = [
        ("id", own_id.or(id_from_key).map(Json::from)),
        ("verdict", grade.map(Json::from)),
        ("evidence", first_text(entry, EVIDENCE_KEYS)),
    ];
    let present = fields
        .into_iter()
        .filter_map(|(key, value)| Some((key, value?)));
    Ok(present.collect())
}

/// Returns the value that `object` has under any of `keys`. If it has several, they must agree.
///
/// A value under the first key must be readable. The other keys are common words that a judge may
/// use for something else, so a value under one of them counts only if it can be read.
fn agreed_value<T: PartialEq>(
    object: &Json,
    keys: &[&str],
    expected: &str,
    read: impl Fn(&Json) -> Option<T>,
) -> Result<Option<T>, String> {
    let mut found: Option<(&str, T)> = None;
    for (position, key) in keys.iter().enumerate() {
        for (written, value) in entries_named(object, key) {
            let Some(meaning) = read(value) else {
                if position > 0 {
                    continue;
                }
                let value = text::truncate(&value.to_string(), 80);
                return Err(format!("`{written}` is {value}, and must be {expected}"));
            };
            match &found {
                Some((earlier, other)) if *other != meaning => {
                    return Err(format!("`{earlier}` and `{written}` disagree"));
                }
                Some(_) => {}
                None => found = Some((written, meaning)),
            }
        }
    }
    Ok(found.map(|(_, meaning)| meaning))
}

/// Returns the entries whose key is a spelling of `name`, leaving out those that are null.
fn entries_named<'a>(object: &'a Json, name: &str) -> impl Iterator<Item = (&'a str, &'a Json)> {
    let name = plain_key(name);
    let entries = object.as_object().into_iter().flatten();
    entries
        .filter(move |(key, value)| plain_key(key) == name && !value.is_null())
        .map(|(key, value)| (key.as_str(), value))
}

/// Returns the text under the first of `keys` that is there. A list gives a line for each item.
fn first_text(object: &Json, keys: &[&str]) -> Option<Json> {
    let (_, value) = keys
        .iter()
        .find_map(|key| entries_named(object, key).next())?;
    Some(json::to_texts(value).join("\n").into())
}

/// Returns a text or a boolean in lower case, without separators and without the marks of emphasis
/// or a full stop around it.
fn plain_word(value: &Json) -> String {
    plain_key(json::to_text(value).trim_matches([' ', '\n', '*', '`', '.', '!']))
}

/// A number is no decision, because `"criteria_met": 1` may count the criteria that are met.
fn read_decision(value: &Json) -> Option<bool> {
    let word = plain_word(value);
    if YES_WORDS.contains(&word.as_str()) {
        Some(true)
    } else if NO_WORDS.contains(&word.as_str()) {
        Some(false)
    } else {
        None
    }
}

fn read_grade(value: &Json) -> Option<&'static str> {
    match read_decision(value) {
        Some(true) => Some("pass"),
        Some(false) => Some("fail"),
        None => UNSCORABLE_WORDS
            .contains(&plain_word(value).as_str())
            .then_some("unscorable"),
    }
}

/// Reads `1`, `1.0`, `"1"`, `"1."`, `"#1"` and `"Criterion 1"`.
fn read_id(value: &Json) -> Option<u64> {
    let written = json::to_text(value).to_lowercase();
    let written = written.trim();
    let number = written
        .strip_prefix("criterion")
        .unwrap_or(written)
        .trim_start_matches([' ', '_', '#']);
    let whole = number.strip_suffix(".0").unwrap_or(number);
    whole.trim_end_matches(['.', ')']).parse().ok()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn criteria_of(criteria: &Json) -> Result<Json, String> {
        normalize(&json!({"criteria": criteria})).map(|verdict| verdict["criteria"].clone())
    }

    #[test]
    fn a_decision_is_read_in_any_spelling() {
        for (written, meaning) in [
            (json!({"criteria_met": "true"}), true),
            (json!({"criteriaMet": "Yes."}), true),
            (
                json!({"Criteria Met": "**PASS**", "result": "passed"}),
                true,
            ),
            (json!({"criteria_met": true, "result": "12 tests"}), true),
            (json!({"CRITERIA-MET": "not met"}), false),
            (json!({"criteria_met": "False", "verdict": "FAIL"}), false),
        ] {
            let expected = json!({"criteria_met": meaning});
            assert_eq!(normalize(&written), Ok(expected), "{written}");
        }
    }

    #[test]
    fn an_unclear_decision_is_refused() {
        for value in [
            json!(1),
            json!("mostly"),
            json!("yes?"),
            json!("yes, but"),
            json!("true/false"),
            json!([true]),
            json!(""),
        ] {
            let complaint = normalize(&json!({"criteria_met": value})).unwrap_err();
            assert!(complaint.contains("must be true or false"), "{complaint}");
        }
    }

    #[test]
    fn two_decisions_must_agree() {
        for other in ["criteriaMet", "verdict", "Approved"] {
            let complaint = normalize(&json!({"criteria_met": true, other: "no"})).unwrap_err();
            assert_eq!(complaint, format!("`criteria_met` and `{other}` disagree"));
        }
    }

    #[test]
    fn criteria_are_read_in_any_spelling() {
        let expected = json!([{"id": 1, "verdict": "pass", "evidence": "seen"}]);
        for criteria in [
            json!([{"id": "1", "verdict": "PASS", "evidence": "seen"}]),
            json!([{"ID": "#1", "Verdict": "Passed", "Evidence": ["seen"]}]),
            json!([{"id": 1.0, "criterion": "Tidy", "verdict": true, "evidence": "seen"}]),
            json!([{"criterion": "Criterion 1", "status": "met", "reason": "seen"}]),
            json!({"1": {"verdict": "pass", "evidence": "seen"}}),
            json!({"criterion_1": {"id": "1.", "grade": "yes", "evidence": "seen"}}),
        ] {
            assert_eq!(criteria_of(&criteria), Ok(expected.clone()), "{criteria}");
        }
    }

    #[test]
    fn a_map_may_hold_the_grades_alone() {
        let expected = json!([
            {"id": 1, "verdict": "fail", "evidence": ""},
            {"id": 2, "verdict": "unscorable", "evidence": ""},
        ]);
        let criteria = json!({"1": "FAILED", "#2": "Not scorable"});
        assert_eq!(criteria_of(&criteria), Ok(expected));
    }

    #[test]
    fn unclear_criteria_are_refused() {
        for criteria in [
            json!("all pass"),
            json!([{"id": "1-2", "verdict": "pass"}]),
            json!([{"id": "1, 2", "verdict": "pass"}]),
            json!([{"id": 1.5, "verdict": "pass"}]),
            json!([{"id": -1, "verdict": "pass"}]),
            json!([{"id": 1, "number": 2, "verdict": "pass"}]),
            json!([{"id": 1, "verdict": "n/a"}]),
            json!([{"id": 1, "verdict": "partial pass", "status": "pass"}]),
            json!([{"id": 1, "verdict": "pass", "passed": false}]),
            json!({"1": {"id": 2, "verdict": "pass"}}),
            json!({"Tidy": "pass"}),
        ] {
            assert!(criteria_of(&criteria).is_err(), "{criteria}");
        }
    }
}
