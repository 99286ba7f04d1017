//! What the report and the pages of `loopcraft ui` share: their escaping, colours and macros.

use std::time::Duration;

use minijinja::{AutoEscape, Environment};

use super::markup::escape;
use crate::util::duration::HumanDuration;

/// The colours, for light and dark, and the classes that give them to outcomes.
pub const COLOR_STYLE: &str = include_str!("colors.css");

/// Makes a template environment that masks and escapes every value that is not marked as safe.
pub fn environment() -> Environment<'static> {
    let mut environment = Environment::new();
    environment.set_auto_escape_callback(|_| AutoEscape::Html);
    environment.set_formatter(|output, _, value| {
        if value.is_safe() {
            output.write_str(&value.to_string())?;
        } else if !value.is_undefined() && !value.is_none() {
            output.write_str(&escape(&value.to_string()))?;
        }
        Ok(())
    });
    environment.add_filter("duration", |seconds: f64| {
        HumanDuration::rounded(Duration::from_secs_f64(seconds.max(0.0))).to_string()
    });
    environment.add_filter("dollars", |amount: f64| format!("${amount:.2}"));
    environment
        .add_template("parts.html", include_str!("parts.html"))
        .expect("the template is valid");
    environment
}
