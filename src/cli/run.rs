//! `loopcraft run`: each input of the workflow becomes a flag.

use std::collections::HashSet;
use std::path::Path;

use clap::{Arg, ArgAction, ArgMatches, Args, Command};

use super::flags::{self, Shared, is_on, many, one, switch, valued};
use super::{Exit, check, foreground};
use crate::engine::{self, Isolation, StartRequest};
use crate::language::definition::{InputDefinition, Library, ValueType, Workflow};
use crate::run::Project;
use crate::util::error::{Error, Result};
use crate::util::json::{Json, JsonMap};
use crate::util::{files, text};
use crate::{process, view};

const TEXT: &str = "TEXT";
/// Put before text such as "- [ ] fix it", so that it is not read as a flag.
const SHIELD: char = '\u{1}';

#[derive(Args)]
pub struct Run {
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    words: Vec<String>,
}

impl Run {
    pub fn execute(self) -> Result<Exit> {
        let mut words = flags::raw_words()?;
        let plain = general();
        let Some(position) = flags::first_operand(&words, &plain) else {
            plain.get_matches_from(&words);
            return Err(Error::untyped("`run` needs a workflow")
                .hint("Try `loopcraft run task \"…\"`; `loopcraft list` shows them all."));
        };
        let workflow = words.remove(position);
        let project = Project::here()?;
        let library = Library::of(&project.root);
        run(project, &library, &library.find(&workflow)?, words)
    }
}

const ABOUT: &str = "Run a workflow: a path, or a name from `loopcraft list`. `loopcraft run NAME --help` also lists its inputs.";

const EXAMPLES: &str = "Examples:
  loopcraft run task \"Reject empty emails at signup\"
  loopcraft run task --task-file ticket.md --isolated --detach --max-cost 5
  loopcraft run backlog 10 --parallel 3
  loopcraft run ./my-loop.yaml --dry-run";

/// The flags that every workflow has.
pub fn general() -> Command {
    command(
        &Workflow {
            name: "<WORKFLOW>".into(),
            description: ABOUT.into(),
            ..Workflow::default()
        },
        &Shared::for_roles(std::iter::empty()),
    )
}

pub fn run(project: Project, library: &Library, key: &str, words: Vec<String>) -> Result<Exit> {
    let Some(program) = check::show(engine::compile(key, library)?) else {
        return Ok(Exit::Usage);
    };
    let workflow = &program.root().workflow;
    let shared = Shared::for_roles(program.states().filter_map(|state| state.kind.role()));
    let is_prose = |word: &str| {
        word.starts_with('-')
            && word
                .split('=')
                .next()
                .is_some_and(|start| start.contains(char::is_whitespace))
    };
    let matches = command(workflow, &shared).get_matches_from(words.into_iter().map(|word| {
        if is_prose(&word) {
            format!("{SHIELD}{word}")
        } else {
            word
        }
    }));
    let isolation = one(&matches, "worktree")
        .map(Isolation::Named)
        .or(is_on(&matches, "isolated").then_some(Isolation::Fresh));
    let request = StartRequest {
        inputs: inputs(workflow, &matches)?,
        name: one(&matches, "name"),
        isolation,
        allow_dirty: is_on(&matches, "allow-dirty"),
        session: flags::session(&matches)?,
        overrides: shared.overrides(&matches)?,
        program,
    };
    if is_on(&matches, "dry-run") {
        view::dry_run::print(&engine::dry_run(project, request)?, is_on(&matches, "json"));
        return Ok(Exit::Done);
    }
    process::catch_signals()?;
    let started = engine::start(
        project,
        request,
        view::watch::observer(flags::volume(&matches)),
        super::worker::hire,
    )?;
    let (folder, as_json) = (started.folder().clone(), is_on(&matches, "json"));
    if is_on(&matches, "detach") {
        drop(started);
        // The workflow may have chosen another project than the one that this was typed in.
        let checkout = crate::run::RunSnapshot::read(&folder)?.start.checkout;
        return foreground::detach(
            &folder,
            &checkout,
            &["resume".into(), folder.id().to_string()],
            as_json,
        );
    }
    foreground::conclude(&folder, started.drive()?, as_json, flags::volume(&matches))
}

fn flag_of(input: &InputDefinition) -> String {
    input.name.value.replace('_', "-")
}

/// Ids of inputs' flags have a prefix, so that they never clash with ours.
fn id_of(input: &InputDefinition, form: &str) -> String {
    format!("{}:{form}", input.name.value)
}

