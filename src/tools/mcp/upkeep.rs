//! Keeps one server connected and its list of tools current, until it is retired.

use std::time::Duration;

use rmcp::model::{ErrorCode, SubscriptionFilter};
use rmcp::model::{PaginatedRequestParams, Tool};
use rmcp::{Peer, RoleClient, ServiceError};
use tokio::time::{Instant, sleep, timeout};

use super::connection::Connection;
use super::launch::Transport;
use super::servers::{Shared, Site};
use super::{faults, listing};

const SHORTEST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// Nothing else shows that an idle remote server has gone.
const REMOTE_CHECKS: Duration = Duration::from_secs(60);
const MOST_PAGES: usize = 100;

pub async fn run(server: &Shared, site: &Site) {
    let (mut pause, mut logged) = (SHORTEST_PAUSE, String::new());
    while let Some(connected) = server
        .retire
        .run_until_cancelled(connect(server, site))
        .await
    {
        let has_failed = connected.is_err();
        let cause = match connected {
            Ok(connection) => {
                let since = Instant::now();
                let cause = serve(server, connection).await;
                // One that crashes soon after each start has not recovered.
                if since.elapsed() > LONGEST_PAUSE {
                    pause = SHORTEST_PAUSE;
                }
                cause
            }
            Err(cause) => cause,
        };
        if server.retire.is_cancelled() {
            break;
        }
        // An outage that goes on is not news.
        if !has_failed || cause != logged {
            tracing::warn!("mcp {}: {cause}", server.name);
            logged.clone_from(&cause);
        }
        // Made first, so that it hears a caller who answers the change below.
        let wanted = server.wanted.notified();
        server.condition.send_modify(|now| {
            now.detail = cause;
            now.attempts += u64::from(has_failed);
        });
        tokio::select! {
            () = sleep(pause) => {}
            () = wanted => {}
            () = server.retire.cancelled() => {}
        }
        pause = (pause * 2).min(LONGEST_PAUSE);
    }
}

/// It counts as up once it has listed its tools.
async fn connect(server: &Shared, site: &Site) -> Result<Connection, String> {
    let connection = Connection::open(server, site).await?;
    match list(server, connection.peer(), server.launch.startup_timeout).await {
        Ok(()) => Ok(connection),
        Err(cause) => Err(connection.close(cause).await),
    }
}

/// Says why it ended.
async fn serve(server: &Shared, mut connection: Connection) -> String {
    let (peer, detail) = (connection.peer().clone(), connection.describe());
    tracing::info!("mcp {}: up, {detail}", server.name);
    server.condition.send_modify(|now| {
        (now.peer, now.detail) = (Some(peer.clone()), detail);
        now.attempts += 1;
    });
    let retired = async {
        server.retire.cancelled().await;
        server.calls.close();
        server.calls.wait().await;
    };
    let cause = tokio::select! {
        () = connection.ended() => "it hung up".to_owned(),
        cause = follow_tools(server, &peer) => cause,
        never = subscribe(server, &peer) => never,
        () = retired => "it was stopped".to_owned(),
    };
    let condition = &server.condition;
    condition.send_modify(|now| (now.peer, now.detail) = (None, cause.clone()));
    connection.close(cause).await
}

/// Lists the tools whenever there is cause to, and says why once that fails.
async fn follow_tools(server: &Shared, peer: &Peer<RoleClient>) -> String {
    let launch = &server.launch;
    let is_remote = matches!(launch.transport, Transport::Http(_));
    loop {
        tokio::select! {
            () = server.recheck.notified() => {}
            () = sleep(REMOTE_CHECKS), if is_remote => {}
        }
        // A server that does one thing at a time may have a call to finish first.
        if let Err(cause) = list(server, peer, launch.timeout.max(launch.startup_timeout)).await {
            return cause;
        }
        // Some servers announce a change with every listing.
        sleep(SHORTEST_PAUSE).await;
    }
}

async fn list(server: &Shared, peer: &Peer<RoleClient>, limit: Duration) -> Result<(), String> {
    let tools = match timeout(limit, every_page(server, peer)).await {
        Ok(listed) => listed.map_err(|cause| format!("cannot list its tools: {cause}"))?,
        Err(_) => {
            let limit = humantime::format_duration(limit);
            return Err(format!("it did not list its tools within {limit}"));
        }
    };
    let tools = listing::read(&server.prefix, tools);
    let condition = &server.condition;
    condition.send_modify(|now| (now.tools, now.is_in_doubt) = (tools, false));
    Ok(())
}

async fn every_page(server: &Shared, peer: &Peer<RoleClient>) -> Result<Vec<Tool>, String> {
    let (mut tools, mut cursor, mut bytes) = (Vec::new(), None, 0);
    let most_mib = server.launch.message_mib;
    for _ in 0..MOST_PAGES {
        let wanted = PaginatedRequestParams::default().with_cursor(cursor);
        let page = match peer.list_tools(Some(wanted)).await {
            Err(ServiceError::McpError(error)) if error.code == ErrorCode::METHOD_NOT_FOUND => {
                return Ok(Vec::new());
            }
            page => page.map_err(|error| faults::of_request(&error, &server.launch))?,
        };
        bytes += serde_json::to_vec(&page.tools).map_or(0, |json| json.len());
        if bytes >> 20 >= most_mib {
            return Err(format!(
                "they take over {most_mib} MiB (`limits.message_mib`)"
            ));
        }
        tools.extend(page.tools);
        cursor = page.next_cursor;
        if cursor.is_none() {
            return Ok(tools);
        }
    }
    Err(format!("they take over {MOST_PAGES} pages"))
}

/// A server with no handshake announces changes only to those who have asked.
async fn subscribe(server: &Shared, peer: &Peer<RoleClient>) -> ! {
    let must_ask = peer.peer_info().is_some_and(|info| {
        let announces = info
            .capabilities
            .tools
            .as_ref()
            .and_then(|it| it.list_changed);
        announces == Some(true) && !info.protocol_version.has_initialize()
    });
    if !must_ask {
        std::future::pending::<!>().await;
    }
    let mut filter = SubscriptionFilter::new();
    filter.tools_list_changed = Some(true);
    let mut pause = SHORTEST_PAUSE;
    loop {
        if let Ok(mut changes) = peer.listen(filter.clone()).await {
            // The first check covers what changed before now, and the last why it ended.
            server.recheck.notify_one();
            while let Ok(Some(_)) = changes.next().await {
                server.recheck.notify_one();
            }
            server.recheck.notify_one();
        }
        sleep(pause).await;
        pause = (pause * 2).min(LONGEST_PAUSE);
    }
}
