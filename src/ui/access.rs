//! Decides which requests are answered. The server can start agents, so it trusts only the page that
//! has its secret.

use axum::http::{HeaderMap, Method, header};
use sha2::{Digest, Sha256};

use crate::util::error::{Error, ErrorKind, Result};

/// The headers of every response. With them, a page runs only the server's own script.
pub const RESPONSE_HEADERS: [(&str, &str); 5] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
         connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cache-control", "no-store"),
];

/// The server's address. Its secret is the first part of every path, and is not a cookie, because
/// a browser sends cookies to every port of a host.
pub struct Access {
    port: u16,
    secret: String,
}

impl Access {
    pub fn new(port: u16) -> Result<Self> {
        let mut bytes = [0; 16];
        getrandom::fill(&mut bytes)
            .map_err(|error| Error::new(ErrorKind::Io, format!("cannot make a secret: {error}")))?;
        let secret = format!("{:032x}", u128::from_le_bytes(bytes));
        Ok(Self { port, secret })
    }

    /// Returns what every path starts with.
    pub fn base_path(&self) -> String {
        format!("/{}", self.secret)
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}/{}/", self.port, self.secret)
    }

    pub fn allows(&self, method: &Method, path: &str, headers: &HeaderMap) -> bool {
        let value = |name| {
            headers
                .get(name)
                .map(|value| value.to_str().unwrap_or_default())
        };
        let host = value(header::HOST).unwrap_or_default();
        let is_own_host = ["127.0.0.1", "localhost"]
            .iter()
            .any(|name| host == format!("{name}:{}", self.port));
        // A browser names the origin of every POST.
        let is_own_origin = match value(header::ORIGIN) {
            Some(origin) => origin == format!("http://{host}"),
            None => method == Method::GET || method == Method::HEAD,
        };
        // Comparing digests takes no longer for a guess that is nearly right.
        let given = path.split('/').nth(1).unwrap_or_default();
        is_own_host && is_own_origin && Sha256::digest(given) == Sha256::digest(&self.secret)
    }
}
