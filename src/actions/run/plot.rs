//! The `plot` action.

use crate::actions::prelude::*;
use crate::journal::{ChartPoint, RunEvent};

action_arguments! {
    struct Plot {
        chart: String,
        label: String,
        value: f64,
        /// Whether the chart's line passes through the point. The default is true.
        kept: Option<bool>,
    }
}

impl ActionDefinition for Plot {
    type Data = ();

    const SIGNATURE: ActionSignature =
        signature::<Self>("plot", "Adds a point to a chart in the report.");

    fn perform(self, context: &mut StepContext) -> OrFail<ActionResult<Self::Data>> {
        context.host.record(RunEvent::Plotted(ChartPoint {
            chart: self.chart,
            label: self.label,
            value: self.value,
            is_kept: self.kept.unwrap_or(true),
        }))?;
        Ok(ActionResult::ok())
    }
}

register_action!(Plot);
