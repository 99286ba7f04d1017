//! The types of inputs, arguments and returned fields.

use strum::{Display, EnumString, VariantNames};

use crate::util::duration::HumanDuration;
use crate::util::json::{self, Json, JsonMap};
use crate::util::text;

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
    /// Accepts a value of this type, or text that spells one, as flags and templates give.
    pub fn coerce(self, value: Json) -> Result<Json, String> {
        let spelled = value.as_str().map(str::trim);
        let converted = match (self, &value) {
            (Self::String, Json::Array(_) | Json::Object(_)) => None,
            (Self::String, _) => Some(json::to_text(&value).into()),
            (Self::Int, _) => value
                .as_i64()
                .or_else(|| {
                    value
                        .as_f64()
                        .filter(|number| number.fract() == 0.0)
                        .map(|number| number as i64)
                })
                .or_else(|| spelled?.parse().ok())
                .map(Json::from),
            (Self::Float, _) => value
                .as_f64()
                .or_else(|| spelled?.parse().ok())
                .filter(|number| number.is_finite())
                .map(Json::from),
            (Self::Bool, _) => value
                .as_bool()
                .or_else(|| spelled?.parse().ok())
                .map(Json::from),
            (Self::Duration, _) => Some(
                json::to_text(&value)
                    .parse::<HumanDuration>()?
                    .to_string()
                    .into(),
            ),
            (Self::List, Json::Array(_)) | (Self::Map, Json::Object(_)) => return Ok(value),
            (Self::List | Self::Map, Json::Null) => Some(self.empty()),
            // KDL writes an empty list and an empty map alike.
            (Self::List, Json::Object(map)) if map.is_empty() => Some(self.empty()),
            (Self::List, _) => return Ok(vec![value].into()),
            (Self::Map, _) => spelled
                .and_then(|text| json::parse(text).ok())
                .filter(Json::is_object),
        };
        converted.ok_or_else(|| {
            format!(
                "expected {}, found {}",
                self.noun(),
                text::clip(&value.to_string(), 60)
            )
        })
    }

    /// With no conversion: for what an agent returns.
    pub fn holds(self, value: &Json) -> bool {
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

    /// What a field of this type holds before its state has run.
    pub fn empty(self) -> Json {
        match self {
            Self::String => "".into(),
            Self::Bool => false.into(),
            Self::List => Json::Array(Vec::new()),
            Self::Map => JsonMap::new().into(),
            Self::Int | Self::Float | Self::Duration => Json::Null,
        }
    }

    pub fn noun(self) -> &'static str {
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
