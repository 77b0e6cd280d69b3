//! Single-use tokens, revocations, users' secrets and their grants.

use casement_protocol::now_ms;
use casement_store::{Error, KeyChoice, SecretName, Secrets, Store};
use futures::future::join_all;

use crate::support::{AWKWARD, Database, next_millisecond, user};

on_both!(
    a_socket_token_is_spent_once_and_stored_only_as_a_hash,
    an_expired_socket_token_is_refused_and_swept,
    grants_belong_to_one_user_and_are_replaced_in_place,
    revoking_raises_the_version_discards_keys_and_sweeps_what_has_lapsed,
    a_secret_opens_only_under_its_name,
    another_key_is_refused_unless_the_old_one_is_given_up,
);

async fn a_socket_token_is_spent_once_and_stored_only_as_a_hash(db: Database) {
    let token = db.create_socket_token(AWKWARD, i64::MAX).await.unwrap();
    assert_eq!(db.count(&format!("socket_tokens WHERE hash <> '{token}'")).await, 1);
    assert_eq!(db.spend_socket_token(AWKWARD).await.unwrap(), None);
    let spent = join_all((0..8).map(|_| async { db.spend_socket_token(&token).await.unwrap() })).await;
    assert_eq!(spent.into_iter().flatten().collect::<Vec<_>>(), [AWKWARD]);
}

async fn an_expired_socket_token_is_refused_and_swept(db: Database) {
    let token = db.create_socket_token("proof", now_ms() - 1).await.unwrap();
    assert_eq!(db.spend_socket_token(&token).await.unwrap(), None);
    db.create_socket_token("proof", i64::MAX).await.unwrap();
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

async fn revoking_raises_the_version_discards_keys_and_sweeps_what_has_lapsed(db: Database) {
    let key = async |name, new: &str| db.signing_key_or(name, || new.into()).await.unwrap();
    assert_eq!([key("discarded", "old").await, key("kept", "old").await], ["old", "old"]);
    let version = db.access_version().await.unwrap();
    db.revoke("lapsed", now_ms() - 1, &[]).await.unwrap();
    db.revoke(AWKWARD, i64::MAX, &["discarded"]).await.unwrap();
    let again = next_millisecond().await;
    join_all((0..4).map(|_| async { db.revoke(AWKWARD, i64::MAX, &[]).await.unwrap() })).await;

    assert_eq!(db.access_version().await.unwrap(), version + 6);
    let revocations = db.revocations().await.unwrap();
    assert!(revocations.len() == 1 && revocations[AWKWARD] >= again, "{revocations:?}");
    assert_eq!([key("discarded", "new").await, key("kept", "new").await], ["new", "old"]);
}

async fn a_secret_opens_only_under_its_name(db: Database) {
    let secrets = Secrets::new(&db);
    let adas = SecretName { plugin_id: "todo", owner: "ada", kind: "tokens" };
    let (bobs, other_kind) = (SecretName { owner: "bob", ..adas }, SecretName { kind: "key", ..adas });
    for (name, secret) in [(adas, "old"), (adas, AWKWARD), (bobs, AWKWARD), (other_kind, "kept")] {
        secrets.put(name, secret.into()).await.unwrap();
    }
    assert_eq!(Secrets::new(&db.reopen().await.unwrap()).get(adas).await.unwrap().as_deref(), Some(AWKWARD));
    let in_the_clear = format!("secrets WHERE sealed LIKE '%kept%' OR sealed LIKE '%{}%'", hex::encode("kept"));
    assert_eq!(db.count(&in_the_clear).await, 0);

    db.run("UPDATE secrets SET owner = 'eve' WHERE owner = 'bob'").await;
    assert_eq!(secrets.get(SecretName { owner: "eve", ..adas }).await.unwrap(), None);
    secrets.delete(adas).await.unwrap();
    assert_eq!((secrets.get(adas).await.unwrap(), secrets.get(other_kind).await.unwrap()), (None, Some("kept".into())));
}

async fn another_key_is_refused_unless_the_old_one_is_given_up(db: Database) {
    let name = SecretName { plugin_id: "todo", owner: "ada", kind: "tokens" };
    Secrets::new(&db).put(name, "secret".into()).await.unwrap();
    let read_with = async |key: &str, replaces_lost| {
        let store = Store::open_with(&db.location, &KeyChoice { configured: Some(key.into()), replaces_lost }).await?;
        Secrets::new(&store).get(name).await
    };
    let file = db.location.data_dir.join("local.key");
    let key = std::fs::read_to_string(&file).unwrap();
    std::fs::remove_file(&file).unwrap();
    assert!(matches!(db.reopen().await, Err(Error::WrongKey { .. })) && !file.exists());
    assert!(matches!(read_with("other", false).await, Err(Error::WrongKey { .. })));
    assert_eq!(read_with(&key, false).await.unwrap().as_deref(), Some("secret"));
    assert_eq!([read_with("other", true).await.unwrap(), read_with("other", false).await.unwrap()], [None, None]);
}
