//! Due times on a simulated clock, against a real store.

use std::time::Duration;

use super::*;
use crate::protocol::Address;

struct Bench {
    store: Store,
    schedule: Arc<Schedule>,
    _folder: tempfile::TempDir,
}

fn at(time: &str) -> Timestamp {
    format!("2027-01-04T{time}Z").parse().unwrap()
}

fn hourly(is_paused: bool) -> Arc<Schedule> {
    Arc::new(Schedule {
        name: "check".to_owned(),
        description: String::new(),
        timing: Timing::Every(Duration::from_hours(1)),
        written: "every 1h".to_owned(),
        is_paused,
        grace: Duration::from_secs(1800),
        idle: None,
        tier: "basic".to_owned(),
        to: Address::default(),
        args: Map::new(),
    })
}

impl Bench {
    async fn start(time: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(&folder.path().join("store")).unwrap();
        let mut bench = Self {
            store,
            schedule: hourly(false),
            _folder: folder,
        };
        bench.switch(hourly(false), time).await;
        bench
    }

    async fn switch(&mut self, schedule: Arc<Schedule>, time: &str) {
        let (schedules, now) = (
            Schedules::from([("check".to_owned(), schedule.clone())]),
            at(time),
        );
        self.schedule = schedule;
        self.store
            .transact(move |ledger| firing::reconcile(ledger, &schedules, now))
            .await
            .unwrap();
    }

    /// Fires each timer that is due by then twice, as a crash may, and counts the runs that start.
    async fn move_to(&self, time: &str) -> usize {
        let (now, mut started) = (at(time), 0);
        while let Some((due, timer)) = self
            .store
            .next_timer(|_| true)
            .unwrap()
            .filter(|(due, _)| *due <= now)
        {
            for schedule in [self.schedule.clone(), self.schedule.clone()] {
                let fire = move |ledger: &mut Ledger<'_>| match firing::advance(
                    ledger, &schedule, due, now,
                )? {
                    Some(due) => firing::start(ledger, &schedule, due, None),
                    None => Ok(false),
                };
                started += self.store.transact(fire).await.unwrap().1.claims.len();
            }
            self.store.clear_timer(due, timer).await.unwrap();
        }
        started
    }

    fn history(&self) -> Vec<String> {
        let runs = history(&self.store, "check", 100)
            .unwrap()
            .into_iter()
            .rev();
        runs.map(|(due, run)| format!("{} {:?}", due.strftime("%H"), run.result))
            .collect()
    }
}

#[tokio::test]
async fn downtime_causes_one_catch_up_and_a_record_for_each_due_time() {
    let mut bench = Bench::start("00:30").await;
    assert_eq!(bench.move_to("00:59").await, 0);

    bench.switch(hourly(false), "03:20").await;

    assert_eq!(bench.move_to("03:20").await, 1);
    assert_eq!(bench.history(), ["01 Missed", "02 Missed", "03 Running"]);
}

#[tokio::test]
async fn past_the_grace_period_nothing_is_caught_up() {
    let bench = Bench::start("00:30").await;

    assert_eq!(bench.move_to("02:31").await, 0);
    assert_eq!(bench.move_to("03:00").await, 1);
    assert_eq!(bench.history(), ["01 Missed", "02 Missed", "03 Running"]);
}

#[tokio::test]
async fn a_run_does_not_start_on_top_of_the_one_before() {
    let bench = Bench::start("00:30").await;

    assert_eq!(
        bench.move_to("01:00").await + bench.move_to("02:00").await,
        1
    );
    assert_eq!(bench.history(), ["01 Running", "02 Overlapped"]);
}

#[tokio::test]
async fn a_pause_leaves_nothing_to_catch_up() {
    let mut bench = Bench::start("00:30").await;
    bench.switch(hourly(true), "00:40").await;
    assert_eq!(bench.move_to("05:00").await, 0);

    bench.switch(hourly(false), "05:10").await;

    assert_eq!(
        bench.move_to("05:10").await + bench.move_to("06:00").await,
        1
    );
    assert_eq!(bench.history(), ["06 Running"]);
}
