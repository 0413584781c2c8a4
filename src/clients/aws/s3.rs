//! Objects in a bucket, addressed by path, which every S3-compatible service takes.

use std::fs::File;
use std::io::{Read, Seek, Write};
use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use digest_io::IoWrapper;
use jiff::Timestamp;
use reqwest::header::{CONTENT_LENGTH, LOCATION};
use reqwest::{Method, Response};
use sha2::{Digest, Sha256};

use super::{
    Client, REQUEST_TIMEOUT, Session, Unanswered, pauses, refusal, signing, text_of, xml_element,
};
use crate::clients::{cause, percent_encoded};

/// The most that one `PUT` may carry.
const MOST_GIB: u64 = 5;
const MOST_PAGES: usize = 100;
const LONGEST_TRANSFER: Duration = Duration::from_hours(1);

pub struct Bucket {
    pub client: Client,
    pub http: reqwest::Client,
    pub name: String,
}

struct Upload {
    file: File,
    length: u64,
    hash: String,
}

impl Bucket {
    pub async fn put(&self, key: &str, file: File) -> anyhow::Result<()> {
        if file.metadata()?.len() > MOST_GIB << 30 {
            bail!("it is past the limit of {MOST_GIB} GiB for a bucket; use a folder");
        }
        let upload = tokio::task::spawn_blocking(|| Upload::of(file)).await??;
        let sent = self.send(Method::PUT, key, &[], Some(&upload)).await;
        sent.map(drop)
    }

    pub async fn get(&self, key: &str, file: &mut File) -> anyhow::Result<()> {
        let mut answer = self.send(Method::GET, key, &[], None).await?;
        // Some services hand out files from another host, which gets no credential.
        if let Some(location) = answer.headers().get(LOCATION) {
            let request = self.http.get(answer.url().join(location.to_str()?)?);
            let elsewhere = request.timeout(LONGEST_TRANSFER).send().await;
            answer = elsewhere.map_err(|error| anyhow!(cause(error)))?;
        }
        if !answer.status().is_success() {
            bail!("it answered {}", answer.status());
        }
        while let Some(piece) = answer.chunk().await.map_err(|it| anyhow!(cause(it)))? {
            file.write_all(&piece)?;
            if file.stream_position()? > MOST_GIB << 30 {
                bail!("it is past the limit of {MOST_GIB} GiB for a backup in a bucket");
            }
        }
        Ok(file.rewind()?)
    }

    pub async fn delete(&self, key: &str) -> anyhow::Result<()> {
        self.send(Method::DELETE, key, &[], None).await.map(drop)
    }

    /// What follows the last `/` in each key that has this prefix. It looks in no deeper folder.
    pub async fn names(&self, prefix: &str) -> anyhow::Result<Vec<String>> {
        let (mut names, mut page) = (Vec::new(), String::new());
        for _ in 0..MOST_PAGES {
            let token = xml_element(&page, "NextContinuationToken");
            let mut query = Vec::from_iter(token.map(|token| ("continuation-token", token)));
            query.extend([("delimiter", "/"), ("list-type", "2"), ("prefix", prefix)]);
            page = text_of(self.send(Method::GET, "", &query, None).await?).await?;
            let more = xml_element(&page, "IsTruncated").context("its answer is not a listing")?;
            let keys = page.split("<Contents>").skip(1);
            let keys = keys.filter_map(|object| xml_element(object, "Key")?.rsplit('/').next());
            names.extend(keys.map(str::to_owned));
            if more != "true" {
                return Ok(names);
            }
            xml_element(&page, "NextContinuationToken").context("its listing breaks off")?;
        }
        bail!("its listing has over {MOST_PAGES} pages")
    }

    /// `query` is in the order of its names, as signing needs it.
    async fn send(
        &self,
        method: Method,
        key: &str,
        query: &[(&str, &str)],
        upload: Option<&Upload>,
    ) -> anyhow::Result<Response> {
        let session = self.client.session(&self.http).await?;
        let url = self.url(&session, key, query)?;
        let is_transfer = method != Method::DELETE && query.is_empty();
        let mut pauses = pauses();
        loop {
            let mut request = self.http.request(method.clone(), &url);
            request = request.timeout(if is_transfer {
                LONGEST_TRANSFER
            } else {
                REQUEST_TIMEOUT
            });
            request = match upload {
                None => request.header(signing::CONTENT_HASH, signing::hash(&[])),
                Some(Upload { file, length, hash }) => {
                    let mut file = file.try_clone()?;
                    file.rewind()?;
                    let request = request.header(signing::CONTENT_HASH, hash);
                    request
                        .header(CONTENT_LENGTH, *length)
                        .body(tokio::fs::File::from_std(file))
                }
            };
            let mut request = request.build()?;
            let Session {
                region,
                credentials,
                ..
            } = &session;
            signing::sign(&mut request, credentials, region, "s3", Timestamp::now())?;
            let is_download = is_transfer && upload.is_none();
            let (error, may_pass) = match self.http.execute(request).await {
                Ok(answer) if answer.status().is_success() => return Ok(answer),
                Ok(answer) if is_download && answer.status() == 302 => return Ok(answer),
                Ok(answer) => {
                    let (status, text) =
                        (answer.status(), text_of(answer).await.unwrap_or_default());
                    refusal(status, &credentials.without_token(&text))
                }
                Err(error) => (
                    Unanswered("the bucket".to_owned(), cause(error)).into(),
                    true,
                ),
            };
            match pauses.next().filter(|_| may_pass) {
                Some(pause) => tokio::time::sleep(pause).await,
                None => return Err(error),
            }
        }
    }

    fn url(&self, session: &Session, key: &str, query: &[(&str, &str)]) -> anyhow::Result<String> {
        let endpoint = self.client.endpoint(&session.region)?;
        let mut url = endpoint.trim_end_matches('/').to_owned();
        for part in [self.name.as_str()]
            .into_iter()
            .chain(key.split_terminator('/'))
        {
            url += &format!("/{}", percent_encoded(part));
        }
        for (position, (name, value)) in query.iter().enumerate() {
            let joint = if position == 0 { '?' } else { '&' };
            url += &format!("{joint}{name}={}", percent_encoded(value));
        }
        Ok(url)
    }
}

impl Upload {
    fn of(mut file: File) -> std::io::Result<Self> {
        let mut hasher = IoWrapper(Sha256::new());
        file.rewind()?;
        let length = std::io::copy(Read::by_ref(&mut file), &mut hasher)?;
        let hash = hex::encode(hasher.0.finalize());
        Ok(Self { file, length, hash })
    }
}
