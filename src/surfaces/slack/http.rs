//! HTTP mode: what Slack posts to `/slack/events`.

use std::sync::Arc;

use aws_lc_rs::hmac;
use jiff::Timestamp;
use serde_json::{Map, Value, json};

use super::Slack;
use super::incoming::Ack;
use crate::engine::Engine;
use crate::source::Secret;
use crate::surfaces::webhook::Rejection;

/// An older request may be a recording.
const OLDEST_SECONDS: u64 = 300;

/// The two headers that prove a request to be Slack's.
pub struct Signature<'a> {
    pub timestamp: &'a str,
    pub mac: &'a str,
}

pub enum Posted {
    /// Slack is trying the address, and may want a body back.
    Trial(Option<Value>),
    Payload(Value),
}

impl Signature<'_> {
    /// Events are JSON. Commands are forms, and interactions are forms that hold JSON.
    pub fn open(&self, secret: &Secret, body: &[u8], now: Timestamp) -> Result<Posted, Rejection> {
        let is_json = body.trim_ascii_start().starts_with(b"{");
        // Slack does not sign its check of the certificate.
        if !is_json && url::form_urlencoded::parse(body).any(|(name, _)| name == "ssl_check") {
            return Ok(Posted::Trial(None));
        }
        self.verify(secret, body, now)
            .ok_or(Rejection::NotFromSlack)?;
        let payload = if is_json {
            serde_json::from_slice(body)
        } else {
            let fields = url::form_urlencoded::parse(body).into_owned();
            let form: Map<String, Value> =
                fields.map(|(name, value)| (name, value.into())).collect();
            match form.get("payload").and_then(Value::as_str) {
                Some(payload) => serde_json::from_str(payload),
                None => Ok(form.into()),
            }
        };
        let payload: Value = payload
            .map_err(|error| Rejection::Malformed(format!("the payload is not JSON: {error}")))?;
        Ok(match payload["type"] == "url_verification" {
            true => Posted::Trial(Some(json!({"challenge": payload["challenge"]}))),
            false => Posted::Payload(payload),
        })
    }

    fn verify(&self, secret: &Secret, body: &[u8], now: Timestamp) -> Option<()> {
        let then: i64 = self.timestamp.parse().ok()?;
        let mac = hex::decode(self.mac.strip_prefix("v0=")?).ok()?;
        let key = hmac::Key::new(hmac::HMAC_SHA256, secret.expose().trim().as_bytes());
        let signed = [b"v0:", self.timestamp.as_bytes(), b":", body].concat();
        hmac::verify(&key, &signed, &mac).ok()?;
        (then.abs_diff(now.as_second()) <= OLDEST_SECONDS).then_some(())
    }
}

impl Slack {
    /// Gives the response's body, if it has one.
    pub async fn take_posted(
        self: Arc<Self>,
        engine: Arc<Engine>,
        payload: Value,
    ) -> Result<Option<Value>, Rejection> {
        // Slack hangs up after three seconds, which must not part a commit from its turn.
        match tokio::spawn(async move { self.receive(&engine, payload).await }).await {
            Ok(Ack::Taken) => Ok(None),
            Ok(Ack::With(body)) => Ok(Some(body)),
            Ok(Ack::Withheld) | Err(_) => {
                Err(Rejection::Busy("the event was not stored".to_owned()))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_known_signature_holds_for_five_minutes_and_for_its_own_body() {
        let signature = Signature {
            timestamp: "1700000000",
            mac: "v0=2ffb3fc2d007c80947a6a7a44bdc3b55b5a7e86be2fe1c14cbc99c040c671f92",
        };
        let holds = |age: i64, body: &[u8]| {
            let now = Timestamp::from_second(1_700_000_000 + age).unwrap();
            signature.open(&"secret".into(), body, now).is_ok()
        };

        assert!(holds(300, b"a=b") && holds(-300, b"a=b"));
        assert!(!holds(301, b"a=b") && !holds(-301, b"a=b") && !holds(0, b"a=c"));
    }
}
