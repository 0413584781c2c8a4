//! The `upstreams` of a grant: the services that a command reaches through the credential proxy.

use indexmap::IndexMap;
use reqwest::header::{HeaderName, HeaderValue};
use schemars::JsonSchema;
use serde::Deserialize;

use super::grants::is_word;
use crate::clients;
use crate::clients::shared_client;
use crate::exec::proxy::{Route, Upstream};
use crate::source::{HttpUrl, Node, Problems, Secret};
use crate::tools::http::TIMEOUT;
use crate::tools::http::request::authorization;

/// A web service whose credential commands use and never see.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct UpstreamSettings {
    url: HttpUrl,
    /// The only requests that are passed on, such as `GET /_cat/indices`.
    allow: Vec<Route>,
    /// Sent as `Authorization: Bearer`.
    token: Option<Secret>,
    /// For basic authentication, with `password`.
    user: Option<String>,
    password: Option<Secret>,
    /// Added to each request.
    #[serde(default)]
    headers: IndexMap<String, Secret>,
}

impl UpstreamSettings {
    /// `section` is the `upstreams` mapping.
    pub fn compile(&self, name: &str, section: &Node, problems: &mut Problems) -> Upstream {
        self.check(name, section, problems);
        let node = section.at(name);
        let headers = self.headers.iter();
        let mut headers: Vec<(String, String)> = headers
            .map(|(name, value)| (name.clone(), value.expose().to_owned()))
            .collect();
        let credential = authorization(&self.token, &self.user, &self.password, node, problems);
        headers.extend(credential.map(|value| ("Authorization".to_owned(), value)));
        for (name, value) in &headers {
            if HeaderName::try_from(name).is_err() || HeaderValue::try_from(value).is_err() {
                let problem = node.at("headers").error(format!("`{name}` cannot be sent"));
                problems.push(problem.help("a header is one line, and its name one word"));
            }
        }
        Upstream {
            url: self.url.as_str().to_owned(),
            allow: self.allow.clone(),
            secrets: self.secrets(&headers, node),
            headers,
        }
    }

    fn check(&self, name: &str, section: &Node, problems: &mut Problems) {
        if !is_word(name, "_-") || !name.starts_with(char::is_alphabetic) {
            let problem = section.key_error(name, format!("`{name}` cannot name an upstream"));
            problems
                .push(problem.help("use letters, digits, `_` and `-`, and begin with a letter"));
        }
        let node = section.at(name);
        let is_bare = |url: url::Url| {
            !url.authority().contains('@') && url.query().is_none() && url.fragment().is_none()
        };
        if url::Url::parse(self.url.as_str()).is_ok_and(|url| !is_bare(url)) {
            let problem = node
                .at("url")
                .error("this address holds a login or a query");
            problems.push(problem.help("use `token`, `user` and `password`, or `headers`"));
        }
        if self.allow.is_empty() {
            let problem = node.at("allow").error("this upstream allows nothing");
            problems.push(problem.help("list its routes, such as `GET /api/**`"));
        }
    }

    /// The credential as it is sent and as it was given, and each variable's value in a header.
    fn secrets(&self, headers: &[(String, String)], node: &Node) -> Vec<String> {
        let sent = headers.iter();
        let sent = sent.filter(|(name, _)| name.eq_ignore_ascii_case("authorization"));
        let sent = sent.filter_map(|(_, value)| value.rsplit(' ').next());
        let password = self.password.iter().map(Secret::expose);
        let written = node.get("headers").into_iter().flat_map(Node::entries);
        let variables = written.filter_map(|(_, value)| value.without_variables(|_| String::new()));
        let variables = variables.flat_map(|(_, values)| values);
        sent.chain(password)
            .map(str::to_owned)
            .chain(variables)
            .collect()
    }
}

/// Tries the first `GET` route that names one path, or else only connects.
pub async fn probe(name: &str, upstream: &Upstream) -> Result<(), String> {
    let path = upstream.allow.iter().find_map(Route::plain_get);
    let url = upstream.url.clone() + path.as_deref().unwrap_or_default();
    let http = shared_client().await.map_err(|cause| cause.to_string())?;
    let mut request = http.get(url).timeout(TIMEOUT);
    for (name, value) in upstream.headers.iter().filter(|_| path.is_some()) {
        request = request.header(name, value);
    }
    let answer = request.send().await.map_err(|error| {
        let cause = clients::cause(error);
        format!("the upstream `{name}` did not answer ({cause}): check its `url`")
    })?;
    match (path, answer.status().as_u16()) {
        (Some(path), status @ (401 | 403)) => Err(format!(
            "the upstream `{name}` answers GET {path} with {status}: check its credential"
        )),
        _ => Ok(()),
    }
}
