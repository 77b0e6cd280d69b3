//! Tokens, tenants, and the `Host` and `Origin` checks.

use reqwest::Method;

use crate::support::*;

const CREDENTIALS: &str = "
[[credentials]]
secret_id = 'acme'
secret_key = 'acme-secret'
app_key = 'acme-app'

[[credentials]]
secret_id = 'globex-2'
secret_key = 'globex-secret'
app_key = 'globex-app'
tenant = 'globex'
";

#[tokio::test]
async fn every_action_needs_a_token_and_some_a_role() {
    let app = TestApp::start().await;
    let document = Action::send(request(Method::GET, format!("{}/openapi.json", app.server.url))).await;
    let paths: Vec<_> =
        document["paths"].as_object().unwrap().keys().filter(|path| path.starts_with("/api/")).collect();
    assert!(paths.len() > 30);
    for path in paths.into_iter().map(String::as_str).chain(["/audit/export"]) {
        let refusal = Action::send(request(Method::POST, format!("{}{path}", app.server.url))).refusal().await;
        assert_eq!((refusal.status, &*refusal.code), (401, "AuthFailure.InvalidAuthorization"), "{path}");
    }
    let approver = app.user_with("grace", &["--approver"]).await;
    for action in
        "DescribeAuditList DescribeAuditSeries DescribeTemplateList DescribeTemplateDiff DecideTemplate".split(' ')
    {
        approver.call(action, json!({})).refused("UnauthorizedOperation", "admins").await;
    }
    Action::send(approver.post("/audit/export").json(&json!({"Format": "csv"})))
        .refused("UnauthorizedOperation", "")
        .await;
    app.admin().call("CreateUserToken", json!({"UserId": "admin"})).refused("UnauthorizedOperation", "TC3").await;
    approver.call("DescribeSession", json!({"UserId": "ada"})).refused("UnauthorizedOperation", "UserId").await;
    let session = approver.call("DescribeSession", json!({"UserId": "grace"})).await;
    assert_eq!(lines(&[session], "UserId Admin Approver Model"), ["grace false true openai/test"]);
}

#[tokio::test]
async fn a_token_works_only_unaltered_unexpired_and_where_it_was_made() {
    let app = TestApp::start().await;
    let brief = app.user_with("ada", &["--expires-in", "1s"]).await;
    let chat = app.chat().await;
    let foreign = Folder::new().print(&["token", "--user", "ada"]).await;
    let single_use = chat.user.call("CreateWebSocketToken", json!({})).await;
    let admins = app.server.admin_token.rsplit_once('.').unwrap().0;
    let borrowed = format!("{admins}.{}", chat.user.token.rsplit_once('.').unwrap().1);
    // The header says `{"alg":"none"}`.
    let unsigned = format!("eyJhbGciOiJub25lIn0.{}.", admins.split_once('.').unwrap().1);
    for token in [foreign.trim(), text(&single_use["Token"]), &borrowed, &unsigned, ""] {
        let stranger = Chat { user: app.bearer(token), ..chat.clone() };
        stranger.run("echo", json!({})).refused("AuthFailure.InvalidAuthorization", "token").await;
        assert_eq!(stranger.say("Hi").await.refusal().await["Code"], 460001);
    }
    let expired = eventually(async || brief.call("DescribeSession", json!({})).outcome().await.err()).await;
    assert_contains(&expired.message, "expired");
    assert!(app.called().is_empty());
}

#[tokio::test]
async fn the_same_user_id_in_two_tenants_is_two_people() {
    let plugin_toml = "headers = { X-User = '{{user.id}}' }";
    let app = Setup { toml: CREDENTIALS.into(), plugin_toml, ..Default::default() }.start().await;
    let post = async |id: &str, who| {
        let body = with(with(question("Hi"), json!({"ConversationId": id.repeat(32)})), who);
        Events::open(request(Method::POST, format!("{}/adp/v2/chat", app.server.url)).json(&body)).await
    };
    app.script((0..2).flat_map(|_| [calls("echo", json!({})), says("Ok")]));
    post("a", json!({"AppKey": "acme-app", "UserId": "ada"})).await.response().await;
    post("g", json!({"AppKey": "globex-app", "VisitorId": "ada"})).await.response().await;
    for (who, code) in [
        (json!({"AppKey": "globex-app", "UserId": "ada"}), 460010),
        (json!({"AppKey": "acme-app", "UserId": "bob"}), 460010),
        (json!({"AppKey": "acme-app"}), 400),
        (json!({"AppKey": "acme-app", "UserId": "ada\r\nX-Admin: 1"}), 400),
        (json!({"AppKey": "acme-secret", "UserId": "ada"}), 4505004),
        (json!({"AppKey": "", "UserId": "ada"}), 460001),
    ] {
        assert_eq!(post("a", who.clone()).await.refusal().await["Code"], code, "{who}");
    }
    for id in ["ada", "acme:ada"] {
        let user = app.user(id).await;
        assert_eq!(user.call("DescribeConversationList", json!({})).await["TotalCount"], "0");
        user.chat().await.run("echo", json!({})).await;
    }
    let expected = ["acme:ada", "globex:ada", "ada", ":acme:ada"];
    assert_eq!(lines(&app.plugin.requests("tools/call"), "headers/x-user"), expected);
    assert_eq!(lines(&app.audit("call").await, "User"), expected);
}

