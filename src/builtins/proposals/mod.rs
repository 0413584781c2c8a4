//! The tools that draft a change to the config. None of them changes what is live.

mod drafts;
mod following;
mod submitting;
mod yaml;

use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

pub use following::tell_those_that_are_live;

use super::{Appliance, Handle, running};
use crate::gitops::Place;
use crate::protocol::{Action, CallContext, Effect, Output, Reach, Tool, ToolError, ToolSpec};
use crate::source::FileTree;
use crate::store::Revision;
use crate::tools::hosts::{NewHost, onboard};
use crate::tools::{CONFIG_PROPOSE, parse_arguments, spec_for};
use drafts::{Draft, Edits, Host, Removal};

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Read,
    Propose,
    Upsert,
    Remove,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Reading {
    path: Option<String>,
}

struct ConfigTool {
    kind: Kind,
    spec: ToolSpec,
    app: Handle,
}

pub fn tools(app: &Handle) -> Vec<Arc<dyn Tool>> {
    let propose = "Open a pull request on your config or runbooks. Read a similar file first.";
    let specs = [
        (
            Kind::Read,
            spec_for::<Reading>(
                "config_read",
                "Read a file of your own config, or list them.",
            ),
        ),
        (Kind::Propose, spec_for::<Edits>(CONFIG_PROPOSE, propose)),
        (
            Kind::Upsert,
            spec_for::<Host>(
                "hosts_upsert",
                "Propose adding or changing an inventory host.",
            ),
        ),
        (
            Kind::Remove,
            spec_for::<Removal>("hosts_remove", "Propose removing an inventory host."),
        ),
    ];
    let tool = |(kind, spec)| {
        Arc::new(ConfigTool {
            kind,
            spec,
            app: app.clone(),
        }) as _
    };
    specs.map(tool).into()
}

#[async_trait]
impl Tool for ConfigTool {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn outline(&self, arguments: &Value) -> Result<Action, ToolError> {
        let effect = match self.kind {
            Kind::Read => parse_arguments::<Reading>(arguments).map(|_| Effect::Read),
            Kind::Propose => parse_arguments::<Edits>(arguments).map(|_| Effect::Write),
            Kind::Upsert => parse_arguments::<Host>(arguments).map(|_| Effect::Write),
            Kind::Remove => parse_arguments::<Removal>(arguments).map(|_| Effect::Write),
        };
        let mut action = Action::new(&self.spec.name, effect?, arguments);
        action
            .addresses
            .extend(arguments["address"].as_str().map(str::to_owned));
        Ok(action)
    }

    async fn prepare(&self, arguments: &Value, context: &CallContext) -> Result<Action, ToolError> {
        let (mut action, app) = (self.outline(arguments)?, running(&self.app)?);
        if self.kind != Kind::Read {
            let live = live_revision(&*app)?;
            let draft = self.draft(arguments, &live.tree)?;
            let plan = submitting::plan_of(&draft, live, app.syncer().inputs.clone()).await?;
            let warning = if plan.widens() {
                "\nOnce merged, this would let someone do more than now."
            } else {
                ""
            };
            action.preview = Some(format!(
                "Propose: {}{warning}\n{}\n{}",
                draft.title,
                draft.reason,
                draft.patch()?
            ));
            let is_pushed = matches!(app.syncer().origin.place, Place::Git(_));
            let reach = context.clearance.audience.reach;
            let is_confidential = matches!(reach, Reach::Private | Reach::Unknown);
            action.publishes = is_pushed && (is_confidential || !is_known_private(&*app).await);
        }
        Ok(action)
    }

    async fn run(
        &self,
        action: &Action,
        context: &CallContext,
        output: &mut dyn Output,
    ) -> Result<(), ToolError> {
        let app = running(&self.app)?;
        let live = live_revision(&*app)?;
        let draft = match self.kind {
            Kind::Read => {
                output
                    .write(read(&live.tree, parse_arguments(&action.arguments)?)?.as_bytes())
                    .await;
                return Ok(());
            }
            Kind::Upsert => {
                with_host_key(&*app, parse_arguments(&action.arguments)?, &live.tree).await?
            }
            Kind::Propose | Kind::Remove => self.draft(&action.arguments, &live.tree)?,
        };
        let (notes, plan) = (
            draft.reason.clone(),
            submitting::plan_of(&draft, live, app.syncer().inputs.clone()).await?,
        );
        output
            .write(
                submitting::submit(&*app, context, draft, plan)
                    .await?
                    .as_bytes(),
            )
            .await;
        if self.kind == Kind::Upsert {
            output.write(format!("\n\n{notes}").as_bytes()).await;
        }
        Ok(())
    }

    fn returns_own_text(&self) -> bool {
        self.kind == Kind::Read
    }
}

impl ConfigTool {
    fn draft(&self, arguments: &Value, tree: &FileTree) -> Result<Draft, ToolError> {
        match self.kind {
            Kind::Upsert => parse_arguments::<Host>(arguments)?.draft(tree),
            Kind::Remove => parse_arguments::<Removal>(arguments)?.draft(tree),
            Kind::Propose | Kind::Read => parse_arguments::<Edits>(arguments)?.draft(tree),
        }
    }
}

async fn is_known_private(app: &dyn Appliance) -> bool {
    match &app.syncer().access().github {
        Some(github) => github.facts().await.is_ok_and(|facts| facts.private),
        None => false,
    }
}

fn live_revision(app: &dyn Appliance) -> Result<Revision, ToolError> {
    app.engine()
        .store()
        .applied_revision()
        .map_err(ToolError::failed)
}

fn read(tree: &FileTree, Reading { path }: Reading) -> Result<String, ToolError> {
    match path.filter(|path| !path.is_empty()) {
        Some(path) => {
            drafts::text_of(tree, &path)?.ok_or_else(|| ToolError::failed("There is no such file."))
        }
        None => Ok(tree.files().map(|(path, _)| format!("{path}\n")).collect()),
    }
}

/// A host with no pinned key is asked for one, now that the call has been let through.
async fn with_host_key(
    app: &dyn Appliance,
    mut host: Host,
    tree: &FileTree,
) -> Result<Draft, ToolError> {
    let written = drafts::written_host(tree, &host.id)?;
    let (None, Some(address), true) =
        (&host.host_key, &host.address, written["host_key"].is_null())
    else {
        return host.draft(tree);
    };
    let port = host
        .port
        .map(u64::from)
        .or(written["port"].as_u64())
        .unwrap_or(22);
    let new = NewHost {
        id: host.id.clone(),
        destination: format!("[{address}]:{port}"),
        jump: host
            .jump
            .clone()
            .or(written["jump"].as_str().map(str::to_owned)),
        ..NewHost::default()
    };
    let reason = match onboard(&app.snapshot().inventory, app.state(), &new).await {
        Ok(found) => {
            host.host_key = Some(found.host_key);
            let (file, fingerprint, own) = (found.key_file, found.fingerprint, found.public_key);
            format!(
                "Before merging, check that `ssh-keygen -lf {file}` on the host prints `{fingerprint}`, and add this to its user's `authorized_keys`:\n\n`{}`",
                own.trim()
            )
        }
        Err(cause) => format!(
            "It has no `host_key`, so Ishu will not connect to it yet: {}",
            crate::render::markdown_code(&cause)
        ),
    };
    Ok(Draft {
        reason,
        ..host.draft(tree)?
    })
}
