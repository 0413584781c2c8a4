//! Makes one call to one model, within its limits of time and size.

use std::time::Duration;

use indexmap::IndexMap;
use reqwest::Response;
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use serde::de::IgnoredAny;
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};
use tokio::time::timeout;

use super::draft::Draft;
use super::failure::{Failure, Kind};
use super::format::{Ask, Echo, Reader, Written};
use super::history::to_store;
use super::settings::Api;
use super::sse::EventReader;
use super::{ModelSettings, Prompt, anthropic, chat, responses};
use crate::protocol::Reply;
use crate::protocol::short_digest;
use crate::source::Period;

const DEFAULT_TIMEOUT: Period = Period::seconds(3 * 60);
const DEFAULT_DEADLINE: Period = Period::seconds(20 * 60);
const DEFAULT_RESPONSE_MIB: u32 = 64;
const DEFAULT_ANTHROPIC_VERSION: &str = "2026-10-21";
const MAX_ERROR_BYTES: usize = 16 << 10;

/// How long to wait for the count of tokens once the model has stopped.
const USAGE_WAIT: Duration = Duration::from_secs(3);

/// How long to wait for the end of a body after its last event, so that the connection is reused.
const LINGER: Duration = Duration::from_millis(50);

pub type OnText<'a> = &'a mut (dyn FnMut(&str) + Send);

pub struct Endpoint {
    pub settings: ModelSettings,
    url: String,
    origin: String,
}

impl Endpoint {
    pub fn new(settings: ModelSettings) -> Self {
        let url = settings.url();
        let origin = short_digest([&url, &settings.model]);
        Self {
            settings,
            url,
            origin,
        }
    }

    pub async fn call(
        &self,
        http: &reqwest::Client,
        prompt: &Prompt<'_>,
        echo: Echo,
        on_text: OnText<'_>,
    ) -> Result<Reply, Failure> {
        let Period(deadline) = self.settings.deadline.unwrap_or(DEFAULT_DEADLINE);
        timeout(deadline, self.exchange(http, prompt, echo, on_text))
            .await
            .unwrap_or_else(|_| Err(too_slow("no whole reply", "deadline", deadline)))
            .map_err(|failure| failure.fit_to_show(self.settings.credentials()))
    }

    async fn exchange(
        &self,
        http: &reqwest::Client,
        prompt: &Prompt<'_>,
        echo: Echo,
        on_text: OnText<'_>,
    ) -> Result<Reply, Failure> {
        let model = self.settings.model.as_str();
        let session = short_digest([prompt.cache_key]);
        let ask = Ask {
            settings: &self.settings,
            prompt,
            origin: &self.origin,
            session: &session,
            echo,
        };
        let (Written { body, origin }, mut reader) = write(&ask).map_err(|cause| {
            Failure::new(Kind::Rejected, "no request could be written").detail(&cause.to_string())
        })?;
        let request_bytes = body.len();
        if prompt.may_be_logged {
            tracing::debug!(target: "model", model, "request {}", String::from_utf8_lossy(&body));
        }

        let request = http.post(&self.url).headers(self.headers(&session)?);
        let response = self.patiently(request.body(body).send()).await?;
        let status = response.status().as_u16();
        tracing::debug!(target: "model", model, status, id = request_id(&response), "response");
        if !is_stream(&response) {
            return Err(self.read_failure(response).await);
        }

        let mut draft = self.read_stream(response, &mut *reader, on_text).await?;
        let raw = to_store(&ask, origin, reader.finish(&mut draft));
        let reply = draft.into_reply(model, prompt.tools, request_bytes, raw);
        if prompt.may_be_logged {
            tracing::debug!(target: "model", "reply {}", serde_json::json!(reply));
        }
        Ok(reply)
    }

    fn headers(&self, session: &str) -> Result<HeaderMap, Failure> {
        let settings = &self.settings;
        let mut headers = HeaderMap::new();
        let mut set = |name: &str, value: &str| {
            let (Ok(name), Ok(mut value)) = (HeaderName::try_from(name), value.parse()) else {
                let summary = format!("the `{name}` header holds a character that it may not");
                return Err(Failure::new(Kind::Unauthorized, summary));
            };
            HeaderValue::set_sensitive(&mut value, true);
            headers.insert(name, value);
            Ok(())
        };
        set("content-type", "application/json")?;
        match (settings.key(), settings.api) {
            (Some(key), Api::Anthropic) => set("x-api-key", key)?,
            (Some(key), _) => set("authorization", &format!("Bearer {key}"))?,
            (None, _) => {}
        }
        if settings.api == Api::Anthropic {
            let version = settings.anthropic_version.as_deref();
            set(
                "anthropic-version",
                version.unwrap_or(DEFAULT_ANTHROPIC_VERSION),
            )?;
        }
        if let Some(name) = &settings.session_header {
            set(&name.0, session)?;
        }
        for (name, value) in &settings.headers {
            set(&name.0, value.expose().trim())?;
        }
        Ok(headers)
    }

