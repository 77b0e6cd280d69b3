//! Opening a database.

use std::os::unix::fs::PermissionsExt;

use casement_store::Error;
use futures::future::join_all;

use crate::support::{Database, user};

on_both!(
    data_and_keys_are_there_when_it_is_opened_again,
    a_database_from_a_newer_version_is_refused_and_left_alone,
    the_data_folder_is_private,
);

async fn data_and_keys_are_there_when_it_is_opened_again(db: Database) {
    let id = db.new_conversation("ada").await;
    let keys = join_all((0..8).map(|_| async { db.signing_key("tokens").await.unwrap() })).await;
    assert!(keys.iter().all(|key| *key == keys[0] && key.len() == 64), "{keys:?}");
    db.ping().await.unwrap();
    db.close().await;
    assert!(db.ping().await.is_err());

    let again = db.reopen().await.unwrap();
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
    let error = db.reopen().await.err().unwrap();
    assert!(matches!(error, Error::Newer(999)) && error.to_string().contains("upgrade"), "{error}");
    assert_eq!(db.count("conversations").await, 1);
}

async fn the_data_folder_is_private(db: Database) {
    let folder = &db.location.data_dir;
    assert!(db.location.is_in_use() && folder.join("local.key").exists());
    for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).chain([folder.clone()]) {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{path:?}");
    }
}
