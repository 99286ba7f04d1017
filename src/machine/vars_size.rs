//! Limits the size of `vars`, which a loop could otherwise double until memory runs out.

use crate::util::error::{Error, ErrorKind, Result};
use crate::util::json::{Json, JsonMap};
use crate::util::limits;

#[derive(Default)]
struct JsonSize {
    values: usize,
    text_bytes: usize,
}

impl JsonSize {
    fn add(&mut self, value: &Json) {
        self.values += 1;
        match value {
            Json::String(text) => self.text_bytes += text.len(),
            Json::Array(items) => items.iter().for_each(|item| self.add(item)),
            Json::Object(map) => {
                for (key, item) in map {
                    self.text_bytes += key.len();
                    self.add(item);
                }
            }
            _ => {}
        }
    }
}

/// Fails if the variables would be too large once `changed` has been set.
pub(super) fn check_size_of_vars(current: &JsonMap, changed: &JsonMap) -> Result<()> {
    let unchanged = current
        .iter()
        .filter(|(name, _)| !changed.contains_key(*name));
    let mut size = JsonSize::default();
    for (_, value) in unchanged.chain(changed) {
        size.add(value);
    }
    if size.values <= limits::VARS_VALUES && size.text_bytes <= limits::VARS_BYTES {
        return Ok(());
    }
    let message = format!(
        "`vars` would be larger than the limit of {} values or {} MiB of text",
        limits::VARS_VALUES,
        limits::VARS_BYTES >> 20
    );
    Err(Error::new(ErrorKind::TooLarge, message).hint("Keep large data in a file."))
}
