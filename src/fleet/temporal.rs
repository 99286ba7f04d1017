//! What Temporal sees of an item: one workflow with one activity, and no more than ids.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use temporalio_client::envconfig::LoadClientConfigProfileOptions;
use temporalio_client::{Client, ClientOptions, Connection, ConnectionOptions, RetryPolicy};
use temporalio_macros::{activities, workflow, workflow_methods};
use temporalio_sdk::activities::{ActivityContext, ActivityError};
use temporalio_sdk::{ActivityCancellationType, ActivityOptions, WorkflowContext, WorkflowResult};

use super::worker::FleetWorker;
use crate::engine::FleetOptions;
use crate::util::error::{Error, Result};

/// For one request to the server.
pub const PATIENCE: Duration = Duration::from_secs(15);
/// Workers that an item may outlive before the run pauses.
const ATTEMPTS: u32 = 20;
/// The run's own time budget ends it long before.
const LONGEST: Duration = Duration::from_secs(365 * 24 * 3600);

#[derive(Clone, Serialize, Deserialize)]
pub struct Ticket {
    pub item: String,
    /// Counts the item's workflows: a resume after a pause starts another.
    pub generation: u64,
    /// The remote's name, or nothing if it was given as a URL, which may hold a secret.
    pub exchange: Option<String>,
    /// How long a worker may be silent before another takes over.
    pub lease: Duration,
}

#[workflow]
#[derive(Default)]
pub struct LoopcraftItem;

#[workflow_methods]
impl LoopcraftItem {
    /// Gives what kept the workers from driving the item, if anything did. How it ended is in its journal.
    #[run]
    pub async fn run(
        ctx: &mut WorkflowContext<Self>,
        ticket: Ticket,
    ) -> WorkflowResult<Option<String>> {
        let options = ActivityOptions::with_start_to_close_timeout(LONGEST)
            .heartbeat_timeout(ticket.lease)
            .retry_policy(
                RetryPolicy::builder()
                    .maximum_attempts(ATTEMPTS)
                    .maximum_interval(Duration::from_secs(10))
                    .build(),
            )
            .cancellation_type(ActivityCancellationType::WaitCancellationCompleted)
            .do_not_eagerly_execute(true)
            .build();
        Ok(ctx
            .execute_activity(Activities::drive, ticket, options)
            .await?)
    }
}

pub struct Activities(pub Arc<FleetWorker>);

#[activities]
impl Activities {
    #[activity]
    pub async fn drive(
        self: Arc<Self>,
        ctx: ActivityContext,
        ticket: Ticket,
    ) -> Result<Option<String>, ActivityError> {
        Arc::clone(&self.0).take(ctx, ticket).await
    }
}

/// The server, by the flag or else by Temporal's own variables and config file.
pub struct Server {
    options: ConnectionOptions,
    namespace: String,
    pub queue: String,
}

impl Server {
    pub fn of(fleet: &FleetOptions) -> Result<Self> {
        let unusable = |error| {
            Error::new(
                ErrorKind::Fleet,
                format!("the Temporal settings cannot be used: {error}"),
            )
            .hint("Check the address and the TEMPORAL_* variables.")
        };
        let mut profile = temporalio_common::envconfig::load_client_config_profile(
            LoadClientConfigProfileOptions::default(),
            None,
        )
        .map_err(unusable)?;
        profile.address = Some(fleet.address.clone())
            .filter(|address| !address.is_empty())
            .or(profile.address);
        let namespace = profile
            .namespace
            .clone()
            .unwrap_or_else(|| "default".into());
        let queue = std::env::var("TEMPORAL_TASK_QUEUE")
            .ok()
            .filter(|queue| !queue.is_empty())
            .unwrap_or_else(|| "loopcraft".into());
        Ok(Self {
            options: ConnectionOptions::try_from(profile).map_err(unusable)?,
            namespace,
            queue,
        })
    }

    pub fn address(&self) -> &str {
        self.options.target.authority()
    }

    pub async fn connect(&self) -> Result<Client> {
        let connection = self.ask(Connection::connect(self.options.clone())).await?;
        Client::new(
            connection,
            ClientOptions::new(self.namespace.clone()).build(),
        )
        .map_err(|error| self.failed(&error))
    }

    pub async fn ask<T, E: std::error::Error>(
        &self,
        request: impl Future<Output = Result<T, E>>,
    ) -> Result<T> {
        tokio::time::timeout(PATIENCE, request)
            .await
            .map_err(|late| self.failed(&late))?
            .map_err(|error| self.failed(&error))
    }

    pub fn failed(&self, error: &dyn std::error::Error) -> Error {
        let cause = std::iter::successors(Some(error), |error| error.source())
            .last()
            .unwrap_or(error);
        Error::new(ErrorKind::Fleet, format!("cannot use Temporal at {}: {}", self.address(), crate::util::text::truncate(&cause.to_string(), 300)))
            .hint("Check the server, the address and the TEMPORAL_* variables. Items that workers already have go on meanwhile.")
    }
}
