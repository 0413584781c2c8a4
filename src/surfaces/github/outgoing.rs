//! Answers and approval cards, as comments.

use std::sync::atomic::Ordering::Relaxed;

use super::GithubSurface;
use crate::clients::github::{GithubError, MOST_BODY_BYTES, RepositoryClient, Thread};
use crate::engine::Delivery;
use crate::protocol::{Card, CardState, Event, File, Outgoing, Request, RequestId};
use crate::render::{github_markdown, markdown_code, markup, reveal_invisible};

impl GithubSurface {
    pub(super) async fn send(&self, outgoing: &Outgoing, look_first: bool) -> Delivery {
        let live = self.live.borrow().clone();
        let Some(((repository, at), github)) = self.locate(&outgoing.to).zip(live) else {
            return Delivery::Rejected("its repository is no longer in the config".to_owned());
        };
        let (key, parts) = match &outgoing.event {
            Event::Done {
                text,
                files,
                thread,
                ..
            } => {
                let files: String = files.iter().map(inline).collect();
                let mut parts = answer(&format!("{text}{files}"));
                if let Some(last) = parts.last_mut().filter(|_| thread.is_some()) {
                    last.extend(self.trace_line(&outgoing.request));
                }
                (&outgoing.request.0, parts)
            }
            Event::Approval { card, .. } => (&outgoing.key, shown(card, &github.settings.handle.0)),
            _ => return Delivery::Delivered,
        };
        let look_first = look_first || outgoing.replaces;
        match post(&repository, at, key, &outgoing.commit, parts, look_first).await {
            Ok(()) => Delivery::Delivered,
            Err(GithubError::Later(wait, cause)) => Delivery::Retry(wait, cause),
            Err(GithubError::Unknown(cause)) => Delivery::Unknown(cause),
            // A token can be replaced, and the answer is worth keeping until it is.
            Err(error) if error.is(401) => Delivery::Retry(Default::default(), error.to_string()),
            Err(error) => Delivery::Rejected(error.to_string()),
        }
    }

    /// GitHub has no private reply, so a trace takes a sign-in, or the terminal.
    fn trace_line(&self, turn: &RequestId) -> Option<String> {
        match self.engine.setup().web.url() {
            // The store ends with the job.
            _ if self.is_single_run.load(Relaxed) => None,
            Some(url) => Some(format!("\n\n[View trace]({url}admin/trace?id={turn})")),
            None => Some(format!("\n\n<sub>View trace: `ishu trace {turn}`</sub>")),
        }
    }

    pub(super) async fn is_answered(&self, request: &Request) -> Result<bool, GithubError> {
        match self.locate(&request.reply_to) {
            Some((repository, at)) => {
                Ok(repository.find_comment(at, &request.id.0).await?.is_some())
            }
            None => Ok(false),
        }
    }
}

async fn post(
    repository: &RepositoryClient,
    at: Thread,
    key: &str,
    commit: &str,
    parts: Vec<String>,
    look_first: bool,
) -> Result<(), GithubError> {
    for (position, part) in parts.iter().enumerate() {
        let key = match position {
            0 => key.to_owned(),
            _ => format!("{key}-{position}"),
        };
        let text = format!("<!-- config {commit} -->\n\n{part}");
        let earlier = match look_first {
            true => repository.find_comment(at, &key).await?,
            false => None,
        };
        match earlier {
            Some(comment) if comment.body.trim_end().ends_with(text.trim_end()) => {}
            Some(comment) => repository.edit(&comment, &key, &text).await?,
            None => drop(repository.comment(at, &key, &text).await?),
        }
    }
    Ok(())
}

fn answer(text: &str) -> Vec<String> {
    fitted(&markup::readable(text), MOST_BODY_BYTES, &github_markdown)
}

/// GitHub's API takes no attachments, so a short text is shown and anything else is named.
fn inline(file: &File) -> String {
    const LONGEST: usize = 10_000;
    let (name, size) = (markdown_code(&file.name), file.bytes.len());
    match file.text().filter(|_| size <= LONGEST) {
        Some(text) => format!("\n\n{name}:\n{}", markdown_code(&format!("{text}\n"))),
        None => format!(
            "\n\nI cannot attach {name} ({size} bytes) to a comment. Slack and `ishu ask` can give it."
        ),
    }
}

/// All of the request comes first, as code, so that nothing in it is rendered or hidden.
fn shown(card: &Card, handle: &str) -> Vec<String> {
    /// Leaves room for the rest of the card.
    const PART: usize = MOST_BODY_BYTES / 2;
    let verbatim = |text: &str| markdown_code(&(reveal_invisible(text) + "\n"));
    let mut parts = fitted(&card.request_text(), PART, &verbatim);
    let line = |text: &str| markdown_code(&reveal_invisible(text).replace('\n', " "));
    let facts = card.facts().into_iter();
    let facts: String = facts
        .map(|(label, value)| format!("- {label}: {}\n", line(&value)))
        .collect();
    let (id, expiry) = (&card.id, card.expires.strftime("%F %R UTC"));
    let advice = match card.state {
        CardState::Pending => format!(
            " Before {expiry}, comment `@{handle} approve {id}` or `@{handle} deny {id} REASON`."
        ),
        CardState::Expired => format!(" To ask again, comment `@{handle} again {id}`."),
        _ => String::new(),
    };
    let last = parts.pop().unwrap_or_default();
    parts.push(format!(
        "{last}\n{facts}\n{}{advice}",
        line(&card.outcome())
    ));
    parts[0].insert_str(0, "**Approval needed**\n");
    parts
}

/// Halves the text, at a line's end where there is one, until each part fits once it is rendered.
fn fitted(text: &str, most_bytes: usize, render: &dyn Fn(&str) -> String) -> Vec<String> {
    let whole = (text.len() <= most_bytes).then(|| render(text));
    if let Some(whole) = whole.filter(|whole| whole.len() <= most_bytes) {
        return vec![whole];
    }
    let middle = text.floor_char_boundary(text.len() / 2);
    let line_end = text
        .split_at(middle)
        .0
        .rfind('\n')
        .filter(|end| *end > middle / 2);
    let halves: [&str; 2] = text.split_at(line_end.map_or(middle, |end| end + 1)).into();
    halves.map(|half| fitted(half, most_bytes, render)).concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_answer_loses_nothing_and_each_part_fits() {
        for text in [
            "é".repeat(100_001),
            "a line\n".repeat(30_000),
            "<b>".repeat(20_000),
        ] {
            let parts = answer(&text);

            assert!(parts.iter().all(|part| part.len() <= MOST_BODY_BYTES));
            assert_eq!(parts.concat().replace("&lt;", "<"), text);
        }
    }
}
