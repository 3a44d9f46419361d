//! Working out a client's address.

use std::net::{IpAddr, SocketAddr};

use axum::extract::ConnectInfo;
use axum::extract::connect_info::MockConnectInfo;
use http::header::{FORWARDED, HeaderName};
use http::request::Parts;
use ipnet::{IpNet, Ipv6Net};

#[derive(Debug)]
pub(super) struct Peers {
    pub(super) trusted: Vec<IpNet>,
    pub(super) header: HeaderName,
    pub(super) ipv6_prefix: u8,
}

impl Peers {
    /// `None` if the server did not supply the peer's address.
    pub(super) fn identify(&self, request: &Parts) -> Option<String> {
        Some(match self.client(request)? {
            IpAddr::V4(address) => format!("ip={address}"),
            IpAddr::V6(address) => {
                format!("ip={}", Ipv6Net::new(address, self.ipv6_prefix).ok()?.trunc())
            }
        })
    }

    /// Each proxy adds its own peer on the right, so everything left of the first hop that is not
    /// trusted may be invented.
    fn client(&self, request: &Parts) -> Option<IpAddr> {
        let mut client = peer(request)?.ip().to_canonical();
        let lines = request.headers.get_all(&self.header).iter().rev();
        let hops = lines.flat_map(|line| line.as_bytes().rsplit(|&byte| byte == b','));
        let mut hops = hops.map(<[u8]>::trim_ascii).filter(|hop| !hop.is_empty());
        while self.trusts(client)
            && let Some(hop) = hops.next().and_then(|hop| self.address_in(hop))
        {
            client = hop.to_canonical();
        }
        Some(client)
    }

    fn trusts(&self, address: IpAddr) -> bool {
        self.trusted.iter().any(|network| network.contains(&address))
    }

    fn address_in(&self, hop: &[u8]) -> Option<IpAddr> {
        let hop = String::from_utf8_lossy(hop);
        let mut hop = &*hop;
        if self.header == FORWARDED {
            let mut pairs = hop.split(';').filter_map(|pair| pair.split_once('='));
            hop = pairs.find(|(name, _)| name.trim().eq_ignore_ascii_case("for"))?.1;
        }
        let hop = hop.trim().trim_matches('"');
        hop.parse().ok().or_else(|| match hop.strip_prefix('[') {
            Some(bracketed) => bracketed.split_once(']')?.0.parse().ok(),
            None => hop.split_once(':')?.0.parse().ok(),
        })
    }
}

fn peer(request: &Parts) -> Option<&SocketAddr> {
    let extensions = &request.extensions;
    (extensions.get().map(|ConnectInfo(address)| address))
        .or_else(|| extensions.get().map(|MockConnectInfo(address)| address))
        .or_else(|| extensions.get())
}

/// An address or a CIDR range. IPv4 in its IPv6 form becomes IPv4, as the addresses of peers do.
pub(super) fn network(text: &str) -> Option<IpNet> {
    let network = text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from)).ok()?;
    match (network.addr().to_canonical(), network.prefix_len().checked_sub(96)) {
        (address @ IpAddr::V4(_), Some(prefix)) => IpNet::new(address, prefix).ok(),
        _ => Some(network),
    }
}
