//! Reads a JSON value into a Rust type, with errors that say what did not fit and where.
//!
//! `serde_json` keeps only the text of an error. [`from_json`] keeps its parts, so that a caller
//! can point at the wrong key and suggest the right one.

use std::fmt::Display;
use std::marker::PhantomData;

use serde::de::value::{MapAccessDeserializer, MapDeserializer, SeqDeserializer};
use serde::de::{self, DeserializeOwned, Expected, IntoDeserializer, Unexpected, Visitor};
use serde_path_to_error::Path;

use super::json::{Json, JsonMap};

/// Reads a `T` from `value`.
pub fn from_json<T: DeserializeOwned>(value: Json) -> Result<T, DecodeError> {
    serde_path_to_error::deserialize(JsonDeserializer::new(value)).map_err(|error| DecodeError {
        path: error.path().clone(),
        mismatch: error.into_inner(),
    })
}

/// Reads a `T` from `value` inside an implementation of `Deserialize`.
///
/// Use it where the implementation first reads a `Json` to look at its shape. The error is made by
/// the outer deserializer's own type `E`, so an unknown key is still reported as one.
pub fn nested<T: DeserializeOwned, E: de::Error>(value: Json) -> Result<T, E> {
    T::deserialize(JsonDeserializer::new(value))
}

/// A part of a JSON value that does not fit the type that it was read into.
#[derive(Debug)]
pub struct DecodeError {
    /// The keys and indexes that lead to that part. It prints as `rubrics[0].glob`.
    pub path: Path,
    pub mismatch: DecodeMismatch,
}

/// The way in which a value does not fit its type.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum DecodeMismatch {
    /// A map has a key that its struct does not have.
    #[error("unknown key `{key}`")]
    UnknownKey {
        key: String,
        known: &'static [&'static str],
    },
    /// A string is not the name of any variant of its enum.
    #[error("unknown value `{value}`")]
    UnknownValue {
        value: String,
        known: &'static [&'static str],
    },
    /// Something else is wrong, as this message says.
    #[error("{0}")]
    Other(String),
}

impl de::Error for DecodeMismatch {
    fn custom<T: Display>(message: T) -> Self {
        Self::Other(message.to_string())
    }

    fn unknown_field(key: &str, known: &'static [&'static str]) -> Self {
        let key = key.to_owned();
        Self::UnknownKey { key, known }
    }

    fn unknown_variant(value: &str, known: &'static [&'static str]) -> Self {
        let value = value.to_owned();
        Self::UnknownValue { value, known }
    }

    fn invalid_type(found: Unexpected, expected: &dyn Expected) -> Self {
        let found = match found {
            Unexpected::Unit => Unexpected::Other("null"),
            other => other,
        };
        let expected = in_users_words(expected);
        Self::Other(format!("invalid type: {found}, expected {expected}"))
    }

    fn invalid_value(found: Unexpected, expected: &dyn Expected) -> Self {
        let expected = in_users_words(expected);
        Self::Other(format!("invalid value: {found}, expected {expected}"))
    }

    fn invalid_length(length: usize, expected: &dyn Expected) -> Self {
        let expected = in_users_words(expected);
        Self::Other(format!("invalid length {length}, expected {expected}"))
    }
}

/// Translates serde's name for a Rust type. A name that is not listed is shown as it is.
fn in_users_words(expected: &dyn Expected) -> String {
    let name = expected.to_string();
    let translation = match name.as_str() {
        "a sequence" => "a list, in [ ]",
        "i32" | "u32" | "u64" => "a whole number",
        "f64" => "a number",
        _ if name.starts_with("struct ") => "a map",
        _ if name.starts_with("enum ") => "a string",
        _ => return name,
    };
    translation.to_owned()
}

/// Deserializes a JSON value as `serde_json` does, but with any error type.
struct JsonDeserializer<E> {
    value: Json,
    error: PhantomData<E>,
}

impl<E: de::Error> JsonDeserializer<E> {
    fn new(value: Json) -> Self {
        Self {
            value,
            error: PhantomData,
        }
    }

    fn entries<'de>(map: JsonMap) -> MapDeserializer<'de, impl Iterator<Item = (String, Self)>, E> {
        MapDeserializer::new(map.into_iter().map(|(key, value)| (key, Self::new(value))))
    }
}

