//! Chooses the gates among the proposed commands, by asking the user and by trying each one.

use std::time::Duration;

use super::candidate::{Candidate, Origin};
use super::detect::{self, Proposal};
use super::known_checks::{self, CheckKind};
use super::question::ask;
use super::strict;
use super::trial::{GATE_TIME_LIMIT, Trial, TrialRun, ensure_not_interrupted};
use super::verdict::Verdict;
use crate::cli::gate_commands::CommandRunner;
use crate::run::Project;
use crate::util::duration::HumanDuration;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::text;
use crate::view;

/// Once the trials have taken this long together, no further one is started.
const TOTAL_TIME_LIMIT: Duration = Duration::from_secs(180);
/// A CI file may run one tool in dozens of ways, and each gate costs time on every attempt.
const MAX_CI_GATES_PER_KIND: usize = 5;
const MAX_NAMED_FILES: usize = 3;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Confirmation {
    Ask,
    TakeAll,
}

/// What goes into a new config.
pub(super) struct ChosenCommands {
    pub gates: Vec<String>,
    /// Those of the gates that fail already.
    pub red_gates: Vec<String>,
    /// Whether a test command was dropped because it cannot run, and no other one was kept.
    pub has_lost_tests: bool,
    /// The command that makes a fresh worktree usable.
    pub setup: Option<String>,
    pub is_strict: bool,
}

/// Chooses the commands, and prints a line of progress to stderr for each thing that it tries.
pub(super) fn choose(
    project: &Project,
    proposal: Proposal,
    confirmation: Confirmation,
) -> Result<ChosenCommands> {
    let runner = CommandRunner::start()?;
    let mut selection = Selection {
        project,
        runner: &runner,
        trial: None,
        time_spent: Duration::ZERO,
        gates: Vec::new(),
        has_dropped_tests: false,
    };
    proposal.notes.iter().for_each(view::eprint);
    if confirmation == Confirmation::Ask {
        view::eprint(
            "Gates are commands that must pass before anything is committed. \
             Each one that you accept is tried in a copy of the project.",
        );
    }
    for candidate in proposal.candidates {
        if !selection.needs(&candidate) {
            continue;
        }
        let question = format!("Use `{}`? [Y/n]", candidate.command);
        if confirmation == Confirmation::TakeAll || !ask(&question)?.starts_with(['n', 'N']) {
            selection.consider(candidate, Author::Init)?;
        }
    }
    // The linters are usually quicker, so they run first.
    selection.gates.sort_by_key(|gate| gate.candidate.kind());
    if confirmation == Confirmation::Ask {
        selection.ask_for_more()?;
    }
    selection.finish()
}

/// Who proposed a command. One that the user typed is never dropped.
#[derive(Clone, Copy, PartialEq)]
enum Author {
    Init,
    User,
}

struct ChosenGate {
    candidate: Candidate,
    /// It is `None` if the gate was not tried.
    trial: Option<TrialRun>,
}

impl ChosenGate {
    fn verdict(&self) -> Option<Verdict> {
        self.trial.as_ref().map(|trial| Verdict::of(&trial.run))
    }
}

struct Selection<'a> {
    project: &'a Project,
    runner: &'a CommandRunner,
    /// The copy is made when the first command is tried.
    trial: Option<Result<Trial<'a>>>,
    time_spent: Duration,
    gates: Vec<ChosenGate>,
    has_dropped_tests: bool,
}

