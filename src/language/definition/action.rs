//! What each `use:` action takes and gives, for the checker and the machine. `actions/` performs them.

use strum::{Display, EnumString, VariantNames};

use super::value_type::ValueType::{self, Bool, Duration, Int, List, Map, String as Text};

/// The comments here are the descriptions in the workflow schema.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Display, EnumString, VariantNames)]
#[cfg_attr(test, derive(strum::EnumMessage))]
pub enum Action {
    /// Runs the config's gates, or these commands, until one fails.
    #[strum(serialize = "gates")]
    Gates,
    /// Fails if the work bends the tests that it is measured by.
    #[strum(serialize = "tests.original")]
    TestsOriginal,
    /// Picks the rubrics and gates for the changed files.
    #[strum(serialize = "rubric.select")]
    RubricSelect,
    /// Lists the changed files, and fails if there are none.
    #[strum(serialize = "work.changed")]
    WorkChanged,
    /// Saves the files under refs/loopcraft/.
    #[strum(serialize = "work.save")]
    WorkSave,
    /// Saves the files, and then puts back the base or an earlier tree.
    #[strum(serialize = "work.restore")]
    WorkRestore,
    /// Makes the work part of the base without a commit.
    #[strum(serialize = "work.accept")]
    WorkAccept,
    /// Lists a checklist's open tasks.
    #[strum(serialize = "checklist.list")]
    ChecklistList,
    /// Gives a checklist's first open task.
    #[strum(serialize = "checklist.next")]
    ChecklistNext,
    /// Marks a task as open, done or blocked.
    #[strum(serialize = "checklist.mark")]
    ChecklistMark,
    /// Adds a line to a file, once even across a crash.
    #[strum(serialize = "file.append")]
    FileAppend,
    /// Takes back the last line that reads so.
    #[strum(serialize = "file.retract")]
    FileRetract,
    /// Moves a file to the run's folder.
    #[strum(serialize = "file.remove")]
    FileRemove,
    /// Reads a file.
    #[strum(serialize = "file.read")]
    FileRead,
    /// Writes a file.
    #[strum(serialize = "file.write")]
    FileWrite,
    /// Finds the vault's most relevant notes.
    #[strum(serialize = "vault.search")]
    VaultSearch,
    /// Writes a note, or merges it into one like it.
    #[strum(serialize = "vault.note")]
    VaultNote,
    /// Moves a failure to a stage in LEDGER.md.
    #[strum(serialize = "vault.ledger")]
    VaultLedger,
    /// Writes or removes a keyed line of STATE.md.
    #[strum(serialize = "vault.state")]
    VaultState,
    /// Lists the backlog's unfinished items.
    #[strum(serialize = "backlog.list")]
    BacklogList,
    /// Gets one item, and says why it is not ready.
    #[strum(serialize = "backlog.get")]
    BacklogGet,
    /// Orders, skips and caps a list of items.
    #[strum(serialize = "backlog.choose")]
    BacklogChoose,
    /// Fails if another run has finished an item.
    #[strum(serialize = "backlog.unfinished")]
    BacklogUnfinished,
    /// Keeps how an item ended, for later runs.
    #[strum(serialize = "backlog.remember")]
    BacklogRemember,
    /// Calls the config's `backlog.report`.
    #[strum(serialize = "backlog.report")]
    BacklogReport,
    /// Calls the config's `pr`.
    #[strum(serialize = "backlog.pr")]
    BacklogPr,
    /// Replays an item's commits on HEAD, and makes them the work.
    #[strum(serialize = "git.rebase")]
    GitRebase,
    /// Moves the branch to a commit that is exactly the work.
    #[strum(serialize = "git.land")]
    GitLand,
    /// Fetches a branch of the remote.
    #[strum(serialize = "git.fetch")]
    GitFetch,
    /// Makes a new branch at a commit.
    #[strum(serialize = "git.branch")]
    GitBranch,
    /// Pushes a branch, unless it is a default one.
    #[strum(serialize = "git.push")]
    GitPush,
    /// Waits.
    #[strum(serialize = "sleep")]
    Sleep,
    /// Pauses the run; `resume` goes on with the next state.
    #[strum(serialize = "pause")]
    Pause,
    /// Sets the text that `status` and the summary show.
    #[strum(serialize = "show")]
    Show,
    /// Ends the run `failed`, with exit code 2.
    #[strum(serialize = "refuse")]
    Refuse,
}

