//! Calls AWS's APIs: finds a credential, signs the request, and tries again when throttled.

mod credentials;
mod metadata;
mod profiles;
mod s3;
mod signing;
mod sts;

use std::time::Duration;

use anyhow::{Context, anyhow, bail, ensure};
use jiff::Timestamp;
use reqwest::{Request, StatusCode};
use serde_json::Value;
use tokio::sync::Mutex;

pub use credentials::Credentials;
pub use s3::Bucket;

use super::cause;
use crate::source::Variables;
use profiles::Profiles;

use super::body_within;

const TRIES: u32 = 3;
const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);
const MOST_ANSWER_MIB: usize = 8;

/// What the config says. Whatever it leaves out is found as AWS's own tools find it.
#[derive(Default)]
pub struct Account {
    pub region: Option<String>,
    pub profile: Option<String>,
    pub keys: Option<Credentials>,
    /// A role to take on, with whichever credential is found.
    pub role_arn: Option<String>,
    pub variables: Variables,
}

pub struct Client {
    account: Account,
    /// As it appears in addresses and signatures, such as `athena`.
    service: &'static str,
    url: Option<String>,
    session: Mutex<Option<Session>>,
}

#[derive(Clone)]
struct Session {
    region: String,
    credentials: Credentials,
    renew_at: Timestamp,
}

impl Client {
    pub fn new(account: Account, service: &'static str, url: Option<String>) -> Self {
        Self {
            account,
            service,
            url,
            session: Mutex::default(),
        }
    }

    /// `target` is such as `AmazonAthena.GetWorkGroup`. The request may be sent more than once.
    pub async fn call(
        &self,
        http: &reqwest::Client,
        target: &str,
        body: &Value,
    ) -> anyhow::Result<Value> {
        let Session {
            region,
            credentials,
            ..
        } = self.session(http).await?;
        let url = self.endpoint(&region)?;
        let mut pauses = pauses();
        loop {
            let request = http.post(&url).header("x-amz-target", target);
            let request = request.header("content-type", "application/x-amz-json-1.1");
            let mut request = request.body(body.to_string()).build()?;
            signing::sign(
                &mut request,
                &credentials,
                &region,
                self.service,
                Timestamp::now(),
            )?;
            let (error, may_pass) = match send(http, request).await {
                Ok((status, text)) if status.is_success() => {
                    return serde_json::from_str(&text).context("its answer is not JSON");
                }
                Ok((status, text)) => refusal(status, &credentials.without_token(&text)),
                Err(error) => {
                    let may_pass = error.is::<Unanswered>();
                    (error, may_pass)
                }
            };
            match pauses.next().filter(|_| may_pass) {
                Some(pause) => tokio::time::sleep(pause).await,
                None => return Err(error),
            }
        }
    }

    fn endpoint(&self, region: &str) -> anyhow::Result<String> {
        let url = self.url.clone();
        url.map_or_else(|| self.account.endpoint(self.service, region), Ok)
    }

    async fn session(&self, http: &reqwest::Client) -> anyhow::Result<Session> {
        let mut kept = self.session.lock().await;
        if let Some(session) = kept.as_ref().filter(|it| it.renew_at > Timestamp::now()) {
            return Ok(session.clone());
        }
        let profiles = Profiles::read(&self.account).await?;
        let region = self.account.region(&profiles)?;
        let search = credentials::Search {
            account: &self.account,
            profiles: &profiles,
            region: &region,
            http,
        };
        let credentials = Box::pin(search.find()).await?;
        let session = Session {
            renew_at: credentials.renew_at(),
            credentials,
            region,
        };
        Ok(kept.insert(session).clone())
    }
}

impl Account {
    /// `NAME_FILE` is read afresh each time, which is how AWS hands over tokens that rotate.
    fn variable(&self, name: &str) -> anyhow::Result<Option<String>> {
        self.variables.resolve(name).map_err(|cause| anyhow!(cause))
    }

    fn region(&self, profiles: &Profiles) -> anyhow::Result<String> {
        let region = self.region.clone().or(self.variable("AWS_REGION")?);
        let region = region.or(self.variable("AWS_DEFAULT_REGION")?);
        let region = region.or_else(|| profiles.get(&profiles.chosen, "region").map(str::to_owned));
        let region = region.context("no region is set: add `region`, or set AWS_REGION")?;
        let is_plain = region
            .chars()
            .all(|it| it.is_ascii_alphanumeric() || it == '-');
        ensure!(is_plain, "`{region}` is not a region");
        Ok(region)
    }

    fn endpoint(&self, service: &str, region: &str) -> anyhow::Result<String> {
        let own = self.variable(&format!("AWS_ENDPOINT_URL_{}", service.to_uppercase()))?;
        let country = if region.starts_with("cn-") { ".cn" } else { "" };
        let usual = format!("https://{service}.{region}.amazonaws.com{country}/");
        Ok(own.or(self.variable("AWS_ENDPOINT_URL")?).unwrap_or(usual))
    }
}

/// One before each further try.
fn pauses() -> impl Iterator<Item = Duration> {
    (1..TRIES).map(|tries| Duration::from_millis(100 << tries))
}

#[derive(Debug, thiserror::Error)]
#[error("{0} did not answer: {1}")]
struct Unanswered(String, String);

async fn send(
    http: &reqwest::Client,
    mut request: Request,
) -> anyhow::Result<(StatusCode, String)> {
    request.timeout_mut().get_or_insert(REQUEST_TIMEOUT);
    let origin = request.url().origin().ascii_serialization();
    let answer = http.execute(request).await;
    let answer = answer.map_err(|error| Unanswered(origin, cause(error)))?;
    Ok((answer.status(), text_of(answer).await?))
}

async fn text_of(mut answer: reqwest::Response) -> anyhow::Result<String> {
    let origin = answer.url().origin().ascii_serialization();
    let body = body_within(&mut answer, MOST_ANSWER_MIB).await;
    let Some(body) = body.map_err(|error| Unanswered(origin, cause(error)))? else {
        bail!("its answer is past the limit of {MOST_ANSWER_MIB} MiB; ask for less");
    };
    Ok(String::from_utf8_lossy(&body).into_owned())
}

/// What a failed answer says, in JSON or in XML, and whether a later try may do better.
fn refusal(status: StatusCode, text: &str) -> (anyhow::Error, bool) {
    let json: Value = serde_json::from_str(text).unwrap_or_default();
    let kind = json["__type"].as_str().or(xml_element(text, "Code"));
    let kind = kind
        .and_then(|kind| kind.rsplit('#').next())
        .unwrap_or(status.as_str());
    let message = json["Message"].as_str().or(json["message"].as_str());
    let message = message.or(xml_element(text, "Message")).unwrap_or(text);
    let message: String = message.chars().take(1000).collect();
    let is_throttled = kind.starts_with("Throttling") || kind.starts_with("TooManyRequests");
    (
        anyhow!("{kind}: {message}"),
        is_throttled || status.is_server_error(),
    )
}

/// The text of an XML element. Those that are read here have no attribute and no escape.
fn xml_element<'a>(xml: &'a str, name: &str) -> Option<&'a str> {
    let (_, rest) = xml.split_once(&format!("<{name}>"))?;
    Some(rest.split_once('<')?.0.trim())
}
