//! Runs `go test` in the wrapper's process.

use std::io;
use std::mem;
use std::process::Stdio;

use super::arguments::{GoTestCommand, OutputStyle};
use super::events::GoTestRun;
use super::packages::{MODULE_FORMAT, ModuleFolders};
use crate::gates::results::runners::wrapper::{
    Lines, OutputSink, Pipes, Stream, WrappedCall, WrapperReport, relay,
};
use crate::util::error::{IoContext, Result};

/// Returns the code to exit with.
pub fn run_wrapped(call: &WrappedCall) -> Result<i32> {
    let Some(command) = GoTestCommand::parse(&call.arguments) else {
        return call.run_unobserved();
    };
    let ask = |subcommand: &str, arguments: &[&str]| {
        let mut go = call.real_tool();
        go.arg(subcommand).args(&command.change_folder);
        let answer = go.args(arguments).stdin(Stdio::null()).output();
        String::from_utf8_lossy(&answer.map(|answer| answer.stdout).unwrap_or_default())
            .into_owned()
    };
    let style = command.output_style(&ask("env", &["-json=false", "GOFLAGS"]));
    let modules = ask("list", &["-json=false", "-m", "-f", MODULE_FORMAT]);
    let mut sink = GoOutput {
        run: GoTestRun::new(style, ModuleFolders::parse(&modules, &call.root)),
        stdout: Lines::default(),
        stderr: Lines::default(),
    };
    let mut go = call.real_tool();
    go.args(command.reporting_arguments(call.keeps_going));
    let status = relay(go, Pipes::Separate, &mut sink).cannot("run", &call.tool)?;
    if !status.success() && style == OutputStyle::Packages {
        // Go ends with this line unless it prints JSON. If nobody reads it, nothing is lost.
        let _ = Stream::Stdout.write(b"FAIL\n");
    }
    let only_tests_failed = status.code() == Some(1) && sink.run.only_tests_failed();
    let mut report = WrapperReport::new(sink.run.results);
    report.is_retry = command.is_retry();
    Ok(call.finish(&report, status, only_tests_failed))
}

struct GoOutput {
    run: GoTestRun,
    stdout: Lines,
    stderr: Lines,
}

impl GoOutput {
    fn pass_on(&mut self) -> io::Result<()> {
        let printed = &mut self.run.printed;
        Stream::Stderr.write(&mem::take(&mut printed.stderr))?;
        Stream::Stdout.write(&mem::take(&mut printed.stdout))
    }
}

impl OutputSink for GoOutput {
    fn take(&mut self, stream: Stream, bytes: &[u8]) -> io::Result<()> {
        let run = &mut self.run;
        match stream {
            Stream::Stdout => self.stdout.split(bytes, |line| run.read_stdout_line(line)),
            Stream::Stderr => {
                run.printed.stderr.extend(bytes);
                self.stderr
                    .split(bytes, |line| run.read_stderr_line(&Lines::clean(line)));
            }
        }
        self.pass_on()
    }

    fn end(&mut self) -> io::Result<()> {
        let run = &mut self.run;
        self.stdout.end(|line| run.read_stdout_line(line));
        self.stderr
            .end(|line| run.read_stderr_line(&Lines::clean(line)));
        run.printed.end_all();
        self.pass_on()
    }
}
