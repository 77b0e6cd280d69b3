use crate::support::*;

#[tokio::test]
async fn metrics_count_calls_and_refusals_for_admins_only() {
    let app = TestApp::start().await;
    let view = app.chat().await.open_view().await;
    view.call("echo", json!({})).await;
    view.call("missing", json!({})).refusal().await;

    app.script([says("Hello")]);
    view.user.chat().await.turn("Hi").await;

    let as_user = request(reqwest::Method::GET, format!("{}/metrics", app.server.url)).bearer_auth(&view.user.token);
    assert_eq!(as_user.send().await.unwrap().status(), 403);
    let text = app.metrics().await;
    assert_contains(&text, "casement_tool_call_seconds_count{plugin=\"app\",outcome=\"ok\"} 2\n");
    assert_contains(&text, "casement_action_seconds_count{action=\"CallMCPTool\",outcome=\"ResourceNotFound\"} 1\n");
    assert_contains(&text, "casement_turns_total{outcome=\"success\"} 1\n");
    assert_contains(&text, "casement_refusals_total 1\n");
    assert_contains(&text, "casement_plugin_ready{plugin=\"app\"} 1\n");
}
