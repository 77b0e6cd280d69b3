//! A small MCP server that is described by JSON and can misbehave on request.
//!
//! In process: `let fixture = Fixture::http(json!({...})).await`, then [`Fixture::url`], [`Fixture::set`] and
//! [`Fixture::requests`]. As a program: `fixture-mcp SPEC.json [--listen 127.0.0.1:0] [--log FILE]`, on stdio unless
//! `--listen` is given, in which case it prints its URL. The spec file is read again for each request.
//!
//! # The spec
//!
//! Every key is optional.
//!
//! ```json
//! {
//!   "tools": [
//!     { "name": "show", "_meta": { "ui": { "resourceUri": "ui://demo/view.html" } },
//!       "reply": { "result": { "content": [{ "type": "text", "text": "Hello" }] } } },
//!     { "name": "echo" }
//!   ],
//!   "resources": [{ "uri": "ui://demo/view.html", "text": "<p>Hello</p>" }]
//! }
//! ```
//!
//! | Key | Meaning |
//! |---|---|
//! | `tools` | Definitions, listed as written, with an `inputSchema` added if there is none. `reply` says what a call does. `onlyFor` holds request headers without which the tool does not exist; the header `account` is the account behind a token or key. `scope` is an OAuth scope that a call needs. |
//! | `resources` | Items of `resources/read`, as written. `mimeType` defaults to that of a View. `file` names a file to serve as `text`. `listMeta` is the `_meta` of the list entry, and `"listed": false` leaves that out. `reply` overrides the read. `onlyFor` and `scope` are as for tools. |
//! | `resourceTemplates` | Listed as written |
//! | `methods` | Method name to a reply that overrides it |
//! | `name`, `revision` | `fixture` and `2025-11-25` by default. `2026-07-28` refuses `initialize`. |
//! | `discover` | How an older revision meets `server/discover`: `refuse` (default), `ignore` or `exit` |
//! | `pageSize` | Splits tool and resource lists |
//! | `cache` | Members added to lists and reads, such as `{"ttlMs": 1000, "cacheScope": "public"}` |
//! | `uiOnlyIfAdvertised` | Lists tools without `_meta` unless the client advertised the UI extension |
//! | `stateful`, `sse` | HTTP: hand out sessions; reply with event streams |
//! | `forgottenStatus` | HTTP: the status for an unknown session, 404 by default |
//! | `status`, `location` | HTTP: refuse every request with this status and `Location` |
//! | `retired` | HTTP: behave as the retired HTTP+SSE transport |
//! | `apiKeys` | HTTP: key to account. A request without one, as a bearer token or in `X-Api-Key`, gets 401. |
//! | `oauth` | HTTP: an object, even an empty one, makes the fixture want OAuth and be its own authorization server |
//! | `startDelayMs`, `stdout`, `stderr` | stdio: wait before serving; text to print before each reply |
//! | `linger` | stdio: stay alive after stdin closes |
//!
//! # A reply
//!
//! With none of the keys down to `elicit`, a tool echoes: its arguments are the `structuredContent`, and their JSON the text.
//!
//! | Key | Meaning |
//! |---|---|
//! | `result`, `error` | The JSON-RPC result, or error |
//! | `raw` | The result as text, put on the wire unchanged |
//! | `count` | `true` for `structuredContent: {"count": n}`, counting such calls in this session |
//! | `ask` | Sends the client a request with this method, and returns its response as `structuredContent` |
//! | `whoami` | `true` for `structuredContent: {account, pid, env}`, with the variables whose names start with `FIXTURE_` |
//! | `elicit` | Asks with these parameters of `elicitation/create`, in the revision's way, and returns the answer as `structuredContent` |
//! | `visit` | The parameters of a URL elicitation. Every other call, starting with the first, fails with error -32042 and these. |
//! | `progress` | Parameters of progress notifications, sent before anything else |
//! | `delayMs`, `hang` | Waits first, or for ever |
//! | `endless` | Writes this text again and again in place of an answer, and adds no line break |
//! | `notify` | Methods of notifications to send before the result |
//! | `exit` | Exits with this code instead of answering. Over HTTP, ends the response instead. |
//! | `resume` | With `sse` and `stateful`: ends the stream early, and answers on the one that resumes it |
//! | `status` | HTTP: the response's status |
//!
//! # OAuth
//!
//! The server checks PKCE, `resource` and redirect URLs. It rotates refresh tokens, and a second use of one ends the
//! grant. Its sign-in page has a textbox "Account" and the buttons "Allow" and "Deny"; adding `&account=NAME` to its URL
//! skips it. `POST /oauth/test/revoke` ends the tokens of every account.
//!
//! | Key | Meaning |
//! |---|---|
//! | `scope` | What a 401 asks for |
//! | `withheld` | Scopes that are never granted |
//! | `strangers` | `true` serves whatever has no `scope` without a token |
//! | `clients` | Id to secret (or `""`) of clients that need no registration. They may use client credentials. |
//! | `expiresIn`, `grace` | Seconds that an access token is said to last (3600), and lasts beyond that (0) |
//! | `refresh` | `false` issues no refresh tokens |
//! | `metadata`, `resourceMetadata` | Members that replace those of the two documents |
//! | `tokenStatus`, `tokenDelayMs` | The token endpoint fails with this status; answers this late |
//!
//! # The log
//!
//! One JSON object per message received: `method`, `id`, `params`, `headers` (lower-case names) and `pid`. An HTTP
//! `GET` or `DELETE` is logged with that as its method, and a response that the client closed early as `closed`.
//! A request to the authorization server has its path as the method (`/oauth/token`) and its fields as `params`.

