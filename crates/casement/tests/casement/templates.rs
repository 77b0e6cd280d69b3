use crate::support::*;

#[tokio::test]
async fn revoked_html_stays_revoked_when_a_change_of_tools_gives_it_a_new_hash() {
    let mut app = TestApp::start().await;
    let first = app.chat().await.open_view().await.act("DescribeView", json!({})).await;
    app.admin().call("DecideTemplate", json!({"Hash": first["Template"]["Hash"], "Decision": "revoke"})).await;

    app.plugin.set(plugin_spec(&[tool("added", json!({"echo": true}))]));
    app.restart().await;
    let second = app.chat().await.open_view().await.act("DescribeView", json!({})).await;
    assert_contains(text(&second["TemplateError"]), "revoked");
    let versions = app.admin().call("DescribeTemplateList", json!({})).await;
    assert_eq!(lines(list(&versions["TemplateList"]), "Status"), ["revoked", "revoked"]);
}
