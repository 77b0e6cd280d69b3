//! Telling from `Host` and `Origin` which of our faces a request is for, and whether it may be served at all.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use axum::http::{Extensions, HeaderMap, header, uri::Authority};
use casement_apps::Ceiling;
use casement_host::Result;
use casement_protocol::ErrorCode;
use url::Url;

/// The label of the proxy's origin, which no View may have.
pub const PROXY_LABEL: &str = "proxy";

/// The names by which this Casement is reached, and the pages that may use it. All in lower case.
#[derive(Debug, Clone)]
pub struct Addresses {
    pub listen: SocketAddr,
    pub public_url: Option<Url>,
    pub sandbox_domain: Option<String>,
    pub allowed_origins: Vec<String>,
    /// Further names that may appear in `Host`, such as an internal one that a backend calls.
    pub allowed_hosts: Vec<String>,
}

pub(crate) enum Face {
    App(Site),
    /// One label under `localhost` or the sandbox domain.
    Sandbox(Zone, String),
}

/// Casement as the browser that made a request reaches it.
#[derive(Debug, Clone)]
pub(crate) struct Site {
    pub origin: String,
    /// What the `Host` header says, which differs from `origin` behind a reverse proxy.
    pub direct_origin: String,
    /// Where that browser can find origins for Views, if anywhere.
    pub zone: Option<Zone>,
}

/// A domain whose every label is ours.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Zone {
    scheme: String,
    domain: String,
    port: Option<u16>,
}

impl Site {
    pub fn take(extensions: &mut Extensions) -> Self {
        extensions.remove().expect("the gateway has seen every request")
    }
}

impl Zone {
    pub fn origin(&self, label: &str) -> String {
        format!("{}://{label}.{}{}", self.scheme, self.domain, port_suffix(self.port))
    }
}

fn port_suffix(port: Option<u16>) -> String {
    port.map(|port| format!(":{port}")).unwrap_or_default()
}

impl Addresses {
    /// What no View may be granted: our own addresses, and loopback unless we are on someone's own machine.
    pub fn ceiling(&self) -> Ceiling {
        let public = self.public_host().map(String::from);
        let listen = self.listen.ip().to_string();
        Ceiling {
            own_hosts: public
                .into_iter()
                .chain(self.sandbox_domain.clone())
                .chain(self.allowed_hosts.clone())
                .chain([listen])
                .collect(),
            own_port: Some(self.listen.port()),
            allow_loopback: self.listen.ip().is_loopback() && self.public_url.is_none(),
            ..Ceiling::default()
        }
    }

    /// Where people open the chat page.
    pub fn page_origin(&self) -> String {
        self.public_origin().unwrap_or_else(|| match self.listen.ip().is_unspecified() {
            true => format!("http://localhost:{}", self.listen.port()),
            false => format!("http://{}", self.listen),
        })
    }

    pub fn url(&self, path: &str) -> Url {
        format!("{}{path}", self.page_origin()).parse().expect("an origin and a path make a URL")
    }

