//! The `gates.baseline` action.

use crate::actions::prelude::*;
use crate::config::{Gate, KnownFailurePolicy};
use crate::gates::descriptions::{self, quoted};
use crate::gates::results::TestStatus;
use crate::gates::{GateOutcome, GateStatus};
use crate::steps::OrHalt;
use crate::steps::command::distinct_commands;
use crate::steps::gates::records::{self, RecordKind};
use crate::steps::gates::{GateSite, base};
use crate::util::error::Result;
use crate::util::ids::TreeId;
use crate::util::{json, shell_syntax, text};
use crate::workspace::parse_tree_id;

/// The data names at most this many tests.
const MAX_NAMES: usize = 100;

action_arguments! {
    struct GatesBaseline {
        /// The commands to run. The default is the gates that the work may come to face.
        commands: Option<Vec<String>>,
        /// The names of the rubrics that will apply, if they are already chosen.
        rubrics: Option<Vec<String>>,
        /// The tree or the commit to run them on. The default is the base.
        tree: Option<String>,
        /// Whether a failure that is already known is taken as it is, and not tried again.
        trust_red: Option<bool>,
    }
}

action_data! {
    struct GatesBaselineData {
        /// Whether any gate fails.
        red: bool,
        /// The first command that fails.
        #[serde(with = "json::empty_as_none")]
        failed: Option<String>,
        /// The names of the failing tests.
        failing: Vec<String>,
        /// Whether it is red only through tests that `tests.known_failures` may accept.
        tolerable: bool,
        /// A line for each gate that fails.
        summary: String,
        /// The failing tests and the output of the first gate that fails.
        output: String,
        /// The path of the whole output.
        log: String,
    }
}

/// What one gate showed on the base.
struct BaseOfGate {
    command: String,
    outcome: GateOutcome,
    /// The gate's output, which is empty if it did not have to run.
    output: String,
}

impl ActionDefinition for GatesBaseline {
    type Data = GatesBaselineData;

    const SIGNATURE: ActionSignature = ActionSignature {
        can_skip: true,
        reads_work: true,
        starts_processes: true,
        command_arguments: &["commands"],
        ..signature::<Self>(
            "gates.baseline",
            "Finds out which tests there are before any work, and which of them fail.",
        )
    };

    fn perform(self, context: &mut StepContext) -> OrFail<ActionResult<Self::Data>> {
        let (certain, possible) = match &self.commands {
            Some(commands) => (commands.clone(), Vec::new()),
            None => default_commands(context, self.rubrics.as_deref().unwrap_or_default())
                .map_err(Halt::Error)?,
        };
        let commands = distinct_commands([certain.as_slice(), &possible].concat());
        let gates: Vec<Gate> = commands
            .iter()
            .map(|command| context.config.gate(command))
            .collect();
        let site = GateSite::of_work(context)?;
        for gate in &gates {
            site.ensure_reads_this_checkout(context, gate)?;
            if let Some(warning) = shell_syntax::pipe_that_hides_exit(&gate.run) {
                context.warn(warning)?;
            }
        }
        if gates.is_empty() || !context.config.tests.baseline {
            return Ok(ActionResult::skipped());
        }

        let tree = self.tree(context).map_err(Halt::Error)?;
        let mut bases = Vec::new();
        for gate in &gates {
            match self.base_of(context, &site, &tree, gate) {
                Ok(base) => bases.push(base),
                // The work may never need this gate, so a tool that is missing stops nothing yet.
                Err(Halt::Error(error))
                    if !gate.paths.is_empty() || !certain.contains(&gate.run) =>
                {
                    context.warn(format!("{} cannot run: {error}", quoted(&gate.run)))?;
                }
                Err(halt) => return Err(halt.into()),
            }
        }
        let outcomes: Vec<_> = bases
            .iter()
            .map(|base| (base.command.as_str(), &base.outcome))
            .collect();
        records::record(context, RecordKind::Base, &tree, &outcomes)?;

        let data = describe(context, &bases);
        for line in data.summary.lines() {
            context.notice(line)?;
        }
        Ok(ActionResult::ok().with_data(data))
    }
}

register_action!(GatesBaseline);

