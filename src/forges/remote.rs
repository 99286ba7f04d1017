//! Finds out from a repository's git remotes where its forge is.

use std::path::Path;

use super::environment::variable;
use crate::git::Git;
use crate::util::error::{Error, ErrorKind, Result};

/// Where a remote's repository is on the web.
#[derive(Debug, Clone, PartialEq)]
pub struct RemoteAddress {
    /// The scheme, the host and any port, such as `https://git.example.com`.
    pub origin: String,
    /// The rest, such as `team/app`.
    pub path: String,
}

impl RemoteAddress {
    /// Returns the address of the remote that loopcraft pushes to.
    pub fn of_push_remote(folder: &Path) -> Option<Self> {
        let names = Git::at(folder).try_run(&["remote"]).ok()??;
        let origin = names.lines().find(|name| *name == "origin");
        Self::of_remote(folder, origin.or(names.lines().next())?)
    }

    /// Returns `None` if there is no such remote, or if it is a folder. The URL counts as it is
    /// written, or else as `insteadOf` rewrites it.
    pub fn of_remote(folder: &Path, name: &str) -> Option<Self> {
        let git = Git::at(folder);
        let read = |arguments: &[&str]| Self::parse(&git.try_run(arguments).ok()??, ssh_host);
        read(&["remote", "get-url", name])
            .or_else(|| read(&["config", &format!("remote.{name}.url")]))
    }

    fn parse(url: &str, resolve_ssh: fn(&str) -> String) -> Option<Self> {
        let (scheme, authority, path) = match url.split_once("://") {
            Some((scheme, rest)) => {
                let (authority, path) = rest.split_once('/')?;
                (scheme, authority, path)
            }
            None => {
                let (authority, path) = url
                    .split_once(':')
                    .filter(|(host, _)| !host.contains('/'))?;
                ("ssh", authority, path)
            }
        };
        let host = authority
            .rsplit('@')
            .next()
            .filter(|host| !host.is_empty() && !host.starts_with('-'))?;
        let origin = match scheme {
            "http" | "https" => format!("{scheme}://{host}"),
            // The port of SSH says nothing about that of the web server.
            _ => format!("https://{}", resolve_ssh(host.split(':').next()?)),
        };
        let path = path.trim_matches('/');
        Some(Self {
            origin: origin.to_lowercase(),
            path: path.strip_suffix(".git").unwrap_or(path).to_owned(),
        })
    }

    /// Returns the host, with any port.
    pub fn host(&self) -> &str {
        self.origin.split_once("://").map_or("", |(_, host)| host)
    }

    /// Returns the address of a self-hosted forge and the repository's path on it. The variables
    /// with these names override what the remote says.
    pub fn server_and_repository(
        url_variable: &str,
        path_variable: &str,
    ) -> Result<(String, String)> {
        let remote = Self::of_push_remote(Path::new("."));
        let server = variable(url_variable).or(remote.as_ref().map(|remote| remote.origin.clone()));
        let server = server.map(|server| with_scheme(&server));
        let path = variable(path_variable).or_else(|| {
            // A forge may be served from a folder, which a remote over HTTP has too.
            let folder = server
                .as_ref()?
                .splitn(4, '/')
                .nth(3)
                .map(|folder| format!("{folder}/"));
            let path = remote?.path;
            Some(
                path.strip_prefix(&folder.unwrap_or_default())
                    .unwrap_or(&path)
                    .to_owned(),
            )
        });
        server.zip(path).ok_or_else(|| {
            Error::new(
                ErrorKind::Usage,
                "no git remote says where the repository is",
            )
            .hint(format!(
                "Add one, or set {url_variable} and {path_variable}."
            ))
        })
    }
}

/// Returns the address with `https://` before it if it has no scheme, and with no slash after it.
pub fn with_scheme(address: &str) -> String {
    let scheme = if address.contains("://") {
        ""
    } else {
        "https://"
    };
    format!("{scheme}{}", address.trim_end_matches('/'))
}

/// Returns the host that the user's SSH config has for `alias`. This makes no connection.
fn ssh_host(alias: &str) -> String {
    let config = duct::cmd("ssh", ["-G", alias])
        .stdin_null()
        .stderr_null()
        .read();
    let config = config.unwrap_or_default();
    let host = config
        .lines()
        .find_map(|line| line.strip_prefix("hostname "));
    match host.unwrap_or(alias) {
        // These are the public forges' names for SSH on port 443.
        "ssh.github.com" => "github.com".into(),
        "altssh.gitlab.com" => "gitlab.com".into(),
        host => host.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(url: &str) -> Option<String> {
        let address = RemoteAddress::parse(url, str::to_owned)?;
        Some(format!("{} {}", address.origin, address.path))
    }

    #[test]
    fn every_form_of_url_gives_the_web_address_without_a_login() {
        for (url, expected) in [
            (
                "git@git.example.com:team/app.git",
                "https://git.example.com team/app",
            ),
            (
                "ssh://git@Git.Example.com:2222/a/b/app",
                "https://git.example.com a/b/app",
            ),
            (
                "http://me:p@ss@127.0.0.1:3000/team/app.git/",
                "http://127.0.0.1:3000 team/app",
            ),
        ] {
            assert_eq!(parse(url).as_deref(), Some(expected));
        }
    }

    #[test]
    fn a_folder_has_no_address() {
        for url in ["/srv/app.git", "../a:b", "file:///srv/app.git"] {
            assert_eq!(parse(url), None, "{url}");
        }
    }
}
