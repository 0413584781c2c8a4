//! Sends one request: its retries, its redirects, and what a failure means for a write.

use std::time::Duration;

use reqwest::header::{CONTENT_LENGTH, CONTENT_TYPE, LOCATION, RETRY_AFTER};
use reqwest::{Method, Response, StatusCode};
use tokio::time::Instant;
use url::Url;

use super::guard::{Guard, host_of};
use super::request::Request;
use crate::clients::{self, shared_client};
use crate::model::retry_after;
use crate::protocol::{CallContext, Effect, ToolError};
use crate::tools::compact::cut;

const MOST_REDIRECTS: usize = 5;
const FIRST_PAUSE: Duration = Duration::from_millis(250);

/// The terms of one call, which may make several requests.
pub struct Exchange<'a> {
    /// Present when the model chose the address. Such a request has no credentials.
    guard: Option<&'a Guard>,
    effect: Effect,
    retries: u8,
    timeout: Duration,
    deadline: Instant,
}

impl<'a> Exchange<'a> {
    pub fn new(guard: Option<&'a Guard>, effect: Effect, retries: u8, timeout: Duration) -> Self {
        Self {
            guard,
            effect,
            retries: if effect == Effect::Read { retries } else { 0 },
            timeout,
            deadline: Instant::now() + timeout,
        }
    }

    /// The first answer that is not a redirect, whatever its status.
    pub async fn send(&self, mut request: Request) -> Result<Response, ToolError> {
        for _ in 0..=MOST_REDIRECTS {
            let response = self.persist(&request).await?;
            let target = redirect_target(&request.url, &response);
            // What a write's redirect means is for its caller to say.
            let Some(target) = target.filter(|_| self.effect == Effect::Read) else {
                return Ok(response);
            };
            self.check_redirect(&request.url, &target)?;
            if response.status() == StatusCode::SEE_OTHER {
                (request.method, request.body) = (Method::GET, None);
            }
            request.url = target;
        }
        Err(ToolError::Failed(format!(
            "It redirects more than {MOST_REDIRECTS} times."
        )))
    }

    fn check_redirect(&self, from: &Url, to: &Url) -> Result<(), ToolError> {
        let Some(guard) = self.guard else {
            return check_origin(from, to, "It redirects to");
        };
        let refused = |cause| ToolError::Failed(format!("A redirect was not followed. {cause}"));
        guard.screen(to).map_err(refused)?;
        let site = |url| host_of(url).trim_start_matches("www.").to_owned();
        if site(from) == site(to) || guard.names(to) {
            return Ok(());
        }
        // An open redirect would carry the model's text to a host that the gate never judged.
        Err(ToolError::Failed(format!(
            "It redirects to another host: {}\nTo follow, call again with that address.",
            cut(to.as_str(), 2000)
        )))
    }

    async fn persist(&self, request: &Request) -> Result<Response, ToolError> {
        let client = match self.guard {
            Some(guard) => self.in_time(guard.client_for(&request.url)).await?,
            None => shared_client().await?,
        };
        let mut pauses = (0..self.retries).map(|attempt| FIRST_PAUSE * (1 << attempt.min(6)));
        loop {
            let mut builder = client.request(request.method.clone(), request.url.clone());
            builder = builder.headers(request.headers.clone());
            match request.body.clone().filter(|body| !body.is_empty()) {
                Some(body) => builder = builder.body(body),
                // Some servers refuse a POST that states no length.
                None if !request.method.is_safe() => builder = builder.header(CONTENT_LENGTH, 0),
                None => {}
            }
            let sent = builder.timeout(self.time_left()).send().await;
            let pause = pauses.next().and_then(|usual| pause_after(&sent, usual));
            match pause.filter(|pause| *pause < self.time_left()) {
                Some(pause) => tokio::time::sleep(pause).await,
                None => return sent.map_err(|error| self.failure(&request.url, error)),
            }
        }
    }

    /// Stops after the piece that passes `limit`, and says whether the body was over by then.
    pub async fn read(
        &self,
        response: &mut Response,
        limit: usize,
    ) -> Result<(Vec<u8>, bool), ToolError> {
        let mut bytes = Vec::new();
        while bytes.len() <= limit {
            match self.next_piece(response).await? {
                Some(piece) => bytes.extend_from_slice(piece.as_ref()),
                None => return Ok((bytes, true)),
            }
        }
        Ok((bytes, false))
    }

