//! Runs `cargo test` or `cargo nextest run` in the wrapper's process.

use std::io;
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};

use super::arguments::{CargoTestCommand, Subcommand};
use super::output::CargoOutput;
use super::suites::SuiteNamer;
use crate::gates::results::model::{TestId, TestResults, TestStatus};
use crate::gates::results::runners::excerpt::Excerpt;
use crate::gates::results::runners::wrapper::{
    Lines, OutputSink, Pipes, Stream, WrappedCall, WrapperReport, has_one_output, relay,
};
use crate::util::error::{IoContext, Result};

const QUIET_VARIABLE: &str = "CARGO_TERM_QUIET";
/// The starts of cargo's own lines that `--quiet` leaves out.
const PROGRESS_LINES: [&str; 4] = [
    "   Compiling ",
    "    Finished ",
    "     Running ",
    "   Doc-tests ",
];

/// Returns the code to exit with.
pub fn run_wrapped(call: &WrappedCall) -> Result<i32> {
    let Some(mut command) = CargoTestCommand::parse(&call.arguments) else {
        return call.run_unobserved();
    };
    let is_nextest = command.subcommand == Subcommand::Nextest;
    let pipes = match has_one_output() {
        true => Pipes::Merged,
        false if is_nextest => Pipes::OnlyStderr,
        // Cargo names a binary on stderr and its tests on stdout, and only one pipe keeps the order.
        false => return run_unseen(call),
    };
    let mut cargo = call.real_tool();
    let mut is_quiet = false;
    if !is_nextest {
        is_quiet = command.remove_quiet_flags();
        is_quiet |= std::env::var_os(QUIET_VARIABLE).is_some_and(|value| value == "true");
        cargo.env(QUIET_VARIABLE, "false");
    }
    if call.keeps_going {
        command.run_every_test();
    }
    cargo.args(command.arguments());
    let folder = std::env::current_dir().cannot("read", ".")?;
    let mut sink = CargoSink {
        lines: Lines::default(),
        reader: WrappedOutput {
            output: CargoOutput::new(SuiteNamer::new(&call.root, &folder), list_tests),
            is_quiet,
            build_errors: Excerpt::default(),
            unbuilt_package: None,
        },
    };
    let status = relay(cargo, pipes, &mut sink).cannot("run", &call.tool)?;
    let results = sink.reader.finish(status);
    let code_for_failed_tests = if is_nextest { 100 } else { 101 };
    let only_tests_failed = status.code() == Some(code_for_failed_tests)
        && !sink.reader.output.has_other_problem()
        && results
            .as_ref()
            .is_some_and(|all| all.count(TestStatus::Failed) > 0);
    Ok(call.finish(&WrapperReport::new(results), status, only_tests_failed))
}

fn run_unseen(call: &WrappedCall) -> Result<i32> {
    let status = call.real_tool().args(&call.arguments).status();
    Ok(call.finish(
        &WrapperReport::new(None),
        status.cannot("run", &call.tool)?,
        false,
    ))
}

/// Asks a binary for its tests. That is needed only if they print lines that look like results.
fn list_tests(program: &Path) -> Option<Vec<String>> {
    let mut list = Command::new(program);
    let output = list.arg("--list").stdin(Stdio::null()).output().ok()?;
    let text = String::from_utf8_lossy(&output.stdout);
    let names = text.lines().filter_map(|line| {
        let name = line.strip_suffix(": test");
        name.or(line.strip_suffix(": benchmark")).map(str::to_owned)
    });
    output.status.success().then(|| names.collect())
}

struct WrappedOutput {
    output: CargoOutput,
    /// Whether the gate asked for quiet output, which cargo was not told.
    is_quiet: bool,
    /// The compiler's output from its first error on.
    build_errors: Excerpt,
    unbuilt_package: Option<String>,
}

impl WrappedOutput {
    /// Reads a line, and adds it to `quiet_output` if a quiet run is to show it.
    fn read_line(&mut self, raw: &[u8], quiet_output: &mut Vec<u8>) {
        let line = Lines::clean(raw);
        if self.is_quiet && (self.output.is_in_details() || !is_progress(&line)) {
            quiet_output.extend(raw);
        }
        if line.starts_with("error") || !self.build_errors.text().is_empty() {
            self.build_errors.push_line(&line);
        }
        let failed = line.strip_prefix("error: could not compile `");
        if let Some((package, _)) = failed.and_then(|rest| rest.split_once('`')) {
            self.unbuilt_package = Some(package.to_owned());
        }
        self.output.read_line(&line);
    }

    fn finish(&mut self, status: ExitStatus) -> Option<TestResults> {
        let results = self.output.finish();
        if results.is_some() || self.output.hides_names() {
            return results;
        }
        let mut results = TestResults::default();
        if !status.success() {
            let suite = self.unbuilt_package.as_deref()?;
            results.add_broken_suite(suite);
            results.add_message(TestId { suite, name: "" }, self.build_errors.text());
        }
        Some(results)
    }
}

fn is_progress(line: &str) -> bool {
    let names_test = line.starts_with("test ") && line.contains(" ... ");
    (names_test && (line.ends_with(" ... ok") || line.contains(" ... ignored")))
        || PROGRESS_LINES.iter().any(|start| line.starts_with(start))
}

struct CargoSink {
    lines: Lines,
    reader: WrappedOutput,
}

impl OutputSink for CargoSink {
    fn take(&mut self, stream: Stream, bytes: &[u8]) -> io::Result<()> {
        let mut quiet_output = Vec::new();
        self.lines
            .split(bytes, |line| self.reader.read_line(line, &mut quiet_output));
        match self.reader.is_quiet {
            true => stream.write(&quiet_output),
            false => stream.write(bytes),
        }
    }

    fn end(&mut self) -> io::Result<()> {
        let mut quiet_output = Vec::new();
        self.lines
            .end(|line| self.reader.read_line(line, &mut quiet_output));
        Stream::Stdout.write(&quiet_output)
    }
}
