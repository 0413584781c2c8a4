//! A store with a year of threads in it, and a job's run for every hundred.

use std::path::Path;
use std::sync::Arc;

use futures_util::{StreamExt, stream};
use ishu::engine::{Run, RunResult};
use ishu::protocol::*;
use ishu::store::{Approval, AuditEvent, AuditRecord, Changes, Feedback, Store};
use ishu::surfaces::schedule::run_key;
use jiff::{SignedDuration, Timestamp};
use serde_json::json;

pub async fn write(state: &Path, threads: u32) {
    std::fs::create_dir(state).unwrap();
    let store = Store::open(&state.join("ishu.redb")).unwrap();
    let year = SignedDuration::from_hours(365 * 24);
    let time =
        |number| Timestamp::now() - year.mul_f64(1.0 - f64::from(number) / f64::from(threads));
    let turns =
        stream::iter(0..threads).map(|number| add_turn(&store, number, threads, time(number)));
    turns.buffer_unordered(1024).count().await;
    let due: Vec<Timestamp> = (0..threads).step_by(100).map(time).collect();
    let runs = store.transact(move |ledger| {
        let run = Run::unposted(RunResult::Quiet, "");
        due.iter()
            .try_for_each(|due| ledger.put(&run_key("job0", *due), &run))
    });
    runs.await.unwrap();
    store.close().await;
}

/// One question and one tool call, by one of 50 people, with one of 10 tools. A tenth get a vote,
/// and a tenth ask for approval.
async fn add_turn(store: &Store, number: u32, threads: u32, time: Timestamp) {
    let (actor, tool) = (
        format!("slack:U{}", number % 50),
        format!("tool{}", number % 10),
    );
    let to = Address {
        anchor: Some(ThreadId(format!("slack:C1:{}", time.as_microsecond()))),
        ..Address::default()
    };
    let request = Request::automatic(actor.clone(), "basic", to, Invocation::default());
    let audience = Audience {
        place: "slack:C1".to_owned(),
        reach: Reach::Workspace,
    };
    let tier = "basic".to_owned();
    let header = Header {
        version: Header::VERSION,
        time,
        turn: RequestId(format!("turn{number}")),
        commit: "0".repeat(40),
        actor: actor.clone(),
        clearance: Clearance { audience, tier },
    };
    let record = AuditRecord {
        time,
        commit: header.commit.clone(),
        request: Some(header.turn.clone()),
        actor,
        clearance: header.clearance.clone(),
        event: AuditEvent::Decision {
            tool: tool.clone(),
            decision: match number {
                _ if number % 10 == 5 => "ask",
                _ if number.is_multiple_of(97) => "deny",
                _ => "allow",
            }
            .to_owned(),
            rule: "policies/main.kdl:1".to_owned(),
        },
        inputs: json!({"action": {"command": "df -h /var"}, "reason": "It only reads"}),
    };
    let entry = |body| Entry {
        header: header.clone(),
        body: serde_json::from_value(body).unwrap(),
    };
    let usage = json!({"input": 2000, "cached": 1500, "output": 40});
    let calls = json!([{"id": "1", "tool": tool, "arguments": r#"{"command":"df -h /var"}"#}]);
    let outcome = json!({"status": "done", "text": "/dev/sda1 97% /var", "third_party": true});
    let bodies = [
        json!({"asked": Question {text: "Why is the disk filling up?".to_owned(), ..Question::default()}}),
        json!({"replied": {"text": "", "calls": calls, "usage": usage, "model": "some-model"}}),
        json!({"returned": {"call": "1", "outcome": outcome}}),
        json!({"finished": {"ending": "answered", "text": "The journal takes most of /var."}}),
    ];
    let vote = number.is_multiple_of(10).then(|| Feedback {
        time,
        person: header.actor.clone(),
        thread: request.thread.clone(),
        turn: header.turn.clone(),
        commit: header.commit.clone(),
        is_good: true,
    });
    let approval = (number % 10 == 5).then(|| approval(&request, &header, &tool));
    let asked = approval.as_ref().map(|it| it.card.id.clone());
    let settled = asked.clone().map(|approval| AuditRecord {
        event: AuditEvent::Approval {
            approval,
            outcome: "approved".to_owned(),
        },
        ..record.clone()
    });
    let changes = Changes {
        approval,
        records: vote.iter().map(|it| it.written(time).unwrap()).collect(),
        thread: request.thread.clone(),
        entries: bodies.map(entry).into(),
        audit: vec![record],
        closes: true,
        ..Changes::default()
    };
    let claim = store.accept(request).await.unwrap().unwrap();
    let stored = store.append(Arc::new(claim), Arc::new(changes));
    stored.await.unwrap();
    // The last fifty are left waiting.
    if let Some(id) = asked.filter(|_| number + 500 < threads) {
        let approve = |approval: &mut Approval| {
            approval.card.state = CardState::Approved;
            ((), settled)
        };
        let changed = store.change_approval(id, approve).await.unwrap().unwrap();
        for claim in changed.1.claims {
            let closing = Changes {
                closes: true,
                ..Changes::default()
            };
            store.append(claim.into(), closing.into()).await.unwrap();
        }
    }
}

fn approval(request: &Request, header: &Header, tool: &str) -> Approval {
    let card = Card {
        id: format!("card-{}", header.turn),
        requester: Named::default(),
        action: Action::new(tool, Effect::Write, &json!({"command": "df -h /var"})),
        reason: "It changes something".to_owned(),
        rule: None,
        commit: header.commit.clone(),
        expires: Timestamp::now() + SignedDuration::from_hours(24),
        needed: 1,
        approved_by: Vec::new(),
        state: CardState::Pending,
        is_in_thread: true,
        may_become_a_rule: false,
    };
    Approval {
        card,
        request: Request {
            id: header.turn.clone(),
            ..request.clone()
        },
        clearance: header.clearance.clone(),
        call: Call {
            id: "1".to_owned(),
            tool: tool.to_owned(),
            arguments: json!({}).to_string(),
        },
        is_step: false,
        consent: String::new(),
        circumstances: Circumstances::default(),
        approvers: Vec::new(),
        postings: Vec::new(),
        created: header.time,
    }
}
