//! The one way from a proposed call to a running one.
//!
//! Each call is judged under the live config just before it runs. Reads that follow each other run
//! side by side. A write runs alone, and only once its intent is durable.

mod auditing;
mod commands;
mod consent;
mod running;

pub use consent::BY_APPROVAL;

use jiff::Timestamp;
use serde_json::{Map, Value, json};
use std::sync::Arc;

use super::Command;
use super::memory::Errand;
use super::prompts::Wording;
use super::turn::{Halt, Turn};
use super::{Setup, endings, paging};
use crate::policy::{Decision, Tiers, Verdict, addresses_in};
use crate::protocol::{Action, Body, Call, Circumstances, Outcome, Retry, Status, Tool};
use crate::store::{AuditEvent, AuditRecord};
use crate::tools::mcp;

/// A call, exactly what it would do, and what the policy says to that.
struct Judged {
    call: Call,
    tool: Arc<dyn Tool>,
    action: Action,
    circumstances: Circumstances,
    verdict: Verdict,
}

impl Turn {
    /// Deals with the first of `calls`, and with as many more as can run beside it.
    pub(super) async fn run_calls(&mut self, calls: Vec<Call>, planned: bool) -> Result<(), Halt> {
        let person = self.identify().await?;
        let live = self.engine.setup();
        let mut reads = Vec::new();
        for call in calls {
            if let Some(command) = self.command_called(&live, &call).filter(|_| !planned) {
                Box::pin(self.run_command(&live, command, call)).await;
                continue;
            }
            let mut judged = match self.judge(&live, &call, planned).await {
                Ok(judged) => judged,
                Err(outcome) => {
                    self.record(Body::Returned {
                        call: call.id,
                        outcome,
                    });
                    continue;
                }
            };
            self.deny_if_nobody_can_approve(&mut judged.verdict);
            if let Some(talk) = self
                .invocation()
                .filter(|it| planned && it.is_unmarked && judged.verdict.writes)
            {
                let reason = format!(
                    "This changes something, so it needs its slash: `{}`",
                    talk.summary
                );
                judged.verdict = Verdict::without_rule(Decision::Deny, reason);
            }
            // Two spellings of one write cannot be told apart, so none runs.
            if self.retry() == Some(Retry::Regenerate)
                && (judged.verdict.writes || Errand::is_save(&judged.call))
            {
                let reason = "A regenerated answer changes nothing; a new message can ask for this";
                judged.verdict = Verdict::without_rule(Decision::Deny, reason);
            }
            if self.is_revising()
                && (judged.verdict.writes || judged.verdict.decision == Decision::Ask)
            {
                let reason = "Changing a message only reads, and asks for no approval";
                judged.verdict = Verdict::without_rule(Decision::Deny, reason);
            }
            let decision = judged.verdict.decision;
            let runs_alone =
                decision == Decision::Ask || (decision == Decision::Allow && judged.verdict.writes);
            // The reads before it may take long, so it is judged again after them.
            if runs_alone && !reads.is_empty() {
                break;
            }
            self.audit_verdict(&live, &judged);
            match decision {
                Decision::Deny => self.refuse(&judged),
                Decision::Ask => return self.ask_for_approval(&live, &person, judged).await,
                Decision::Allow if runs_alone => return self.run_write(&live, judged).await,
                Decision::Allow => reads.push(judged),
            }
        }
        self.run_reads(&live, reads).await;
        Ok(())
    }

    async fn judge(&mut self, live: &Setup, call: &Call, planned: bool) -> Result<Judged, Outcome> {
        // A call through the MCP index is judged, run and audited as the call that it carries.
        let carried = live.mcp.unwrap_call(call).transpose();
        let carried = carried.map_err(|error| self.bad_arguments(&error))?;
        let (proposed, call) = (call, carried.as_ref().unwrap_or(call));
        let Some((tool, is_ishus_own)) = self.tool_in_tier(live, &call.tool, planned) else {
            let inputs = json!({"action": {"arguments": call.arguments}});
            self.audit_decision(live, &call.tool, Decision::Deny, "tier", inputs);
            let text = match planned {
                true if self.engine.command(&call.tool).is_none() => {
                    endings::tool_refused(&call.tool, &self.clearance.tier)
                }
                true => endings::command_refused(
                    &call.tool,
                    &self.request().sender,
                    &self.clearance.tier,
                ),
                false => self
                    .setup
                    .prompts
                    .render(&Wording::NoTool { tool: &call.tool }),
            };
            return Err(Outcome::own(Status::Refused, text));
        };
        let arguments: Map<String, Value> = serde_json::from_str(&call.arguments)
            .map_err(|error| self.bad_arguments(&error.to_string()))?;
        let action = tool.prepare(&arguments.into(), &self.call_context()).await;
        let mut action = action
            .map_err(|error| Outcome::own(Status::Failed, live.masker.mask(&error.to_string())))?;
        if let Some(preview) = &mut action.preview {
            live.masker.mask_in_place(preview);
        }
        let circumstances = self.circumstances(live);
        let verdict = match is_ishus_own {
            true => Verdict::without_rule(Decision::Allow, "It is one of Ishu's own"),
            false => live.policy.decide(&action, &circumstances),
        };
        Ok(Judged {
            call: proposed.clone(),
            tool,
            action,
            circumstances,
            verdict,
        })
    }

