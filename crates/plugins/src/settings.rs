//! What is set once for all plugins.

use std::time::Duration;

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The largest tool result or resource.
    pub result_bytes: usize,
    pub result_depth: usize,
    /// The most users who have a session or process of their own with one plugin.
    pub sessions: usize,
    /// The most tools taken from one plugin.
    pub tools: usize,
    pub call_timeout: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            result_bytes: 32 << 20,
            result_depth: 1000,
            sessions: 4000,
            tools: 2000,
            call_timeout: Duration::from_secs(300),
        }
    }
}

impl Limits {
    /// Where reading a message stops. A low result limit must still let the handshake and tool list through.
    pub(crate) fn message_bytes(&self) -> usize {
        const ENVELOPE: usize = 4096;
        self.result_bytes.max(4 << 20).saturating_add(ENVELOPE)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Timing {
    /// How long after a connection starts, or a list is asked for again, requests wait for it.
    pub wait: Duration,
    /// How long a server may be silent on `server/discover` before it is taken for an older one.
    pub discover: Duration,
    /// The deadline for a handshake, and for a tool list. It covers `npx` downloading its package.
    pub connect: Duration,
    /// How often an HTTP server's tools are listed again when it gives no `ttlMs`.
    pub relist: Duration,
    /// How long a template that was read ahead serves its View, when its server gives no `ttlMs`.
    pub set_aside: Duration,
    /// How long a user's session lives unused.
    pub session_idle: Duration,
}

impl Default for Timing {
    fn default() -> Self {
        Self {
            wait: Duration::from_secs(5),
            discover: Duration::from_secs(1),
            connect: Duration::from_secs(60),
            relist: Duration::from_secs(30),
            set_aside: Duration::from_secs(3),
            session_idle: Duration::from_secs(30 * 60),
        }
    }
}

/// How Casement introduces itself, for a check that plays another kind of client.
#[derive(Clone, Debug, Default)]
pub struct Greeting {
    /// Leaves out the MCP Apps extension.
    pub plain: bool,
    /// Asks for this revision alone. An older server may still answer with another.
    pub revision: Option<String>,
}
