//! Builds the parts, wires them together, and runs them.

mod actions;
mod announcing;
mod backup;
mod client;
mod control;
mod footprint;
mod hooks;
mod listener;
pub mod logging;
mod scrape;
mod state;
mod status;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub use actions::answer_event;
pub use backup::Vault;
pub use client::{Client, call_once, query, take_backup};
pub use control::{Call, Frame, ListedThread, Query, Wire};
pub use state::StateFolder;
pub use status::Status;

use crate::admin::Passes;
use crate::config::{Inputs, Snapshot};
use crate::engine::{Brake, Engine, Parts, Setup, Trigger};
use crate::gitops::{Origin, Syncer};
use crate::protocol::Health;
use crate::store::Store;
use crate::surfaces::alerts::Dispatcher;
use crate::surfaces::github::GithubSurface;
use crate::surfaces::log::{self, Log};
use crate::surfaces::schedule::Scheduler;
use crate::surfaces::slack::{Link, Slack, SlackSettings};
use crate::surfaces::terminal::{self, Terminal};
use crate::tools::mcp::Servers;
use crate::{builtins, clients, exec};

/// Inside the 30 seconds that Kubernetes allows.
const DRAIN: Duration = Duration::from_secs(25);

pub struct Options {
    pub origin: Origin,
    pub inputs: Inputs,
    pub state: StateFolder,
}

pub struct App {
    engine: Arc<Engine>,
    syncer: Syncer,
    terminal: Arc<Terminal>,
    scheduler: Arc<Scheduler>,
    alerts: Arc<Dispatcher>,
    http: reqwest::Client,
    state: StateFolder,
    profile: Option<String>,
    /// Only `ishu run` has an address.
    listen: Option<SocketAddr>,
    started: jiff::Timestamp,
    setup: watch::Sender<Arc<Setup>>,
    slack: watch::Sender<Option<Arc<SlackSettings>>>,
    slack_health: watch::Sender<Option<Health>>,
    slack_session: watch::Sender<Option<Arc<Slack>>>,
    mcp: Servers,
    github: Arc<GithubSurface>,
    backups: backup::Backups,
    /// The control socket's connections.
    calls: TaskTracker,
    closing: CancellationToken,
}

