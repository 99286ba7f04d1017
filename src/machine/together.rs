//! Decides the outcome of a `together` state from the results of its members.

use serde_json::json;

use super::fact::{MemberResult, StepResult};
use crate::language::definition::{Outcome, PassesNeeded};
use crate::util::ids::TreeId;
use crate::util::text;

/// Returns the state's result for `work`. A member's pass counts only if it holds for that work.
///
/// A member with an `error` has not voted. If its vote could decide, the state has that error too.
pub fn count_passes(need: PassesNeeded, members: Vec<MemberResult>, work: TreeId) -> StepResult {
    let (passed, others): (Vec<&MemberResult>, Vec<&MemberResult>) =
        members.iter().partition(|member| {
            member.result.outcome == Outcome::Ok && member.result.work.as_ref() == Some(&work)
        });
    let errors: Vec<&MemberResult> = members
        .iter()
        .filter(|member| member.result.outcome == Outcome::Error)
        .collect();
    let needed = need.out_of(members.len());
    let count = format!("{} of {} passed", passed.len(), members.len());
    let mut result = if passed.len() >= needed {
        StepResult::new(Outcome::Ok, count)
    } else if passed.len() + errors.len() >= needed {
        StepResult {
            error_kind: errors[0].result.error_kind,
            ..StepResult::new(Outcome::Error, describe(&errors))
        }
    } else {
        StepResult {
            is_inconclusive: others.iter().any(|member| member.result.is_inconclusive),
            output: describe(&others),
            ..StepResult::fail(format!("{count}, and {needed} must"))
        }
    };
    for member in &passed {
        result
            .details
            .scores
            .extend(member.result.details.scores.clone());
    }
    let names = |members: &[&MemberResult]| -> Vec<String> {
        members.iter().map(|member| member.state.clone()).collect()
    };
    result.data = json!({"passed": names(&passed), "failed": names(&others)});
    result.work = Some(work);
    result.members = members;
    result
}

fn describe(members: &[&MemberResult]) -> String {
    let texts: Vec<String> = members
        .iter()
        .map(|MemberResult { state, result }| {
            text::paragraphs([
                format!("`{state}`: {}", result.reason).as_str(),
                &result.output,
            ])
        })
        .collect();
    texts.join("\n\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outcome(need: PassesNeeded, outcomes: &str) -> String {
        let member = |outcome: &str| MemberResult {
            state: "a".into(),
            result: StepResult {
                work: Some(TreeId::new(if outcome == "old" { "1" } else { "2" })),
                ..StepResult::new(Outcome::from(outcome.replace("old", "ok")), "")
            },
        };
        let members = outcomes.split(' ').map(member).collect();
        count_passes(need, members, TreeId::new("2"))
            .outcome
            .to_string()
    }

    #[test]
    fn each_rule_needs_its_number_of_passes() {
        assert_eq!(outcome(PassesNeeded::All, "ok ok fail"), "fail");
        assert_eq!(outcome(PassesNeeded::Majority, "ok ok fail"), "ok");
        assert_eq!(outcome(PassesNeeded::Majority, "ok ok fail fail"), "fail");
        assert_eq!(outcome(PassesNeeded::Any, "fail fail ok"), "ok");
    }

    #[test]
    fn an_error_matters_only_if_that_vote_could_decide() {
        assert_eq!(outcome(PassesNeeded::Majority, "ok ok error"), "ok");
        assert_eq!(outcome(PassesNeeded::Majority, "fail fail error"), "fail");
        assert_eq!(outcome(PassesNeeded::Majority, "ok fail error"), "error");
    }

    #[test]
    fn a_pass_on_other_work_does_not_count() {
        assert_eq!(outcome(PassesNeeded::All, "ok old"), "fail");
    }
}
