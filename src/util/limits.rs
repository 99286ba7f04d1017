//! The size limits that several modules share. `docs/guarantees.md` lists them for users.

const KIB: usize = 1024;
const MIB: usize = 1024 * KIB;

/// The largest workflow, prompt file, rubric, config or input file.
pub const SOURCE_BYTES: usize = 2 * MIB;
/// The greatest depth of lists, maps and blocks, in a workflow and in a value.
pub const NESTING_DEPTH: usize = 32;
/// The most workflow and prompt files that one run may load.
pub const SOURCE_FILES: usize = 256;
/// The most work that rendering one template may take, in minijinja's units of fuel.
pub const TEMPLATE_FUEL: u64 = 1_000_000;
/// The most words and operators in one template tag. Each can deepen the parser's recursion.
pub const TAG_WORDS: usize = 2_000;
/// The largest rendered template, and so the largest prompt.
pub const RENDERED_BYTES: usize = MIB;
/// The largest diff that is put in a judge's prompt. A larger one reaches the judge as a file.
pub const INLINE_DIFF_BYTES: usize = 100 * KIB;
/// The largest value in a command's environment. Linux refuses one of 128 KiB.
pub const SHELL_VALUE_BYTES: usize = 120 * KIB;
/// How much of the start of a process's output its log file keeps.
pub const LOG_HEAD_BYTES: usize = 8 * MIB;
/// How much of the end of a process's output its log file keeps.
pub const LOG_TAIL_BYTES: usize = MIB;
/// How much of the start of a step's output the journal and templates keep.
pub const OUTPUT_HEAD_BYTES: usize = 4 * KIB;
/// How much of the end of a step's output the journal and templates keep.
pub const OUTPUT_TAIL_BYTES: usize = 12 * KIB;
/// The largest output that is parsed: a command's JSON, an agent's reply or one of its events.
pub const PARSED_BYTES: usize = 4 * MIB;
/// The largest message of an ACP agent. One may hold a whole file twice, or a picture.
pub const ACP_MESSAGE_BYTES: usize = 16 * MIB;
/// The most that a backlog's `list` command may print.
pub const BACKLOG_BYTES: usize = 64 * MIB;
/// The most values in a workflow's `vars`, counting those inside lists and maps.
pub const VARS_VALUES: usize = 500_000;
/// The most text in a workflow's `vars`. A whole backlog fits.
pub const VARS_BYTES: usize = BACKLOG_BYTES;
/// How much of the body of a backlog item is kept.
pub const ITEM_BODY_BYTES: usize = 64 * KIB;

/// The stack size of a thread that parses or runs workflows. Only the pages in use cost memory.
pub const STACK_BYTES: usize = 256 * MIB;
