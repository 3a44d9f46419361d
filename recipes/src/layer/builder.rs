//! Setting up a layer.

use http::HeaderName;
use respire::{Error, ErrorKind, Result};

use super::peer::{self, Peers};
use super::routes::Routes;
use super::{RateLimitLayer, Rule};

/// The rules and proxies of a [`RateLimitLayer`]. [`build`](Self::build) reports any mistake.
#[derive(Debug)]
#[must_use]
pub struct RateLimitLayerBuilder {
    routes: Routes,
    peers: Peers,
    mistake: Option<String>,
}

impl RateLimitLayerBuilder {
    pub(super) fn new() -> Self {
        let header = HeaderName::from_static("x-forwarded-for");
        let peers = Peers { trusted: Vec::new(), header, ipv6_prefix: 64 };
        Self { routes: Routes::default(), peers, mistake: None }
    }

    /// The rule for a route, such as `"/posts/{id}"` or `"POST /login"`. Give the whole template,
    /// with the prefixes of nested routers. A rule for one method comes before one for all, and
    /// one for GET covers HEAD.
    pub fn route(self, route: &str, rule: Rule) -> Self {
        self.add(route, Some(rule))
    }

    /// Leaves a route without a limit, whatever the default rule is.
    pub fn exempt(self, route: &str) -> Self {
        self.add(route, None)
    }

    /// The rule for every request that no other covers. Without one, those have no limit.
    pub fn default_rule(mut self, rule: Rule) -> Self {
        if let Err(error) = rule.validate() {
            self.note(format!("the default rule: {error}"));
        }
        self.routes.default = Some(rule);
        self
    }

    /// Believes the forwarding header when it comes from these addresses or CIDR ranges. Unless
    /// this is set, the header is ignored.
    pub fn trust_proxies(mut self, proxies: impl IntoIterator<Item: AsRef<str>>) -> Self {
        for list in proxies {
            for text in list.as_ref().split(',').map(str::trim).filter(|text| !text.is_empty()) {
                match peer::network(text) {
                    Some(network) => self.peers.trusted.push(network),
                    None => self.note(format!("the proxy `{text}` is not an address or a range")),
                }
            }
        }
        self
    }

    /// The one header that your proxies write, such as `Forwarded` or `X-Real-IP`;
    /// `X-Forwarded-For` unless set. No other is read, since a client could have sent it.
    pub fn forwarding_header(mut self, name: &str) -> Self {
        match name.trim().parse() {
            Ok(name) => self.peers.header = name,
            Err(_) => self.note(format!("`{name}` is not the name of a header")),
        }
        self
    }

    /// IPv6 clients that share this many leading bits count as one; 64 unless set.
    pub fn ipv6_prefix(mut self, bits: u8) -> Self {
        if !(1..=128).contains(&bits) {
            self.note(format!("an IPv6 prefix has from 1 to 128 bits, not {bits}"));
        }
        self.peers.ipv6_prefix = bits;
        self
    }

    /// The layer, or the first mistake as a [`Config`](ErrorKind::Config) error. Nothing is sent.
    pub fn build(self) -> Result<RateLimitLayer> {
        match self.mistake {
            Some(mistake) => Err(Error::new(ErrorKind::Config, mistake)),
            None => Ok(RateLimitLayer::new(self.routes, self.peers)),
        }
    }

    fn add(mut self, route: &str, rule: Option<Rule>) -> Self {
        let valid = rule.as_ref().map_or(Ok(()), Rule::validate).map_err(|error| error.to_string());
        if let Err(cause) = valid.and_then(|()| self.routes.add(route, rule)) {
            self.note(format!("the route `{route}`: {cause}"));
        }
        self
    }

    fn note(&mut self, mistake: String) {
        self.mistake.get_or_insert(mistake);
    }
}
