//! What every fetch and push shares.

use std::cell::Cell;
use std::path::Path;
use std::rc::Rc;
use std::sync::Once;

use git2::{
    AutotagOption, Cred, Error, ErrorClass, ErrorCode, FetchOptions, ProxyOptions, PushOptions,
    Remote, RemoteCallbacks, RemoteRedirect,
};

use crate::source::Secret;

/// Obeys the proxy variables.
pub fn proxy() -> ProxyOptions<'static> {
    limit_waits();
    let mut proxy = ProxyOptions::new();
    proxy.auto();
    proxy
}

/// It follows no redirect to another host, which would be given the credential too.
pub fn fetch_options(callbacks: RemoteCallbacks<'_>) -> FetchOptions<'_> {
    let mut options = FetchOptions::new();
    options
        .download_tags(AutotagOption::None)
        .update_fetchhead(false)
        .follow_redirects(RemoteRedirect::None)
        .proxy_options(proxy())
        .remote_callbacks(callbacks);
    options
}

/// Gives the remote's reason if it refuses. An error leaves it open whether the branch has moved.
pub fn push(
    mut remote: Remote<'_>,
    refspec: &str,
    mut callbacks: RemoteCallbacks<'_>,
) -> Result<Option<String>, Error> {
    let refusal = Rc::new(Cell::new(None));
    let noted = refusal.clone();
    callbacks.push_update_reference(move |_, cause| {
        noted.set(cause.map(str::to_owned));
        Ok(())
    });
    let mut options = PushOptions::new();
    options
        .follow_redirects(RemoteRedirect::None)
        .proxy_options(proxy())
        .remote_callbacks(callbacks);
    remote.push(&[refspec], Some(&mut options))?;
    Ok(refusal.take())
}

/// Gives a token from memory, so that it is in no address or file. If it is refused, the error's
/// code is `Auth`.
pub fn with_token(token: &Secret) -> RemoteCallbacks<'_> {
    let mut callbacks = RemoteCallbacks::new();
    // libgit2 asks again for as long as it is given an answer.
    let mut unused = Some(token);
    callbacks.credentials(move |_, _, _| match unused.take() {
        Some(token) => Cred::userpass_plaintext("x-access-token", token.expose()),
        None => Err(Error::new(
            ErrorCode::Auth,
            ErrorClass::Http,
            "the token was refused",
        )),
    });
    callbacks
}

/// Each fetch that brings something adds one, and nothing merges them.
pub fn packs(clone: &Path) -> usize {
    let files = std::fs::read_dir(clone.join("objects/pack"));
    // A pack comes with its index.
    files.map_or(0, Iterator::count) / 2
}

/// Without these, a remote that accepts the connection and says nothing is waited on for ever.
#[expect(unsafe_code)]
fn limit_waits() {
    static ONCE: Once = Once::new();
    // SAFETY: these set globals that only transfers read, and each passes through here first.
    ONCE.call_once(|| unsafe {
        let _ = git2::opts::set_server_connect_timeout_in_milliseconds(10_000);
        let _ = git2::opts::set_server_timeout_in_milliseconds(30_000);
    });
}
