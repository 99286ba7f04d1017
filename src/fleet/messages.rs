//! What the coordinator and the workers tell each other.
//!
//! These messages are stored in Temporal's history and on the git remote, where a later version
//! may find them when it resumes a run. So their JSON form is fixed.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::agents::AgentUsage;
use crate::engine::StopRequest;
use crate::util::error::Result;
use crate::util::ids::{CommitId, ItemPath, RunId};
use crate::util::json;

/// The argument of an item's Temporal workflow and of its activity. It says which item to look for
/// on the remote, and holds nothing of the item's content.
#[derive(Clone, Serialize, Deserialize)]
pub struct ItemTask {
    pub item: RunId,
    /// The number of this workflow among those of the item. A resume after a pause starts another.
    pub generation: u64,
    /// The remote's name. It is `None` if the remote was given as a URL, which may hold a secret.
    pub exchange: Option<String>,
    /// How long a worker may be silent before another takes over.
    pub lease: Duration,
}

/// The message of an `order` commit, with which the coordinator asks for an item to be run.
#[derive(Serialize, Deserialize)]
pub struct OrderMessage {
    /// The coordinator's version of loopcraft. A worker of another one could misread the journal.
    pub version: String,
    /// The generation that this order was written for, as in [`ItemTask`].
    pub generation: u64,
    #[serde(rename = "wish")]
    pub stop_request: StopRequest,
    /// A budget could refuse an agent call, so the worker has to ask before each one.
    #[serde(rename = "must_ask")]
    pub has_budget: bool,
    /// The path from the top of the repository to the project's root.
    pub project: PathBuf,
}

/// The message of an `answer` commit, with which the coordinator allows or refuses an agent call.
#[derive(Serialize, Deserialize)]
pub struct AnswerMessage {
    /// The `state` commit that asked.
    #[serde(rename = "to")]
    pub question: CommitId,
    /// A refusal is the error with which the item pauses.
    #[serde(rename = "granted")]
    pub approval: Result<()>,
}

/// The message of a `state` commit, with which a worker pushes an item's progress.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct StateMessage {
    /// The attempt that wrote the commit.
    pub claim: Claim,
    /// What has happened to agent calls since the previous commit.
    #[serde(rename = "spent")]
    pub calls: Vec<CallEvent>,
    /// The work that the item has saved, by the name of each ref under the item's prefix. These
    /// commits are ancestors of this one, so they are pushed and fetched with it.
    #[serde(rename = "saved")]
    pub saved_refs: BTreeMap<String, CommitId>,
}

/// Identifies one worker's attempt at an item. A later attempt has a greater claim, and the default
/// is less than that of any attempt.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd, Serialize, Deserialize)]
#[serde(from = "(u64, u32)", into = "(u64, u32)")]
pub struct Claim {
    /// The generation of the item's workflow, as in [`ItemTask`].
    pub generation: u64,
    /// The number of Temporal's attempt at that workflow's activity, counted from 1.
    pub attempt: u32,
}

impl From<(u64, u32)> for Claim {
    fn from((generation, attempt): (u64, u32)) -> Self {
        Self {
            generation,
            attempt,
        }
    }
}

impl From<Claim> for (u64, u32) {
    fn from(claim: Claim) -> Self {
        (claim.generation, claim.attempt)
    }
}

/// Something about an agent call that the run's budget has to know. `inner` names an item of the
/// item, and is `None` for a call that the item makes itself.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CallEvent {
    /// The item asks to call an agent, and waits for an [`AnswerMessage`].
    Asks {
        #[serde(rename = "by", with = "json::empty_as_none")]
        inner: Option<ItemPath>,
        agent: String,
    },
    /// The item calls an agent without asking, since the run has no budget.
    Calls {
        #[serde(rename = "by", with = "json::empty_as_none")]
        inner: Option<ItemPath>,
        agent: String,
    },
    /// A call has returned, at this cost.
    Returned {
        #[serde(rename = "by", with = "json::empty_as_none")]
        inner: Option<ItemPath>,
        usage: AgentUsage,
    },
}

#[cfg(test)]
mod tests {
    use serde::de::DeserializeOwned;
    use serde_json::{Value, json};

    use super::*;
    use crate::engine::ItemSpec;
    use crate::util::error::{Error, ErrorKind};

    /// Reads JSON as version 0.1.0 wrote it, and checks that it is still written in that form.
    #[track_caller]
    fn read_released<T: Serialize + DeserializeOwned>(text: &str) -> T {
        let message: T = serde_json::from_str(text).unwrap();
        let released: Value = serde_json::from_str(text).unwrap();
        assert_eq!(serde_json::to_value(&message).unwrap(), released);
        message
    }

