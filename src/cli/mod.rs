//! The command line. Exit status: 0 success, 1 problems found or work failed, 2 wrong usage.

mod admin;
mod approvals;
mod ask;
mod audit;
mod backup;
mod chat;
mod check;
mod conversation;
mod doctor;
mod github;
mod hosts;
mod init;
mod options;
mod output;
mod plan;
mod policy;
mod reload;
mod render;
mod schedules;
mod slack;
mod status;
mod threads;
mod tools;
mod trace;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use tracing::level_filters::LevelFilter;

use crate::app::{self, logging};
use crate::gitops::BootError;
use options::Global;

/// An ops teammate in Slack and GitHub whose whole behaviour is a git repository.
#[derive(Parser)]
#[command(name = "ishu", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    global: Global,
}

#[derive(Subcommand)]
enum Command {
    /// Connect to Slack and GitHub, follow the config, and answer until stopped
    Run {
        /// Where the admin pages, metrics, health checks and webhooks are served. Port 0 picks one
        #[arg(
            long,
            env = "ISHU_LISTEN",
            default_value = "127.0.0.1:3000",
            value_name = "ADDR",
            value_parser = on_loopback_if_bare
        )]
        listen: String,
    },
    /// Ask one question, or give a command such as /help
    Ask(ask::Arguments),
    /// Talk in the terminal
    Chat(chat::Arguments),
    /// Write a starter config repository
    Init(init::Arguments),
    /// Validate the config and run its policy tests. Needs no secret
    Check(check::Arguments),
    /// Show what a change to the config does, with new rights first. Needs no secret
    Plan(plan::Arguments),
    /// Try every configured service, and say how to mend each failure
    Doctor(Format),
    /// Show the applied and attempted commits, and each part's health
    Status(Format),
    /// Pull the config now, and read secret files again
    Reload(Format),
    /// List the tools that are on, or call one
    Tools(tools::Arguments),
    /// Show when each schedule runs next. Needs no secret
    Schedules(schedules::Arguments),
    /// Show the Slack messages that a Markdown file becomes. Needs no config
    Render(render::Arguments),
    /// Look into the command policies
    #[command(subcommand)]
    Policy(policy::Command),
    /// Bring machines into the inventory
    #[command(subcommand)]
    Hosts(hosts::Command),
    /// List, approve or deny what waits for approval
    Approvals(approvals::Arguments),
    /// Show decisions, approvals and config switches
    Audit(audit::Arguments),
    /// List the latest threads
    Threads(threads::Arguments),
    /// Show what happened in a turn or a thread, step by step
    Trace(trace::Arguments),
    /// Sign in to the admin pages
    #[command(subcommand)]
    Admin(admin::Command),
    /// Copy the store, whether or not Ishu is running
    Backup(backup::Backup),
    /// Put a backup in the store's place. Stop Ishu first
    Restore(backup::Restore),
    /// Set up the Slack app
    #[command(subcommand)]
    Slack(slack::Command),
    /// Run inside GitHub Actions
    #[command(subcommand)]
    Github(github::Command),
    /// Print the JSON Schema of ishu.yaml
    Schema,
    /// Print the completions for a shell
    Completions { shell: clap_complete::Shell },
}

#[derive(Clone, Copy, clap::Args)]
struct Format {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

fn on_loopback_if_bare(typed: &str) -> Result<String, !> {
    let port = typed.parse::<u16>();
    Ok(port.map_or(typed.to_owned(), |port| format!("127.0.0.1:{port}")))
}

/// Whether all was well. An error is for when the work could not be done at all.
type Outcome = anyhow::Result<bool>;

pub fn main() -> ExitCode {
    let cli = Cli::parse();
    let usual = match cli.command {
        Command::Run { .. } => LevelFilter::INFO,
        _ => LevelFilter::WARN,
    };
    let logs_json = match logging::start(&std::env::var("ISHU_LOG").unwrap_or_default(), usual) {
        Ok(is_json) => is_json,
        Err(cause) => {
            output::aside(format!("error: {cause}"));
            return ExitCode::from(2);
        }
    };
    match start(cli) {
        Ok(true) => return ExitCode::SUCCESS,
        Ok(false) => {}
        Err(error) if logs_json => tracing::error!("{error:#}"),
        Err(error) if matches!(error.downcast_ref(), Some(BootError::Rejected(_))) => {
            output::aside(error.to_string())
        }
        Err(error) => output::aside(format!("error: {error:#}")),
    }
    ExitCode::FAILURE
}

/// One thread does all the waiting. The store, git and the sandbox have threads of their own.
fn start(cli: Cli) -> Outcome {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let outcome = runtime.block_on(dispatch(cli));
    // A fetch from a hung remote is not waited for.
    runtime.shutdown_background();
    outcome
}

async fn dispatch(Cli { command, global }: Cli) -> Outcome {
    match command {
        Command::Run { listen } => {
            let options = global.options()?;
            global.warn_of_unread_config(&options);
            app::run(&options, &listen).await.map(|()| true)
        }
        Command::Ask(arguments) => ask::run(&global, arguments).await,
        Command::Chat(arguments) => chat::run(&global, arguments).await,
        Command::Init(arguments) => init::run(&global, arguments),
        Command::Check(arguments) => check::run(&global, arguments),
        Command::Plan(arguments) => plan::run(&global, arguments).await,
        Command::Doctor(format) => doctor::run(&global, format).await,
        Command::Reload(format) => reload::run(&global, format).await,
        Command::Status(format) => status::run(&global, format).await,
        Command::Tools(arguments) => tools::run(&global, arguments).await,
        Command::Schedules(arguments) => schedules::run(&global, arguments),
        Command::Render(arguments) => render::run(arguments),
        Command::Policy(command) => policy::run(&global, command),
        Command::Hosts(command) => hosts::run(&global, command).await,
        Command::Approvals(arguments) => approvals::run(&global, arguments).await,
        Command::Audit(arguments) => audit::run(&global, arguments).await,
        Command::Threads(arguments) => threads::run(&global, arguments).await,
        Command::Trace(arguments) => trace::run(&global, arguments).await,
        Command::Admin(command) => admin::run(&global, command).await,
        Command::Backup(arguments) => backup::back_up(&global, arguments).await,
        Command::Restore(arguments) => backup::restore(&global, arguments).await,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "ishu", &mut script);
            output::print(&String::from_utf8(script)?);
            Ok(true)
        }
        Command::Slack(command) => slack::run(&global, command).await,
        Command::Github(command) => github::run(&global, command).await,
        Command::Schema => output::json(&crate::config::json_schema()).map(|()| true),
    }
}
