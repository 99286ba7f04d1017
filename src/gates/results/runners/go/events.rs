//! Reads the events of `go test -json`, and makes the text that go would have printed instead.

use std::collections::{BTreeMap, HashMap};

use serde::Deserialize;

use super::arguments::OutputStyle;
use super::packages::ModuleFolders;
use super::printing::PrintedText;
use crate::gates::results::model::{TestId, TestResults, TestStatus};
use crate::gates::results::runners::excerpt::Excerpt;
use crate::util::{secrets, text};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Event {
    action: String,
    package: String,
    test: Option<String>,
    output: String,
    /// The package that a `build-output` event is about.
    import_path: String,
    failed_build: String,
}

/// A package whose tests have not ended yet.
#[derive(Default)]
struct RunningPackage {
    tests: BTreeMap<String, RunningTest>,
    /// What it printed outside its tests.
    own_output: Excerpt,
    has_failed_test: bool,
    /// Whether it printed the `FAIL` that follows the last test. A panic does not get that far.
    has_run_all: bool,
    has_own_failure: bool,
}

#[derive(Default)]
struct RunningTest {
    /// The line that gives its result, such as `--- PASS: TestAdd (0.00s)`.
    result_line: Option<String>,
    output: Excerpt,
}

pub struct GoTestRun {
    style: OutputStyle,
    modules: ModuleFolders,
    packages: HashMap<String, RunningPackage>,
    build_output: HashMap<String, Excerpt>,
    pub results: Option<TestResults>,
    pub printed: PrintedText,
    has_other_problem: bool,
}

impl GoTestRun {
    pub fn new(style: OutputStyle, modules: ModuleFolders) -> Self {
        Self {
            style,
            modules,
            packages: HashMap::new(),
            build_output: HashMap::new(),
            results: None,
            printed: PrintedText::default(),
            has_other_problem: false,
        }
    }

    /// Returns whether tests failed, every package ran to its end, and nothing else went wrong.
    pub fn only_tests_failed(&self) -> bool {
        let count = |status| self.results.as_ref().map_or(0, |all| all.count(status));
        count(TestStatus::Failed) > 0
            && count(TestStatus::Broken) == 0
            && self.packages.is_empty()
            && !self.has_other_problem
    }

    pub fn read_stderr_line(&mut self, line: &str) {
        let is_harmless = line.starts_with("go: downloading") || line.contains("warning: ");
        self.has_other_problem |= !is_harmless;
    }

    pub fn read_stdout_line(&mut self, line: &[u8]) {
        let event = serde_json::from_slice::<Event>(line).ok();
        if self.style == OutputStyle::Json || event.is_none() {
            self.printed.stdout.extend(line);
        }
        match event {
            Some(event) => self.read_event(event),
            None => self.read_plain_line(&String::from_utf8_lossy(line)),
        }
    }

    /// Before Go 1.24, a package that cannot be built is reported without JSON.
    fn read_plain_line(&mut self, line: &str) {
        self.has_other_problem = true;
        let failed = line.strip_prefix("FAIL\t");
        if let Some(package) = failed.and_then(|rest| rest.split_whitespace().next()) {
            let suite = self.modules.suite(package);
            let results = self.results.get_or_insert_default();
            results.add_broken_suite(&suite);
        }
    }

    fn read_event(&mut self, mut event: Event) {
        self.results.get_or_insert_default();
        match (event.action.as_str(), event.test.take()) {
            ("build-output", _) => {
                if self.style != OutputStyle::Json {
                    self.printed.stderr.extend(event.output.bytes());
                }
                let kept = self.build_output.entry(event.import_path).or_default();
                kept.push(&event.output);
            }
            ("build-fail", _) => self.has_other_problem = true,
            ("start", _) => {
                self.printed.start_package(&event.package);
                self.packages.entry(event.package).or_default();
            }
            ("output", test) => self.read_output(&event, test),
            ("pass", Some(test)) => self.end_test(&event, &test, TestStatus::Passed),
            ("fail", Some(test)) => self.end_test(&event, &test, TestStatus::Failed),
            ("skip", Some(test)) => self.end_test(&event, &test, TestStatus::Skipped),
            ("pass" | "fail" | "skip", None) => self.end_package(&event),
            _ => {}
        }
    }

    fn read_output(&mut self, event: &Event, test: Option<String>) {
        let output = &event.output;
        if self.style == OutputStyle::Verbose {
            self.printed.print(&event.package, output);
        }
        let package = self.packages.entry(event.package.clone()).or_default();
        // If a test ends the process, go's line for the package counts as that test's output.
        let Some(name) = test.filter(|_| !is_package_line(output, &event.package)) else {
            package.has_run_all |= output == "FAIL\n";
            package.has_own_failure |= output.starts_with("panic: ")
                || output.starts_with("fatal error: ")
                || output.contains("race detected outside of test execution");
            package.own_output.push(output);
            return;
        };
        let is_result = is_result_line(output, &name);
        let test = package.tests.entry(name).or_default();
        if is_result {
            test.result_line = Some(output.clone());
        } else if !is_progress_line(output) {
            test.output.push(output);
        }
    }

