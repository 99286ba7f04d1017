//! The types of inputs, arguments and returned fields.

use std::str::FromStr;

use strum::{Display, EnumString, VariantNames};

use crate::util::duration::HumanDuration;
use crate::util::json::{self, Json, JsonMap};
use crate::util::text;

/// A type that a workflow can declare. Values of every type are held as JSON.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Display, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum ValueType {
    String,
    Int,
    Float,
    Bool,
    Duration,
    List,
    Map,
}

impl ValueType {
    /// Converts a value to this type, or returns a message that says why it cannot.
    ///
    /// Flags and templates give text, so text such as `"3"` is accepted for the value it spells.
    pub fn coerce(self, value: Json) -> Result<Json, String> {
        let converted = match (self, &value) {
            (Self::String, Json::Array(_) | Json::Object(_)) => None,
            (Self::String, _) => Some(json::to_text(&value).into()),
            (Self::Int, _) => to_int(&value).map(Json::from),
            (Self::Float, _) => to_float(&value).map(Json::from),
            (Self::Bool, Json::Bool(_)) => return Ok(value),
            (Self::Bool, _) => parse_text::<bool>(&value).map(Json::from),
            (Self::Duration, _) => {
                let duration: HumanDuration = json::to_text(&value).parse()?;
                Some(duration.to_string().into())
            }
            (Self::List, Json::Array(_)) | (Self::Map, Json::Object(_)) => return Ok(value),
            (Self::List | Self::Map, Json::Null) => Some(self.empty_value()),
            // KDL writes an empty list and an empty map in the same way.
            (Self::List, Json::Object(map)) if map.is_empty() => Some(self.empty_value()),
            (Self::List, _) => return Ok(vec![value].into()),
            (Self::Map, _) => value
                .as_str()
                .and_then(|text| json::parse(text.trim()).ok())
                .filter(Json::is_object),
        };
        converted.ok_or_else(|| {
            let found = text::truncate(&value.to_string(), 60);
            format!("expected {}, found {found}", self.description())
        })
    }

    /// Returns whether a value has this type with no conversion, as an agent's fields must.
    pub fn is_type_of(self, value: &Json) -> bool {
        match self {
            Self::String => value.is_string(),
            Self::Int => value.is_i64(),
            Self::Float => value.is_number(),
            Self::Bool => value.is_boolean(),
            Self::Duration => value
                .as_str()
                .is_some_and(|text| text.parse::<HumanDuration>().is_ok()),
            Self::List => value.is_array(),
            Self::Map => value.is_object(),
        }
    }

    /// Returns the value that a field of this type has before its state has run.
    pub fn empty_value(self) -> Json {
        match self {
            Self::String => "".into(),
            Self::Bool => false.into(),
            Self::List => Json::Array(Vec::new()),
            Self::Map => JsonMap::new().into(),
            Self::Int | Self::Float | Self::Duration => Json::Null,
        }
    }

    /// Returns the words that messages use for a value of this type.
    pub fn description(self) -> &'static str {
        match self {
            Self::String => "text",
            Self::Int => "a whole number",
            Self::Float => "a number",
            Self::Bool => "true or false",
            Self::Duration => "a duration",
            Self::List => "a list",
            Self::Map => "a map",
        }
    }
}

fn to_int(value: &Json) -> Option<i64> {
    if let Some(number) = value.as_i64() {
        return Some(number);
    }
    match value.as_f64() {
        Some(number) if number.fract() == 0.0 => Some(number as i64),
        _ => parse_text(value),
    }
}

fn to_float(value: &Json) -> Option<f64> {
    let number = value.as_f64().or_else(|| parse_text(value))?;
    number.is_finite().then_some(number)
}

fn parse_text<T: FromStr>(value: &Json) -> Option<T> {
    value.as_str()?.trim().parse().ok()
}
