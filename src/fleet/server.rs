//! Finds and reaches the Temporal server.

use std::time::Duration;

use temporalio_client::envconfig::LoadClientConfigProfileOptions;
use temporalio_client::{Client, ClientOptions, Connection, ConnectionOptions};
use temporalio_common::envconfig::load_client_config_profile;

use crate::engine::FleetOptions;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::text;

const REQUEST_TIMEOUT: Duration = Duration::from_secs(15);

/// The settings for reaching the Temporal server. Requests go through [`TemporalServer::request`],
/// which limits their time and explains their failure.
pub struct TemporalServer {
    options: ConnectionOptions,
    namespace: String,
    pub task_queue: String,
}

impl TemporalServer {
    /// Reads Temporal's own variables and config file. An address in `fleet` wins over those.
    pub fn from_options(fleet: &FleetOptions) -> Result<Self> {
        let unusable = |error| {
            let message = format!("the Temporal settings cannot be used: {error}");
            Error::new(ErrorKind::Usage, message)
                .hint("Check the address and the TEMPORAL_* variables.")
        };
        let mut profile =
            load_client_config_profile(LoadClientConfigProfileOptions::default(), None)
                .map_err(unusable)?;
        profile.address = fleet.address.clone().or(profile.address);
        let namespace = profile.namespace.as_deref().unwrap_or("default").to_owned();
        let task_queue = std::env::var("TEMPORAL_TASK_QUEUE")
            .ok()
            .filter(|queue| !queue.is_empty())
            .unwrap_or_else(|| "loopcraft".into());
        Ok(Self {
            options: ConnectionOptions::try_from(profile).map_err(unusable)?,
            namespace,
            task_queue,
        })
    }

    pub fn address(&self) -> &str {
        self.options.target.authority()
    }

    pub fn is_temporal_cloud(&self) -> bool {
        let host = self.options.target.host_str().unwrap_or_default();
        host.ends_with(".tmprl.cloud") || host.ends_with(".api.temporal.io")
    }

    pub async fn connect(&self) -> Result<Client> {
        let connecting = Connection::connect(self.options.clone());
        let connection = self.request(connecting).await?;
        let options = ClientOptions::new(self.namespace.clone()).build();
        Client::new(connection, options).map_err(|error| self.cannot_use(&error))
    }

    /// Waits for one request to the server, but not for ever.
    pub async fn request<T, E: std::error::Error>(
        &self,
        request: impl Future<Output = Result<T, E>>,
    ) -> Result<T> {
        match tokio::time::timeout(REQUEST_TIMEOUT, request).await {
            Ok(response) => response.map_err(|error| self.cannot_use(&error)),
            Err(timeout) => Err(self.cannot_use(&timeout)),
        }
    }

    /// Turns an error of Temporal's libraries into one that names the server and the root cause.
    pub fn cannot_use(&self, error: &dyn std::error::Error) -> Error {
        let mut cause = error;
        while let Some(source) = cause.source() {
            cause = source;
        }
        let cause = text::truncate(&cause.to_string(), 300);
        let message = format!("cannot use Temporal at {}: {cause}", self.address());
        Error::new(ErrorKind::Fleet, message).hint(
            "Check the server, the address and the TEMPORAL_* variables. Items that workers \
             already have go on meanwhile.",
        )
    }
}
