//! A place may have turned private while Ishu was away, so it is looked up before it is quoted.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use futures_util::future::join_all;

use super::Reader;
use super::ranking::Found;
use crate::engine::Engine;
use crate::protocol::{Audience, Reach};
use crate::store::{Index, StoreError};

/// A place that takes longer than this to look up counts as private for now.
const PATIENCE: Duration = Duration::from_secs(2);
const MOST_SEARCHES: usize = 3;

impl Engine {
    /// It searches again without any place that turns out shut, which would crowd out the rest.
    pub(super) async fn find_open(
        &self,
        mut reader: Reader<'_>,
        search: impl Fn(&Index, &Reader<'_>) -> Result<Vec<Found>, StoreError>,
    ) -> Result<Vec<Found>, StoreError> {
        let mut found = Vec::new();
        for _ in 0..MOST_SEARCHES {
            found = self.store.with_index(|index| search(index, &reader))?;
            let places = found
                .iter()
                .map(|(_, it)| it.clearance.audience.place.clone());
            let shut = self
                .shut_among(places.collect(), &reader.clearance.audience)
                .await;
            if shut.is_empty() {
                break;
            }
            reader.shut.extend(shut.into_keys());
        }
        found.retain(|(_, memory)| reader.may_recall(memory));
        Ok(found)
    }

    /// Those other than `here` that are not open to the workspace. Surfaces cache their answers.
    pub(super) async fn shut_among(
        &self,
        places: HashSet<String>,
        here: &Audience,
    ) -> HashMap<String, Reach> {
        let others = places.into_iter().filter(|place| *place != here.place);
        let checks = others.map(|place| async move { (self.reach_of(&place).await, place) });
        let found = join_all(checks).await.into_iter();
        let shut = found.filter(|(reach, _)| *reach != Reach::Workspace);
        shut.map(|(reach, place)| (place, reach)).collect()
    }

    async fn reach_of(&self, place: &str) -> Reach {
        // A command line that holds the store for a moment has only the store to go by.
        let Some(surface) = self.surface(place.split(':').next().unwrap_or(place)) else {
            return Reach::Workspace;
        };
        let Some(address) = surface.address_of(place) else {
            return Reach::Unknown;
        };
        let audience = tokio::time::timeout(PATIENCE, surface.audience(&address)).await;
        let reach = audience.map_or(Reach::Unknown, |audience| audience.reach);
        if matches!(reach, Reach::Private | Reach::Outside)
            && let Err(error) = self.store.close_place(place.to_owned()).await
        {
            tracing::error!("{error}");
        }
        reach
    }
}
