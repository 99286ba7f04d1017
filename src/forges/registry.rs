//! What loopcraft has to know about an issue tracker, and the list of the trackers that it knows.
//!
//! A tracker's file contains a [`Forge`] inside `inventory::submit!`, and a type that implements
//! [`Tracker`].

use super::issue::{Issue, LabelNames};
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
    /// A tracker that also hosts code has this, and with it the command `adapter NAME pr`.
    pub open_pull_request: Option<OpenPullRequest>,
    /// A tracker whose labels have to exist before they are used has this, and with it the command
    /// `adapter NAME labels`.
    pub create_labels: Option<CreateLabels>,
}

/// Opens a draft pull request unless the branch already has one, and returns the URL.
pub type OpenPullRequest = fn(&PullRequest) -> Result<String>;

/// Creates those of the three labels that do not exist yet, and returns their names.
pub type CreateLabels = fn() -> Result<Vec<&'static str>>;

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

/// The draft pull request that is wanted for a verified item.
pub struct PullRequest {
    /// The item's id, which may come from another tracker.
    pub item_id: String,
    pub item_url: Option<String>,
    pub branch: String,
    pub base: String,
    pub verdict: Option<String>,
}

/// A connection to a tracker. Each `id` that is passed in has come from [`Tracker::parse_id`].
pub trait Tracker {
    /// Returns the id as the tracker writes it, or a `Usage` error. Ids become parts of URLs, so
    /// this must refuse any other text.
    fn parse_id(&self, text: &str) -> Result<String>;
    /// Returns `text` in a form that a comment shows as it is, with no markup, link or mention.
    fn escape(&self, text: &str) -> String;
    /// Returns all the issues that match the filter. It must fail rather than return only some.
    fn list(&self, filter: Option<&str>) -> Result<Vec<Issue>>;
    fn get(&self, id: &str) -> Result<Issue>;
    /// Returns the text of every comment on the issue.
    fn comments(&self, id: &str) -> Result<Vec<String>>;
    fn add_comment(&self, id: &str, text: &str) -> Result<()>;
    fn add_label(&self, id: &str, label: &str) -> Result<()>;
    fn remove_label(&self, id: &str, label: &str) -> Result<()>;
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
