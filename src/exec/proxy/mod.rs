//! The credential proxy: it passes a sandbox's HTTP requests on, with a credential added.
//!
//! It listens nowhere. The supervisor turns a connection to [`ADDRESS`] into a socket pair and hands
//! one end over, so a proxy serves one command and nothing else on the machine can reach it.

mod routes;
mod scrub;

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, SocketAddrV4};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use axum::body::{Body, to_bytes};
use axum::http::request::Parts;
use axum::http::{HeaderValue, Method, Request, StatusCode, header};
use axum::response::{IntoResponse, Response};
use futures_util::{Stream, StreamExt};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use serde::Serialize;
use tokio::net::UnixStream;

pub use routes::Route;

use crate::protocol::Audit;
use scrub::Scrubber;

/// Where a sandbox finds its proxy. It is a loopback address, so policies count it as named.
pub const ADDRESS: SocketAddrV4 = SocketAddrV4::new(Ipv4Addr::new(127, 0, 0, 73), 80);

/// Further connections wait.
const CONNECTIONS_AT_ONCE: usize = 32;
const MOST_BODY_MIB: usize = 4;
const LONGEST_TARGET: usize = 8192;

/// Any other header could change who a request is from, or what it does.
const PASSED_UP: &[&str] = &[
    "accept",
    "content-type",
    "if-modified-since",
    "if-none-match",
    "user-agent",
];

/// A session cookie is a credential too. The rest describe the upstream's own connection.
const NOT_PASSED_DOWN: &[&str] = &[
    "connection",
    "keep-alive",
    "set-cookie",
    "transfer-encoding",
];

/// It has no `Debug`, because it holds credentials.
#[derive(Clone, Serialize)]
pub struct Upstream {
    /// With no slash at its end.
    pub url: String,
    pub headers: Vec<(String, String)>,
    pub allow: Vec<Route>,
    /// Blanked out of whatever the upstream answers.
    pub secrets: Vec<String>,
}

pub struct Proxy {
    pub upstreams: BTreeMap<String, Upstream>,
    pub http: reqwest::Client,
    pub audit: Option<Arc<dyn Audit>>,
    pub most_requests: u32,
    pub requests: AtomicU32,
}

type Refusal = (StatusCode, String);

/// An upstream's address, as a command sees it.
pub fn local_url(name: &str) -> String {
    format!("http://{}/{name}", ADDRESS.ip())
}

impl Proxy {
    /// Returns when the sandbox has ended.
    pub async fn serve(self, connections: impl Stream<Item = UnixStream>) {
        let proxy = Arc::new(self);
        let serve = |connection| {
            let proxy = proxy.clone();
            let service = service_fn(move |request| proxy.clone().answer(request));
            async move {
                let served =
                    http1::Builder::new().serve_connection(TokioIo::new(connection), service);
                // A failure is the command's to report.
                let _ = served.await;
            }
        };
        connections
            .for_each_concurrent(CONNECTIONS_AT_ONCE, serve)
            .await;
    }

    async fn answer(self: Arc<Self>, request: Request<Incoming>) -> Result<Response, !> {
        let refuse = |(status, cause): Refusal| (status, format!("Ishu's proxy: {cause}.\n"));
        let (head, body) = request.into_parts();
        let answer = self.pass_on(head, Body::new(body)).await;
        Ok(answer.map_err(refuse).into_response())
    }

    async fn pass_on(&self, head: Parts, body: Body) -> Result<Response, Refusal> {
        let earlier = self.requests.fetch_add(1, Ordering::Relaxed);
        let admitted = match earlier < self.most_requests {
            true => self.admit(&head),
            false => Err((
                StatusCode::TOO_MANY_REQUESTS,
                format!(
                    "a command may make {} requests (`limits.requests`)",
                    self.most_requests
                ),
            )),
        };
        // Past the limit, one record stands for all, so that a loop cannot fill the disk.
        if earlier <= self.most_requests {
            self.record(&head, admitted.is_ok()).await?;
        }
        let (name, upstream, rest) = admitted?;
        let body = to_bytes(body, MOST_BODY_MIB << 20).await.map_err(|_| {
            let cause = format!("a request's body is limited to {MOST_BODY_MIB} MiB");
            (StatusCode::PAYLOAD_TOO_LARGE, cause)
        })?;
        let answer = self.request(upstream, rest, &head).body(body).send().await;
        let answer = answer.map_err(|error| {
            let cause = match error.is_connect() {
                true => format!("cannot connect to `{name}`; `ishu doctor` says why"),
                false => format!("`{name}` did not answer, but may have got the request"),
            };
            (StatusCode::BAD_GATEWAY, cause)
        })?;
        relay(name, upstream, answer)
    }

