//! One request: its headers, its limits, and which failures are worth another try.

use std::time::Duration;

use jiff::Timestamp;
use parking_lot::Mutex;
use reqwest::header::HeaderMap;
use reqwest::{Method, StatusCode};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::time::{Instant, sleep, sleep_until};

use super::{GithubClient, GithubError};
use crate::clients::{body_within, build_client, cause};
use crate::source::Secret;

const ATTEMPTS: u32 = 4;
const FIRST_WAIT: Duration = Duration::from_millis(500);
/// A longer wait is left to the caller.
const PATIENCE: Duration = Duration::from_secs(90);
const TIMEOUT: Duration = Duration::from_secs(30);
/// GitHub asks for these two.
const BETWEEN_WRITES: Duration = Duration::from_secs(1);
const AFTER_SECONDARY_LIMIT: Duration = Duration::from_secs(60);
const MOST_ANSWER_MIB: usize = 32;

pub struct Call {
    method: Method,
    url: String,
    pub accept: &'static str,
    pub etag: Option<String>,
    pub body: Option<Value>,
    /// Doing it twice is as good as once.
    pub is_repeatable: bool,
    /// People will see it, so it waits its turn.
    pub is_paced: bool,
}

impl Call {
    pub fn new(method: Method, url: String) -> Self {
        Self {
            is_repeatable: method != Method::POST,
            is_paced: method != Method::GET,
            method,
            url,
            accept: "application/vnd.github+json",
            etag: None,
            body: None,
        }
    }
}

pub struct Answer {
    status: StatusCode,
    headers: HeaderMap,
    pub body: Vec<u8>,
}

#[derive(Default)]
pub struct Pace {
    next_write: tokio::sync::Mutex<Option<Instant>>,
    /// When a rate limit ends. Searches have a quota of their own.
    calls_resume: Mutex<Option<Instant>>,
    searches_resume: Mutex<Option<Instant>>,
}

impl GithubClient {
    pub(super) async fn send(&self, call: &Call, token: &Secret) -> Result<Answer, GithubError> {
        let resume = match call.url.starts_with(&self.api.join("search/")) {
            true => &self.pace.searches_resume,
            false => &self.pace.calls_resume,
        };
        let mut attempt = 0;
        loop {
            let limited_until = *resume.lock();
            wait_for_quota(limited_until).await?;
            let backoff = FIRST_WAIT * 2_u32.pow(attempt);
            let error = match self.exchange_in_turn(call, token).await {
                Ok(answer) if answer.status.is_success() || answer.is_unchanged() => {
                    return Ok(answer);
                }
                Ok(answer) => answer.failure(attempt),
                Err(error) => error,
            };
            attempt += 1;
            match &error {
                GithubError::Later(wait, _) if !wait.is_zero() => {
                    *resume.lock() = Some(Instant::now() + *wait);
                }
                GithubError::Later(..) => {}
                GithubError::Unknown(_) if call.is_repeatable => {}
                _ => return Err(error),
            }
            if attempt == ATTEMPTS {
                return Err(error);
            }
            tracing::debug!("trying GitHub again: {error}");
            sleep(backoff).await;
        }
    }

    async fn exchange_in_turn(&self, call: &Call, token: &Secret) -> Result<Answer, GithubError> {
        if !call.is_paced {
            return self.exchange(call, token).await;
        }
        let mut next_write = self.pace.next_write.lock().await;
        sleep_until(next_write.unwrap_or_else(Instant::now)).await;
        *next_write = Some(Instant::now() + BETWEEN_WRITES);
        self.exchange(call, token).await
    }

