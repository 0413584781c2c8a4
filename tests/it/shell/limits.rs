//! However a command ends, nothing of it is left running.

use std::fs;
use std::path::Path;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use super::{assert_has, shell};
use crate::support::caller::until;

/// Leaves the shell's session, ignores polite signals, and notes its id.
const DAEMON: &str =
    "(setsid sh -c 'trap \"\" TERM HUP; echo $$ > new; mv new pid; exec sleep 60' &)
    until [ -e pid ]; do sleep 0.01; done";

fn daemon_lives(workspace: &Path) -> bool {
    let pid = fs::read_to_string(workspace.join("pid")).unwrap();
    let stat = fs::read_to_string(format!("/proc/{}/stat", pid.trim()));
    stat.is_ok_and(|stat| !stat.contains(") Z "))
}

#[tokio::test]
async fn nothing_outlives_the_command() {
    let bot = shell("{}");
    assert_eq!(bot.bash(DAEMON).await, "");
    assert!(!daemon_lives(&bot.workspace().await));
    assert_eq!(fs::read_dir(bot.path("state/sandbox")).unwrap().count(), 0);
}

#[tokio::test]
async fn a_timeout_ends_every_process_and_a_call_cannot_lengthen_it() {
    let bot = shell("timeout: 2s");
    let command = format!("{DAEMON}; printf begun; sleep 60; touch late");
    let result = bot
        .call("bash", json!({"command": command, "timeout_seconds": 600}))
        .await;
    assert_eq!(
        result,
        "begun[failed] The command was ended: it ran past its timeout of 2s."
    );
    let workspace = bot.workspace().await;
    assert!(!daemon_lives(&workspace));
    assert!(!workspace.join("late").exists());
}

#[tokio::test]
async fn stop_ends_every_process() {
    let bot = shell("{}");
    let workspace = bot.workspace().await;
    let stop = async {
        until("it starts", || workspace.join("pid").exists()).await;
        bot.context.stop.cancel();
    };
    let command = format!("{DAEMON}; sleep 60");
    let (result, ()) = tokio::join!(bot.bash(&command), stop);
    assert_eq!(result, "[failed] The command was ended: it was stopped.");
    assert!(!daemon_lives(&workspace));
}

/// The sandbox cannot tell this from Ishu being killed.
#[tokio::test]
async fn a_dropped_call_ends_every_process() {
    let bot = shell("{}");
    let workspace = bot.workspace().await;
    let command = format!("{DAEMON}; sleep 60");
    tokio::select! {
        result = bot.bash(&command) => panic!("{result}"),
        () = until("it starts", || workspace.join("pid").exists()) => {}
    }
    until("it is gone", || !daemon_lives(&workspace)).await;
}

#[tokio::test]
async fn a_killed_supervisor_takes_its_processes_along_and_the_outcome_is_unknown() {
    let bot = shell("{}");
    let workspace = bot.workspace().await;
    let kill = async {
        until("it starts", || workspace.join("pid").exists()).await;
        let supervisor = fs::read_to_string(workspace.join("supervisor")).unwrap();
        let supervisor = Pid::from_raw(supervisor.trim().parse().unwrap()).unwrap();
        kill_process(supervisor, Signal::KILL).unwrap();
    };
    let command = format!("echo $PPID > supervisor; {DAEMON}; sleep 60");
    let (result, ()) = tokio::join!(bot.bash(&command), kill);
    assert_has(&result, "[unknown] The sandbox was killed");
    until("it is gone", || !daemon_lives(&workspace)).await;

    let scratch = || fs::read_dir(bot.path("state/sandbox")).unwrap().count();
    assert_eq!(scratch(), 1);
    until("a sweep finds the supervisor gone", || {
        ishu::tools::shell::sweep(&bot.context.state, jiff::Timestamp::now());
        scratch() == 0
    })
    .await;
}

#[tokio::test]
async fn memory_is_counted_over_all_processes() {
    let bot = shell("limits: {memory_mib: 100}");
    let hold = "perl -e 'vec($held, 40e6, 8) = 1; sleep shift'";
    assert_eq!(bot.bash(&format!("{hold} 1")).await, "");
    let result = bot
        .bash(&format!("for i in 1 2 3 4; do {hold} 60 & done; wait"))
        .await;
    assert_has(&result, "more than 100 MiB of memory (`limits.memory_mib`)");
}

#[tokio::test]
async fn processes_are_counted_at_one_time() {
    let bot = shell("limits: {processes: 20}");
    assert_eq!(bot.bash("for i in {1..100}; do /bin/true; done").await, "");
    assert_eq!(
        bot.bash("for i in {1..17}; do sleep 1 & done; wait").await,
        ""
    );
    let result = bot
        .bash("for i in {1..1000}; do sleep 60 & done; wait")
        .await;
    assert_has(&result, "more than 20 processes (`limits.processes`)");
}

#[tokio::test]
async fn endless_output_is_cut_between_lines() {
    let result = shell("limits: {output_mib: 1}").bash("yes 123456").await;
    let (output, error) = result.split_once("[failed]").unwrap();
    assert_eq!(output, "123456\n".repeat((1 << 20) / 7));
    assert_has(error, "more than 1 MiB (`limits.output_mib`)");
}

#[tokio::test]
async fn a_file_stops_growing_at_its_limit() {
    let bot = shell("limits: {file_mib: 1}");
    assert_eq!(bot.bash("head -c 1M /dev/zero > full").await, "");
    let result = bot.bash("head -c 100G /dev/zero > big; wc -c < big").await;
    assert_has(&result, "File size limit exceeded");
    assert!(result.ends_with("\n1048576\n"), "{result}");
}

#[tokio::test]
async fn a_command_that_no_shell_could_take_is_refused() {
    let bot = shell("{}");
    assert_has(&bot.bash(" ").await, "[refused] `command` is empty");
    assert_has(
        &bot.bash("echo \0").await,
        "[refused] `command` holds a NUL",
    );
    let echo = |kib: usize| format!("echo {} | wc -c", "x".repeat(kib << 10));
    assert_has(
        &bot.bash(&echo(120)).await,
        "[refused] `command` is past the limit",
    );
    assert_eq!(bot.bash(&echo(119)).await, "121857\n");
}
