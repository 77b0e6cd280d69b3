//! Limits on what a client sends. Where size is the point, the server has less memory than it is offered.

use futures::future::join_all;
use reqwest::Method;

use crate::support::*;

const CREDENTIAL: &str = "[[credentials]]\nsecret_id = 'acme'\nsecret_key = 'acme-secret'\napp_key = 'acme-app'\n";

/// All that can be checked before the body has arrived is right.
fn tc3_headers() -> String {
    let now = jiff::Timestamp::now();
    format!(
        "x-tc-action: DescribeSession\r\nx-tc-timestamp: {}\r\nauthorization: TC3-HMAC-SHA256 \
         Credential=acme/{}/adp/tc3_request, SignedHeaders=content-type;host, Signature=00\r\n",
        now.as_second(),
        now.strftime("%F")
    )
}

#[tokio::test]
async fn a_request_that_is_too_large_is_refused_by_name_before_it_has_arrived() {
    let app = Setup { toml: CREDENTIAL.into(), ..Setup::capped() }.start().await;
    let ada = app.user("ada").await;
    for length in [Some(1 << 40), None] {
        for (path, headers, limit) in [
            ("/api/DescribeSession", ada.authorization(), "limits.arguments_bytes"),
            ("/", tc3_headers(), "limits.arguments_bytes"),
            ("/adp/v2/chat", ada.authorization(), "limits.message_bytes"),
            ("/adp/v2/chat", String::new(), "limits.message_bytes"),
            (&Polling::signed_in(&app, &ada).await.path, String::new(), "limits.arguments_bytes"),
        ] {
            let mut raw = Raw::post(&app, path, &headers, length).await;
            if length.is_none() {
                assert!(raw.flood(4096 * MIB).await < 128 * MIB, "{path}");
            }
            raw.until(limit).await;
        }
    }
    // A client that sends all before it reads is told too.
    let mut raw = Raw::post(&app, "/adp/v2/chat", "", Some(16 * MIB)).await;
    assert_eq!(raw.flood(16 * MIB).await, 16 * MIB);
    raw.until("limits.message_bytes").await;

    let mut socket = Raw::socket(&app, &ada).await;
    socket.announce(1 << 40).await;
    socket.until("limits.arguments_bytes").await;
    socket.flood(4096 * MIB).await;
    socket.rest().await;

    let mut raw = Raw::connect(&app).await;
    raw.send("GET / HTTP/1.1\r\ncookie: ").await;
    assert!(raw.flood(4096 * MIB).await < 128 * MIB);
    raw.until("431").await;
    ada.chat().await.run("echo", json!({})).await;
}

#[tokio::test]
async fn unfinished_requests_take_no_more_than_their_senders_share() {
    let toml = format!(
        "[limits]\nuser_bytes = 16_000_000\nanonymous_bytes = 8_000_000\nmessage_bytes = 1_000_000\n{CREDENTIAL}"
    );
    let app = &Setup { toml, ..Setup::capped() }.start().await;
    let ada = &app.user("ada").await;
    let size = 5 * MIB;
    let unfinished = async |path: &str, headers: &str| {
        let mut raw = Raw::post(app, path, headers, Some(size)).await;
        raw.flood(size - 1).await;
        raw
    };
    assert!(120 * size > MEMORY_CAP);
    let mut waiting = vec![];
    for (path, headers, limit) in [
        ("/api/DescribeSession", ada.authorization(), "limits.user_bytes"),
        ("/", tc3_headers(), "limits.user_bytes"),
        ("/adp/v2/chat", String::new(), "limits.anonymous_bytes"),
    ] {
        let mut crowd = join_all((0..120).map(|_| unfinished(path, &headers))).await;
        futures::future::select_all(crowd.iter_mut().map(|raw| Box::pin(raw.until(limit)))).await;
        waiting.push(crowd);
    }
    let mut socket = Raw::socket(app, ada).await;
    socket.announce(size).await;
    socket.until("limits.user_bytes").await;
    let mut stranger = Raw::websocket(app).await;
    stranger.announce(size).await;
    stranger.rest().await;

    let large = json!({"text": "x".repeat(MIB)});
    let (adas, bobs) = (ada.chat().await, app.user("bob").await.chat().await);
    bobs.run("echo", large.clone()).await;
    adas.run("echo", json!({})).await;
    drop(waiting);
    let fields = json!({"Ignored": large});
    let send = async || ada.post("/api/DescribeSession").json(&fields).send().await.ok()?.error_for_status().ok();
    eventually(send).await;
}

