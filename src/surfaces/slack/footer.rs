//! The buttons under an answer. `interactions` takes their clicks.

use serde_json::{Value, json};

use super::Slack;
use super::card::button;
use crate::protocol::{Button, Event, Outgoing, Revised};

const BLOCK: &str = "footer";
/// Under a shared copy. Deleting one must not erase the turn that it names.
const OF_COPY: &str = "footer-of-copy";

impl Slack {
    /// The block that ends an answer's last message, if it has one.
    pub(super) fn footer(&self, outgoing: &Outgoing) -> Option<Value> {
        let Event::Done {
            thread: Some(_), ..
        } = &outgoing.event
        else {
            return None;
        };
        let turn = &outgoing.request.0;
        let mut buttons = Vec::new();
        // A private answer has no thread that a click could lead back to.
        if outgoing.to.only_for.is_none() {
            buttons.extend([
                button(Button::Good, "👍", turn),
                button(Button::Bad, "👎", turn),
                button(Button::StartOver, "Start over", turn),
            ]);
        }
        buttons.push(button(Button::ViewTrace, "View trace", turn));
        Some(json!({"type": "actions", "block_id": BLOCK, "elements": buttons}))
    }
}

/// The footer of a message that has changed, given the one that it had.
pub(super) fn revised_footer(earlier: Option<Value>, revised: &Revised) -> Value {
    let Some(mut footer) = earlier else {
        let trace = button(Button::ViewTrace, "View trace", &revised.turn.0);
        return json!({"type": "actions", "block_id": OF_COPY, "elements": [trace]});
    };
    let buttons = footer["elements"].as_array_mut().into_iter().flatten();
    let mut buttons = buttons.filter(|it| it["action_id"] == json!(Button::ViewTrace));
    // A routine that has run again leaves nothing of its first answer.
    if let Some(button) = buttons.next().filter(|_| revised.is_run) {
        button["value"] = json!(revised.turn);
    }
    footer
}

pub(super) fn is_footer(block: &Value) -> bool {
    block["block_id"] == BLOCK || block["block_id"] == OF_COPY
}

/// The turn whose answer ends with this message.
pub(super) fn turn_of(message: &Value) -> Option<&str> {
    let footer = message["blocks"]
        .as_array()?
        .iter()
        .find(|block| block["block_id"] == BLOCK)?;
    footer["elements"][0]["value"].as_str()
}
