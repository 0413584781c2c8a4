//! Ishu's own commands. They need no approval, and work while paused.

mod audit;
mod channel;
pub mod checkup;
mod help;
pub mod home;
mod jobs;
pub mod memory;
mod metrics;
mod pause;
pub mod proposals;
pub mod search;
mod status;

use std::path::Path;
use std::sync::{Arc, OnceLock, Weak};

use async_trait::async_trait;
use serde_json::{Value, json};

use crate::config::Snapshot;
use crate::engine::memory::FORGET_ANY;
use crate::engine::{Command, Engine};
use crate::gitops::Syncer;
use crate::protocol::{Action, CallContext, Effect, Health, Output, Tool, ToolError, ToolSpec};
use crate::surfaces::slack::{READ_CHANNEL, Slack};

/// The running program, as its commands see it.
pub trait Appliance: Send + Sync {
    fn engine(&self) -> &Arc<Engine>;
    fn syncer(&self) -> &Syncer;
    fn http(&self) -> &reqwest::Client;
    fn state(&self) -> &Path;
    /// What is known of each part, without trying any.
    fn health(&self) -> Vec<Health>;
    /// Nothing until `ishu run` has signed in.
    fn slack(&self) -> Option<Arc<Slack>>;
    /// False in a command line that holds the store for one request.
    fn is_serving(&self) -> bool;

    fn snapshot(&self) -> Arc<Snapshot> {
        self.syncer().live()
    }
}

/// The commands are part of the engine, so they are made before the program that they ask.
pub type Handle = Arc<OnceLock<Weak<dyn Appliance>>>;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Help,
    Whoami,
    Remember,
    Memory,
    Forget,
    Demo,
    Tools,
    Thread,
    Status,
    Version,
    Ping,
    Diagnose,
    Audit,
    Metrics,
    Jobs,
    Reload,
    Pause,
    Resume,
}

const ALL: [(Kind, &str, &str); 18] = [
    (Kind::Help, "help", "what you can do here"),
    (Kind::Whoami, "whoami", "your id and tier"),
    (Kind::Remember, "remember", "`remember FACT` saves a fact"),
    (
        Kind::Memory,
        "memory",
        "what I remember; `memory 20` for more, `memory WORDS` to search",
    ),
    (
        Kind::Forget,
        "forget",
        "`forget WORDS` erases the facts and turns that have them",
    ),
    (Kind::Demo, "demo", "questions to try"),
    (Kind::Tools, "tools", "the tools that I can use for you"),
    (Kind::Thread, "thread", "this thread's size and state"),
    (Kind::Status, "status", "the commit, and each part's health"),
    (Kind::Version, "version", "my version"),
    (Kind::Ping, "ping", "time one call to the model"),
    (Kind::Diagnose, "diagnose", "try every configured service"),
    (
        Kind::Audit,
        "audit",
        "the latest decisions; narrow them, as in `audit deny bash 50`",
    ),
    (
        Kind::Metrics,
        "metrics",
        "messages, tokens, tool calls and errors",
    ),
    (
        Kind::Jobs,
        "jobs",
        "next runs; `jobs NAME` for history, `jobs run NAME` to run one",
    ),
    (
        Kind::Reload,
        "reload",
        "pull the config now, and read secrets again",
    ),
    (Kind::Pause, "pause", "stop every write, everywhere"),
    (Kind::Resume, "resume", "allow writes again"),
];

impl Kind {
    fn is_about_memory(self) -> bool {
        matches!(self, Self::Remember | Self::Memory | Self::Forget)
    }
}

struct Builtin {
    kind: Kind,
    spec: ToolSpec,
    app: Handle,
}

fn running(app: &Handle) -> Result<Arc<dyn Appliance>, ToolError> {
    let app = app.get().and_then(Weak::upgrade);
    app.ok_or_else(|| ToolError::failed("Ishu is not running."))
}

/// A tier's `tools` may name these too.
pub fn names() -> impl Iterator<Item = &'static str> {
    ALL.iter()
        .map(|(_, name, _)| *name)
        .chain([FORGET_ANY, READ_CHANNEL])
}

pub fn commands(app: &Handle) -> Vec<Command> {
    let command = |(kind, name, description): (Kind, &str, &str)| Command {
        needs_slash: matches!(kind, Kind::Pause | Kind::Resume) || kind.is_about_memory(),
        tool: Arc::new(Builtin {
            kind,
            spec: ToolSpec {
                name: name.to_owned(),
                description: description.to_owned(),
                parameters: json!({"type": "object", "properties": {"text": {"type": "string"}}}),
            },
            app: app.clone(),
        }),
    };
    let own = ALL.into_iter().map(command);
    own.chain([channel::command(app)]).collect()
}

#[async_trait]
impl Tool for Builtin {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn outline(&self, arguments: &Value) -> Result<Action, ToolError> {
        Ok(Action::new(&self.spec.name, Effect::Read, arguments))
    }

    async fn run(
        &self,
        action: &Action,
        context: &CallContext,
        output: &mut dyn Output,
    ) -> Result<(), ToolError> {
        let app = &*running(&self.app)?;
        let (setup, typed) = (
            app.engine().setup(),
            action.arguments["text"].as_str().unwrap_or_default(),
        );
        let text = match self.kind {
            Kind::Help => help::help(&setup, context),
            Kind::Whoami => help::whoami(&setup, context),
            Kind::Remember => memory::remember(app.engine(), context, typed).await?,
            Kind::Memory => memory::list(app.engine(), context, typed).await?,
            Kind::Forget => memory::forget(app.engine(), context, typed).await?,
            Kind::Demo => help::demo(&setup, context).await?,
            Kind::Tools => help::tools(&setup, context).await?,
            Kind::Thread => status::thread(app, context).map_err(ToolError::failed)?,
            Kind::Status => status::status(app).map_err(ToolError::failed)?,
            Kind::Version => status::version(&setup),
            Kind::Ping => status::ping(app).await,
            Kind::Diagnose => status::diagnose(app).await,
            Kind::Audit => audit::audit(app, context, typed).await?,
            Kind::Metrics => metrics::metrics(app.engine().store()).map_err(ToolError::failed)?,
            Kind::Jobs => jobs::jobs(app, context, typed).await?,
            Kind::Reload => status::reload(app).await.map_err(ToolError::failed)?,
            Kind::Pause => pause::pause(app.engine().brake(), context).await?,
            Kind::Resume => pause::resume(app.engine().brake()).await?,
        };
        output.write(text.as_bytes()).await;
        Ok(())
    }

    fn returns_own_text(&self) -> bool {
        true
    }
}
