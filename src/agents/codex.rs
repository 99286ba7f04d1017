//! Codex, through `codex exec --json`.

use std::path::Path;

use super::{AgentReply, AgentRequest, Cli, Usage, classify, extend, no_result, string};
use crate::config::Provider;
use crate::process::{LaunchSpec, ProcessResult};
use crate::util::error::Result;
use crate::util::json::Json;

#[derive(Default)]
pub struct Codex {
    message: String,
    tokens: Option<u64>,
    is_complete: bool,
    /// Errors also occur in runs that go on to succeed.
    error: Option<String>,
}

impl Cli for Codex {
    fn prepare(
        &mut self,
        model: Option<&str>,
        request: &AgentRequest,
        launch: &mut LaunchSpec,
    ) -> Result<()> {
        extend(launch, &["exec", "--json", "--skip-git-repo-check"]);
        // As settings, so that a user's `--sandbox` overrides them.
        let mut settings = vec![
            r#"approval_policy="never""#,
            r#"sandbox_mode="workspace-write""#,
            "sandbox_workspace_write.network_access=true",
            "features.unbounded_connection_retries=false",
        ];
        let effort = request
            .thinking
            .map(|effort| format!("model_reasoning_effort={}", Json::from(effort)));
        settings.extend(effort.as_deref());
        if request.is_judge {
            let no_skills = without_skills(&launch.folder);
            extend(launch, &["--ephemeral", "-c", &no_skills]);
            settings.extend([
                "project_doc_max_bytes=0",
                "features.memories=false",
                "skills.include_instructions=false",
            ]);
        }
        settings
            .into_iter()
            .for_each(|setting| extend(launch, &["-c", setting]));
        model
            .into_iter()
            .for_each(|model| extend(launch, &["-m", model]));
        // The API takes only schemas that spell out every object and list.
        if request.schema.is_some_and(is_closed) {
            launch.argv.extend(
                request
                    .write_schema()?
                    .into_iter()
                    .flat_map(|file| ["--output-schema".into(), file.into()]),
            );
        }
        Ok(())
    }

    fn event(&mut self, event: Json) -> bool {
        match event["type"].as_str() {
            Some("item.completed") if event["item"]["type"] == "agent_message" => {
                self.message = string(&event["item"]["text"])
            }
            Some("turn.completed") => {
                self.is_complete = true;
                self.tokens = ["input_tokens", "output_tokens"]
                    .iter()
                    .filter_map(|field| event["usage"][field].as_u64())
                    .reduce(u64::saturating_add);
            }
            Some("turn.failed") => {
                (self.is_complete, self.error) = (false, Some(string(&event["error"]["message"])))
            }
            Some("error") => self.error = Some(string(&event["message"])),
            _ => {}
        }
        true
    }

    fn reply(self: Box<Self>, finished: &ProcessResult) -> AgentReply {
        let fault = (!self.is_complete).then(|| {
            classify(
                Provider::Codex,
                self.error
                    .clone()
                    .unwrap_or_else(|| no_result(Provider::Codex, finished)),
            )
        });
        AgentReply {
            text: self.message,
            usage: Usage {
                cost_usd: None,
                tokens: self.tokens,
            },
            fault,
            ..AgentReply::default()
        }
    }
}

/// A `$name` in the prompt loads that skill even if it is not listed, and skills can only be disabled one by one.
fn without_skills(folder: &Path) -> String {
    let homes = folder
        .ancestors()
        .flat_map(|folder| [".agents/skills", ".codex/skills"].map(|home| folder.join(home)));
    let entries: Vec<String> = homes
        .flat_map(|home| {
            ignore::WalkBuilder::new(home)
                .standard_filters(false)
                .follow_links(true)
                .build()
                .flatten()
        })
        .filter(|file| file.file_name() == "SKILL.md")
        .map(|file| {
            format!(
                "{{path={},enabled=false}}",
                Json::from(file.path().to_string_lossy())
            )
        })
        .collect();
    format!("skills.config=[{}]", entries.join(","))
}

fn is_closed(schema: &Json) -> bool {
    match schema["type"].as_str() {
        Some("object") => schema["properties"]
            .as_object()
            .is_some_and(|properties| properties.values().all(is_closed)),
        Some("array") => schema.get("items").is_some_and(is_closed),
        _ => true,
    }
}
