//! Carries out the steps of one turn.
//!
//! Entries gather in memory and are saved only where losing them would matter: after a model's
//! reply, round a write, and at the end. A plain turn therefore saves once.

mod asking;
mod attachments;
mod feedback;
mod markup;
mod opening;
mod question;
mod results;
mod sources;

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use jiff::Timestamp;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::context::View;
use super::endings::{self, Answer};
use super::inbox::Job;
use super::prompts::Wording;
use super::step::{self, Step};
use super::{Engine, Offer, Setup, Surface};
use crate::metrics::{TURN_TIME, TURNS};
use crate::protocol::{
    Address, Body, Call, CallContext, Clearance, Ending, Entry, Event, File, Header, Outcome,
    Outgoing, Request, Status, ThreadId,
};
use crate::store::{Changes, Claim, StoreError};
pub(super) use sources::item_of;

pub struct Turn {
    pub engine: Arc<Engine>,
    /// The config that the turn began with. It gives the prompts and models; the gate uses the live one.
    pub setup: Arc<Setup>,
    pub surface: Arc<dyn Surface>,
    pub claim: Arc<Claim>,
    pub stop: CancellationToken,
    /// The sender's rights, as of the last look.
    pub clearance: Clearance,
    pub sender_name: String,
    /// The sender is no full member of the team.
    pub is_guest: bool,
    pub offer: Arc<Offer>,
    pub thread: ThreadId,
    pub journal: Vec<Entry>,
    /// How many of the entries are in the store.
    saved: usize,
    /// What goes into the next commit, besides entries.
    pub unsaved: Changes,
    /// What goes with the answer.
    pub files: Mutex<Vec<File>>,
}

/// Ends a turn early.
pub enum Halt {
    With(Answer),
    /// It goes on when an approval is settled.
    Waiting,
    Store(StoreError),
}

impl From<StoreError> for Halt {
    fn from(error: StoreError) -> Self {
        Self::Store(error)
    }
}

/// Works a request through to its end, and gives the messages that it stored.
pub async fn serve(engine: &Arc<Engine>, job: Job) -> Vec<Outgoing> {
    let request = &job.claim.request;
    let Some(surface) = engine.surface(&request.reply_to.surface) else {
        return Vec::new();
    };
    let thread = match request.intent.takes_a_turn() && !job.overflows {
        true => request.thread.clone(),
        // These run beside the thread's turn, so they cannot share its journal.
        false => ThreadId(format!("{}#{}", request.thread, request.id)),
    };
    let mut turn = Turn {
        engine: engine.clone(),
        setup: engine.setup(),
        surface,
        claim: job.claim,
        stop: job.stop,
        clearance: Clearance::default(),
        sender_name: String::new(),
        is_guest: true,
        offer: Arc::default(),
        thread,
        journal: Vec::new(),
        saved: 0,
        unsaved: Changes::default(),
        files: Mutex::default(),
    };
    let began = std::time::Instant::now();
    let worked = AssertUnwindSafe(turn.work(job.overflows))
        .catch_unwind()
        .await;
    let answer = match worked {
        Ok(Ok(answer) | Err(Halt::With(answer))) => Some(answer),
        Ok(Err(Halt::Waiting)) => None,
        Ok(Err(Halt::Store(StoreError::Stale))) => return Vec::new(),
        Ok(Err(Halt::Store(error))) => Some(endings::failure(turn.request(), &error.to_string())),
        Err(_) => Some(endings::failure(turn.request(), "I hit a fault of my own")),
    };
    answer.into_iter().for_each(|answer| turn.finish(answer));
    turn.unsaved.closes = true;
    let sets_a_timer = turn.unsaved.approval.is_some();
    let saved = turn.save().await;
    TURN_TIME.observe(&turn.request().reply_to.surface, began.elapsed());
    if sets_a_timer {
        engine.timers_changed.notify_one();
        // A Stop that came while the card was being made found nothing to withdraw.
        if turn.stop.is_cancelled() {
            let _ = engine
                .withdraw(&turn.thread, &turn.request().sender, |_, _| true)
                .await;
        }
    }
    saved.unwrap_or_else(|error| {
        tracing::error!("{error}");
        Vec::new()
    })
}

