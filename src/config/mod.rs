//! Turns a tree of bytes into one checked Snapshot, or into all of its problems at once.
//!
//! It runs nothing and opens no connection. Each part compiles its own settings, and this
//! module only assembles them.

mod agreement;
mod backup;
mod document;
mod routines;
mod schema;
mod settings;
#[cfg(test)]
mod tests;

use std::sync::Arc;

pub use backup::{BackupSettings, Export};
pub use schema::json_schema;

use crate::engine::{Offers, Prompts, Setup, Surroundings};
use crate::model::Chain;
use crate::policy::{Known, Policy, Tiers};
use crate::protocol::Tool;
use crate::source::{Diagnostic, FileTree, Masker, Node, Off, Problems, Variables, did_you_mean};
use crate::store::Revision;
use crate::surfaces::alerts::Alerts;
use crate::surfaces::schedule::Schedules;
use crate::surfaces::slack::SlackSettings;
use crate::tools::github::Github;
use crate::tools::hosts::Inventory;
use crate::tools::mcp::Mcp;
use crate::tools::{Materials, SandboxProbe, Toolbox};
use document::Document;
use settings::{GitSettings, Settings};

/// One commit's whole behaviour. It never changes, and is swapped whole.
pub struct Snapshot {
    pub setup: Arc<Setup>,
    pub git: GitSettings,
    pub slack: Option<SlackSettings>,
    pub github: Option<Arc<Github>>,
    pub schedules: Arc<Schedules>,
    pub alerts: Option<Arc<Alerts>>,
    pub backup: Option<BackupSettings>,
    pub inventory: Inventory,
    /// The optional entries that were left out.
    pub off: Vec<Off>,
    pub warnings: Vec<Diagnostic>,
}

/// What a Snapshot depends on besides its files.
#[derive(Clone, Default)]
pub struct Inputs {
    pub profile: Option<String>,
    pub variables: Variables,
    /// The names of Ishu's own commands, which tiers may list.
    pub commands: Vec<&'static str>,
    /// They need the running program, so they are made above this module.
    pub proposal_tools: Vec<Arc<dyn Tool>>,
    pub memory_tool: Option<Arc<dyn Tool>>,
    /// So do these, which are on with Slack.
    pub slack_tools: Vec<Arc<dyn Tool>>,
    /// Without it, the sandbox counts as working.
    pub sandbox: Option<SandboxProbe>,
}

impl Inputs {
    /// For commands that need no variable, and give the same result on any machine.
    pub fn offline(self) -> Self {
        Self {
            variables: self.variables.offline(),
            sandbox: None,
            ..self
        }
    }
}

impl Snapshot {
    pub fn lack_of_surface(&self) -> Option<&'static str> {
        (self.slack.is_none() && self.github.is_none())
            .then_some("neither Slack nor GitHub is on; set their variables, or put them in `.env`")
    }

    pub fn compile(revision: &Revision, inputs: &Inputs) -> Result<Self, Vec<Diagnostic>> {
        let mut problems = Problems::default();
        problems.extend(revision.problems.iter().cloned());
        let mut masker = Arc::default();
        let document = Document::read(&revision.tree, &mut problems);
        let snapshot = assemble(
            revision,
            document.as_ref(),
            inputs,
            &mut masker,
            &mut problems,
        );
        let is_sound = !problems.has_errors();
        let mut found = problems.into_sorted();
        // With no settings, every name would be unknown.
        if document.is_none() {
            found.retain(|problem| !problem.message.contains(" is named `"));
        }
        // A message may quote a value that came from a variable.
        for problem in &mut found {
            let texts = problem.help.iter_mut().chain([&mut problem.message]);
            texts.for_each(|text| masker.mask_in_place(text));
        }
        match snapshot {
            Some(snapshot) if is_sound => Ok(Self {
                warnings: found,
                ..snapshot
            }),
            _ => Err(found),
        }
    }
}

/// Every problem of the chosen profile or, with none chosen, of the base and of each profile.
pub fn check(revision: &Revision, inputs: &Inputs) -> Vec<Diagnostic> {
    let mut profiles = vec![inputs.profile.clone()];
    if inputs.profile.is_none() {
        profiles.extend(profile_names(&revision.tree).into_iter().map(Some));
    }
    let mut problems = Problems::default();
    for profile in profiles {
        let inputs = Inputs {
            profile,
            ..inputs.clone()
        };
        let compiled = Snapshot::compile(revision, &inputs.offline());
        problems.extend(compiled.map_or_else(|found| found, |snapshot| snapshot.warnings));
    }
    problems.into_sorted()
}

/// The settings of every file as one tree, with a profile applied and no variable expanded.
pub fn written_settings(tree: &FileTree, profile: Option<&str>) -> serde_json::Value {
    let problems = &mut Problems::default();
    let root = Document::read(tree, problems).map(|it| it.with_profile(profile, problems));
    let settings = root.and_then(|root| root.decode(problems));
    settings.unwrap_or_default()
}

pub fn profile_names(tree: &FileTree) -> Vec<String> {
    let document = Document::read(tree, &mut Problems::default());
    let names = document.iter().flat_map(Document::profile_names);
    names.map(str::to_owned).collect()
}

