//! How Ishu proves itself to the config's remote, and whom it trusts there.
//!
//! All of it comes from variables, since the repository cannot vouch for itself.

use std::path::Path;

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use git2::{
    CertificateCheckStatus, Cred, CredentialType, Error, ErrorClass, ErrorCode, RemoteCallbacks,
};

use crate::clients::github::{Credential, GithubClient, RepositoryClient, RepositoryName};
use crate::exec::ssh::HostKey;
use crate::protocol::digest;
use crate::source::{HttpUrl, Secret, Variables};

pub const SIGNERS: &str = "ISHU_GIT_SIGNERS";

#[derive(Clone, Default)]
pub struct Access {
    token: Option<Secret>,
    /// The key, or its path.
    ssh_key: Option<Secret>,
    /// As `ssh-keygen -l` prints them. With none, `known_hosts` decides.
    host_keys: Vec<String>,
    /// Public keys. With any, only a commit that one of them has signed goes live.
    pub(super) signers: Option<String>,
    /// The remote's API, if it is on GitHub and there is a credential for it.
    pub github: Option<RepositoryClient>,
    /// Stands for what `github` was made from.
    github_inputs: String,
}

impl Access {
    /// `before` lends its GitHub client, and so its App token, if nothing has changed.
    pub fn read(url: &str, variables: &Variables, before: &Self) -> Result<Self, String> {
        let [token, app, key, api] = ["TOKEN", "APP_ID", "APP_KEY", "API_URL"]
            .map(|name| variables.resolve(&format!("ISHU_GIT_{name}")));
        let (token, app, key, api) = (token?, app?, key?, api?);
        let github_inputs =
            digest([&token, &app, &key, &api].map(|value| value.as_deref().unwrap_or_default()));
        let token: Option<Secret> = token.as_deref().map(Into::into);
        let credential = match (app, key) {
            (Some(id), Some(key)) => {
                let key = key
                    .try_into()
                    .map_err(|cause| format!("ISHU_GIT_APP_KEY: {cause}"))?;
                Some(Credential::App { id, key })
            }
            (None, None) => token.clone().map(Credential::Token),
            _ => return Err("set both ISHU_GIT_APP_ID and ISHU_GIT_APP_KEY".to_owned()),
        };
        let github = match (credential, on_github(url, api.as_deref())) {
            _ if github_inputs == before.github_inputs => before.github.clone(),
            (Some(credential), Some((api, name))) => {
                Some(GithubClient::new(&api, credential).repository(&name))
            }
            (Some(Credential::App { .. }), None) => {
                return Err("for an App away from github.com, set ISHU_GIT_API_URL".to_owned());
            }
            _ => None,
        };
        let pinned = variables.resolve("ISHU_GIT_HOST_KEY")?.unwrap_or_default();
        Ok(Self {
            token,
            ssh_key: variables
                .resolve("ISHU_GIT_SSH_KEY")?
                .as_deref()
                .map(Into::into),
            host_keys: fingerprints(&pinned)?,
            signers: variables.resolve(SIGNERS)?,
            github,
            github_inputs,
        })
    }

    /// With a token that is good for some minutes, which an App has to ask for.
    pub async fn ready(mut self) -> Result<Self, String> {
        if let Some(github) = &self.github {
            self.token = Some(github.token().await.map_err(|error| error.to_string())?);
        }
        Ok(self)
    }

    /// The same for a command that blocks its own runtime meanwhile.
    pub(super) fn ready_blocking(self) -> Result<Self, String> {
        let ask = || {
            let runtime = tokio::runtime::Builder::new_current_thread()
                .enable_all()
                .build();
            runtime
                .map_err(|error| error.to_string())?
                .block_on(self.ready())
        };
        let asked = std::thread::scope(|scope| scope.spawn(ask).join());
        asked.unwrap_or_else(|_| Err("asking for a token crashed".to_owned()))
    }

    /// After a refusal, an App asks for another.
    pub(super) async fn discard_token(&self) {
        if let Some((github, token)) = self.github.as_ref().zip(self.token.as_ref()) {
            github.discard_token(token).await;
        }
    }

