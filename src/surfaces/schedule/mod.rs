//! Starts routines by the clock, or some time after a webhook.

mod crontab;
mod firing;
mod settings;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use async_trait::async_trait;
use indexmap::IndexMap;
use jiff::Timestamp;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub use firing::run_key;
use settings::Timing;
pub use settings::{Schedule, ScheduleSettings};

use super::alerts;
use super::webhook::{self, Rejection};
use crate::engine::{Engine, Routines, Run, RunResult, Surroundings, Trigger};
use crate::protocol::ThreadId;
use crate::source::{Node, Problems};
use crate::store::{Ledger, Record, Store, StoreError};

pub const NAME: &str = "schedule";

pub type Schedules = IndexMap<String, Arc<Schedule>>;

/// `section` has an entry for each file.
pub fn compile(
    section: Option<&Node>,
    has_slack: bool,
    routines: &mut Routines,
    around: &Surroundings<'_>,
    problems: &mut Problems,
) -> Schedules {
    let entries = section.into_iter().flat_map(Node::entries);
    let schedules = entries.filter_map(|(name, entry)| {
        Schedule::compile(name, entry, has_slack, routines, around, problems)
    });
    schedules
        .map(|schedule| (schedule.name.clone(), Arc::new(schedule)))
        .collect()
}

/// A job's latest runs with their due times, newest first.
pub fn history(store: &Store, job: &str, most: usize) -> Result<Vec<(Timestamp, Run)>, StoreError> {
    let mut runs = Vec::new();
    for (key, mut run) in store.records::<Run>(&format!("{NAME}:{job}:"), most)? {
        let due = key
            .rsplit(':')
            .next()
            .and_then(|time| Timestamp::from_millisecond(time.parse().ok()?).ok());
        if run.posts && store.place(&ThreadId(key))?.is_none() {
            run.result = RunResult::Undelivered;
        }
        runs.push((due.unwrap_or_default(), run));
    }
    Ok(runs)
}

pub struct Scheduler(Mutex<Arc<Schedules>>);

/// A webhook whose run is yet to start, under the key of that run.
#[derive(Serialize, Deserialize)]
struct Waiting {
    job: String,
    values: Map<String, Value>,
}

impl Record for Waiting {
    const KIND: &str = "waiting_hook";
}

impl Scheduler {
    pub fn new(schedules: Arc<Schedules>) -> Self {
        Self(Mutex::new(schedules))
    }

    pub fn switch(self: &Arc<Self>, engine: &Arc<Engine>, schedules: Arc<Schedules>) {
        *self.0.lock() = schedules;
        let (scheduler, engine) = (self.clone(), engine.clone());
        tokio::spawn(async move {
            loop {
                let schedules = scheduler.0.lock().clone();
                let reconcile = move |ledger: &mut Ledger<'_>| {
                    firing::reconcile(ledger, &schedules, Timestamp::now())
                };
                // Without its timer a new job would never run, so a failing disk is waited out.
                match engine.transact(reconcile).await {
                    Ok(()) => break,
                    Err(_) => tokio::time::sleep(std::time::Duration::from_secs(5)).await,
                }
            }
        });
    }

    /// Checks the token of a `POST /hooks/schedules/NAME`.
    pub fn authorize(&self, name: &str, authorization: &str) -> Result<Arc<Schedule>, Rejection> {
        let schedule = self.get(name).ok_or(Rejection::Unknown)?;
        let Timing::Hook(hook) = &schedule.timing else {
            return Err(Rejection::Unknown);
        };
        webhook::check_token(&hook.token, authorization).map(|()| schedule.clone())
    }

    fn get(&self, name: &str) -> Option<Arc<Schedule>> {
        self.0.lock().get(name).cloned()
    }
}

