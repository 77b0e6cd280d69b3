//! The database goes away, or runs out of room, and Casement carries on unaided once it is back.

use sqlx::{Connection, PgConnection};

use crate::support::*;

async fn behind_a_link() -> (TestApp, DatabaseLink, String) {
    let direct = postgres::new_database();
    let link = DatabaseLink::to(&direct).await;
    (Setup { toml: NO_RATES.into(), ..Default::default() }.on_database(&link.url).start().await, link, direct)
}

/// Two nodes under load, of which each has been seen to be not ready.
async fn break_the_link_under_load(fault: LinkState) -> (TestApp, Server, DatabaseLink, Load) {
    let (app, link, _) = behind_a_link().await;
    let (user, other) = (app.user("ada").await, app.add_node().await);
    let mut load = Load::start(&app, &[user.clone(), user.at(&other)]);
    load.until_acknowledged(&app, 50).await;
    link.set(fault);
    tokio::join!(app.server.until_readiness(503), other.until_readiness(503));
    (app, other, link, load)
}

async fn carry_on(app: &TestApp, other: &Server, mut load: Load, fault: &str) {
    tokio::join!(app.server.until_readiness(200), other.until_readiness(200));
    load.until_acknowledged(app, 100).await;
    load.settle(app, fault).await;
}

#[tokio::test]
async fn a_link_that_is_cut_loses_nothing() {
    let (app, other, link, load) = break_the_link_under_load(LinkState::Cut).await;
    link.set(LinkState::Up);
    carry_on(&app, &other, load, "database link cut").await;
}

#[tokio::test]
async fn a_link_that_is_mute_for_longer_than_a_node_may_be_does_not_part_the_nodes() {
    let (app, other, link, load) = break_the_link_under_load(LinkState::Mute).await;
    tokio::time::sleep(std::time::Duration::from_secs(5)).await;
    link.set(LinkState::Up);
    carry_on(&app, &other, load, "database link mute").await;
    assert!(!app.folder.log().contains("gone silent"));
}

#[tokio::test]
async fn connections_that_never_answer_again_are_given_up() {
    let (app, other, _link, load) = break_the_link_under_load(LinkState::Replaced).await;
    carry_on(&app, &other, load, "database replaced").await;
}

#[tokio::test]
async fn a_turn_outlasts_an_outage_and_its_follower_on_another_node_misses_nothing() {
    let (app, link, _) = behind_a_link().await;
    let (chat, other) = (app.chat().await, app.add_node().await);
    app.script([says("One ").gate("before").text("two ").gate("during").text("three")]);
    let mut near = chat.say("Count").await;
    near.until("text.delta").await;
    let mut far = chat.at(&other).resume(0).await;
    far.until("message.processing").await;

    link.set(LinkState::Cut);
    app.folder.logged("lost touch with PostgreSQL").await;
    app.model.release("before");
    near.until("text.delta").await;
    link.set(LinkState::Up);
    assert_eq!(gist(&[far.until("message.processing").await["Message"].take()]), ["reply processing One two "]);
    app.model.release("during");
    for events in [near, far] {
        assert_eq!(gist(list(&events.response().await["Messages"])), ["reply success One two three"]);
    }
}

#[tokio::test]
async fn a_full_sqlite_file_refuses_work_until_there_is_room() {
    use rustix::process::{Resource, Rlimit, prlimit};
    let app = TestApp::with_toml(NO_RATES).await;
    let chat = app.chat().await;
    let view = chat.open_view().await;
    let mut load = Load::start(&app, &[chat.user.clone(), chat.user.clone()]);
    load.until_acknowledged(&app, 50).await;

    let cap = |current| prlimit(Some(app.server.pid()), Resource::Fsize, Rlimit { current, maximum: None }).unwrap();
    cap(Some(app.folder.path("data/casement.db-wal").metadata().unwrap().len() / 2));
    load.until_failed(20).await;
    view.call("echo", json!({"n": "full"})).refused("InternalError", "storage").await;
    assert_eq!(chat.messages().await.len(), 1, "history can still be read");
    cap(None);

    load.until_acknowledged(&app, 100).await;
    load.settle(&app, "SQLite out of room").await;
    assert!(!app.called().contains(&"echo".into()));
}

#[tokio::test]
async fn a_full_postgresql_refuses_work_until_there_is_room() {
    let (app, _link, url) = behind_a_link().await;
    let chat = app.chat().await;
    let view = chat.open_view().await;
    let mut load = Load::start(&app, &[chat.user.clone(), chat.user.clone()]);
    load.until_acknowledged(&app, 50).await;

    // PostgreSQL has no quota, so triggers give the error that a full disk gives.
    let mut database = PgConnection::connect(&url).await.unwrap();
    let fill = "CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE disk_full; END $$";
    sqlx::raw_sql(fill).execute(&mut database).await.unwrap();
    for table in ["audit", "messages", "records", "views", "conversations"] {
        let trigger = format!("CREATE TRIGGER no_room BEFORE INSERT OR UPDATE ON {table} EXECUTE FUNCTION no_room()");
        sqlx::raw_sql(sqlx::AssertSqlSafe(trigger)).execute(&mut database).await.unwrap();
    }
    load.until_failed(20).await;
    view.call("echo", json!({"n": "full"})).refused("InternalError", "storage").await;
    let make_room = "CREATE OR REPLACE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END'";
    sqlx::raw_sql(make_room).execute(&mut database).await.unwrap();

    load.until_acknowledged(&app, 100).await;
    load.settle(&app, "PostgreSQL out of room").await;
    assert!(!app.called().contains(&"echo".into()));
}

#[tokio::test]
async fn a_database_from_a_newer_version_is_refused_and_keeps_every_byte() {
    let mut app = TestApp::start().await;
    app.chat().await.open_view().await;
    app.server.stop().await;
    let future = "INSERT INTO _sqlx_migrations (version, description, success, checksum, execution_time)
        VALUES (999, 'future', 1, x'00', 0); ALTER TABLE records RENAME TO entries";
    app.folder.sql(future).await;
    let bytes = || std::fs::read(app.folder.path("data/casement.db")).unwrap();
    let before = bytes();
    assert_contains(&app.folder.try_serve(&[]).await.err().unwrap(), "written by a newer Casement");
    assert_contains(&app.folder.complaint(&["token", "--user", "ada"]).await, "written by a newer Casement");
    assert!(bytes() == before);
}
