//! What a routine's steps returned.

use indexmap::IndexMap;
use serde_json::{Map, Value, json};

use super::Routine;
use crate::protocol::{Body, Status};
use crate::render::markdown_text;

#[derive(Default)]
pub struct Results {
    /// By step, in the routine's order. A step that was left out is not here.
    pub texts: IndexMap<String, String>,
    /// The steps of which any call failed.
    pub failed: Vec<String>,
    pub has_any_success: bool,
}

/// The step and the item of a planned call, whose id is `STEP` or `STEP#POSITION#ITEM`.
pub fn step_of(id: &str) -> (&str, &str) {
    let mut parts = id.splitn(3, '#');
    (parts.next().unwrap_or(id), parts.nth(1).unwrap_or_default())
}

impl Results {
    /// `bodies` begin at or before the plan.
    pub fn of<'a>(bodies: impl Iterator<Item = &'a Body>) -> Self {
        let mut outcomes = IndexMap::new();
        for body in bodies.take_while(|body| !matches!(body, Body::Prompted { .. })) {
            match body {
                Body::Planned { calls } => {
                    outcomes.extend(calls.iter().map(|call| (&call.id, None)))
                }
                Body::Returned { call, outcome } => drop(outcomes.insert(call, Some(outcome))),
                _ => {}
            }
        }
        let mut results = Self::default();
        for (id, outcome) in outcomes
            .into_iter()
            .filter_map(|(id, outcome)| Some((id, outcome?)))
        {
            let (step, item) = step_of(id);
            let step = step.to_owned();
            let mut text = outcome.text.trim_end().to_owned();
            results.has_any_success |= outcome.status == Status::Done;
            if outcome.status != Status::Done {
                text = format!("Failed: {text}");
                results.failed.push(step.clone());
            }
            if !item.is_empty() {
                text = format!("{item}: {text}");
            }
            let earlier = results
                .texts
                .entry(step)
                .and_modify(|earlier| *earlier += &format!("\n{text}"));
            earlier.or_insert(text);
        }
        results.failed.dedup();
        results
    }

    /// Gives templates `steps` and `failed`. A step that was left out reads as empty.
    pub fn add_to(&self, values: &mut Map<String, Value>, routine: &Routine) {
        let text = |name: &str| self.texts.get(name).map_or("", String::as_str);
        let steps = routine
            .step_names()
            .into_iter()
            .map(|name| (name, text(name)));
        values.insert("steps".to_owned(), steps.collect());
        values.insert("failed".to_owned(), json!(self.failed));
    }

    /// Each step's name and result, in Markdown.
    pub fn listing(&self) -> String {
        let shown =
            |(name, text): (&String, &String)| format!("**{name}**: {}", markdown_text(text));
        self.texts
            .iter()
            .map(shown)
            .collect::<Vec<_>>()
            .join("\n\n")
    }
}
