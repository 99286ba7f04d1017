//! Whether a CLI has a login, by its own account where it gives one. Only a call would show that the login is accepted.

use crate::config::Provider;
use crate::process::{ProcessEnd, ProcessResult};
use crate::util::error::{Error, Result};

pub(super) fn how_to_log_in(provider: Provider) -> &'static str {
    match provider {
        Provider::Claude => "Log in with `claude auth login`, or set ANTHROPIC_API_KEY.",
        Provider::Codex => "Log in with `codex login`.",
        Provider::Gemini => "Log in by starting `gemini` once, or set GEMINI_API_KEY.",
    }
}

/// Its version, and how it is logged in.
pub fn login(provider: Provider, run: &dyn Fn(&[&str]) -> Option<ProcessResult>) -> Result<String> {
    let program = provider.to_string();
    let succeeds = |words: &[&str]| {
        run(&[&[program.as_str()], words].concat())
            .filter(|finished| finished.end == ProcessEnd::Exited(0))
    };
    let printed = succeeds(&["--version"])
        .ok_or_else(|| {
            Error::untyped(format!("`{program} --version` fails"))
                .hint(super::install_hint(provider))
        })?
        .output;
    let version = printed
        .split_whitespace()
        .find(|word| word.starts_with(|c: char| c.is_ascii_digit()) && word.contains('.'))
        .unwrap_or("installed");
    let (variables, status): (&[&str], &[&str]) = match provider {
        Provider::Claude => (&["ANTHROPIC_API_KEY"], &["auth", "status"]),
        Provider::Codex => (&["CODEX_API_KEY"], &["login", "status"]),
        Provider::Gemini => (
            &[
                "GEMINI_API_KEY",
                "GOOGLE_API_KEY",
                "GOOGLE_GENAI_USE_VERTEXAI",
            ],
            &[],
        ),
    };
    let has_stored_login = || match status {
        [] => std::env::home_dir().is_some_and(|home| {
            ["oauth_creds.json", "google_accounts.json", ".env"]
                .iter()
                .any(|file| home.join(".gemini").join(file).exists())
        }),
        _ => succeeds(status).is_some(),
    };
    match variables
        .iter()
        .find(|name| std::env::var_os(name).is_some_and(|value| !value.is_empty()))
    {
        Some(name) => Ok(format!("{version}, with {name}")),
        None if has_stored_login() => Ok(format!("{version}, logged in")),
        None => Err(Error::untyped(format!("{version}, and no login was found"))
            .hint(how_to_log_in(provider))),
    }
}