type Fields = &'static [(&'static str, ValueType)];

#[derive(Default)]
pub struct Signature {
    pub required: Fields,
    pub optional: Fields,
    pub data: Fields,
    /// Only an action that can fail can be evidence.
    pub can_fail: bool,
    /// It is `skipped` where it has nothing to act on.
    pub can_skip: bool,
    /// It needs a snapshot of the work.
    pub reads_work: bool,
}

impl Signature {
    pub fn arguments(&self) -> impl Iterator<Item = &(&'static str, ValueType)> {
        self.required.iter().chain(self.optional)
    }
}

impl Action {
    /// The fields of a map in its `data`, where they are always the same.
    pub fn fields_of(self, field: &str) -> Option<&'static [&'static str]> {
        match (self, field) {
            (Self::ChecklistNext, "task") => {
                Some(&["id", "title", "check", "body", "sections", "line"])
            }
            (Self::BacklogGet, "item") => {
                Some(&["id", "title", "body", "ref", "skip", "skipReason", "ready"])
            }
            _ => None,
        }
    }

    /// Or waits; either way it may take long.
    pub fn starts_processes(self) -> bool {
        matches!(
            self,
            Self::Gates
                | Self::TestsOriginal
                | Self::Sleep
                | Self::BacklogList
                | Self::BacklogGet
                | Self::BacklogReport
                | Self::BacklogPr
                | Self::GitFetch
                | Self::GitPush
        )
    }

    /// A dry run may carry it out.
    pub fn only_reads(self) -> bool {
        matches!(
            self,
            Self::FileRead
                | Self::ChecklistList
                | Self::ChecklistNext
                | Self::VaultSearch
                | Self::BacklogList
                | Self::BacklogGet
                | Self::BacklogChoose
        )
    }

    pub fn signature(self) -> Signature {
        let plain = Signature::default();
        match self {
            Self::Gates => Signature {
                optional: &[("commands", List), ("readonly", Bool)],
                data: &[("failed", Text)],
                can_fail: true,
                ..plain
            },
            Self::TestsOriginal => Signature {
                optional: &[
                    ("gates", List),
                    ("checks", List),
                    ("allow", Bool),
                    ("since", Text),
                ],
                data: &[("files", List), ("diff", Text)],
                can_fail: true,
                reads_work: true,
                ..plain
            },
            Self::RubricSelect => Signature {
                optional: &[("names", List)],
                data: &[
                    ("names", List),
                    ("gates", List),
                    ("checks", List),
                    ("max_retries", Int),
                ],
                reads_work: true,
                ..plain
            },
            Self::WorkChanged => Signature {
                data: &[("files", List), ("tests", List), ("tree", Text)],
                can_fail: true,
                reads_work: true,
                ..plain
            },
            Self::WorkSave => Signature {
                data: &[("ref", Text), ("tree", Text)],
                reads_work: true,
                ..plain
            },
            Self::WorkRestore => Signature {
                optional: &[("tree", Text), ("except", List)],
                data: &[("ref", Text), ("files", List)],
                reads_work: true,
                ..plain
            },
            Self::FileRead => Signature {
                required: &[("path", Text)],
                optional: &[("optional", Bool)],
                data: &[("text", Text), ("json", Map)],
                can_fail: true,
                ..plain
            },
            Self::FileWrite => Signature {
                required: &[("path", Text), ("text", Text)],
                optional: &[("unique", Bool)],
                data: &[("path", Text)],
                ..plain
            },
            Self::WorkAccept => Signature {
                reads_work: true,
                ..plain
            },
            Self::ChecklistList => Signature {
                optional: &[
                    ("path", Text),
                    ("text", Text),
                    ("sections", List),
                    ("skip_sections", List),
                ],
                data: &[("tasks", List)],
                can_fail: true,
                ..plain
            },
            Self::ChecklistNext => Signature {
                required: &[("path", Text)],
                optional: &[
                    ("sections", List),
                    ("skip_sections", List),
                    ("done_checks", Bool),
                ],
                data: &[
                    ("task", Map),
                    ("left", Int),
                    ("blocked", Int),
                    ("done_checks", List),
                    ("unchecked", Text),
                ],
                ..plain
            },
            Self::ChecklistMark => Signature {
                required: &[("path", Text), ("id", Text), ("as", Text)],
                optional: &[("reason", Text)],
                can_fail: true,
                ..plain
            },
            Self::FileAppend | Self::FileRetract => Signature {
                required: &[("path", Text), ("line", Text)],
                data: &[("line", Text)],
                ..plain
            },
            Self::FileRemove => Signature {
                required: &[("path", Text)],
                can_skip: true,
                ..plain
            },
            Self::VaultSearch => Signature {
                required: &[("query", Text)],
                optional: &[("limit", Int)],
                data: &[("notes", List), ("slugs", List)],
                can_skip: true,
                ..plain
            },
            Self::VaultNote => Signature {
                required: &[("title", Text), ("symptom", Text), ("body", Text)],
                optional: &[
                    ("category", Text),
                    ("tags", List),
                    ("verified", Bool),
                    ("sources", List),
                    ("into", Text),
                    ("related", List),
                ],
                data: &[("slug", Text)],
                ..plain
            },
            Self::VaultLedger => Signature {
                required: &[("symptom", Text), ("stage", Text)],
                optional: &[("note", Text)],
                ..plain
            },
            Self::VaultState => Signature {
                required: &[("section", Text), ("key", Text), ("text", Text)],
                ..plain
            },
            Self::BacklogList => Signature {
                optional: &[("file", Text), ("section", Text), ("limit", Int)],
                data: &[
                    ("items", List),
                    ("skipped", List),
                    ("ready", Int),
                    ("earlier", Int),
                ],
                can_fail: true,
                ..plain
            },
            Self::BacklogGet => Signature {
                required: &[("id", Text)],
                optional: &[("file", Text), ("section", Text)],
                data: &[("item", Map), ("objection", Text), ("finished_by", Text)],
                can_fail: true,
                ..plain
            },
            Self::BacklogChoose => Signature {
                required: &[("items", List)],
                optional: &[("order", List), ("skip", Map), ("limit", Int)],
                data: &[("items", List), ("skipped", List)],
                ..plain
            },
            Self::BacklogUnfinished => Signature {
                required: &[("id", Text)],
                optional: &[("file", Text), ("except", Text)],
                can_fail: true,
                ..plain
            },
            Self::BacklogRemember => Signature {
                required: &[("id", Text), ("done", Bool)],
                optional: &[("file", Text)],
                ..plain
            },
            Self::BacklogReport => Signature {
                required: &[("id", Text), ("event", Text), ("writeback", Text)],
                optional: &[
                    ("ref", Text),
                    ("verdict", Text),
                    ("commit", Text),
                    ("branch", Text),
                    ("base", Text),
                    ("pr_url", Text),
                    ("note", Text),
                ],
                can_fail: true,
                can_skip: true,
                ..plain
            },
            Self::BacklogPr => Signature {
                required: &[("id", Text), ("branch", Text), ("base", Text)],
                optional: &[("ref", Text), ("verdict", Text)],
                data: &[("url", Text)],
                can_fail: true,
                can_skip: true,
                ..plain
            },
            Self::GitRebase => Signature {
                required: &[("base", Text), ("commit", Text)],
                data: &[("commit", Text), ("moved", Bool)],
                can_fail: true,
                reads_work: true,
                ..plain
            },
            Self::GitLand => Signature {
                required: &[("commit", Text)],
                data: &[("sha", Text), ("verified", Text)],
                can_fail: true,
                reads_work: true,
                ..plain
            },
            Self::GitFetch => Signature {
                optional: &[("branch", Text)],
                data: &[("branch", Text), ("commit", Text), ("remote", Text)],
                can_fail: true,
                reads_work: true,
                ..plain
            },
            Self::GitBranch => Signature {
                required: &[("name", Text), ("commit", Text)],
                data: &[("name", Text), ("sha", Text), ("verified", Text)],
                reads_work: true,
                ..plain
            },
            Self::GitPush => Signature {
                required: &[("branch", Text)],
                can_fail: true,
                reads_work: true,
                ..plain
            },
            Self::Show => Signature {
                required: &[("text", Text)],
                ..plain
            },
            Self::Refuse => Signature {
                required: &[("reason", Text)],
                ..plain
            },
            Self::Sleep => Signature {
                required: &[("for", Duration)],
                ..plain
            },
            Self::Pause => Signature {
                optional: &[("reason", Text)],
                ..plain
            },
        }
    }
}
