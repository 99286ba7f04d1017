//! Reads one JUnit XML file as a stream.

use std::io::{BufReader, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, escape};

use super::names::{self, TestNamer, TestPlace};
use crate::gates::results::model::{TestId, TestResults, TestStatus};

const MAX_DEPTH: usize = 200;
const MAX_MESSAGE_BYTES: usize = 64 * 1024;

/// Adds a report's results. The error says what is wrong with the report.
pub fn parse(report: impl Read, namer: TestNamer, results: &mut TestResults) -> Result<(), String> {
    // Runners copy what tests print into the report, so bytes that are not UTF-8 are replaced.
    let decoded = DecodeReaderBytesBuilder::new()
        .encoding(Some(encoding_rs::UTF_8))
        .bom_override(true)
        .strip_bom(true)
        .build(report);
    let mut reader = Reader::from_reader(BufReader::new(decoded));
    reader.config_mut().expand_empty_elements = true;
    reader.config_mut().allow_dangling_amp = true;
    let mut parser = ReportParser {
        namer,
        results,
        open: Vec::new(),
        has_root: false,
    };
    let mut buffer = Vec::new();
    loop {
        buffer.clear();
        let event = reader.read_event_into(&mut buffer);
        match event.map_err(|error| format!("it is malformed ({error})"))? {
            Event::Start(tag) => parser.start_element(&tag)?,
            Event::End(_) => parser.end_element(),
            Event::Text(text) => parser.add_text(&text)?,
            Event::CData(text) => parser.add_text(&text)?,
            Event::GeneralRef(name) => parser.add_text(&unescape(&format!("&{};", &*name)))?,
            Event::Eof if !parser.open.is_empty() => return Err("it is cut short".into()),
            Event::Eof if !parser.has_root => return Err("it is empty".into()),
            Event::Eof => return Ok(()),
            _ => {}
        }
    }
}

/// An element whose end has not been read yet.
enum Element {
    Suite(Suite),
    Case(Case),
    /// A `failure` or an `error`, with its `message` and its text so far.
    Failure {
        summary: String,
        text: String,
    },
    Other,
}

/// A `testsuite`, or the `testsuites` around them.
struct Suite {
    name: Option<String>,
    file: Option<String>,
    /// Whether its counts say that something in it failed.
    counts_failures: bool,
    /// Whether something in it accounts for those counts.
    shows_failures: bool,
    /// The message of a failure that belongs to none of its tests.
    own_failure: Option<String>,
}

struct Case {
    title: String,
    class: Option<String>,
    file: Option<String>,
    failure: Option<String>,
    is_skipped: bool,
    /// Node reports the failure of a test that is marked "to do", but does not fail for it.
    may_fail: bool,
    /// Whether a try failed. Without a `failure` beside it, the last try passed.
    was_retried: bool,
}

struct ReportParser<'a> {
    namer: TestNamer,
    results: &'a mut TestResults,
    open: Vec<Element>,
    has_root: bool,
}

