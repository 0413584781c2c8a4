//! A scripted HTTP server on loopback that remembers what it was sent.

use std::sync::Arc;

use axum::Router;
use axum::extract::Request;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::serve::ListenerExt;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::task::JoinHandle;

pub struct WebServer {
    pub url: String,
    pub port: u16,
    seen: Arc<Mutex<Vec<Seen>>>,
    task: JoinHandle<()>,
}

#[derive(Clone, Debug)]
pub struct Seen {
    pub method: String,
    /// The path and the query, as sent.
    pub target: String,
    pub headers: HeaderMap,
    pub body: String,
    /// How many requests came before it.
    pub number: usize,
}

impl WebServer {
    pub async fn start(script: impl Fn(&Seen) -> Response + Send + Sync + 'static) -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let port = listener.local_addr().unwrap().port();
        let listener = listener.tap_io(|socket| drop(socket.set_nodelay(true)));
        let (seen, script) = (Arc::<Mutex<Vec<Seen>>>::default(), Arc::new(script));
        let all = seen.clone();
        let routes = Router::new().fallback(async move |request: Request| {
            let (head, body) = request.into_parts();
            let body = axum::body::to_bytes(body, 8 << 20).await.unwrap();
            let seen = Seen {
                method: head.method.to_string(),
                target: head.uri.to_string(),
                headers: head.headers,
                body: String::from_utf8(body.into()).unwrap(),
                number: all.lock().len(),
            };
            all.lock().push(seen.clone());
            script(&seen)
        });
        Self {
            url: format!("http://127.0.0.1:{port}"),
            port,
            seen,
            task: tokio::spawn(async { axum::serve(listener, routes).await.unwrap() }),
        }
    }

    pub fn seen(&self) -> Vec<Seen> {
        self.seen.lock().clone()
    }

    pub fn last(&self) -> Seen {
        self.seen.lock().last().expect("nothing was sent").clone()
    }
}

impl Drop for WebServer {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl Seen {
    pub fn path(&self) -> &str {
        self.target.split('?').next().unwrap()
    }

    pub fn query(&self, name: &str) -> Option<String> {
        let mut pairs = url::form_urlencoded::parse(self.target.split_once('?')?.1.as_bytes());
        pairs
            .find(|(key, _)| key == name)
            .map(|it| it.1.into_owned())
    }

    /// Empty when it is absent.
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |it| it.to_str().unwrap())
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }
}

pub fn data(status: u16, body: Value) -> Response {
    (StatusCode::from_u16(status).unwrap(), axum::Json(body)).into_response()
}

pub fn text(status: u16, headers: &[(&'static str, &str)], body: impl Into<Vec<u8>>) -> Response {
    let builder = Response::builder().status(status);
    let builder = headers
        .iter()
        .fold(builder, |it, (name, value)| it.header(*name, *value));
    builder.body(body.into().into()).unwrap()
}
