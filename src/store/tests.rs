use futures_util::future::join_all;
use jiff::{SignedDuration, Timestamp};

use super::*;
use crate::protocol::{Address, Intent, Request, RequestId, ThreadId};

fn request(thread: &str, key: &str) -> Request {
    Request {
        id: RequestId::random(),
        key: key.to_owned(),
        sender: "slack:U1".to_owned(),
        thread: ThreadId(thread.to_owned()),
        reply_to: Address {
            surface: "slack".to_owned(),
            thread: Some(thread.to_owned()),
            ..Address::default()
        },
        message: Some(key.to_owned()),
        addressed: true,
        by_bot: false,
        tier: None,
        intent: Intent::Stop,
        beside: None,
    }
}

fn fresh() -> (tempfile::TempDir, Store) {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(&folder.path().join("store")).unwrap();
    (folder, store)
}

#[tokio::test]
async fn a_repeat_or_a_stray_follow_up_costs_no_commit() {
    let (_folder, store) = fresh();
    assert!(store.accept(request("a", "1")).await.unwrap().is_some());
    let follow_up = |thread, key| Request {
        addressed: false,
        ..request(thread, key)
    };

    assert!(store.accept(request("a", "1")).await.unwrap().is_none());
    assert!(store.accept(follow_up("b", "2")).await.unwrap().is_none());
    assert_eq!(store.commits(), 1);
    assert!(store.accept(follow_up("a", "3")).await.unwrap().is_some());
}

#[tokio::test]
async fn writers_share_commits() {
    let (_folder, store) = fresh();
    let accepts = (0..500).map(|number| store.accept(request("a", &number.to_string())));
    join_all(accepts).await;

    assert!(store.commits() < 100, "{} commits", store.commits());
    assert_eq!(store.claim("slack").await.unwrap().len(), 500);
}

#[tokio::test]
async fn a_stale_worker_cannot_finish() {
    let (_folder, store) = fresh();
    let stale = store.accept(request("a", "1")).await.unwrap().unwrap();
    let current = store.claim("slack").await.unwrap().remove(0);
    let closing = Arc::new(Changes {
        closes: true,
        ..Changes::default()
    });

    let refused = store.append(Arc::new(stale), closing.clone()).await;
    std::assert_matches!(refused, Err(StoreError::Stale));
    store.append(Arc::new(current), closing).await.unwrap();
    assert!(store.claim("slack").await.unwrap().is_empty());
}

#[tokio::test]
async fn only_a_running_request_is_blamed_for_a_crash() {
    let (_folder, store) = fresh();
    store.accept(request("a", "running")).await.unwrap();
    store.accept(request("a", "queued")).await.unwrap();
    let crashes = async || -> Vec<u32> {
        let claims = store.claim("slack").await.unwrap();
        claims.iter().map(|claim| claim.crashes).collect()
    };

    assert_eq!(crashes().await, [1, 0]);
    store.release().await.unwrap();
    assert_eq!(crashes().await, [1, 0]);
    assert_eq!(crashes().await, [2, 0]);
}

#[tokio::test]
async fn a_sweep_forgets_only_old_keys() {
    let (_folder, store) = fresh();
    let hour = SignedDuration::from_hours(1);
    store.accept(request("a", "1")).await.unwrap();

    store.sweep(Timestamp::now() - hour).await.unwrap();
    assert!(store.accept(request("a", "1")).await.unwrap().is_none());
    store.sweep(Timestamp::now() + hour).await.unwrap();
    assert!(store.accept(request("a", "1")).await.unwrap().is_some());
}

#[tokio::test]
async fn timers_outlive_the_process_and_come_in_order() {
    let (folder, store) = fresh();
    let at = |second| Timestamp::from_second(second).unwrap();
    store.set_timer(at(20), Timer::Sweep).await.unwrap();
    store
        .set_timer(at(10), Timer::Deliver("key".into()))
        .await
        .unwrap();
    store.close().await;

    let store = Store::open(&folder.path().join("store")).unwrap();
    let (due, timer) = store.next_timer(|_| true).unwrap().unwrap();
    assert_eq!((due, &timer), (at(10), &Timer::Deliver("key".into())));
    store.clear_timer(due, timer).await.unwrap();
    assert_eq!(
        store.next_timer(|_| true).unwrap(),
        Some((at(20), Timer::Sweep))
    );
}

#[tokio::test]
async fn a_newer_format_is_refused_by_name() {
    let (folder, store) = fresh();
    let upgrade = |batch: &writer::Batch| {
        batch.change(tables::FORMAT)?.insert((), FORMAT + 1)?;
        Ok(())
    };
    store.writer.write(upgrade).await.unwrap();
    store.close().await;

    let refusal = Store::open(&folder.path().join("store")).err().unwrap();
    let expected = format!("the store has format {}", FORMAT + 1);
    assert!(refusal.to_string().starts_with(&expected), "{refusal}");
}
