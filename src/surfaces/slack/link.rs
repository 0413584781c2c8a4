//! Stays signed in to whichever app the live config names, with exactly one socket in Socket Mode.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::{CancellationToken, DropGuard};
use tokio_util::task::TaskTracker;

use super::socket::{Connection, Notice, greeting};
use super::{Home, NAME, Slack, SlackSettings};
use crate::clients::slack::{SlackClient, SlackError, Socket};
use crate::engine::Engine;
use crate::metrics::SLACK_CONNECTS;
use crate::protocol::Health;

const FIRST_WAIT: Duration = Duration::from_millis(250);
const LONGEST_WAIT: Duration = Duration::from_secs(20);
/// A refused token is seldom mended without a restart, but an app can be installed again.
const BAD_TOKEN_WAIT: Duration = Duration::from_secs(300);
/// A connection that lasted this long was sound, so the next one is opened at once.
const SOUND_AFTER: Duration = Duration::from_secs(10);

pub struct Link {
    pub engine: Arc<Engine>,
    pub http: reqwest::Client,
    pub settings: watch::Receiver<Option<Arc<SlackSettings>>>,
    /// Nothing while Slack is not configured.
    pub health: watch::Sender<Option<Health>>,
    /// Nothing until it has first signed in.
    pub session: watch::Sender<Option<Arc<Slack>>>,
    pub home: Home,
}

impl Link {
    /// Returns once `closing` has fired and every socket is closed.
    pub async fn run(self, closing: CancellationToken) {
        let sockets = TaskTracker::new();
        let mut watched = self.settings.clone();
        while !closing.is_cancelled() {
            let settings = watched.borrow_and_update().clone();
            let is_another_app = |next: &Option<Arc<SlackSettings>>| match (&settings, next) {
                (Some(this), Some(next)) => !this.is_same_app(next),
                (this, next) => this.is_some() != next.is_some(),
            };
            let connecting = Health::of(NAME, Err("connecting".to_owned()));
            self.health
                .send_replace(settings.as_ref().map(|_| connecting));
            let connect_if_configured = async {
                match &settings {
                    Some(settings) => self.stay_connected(settings, &sockets).await,
                    None => std::future::pending().await,
                }
            };
            tokio::select! {
                () = closing.cancelled() => {}
                Ok(_) = watched.wait_for(is_another_app) => {}
                () = connect_if_configured => {}
            }
        }
        sockets.close();
        sockets.wait().await;
    }

    async fn stay_connected(&self, settings: &Arc<SlackSettings>, sockets: &TaskTracker) {
        let mut failures = 0;
        let slack = loop {
            match self.sign_in(settings).await {
                Ok(slack) => break slack,
                Err(error) => self.back_off(&error, "bot_token", &mut failures).await,
            }
        };
        let Some(app) = settings.app_client(&self.http) else {
            let back = Timestamp::now();
            let ready = Health::of(NAME, Ok("takes events at /slack/events".to_owned()));
            self.health.send_replace(Some(ready));
            slack.catch_up(self.engine.clone(), back).await;
            return std::future::pending().await;
        };
        // Dropping this retires the socket that it stands for.
        let mut open: Option<DropGuard> = None;
        let mut may_have_missed = true;
        loop {
            // A live message would move its thread's mark past missed ones.
            let back = Timestamp::now();
            let (socket, counted) = match connect(&app, slack.settings().timeout.0).await {
                Ok(connected) => connected,
                // The old socket serves for as long as it lasts, which may not be until the next.
                Err(error) => {
                    may_have_missed = true;
                    self.back_off(&error, "app_token", &mut failures).await;
                    continue;
                }
            };
            self.report_connected(counted, 1 + u64::from(open.is_some()));
            let (notices, mut noticed) = mpsc::unbounded_channel();
            let connection = Connection {
                slack: slack.clone(),
                engine: self.engine.clone(),
                notices,
                retire: CancellationToken::new(),
            };
            open = Some(connection.retire.clone().drop_guard());
            if std::mem::take(&mut may_have_missed) {
                tokio::spawn(slack.clone().catch_up(self.engine.clone(), back));
            }
            sockets.spawn(connection.serve(socket));
            let since = Instant::now();
            let notice = noticed.recv().await;
            if since.elapsed() > SOUND_AFTER || matches!(notice, Some(Notice::Refresh)) {
                failures = 0;
            }
            if let Some(Notice::Lost(cause)) = notice {
                (open, may_have_missed) = (None, true);
                self.back_off(&SlackError::Unknown(cause), "app_token", &mut failures)
                    .await;
            }
        }
    }

    async fn sign_in(&self, settings: &Arc<SlackSettings>) -> Result<Arc<Slack>, SlackError> {
        let slack = Arc::new(Slack {
            engine: Arc::downgrade(&self.engine),
            home: Some(self.home.clone()),
            ..Slack::sign_in(&self.http, settings, self.settings.clone()).await?
        });
        // Before any turn is taken up again and shows progress of its own.
        let left_over = slack.left_over_previews();
        let attached = self.engine.attach(NAME, slack.clone()).await;
        attached.map_err(|error| SlackError::Unknown(error.to_string()))?;
        self.session.send_replace(Some(slack.clone()));
        for preview in left_over {
            tokio::spawn(slack.clone().clear_away(preview));
        }
        Ok(slack)
    }

    fn report_connected(&self, counted: u64, expected: u64) {
        tracing::info!("connected to Slack");
        let mut detail = "connected".to_owned();
        SLACK_CONNECTS.count([if counted > expected { "yes" } else { "no" }]);
        if counted > expected {
            detail = format!(
                "Slack counts {counted} connections for this app and shares events among them; \
                 stop any other copy of Ishu that has these tokens"
            );
            tracing::warn!("{detail}");
        }
        self.health.send_replace(Some(Health::of(NAME, Ok(detail))));
    }

    async fn back_off(&self, error: &SlackError, token: &str, failures: &mut u32) {
        let doubled = FIRST_WAIT
            .saturating_mul(2_u32.saturating_pow(*failures))
            .min(LONGEST_WAIT);
        let (wait, cause) = match error {
            error if error.is_bad_token() => {
                (BAD_TOKEN_WAIT, format!("{error}; check `slack.{token}`"))
            }
            SlackError::Later(asked, _) => (doubled.max(*asked), error.to_string()),
            _ => (doubled, error.to_string()),
        };
        tracing::warn!("{cause}; connecting again in {wait:?}");
        self.health.send_replace(Some(Health::of(NAME, Err(cause))));
        *failures += 1;
        sleep(wait).await;
    }
}

async fn connect(app: &SlackClient, patience: Duration) -> Result<(Socket, u64), SlackError> {
    let connect = async {
        let mut socket = app.open_socket().await?;
        let counted = greeting(&mut socket).await.map_err(SlackError::Unknown)?;
        Ok((socket, counted))
    };
    let silence = SlackError::Unknown("Slack sent no greeting".to_owned());
    timeout(patience, connect).await.unwrap_or(Err(silence))
}
