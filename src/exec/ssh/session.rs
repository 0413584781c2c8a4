//! One command on one host, from start to a known end.
//!
//! The login shell only ever sees `/bin/sh`, so it can be any shell. The command travels on
//! standard input, inside `remote.sh`. Closing that input, or losing it, ends the command.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::Child;
use tokio::time::{Instant, sleep, sleep_until};
use tokio_util::sync::CancellationToken;

use super::keys::{require_key, scan_key};
use super::{Route, cannot_start, quote};
use crate::exec::Lines;
use crate::protocol::random_id;

/// How long a host has to confirm that it has ended a command.
const CONFIRMATION: Duration = Duration::from_secs(10);

/// How long output may trail the command, when something that it left running holds the stream.
const TRAILING: Duration = Duration::from_secs(1);
/// The same when that goes on printing.
const LONGEST_TRAILING: Duration = Duration::from_secs(5);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    Exited(i32),
    NotStarted(String),
    /// The host confirmed that the command and its descendants are gone.
    TimedOut,
    /// Likewise.
    Stopped,
    /// It may have run, and may be running still.
    Unknown(String),
}

pub async fn run(
    state: &Path,
    route: &Route,
    command: &str,
    timeout: Duration,
    stop: &CancellationToken,
    output: &mut Lines<'_>,
) -> Outcome {
    if stop.is_cancelled() {
        return Outcome::NotStarted("stopped".to_owned());
    }
    let mark = random_id();
    // The braces make the shell read all of it before it runs any.
    let script = format!(
        "{{\nmark={mark} seconds={} command={}\n{}}}\n",
        timeout.as_secs() + 2,
        quote(command),
        include_str!("remote.sh"),
    );
    let session = Session {
        mark,
        reports: Vec::new(),
        script_sent: false,
    };
    let outcome = match connect(state, route).await {
        Ok(ssh) => session.follow(ssh, &script, timeout, stop, output).await,
        Err(cause) => Outcome::NotStarted(cause),
    };
    match outcome {
        // A connection that is to be kept discards its jump hosts' complaints. A scan does not.
        Outcome::NotStarted(cause) if route.0.len() > 1 && cause.contains("Connection closed") => {
            let scan = stop.run_until_cancelled(scan_key(state, route)).await;
            Outcome::NotStarted(scan.and_then(Result::err).unwrap_or(cause))
        }
        outcome => outcome,
    }
}

async fn connect(state: &Path, route: &Route) -> Result<Child, String> {
    require_key(state).await?;
    // A changed key or address gives another name, and so never an old connection.
    let name: String = route.digest().chars().take(32).collect();
    let mut ssh = route.ssh(state, &name).await.map_err(cannot_start)?;
    ssh.args(["-o", "ControlMaster=auto", "-o", "ControlPersist=120"]);
    ssh.args([
        "-S",
        &format!("{name}.socket"),
        &route.destination(),
        "/bin/sh",
    ]);
    ssh.stdin(Stdio::piped());
    ssh.stdout(Stdio::piped()).stderr(Stdio::piped());
    ssh.spawn().map_err(cannot_start)
}

struct Session {
    mark: String,
    /// The end of what `ssh` and the remote script have written to standard error.
    reports: Vec<u8>,
    script_sent: bool,
}