    /// The upstream that a request is for, and its path and query there.
    fn admit<'a>(&'a self, head: &'a Parts) -> Result<(&'a str, &'a Upstream, &'a str), Refusal> {
        let target = target(head);
        if target.len() > LONGEST_TARGET {
            let cause = format!("an address is limited to {LONGEST_TARGET} bytes");
            return Err((StatusCode::URI_TOO_LONG, cause));
        }
        let target = target.strip_prefix('/').unwrap_or_default();
        let (name, rest) = target.split_at(target.find(['/', '?']).unwrap_or(target.len()));
        let upstream = self.upstreams.get(name).ok_or_else(|| {
            let known: Vec<_> = self.upstreams.keys().map(|name| local_url(name)).collect();
            (
                StatusCode::NOT_FOUND,
                format!("it serves only {}", known.join(", ")),
            )
        })?;
        let path = rest.split('?').next().unwrap_or_default();
        let segments = routes::segments(path).map_err(|cause| (StatusCode::FORBIDDEN, cause))?;
        let mut allowed = upstream.allow.iter();
        match allowed.any(|route| route.admits(head.method.as_str(), &segments)) {
            true => Ok((name, upstream, rest)),
            false => Err((
                StatusCode::FORBIDDEN,
                format!("`{name}` allows only {}", upstream.routes()),
            )),
        }
    }

    /// A request that may change something waits until its record is durable.
    async fn record(&self, head: &Parts, allowed: bool) -> Result<(), Refusal> {
        let Some(audit) = &self.audit else {
            return Ok(());
        };
        let target = Some(target(head)).filter(|target| target.len() <= LONGEST_TARGET);
        let request = format!("{} {}", head.method, target.unwrap_or("(too long)"));
        let is_durable = audit.record(request, allowed);
        if !allowed || [Method::GET, Method::HEAD].contains(&head.method) || is_durable.await {
            return Ok(());
        }
        let cause = "the audit log cannot be written, so nothing was sent";
        Err((StatusCode::SERVICE_UNAVAILABLE, cause.to_owned()))
    }

    fn request(&self, upstream: &Upstream, rest: &str, head: &Parts) -> reqwest::RequestBuilder {
        let url = format!("{}{rest}", upstream.url);
        let mut request = self.http.request(head.method.clone(), url);
        let is_configured = |name: &str| {
            let mut names = upstream.headers.iter();
            names.any(|(own, _)| own.eq_ignore_ascii_case(name))
        };
        for (name, value) in &head.headers {
            if PASSED_UP.contains(&name.as_str()) && !is_configured(name.as_str()) {
                request = request.header(name, value);
            }
        }
        for (name, value) in &upstream.headers {
            request = request.header(name, value);
        }
        request.header(header::ACCEPT_ENCODING, "identity")
    }
}

impl Upstream {
    /// What it allows, in words.
    pub fn routes(&self) -> String {
        let routes: Vec<String> = self.allow.iter().map(Route::to_string).collect();
        routes.join(", ")
    }
}

fn target(head: &Parts) -> &str {
    head.uri.path_and_query().map_or("", |it| it.as_str())
}

/// Streams an answer to the command. A redirect is the command's to follow, and is then judged anew.
fn relay(name: &str, upstream: &Upstream, answer: reqwest::Response) -> Result<Response, Refusal> {
    let encoding = answer.headers().get(header::CONTENT_ENCODING);
    if encoding.is_some_and(|encoding| encoding != "identity") {
        let cause =
            format!("`{name}` compressed its answer, so it cannot be checked for the credential");
        return Err((StatusCode::BAD_GATEWAY, cause));
    }
    let scrubber = Scrubber::new(&upstream.secrets);
    let mut response = Response::default();
    *response.status_mut() = answer.status();
    for (header, value) in answer.headers() {
        let is_location = header == header::LOCATION;
        let local = is_location.then(|| relocate(name, upstream, answer.url(), value));
        let mut value = local.flatten().map_or(value.as_bytes().to_vec(), Vec::from);
        scrubber.blank(&mut value);
        if let Ok(value) = HeaderValue::try_from(value)
            && !NOT_PASSED_DOWN.contains(&header.as_str())
        {
            response.headers_mut().append(header, value);
        }
    }
    *response.body_mut() = Body::from_stream(scrubber.stream(answer));
    Ok(response)
}

/// The proxy's address for a redirect's target, if that lies within the upstream.
fn relocate(name: &str, upstream: &Upstream, from: &url::Url, to: &HeaderValue) -> Option<String> {
    let (to, base) = (
        from.join(to.to_str().ok()?).ok()?,
        url::Url::parse(&upstream.url).ok()?,
    );
    let rest = to
        .as_str()
        .strip_prefix(base.as_str().trim_end_matches('/'));
    Some(
        match rest.filter(|rest| rest.is_empty() || rest.starts_with(['/', '?'])) {
            Some(rest) => local_url(name) + rest,
            None => to.into(),
        },
    )
}
