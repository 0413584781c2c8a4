//! Finds the transport and the handshake that a server answers on.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use reqwest::header::{HeaderName, HeaderValue};
use reqwest::redirect::{Attempt, Policy};
use rmcp::model::{ClientCapabilities, ClientConfig, Implementation, ProtocolVersion};
use rmcp::service::{
    ClientCacheConfig, ClientLifecycleMode, NotificationContext, RunningServiceCancellationToken,
    serve_client_with_lifecycle,
};
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::transport::common::client_side_sse::SseRetryPolicy;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{IntoTransport, StreamableHttpClientTransport};
use rmcp::{ClientHandler, Peer, RoleClient};
use tokio::sync::Notify;
use tokio::time::{Instant, timeout, timeout_at};
use tokio_util::task::AbortOnDropHandle;

use super::faults::Fault;
use super::launch::{Endpoint, Kind, Program, Transport};
use super::process::Process;
use super::servers::{Shared, Site};
use super::sse::SseTransport;
use crate::clients;

/// How long a session gets to end in good order.
const FAREWELL: Duration = Duration::from_secs(1);

pub type Headers = HashMap<HeaderName, HeaderValue>;

/// Dropping it ends the session, and the program if there is one.
pub struct Connection {
    session: Session,
    transport: &'static str,
    process: Option<Process>,
}

struct Session {
    peer: Peer<RoleClient>,
    closer: RunningServiceCancellationToken,
    service: AbortOnDropHandle<()>,
}

#[derive(Clone, Copy, PartialEq)]
enum Way {
    /// `server/discover`, then `initialize` if that is refused.
    Discover,
    /// For an older server that crashes on a request that it does not know.
    Initialize,
    Sse,
}

impl Connection {
    /// Where no way works, the failure of the likeliest one is the cause.
    pub async fn open(server: &Shared, site: &Site) -> Result<Self, String> {
        let deadline = Instant::now() + server.launch.startup_timeout;
        let mut first = None;
        for way in ways(&server.launch.transport) {
            let opened = match &server.launch.transport {
                Transport::Stdio(program) => Self::run(program, *way, deadline, server, site).await,
                Transport::Http(endpoint) => {
                    within(deadline, server, Self::dial(endpoint, *way, server, site)).await
                }
            };
            match opened {
                Ok(connection) => return Ok(connection),
                Err(fault) if fault.is_final => return Err(first.unwrap_or(fault.cause)),
                Err(fault) => drop(first.get_or_insert(fault.cause)),
            }
        }
        Err(first.unwrap_or_default())
    }

    async fn run(
        program: &Program,
        way: Way,
        deadline: Instant,
        server: &Shared,
        site: &Site,
    ) -> Result<Self, Fault> {
        let started = Process::start(program, server, &site.state).await;
        let (process, output, input) = started.map_err(Fault::last)?;
        let transport = AsyncRwTransport::new_client(output, input)
            .with_max_line_length(server.launch.message_mib << 20);
        match within(deadline, server, greet(transport, way, server)).await {
            Ok(session) => Ok(Self {
                session,
                transport: "stdio",
                process: Some(process),
            }),
            Err(fault) => Err(Fault {
                cause: process.end(fault.cause, fault.is_final).await,
                ..fault
            }),
        }
    }

    async fn dial(
        endpoint: &Endpoint,
        way: Way,
        server: &Shared,
        site: &Site,
    ) -> Result<Self, Fault> {
        let http = site.http.get_or_try_init(http_client).await?.clone();
        let (headers, most) = (headers(endpoint), server.launch.message_mib << 20);
        let (session, transport) = if way == Way::Sse {
            let transport = SseTransport::open(http, &endpoint.url, headers, most).await?;
            (greet(transport, way, server).await?, "SSE")
        } else {
            let mut config = StreamableHttpClientTransportConfig::with_uri(endpoint.url.as_str())
                .custom_headers(headers)
                .max_sse_event_size(most)
                .max_json_response_size(most)
                // rmcp's 16 would let slow calls hold up the rest, and the checks.
                .max_concurrent_requests(1024);
            config.retry_config = Arc::new(Reconnects(server.recheck.clone()));
            let transport = StreamableHttpClientTransport::with_client(http, config);
            (greet(transport, way, server).await?, "Streamable HTTP")
        };
        Ok(Self {
            session,
            transport,
            process: None,
        })
    }

    pub fn peer(&self) -> &Peer<RoleClient> {
        &self.session.peer
    }

