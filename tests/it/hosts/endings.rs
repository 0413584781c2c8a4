//! A remote command ends when it should, or its result says that it may not have.

use std::fs;

use serde_json::json;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;

use super::Site;
use crate::support::caller::until;

/// Leaves the session, ignores polite signals, notes its id, and writes late.
const SLEEP_THEN_WRITE: &str =
    "cd; setsid sh -c 'trap \"\" TERM HUP; echo $$ > new; mv new pid; sleep 40; touch late' &
    sleep 40; touch late";

impl Site {
    async fn begun(&self) {
        until("the command starts", || self.one.path("pid").exists()).await;
    }

    fn is_running(&self) -> bool {
        let pid = fs::read_to_string(self.one.path("pid")).unwrap();
        let stat = fs::read_to_string(format!("/proc/{}/stat", pid.trim()));
        stat.is_ok_and(|stat| !stat.contains(") Z "))
    }

    fn assert_ended(&self) {
        assert!(!self.is_running());
        assert!(!self.one.path("late").exists());
    }

    /// Puts a relay before `web`, which the test can silence or cut.
    async fn relay(&mut self, more: &str) -> watch::Sender<Link> {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (front, back) = (listener.local_addr().unwrap().port(), self.one.port);
        let entry = self.one.entry("web", more);
        self.switch_to(&entry.replace(&format!("port: {back}"), &format!("port: {front}")));
        let (control, mut link) = watch::channel(Link::Up);
        tokio::spawn(async move {
            let (mut client, _) = listener.accept().await.unwrap();
            let mut server = TcpStream::connect(("127.0.0.1", back)).await.unwrap();
            tokio::select! {
                _ = tokio::io::copy_bidirectional(&mut client, &mut server) => {}
                _ = link.wait_for(|link| *link != Link::Up) => {}
            }
            let _ = link.wait_for(|link| *link == Link::Cut).await;
        });
        control
    }
}

#[derive(PartialEq)]
enum Link {
    Up,
    Silent,
    Cut,
}

#[tokio::test]
async fn sleep_then_write_under_a_shorter_timeout_never_writes() {
    let site = Site::start().await;
    assert_eq!(site.exec("web", "true").await, "");
    let arguments = json!({"hosts": ["web"], "command": SLEEP_THEN_WRITE, "timeout_seconds": 2});
    let result = site.bot.call("host_exec", arguments).await;
    assert_eq!(
        result,
        "[failed] web: ran past its timeout of 2s, and was ended"
    );
    site.assert_ended();
    assert_eq!(site.exec("web", "echo again").await, "again\n");
}

#[tokio::test]
async fn stop_ends_the_remote_command() {
    let site = Site::start().await;
    let stop = async {
        site.begun().await;
        site.bot.context.stop.cancel();
    };
    let (result, ()) = tokio::join!(site.exec("web", SLEEP_THEN_WRITE), stop);
    assert_eq!(result, "[failed] web: stopped, and was ended");
    site.assert_ended();
    assert_eq!(
        site.exec("db", "true").await,
        "[failed] db: not run: stopped"
    );
}

/// The host cannot tell this from Ishu being killed.
#[tokio::test]
async fn a_dropped_call_ends_the_remote_command() {
    let site = Site::start().await;
    tokio::select! {
        result = site.exec("web", SLEEP_THEN_WRITE) => panic!("{result}"),
        () = site.begun() => {}
    }
    until("it is gone", || !site.is_running()).await;
    site.assert_ended();
}

#[tokio::test]
async fn a_lost_connection_is_an_unknown_outcome_and_the_host_ends_the_command() {
    let mut site = Site::start().await;
    let link = site.relay("").await;
    let cut = async {
        site.begun().await;
        link.send_replace(Link::Cut);
    };
    let (result, ()) = tokio::join!(site.exec("web", SLEEP_THEN_WRITE), cut);
    assert!(
        result.starts_with("[unknown] web: outcome unknown: the connection was lost"),
        "{result}"
    );
    until("it is gone", || !site.is_running()).await;
    site.assert_ended();
}

#[tokio::test]
async fn an_end_that_cannot_be_confirmed_is_reported_so() {
    let mut site = Site::start().await;
    let link = site.relay("timeout: 3s").await;
    assert_eq!(site.exec("web", "true").await, "");
    let silence = async {
        site.begun().await;
        link.send_replace(Link::Silent);
    };
    let (result, ()) = tokio::join!(site.exec("web", SLEEP_THEN_WRITE), silence);
    assert!(
        result.starts_with("[unknown]") && result.ends_with("may still be running"),
        "{result}"
    );
    // The host's own timer has done it all the same.
    site.assert_ended();
}

#[tokio::test]
async fn what_a_finished_command_left_in_the_background_runs_on() {
    let site = Site::start().await;
    let command = "cd; (for i in $(seq 300); do [ -e go ] && touch ran && break; sleep 0.1; done) & echo started";
    assert_eq!(site.exec("web", command).await, "started\n");
    fs::write(site.one.path("go"), "").unwrap();
    until("it runs", || site.one.path("ran").exists()).await;
}

#[tokio::test]
async fn what_goes_on_printing_in_the_background_does_not_hold_the_call() {
    let site = Site::start().await;
    let command =
        "cd; (for i in $(seq 600); do echo tick; sleep 0.1; done; touch ended) & echo started";
    assert!(site.exec("web", command).await.contains("started\n"));
    assert!(!site.one.path("ended").exists());
}
