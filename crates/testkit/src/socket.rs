//! A Socket.IO client for Casement's socket, over a plain WebSocket.

use std::collections::VecDeque;
use std::io::{Error, Result};

use futures::{SinkExt, StreamExt};
use serde_json::{Value, json};
use tokio::net::TcpStream;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_tungstenite::tungstenite::{Message, Utf8Bytes};
use tokio_tungstenite::{WebSocketStream, client_async_with_config};

/// It answers the server's pings only while one of its methods runs. Dropping it cuts the connection.
pub struct Socket {
    stream: WebSocketStream<TcpStream>,
    calls: u64,
    /// Events that came while an acknowledgement was awaited.
    events: VecDeque<Utf8Bytes>,
}

impl Socket {
    /// `url` is `http://ADDRESS`. A refused token is an error that quotes the server.
    pub async fn connect(url: &str, token: &str) -> Result<Self> {
        let address = url.trim_start_matches("http://");
        let stream = TcpStream::connect(address).await?;
        stream.set_nodelay(true)?;
        let request = format!("ws://{address}/adp/v2/chat/conn/?EIO=4&transport=websocket");
        let config = WebSocketConfig::default().read_buffer_size(16 << 10).max_frame_size(None).max_message_size(None);
        let (stream, _) = client_async_with_config(request, stream, Some(config)).await.map_err(Error::other)?;
        let mut socket = Self { stream, calls: 0, events: VecDeque::new() };
        socket.receive().await?;
        socket.send(format!("40{}", json!({ "token": token }))).await?;
        let answer = socket.receive().await?;
        if answer.starts_with("40") { Ok(socket) } else { Err(Error::other(answer.as_str())) }
    }

    /// Emits an event with this JSON, and returns the JSON of its acknowledgement.
    pub async fn call(&mut self, name: &str, json: &str) -> Result<String> {
        self.calls += 1;
        self.send(format!("42{}[\"{name}\",{json}]", self.calls)).await?;
        let opening = format!("43{}[", self.calls);
        loop {
            let packet = self.receive().await?;
            match packet.strip_prefix(&opening).and_then(|rest| rest.strip_suffix(']')) {
                Some(reply) => return Ok(reply.into()),
                None => self.events.push_back(packet),
            }
        }
    }

    /// The next event. It is an error if the server has closed the socket.
    pub async fn event(&mut self) -> Result<Value> {
        let packet = match self.events.pop_front() {
            Some(packet) => packet,
            None => self.receive().await?,
        };
        let items = packet.strip_prefix("42").ok_or_else(|| Error::other(format!("not an event: {packet}")))?;
        Ok(serde_json::from_str::<(String, Value)>(items)?.1)
    }

    /// Drops the events that have been received and not yet taken.
    pub fn forget_events(&mut self) {
        self.events.clear();
    }

    async fn send(&mut self, packet: String) -> Result<()> {
        self.stream.send(packet.into()).await.map_err(Error::other)
    }

    async fn receive(&mut self) -> Result<Utf8Bytes> {
        loop {
            match self.stream.next().await.transpose().map_err(Error::other)? {
                Some(Message::Text(packet)) if packet == "2" => self.send("3".into()).await?,
                Some(Message::Text(packet)) if packet != "41" && packet != "1" => return Ok(packet),
                _ => return Err(Error::other("the server closed the socket")),
            }
        }
    }
}