#[tokio::test]
async fn a_wrong_host_or_origin_is_refused_on_every_route() {
    let app =
        TestApp::with_toml("allowed_origins = ['HTTPS://App.Example/']\nallowed_hosts = ['inside.example']").await;
    let admin = app.admin();
    let port = app.server.url.rsplit_once(':').unwrap().1;
    let view_origin = format!("http://view.localhost:{port}");
    for path in
        ["/", "/api/CreateConversation", "/adp/v2/chat", "/adp/v2/chat/conn/?EIO=4&transport=polling", "/audit/export"]
    {
        for (header, value, advice) in [
            ("host", "rebound.example", "allowed_hosts"),
            ("origin", "https://app.example.evil.example", "allowed_origins"),
            ("origin", "http://app.example", "allowed_origins"),
            ("origin", "null", "allowed_origins"),
            ("origin", &view_origin, "allowed_origins"),
        ] {
            Action::send(admin.post(path).header(header, value)).refused("UnauthorizedOperation", advice).await;
        }
        let sandboxed = admin.post(path).header("host", format!("view.localhost:{port}")).send().await.unwrap();
        assert!(sandboxed.status().is_client_error(), "a View's origin serves no {path}");
    }
    assert_eq!(admin.call("DescribeConversationList", json!({})).await["TotalCount"], "0");

    Action::send(admin.post("/api/DescribeSession").header("host", "inside.example:80")).await;
    for origin in ["https://app.example", &app.server.url] {
        let preflight = request(Method::OPTIONS, format!("{}/api/DescribeSession", app.server.url));
        for request in [preflight, admin.post("/api/DescribeSession")] {
            let response = request.header("origin", origin).send().await.unwrap().error_for_status().unwrap();
            assert_eq!(response.headers()["access-control-allow-origin"], origin);
        }
    }
}

#[tokio::test]
async fn a_malformed_request_gets_an_error_that_names_the_fault() {
    let app = TestApp::with_toml(
        "[limits]\narguments_bytes = 9\nmodel_context_bytes = 9\nview_state_bytes = 9\nmessage_bytes = 9",
    )
    .await;
    let ada = app.user("ada").await;
    let send = |body: &[u8]| Action::send(ada.post("/api/DescribeConversationList").body(body.to_vec()));
    for body in [&b"[]"[..], b"{", b"{}{}", b"Limit=1", b"{\"Keyword\":\"\xff\"}", b"{\"Limit\":1,\"Limit\":2}"] {
        assert_eq!(send(body).refusal().await.status, 400, "{}", body.escape_ascii());
    }
    send(br#"{"Limit":"ten"}"#).refused("InvalidParameter", "`Limit`").await;
    send(&[b' '; 70_000]).refused("LimitExceeded", "limits.").await;
    ada.call("Frobnicate", json!({})).refused("InvalidAction", "Frobnicate").await;
    ada.call("Subscribe", json!({"ConversationId": "", "AfterSeq": 0})).refused("InvalidAction", "socket").await;
    for body in [&b""[..], b"\xef\xbb\xbf{}\r\n", br#"{"Type":5,"Limit":null,"FromTheFuture":{}}"#] {
        assert_eq!(send(body).await["TotalCount"], "0");
    }
}

#[tokio::test]
async fn each_of_many_who_sign_out_together_is_refused_from_its_reply_on() {
    let app = TestApp::start().await;
    let users = futures::future::join_all(["a", "b", "c", "d", "e", "f", "g", "h"].map(|id| app.user(id))).await;
    let leave = async |user: &User| {
        user.call("SignOut", json!({})).await;
        for _ in 0..3 {
            user.call("DescribeSession", json!({})).refused("AuthFailure.InvalidAuthorization", "revoked").await;
        }
    };
    futures::future::join_all(users.iter().map(leave)).await;
}
