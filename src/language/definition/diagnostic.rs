//! Mistakes in a workflow or another source file, and where they are.

use serde::Serialize;

use super::span::{Span, line_start};

/// The kind of a diagnostic. Scripts may match on these names, so they must not change.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, strum::Display, strum::VariantNames)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum DiagnosticCode {
    Syntax,
    TooLarge,
    Version,
    UnknownKey,
    RepeatedKey,
    MissingKey,
    BadValue,
    BadName,
    StateKind,
    UnknownState,
    UnknownOutcome,
    UnknownName,
    UnknownFilter,
    UnknownAction,
    UnknownWorkflow,
    UnknownArgument,
    MissingArgument,
    MissingFile,
    MissingRoute,
    Template,
    RecursiveCall,
    Unreachable,
    EndlessCycle,
    NotEvidence,
    MissingEvidence,
    UncheckedDone,
    ShellQuoting,
    BashSyntax,
    HiddenExit,
    FilterArguments,
    UnknownMacro,
}

impl DiagnosticCode {
    fn severity(self) -> Severity {
        match self {
            Self::UncheckedDone
            | Self::BashSyntax
            | Self::HiddenExit
            | Self::FilterArguments
            | Self::UnknownMacro => Severity::Warning,
            _ => Severity::Error,
        }
    }
}

/// How serious a diagnostic is. A workflow can run with warnings, but not with errors.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
}

/// A mistake in a file, with a hint about how to fix it.
///
/// It does not know which file it is about. [`Diagnostic::locate`] adds that, to make it printable.
#[derive(Debug, Clone, PartialEq)]
pub struct Diagnostic {
    pub code: DiagnosticCode,
    pub span: Span,
    pub message: String,
    pub hint: String,
}

impl Diagnostic {
    pub fn new(
        code: DiagnosticCode,
        span: Span,
        message: impl Into<String>,
        hint: impl Into<String>,
    ) -> Self {
        Self {
            code,
            span,
            message: message.into(),
            hint: hint.into(),
        }
    }

    /// Places the diagnostic in `file`, whose text is `source`. Only a span's first line is kept.
    pub fn locate(self, file: &str, source: &str) -> LocatedDiagnostic {
        let start = self.span.visible_start(source);
        let line_start = line_start(source, start);
        let line_end = source[start..]
            .find('\n')
            .map_or(source.len(), |newline| start + newline);
        let end = source.floor_char_boundary(self.span.end.clamp(start, line_end));
        LocatedDiagnostic {
            severity: self.code.severity(),
            code: self.code,
            file: file.to_owned(),
            line: self.span.line_number(source),
            column: source[line_start..start].chars().count() + 1,
            length: source[start..end].chars().count(),
            message: self.message,
            hint: self.hint,
            source: source[line_start..line_end].to_owned(),
        }
    }
}

/// A diagnostic placed in its file. Lines and columns count characters from 1.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct LocatedDiagnostic {
    pub severity: Severity,
    pub code: DiagnosticCode,
    pub file: String,
    pub line: usize,
    pub column: usize,
    /// The number of characters to underline.
    pub length: usize,
    pub message: String,
    pub hint: String,
    /// The text of the line.
    pub source: String,
}
