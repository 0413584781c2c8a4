//! Thin clients for the services that Ishu talks to. They know nothing of turns or config.

pub mod aws;
pub mod git;
pub mod github;
pub mod mongodb;
pub mod slack;

use std::error::Error;
use std::time::Duration;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::{Client, ClientBuilder};
use tokio::sync::OnceCell;

use crate::protocol::ToolError;

/// A new HTTP client, which obeys the proxy variables. It blocks to read the system's certificates.
pub fn http() -> reqwest::Result<Client> {
    http_builder().build()
}

/// Built at the first call, since reading the system's certificates takes time and memory.
pub async fn shared_client() -> Result<&'static Client, ToolError> {
    static CLIENT: OnceCell<Client> = OnceCell::const_new();
    CLIENT.get_or_try_init(|| build_client(|it| it)).await
}

/// Off the runtime's thread.
pub async fn build_client(
    adjust: impl FnOnce(ClientBuilder) -> ClientBuilder + Send + 'static,
) -> Result<Client, ToolError> {
    let built = tokio::task::spawn_blocking(|| adjust(http_builder()).build()).await;
    let built = built.map_err(ToolError::failed)?;
    built.map_err(|error| ToolError::Failed(cause(error)))
}

pub fn http_builder() -> ClientBuilder {
    Client::builder()
        .user_agent(concat!("ishu/", env!("CARGO_PKG_VERSION")))
        // A redirect could carry a credential to an address that the config does not name.
        .redirect(reqwest::redirect::Policy::none())
        // A WebSocket cannot open on a connection that has agreed on HTTP/2.
        .http1_only()
        .connect_timeout(Duration::from_secs(10))
        .pool_max_idle_per_host(16)
}

/// An answer's body. Nothing if it is over the limit, and then the rest is not read.
pub async fn body_within(
    answer: &mut reqwest::Response,
    most_mib: usize,
) -> reqwest::Result<Option<Vec<u8>>> {
    let mut body = Vec::new();
    while let Some(piece) = answer.chunk().await? {
        if body.len() + piece.len() > most_mib << 20 {
            return Ok(None);
        }
        body.extend(piece);
    }
    Ok(Some(body))
}

/// The root of a failure. It leaves out the address, which may hold a ticket.
pub fn cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let chain = std::iter::successors(Some(&error as &dyn Error), |error| (*error).source());
    chain.last().map(ToString::to_string).unwrap_or_default()
}

/// Leaves only what RFC 3986 calls unreserved.
pub fn percent_encoded(text: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
        .remove(b'-')
        .remove(b'_')
        .remove(b'.')
        .remove(b'~');
    utf8_percent_encode(text, RESERVED).to_string()
}
