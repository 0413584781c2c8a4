//! Adds the tools that MCP servers have listed to what a commit itself declares.

use std::sync::Arc;

use serde_json::json;

use super::offers::reword;
use super::{Offer, Setup};
use crate::policy::Tier;
use crate::protocol::{Tool, ToolSpec};
use crate::tools::mcp::{self, Finder, Shelf};

impl Setup {
    /// It does not ask whether a tier has it.
    pub fn tool(&self, name: &str) -> Option<Arc<dyn Tool>> {
        let declared = self.tools.get(name).cloned();
        declared.or_else(|| self.mcp.tool(name))
    }

    /// The same bytes for as long as the tier, the commit and the servers' tools are.
    pub(super) fn offer(&self, tier: &str) -> Arc<Offer> {
        let declared = self.offers.of(tier);
        let listed = self
            .tiers
            .get(tier)
            .map(|tier| self.offered_by_servers(tier));
        let Some(listed) = listed.filter(|listed| !listed.is_empty()) else {
            return declared;
        };
        Arc::new(Offer {
            system: declared.system.clone(),
            size: declared.size + json!(listed).to_string().len(),
            tools: declared.tools.iter().cloned().chain(listed).collect(),
            third_party: true,
        })
    }

    /// Every MCP tool of a tier, whether it is offered whole or through the index.
    pub fn mcp_tools(&self, tier: &Tier) -> Vec<ToolSpec> {
        let tools = self.shelves(tier).into_iter().flat_map(|shelf| shelf.tools);
        tools.map(|tool| self.reworded(tool.spec.clone())).collect()
    }

    pub(super) fn mcp_finder(&self, tier: &str) -> Option<Arc<dyn Tool>> {
        let tools = self.mcp_tools(self.tiers.get(tier)?);
        (!tools.is_empty()).then(|| Arc::new(Finder::new(tools)) as _)
    }

    fn offered_by_servers(&self, tier: &Tier) -> Vec<ToolSpec> {
        let (mut shelves, limits) = (self.shelves(tier), &self.limits);
        let all = || shelves.iter().flat_map(|shelf| &shelf.tools);
        let are_few = all().count() <= limits.mcp_tools
            && all().map(|tool| tool.size).sum::<usize>() <= limits.mcp_tool_bytes;
        let mut offered = Vec::new();
        for shelf in shelves.iter_mut().filter(|_| are_few) {
            let whole = shelf.tools.extract_if(.., |tool| tool.is_portable);
            offered.extend(whole.map(|tool| self.reworded(tool.spec.clone())));
        }
        let index = Shelf::index(&shelves);
        if !index.is_empty() {
            let mut find = self.reworded(mcp::find_spec());
            find.description += &self.masker.mask(&index);
            offered.extend([find, self.reworded(mcp::call_spec())]);
        }
        offered
    }

    /// A tool with a secret in its name could not be called by its masked name.
    fn shelves(&self, tier: &Tier) -> Vec<Shelf<'_>> {
        let mut shelves = self.mcp.shelves(tier);
        for shelf in &mut shelves {
            let is_plain = |name: &str| self.masker.mask(name) == name;
            shelf.tools.retain(|tool| is_plain(&tool.spec.name));
        }
        shelves
    }

    fn reworded(&self, mut spec: ToolSpec) -> ToolSpec {
        if let Err(problem) = reword(&mut spec, &self.prompts, &self.masker) {
            tracing::error!("{}", problem.headline());
        }
        spec
    }
}