    pub(super) fn callbacks(&self) -> RemoteCallbacks<'_> {
        let mut callbacks = RemoteCallbacks::new();
        // libgit2 asks again for as long as it is given an answer.
        let mut is_first = true;
        callbacks.credentials(move |_, user, kinds| {
            let user = user.unwrap_or("git");
            if kinds.contains(CredentialType::USERNAME) {
                return Cred::username(user);
            }
            let refusal = |text| Err(Error::new(ErrorCode::Auth, ErrorClass::Net, text));
            let wants_key = kinds.contains(CredentialType::SSH_KEY);
            match (
                std::mem::take(&mut is_first),
                wants_key,
                &self.ssh_key,
                &self.token,
            ) {
                (true, true, Some(key), _) if key.expose().starts_with("-----BEGIN") => {
                    Cred::ssh_key_from_memory(user, None, key.expose(), None)
                }
                (true, true, Some(path), _) => {
                    Cred::ssh_key(user, None, Path::new(path.expose()), None)
                }
                (true, true, None, _) => Cred::ssh_key_from_agent(user),
                (true, false, _, Some(token)) => {
                    Cred::userpass_plaintext("x-access-token", token.expose())
                }
                (_, true, ..) => {
                    refusal("the remote took no key; set ISHU_GIT_SSH_KEY to one that it knows")
                }
                _ => refusal(
                    "the remote refused access; set ISHU_GIT_TOKEN to a token that it takes",
                ),
            }
        });
        callbacks.certificate_check(|certificate, _| {
            let Some(key) = certificate
                .as_hostkey()
                .filter(|_| !self.host_keys.is_empty())
            else {
                return Ok(CertificateCheckStatus::CertificatePassthrough);
            };
            let hash = key
                .hash_sha256()
                .map(|hash| BASE64_STANDARD_NO_PAD.encode(hash));
            let presented = format!("SHA256:{}", hash.unwrap_or_default());
            if self.host_keys.contains(&presented) {
                return Ok(CertificateCheckStatus::CertificateOk);
            }
            Err(Error::new(
                ErrorCode::Certificate,
                ErrorClass::Ssh,
                "another key",
            ))
        });
        callbacks
    }
}

/// Each line is a public key or a fingerprint.
fn fingerprints(pinned: &str) -> Result<Vec<String>, String> {
    let fingerprint = |line: &str| match line
        .split_whitespace()
        .find(|word| word.starts_with("SHA256:"))
    {
        Some(fingerprint) => Ok(fingerprint.to_owned()),
        None => HostKey::parse(line).map(|key| key.fingerprint()),
    };
    let lines = pinned
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty() && !line.starts_with('#'));
    let all: Result<_, String> = lines.map(fingerprint).collect();
    all.map_err(|cause| format!("ISHU_GIT_HOST_KEY: {cause}"))
}

fn on_github(url: &str, api: Option<&str>) -> Option<(HttpUrl, RepositoryName)> {
    let (host, path) = match url::Url::parse(url).ok().filter(url::Url::has_host) {
        Some(url) => (url.host_str()?.to_owned(), url.path().to_owned()),
        None => {
            let (host, path) = url.split_once(':')?;
            (host.rsplit('@').next()?.to_owned(), path.to_owned())
        }
    };
    let api = api.or((host == "github.com").then_some("https://api.github.com"))?;
    Some((
        HttpUrl::fixed(api),
        path.trim_matches('/').to_owned().try_into().ok()?,
    ))
}

#[cfg(test)]
mod tests {
    use super::on_github;

    #[test]
    fn a_remote_is_on_github_by_its_host_or_by_a_named_api() {
        for url in [
            "https://github.com/Acme/ops",
            "git@github.com:acme/ops.git",
            "ssh://git@github.com/acme/ops.git/",
        ] {
            let (api, name) = on_github(url, None).unwrap();
            assert_eq!(
                (api.as_str(), name.as_str()),
                ("https://api.github.com", "acme/ops")
            );
        }
        assert!(on_github("https://github.com.example.com/acme/ops", None).is_none());
        assert!(
            on_github(
                "https://git.example.com/acme/ops",
                Some("https://git.example.com/api/v3")
            )
            .is_some()
        );
    }
}
