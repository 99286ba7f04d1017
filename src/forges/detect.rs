//! Tells which forge a repository's remote is on.

use std::path::Path;
use std::time::Duration;

use super::environment::variable;
use super::registry::Forge;
use super::remote::{RemoteAddress, with_scheme};
use super::rest::is_served;

const PROBE_TIMEOUT: Duration = Duration::from_secs(5);

/// Goes by the name of the remote's host and by the user's variables. If those do not say, it asks
/// that host, without any login.
pub fn detect_forge(root: &Path) -> Option<&'static Forge> {
    let remote = RemoteAddress::of_push_remote(root)?;
    let hosts = || {
        Forge::all()
            .into_iter()
            .filter_map(|forge| Some((forge, forge.code_host.as_ref()?)))
    };
    let known = hosts().find(|(_, host)| {
        let is_configured = variable(host.address_variable)
            .is_some_and(|address| with_scheme(&address).starts_with(&remote.origin));
        is_configured
            || host
                .host_words
                .iter()
                .any(|word| remote.host().contains(word))
    });
    let found = known.or_else(|| {
        hosts().find(|(_, host)| {
            is_served(
                &format!("{}/{}", remote.origin, host.probe_path),
                PROBE_TIMEOUT,
            )
        })
    });
    found.map(|(forge, _)| forge)
}
