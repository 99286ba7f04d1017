//! The JSON Schemas that agents are asked to answer by.

use serde_json::json;

use crate::language::definition::{FieldShape, ReturnedFields, ValueType};
use crate::util::json::{Json, JsonMap};

/// Returns the JSON Schema of an object that has all these properties and no others. The strictest
/// of the agents' APIs accepts no other kind.
pub fn strict_object_schema(properties: JsonMap) -> Json {
    let required: Vec<&String> = properties.keys().collect();
    json!({
        "type": "object",
        "required": required,
        "properties": properties,
        "additionalProperties": false,
    })
}

/// Returns the schema of each field, by its name.
pub fn field_schemas(fields: &ReturnedFields) -> JsonMap {
    fields
        .iter()
        .map(|(name, shape)| (name.clone(), schema_of(shape)))
        .collect()
}

/// Returns the name and the type of each field, for a prompt.
pub fn field_descriptions(fields: &ReturnedFields) -> Vec<Json> {
    fields
        .iter()
        .map(|(name, shape)| json!({"name": name, "type": shape.description()}))
        .collect()
}

fn schema_of(shape: &FieldShape) -> Json {
    let json_type = match shape {
        FieldShape::List(item) => return json!({"type": "array", "items": schema_of(item)}),
        FieldShape::Object(fields) => return strict_object_schema(field_schemas(fields)),
        FieldShape::Optional(value_type) => return schema_of(&FieldShape::Value(*value_type)),
        FieldShape::Value(ValueType::String | ValueType::Duration) => "string",
        FieldShape::Value(ValueType::Int) => "integer",
        FieldShape::Value(ValueType::Float) => "number",
        FieldShape::Value(ValueType::Bool) => "boolean",
        FieldShape::Value(ValueType::List) => "array",
        FieldShape::Value(ValueType::Map) => "object",
    };
    json!({"type": json_type})
}
