//! A turn's side of an approval: asking for it, and going on once it is settled.

use jiff::Timestamp;
use serde_json::json;

use super::Judged;
use crate::engine::approvals::{Electorate, places_to_forward};
use crate::engine::prompts::Wording;
use crate::engine::turn::{Halt, Turn};
use crate::engine::{Setup, endings};
use crate::policy::{Decision, rule_allowing};
use crate::protocol::{Body, Call, Card, CardState, Named, Person, digest, random_id};
use crate::store::{Approval, Posting};
use crate::tools::CONFIG_PROPOSE;

/// How the audited reason of an approved call begins.
pub const BY_APPROVAL: &str = "approval ";

impl Judged {
    /// Covers the arguments, the resolved hosts, the named files' contents and the tool itself.
    fn consent(&self) -> String {
        digest([json!(self.action).to_string(), self.tool.definition()])
    }
}

impl Turn {
    /// Ends this run of the turn. Its thread is free until the card is settled.
    pub(super) async fn ask_for_approval(
        &mut self,
        live: &Setup,
        requester: &Person,
        judged: Judged,
    ) -> Result<(), Halt> {
        let electorate = Electorate::new(live, &judged.verdict, &requester.id);
        // A private command's card goes to its asker directly, where no approver sees it.
        let aside = self
            .reply_to()
            .only_for
            .and_then(|_| self.surface.address_of(&requester.id));
        let forwards = places_to_forward(
            &*self.surface,
            self.request(),
            aside.is_none().then_some(&self.clearance),
            requester,
            &electorate,
        )
        .await;
        let is_in_thread = aside.is_none();
        let places = [(aside.unwrap_or_else(|| self.reply_to()), false)].into_iter();
        let places = places.chain(forwards.into_iter().map(|to| (to, true)));
        let posting = |(to, forwarded)| Posting {
            key: random_id(),
            to,
            forwarded,
            failed: false,
        };
        // An `ask` rule would hold against any `allow`.
        let may_become_a_rule = judged.verdict.rule.is_none()
            && judged.action.preview.is_none()
            && live.tools.contains_key(CONFIG_PROPOSE)
            && rule_allowing(&judged.action, &judged.circumstances.tier).is_some();
        let approval = Approval {
            consent: judged.consent(),
            card: Card {
                id: random_id(),
                requester: Named {
                    id: requester.id.clone(),
                    name: live.masker.mask(&requester.name).into_owned(),
                },
                action: judged.action,
                needed: electorate.shortfall(&[]),
                reason: judged.verdict.reason.clone(),
                rule: judged.verdict.rule.clone(),
                commit: live.commit.clone(),
                expires: Timestamp::now() + live.approvals.expires.0,
                approved_by: Vec::new(),
                state: CardState::Pending,
                is_in_thread,
                may_become_a_rule,
            },
            request: self.request().clone(),
            clearance: self.clearance.clone(),
            call: judged.call,
            is_step: !self.is_for_the_model(),
            circumstances: judged.circumstances,
            approvers: Vec::new(),
            postings: places.map(posting).collect(),
            created: Timestamp::now(),
        };
        self.record(Body::Waiting {
            call: approval.call.id.clone(),
            approval: approval.card.id.clone(),
        });
        self.unsaved.sends.extend(approval.sends(false));
        self.unsaved.approval = Some(approval);
        Err(Halt::Waiting)
    }

    /// Gives the call its result. The journal then says so, which is why consent is used once.
    pub(in crate::engine) async fn resume_call(
        &mut self,
        call: Call,
        id: &str,
    ) -> Result<(), Halt> {
        let approval = self.engine.store.approval(id)?;
        let state = approval
            .as_ref()
            .map_or(&CardState::Expired, |approval| &approval.card.state);
        let why = match state {
            CardState::Pending => return Err(Halt::Waiting),
            CardState::Approved => match approval {
                Some(approval) => return self.run_approved(approval).await,
                None => Wording::Expired {},
            },
            CardState::Denied { by, reason } => Wording::Denied {
                by: &by.name,
                reason,
            },
            CardState::Expired | CardState::AskedAgain => Wording::Expired {},
            CardState::Undeliverable => Wording::Undeliverable {},
            CardState::Void | CardState::Restored => Wording::Void {},
            CardState::Withdrawn => Wording::NotRun {},
        };
        self.turn_down(&call, &why);
        if *state == CardState::Withdrawn || self.surface.is_abandoned(self.request()) {
            return Err(Halt::With(endings::stopped()));
        }
        Ok(())
    }

    async fn run_approved(&mut self, approval: Approval) -> Result<(), Halt> {
        let (live, call, id) = (self.engine.setup(), &approval.call, &approval.card.id);
        // Ishu was away for so long that nobody expects it any more.
        if Timestamp::now() > approval.card.expires {
            self.turn_down(call, &Wording::Expired {});
            return Ok(self.engine.revoke(id, CardState::Expired).await?);
        }
        match self.judge(&live, call, false).await {
            Ok(mut judged) if judged.verdict.decision != Decision::Deny => {
                let electorate = Electorate::new(&live, &judged.verdict, &approval.request.sender);
                let has_quorum = judged.verdict.decision == Decision::Allow
                    || electorate.is_satisfied_by(&approval.approvers);
                if has_quorum && judged.consent() == approval.consent {
                    judged.verdict.decision = Decision::Allow;
                    judged.verdict.reason = format!("{BY_APPROVAL}{id}");
                    self.audit_verdict(&live, &judged);
                    return self.run_write(&live, judged).await;
                }
                self.turn_down(call, &Wording::Void {});
            }
            Ok(judged) => {
                self.audit_verdict(&live, &judged);
                self.refuse(&judged);
            }
            Err(outcome) => self.record(Body::Returned {
                call: call.id.clone(),
                outcome,
            }),
        }
        Ok(self.engine.revoke(id, CardState::Void).await?)
    }
}
