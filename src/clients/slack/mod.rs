//! Slack's Web API: one form-encoded call, with its failures sorted by what they mean.

mod files;
mod socket;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use reqwest::StatusCode;
use reqwest::header::{HeaderMap, RETRY_AFTER};
use serde_json::Value;
use tokio::time::Instant;

pub use socket::Socket;

use super::{body_within, cause};
use crate::source::{HttpUrl, Secret};

const TIMEOUT: Duration = Duration::from_secs(30);
/// How long one call waits out rate limits before it gives the wait back to its caller.
const PATIENCE: Duration = Duration::from_secs(120);
const MOST_ANSWER_MIB: usize = 32;
const READ_ATTEMPTS: u32 = 3;

type Throttles = Arc<Mutex<HashMap<&'static str, Instant>>>;

pub struct SlackClient {
    http: reqwest::Client,
    api_url: HttpUrl,
    token: Secret,
    /// When each throttled method may be called again.
    throttled: Throttles,
    /// The same for `with_token`.
    throttled_for_user: Throttles,
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum SlackError {
    /// Slack did nothing, and gave this error name.
    #[error("Slack answered {0}")]
    Refused(String),
    #[error("the app lacks the scope {0}; add it, and install the app again")]
    MissingScope(String),
    /// Slack did nothing, and may after this wait.
    #[error("{1}")]
    Later(Duration, String),
    /// The call may have taken effect.
    #[error("{0}")]
    Unknown(String),
}

impl SlackError {
    pub fn is(&self, names: &[&str]) -> bool {
        matches!(self, Self::Refused(name) if names.contains(&name.as_str()))
    }

    /// Only a new token mends these.
    pub fn is_bad_token(&self) -> bool {
        self.is(&[
            "invalid_auth",
            "not_authed",
            "token_revoked",
            "token_expired",
            "account_inactive",
            "not_allowed_token_type",
            "team_disabled",
            "user_removed_from_team",
        ])
    }
}

impl SlackClient {
    pub fn new(http: &reqwest::Client, api_url: &HttpUrl, token: &Secret) -> Self {
        Self {
            http: http.clone(),
            api_url: api_url.clone(),
            token: token.clone(),
            throttled: Arc::default(),
            throttled_for_user: Arc::default(),
        }
    }

    pub fn with_token(&self, token: &Secret) -> Self {
        Self {
            throttled: self.throttled_for_user.clone(),
            ..Self::new(&self.http, &self.api_url, token)
        }
    }

    /// Calls a method once. Null arguments are left out.
    pub async fn write(
        &self,
        method: &'static str,
        arguments: &Value,
    ) -> Result<Value, SlackError> {
        Ok(self.call(method, arguments, PATIENCE).await?.0)
    }

    /// For a call that is better dropped than late: it waits out no rate limit.
    pub async fn try_write(
        &self,
        method: &'static str,
        arguments: &Value,
    ) -> Result<Value, SlackError> {
        Ok(self.call(method, arguments, Duration::ZERO).await?.0)
    }

    /// Calls a method that is safe to repeat, and repeats it after a passing failure.
    pub async fn read(&self, method: &'static str, arguments: &Value) -> Result<Value, SlackError> {
        let mut attempts = 1;
        loop {
            match self.write(method, arguments).await {
                Err(SlackError::Unknown(_) | SlackError::Later(Duration::ZERO, _))
                    if attempts < READ_ATTEMPTS => {}
                result => return result,
            }
            tokio::time::sleep(Duration::from_millis(250) * attempts).await;
            attempts += 1;
        }
    }

    /// The list under `key`, from every page up to `most_pages`.
    pub async fn pages(
        &self,
        method: &'static str,
        mut arguments: Value,
        key: &str,
        most_pages: usize,
    ) -> Result<Vec<Value>, SlackError> {
        let mut items = Vec::new();
        arguments["limit"] = 200.into();
        for _ in 0..most_pages {
            let mut page = self.read(method, &arguments).await?;
            if let Value::Array(more) = page[key].take() {
                items.extend(more);
            }
            match page["response_metadata"]["next_cursor"].as_str() {
                None | Some("") => break,
                Some(cursor) => arguments["cursor"] = cursor.into(),
            }
        }
        Ok(items)
    }

