//! `schedules/*.yaml`

use std::time::Duration;

use indexmap::IndexMap;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::crontab::Crontab;
use crate::engine::{Routine, Routines, StepSettings, Surroundings};
use crate::protocol::Address;
use crate::source::{Node, Period, Problems, Secret, did_you_mean, is_placeholder};
use crate::surfaces::log::{Channel, channel_or_log};

const GRACE: Duration = Duration::from_hours(1);

/// A routine that starts by itself. It has one of `cron`, `every` and `hook`.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ScheduleSettings {
    description: String,
    /// A crontab line, such as `0 9 * * 1-5`.
    cron: Option<String>,
    /// For `cron`, such as `Europe/Berlin`. By default, UTC.
    timezone: Option<String>,
    /// Elapsed time between runs, such as `6h`.
    every: Option<Period>,
    hook: Option<Hook>,
    paused: bool,
    /// How late a run may still start after downtime. By default, `1h`.
    grace: Option<Period>,
    /// The rights that it runs with. By default, the first tier's.
    tier: Option<String>,
    /// Where it posts. Without one, it posts to the log.
    channel: Option<Channel>,
    /// Makes it a heartbeat: it runs once in each alert thread that has been idle this long.
    idle: Option<Period>,
    /// A command with its arguments, in place of `steps`, `prompt` and `reply`.
    run: Option<String>,
    steps: IndexMap<String, StepSettings>,
    prompt: Option<String>,
    reply: Option<String>,
    /// Markup that goes under the answer, such as a chart of a step.
    blocks: Option<String>,
    /// It stays quiet unless this expression holds.
    when: Option<Value>,
    /// It stays quiet unless this template gives something else than last time.
    watch: Option<String>,
    /// Whether the model may find nothing to say.
    may_stay_quiet: bool,
    /// In Slack, each run updates the message of the one before.
    in_place: bool,
}

/// Starts it from `POST /hooks/schedules/NAME`.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Hook {
    /// What the sender gives as `Authorization: Bearer`.
    pub token: Secret,
    /// How long after the request it runs.
    pub delay: Option<Period>,
    /// Whether each request means a deploy, which alert diagnoses are then told of.
    #[serde(default)]
    pub is_deploy: bool,
}

#[derive(Clone)]
pub enum Timing {
    Cron(Crontab, TimeZone),
    Every(Duration),
    Hook(Hook),
}

pub struct Schedule {
    pub name: String,
    pub description: String,
    pub timing: Timing,
    /// The timing in words. A change to them starts the count of due times afresh.
    pub written: String,
    pub is_paused: bool,
    pub grace: Duration,
    pub idle: Option<Duration>,
    pub tier: String,
    pub to: Address,
    /// The arguments of the command that it runs.
    pub args: Map<String, Value>,
}

impl Schedule {
    pub(super) fn compile(
        name: &str,
        entry: &Node,
        has_slack: bool,
        routines: &mut Routines,
        around: &Surroundings<'_>,
        problems: &mut Problems,
    ) -> Option<Self> {
        let settings: ScheduleSettings = entry.decode(problems)?;
        let timing = settings.timing(entry, problems);
        let (routine, args) = settings.routine(entry, routines, around, problems);
        let tier = settings
            .tier
            .unwrap_or_else(|| around.tiers.lowest().name.clone());
        around.check_tier(&tier, entry.at("tier"), problems);
        if !name
            .chars()
            .all(|letter| letter.is_alphanumeric() || "_-. ".contains(letter))
        {
            problems.push(
                entry
                    .error(format!("a schedule cannot be named `{name}`"))
                    .help("use letters, digits, `_`, `-` and `.`"),
            );
        }
        let (timing, written) = timing?;
        let schedule = Self {
            name: name.to_owned(),
            description: settings.description,
            timing,
            written,
            is_paused: settings.paused,
            grace: settings.grace.map_or(GRACE, |grace| grace.0),
            idle: settings.idle.map(|idle| idle.0),
            tier,
            to: channel_or_log(settings.channel.as_ref(), has_slack),
            args,
        };
        routines.add(schedule.routine_id(), routine);
        Some(schedule)
    }

    pub fn routine_id(&self) -> String {
        format!("schedules/{}", self.name)
    }

    /// The due times after this one, in order. An interval counts from 1970, so a restart moves nothing.
    pub fn due_after(&self, after: Timestamp) -> impl Iterator<Item = Timestamp> {
        let next = |after: &Timestamp| match &self.timing {
            _ if self.is_paused => None,
            Timing::Cron(crontab, zone) => crontab.next(*after, zone),
            Timing::Every(interval) => {
                let interval = i64::try_from(interval.as_millis()).ok()?.max(1);
                Timestamp::from_millisecond(
                    (after.as_millisecond().div_euclid(interval) + 1) * interval,
                )
                .ok()
            }
            Timing::Hook(_) => None,
        };
        std::iter::successors(next(&after), next)
    }