#[tokio::test]
async fn a_client_that_dawdles_is_hung_up_on() {
    let app = TestApp::with_toml("limits.client_seconds = 2").await;
    let ada = app.user("ada").await;
    let (silent, anonymous) = (Raw::connect(&app).await, Raw::websocket(&app).await);
    let mut half_a_head = Raw::connect(&app).await;
    half_a_head.send("GET / HTTP/1.1\r\nhost: local").await;
    let no_body = Raw::post(&app, "/api/DescribeSession", &ada.authorization(), Some(10)).await;
    let polling = Polling::open(&app).await;
    let mut signed_out = Raw::socket(&app, &ada).await;
    signed_out.packet("41").await;
    let mut idle = Raw::socket(&app, &ada).await;

    let ends = join_all([no_body, silent, anonymous, half_a_head, signed_out].map(Raw::rest)).await;
    assert_contains(&ends[0], "limits.client_seconds");
    eventually(async || polling.poll().await.is_none().then_some(())).await;
    idle.emit(1, "DescribeSession", json!({})).await;
    idle.until("\"ada\"").await;
}

#[tokio::test]
async fn connections_past_the_limit_are_told_so_and_service_resumes() {
    for (toml, ulimit, words) in [
        ("limits.connections = 150", "", "`limits.connections` is 150"),
        // Only the soft limit is low, and it is raised.
        ("limits.connections = 150", "-Sn 100", "`limits.connections` is 150"),
        ("", "-n 200", "open-file limit of 200 allows 150"),
    ] {
        let app = Setup { toml: toml.into(), ulimit, ..Default::default() }.start().await;
        let chat = app.chat().await;
        let mut socket = Raw::socket(&app, &chat.user).await;
        let crowd = join_all((0..160).map(|_| Raw::connect(&app))).await;
        let health = async || request(Method::GET, format!("{}/healthz", app.server.url)).send().await.ok();
        let refused = eventually(async || health().await.filter(|response| response.status() == 503)).await;
        assert_contains(&refused.text().await.unwrap(), words);
        socket.emit(1, "RunTool", json!({"ConversationId": chat.id, "PluginId": "app", "ToolName": "echo"})).await;
        socket.until("\"Result\"").await;
        drop(crowd);
        eventually(async || health().await.filter(|response| response.status() == 200)).await;
    }
}

#[tokio::test]
async fn json_that_is_too_deep_or_too_dense_is_refused_by_name() {
    let nested = |depth: usize| format!(r#"{{"a":{}{}}}"#, "[".repeat(depth - 1), "]".repeat(depth - 1));
    let tools = [("deep", 1000), ("deeper", 1001), ("abyss", 200_000)];
    let tools = tools.map(|(name, depth)| tool(name, json!({"raw": nested(depth)}))).into();
    let app = Setup { tools, ..Setup::capped() }.start().await;
    let view = app.chat().await.open_view().await;
    let call = |arguments: String| view.act("CallMCPTool", json!({"ToolName": "echo", "Arguments": arguments}));
    call(nested(100)).await;
    call(json!({"text": "[{,".repeat(1000)}).to_string()).await;
    for depth in [101, 200_000] {
        call(nested(depth)).refused("LimitExceeded", "limits.arguments_depth").await;
    }
    // As values in memory these would be more than the cap.
    call(format!(r#"{{"a":[{}0]}}"#, "0,".repeat(7_000_000))).refused("LimitExceeded", "limits.arguments_values").await;
    assert_eq!(view.call("deep", json!({})).await["Result"], nested(1000));
    for tool in ["deeper", "abyss"] {
        view.call(tool, json!({})).refused("FailedOperation", "limits.result_depth").await;
    }
    let envelope = view.user.post("/api/DescribeSession").body(nested(200_000));
    assert_eq!(Action::send(envelope).await["UserId"], "ada");
}

#[tokio::test]
async fn no_schema_can_overflow_the_stack_or_take_for_ever() {
    let chain = |length: usize, link: fn(Value) -> Value| {
        let links = (0..length).map(|n| (n.to_string(), link(json!({"$ref": format!("#/$defs/{}", n + 1)}))));
        let links: Value = links.chain([(length.to_string(), json!({"type": "object"}))]).collect();
        json!({"$ref": "#/$defs/0", "$defs": links})
    };
    let twice = json!({"properties": {"a": {"$ref": "#"}}});
    let mut winding = chain(400, |next| json!({"allOf": [next], "minProperties": 0}));
    winding["$defs"]["400"]["properties"] = twice["properties"].clone();
    let schemas = [
        ("circular", json!({"$ref": "#"})),
        ("long", chain(10_000, |next| json!({"allOf": [next], "minProperties": 0}))),
        ("doubling", chain(60, |next| json!({"allOf": [next, next]}))),
        ("recursive", json!({"allOf": [twice, twice]})),
        ("winding", winding),
    ];
    let tools = schemas.iter().map(|(name, schema)| with(tool(name, json!({})), json!({"inputSchema": schema})));
    let app = Setup { tools: tools.collect(), ..Setup::capped() }.start().await;
    let (chat, arguments) = (app.chat().await, (0..60).fold(json!({}), |inner, _| json!({"a": inner})));
    for (name, _) in &schemas {
        chat.run(name, arguments.clone()).await;
    }
    chat.run("winding", json!({"a": {"a": 1}})).refused("InvalidParameter", "`a/a`").await;
    assert_eq!(app.called(), schemas.map(|(name, _)| name));
}
