//! Ishu's web pages: `/admin` for its operators, and `/traces` for whoever was given a link.
//!
//! They are drawn on the server and hold no script. The two things that they can do, settling an
//! approval and running a job, are sent to the engine as the terminal would send them.

mod actions;
mod guard;
mod html;
mod operations;
mod passes;
mod traces;
mod work;

use std::collections::HashMap;
use std::sync::Arc;

use axum::extract::{Path, RawQuery, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Router, middleware};
use parking_lot::Mutex;
use serde_json::{Value, json};

pub use passes::{Operator, Passes, sign_in_path};
pub use traces::Form;

use crate::config::Snapshot;
use crate::engine::Engine;
use crate::protocol::Health;
use crate::store::{Store, StoreError};
use crate::surfaces::terminal::Terminal;
use guard::Session;

type Source<Value> = Box<dyn Fn() -> Value + Send + Sync>;

pub struct Admin {
    pub engine: Arc<Engine>,
    pub terminal: Arc<Terminal>,
    pub snapshot: Source<Arc<Snapshot>>,
    pub health: Source<Vec<Health>>,
    /// What came of a session's last action, until its next page has shown it.
    pub notices: Mutex<HashMap<String, Value>>,
}

/// A query, or a posted form.
struct Fields(HashMap<String, String>);

/// What a page is drawn from.
struct Visit<'a> {
    admin: &'a Admin,
    store: &'a Store,
    operator: &'a Operator,
    query: &'a Fields,
}

/// A page that says why there is no other.
pub struct Refusal(StatusCode, String);

type Drawn = Result<Value, Refusal>;
type Answered = Result<Response, Refusal>;

pub fn routes(admin: Admin) -> Router {
    let admin = Arc::new(admin);
    Router::new()
        .route("/admin", get(page))
        .route("/admin/", get(page))
        .route("/admin/sign-in", get(guard::sign_in))
        .route("/admin/{*name}", get(page).post(actions::act))
        .route("/traces/{token}", get(traces::linked))
        .route_layer(middleware::from_fn_with_state(
            admin.clone(),
            guard::protect,
        ))
        .with_state(admin)
}

async fn page(
    State(admin): State<Arc<Admin>>,
    session: Session,
    name: Option<Path<String>>,
    RawQuery(query): RawQuery,
) -> Answered {
    let name = name.map_or("overview".to_owned(), |Path(name)| name);
    off_the_runtime(move || draw(&admin, &session, &name, &Fields::of(query))).await
}

fn draw(admin: &Admin, session: &Session, name: &str, query: &Fields) -> Answered {
    let visit = Visit {
        admin,
        store: admin.engine.store(),
        operator: &session.operator,
        query,
    };
    let page = match name {
        "overview" => visit.overview()?,
        "threads" => visit.threads()?,
        "trace" => {
            let trace = visit.trace()?;
            match Form::asked_for(query)? {
                Some(form) => return traces::download(&trace, form),
                None => traces::values(&trace, Some(&traces::address(query.text("id")))),
            }
        }
        "approvals" => visit.approvals()?,
        "audit" => visit.audit()?,
        "feedback" => visit.feedback()?,
        "jobs" => visit.jobs()?,
        "alerts" => visit.alerts()?,
        "config" => visit.config()?,
        "tools" => visit.tools()?,
        "spend" => visit.spend()?,
        _ => return Err(Refusal::missing("There is no such page.")),
    };
    let frame = json!({
        "name": name,
        "commit": admin.engine.setup().commit,
        "paused": visit.store.pause()?,
        "form_token": session.form_token(),
        "notice": admin.notices.lock().remove(&session.form_token()),
    });
    html::page(name, &json!({"admin": frame, "page": page}))
}

/// A long thread takes a while to read and draw, and turns must not wait for that.
async fn off_the_runtime(work: impl FnOnce() -> Answered + Send + 'static) -> Answered {
    let done = tokio::task::spawn_blocking(work).await;
    done.map_err(Refusal::fault)?
}

impl Fields {
    fn of(encoded: Option<String>) -> Self {
        let encoded = encoded.unwrap_or_default();
        let pairs = url::form_urlencoded::parse(encoded.as_bytes());
        Self(pairs.into_owned().collect())
    }

    fn text(&self, name: &str) -> &str {
        self.0.get(name).map_or("", |text| text.trim())
    }

    /// Nothing for a field that is missing or empty.
    fn parsed<Parsed: std::str::FromStr>(&self, name: &str) -> Result<Option<Parsed>, Refusal> {
        let text = Some(self.text(name)).filter(|text| !text.is_empty());
        let unreadable = format!("The value of “{name}” cannot be read.");
        let parsed = text.map(str::parse).transpose();
        parsed.map_err(|_| Refusal(StatusCode::BAD_REQUEST, unreadable))
    }
}

impl Refusal {
    fn missing(text: &str) -> Self {
        Self(StatusCode::NOT_FOUND, text.to_owned())
    }

    fn forbidden(text: &str) -> Self {
        Self(StatusCode::FORBIDDEN, text.to_owned())
    }

    /// The cause is for the log, since the visitor may be anyone.
    fn fault(cause: impl std::fmt::Display) -> Self {
        tracing::error!("cannot draw a page: {cause:#}");
        let text = "Ishu could not draw this page. Its log says why.";
        Self(StatusCode::INTERNAL_SERVER_ERROR, text.to_owned())
    }
}

impl From<StoreError> for Refusal {
    fn from(error: StoreError) -> Self {
        Self::fault(error)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let Self(status, text) = self;
        let page = json!({"title": status.canonical_reason(), "text": text});
        match html::page("refusal", &json!({"admin": null, "page": page})) {
            Ok(page) => (status, page).into_response(),
            Err(_) => (status, text).into_response(),
        }
    }
}
