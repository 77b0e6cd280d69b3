//! Conversations, their pages of history, and the Views that come back from it.

use crate::support::*;

#[tokio::test]
async fn history_pages_in_every_direction() {
    let app = TestApp::start().await;
    let (chat, other) = (app.chat().await, app.chat().await);
    let page = async |anchor: &str, direction: u8, limit: u8| {
        let fields = json!({"RecordId": anchor, "RecordQueryDirection": direction, "Limit": limit});
        chat.act("DescribeConversationMessageList", fields).await
    };
    let ends = "FirstRecordId LastRecordId HasMoreBefore HasMoreAfter MessageList";
    assert_eq!(lines(&[page("", 0, 0).await], ends), ["false false []"]);
    let mut records = vec![];
    for n in 0..12 {
        records.push(text(&chat.run("echo", json!({"n": n})).await["RecordId"]).to_owned());
    }

    for (anchor, direction, limit, expected, more_before, more_after) in [
        (None, 0, 0, 2..12, true, false),
        (None, 2, 3, 9..12, true, false),
        (None, 3, 12, 0..12, false, false),
        (Some(5), 0, 2, 3..5, true, true),
        (Some(5), 1, 5, 0..5, false, true),
        (Some(0), 1, 5, 0..0, false, true),
        (Some(5), 2, 2, 6..8, true, true),
        (Some(5), 2, 6, 6..12, true, false),
        (Some(11), 2, 5, 0..0, true, false),
        (Some(5), 3, 3, 3..8, true, true),
        (Some(1), 3, 4, 0..4, false, true),
        (Some(11), 3, 1, 10..12, true, false),
    ] {
        let page = page(anchor.map_or("", |n| &records[n]), direction, limit).await;
        let (case, expected) = (format!("{anchor:?} {direction} {limit}"), &records[expected]);
        assert_eq!(lines(list(&page["MessageList"]), "RecordId"), expected, "{case}");
        assert_eq!(lines(list(&page["RecordSummaryList"]), "RecordId"), expected, "{case}");
        let [first, last] = [expected.first(), expected.last()].map(|id| id.cloned().unwrap_or_default());
        let read = json!([page["FirstRecordId"], page["LastRecordId"], page["HasMoreBefore"], page["HasMoreAfter"]]);
        assert_eq!(read, json!([first, last, more_before, more_after]), "{case}");
    }

    for (fields, code, words) in [
        (json!({"Limit": 51}), "InvalidParameter", "50"),
        (json!({"Limit": -1}), "InvalidParameter", "Limit"),
        (json!({"RecordQueryDirection": 4}), "InvalidParameter", "RecordQueryDirection"),
        (json!({"RecordId": other.run("echo", json!({})).await["RecordId"]}), "ResourceNotFound", "record"),
    ] {
        chat.act("DescribeConversationMessageList", fields).refused(code, words).await;
    }
}

#[tokio::test]
async fn large_results_end_a_page_early_and_paging_still_finds_every_record() {
    let tools = vec![view_tool("show", json!({"result": {"content": [], "_meta": {"padding": "x".repeat(12_000)}}}))];
    let app = Setup { toml: "limits.result_bytes = 20000".into(), tools, ..Default::default() }.start().await;
    let chat = app.chat().await;
    let mut records = vec![];
    for _ in 0..5 {
        records.push(chat.run("show", json!({})).await["RecordId"].take());
    }
    let (mut found, mut anchor) = (vec![], json!(""));
    for more in [true, true, false] {
        let mut page = chat.act("DescribeConversationMessageList", json!({"RecordId": anchor})).await;
        assert_eq!(page["HasMoreBefore"], more);
        found.splice(..0, list(&page["MessageList"]).iter().map(|message| message["RecordId"].clone()));
        anchor = page["FirstRecordId"].take();
    }
    assert_eq!(found, records);
    let light = chat.act("DescribeConversationMessageList", json!({"OmitToolResults": true})).await;
    assert_eq!(list(&light["MessageList"]).len(), 5);
    assert_contains(text(&chat.resume(0).await.refusal().await["Message"]), "Read history");
    chat.run("show", json!({"padding": "x".repeat(20_000)})).await;
    let light = chat.act("DescribeConversationMessageList", json!({"OmitToolResults": true})).await;
    assert_eq!(list(&light["MessageList"]).len(), 1, "arguments count too");
}

