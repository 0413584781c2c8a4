//! What a channel holds, as text for a summary: its pins, canvases, lists and latest messages.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::{Slack, moment, reading, text_of};
use crate::clients::slack::SlackError;
use crate::protocol::Attachment;
use crate::tools::compact::{cut, plain, table};
use crate::tools::web;

const MOST_MESSAGES: usize = 100;
const MOST_PINS: usize = 20;
const MOST_FILES: usize = 5;
const MOST_LIST_ROWS: usize = 50;
const LONGEST_MESSAGE: usize = 400;
const LONGEST_FILE: usize = 3000;
const MOST_CANVAS_BYTES: usize = 1 << 20;

type Lines = Result<Vec<String>, SlackError>;

impl Slack {
    /// A part that cannot be read says why, and the others go on.
    pub async fn read_channel(
        &self,
        channel: &str,
        period: SignedDuration,
    ) -> Result<String, SlackError> {
        let (pins, documents, messages) = tokio::join!(
            self.pins(channel),
            self.documents(channel),
            self.latest(channel, Timestamp::now() - period),
        );
        let part = |(heading, lines): (&str, Lines)| match lines {
            Ok(lines) if lines.is_empty() => format!("{heading}: none"),
            Ok(lines) => format!("{heading}:\n{}", lines.join("\n")),
            Err(error) => format!("{heading} could not be read: {error}"),
        };
        let parts = [
            ("Pinned", pins),
            ("Canvases and lists", documents),
            ("Messages, oldest first", Ok(messages?)),
        ];
        Ok(parts.map(part).join("\n\n"))
    }

    async fn latest(&self, channel: &str, since: Timestamp) -> Lines {
        let oldest = since.as_second().to_string();
        let arguments = json!({"channel": channel, "oldest": oldest, "limit": MOST_MESSAGES});
        let found = self
            .client
            .read("conversations.history", &arguments)
            .await?;
        let mut lines = Vec::from_iter(left_out(found["has_more"] == true, "Earlier ones"));
        for message in items(&found["messages"]).iter().rev() {
            lines.push(self.line(message).await);
        }
        Ok(lines)
    }

    async fn pins(&self, channel: &str) -> Lines {
        let found = self
            .client
            .read("pins.list", &json!({"channel": channel}))
            .await?;
        let (pins, mut lines) = (items(&found["items"]), Vec::new());
        for pin in pins.iter().take(MOST_PINS) {
            lines.push(match pin["message"].is_object() {
                true => self.line(&pin["message"]).await,
                false => format!("- the file {}", pin["file"]["title"]),
            });
        }
        lines.extend(left_out(pins.len() > MOST_PINS, "More"));
        Ok(lines)
    }

    async fn line(&self, message: &Value) -> String {
        let time = moment(text_of(&message["ts"])).unwrap_or_default();
        let replies = message["reply_count"].as_u64();
        format!(
            "- {} {}: {}{}",
            time.strftime("%F %R"),
            self.author(message, true).await,
            cut(
                &reading::everything(message).replace('\n', " "),
                LONGEST_MESSAGE
            ),
            replies.map_or(String::new(), |count| format!(" ({count} replies)")),
        )
    }

    async fn documents(&self, channel: &str) -> Lines {
        let mut files = Vec::new();
        for (types, kinds) in [("canvas", ["quip", "canvas"]), ("all", ["list", "list"])] {
            let arguments = json!({"channel": channel, "types": types, "count": 200});
            let found = self.client.read("files.list", &arguments).await?;
            let is_wanted = |file: &&Value| kinds.contains(&text_of(&file["filetype"]));
            files.extend(items(&found["files"]).iter().filter(is_wanted).cloned());
        }
        let mut lines = Vec::new();
        for file in files.iter().take(MOST_FILES) {
            let (kind, text) = match file["filetype"] == "list" {
                true => ("List", self.list(file).await),
                false => ("Canvas", self.canvas(file).await),
            };
            let text = text.unwrap_or_else(|error| format!("It could not be read: {error}"));
            lines.push(format!(
                "{kind} {}:\n{}",
                file["title"],
                cut(&text, LONGEST_FILE)
            ));
        }
        lines.extend(left_out(files.len() > MOST_FILES, "More"));
        Ok(lines)
    }

    async fn canvas(&self, file: &Value) -> Result<String, SlackError> {
        let page = Attachment {
            media_type: "text/html".to_owned(),
            url: text_of(&file["url_private_download"]).to_owned(),
            ..Attachment::default()
        };
        let html = self.client.download(&page, MOST_CANVAS_BYTES).await?;
        let base = page
            .url
            .parse()
            .map_err(|_| SlackError::Refused("no address".to_owned()))?;
        Ok(web::markdown(&String::from_utf8_lossy(&html), &base))
    }

    async fn list(&self, file: &Value) -> Result<String, SlackError> {
        let arguments = json!({"list_id": file["id"], "limit": MOST_LIST_ROWS});
        let found = self
            .client
            .read("slackLists.items.list", &arguments)
            .await?;
        let cell = |field: &Value| {
            let mut columns = items(&file["list_metadata"]["schema"]).iter();
            let column = columns.find(|column| column["id"] == field["column_id"]);
            let name = column.map_or(&field["key"], |column| &column["name"]);
            let choices = column.map_or(&[][..], |it| items(&it["options"]["choices"]));
            let chosen = choices.iter().find(|it| it["value"] == field["value"]);
            let shown = field.get("text").or(chosen.map(|it| &it["label"]));
            (plain(name), shown.unwrap_or(&field["value"]).clone())
        };
        let row = |item: &Value| items(&item["fields"]).iter().map(cell).collect();
        let rows: Vec<Value> = items(&found["items"]).iter().map(row).collect();
        let has_more = !text_of(&found["response_metadata"]["next_cursor"]).is_empty();
        let lines = left_out(has_more, "More rows")
            .into_iter()
            .chain([table(&rows)]);
        Ok(lines.collect::<Vec<_>>().join("\n"))
    }
}

fn left_out(is_so: bool, what: &str) -> Option<String> {
    is_so.then(|| format!("[{what} are left out.]"))
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}
