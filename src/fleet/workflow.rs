//! What Temporal sees of an item: one workflow with one activity.
//!
//! The names that are given to the macros are stored in Temporal's history, so they are fixed.

use std::sync::Arc;
use std::time::Duration;

use temporalio_client::{Client, RetryPolicy, WorkflowHandle};
use temporalio_common::HasWorkflowDefinition;
use temporalio_macros::{activities, workflow, workflow_methods};
use temporalio_sdk::activities::{ActivityContext, ActivityError};
use temporalio_sdk::{ActivityCancellationType, ActivityOptions, WorkflowContext, WorkflowResult};

use super::messages::ItemTask;
use super::worker::FleetWorker;

/// How many workers may try one item before the run pauses.
const MAX_ATTEMPTS: u32 = 20;
const MAX_RETRY_INTERVAL: Duration = Duration::from_secs(10);
/// Temporal requires a limit for an attempt. The run's own time budget ends it long before this.
const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(365 * 24 * 3600);

/// The Temporal workflow that has workers make attempts at one item, until one of them is through.
#[workflow]
#[derive(Default)]
pub struct ItemWorkflow;

pub type ItemWorkflowHandle = WorkflowHandle<Client, <ItemWorkflow as HasWorkflowDefinition>::Run>;

#[workflow_methods]
impl ItemWorkflow {
    /// Returns the error that kept the workers from running the item, if there was one. How the
    /// item itself ended is in its journal.
    #[run(name = "LoopcraftItem")]
    pub async fn run(
        context: &mut WorkflowContext<Self>,
        task: ItemTask,
    ) -> WorkflowResult<Option<String>> {
        let retry_policy = RetryPolicy::builder()
            .maximum_attempts(MAX_ATTEMPTS)
            .maximum_interval(MAX_RETRY_INTERVAL)
            .build();
        let options = ActivityOptions::with_start_to_close_timeout(ATTEMPT_TIMEOUT)
            .heartbeat_timeout(task.lease)
            .retry_policy(retry_policy)
            .cancellation_type(ActivityCancellationType::WaitCancellationCompleted)
            .do_not_eagerly_execute(true)
            .build();
        let activity = context.execute_activity(ItemActivity::attempt, task, options);
        Ok(activity.await?)
    }
}

/// Passes each attempt that Temporal starts in this process on to the worker.
pub struct ItemActivity(pub Arc<FleetWorker>);

#[activities]
impl ItemActivity {
    #[activity(name = "Activities::drive")]
    pub async fn attempt(
        self: Arc<Self>,
        context: ActivityContext,
        task: ItemTask,
    ) -> Result<Option<String>, ActivityError> {
        Arc::clone(&self.0).run_activity(context, task).await
    }
}

#[cfg(test)]
mod tests {
    use temporalio_common::{ActivityDefinition, WorkflowDefinition};

    use super::*;

    #[test]
    fn the_workflow_and_the_activity_keep_their_released_names() {
        let workflow = WorkflowDefinition::name(&ItemWorkflow::run);
        assert_eq!(workflow, "LoopcraftItem");
        let activity = ActivityDefinition::name(&ItemActivity::attempt);
        assert_eq!(activity, "Activities::drive");
    }
}