    #[test]
    fn a_task_keeps_its_released_form() {
        read_released::<ItemTask>(
            r#"{"item": "k3m9x2ab-4-2", "generation": 2, "exchange": "origin",
                "lease": {"secs": 30, "nanos": 0}}"#,
        );
    }

    #[test]
    fn an_order_keeps_its_released_form() {
        for (name, stop_request) in [
            ("GoOn", StopRequest::Continue),
            ("Pause", StopRequest::Pause),
            ("Interrupt", StopRequest::Interrupt),
        ] {
            let order: OrderMessage = read_released(&format!(
                r#"{{"version": "0.1.0", "generation": 1, "wish": "{name}", "must_ask": true,
                    "project": ""}}"#
            ));
            assert!(order.stop_request == stop_request);
        }
    }

    #[test]
    fn a_state_keeps_its_released_form() {
        let state: StateMessage = read_released(
            r#"{"claim": [2, 1],
                "spent": [
                    {"asks": {"by": "", "agent": "claude"}},
                    {"calls": {"by": "", "agent": "codex"}},
                    {"calls": {"by": "3/1", "agent": "codex"}},
                    {"returned": {"by": "", "usage": {"cost_usd": 0.25, "tokens": null}}}
                ],
                "saved": {"final": "375b160375b160375b160375b160375b160375b1"}}"#,
        );
        assert_eq!(state.claim.generation, 2);
        assert_eq!(state.claim.attempt, 1);
        assert!(matches!(
            state.calls[0],
            CallEvent::Asks { inner: None, .. }
        ));
    }

    #[test]
    fn any_attempt_of_a_later_generation_has_the_greater_claim() {
        assert!(Claim::from((2, 1)) > Claim::from((1, 20)));
        assert!(Claim::from((1, 2)) > Claim::from((1, 1)));
        assert!(Claim::from((1, 1)) > Claim::default());
    }

    #[test]
    fn an_answer_keeps_its_released_form_and_adds_the_kind_of_a_refusal() {
        read_released::<AnswerMessage>(r#"{"to": "375b160", "granted": {"Ok": null}}"#);

        let mut refusal = json!({
            "to": "375b160",
            "granted": {"Err": {"message": "no calls are left", "hint": "Raise it."}},
        });
        let released: AnswerMessage = serde_json::from_value(refusal.clone()).unwrap();
        let error = Error::new(ErrorKind::Unknown, "no calls are left").hint("Raise it.");
        assert_eq!(released.approval, Err(error));

        refusal["granted"]["Err"]["kind"] = "call_budget".into();
        let answer: AnswerMessage = read_released(&refusal.to_string());
        assert_eq!(answer.approval.unwrap_err().kind, ErrorKind::CallBudget);
    }

    #[test]
    fn an_items_spec_keeps_its_released_form() {
        let spec: ItemSpec = read_released(
            r#"{
            "pin": {
                "bundle": {
                    "root": "all.yaml",
                    "files": {"all.yaml": "states: []", "item.yaml": "states: []"},
                    "links": {"all.yaml": {"./item.yaml": "item.yaml"}}
                },
                "config": "{}",
                "rubrics": {"done": "- It works."},
                "overrides": {
                    "roles": {"worker": {
                        "chain": [{"agent": "claude", "args": ["-v"]}, {"agent": "cmd:true"}],
                        "model": null,
                        "args": []
                    }},
                    "thinking": null,
                    "budget": {"time": "1h", "cost": 2.5, "tokens": null, "agent_calls": 3},
                    "fleet": {"address": "", "exchange": null}
                }
            },
            "run_inputs": {"count": 2},
            "context": {
                "id": "k3m9x2ab-4-2",
                "name": "all",
                "dir": "/project/.git/loopcraft/runs/k3m9x2ab/items/4/2",
                "home": "/project",
                "checkout": "/project",
                "branch": "",
                "is_git": true,
                "has_terminal": false,
                "base": "375b160375b160375b160375b160375b160375b1",
                "config": {"gates": []},
                "rubrics": ["done"],
                "item": "b",
                "errors_routed": false,
                "terms": {
                    "limits": {"timeout": "5m", "idle": null},
                    "env": [["NAME", "value"]],
                    "once": false
                }
            },
            "inherited": {"protect": ["tests/**"], "records": [], "scratch": []},
            "in_session": false,
            "time_left": {"secs": 3599, "nanos": 500},
            "notes": "/project/.git/loopcraft/runs/k3m9x2ab/notes",
            "vault_home": "/project",
            "opening": {
                "discard": false,
                "retry": false,
                "include_dirty": false,
                "answer": "yes",
                "reply": null,
                "is_open_question": false
            },
            "whereabouts": {
                "worker": "host:7",
                "checkout": "/clone",
                "workdir": "/worktree",
                "worktree": {"name": "loopcraft-k3m9x2ab-4-2", "branch": null, "path": "/worktree"}
            }
            }"#,
        );
        assert_eq!(spec.context.branch, None);
        assert_eq!(spec.pin.overrides.fleet.unwrap().address, None);
    }
}
