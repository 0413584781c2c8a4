//! Mentions in issues and pull requests. They arrive by webhook, by polling, or one to a run of
//! GitHub Actions.

mod history;
mod incoming;
mod mention;
mod outgoing;
mod people;
mod polling;
mod webhook;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use tokio::sync::{OnceCell, watch};

use super::cache::Cache;
use crate::clients::github::{RepositoryClient, Thread};
use crate::engine::{Delivery, Engine, Surface, Unwelcome};
use crate::protocol::{Address, Audience, Health, Outgoing, Person, Quoted, Reach, Request};
use crate::store::StoreError;
use crate::tools::github::Github;

pub const NAME: &str = "github";

pub struct GithubSurface {
    engine: Arc<Engine>,
    live: watch::Sender<Option<Arc<Github>>>,
    attached: OnceCell<()>,
    /// By request, so that each comment is checked afresh but each step of its turn is not.
    introductions: Cache<(Person, Audience)>,
    reactions: Cache<()>,
    /// The process ends with this event, so no approval could arrive.
    is_single_run: AtomicBool,
    /// Why the latest reply did not arrive.
    undelivered: Mutex<Option<String>>,
    polling: Mutex<Option<Health>>,
}

impl GithubSurface {
    pub fn new(engine: &Arc<Engine>) -> Arc<Self> {
        Arc::new(Self {
            engine: engine.clone(),
            live: watch::Sender::default(),
            attached: OnceCell::new(),
            introductions: Cache::new(Duration::from_secs(30)),
            reactions: Cache::new(Duration::from_hours(1)),
            is_single_run: AtomicBool::new(false),
            undelivered: Mutex::default(),
            polling: Mutex::default(),
        })
    }

    pub fn switch(&self, github: Option<Arc<Github>>) {
        self.live.send_replace(github);
    }

    /// Nothing unless it polls.
    pub fn health(&self) -> Option<Health> {
        self.polling.lock().clone()
    }

    pub fn undelivered(&self) -> Option<String> {
        self.undelivered.lock().clone()
    }

    async fn attach(self: &Arc<Self>) -> Result<(), StoreError> {
        let attach = || self.engine.attach(NAME, self.clone());
        self.attached.get_or_try_init(attach).await.copied()
    }

    /// Nothing once its repository has left the config.
    fn locate(&self, address: &Address) -> Option<(RepositoryClient, Thread)> {
        let (name, number) = address.channel.split_once('#')?;
        let at = Thread {
            number: number.parse().ok()?,
            under: address.thread.as_ref().and_then(|id| id.parse().ok()),
        };
        Some((self.live.borrow().as_ref()?.repository(name)?.clone(), at))
    }
}

#[async_trait]
impl Surface for GithubSurface {
    async fn introduce(
        &self,
        request: &Request,
        groups: &[&str],
    ) -> Result<(Person, Audience), Unwelcome> {
        let welcome = self.welcome(request, groups);
        self.introductions.get(&request.key, welcome).await
    }

    fn is_public(&self, audience: &Audience) -> bool {
        audience.reach == Reach::Outside
    }

    async fn earlier(&self, request: &Request, after: Option<&str>) -> Vec<Quoted> {
        match self.locate(&request.reply_to) {
            Some((repository, at)) => history::before(&repository, at.number, request, after).await,
            None => Vec::new(),
        }
    }

    fn link(&self, to: &Address) -> Option<String> {
        let (repository, at) = self.locate(to)?;
        let page = self
            .live
            .borrow()
            .as_ref()?
            .settings
            .page_of(&repository.name);
        Some(format!("{page}/issues/{}", at.number))
    }

    fn can_answer_alone(&self) -> bool {
        false
    }

    fn can_ask(&self, _: &Request) -> bool {
        !self.is_single_run.load(Relaxed)
    }

    async fn deliver(&self, outgoing: &Outgoing, look_first: bool) -> Delivery {
        let delivery = self.send(outgoing, look_first).await;
        *self.undelivered.lock() = match &delivery {
            Delivery::Retry(_, cause) | Delivery::Unknown(cause) | Delivery::Rejected(cause) => {
                Some(cause.clone())
            }
            _ => None,
        };
        delivery
    }
}
