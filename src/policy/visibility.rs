//! Who may be shown what, and where.

use super::Tiers;
use crate::protocol::{Clearance, Reach};

impl Tiers {
    /// Whether something produced for `origin` may be shown to `viewer`. This is the only such rule.
    pub fn may_see(&self, origin: &Clearance, viewer: &Clearance) -> bool {
        let (from, to) = (&origin.audience, &viewer.audience);
        let heard = match from.place == to.place && !from.place.is_empty() {
            // A place that is opened to outsiders starts afresh.
            true => to.reach != Reach::Outside || from.reach == Reach::Outside,
            // A repository's readers are not the workspace's members, however private it is.
            false => {
                from.reach == Reach::Workspace
                    && to.reach.is_internal()
                    && !to.place.starts_with("github:")
            }
        };
        heard
            && self
                .get(&viewer.tier)
                .is_some_and(|tier| tier.includes(&origin.tier))
    }
}