    pub async fn next_piece(
        &self,
        response: &mut Response,
    ) -> Result<Option<impl AsRef<[u8]> + use<>>, ToolError> {
        response.chunk().await.map_err(|error| {
            ToolError::Failed(match error.is_timeout() {
                true => format!("The answer was cut off after {}.", self.limit()),
                false => format!("The answer broke off: {}.", clients::cause(error)),
            })
        })
    }

    pub async fn in_time<Done>(
        &self,
        work: impl Future<Output = Result<Done, ToolError>>,
    ) -> Result<Done, ToolError> {
        let done = tokio::time::timeout_at(self.deadline, work).await;
        done.map_err(|_| ToolError::Failed(format!("There was no answer in {}.", self.limit())))?
    }

    fn time_left(&self) -> Duration {
        self.deadline.saturating_duration_since(Instant::now())
    }

    fn limit(&self) -> String {
        let length = humantime::format_duration(self.timeout);
        format!("{length}, the tool's `timeout`")
    }

    /// It names only the origin, since the rest of an address can be a secret.
    fn failure(&self, url: &Url, error: reqwest::Error) -> ToolError {
        let origin = url.origin().ascii_serialization();
        if error.is_connect() || error.is_builder() {
            let cause = clients::cause(error);
            return ToolError::Failed(format!("Cannot connect to {origin}: {cause}."));
        }
        let cause = match error.is_timeout() {
            true => format!("{origin} did not answer in {}.", self.limit()),
            false => format!("{origin} did not answer: {}.", clients::cause(error)),
        };
        in_doubt(self.effect, cause)
    }
}

/// A failure after the request may have arrived.
pub fn in_doubt(effect: Effect, cause: String) -> ToolError {
    match effect {
        Effect::Read => ToolError::Failed(cause),
        Effect::Write => ToolError::Unknown(format!("{cause}\nIt may have taken effect.")),
    }
}

pub async fn unless_stopped<Done>(
    context: &CallContext,
    effect: Effect,
    work: impl Future<Output = Result<Done, ToolError>>,
) -> Result<Done, ToolError> {
    let done = context.stop.run_until_cancelled(work).await;
    done.unwrap_or_else(|| Err(in_doubt(effect, "It was stopped.".to_owned())))
}

/// Credentials go to the origin that the config names, or to its secure form, and nowhere else.
pub fn check_origin(from: &Url, to: &Url, lead: &str) -> Result<(), ToolError> {
    let has_usual_ports = from.port().is_none() && to.port().is_none();
    let is_upgrade = to.scheme() == "https" && from.host() == to.host() && has_usual_ports;
    if from.origin() == to.origin() || is_upgrade {
        return Ok(());
    }
    let origin = to.origin().ascii_serialization();
    Err(ToolError::Failed(format!(
        "{lead} {origin}, which is not in the tool's `url`, so nothing was sent there."
    )))
}

fn redirect_target(from: &Url, response: &Response) -> Option<Url> {
    let location = response.headers().get(LOCATION)?.as_bytes();
    let target = from.join(&String::from_utf8_lossy(location)).ok();
    target.filter(|_| response.status().is_redirection())
}

/// Nothing, when trying again would not help.
fn pause_after(sent: &reqwest::Result<Response>, usual: Duration) -> Option<Duration> {
    let Ok(response) = sent else {
        return Some(usual);
    };
    let asked = response.headers().get(RETRY_AFTER);
    let asked = retry_after(None, asked.and_then(|it| it.to_str().ok()));
    matches!(response.status().as_u16(), 429 | 502..=504).then(|| asked.unwrap_or(usual))
}

/// In lower case, and empty when it is not stated.
pub fn content_type(response: &Response) -> String {
    let stated = response.headers().get(CONTENT_TYPE);
    let stated = stated.and_then(|it| it.to_str().ok());
    stated.unwrap_or_default().to_lowercase()
}

/// A byte order mark outranks the label.
pub fn decode(bytes: &[u8], label: &str) -> String {
    encoding_of(label).decode(bytes).0.into_owned()
}

/// `label` is any text that may hold `charset=NAME`.
pub fn encoding_of(label: &str) -> &'static encoding_rs::Encoding {
    let name = label.split_once("charset=").map_or("", |(_, rest)| rest);
    let name = name.trim_start_matches(['"', '\'']);
    let name = name.split(['"', '\'', ';', ' ', '/', '>']).next();
    let encoding = name.and_then(|name| encoding_rs::Encoding::for_label(name.as_bytes()));
    encoding.unwrap_or(encoding_rs::UTF_8)
}
