use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::support::*;

const NOTES: &str = r#"
    document.body.insertAdjacentHTML("beforeend", `<label>Note <input id="note" value="draft"></label>
      <button id="add">Add</button> <button id="wipe" aria-label="Wipe all">×</button> <button id="send_">Send</button>`);
    on.data = ({ notes }) => (out.textContent = `Notes: ${notes.join(", ") || "none"}`);
    const run = (name) => async () => on.result(await call(name, { text: note.value, price: 5 }) ?? { isError: true, content: [{ text: "Denied" }] });
    [add.onclick, wipe.onclick, send_.onclick] = ["add", "wipe", "send"].map(run);
    note.onkeydown = ({ key }) => key === "Enter" && add.click();"#;

const PLAN: &str = r#"
    [tools]
    add.allow = true
    wipe.allow = true

    [[scenarios]]
    name = "add, then wipe"
    open = "notes"
    steps = [
      { type = "买牛奶", into = "Note" },
      { press = "enter" },
      { expect_call = "add", arguments = { text = "买牛奶", price = 5.0 } },
      { expect_text = "Notes: 买牛奶" },
      { click = "Wipe all" },
      { expect_approval = "wipe", decision = "deny" },
      { expect_text = "Denied" },
      { click = "css:#wipe" },
      { expect_approval = "wipe" },
      { expect_text = "Notes: none" },
      { expect_no_text = "Denied" },
      { compare = "notes", ignore = ["edits"] },
    ]

    [[scenarios]]
    name = "not undone"
    open = "notes"
    steps = [{ click = "Add" }, { expect_text = "Notes: draft" }, { compare = "notes", ignore = ["edits"] }, { undo = "wipe" }]

    [[scenarios]]
    name = "nobody is asked"
    open = "notes"
    steps = [{ click = "Add" }, { expect_approval = "add" }, { undo = "wipe" }]

    [[scenarios]]
    name = "withheld"
    open = "notes"
    steps = [{ click = "Send" }, { expect_call = "send", arguments = { text = "final" } }]
"#;

#[tokio::test]
async fn steps_click_type_expect_undo_and_compare() {
    let (notes, writes) = (Mutex::new(vec![]), Arc::new(Mutex::new(vec![])));
    let log = writes.clone();
    let url = server(move |method, params| match method {
        "tools/list" => {
            let writing = |name, destructive| tool(name, json!({ "annotations": { "destructiveHint": destructive } }));
            let mut tools =
                [app_tool("notes", &["model"]), writing("add", false), writing("wipe", true), writing("send", false)];
            tools.iter_mut().for_each(|tool| tool["inputSchema"] = json!({ "type": "object" }));
            json!({ "tools": tools })
        }
        "resources/read" => {
            json!({ "contents": [{ "uri": "ui://notes", "mimeType": MIME_TYPE, "text": view(NOTES) }] })
        }
        "tools/call" => {
            let (mut notes, mut log) = (notes.lock().unwrap(), log.lock().unwrap());
            let name = params["name"].as_str().unwrap();
            match name {
                "add" => notes.push(params["arguments"]["text"].clone()),
                "wipe" => notes.clear(),
                _ => {}
            }
            log.extend((name != "notes").then(|| name.to_owned()));
            result(json!({ "notes": *notes, "edits": log.len() }))
        }
        _ => Value::Null,
    });
    let report = run(&options(&url.await, PLAN)).await;
    assert_findings(
        &report,
        &["action.", "view."],
        &[
            (
                "action.scenario:not undone",
                "Step 3: notes.notes[0] was null before the scenario, and is \"draft\" now.",
            ),
            ("action.scenario:nobody is asked", "Step 2: The host let \"add\" through without asking"),
            ("action.scenario:withheld", "Step 2: The View called \"send\" with `text` as \"draft\", not \"final\"."),
            ("action.scenario:withheld", "was withheld"),
        ],
    );
    assert_eq!(*writes.lock().unwrap(), ["add", "wipe", "add", "wipe", "add", "wipe"]);
}
