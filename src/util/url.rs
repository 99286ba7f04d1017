//! Putting text into URLs.

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

/// Encodes the text as one part of a path, or as the value of a parameter.
pub fn url_encode(text: &str) -> String {
    utf8_percent_encode(text, NON_ALPHANUMERIC).to_string()
}