    async fn read_stream(
        &self,
        mut response: Response,
        reader: &mut dyn Reader,
        on_text: OnText<'_>,
    ) -> Result<Draft, Failure> {
        let limit = self.settings.max_response_mib;
        let limit_mib = limit.map_or(DEFAULT_RESPONSE_MIB, u32::from);
        let mut received = 0;
        let mut events = EventReader::default();
        let mut draft = Draft::default();
        while !draft.closed {
            let bytes = match draft.stop {
                None => self.patiently(response.chunk()).await?,
                Some(_) => match timeout(USAGE_WAIT, response.chunk()).await {
                    Ok(Ok(bytes)) => bytes,
                    _ => return Ok(draft),
                },
            };
            let Some(bytes) = bytes else {
                // Some servers leave out the blank line after their last event.
                let last = events.finish();
                if serde_json::from_slice::<IgnoredAny>(&last).is_ok() {
                    read_event(&last, reader, &mut draft, on_text)?;
                }
                break;
            };
            received += bytes.len() as u64;
            if received > u64::from(limit_mib) << 20 {
                let summary = format!("the reply is over {limit_mib} MiB (`max_response_mib`)");
                return Err(Failure::new(Kind::Unusable, summary));
            }
            events.push(&bytes, |it| read_event(it, reader, &mut draft, on_text))?;
        }
        if draft.stop.is_none() {
            return Err(Failure::new(Kind::Down, "the reply broke off"));
        }
        let _ = timeout(LINGER, response.chunk()).await;
        Ok(draft)
    }

    async fn read_failure(&self, mut response: Response) -> Failure {
        let mut body = Vec::new();
        while body.len() < MAX_ERROR_BYTES
            && let Ok(Some(bytes)) = self.patiently(response.chunk()).await
        {
            body.extend_from_slice(&bytes);
        }
        tracing::debug!(target: "model", "error {}", String::from_utf8_lossy(&body));
        Failure::from_response(response.status().as_u16(), response.headers(), &body)
    }

    async fn patiently<Outcome>(
        &self,
        step: impl Future<Output = reqwest::Result<Outcome>>,
    ) -> Result<Outcome, Failure> {
        let Period(limit) = self.settings.timeout.unwrap_or(DEFAULT_TIMEOUT);
        match timeout(limit, step).await {
            Ok(outcome) => outcome.map_err(Failure::from_transport),
            Err(_) => Err(too_slow("nothing came", "timeout", limit)),
        }
    }
}

fn read_event(
    event: &[u8],
    reader: &mut dyn Reader,
    draft: &mut Draft,
    on_text: OnText<'_>,
) -> Result<(), Failure> {
    // It ends a Chat Completions stream, and gateways add it to the others.
    draft.closed |= event == b"[DONE]";
    if draft.closed {
        return Ok(());
    }
    let shown = draft.text.len();
    reader.read(event, draft)?;
    match draft.text.get(shown..) {
        None | Some("") => {}
        Some(text) => on_text(text),
    }
    Ok(())
}

fn write(ask: &Ask<'_>) -> serde_json::Result<(Written, Box<dyn Reader>)> {
    let (mut written, reader): (_, Box<dyn Reader>) = match ask.settings.api {
        Api::OpenaiChat => (chat::write(ask)?, chat::reader(ask.settings)),
        Api::OpenaiResponses => (responses::write(ask)?, responses::reader()),
        Api::Anthropic => (anthropic::write(ask)?, anthropic::reader()),
    };
    if !ask.settings.extra_body.is_empty() {
        written.body = with_extra_fields(&written.body, &ask.settings.extra_body)?;
    }
    // It is held for as long as the model thinks.
    written.body.shrink_to_fit();
    Ok((written, reader))
}

fn with_extra_fields(body: &[u8], extra: &IndexMap<String, Value>) -> serde_json::Result<Vec<u8>> {
    let mut fields: IndexMap<&str, Box<RawValue>> = serde_json::from_slice(body)?;
    for (name, value) in extra {
        match value {
            Value::Null => fields.shift_remove(name.as_str()),
            value => fields.insert(name, to_raw_value(value)?),
        };
    }
    serde_json::to_vec(&fields)
}

fn is_stream(response: &Response) -> bool {
    let kind = response.headers().get(CONTENT_TYPE);
    let kind = kind.map(HeaderValue::as_bytes).unwrap_or_default();
    let is_document = kind.starts_with(b"application/json") || kind.starts_with(b"text/html");
    response.status().is_success() && !is_document
}

/// What a provider's support asks for.
fn request_id(response: &Response) -> Option<&str> {
    let headers = response.headers();
    let id = headers.get("x-request-id").or(headers.get("request-id"))?;
    id.to_str().ok()
}

fn too_slow(what: &str, setting: &str, limit: Duration) -> Failure {
    let limit = humantime::format_duration(limit);
    Failure::new(Kind::Slow, format!("{what} in {limit} (`{setting}`)"))
}
