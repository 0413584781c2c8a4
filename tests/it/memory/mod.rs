//! What Ishu recalls, where, and what is left once it has forgotten.

mod deletions;
mod forgetting;
mod leaks;
mod neighbours;
mod ranking;
mod recall;
mod retention;

use ishu::store::Store;
use redb::{ReadableDatabase, ReadableTable, TableDefinition};
use serde_json::{Value, json};

use crate::support::fake_model::{Answer, Role};
use crate::support::fake_slack::*;
use crate::support::scenario::Scenario;

/// A second public channel.
const OPS: &str = UNJOINED;

/// Only `ADMIN` has the runbooks. Told `call TOOL ARGUMENTS`, the model does, and then says the result.
async fn start(memory: Value) -> Scenario {
    let mut bot = Scenario::prepare(json!({"tiers": {"basic": {"tools": ["memories"]}}})).await;
    bot.push_config(memory);
    for user in [BOT, OTHER_MEMBER] {
        bot.slack.add_member(OPS, user);
    }
    bot.model.script(|request| {
        let (role, text) = request.last();
        let asked = text.lines().last().unwrap_or_default();
        match (role, asked.split_once("call ")) {
            (Role::Tool, _) => Answer::text(format!("It gave {text}")),
            (_, Some((_, call))) => {
                let (tool, arguments) = call.split_once(' ').unwrap();
                Answer::call(tool, serde_json::from_str(arguments).unwrap())
            }
            _ => Answer::text("Noted."),
        }
    });
    bot.launch().await;
    bot
}

struct Exchange {
    /// The question's own timestamp.
    ts: String,
    answer: BotMessage,
    /// Everything in the turn's last request to the model.
    seen: String,
}

async fn ask(bot: &mut Scenario, user: &str, channel: &str, text: &str) -> Exchange {
    ask_in(bot, user, channel, None, text).await
}

async fn ask_in(
    bot: &mut Scenario,
    user: &str,
    channel: &str,
    thread: Option<&str>,
    text: &str,
) -> Exchange {
    let ts = bot.slack.mention(user, channel, thread, text);
    let answer = bot.next_message().await;
    let seen = bot.model.requests().pop().map(|request| request.raw);
    Exchange {
        ts,
        answer,
        seen: seen.unwrap_or_default(),
    }
}

async fn command(bot: &mut Scenario, user: &str, channel: &str, text: &str) -> String {
    bot.slack.slash(user, channel, "/ishu", text);
    bot.next_message().await.visible_text()
}

/// Events are acked once they have taken effect.
async fn settle(bot: &Scenario) {
    bot.until("every event is acked", || bot.slack.unacked() == 0)
        .await;
}

async fn is_indexed(bot: &Scenario, term: &str) -> bool {
    let store = Store::open(&bot.path("state/ishu.redb")).unwrap();
    let holders = store.with_index(|index| index.with_term(term, 1)).unwrap();
    store.close().await;
    !holders.is_empty()
}

/// Stops Ishu, and gives the text of every table that can hold what was said, read without its help.
async fn stored_text(bot: &mut Scenario) -> String {
    type Bytes = &'static [u8];
    type Text = &'static str;
    assert!(bot.terminate().await);
    let database = redb::Database::open(bot.path("state/ishu.redb")).unwrap();
    let transaction = database.begin_read().unwrap();
    let mut bytes = Vec::new();
    bytes.extend(values::<(Text, u64), (Bytes, Bytes)>(
        &transaction,
        "journal",
    ));
    bytes.extend(values::<u64, (Bytes, Bytes)>(&transaction, "audit"));
    bytes.extend(values::<u32, (Bytes, Bytes)>(&transaction, "memories"));
    bytes.extend(values::<(Text, u64), Text>(&transaction, "output_chunks"));
    bytes.extend(values::<(Text, i64), Bytes>(&transaction, "inbox"));
    bytes.extend(values::<(Text, Text), Bytes>(&transaction, "records"));
    for name in ["approvals", "outbox", "erasures"] {
        bytes.extend(values::<Text, Bytes>(&transaction, name));
    }
    String::from_utf8_lossy_owned(bytes)
}

fn values<Key: redb::Key + 'static, Stored: redb::Value + 'static>(
    transaction: &redb::ReadTransaction,
    name: &str,
) -> Vec<u8> {
    let table = transaction.open_table(TableDefinition::<Key, Stored>::new(name));
    let mut bytes = Vec::new();
    for row in table.unwrap().iter().unwrap() {
        bytes.extend(Stored::as_bytes(&row.unwrap().1.value()).as_ref());
    }
    bytes
}
