//! Hands a checked draft over: as a pull request, a branch or a patch.

use super::drafts::Draft;
use super::following::Proposal;
use crate::builtins::Appliance;
use crate::clients::github::{GithubError, NewPull};
use crate::config::{self, Inputs};
use crate::gitops::plan::Plan;
use crate::gitops::{NewBranch, Place};
use crate::protocol::{CallContext, ToolError, digest};
use crate::render::{github_markdown, markdown_code};
use crate::source::{Diagnostic, Severity};
use crate::store::Revision;

/// Fails unless the config would pass `ishu check`.
pub async fn plan_of(draft: &Draft, live: Revision, inputs: Inputs) -> Result<Plan, ToolError> {
    let head = Revision {
        commit: "proposed".to_owned(),
        tree: draft.applied_to(&live.tree),
        problems: Vec::new(),
    };
    let planned = tokio::task::spawn_blocking(move || {
        let mut errors = config::check(
            &head,
            &Inputs {
                profile: None,
                ..inputs.clone()
            },
        );
        errors.retain(|problem| problem.severity == Severity::Error);
        if errors.is_empty() {
            Plan::between(&live, &head, &inputs)
        } else {
            Err(errors)
        }
    });
    planned
        .await
        .map_err(ToolError::failed)?
        .map_err(|problems| {
            let problems: Vec<String> = problems.iter().map(Diagnostic::to_string).collect();
            ToolError::Failed(format!(
                "Nothing was proposed, since the config would not pass its check:\n{}",
                problems.join("\n")
            ))
        })
}

pub async fn submit(
    app: &dyn Appliance,
    context: &CallContext,
    draft: Draft,
    plan: Plan,
) -> Result<String, ToolError> {
    let patch = draft.patch()?;
    // The same change to the same commit gets the same branch, so a second try finds the first.
    let live = app.engine().setup().commit.clone();
    let branch = format!("ishu/config-{}", digest([&patch, &live]).split_off(54));
    let key = format!("{branch} {}", context.thread.0);
    let mut proposal = Proposal::of(&draft, &context.reply_to);
    remember(app, &key, &proposal).await?;
    let Place::Git(remote) = app.syncer().origin.place.clone() else {
        return Ok(format!(
            "The config is a plain folder. Apply this there with `git apply` or `patch -p1`:\n{}\n{}",
            markdown_code(&patch),
            plan.summary()
        ));
    };
    let access = app
        .syncer()
        .access()
        .ready()
        .await
        .map_err(ToolError::Failed)?;
    let asker = format!(
        "{} ({})",
        context.sender_name.replace(char::is_control, " "),
        context.sender
    );
    let new = NewBranch {
        name: branch.clone(),
        message: format!("{}\n\nProposed by {asker}.\n", draft.title),
        changes: draft.changes,
    };
    let github = access.github.clone();
    let pushed = tokio::task::spawn_blocking(move || remote.push(&access, &new))
        .await
        .map_err(ToolError::failed)?;
    let base = pushed.map_err(|cause| {
        ToolError::Failed(format!(
            "Cannot push the branch: {cause}. This is the change:\n{}",
            markdown_code(&patch)
        ))
    })?;
    let Some(github) = github else {
        return Ok(format!(
            "Pushed the branch `{branch}`. It goes live once it is merged into `{base}`.\n\n{}",
            plan.summary()
        ));
    };
    let (reason, details) = (github_markdown(&draft.reason), plan.markdown());
    let pull = NewPull {
        title: &draft.title,
        body: &format!(
            "Proposed through Ishu by {}.\n\n{details}\n\n{reason}",
            markdown_code(&asker)
        ),
        head: &branch,
        base: &base,
        draft: false,
    };
    let pull = github.open_pull(&pull).await.map_err(|error| match error {
        GithubError::Unknown(cause) => ToolError::Unknown(format!("{cause}.")),
        certain => ToolError::Failed(format!(
            "Pushed the branch `{branch}`, but cannot open its pull request: {certain}."
        )),
    })?;
    if pull.state != "open" {
        return Err(ToolError::Failed(format!(
            "This very change was proposed before, and is closed: {}",
            pull.html_url
        )));
    }
    proposal.pull = Some(pull.number);
    remember(app, &key, &proposal).await?;
    Ok(format!(
        "Opened {}. It goes live once it is merged, and I will say so here.\n\n{}",
        pull.html_url,
        plan.summary()
    ))
}

async fn remember(app: &dyn Appliance, key: &str, proposal: &Proposal) -> Result<(), ToolError> {
    let (key, proposal) = (key.to_owned(), proposal.clone());
    let stored = app
        .engine()
        .transact(move |ledger| ledger.put(&key, &proposal));
    stored.await.map_err(ToolError::failed)
}
