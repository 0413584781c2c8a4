//! A routine is tool calls with no model, then perhaps a prompt that sees their results, then a
//! reply. Commands, schedules and alert responses differ only in what starts one.

mod arguments;
mod blocks;
mod command;
mod jobs;
mod quoting;
mod results;
mod running;
mod steps;
mod values;

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::IndexMap;

pub use command::{CommandSettings, TeamCommand};
pub use jobs::{JobMemory, Run, RunResult};
pub(super) use results::{Results, step_of};
pub use steps::{StepSettings, condition, for_templates, holds};

use crate::policy::Tiers;
use crate::source::{FileTree, Node, Problems, did_you_mean};
use crate::tools::template::{Scope, Template};
use steps::Step;

/// What every template of a routine may read. `values.rs` gives the values.
const NAMES: [&str; 6] = ["steps", "failed", "tools", "hosts", "domains", "now"];

#[derive(Clone, Default)]
pub struct Routine {
    steps: Vec<Arc<Step>>,
    /// It stays quiet unless this holds.
    pub when: Option<Arc<Template>>,
    /// It stays quiet unless this gives something else than last time.
    pub watch: Option<Arc<Template>>,
    pub prompt: Option<Arc<Template>>,
    pub reply: Option<Arc<Template>>,
    /// Markup that goes under its answer.
    pub blocks: Option<Arc<Template>>,
    /// The model may find nothing to say.
    pub may_stay_quiet: bool,
    /// A job's answer takes the place of its last one.
    pub in_place: bool,
    /// Its prompt and reply are those for alerts, under `prompts/`.
    pub diagnoses: bool,
}

/// One commit's routines.
#[derive(Default)]
pub struct Routines {
    /// By an id such as `schedules/nightly`.
    all: HashMap<String, Arc<Routine>>,
    pub commands: IndexMap<String, TeamCommand>,
    /// The inventory's ids and the config's `domains`, for templates.
    pub hosts: Vec<String>,
    pub domains: Vec<String>,
}

/// What a routine is checked against.
pub struct Surroundings<'a> {
    pub tree: &'a FileTree,
    pub tiers: &'a Tiers,
    /// Says what is wrong with a step's tool, if anything is.
    pub check_tool: &'a dyn Fn(&str) -> Result<(), String>,
    pub fuel: u64,
}

impl Surroundings<'_> {
    /// `more` are the names that the routine's trigger adds.
    pub fn scope(&self, more: &[&str]) -> Scope {
        Scope {
            names: NAMES.iter().chain(more).map(ToString::to_string).collect(),
            fuel: self.fuel,
        }
    }

    /// `node` is where the name is written.
    pub fn check_tier(&self, name: &str, node: &Node, problems: &mut Problems) {
        if self.tiers.get(name).is_none() {
            let problem = node.error(format!("no tier is named `{name}`"));
            problems.push(problem.help(did_you_mean(name, self.tiers.names())));
        }
    }
}

impl Routine {
    /// Takes `steps`, `prompt` and `reply` from an entry whose shape has been checked.
    pub fn compile(
        entry: &Node,
        scope: &Scope,
        around: &Surroundings<'_>,
        problems: &mut Problems,
    ) -> Self {
        let steps = entry.get("steps").into_iter().flat_map(Node::entries);
        let steps =
            steps.filter_map(|(name, step)| Step::compile(name, step, scope, around, problems));
        let mut routine = Self {
            steps: steps.map(Arc::new).collect(),
            ..Self::default()
        };
        routine.prompt = routine.template(entry, "prompt", scope, problems);
        routine.reply = routine.template(entry, "reply", scope, problems);
        routine.blocks = routine.template(entry, "blocks", scope, problems);
        routine.check_blocks(entry.at("blocks"), problems);
        routine
    }

    /// The template under `key`, if there is one, checked against this routine's steps.
    pub fn template(
        &self,
        entry: &Node,
        key: &str,
        scope: &Scope,
        problems: &mut Problems,
    ) -> Option<Arc<Template>> {
        let node = entry.given(key)?;
        let template = match key {
            "when" => steps::condition(node, scope, problems)?,
            _ => Template::compile(node, scope, problems)?,
        };
        if let Some((field, help)) = unknown_field(&template, "steps", &self.step_names()) {
            problems.push(node.error(format!("`{field}` is not defined")).help(help));
        }
        Some(Arc::new(template))
    }

    /// Those whose failure is not just a finding.
    fn failed_steps<'a>(&'a self, results: &'a Results) -> impl Iterator<Item = &'a str> {
        let steps = self.steps.iter().filter(|step| !step.may_fail);
        steps
            .map(|step| step.name.as_str())
            .filter(|name| results.failed.iter().any(|failed| failed == name))
    }

    fn is_conditional(&self) -> bool {
        self.when.is_some() || self.watch.is_some()
    }

    fn step_names(&self) -> Vec<&str> {
        self.steps.iter().map(|step| step.name.as_str()).collect()
    }
}

impl Routines {
    pub fn add(&mut self, id: String, routine: Routine) {
        self.all.insert(id, Arc::new(routine));
    }

    pub fn get(&self, id: &str) -> Option<&Arc<Routine>> {
        self.all.get(id)
    }

    /// Whether any routine has a step with this tool.
    pub fn uses(&self, tool: &str) -> bool {
        let mut steps = self.all.values().flat_map(|routine| &routine.steps);
        steps.any(|step| step.tool == tool)
    }

    /// The addresses that steps spell out. The config names them, so they may be sent to.
    pub fn addresses(&self) -> Vec<String> {
        let steps = self.all.values().flat_map(|routine| &routine.steps);
        let mut addresses: Vec<String> = steps.flat_map(|step| step.addresses()).collect();
        addresses.sort_unstable();
        addresses.dedup();
        addresses
    }
}

/// The first `parent.field` that a template reads though there is no such field, and a suggestion.
fn unknown_field(template: &Template, parent: &str, known: &[&str]) -> Option<(String, String)> {
    template.names().into_iter().find_map(|name| {
        let field = name
            .strip_prefix(parent)?
            .strip_prefix('.')?
            .split('.')
            .next()?;
        let unknown = || (format!("{parent}.{field}"), did_you_mean(field, known));
        (!known.contains(&field)).then(unknown)
    })
}