impl GatesBaseline {
    fn tree(&self, context: &mut StepContext) -> Result<TreeId> {
        let workspace = context.workspace()?;
        let Some(id) = &self.tree else {
            return workspace.baseline().require_tree().cloned();
        };
        let revision = format!("{}^{{tree}}", parse_tree_id(id)?);
        let tree = workspace.git().run(&["rev-parse", "--verify", &revision])?;
        Ok(TreeId::new(tree))
    }

    fn base_of(
        &self,
        context: &mut StepContext,
        site: &GateSite,
        tree: &TreeId,
        gate: &Gate,
    ) -> OrHalt<BaseOfGate> {
        let known = base::known(context, site, tree, gate)?;
        let was_red = known.as_ref().is_some_and(|known| !known.has_passed());
        let is_forbidden = context.config.tests.known_failures == KnownFailurePolicy::Forbid;
        let will_do = |known: &GateOutcome| {
            // A suite that could not be loaded may load now, and its tests have to be known.
            let is_whole = known
                .results
                .as_ref()
                .is_none_or(|results| results.count(TestStatus::Broken) == 0);
            let can_be_trusted = !known.is_remembered || (is_forbidden && is_whole);
            known.has_passed() || (self.trust_red == Some(true) && can_be_trusted)
        };
        let command = gate.run.clone();
        if let Some(outcome) = known.filter(will_do) {
            let output = String::new();
            return Ok(BaseOfGate {
                command,
                outcome,
                output,
            });
        }
        let run = base::measure(context, site, tree, gate, was_red)?;
        Ok(BaseOfGate {
            command,
            output: text::paragraphs([
                run.result.reason.as_str(),
                &descriptions::failure_output(&run.outcome, None, &run.result.output),
            ]),
            outcome: run.outcome,
        })
    }
}

/// Returns the gates that will run whatever the work changes, and those that may.
fn default_commands(
    context: &StepContext,
    rubrics: &[String],
) -> Result<(Vec<String>, Vec<String>)> {
    let config = context.config;
    let mut certain = Vec::new();
    for name in rubrics {
        let gates = context.rubrics.get(name)?.gates.clone();
        certain.extend(gates.unwrap_or_else(|| config.gate_commands()));
    }
    if !rubrics.is_empty() {
        return Ok((certain, Vec::new()));
    }
    let mut possible = Vec::new();
    for rule in &config.rubrics {
        // A rubric that cannot be read is an error only once it applies.
        if let Ok(rubric) = context.rubrics.get(&rule.rubric) {
            possible.extend(rubric.gates.iter().flatten().cloned());
        }
    }
    if possible.is_empty() {
        return Ok((config.gate_commands(), possible));
    }
    // A rubric's gates replace the config's, so none of them is certain to run.
    Ok((Vec::new(), [config.gate_commands(), possible].concat()))
}

fn describe(context: &StepContext, bases: &[BaseOfGate]) -> GatesBaselineData {
    let red: Vec<&BaseOfGate> = bases
        .iter()
        .filter(|base| !base.outcome.has_passed())
        .collect();
    let mut failing = Vec::new();
    let mut lines = Vec::new();
    for base in &red {
        let names = base.outcome.failure_names();
        let mut line = format!(
            "{} was already failing before any work",
            quoted(&base.command)
        );
        if base.outcome.is_remembered {
            line += ", when an earlier run tried it on the same files";
        }
        if !names.is_empty() {
            line += &format!(": {}", text::list(&names, 20));
        }
        lines.push(line);
        failing.extend(names);
    }
    failing.truncate(MAX_NAMES);
    let has_only_failing_tests =
        |base: &&BaseOfGate| base.outcome.status == GateStatus::OnlyTestsFailed;
    GatesBaselineData {
        red: !red.is_empty(),
        failed: red.first().map(|base| base.command.clone()),
        failing,
        tolerable: !red.is_empty()
            && context.config.tests.known_failures != KnownFailurePolicy::Forbid
            && red.iter().all(has_only_failing_tests),
        summary: lines.join("\n"),
        output: red
            .first()
            .map(|base| base.output.clone())
            .unwrap_or_default(),
        log: context.step_file("log").display().to_string(),
    }
}
