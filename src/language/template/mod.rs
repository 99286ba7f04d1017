//! Templates and guards: rendering them with MiniJinja, and finding out what they read.

mod analysis;
mod filter_arguments;
mod filters;
mod imports;
mod reads;
mod render;
mod shell;
mod shell_quoting;
mod suggestions;
mod syntax;
mod tags;
mod tokens;
mod values;

pub use analysis::{NameUse, ROOTS, TemplateAnalysis};
pub use imports::{defined_names, imported_names};
pub use reads::TemplateReads;
pub use render::{NamedValue, Templates};
pub use shell::ShellScript;
pub use shell_quoting::{is_code_at, misread_interpolation};
pub use suggestions::{COMMON_FILTERS, COMMON_TESTS};
pub use syntax::SyntaxError;
pub use tags::{TemplateSource, included_files, is_template, tags};
pub use values::to_template_value;
