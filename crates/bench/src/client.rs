//! Sending actions on each transport.

use std::{sync::LazyLock, time::Duration};

use anyhow::{Context, Result, ensure};
use casement_testkit::socket::Socket;
use reqwest::{RequestBuilder, header::CONTENT_TYPE};
use ring::{digest, hmac};
use serde_json::{Value, json};

pub const SECRET_ID: &str = "bench";
pub const SECRET_KEY: &str = "a-key-for-a-server-that-lives-for-a-minute";

pub static HTTP: LazyLock<reqwest::Client> = LazyLock::new(|| {
    #[expect(deprecated, reason = "reqwest wants a provider, though nothing here uses TLS")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let builder = reqwest::Client::builder().no_proxy().tls_certs_only([]).timeout(Duration::from_secs(120));
    builder.pool_idle_timeout(Duration::from_secs(3)).build().expect("the settings are valid")
});

/// Someone with a bearer token.
#[derive(Clone)]
pub struct User {
    pub url: String,
    pub token: String,
}

pub enum Transport {
    Http(User),
    Socket(Box<Socket>),
    /// TC3, to the server at this URL.
    Signed(String),
}

impl User {
    pub fn post(&self, path: &str, json: String) -> RequestBuilder {
        let request = HTTP.post(format!("{}{path}", self.url)).bearer_auth(&self.token);
        request.header(CONTENT_TYPE, "application/json").body(json)
    }

    pub fn http(&self) -> Transport {
        Transport::Http(self.clone())
    }

    pub async fn socket(&self) -> Result<Transport> {
        Ok(Transport::Socket(Box::new(Socket::connect(&self.url, &self.token).await?)))
    }

    pub async fn call(&self, action: &str, fields: Value) -> Result<Value> {
        self.http().call(action, fields).await
    }

    pub async fn conversation(&self) -> Result<Value> {
        Ok(self.call("CreateConversation", json!({})).await?["ConversationId"].take())
    }

    /// Opens a tool's View in a new conversation. Returns the fields that name them in any request.
    pub async fn open_view(&self, plugin: &str, tool: &str) -> Result<Value> {
        let mut fields = json!({ "ConversationId": self.conversation().await?, "PluginId": plugin, "ToolName": tool });
        fields["ThreadId"] = self.call("RunTool", fields.clone()).await?["McpApp"]["ThreadId"].take();
        self.call("DescribeView", fields.clone()).await?;
        Ok(fields)
    }
}

impl Transport {
    /// The reply as text, so that the client's parsing is not timed. A refusal is an error.
    pub async fn send(&mut self, action: &str, json: String) -> Result<String> {
        let reply = match self {
            Self::Http(user) => text(user.post(&format!("/api/{action}"), json)).await,
            Self::Signed(url) => text(signed(url, action, json)).await,
            Self::Socket(socket) => socket.call(action, &json).await.map_err(Into::into),
        };
        let reply = reply.with_context(|| action.to_owned())?;
        let opening = &reply[..reply.floor_char_boundary(100)];
        ensure!(!opening.contains(r#""Error":{"#), "{action}: {reply}");
        Ok(reply)
    }

    pub async fn call(&mut self, action: &str, fields: Value) -> Result<Value> {
        Ok(serde_json::from_str(&self.send(action, fields.to_string()).await?)?)
    }

    pub fn as_socket(&mut self) -> Option<&mut Socket> {
        if let Self::Socket(socket) = self { Some(socket) } else { None }
    }
}

pub async fn text(request: RequestBuilder) -> Result<String> {
    let response = request.send().await?;
    let (status, text) = (response.status(), String::from_utf8(response.bytes().await?.into())?);
    ensure!(status.is_success(), "{status}: {text}");
    Ok(text)
}

/// `fields` with the members of `more`.
pub fn with(fields: &Value, more: Value) -> Value {
    let members = [fields, &more].into_iter().filter_map(Value::as_object).flatten();
    members.map(|(name, value)| (name, value.clone())).collect()
}

fn signed(url: &str, action: &str, json: String) -> RequestBuilder {
    let sha256 = |text: &str| hex::encode(digest::digest(&digest::SHA256, text.as_bytes()));
    let (now, host) = (jiff::Timestamp::now(), url.trim_start_matches("http://"));
    let scope = format!("{}/adp/tc3_request", now.strftime("%F"));
    let request =
        format!("POST\n/\n\ncontent-type:application/json\nhost:{host}\n\ncontent-type;host\n{}", sha256(&json));
    let message = format!("TC3-HMAC-SHA256\n{}\n{scope}\n{}", now.as_second(), sha256(&request));
    let signature = scope.split('/').chain([&*message]).fold(format!("TC3{SECRET_KEY}").into_bytes(), |key, part| {
        hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &key), part.as_bytes()).as_ref().into()
    });
    let authorization = format!(
        "TC3-HMAC-SHA256 Credential={SECRET_ID}/{scope}, SignedHeaders=content-type;host, Signature={}",
        hex::encode(signature)
    );
    let request = HTTP.post(url).header("authorization", authorization).header(CONTENT_TYPE, "application/json");
    request.header("x-tc-action", action).header("x-tc-timestamp", now.as_second()).body(json)
}