/// Stores a webhook, to be run after its delay.
pub async fn receive(
    engine: &Arc<Engine>,
    schedule: Arc<Schedule>,
    body: &[u8],
) -> Result<(), Rejection> {
    let (body, now) = (webhook::parse_body(engine, body)?, Timestamp::now());
    let store = move |ledger: &mut Ledger<'_>| {
        let Timing::Hook(hook) = &schedule.timing else {
            return Ok(());
        };
        if hook.is_deploy {
            alerts::note_deploy(ledger, &body, now)?;
        }
        if schedule.is_paused {
            return Ok(());
        }
        let mut due = now + hook.delay.map(|delay| delay.0).unwrap_or_default();
        let key = |due| firing::run_key(&schedule.name, due);
        while ledger.get::<Waiting>(&key(due))?.is_some() || ledger.get::<Run>(&key(due))?.is_some()
        {
            due += std::time::Duration::from_millis(1);
        }
        let waiting = Waiting {
            job: schedule.name.clone(),
            values: hook_values(body, now),
        };
        ledger.put(&key(due), &waiting)?;
        ledger.wake(due, NAME, &key(due))
    };
    Ok(engine.transact(store).await?)
}

/// Runs a job now, paused or not. False if its last run is still going.
pub async fn run_now(engine: &Arc<Engine>, schedule: Arc<Schedule>) -> Result<bool, StoreError> {
    let now = Timestamp::now();
    let from_hook =
        matches!(schedule.timing, Timing::Hook(_)).then(|| hook_values(Map::new().into(), now));
    let idle = idle_threads(engine, &schedule, now)?;
    engine
        .transact(move |ledger| run(ledger, &schedule, now, from_hook, idle))
        .await
}

#[async_trait]
impl Trigger for Scheduler {
    fn name(&self) -> &'static str {
        NAME
    }

    async fn wake(
        &self,
        engine: &Arc<Engine>,
        key: String,
        due: Timestamp,
    ) -> Result<(), StoreError> {
        let now = Timestamp::now();
        if let Some(waiting) = engine.store().record::<Waiting>(&key)? {
            let schedule = self
                .get(&waiting.job)
                .filter(|schedule| !schedule.is_paused);
            let start = move |ledger: &mut Ledger<'_>| {
                ledger.remove::<Waiting>(&key)?;
                match schedule {
                    Some(schedule) if due >= firing::earliest_start(ledger, &schedule, now)? => {
                        firing::start(ledger, &schedule, due, Some(waiting.values)).map(drop)
                    }
                    Some(_) => ledger.put(
                        &key,
                        &Run::unposted(RunResult::Missed, "Ishu was not running"),
                    ),
                    None => Ok(()),
                }
            };
            return engine.transact(start).await;
        }
        let Some(schedule) = self.get(&key) else {
            return Ok(());
        };
        let idle = idle_threads(engine, &schedule, now)?;
        let fire =
            move |ledger: &mut Ledger<'_>| match firing::advance(ledger, &schedule, due, now)? {
                Some(due) => run(ledger, &schedule, due, None, idle).map(drop),
                None => Ok(()),
            };
        engine.transact(fire).await
    }
}

fn hook_values(body: Value, time: Timestamp) -> Map<String, Value> {
    Map::from_iter([
        ("hook".to_owned(), body),
        ("hook_time".to_owned(), time.as_second().into()),
    ])
}

/// For a heartbeat, the alerts that it should visit.
fn idle_threads(
    engine: &Engine,
    schedule: &Schedule,
    now: Timestamp,
) -> Result<Option<Vec<String>>, StoreError> {
    schedule
        .idle
        .map(|idle| alerts::idle_incidents(engine.store(), now - idle, now))
        .transpose()
}

fn run(
    ledger: &mut Ledger<'_>,
    schedule: &Schedule,
    due: Timestamp,
    from_hook: Option<Map<String, Value>>,
    idle: Option<Vec<String>>,
) -> Result<bool, StoreError> {
    let Some(incidents) = idle else {
        return firing::start(ledger, schedule, due, from_hook);
    };
    let mut nudged = 0;
    for key in incidents {
        if let Some((to, invocation)) = alerts::take_nudge(ledger, &key)? {
            ledger.submit(firing::request(schedule, to, invocation))?;
            nudged += 1;
        }
    }
    let result = if nudged == 0 {
        RunResult::Quiet
    } else {
        RunResult::Ran
    };
    let run = Run::unposted(result, format!("Threads visited: {nudged}"));
    ledger
        .put(&firing::run_key(&schedule.name, due), &run)
        .map(|()| true)
}
