//! The `github` section: which repositories there are, who may see them, and the tools for them.

mod activity;
mod conversation;
mod issues;
mod operation;
mod pulls;
mod settings;
mod writing;

use std::collections::HashSet;
use std::sync::Arc;

pub use conversation::{Conversation, Said};
pub(super) use operation::{Operation, Place, tool};
pub use settings::GithubSettings;

use super::shell::Workspaces;
use super::{Toolbox, code};
use crate::clients::github::{GithubClient, RepositoryClient};
use crate::policy::Tiers;
use crate::protocol::{CallContext, Reach};
use crate::source::{Node, Problems, did_you_mean};

/// Begins the ids of people, places and threads on GitHub.
pub const PREFIX: &str = "github:";

pub struct Github {
    pub settings: GithubSettings,
    /// Each with the tiers that may see it, where the config says.
    repositories: Vec<(RepositoryClient, Option<HashSet<String>>)>,
    pub(super) workspaces: Arc<Workspaces>,
}

impl Github {
    /// `node` is the section. It gives each tier its form for public places.
    pub fn compile(
        settings: GithubSettings,
        node: &Node,
        tiers: &mut Tiers,
        problems: &mut Problems,
    ) -> Option<Arc<Self>> {
        check_repositories(&settings, node.at("repositories"), tiers, problems);
        let Some(credential) = settings.credential() else {
            let problem = node.error("GitHub needs one credential");
            problems.push(problem.help("give `token`, or else `app_id` and `private_key`"));
            return None;
        };
        let client = GithubClient::new(&settings.api_url, credential);
        let repositories = settings.repositories.iter().map(|listed| {
            let seers = listed.tiers.as_ref().map(|names| {
                let all = tiers.iter();
                let seers = all.filter(|tier| names.iter().any(|name| tier.includes(name)));
                seers.map(|tier| tier.name.clone()).collect()
            });
            (client.repository(&listed.repository), seers)
        });
        let github = Arc::new(Self {
            repositories: repositories.collect(),
            workspaces: Arc::new(Workspaces::for_files(code::WORKSPACE, settings.keep.0)),
            settings,
        });
        let own = github.tools().into_iter();
        let own = own.map(|tool| tool.spec().name.clone());
        tiers.limit_in_public(own.chain(github.settings.public_tools.iter().cloned()));
        Some(github)
    }

    pub fn add_tools(
        self: &Arc<Self>,
        toolbox: &mut Toolbox,
        node: &Node,
        problems: &mut Problems,
    ) {
        for tool in self.tools() {
            let name = tool.spec().name.clone();
            if toolbox.tools.insert(name.clone(), tool).is_some() {
                let problem = node.error(format!("GitHub has a tool named `{name}` too"));
                problems.push(problem.help("rename the entry of `tools`"));
            }
        }
    }

    pub fn tools(self: &Arc<Self>) -> Vec<Arc<dyn crate::protocol::Tool>> {
        let mut tools = vec![
            tool::<issues::Search>(self),
            tool::<issues::Read>(self),
            tool::<issues::Create>(self),
            tool::<issues::AddComment>(self),
            tool::<activity::Diff>(self),
            tool::<activity::Checks>(self),
            tool::<activity::Commits>(self),
            tool::<activity::Releases>(self),
            tool::<pulls::Open>(self),
            tool::<pulls::Commit>(self),
        ];
        tools.extend(code::tools(self));
        tools
    }

    pub fn repositories(&self) -> impl Iterator<Item = &RepositoryClient> {
        self.repositories.iter().map(|(repository, _)| repository)
    }

    /// Nothing unless the config lists it.
    pub fn repository(&self, name: &str) -> Option<&RepositoryClient> {
        let mut all = self.repositories();
        all.find(|repository| repository.name.as_str().eq_ignore_ascii_case(name))
    }

    /// Those of the asker's tier. In a public repository, that one alone.
    fn visible(&self, context: &CallContext) -> Vec<&RepositoryClient> {
        let is_public = context.clearance.audience.reach == Reach::Outside;
        let only = asked_in(context).filter(|_| is_public);
        let all = self.repositories_of(Tiers::base_name(&context.clearance.tier));
        all.filter(|it| only.is_none_or(|name| name == it.name.as_str()))
            .collect()
    }

    pub fn repositories_of(&self, tier: &str) -> impl Iterator<Item = &RepositoryClient> {
        let all = self.repositories.iter();
        all.filter(move |(_, seers)| seers.as_ref().is_none_or(|seers| seers.contains(tier)))
            .map(|(repository, _)| repository)
    }
}

/// The repository where a turn was asked for, if it was on GitHub.
fn asked_in(context: &CallContext) -> Option<&str> {
    context.clearance.audience.place.strip_prefix(PREFIX)
}

fn check_repositories(
    settings: &GithubSettings,
    node: &Node,
    tiers: &Tiers,
    problems: &mut Problems,
) {
    if settings.repositories.is_empty() {
        let problem = node.error("GitHub has no repository");
        problems.push(problem.help("write `repositories: [{repository: OWNER/NAME}]`"));
    }
    let mut seen = HashSet::new();
    for (listed, entry) in settings.repositories.iter().zip(node.items()) {
        let written = entry.at("repository").as_str().unwrap_or_default();
        if !seen.insert(&listed.repository) && !crate::source::is_placeholder(written) {
            problems.push(entry.error(format!("`{written}` is listed twice")));
        }
        let named = listed.tiers.iter().flatten();
        for name in named.filter(|name| tiers.get(name).is_none()) {
            let problem = entry.at("tiers").item(name);
            let problem = problem.error(format!("no tier is named `{name}`"));
            problems.push(problem.help(did_you_mean(name, tiers.names())));
        }
    }
}