impl Turn {
    async fn work(&mut self, overflows: bool) -> Result<Answer, Halt> {
        self.open(overflows).await?;
        loop {
            let step = step::next(&self.journal, &self.request().id, &self.setup.limits);
            match step {
                Step::Answer(reply) => match self.mending_note(reply) {
                    Some(text) => self.record(Body::Prompted { text }),
                    None => return Ok(endings::from_model(self.request(), reply)),
                },
                Step::Done => return Ok(Answer::silence()),
                Step::ReportUnknown(call) => self.report_unknown(call.id.clone()),
                _ if self.stop.is_cancelled() => return Ok(endings::stopped()),
                Step::Limit(name) => {
                    return Ok(endings::at_limit(self.request(), name, self.entries()));
                }
                Step::Resume { call, approval } => {
                    let (call, approval) = (call.clone(), approval.to_owned());
                    Box::pin(self.resume_call(call, &approval)).await?;
                }
                Step::Conclude => {
                    if !self.conclude_revision()? {
                        self.conclude()?;
                    }
                }
                Step::AskModel => self.ask_model().await?,
                Step::Run { calls, planned } => {
                    let calls: Vec<Call> = calls.into_iter().cloned().collect();
                    // Ishu's own commands pass for reads, so a click must not repeat one.
                    Box::pin(self.run_calls(calls, planned && !self.is_revising())).await?;
                }
            }
        }
    }

    fn report_unknown(&mut self, call: String) {
        let outcome = Outcome::own(Status::Unknown, self.note(&Wording::UnknownOutcome {}));
        self.record(Body::Returned { call, outcome });
    }

    /// It comes first, since a turn that ends early has to tell of them too.
    fn report_open_calls(&mut self) {
        let last = self.entries().next_back();
        self.clearance = last
            .map(|it| it.header.clearance.clone())
            .unwrap_or_default();
        loop {
            let call = match step::next(&self.journal, &self.request().id, &self.setup.limits) {
                Step::ReportUnknown(call) => call,
                // After a restore, even a call that was still waiting may have been approved and run.
                Step::Resume { call, .. } if self.claim.is_restored => call,
                _ => return,
            };
            self.report_unknown(call.id.clone());
        }
    }

    fn finish(&mut self, mut answer: Answer) {
        self.keep_draft(&mut answer);
        self.refuse_if_data_lacks(&mut answer);
        self.frame(&mut answer);
        self.quote_follow_up(&mut answer);
        answer.text += &endings::unknown_outcomes(self.entries());
        answer.text += &self.unread_files();
        if let Err(error) = self.settle_job(&mut answer) {
            tracing::error!("{error}");
        }
        if let Err(error) = self.attach_long_results(&mut answer.text) {
            tracing::error!("{error}");
        }
        self.setup.masker.mask_in_place(&mut answer.text);
        self.complete_markup(&mut answer);
        tracing::info!(
            sender = self.request().sender,
            tier = self.clearance.tier,
            commit = self.setup.short_commit(),
            "{:?}",
            answer.ending
        );
        TURNS.count([&self.request().reply_to.surface, answer.ending.name()]);
        let failed = matches!(answer.ending, Ending::Failed | Ending::Limit(_));
        let text = answer.text.clone();
        // Someone who was turned away leaves no entry, so Ishu does not count as in the thread.
        if self.entries().next().is_some() && !text.is_empty() {
            self.record(Body::Finished {
                ending: answer.ending,
                text: answer.text,
            });
            self.memorise();
        }
        let files = std::mem::take(self.files.get_mut());
        if !text.is_empty() || !files.is_empty() || self.surface.is_live() {
            let thread = self.has_answer_to_rate().then(|| self.thread.clone());
            self.unsaved.sends.push(Outgoing {
                key: crate::protocol::random_id(),
                request: self.request().id.clone(),
                commit: self.setup.commit.clone(),
                to: self.reply_to(),
                replaces: false,
                event: Event::Done {
                    text,
                    failed,
                    files,
                    thread,
                },
                created: Timestamp::now(),
            });
        }
        if let Err(error) = self.keep_alive() {
            tracing::error!("{error}");
        }
    }

