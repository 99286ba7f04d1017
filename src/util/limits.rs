//! The size limits that several modules share. `docs/guarantees.md` lists them for users.

const KIB: usize = 1024;
const MIB: usize = 1024 * KIB;

/// A workflow, prompt file, rubric, config or input file.
pub const SOURCE_BYTES: usize = 2 * MIB;
pub const NESTING: usize = 32;
/// Workflow and prompt files that one run may load.
pub const SOURCE_FILES: usize = 256;
pub const TEMPLATE_FUEL: u64 = 1_000_000;
/// Words and operators in one template tag; each one deepens the parser's recursion.
pub const TAG_WORDS: usize = 2_000;
/// A rendered template, and so a prompt.
pub const RENDERED_BYTES: usize = MIB;
/// A larger diff reaches a judge as a file.
pub const INLINE_DIFF_BYTES: usize = 100 * KIB;
/// One value in a command's environment; Linux refuses 128 KiB.
pub const SHELL_VALUE_BYTES: usize = 120 * KIB;
pub const LOG_HEAD_BYTES: usize = 8 * MIB;
pub const LOG_TAIL_BYTES: usize = MIB;
/// What the journal and templates keep of a step's output.
pub const OUTPUT_HEAD_BYTES: usize = 4 * KIB;
pub const OUTPUT_TAIL_BYTES: usize = 12 * KIB;
/// Output that is parsed: a command's JSON, an agent's reply, one event of its stream.
pub const PARSED_BYTES: usize = 4 * MIB;
/// What a backlog's `list` command may print, and the text of one item.
pub const BACKLOG_BYTES: usize = 64 * MIB;
pub const ITEM_BODY_BYTES: usize = 64 * KIB;

/// The stack of a thread that parses or runs workflows. Only touched pages cost memory.
pub const STACK_BYTES: usize = 256 * MIB;
