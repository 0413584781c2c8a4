//! What the model can call. Each kind keeps its settings, code and tests together.

mod arguments;
mod block_info;
mod code;
pub mod command;
pub mod compact;
pub mod databases;
pub mod examples;
mod files;
pub mod github;
pub mod hosts;
pub mod http;
mod kinds;
pub mod mcp;
mod moment;
pub mod params;
pub mod runbooks;
pub mod shell;
pub mod skills;
pub mod template;
pub mod web;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use arguments::{parse_arguments, spec_for};
pub use kinds::schema;

use crate::policy::Tiers;
use crate::protocol::{Tool, ToolError, digest};
use crate::source::{FileTree, Node, Off, Problems, Variables};
use block_info::BlockInfo;
use hosts::Inventory;
use runbooks::{RunbookSettings, Runbooks};
use skills::{Skill, SkillRead};

/// The name of the engine's own tool, which pages through big output.
pub const OUTPUT_READ: &str = "output_read";
/// The name of the tool that opens a pull request on the config.
pub const CONFIG_PROPOSE: &str = "config_propose";
pub const NEEDS_SANDBOX: &str = "a working sandbox";

/// Says why the sandbox cannot be enforced on this machine.
pub type SandboxProbe = fn() -> Result<(), String>;

/// What a tool may be built from, besides its own entry.
pub struct Materials<'a> {
    pub tree: &'a FileTree,
    pub tiers: &'a Tiers,
    pub inventory: &'a Inventory,
    pub sandbox: Option<SandboxProbe>,
    /// `limits.template_fuel`
    pub template_fuel: u64,
    /// The `domains` section.
    pub domains: &'a [String],
    /// For a tool that finds its credential as its vendor's own programs do.
    pub variables: &'a Variables,
}

/// Every tool that one commit's config turns on.
pub struct Toolbox {
    pub tools: BTreeMap<String, Arc<dyn Tool>>,
    pub runbooks: Arc<Runbooks>,
    pub skills: Vec<Skill>,
    /// The entries that this machine cannot run.
    pub off: Vec<Off>,
}

impl Toolbox {
    /// `declared` is the `tools` section.
    pub fn compile(
        declared: Option<&Node>,
        settings: &RunbookSettings,
        materials: &Materials<'_>,
        problems: &mut Problems,
    ) -> Self {
        let runbooks = Runbooks::compile(settings, materials.tree, problems);
        let skill_read = SkillRead::compile(materials.tree, problems);
        let skills = skill_read.skills.clone();
        let mut built_in = runbooks.tools().to_vec();
        built_in.push(Arc::new(skill_read));
        built_in.push(Arc::new(BlockInfo::compile(materials.tree, problems)));
        built_in.extend(materials.inventory.tools());
        let by_name = built_in
            .into_iter()
            .map(|tool| (tool.spec().name.clone(), tool));
        let mut toolbox = Self {
            tools: by_name.collect(),
            runbooks,
            skills,
            off: Vec::new(),
        };
        if let Some(section) = declared {
            for (name, entry) in section.entries() {
                match kinds::compile(name, entry, materials, problems) {
                    Ok(tools) => toolbox.add(tools, section, name, problems),
                    Err(need) => toolbox.off.push(Off {
                        entry: format!("tools.{name}"),
                        needs: vec![need],
                    }),
                }
            }
        }
        toolbox
    }

    fn add(
        &mut self,
        tools: Vec<Arc<dyn Tool>>,
        section: &Node,
        entry: &str,
        problems: &mut Problems,
    ) {
        for tool in tools {
            let name = tool.spec().name.clone();
            let (fault, help) = if !is_tool_name(&name) {
                (
                    "cannot be a tool's name",
                    "use at most 64 of A-Z, a-z, 0-9, `_` and `-`",
                )
            } else if name == OUTPUT_READ || self.tools.contains_key(&name) {
                (
                    "is the name of another tool",
                    "rename this entry, or give a preset a `prefix`",
                )
            } else {
                self.tools.insert(name, tool);
                continue;
            };
            problems.push(
                section
                    .key_error(entry, format!("`{name}` {fault}"))
                    .help(help),
            );
            return;
        }
    }
}

/// What every model provider accepts.
fn is_tool_name(name: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-');
    (1..=64).contains(&name.len()) && name.bytes().all(is_allowed)
}

/// A hash of all that an entry says, so that consent ends when it changes.
fn definition_of(entry: &Node) -> String {
    let written: Option<serde_json::Value> = entry.decode(&mut Problems::default());
    digest([written.unwrap_or_default().to_string()])
}

/// Does work on the disk away from the runtime's one thread.
async fn blocking<Done: Send + 'static>(
    work: impl FnOnce() -> Result<Done, ToolError> + Send + 'static,
) -> Result<Done, ToolError> {
    tokio::task::spawn_blocking(work)
        .await
        .map_err(ToolError::failed)?
}