/// The appliance. It returns after SIGTERM or Ctrl-C.
pub async fn run(options: &Options, listen: &str) -> anyhow::Result<()> {
    footprint::share_heaps();
    let store = client::hold_for_run(&options.state).await?;
    let listener = TcpListener::bind(listen).await;
    let listener = listener.with_context(|| format!("cannot listen on {listen} (see --listen)"))?;
    let address = listener.local_addr()?;
    let app = App::start(options, store, Some(address)).await?;
    let (mut terminate, mut interrupt) = (
        signal(SignalKind::terminate())?,
        signal(SignalKind::interrupt())?,
    );
    let link = Link {
        engine: app.engine.clone(),
        http: app.http.clone(),
        settings: app.slack.subscribe(),
        health: app.slack_health.clone(),
        session: app.slack_session.clone(),
        home: builtins::home::of(Arc::<App>::downgrade(&app)),
    };
    let slack = tokio::spawn(link.run(app.closing.clone()));
    let github = app.github.clone().run();
    tokio::spawn(app.closing.clone().run_until_cancelled_owned(github));
    let backups = app.clone().back_up_on_schedule();
    tokio::spawn(app.closing.clone().run_until_cancelled_owned(backups));
    tokio::spawn(footprint::keep_releasing_heap());
    // The link has to report before `/readyz` is first asked.
    tokio::task::yield_now().await;
    tokio::spawn(axum::serve(listener, listener::routes(app.clone())).into_future());
    tracing::info!("listening on http://{address}");
    for off in &app.syncer.live().off {
        tracing::info!("off: {off}");
    }
    if let Some(warning) = app.syncer.live().lack_of_surface() {
        tracing::warn!("{warning}");
    }
    let (news, to_announce) = tokio::sync::mpsc::unbounded_channel();
    tokio::spawn(app.clone().announce_all(to_announce));
    tokio::select! {
        () = app.syncer.follow(|snapshot| app.switch(snapshot), |item| drop(news.send(item))) => {}
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
    }
    tracing::info!("shutting down");
    app.closing.cancel();
    slack.await?;
    let impatience = async {
        tokio::select! {
            () = tokio::time::sleep(DRAIN) => {}
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    };
    app.stop(impatience).await;
    Ok(())
}

impl App {
    async fn start(
        options: &Options,
        store: Store,
        listen: Option<SocketAddr>,
    ) -> anyhow::Result<Arc<Self>> {
        // Reading the system's certificates takes about as long as reading the config.
        let http = tokio::task::spawn_blocking(clients::http);
        let handle = builtins::Handle::default();
        let inputs = Inputs {
            proposal_tools: builtins::proposals::tools(&handle),
            memory_tool: Some(builtins::memory::tool(&handle)),
            slack_tools: builtins::search::tools(&handle),
            ..options.inputs.clone()
        };
        let syncer = match Syncer::boot(options.origin.clone(), inputs, store.clone()).await {
            Ok(syncer) => syncer,
            Err(error) => {
                store.close().await;
                return Err(error.into());
            }
        };
        let http = http.await?.context("cannot set up HTTPS")?;
        let live = syncer.live();
        if listen.is_some() && options.state.is_new() {
            let newest = backup::to_begin_from(live.backup.as_ref(), &http, &options.state).await?;
            if let Some((backup, vault)) = newest {
                store.close().await;
                options.state.restore(backup, &vault).await?;
                let store = client::hold_for_run(&options.state).await?;
                return Box::pin(Self::start(options, store, listen)).await;
            }
            options.state.mark_as_begun()?;
        }
        let (setup, watched) = watch::channel(live.setup.clone());
        let brake = Arc::new(Brake::load(&store)?);
        let scheduler = Arc::new(Scheduler::new(live.schedules.clone()));
        let alerts = Arc::new(Dispatcher::new(live.alerts.clone()));
        // Nothing starts by itself in a command line that only holds the store for a moment.
        let triggers = listen.map(|_| -> Vec<Arc<dyn Trigger>> {
            vec![Arc::new(Passes), scheduler.clone(), alerts.clone()]
        });
        let engine = Engine::start(Parts {
            store,
            http: http.clone(),
            state: options.state.0.canonicalize()?,
            commands: builtins::commands(&handle),
            setup: watched,
            brake,
            triggers: triggers.unwrap_or_default(),
        });
        let app = Arc::new(Self {
            github: GithubSurface::new(&engine),
            engine,
            syncer,
            terminal: Arc::default(),
            scheduler,
            alerts,
            http,
            state: options.state.clone(),
            profile: options.inputs.profile.clone(),
            listen,
            started: jiff::Timestamp::now(),
            setup,
            slack: watch::Sender::default(),
            slack_health: watch::Sender::default(),
            slack_session: watch::Sender::default(),
            mcp: Servers::new(&options.state.0),
            backups: backup::Backups::default(),
            calls: TaskTracker::new(),
            closing: CancellationToken::new(),
        });
        let appliance = Arc::downgrade(&app);
        handle.get_or_init(|| appliance);
        app.switch(&live);
        app.engine.attach(log::NAME, Arc::new(Log)).await?;
        app.engine
            .attach(terminal::NAME, app.terminal.clone())
            .await?;
        match app.state.listen() {
            Ok(listener) => drop(tokio::spawn(app.clone().accept_calls(listener))),
            Err(error) => tracing::warn!(
                "other commands cannot reach this one, as it has no control socket: {error}"
            ),
        }
        Ok(app)
    }

    fn switch(&self, snapshot: &Snapshot) {
        logging::mask_with(&snapshot.setup.masker);
        let backups = snapshot.backup.iter().map(|backup| backup.folder.clone());
        exec::keep_private(backups.filter(|folder| folder.is_absolute()));
        self.mcp.switch(&snapshot.setup.mcp);
        self.setup.send_replace(snapshot.setup.clone());
        self.alerts.switch(snapshot.alerts.clone());
        if self.listen.is_some() {
            self.scheduler
                .switch(&self.engine, snapshot.schedules.clone());
        }
        self.slack
            .send_replace(snapshot.slack.clone().map(Arc::new));
        self.github.switch(snapshot.github.clone());
        if self.listen.is_some() {
            footprint::release_code();
        }
    }

    /// Other commands may have called while this one held the store.
    async fn stop_when_idle(&self) {
        self.calls.close();
        self.calls.wait().await;
        self.state.stop_listening();
        self.engine.idle().await;
        self.calls.wait().await;
        self.closing.cancel();
        self.stop(tokio::time::sleep(DRAIN)).await;
    }

    async fn stop(&self, impatience: impl Future<Output = ()>) {
        self.state.stop_listening();
        self.engine.drain(impatience).await;
        self.mcp.stop().await;
        let backup = self.syncer.live().backup.clone();
        if self.listen.is_some() && backup.is_some_and(|backup| backup.on_stop) {
            // It logs its own failure.
            let _ = self.back_up().await;
        }
        self.engine.store().close().await;
    }
}
