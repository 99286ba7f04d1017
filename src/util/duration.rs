//! A length of time as people write it: `90s`, `1h30m`, or a number of seconds.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::json::{self, Json};

/// A longer duration is cut to this, so that adding it to the time cannot overflow the clock.
const MAX_DURATION: Duration = Duration::from_secs(10 * 365 * 24 * 3600);

/// A length of time, written as `90s`, `1h30m` or a number of seconds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(
    test,
    derive(schemars::JsonSchema),
    schemars(inline, extend("type" = ["string", "number"], "examples" = ["90s", "8h"]))
)]
pub struct HumanDuration(#[cfg_attr(test, schemars(with = "String"))] pub Duration);

impl HumanDuration {
    pub const fn seconds(seconds: u64) -> Self {
        Self(Duration::from_secs(seconds))
    }

    /// Rounds down to whole seconds, or to milliseconds if it is shorter than a second.
    pub fn rounded(duration: Duration) -> Self {
        match duration.as_secs() {
            0 => Self(Duration::from_millis(duration.as_millis() as u64)),
            seconds => Self::seconds(seconds),
        }
    }
}

impl FromStr for HumanDuration {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parsed = match text.trim().parse::<f64>() {
            Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
            Err(_) => humantime::parse_duration(text.trim()).ok(),
        };
        parsed
            .map(|duration| Self(duration.min(MAX_DURATION)))
            .ok_or_else(|| format!("`{text}` is not a duration such as 90s, 10m or 8h"))
    }
}

impl fmt::Display for HumanDuration {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        humantime::format_duration(self.0).fmt(formatter)
    }
}

impl Serialize for HumanDuration {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for HumanDuration {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        json::to_text(&Json::deserialize(deserializer)?)
            .parse()
            .map_err(serde::de::Error::custom)
    }
}
