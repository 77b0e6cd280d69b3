//! Providers that fail.

use std::sync::Arc;
use std::time::Instant;

use casement_testkit::model::{Rules, Step};
use parking_lot::Mutex;

use super::*;

/// What is logged on this thread while it lives.
pub struct Log(Arc<Lines>, #[expect(dead_code)] tracing::subscriber::DefaultGuard);

#[derive(Default)]
struct Lines(Mutex<Vec<u8>>);

impl std::io::Write for &Lines {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.lock().write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

impl Log {
    pub fn start() -> Self {
        // tracing caches that nobody listens to a log line when another thread, with no subscriber, meets it first.
        let _ = tracing::subscriber::set_global_default(tracing_subscriber::registry());
        let lines = Arc::new(Lines::default());
        let subscriber = tracing_subscriber::fmt().with_writer(lines.clone()).finish();
        Self(lines, tracing::subscriber::set_default(subscriber))
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.0.0.lock()).into_owned()
    }
}

fn failure(status: u16, message: &str) -> Script {
    Script::raw(status, json!({ "error": { "message": message } }).to_string())
}

/// The error that a fault ends in when it never goes away, and how many requests it took.
async fn ending(rig: &Rig, fault: Script) -> (Error, usize) {
    (0..10).for_each(|_| rig.server.push(fault.clone()));
    (rig.respond(&ask()).await.0.unwrap_err(), rig.server.requests().len())
}

#[tokio::test]
async fn passing_faults_are_retried_and_void_what_was_sent() {
    let half = || Script::new().text("Half").call("todo__add", json!({}));
    for label in WIRES {
        let rig = Rig::new(label).await;
        let error = json!({ "type": "error", "error": { "type": "overloaded_error", "message": "Overloaded" } });
        let error = if label.starts_with("ollama") { "{\"error\":\"Overloaded\"}\n".to_owned() } else { sse([error]) };
        let broken = if label.starts_with("ollama") { "{\"message\n" } else { "data: {\"choi\n\n" };
        let faults = [
            failure(429, "Slow down"),
            failure(500, "Oops"),
            Script::raw(529, "<html>Overloaded</html>"),
            Script::raw(200, ""),
            half().cut(),
            half().step(Step::Reset),
            half().step(Step::Raw(error)),
            half().step(Step::Raw(broken.to_owned())),
        ];
        for fault in faults {
            rig.server.push(fault.clone());
            rig.server.push(Script::new().text("Whole"));
            let (reply, deltas) = rig.respond(&ask()).await;
            let reply = reply.unwrap();
            assert_eq!((reply.text.as_str(), reply.calls.len()), ("Whole", 0), "{label}: {fault:?}");
            assert_eq!(deltas.iter().filter(|delta| matches!(delta, Delta::Retrying { .. })).count(), 1);
        }
    }
}

#[tokio::test]
async fn a_stream_that_is_always_cut_is_never_taken_for_a_reply() {
    for label in WIRES {
        let (error, requests) = ending(&Rig::new(label).await, Script::new().text("Half").cut()).await;
        assert!(matches!(error, Error::CutShort { .. }) && requests == 4, "{label}: {error} after {requests}");
    }
    for begun in [Script::new().start_call("todo__add").arguments("{\"a\":"), Script::new().reasoning("Hm")] {
        let closed_by_a_proxy = begun.step(Step::Raw("data: [DONE]\n\n".into())).cut();
        assert!(matches!(ending(&Rig::new(WIRES[0]).await, closed_by_a_proxy).await, (Error::CutShort { .. }, 4)));
    }
}

#[tokio::test]
async fn each_failure_says_what_to_do() {
    let event = |event: Value| Script::raw(200, sse([event]));
    let gemini_pause = json!({ "error": { "message": "Quota", "details": [{ "retryDelay": "3600.5s" }] } });
    let [openai, anthropic, gemini, ollama] = WIRES;
    #[rustfmt::skip]
    let cases = [
        (openai, failure(429, "Slow down"), 4, "rate limit was reached (HTTP 429: Slow down). Try again in a moment"),
        (openai, failure(429, "Slow down").header("retry-after", "7200"), 1, "Try again in 7200 s"),
        (openai, failure(429, "Slow down").header("retry-after-ms", "90000"), 1, "Try again in 90 s"),
        (openai, failure(503, "Down").header("retry-after", "Fri, 01 Jan 2100 00:00:00 GMT"), 1, "failed (HTTP 503: Down)"),
        (openai, failure(503, "Down").header("retry-after", "-1e999"), 4, "Try again in a moment"),
        (gemini, Script::raw(429, gemini_pause.to_string()), 1, "Try again in 3600 s"),
        (openai, Script::raw(429, r#"{"error":{"code":"insufficient_quota"}}"#), 1, "billing"),
        (ollama, Script::raw(404, r#"{"error":"model 'qwen3' not found"}"#), 1, "Check name and base_url"),
        (openai, Script::raw(307, "").header("location", "/v1/chat/completions"), 1, "/v1/chat/completions (HTTP 307"),
        (openai, failure(400, &"No. ".repeat(10_000)), 1, "No. No…). Check the settings"),
        (openai, Script::raw(200, "<html>Welcome</html>"), 4, "not with a model's stream"),
        (openai, event(json!({ "error": { "code": 401, "message": "Who?" } })), 1, "refused the API key (Who?)"),
        (openai, event(json!({ "choices": [{ "finish_reason": "content_filter" }] })), 1, "content filter"),
        (openai, event(json!({ "choices": [{ "finish_reason": "error" }] })), 4, "cut short"),
        (anthropic, event(json!({ "type": "message_delta", "delta": { "stop_reason": "refusal" } })), 1, "content filter"),
        (gemini, event(json!({ "promptFeedback": { "blockReason": "SAFETY" } })), 1, "(SAFETY)"),
        (gemini, event(json!({ "candidates": [{ "finishReason": "MALFORMED_FUNCTION_CALL" }] })), 4, "MALFORMED"),
    ];
    for (label, fault, expected_requests, advice) in cases {
        let (error, requests) = ending(&Rig::new(label).await, fault).await;
        assert!(error.to_string().contains(advice) && error.to_string().len() < 600, "{error}");
        assert_eq!(requests, expected_requests, "{error}");
    }
}

#[tokio::test]
async fn retry_after_is_waited_out() {
    let rig = Rig::new(WIRES[0]).await;
    rig.server.push(failure(429, "Slow down").header("retry-after", "0.3"));
    let start = Instant::now();
    rig.sent(&ask()).await;
    assert!(start.elapsed() >= Duration::from_millis(300));
}

#[tokio::test]
async fn the_key_stays_out_of_errors_and_logs_when_the_provider_echoes_it() {
    let log = Log::start();
    for label in WIRES {
        let rig = Rig::new(label).await;
        rig.server.set_rules(Rules { key: Some("another".into()), ..Rules::default() });
        let (error, requests) = ending(&rig, Script::new()).await;
        assert!(matches!(error, Error::Unauthorized { .. }) && requests == 1, "{label}: {error}");
        assert!(!format!("{error} {error:?}").contains(KEY));
        ending(&Rig::new(label).await, failure(500, &format!("{} {KEY}", "x".repeat(378)))).await;
    }
    assert!(log.text().contains("[redacted]") && !log.text().contains(&KEY[..8]), "{}", log.text());
}

#[tokio::test]
async fn a_key_in_the_base_url_stays_out_of_an_error_that_echoes_it() {
    let rig = Rig::with(WIRES[0], |config| config.base_url.as_mut().unwrap().push_str("?key=gateway%2Fkey")).await;
    let (error, _) = ending(&rig, failure(400, "No route for ?key=gateway%2Fkey (gateway/key)")).await;
    assert_eq!(error, Error::Rejected { detail: "HTTP 400: No route for ?key=[redacted] ([redacted])".into() });
}

#[tokio::test]
async fn an_unreachable_server_is_named_without_its_secrets() {
    // Bound but not listening, so that the port is ours and refuses connections.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let address = socket.local_addr().unwrap();
    let rig = Rig::with(WIRES[0], |config| config.base_url = Some(format!("http://me:secret@{address}/v1?key=secret")));
    let (error, deltas) = rig.await.respond(&ask()).await;
    let error = error.unwrap_err().to_string();
    assert!(error.starts_with(&format!("Cannot reach the model at http://{address}/v1/chat/completions (")), "{error}");
    assert!(!error.contains("secret"));
    assert_eq!(deltas.len(), 3);
}

#[tokio::test]
async fn a_silent_model_times_out() {
    for silent in [Script::raw(200, "").gate("never"), Script::new().text("Half").gate("never")] {
        let rig = Rig::with(WIRES[0], |config| config.idle_timeout = Duration::from_millis(100)).await;
        assert_eq!(ending(&rig, silent).await.0, Error::Timeout { after: Duration::from_millis(100) });
    }
}

#[tokio::test]
async fn an_endless_stream_is_stopped() {
    let chunk = |delta: Value| sse([json!({ "choices": [{ "delta": delta }] })]);
    let call = json!({ "tool_calls": [{ "function": { "name": "todo__add", "arguments": "{}" } }] });
    let floods = [
        (chunk(json!({ "content": "again ".repeat(5_000) })), "`limits.model_reply_bytes`"),
        (chunk(call), "256 tool calls"),
        ("data: ping\n\n".repeat(1_000), "500,000 events"),
        (chunk(json!({ "padding": vec![0; 500_000] })), "500,000 values in one event"),
    ];
    for (bytes, limit) in floods {
        let rig = Rig::new(WIRES[0]).await;
        assert_eq!(ending(&rig, Script::new().step(Step::Endless(bytes))).await, (Error::Endless { limit }, 1));
        rig.server.abandoned().await;
    }
}

#[tokio::test]
async fn what_never_becomes_an_event_or_hides_beside_the_text_counts_towards_the_limit() {
    let padding = "x".repeat(10_000);
    let call = |call: Value| sse([json!({ "choices": [{ "delta": { "tool_calls": [call] } }] })]);
    let function = json!({ "name": "todo__add", "arguments": "{}" });
    let signature = json!({ "google": { "thought_signature": padding } });
    let one_line = WIRES.map(|label| (label, padding.clone()));
    let others = [
        format!("\ndata: {padding}"),
        "\n: keep-alive\n".repeat(1_000),
        call(json!({ "function": function, "extra_content": signature })),
    ];
    for (label, bytes) in one_line.into_iter().chain(others.map(|bytes| (WIRES[0], bytes))) {
        let rig = Rig::with(label, |config| config.reply_bytes = 200_000).await;
        let flood = Script::new().text("So").step(Step::Endless(bytes));
        assert_eq!(ending(&rig, flood).await, (Error::Endless { limit: "`limits.model_reply_bytes`" }, 1), "{label}");
        rig.server.abandoned().await;
    }
}

#[tokio::test]
async fn one_event_may_hold_a_whole_reply() {
    for label in WIRES {
        let (rig, text) = (Rig::with(label, |config| config.reply_bytes = 200_000).await, "a\n".repeat(100_000));
        assert!(rig.play(Script::new().text(&text).split(5_000), &ask()).await.text == text, "{label}");
    }
}

#[tokio::test]
async fn an_error_whose_body_never_ends_is_known_by_its_status() {
    for label in WIRES {
        let rig = Rig::new(label).await;
        let (error, requests) = ending(&rig, Script::raw(503, "").step(Step::Endless("Down. ".repeat(1_000)))).await;
        assert!(error.to_string().contains("failed (HTTP 503: Down. Down.") && requests == 4, "{label}: {error}");
        rig.server.abandoned().await;
    }
    let rig = Rig::with(WIRES[0], |config| config.idle_timeout = Duration::from_secs(2)).await;
    let (error, _) = ending(&rig, Script::raw(401, "{").gate("never")).await;
    assert_eq!(error, Error::Unauthorized { detail: "HTTP 401: no explanation".into() });
}

#[tokio::test]
async fn a_redirect_does_not_take_the_key_elsewhere() {
    let (rig, elsewhere) = (Rig::new(WIRES[1]).await, ScriptedModel::start().await);
    let redirect = Script::raw(307, "").header("location", &format!("{}/v1/messages", elsewhere.url()));
    assert!(matches!(ending(&rig, redirect).await, (Error::NotFound { .. }, 1)));
    assert!(elsewhere.requests().is_empty());
}