    fn end_test(&mut self, event: &Event, name: &str, status: TestStatus) {
        let Some(package) = self.packages.get_mut(&event.package) else {
            return;
        };
        let has_ended = package.tests.get(name).is_some_and(RunningTest::has_ended);
        // Go says that a test passed if it ends the process with exit code 0.
        if !has_ended && status == TestStatus::Passed {
            return self.end_package(event);
        }
        let test = package.tests.remove(name).unwrap_or_default();
        package.has_failed_test |= status == TestStatus::Failed;
        let name = text::printable(&secrets::mask(name));
        let id = TestId {
            suite: &self.modules.suite(&event.package),
            name: &name,
        };
        let results = self.results.get_or_insert_default();
        results.add(id, name.split('/').next().unwrap_or_default(), status);
        if status == TestStatus::Failed {
            results.add_message(id, &secrets::mask(test.output.text()));
            self.print(event, test.result_line.as_deref().unwrap_or_default());
            self.print(event, test.output.text());
        }
    }

    fn end_package(&mut self, event: &Event) {
        let package = self.packages.remove(&event.package).unwrap_or_default();
        let own_output = package.own_output.text();
        match self.style {
            _ if event.action == "fail" => self.fail_package(event, &package),
            OutputStyle::Packages => self.print(event, last_line(own_output)),
            _ => self.print(event, own_output),
        }
        self.printed.end_package(&event.package);
    }

    fn fail_package(&mut self, event: &Event, package: &RunningPackage) {
        let own_output = package.own_output.text();
        let mut unfinished = Excerpt::default();
        for (name, test) in &package.tests {
            unfinished.push_line(&format!("{name} did not end."));
            unfinished.push(test.output.text());
        }
        self.print(event, unfinished.text());
        self.print(event, own_output);
        if !package.failed_only_by_tests() {
            let build = self.build_output.get(&event.failed_build);
            let build = build.map_or("", Excerpt::text);
            let message = secrets::mask(&[build, unfinished.text(), own_output].concat());
            let suite = &self.modules.suite(&event.package);
            let results = self.results.get_or_insert_default();
            results.add_broken_suite(suite);
            results.add_message(TestId { suite, name: "" }, &message);
        }
    }

    /// Prints a part of the short output. The other styles have printed everything already.
    fn print(&mut self, event: &Event, text: &str) {
        if matches!(
            self.style,
            OutputStyle::Packages | OutputStyle::CurrentFolder
        ) {
            self.printed.print(&event.package, text);
        }
    }
}

impl RunningPackage {
    fn failed_only_by_tests(&self) -> bool {
        // Go reports no end for a benchmark that passes.
        let is_benchmark = |name: &String| name.starts_with("Benchmark");
        self.has_failed_test
            && self.has_run_all
            && !self.has_own_failure
            && self.tests.keys().all(is_benchmark)
    }
}

impl RunningTest {
    fn has_ended(&self) -> bool {
        self.result_line.is_some()
    }
}

/// Go splits a long line over several events, so the line may end within the name.
fn is_result_line(output: &str, name: &str) -> bool {
    let rest = output.trim_start().strip_prefix("--- ");
    let named = rest.and_then(|rest| rest.split_once(": "));
    named.is_some_and(|(_, named)| named.starts_with(name) || name.starts_with(named))
}

fn is_progress_line(output: &str) -> bool {
    let starts = ["=== RUN ", "=== PAUSE ", "=== CONT ", "=== NAME "];
    starts.iter().any(|start| output.starts_with(start))
}

fn is_package_line(output: &str, package: &str) -> bool {
    let rest = output
        .strip_prefix("ok  \t")
        .or(output.strip_prefix("FAIL\t"));
    rest.is_some_and(|rest| rest.starts_with(package))
}

fn last_line(text: &str) -> &str {
    text.split_inclusive('\n').next_back().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn verbose_output_comes_in_the_order_in_which_the_packages_started() {
        let mut run = GoTestRun::new(OutputStyle::Verbose, ModuleFolders::default());
        for event in [
            json!({"Action": "start", "Package": "a"}),
            json!({"Action": "start", "Package": "b"}),
            json!({"Action": "output", "Package": "b", "Output": "from b\n"}),
            json!({"Action": "pass", "Package": "b"}),
            json!({"Action": "output", "Package": "a", "Output": "from a\n"}),
            json!({"Action": "pass", "Package": "a"}),
        ] {
            run.read_stdout_line(event.to_string().as_bytes());
        }
        assert_eq!(run.printed.stdout, b"from a\nfrom b\n");
    }
}
