//! Reading a chat's server-sent events.

use std::{io, pin::Pin};

use futures::TryStreamExt;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, Lines};
use tokio_util::io::StreamReader;

use super::*;

/// An open stream, which hangs up when dropped.
pub struct Events {
    lines: Lines<Pin<Box<dyn AsyncBufRead + Send>>>,
    /// Every event that has been read.
    pub seen: Vec<Value>,
}

impl Events {
    pub async fn open(request: reqwest::RequestBuilder) -> Self {
        let response = request.send().await.unwrap();
        assert_eq!(response.status(), 200);
        assert_eq!(response.headers()["content-type"], "text/event-stream");
        let reader: Pin<Box<dyn AsyncBufRead + Send>> =
            Box::pin(StreamReader::new(response.bytes_stream().map_err(io::Error::other)));
        Self { lines: reader.lines(), seen: vec![] }
    }

    /// The next event, or `None` after `[DONE]`.
    pub async fn next(&mut self) -> Option<Value> {
        let mut name = String::new();
        loop {
            let line = self.lines.next_line().await.unwrap().expect("the stream ends with [DONE]");
            match line.split_once(": ") {
                Some(("event", event)) => name = event.into(),
                Some(("data", "[DONE]")) if name == "done" => return None,
                Some(("data", data)) => {
                    let event: Value = serde_json::from_str(data).unwrap();
                    assert_eq!(event["Type"], name, "an event is named after its type");
                    self.seen.push(event.clone());
                    return Some(event);
                }
                _ => {}
            }
        }
    }

    /// Reads up to the next event of this type, and returns it.
    pub async fn until(&mut self, r#type: &str) -> Value {
        while let Some(event) = self.next().await {
            if event["Type"] == r#type {
                return event;
            }
        }
        panic!("no {type} in {:#?}", lines(&self.seen, "Type Error"))
    }

    /// Reads to the end, and returns every event.
    pub async fn all(mut self) -> Vec<Value> {
        while self.next().await.is_some() {}
        self.seen
    }

    /// Reads to the end, and returns the record that was completed last.
    pub async fn response(self) -> Value {
        let mut last = self.all().await.pop().expect("there is an event");
        assert_eq!(last["Type"], "response.completed", "{last}");
        last["Response"].take()
    }

    /// The error of a request that was refused, which is then the only event.
    pub async fn refusal(self) -> Value {
        let mut events = self.all().await;
        assert_eq!(lines(&events, "Type"), ["error"]);
        events[0]["Error"].take()
    }

    /// What a client would resume after.
    pub fn seq(&self) -> i64 {
        self.seen.iter().rev().find_map(|event| event["Seq"].as_i64()).unwrap_or(0)
    }
}

/// A line for each message: its type, status and text.
pub fn gist(messages: &[Value]) -> Vec<String> {
    lines(messages, "Type Status Contents/0/Text Contents/1/Text")
}
