//! Request ids, and what the log holds and must not hold.

use casement_testkit::socket::Socket;
use reqwest::Method;

use crate::support::*;

const VERBOSE: [&str; 4] = ["--log", "debug", "--log-format", "json"];

async fn verbose(setup: Setup) -> TestApp {
    let mut app = setup.start().await;
    app.server.stop().await;
    app.folder.write("serve.log", "");
    app.start_again_with(&VERBOSE).await;
    app
}

/// The lines of one request, once there is one with this message.
async fn lines_of(app: &TestApp, id: &str, last: &str) -> Vec<Value> {
    eventually(async || {
        let log = app.folder.log();
        let all = log[..log.rfind('\n')?].lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        let own: Vec<_> = all.filter(|line| line["request_id"] == id).collect();
        own.iter().any(|line| text(&line["message"]).starts_with(last)).then_some(own)
    })
    .await
}

fn id_of(response: &reqwest::Response) -> String {
    response.headers()["x-request-id"].to_str().unwrap().into()
}

#[tokio::test]
async fn a_request_has_one_id_in_its_header_its_reply_and_its_log_lines() {
    let app = verbose(Setup::default()).await;
    let chat = app.chat().await;
    let reply =
        chat.user.post("/api/DescribeConversation").header("x-request-id", "from-proxy.1").send().await.unwrap();
    assert_eq!(id_of(&reply), "from-proxy.1");
    assert_eq!(
        lines(&lines_of(&app, "from-proxy.1", "request").await, "level message action user outcome route status"),
        ["debug action DescribeConversation ada MissingParameter", "debug request /api/ 400"]
    );

    for ill_formed in ["", "two words", "\"}", &"x".repeat(129)] {
        let signed = request(Method::POST, app.server.url.clone()).header("x-request-id", ill_formed);
        let reply = signed.send().await.unwrap();
        let id = id_of(&reply);
        assert_eq!((id.len(), &reply.json::<Value>().await.unwrap()["Response"]["RequestId"]), (36, &json!(id)));
    }

    for (given, id) in [("", "from-proxy.2"), ("from-client", "from-client")] {
        app.script([Script::raw(401, "{}")]);
        let body = with(question("Hi"), json!({"ConversationId": chat.id, "RequestId": given}));
        let reply =
            chat.user.post("/adp/v2/chat").header("x-request-id", "from-proxy.2").json(&body).send().await.unwrap();
        assert_eq!(id_of(&reply), id);
        assert_eq!(reply.text().await.unwrap().matches(&format!(r#""RequestId":"{id}""#)).count(), 2);
        let failure =
            lines_of(&app, id, "a turn failed").await.into_iter().find(|line| line["level"] == "warn").unwrap();
        assert_contains(text(&failure["message"]), "refused the API key");
        assert_eq!(failure["conversation"], chat.id);
    }

    app.script([says("Hello")]);
    let mut socket = Socket::connect(&app.server.url, &chat.user.token).await.unwrap();
    let turn = with(question("Hi"), json!({"ConversationId": chat.id, "RequestId": "on-a-socket"}));
    socket.call("request", &json!({"Request": turn}).to_string()).await.unwrap();
    assert_eq!(lines(&lines_of(&app, "on-a-socket", "a turn").await, "message outcome"), ["a turn ended success"]);
}

#[tokio::test]
async fn the_most_verbose_log_holds_no_secret_and_nothing_that_people_wrote() {
    let database = postgres::new_database().replace("casement@", "casement:database-password@");
    let toml = format!(
        "database = '{database}?unknown=database-option'\nencryption_key = '{}'\n\
         [[credentials]]\nsecret_id = 'acme'\nsecret_key = 'tc3-secret-key'\napp_key = 'the-app-key'\n\
         [plugins.noisy]\ncommand = ['sh', '-c', 'echo $KEY >&2', 'argument-secret']\nenv.KEY = '${{SECRET}}'",
        "encryption-key".repeat(3)
    );
    let plugin_toml = "headers = { X-Api-Key = '{{user.api_key}}', X-Shared = 'header-secret' }";
    let (model_toml, spec) = ("api_key = 'model-api-key'", json!({"apiKeys": {"adas-own-key": "ann"}}));
    let app = verbose(Setup { toml, plugin_toml, model_toml, spec, ..Default::default() }).await;
    let chat = app.chat().await;
    chat.user.call("CreateConnection", json!({"PluginId": "app", "ApiKey": "adas-own-key"})).await;
    let echoing = Script::raw(401, "bad key model-api-key");
    app.script([calls("echo", json!({"text": "private-words"})), says("private-words"), echoing]);
    chat.turn("private-words").await;
    let by_key = with(
        question("private-words"),
        json!({"AppKey": "the-app-key", "UserId": "bo", "ConversationId": "c".repeat(32)}),
    );
    Events::open(request(Method::POST, format!("{}/adp/v2/chat", app.server.url)).json(&by_key)).await.all().await;
    let view = chat.open_view().await;
    view.call("count", json!({"n": "private-words"})).refusal().await;
    let view_url = view.act("DescribeView", json!({})).await["Template"]["Frames"][1]["ViewUrl"].take();
    let single_use = chat.user.call("CreateWebSocketToken", json!({})).await["Token"].take();
    let mut socket = Socket::connect(&app.server.url, text(&single_use)).await.unwrap();
    socket.call("DescribeAppList", "{}").await.unwrap();
    let paths = ["/auth/callback?code=sign-in-code", "/connect?code=sign-in-code", "/sign-in-code"];
    for url in paths.map(|path| app.server.url.clone() + path).into_iter().chain([text(&view_url).into()]) {
        request(Method::GET, url).bearer_auth("a-wrong-token").send().await.unwrap();
    }
    app.admin().call("ReloadPlugins", json!({})).await;

    let log = app.folder.log();
    for busy in ["/sandbox/", "CallMCPTool", "DescribeAppList", "a turn failed", "[redacted]", "reloaded"] {
        assert!(log.contains(busy), "{busy}");
    }
    let fixed = "database-password database-option encryption-key tc3-secret-key the-app-key argument-secret \
        header-secret model-api-key adas-own-key private-words sign-in-code a-wrong-token";
    let made = [SECRET, &chat.user.token, &app.server.admin_token, text(&single_use), text(&view_url), &view.thread_id];
    for secret in fixed.split(' ').chain(made.map(|secret| secret.rsplit('.').next().unwrap())) {
        assert!(secret.len() > 8 && !log.contains(secret), "{secret}");
    }
}
