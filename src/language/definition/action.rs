//! What the checker and the machine know about the actions that a `use` state can name.
//!
//! No action is listed here. Each one registers its [`ActionSignature`] from its own file in
//! `actions/`, through the `inventory` crate, so the language does not depend on that module.

use std::fmt;
use std::str::FromStr;

use super::value_type::ValueType;

/// One argument of an action, which a workflow gives in `with`.
#[derive(Debug)]
pub struct ActionArgument {
    pub name: &'static str,
    pub value_type: ValueType,
    pub is_required: bool,
}

/// One field of an action's data, which templates read as `states.STATE.data.FIELD`.
#[derive(Debug)]
pub struct ActionDataField {
    pub name: &'static str,
    pub value_type: ValueType,
    /// The keys of the value, if it is a map that always has the same ones.
    pub keys: Option<&'static [&'static str]>,
}

/// Everything that can be known about an action without performing it.
///
/// Code that has to treat some actions differently looks at a flag here, never at the name.
#[derive(Debug)]
pub struct ActionSignature {
    /// The name that follows `use:`.
    pub name: &'static str,
    /// One sentence on what the action does, which becomes its description in the workflow schema.
    #[cfg_attr(not(test), expect(dead_code, reason = "a test writes the schema"))]
    pub summary: &'static str,
    pub arguments: &'static [ActionArgument],
    pub data: &'static [ActionDataField],
    /// The outcome can be `fail`. Only such an action can be evidence.
    pub can_fail: bool,
    /// The outcome is `skipped` when the action has nothing to act on.
    pub can_skip: bool,
    /// The action needs a snapshot of the work.
    pub reads_work: bool,
    /// The action changes nothing, so a dry run may perform it.
    pub only_reads: bool,
    /// The action starts processes or waits, so it may take long and files may change meanwhile.
    pub starts_processes: bool,
    /// The names of the arguments that hold shell commands for the action to run.
    pub command_arguments: &'static [&'static str],
    /// The action chooses rubrics: those in its argument `names`, or else by the config's rules. It
    /// lists them in the data field `names`. Every rubric that the rules name must be readable when
    /// the run starts, and a reload chooses again.
    pub selects_rubrics: bool,
    /// The action has no outcome. It ends the run as `failed`, for the argument `reason`.
    pub refuses_run: bool,
    /// The action has no other outcome than `fail`.
    pub always_fails: bool,
}

inventory::collect!(ActionSignature);

/// A handle to a registered action. Get one by parsing the action's name.
#[derive(Clone, Copy)]
pub struct Action(&'static ActionSignature);

impl Action {
    /// Returns every action, sorted by name. The order of registration depends on the linker.
    pub fn all() -> Vec<Self> {
        let mut actions: Vec<Self> = Self::registered().collect();
        actions.sort_by_key(|action| action.name());
        actions
    }

    fn registered() -> impl Iterator<Item = Self> {
        inventory::iter::<ActionSignature>.into_iter().map(Self)
    }

    pub fn name(self) -> &'static str {
        self.0.name
    }

    pub fn signature(self) -> &'static ActionSignature {
        self.0
    }

    /// Returns the keys of the data field `field`, if it is a map that always has the same ones.
    pub fn data_field_keys(self, field: &str) -> Option<&'static [&'static str]> {
        self.0.data.iter().find(|known| known.name == field)?.keys
    }
}

/// The error for a name that no action has.
#[derive(Debug, PartialEq)]
pub struct UnknownAction;

impl FromStr for Action {
    type Err = UnknownAction;

    fn from_str(name: &str) -> Result<Self, UnknownAction> {
        Self::registered()
            .find(|action| action.name() == name)
            .ok_or(UnknownAction)
    }
}

impl PartialEq for Action {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name()
    }
}

impl Eq for Action {}

impl fmt::Display for Action {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl fmt::Debug for Action {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_tuple("Action").field(&self.name()).finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_two_actions_have_the_same_name() {
        for pair in Action::all().windows(2) {
            assert_ne!(pair[0], pair[1], "two actions have this name");
        }
    }

    #[test]
    fn every_action_is_found_by_its_name() {
        let actions = Action::all();
        assert!(!actions.is_empty());
        for action in actions {
            assert_eq!(action.name().parse(), Ok(action));
        }
        assert_eq!("no.such.action".parse::<Action>(), Err(UnknownAction));
    }
}
