//! The model's view of a journal.
//!
//! Whatever the journal holds, each call in the view is followed by exactly one result. The view
//! only grows at its end, until the tier changes or the thread is compacted.

use super::Prompts;
use super::prompts::Wording;
use crate::protocol::{Body, Ending, Entry, Header, Message, Reply, RequestId, Retry, Status};

pub struct View<'a> {
    pub journal: &'a [Entry],
    pub prompts: &'a Prompts,
    /// Whether the present asker may see what a turn did. Questions and answers were said aloud.
    pub may_see: &'a (dyn Fn(&Header) -> bool + Sync),
}

impl View<'_> {
    pub fn messages(&self) -> Vec<Message> {
        self.messages_before(self.journal.len())
    }

    /// The first entry that no summary stands in for.
    pub fn start(&self) -> usize {
        self.latest_summary()
            .map_or_else(|| self.fresh_start(), |(_, _, keeps_from)| keeps_from)
    }

    /// Where a person last started over.
    fn fresh_start(&self) -> usize {
        let starts_over =
            |entry: &Entry| entry.body.question().and_then(|it| it.retry) == Some(Retry::StartOver);
        self.journal.iter().rposition(starts_over).unwrap_or(0)
    }

    pub fn messages_before(&self, end: usize) -> Vec<Message> {
        let mut built = Built {
            view: self,
            messages: Vec::new(),
            unanswered: Vec::new(),
            calling_turn: None,
            is_waiting: false,
        };
        if let Some((header, summary, keeps_from)) = self.latest_summary() {
            built.push(Message::User(
                self.prompts.render(&Wording::Summary { summary }),
            ));
            // A turn that was compacted in its own course still needs its question, word for word.
            let summarised = self.journal[..keeps_from].iter();
            let question = summarised
                .filter(|entry| entry.header.turn == header.turn)
                .filter(|entry| matches!(entry.body, Body::Asked(_) | Body::Prompted { .. }));
            question.for_each(|entry| built.add(entry));
        }
        self.journal[self.start()..end]
            .iter()
            .for_each(|entry| built.add(entry));
        built.answer_open_calls();
        built.messages
    }

    fn latest_summary(&self) -> Option<(&Header, &str, usize)> {
        self.journal[self.fresh_start()..]
            .iter()
            .rev()
            .find_map(|entry| match &entry.body {
                Body::Compacted {
                    summary,
                    keeps_from,
                    ..
                } if !summary.is_empty() && (self.may_see)(&entry.header) => {
                    Some((&entry.header, summary.as_str(), *keeps_from))
                }
                _ => None,
            })
    }
}

struct Built<'a> {
    view: &'a View<'a>,
    messages: Vec<Message>,
    /// The latest reply's calls that have no result yet, its turn, and whether that waits for approval.
    unanswered: Vec<&'a str>,
    calling_turn: Option<&'a RequestId>,
    is_waiting: bool,
}

impl<'a> Built<'a> {
    fn add(&mut self, entry: &'a Entry) {
        let visible = (self.view.may_see)(&entry.header);
        let is_calling_turn = self.calling_turn == Some(&entry.header.turn);
        match &entry.body {
            Body::Asked(question) => {
                for image in question.images.iter().cloned() {
                    let base64 = String::new();
                    self.push(Message::Image { image, base64 });
                }
                let briefing = question.briefing.as_deref().filter(|_| visible);
                let parts: Vec<&str> = briefing
                    .into_iter()
                    .chain(question.reminder.as_deref())
                    .chain(question.prompt.as_deref())
                    .collect();
                if !parts.is_empty() {
                    self.push(Message::User(parts.join("\n\n")));
                }
            }
            Body::Prompted { text } if visible => self.push(Message::User(text.clone())),
            Body::Replied(reply) if visible => {
                self.push(Message::Assistant(reply.clone()));
                self.unanswered = reply.calls.iter().map(|call| call.id.as_str()).collect();
                self.calling_turn = Some(&entry.header.turn);
            }
            Body::Waiting { .. } if is_calling_turn => self.is_waiting = true,
            Body::Returned { call, outcome } if visible => {
                match self
                    .unanswered
                    .iter()
                    .position(|open| is_calling_turn && open == call)
                {
                    Some(position) => {
                        self.unanswered.remove(position);
                        self.is_waiting = false;
                        self.messages.push(Message::Result {
                            call: call.clone(),
                            text: outcome.text.clone(),
                            is_error: outcome.status != Status::Done,
                        });
                    }
                    None => self.add_late_result(entry, call, &outcome.text),
                }
            }
            // What people were told, where the model's own last reply does not show it.
            Body::Finished { ending, text } if !(visible && *ending == Ending::Answered) => {
                self.push(Message::Assistant(Reply {
                    text: text.clone(),
                    ..Reply::default()
                }));
            }
            _ => {}
        }
    }

    /// Another turn came between the call and its result, so the call has a placeholder already.
    fn add_late_result(&mut self, result: &Entry, id: &str, text: &str) {
        let earlier = self
            .view
            .journal
            .iter()
            .take_while(|entry| !std::ptr::eq(*entry, result));
        let own = earlier.filter(|entry| entry.header.turn == result.header.turn);
        // A routine's results reach the model in its prompt.
        let own = own.filter(|entry| matches!(entry.body, Body::Replied(_)));
        let calls = own.filter_map(|entry| entry.body.calls()).flatten();
        if let Some(call) = calls.filter(|call| call.id == id).last() {
            let (tool, arguments) = (&call.tool, &call.arguments);
            let note = self.view.prompts.render(&Wording::LateResult {
                tool,
                arguments,
                text,
            });
            self.push(Message::User(note));
        }
    }

    fn push(&mut self, message: Message) {
        self.answer_open_calls();
        self.messages.push(message);
    }

    fn answer_open_calls(&mut self) {
        let placeholder = match std::mem::take(&mut self.is_waiting) {
            true => Wording::Waiting {},
            false => Wording::NotRun {},
        };
        for call in self.unanswered.drain(..) {
            self.messages.push(Message::Result {
                call: call.to_owned(),
                text: self.view.prompts.render(&placeholder),
                is_error: true,
            });
        }
    }
}

/// About how many bytes of a request these messages take.
pub fn size(messages: &[Message]) -> usize {
    messages.iter().map(Message::size).sum()
}

#[cfg(test)]
mod tests;
