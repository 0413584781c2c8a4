//! Value types that many settings share.

use std::fmt;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

/// Stands in a value for a variable that is not set, where none is needed.
pub(super) const PLACEHOLDER: &str = "<unset:";

/// Whether a value's form cannot be checked, because part of it is an unset variable.
pub fn is_placeholder(text: &str) -> bool {
    text.contains(PLACEHOLDER)
}

/// A credential. It never prints.
#[derive(Clone, PartialEq, Eq, Deserialize, JsonSchema)]
pub struct Secret(String);

impl Secret {
    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl From<&str> for Secret {
    fn from(text: &str) -> Self {
        Self(text.to_owned())
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Secret(..)")
    }
}

/// A length of time, such as `30s`, `10m` or `1h 30m`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
pub struct Period(
    #[serde(deserialize_with = "period")]
    #[schemars(with = "String")]
    pub Duration,
);

impl Period {
    pub const fn seconds(seconds: u64) -> Self {
        Self(Duration::from_secs(seconds))
    }
}

fn period<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    // Far enough for any setting, and near enough that adding it to a clock cannot overflow.
    const CENTURY: Duration = Duration::from_hours(100 * 366 * 24);
    let text = String::deserialize(deserializer)?;
    match humantime::parse_duration(&text) {
        _ if is_placeholder(&text) => Ok(Duration::from_secs(1)),
        Ok(length) if !length.is_zero() && length <= CENTURY => Ok(length),
        _ => Err(serde::de::Error::custom(format!(
            "`{text}` is not a length of time; write one above zero, such as `30s`, `10m` or `6h`"
        ))),
    }
}

/// An `http` or `https` address, with no slash at its end.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
pub struct HttpUrl(
    #[serde(deserialize_with = "http_url")]
    #[schemars(with = "String")]
    String,
);

impl HttpUrl {
    /// For an address that the program itself supplies.
    pub fn fixed(url: &str) -> Self {
        Self(url.trim_end_matches('/').to_owned())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The address of `path` below this one, keeping any query.
    pub fn join(&self, path: &str) -> String {
        match self.0.split_once('?') {
            Some((base, query)) => format!("{}/{path}?{query}", base.trim_end_matches('/')),
            None => format!("{}/{path}", self.0),
        }
    }
}

fn http_url<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    let text = String::deserialize(deserializer)?;
    let is_http = url::Url::parse(&text).is_ok_and(|url| matches!(url.scheme(), "http" | "https"));
    if is_http || is_placeholder(&text) {
        return Ok(text.trim().trim_end_matches('/').to_owned());
    }
    Err(serde::de::Error::custom(
        "this is not a web address; start it with `https://` or `http://`",
    ))
}
