//! Names that are safe to put in an address or a path.

use std::fmt;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::clients::percent_encoded;
use crate::source::is_placeholder;

/// `owner/name`, in lower case, since GitHub ignores case.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct RepositoryName(String);

impl RepositoryName {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn owner(&self) -> &str {
        self.0.split('/').next().unwrap_or_default()
    }

    pub fn without_owner(&self) -> &str {
        self.0.rsplit('/').next().unwrap_or_default()
    }
}

impl TryFrom<String> for RepositoryName {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
        let is_part = |part: &str| !matches!(part, "" | "." | "..") && part.bytes().all(is_allowed);
        let name = text.trim().to_lowercase();
        match name.trim_suffix(".git").split_once('/') {
            _ if is_placeholder(&text) => Ok(Self("unset/unset".to_owned())),
            Some((owner, name)) if is_part(owner) && is_part(name) => {
                Ok(Self(format!("{owner}/{name}")))
            }
            _ => Err(format!(
                "`{text}` is not a repository; write `OWNER/NAME`, with no address before it"
            )),
        }
    }
}

impl fmt::Display for RepositoryName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

/// Text as one part of an address's path.
pub fn component(text: &str) -> String {
    match text {
        // An address resolves these, however they are encoded.
        "." | ".." => text.replace('.', "%252E"),
        _ => percent_encoded(text),
    }
}
