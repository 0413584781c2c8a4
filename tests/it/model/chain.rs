//! Retries, fallback and health.

use std::time::{Duration, Instant, SystemTime};

use super::*;

/// Two models, `first` and `second`. The second answers "ok".
async fn pair(first: Value, mut second: Value) -> (FakeModel, FakeModel, Chain) {
    let (main, spare) = (FakeModel::start().await, FakeModel::start().await);
    second["model"] = json!("second");
    let chain = Chain::new(vec![
        model(&main, "openai-responses", first),
        model(&spare, "anthropic", second),
    ]);
    (main, spare, chain)
}

async fn answerer(chain: &Chain) -> String {
    ask(chain).await.unwrap().model
}

fn at_once(status: u16) -> Answer {
    Answer::status(status).header("retry-after-ms", "1")
}

#[tokio::test]
async fn the_wait_that_a_server_asks_for_is_kept() {
    let limited = || Answer::status(429);
    let in_milliseconds = limited().header("retry-after-ms", "700");
    let in_three_seconds = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(3));
    let wait = async |answer: Answer, least: u64| {
        let (fake, chain) = serve("openai-chat", json!({})).await;
        script(&fake, [answer, Answer::text("ok")]);
        let start = Instant::now();
        ask(&chain).await.unwrap();
        assert!(start.elapsed() >= Duration::from_millis(least));
    };
    tokio::join!(
        wait(limited().header("retry-after", &in_three_seconds), 700),
        wait(limited().header("retry-after", "1"), 1000),
        wait(in_milliseconds.header("retry-after", "3600"), 700),
        wait(limited().header("retry-after", "-1"), 375),
    );
}

#[tokio::test]
async fn a_long_wait_is_not_sat_out() {
    let (main, _spare, chain) = pair(json!({}), json!({})).await;
    script(&main, [Answer::status(429).header("retry-after", "60")]);
    assert_eq!(answerer(&chain).await, "second");
    assert_eq!(main.requests().len(), 1);

    let (alone, chain) = serve("openai-chat", json!({})).await;
    script(&alone, [Answer::status(429).header("retry-after", "121")]);
    assert_has(&failure(&chain).await, "HTTP 429");
    assert_eq!(alone.requests().len(), 1);
}

#[tokio::test]
async fn a_model_that_is_down_goes_last() {
    let (main, spare, chain) = pair(json!({}), json!({"context_tokens": 8000})).await;
    assert_eq!(chain.context_tokens(), 100_000);
    script(&main, [at_once(503)]);
    assert_eq!(answerer(&chain).await, "second");
    assert_eq!(answerer(&chain).await, "second");
    assert_eq!(main.requests().len(), 3);
    assert_eq!(chain.context_tokens(), 8000);
    let health = chain.health();
    assert_has(health[0].1.as_ref().unwrap_err(), "HTTP 503");
    assert_eq!(health[1], ("second".into(), Ok(())));

    script(&main, [Answer::text("back")]);
    script(&spare, [at_once(529)]);
    assert_eq!(answerer(&chain).await, "first");
    assert_eq!(chain.health()[0].1, Ok(()));
}

#[tokio::test]
async fn the_first_model_is_asked_again_after_its_cool_down() {
    let (main, _spare, chain) = pair(json!({"cool_down": "50ms"}), json!({})).await;
    script(&main, [Answer::status(401), Answer::text("back")]);
    assert_eq!(answerer(&chain).await, "second");
    tokio::time::sleep(Duration::from_millis(60)).await;
    assert_eq!(answerer(&chain).await, "first");
}

#[tokio::test]
async fn a_400_does_not_mark_the_provider_unhealthy() {
    let (main, _spare, chain) = pair(json!({}), json!({})).await;
    script(&main, [Answer::status(400), Answer::text("fine")]);
    assert_eq!(answerer(&chain).await, "second");
    assert_eq!(chain.health()[0].1, Ok(()));
    assert_eq!(answerer(&chain).await, "first");
}

#[tokio::test]
async fn a_stalled_model_gives_way_to_the_next() {
    let (main, _spare, chain) = pair(json!({"timeout": "200ms"}), json!({})).await;
    script(&main, [Answer::text("one two three").stalled()]);
    assert_eq!(ask(&chain).await.unwrap().text, "ok");
    assert_has(chain.health()[0].1.as_ref().unwrap_err(), "`timeout`");
}

#[tokio::test]
async fn an_overflow_asks_for_a_shorter_prompt_not_another_model() {
    let (main, spare, chain) = pair(json!({}), json!({})).await;
    script(&main, [Answer::too_long()]);
    assert_eq!(ask(&chain).await, Err(ModelError::TooLong));
    assert_eq!((main.requests().len(), spare.requests().len()), (1, 0));
}

#[tokio::test]
async fn a_smaller_fallback_is_not_sent_more_than_it_holds() {
    let (main, spare, chain) = pair(json!({}), json!({"context_tokens": 1000})).await;
    script(&main, [at_once(500)]);
    let outcome = Thread::new(&"word ".repeat(1000)).ask(&chain).await;
    assert_eq!(outcome, Err(ModelError::TooLong));
    assert_eq!((spare.requests().len(), chain.context_tokens()), (0, 1000));
}

#[tokio::test]
async fn when_all_fail_each_is_named_with_its_cause() {
    let (main, spare, chain) = pair(json!({}), json!({})).await;
    script(&main, [at_once(500)]);
    script(&spare, [Answer::status(402)]);
    let expected = "first: HTTP 500 (scripted); second: HTTP 402 (scripted)";
    assert_eq!(failure(&chain).await, expected);

    // Nobody waits for retries of a model that is known to be down.
    failure(&chain).await;
    assert_eq!(main.requests().len(), 4);
}

#[tokio::test]
async fn an_empty_chain_says_so() {
    let chain = Chain::new(Vec::new());
    assert!(chain.is_empty());
    assert_eq!(failure(&chain).await, "no model is configured");
}

#[tokio::test]
async fn calls_and_probes_can_run_in_tasks_of_their_own() {
    let (main, _spare, chain) = pair(json!({}), json!({})).await;
    let task = tokio::spawn(async move { (ask(&chain).await, chain.probe(&HTTP).await) });
    let (reply, probes) = task.await.unwrap();
    assert_eq!(reply.unwrap().text, "ok");
    let passed: Vec<_> = probes
        .iter()
        .map(|(name, it)| (&**name, it.is_ok()))
        .collect();
    assert_eq!(passed, [("first", true), ("second", true)]);
    assert_eq!(last_request(&main).tools, ["echo"]);
}

#[tokio::test]
async fn a_cancelled_call_neither_blocks_nor_blames_the_model() {
    let (fake, chain) = serve("openai-chat", json!({})).await;
    let slow = Answer::text("late").after(Duration::from_hours(1));
    script(&fake, [slow, Answer::text("prompt")]);
    let second = async {
        while fake.requests().is_empty() {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
        ask(&chain).await
    };
    tokio::select! {
        first = ask(&chain) => panic!("the slow call ended: {first:?}"),
        second = second => assert_eq!(second.unwrap().text, "prompt"),
    }
    assert_eq!(chain.health()[0].1, Ok(()));
}