    pub fn zone(&self) -> TimeZone {
        match &self.timing {
            Timing::Cron(_, zone) => zone.clone(),
            _ => TimeZone::UTC,
        }
    }
}

impl ScheduleSettings {
    fn timing(&self, entry: &Node, problems: &mut Problems) -> Option<(Timing, String)> {
        let zone_name = self
            .timezone
            .as_deref()
            .filter(|name| !is_placeholder(name))
            .unwrap_or("UTC");
        let zone = TimeZone::get(zone_name).unwrap_or_else(|_| {
            let known: Vec<String> = jiff::tz::db()
                .available()
                .map(|name| name.to_string())
                .collect();
            let problem = entry
                .at("timezone")
                .error(format!("no time zone is named `{zone_name}`"));
            problems.push(problem.help(did_you_mean(zone_name, known)));
            TimeZone::UTC
        });
        let written = ["cron", "every", "hook"]
            .into_iter()
            .filter(|key| entry.given(key).is_some());
        if written.count() != 1 {
            let problem = entry.error("a schedule needs exactly one of `cron`, `every` and `hook`");
            problems.push(problem.help("write `cron: \"0 9 * * 1-5\"` or `every: 6h`"));
            return None;
        }
        if let Some(every) = self.every {
            return Some((
                Timing::Every(every.0),
                format!("every {}", humantime::format_duration(every.0)),
            ));
        }
        if let Some(hook) = &self.hook {
            return Some((Timing::Hook(hook.clone()), "by webhook".to_owned()));
        }
        let line = self
            .cron
            .as_deref()
            .map(|line| if is_placeholder(line) { "@daily" } else { line })?;
        let crontab = line.parse().and_then(|crontab: Crontab| {
            match crontab.next(Timestamp::UNIX_EPOCH, &zone) {
                Some(_) => Ok(crontab),
                None => Err("this day never comes".to_owned()),
            }
        });
        let help = "write minute, hour, day, month and weekday, such as `0 9 * * 1-5`";
        let crontab = crontab
            .map_err(|cause| problems.push(entry.at("cron").error(cause).help(help)))
            .ok()?;
        Some((Timing::Cron(crontab, zone), format!("{line} {zone_name}")))
    }

    fn routine(
        &self,
        entry: &Node,
        routines: &Routines,
        around: &Surroundings<'_>,
        problems: &mut Problems,
    ) -> (Routine, Map<String, Value>) {
        let mut names = vec!["args"];
        names.extend(self.hook.iter().flat_map(|_| ["hook", "hook_time"]));
        names.extend(self.idle.map(|_| "alert"));
        names.extend(self.watch.iter().flat_map(|_| ["previous", "state"]));
        let scope = around.scope(&names);
        let (mut routine, mut args) = (
            Routine::compile(entry, &scope, around, problems),
            Map::new(),
        );
        let has_its_own = !self.steps.is_empty()
            || self.prompt.is_some()
            || self.reply.is_some()
            || self.blocks.is_some();
        if self.run.is_some() == has_its_own {
            let problem = entry
                .at("run")
                .error("a schedule needs either `run`, or `steps`, `prompt` or `reply`");
            problems.push(problem.help("name a command with `run`, or write the routine here"));
        }
        if let Some(line) = &self.run {
            match command(line, routines) {
                Ok(found) => (routine, args) = found,
                Err((message, help)) => problems.push(entry.at("run").error(message).help(help)),
            }
        }
        routine.when = routine.template(entry, "when", &scope, problems);
        routine.watch = routine.template(entry, "watch", &scope, problems);
        routine.in_place = self.in_place;
        routine.may_stay_quiet = self.may_stay_quiet;
        if self.idle.is_some() && (self.watch.is_some() || self.hook.is_some()) {
            problems.push(
                entry
                    .at("idle")
                    .error("a heartbeat cannot have `watch` or `hook`")
                    .help("remove one of them"),
            );
        }
        (routine, args)
    }
}

fn command(
    line: &str,
    routines: &Routines,
) -> Result<(Routine, Map<String, Value>), (String, String)> {
    let line = line.trim().trim_start_matches('/');
    let unknown = || {
        (
            format!("no command is named `{line}`"),
            did_you_mean(line, routines.commands.keys()),
        )
    };
    let (command, typed) = routines.command_in(line).ok_or_else(unknown)?;
    let args = command
        .parse(typed)
        .map_err(|cause| (cause, format!("write `{}`", command.usage())))?;
    let routine = routines.get(&command.routine_id()).ok_or_else(unknown)?;
    Ok((Routine::clone(routine), args))
}
