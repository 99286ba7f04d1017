//! The shapes of the fields that an agent or a judge returns.

use super::value_type::ValueType;
use crate::util::json::{Json, JsonMap};

/// The names of some fields, each with its shape, in the order in which they were written.
pub type ReturnedFields = Vec<(String, FieldShape)>;

/// What one returned value must look like.
#[derive(Debug, Clone, PartialEq)]
pub enum FieldShape {
    Value(ValueType),
    /// A value that may be null or left out, and is then empty.
    Optional(ValueType),
    /// A list whose items all have this shape.
    List(Box<FieldShape>),
    /// An object that has all of these fields.
    Object(ReturnedFields),
}

impl FieldShape {
    /// Returns the value that a field of this shape has before its state has run.
    pub fn empty_value(&self) -> Json {
        match self {
            Self::Value(value_type) | Self::Optional(value_type) => value_type.empty_value(),
            Self::List(_) => ValueType::List.empty_value(),
            Self::Object(fields) => fields
                .iter()
                .map(|(name, shape)| (name.clone(), shape.empty_value()))
                .collect(),
        }
    }

    /// Returns the words that a prompt uses for a value of this shape.
    pub fn description(&self) -> String {
        match self {
            Self::Value(value_type) | Self::Optional(value_type) => {
                value_type.description().to_owned()
            }
            Self::List(item) => format!("a list, in which each item is {}", item.description()),
            Self::Object(fields) => {
                let fields: Vec<String> = fields
                    .iter()
                    .map(|(name, shape)| format!("`{name}` ({})", shape.description()))
                    .collect();
                format!("an object with {}", fields.join(", "))
            }
        }
    }

    /// Returns `value` without the fields that the shape lacks. The error names the part, from
    /// `path` on, that does not fit.
    fn read(&self, value: &Json, path: &str) -> Result<Json, String> {
        match (self, value) {
            (Self::Optional(value_type), Json::Null) => Ok(value_type.empty_value()),
            (Self::Value(value_type) | Self::Optional(value_type), _)
                if value_type.is_type_of(value) =>
            {
                Ok(value.clone())
            }
            (Self::List(shape), Json::Array(items)) => items
                .iter()
                .enumerate()
                .map(|(index, item)| shape.read(item, &format!("{path}[{index}]")))
                .collect(),
            (Self::Object(fields), Json::Object(_)) => {
                read_fields_at(fields, value, &format!("{path}.")).map(Json::Object)
            }
            _ => Err(format!("`{path}` is not {}", self.description())),
        }
    }
}

/// Takes `fields` from an agent's answer. The error is a complaint for the next prompt.
pub fn read_returned_fields(fields: &ReturnedFields, answer: &Json) -> Result<JsonMap, String> {
    read_fields_at(fields, answer, "")
}

fn read_fields_at(fields: &ReturnedFields, object: &Json, prefix: &str) -> Result<JsonMap, String> {
    let mut values = JsonMap::new();
    for (name, shape) in fields {
        let path = format!("{prefix}{name}");
        let absent = matches!(shape, FieldShape::Optional(_)).then_some(&Json::Null);
        let value = object.get(name).or(absent);
        let value = value.ok_or_else(|| format!("`{path}` is missing"))?;
        values.insert(name.clone(), shape.read(value, &path)?);
    }
    Ok(values)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(answer: Json) -> Result<Json, String> {
        let finding = FieldShape::Object(vec![("line".into(), FieldShape::Value(ValueType::Int))]);
        let fields = vec![("findings".into(), FieldShape::List(Box::new(finding)))];
        read_returned_fields(&fields, &answer).map(Json::Object)
    }

    #[test]
    fn fields_that_were_not_asked_for_are_dropped() {
        let answer = json!({"findings": [{"line": 1, "more": 2}], "other": 3});
        assert_eq!(read(answer), Ok(json!({"findings": [{"line": 1}]})));
    }

    #[test]
    fn a_complaint_names_the_part_that_does_not_fit() {
        let wrong = read(json!({"findings": [{"line": 1}, {"line": "2"}]}));
        assert_eq!(
            wrong.unwrap_err(),
            "`findings[1].line` is not a whole number"
        );
        let missing = read(json!({"findings": [{}]}));
        assert_eq!(missing.unwrap_err(), "`findings[0].line` is missing");
    }
}
