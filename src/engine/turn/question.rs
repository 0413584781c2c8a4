//! A question as the model gets it: with what others said before, and the tools' briefings.

use jiff::Timestamp;

use super::Turn;
use crate::engine::compaction::both_ends;
use crate::engine::prompts::Wording;
use crate::protocol::{Person, Question, Quoted};

/// How much of a thread's past is quoted: this many messages, each cut to this many bytes.
const QUOTED_MESSAGES: usize = 50;
const QUOTED_BYTES: usize = 4000;

impl Turn {
    pub(in crate::engine) async fn question(&self, person: &Person, text: String) -> Question {
        let mut heard = self
            .journal
            .iter()
            .rev()
            .filter_map(|entry| entry.body.question());
        let last_heard = heard.find_map(|question| question.message.as_deref());
        let mut earlier = self.surface.earlier(self.request(), last_heard).await;
        let beside = &self.request().beside;
        earlier.extend(beside.iter().filter_map(|beside| beside.about.clone()));
        let earlier = self.quotable(earlier);
        let prompt = self.setup.prompts.render(&Wording::Question {
            time: &Timestamp::now()
                .strftime("%a %Y-%m-%d %H:%M UTC")
                .to_string(),
            sender: &self.setup.masker.mask(&person.name),
            reach: self.clearance.audience.reach,
            earlier: &earlier,
            text: &text,
        });
        let mut question = Question {
            text,
            prompt: Some(prompt),
            briefing: self.briefing().await,
            message: self.request().message.clone(),
            about: beside.as_ref().and_then(|it| it.about_id.clone()),
            third_party: !earlier.is_empty() || self.request().by_bot || self.offer.third_party,
            by_bot: self.request().by_bot,
            ..Question::default()
        };
        let is_joining = self.journal.is_empty() && question.about.is_none();
        let opening = earlier.first().filter(|_| is_joining).map(|it| &*it.text);
        self.recall_into(&mut question, opening).await;
        if beside.is_some() || earlier.iter().any(|message| !message.files.is_empty()) {
            Box::pin(self.add_what_came_beside(&mut question, &earlier)).await;
        }
        question
    }

    /// The first message, which is often the alert, and the latest ones.
    fn quotable(&self, mut earlier: Vec<Quoted>) -> Vec<Quoted> {
        if earlier.len() > QUOTED_MESSAGES {
            earlier.drain(1..=earlier.len() - QUOTED_MESSAGES);
        }
        for message in &mut earlier {
            self.setup.masker.mask_in_place(&mut message.author);
            message.text = both_ends(&self.setup.masker.mask(&message.text), QUOTED_BYTES);
        }
        earlier
    }

    async fn briefing(&self) -> Option<String> {
        let context = self.call_context();
        let mut briefings = Vec::new();
        for tool in self
            .offer
            .tools
            .iter()
            .filter_map(|spec| self.setup.tools.get(&spec.name))
        {
            briefings.extend(tool.briefing(&context).await);
        }
        // Tools of one family say the same.
        briefings.dedup();
        let tier = self.setup.tiers.get(&self.clearance.tier);
        briefings.extend(
            tier.into_iter()
                .flat_map(|tier| self.setup.mcp.outages(tier)),
        );
        (!briefings.is_empty()).then(|| self.setup.masker.mask(&briefings.join("\n")).into_owned())
    }
}