    fn bad_arguments(&self, error: &str) -> Outcome {
        let text = self.setup.prompts.render(&Wording::BadArguments { error });
        Outcome::own(Status::Failed, text)
    }

    /// People call commands, and the model calls tools. Neither can reach the other's.
    fn tool_in_tier(
        &self,
        live: &Setup,
        name: &str,
        planned: bool,
    ) -> Option<(Arc<dyn Tool>, bool)> {
        let (tool, for_everyone, is_ishus_own) = match self.engine.command(name) {
            Some(command) if planned => (
                command.tool.clone(),
                Command::OF_EVERY_TIER.contains(&name),
                true,
            ),
            _ if name == paging::NAME => (self.engine.paging.clone(), true, true),
            _ if name == mcp::FIND && !live.mcp.is_empty() => {
                (live.mcp_finder(&self.clearance.tier)?, true, true)
            }
            _ => (live.tool(name)?, false, false),
        };
        let in_tier = live.tiers.get(&self.clearance.tier)?.has_tool(name);
        (for_everyone || in_tier).then_some((tool, is_ishus_own))
    }

    pub(super) fn circumstances(&self, live: &Setup) -> Circumstances {
        let mut circumstances = Circumstances {
            tier: Tiers::base_name(&self.clearance.tier).to_owned(),
            channel: self.clearance.audience.place.clone(),
            named_addresses: live.named_addresses.clone(),
            paused: self.engine.brake.is_on(),
            unattended: self
                .invocation()
                .is_some_and(|it| it.is_automatic && it.is_from_outside),
            ..Circumstances::default()
        };
        for entry in &self.journal {
            match &entry.body {
                Body::Asked(question) => {
                    circumstances.tainted |= question.third_party || !question.recalled.is_empty();
                    let is_typed = !question.by_bot
                        && question.retry.is_none()
                        && !question
                            .invocation
                            .as_ref()
                            .is_some_and(|it| it.is_from_outside);
                    if entry.header.actor == self.request().sender && is_typed {
                        circumstances
                            .named_addresses
                            .extend(addresses_in(&question.text));
                    }
                }
                Body::Returned { outcome, .. } => {
                    circumstances.tainted |= outcome.third_party;
                    circumstances.after_unknown_outcome |= outcome.status == Status::Unknown;
                }
                _ => {}
            }
        }
        circumstances
    }

    fn deny_if_nobody_can_approve(&self, verdict: &mut Verdict) {
        let cause = if !self.surface.can_ask(self.request()) {
            "It needs approval, and there is nobody here to ask"
        } else if verdict
            .quorums
            .iter()
            .any(|quorum| quorum.approvers.is_empty())
        {
            "It needs approval, and `approvals.approvers` names nobody"
        } else {
            return;
        };
        if verdict.decision == Decision::Ask {
            verdict.decision = Decision::Deny;
            verdict.reason = cause.to_owned();
        }
    }

    fn refuse(&mut self, Judged { call, verdict, .. }: &Judged) {
        let (reason, rule) = (
            verdict.reason.trim_end_matches('.'),
            verdict.rule.as_deref(),
        );
        self.turn_down(call, &Wording::Forbidden { reason, rule });
    }

    fn turn_down(&mut self, call: &Call, why: &Wording<'_>) {
        let outcome = Outcome::own(Status::Refused, self.note(why));
        let call = call.id.clone();
        self.record(Body::Returned { call, outcome });
    }

    fn audit_verdict(&mut self, live: &Setup, judged: &Judged) {
        let Judged {
            action,
            circumstances,
            verdict,
            ..
        } = judged;
        // The config's own addresses can be had from the commit.
        let mut circumstances = circumstances.clone();
        circumstances
            .named_addresses
            .drain(..live.named_addresses.len());
        let inputs =
            json!({"action": action, "circumstances": circumstances, "reason": verdict.reason});
        let rule = verdict.rule.as_deref().unwrap_or("default");
        self.audit_decision(live, &action.tool, verdict.decision, rule, inputs);
    }

    fn audit_decision(
        &mut self,
        live: &Setup,
        tool: &str,
        decision: Decision,
        rule: &str,
        mut inputs: Value,
    ) {
        live.masker.mask_json(&mut inputs);
        crate::metrics::DECISIONS.count([&decision.to_string()]);
        let event = AuditEvent::Decision {
            tool: tool.to_owned(),
            decision: decision.to_string(),
            rule: rule.to_owned(),
        };
        let record = AuditRecord {
            inputs,
            ..self.audit_record(live, event)
        };
        self.unsaved.audit.push(record);
    }

    pub(super) fn audit_record(&self, live: &Setup, event: AuditEvent) -> AuditRecord {
        AuditRecord {
            time: Timestamp::now(),
            commit: live.commit.clone(),
            request: Some(self.request().id.clone()),
            actor: self.request().sender.clone(),
            clearance: self.clearance.clone(),
            event,
            inputs: Value::Null,
        }
    }
}
