//! Keeps addresses that the model chooses away from this machine and its network.
//!
//! A name is checked by the resolver that the connection itself uses, so the address that was
//! checked is the one that is dialled.

use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::{Arc, LazyLock};

use hyper_util::client::proxy::matcher::Matcher;
use ipnet::IpNet;
use reqwest::Client;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use tokio::sync::OnceCell;
use url::{Host, Url};
use wildmatch::WildMatch;

use crate::clients::{build_client, shared_client};
use crate::protocol::ToolError;
use crate::source::{Node, Problems, is_placeholder};
use crate::tools::compact::cut;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Range {
    Loopback,
    /// With the addresses at which clouds hand out credentials.
    LinkLocal,
    Private,
}

static RANGES: LazyLock<Vec<(IpNet, Range)>> = LazyLock::new(|| {
    let written = [
        (Range::Loopback, "0.0.0.0/8 127.0.0.0/8 ::/96"),
        (Range::LinkLocal, "169.254.0.0/16 fe80::/10 fd00:ec2::/32"),
        (
            Range::LinkLocal,
            "100.100.100.200/32 168.63.129.16/32 192.0.0.0/24",
        ),
        (Range::Private, "10.0.0.0/8 172.16.0.0/12 192.168.0.0/16"),
        (Range::Private, "100.64.0.0/10 198.18.0.0/15 224.0.0.0/3"),
        (
            Range::Private,
            "fc00::/7 fec0::/10 ff00::/8 64:ff9b:1::/48 2001::/32",
        ),
    ];
    let each = written.into_iter().flat_map(|(range, networks)| {
        let networks = networks.split(' ');
        networks.map(move |it| (it.parse().expect("the networks are valid"), range))
    });
    each.collect()
});

/// Nothing for a public address.
fn range_of(address: IpAddr) -> Option<Range> {
    let join = |high: u16, low: u16| Ipv4Addr::from(u32::from(high) << 16 | u32::from(low));
    let address = match address.to_canonical() {
        IpAddr::V6(long) => match long.segments() {
            // NAT64 and 6to4 lead to the IPv4 address that they hold.
            [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
                join(high, low).into()
            }
            _ => address,
        },
        short => short,
    };
    let mut ranges = RANGES.iter();
    ranges.find_map(|(network, range)| network.contains(&address).then_some(*range))
}

/// What the config names.
#[derive(Clone, Default)]
struct Named {
    /// Reached wherever they lead, on one port or on any.
    hosts: Vec<(String, Option<u16>)>,
    networks: Vec<IpNet>,
    /// These open private ranges only: strangers can often make names below a domain.
    patterns: Vec<WildMatch>,
}

impl Named {
    fn add(&mut self, entry: &str) -> Option<()> {
        let entry = entry.trim().to_lowercase();
        let network = entry.parse().ok();
        if let Some(network) = network.or(entry.parse::<IpAddr>().ok().map(IpNet::from)) {
            self.networks.push(network);
            return Some(());
        }
        let (host, port) = match entry.rsplit_once(':').filter(|_| !entry.ends_with(']')) {
            Some((host, port)) => (host, Some(port.parse().ok()?)),
            None => (entry.as_str(), None),
        };
        match (host.contains('*'), port) {
            (true, None) if !host.contains('/') => self.patterns.push(WildMatch::new(host)),
            (true, _) => return None,
            (false, _) => self.hosts.push((spelling(Host::parse(host).ok()?), port)),
        }
        Some(())
    }

    fn has_host(&self, url: &Url) -> bool {
        let (host, port) = (host_of(url), url.port_or_known_default());
        let mut hosts = self.hosts.iter();
        hosts.any(|named| named.0 == host && (named.1.is_none() || named.1 == port))
    }

    fn has_pattern_for(&self, host: &str) -> bool {
        let host = host.trim_end_matches('.');
        self.patterns.iter().any(|pattern| pattern.matches(host))
    }

    fn has_network_for(&self, address: IpAddr) -> bool {
        let mut networks = self.networks.iter();
        networks.any(|network| network.contains(&address.to_canonical()))
    }

    fn admit(&self, host: &str, address: IpAddr) -> io::Result<()> {
        let range = match range_of(address) {
            _ if self.has_network_for(address) => return Ok(()),
            None => return Ok(()),
            Some(Range::Private) if self.has_pattern_for(host) => return Ok(()),
            Some(Range::Private) => "private",
            Some(Range::Loopback) => "loopback",
            Some(Range::LinkLocal) => "link-local",
        };
        Err(io::Error::other(format!(
            "{host} is a {range} address, and the tool's `allow` does not name it"
        )))
    }

    async fn lookup(&self, host: &str) -> io::Result<Vec<SocketAddr>> {
        let found: Vec<SocketAddr> = tokio::net::lookup_host((host, 0)).await?.collect();
        found.iter().try_for_each(|it| self.admit(host, it.ip()))?;
        Ok(found)
    }
}