impl ReportParser<'_> {
    fn start_element(&mut self, tag: &BytesStart) -> Result<(), String> {
        if self.open.len() >= MAX_DEPTH {
            return Err(format!("it is nested more than {MAX_DEPTH} levels deep"));
        }
        let kind = tag.local_name().into_inner();
        let element = match (self.open.last_mut(), kind) {
            (None | Some(Element::Suite(_)), "testsuites" | "testsuite") => {
                Element::Suite(self.read_suite(tag)?)
            }
            (None, _) => return Err(format!("it starts with <{kind}>, not with <testsuite>")),
            (Some(Element::Suite(_)), "testcase") => Element::Case(self.read_case(tag)?),
            (Some(_), "testcase") => return Err("a <testcase> is outside a <testsuite>".into()),
            (Some(Element::Suite(_) | Element::Case(_)), "failure" | "error") => Element::Failure {
                summary: attribute(tag, "message")?.unwrap_or_default(),
                text: String::new(),
            },
            (Some(Element::Case(case)), "skipped") => {
                case.is_skipped = true;
                case.may_fail = attribute(tag, "type")?.as_deref() == Some("todo");
                Element::Other
            }
            (Some(Element::Case(case)), "flakyFailure" | "flakyError") => {
                case.was_retried = true;
                Element::Other
            }
            _ => Element::Other,
        };
        self.has_root = true;
        self.open.push(element);
        Ok(())
    }

    fn read_suite(&self, tag: &BytesStart) -> Result<Suite, String> {
        let is_positive = |count: String| count.trim().parse::<u64>().is_ok_and(|count| count > 0);
        let counts = [attribute(tag, "failures")?, attribute(tag, "errors")?];
        // The name of `testsuites` is that of the whole run, and may hold its time.
        let is_named = tag.local_name().into_inner() == "testsuite";
        Ok(Suite {
            name: self.name_attribute(tag, "name")?.filter(|_| is_named),
            file: self.name_attribute(tag, "file")?,
            counts_failures: counts.into_iter().flatten().any(is_positive),
            shows_failures: false,
            own_failure: None,
        })
    }

    fn read_case(&self, tag: &BytesStart) -> Result<Case, String> {
        let class = self.name_attribute(tag, "classname")?;
        let title = self.name_attribute(tag, "name")?.or_else(|| class.clone());
        // CTest and GoogleTest also give the result in an attribute.
        let status = attribute(tag, "status")?;
        let status = status.as_deref();
        Ok(Case {
            title: title.unwrap_or_else(|| "(no name)".into()),
            class,
            file: self.name_attribute(tag, "file")?,
            failure: matches!(status, Some("fail" | "failed")).then(String::new),
            is_skipped: matches!(status, Some("notrun" | "disabled" | "skipped")),
            may_fail: false,
            was_retried: false,
        })
    }

    fn name_attribute(&self, tag: &BytesStart, name: &str) -> Result<Option<String>, String> {
        let clean = attribute(tag, name)?.map(|value| self.namer.clean(&value));
        Ok(clean.filter(|value| !value.is_empty()))
    }

    fn add_text(&mut self, more: &str) -> Result<(), String> {
        match self.open.last_mut() {
            Some(Element::Failure { text, .. }) => {
                let room = MAX_MESSAGE_BYTES.saturating_sub(text.len());
                text.push_str(&more[..more.floor_char_boundary(room)]);
            }
            None if !more.trim().is_empty() => return Err("it has text that is not XML".into()),
            _ => {}
        }
        Ok(())
    }

    fn end_element(&mut self) {
        let shows_failures = match self.open.pop() {
            Some(Element::Suite(suite)) => self.end_suite(suite),
            Some(Element::Case(case)) => self.end_case(case),
            Some(Element::Failure { summary, text }) => return self.end_failure(&summary, &text),
            Some(Element::Other) | None => return,
        };
        if let Some(Element::Suite(parent)) = self.open.last_mut() {
            parent.shows_failures |= shows_failures;
        }
    }

    fn end_failure(&mut self, summary: &str, text: &str) {
        let failure = match self.open.last_mut() {
            Some(Element::Suite(suite)) => &mut suite.own_failure,
            Some(Element::Case(case)) => &mut case.failure,
            _ => return,
        };
        let message = failure.get_or_insert_default();
        if message.len() < MAX_MESSAGE_BYTES {
            if !text.contains(summary) {
                message.extend([summary, "\n"]);
            }
            message.extend([text.trim(), "\n"]);
        }
    }

    /// Returns whether the test accounts for a failure in its suite's counts.
    fn end_case(&mut self, case: Case) -> bool {
        let mut place = place_in(&self.open);
        place.file = case.file.as_deref().or(place.file);
        place.class = case.class.as_deref();
        let (suite, name) = self.namer.name(&place, &case.title);
        let mut id = TestId {
            suite: &suite,
            name: &name,
        };
        let mut declared = names::declared_name(&case.title);
        let status = match &case.failure {
            // pytest reports a file that it cannot load as a test with the file's name.
            Some(message) if message.starts_with("collection failure\n") => {
                id = TestId {
                    suite: place.file.unwrap_or(&case.title),
                    name: "",
                };
                declared = "";
                TestStatus::Broken
            }
            Some(_) if !case.may_fail => TestStatus::Failed,
            _ if case.is_skipped => TestStatus::Skipped,
            _ => TestStatus::Passed,
        };
        self.results.add(id, declared, status);
        if let Some(message) = case.failure.as_ref().filter(|_| status.is_failure()) {
            self.results.add_message(id, message);
        }
        case.failure.is_some() || case.was_retried
    }

    /// Returns whether the suite accounts for a failure in its parent's counts.
    fn end_suite(&mut self, suite: Suite) -> bool {
        let message = match &suite.own_failure {
            Some(message) => message,
            None if suite.counts_failures && !suite.shows_failures => {
                "The report counts failures in this suite, but names no test that failed."
            }
            None => return suite.shows_failures,
        };
        let written = suite.file.as_deref().or(suite.name.as_deref());
        let suite = &self.namer.suite(written.unwrap_or("(the whole report)"));
        self.results.add_broken_suite(suite);
        self.results
            .add_message(TestId { suite, name: "" }, message);
        true
    }
}

fn place_in(open: &[Element]) -> TestPlace<'_> {
    let mut place = TestPlace::default();
    for element in open {
        if let Element::Suite(suite) = element {
            place.groups.extend(suite.name.as_deref());
            place.file = suite.file.as_deref().or(place.file);
        }
    }
    place
}

fn attribute(tag: &BytesStart, name: &str) -> Result<Option<String>, String> {
    match tag.try_get_attribute(name) {
        Ok(found) => Ok(found.map(|attribute| unescape(&attribute.value))),
        Err(error) => Err(format!("it is malformed ({error})")),
    }
}

/// Leaves a text as it is if it has a reference that XML forbids, as some runners write for a NUL.
fn unescape(raw: &str) -> String {
    escape::unescape(raw).map_or_else(|_| raw.to_owned(), Into::into)
}
