//! Backing up a SQLite installation, and moving it to PostgreSQL.

use std::{fs, os::unix::fs::PermissionsExt};

use crate::support::*;

const AWKWARD: &str = "NUL \0, \u{1}0, \\N, \"quotes\", \r\n\t and 写周报 😀";

async fn with_accounts() -> TestApp {
    let (spec, tools) = (json!({"apiKeys": {"adas-key": "ann"}}), vec![tool("whoami", json!({"whoami": true}))]);
    Setup { spec, tools, plugin_toml: "headers.X-Api-Key = '{{user.api_key}}'", ..Default::default() }.start().await
}

fn use_database(folder: &Folder, url: &str) {
    let toml = folder.read("casement.toml");
    let rest: Vec<_> = toml.lines().filter(|line| !line.starts_with("database")).collect();
    folder.write("casement.toml", format!("database = '{url}'\n{}", rest.join("\n")));
}

#[tokio::test]
async fn a_backup_taken_under_load_restores_with_its_key_and_holds_all_that_was_acknowledged() {
    let mut app = TestApp::with_toml(NO_RATES).await;
    let chat = app.chat().await;
    let view = chat.open_view().await;
    chat.run("echo", json!({"text": AWKWARD})).await;
    let messages = chat.messages().await;
    let load = async {
        loop {
            view.call("echo", json!({})).await;
        }
    };
    let backing_up = async {
        app.until_called("echo", 5).await;
        (app.called().len(), app.folder.print(&["backup", "copy.db"]).await)
    };
    let (calls_before, printed) = tokio::select! { done = backing_up => done, never = load => never };
    assert_contains(&printed, "data/local.key");
    assert_eq!(app.folder.path("copy.db").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_contains(&app.folder.complaint(&["backup", "copy.db"]).await, "exists already");
    chat.run("echo", json!({"after": "the backup"})).await;

    app.server.stop().await;
    fs::rename(app.folder.path("data"), app.folder.path("lost")).unwrap();
    assert_contains(&app.folder.complaint(&["backup", "other.db"]).await, "holds no SQLite database");
    app.folder.write("data/casement.db", fs::read(app.folder.path("copy.db")).unwrap());
    assert_contains(&app.folder.complaint(&["audit"]).await, "another key");
    app.folder.write("data/local.key", app.folder.read("lost/local.key"));
    assert_contains(&app.folder.print(&["audit", "--verify"]).await, "are intact");
    app.start_again().await;
    assert_eq!(chat.messages().await, messages);
    assert!(app.audit("call").await.len() >= calls_before);
    view.call("echo", json!({})).await;
}

#[tokio::test]
async fn after_a_move_tokens_views_credentials_history_and_seals_are_as_they_were() {
    let mut app = with_accounts().await;
    let chat = app.chat().await;
    chat.user.call("CreateConnection", json!({"PluginId": "app", "ApiKey": "adas-key"})).await;
    let revoked = app.user("bob").await;
    revoked.call("SignOut", json!({})).await;
    app.script([calls("echo", json!({"text": AWKWARD})), says(AWKWARD)]);
    chat.turn(AWKWARD).await;
    // Enough for more than one batch.
    for _ in 0..3 {
        chat.run("echo", json!({"text": "x".repeat(1 << 20)})).await;
    }
    let view = chat.open_view().await;
    let view_url = view.act("DescribeView", json!({})).await["Template"]["Frames"][1]["ViewUrl"].take();
    let view_path = text(&view_url).strip_prefix(&app.server.url).unwrap().to_owned();
    let (messages, audit) = (chat.messages().await, app.audit("call").await);
    // A crash leaves the newest rows in the write-ahead log.
    app.server.kill().await;
    let sqlite =
        |app: &TestApp| ["db", "db-wal"].map(|end| fs::read(app.folder.path(&format!("data/casement.{end}"))).unwrap());
    let before = sqlite(&app);

    use_database(&app.folder, &postgres::new_database());
    let printed = app.folder.print(&["move-to-postgres"]).await;
    for part in [" 1  conversations\n", " 5  results\n", "are intact", "data/local.key", "`encryption_key`"] {
        assert_contains(&printed, part);
    }
    assert!(sqlite(&app) == before);
    fs::remove_file(app.folder.path("data/casement.db")).unwrap();
    app.start_again().await;
    assert!(chat.messages().await == messages && app.audit("call").await == audit);
    assert_eq!(parsed(&view.call("whoami", json!({})).await["Result"])["structuredContent"]["account"], "ann");
    let document = request(reqwest::Method::GET, app.server.url.clone() + &view_path).send().await.unwrap();
    assert_contains(&document.text().await.unwrap(), "<p>First</p>");
    assert_eq!(revoked.call("DescribeSession", json!({})).refusal().await.status, 401);
    assert_contains(&app.folder.print(&["audit", "--verify"]).await, "are intact");
    assert_contains(&app.folder.complaint(&["backup", "copy.db"]).await, "pg_dump");
}

#[tokio::test]
async fn a_move_that_is_refused_or_fails_leaves_the_target_empty() {
    let mut app = TestApp::start().await;
    app.chat().await.run("echo", json!({})).await;
    let complaint = async |app: &TestApp| app.folder.complaint(&["move-to-postgres"]).await;
    assert_contains(&complaint(&app).await, "first set `database`");
    use_database(&app.folder, &postgres::new_database());
    assert_contains(&complaint(&app).await, "Stop it first");
    app.server.stop().await;

    let key = app.folder.read("data/local.key");
    app.folder.write("data/local.key", "another");
    assert_contains(&complaint(&app).await, "another key");
    app.folder.write("data/local.key", key);
    // SQLite keeps anything in a column of numbers. PostgreSQL refuses the first, and would change the second.
    for (cell, cause) in [("'one'", "invalid input syntax"), ("CAST('+1' AS BLOB)", "did not read back")] {
        app.folder.sql(&format!("UPDATE messages SET duration_ms = {cell}")).await;
        assert_contains(&complaint(&app).await, cause);
    }
    app.folder.sql("UPDATE messages SET duration_ms = 1").await;
    app.folder.print(&["move-to-postgres"]).await;
    assert_contains(&complaint(&app).await, "is not empty");
}

#[tokio::test]
async fn a_backup_into_a_missing_folder_names_the_folder_and_the_remedy() {
    let folder = Folder::new();
    folder.print(&["token", "--user", "ada"]).await;
    let complaint = folder.complaint(&["backup", "missing/copy.db"]).await;
    assert!(complaint.contains("missing: ") && !complaint.contains("partial"), "{complaint}");
    assert_contains(&complaint, "Create that folder");
}