    /// The scopes granted to the token, where Slack tells.
    pub async fn scopes(&self) -> Result<Option<Vec<String>>, SlackError> {
        let (_, headers) = self.call("auth.test", &Value::Null, PATIENCE).await?;
        let listed = headers
            .get("x-oauth-scopes")
            .and_then(|value| value.to_str().ok());
        Ok(listed.map(|listed| {
            listed
                .split(',')
                .map(|scope| scope.trim().to_owned())
                .collect()
        }))
    }

    /// Posts to the `response_url` of a command or a click. That takes no token.
    pub async fn respond(&self, url: &str, message: &Value) -> Result<(), SlackError> {
        let request = self.http.post(url).json(message).timeout(TIMEOUT);
        match request.send().await.map_err(transport_error)?.status() {
            status if status.is_success() => Ok(()),
            status => Err(SlackError::Refused(status.to_string())),
        }
    }

    async fn call(
        &self,
        method: &'static str,
        arguments: &Value,
        patience: Duration,
    ) -> Result<(Value, HeaderMap), SlackError> {
        let deadline = Instant::now() + patience;
        loop {
            let throttled = self.throttled.lock().get(method).copied();
            match throttled.filter(|until| *until > Instant::now()) {
                Some(until) if until > deadline => {
                    let cause = format!("Slack is rate limiting {method}");
                    return Err(SlackError::Later(until - Instant::now(), cause));
                }
                Some(until) => tokio::time::sleep_until(until).await,
                None => match Box::pin(self.send(method, arguments)).await? {
                    Some(answer) => return Ok(answer),
                    None => continue,
                },
            }
        }
    }

    /// Gives nothing when Slack says to slow down.
    async fn send(
        &self,
        method: &'static str,
        arguments: &Value,
    ) -> Result<Option<(Value, HeaderMap)>, SlackError> {
        let request = self.http.post(self.api_url.join(method)).timeout(TIMEOUT);
        let request = request
            .bearer_auth(self.token.expose())
            .form(&form(arguments));
        let mut response = request.send().await.map_err(transport_error)?;
        let (status, headers) = (response.status(), std::mem::take(response.headers_mut()));
        let body = body_within(&mut response, MOST_ANSWER_MIB).await;
        let too_large =
            || SlackError::Unknown(format!("Slack's answer is over {MOST_ANSWER_MIB} MiB"));
        let body = body.map_err(transport_error)?.ok_or_else(too_large)?;
        let body: Value = serde_json::from_slice(&body).unwrap_or_default();
        let error = body["error"].as_str();
        if status == StatusCode::TOO_MANY_REQUESTS
            || matches!(error, Some("ratelimited" | "rate_limited"))
        {
            let seconds = headers
                .get(RETRY_AFTER)
                .and_then(|value| value.to_str().ok()?.parse::<u32>().ok());
            let wait = Duration::from_secs(seconds.unwrap_or(1).max(1).into());
            self.throttled.lock().insert(method, Instant::now() + wait);
            return Ok(None);
        }
        match error {
            _ if body["ok"] == true => Ok(Some((body, headers))),
            Some("missing_scope") => Err(SlackError::MissingScope(
                body["needed"]
                    .as_str()
                    .unwrap_or("that it needs")
                    .to_owned(),
            )),
            Some(
                name @ ("internal_error"
                | "fatal_error"
                | "service_unavailable"
                | "request_timeout"),
            ) => Err(SlackError::Unknown(format!("Slack answered {name}"))),
            Some(name) => Err(SlackError::Refused(name.to_owned())),
            None => Err(SlackError::Unknown(format!("Slack answered HTTP {status}"))),
        }
    }
}

/// Some methods refuse JSON, and all take forms with JSON in their fields.
fn form(arguments: &Value) -> Vec<(&str, String)> {
    let fields = arguments.as_object().into_iter().flatten();
    let field = |(name, value): (_, &Value)| match value {
        Value::Null => None,
        Value::String(text) => Some((String::as_str(name), text.clone())),
        other => Some((String::as_str(name), other.to_string())),
    };
    fields.filter_map(field).collect()
}

fn transport_error(error: reqwest::Error) -> SlackError {
    match error.is_connect() || error.is_builder() {
        true => SlackError::Later(
            Duration::ZERO,
            format!("cannot reach Slack: {}", cause(error)),
        ),
        false => SlackError::Unknown(format!("lost contact with Slack: {}", cause(error))),
    }
}
