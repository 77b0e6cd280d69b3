//! Clients that do what no library would: stop half way, send without end, or never read.

use reqwest::Method;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use super::*;

pub const MIB: usize = 1 << 20;
const ENGINE: &str = "/adp/v2/chat/conn/?EIO=4&transport=";

pub struct Raw {
    stream: TcpStream,
    /// What has been read and not yet returned.
    received: Vec<u8>,
}

impl Raw {
    pub async fn connect(app: &TestApp) -> Self {
        let stream = TcpStream::connect(app.server.url.trim_start_matches("http://")).await.unwrap();
        Self { stream, received: vec![] }
    }

    /// Sends the head of a POST. Each header ends with a line break. With no length, the body is one endless chunk.
    pub async fn post(app: &TestApp, path: &str, headers: &str, length: Option<usize>) -> Self {
        let framing = match length {
            Some(length) => format!("content-length: {length}\r\n\r\n"),
            None => "transfer-encoding: chunked\r\n\r\nffffffffff\r\n".into(),
        };
        let mut raw = Self::connect(app).await;
        raw.send(format!("POST {path} HTTP/1.1\r\nhost: localhost\r\n{headers}{framing}")).await;
        raw
    }

    /// A WebSocket that has not signed in.
    pub async fn websocket(app: &TestApp) -> Self {
        let mut raw = Self::connect(app).await;
        let upgrade = "connection: upgrade\r\nupgrade: websocket\r\nsec-websocket-key: dGhlIHNhbXBsZSBub25jZQ==";
        raw.send(format!("GET {ENGINE}websocket HTTP/1.1\r\nhost: localhost\r\n{upgrade}\r\n\r\n")).await;
        raw.until("\"sid\"").await;
        raw
    }

    pub async fn socket(app: &TestApp, user: &User) -> Self {
        let mut raw = Self::websocket(app).await;
        raw.packet(&format!("40{}", json!({"token": user.token}))).await;
        raw.until("40{").await;
        raw
    }

    /// The header of a text frame, whose mask changes nothing.
    pub async fn announce(&mut self, length: usize) {
        self.send([&[0x81, 0xff], &(length as u64).to_be_bytes()[..], &[0; 4]].concat()).await;
    }

    pub async fn packet(&mut self, packet: &str) {
        self.announce(packet.len()).await;
        self.send(packet).await;
    }

    pub async fn emit(&mut self, ack: u32, name: &str, fields: Value) {
        self.packet(&format!("42{ack}{}", json!([name, fields]))).await;
    }

    pub async fn send(&mut self, bytes: impl AsRef<[u8]>) {
        self.stream.write_all(bytes.as_ref()).await.unwrap();
    }

    /// Sends up to this many bytes, and returns how many the server took before it hung up.
    pub async fn flood(&mut self, most: usize) -> usize {
        let (block, mut sent) = (vec![b'a'; 64 * 1024], 0);
        while let Ok(count @ 1..) = in_time(self.stream.write(&block[..block.len().min(most - sent)])).await {
            sent += count;
        }
        sent
    }

    /// Reads up to these words, and returns all that came with them.
    pub async fn until(&mut self, words: &str) -> String {
        while !String::from_utf8_lossy(&self.received).contains(words) {
            let is_open = self.read().await;
            assert!(is_open, "no {words:?} in {:?}", String::from_utf8_lossy(&self.received));
        }
        String::from_utf8_lossy(&std::mem::take(&mut self.received)).into()
    }

    /// Reads until the server hangs up.
    pub async fn rest(mut self) -> String {
        while self.read().await {}
        String::from_utf8_lossy(&self.received).into()
    }

    async fn read(&mut self) -> bool {
        self.received.reserve(64 * 1024);
        in_time(self.stream.read_buf(&mut self.received)).await.is_ok_and(|count| count > 0)
    }
}

/// A Socket.IO session over long polling.
pub struct Polling {
    url: String,
    pub path: String,
}

impl Polling {
    pub async fn open(app: &TestApp) -> Self {
        let mut polling = Self { url: app.server.url.clone(), path: format!("{ENGINE}polling") };
        let opened: Value = serde_json::from_str(&polling.poll().await.unwrap()[1..]).unwrap();
        polling.path += &format!("&sid={}", text(&opened["sid"]));
        polling
    }

    pub async fn signed_in(app: &TestApp, user: &User) -> Self {
        let polling = Self::open(app).await;
        polling.post(format!("40{}", json!({"token": user.token}))).await;
        polling.until("40{").await;
        polling
    }

    pub async fn post(&self, packets: String) -> String {
        let request = request(Method::POST, format!("{}{}", self.url, self.path)).body(packets);
        request.send().await.unwrap().text().await.unwrap()
    }

    /// `None` once the session has ended.
    pub async fn poll(&self) -> Option<String> {
        let response = request(Method::GET, format!("{}{}", self.url, self.path)).send().await.unwrap();
        response.error_for_status().ok()?.text().await.ok()
    }

    pub async fn until(&self, words: &str) -> String {
        eventually(async || Some(self.poll().await.expect("the session is open")).filter(|got| got.contains(words)))
            .await
    }
}

impl User {
    pub fn authorization(&self) -> String {
        format!("authorization: Bearer {}\r\n", self.token)
    }
}