    /// Makes everything so far durable, and gives the messages that may now be sent.
    /// It waits out a failing disk, since the work is done and would cost more to do again.
    pub async fn save(&mut self) -> Result<Vec<Outgoing>, StoreError> {
        let changes = Arc::new(Changes {
            thread: self.thread.clone(),
            position: self.saved,
            entries: self.storable(self.saved),
            ..std::mem::take(&mut self.unsaved)
        });
        loop {
            match self
                .engine
                .store
                .append(self.claim.clone(), changes.clone())
                .await
            {
                Err(StoreError::Failed(_)) if !self.engine.closing.is_cancelled() => {
                    tokio::time::sleep(Duration::from_secs(5)).await;
                }
                result => break result?,
            }
        }
        self.saved = self.journal.len();
        Ok(changes.sends.clone())
    }

    pub fn record(&mut self, body: Body) {
        let header = Header {
            version: Header::VERSION,
            time: Timestamp::now(),
            turn: self.request().id.clone(),
            commit: self.setup.commit.clone(),
            actor: self.request().sender.clone(),
            clearance: self.clearance.clone(),
        };
        self.journal.push(Entry { header, body });
    }

    pub fn request(&self) -> &Request {
        &self.claim.request
    }

    /// A note's last paragraph steers the model, so it is left out where a person reads the result.
    pub(super) fn note(&self, wording: &Wording<'_>) -> String {
        let text = self.setup.prompts.render(wording);
        match text.rsplit_once("\n\n") {
            Some((facts, _)) if !self.is_for_the_model() => facts.to_owned(),
            _ => text,
        }
    }

    /// Whether the calls in hand are the model's, and not a routine's steps.
    pub(super) fn is_for_the_model(&self) -> bool {
        self.entries()
            .any(|entry| matches!(entry.body, Body::Replied(_)))
    }

    /// A slash command is answered in its channel only once it has been let in.
    pub fn reply_to(&self) -> Address {
        let mut to = self.request().reply_to.clone();
        if to.anchor.is_some() && self.entries().next().is_some() {
            to.only_for = None;
        }
        to
    }

    /// Drops a thread that nobody will see, unless it has been saved or has cost tokens.
    pub fn forget_if_free(&mut self) {
        if self.saved == 0 && self.journal.iter().all(|entry| entry.body.tokens() == 0) {
            self.journal.clear();
        }
    }

    /// This turn's own entries.
    pub fn entries(&self) -> impl DoubleEndedIterator<Item = &Entry> {
        step::of_turn(&self.journal, &self.request().id)
    }

    pub fn with_view<Seen>(&self, look: impl FnOnce(&View<'_>) -> Seen) -> Seen {
        let (tiers, viewer, turn) = (&self.setup.tiers, &self.clearance, &self.request().id);
        look(&View {
            journal: &self.journal,
            prompts: &self.setup.prompts,
            // A turn has seen its own entries already, even if its sender's tier has since changed.
            may_see: &|header| header.turn == *turn || tiers.may_see(&header.clearance, viewer),
        })
    }

    pub fn call_context(&self) -> CallContext {
        CallContext {
            sender: self.request().sender.clone(),
            sender_name: self.sender_name.clone(),
            is_guest: self.is_guest,
            thread: self.request().thread.clone(),
            turn: self.request().id.clone(),
            reply_to: self.reply_to(),
            clearance: self.clearance.clone(),
            state: self.engine.state.clone(),
            stop: self.stop.clone(),
            audit: None,
        }
    }
}
