//! Who gets a page: the host that they named, their session, and what their browser may do with it.

use std::sync::Arc;

use axum::extract::{FromRequestParts, RawQuery, Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use url::{Host, Url};

use super::passes::{self, Right};
use super::{Admin, Answered, Fields, Operator, Refusal, html};
use crate::protocol::digest;
use crate::store::Ledger;

const COOKIE: &str = "ishu_session";

pub struct Session {
    pub operator: Operator,
    token: String,
}

impl Session {
    /// Another site can make a browser send the cookie, but cannot learn this.
    pub fn form_token(&self) -> String {
        digest(["form", &self.token])
    }

    pub fn check_form(&self, headers: &HeaderMap, form: &Fields) -> Result<(), Refusal> {
        let site = headers.get("sec-fetch-site");
        let is_own = site.is_none_or(|site| site == "same-origin")
            && digest([form.text("token")]) == digest([self.form_token()]);
        let advice = "This form did not come from the admin page. Reload that, and try again.";
        is_own.ok_or_else(|| Refusal::forbidden(advice))
    }

    pub async fn end(self, admin: &Admin) -> Answered {
        let end = move |ledger: &mut Ledger<'_>| passes::take(ledger, &self.token);
        admin.engine.transact(end).await?;
        Ok(to_admin(format!("{COOKIE}=; Path=/admin; Max-Age=0")))
    }
}

impl FromRequestParts<Arc<Admin>> for Session {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, admin: &Arc<Admin>) -> Result<Self, Refusal> {
        let lines = parts.headers.get_all(header::COOKIE).into_iter();
        let lines: Vec<_> = lines
            .map(|it| String::from_utf8_lossy(it.as_bytes()))
            .collect();
        let cookies = lines.iter().flat_map(|line| line.split(';'));
        for (name, token) in cookies.filter_map(|cookie| cookie.trim().split_once('=')) {
            if name == COOKIE
                && let Some(Right::Session(operator)) =
                    passes::right_of(admin.engine.store(), token)?
            {
                let token = token.to_owned();
                return Ok(Self { operator, token });
            }
        }
        Err(signed_out("You are signed out."))
    }
}

pub async fn sign_in(
    State(admin): State<Arc<Admin>>,
    method: Method,
    headers: HeaderMap,
    RawQuery(query): RawQuery,
) -> Answered {
    let spent = || signed_out("This link has been used, or has expired.");
    let token = Fields::of(query).text("token").to_owned();
    // A guess must not cost a commit.
    let Some(Right::SignIn(_)) = passes::right_of(admin.engine.store(), &token)? else {
        return Err(spent());
    };
    if method == Method::HEAD {
        return Ok(StatusCode::OK.into_response());
    }
    let web = admin.engine.setup().web.clone();
    let lasts = web.sessions.0;
    let exchange = move |ledger: &mut Ledger<'_>| match passes::take(ledger, &token)? {
        Some(Right::SignIn(who)) => passes::issue(ledger, Right::Session(who), lasts).map(Some),
        _ => Ok(None),
    };
    let session = admin.engine.transact(exchange).await?.ok_or_else(spent)?;
    let is_https = |url: &Url| url.scheme() == "https" && is_host_of(url, &headers);
    Ok(to_admin(format!(
        "{COOKIE}={session}; Path=/admin; Max-Age={}; HttpOnly; SameSite=Lax{}",
        lasts.as_secs(),
        if web.url().is_some_and(is_https) {
            "; Secure"
        } else {
            ""
        },
    )))
}

/// A page elsewhere can point a name of its own at this listener. It cannot do so with an address.
pub async fn protect(State(admin): State<Arc<Admin>>, request: Request, next: Next) -> Response {
    let (headers, setup) = (request.headers(), admin.engine.setup());
    let is_direct = match named_host(headers) {
        Some(Host::Domain(name)) => name == "localhost",
        address => address.is_some(),
    };
    let mut response = match is_direct || setup.web.url().is_some_and(|it| is_host_of(it, headers))
    {
        true => next.run(request).await,
        false => Refusal::forbidden("Ishu does not answer to this host name. Set `web.url` to it.")
            .into_response(),
    };
    let policy = html::content_policy() + "; frame-ancestors 'none'";
    for (name, value) in [
        ("content-security-policy", &*policy),
        ("cache-control", "no-store"),
        ("referrer-policy", "no-referrer"),
        ("x-content-type-options", "nosniff"),
        ("x-robots-tag", "noindex"),
    ] {
        let value = HeaderValue::from_str(value).expect("these are ASCII");
        response.headers_mut().insert(name, value);
    }
    response
}

fn named_host(headers: &HeaderMap) -> Option<Host> {
    let authority: axum::http::uri::Authority =
        headers.get(header::HOST)?.as_bytes().try_into().ok()?;
    Host::parse(authority.host()).ok()
}

fn is_host_of(url: &Url, headers: &HeaderMap) -> bool {
    url.host().map(|host| host.to_owned()) == named_host(headers)
}

fn to_admin(cookie: String) -> Response {
    ([(header::SET_COOKIE, cookie)], Redirect::to("/admin")).into_response()
}

fn signed_out(why: &str) -> Refusal {
    let text = format!("{why} To sign in, run `ishu admin link` where Ishu runs.");
    Refusal(StatusCode::UNAUTHORIZED, text)
}
