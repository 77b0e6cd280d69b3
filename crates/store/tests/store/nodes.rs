//! What lets several processes share one database.

use std::time::Duration;

use casement_protocol::*;
use casement_store::{Error, SecretName, Secrets};
use futures::future::join_all;
use tokio::time::timeout;

use crate::support::{Database, call_message, user};

on_both!(one_reply_is_open_at_a_time, a_record_is_closed_once_and_then_takes_no_writes);

async fn one_reply_is_open_at_a_time(db: Database) {
    let (id, ada) = (db.new_conversation("ada").await, user("ada"));
    let reply = || Record {
        related_record_id: Some(RecordId::generate()),
        ..Record::new(id.clone(), Role::Assistant, Status::Processing)
    };
    let (other, rivals) = (db.reopen().await.unwrap(), [(); 6].map(|()| reply()));
    let nodes = [&*db, &other].into_iter().cycle();
    let tries =
        rivals.iter().zip(nodes).map(async |(record, node)| node.add_records(&id, &ada, &[record], "", "").await);
    let outcomes = join_all(tries).await;
    assert_eq!(outcomes.iter().filter(|outcome| matches!(outcome, Err(Error::TurnRunning))).count(), 5);
    let winner = outcomes.iter().position(Result::is_ok).unwrap();
    assert_eq!(db.open_records().await.unwrap()[0].node, *[&*db, &other][winner % 2].node());

    // A tool that is run directly is no reply.
    db.new_record(&id).await;
    db.close_record(&Record { status: Status::Success, ..rivals[winner].clone() }, "").await.unwrap();
    assert!(matches!(db.add_records(&id, &user("bob"), &[&reply()], "", "").await, Err(Error::Deleted)));
    assert_eq!(db.add_records(&id, &ada, &[&reply()], "", "").await.unwrap().seq, 4);
    for (seq, open) in [(0, 0), (1, 1), (2, 2), (3, 1), (4, 2)] {
        assert_eq!(db.records_open_at(&id, seq).await.unwrap().len(), open, "at {seq}");
    }
}

async fn a_record_is_closed_once_and_then_takes_no_writes(db: Database) {
    let record = db.new_record(&db.new_conversation("ada").await).await;
    db.close_record(&Record { status: Status::Failed, ..record.clone() }, "").await.unwrap();
    let again = db.close_record(&Record { status: Status::Success, ..record.clone() }, "").await;
    assert!(matches!(again, Err(Error::Closed)));
    assert!(matches!(db.save_message(&call_message(&record).0, Default::default()).await, Err(Error::Closed)));
    db.save_reply(&record.record_id, 0, "{}").await.unwrap();
    assert_eq!(db.record(&record.record_id).await.unwrap().unwrap().record.status, Status::Failed);
    assert_eq!(db.conversation(&record.conversation_id).await.unwrap().unwrap().seq, 2);
    assert_eq!(db.count("replies").await, 0);
}

#[tokio::test]
async fn sqlite_is_served_by_one_process() {
    let db = Database::sqlite().await;
    let (claim, other) = (db.claim().unwrap(), db.reopen().await.unwrap());
    assert!(matches!(other.claim(), Err(Error::InUse)) && db.join_bus().await.unwrap().is_none());
    drop(claim);
    // A child that another test has forked holds the lock until it starts its program.
    timeout(Duration::from_secs(60), async {
        while other.claim().is_err() {
            tokio::task::yield_now().await
        }
    })
    .await
    .unwrap();
}

#[tokio::test]
async fn messages_of_any_size_arrive_whole_in_order_and_only_where_they_were_sent() {
    let db = Database::postgres().await;
    let other = db.reopen().await.unwrap();
    let (mut one, mut two) = (db.join_bus().await.unwrap().unwrap(), other.join_bus().await.unwrap().unwrap());
    assert!(two.nodes.len() == 2 && two.nodes.contains(db.node()));
    // Around the sizes at which a message takes one more piece.
    let sizes = [0, 1, 1, 3_000_000].into_iter().chain(5890..5905);
    let messages: Vec<Vec<u8>> = sizes.map(|size| (0..size).map(|at| at as u8).collect()).collect();
    let mail = messages.iter().map(|message| (Some(other.node().clone()), message.clone()));
    one.sender.send(mail.chain([(None, b"all".into())]).collect()).await.unwrap();
    for message in messages {
        assert!(two.receiver.receive().await.unwrap() == message);
    }
    assert_eq!([one.receiver.receive().await.unwrap(), two.receiver.receive().await.unwrap()], [b"all"; 2]);

    db.run("SELECT pg_notify('casement_' || left(md5('public'), 8), '0.' || encode(repeat('x', 40)::bytea, 'base64'))")
        .await;
    assert!(one.receiver.receive().await.unwrap_err().to_string().contains("encryption_key"));
}

#[tokio::test]
async fn a_lock_passes_on_when_it_is_dropped_or_its_holder_has_died() {
    let db = Database::postgres().await;
    let (secrets, name) = (Secrets::new(&db), SecretName { plugin_id: "app", owner: "ada", kind: "tokens" });
    let held = secrets.lock(name).await.unwrap();
    let _other = secrets.lock(SecretName { owner: "bob", ..name }).await.unwrap();
    assert!(timeout(Duration::from_millis(200), secrets.lock(name)).await.is_err());
    drop(held);
    let _held = secrets.lock(name).await.unwrap();
    db.run("UPDATE leases SET holder = 'dead', renewed_at = renewed_at - 60000").await;
    timeout(Duration::from_secs(60), secrets.lock(name)).await.unwrap().unwrap();
}
