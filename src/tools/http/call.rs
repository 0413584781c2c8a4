//! One call of a declared tool, from its first request to its last page.

use std::sync::Arc;

use minijinja::value::merge_maps;
use minijinja::{Value, context};
use reqwest::Response;

use super::answer::{Answer, NOT_JSON, done};
use super::exchange::{Exchange, check_origin, content_type, decode, encoding_of};
use super::paging::{Next, Paging};
use super::request::Request;
use super::{HttpTool, Plan};
use crate::protocol::{Effect, Output, ToolError};

/// Past this size, parsing and rendering would hold up every other turn.
const LARGEST_INLINE: usize = 32 * 1024;

/// How much is read of an answer that reports a failure.
const MOST_ERROR_BYTES: usize = 64 * 1024;

pub struct Call<'a> {
    tool: &'a HttpTool,
    values: Value,
    exchange: Exchange<'a>,
    /// The bytes that it has read so far.
    held: usize,
}

impl<'a> Call<'a> {
    pub async fn make(
        tool: &'a HttpTool,
        plan: Plan<'a>,
        output: &mut dyn Output,
    ) -> Result<(), ToolError> {
        let mut call = Self {
            tool,
            values: plan.values,
            exchange: Exchange::new(plan.guard, tool.effect, tool.retries, tool.timeout),
            held: 0,
        };
        let text = match &tool.paging {
            Some(paging) => call.every_page(paging, plan.request).await?,
            None => call.once(plan.request, output).await?,
        };
        output.write(text.as_bytes()).await;
        Ok(())
    }

    async fn once(
        &mut self,
        request: Request,
        output: &mut dyn Output,
    ) -> Result<String, ToolError> {
        let mut response = self.send(request).await?;
        let limit = self.tool.max_response_bytes;
        let answer = match self.exchange.read(&mut response, limit).await {
            Ok((bytes, true)) => self.parse(&response, bytes).await?,
            unread if self.tool.effect == Effect::Write => {
                let trouble = unread.err().unwrap_or_else(|| self.too_large());
                return Ok(done(response.status(), Some(trouble)));
            }
            Ok((start, false)) if self.tool.wording.shows_everything() => {
                check_is_text(&decode(&start, &content_type(&response)))?;
                // The engine keeps the two ends in memory, and the rest behind a handle.
                let mut decoder = encoding_of(&content_type(&response)).new_decoder();
                let mut text_of = |bytes: &[u8]| {
                    let room = decoder.max_utf8_buffer_length(bytes.len());
                    let mut text = String::with_capacity(room.unwrap_or_default());
                    let _ = decoder.decode_to_string(bytes, &mut text, false);
                    text
                };
                output.write(text_of(&start).as_bytes()).await;
                while let Some(piece) = self.exchange.next_piece(&mut response).await? {
                    output.write(text_of(piece.as_ref()).as_bytes()).await;
                }
                return Ok(String::new());
            }
            Ok(_) => return Err(self.too_large()),
            Err(cause) => return Err(cause),
        };
        if self.tool.effect == Effect::Read {
            // Every preset's service speaks JSON, so this is some other server, or a login page.
            if self.tool.source.is_some() && answer.body.as_str().is_some() {
                return Err(ToolError::failed(NOT_JSON));
            }
            check_is_text(answer.body.as_str().unwrap_or_default())?;
        }
        self.result(answer, None).await
    }

    async fn every_page(&mut self, paging: &Paging, first: Request) -> Result<String, ToolError> {
        let (mut answer, mut items, mut next) = self.page(paging, first.clone(), 1).await?;
        let (mut request, mut pages, mut shortfall) = (first, 1, None);
        while let Some(way) = next.take() {
            if pages == paging.max_pages {
                shortfall = Some("There are more. Ask for less.".to_owned());
                break;
            }
            let page = async {
                request = self.following(&request, &way)?;
                self.page(paging, request.clone(), pages + 1).await
            };
            match page.await {
                Ok((page, more, onward)) => {
                    items.extend(more);
                    // Some services repeat the last cursor where others leave it out.
                    (answer, next) = (page, onward.filter(|onward| *onward != way));
                    pages += 1;
                }
                Err(cause) => shortfall = Some(format!("The next one failed. {cause}")),
            }
        }
        let text = self.result(answer, Some(items.into())).await?;
        Ok(match shortfall {
            Some(why) => format!("[partial: up to page {pages}. {why}]\n{text}"),
            None => text,
        })
    }

    async fn page(
        &mut self,
        paging: &Paging,
        request: Request,
        number: usize,
    ) -> Result<(Answer, Vec<Value>, Option<Next>), ToolError> {
        let mut response = self.send(request).await?;
        let room = self.tool.max_response_bytes.saturating_sub(self.held);
        let (bytes, true) = self.exchange.read(&mut response, room).await? else {
            return Err(self.too_large());
        };
        let answer = self.parse(&response, bytes).await?;
        let (items, next) = paging.read(&answer, &answer.beside(&self.values, number))?;
        Ok((answer, items, next))
    }

    fn following(&mut self, last: &Request, way: &Next) -> Result<Request, ToolError> {
        match way {
            Next::Cursor(cursor) => {
                let cursor = cursor.clone();
                self.values = merge_maps([self.values.clone(), context! {cursor}]);
                self.tool.blueprint.build(None, &self.values)
            }
            Next::Url(address) => {
                let url = last.url.join(address).map_err(ToolError::failed)?;
                check_origin(&last.url, &url, "It is at")?;
                Ok(Request {
                    url,
                    ..last.clone()
                })
            }
        }
    }

    /// An answer whose status means success.
    async fn send(&self, request: Request) -> Result<Response, ToolError> {
        let mut response = self.exchange.send(request).await?;
        if !response.status().is_success() {
            let read = self.exchange.read(&mut response, MOST_ERROR_BYTES).await;
            let text = decode(&read.unwrap_or_default().0, &content_type(&response));
            let answer = Answer::new(response.status(), response.headers().clone(), &text);
            self.tool.wording.check_status(&answer, &self.values)?;
        }
        Ok(response)
    }

    async fn parse(&mut self, response: &Response, bytes: Vec<u8>) -> Result<Answer, ToolError> {
        self.held += bytes.len();
        let (status, headers) = (response.status(), response.headers().clone());
        let label = content_type(response);
        self.compute(move || Answer::new(status, headers, &decode(&bytes, &label)))
            .await
    }

    async fn result(&self, answer: Answer, items: Option<Value>) -> Result<String, ToolError> {
        let (wording, values) = (Arc::clone(&self.tool.wording), self.values.clone());
        self.compute(move || wording.result(&answer, items, &values))
            .await?
    }

    async fn compute<Done: Send + 'static>(
        &self,
        work: impl FnOnce() -> Done + Send + 'static,
    ) -> Result<Done, ToolError> {
        match self.held <= LARGEST_INLINE {
            true => Ok(work()),
            false => tokio::task::spawn_blocking(work)
                .await
                .map_err(ToolError::failed),
        }
    }

    fn too_large(&self) -> ToolError {
        let limit = self.tool.max_response_bytes;
        ToolError::Failed(format!(
            "The answer is larger than {limit} bytes, the tool's `max_response_bytes`. Ask for less."
        ))
    }
}

pub fn check_is_text(text: &str) -> Result<(), ToolError> {
    match text.contains('\0') {
        true => Err(ToolError::failed("The answer is a binary file, not text.")),
        false => Ok(()),
    }
}
