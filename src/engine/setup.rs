//! The engine's share of one commit's config.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::memory::{MemorySettings, Retention};
use super::{ApprovalSettings, Limits, Offers, Prompts, Routines, WebSettings, endings};
use crate::model::Chain;
use crate::policy::{Decision, Policy, Tier, Tiers, Verdict, is_group};
use crate::protocol::{Circumstances, Person, Standing, Tool, ToolSpec, short_commit};
use crate::source::{Masker, did_you_mean};
use crate::tools::mcp::Mcp;
use crate::tools::runbooks::Runbooks;

pub struct Setup {
    pub commit: String,
    pub tiers: Tiers,
    pub policy: Policy,
    pub approvals: ApprovalSettings,
    /// The host names and addresses that the config names.
    pub named_addresses: Vec<String>,
    /// Those that the commit declares. `tool` also finds those of MCP servers.
    pub tools: BTreeMap<String, Arc<dyn Tool>>,
    pub mcp: Mcp,
    pub runbooks: Arc<Runbooks>,
    pub routines: Routines,
    pub offers: Offers,
    pub models: Chain,
    /// For summaries, titles and small talk. It may be empty.
    pub small_models: Chain,
    pub prompts: Prompts,
    pub limits: Limits,
    pub memory: MemorySettings,
    pub retention: Retention,
    pub web: WebSettings,
    pub masker: Arc<Masker>,
}

#[derive(Serialize, Deserialize)]
pub struct ToolSummary {
    pub name: String,
    pub description: String,
}

impl ToolSummary {
    /// The first sentence of its description.
    pub fn gist(&self) -> &str {
        let sentences = self.description.trim_start().split_inclusive(". ");
        sentences
            .flat_map(str::lines)
            .next()
            .unwrap_or_default()
            .trim()
    }
}

impl Setup {
    /// A person's tier, or what to tell them if they have none.
    pub fn tier_of(&self, person: &Person) -> Result<&Tier, String> {
        match person.standing {
            Standing::Operator | Standing::Routine => self.tiers.chosen(person.tier.as_deref()),
            _ => self
                .tiers
                .of(person)
                .ok_or_else(|| endings::no_tier(person, self)),
        }
    }

    /// A surface's groups that grant anything.
    pub fn groups(&self, surface: &str) -> Vec<&str> {
        let approvers = self.policy.approvers().filter(|name| is_group(name));
        let mut groups: Vec<&str> = self.tiers.groups().chain(approvers).collect();
        groups.retain(|group| group.split(':').next() == Some(surface));
        groups.sort_unstable();
        groups.dedup();
        groups
    }

    /// What the model is offered for this tier, or else for the highest.
    pub async fn tools_of(&self, tier: Option<&str>) -> Result<Vec<ToolSummary>, String> {
        let summary = |spec: &ToolSpec| ToolSummary {
            name: spec.name.clone(),
            description: spec.description.clone(),
        };
        let tier = self.tiers.chosen(tier)?;
        self.mcp.settle(tier).await;
        let (declared, listed) = (self.offers.of(&tier.name), self.mcp_tools(tier));
        Ok(declared.tools.iter().chain(&listed).map(summary).collect())
    }

    /// What the gate would say to a call, as far as the config alone can tell. It runs nothing.
    pub fn explain(&self, tool: &str, arguments: &Value, circumstances: Circumstances) -> Verdict {
        let refusal = |reason: String| Verdict::without_rule(Decision::Deny, reason);
        let Some(found) = self.tool(tool) else {
            let help = did_you_mean(tool, self.tools.keys());
            return refusal(format!("No tool named `{tool}` is on; {help}"));
        };
        let tier = &circumstances.tier;
        if !self.tiers.get(tier).is_some_and(|tier| tier.has_tool(tool)) {
            return refusal(format!("The tier `{tier}` does not have the tool `{tool}`"));
        }
        let circumstances = Circumstances {
            named_addresses: self.named_addresses.clone(),
            ..circumstances
        };
        match found.outline(arguments) {
            Ok(action) => self.policy.decide(&action, &circumstances),
            Err(error) => refusal(error.to_string()),
        }
    }

    /// The commit as people quote it.
    pub fn short_commit(&self) -> &str {
        short_commit(&self.commit)
    }
}
