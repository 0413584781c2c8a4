//! Streams that are cut, stall, fail halfway, or are shaped in some server's own way.

use std::collections::HashSet;

use super::*;

fn delta(delta: Value) -> Value {
    json!({"choices": [{"delta": delta}]})
}

fn finish(reason: &str) -> Value {
    json!({"choices": [{"delta": {}, "finish_reason": reason}]})
}

async fn read(api: &str, events: Vec<Value>) -> Result<Reply, ModelError> {
    let (fake, chain) = serve(api, json!({"retries": 0})).await;
    script(&fake, [Answer::events(events)]);
    ask(&chain).await
}

#[tokio::test]
async fn a_stream_cut_at_any_byte_gives_the_whole_reply_or_none() {
    for api in APIS {
        let (fake, chain) = serve(api, json!({"retries": 0})).await;
        let mut answered_at = None;
        for length in 0..4000 {
            script(&fake, [logs_of("é").saying("né 🙂").cut_at(length)]);
            match ask(&chain).await {
                Ok(reply) => {
                    assert_eq!(reply.text, "né 🙂", "{api} at {length}");
                    assert_eq!(calls(&reply), [("logs", r#"{"service":"é"}"#)]);
                    assert!(reply.usage.input > 0 && reply.usage.output > 0);
                    if length > *answered_at.get_or_insert(length) + 200 {
                        break;
                    }
                }
                Err(error) => assert_eq!(error.to_string(), "first: the reply broke off"),
            }
        }
        assert!(answered_at.is_some(), "{api}");
    }
}

#[tokio::test]
async fn the_last_event_needs_no_blank_line() {
    let (fake, chain) = serve("openai-chat", json!({})).await;
    let event = json!({"choices": [{"delta": {"content": "Done."}, "finish_reason": "stop"}]});
    let length = format!(": keep-alive\n\ndata: {event}").len();
    script(&fake, [Answer::events(vec![event]).cut_at(length)]);
    assert_eq!(ask(&chain).await.unwrap().text, "Done.");
}

#[tokio::test]
async fn a_stream_that_fails_halfway_is_asked_for_again() {
    let words = "one two three four five six seven eight nine ten ".repeat(3);
    for api in APIS {
        for spoil in [Answer::broken, Answer::failing] {
            let (fake, chain) = serve(api, json!({})).await;
            script(&fake, [spoil(Answer::text(&words)), Answer::text("Whole.")]);
            let mut thread = Thread::new("Count");
            assert_eq!(thread.ask(&chain).await.unwrap().text, "Whole.");
            let (abandoned, rest) = thread.preview.split_once("\n\n").unwrap();
            assert!(words.starts_with(abandoned) && !abandoned.is_empty());
            assert_eq!(rest, "Whole.");
        }
    }
}

#[tokio::test]
async fn silence_ends_at_the_limit_that_is_named() {
    let stalled = Answer::text("one two three").stalled();
    let cases = [
        ("timeout", Answer::hang(), "nothing came"),
        ("timeout", stalled.clone(), "nothing came"),
        ("deadline", stalled, "no whole reply"),
    ];
    for (setting, answer, what) in cases {
        let (fake, chain) = serve("anthropic", json!({setting: "200ms"})).await;
        script(&fake, [answer]);
        let expected = format!("first: {what} in 200ms (`{setting}`)");
        assert_eq!(failure(&chain).await, expected);
    }
}

#[tokio::test]
async fn a_finished_reply_is_kept_when_the_stream_then_stalls() {
    let (fake, chain) = serve("openai-chat", json!({})).await;
    let sent = [delta(json!({"content": "Done."})), finish("stop")];
    let withheld = [Value::Null, Value::Null];
    script(&fake, [Answer::events([sent, withheld].concat()).stalled()]);
    assert_eq!(ask(&chain).await.unwrap().text, "Done.");
}

#[tokio::test]
async fn no_call_survives_running_out_of_tokens() {
    for api in APIS {
        let (fake, chain) = serve(api, json!({})).await;
        let cut = logs_of("api").saying("First").out_of_tokens();
        script(&fake, [cut, Answer::text("ok")]);
        let mut thread = Thread::new("Look");
        let reply = thread.step(&chain, "").await;
        assert!(reply.cut_short && reply.calls.is_empty(), "{reply:?}");
        assert_eq!(reply.text, "First");
        thread.say("Go on");
        thread.step(&chain, "").await;
        assert_none_refused(&fake);
    }
}

#[tokio::test]
async fn a_reply_past_its_limit_is_refused_by_name() {
    let (fake, chain) = serve("openai-chat", json!({"max_response_mib": 1})).await;
    script(&fake, [Answer::text("x".repeat(1 << 20))]);
    assert_has(&failure(&chain).await, "over 1 MiB (`max_response_mib`)");
    assert_eq!(fake.requests().len(), 1);
}

#[tokio::test]
async fn calls_are_told_apart_however_a_server_frames_them() {
    let piece = |index: Option<u8>, id: Option<&str>, name: Option<&str>, arguments: Value| {
        let function = json!({"name": name, "arguments": arguments});
        delta(json!({"tool_calls": [{"index": index, "id": id, "function": function}]}))
    };
    let (a, b, one) = (Some("a"), Some("b"), r#"{"n":1}"#);
    let whole = |index, id, name| piece(index, id, name, json!(one));
    let cases = [
        (
            "no index and no id",
            vec![whole(None, None, a), whole(None, None, a)],
            vec![("a", one), ("a", one)],
        ),
        (
            "one index and one id",
            vec![whole(Some(0), a, a), whole(Some(0), a, a)],
            vec![("a", one), ("a", one)],
        ),
        (
            "one index, after a call without arguments",
            vec![piece(Some(0), None, a, json!("")), whole(Some(0), None, b)],
            vec![("a", "{}"), ("b", one)],
        ),
        (
            "id and name on every piece",
            vec![
                piece(Some(0), a, a, json!("{\"n\"")),
                piece(Some(0), a, a, json!(":1}")),
            ],
            vec![("a", one)],
        ),
        (
            "pieces with no index",
            vec![piece(None, a, a, Value::Null), whole(None, None, None)],
            vec![("a", one)],
        ),
        (
            "an object for arguments",
            vec![piece(Some(0), a, a, json!({"n": 1}))],
            vec![("a", one)],
        ),
    ];
    for (case, mut events, expected) in cases {
        events.push(finish("stop"));
        let reply = read("openai-chat", events).await.unwrap();
        assert_eq!(calls(&reply), expected, "{case}");
        let ids: HashSet<_> = reply.calls.iter().map(|call| &*call.id).collect();
        assert!(ids.len() == expected.len() && !ids.contains(""), "{case}");
    }
}

#[tokio::test]
async fn text_is_read_from_numbers_parts_and_refusals() {
    let parts = json!([{"type": "thinking", "thinking": []}, {"type": "text", "text": " days."}]);
    let events = vec![
        json!({"choices": [], "prompt_filter_results": []}),
        delta(json!({"content": 42})),
        delta(json!({"content": parts})),
        delta(json!({"content": null, "refusal": " No more."})),
        finish("stop"),
    ];
    let reply = read("openai-chat", events).await.unwrap();
    assert_eq!(reply.text, "42 days. No more.");
}

#[tokio::test]
async fn messages_that_come_without_deltas_are_read() {
    let done = |part: Value| {
        let item = json!({"type": "message", "content": [part]});
        json!({"type": "response.output_item.done", "item": item})
    };
    let events = vec![
        done(json!({"type": "output_text", "text": "One."})),
        done(json!({"type": "refusal", "refusal": "Not two."})),
        json!({"type": "response.completed", "response": {}}),
    ];
    let reply = read("openai-responses", events).await.unwrap();
    assert_eq!(reply.text, "One.\n\nNot two.");
}

#[tokio::test]
async fn unknown_events_are_skipped_and_hidden_thinking_is_kept() {
    let blocks = json!([
        {"type": "redacted_thinking", "data": "opaque"},
        {"type": "thinking", "thinking": "", "signature": "signed"},
        {"type": "tool_use", "id": "toolu_1", "name": "logs", "input": {}},
    ]);
    let start = |index| json!({"type": "content_block_start", "index": index, "content_block": blocks[index]});
    let events = vec![
        json!({"type": "novelty", "message": "hello", "delta": 1}),
        start(0),
        start(1),
        start(2),
        json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}}),
    ];
    let reply = read("anthropic", events).await.unwrap();
    assert_eq!(calls(&reply), [("logs", "{}")]);
    assert_eq!(reply.raw.unwrap().data, blocks);
}

#[tokio::test]
async fn a_filtered_reply_is_no_answer() {
    let details = json!({"incomplete_details": {"reason": "content_filter"}});
    let endings = [
        finish("content_filter"),
        json!({"type": "response.incomplete", "response": details}),
        json!({"type": "message_delta", "delta": {"stop_reason": "refusal"}}),
    ];
    for (api, ending) in APIS.into_iter().zip(endings) {
        let error = read(api, vec![ending]).await.unwrap_err();
        assert_has(&error.to_string(), "content filter");
    }
}

#[tokio::test]
async fn an_overflow_is_recognised_inside_a_stream() {
    let error = json!({"code": "context_length_exceeded", "message": "Too much."});
    let cases = [
        ("openai-chat", json!({"error": error})),
        ("anthropic", json!({"error": error})),
        ("anthropic", json!({"type": "error", "error": error})),
        ("openai-responses", json!({"type": "error", "error": error})),
        (
            "openai-responses",
            json!({"type": "error", "code": "context_length_exceeded"}),
        ),
        (
            "openai-responses",
            json!({"type": "response.failed", "response": {"error": error}}),
        ),
    ];
    for (api, event) in cases {
        let outcome = read(api, vec![event.clone()]).await;
        assert_eq!(outcome, Err(ModelError::TooLong), "{api}: {event}");
    }
}

#[tokio::test]
async fn tokens_are_estimated_when_the_server_counts_none() {
    let more = json!({"extra_body": {"stream_options": null}});
    let (fake, chain) = serve("openai-chat", more).await;
    script(&fake, [Answer::text("x".repeat(400)).tokens(7)]);
    let usage = ask(&chain).await.unwrap().usage;
    let sent = last_request(&fake).raw.len() as u64;
    assert_eq!((usage.input, usage.output), (sent.div_ceil(4), 100));
}
