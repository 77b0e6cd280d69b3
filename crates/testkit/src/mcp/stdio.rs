use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use serde_json::json;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::sync::mpsc;

use super::server::{Server, reply_for};

pub async fn serve(server: Arc<Server>) {
    tokio::time::sleep(Duration::from_millis(server.spec()["startDelayMs"].as_u64().unwrap_or(0))).await;
    let (outbox, mut outgoing) = mpsc::unbounded_channel::<String>();
    tokio::spawn(async move {
        while let Some(message) = outgoing.recv().await {
            let _ = std::io::stdout().write_all((message + "\n").as_bytes());
        }
    });
    let mut lines = BufReader::new(tokio::io::stdin()).lines();
    while let Ok(Some(line)) = lines.next_line().await {
        let request = server.receive(serde_json::from_str(&line).expect("the client writes JSON"), json!({}));
        if request["method"].is_null() || request["id"].is_null() {
            continue;
        }
        let (server, outbox) = (server.clone(), outbox.clone());
        tokio::spawn(async move {
            let spec = server.spec();
            let reply = reply_for(&spec, &request);
            let _ = std::io::stderr().write_all(spec["stderr"].as_str().unwrap_or_default().as_bytes());
            if let Some(text) = reply["endless"].as_str() {
                let mut stdout = std::io::stdout().lock();
                while stdout.write_all(text.as_bytes()).is_ok() {}
            }
            let Some(answer) = server.answer(&request, &reply, &server.no_session, &outbox).await else {
                std::process::exit(reply["exit"].as_i64().unwrap_or(1) as i32);
            };
            let _ = outbox.send(format!("{}{answer}", spec["stdout"].as_str().unwrap_or_default()));
        });
    }
    if server.spec()["linger"] == true {
        std::future::pending().await
    }
}