    pub fn describe(&self) -> String {
        let info = self.peer().peer_info();
        let version = info.as_ref().map(|info| info.protocol_version.as_str());
        format!(
            "over {}, revision {}",
            self.transport,
            version.unwrap_or_default()
        )
    }

    pub async fn ended(&mut self) {
        let _ = (&mut self.session.service).await;
    }

    /// Gives `cause`, or a better one from how the program ended.
    pub async fn close(self, cause: String) -> String {
        let Session {
            closer, service, ..
        } = self.session;
        let has_hung_up = service.is_finished();
        closer.cancel();
        if !has_hung_up {
            let _ = timeout(FAREWELL, service).await;
        }
        match self.process {
            Some(process) => process.end(cause, !has_hung_up).await,
            None => cause,
        }
    }
}

fn ways(transport: &Transport) -> &'static [Way] {
    let Transport::Http(endpoint) = transport else {
        return &[Way::Discover, Way::Initialize];
    };
    let path = endpoint.url.split('?').next().unwrap_or_default();
    match endpoint.kind {
        Some(Kind::Sse) => &[Way::Sse],
        Some(_) => &[Way::Discover, Way::Initialize],
        None if path.trim_end_matches('/').ends_with("/sse") => &[Way::Sse, Way::Discover],
        None => &[Way::Discover, Way::Initialize, Way::Sse],
    }
}

async fn within<Done>(
    deadline: Instant,
    server: &Shared,
    work: impl Future<Output = Result<Done, Fault>>,
) -> Result<Done, Fault> {
    timeout_at(deadline, Box::pin(work)).await.map_err(|_| {
        let limit = humantime::format_duration(server.launch.startup_timeout);
        Fault::last(format!("no handshake within {limit} (`startup_timeout`)"))
    })?
}

async fn greet<Error: std::error::Error + Send + Sync + 'static, Adapter>(
    transport: impl IntoTransport<RoleClient, Error, Adapter>,
    way: Way,
    server: &Shared,
) -> Result<Session, Fault> {
    let lifecycle = match way {
        Way::Discover => ClientLifecycleMode::Auto {
            preferred_versions: vec![ProtocolVersion::LATEST],
            legacy_version: None,
        },
        Way::Initialize | Way::Sse => ClientLifecycleMode::Initialize,
    };
    let client = Client(server.recheck.clone());
    let service = serve_client_with_lifecycle(client, transport, lifecycle).await;
    let service = service.map_err(Fault::of_handshake)?;
    let peer = service.peer().clone();
    // A cached listing would hide an outage.
    peer.set_response_cache_config(ClientCacheConfig::disabled())
        .await;
    Ok(Session {
        peer,
        closer: service.cancellation_token(),
        service: AbortOnDropHandle::new(tokio::spawn(async { drop(service.waiting().await) })),
    })
}

/// It offers servers nothing: no sampling, no roots, and no questions to people.
struct Client(Arc<Notify>);

impl ClientHandler for Client {
    fn get_info(&self) -> ClientConfig {
        let ishu = Implementation::new("ishu", env!("CARGO_PKG_VERSION"));
        let mut config = ClientConfig::new(ClientCapabilities::default(), ishu);
        config.protocol_version = ProtocolVersion::LATEST_WITH_INITIALIZE;
        config
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.0.notify_one();
    }
}

/// Resumes a broken event stream a few times. Failing to is the first sign of an outage.
#[derive(Debug)]
struct Reconnects(Arc<Notify>);

impl SseRetryPolicy for Reconnects {
    fn retry(&self, failures: usize) -> Option<Duration> {
        if failures > 0 {
            self.0.notify_one();
        }
        (failures < 5).then(|| Duration::from_secs(1 << failures))
    }
}

fn headers(endpoint: &Endpoint) -> Headers {
    let parse = |(name, value): (&String, &String)| Some((name.parse().ok()?, value.parse().ok()?));
    endpoint.headers.iter().filter_map(parse).collect()
}

/// Many servers send `/mcp` on to `/mcp/`. No redirect takes the credentials to another origin.
async fn http_client() -> Result<reqwest::Client, Fault> {
    let within_origin = |attempt: Attempt<'_>| {
        let keeps_request = matches!(attempt.status().as_u16(), 307 | 308);
        match attempt.previous() {
            [first] | [first, _] if keeps_request && first.origin() == attempt.url().origin() => {
                attempt.follow()
            }
            _ => attempt.stop(),
        }
    };
    let built = clients::build_client(move |it| it.redirect(Policy::custom(within_origin)));
    built.await.map_err(Fault::last)
}
