//! Turns requests into answers, and loses none. It knows no Slack or GitHub type.
//!
//! A request is stored (`inbox`), waits for its thread, and is worked through (`turn`) by asking
//! `step::next` what the journal needs. The answer leaves through the `outbox`.

mod approvals;
mod brake;
mod capture;
mod compaction;
mod context;
mod discovered;
mod endings;
mod gate;
mod inbox;
mod limits;
mod living;
pub mod memory;
mod offers;
mod outbox;
mod paging;
mod prompts;
mod routine;
mod setup;
mod small;
mod step;
mod surface;
mod timers;
mod trace;
mod trigger;
mod turn;
mod typed;
mod web;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::{Notify, watch};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub use approvals::{ApprovalSettings, Electorate};
pub use brake::Brake;
pub use gate::BY_APPROVAL;
pub use limits::Limits;
pub use offers::Offers;
pub use prompts::Prompts;
pub use routine::{
    CommandSettings, JobMemory, Routine, Routines, Run, RunResult, StepSettings, Surroundings,
    TeamCommand, condition, for_templates, holds,
};
pub use setup::{Setup, ToolSummary};
pub use surface::{Delivery, Surface, Unwelcome};
pub use trace::{Timeline, Tone, Trace, Viewer, duration, was_aloud, was_asked_aloud};
pub use trigger::{Press, Pressed, Trigger};
pub use web::WebSettings;

use crate::protocol::Tool;
use crate::store::{Store, StoreError};
use offers::Offer;

/// One of Ishu's own commands. It is a tool that a person calls, with `{"text": ARGUMENTS}`.
pub struct Command {
    pub tool: Arc<dyn Tool>,
    /// Its name alone, as a word in a message, does not call it.
    pub needs_slash: bool,
}

impl Command {
    /// Whatever its `tools` say.
    pub const OF_EVERY_TIER: [&str; 5] = ["help", "whoami", "remember", "memory", "forget"];
}

/// What an engine is built from.
pub struct Parts {
    pub store: Store,
    pub http: reqwest::Client,
    pub state: PathBuf,
    pub setup: watch::Receiver<Arc<Setup>>,
    pub commands: Vec<Command>,
    pub brake: Arc<Brake>,
    /// Their timers wait in the store for a process that has them.
    pub triggers: Vec<Arc<dyn Trigger>>,
}

pub struct Engine {
    store: Store,
    http: reqwest::Client,
    state: PathBuf,
    setup: watch::Receiver<Arc<Setup>>,
    commands: Vec<Command>,
    brake: Arc<Brake>,
    triggers: Vec<Arc<dyn Trigger>>,
    paging: Arc<dyn Tool>,
    surfaces: Mutex<HashMap<String, Arc<dyn Surface>>>,
    lanes: inbox::Lanes,
    /// The outbox keys that a task is working on, and whether it has to look again afterwards.
    sending: Mutex<HashMap<String, bool>>,
    timers_changed: Notify,
    tasks: TaskTracker,
    closing: CancellationToken,
}

impl Engine {
    pub fn start(parts: Parts) -> Arc<Self> {
        let engine = Arc::new(Self {
            paging: Arc::new(paging::OutputRead::new(
                parts.store.clone(),
                parts.setup.clone(),
            )),
            store: parts.store,
            http: parts.http,
            state: parts.state,
            setup: parts.setup,
            commands: parts.commands,
            brake: parts.brake,
            triggers: parts.triggers,
            surfaces: Mutex::default(),
            lanes: inbox::Lanes::default(),
            sending: Mutex::default(),
            timers_changed: Notify::new(),
            tasks: TaskTracker::new(),
            closing: CancellationToken::new(),
        });
        engine.tasks.spawn(engine.clone().run_timers());
        engine
    }

    /// Connects a surface, and takes up whatever an earlier process left undone for it.
    pub async fn attach(
        self: &Arc<Self>,
        name: &str,
        surface: Arc<dyn Surface>,
    ) -> Result<(), StoreError> {
        if let Some(attached) = self.surfaces.lock().get_mut(name) {
            // What is undone for it now is this process's own work in hand.
            *attached = surface;
            return Ok(());
        }
        let claims = self.store.claim(name).await?;
        self.surfaces.lock().insert(name.to_owned(), surface);
        // Only now, since a message that was stored a moment ago found no surface.
        let unsent = self.store.all_unsent()?;
        let keys = unsent
            .into_iter()
            .filter(|unsent| unsent.outgoing.to.surface == name);
        keys.for_each(|unsent| self.resend_after_restart(unsent.outgoing.key));
        claims.into_iter().for_each(|claim| self.dispatch(claim));
        Ok(())
    }

    /// Lets running turns finish until `impatience` does. The rest stay in the store for the next start.
    pub async fn drain(&self, impatience: impl Future<Output = ()>) {
        self.closing.cancel();
        self.tasks.close();
        tokio::select! {
            () = self.tasks.wait() => {}
            () = impatience => tracing::info!("unfinished turns will carry on at the next start"),
        }
        if let Err(error) = self.store.release().await {
            tracing::error!("{error}");
        }
    }

    /// The config that is live now.
    pub fn setup(&self) -> Arc<Setup> {
        self.setup.borrow().clone()
    }

    pub fn brake(&self) -> &Brake {
        &self.brake
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    fn surface(&self, name: &str) -> Option<Arc<dyn Surface>> {
        self.surfaces.lock().get(name).cloned()
    }

    fn command(&self, name: &str) -> Option<&Command> {
        self.commands
            .iter()
            .find(|command| command.tool.spec().name == name)
    }
}
