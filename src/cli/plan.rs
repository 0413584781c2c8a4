//! `ishu plan`

use anyhow::{Context, anyhow};

use super::{Format, Global, Outcome, output};
use crate::app::{Query, query};
use crate::gitops::BootError;
use crate::gitops::plan::{Plan, read_side};
use crate::store::AuditRecord;

/// How many of the newest audit records are replayed.
const MOST_RECORDS: usize = 20_000;

#[derive(clap::Args)]
pub struct Arguments {
    /// The config before: a git revision, such as main, or a directory
    base: String,
    /// The config after [default: the config as it stands]
    head: Option<String>,
    /// Exit with 1 if the plan does this
    #[arg(long, value_name = "EFFECT")]
    fail_on: Option<Failure>,
    #[command(flatten)]
    format: Format,
    /// Print Markdown, for a pull request
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Failure {
    /// It widens rights, or cannot be proved not to
    Widen,
}

pub async fn run(global: &Global, mut arguments: Arguments) -> Outcome {
    // As git writes a range.
    let range = arguments.base.clone();
    if let Some((base, head)) = range.split_once("..")
        && arguments.head.is_none()
        && !std::path::Path::new(&range).exists()
        && ![base, head]
            .iter()
            .any(|side| side.is_empty() || side.starts_with('.'))
    {
        (arguments.base, arguments.head) = (base.to_owned(), Some(head.to_owned()));
    }
    if let Some((_, head)) = range.split_once("...") {
        arguments.head.get_or_insert(head.to_owned());
    }
    let (origin, folder) = (global.origin(Default::default()), global.folder());
    let (config, limits) = (folder.as_deref(), origin.limits);
    let base = read_side(&arguments.base, config, limits).map_err(|cause| anyhow!(cause))?;
    let head = match &arguments.head {
        Some(name) => read_side(name, config, limits),
        None => {
            config.context("`--config` is a URL, and a plan needs a clone")?;
            origin.read(&Default::default())
        }
    };
    let head = head.map_err(|cause| anyhow!(cause))?;
    let inputs = global.bare_inputs();
    let audit = audit(global).await;
    let plan = Plan::replaying(&base, &head, &inputs, &audit).map_err(BootError::Rejected)?;
    if arguments.format.json {
        output::json(&plan)?;
    } else if arguments.markdown {
        output::print(&plan.markdown());
    } else {
        output::line(plan.to_string());
    }
    Ok(arguments.fail_on.is_none() || !plan.widens())
}

/// The plan stands without it.
async fn audit(global: &Global) -> Vec<AuditRecord> {
    let records = query(&global.state(), Query::Audit(Box::default(), MOST_RECORDS)).await;
    records.unwrap_or_else(|error| {
        output::aside(format!("warning: the audit log is not replayed: {error:#}"));
        Vec::new()
    })
}
