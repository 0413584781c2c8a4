//! Fires the durable timers.

use std::sync::Arc;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use super::Engine;
use crate::store::{StoreError, Timer, midnight_before};
use crate::tools::shell;

/// The wall clock can jump, so no sleep is longer than this.
const LONGEST_SLEEP: Duration = Duration::from_secs(60);
/// Slack may deliver an event again for a day.
const KEYS_KEPT_FOR: SignedDuration = SignedDuration::from_hours(72);

impl Engine {
    pub(super) async fn run_timers(self: Arc<Self>) {
        if let Err(error) = self.schedule_sweep().await {
            tracing::error!("{error}");
        }
        loop {
            let sleep = self.fire_next().await.unwrap_or_else(|error| {
                tracing::error!("a timer failed: {error}");
                LONGEST_SLEEP
            });
            tokio::select! {
                biased;
                () = self.closing.cancelled() => return,
                () = self.timers_changed.notified() => {}
                () = tokio::time::sleep(sleep.min(LONGEST_SLEEP)) => {}
            }
        }
    }

    /// Fires the earliest timer if it is due, and says how long to sleep.
    async fn fire_next(self: &Arc<Self>) -> Result<Duration, StoreError> {
        let trigger_of = |timer: &Timer| match timer {
            Timer::Wake { trigger, .. } => {
                Some(self.triggers.iter().find(|known| known.name() == trigger))
            }
            _ => None,
        };
        let is_wanted = |timer: &Timer| trigger_of(timer).is_none_or(|trigger| trigger.is_some());
        let Some((due, timer)) = self.store.next_timer(is_wanted)? else {
            return Ok(LONGEST_SLEEP);
        };
        if let Ok(early) = Duration::try_from(Timestamp::now().duration_until(due)) {
            return Ok(early);
        }
        match timer.clone() {
            Timer::Deliver(key) => self.resend_now(key),
            Timer::Expire(id) => self.expire(&id).await?,
            Timer::DropOutput(handle) => self.store.drop_output(handle).await?,
            Timer::Wake { key, .. } => {
                if let Some(trigger) = trigger_of(&timer).flatten() {
                    trigger.wake(self, key, due).await?;
                }
            }
            Timer::Sweep => {
                self.store.sweep(Timestamp::now() - KEYS_KEPT_FOR).await?;
                self.sweep_living().await?;
                let state = self.state.clone();
                tokio::task::spawn_blocking(move || shell::sweep(&state, Timestamp::now()));
                self.tasks.spawn(self.clone().apply_retention());
                self.schedule_sweep().await?;
            }
        }
        self.store.clear_timer(due, timer).await?;
        Ok(Duration::ZERO)
    }

    /// It can take long, so other timers do not wait for it. The next sweep does what it leaves.
    async fn apply_retention(self: Arc<Self>) {
        let applying = self.setup().retention.apply(&self.store, Timestamp::now());
        let Some(applied) = self.closing.run_until_cancelled(applying).await else {
            return;
        };
        if let Err(error) = applied {
            tracing::error!("cannot apply `retention`: {error}");
        }
        self.store.compact().await;
    }

    /// Always for the next UTC midnight, so that restarts do not pile sweeps up.
    async fn schedule_sweep(&self) -> Result<(), StoreError> {
        let midnight = midnight_before(Timestamp::now() + SignedDuration::from_hours(24));
        self.store.set_timer(midnight, Timer::Sweep).await
    }
}
