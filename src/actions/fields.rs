//! Derives an action's signature from the structs of its arguments and its data.
//!
//! [`action_arguments!`] and [`action_data!`] each declare an ordinary struct and list its fields
//! for the checker. The traits here say what the Rust type of a field means in a workflow.

use std::str::FromStr;

use serde::Serialize;

use crate::language::definition::{ActionArgument, ActionDataField, ValueType};
use crate::util::duration::HumanDuration;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::ids::{CommitId, RunId, TreeId};
use crate::util::json::{self, Json, JsonMap};

/// The struct of an action's arguments. [`action_arguments!`] implements this.
pub trait ActionArguments: Sized {
    const ARGUMENTS: &'static [ActionArgument];

    /// Reads the rendered `with` of a state.
    fn read(arguments: &JsonMap) -> Result<Self>;
}

/// The struct of an action's data. [`action_data!`] implements this.
pub trait ActionData: Serialize {
    const FIELDS: &'static [ActionDataField];
}

impl ActionData for () {
    const FIELDS: &'static [ActionDataField] = &[];
}

/// Declares the struct of an action's arguments.
///
/// Each field is the argument of the same name; write a Rust keyword as `r#for`. An `Option` is an
/// optional argument. The type of each field must implement [`FromArgument`].
macro_rules! action_arguments {
    (
        $(#[$attribute:meta])*
        struct $name:ident {
            $($(#[$field_attribute:meta])* $field:ident: $type:ty,)*
        }
    ) => {
        $(#[$attribute])*
        struct $name {
            $($(#[$field_attribute])* $field: $type,)*
        }

        impl $crate::actions::fields::ActionArguments for $name {
            const ARGUMENTS: &'static [$crate::language::definition::ActionArgument] =
                &[$($crate::actions::fields::argument::<$type>(stringify!($field)),)*];

            fn read(
                _arguments: &$crate::util::json::JsonMap,
            ) -> $crate::util::error::Result<Self> {
                Ok(Self {
                    $($field: $crate::actions::fields::read(_arguments, stringify!($field))?,)*
                })
            }
        }
    };
}
pub(super) use action_arguments;

/// Declares the struct of an action's data, and derives `Serialize` for it.
///
/// Each field is the data field of the same name, so none may be renamed or skipped with serde. The
/// type of each field must implement [`FieldType`].
macro_rules! action_data {
    (
        $(#[$attribute:meta])*
        struct $name:ident {
            $($(#[$field_attribute:meta])* $field:ident: $type:ty,)*
        }
    ) => {
        $(#[$attribute])*
        #[derive(serde::Serialize)]
        struct $name {
            $($(#[$field_attribute])* $field: $type,)*
        }

        impl $crate::actions::fields::ActionData for $name {
            const FIELDS: &'static [$crate::language::definition::ActionDataField] =
                &[$($crate::actions::fields::data_field::<$type>(stringify!($field)),)*];
        }
    };
}
pub(super) use action_data;

/// Describes a field of an arguments struct.
pub const fn argument<T: FromArgument>(identifier: &'static str) -> ActionArgument {
    ActionArgument {
        name: field_name(identifier),
        value_type: T::VALUE_TYPE,
        is_required: !T::IS_OPTIONAL,
    }
}

/// Describes a field of a data struct.
pub const fn data_field<T: FieldType>(identifier: &'static str) -> ActionDataField {
    ActionDataField {
        name: field_name(identifier),
        value_type: T::VALUE_TYPE,
        keys: T::KEYS,
    }
}

/// Reads one field of an arguments struct.
pub fn read<T: FromArgument>(arguments: &JsonMap, identifier: &'static str) -> Result<T> {
    let name = field_name(identifier);
    T::from_argument(name, arguments.get(name).unwrap_or(&Json::Null))
}

/// Removes the `r#` from a raw identifier.
const fn field_name(identifier: &'static str) -> &'static str {
    match identifier.as_bytes() {
        [b'r', b'#', ..] => identifier.split_at(2).1,
        _ => identifier,
    }
}

/// A Rust type that stands for a type of the workflow language.
pub trait FieldType {
    const VALUE_TYPE: ValueType;
    /// The keys, for a map that always has the same ones. The checker holds templates to them.
    const KEYS: Option<&'static [&'static str]> = None;
    const IS_OPTIONAL: bool = false;
}

impl<T: FieldType> FieldType for Option<T> {
    const VALUE_TYPE: ValueType = T::VALUE_TYPE;
    const KEYS: Option<&'static [&'static str]> = T::KEYS;
    const IS_OPTIONAL: bool = true;
}

impl<T> FieldType for Vec<T> {
    const VALUE_TYPE: ValueType = ValueType::List;
}

macro_rules! field_types {
    ($($type:ty => $value_type:ident,)*) => {
        $(impl FieldType for $type {
            const VALUE_TYPE: ValueType = ValueType::$value_type;
        })*
    };
}

field_types! {
    String => String,
    CommitId => String,
    RunId => String,
    TreeId => String,
    bool => Bool,
    u64 => Int,
    usize => Int,
    f64 => Float,
    HumanDuration => Duration,
    JsonMap => Map,
}

/// A Rust type that an argument can have.
pub trait FromArgument: FieldType + Sized {
    /// Converts the argument called `name`. The machine has already given `value` the type
    /// `VALUE_TYPE`. It is null only if the workflow left the argument out.
    fn from_argument(name: &str, value: &Json) -> Result<Self>;
}

impl FromArgument for String {
    fn from_argument(_: &str, value: &Json) -> Result<Self> {
        Ok(json::to_text(value))
    }
}

/// Empty text counts as absent, because that is what a template gives for a missing value.
impl FromArgument for Option<String> {
    fn from_argument(_: &str, value: &Json) -> Result<Self> {
        Ok(Some(json::to_text(value)).filter(|text| !text.is_empty()))
    }
}

impl FromArgument for bool {
    fn from_argument(_: &str, value: &Json) -> Result<Self> {
        Ok(*value == true)
    }
}

impl FromArgument for Option<bool> {
    fn from_argument(_: &str, value: &Json) -> Result<Self> {
        Ok(value.as_bool())
    }
}

impl FromArgument for u64 {
    fn from_argument(name: &str, value: &Json) -> Result<Self> {
        value.as_u64().ok_or_else(|| {
            let message = format!("`{name}` must not be negative");
            Error::new(ErrorKind::Workflow, message)
        })
    }
}

/// A negative number counts as absent.
impl FromArgument for Option<u64> {
    fn from_argument(_: &str, value: &Json) -> Result<Self> {
        Ok(value.as_u64())
    }
}

impl FromArgument for usize {
    fn from_argument(name: &str, value: &Json) -> Result<Self> {
        u64::from_argument(name, value).map(|count| count as usize)
    }
}

/// A negative number counts as absent.
impl FromArgument for Option<usize> {
    fn from_argument(_: &str, value: &Json) -> Result<Self> {
        Ok(value.as_u64().map(|count| count as usize))
    }
}

impl FromArgument for f64 {
    fn from_argument(_: &str, value: &Json) -> Result<Self> {
        Ok(value.as_f64().unwrap_or_default())
    }
}

impl FromArgument for Vec<Json> {
    fn from_argument(_: &str, value: &Json) -> Result<Self> {
        Ok(value.as_array().cloned().unwrap_or_default())
    }
}

/// Nested lists are flattened and blank items are dropped.
impl FromArgument for Vec<String> {
    fn from_argument(_: &str, value: &Json) -> Result<Self> {
        Ok(json::to_texts(value))
    }
}

/// An empty list is not an absent one.
impl FromArgument for Option<Vec<String>> {
    fn from_argument(_: &str, value: &Json) -> Result<Self> {
        Ok((!value.is_null()).then(|| json::to_texts(value)))
    }
}

impl FromArgument for JsonMap {
    fn from_argument(_: &str, value: &Json) -> Result<Self> {
        Ok(value.as_object().cloned().unwrap_or_default())
    }
}

impl FromArgument for Option<JsonMap> {
    fn from_argument(_: &str, value: &Json) -> Result<Self> {
        Ok(value.as_object().cloned())
    }
}

impl FromArgument for HumanDuration {
    fn from_argument(_: &str, value: &Json) -> Result<Self> {
        json::to_text(value)
            .parse()
            .map_err(|message: String| Error::new(ErrorKind::Workflow, message))
    }
}

impl FromArgument for Option<HumanDuration> {
    fn from_argument(name: &str, value: &Json) -> Result<Self> {
        if value.is_null() {
            return Ok(None);
        }
        HumanDuration::from_argument(name, value).map(Some)
    }
}

/// Parses an argument that must be one of a few words. `choices` lists them for the error.
pub fn parse_choice<T: FromStr>(name: &str, value: &Json, choices: &str) -> Result<T> {
    json::to_text(value)
        .parse()
        .map_err(|_| Error::new(ErrorKind::Workflow, format!("`{name}` must be {choices}")))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    action_arguments! {
        struct ExampleArguments {
            r#for: String,
            text: Option<String>,
            limit: Option<usize>,
            names: Option<Vec<String>>,
        }
    }

    fn example(arguments: Json) -> ExampleArguments {
        ExampleArguments::read(arguments.as_object().unwrap()).unwrap()
    }

    #[test]
    fn the_signature_follows_the_struct() {
        let arguments: Vec<_> = ExampleArguments::ARGUMENTS
            .iter()
            .map(|argument| (argument.name, argument.value_type, argument.is_required))
            .collect();
        let expected = [
            ("for", ValueType::String, true),
            ("text", ValueType::String, false),
            ("limit", ValueType::Int, false),
            ("names", ValueType::List, false),
        ];
        assert_eq!(arguments, expected);
    }

    #[test]
    fn a_keyword_can_name_an_argument() {
        assert_eq!(example(json!({"for": "x"})).r#for, "x");
    }

    #[test]
    fn empty_text_is_absent() {
        assert_eq!(example(json!({"text": ""})).text, None);
    }

    #[test]
    fn a_negative_count_is_absent() {
        assert_eq!(example(json!({"limit": -1})).limit, None);
        assert_eq!(example(json!({"limit": 0})).limit, Some(0));
    }

    #[test]
    fn a_required_count_may_not_be_negative() {
        assert_eq!(usize::from_argument("limit", &json!(0)), Ok(0));
        let error = usize::from_argument("limit", &json!(-1)).unwrap_err();
        assert_eq!(error.message, "`limit` must not be negative");
    }

    #[test]
    fn an_optional_duration_is_absent_only_if_it_is_left_out() {
        let read = |value| Option::<HumanDuration>::from_argument("for", &value).unwrap();
        assert_eq!(read(json!(null)), None);
        assert_eq!(read(json!("1m")), Some(HumanDuration::seconds(60)));
    }

    #[test]
    fn an_empty_list_is_not_absent() {
        assert_eq!(example(json!({"names": [""]})).names, Some(Vec::new()));
        assert_eq!(example(json!({})).names, None);
    }
}
