//! What loopcraft has to know about an issue tracker, and the list of the trackers that it knows.
//!
//! A tracker's file contains a [`Forge`] inside `inventory::submit!`, and a type that implements
//! [`Tracker`].

use super::code_host::CodeHost;
use super::issue::{CODE_HOST_LABELS, LabelNames};
use super::tracker::Tracker;
use crate::util::error::Result;

/// Describes one issue tracker. `loopcraft adapter` and `loopcraft init` are built from these.
///
/// An error of the kind `Usage` makes `loopcraft adapter` exit 2, and any other makes it exit 1.
pub struct Forge {
    /// The `NAME` in `adapter NAME` and in `init --backlog NAME`.
    pub name: &'static str,
    /// Trackers are listed with the lowest rank first.
    pub rank: u32,
    /// The help line of `adapter NAME`.
    pub about: &'static str,
    pub list: ListCommandHelp,
    pub labels: LabelNames,
    /// What `init` tells the user to do first, if anything, such as "set SOME_TOKEN".
    pub setup_step: Option<&'static str>,
    /// Reads the address and the login from the environment, and sends no request.
    pub connect: fn() -> Result<Box<dyn Tracker>>,
    /// A forge that also hosts code has this, and with it the commands for pull requests.
    pub code_host: Option<CodeHostInfo>,
}

/// Describes a forge that hosts code, and how to tell that a remote is on it.
pub struct CodeHostInfo {
    /// Reads the address and the login from the environment and the remotes, and sends no request.
    pub connect: fn() -> Result<Box<dyn CodeHost>>,
    /// A host with one of these words in its name is this forge.
    pub host_words: &'static [&'static str],
    /// The variable in which users give the address of their own server.
    pub address_variable: &'static str,
    /// A path at which only this forge answers with JSON.
    pub probe_path: &'static str,
}

/// Describes `adapter NAME list`, which has one option that filters the issues.
pub struct ListCommandHelp {
    /// The command's help line.
    pub about: &'static str,
    /// The option's name, without the dashes.
    pub filter_option: &'static str,
    /// The option's help line.
    pub filter_help: &'static str,
    /// The option's value that selects the ready issues. `init` writes it into the config.
    pub ready_filter: &'static str,
}

impl ListCommandHelp {
    pub const BY_LABEL: Self = Self {
        about: "Print the open issues, oldest first",
        filter_option: "label",
        filter_help: "Only those with this label",
        ready_filter: CODE_HOST_LABELS.ready,
    };
}

inventory::collect!(Forge);

impl Forge {
    /// Returns every tracker, in order of rank.
    pub fn all() -> Vec<&'static Self> {
        let mut forges: Vec<&Self> = inventory::iter::<Self>().collect();
        forges.sort_by_key(|forge| (forge.rank, forge.name));
        forges
    }

    pub fn named(name: &str) -> Option<&'static Self> {
        inventory::iter::<Self>().find(|forge| forge.name == name)
    }
}
