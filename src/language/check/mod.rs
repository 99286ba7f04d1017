//! Finds the mistakes in a workflow before it runs. Only this module can make a [`Program`].

mod bash_syntax;
mod bound;
mod calls;
mod checker;
mod cycles;
mod evidence;
mod expression_mistakes;
mod graph;
mod inputs;
mod most_calls;
mod named_values;
mod program;
mod routing;
mod run_commands;
mod subject;
mod targets;
mod templates;

pub use bound::CallBound;
pub use checker::{CheckReport, check};
pub use most_calls::most_agent_calls;
pub use program::{CheckedWorkflow, Program, data_fields};
pub use routing::{Routing, Transition, possible_outcomes, routing, transitions};