mod http;
mod oauth;
mod server;
mod stdio;

use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;

use serde_json::Value;
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio::task::JoinHandle;

use self::server::{Server, Source};

/// A fixture on loopback HTTP. It stops when dropped.
pub struct Fixture {
    server: Arc<Server>,
    address: SocketAddr,
    stop: watch::Sender<()>,
    task: JoinHandle<()>,
}

impl Fixture {
    pub async fn http(spec: Value) -> Self {
        Self::http_at(([127, 0, 0, 1], 0).into(), spec).await
    }

    /// For a server that comes back where it was.
    pub async fn http_at(address: SocketAddr, spec: Value) -> Self {
        Self::listen(address, Server::new(Source::Memory(spec.into()), None)).await
    }

    async fn listen(address: SocketAddr, server: Arc<Server>) -> Self {
        assert!(address.ip().is_loopback(), "a fixture listens only on loopback");
        let listener = TcpListener::bind(address).await.expect("the address is free");
        let address = listener.local_addr().expect("it is bound");
        let (stop, stopped) = watch::channel(());
        Self { task: tokio::spawn(http::serve(listener, server.clone(), stopped)), server, address, stop }
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    pub fn url(&self) -> String {
        format!("http://{}/mcp", self.address)
    }

    /// Replaces the spec.
    pub fn set(&self, spec: Value) {
        self.server.set(spec);
    }

    /// The log entries with this method.
    pub fn requests(&self, method: &str) -> Vec<Value> {
        self.server.received.lock().iter().filter(|entry| entry["method"] == method).cloned().collect()
    }

    /// Empties the log, which would otherwise fill the memory of a long run.
    pub fn forget_requests(&self) {
        self.server.received.lock().clear();
    }

    /// Sends a notification on every stream that is listening, and returns how many were.
    pub fn notify(&self, method: &str) -> usize {
        self.server.notify(method)
    }

    pub fn forget_sessions(&self) {
        self.server.sessions.lock().clear();
    }

    /// Signs in at an authorization URL as a browser would. Returns the callback's query, or the server's error.
    pub fn approve(&self, authorization_url: &str, account: &str) -> Result<String, &'static str> {
        let mut params = oauth::fields(authorization_url.split_once('?').ok_or("no query")?.1.as_bytes());
        params["account"] = account.into();
        let origin = format!("http://{}", self.address);
        let back = self.server.authority.lock().authorize(&self.server.spec()["oauth"], &origin, &params)?;
        Ok(back.query().unwrap_or_default().into())
    }

    /// Ends every access token. Refresh tokens still work.
    pub fn expire_tokens(&self) {
        self.server.authority.lock().end(None, false);
    }

    /// Ends all of an account's tokens.
    pub fn revoke(&self, account: &str) {
        self.server.authority.lock().end(Some(account), true);
    }

    pub fn forget_clients(&self) {
        self.server.authority.lock().forget_clients();
    }

    /// Cancels the requests to the client that are still open. The calls behind them go on waiting.
    pub fn withdraw_questions(&self) {
        self.server.withdraw_questions();
    }

    /// Returns once the port and every connection are closed.
    pub async fn stop(self) {
        drop(self.stop);
        self.task.await.expect("the fixture did not panic");
    }
}

/// Serves the spec in a file: on stdio until that closes, or for ever at `listen`.
pub async fn run(spec: &Path, listen: Option<SocketAddr>, log: Option<&Path>) {
    let server = Server::new(Source::File(spec.to_owned()), log.map(Path::to_owned));
    let Some(address) = listen else { return stdio::serve(server).await };
    let fixture = Fixture::listen(address, server).await;
    println!("{}", fixture.url());
    std::future::pending().await
}

/// The entries with this method in a log file.
pub fn logged(log: &Path, method: &str) -> Vec<Value> {
    let text = std::fs::read_to_string(log).unwrap_or_default();
    // The last line may be half written.
    let entries = text.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    entries.filter(|entry| entry["method"] == method).collect()
}
