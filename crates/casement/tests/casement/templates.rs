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

#[tokio::test]
async fn a_prepared_view_opens_without_another_read_and_a_revocation_still_holds() {
    let app = Setup { spec: json!({"cache": {}}), ..Setup::default() }.start().await;
    let chat = app.chat().await;
    let prepare = || chat.user.call("PrepareView", json!({"PluginId": "app", "ToolName": "show"}));
    let open = async || chat.open_view().await.act("DescribeView", json!({})).await;
    let hash = prepare().await["Template"]["Hash"].take();
    app.plugin.forget_requests();
    assert_eq!(open().await["Template"]["Hash"], hash);
    assert_eq!(["resources/read", "resources/list"].map(|method| app.plugin.requests(method).len()), [0, 0]);

    prepare().await;
    app.admin().call("DecideTemplate", json!({"Hash": hash, "Decision": "revoke"})).await;
    assert_contains(text(&open().await["TemplateError"]), "revoked");
}

#[tokio::test]
async fn a_template_is_read_once_however_often_its_view_is_described_meanwhile() {
    let slow = json!({"uri": TEMPLATE, "text": "<p>Slow</p>", "reply": {"delayMs": 20}});
    let app = Setup { spec: json!({"resources": [slow]}), ..Setup::default() }.start().await;
    let chat = app.chat().await;
    for views in 1..=10 {
        let view = &chat.view(&chat.run("show", json!({})).await["McpApp"]);
        let describe_after = async |ms| {
            tokio::time::sleep(std::time::Duration::from_millis(ms)).await;
            view.act("DescribeView", json!({})).await
        };
        futures::future::join_all((0..60).map(describe_after)).await;
        assert_eq!(app.plugin.requests("resources/read").len(), views);
    }
}
