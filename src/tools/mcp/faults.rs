//! What rmcp's errors mean: how to mend a server, and whether a call may have taken effect.

use std::error::Error;

use rmcp::ServiceError;
use rmcp::model::ErrorCode;
use rmcp::service::ClientInitializeError;
use rmcp::transport::DynamicTransportError;
use rmcp::transport::streamable_http_client::StreamableHttpError;

use super::launch::{Launch, Transport};
use crate::protocol::ToolError;

pub type HttpError = StreamableHttpError<reqwest::Error>;

/// Why a server could not be reached.
pub struct Fault {
    pub cause: String,
    /// No other transport or handshake would do better.
    pub is_final: bool,
}

impl Fault {
    pub fn last(cause: impl ToString) -> Self {
        Self {
            cause: cause.to_string(),
            is_final: true,
        }
    }

    pub fn of_this_way(cause: impl ToString) -> Self {
        Self {
            cause: cause.to_string(),
            is_final: false,
        }
    }

    pub fn of_handshake(error: ClientInitializeError) -> Self {
        match error {
            ClientInitializeError::LegacyFallbackFailed { fallback, .. } => {
                Self::of_handshake(*fallback)
            }
            ClientInitializeError::TransportError { error, .. } => Self::of_transport(&error),
            ClientInitializeError::ConnectionClosed(_) => Self::of_this_way("it hung up"),
            ClientInitializeError::JsonRpcError(error) => Self::of_this_way(format!(
                "it refused the handshake: {}",
                shortened(&error.message)
            )),
            ClientInitializeError::NoCompatibleProtocolVersion { .. } => Self::of_this_way(error),
            _ => Self::of_this_way("it does not answer as an MCP server does"),
        }
    }

    fn of_transport(error: &DynamicTransportError) -> Self {
        match error.error.downcast_ref::<HttpError>() {
            Some(error) => Self::of_http(error),
            None => Self::of_this_way(&error.error),
        }
    }

    pub fn of_http(error: &HttpError) -> Self {
        match (status_of(error), error) {
            (Some(status @ (401 | 403)), _) => Self::last(format!(
                "it refused the credentials with HTTP {status}; check `headers`"
            )),
            (Some(status @ 300..=399), _) => Self::last(format!(
                "it redirects with HTTP {status}; set `url` to the address that it names"
            )),
            (Some(status @ (404 | 405)), _) => {
                Self::of_this_way(format!("it answered HTTP {status}; check `url`"))
            }
            (Some(status), _) => Self::of_this_way(format!("it answered HTTP {status}")),
            (None, HttpError::Client(error)) => {
                // The outer errors quote the address, which may hold a key.
                let chain = std::iter::successors(error.source(), |error| (*error).source());
                let root = chain.last().map(ToString::to_string).unwrap_or_default();
                Self {
                    cause: format!("cannot reach it: {root}"),
                    is_final: error.is_connect(),
                }
            }
            (None, HttpError::UnexpectedContentType(_)) => {
                Self::of_this_way("it does not answer as an MCP server does; check `url`")
            }
            (None, _) => Self::of_this_way(error),
        }
    }
}

/// It is cut between words, since half a secret would not be masked.
fn shortened(message: &str) -> String {
    const MOST_BYTES: usize = 4000;
    match message.split_at(message.floor_char_boundary(MOST_BYTES)) {
        (whole, "") => whole.to_owned(),
        (start, _) => {
            let words = start.trim_end_matches(|letter: char| !letter.is_whitespace());
            format!("{words}[cut]")
        }
    }
}

fn status_of(error: &HttpError) -> Option<u16> {
    match error {
        HttpError::AuthRequired(_) => Some(401),
        HttpError::InsufficientScope(_) => Some(403),
        HttpError::SessionExpired => Some(404),
        HttpError::ServerDoesNotSupportSse => Some(405),
        HttpError::HttpStatus(error) => Some(error.status),
        HttpError::Client(error) => error.status().map(|status| status.as_u16()),
        HttpError::UnexpectedServerResponse(text) => {
            text.strip_prefix("HTTP ")?.get(..3)?.parse().ok()
        }
        _ => None,
    }
}

pub fn of_request(error: &ServiceError, launch: &Launch) -> String {
    let limit = format!("{} MiB (`limits.message_mib`)", launch.message_mib);
    let is_http = matches!(launch.transport, Transport::Http(_));
    match error {
        ServiceError::McpError(error) => shortened(&error.message),
        ServiceError::TransportClosed if is_http => {
            format!("the connection ended, or its answer was larger than {limit}")
        }
        ServiceError::TransportClosed => "it ended before it answered".to_owned(),
        ServiceError::TransportSend(sending) => match sending.error.downcast_ref() {
            Some(HttpError::ResponseBodyTooLarge { .. }) => {
                format!("its answer was larger than {limit}")
            }
            _ => Fault::of_transport(sending).cause,
        },
        ServiceError::ResponseTooLarge { .. } => format!("its answer was larger than {limit}"),
        other => other.to_string(),
    }
}

pub fn of_call(error: ServiceError, launch: &Launch) -> ToolError {
    let was_turned_down = match &error {
        // After any other error, it may have done some of the work.
        ServiceError::McpError(error) => [
            ErrorCode::PARSE_ERROR,
            ErrorCode::INVALID_REQUEST,
            ErrorCode::METHOD_NOT_FOUND,
            ErrorCode::INVALID_PARAMS,
        ]
        .contains(&error.code),
        ServiceError::TransportSend(sending) => match sending.error.downcast_ref() {
            Some(HttpError::Client(error)) if error.is_connect() => true,
            Some(error) => matches!(status_of(error), Some(400..500)),
            None => false,
        },
        _ => false,
    };
    let cause = of_request(&error, launch);
    let cause = cause.trim_end_matches('.');
    match was_turned_down {
        true => ToolError::Failed(format!("The MCP server did not do it: {cause}.")),
        false => unknown(&format!("The MCP server gave no result: {cause}")),
    }
}

pub fn unknown(cause: &str) -> ToolError {
    ToolError::Unknown(format!(
        "{cause}. The call may or may not have taken effect."
    ))
}
