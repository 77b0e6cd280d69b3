//! Following a turn, as server-sent events or on a socket.

use anyhow::{Context, Result, bail, ensure};
use casement_testkit::socket::Socket;
use serde_json::{Value, json};

use crate::client::Transport;

pub enum Turn<'a> {
    Stream { response: reqwest::Response, unread: Vec<u8> },
    Socket(&'a mut Socket),
}

impl<'a> Turn<'a> {
    /// Over HTTP, the turn comes as server-sent events.
    pub async fn start(transport: &'a mut Transport, conversation: &Value) -> Result<Self> {
        let contents = json!([{ "Type": "text", "Text": "Go on." }]);
        let request =
            json!({ "RequestId": "1", "ConversationId": conversation, "Incremental": true, "Contents": contents });
        if let Transport::Http(user) = transport {
            return Ok(Self::Stream {
                response: user.post("/adp/v2/chat", request.to_string()).send().await?,
                unread: vec![],
            });
        }
        transport.as_socket().context("a turn is not signed")?.forget_events();
        transport.call("request", json!({ "Request": request })).await?;
        transport.as_socket().map(Self::Socket).context("a turn is not signed")
    }

    async fn next(&mut self) -> Result<Value> {
        let (response, unread) = match self {
            Self::Socket(socket) => return Ok(socket.event().await?),
            Self::Stream { response, unread } => (response, unread),
        };
        let mut searched = 0;
        loop {
            let Some(end) = unread[searched..].iter().position(|&byte| byte == b'\n') else {
                searched = unread.len();
                unread.extend_from_slice(&response.chunk().await?.context("the stream was cut")?);
                continue;
            };
            let line: Vec<u8> = unread.drain(..=std::mem::take(&mut searched) + end).collect();
            if let Some(data) = line.strip_prefix(b"data: ") {
                return serde_json::from_slice(data).context("the stream ended before its turn");
            }
        }
    }

    /// Reads up to the first event of this type. Returns it, and adds the text that streamed to `text`.
    pub async fn until(&mut self, r#type: &str, text: &mut String) -> Result<Value> {
        loop {
            let event = self.next().await?;
            match event["Type"].as_str() {
                Some("text.delta") => text.push_str(event["Text"].as_str().unwrap_or_default()),
                Some("error") => bail!("the turn failed: {event}"),
                _ => {}
            }
            if event["Type"] == r#type {
                return Ok(event);
            }
        }
    }

    /// Reads to the end of a turn that must succeed, and returns the text that streamed meanwhile.
    pub async fn finish(mut self) -> Result<String> {
        let mut text = String::new();
        let last = self.until("response.completed", &mut text).await?;
        ensure!(last["Response"]["Status"] == "success", "the turn did not succeed: {last}");
        if let Self::Stream { response, .. } = self {
            // Only a response that was read to its end leaves its connection for the next.
            response.bytes().await?;
        }
        Ok(text)
    }
}
