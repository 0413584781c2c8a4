//! A webhook's body, in no sender's format.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::protocol::short_digest;
use crate::tools::compact::{cut, plain};

const MOST_LABELS: usize = 50;
const LONGEST_VALUE: usize = 1000;
const LINKS: [(&str, &str); 4] = [
    ("Source", "generatorURL"),
    ("Dashboard", "dashboardURL"),
    ("Panel", "panelURL"),
    ("Silence in Grafana", "silenceURL"),
];

pub type Labels = BTreeMap<String, String>;

/// News of one group of alerts.
#[derive(Clone, Debug)]
pub struct Notification {
    pub group: String,
    /// Every alert of the group is over, those that it does not list too.
    pub is_over: bool,
    pub alerts: Vec<Alert>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Alert {
    pub is_firing: bool,
    pub labels: Labels,
    pub annotations: Labels,
    /// It stays the same alert if it does. To Alertmanager, it would be another.
    pub may_change_severity: bool,
    pub started: String,
    /// Labels and web addresses.
    pub links: Vec<(String, String)>,
}

impl Alert {
    pub fn label(&self, name: &str) -> Option<&str> {
        self.labels
            .get(name)
            .map(String::as_str)
            .filter(|value| !value.is_empty())
    }

    pub fn name(&self) -> &str {
        self.label("alertname").unwrap_or("Unnamed alert")
    }

    pub fn summary(&self) -> Option<&str> {
        let mut texts = ["summary", "description", "message"]
            .iter()
            .filter_map(|key| self.annotations.get(*key));
        texts.find(|text| !text.is_empty()).map(String::as_str)
    }

    pub fn fingerprint(&self) -> String {
        let labels = self.labels.iter();
        let labels = labels.filter(|(name, _)| !(self.may_change_severity && *name == "severity"));
        short_digest(labels.flat_map(|(name, value)| [name, value]))
    }

    pub fn add_link(&mut self, label: &str, address: &str) {
        let is_web =
            url::Url::parse(address).is_ok_and(|url| matches!(url.scheme(), "http" | "https"));
        if is_web && address.len() <= 2000 {
            self.links.push((label.to_owned(), address.to_owned()));
        }
    }
}

/// Alertmanager's format, which Grafana shares. Nothing if the body has another.
pub fn from_alertmanager(body: &Value) -> Option<Notification> {
    let listed = body["alerts"]
        .as_array()
        .filter(|all| all.iter().all(|alert| alert["labels"].is_object()))?;
    let is_over = body["status"] == "resolved";
    let alert = |listed: &Value| {
        let mut alert = Alert {
            is_firing: listed["status"] != "resolved" && !is_over,
            labels: labels(&listed["labels"]),
            annotations: labels(&listed["annotations"]),
            started: cut(listed["startsAt"].as_str().unwrap_or_default(), 40),
            ..Alert::default()
        };
        let values = listed["valueString"]
            .as_str()
            .filter(|values| !values.is_empty());
        alert
            .annotations
            .extend(values.map(|values| ("values".to_owned(), cut(values, LONGEST_VALUE))));
        for (label, key) in LINKS {
            alert.add_link(label, listed[key].as_str().unwrap_or_default());
        }
        alert.add_link(
            "Runbook",
            listed["annotations"]["runbook_url"]
                .as_str()
                .unwrap_or_default(),
        );
        alert
    };
    let alerts: Vec<Alert> = listed.iter().map(alert).collect();
    let group = body["groupKey"]
        .as_str()
        .map(str::to_owned)
        .or_else(|| Some(alerts.first()?.name().to_owned()))?;
    Some(Notification {
        group,
        is_over,
        alerts,
    })
}

pub fn labels(object: &Value) -> Labels {
    let fields = object.as_object().into_iter().flatten().take(MOST_LABELS);
    fields
        .map(|(name, value)| (cut(name, 100), cut(&plain(value), LONGEST_VALUE)))
        .collect()
}
