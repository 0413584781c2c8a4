//! Tokens that let a browser in. The store keeps only their hashes, and only until they expire.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::traces;
use crate::engine::{Engine, Press, Pressed, Trigger, Viewer};
use crate::protocol::{Button, RequestId, digest};
use crate::store::{Ledger, PASSES, Record, Store, StoreError};

const NAME: &str = "passes";
const SIGN_IN_WITHIN: Duration = Duration::from_secs(600);

/// Whoever ran `ishu admin link`.
#[derive(Clone, Serialize, Deserialize)]
pub struct Operator {
    /// As at the terminal, so that one person cannot pass for two approvers.
    pub user: String,
    pub sees_private: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Right {
    SignIn(Operator),
    Session(Operator),
    Trace(RequestId, Viewer),
}

#[derive(Serialize, Deserialize)]
struct Pass {
    right: Right,
    expires: Timestamp,
}

impl Record for Pass {
    const KIND: &str = PASSES;
}

impl Pass {
    fn unexpired(self) -> Option<Right> {
        (Timestamp::now() < self.expires).then_some(self.right)
    }
}

/// Where to send a browser, below the listener's address. It works once.
pub async fn sign_in_path(engine: &Arc<Engine>, operator: Operator) -> Result<String, StoreError> {
    let right = Right::SignIn(operator);
    let token = engine.transact(|ledger| issue(ledger, right, SIGN_IN_WITHIN));
    Ok(format!("admin/sign-in?token={}", token.await?))
}

pub(super) fn issue(
    ledger: &mut Ledger<'_>,
    right: Right,
    lasts: Duration,
) -> Result<String, StoreError> {
    let mut secret = [0; 20];
    aws_lc_rs::rand::fill(&mut secret).map_err(|error| StoreError::Failed(error.to_string()))?;
    let (token, expires) = (hex::encode(secret), Timestamp::now() + lasts);
    let key = digest([&token]);
    ledger.put(&key, &Pass { right, expires })?;
    ledger.wake(expires, NAME, &key)?;
    Ok(token)
}

pub(super) fn right_of(store: &Store, token: &str) -> Result<Option<Right>, StoreError> {
    Ok(store.record(&digest([token]))?.and_then(Pass::unexpired))
}

/// Ends a pass, and gives its right if it still had one.
pub(super) fn take(ledger: &mut Ledger<'_>, token: &str) -> Result<Option<Right>, StoreError> {
    let key = digest([token]);
    let pass: Option<Pass> = ledger.get(&key)?;
    ledger.remove::<Pass>(&key)?;
    Ok(pass.and_then(Pass::unexpired))
}

/// Hands out traces, and drops passes when they expire.
pub struct Passes;

#[async_trait]
impl Trigger for Passes {
    fn name(&self) -> &'static str {
        NAME
    }

    async fn wake(
        &self,
        engine: &Arc<Engine>,
        key: String,
        _: Timestamp,
    ) -> Result<(), StoreError> {
        let remove = move |ledger: &mut Ledger<'_>| ledger.remove::<Pass>(&key);
        engine.transact(remove).await
    }

    async fn press(
        &self,
        engine: &Arc<Engine>,
        press: Press,
    ) -> Result<Option<Pressed>, StoreError> {
        match press.button {
            Button::ViewTrace => traces::hand_out(engine, press).await.map(Some),
            _ => Ok(None),
        }
    }
}
