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

#[tokio::test]
async fn a_version_is_reused_only_while_its_html_its_listed_metadata_and_the_tools_stay() {
    let app = TestApp::start().await;
    let chat = app.chat().await;
    let hash = async || chat.open_view().await.act("DescribeView", json!({})).await["Template"]["Hash"].take();
    let mut seen = vec![hash().await];
    for (html, list_meta, tools) in [
        ("<p>Other</p>", json!({}), vec![]),
        ("<p>Other</p>", json!({"ui": {"prefersBorder": true}}), vec![]),
        ("<p>Other</p>", json!({"ui": {"prefersBorder": true}}), vec![tool("added", json!({}))]),
    ] {
        let resource = json!({"uri": TEMPLATE, "text": html, "listMeta": list_meta});
        app.plugin.set(with(plugin_spec(&tools), json!({"resources": [resource]})));
        let changed = eventually(async || Some(hash().await).filter(|hash| !seen.contains(hash))).await;
        assert_eq!(hash().await, changed);
        seen.push(changed);
    }
}
