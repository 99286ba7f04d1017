//! The names that the file of every action needs.

pub(super) use super::definition::{ActionDefinition, signature};
pub(super) use super::fields::{action_arguments, action_data};
pub(super) use super::registry::register_action;
pub(super) use super::result::{ActionFailure, ActionResult, OrFail};
pub(super) use crate::language::definition::ActionSignature;
pub(super) use crate::steps::{Halt, StepContext};
