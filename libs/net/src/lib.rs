//! The address guard: every URL that a caller supplies (an upstream, a git remote, a Lineai host) passes through it,
//! so that a caller cannot use Sightline to reach the network behind it.

mod client;
mod range;
#[cfg(test)]
mod tests;

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use anyhow::{Result, ensure};
pub use client::{Client, Redirects, describe, read_at_most, refusal_in};
use ipnet::IpNet;
pub use range::Range;
use sightline_settings::{Setting, Settings};
use url::{Host, Url};

pub const ALLOWED_ADDRESSES: Setting = Setting::new(
    "SIGHTLINE_ALLOWED_ADDRESSES",
    "What upstreams, git remotes and Lineai hosts may reach besides public addresses, comma-separated: host names, \
     addresses, CIDR ranges, `loopback` or `private`. `proxy` sends them through `HTTPS_PROXY` and `HTTP_PROXY`.",
);
pub const SETTINGS: &[Setting] = &[ALLOWED_ADDRESSES];

// Declared by the command line and the bus, which this crate cannot depend on.
const LISTEN: Setting = Setting::new("SIGHTLINE_LISTEN", "").or("127.0.0.1:7411");
const GRPC_LISTEN: Setting = Setting::new("SIGHTLINE_GRPC_LISTEN", "");
const NATS_URL: Setting = Setting::new("SIGHTLINE_NATS_URL", "");

#[derive(Clone, Debug, thiserror::Error)]
pub enum Refusal {
    // The address is left out: what an internal name resolves to is not the caller's business.
    #[error("`{host}` is a {range} address; the operator can allow it in SIGHTLINE_ALLOWED_ADDRESSES")]
    Address { host: String, range: Range },
    #[error("`{host}` cannot be resolved: {reason}")]
    Unresolved { host: String, reason: String },
    #[error("{0}")]
    Url(&'static str),
}

impl From<Refusal> for tonic::Status {
    fn from(refusal: Refusal) -> tonic::Status {
        let code = match refusal {
            Refusal::Address { .. } => tonic::Code::PermissionDenied,
            Refusal::Unresolved { .. } => tonic::Code::Unavailable,
            Refusal::Url(_) => tonic::Code::InvalidArgument,
        };
        tonic::Status::new(code, refusal.to_string())
    }
}

/// A cheap handle.
#[derive(Clone, Debug)]
pub struct Guard(Arc<Allowed>);

#[derive(Debug, Default)]
struct Allowed {
    ranges: Vec<Range>,
    networks: Vec<IpNet>,
    names: Vec<String>,
    /// A proxy resolves names itself, out of the guard's sight.
    proxy: bool,
}

impl Guard {
    pub fn new(settings: &Settings) -> Result<Guard> {
        let mut entries = settings.list(ALLOWED_ADDRESSES);
        if listens_only_on_loopback(settings) {
            entries.extend(["loopback", "private", "proxy"].map(String::from));
        }
        let mut allowed = Allowed::default();
        for entry in entries.iter().map(|entry| entry.to_lowercase()) {
            match (entry.as_str(), entry.parse().or_else(|_| entry.parse::<IpAddr>().map(IpNet::from))) {
                ("loopback", _) => allowed.ranges.push(Range::Loopback),
                ("private", _) => allowed.ranges.push(Range::Private),
                ("proxy", _) => allowed.proxy = true,
                (_, Ok(network)) => allowed.networks.push(network),
                (name, Err(_)) => {
                    ensure!(
                        !name.contains('*') && matches!(Host::parse(name), Ok(Host::Domain(_))),
                        "SIGHTLINE_ALLOWED_ADDRESSES is invalid: `{name}` is no host name, address or CIDR range"
                    );
                    allowed.names.push(name.trim_end_matches('.').to_owned());
                }
            }
        }
        Ok(Guard(Arc::new(allowed)))
    }

    /// Resolves `host`, a name or an address, and gives the addresses allowed: at least one. Connect to these and
    /// do not resolve again, as the answer may change.
    pub async fn resolve(&self, host: &str, port: u16) -> Result<Vec<SocketAddr>, Refusal> {
        let unresolved = |reason: String| Refusal::Unresolved { host: host.to_owned(), reason };
        let found = tokio::net::lookup_host((host.trim_matches(['[', ']']), port)).await;
        let found = found.map_err(|error| unresolved(error.to_string()))?;
        let (mut allowed, mut refusal) = (Vec::new(), unresolved("it has no address".to_owned()));
        for address in found {
            match self.check_address(host, address.ip()) {
                Ok(()) => allowed.push(address),
                Err(refused) => refusal = refused,
            }
        }
        if allowed.is_empty() { Err(refusal) } else { Ok(allowed) }
    }

    /// What can be told without the network: the scheme, and a host that is an address or `localhost`.
    pub fn check_url(&self, url: &Url) -> Result<(), Refusal> {
        if !matches!(url.scheme(), "http" | "https") {
            return Err(Refusal::Url("the URL must start with http:// or https://"));
        }
        let host = url.host_str().ok_or(Refusal::Url("the URL has no host"))?;
        literal_address(host).map_or(Ok(()), |address| self.check_address(host, address))
    }

    fn check_address(&self, host: &str, address: IpAddr) -> Result<(), Refusal> {
        let (range, Allowed { ranges, networks, names, .. }) = (Range::of(address), &*self.0);
        let is_allowed = range == Range::Public
            || ranges.contains(&range)
            || networks.iter().any(|network| network.contains(&address.to_canonical()))
            || names.iter().any(|name| name.eq_ignore_ascii_case(host.trim_end_matches('.')));
        if is_allowed { Ok(()) } else { Err(Refusal::Address { host: host.to_owned(), range }) }
    }
}

/// Whether requests can come from this machine alone. A broker elsewhere brings them from wherever a gateway listens.
fn listens_only_on_loopback(settings: &Settings) -> bool {
    let is_loopback = |address: &str| {
        let address = address.rsplit(['/', '@']).find(|part| !part.is_empty()).unwrap_or_default();
        let host = address.rsplit_once(':').map_or(address, |(host, _)| host);
        literal_address(host).is_some_and(|address| address.is_loopback())
    };
    [LISTEN, GRPC_LISTEN, NATS_URL].iter().flat_map(|setting| settings.list(*setting)).all(|at| is_loopback(&at))
}

fn literal_address(host: &str) -> Option<IpAddr> {
    match host.trim_end_matches('.').eq_ignore_ascii_case("localhost") {
        true => Some(IpAddr::from([127, 0, 0, 1])),
        false => host.trim_matches(['[', ']']).parse().ok(),
    }
}
