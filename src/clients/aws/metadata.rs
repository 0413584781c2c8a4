//! The credential of the container (ECS, EKS Pod Identity) or the EC2 instance that Ishu runs in.

use std::time::Duration;

use anyhow::{Context, ensure};
use reqwest::{Client, RequestBuilder};

use super::{Account, Credentials, send};
use crate::clients::build_client;

const NONE_FOUND: &str =
    "found no AWS credential in the config, the variables, a profile or the machine's role";

/// Off AWS, nothing answers at these addresses.
const PATIENCE: Duration = Duration::from_secs(2);

pub async fn find(account: &Account) -> anyhow::Result<Credentials> {
    // A proxy would answer with its own machine's credential.
    let http = build_client(|builder| builder.no_proxy()).await?;
    let relative = account.variable("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI")?;
    let relative = relative.map(|path| format!("http://169.254.170.2{path}"));
    let text = match relative.or(account.variable("AWS_CONTAINER_CREDENTIALS_FULL_URI")?) {
        Some(url) => of_container(account, http.get(url))
            .await
            .context("cannot get the container's credential")?,
        None => of_instance(account, &http).await.context(NONE_FOUND)?,
    };
    // The parser's message could quote the credential.
    serde_json::from_str(&text)
        .ok()
        .context("the metadata service's answer is not a credential")
}

async fn of_container(account: &Account, request: RequestBuilder) -> anyhow::Result<String> {
    match account.variable("AWS_CONTAINER_AUTHORIZATION_TOKEN")? {
        Some(token) => fetch(request.header("authorization", token)).await,
        None => fetch(request).await,
    }
}

async fn of_instance(account: &Account, http: &Client) -> anyhow::Result<String> {
    let disabled = account.variable("AWS_EC2_METADATA_DISABLED")?;
    ensure!(
        !disabled.is_some_and(|it| it.eq_ignore_ascii_case("true")),
        "AWS_EC2_METADATA_DISABLED is set"
    );
    let base = account.variable("AWS_EC2_METADATA_SERVICE_ENDPOINT")?;
    let base = base
        .as_deref()
        .unwrap_or("http://169.254.169.254")
        .trim_end_matches('/');
    let ask = http.put(format!("{base}/latest/api/token"));
    let token = fetch(ask.header("x-aws-ec2-metadata-token-ttl-seconds", "60")).await?;
    let get = |role: &str| {
        let url = format!("{base}/latest/meta-data/iam/security-credentials/{role}");
        fetch(http.get(url).header("x-aws-ec2-metadata-token", &token))
    };
    let role = get("").await?;
    get(role.trim()).await
}

async fn fetch(request: RequestBuilder) -> anyhow::Result<String> {
    let (http, request) = request.timeout(PATIENCE).build_split();
    let (status, text) = send(&http, request?).await?;
    ensure!(
        status.is_success(),
        "the metadata service answered {status}"
    );
    Ok(text)
}
