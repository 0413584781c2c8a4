//! One tool of one server. A call is sent once, whatever becomes of it.

use std::sync::Arc;

use async_trait::async_trait;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, ResourceContents,
};
use serde_json::{Value, json};

use super::servers::Server;
use super::{Entry, faults};
use crate::protocol::{Action, CallContext, Effect, Output, Tool, ToolError, ToolSpec, digest};

pub struct McpTool {
    /// Only the name. The rest is in the server's listing, which may change.
    spec: ToolSpec,
    own_name: String,
    /// None where nothing runs, as in `ishu check`.
    server: Option<Server>,
}

impl McpTool {
    pub(super) fn new(name: &str, entry: &Entry) -> Self {
        Self {
            spec: ToolSpec {
                name: name.to_owned(),
                description: String::new(),
                parameters: json!({"type": "object"}),
            },
            own_name: name.trim_prefix(&entry.prefix).to_owned(),
            server: entry.server.get().cloned(),
        }
    }

    fn server(&self) -> Result<&Server, ToolError> {
        let server = self.server.as_ref();
        server.ok_or_else(|| ToolError::failed("This command does not start MCP servers."))
    }

    fn listed(&self) -> Option<Arc<super::Listed>> {
        self.server.as_ref()?.tool(&self.spec.name)
    }
}

#[async_trait]
impl Tool for McpTool {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    /// Always a write: only a policy can say that a server's tool merely reads.
    fn outline(&self, arguments: &Value) -> Result<Action, ToolError> {
        let mut action = Action::new(&self.spec.name, Effect::Write, arguments);
        add_addresses(arguments, &mut action.addresses);
        action.addresses.sort();
        action.addresses.dedup();
        Ok(action)
    }

    /// Nobody is asked to approve a call that could not run.
    async fn prepare(&self, arguments: &Value, context: &CallContext) -> Result<Action, ToolError> {
        let server = self.server()?;
        server.peer(&context.stop).await?;
        match self.listed() {
            Some(_) => self.outline(arguments),
            None => Err(ToolError::Failed(format!(
                "The MCP server `{}` has no tool named `{}` now.",
                server.name(),
                self.own_name
            ))),
        }
    }

    async fn run(
        &self,
        action: &Action,
        context: &CallContext,
        output: &mut dyn Output,
    ) -> Result<(), ToolError> {
        let server = self.server()?;
        let _in_flight = server.hold();
        let peer = server.peer(&context.stop).await?;
        let arguments = action.arguments.as_object().cloned().unwrap_or_default();
        let request = CallToolRequestParams::new(self.own_name.clone()).with_arguments(arguments);
        let launch = server.launch();
        // Dropping the request tells the server to cancel it.
        let answer = tokio::time::timeout(launch.timeout, peer.call_tool_once(request));
        let failure = match context.stop.run_until_cancelled(answer).await {
            Some(Ok(Ok(CallToolResponse::Complete(result)))) => return relay(result, output).await,
            Some(Ok(Ok(_))) => {
                let refusal =
                    "The server asks for more input or a later poll, which Ishu does not do.";
                return Err(ToolError::failed(refusal));
            }
            Some(Ok(Err(error))) => faults::of_call(error, launch),
            Some(Err(_)) => faults::unknown(&format!(
                "No answer came within the server's `timeout` of {}",
                humantime::format_duration(launch.timeout)
            )),
            None => return Err(faults::unknown("The call was stopped")),
        };
        server.doubt();
        Err(failure)
    }

    fn definition(&self) -> String {
        let settings = self.server.as_ref().map_or("", Server::fingerprint);
        let listed = self.listed().map(|listed| json!(listed.spec).to_string());
        digest([settings, &listed.unwrap_or_default()])
    }
}

/// A server may well fetch a URL that it is given, so the policy has to know of each.
fn add_addresses(value: &Value, addresses: &mut Vec<String>) {
    match value {
        Value::String(text) => {
            let url = url::Url::parse(text).ok();
            addresses.extend(url.and_then(|url| Some(url.host_str()?.to_owned())));
        }
        Value::Array(items) => items.iter().for_each(|it| add_addresses(it, addresses)),
        Value::Object(fields) => fields.values().for_each(|it| add_addresses(it, addresses)),
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}

async fn relay(result: CallToolResult, output: &mut dyn Output) -> Result<(), ToolError> {
    let has_text = result.content.iter().any(|block| block.as_text().is_some());
    // Servers repeat structured content as text.
    let structured = result.structured_content.filter(|_| !has_text);
    let texts = result.content.into_iter().map(text_of);
    for (position, text) in texts.chain(structured.map(|it| it.to_string())).enumerate() {
        if position > 0 {
            output.write(b"\n").await;
        }
        output.write(text.as_bytes()).await;
    }
    match result.is_error {
        Some(true) => Err(ToolError::failed("The server says that the call failed.")),
        _ => Ok(()),
    }
}

fn text_of(block: ContentBlock) -> String {
    let left_out = |what: &str, base64: &str| {
        let bytes = base64.trim_end_matches('=').len() * 3 / 4;
        format!("[{what}, {bytes} bytes, not shown]")
    };
    match block {
        ContentBlock::Text(text) => text.text,
        ContentBlock::Image(image) => left_out(&image.mime_type, &image.data),
        ContentBlock::Audio(audio) => left_out(&audio.mime_type, &audio.data),
        ContentBlock::ResourceLink(link) => format!("[{}: {}]", link.name, link.uri),
        ContentBlock::Resource(embedded) => match embedded.resource {
            ResourceContents::TextResourceContents { uri, text, .. } => format!("[{uri}]\n{text}"),
            ResourceContents::BlobResourceContents { uri, blob, .. } => left_out(&uri, &blob),
            _ => "[a resource of an unknown kind, not shown]".to_owned(),
        },
        _ => "[content of an unknown kind, not shown]".to_owned(),
    }
}
