//! The most that a host will grant.

use super::{Permission, Source};

/// The most that a host grants a View, whatever its template asks for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Ceiling {
    /// The host's own names or addresses and its sandbox domains, without ports. No View may reach these or any name
    /// under them.
    pub own_hosts: Vec<String>,
    /// The port on which the host can be reached over loopback. When it is set, it alone decides which loopback
    /// entries are the host's own, since other servers share those names.
    pub own_port: Option<u16>,
    /// Whether a View may reach the machine that the browser runs on.
    pub allow_loopback: bool,
    /// The operator's cap on all four domain lists.
    pub domains: Option<Vec<Source>>,
    /// The operator's cap on permissions.
    pub permissions: Option<Vec<Permission>>,
    /// Keep to the specification's default policy: no eval, wasm, workers or `blob:` URLs.
    pub strict: bool,
}

impl Ceiling {
    /// Why no part of `source` can be granted, whatever the operator's cap says.
    pub(super) fn objection(&self, source: &Source) -> Option<&'static str> {
        let is_own = match self.own_port {
            Some(port) if source.is_loopback() => source.covers_port(port),
            _ => self.own_hosts.iter().any(|host| source.overlaps_domain(host)),
        };
        if is_own {
            Some("it covers the host's own address or its sandbox")
        } else if source.is_loopback() && !self.allow_loopback {
            Some("loopback addresses count only while the host itself is private to this machine")
        } else {
            None
        }
    }

    /// The parts of `source` that the operator allows.
    pub(super) fn allowed_parts(&self, source: &Source) -> Vec<Source> {
        match &self.domains {
            Some(cap) if !cap.iter().any(|limit| limit.covers(source)) => {
                cap.iter().filter_map(|limit| source.narrowed_to(limit)).collect()
            }
            _ => vec![source.clone()],
        }
    }

    pub(super) fn allows(&self, permission: Permission) -> bool {
        self.permissions.as_ref().is_none_or(|cap| cap.contains(&permission))
    }
}
