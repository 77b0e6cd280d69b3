//! One entry of a CSP domain list, parsed so that nothing a server wrote reaches a header as it was written.

use std::{fmt, net::Ipv4Addr, str::FromStr};

use serde::{Deserialize, Serialize};

const MAX_LENGTH: usize = 256;

/// Labels under which country-code registries sell names, as in `co.uk` and `com.cn`.
const REGISTRY_LABELS: [&str; 10] = ["ac", "co", "com", "edu", "go", "gov", "ne", "net", "or", "org"];

/// An origin that a View may reach, such as `https://api.example.com`, `https://*.example.com` or
/// `ws://localhost:8080`, optionally narrowed to a path.
///
/// Parsing normalises it as a browser would a URL. Without a scheme it means HTTPS, or HTTP on loopback.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Source {
    host: Host,
    port: Port,
    scheme: Scheme,
    /// Empty for the whole origin.
    path: String,
}

/// Why a string is not a [`Source`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says it")]
pub enum SourceError {
    #[error("it is longer than {MAX_LENGTH} bytes; name just the origin")]
    TooLong,
    #[error("it is a CSP keyword or a bare scheme; name an origin, such as https://api.example.com")]
    Keyword,
    #[error("it holds a space or a separator; give each origin an entry of its own")]
    Separator,
    #[error("its scheme is not http, https, ws or wss")]
    Scheme,
    #[error("its wildcard covers every site, or a whole top-level domain; name a domain, as in https://*.example.com")]
    TooBroad,
    #[error("a wildcard can only be the first label of a domain name, as in https://*.example.com")]
    Wildcard,
    #[error("it holds a user name or password; name just the origin")]
    Credentials,
    #[error("CSP cannot name an IPv6 address; use a host name")]
    Ipv6,
    #[error("its host is not a domain name or an IPv4 address")]
    Host,
    #[error("its port is not * or a number from 1 to 65535")]
    Port,
    #[error("CSP cannot match its path, query or fragment; name just the origin")]
    Path,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Scheme {
    websocket: bool,
    secure: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Host {
    Name(String),
    /// Every name under this one, at any depth, but not the name itself.
    Under(String),
    Address(Ipv4Addr),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Port {
    Default,
    Number(u16),
    Any,
}

impl Source {
    /// Whether it names the machine that the browser runs on.
    pub fn is_loopback(&self) -> bool {
        self.host.is_loopback()
    }

    /// Whether it admits this host name or address, on any port and by any scheme.
    pub fn covers_host(&self, host: &str) -> bool {
        Host::parse_exact(host).is_ok_and(|host| self.host.covers(&host))
    }

    /// Whether it admits everything that `other` does. A WebSocket counts as a request to its HTTP origin.
    pub fn covers(&self, other: &Source) -> bool {
        let path = self.path.is_empty()
            || self.path == other.path
            || (self.path.ends_with('/') && other.path.starts_with(&self.path));
        path && self.host.covers(&other.host)
            && (self.port == Port::Any || self.port == other.port)
            && (!self.scheme.secure || other.scheme.secure)
    }

    /// Whether it admits `domain` or any name under it.
    pub(super) fn overlaps_domain(&self, domain: &str) -> bool {
        Host::parse_exact(domain).is_ok_and(|domain| {
            self.host.covers(&domain)
                || matches!(domain, Host::Name(name) if Host::Under(name.clone()).covers(&self.host))
        })
    }

    /// CSP lets an insecure source match its secure upgrade, so port 80 stands for 443 as well.
    pub(super) fn covers_port(&self, port: u16) -> bool {
        let own = match self.port {
            Port::Any => return true,
            Port::Number(number) => number,
            Port::Default => self.scheme.default_port(),
        };
        own == port || (own, port) == (80, 443)
    }

    /// The part of this source that `limit` names, if it names one.
    pub(super) fn narrowed_to(&self, limit: &Source) -> Option<Source> {
        let scheme = Scheme { websocket: self.scheme.websocket, ..limit.scheme };
        self.covers(limit).then(|| Source { scheme, ..limit.clone() })
    }

    /// URL patterns for `Connection-Allowlist`, which sees a WebSocket as its HTTP handshake and knows no upgrades.
    pub(super) fn url_patterns(&self) -> impl Iterator<Item = String> {
        let schemes: &[&str] = if self.scheme.secure { &["https"] } else { &["http", "https"] };
        schemes.iter().map(|scheme| format!("{scheme}://{}{}", self.host, self.port))
    }
}

impl FromStr for Source {
    type Err = SourceError;

    fn from_str(entry: &str) -> Result<Self, SourceError> {
        let entry = entry.trim();
        if entry.len() > MAX_LENGTH {
            return Err(SourceError::TooLong);
        }
        if entry.contains(|c: char| c.is_whitespace() || c.is_control() || c == ';' || c == ',') {
            return Err(SourceError::Separator);
        }
        let unquoted_keyword = ["self", "none", "unsafe-inline", "unsafe-eval"].contains(&entry);
        if unquoted_keyword || entry.starts_with('\'') || (entry.ends_with(':') && !entry.contains('/')) {
            return Err(SourceError::Keyword);
        }
        let (scheme, rest) = match entry.split_once("://") {
            Some((scheme, rest)) => (Some(Scheme::parse(scheme)?), rest),
            None => (None, entry.strip_prefix("//").unwrap_or(entry)),
        };
        let (authority, path) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
        if authority.contains('@') {
            return Err(SourceError::Credentials);
        }
        if authority.starts_with('[') {
            return Err(SourceError::Ipv6);
        }
        let (host, port) = authority.split_once(':').map_or((authority, None), |(host, port)| (host, Some(port)));
        let host = Host::parse(host)?;
        let scheme = scheme.unwrap_or(Scheme { websocket: false, secure: !host.is_loopback() });
        let port = port.map_or(Ok(Port::Default), |port| Port::parse(port, scheme))?;
        Ok(Self { host, port, scheme, path: parse_path(path)? })
    }
}

fn parse_path(path: &str) -> Result<String, SourceError> {
    // CSP has no path wildcard. A trailing slash is how it says what people mean by `/*`.
    let path = path.strip_suffix('*').filter(|folder| folder.ends_with('/')).unwrap_or(path);
    let plain = path.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"/-._~@+".contains(&byte));
    if !plain || path.contains("//") || path.split('/').any(|segment| segment == "." || segment == "..") {
        return Err(SourceError::Path);
    }
    Ok(if path == "/" { String::new() } else { path.to_owned() })
}

impl Scheme {
    fn parse(scheme: &str) -> Result<Self, SourceError> {
        let (websocket, secure) = match scheme.to_ascii_lowercase().as_str() {
            "http" => (false, false),
            "https" => (false, true),
            "ws" => (true, false),
            "wss" => (true, true),
            _ => return Err(SourceError::Scheme),
        };
        Ok(Self { websocket, secure })
    }

    fn default_port(self) -> u16 {
        if self.secure { 443 } else { 80 }
    }
}

impl Host {
    fn parse(host: &str) -> Result<Self, SourceError> {
        if host == "*" {
            return Err(SourceError::TooBroad);
        }
        let Some(parent) = host.strip_prefix("*.") else { return Self::parse_exact(host) };
        let Self::Name(parent) = Self::parse_exact(parent)? else { return Err(SourceError::Wildcard) };
        let too_broad = match parent.split_once('.') {
            None => parent != "localhost",
            Some((label, country)) => country.len() == 2 && REGISTRY_LABELS.contains(&label),
        };
        if too_broad { Err(SourceError::TooBroad) } else { Ok(Self::Under(parent)) }
    }

    /// The URL standard's parser folds case, IDN and the numeric forms of IPv4. What it lets through is checked after.
    fn parse_exact(host: &str) -> Result<Self, SourceError> {
        if host.contains('*') {
            return Err(SourceError::Wildcard);
        }
        match url::Host::parse(host).map_err(|_| SourceError::Host)? {
            url::Host::Ipv4(address) => Ok(Self::Address(address)),
            url::Host::Ipv6(_) => Err(SourceError::Ipv6),
            url::Host::Domain(name) => {
                let name = name.strip_suffix('.').unwrap_or(&name);
                let is_label =
                    |label: &str| !label.is_empty() && label.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'-');
                if name.split('.').all(is_label) { Ok(Self::Name(name.to_owned())) } else { Err(SourceError::Host) }
            }
        }
    }

    fn is_loopback(&self) -> bool {
        match self {
            Self::Name(name) | Self::Under(name) => name == "localhost" || is_under(name, "localhost"),
            // A connection to 0.0.0.0 arrives at the local machine too.
            Self::Address(address) => address.is_loopback() || address.is_unspecified(),
        }
    }

    fn covers(&self, other: &Host) -> bool {
        self == other
            || matches!((self, other), (Self::Under(parent), Self::Name(name) | Self::Under(name)) if is_under(name, parent))
    }
}

fn is_under(name: &str, parent: &str) -> bool {
    name.strip_suffix(parent).is_some_and(|labels| labels.ends_with('.'))
}

impl Port {
    fn parse(port: &str, scheme: Scheme) -> Result<Self, SourceError> {
        if port == "*" {
            return Ok(Self::Any);
        }
        match port.parse() {
            Ok(0) | Err(_) => Err(SourceError::Port),
            Ok(number) if number == scheme.default_port() => Ok(Self::Default),
            Ok(number) => Ok(Self::Number(number)),
        }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let protocol = if self.scheme.websocket { "ws" } else { "http" };
        let secure = if self.scheme.secure { "s" } else { "" };
        write!(f, "{protocol}{secure}://{}{}{}", self.host, self.port, self.path)
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name(name) => f.write_str(name),
            Self::Under(parent) => write!(f, "*.{parent}"),
            Self::Address(address) => address.fmt(f),
        }
    }
}

impl fmt::Display for Port {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Default => Ok(()),
            Self::Number(number) => write!(f, ":{number}"),
            Self::Any => f.write_str(":*"),
        }
    }
}

impl TryFrom<String> for Source {
    type Error = SourceError;

    fn try_from(entry: String) -> Result<Self, SourceError> {
        entry.parse()
    }
}

impl From<Source> for String {
    fn from(source: Source) -> Self {
        source.to_string()
    }
}
