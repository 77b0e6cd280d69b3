//! Which addresses a plugin's server may send us, and its users' browsers, to.
//!
//! The plugin's URL as written decides, never what its name resolves to, since a remote server controls that.

use std::net::SocketAddr;

use casement_apps::net::is_loopback;
use rmcp::transport::OAuthAddressPolicy;
use url::{Host, Url};

/// Endings that no public DNS serves. `svc` is Kubernetes'.
const PRIVATE_ZONES: [&str; 5] = [".home.arpa", ".internal", ".lan", ".local", ".svc"];

pub(super) struct Reach {
    policy: OAuthAddressPolicy,
    loopback: bool,
    pub private: bool,
}

impl Reach {
    pub fn new(plugin: &Url, private_addresses: bool) -> Self {
        let loopback = is_loopback(plugin);
        let private = private_addresses || (!loopback && !is_public(plugin));
        let policy = OAuthAddressPolicy::new(plugin);
        Self { policy: if private { policy.allowing_private_addresses() } else { policy }, loopback, private }
    }

    /// Judges an endpoint by its URL. A name must also pass [`Self::resolve`], or rmcp's own resolver.
    pub fn allows(&self, endpoint: &Url) -> bool {
        let is_near = if is_loopback(endpoint) { self.loopback } else { self.private && !is_public(endpoint) };
        let is_allowed = match endpoint.scheme() {
            "https" => is_near || is_public(endpoint),
            "http" => is_near,
            _ => false,
        };
        is_allowed && self.policy.allows_url(endpoint)
    }

    /// The addresses of `name` that may be connected to.
    pub async fn resolve(&self, name: &str) -> Vec<SocketAddr> {
        let found = tokio::net::lookup_host((name, 0)).await.into_iter().flatten();
        found.filter(|address| self.policy.allows_resolved_ip(address.ip())).collect()
    }
}

fn is_public(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => {
            let name = name.trim_end_matches('.');
            name.contains('.') && !is_loopback(url) && !PRIVATE_ZONES.iter().any(|zone| name.ends_with(zone))
        }
        _ => OAuthAddressPolicy::new(&"https://example.com".parse().expect("it is a URL")).allows_url(url),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reach(plugin: &str, private_addresses: bool) -> Reach {
        Reach::new(&plugin.parse().unwrap(), private_addresses)
    }

    #[test]
    fn a_plugin_may_name_public_addresses_and_its_own_kind() {
        let public = ["https://id.example.org/token", "https://93.184.216.34/"];
        let loopback = ["http://127.0.0.1:9/", "https://localhost/", "http://a.localhost./", "https://0x7f.1/"];
        let private = ["https://10.0.0.5/", "http://[fd00::1]/", "https://[::ffff:192.168.0.1]/", "http://idp:8080/"];
        let never = [
            "https://169.254.169.254/",
            "https://[fe80::1]/",
            "https://[64:ff9b::a9fe:a9fe]/",
            "https://0.0.0.0/",
            "http://id.example.org/",
            "javascript:alert(1)",
            "file:///etc/passwd",
        ];
        for (plugin, opted_in, allowed) in [
            ("https://mcp.example.com/mcp", false, [true, false, false]),
            ("https://mcp.example.com/mcp", true, [true, false, true]),
            ("http://localhost:3000/mcp", false, [true, true, false]),
            ("http://127.0.0.1:3000/mcp", true, [true, true, true]),
            ("https://192.168.1.9/mcp", false, [true, false, true]),
            ("http://crm:8000/mcp", false, [true, false, true]),
            ("https://crm.corp.internal/mcp", false, [true, false, true]),
        ] {
            let kinds = [&public[..], &loopback, &private, &never].into_iter().zip(allowed.into_iter().chain([false]));
            for (endpoint, allowed) in kinds.flat_map(|(urls, allowed)| urls.iter().map(move |url| (url, allowed))) {
                assert_eq!(reach(plugin, opted_in).allows(&endpoint.parse().unwrap()), allowed, "{plugin} {endpoint}");
            }
        }
    }

    #[tokio::test]
    async fn a_name_is_judged_by_what_it_resolves_to() {
        assert_eq!(reach("https://mcp.example.com/mcp", true).resolve("localhost").await, []);
        assert_ne!(reach("http://127.0.0.1/mcp", false).resolve("localhost").await, []);
    }
}