impl Selection<'_> {
    fn candidates(&self) -> Vec<&Candidate> {
        self.gates.iter().map(|gate| &gate.candidate).collect()
    }

    fn needs(&self, candidate: &Candidate) -> bool {
        let gates = self.candidates();
        if candidate.is_covered_by(&gates) {
            return false;
        }
        let of_its_kind = gates.iter().filter(|gate| gate.kind() == candidate.kind());
        if candidate.origin == Origin::CiFile && of_its_kind.count() >= MAX_CI_GATES_PER_KIND {
            let command = &candidate.command;
            view::eprint(format!(
                "dropped `{command}`: there are {MAX_CI_GATES_PER_KIND} such gates already"
            ));
            return false;
        }
        true
    }

    fn ask_for_more(&mut self) -> Result<()> {
        loop {
            let command = ask("Another gate (Enter for none):")?;
            if command.is_empty() {
                return Ok(());
            }
            let candidate = Candidate::new(command, Origin::BuildFile, &self.project.root);
            self.consider(candidate, Author::User)?;
        }
    }

    /// Tries a command, says what came of it, and makes it a gate unless it is of no use.
    fn consider(&mut self, candidate: Candidate, author: Author) -> Result<()> {
        let tried = self.try_out(&candidate);
        ensure_not_interrupted()?;
        let trial = match tried {
            Ok(trial) => trial,
            Err(error) => {
                let command = &candidate.command;
                view::eprint(format!("kept `{command}` untried: {}", error.message));
                self.gates.push(ChosenGate {
                    candidate,
                    trial: None,
                });
                return Ok(());
            }
        };
        self.time_spent += trial.duration;

        let verdict = Verdict::of(&trial.run);
        let mut report = describe(&verdict, trial.duration);
        let mut is_usable = !matches!(verdict, Verdict::CannotRun(_));
        if !trial.rewritten.is_empty() {
            let files = text::list(&trial.rewritten, MAX_NAMED_FILES);
            report += &format!("; it rewrites {files}");
            // A formatter would put changes that nobody asked for into every commit.
            is_usable &= candidate.kind() == CheckKind::Test;
        }
        if !is_usable && author == Author::Init {
            view::eprint(format!("  dropped: {report}"));
            self.has_dropped_tests |= candidate.kind() == CheckKind::Test;
            return Ok(());
        }
        view::eprint(format!("  kept: {report}"));
        self.gates.push(ChosenGate {
            candidate,
            trial: Some(trial),
        });
        Ok(())
    }

    /// Runs a command in the copy. The error says why it was not run.
    fn try_out(&mut self, candidate: &Candidate) -> Result<TrialRun> {
        // The copy shares its installed packages with the user's checkout.
        let mut calls = candidate.calls.iter();
        if let Some(call) = calls.find(|call| known_checks::installs(call)) {
            let message = format!("it runs `{}`", text::subject_line(&call.words.join(" ")));
            return Err(Error::new(ErrorKind::Command, message));
        }
        if self.time_spent >= TOTAL_TIME_LIMIT {
            let message = format!(
                "the others took {}",
                HumanDuration::rounded(self.time_spent)
            );
            return Err(Error::new(ErrorKind::TimeBudget, message));
        }
        view::eprint(format!("trying `{}`", candidate.command));
        let prepare = || Trial::prepare(self.project, self.runner);
        match self.trial.get_or_insert_with(prepare) {
            Ok(trial) => trial.run(&candidate.command),
            Err(error) => Err(error.clone()),
        }
    }

    fn finish(mut self) -> Result<ChosenCommands> {
        self.trial = None;
        let setup = detect::setup_command(&self.project.root, &self.candidates());
        let is_strict = self.suits_strict(setup.as_deref());
        ensure_not_interrupted()?;
        let command_of = |gate: &ChosenGate| gate.candidate.command.clone();
        let is_red = |gate: &&ChosenGate| {
            matches!(
                gate.verdict(),
                Some(Verdict::Red(_) | Verdict::CannotRun(_))
            )
        };
        let is_test = |gate: &ChosenGate| gate.candidate.kind() == CheckKind::Test;
        Ok(ChosenCommands {
            gates: self.gates.iter().map(command_of).collect(),
            red_gates: self.gates.iter().filter(is_red).map(command_of).collect(),
            has_lost_tests: self.has_dropped_tests && !self.gates.iter().any(is_test),
            setup,
            is_strict,
        })
    }

    fn suits_strict(&self, setup: Option<&str>) -> bool {
        let mut runs = Vec::new();
        for gate in &self.gates {
            match &gate.trial {
                Some(trial) if gate.verdict() != Some(Verdict::Unfinished) => {
                    runs.push((gate.candidate.command.as_str(), trial));
                }
                _ => return false,
            }
        }
        if runs.is_empty() || self.project.repo.is_none() {
            return false;
        }
        let after = setup.map(|setup| format!(", after `{setup}`"));
        let after = after.unwrap_or_default();
        view::eprint(format!("trying the gates in a clean checkout{after}"));
        let result = strict::try_clean_checkout(self.project, self.runner, setup, &runs);
        match &result {
            Ok(()) => view::eprint("  `tests.strict` is on: they work there too"),
            Err(_) if ensure_not_interrupted().is_err() => {}
            Err(error) => view::eprint(format!("  `tests.strict` is off: {}", error.message)),
        }
        result.is_ok()
    }
}

fn describe(verdict: &Verdict, duration: Duration) -> String {
    match verdict {
        Verdict::Passes => format!("it passes in {}", HumanDuration::rounded(duration)),
        Verdict::Red(reason) => format!("it is red: {reason}"),
        Verdict::Unfinished => format!(
            "it did not end within {}; `loopcraft doctor --gates` runs it to its end",
            HumanDuration(GATE_TIME_LIMIT)
        ),
        Verdict::CannotRun(reason) => format!("it cannot run: {reason}"),
    }
}
