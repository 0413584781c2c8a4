//! Gets stored messages to their surface, once.
//!
//! Every attempt but the first looks before it sends, since the one before may have arrived.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use super::{Delivery, Engine};
use crate::protocol::{Event, Outgoing};
use crate::store::{StoreError, Unsent};

/// Time for a request that was in flight to show up at the other end.
const SETTLING: Duration = Duration::from_secs(1);
const LONGEST_WAIT: Duration = Duration::from_secs(60);
const GIVE_UP_AFTER: SignedDuration = SignedDuration::from_hours(7 * 24);
const LEAST_ATTEMPTS: u32 = 100;

impl Engine {
    /// The first attempt at a message that has just been stored.
    pub(super) async fn send(self: &Arc<Self>, outgoing: Outgoing) {
        // A card may have moved on already, so it is read from the store.
        let is_final = matches!(outgoing.event, Event::Done { .. });
        let (key, look_first) = (outgoing.key.clone(), outgoing.replaces);
        self.deliver(key, is_final.then_some(outgoing), look_first)
            .await;
    }

    pub(super) fn resend_after_restart(self: &Arc<Self>, key: String) {
        let engine = self.clone();
        self.tasks.spawn(async move {
            tokio::time::sleep(SETTLING).await;
            engine.resend_now(key);
        });
    }

    pub(super) fn resend_now(self: &Arc<Self>, key: String) {
        let engine = self.clone();
        self.tasks
            .spawn(async move { engine.deliver(key, None, true).await });
    }

    /// One task at a time has a key. Any other only asks that task to look again afterwards.
    async fn deliver(
        self: &Arc<Self>,
        key: String,
        mut known: Option<Outgoing>,
        mut look_first: bool,
    ) {
        if let Some(look_again) = self.sending.lock().get_mut(&key) {
            *look_again = true;
            return;
        }
        loop {
            self.sending.lock().insert(key.clone(), false);
            if let Err(error) = Box::pin(self.attempt(&key, known.take(), look_first)).await {
                tracing::error!("message {key} waits for the store: {error}");
                if self.wait_out_store_fault().await {
                    self.sending.lock().insert(key.clone(), true);
                }
            }
            look_first = true;
            if self.sending.lock().remove(&key) != Some(true) {
                return;
            }
        }
    }

    /// False if Ishu is stopping first.
    async fn wait_out_store_fault(&self) -> bool {
        let mended = async {
            tokio::time::sleep(5 * SETTLING).await;
            while self.store.fault().is_some() {
                tokio::time::sleep(SETTLING).await;
            }
        };
        self.closing.run_until_cancelled(mended).await.is_some()
    }

    async fn attempt(
        self: &Arc<Self>,
        key: &str,
        known: Option<Outgoing>,
        look_first: bool,
    ) -> Result<(), StoreError> {
        let unsent = match known {
            Some(outgoing) => Some(Unsent {
                outgoing,
                attempts: 0,
            }),
            None => self.store.unsent(key)?,
        };
        let Some(Unsent { outgoing, attempts }) = unsent else {
            return Ok(());
        };
        let Some(surface) = self.surface(&outgoing.to.surface) else {
            // Attaching the surface takes it up again.
            return Ok(());
        };
        let backoff = SETTLING
            .saturating_mul(2_u32.saturating_pow(attempts))
            .min(LONGEST_WAIT);
        // An update bears the time of the message that it changes.
        let too_old = Timestamp::now().duration_since(outgoing.created) > GIVE_UP_AFTER
            && (!outgoing.replaces || attempts >= LEAST_ATTEMPTS);
        let delivery = match self.placed(&outgoing)? {
            Some(placed) => surface.deliver(&*self.filled_in(placed)?, look_first).await,
            None => Delivery::Retry(Duration::ZERO, "its thread is not open yet".to_owned()),
        };
        crate::metrics::DELIVERIES.count([&outgoing.to.surface, delivery.name()]);
        let (wait, cause) = match delivery {
            Delivery::Delivered => return self.store.settle(outgoing, None).await,
            Delivery::Opened(opened) => return self.store.settle(outgoing, Some(opened)).await,
            Delivery::Retry(wait, cause) if !too_old => (wait.max(backoff), cause),
            Delivery::Unknown(cause) if !too_old => (backoff, cause),
            Delivery::Rejected(cause) | Delivery::Retry(_, cause) | Delivery::Unknown(cause) => {
                tracing::error!(id = %outgoing.request, "cannot deliver the message: {cause}");
                if let Event::Approval { card, .. } = &outgoing.event {
                    self.card_failed(&card.id, outgoing.key.clone()).await?;
                }
                return self.store.settle(outgoing, None).await;
            }
        };
        tracing::warn!(id = %outgoing.request, "trying the message again in {wait:?}: {cause}");
        self.store
            .postpone(outgoing.key, Timestamp::now() + wait)
            .await?;
        self.timers_changed.notify_one();
        Ok(())
    }

    /// With its anchor's thread filled in. Nothing while the message that opens that thread, which
    /// has the anchor as its key, is still on its way.
    fn placed<'a>(&self, outgoing: &'a Outgoing) -> Result<Option<Cow<'a, Outgoing>>, StoreError> {
        let Some(anchor) = &outgoing.to.anchor else {
            return Ok(Some(Cow::Borrowed(outgoing)));
        };
        // In this order, since the opener may be settled between the two reads.
        let is_behind = outgoing.key != anchor.0 && self.store.unsent(&anchor.0)?.is_some();
        let mut placed = outgoing.clone();
        placed.to.thread = self.store.place(anchor)?;
        Ok((placed.to.thread.is_some() || !is_behind).then_some(Cow::Owned(placed)))
    }
}