#[tokio::test]
async fn conversations_are_titled_found_renamed_and_deleted() {
    let app = TestApp::start().await;
    let ada = app.user("ada").await;
    let mut chats = vec![];
    for (letter, message) in [("a", "  Crème brûlée\nfor two"), ("b", &"周".repeat(70)), ("c", "Third")] {
        app.script([says("Ok")]);
        chats.push(Chat { user: ada.clone(), id: letter.repeat(32) });
        chats.last().unwrap().turn(message).await;
    }
    let titles = async |fields| {
        let reply = ada.call("DescribeConversationList", fields).await;
        format!("{} of {}", lines(list(&reply["ConversationList"]), "Title").join(", "), text(&reply["TotalCount"]))
    };
    assert_eq!(titles(json!({"Offset": 1})).await, format!("{}…, Crème brûlée of 3", "周".repeat(60)));
    assert_eq!(titles(json!({"Keyword": " CRÈME"})).await, "Crème brûlée of 1");

    chats[0].act("ModifyConversation", json!({"Title": " "})).refused("InvalidParameter", "Title").await;
    chats[0].act("ModifyConversation", json!({"Title": "Dessert"})).await;
    chats[0].run("echo", json!({})).await;
    chats[1].act("DeleteConversation", json!({})).await;
    assert_eq!(titles(json!({})).await, "Dessert, Third of 2");
    chats[1].act("DeleteConversation", json!({})).refused("ResourceNotFound", "").await;
}

#[tokio::test]
async fn each_call_has_its_own_view_which_returns_after_a_crash_without_a_tool_running() {
    let mut app = TestApp::start().await;
    app.script([calls("show", json!({"n": 1})).call("app__show", json!({"n": 2})), says("Ok")]);
    let chat = app.chat().await;
    let response = chat.turn("Twice").await;
    let views = [0, 1].map(|index| chat.view(&response["Messages"][index]["Contents"][0]["McpApp"]));
    assert_ne!(views[0].thread_id, views[1].thread_id);
    for view in &views {
        view.act("DescribeView", json!({})).await;
    }
    views[0].act("SaveViewState", json!({"State": "[1]"})).await;

    app.crash_and_restart().await;
    let reads = app.plugin.requests("resources/read").len();
    assert_eq!(chat.messages().await[1..], *list(&response["Messages"]));
    for (index, state) in [json!("[1]"), Value::Null].into_iter().enumerate() {
        let described = views[index].act("DescribeView", json!({})).await;
        assert_eq!((&described["Message"], &described["ViewState"]), (&response["Messages"][index], &state));
        assert_eq!(views[index].read(TEMPLATE).await["Contents"][0]["Text"], "<p>First</p>");
    }
    assert_eq!((app.called().len(), app.plugin.requests("resources/read").len()), (2, reads));
    let light = chat.act("DescribeConversationMessageList", json!({"OmitToolResults": true})).await.to_string();
    assert!(light.contains(&views[0].thread_id) && !light.contains("ToolResult"));
}

#[tokio::test]
async fn after_a_redeployment_new_calls_get_the_new_template_and_old_views_their_own() {
    let app = TestApp::start().await;
    let chat = app.chat().await;
    let old = chat.open_view().await;
    app.plugin.set(with(plugin_spec(&[]), json!({"resources": [{"uri": TEMPLATE, "text": "<p>Second</p>"}]})));
    let new = chat.open_view().await;
    let mut changes = app.audit("template").await;
    changes.retain(|row| text(&row["Detail"]).contains("a new version"));

    app.plugin.stop().await;
    for (view, html) in [(old, "<p>First</p>"), (new, "<p>Second</p>")] {
        assert_eq!(view.read(TEMPLATE).await["Contents"][0]["Text"], html);
        let described = view.act("DescribeView", json!({})).await;
        assert_eq!(changes.iter().filter(|row| row["TemplateHash"] == described["Template"]["Hash"]).count(), 1);
        view.call("echo", json!({})).refused("FailedOperation", "app").await;
    }
}