fn command(workflow: &Workflow, shared: &Shared) -> Command {
    let own = [
        valued("name", "NAME", "A name to refer to the run by"),
        valued(
            "worktree",
            "NAME",
            "Work in this git worktree, made if need be, on a branch of its own",
        ),
        switch("isolated", "Work in a fresh git worktree").conflicts_with("worktree"),
        switch(
            "dry-run",
            "Show the path, the prompts and the most agent calls, and do nothing",
        ),
        switch(
            "allow-dirty",
            "Start over uncommitted changes, and keep them out of commits",
        ),
    ];
    let (main, extra): (Vec<Arg>, Vec<Arg>) = workflow.inputs.iter().map(input_arguments).unzip();
    let mut taken = HashSet::new();
    // An input wins over any other flag of the same name.
    let arguments = main
        .into_iter()
        .chain(own)
        .chain(shared.arguments())
        .chain(extra)
        .filter(|argument| taken.insert(argument.get_long().map(str::to_owned)));
    let text = workflow.inputs.first().map(|first| {
        Arg::new(TEXT)
            .num_args(1..)
            .action(ArgAction::Append)
            .help(format!("The same as --{}", flag_of(first)))
    });
    let footer = if workflow.states.is_empty() {
        EXAMPLES
    } else {
        "Each --INPUT VALUE may instead be --INPUT-file PATH, where - is standard input."
    };
    flags::command(format!("loopcraft run {}", workflow.name))
        .about(workflow.description.clone())
        .args(arguments.collect::<Vec<_>>())
        .args(text)
        .after_help(footer)
}

/// An input's flag, and its `--no-` or `-file` form.
fn input_arguments(input: &InputDefinition) -> (Arg, Arg) {
    let flag = flag_of(input);
    let default = input.default.as_ref().map(|default| {
        default
            .literal()
            .map(|value| crate::util::json::to_texts(&value).join(", "))
            .unwrap_or_default()
    });
    let choices = input
        .choices
        .as_ref()
        .and_then(|choices| choices.literal())
        .map(|choices| format!(" ({})", crate::util::json::to_texts(&choices).join(", ")));
    let note = match default {
        None => " [required]".into(),
        Some(value) if value.is_empty() => String::new(),
        Some(value) => format!(" [default: {}]", text::subject(&value)),
    };
    let main = Arg::new(id_of(input, "value"))
        .long(flag.clone())
        .help(format!(
            "{}{}{note}",
            input.description,
            choices.unwrap_or_default()
        ))
        .help_heading("Inputs");
    let other = Arg::new(id_of(input, "other")).hide(true);
    match input.value_type {
        ValueType::Bool => (
            main.action(ArgAction::SetTrue),
            other
                .long(format!("no-{flag}"))
                .action(ArgAction::SetTrue)
                .overrides_with(id_of(input, "value")),
        ),
        value_type => {
            let action = if value_type == ValueType::List {
                ArgAction::Append
            } else {
                ArgAction::Set
            };
            let name = if matches!(value_type, ValueType::String | ValueType::List) {
                "VALUE".into()
            } else {
                value_type.to_string().to_uppercase()
            };
            (
                main.action(action)
                    .value_name(name)
                    .allow_negative_numbers(true),
                other.long(format!("{flag}-file")).value_name("PATH"),
            )
        }
    }
}

fn inputs(workflow: &Workflow, matches: &ArgMatches) -> Result<JsonMap> {
    let words = |id: &str| {
        many::<String>(matches, id)
            .into_iter()
            .map(|word| word.trim_start_matches(SHIELD).to_owned())
            .collect::<Vec<_>>()
    };
    let mut given = JsonMap::new();
    for (position, input) in workflow.inputs.iter().enumerate() {
        let is_list = input.value_type == ValueType::List;
        let value = |words: Vec<String>| {
            (!words.is_empty()).then(|| {
                if is_list {
                    Json::from(words)
                } else {
                    words.join(" ").into()
                }
            })
        };
        let mut values = Vec::from_iter(value(if position == 0 {
            words(TEXT)
        } else {
            Vec::new()
        }));
        if input.value_type == ValueType::Bool {
            values.extend(
                [("value", true), ("other", false)]
                    .into_iter()
                    .filter(|(form, _)| is_on(matches, &id_of(input, form)))
                    .map(|(_, value)| Json::from(value)),
            );
        } else {
            values.extend(value(words(&id_of(input, "value"))));
            for path in words(&id_of(input, "other")) {
                let text = if path == "-" {
                    files::decode(std::io::stdin(), Path::new("standard input"))
                } else {
                    files::read_text(Path::new(&path))
                }?;
                values.push(if is_list {
                    text.lines()
                        .filter(|line| !line.trim().is_empty())
                        .collect()
                } else {
                    text.into()
                });
            }
        }
        if values.len() > 1 {
            return Err(
                Error::untyped(format!("the input `{}` is given twice", input.name.value))
                    .hint("Give it once, and put text of several words in quotes."),
            );
        }
        given.extend(values.pop().map(|value| (input.name.value.clone(), value)));
    }
    Ok(given)
}