    async fn exchange(&self, call: &Call, token: &Secret) -> Result<Answer, GithubError> {
        let http = self.http.get_or_try_init(connect).await?;
        let mut request = http
            .request(call.method.clone(), &call.url)
            .timeout(TIMEOUT)
            .bearer_auth(token.expose())
            .header("accept", call.accept)
            .header("x-github-api-version", "2022-11-28");
        if let Some(etag) = &call.etag {
            request = request.header("if-none-match", etag);
        }
        if let Some(body) = &call.body {
            request = request.json(body);
        }
        let mut response = request.send().await.map_err(broken)?;
        let body = body_within(&mut response, MOST_ANSWER_MIB).await;
        let body = body.map_err(broken)?.ok_or_else(|| GithubError::Refused {
            status: StatusCode::NOT_ACCEPTABLE.as_u16(),
            message: format!("the answer is over {MOST_ANSWER_MIB} MiB"),
        })?;
        Ok(Answer {
            status: response.status(),
            headers: std::mem::take(response.headers_mut()),
            body,
        })
    }
}

async fn connect() -> Result<reqwest::Client, GithubError> {
    let built = build_client(|builder| builder).await;
    built.map_err(|error| GithubError::Later(Duration::ZERO, error.to_string()))
}

async fn wait_for_quota(until: Option<Instant>) -> Result<(), GithubError> {
    let wait = until.map_or(Duration::ZERO, |until| until - Instant::now());
    if wait > PATIENCE {
        return Err(rate_limited(wait));
    }
    if !wait.is_zero() {
        sleep(wait).await;
    }
    Ok(())
}

fn rate_limited(wait: Duration) -> GithubError {
    let seconds = humantime::format_duration(Duration::from_secs(wait.as_secs()));
    GithubError::Later(wait, format!("GitHub's rate limit lifts in {seconds}"))
}

fn broken(error: reqwest::Error) -> GithubError {
    match error.is_connect() || error.is_builder() {
        true => GithubError::Later(
            Duration::ZERO,
            format!("cannot reach GitHub: {}", cause(error)),
        ),
        false => GithubError::Unknown(format!("GitHub did not answer: {}", cause(error))),
    }
}

impl Answer {
    pub fn is_unchanged(&self) -> bool {
        self.status == StatusCode::NOT_MODIFIED
    }

    /// Empty if it is absent.
    pub fn header(&self, name: &str) -> &str {
        let value = self.headers.get(name).and_then(|value| value.to_str().ok());
        value.unwrap_or_default()
    }

    pub fn json<Found: DeserializeOwned>(&self) -> Result<Found, GithubError> {
        serde_json::from_slice(&self.body).map_err(|error| {
            GithubError::Unknown(format!("this is not an answer of GitHub's API: {error}"))
        })
    }

    fn failure(&self, attempt: u32) -> GithubError {
        let (status, message) = (self.status.as_u16(), self.message());
        let seconds = |name| self.header(name).parse::<u32>().ok().map(u64::from);
        let wait = match (status, seconds("retry-after")) {
            (500.., _) => {
                return GithubError::Unknown(format!("GitHub answered {status}: {message}"));
            }
            (403 | 429, Some(asked)) => Duration::from_secs(asked),
            (403 | 429, None) if seconds("x-ratelimit-remaining") == Some(0) => {
                let now = Timestamp::now().as_second().unsigned_abs();
                let reset = seconds("x-ratelimit-reset").unwrap_or(now);
                Duration::from_secs(reset.saturating_sub(now) + 1)
            }
            (403 | 429, None) if status == 429 || message.contains("secondary rate") => {
                AFTER_SECONDARY_LIMIT * 2_u32.pow(attempt)
            }
            _ => return GithubError::Refused { status, message },
        };
        // No quota takes longer to refill.
        rate_limited(wait.min(Duration::from_hours(1)))
    }

    fn message(&self) -> String {
        // Following it could lead to a repository that the config does not list.
        if self.status.is_redirection() {
            return "it has been renamed or moved".to_owned();
        }
        let body: Value = self.json().unwrap_or_default();
        let headline = body["message"].as_str().or(self.status.canonical_reason());
        let details = body["errors"].as_array().into_iter().flatten();
        let details = details.map(|detail| match detail["message"].as_str() {
            Some(text) => text.to_owned(),
            None => detail.to_string(),
        });
        let parts = headline.map(str::to_owned).into_iter().chain(details);
        parts.collect::<Vec<_>>().join("; ")
    }
}
