//! What each `use:` action takes and gives, for the checker and the machine. `actions/` performs them.

use strum::{Display, EnumString, VariantNames};

use super::value_type::ValueType::{self, Bool, Duration, Int, List, Map, String as Text};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Display, EnumString, VariantNames)]
pub enum Action {
    #[strum(serialize = "gates")]
    Gates,
    #[strum(serialize = "tests.original")]
    TestsOriginal,
    #[strum(serialize = "rubric.select")]
    RubricSelect,
    #[strum(serialize = "work.changed")]
    WorkChanged,
    #[strum(serialize = "work.save")]
    WorkSave,
    #[strum(serialize = "work.restore")]
    WorkRestore,
    #[strum(serialize = "work.accept")]
    WorkAccept,
    #[strum(serialize = "checklist.list")]
    ChecklistList,
    #[strum(serialize = "checklist.next")]
    ChecklistNext,
    #[strum(serialize = "checklist.mark")]
    ChecklistMark,
    #[strum(serialize = "file.append")]
    FileAppend,
    #[strum(serialize = "file.retract")]
    FileRetract,
    #[strum(serialize = "file.remove")]
    FileRemove,
    #[strum(serialize = "file.read")]
    FileRead,
    #[strum(serialize = "file.write")]
    FileWrite,
    #[strum(serialize = "vault.search")]
    VaultSearch,
    #[strum(serialize = "vault.note")]
    VaultNote,
    #[strum(serialize = "vault.ledger")]
    VaultLedger,
    #[strum(serialize = "vault.state")]
    VaultState,
    #[strum(serialize = "backlog.list")]
    BacklogList,
    #[strum(serialize = "backlog.get")]
    BacklogGet,
    #[strum(serialize = "backlog.choose")]
    BacklogChoose,
    #[strum(serialize = "backlog.remember")]
    BacklogRemember,
    #[strum(serialize = "backlog.report")]
    BacklogReport,
    #[strum(serialize = "backlog.pr")]
    BacklogPr,
    #[strum(serialize = "git.rebase")]
    GitRebase,
    #[strum(serialize = "git.land")]
    GitLand,
    #[strum(serialize = "git.fetch")]
    GitFetch,
    #[strum(serialize = "git.branch")]
    GitBranch,
    #[strum(serialize = "git.push")]
    GitPush,
    #[strum(serialize = "sleep")]
    Sleep,
    #[strum(serialize = "pause")]
    Pause,
    #[strum(serialize = "show")]
    Show,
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
                optional: &[("gates", List), ("checks", List), ("allow", Bool), ("since", Text)],
                data: &[("files", List), ("diff", Text)],
                can_fail: true,
                reads_work: true,
                ..plain
            },
            Self::RubricSelect => Signature {
                optional: &[("names", List)],
                data: &[("names", List), ("gates", List), ("checks", List), ("max_retries", Int)],
                reads_work: true,
                ..plain
            },
            Self::WorkChanged => Signature {
                data: &[("files", List), ("tests", List), ("tree", Text)],
                can_fail: true,
                reads_work: true,
                ..plain
            },
            Self::WorkSave => Signature { data: &[("ref", Text), ("tree", Text)], reads_work: true, ..plain },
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
            Self::WorkAccept => Signature { reads_work: true, ..plain },
            Self::ChecklistList => Signature {
                optional: &[("path", Text), ("text", Text), ("sections", List), ("skip_sections", List)],
                data: &[("tasks", List)],
                can_fail: true,
                ..plain
            },
            Self::ChecklistNext => Signature {
                required: &[("path", Text)],
                optional: &[("sections", List), ("skip_sections", List), ("done_checks", Bool)],
                data: &[("task", Map), ("left", Int), ("done_checks", List), ("unchecked", Text)],
                ..plain
            },
            Self::ChecklistMark => Signature {
                required: &[("path", Text), ("id", Text), ("as", Text)],
                optional: &[("reason", Text)],
                can_fail: true,
                ..plain
            },
            Self::FileAppend | Self::FileRetract => {
                Signature { required: &[("path", Text), ("line", Text)], data: &[("line", Text)], ..plain }
            }
            Self::FileRemove => Signature { required: &[("path", Text)], can_skip: true, ..plain },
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
            Self::VaultLedger => {
                Signature { required: &[("symptom", Text), ("stage", Text)], optional: &[("note", Text)], ..plain }
            }
            Self::VaultState => Signature { required: &[("section", Text), ("key", Text), ("text", Text)], ..plain },
            Self::BacklogList => Signature {
                optional: &[("file", Text), ("section", Text), ("limit", Int)],
                data: &[("items", List), ("skipped", List), ("ready", Int)],
                can_fail: true,
                ..plain
            },
            Self::BacklogGet => Signature {
                required: &[("id", Text)],
                optional: &[("file", Text), ("section", Text)],
                data: &[("item", Map), ("objection", Text)],
                can_fail: true,
                ..plain
            },
            Self::BacklogChoose => Signature {
                required: &[("items", List)],
                optional: &[("order", List), ("skip", Map), ("limit", Int)],
                data: &[("items", List), ("skipped", List)],
                ..plain
            },
            Self::BacklogRemember => {
                Signature { required: &[("id", Text), ("done", Bool)], optional: &[("file", Text)], ..plain }
            }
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
            Self::GitPush => Signature { required: &[("branch", Text)], can_fail: true, reads_work: true, ..plain },
            Self::Show => Signature { required: &[("text", Text)], ..plain },
            Self::Refuse => Signature { required: &[("reason", Text)], ..plain },
            Self::Sleep => Signature { required: &[("for", Duration)], ..plain },
            Self::Pause => Signature { optional: &[("reason", Text)], ..plain },
        }
    }
}