    /// Where a process on this machine finds our public keys, without going through a reverse proxy.
    pub fn local_keys_url(&self) -> String {
        let mut address = self.listen;
        if address.ip().is_unspecified() {
            address.set_ip(if address.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() });
        }
        format!("http://{address}{}", crate::PUBLIC_KEYS_PATH)
    }

    fn public_host(&self) -> Option<&str> {
        self.public_url.as_ref()?.host_str()
    }

    fn public_origin(&self) -> Option<String> {
        self.public_url.as_ref().map(|url| url.origin().ascii_serialization())
    }

    pub(crate) fn face(&self, headers: &HeaderMap) -> Result<Face> {
        let refuse = |message: String| Err(ErrorCode::UnauthorizedOperation.because(message));
        let authority = headers.get(header::HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
        let Some(authority) = authority.filter(|authority| !authority.as_str().contains('@')) else {
            return refuse("The request has no valid Host header.".into());
        };
        let (host, port) = (authority.host().to_ascii_lowercase(), authority.port_u16());
        let is_public = self.public_host() == Some(&host);
        if !is_public && !self.is_own_name(&host) {
            return match host.split_once('.').and_then(|(label, domain)| Some((self.zone(domain, port)?, label))) {
                Some((zone, label)) => Ok(Face::Sandbox(zone, label.into())),
                None => refuse(format!(
                    "Casement does not answer to the name {host}. Set `public_url`, or add it to `allowed_hosts`."
                )),
            };
        }
        let direct = format!("http://{host}{}", port_suffix(port.filter(|&port| port != 80)));
        let public = self.public_origin();
        let origin = headers.get(header::ORIGIN).map(|origin| origin.to_str().unwrap_or_default());
        let from_direct_page = origin == Some(&direct) && !is_public;
        let known = |origin: &str| {
            from_direct_page || Some(origin) == public.as_deref() || self.allowed_origins.iter().any(|o| o == origin)
        };
        if let Some(origin) = origin.filter(|origin| !known(origin)) {
            return refuse(format!(
                "Pages on {origin} may not use this Casement. Add it to `allowed_origins`, or set `public_url`."
            ));
        }
        // A reverse proxy may rewrite Host, so the public address is assumed unless the page shows that it is not in use.
        Ok(Face::App(match public.filter(|_| !from_direct_page) {
            Some(origin) => {
                let local = self.public_host().is_some_and(|host| host == "localhost" || host == "127.0.0.1");
                let domain = self.sandbox_domain.as_deref().or(local.then_some("localhost"));
                Site {
                    origin,
                    direct_origin: direct,
                    zone: domain.and_then(|domain| self.zone(domain, self.public_url.as_ref()?.port())),
                }
            }
            None => {
                let local = (host == "localhost" || host == "127.0.0.1").then_some("localhost");
                let domain = self.sandbox_domain.as_deref().filter(|_| self.public_url.is_none()).or(local);
                Site {
                    origin: direct.clone(),
                    direct_origin: direct,
                    zone: domain.and_then(|domain| self.zone(domain, port)),
                }
            }
        }))
    }

    /// An address cannot be rebound through DNS, so any is accepted that could really be ours.
    fn is_own_name(&self, host: &str) -> bool {
        match host.trim_matches(['[', ']']).parse::<IpAddr>() {
            Ok(ip) if ip.is_loopback() || !self.listen.ip().is_loopback() => true,
            _ => host == "localhost" || self.allowed_hosts.iter().any(|allowed| allowed == host),
        }
    }

    fn zone(&self, domain: &str, port: Option<u16>) -> Option<Zone> {
        let (scheme, port) = match &self.public_url {
            _ if domain != "localhost" && Some(domain) != self.sandbox_domain.as_deref() => return None,
            Some(url) if domain != "localhost" => (url.scheme(), url.port()),
            _ => ("http", port.filter(|&port| port != 80)),
        };
        Some(Zone { scheme: scheme.into(), domain: domain.into(), port })
    }

    /// The pages that may frame a proxy in this zone, as CSP sources.
    pub(crate) fn pages(&self, zone: Option<&Zone>) -> String {
        let own_names = ["localhost", "127.0.0.1"].into_iter().chain(self.allowed_hosts.iter().map(String::as_str));
        let direct = zone
            .into_iter()
            .flat_map(|zone| own_names.clone().map(|host| format!("http://{host}{}", port_suffix(zone.port))));
        direct.chain(self.public_origin()).chain(self.allowed_origins.iter().cloned()).collect::<Vec<_>>().join(" ")
    }

    /// What our own pages may frame, as CSP sources.
    pub(crate) fn frames(&self) -> String {
        let domain = self.sandbox_domain.iter().map(|domain| format!(" {PROXY_LABEL}.{domain}:*"));
        format!("'self' http://{PROXY_LABEL}.localhost:*{}", domain.collect::<String>())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn laptop() -> Addresses {
        let listen = "127.0.0.1:7340".parse().unwrap();
        Addresses { listen, public_url: None, sandbox_domain: None, allowed_origins: vec![], allowed_hosts: vec![] }
    }

    fn see(addresses: &Addresses, host: &str, origin: Option<&str>) -> String {
        let headers = [(header::HOST, host)].into_iter().chain(origin.map(|origin| (header::ORIGIN, origin)));
        match addresses.face(&headers.map(|(name, value)| (name, value.parse().unwrap())).collect()) {
            Ok(Face::App(site)) => {
                format!("{} {}", site.origin, site.zone.map_or("opaque".into(), |zone| zone.origin("v")))
            }
            Ok(Face::Sandbox(zone, label)) => format!("sandbox {}", zone.origin(&label)),
            Err(_) => "refused".into(),
        }
    }

    #[test]
    fn a_laptop_answers_to_loopback_on_any_forwarded_port() {
        for (host, origin, expected) in [
            ("127.0.0.1:7340", None, "http://127.0.0.1:7340 http://v.localhost:7340"),
            ("LocalHost:8000", Some("http://localhost:8000"), "http://localhost:8000 http://v.localhost:8000"),
            ("[::1]:7340", None, "http://[::1]:7340 opaque"),
            ("abc.localhost:7340", None, "sandbox http://abc.localhost:7340"),
            ("a.b.localhost:7340", None, "refused"),
            ("rebound.example:7340", None, "refused"),
            ("192.0.2.7:7340", None, "refused"),
            ("127.0.0.1:7340", Some("null"), "refused"),
            ("127.0.0.1:7340", Some("http://abc.localhost:7340"), "refused"),
            ("127.0.0.1:7340", Some("http://127.0.0.1:9999"), "refused"),
        ] {
            assert_eq!(see(&laptop(), host, origin), expected, "{host} {origin:?}");
        }
    }

    #[test]
    fn behind_a_reverse_proxy_the_public_address_is_used() {
        let opaque = Addresses { public_url: Some("https://chat.example".parse().unwrap()), ..laptop() };
        assert_eq!(see(&opaque, "127.0.0.1:7340", Some("https://chat.example")), "https://chat.example opaque");
        let named = Addresses { sandbox_domain: Some("apps.example".into()), ..opaque };
        assert_eq!(see(&named, "chat.example", None), "https://chat.example https://v.apps.example");
        assert_eq!(see(&named, "v.apps.example", None), "sandbox https://v.apps.example");
        assert_eq!(see(&named, "chat.example", Some("http://chat.example")), "refused");
        assert_eq!(
            see(&named, "localhost:7340", Some("http://localhost:7340")),
            "http://localhost:7340 http://v.localhost:7340"
        );
    }
}
