//! Reads a state's `on`, which routes its outcomes.

use super::fields::MapFields;
use super::reader::NodeReader;
use crate::language::definition::diagnostic::DiagnosticCode;
use crate::language::definition::model::{Outcome, Route, RouteTarget, StateKindName};
use crate::language::definition::node::{Node, NodeValue, SpannedString};
use crate::language::definition::span::Spanned;

impl NodeReader {
    pub fn take_routes(
        &mut self,
        fields: &mut MapFields,
        kind: Option<StateKindName>,
    ) -> Vec<(Spanned<Outcome>, Vec<Route>)> {
        let mut routes_by_outcome = Vec::new();
        for (key, node) in self.read_entries(fields.take("on"), "`on`") {
            let items = node.items();
            let routes: Vec<Route> = items
                .iter()
                .filter_map(|item| self.read_route(item))
                .collect();
            // If a route could not be read, the order of the others says nothing.
            if routes.len() == items.len() {
                self.check_only_last_is_unguarded(&key, &routes);
            }
            let outcome = match kind {
                Some(StateKindName::Ask) => Outcome::from_choice(&key.value),
                _ => Outcome::from(key.value),
            };
            routes_by_outcome.push((Spanned::new(outcome, key.span), routes));
        }
        routes_by_outcome
    }

    fn check_only_last_is_unguarded(&mut self, outcome: &SpannedString, routes: &[Route]) {
        let Some(unguarded) = routes.iter().position(|route| route.guard.is_none()) else {
            // YAML reads `{ fail:retry }` as the key `fail:retry` with no value.
            let hint = if outcome.value.contains(':') {
                "put a space after the colon"
            } else {
                "end with a target that has no `if`"
            };
            self.report(
                DiagnosticCode::MissingRoute,
                outcome.span,
                format!("`{}` may lead nowhere", outcome.value),
                hint,
            );
            return;
        };
        if let Some(unreachable) = routes.get(unguarded + 1) {
            self.report(
                DiagnosticCode::Unreachable,
                unreachable.to.span,
                "this route is never tried",
                "put the one without `if` last",
            );
        }
    }

    /// Reads a target alone, or `{ if: GUARD, to: TARGET }`.
    fn read_route(&mut self, node: &Node) -> Option<Route> {
        if !matches!(node.value, NodeValue::Map(_)) {
            return Some(Route {
                guard: None,
                to: self.read_target(node),
            });
        }
        let mut fields = self.read_fields(Some(node.clone()), "a route");
        let guard = self.take_text(&mut fields, "if");
        let target = fields.take("to");
        // Any other key is probably a misnamed `to`, and is reported as unknown.
        if target.is_none() && fields.remaining_keys().next().is_none() {
            self.report(
                DiagnosticCode::MissingKey,
                node.span,
                "this route has no target",
                "add `to: STATE`",
            );
        }
        self.report_unknown_keys(fields, "a route");
        let to = self.read_target(&target?);
        Some(Route { guard, to })
    }

    fn read_target(&mut self, node: &Node) -> Spanned<RouteTarget> {
        let name = self.read_text(node, "a target");
        let target = match name.value.parse() {
            Ok(ending) => RouteTarget::End(ending),
            Err(_) => RouteTarget::State(name.value),
        };
        Spanned::new(target, name.span)
    }
}
