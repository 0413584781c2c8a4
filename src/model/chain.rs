//! Decides which model to ask, when to ask it again, and when to move on.

use std::time::Duration;

use futures_util::future::join_all;
use parking_lot::Mutex;
use serde_json::json;
use tokio::time::{Instant, sleep};

use super::endpoint::{Endpoint, OnText};
use super::failure::{Failure, Kind};
use super::format::Echo;
use super::settings::DEFAULT_CONTEXT_TOKENS;
use super::{ModelError, ModelSettings, Prompt};
use crate::metrics::{MODEL_CALLS, MODEL_TIME, TOKENS};
use crate::protocol::{Message, Reply, ToolSpec};
use crate::source::Period;

const DEFAULT_RETRIES: u8 = 2;
const DEFAULT_COOL_DOWN: Period = Period::seconds(30);
const FIRST_BACKOFF: Duration = Duration::from_millis(500);
const MAX_BACKOFF: Duration = Duration::from_secs(8);

/// The longest `Retry-After` worth waiting for when no other model is left to ask.
const MAX_WAIT: Duration = Duration::from_secs(120);

/// Models in order of preference, with what is known of their health.
pub struct Chain {
    links: Vec<Link>,
}

impl Chain {
    pub fn new(models: Vec<ModelSettings>) -> Self {
        let link = |settings| Link {
            endpoint: Endpoint::new(settings),
            outage: Mutex::new(None),
        };
        let wanted = models.into_iter().filter(|it| it.unless.is_empty());
        Self {
            links: wanted.map(link).collect(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.links.is_empty()
    }

    pub fn takes_images(&self) -> bool {
        self.links.iter().any(|link| link.settings().takes_images())
    }

    /// The input window of the model that would be asked now.
    pub fn context_tokens(&self) -> u64 {
        let next = self.links.iter().min_by_key(|link| link.is_cooling());
        next.map_or(DEFAULT_CONTEXT_TOKENS, |link| link.settings().window())
    }

    /// Asks each model in turn until one answers. Those that failed lately go last.
    ///
    /// `on_text` gets a preview. If a stream breaks, the next attempt follows it after a blank
    /// line, so only the reply's own text is the answer.
    pub async fn complete(
        &self,
        http: &reqwest::Client,
        prompt: &Prompt<'_>,
        on_text: &mut (dyn FnMut(&str) + Send),
    ) -> Result<Reply, ModelError> {
        if self.is_empty() {
            return Err(ModelError::Unavailable("no model is configured".into()));
        }
        let mut order: Vec<&Link> = self.links.iter().collect();
        order.sort_by_cached_key(|link| link.is_cooling());
        let mut preview = Preview {
            on_text,
            has_text: false,
        };
        let mut causes = Vec::new();
        for (position, link) in order.iter().enumerate() {
            // The prompt was sized for the first. Some servers would cut it without a word.
            let window = link.settings().window();
            if window < order[0].settings().window() && prompt.rough_tokens() > window {
                return Err(ModelError::TooLong);
            }
            let has_fallback = order.get(position + 1).is_some_and(|it| !it.is_cooling());
            let max_wait = if has_fallback { MAX_BACKOFF } else { MAX_WAIT };
            let began = Instant::now();
            let mut outcome = link.ask(http, prompt, max_wait, &mut preview).await;
            // One image that the provider cannot decode would otherwise fail its whole thread.
            if outcome
                .as_ref()
                .is_err_and(|failure| failure.kind == Kind::Rejected)
                && link.settings().takes_images()
                && let Some(messages) = &prompt.without_images()
            {
                let prompt = Prompt {
                    messages,
                    ..*prompt
                };
                outcome = Box::pin(link.ask(http, &prompt, max_wait, &mut preview)).await;
            }
            link.measure(&outcome, began.elapsed());
            link.record(&outcome);
            match outcome {
                Ok(reply) => return Ok(reply),
                Err(failure) if failure.kind == Kind::TooLong => return Err(ModelError::TooLong),
                Err(failure) => {
                    tracing::warn!("{} gave no answer: {}", link.name(), failure.summary);
                    causes.push(format!("{}: {failure}", link.name()));
                }
            }
        }
        Err(ModelError::Unavailable(causes.join("; ")))
    }

    /// How each model's last call went. One that was never called counts as well.
    pub fn health(&self) -> Vec<(String, Result<(), String>)> {
        let health = |link: &Link| match &*link.outage.lock() {
            Some(outage) => (link.name().to_owned(), Err(outage.cause.clone())),
            None => (link.name().to_owned(), Ok(())),
        };
        self.links.iter().map(health).collect()
    }

    /// Makes one tiny call to each model. It offers a tool, since some refuse only then.
    pub async fn probe(&self, http: &reqwest::Client) -> Vec<(String, Result<Duration, String>)> {
        Self::probe_each(&self.links, http).await
    }

    /// The same for the first model alone.
    pub async fn ping(&self, http: &reqwest::Client) -> Option<(String, Result<Duration, String>)> {
        Self::probe_each(self.links.get(..1)?, http).await.pop()
    }

    async fn probe_each(
        links: &[Link],
        http: &reqwest::Client,
    ) -> Vec<(String, Result<Duration, String>)> {
        let prompt = Prompt {
            system: "",
            tools: &[ToolSpec {
                name: "echo".into(),
                description: "Repeats a word".into(),
                parameters: json!({"type": "object", "properties": {"word": {"type": "string"}}}),
            }],
            messages: &[Message::User("Say ok.".into())],
            cache_key: "probe",
            may_be_logged: true,
        };
        let probe = async |link: &Link| {
            let start = Instant::now();
            let ignore = &mut |_: &str| {};
            let outcome = link.endpoint.call(http, &prompt, Echo::Exact, ignore).await;
            link.record(&outcome);
            match outcome {
                Ok(_) => Ok(start.elapsed()),
                Err(failure) => Err(format!("{failure}; {}", failure.advice())),
            }
        };
        let probes: Vec<_> = links.iter().map(probe).collect();
        let outcomes = join_all(probes).await;
        let names = links.iter().map(|link| link.name().to_owned());
        names.zip(outcomes).collect()
    }
}

struct Link {
    endpoint: Endpoint,
    outage: Mutex<Option<Outage>>,
}

struct Outage {
    cause: String,
    cooling_until: Instant,
}

impl Link {
    async fn ask(
        &self,
        http: &reqwest::Client,
        prompt: &Prompt<'_>,
        max_wait: Duration,
        preview: &mut Preview<'_>,
    ) -> Result<Reply, Failure> {
        let was_cooling = self.is_cooling();
        let allowed = self.settings().retries.unwrap_or(DEFAULT_RETRIES);
        let mut retries = 0;
        let mut echo = Echo::Exact;
        loop {
            let on_text = &mut preview.attempt();
            let failure = match self.endpoint.call(http, prompt, echo, on_text).await {
                Ok(reply) => return Ok(reply),
                Err(failure) => failure,
            };
            if let (Kind::Wants(other), Echo::Exact) = (failure.kind, echo) {
                tracing::warn!("{} refused earlier reasoning; asking again", self.name());
                echo = other;
                continue;
            }
            // A rate limit shows that the provider is up, so it is waited out even then.
            let known_down = was_cooling && failure.kind != Kind::RateLimited;
            let wait = failure.retry_after.unwrap_or_else(|| backoff(retries));
            if !failure.retry || known_down || retries == allowed || wait > max_wait {
                return Err(failure);
            }
            let (name, cause) = (self.name(), &failure.summary);
            tracing::warn!("{name}: {cause}; asking again in {wait:.1?}");
            retries += 1;
            sleep(wait).await;
        }
    }

    fn measure(&self, outcome: &Result<Reply, Failure>, took: Duration) {
        let name = self.name();
        MODEL_TIME.observe(name, took);
        MODEL_CALLS.count([name, if outcome.is_ok() { "done" } else { "failed" }]);
        if let Ok(Reply { usage, .. }) = outcome {
            TOKENS.add([name, "input"], usage.input.saturating_sub(usage.cached));
            TOKENS.add([name, "cached"], usage.cached);
            TOKENS.add([name, "output"], usage.output);
        }
    }

    fn record(&self, outcome: &Result<Reply, Failure>) {
        match outcome {
            Ok(_) => *self.outage.lock() = None,
            Err(failure) if failure.is_providers_fault() => {
                let Period(usual) = self.settings().cool_down.unwrap_or(DEFAULT_COOL_DOWN);
                let asked = failure.retry_after.unwrap_or_default().min(MAX_WAIT);
                *self.outage.lock() = Some(Outage {
                    cause: format!("{}; {}", failure.summary, failure.advice()),
                    cooling_until: Instant::now() + usual.max(asked),
                });
            }
            Err(_) => {}
        }
    }

    fn is_cooling(&self) -> bool {
        let outage = self.outage.lock();
        outage
            .as_ref()
            .is_some_and(|outage| Instant::now() < outage.cooling_until)
    }

    fn settings(&self) -> &ModelSettings {
        &self.endpoint.settings
    }

    fn name(&self) -> &str {
        &self.settings().model
    }
}

/// Passes text on, and keeps one attempt's from running into the next's.
struct Preview<'a> {
    on_text: OnText<'a>,
    has_text: bool,
}

impl Preview<'_> {
    fn attempt(&mut self) -> impl FnMut(&str) + Send {
        let mut follows_another = self.has_text;
        move |text| {
            if std::mem::take(&mut follows_another) {
                (self.on_text)("\n\n");
            }
            self.has_text = true;
            (self.on_text)(text);
        }
    }
}

/// Jittered, so that turns that failed together do not return together.
fn backoff(retries: u8) -> Duration {
    let doubled = FIRST_BACKOFF.saturating_mul(2_u32.saturating_pow(retries.into()));
    doubled
        .min(MAX_BACKOFF)
        .mul_f64(1.0 - fastrand::f64() / 4.0)
}