/// Goes on past problems wherever it can, so that one run finds them all.
fn assemble(
    revision: &Revision,
    document: Option<&Document>,
    inputs: &Inputs,
    masker: &mut Arc<Masker>,
    problems: &mut Problems,
) -> Option<Snapshot> {
    let (tree, profile) = (&revision.tree, inputs.profile.as_deref());
    let (mut root, removed_policies) = match document {
        Some(document) => (
            document.with_profile(profile, problems),
            document.removed_policies(profile, tree, problems),
        ),
        // The other files are still worth checking.
        None => (Node::empty(document::FILE), Vec::new()),
    };
    let mut expansion = root.expand(&inputs.variables, problems);
    routines::leave_out_dependants(&mut root, &mut expansion.off);
    *masker = Arc::new(Masker::new(&expansion.secrets));
    let settings: Settings = root.decode(problems)?;

    let mut tiers = Tiers::compile(settings.tiers, root.at("tiers"), problems);
    let github = settings
        .github
        .and_then(|section| Github::compile(section, root.at("github"), &mut tiers, problems));
    let approvals = settings
        .approvals
        .compile(&tiers, root.at("approvals"), problems);
    let inventory = Inventory::compile(settings.hosts, root.at("hosts"), problems);
    let backup = settings
        .backup
        .map(|section| section.compile(root.at("backup"), &inputs.variables, problems));
    let materials = Materials {
        tree,
        tiers: &tiers,
        inventory: &inventory,
        sandbox: inputs.sandbox,
        variables: &inputs.variables,
        domains: &settings.domains,
        template_fuel: settings.limits.template_fuel,
    };
    let mut toolbox = Toolbox::compile(root.get("tools"), &settings.runbooks, &materials, problems);
    if let Some(slack) = &settings.slack {
        slack.check(root.at("slack"), problems);
    }
    let own_tools = [
        (settings.git.proposals, inputs.proposal_tools.as_slice()),
        (settings.memory.enabled, inputs.memory_tool.as_slice()),
        (settings.slack.is_some(), inputs.slack_tools.as_slice()),
    ];
    let own_tools = own_tools.into_iter().filter(|(is_on, _)| *is_on);
    for tool in own_tools.flat_map(|(_, tools)| tools) {
        toolbox
            .tools
            .entry(tool.spec().name.clone())
            .or_insert_with(|| tool.clone());
    }
    if let Some(github) = &github {
        github.add_tools(&mut toolbox, root.at("github"), problems);
    }
    let mcp = Mcp::compile(
        settings.mcp,
        root.at("mcp"),
        &materials,
        &mut toolbox,
        problems,
    );
    let known = Known {
        tiers: tiers.names(),
        default_approvers: approvals.approvers().to_vec(),
        hosts: inventory.targets(),
    };
    let prompts = Prompts::compile(tree, &settings.limits, problems);
    let off = [expansion.off, std::mem::take(&mut toolbox.off)].concat();
    let names = || {
        toolbox
            .tools
            .keys()
            .map(String::as_str)
            .chain(inputs.commands.iter().copied())
    };
    let is_taken = |name: &str| names().any(|known| known == name);
    // The runbooks stay when a profile takes away the tools that their steps name.
    let has_lost_tools = profile.is_some() && root.get("tools").is_none();
    let check_tool = |name: &str| match is_taken(name)
        || has_lost_tools
        || mcp.tool(name).is_some()
        || agreement::is_source_off(&off, name)
    {
        true => Ok(()),
        false => Err(did_you_mean(name, names())),
    };
    let around = Surroundings {
        tree,
        tiers: &tiers,
        check_tool: &check_tool,
        fuel: settings.limits.template_fuel,
    };
    let routines::Assembled {
        mut routines,
        schedules,
        alerts,
    } = routines::assemble(&root, settings.alerts, &around, &is_taken, problems);
    for (domain, node) in settings.domains.iter().zip(root.at("domains").items()) {
        if domain.contains("://") {
            let help = "write only the host, such as `example.com`";
            problems.push(node.error("this is an address, not a domain").help(help));
        }
    }
    routines.hosts = known.hosts.iter().map(|host| host.id.clone()).collect();
    routines.domains = settings
        .domains
        .iter()
        .filter(|domain| !domain.contains('*'))
        .cloned()
        .collect();
    let setup = Setup {
        commit: revision.commit.clone(),
        offers: Offers::compile(&tiers, &toolbox, &routines, &prompts, masker, problems),
        policy: Policy::compile(tree, &removed_policies, &known, problems),
        tiers,
        approvals,
        named_addresses: [
            settings.domains,
            inventory.addresses(),
            routines.addresses(),
        ]
        .concat(),
        routines,
        tools: toolbox.tools,
        mcp,
        runbooks: toolbox.runbooks,
        models: Chain::new(settings.models.main),
        small_models: Chain::new(settings.models.small),
        prompts,
        limits: settings.limits,
        memory: settings.memory,
        retention: settings.retention,
        web: settings.web,
        masker: masker.clone(),
    };
    let snapshot = Snapshot {
        setup: Arc::new(setup),
        git: settings.git,
        backup,
        slack: settings.slack,
        github,
        schedules,
        alerts,
        inventory,
        off,
        warnings: Vec::new(),
    };
    snapshot.check_tier_tools(root.at("tiers"), &inputs.commands, problems);
    snapshot.run_policy_tests(problems);
    Some(snapshot)
}
