//! `kind: web_fetch` and `kind: probes`: the tools whose address the model chooses.

mod certificate;
mod markdown;
mod page;

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

pub use markdown::markdown;

use super::http::exchange::{Exchange, unless_stopped};
use super::http::guard::{Guard, host_of, parse_chosen};
use super::http::{MAX_RESPONSE_BYTES, TIMEOUT, try_call};
use super::{Materials, definition_of, parse_arguments, spec_for};
use crate::clients::shared_client;
use crate::protocol::{Action, CallContext, Effect, Output, Tool, ToolError, ToolSpec};
use crate::source::{HttpUrl, Node, Period, Problems};

/// Reads public web pages (`web_fetch`), or checks addresses and certificates (`probes`).
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WebSettings {
    pub kind: WebKind,
    /// Loopback, private or link-local hosts that it may reach, such as `wiki.corp:8443`,
    /// `*.corp` or `10.1.0.0/16`.
    #[serde(default)]
    pub allow: Vec<String>,
    /// Goes before each tool's name, to tell two entries apart.
    #[serde(default)]
    pub prefix: String,
    /// By default, `30s`.
    pub timeout: Option<Period>,
    /// How much of a page is read. By default, 4 MiB.
    pub max_response_bytes: Option<NonZeroUsize>,
    /// An address that `ishu doctor` tries.
    pub probe: Option<HttpUrl>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum WebKind {
    WebFetch,
    Probes,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Arguments {
    url: String,
}

#[derive(Clone, Copy, PartialEq)]
enum Job {
    Fetch,
    Status,
    Certificate,
}

struct WebTool {
    spec: ToolSpec,
    job: Job,
    guard: Arc<Guard>,
    timeout: Duration,
    max_response_bytes: usize,
    probe: Option<HttpUrl>,
    definition: String,
}

pub fn compile(
    entry: &Node,
    materials: &Materials<'_>,
    problems: &mut Problems,
) -> Vec<Arc<dyn Tool>> {
    let guard = Arc::new(Guard::compile(entry, materials.domains, problems));
    let Some(settings) = entry.decode::<WebSettings>(problems) else {
        return Vec::new();
    };
    let jobs: &[(Job, &str, &str)] = match settings.kind {
        WebKind::WebFetch => &[(Job::Fetch, "web_fetch", "Read a web page as Markdown.")],
        WebKind::Probes => &[
            (
                Job::Status,
                "probe_url",
                "A URL's HTTP status and latency, as seen from here.",
            ),
            (
                Job::Certificate,
                "probe_certificate",
                "A TLS certificate's days left, and whether it is trusted. host:port works too.",
            ),
        ],
    };
    let tool = |(job, name, description): &(Job, &str, &str)| {
        Arc::new(WebTool {
            spec: spec_for::<Arguments>(&format!("{}{name}", settings.prefix), description),
            job: *job,
            guard: guard.clone(),
            timeout: settings.timeout.map_or(TIMEOUT, |period| period.0),
            max_response_bytes: settings
                .max_response_bytes
                .map_or(MAX_RESPONSE_BYTES, usize::from),
            probe: settings.probe.clone(),
            definition: definition_of(entry),
        }) as _
    };
    jobs.iter().map(tool).collect()
}

impl WebTool {
    fn address(&self, arguments: &Value) -> Result<Url, ToolError> {
        let mut url = parse_chosen(&parse_arguments::<Arguments>(arguments)?.url)?;
        if self.job == Job::Certificate && url.scheme() == "http" {
            // Both schemes have a host, so this cannot fail.
            let _ = url.set_scheme("https");
        }
        self.guard.screen(&url).map(|()| url)
    }
}

#[async_trait]
impl Tool for WebTool {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn outline(&self, arguments: &Value) -> Result<Action, ToolError> {
        let mut action = Action::new(&self.spec.name, Effect::Read, arguments);
        action.addresses.push(host_of(&self.address(arguments)?));
        Ok(action)
    }

    async fn run(
        &self,
        action: &Action,
        context: &CallContext,
        output: &mut dyn Output,
    ) -> Result<(), ToolError> {
        let url = self.address(&action.arguments)?;
        // A second try would hide the failure that a probe is there to see.
        let retries = u8::from(self.job == Job::Fetch);
        let exchange = Exchange::new(Some(&self.guard), Effect::Read, retries, self.timeout);
        let work = async {
            match self.job {
                Job::Fetch => page::fetch(&exchange, url, self.max_response_bytes).await,
                Job::Status => page::status(&exchange, &self.guard, url).await,
                Job::Certificate => {
                    exchange
                        .in_time(certificate::inspect(&self.guard, &url))
                        .await
                }
            }
        };
        let text = unless_stopped(context, Effect::Read, work).await?;
        output.write(text.as_bytes()).await;
        Ok(())
    }

    fn definition(&self) -> String {
        self.definition.clone()
    }

    async fn probe(&self, context: &CallContext) -> Option<Result<String, String>> {
        Some(match (&self.probe, self.job) {
            (_, Job::Certificate) => return None,
            (Some(url), _) => try_call(self, &json!({"url": url.as_str()}), context).await,
            (None, _) => match shared_client().await {
                Ok(_) => Ok("ready; `probe` can name an address to try".to_owned()),
                Err(cause) => Err(format!("{cause}; install the system's CA certificates")),
            },
        })
    }
}