impl Session {
    async fn follow(
        mut self,
        mut ssh: Child,
        script: &str,
        timeout: Duration,
        stop: &CancellationToken,
        output: &mut Lines<'_>,
    ) -> Outcome {
        const MOST_REPORTS: usize = 64 << 10;
        let (Some(mut input), Some(mut stdout), Some(mut stderr)) =
            (ssh.stdin.take(), ssh.stdout.take(), ssh.stderr.take())
        else {
            return Outcome::NotStarted("ssh has no pipes".to_owned());
        };
        // The command is sent only to a shell that has answered. So after any failure before
        // that, it is certain that nothing ran.
        let greeting = format!("echo {} ready >&2\n", self.mark);
        let _ = input.write_all(greeting.as_bytes()).await;
        let (mut input, mut unsent) = (Some(input), script.as_bytes());
        let (mut stdout_open, mut stderr_open) = (true, true);
        let mut deadline = Instant::now() + timeout;
        let mut interruption = None;
        let mut buffer = vec![0; 32 << 10];
        while stdout_open || stderr_open {
            let exited = self.status().is_some();
            if exited {
                deadline = deadline.min(Instant::now() + LONGEST_TRAILING);
            }
            let sending = !unsent.is_empty() && self.report("ready").is_some();
            let write = async { input.as_mut()?.write(unsent).await.ok() };
            let interrupted = tokio::select! {
                biased;
                () = stop.cancelled(), if interruption.is_none() => Some(Outcome::Stopped),
                () = sleep_until(deadline) => Some(Outcome::TimedOut),
                written = write, if sending => {
                    self.script_sent |= written == Some(unsent.len());
                    unsent = &unsent[written.unwrap_or(unsent.len())..];
                    None
                }
                read = stderr.read_buf(&mut self.reports), if stderr_open => {
                    stderr_open = matches!(read, Ok(1..));
                    self.reports.drain(..self.reports.len().saturating_sub(MOST_REPORTS));
                    None
                }
                read = stdout.read(&mut buffer), if stdout_open => {
                    stdout_open = matches!(read, Ok(1..));
                    output.write(&buffer[..read.unwrap_or(0)]).await;
                    None
                }
                () = sleep(TRAILING), if exited => break,
            };
            if let Some(why) = interrupted {
                let give_up = exited || !self.script_sent || interruption.is_some();
                interruption.get_or_insert(why);
                if give_up {
                    break;
                }
                input = None;
                deadline = Instant::now() + CONFIRMATION;
            }
            if self.report("survived").is_some() {
                break;
            }
        }
        let _ = ssh.kill().await;
        self.outcome(interruption)
    }

    fn outcome(&self, interruption: Option<Outcome>) -> Outcome {
        let unknown = |text: &str| Outcome::Unknown(text.to_owned());
        if !self.script_sent {
            return Outcome::NotStarted(match interruption {
                Some(Outcome::Stopped) => "stopped".to_owned(),
                Some(_) => "the host did not answer in time".to_owned(),
                None => explain(&self.complaints()),
            });
        }
        if self.report("survived").is_some() {
            return unknown("the command could not be ended, and is probably still running");
        }
        match (self.status(), interruption) {
            (Some(_), why) if self.report("ended").is_some() => why.unwrap_or(Outcome::TimedOut),
            (Some(status), _) => Outcome::Exited(status),
            (None, Some(_)) => unknown(
                "the host did not confirm that the command ended, so it may still be running",
            ),
            (None, None) => unknown(
                "the connection was lost while the command ran, so it may or may not have finished",
            ),
        }
    }

    fn status(&self) -> Option<i32> {
        self.report("exited")?.trim().parse().ok()
    }

    /// The rest of the remote script's line that begins with this word.
    fn report(&self, word: &str) -> Option<String> {
        let reports = String::from_utf8_lossy(&self.reports);
        let (_, rest) = reports.split_once(&format!("{} {word}", self.mark))?;
        Some(rest.split_once('\n')?.0.to_owned())
    }

    fn complaints(&self) -> String {
        String::from_utf8_lossy(&self.reports).into_owned()
    }
}

/// Turns what `ssh` printed into what to do about it.
pub(super) fn explain(complaints: &str) -> String {
    if complaints.contains("Host key verification failed") {
        return "the host, or its jump host, presented a key other than its pinned `host_key`; \
                if it was reinstalled, pin the new key with `ishu hosts add`"
            .to_owned();
    }
    if complaints.contains("Permission denied (") {
        return "the host, or its jump host, refused Ishu's key; \
                add the public key to the user's ~/.ssh/authorized_keys"
            .to_owned();
    }
    let lines: Vec<&str> = complaints.lines().map(str::trim).take(5).collect();
    match lines.is_empty() {
        true => "the host closed the connection without starting /bin/sh".to_owned(),
        false => lines.join(" "),
    }
}