impl<'de, E: de::Error> de::Deserializer<'de> for JsonDeserializer<E> {
    type Error = E;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, E> {
        match self.value {
            Json::Null => visitor.visit_unit(),
            Json::Bool(value) => visitor.visit_bool(value),
            Json::Number(number) => match (number.as_u64(), number.as_i64()) {
                (Some(unsigned), _) => visitor.visit_u64(unsigned),
                (None, Some(negative)) => visitor.visit_i64(negative),
                (None, None) => visitor.visit_f64(number.as_f64().unwrap_or(f64::NAN)),
            },
            Json::String(text) => visitor.visit_string(text),
            Json::Array(items) => {
                SeqDeserializer::new(items.into_iter().map(Self::new)).deserialize_any(visitor)
            }
            Json::Object(map) => Self::entries(map).deserialize_any(visitor),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, E> {
        match self.value {
            Json::Null => visitor.visit_none(),
            _ => visitor.visit_some(self),
        }
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, E> {
        match self.value {
            // The visitor of a `JsonMap` would take null for an empty map.
            Json::Null => Err(E::invalid_type(Unexpected::Unit, &visitor)),
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _name: &'static str,
        visitor: V,
    ) -> Result<V::Value, E> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _name: &'static str,
        _variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, E> {
        match self.value {
            Json::String(variant) => visitor.visit_enum(variant.into_deserializer()),
            Json::Object(map) if map.len() == 1 => {
                visitor.visit_enum(MapAccessDeserializer::new(Self::entries(map)))
            }
            _ => self.deserialize_any(visitor),
        }
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf
        unit unit_struct seq tuple tuple_struct struct identifier ignored_any
    }
}

impl<'de, E: de::Error> IntoDeserializer<'de, E> for JsonDeserializer<E> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

#[cfg(test)]
mod tests {
    use serde::Deserialize;
    use serde_json::json;

    use super::*;

    #[derive(Debug, Default, PartialEq, Deserialize)]
    #[serde(default, deny_unknown_fields)]
    struct Sample {
        count: Option<u32>,
        colors: Vec<SampleColor>,
        #[serde(deserialize_with = "through_json")]
        inner: Option<Box<Sample>>,
    }

    #[derive(Debug, PartialEq, Deserialize)]
    #[serde(rename_all = "lowercase")]
    enum SampleColor {
        Red,
        Green,
    }

    fn through_json<'de, D: de::Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Option<Box<Sample>>, D::Error> {
        nested(Json::deserialize(deserializer)?)
    }

    fn error_of(value: Json) -> DecodeError {
        from_json::<Sample>(value).unwrap_err()
    }

    #[test]
    fn a_valid_value_is_read_as_serde_json_reads_it() {
        let value = json!({"count": 3, "colors": ["red"], "inner": {"count": null}});
        let expected: Sample = serde_json::from_value(value.clone()).unwrap();
        assert_eq!(from_json::<Sample>(value).unwrap(), expected);
    }

    #[test]
    fn an_unknown_value_comes_with_its_path_and_the_known_ones() {
        let error = error_of(json!({"colors": ["red", "gren"]}));
        assert_eq!(error.path.to_string(), "colors[1]");
        let expected = DecodeMismatch::UnknownValue {
            value: "gren".into(),
            known: &["red", "green"],
        };
        assert_eq!(error.mismatch, expected);
    }

    #[test]
    fn an_unknown_key_is_still_one_inside_a_nested_value() {
        let expected = DecodeMismatch::UnknownKey {
            key: "co`unt".into(),
            known: &["count", "colors", "inner"],
        };
        assert_eq!(error_of(json!({"inner": {"co`unt": 1}})).mismatch, expected);
    }

    #[test]
    fn a_wrong_type_is_described_without_rust_names() {
        let message = |value| error_of(value).mismatch.to_string();
        assert_eq!(
            message(json!({"count": "u32"})),
            "invalid type: string \"u32\", expected a whole number"
        );
        assert_eq!(
            message(json!({"colors": null})),
            "invalid type: null, expected a list, in [ ]"
        );
        assert_eq!(
            message(json!(true)),
            "invalid type: boolean `true`, expected a map"
        );
    }
}