impl Resolve for Named {
    fn resolve(&self, name: Name) -> Resolving {
        let named = self.clone();
        Box::pin(async move {
            let found = named.lookup(name.as_str()).await?;
            Ok(Box::new(found.into_iter()) as Addrs)
        })
    }
}

pub struct Guard {
    named: Arc<Named>,
    client: OnceCell<Client>,
}

impl Guard {
    /// `entry` is a tool's entry, which may have `allow`. `domains` is the config's own list.
    pub fn compile(entry: &Node, domains: &[String], problems: &mut Problems) -> Self {
        let mut named = Named::default();
        // There `*` means "never ask", which is far from "reach anything".
        for domain in domains.iter().filter(|domain| domain.contains('.')) {
            named.add(domain);
        }
        let allow: Option<Vec<String>> = entry.get("allow").and_then(|it| it.decode(problems));
        for written in allow.iter().flatten().filter(|it| !is_placeholder(it)) {
            if named.add(written).is_none() {
                let problem = entry.at("allow").item(written).error("this is not a host");
                let help = "write one like wiki.corp, wiki.corp:8443, *.corp or 10.1.0.0/16";
                problems.push(problem.help(help));
            }
        }
        Self {
            named: Arc::new(named),
            client: OnceCell::new(),
        }
    }

    pub fn names(&self, url: &Url) -> bool {
        let named = &self.named;
        named.has_host(url)
            || named.has_pattern_for(&host_of(url))
            || literal(url).is_some_and(|address| named.has_network_for(address))
    }

    /// Refuses what can be refused with no lookup. A lookup sends the name, so it waits for the gate.
    pub fn screen(&self, url: &Url) -> Result<(), ToolError> {
        if !matches!(url.scheme(), "http" | "https") {
            return Err(ToolError::failed(
                "Only http and https addresses can be reached.",
            ));
        }
        if !url.username().is_empty() || url.password().is_some() {
            return Err(ToolError::failed(
                "The address may not hold a user or a password.",
            ));
        }
        match literal(url).filter(|_| !self.named.has_host(url)) {
            Some(address) => self.named.admit(&host_of(url), address).map_err(refusal),
            None => Ok(()),
        }
    }

    /// The sockets to try, for a connection that is not HTTP.
    pub async fn sockets(&self, url: &Url) -> Result<Vec<SocketAddr>, ToolError> {
        self.screen(url)?;
        let (host, port) = (host_of(url), url.port_or_known_default().unwrap_or(443));
        let found = match self.named.has_host(url) {
            true => tokio::net::lookup_host((host, 0)).await.map(Vec::from_iter),
            false => self.named.lookup(&host).await,
        };
        let found = found.map_err(refusal)?.into_iter();
        Ok(found.map(|it| SocketAddr::new(it.ip(), port)).collect())
    }

    /// A client that reaches `url` only where it may.
    pub async fn client_for(&self, url: &Url) -> Result<&Client, ToolError> {
        self.screen(url)?;
        if self.named.has_host(url) || literal(url).is_some() {
            return shared_client().await;
        }
        let uri = url.as_str().parse().map_err(ToolError::failed)?;
        if Matcher::from_system().intercept(&uri).is_some() {
            // The proxy resolves the name again. Where only it can, the config has to name the host.
            let host = host_of(url);
            let resolves = async || tokio::net::lookup_host((&*host, 0)).await.is_ok();
            if !self.names(url) || resolves().await {
                self.sockets(url).await?;
            }
            return shared_client().await;
        }
        let resolver = self.named.clone();
        let build = || build_client(|builder| builder.no_proxy().dns_resolver(resolver));
        self.client.get_or_try_init(build).await
    }
}

/// An address as a model writes it, perhaps with no scheme.
pub fn parse_chosen(written: &str) -> Result<Url, ToolError> {
    let written = written.trim();
    let has_scheme = written
        .split_once("://")
        .is_some_and(|it| !it.0.contains(['/', '?']));
    let parsed = match has_scheme {
        true => Url::parse(written),
        false => Url::parse(&format!("https://{written}")),
    };
    parsed.map_err(|_| ToolError::Failed(format!("`{}` is not a web address.", cut(written, 200))))
}

pub fn host_of(url: &Url) -> String {
    url.host().map(spelling).unwrap_or_default()
}

fn spelling(host: Host<impl AsRef<str>>) -> String {
    match host {
        Host::Domain(name) => name.as_ref().trim_end_matches('.').to_owned(),
        Host::Ipv4(address) => address.to_string(),
        Host::Ipv6(address) => address.to_canonical().to_string(),
    }
}

fn literal(url: &Url) -> Option<IpAddr> {
    host_of(url).parse().ok()
}

fn refusal(cause: io::Error) -> ToolError {
    ToolError::Failed(format!("Cannot connect: {cause}."))
}

#[cfg(test)]
mod tests;
