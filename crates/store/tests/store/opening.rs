//! Opening and claiming a database, and the keys, tokens and grants in it.

use std::os::unix::fs::PermissionsExt;

use casement_protocol::now_ms;
use casement_store::{Error, Store};
use futures::future::join_all;

use crate::support::{AWKWARD, Database, user};

on_both!(
    data_and_keys_are_there_when_it_is_opened_again,
    a_database_from_a_newer_version_is_refused_and_left_alone,
    only_one_server_holds_the_claim,
    the_data_folder_is_private,
    a_socket_token_is_spent_once_and_stored_only_as_a_hash,
    an_expired_socket_token_is_refused_and_swept,
    grants_belong_to_one_user_and_are_replaced_in_place,
);

async fn data_and_keys_are_there_when_it_is_opened_again(db: Database) {
    let id = db.new_conversation("ada").await;
    let keys = join_all((0..8).map(|_| async { db.signing_key("tokens").await.unwrap() })).await;
    assert!(keys.iter().all(|key| *key == keys[0] && key.len() == 64), "{keys:?}");
    db.ping().await.unwrap();
    db.close().await;
    assert!(db.ping().await.is_err());

    let again = Store::open(&db.location).await.unwrap();
    assert_eq!(again.conversation(&id).await.unwrap().unwrap().owner, user("ada"));
    assert_eq!(again.signing_key("tokens").await.unwrap(), keys[0]);
    assert_ne!(again.signing_key("origins").await.unwrap(), keys[0]);
}

async fn a_database_from_a_newer_version_is_refused_and_left_alone(db: Database) {
    db.new_conversation("ada").await;
    db.run(
        "INSERT INTO _sqlx_migrations (version, description, success, checksum, execution_time)
         SELECT 999, 'future', success, checksum, 0 FROM _sqlx_migrations WHERE version = 1",
    )
    .await;
    let error = Store::open(&db.location).await.err().unwrap();
    assert!(matches!(error, Error::Newer(999)) && error.to_string().contains("upgrade"), "{error}");
    assert_eq!(db.count("conversations").await, 1);
}

async fn only_one_server_holds_the_claim(db: Database) {
    let claim = db.claim().await.unwrap();
    let other = Store::open(&db.location).await.unwrap();
    assert!(matches!(other.claim().await, Err(Error::InUse)));
    drop(claim);
    // PostgreSQL lets go once it notices that the connection has closed.
    let taking_over = async { while other.claim().await.is_err() {} };
    tokio::time::timeout(std::time::Duration::from_secs(60), taking_over).await.unwrap();
}

async fn the_data_folder_is_private(db: Database) {
    let folder = &db.location.data_dir;
    assert!(db.location.is_in_use() && folder.join("local.key").exists());
    for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).chain([folder.clone()]) {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{path:?}");
    }
}

async fn a_socket_token_is_spent_once_and_stored_only_as_a_hash(db: Database) {
    let token = db.create_socket_token(&user("ada"), i64::MAX, 7).await.unwrap();
    assert_eq!(db.count(&format!("socket_tokens WHERE hash <> '{token}'")).await, 1);
    assert_eq!(db.spend_socket_token(AWKWARD).await.unwrap(), None);
    let spent = join_all((0..8).map(|_| async { db.spend_socket_token(&token).await.unwrap() })).await;
    assert_eq!(spent.into_iter().flatten().collect::<Vec<_>>(), [(user("ada"), 7)]);
}

async fn an_expired_socket_token_is_refused_and_swept(db: Database) {
    let token = db.create_socket_token(&user("ada"), now_ms() - 1, i64::MAX).await.unwrap();
    assert_eq!(db.spend_socket_token(&token).await.unwrap(), None);
    db.create_socket_token(&user("ada"), i64::MAX, i64::MAX).await.unwrap();
    assert_eq!(db.count("socket_tokens").await, 1);
}

async fn grants_belong_to_one_user_and_are_replaced_in_place(db: Database) {
    let (ada, bob) = (user("ada"), user("bob"));
    let granted = async |user| {
        let rows = db.grants(user).await.unwrap();
        rows.iter().map(|row| format!("{} {}", row.grant.tool_name, row.definition_hash)).collect::<Vec<_>>()
    };
    for (tool, hash) in [("list", "1"), (AWKWARD, "2"), ("list", "3")] {
        db.save_grant(&ada, "todo", tool, hash).await.unwrap();
    }
    assert_eq!(granted(&ada).await, [format!("{AWKWARD} 2"), "list 3".into()]);
    assert!(granted(&bob).await.is_empty());
    assert!(!db.delete_grant(&bob, "todo", "list").await.unwrap());
    assert!(db.delete_grant(&ada, "todo", AWKWARD).await.unwrap());
    assert_eq!(granted(&ada).await, ["list 3"]);
}
