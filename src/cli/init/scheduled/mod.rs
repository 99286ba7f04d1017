//! The files that `init --ci` writes: a scheduled job for the backlog, and a check that audits.

use clap::ValueEnum;

/// A value of `--ci`.
#[derive(Clone, Copy, ValueEnum)]
pub enum CiService {
    Github,
    Gitlab,
}

impl CiService {
    /// Returns the path and the text of each file.
    pub fn files(self) -> Vec<(&'static str, String)> {
        let own: &[(&str, &str)] = match self {
            Self::Github => &[
                (
                    ".github/workflows/loopcraft.yml",
                    include_str!("github-night.yml"),
                ),
                (
                    ".github/workflows/loopcraft-audit.yml",
                    include_str!("github-audit.yml"),
                ),
            ],
            Self::Gitlab => &[(".gitlab/loopcraft.yml", include_str!("gitlab.yml"))],
        };
        let all = own
            .iter()
            .chain(&[(".loop/night.sh", include_str!("night.sh"))]);
        let with_version =
            |text: &str| text.replace("LOOPCRAFT_VERSION", env!("CARGO_PKG_VERSION"));
        all.map(|(path, text)| (*path, with_version(text)))
            .collect()
    }

    /// Returns what is left for the user to do.
    pub fn steps(self) -> String {
        let steps = match self {
            Self::Github => {
                "add the secret ANTHROPIC_API_KEY, let Actions create pull requests, and install your \
                 project's tools in loopcraft.yml"
            }
            Self::Gitlab => {
                "include .gitlab/loopcraft.yml in .gitlab-ci.yml, add the masked variables GITLAB_TOKEN \
                 and ANTHROPIC_API_KEY, install your project's tools in it, and add a pipeline schedule"
            }
        };
        format!("{steps}. These jobs are linted, but have never run on the real service")
    }
}
