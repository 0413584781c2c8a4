//! An answer's markup: what is sent back to be mended, and what is done to it before it is sent.

use super::Turn;
use crate::engine::endings::Answer;
use crate::engine::prompts::Wording;
use crate::policy::is_named_url;
use crate::protocol::{Body, Call, Ending, Reply};
use crate::render::markup;

const MOST_MENDINGS: usize = 2;

impl Turn {
    /// The note that sends an answer back to the model, if it needs that and has a try left.
    pub(super) fn mending_note(&self, reply: &Reply) -> Option<String> {
        if !markup::is_in(&reply.text) || self.drafts().count() > MOST_MENDINGS {
            return None;
        }
        let problems = markup::errors(&reply.text, Some(&mut self.source()), 0);
        (!problems.is_empty() && !reply.cut_short).then(|| {
            self.note(&Wording::MendMarkup {
                problems: &problems,
            })
        })
    }

    /// The answers that the model has given in this turn.
    pub(super) fn drafts(&self) -> impl DoubleEndedIterator<Item = &Reply> {
        self.entries().filter_map(|entry| match &entry.body {
            Body::Replied(reply) if reply.calls.is_empty() => Some(reply),
            _ => None,
        })
    }

    /// If mending came to nothing, an answer with flawed markup is better than none.
    pub(super) fn keep_draft(&self, answer: &mut Answer) {
        if matches!(answer.ending, Ending::Answered | Ending::Stopped) {
            return;
        }
        let Some(draft) = self.drafts().rfind(|draft| markup::is_in(&draft.text)) else {
            return;
        };
        let latest = self.entries().filter_map(|it| it.body.calls()).next_back();
        // Otherwise there are later findings, and the ending gives those.
        if latest.is_some_and(<[Call]>::is_empty) {
            *answer = Answer::plain(draft.text.trim());
        }
    }

    /// Writes in the data that the markup points at, and keeps its images to named addresses.
    pub(super) fn complete_markup(&self, answer: &mut Answer) {
        if answer.text.contains('\r') {
            // Surfaces do the same, and have to find the very elements that are checked here.
            answer.text = answer.text.replace("\r\n", "\n").replace('\r', "\n");
        }
        if markup::is_in(&answer.text) {
            let named = self.circumstances(&self.setup).named_addresses;
            let bound = markup::bound(&answer.text, &mut self.source());
            // A secret that is spelt with references or escapes shows only once they are read.
            let bound = markup::with_each_text(&bound, &|text| self.setup.masker.mask(text));
            let shown_before = markup::images(&self.text_under_revision().unwrap_or_default());
            let mut may_fetch =
                |url: &str| is_named_url(url, &named) || shown_before.iter().any(|it| it == url);
            answer.text = markup::with_images_from(&bound, &mut may_fetch);
        }
    }
}
