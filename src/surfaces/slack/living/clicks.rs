//! Refresh, Edit and Share, with their modals, and clicks on what markup made.

use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::engine::Engine;
use crate::protocol::{Gesture, Intent, Request, ThreadId};
use crate::render::markup::{self, Control};
use crate::surfaces::slack::card::plain_text;
use crate::surfaces::slack::incoming::{Ack, request, submit};
use crate::surfaces::slack::interactions::clicked;
use crate::surfaces::slack::{Slack, moment, text_of};

const REFRESH: &str = "living:refresh";
const EDIT: &str = "living:edit";
const SHARE: &str = "living:share";
const LONGEST_INPUT: usize = 3000;

/// What a modal remembers of the click that opened it.
#[derive(Serialize, Deserialize)]
struct Origin {
    message: String,
    channel: String,
    thread: Option<String>,
}

pub fn controls(key: &str, caption: &str, can_refresh: bool) -> Vec<Value> {
    let labels = [(REFRESH, "Refresh"), (EDIT, "Edit"), (SHARE, "Share")];
    let button = |(id, label): &(&str, &str)| json!({"type": "button", "action_id": id, "text": plain_text(label), "value": key});
    let buttons: Vec<Value> = labels
        .iter()
        .skip(usize::from(!can_refresh))
        .map(button)
        .collect();
    let caption = (!caption.is_empty())
        .then(|| json!({"type": "context", "elements": [plain_text(caption)]}));
    let row = json!({"type": "actions", "block_id": "living", "elements": buttons});
    caption.into_iter().chain([row]).collect()
}

impl Slack {
    /// Nothing, if the interaction is not about a living message.
    pub(in crate::surfaces::slack) async fn touch(
        self: &Arc<Self>,
        engine: &Arc<Engine>,
        payload: &Value,
    ) -> Option<Ack> {
        if payload["type"] == "view_submission" {
            return match submitted(payload)? {
                Ok(request) => Some(submit(engine, Some(self.privately(request, payload))).await),
                Err(errors) => Some(Ack::With(
                    json!({"response_action": "errors", "errors": errors}),
                )),
            };
        }
        let action = &payload["actions"][0];
        let message = text_of(&action["value"]).to_owned();
        let gesture = match text_of(&action["action_id"]) {
            id @ (EDIT | SHARE) => {
                self.open_modal(engine, payload, id == EDIT);
                return Some(Ack::Taken);
            }
            REFRESH => Gesture::Revise {
                message,
                text: None,
                instruction: None,
            },
            _ => match Control::clicked(action)? {
                Control::Say(text) => Gesture::FollowUp { text },
                Control::Vote {
                    message,
                    poll,
                    option,
                } => Gesture::Vote {
                    message,
                    poll,
                    option,
                    at: moment(text_of(&action["action_ts"])).unwrap_or_else(Timestamp::now),
                },
            },
        };
        // What a private answer leads to is private too.
        let is_public = matches!(gesture, Gesture::FollowUp { .. })
            && payload["container"]["is_ephemeral"] != true;
        let request = clicked(payload, Intent::Gesture(gesture));
        let request = request.map(|it| {
            if is_public {
                it
            } else {
                self.privately(it, payload)
            }
        });
        Some(submit(engine, request).await)
    }

    /// In a thread of its own, so that it neither waits for the conversation nor adds to it.
    fn privately(&self, mut request: Request, payload: &Value) -> Request {
        if request.intent.takes_a_turn() {
            request.thread = ThreadId(format!("{}#{}", request.thread, request.id));
        }
        self.answered_privately(request, payload)
    }

    /// It shows only what is in the channel already. Rights are checked when it is submitted.
    fn open_modal(self: &Arc<Self>, engine: &Engine, payload: &Value, is_edit: bool) {
        let Some(Request { reply_to, .. }) = clicked(payload, Intent::Stop) else {
            return;
        };
        let origin = Origin {
            message: text_of(&payload["actions"][0]["value"]).to_owned(),
            channel: reply_to.channel,
            thread: reply_to.thread,
        };
        let (id, title, inputs) = match is_edit {
            true => (EDIT, "Edit", edit_inputs(engine, &origin.message)),
            false => (SHARE, "Share", share_inputs()),
        };
        let view = json!({
            "type": "modal",
            "callback_id": id,
            "title": plain_text(title),
            "submit": plain_text(title),
            "private_metadata": json!(origin).to_string(),
            "blocks": inputs,
        });
        let arguments = json!({"trigger_id": payload["trigger_id"], "view": view});
        let slack = self.clone();
        tokio::spawn(async move {
            if let Err(error) = slack.client.write("views.open", &arguments).await {
                tracing::warn!("cannot open a dialog: {error}");
            }
        });
    }
}

fn edit_inputs(engine: &Engine, message: &str) -> Vec<Value> {
    let text = engine.living_text(message).ok().flatten();
    let text = text.map(|text| markup::unbound(&text));
    let text = text.filter(|text| text.encode_utf16().count() <= LONGEST_INPUT);
    let typed = json!({"type": "plain_text_input", "multiline": true});
    let mut inputs = vec![input("instruction", "Say what to change", typed.clone())];
    if let Some(text) = text {
        inputs.push(input("text", "Or change it yourself", typed));
        inputs[1]["element"]["initial_value"] = text.into();
        inputs
            .iter_mut()
            .for_each(|it| it["optional"] = true.into());
    }
    inputs
}

fn share_inputs() -> Vec<Value> {
    let filter = json!({"include": ["public", "private"]});
    let channels = json!({"type": "conversations_select", "filter": filter});
    vec![input("channel", "Post a copy in", channels)]
}

fn input(id: &str, label: &str, mut element: Value) -> Value {
    element["action_id"] = id.into();
    json!({"type": "input", "block_id": id, "label": plain_text(label), "element": element})
}

/// A modal's request, or its errors by input.
fn submitted(payload: &Value) -> Option<Result<Request, Value>> {
    let view = &payload["view"];
    let given = |id: &str, field: &str| {
        let value = text_of(&view["state"]["values"][id][id][field]).trim();
        (!value.is_empty()).then(|| value.to_owned())
    };
    let origin: Origin = serde_json::from_str(view["private_metadata"].as_str()?).ok()?;
    let (text, instruction) = (given("text", "value"), given("instruction", "value"));
    let errors = markup::errors(text.as_deref().unwrap_or_default(), None, 0);
    let gesture = match text_of(&view["callback_id"]) {
        SHARE => Gesture::Share {
            message: origin.message,
            channel: given("channel", "selected_conversation")?,
        },
        EDIT if text.is_none() && instruction.is_none() => {
            return Some(Err(json!({"instruction": "Say what to change."})));
        }
        // The text comes along with an instruction, which may be to mend it.
        EDIT if instruction.is_none() && !errors.is_empty() => {
            return Some(Err(json!({"text": errors[0]})));
        }
        EDIT => Gesture::Revise {
            message: origin.message,
            text,
            instruction,
        },
        _ => return None,
    };
    let (user, intent) = (payload["user"]["id"].as_str()?, Intent::Gesture(gesture));
    Some(Ok(request(
        user,
        &origin.channel,
        origin.thread.as_deref(),
        intent,
    )))
}
