//! Reading what an agent said.

use jiff::{Timestamp, ZonedDateTime};

use crate::util::json::{self, Json, StrictJson};
use crate::util::limits;

/// Starts the line with which a live session gives the user the floor.
pub const QUESTION: &str = "QUESTION:";
/// Starts the line with which a live session says that its step needed no change.
pub const UNCHANGED: &str = "UNCHANGED:";
/// Each `{` starts a parse, so a reply full of them must not take for ever.
const MOST_OPENINGS: usize = 5_000;

/// The reason after a line's `BLOCKED:`. A line that only repeats the prompt is not the agent's own.
pub fn giving_up(reply: &str, prompt: &str) -> Option<String> {
    marked("BLOCKED:", reply, prompt)
}

/// What follows `mark` on a line of the agent's own that starts with it.
pub fn marked(mark: &str, reply: &str, prompt: &str) -> Option<String> {
    let mut lines = reply.lines().map(str::trim).skip_while(|line| {
        !line.trim_start_matches("**").starts_with(mark)
            || prompt.lines().any(|own| own.trim() == *line)
    });
    let reason = lines
        .next()?
        .split_once(':')?
        .1
        .trim_start_matches("**")
        .trim();
    Some(
        if reason.is_empty() {
            lines
                .find(|line| !line.is_empty())
                .unwrap_or("no reason given")
        } else {
            reason
        }
        .to_owned(),
    )
}

/// The one JSON object in a reply that has any of `keys`, bare or fenced.
pub fn sole_object(reply: &str, prompt: &str, keys: &[&str]) -> Result<Json, String> {
    let is_alone = |found: &str| {
        reply
            .replacen(found, "", 1)
            .replace("```json", "")
            .replace("```", "")
            .trim()
            .is_empty()
    };
    let mut objects: Vec<Json> = Vec::new();
    let mut at = 0;
    for _ in 0..MOST_OPENINGS {
        let Some(start) = reply[at..].find('{').map(|offset| at + offset) else {
            return match <[Json; 1]>::try_from(objects) {
                Ok([only]) if json::depth(&only) <= limits::NESTING => Ok(only),
                Ok(_) => Err("its JSON is nested too deeply".into()),
                Err(none) if none.is_empty() => Err(format!(
                    "it holds no JSON object with `{}`",
                    keys.join("`, `")
                )),
                Err(_) => Err("it holds more than one answer".into()),
            };
        };
        let mut stream = serde_json::Deserializer::from_str(&reply[start..]).into_iter();
        match stream.next() {
            Some(Ok(StrictJson(object))) => {
                at = start + stream.byte_offset();
                // An example quoted from the prompt, among other text, is not an answer.
                let is_echo = || prompt.contains(&reply[start..at]) && !is_alone(&reply[start..at]);
                if keys.iter().any(|key| object.get(key).is_some())
                    && !objects.contains(&object)
                    && !is_echo()
                {
                    objects.push(object);
                }
            }
            _ => {
                at = start + 1;
                let opening = reply[start..].lines().next().unwrap_or_default();
                let rest = reply[at..].trim_start();
                // After a draft, the final answer may be the broken one, whichever of its keys comes first.
                let may_be_final = !objects.is_empty() && rest.starts_with('"');
                let starts_an_answer = (keys.iter().map(|key| format!("\"{key}\"")))
                    .any(|key| rest.starts_with(&key) || (may_be_final && rest.contains(&key)));
                if starts_an_answer && (opening.len() < 3 || !prompt.contains(opening)) {
                    return Err("its JSON is cut off, malformed or repeats a key".into());
                }
            }
        }
    }
    Err("it holds too much other JSON to find the answer".into())
}

/// When a usage limit lifts, from "… try again at 3:45 PM", "… at Jan 2nd, 2027 3:45 PM" or "… reset after 2h3m".
pub fn reset_time(message: &str, now: &ZonedDateTime) -> Option<Timestamp> {
    if let Some((_, wait)) = message
        .split_once("reset after ")
        .or_else(|| message.split_once("retry in "))
    {
        let wait =
            humantime::parse_duration(wait.split_whitespace().next()?.trim_end_matches(['.', ',']))
                .ok()?;
        return now.timestamp().checked_add(wait).ok();
    }
    let when = message
        .split_once("again at ")?
        .1
        .split(['.', '\n'])
        .next()?
        .trim();
    let when = ["st,", "nd,", "rd,", "th,"]
        .iter()
        .fold(when.to_owned(), |when, ordinal| when.replace(ordinal, ","));
    let local = jiff::civil::DateTime::strptime("%b %d, %Y %I:%M %p", &when)
        .ok()
        .or_else(|| {
            let time = jiff::civil::Time::strptime("%I:%M %p", &when).ok()?;
            let minute = now
                .time()
                .with()
                .second(0)
                .subsec_nanosecond(0)
                .build()
                .ok()?;
            Some(
                if time >= minute {
                    now.date()
                } else {
                    now.date().tomorrow().ok()?
                }
                .to_datetime(time),
            )
        })?;
    // The time is cut to the minute.
    local
        .to_zoned_datetime(now.time_zone().clone())
        .ok()?
        .timestamp()
        .checked_add(std::time::Duration::from_secs(60))
        .ok()
}

#[cfg(test)]
mod tests {
    use super::reset_time;

    #[test]
    fn reset_times_are_read_in_local_time() {
        let now = "2026-12-25T22:00:00+00:00[UTC]".parse().unwrap();
        let read = |message| reset_time(message, &now).map(|time| time.to_string());
        assert_eq!(
            read("limit; try again at 1:30 AM.").as_deref(),
            Some("2026-12-26T01:31:00Z")
        );
        assert_eq!(
            read("Try again at Jan 2nd, 2027 3:45 PM.").as_deref(),
            Some("2027-01-02T15:46:00Z")
        );
        assert_eq!(
            read("Your quota will reset after 2h3m.").as_deref(),
            Some("2026-12-26T00:03:00Z")
        );
        assert_eq!(read("try again later"), None);
    }
}
