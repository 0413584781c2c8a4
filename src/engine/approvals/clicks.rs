//! The buttons of a card. The clicker is checked against the config that is live at the click.

use jiff::Timestamp;
use serde_json::json;

use super::Electorate;
use crate::engine::Setup;
use crate::engine::endings::Answer;
use crate::engine::prompts::Wording;
use crate::engine::turn::{Halt, Turn};
use crate::policy::{Decision, rule_allowing};
use crate::protocol::{Body, Button, Call, CardState, Named, Person, Question, Reply, random_id};
use crate::render::markdown_code as code;
use crate::store::{Approval, AuditEvent, AuditRecord};
use crate::tools::CONFIG_PROPOSE;
use crate::tools::compact::cut;

const GONE: &str = "There is no such approval, or it is too old.";

/// A press of Approve or Deny.
struct Vote {
    voter: Person,
    button: Button,
    reason: String,
    paused: bool,
}

impl Turn {
    pub(in crate::engine) async fn vote(
        &mut self,
        voter: Person,
        button: Button,
        id: &str,
        reason: String,
    ) -> Result<Answer, Halt> {
        let live = self.engine.setup();
        let vote = Vote {
            voter,
            button,
            reason,
            paused: self.engine.brake.is_on(),
        };
        let mut record = self.click_record(&live, id, "click refused");
        let change = move |approval: &mut Approval| {
            let said = vote.cast(&live, approval).map(|()| approval.card.outcome());
            match (&said, &mut record.event) {
                (Ok(_), AuditEvent::Approval { outcome, .. }) => {
                    *outcome = approval.card.state.name().to_owned()
                }
                (said, _) => record.inputs = json!({"cause": said.as_ref().err()}),
            }
            (said, Some(record))
        };
        Ok(match self.engine.change_card(id, change).await? {
            // Elsewhere the card itself shows it.
            Some(Ok(outcome)) if self.surface.is_live() => Answer::plain(outcome),
            Some(Ok(_)) => Answer::silence(),
            Some(Err(refusal)) => Answer::refusal(refusal),
            None => Answer::refusal(GONE),
        })
    }

    pub(in crate::engine) fn click_record(
        &self,
        live: &Setup,
        id: &str,
        outcome: &str,
    ) -> AuditRecord {
        let event = AuditEvent::Approval {
            approval: id.to_owned(),
            outcome: outcome.to_owned(),
        };
        self.audit_record(live, event)
    }

    /// Drafts a rule for the action, as a call of the clicker's own.
    pub(in crate::engine) fn propose_rule(&mut self, id: &str) -> Result<(), Halt> {
        let approval = self
            .engine
            .store
            .approval(id)?
            .filter(|approval| approval.request.thread == self.thread);
        let drafted = approval.and_then(|it| {
            Some((
                rule_allowing(&it.card.action, &it.circumstances.tier)?,
                it.card,
            ))
        });
        let (rule, card) = drafted.ok_or_else(|| Halt::With(Answer::refusal(GONE)))?;
        let what = cut(
            card.action.command.as_ref().unwrap_or(&card.action.tool),
            100,
        );
        let arguments = json!({
            "title": format!("Let `{what}` run unasked"),
            "edits": [{"path": format!("policies/allow-{id}.kdl"), "new": rule}],
        });
        let typed = "Propose a rule".to_owned();
        self.plan_as(typed, CONFIG_PROPOSE.to_owned(), arguments.to_string())
    }

    /// Proposes an expired call anew, with the clicker's own rights and no model call.
    pub(in crate::engine) async fn ask_again(
        &mut self,
        asker: &Person,
        id: &str,
    ) -> Result<(), Halt> {
        let refusal = |text: &str| Halt::With(Answer::refusal(text));
        let expired = self
            .engine
            .store
            .approval(id)?
            .filter(|approval| approval.request.thread == self.thread);
        let expired = expired.ok_or_else(|| refusal(GONE))?;
        if !self
            .setup
            .tiers
            .may_see(&expired.clearance, &self.clearance)
        {
            return Err(refusal(&format!(
                "Only the tier `{}` can ask for this again.",
                expired.clearance.tier
            )));
        }
        let next = |approval: &mut Approval| {
            (approval.card.state == CardState::Expired).then_some(CardState::AskedAgain)
        };
        if !self.engine.move_card(id, &asker.id, next).await? {
            return Err(refusal("This has been asked again already."));
        }
        if expired.is_step {
            let typed = format!("/{}", expired.call.tool);
            return self.plan_as(typed, expired.call.tool, expired.call.arguments);
        }
        let sender = &self.setup.masker.mask(&asker.name);
        let prompt = Some(self.setup.prompts.render(&Wording::AskAgain { sender }));
        self.record(Body::Asked(Question {
            prompt,
            ..Question::default()
        }));
        let calls = vec![Call {
            id: random_id(),
            ..expired.call
        }];
        self.record(Body::Replied(Reply {
            calls,
            ..Reply::default()
        }));
        Ok(())
    }
}

impl Vote {
    /// An error changes nothing, and is for the voter alone.
    fn cast(self, live: &Setup, approval: &mut Approval) -> Result<(), String> {
        let (card, voter) = (&mut approval.card, self.voter);
        let verdict = live.policy.decide(&card.action, &approval.circumstances);
        let electorate = Electorate::new(live, &verdict, &approval.request.sender);
        if !electorate.may_deny(&voter) {
            let approvers = code(&electorate.names().join(", "));
            return Err(format!(
                "You are not an approver of this. Your id is `{}`; it needs {approvers}.",
                voter.id
            ));
        }
        if card.state != CardState::Pending {
            return Err(format!(
                "This is settled already. {}",
                code(&card.outcome())
            ));
        }
        if Timestamp::now() > card.expires {
            return Err("This has expired.".to_owned());
        }
        let by = Named {
            id: voter.id.clone(),
            name: live.masker.mask(&voter.name).into_owned(),
        };
        if self.button == Button::Deny {
            card.state = CardState::Denied {
                by,
                reason: self.reason,
            };
        } else if verdict.decision == Decision::Deny {
            card.state = CardState::Void;
        } else if !electorate.may_approve(&voter) {
            return Err("The rule does not let you approve your own request.".to_owned());
        } else if self.paused && verdict.writes {
            return Err("Writes are paused. Approve again after `resume`.".to_owned());
        } else {
            let is_repeat = card.approved_by.iter().any(|named| named.id == by.id);
            approval.approvers.retain(|earlier| earlier.id != voter.id);
            approval.approvers.push(voter);
            card.approved_by.extend((!is_repeat).then_some(by));
            card.needed = card.approved_by.len() + electorate.shortfall(&approval.approvers);
            if electorate.is_satisfied_by(&approval.approvers) {
                card.state = CardState::Approved;
                // Its turn may have to queue, or outlast a restart.
                card.expires = Timestamp::now() + live.approvals.expires.0;
            } else if is_repeat {
                return Err("You have approved this already. It needs someone else too.".to_owned());
            }
        }
        Ok(())
    }
}
