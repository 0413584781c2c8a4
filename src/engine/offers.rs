//! What the model is told before any question: the system prompt and the tools of each tier.

use std::collections::HashMap;
use std::sync::Arc;

use super::prompts::Wording;
use super::{Prompts, Routines, paging};
use crate::policy::Tiers;
use crate::protocol::ToolSpec;
use crate::source::{Diagnostic, Masker, Problems};
use crate::tools::Toolbox;

/// The start of every model request of one tier.
#[derive(Default)]
pub struct Offer {
    pub system: String,
    pub tools: Vec<ToolSpec>,
    /// About how many bytes both take.
    pub size: usize,
    /// An MCP server wrote some of it.
    pub third_party: bool,
}

pub struct Offers(HashMap<String, Arc<Offer>>);

impl Offers {
    pub fn compile(
        tiers: &Tiers,
        toolbox: &Toolbox,
        routines: &Routines,
        prompts: &Prompts,
        masker: &Masker,
        problems: &mut Problems,
    ) -> Self {
        let mut specs: Vec<ToolSpec> = toolbox
            .tools
            .values()
            .map(|tool| tool.spec().clone())
            .collect();
        specs.push(paging::spec());
        for spec in &mut specs {
            problems.extend(reword(spec, prompts, masker).err());
        }
        let mut offers = HashMap::new();
        for tier in tiers.with_public_forms() {
            let mut tools = specs.clone();
            tools.retain(|spec| spec.name == paging::NAME || tier.has_tool(&spec.name));
            let commands = routines
                .commands
                .values()
                .filter(|command| command.is_for(tier));
            for mut spec in commands.filter_map(|command| command.spec.clone()) {
                problems.extend(reword(&mut spec, prompts, masker).err());
                tools.push(spec);
            }
            let system = prompts.try_render(&Wording::System {
                tier: &tier.name,
                tools: &tools
                    .iter()
                    .map(|spec| spec.name.as_str())
                    .collect::<Vec<_>>(),
                skills: &toolbox.skills,
                runbooks: &toolbox.runbooks.names(),
            });
            let mut system = system
                .map_err(|problem| problems.push(problem))
                .unwrap_or_default();
            masker.mask_in_place(&mut system);
            let size = system.len() + serde_json::json!(tools).to_string().len();
            offers.insert(
                tier.name.clone(),
                Arc::new(Offer {
                    system,
                    tools,
                    size,
                    third_party: false,
                }),
            );
        }
        Self(offers)
    }

    pub fn of(&self, tier: &str) -> Arc<Offer> {
        self.0.get(tier).cloned().unwrap_or_default()
    }
}

/// Gives a tool the team's description of it, and masks it whether or not that fails.
pub(super) fn reword(
    spec: &mut ToolSpec,
    prompts: &Prompts,
    masker: &Masker,
) -> Result<(), Diagnostic> {
    let own = prompts.tool_description(&spec.name).transpose();
    if let Ok(Some(description)) = &own {
        spec.description.clone_from(description);
    }
    masker.mask_in_place(&mut spec.description);
    masker.mask_json(&mut spec.parameters);
    own.map(drop)
}
