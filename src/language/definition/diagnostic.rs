//! A problem in a definition, and where it is.

use serde::Serialize;

use super::node::Span;

/// Stable: scripts may match on these.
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
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
}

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

    pub fn locate(self, file: &str, source: &str) -> LocatedDiagnostic {
        let start = source.floor_char_boundary(self.span.start.min(source.trim_end().len()));
        let line_start = source[..start].rfind('\n').map_or(0, |newline| newline + 1);
        let line_end = source[start..]
            .find('\n')
            .map_or(source.len(), |newline| start + newline);
        let end = source.floor_char_boundary(self.span.end.clamp(start, line_end));
        LocatedDiagnostic {
            severity: if self.code == DiagnosticCode::UncheckedDone {
                Severity::Warning
            } else {
                Severity::Error
            },
            code: self.code,
            file: file.to_owned(),
            line: source[..start].matches('\n').count() + 1,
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
    pub length: usize,
    pub message: String,
    pub hint: String,
    pub source: String,
}
