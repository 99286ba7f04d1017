//! Reads from an agent's error text when its usage limit ends.

use std::sync::LazyLock;
use std::time::Duration;

use jiff::civil::{Date, Time};
use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};
use regex::{Captures, Regex};

/// Matches "reset after 2h3m" and "retry in 34.5s".
static WAIT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)(?:resets? (?:after|in)|retry in|again in) ((?:[0-9.]+ ?(?:days?|hours?|minutes?|seconds?|ms|[dhms]) ?)+)")
        .expect("the pattern is valid")
});
/// Matches "again at 3:45 PM", "again at Jan 2nd, 2027 3:45 PM" and "resets Jan 2, 7pm (Asia/Tokyo)".
static CLOCK: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(concat!(
        r"(?i)(?:again at|resets?(?: at| on)?) ",
        r"(?:(?<month>[a-z]{3})[a-z]* (?<day>[0-9]{1,2})(?:st|nd|rd|th)?,? (?:(?<year>[0-9]{4}),? )?(?:at )?)?",
        r"(?<hour>[0-9]{1,2})(?::(?<minute>[0-9]{2}))? ?(?<half>[ap]m)(?: \((?<zone>[^)]+)\))?",
    ))
    .expect("the pattern is valid")
});

pub(super) fn reset_time(message: &str, now: &ZonedDateTime) -> Option<Timestamp> {
    if let Some(found) = WAIT.captures(message) {
        let wait = humantime::parse_duration(found[1].trim()).ok()?;
        return now.timestamp().checked_add(wait).ok();
    }
    let found = CLOCK.captures(message)?;
    let zone = match found.name("zone") {
        Some(name) => TimeZone::get(name.as_str()).ok()?,
        None => now.time_zone().clone(),
    };
    let minute = found.name("minute").map_or("00", |minute| minute.as_str());
    let clock = format!("{}:{minute} {}", &found["hour"], &found["half"]);
    let time = Time::strptime("%I:%M %p", clock).ok()?;
    let today = now.timestamp().to_zoned_datetime(zone.clone()).date();
    // The message leaves out the seconds, so the limit may last until the end of that minute.
    let end_on = |date: Date| {
        let start = date
            .to_datetime(time)
            .to_zoned_datetime(zone.clone())
            .ok()?;
        start.timestamp().checked_add(Duration::from_secs(60)).ok()
    };
    let mut ends = possible_dates(&found, today)?
        .into_iter()
        .filter_map(end_on);
    ends.find(|end| *end > now.timestamp())
}

/// Returns the dates that the text may mean, the earliest first.
fn possible_dates(found: &Captures, today: Date) -> Option<Vec<Date>> {
    let Some(month) = found.name("month") else {
        return Some(vec![today, today.tomorrow().ok()?]);
    };
    let years = match found.name("year") {
        Some(year) => vec![year.as_str().parse().ok()?],
        None if today.month() == 12 => vec![today.year(), today.year() + 1],
        None => vec![today.year()],
    };
    let in_year = |year: i16| {
        Date::strptime(
            "%b %d %Y",
            format!("{} {} {year}", month.as_str(), &found["day"]),
        )
        .ok()
    };
    Some(years.into_iter().filter_map(in_year).collect())
}

#[cfg(test)]
mod tests {
    use super::reset_time;

    #[track_caller]
    fn assert_resets(message: &str, expected: &str) {
        let now = "2026-12-25T22:00:00+00:00[UTC]".parse().unwrap();
        assert_eq!(
            reset_time(message, &now),
            expected.parse().ok(),
            "{message}"
        );
    }

    #[test]
    fn a_time_of_day_is_the_next_one_on_the_local_clock() {
        assert_resets("limit; try again at 1:30 AM.", "2026-12-26T01:31:00Z");
        assert_resets("limit · resets 11pm", "2026-12-25T23:01:00Z");
    }

    #[test]
    fn a_date_may_come_with_or_without_its_year() {
        assert_resets(
            "Try again at Jan 2nd, 2027 3:45 PM.",
            "2027-01-02T15:46:00Z",
        );
        assert_resets("resets Jan 2 at 10am (UTC)", "2027-01-02T10:01:00Z");
    }

    #[test]
    fn a_time_zone_in_brackets_applies() {
        assert_resets(
            "You've hit your limit · resets 7pm (Asia/Tokyo)",
            "2026-12-26T10:01:00Z",
        );
    }

    #[test]
    fn a_wait_is_read_whatever_follows_it() {
        assert_resets("Your quota will reset after 2h3m.", "2026-12-26T00:03:00Z");
        assert_resets(
            "[API Error: It will reset after 4h28m20s.]",
            "2026-12-26T02:28:20Z",
        );
        assert_resets("Please retry in 34.5s\"}", "2026-12-25T22:00:34.5Z");
    }

    #[test]
    fn text_with_no_time_gives_none() {
        assert_resets("try again later", "");
        assert_resets("resets 7pm (Nowhere/Land)", "");
    }
}
