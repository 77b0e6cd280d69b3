//! Conversations, and the Views in them.

use casement_protocol::*;
use casement_store::{CallDetails, Error};

use crate::support::{AWKWARD, Database, call_message, next_millisecond, user};

on_both!(
    a_taken_id_keeps_its_owner,
    the_list_is_one_users_most_recently_used_first,
    a_keyword_is_literal_in_any_letter_case,
    the_first_record_gives_the_title,
    a_view_knows_its_owner_and_keeps_its_state,
    contexts_are_the_latest_of_each_view_until_a_reset,
    deleting_removes_all_of_one_conversation_and_refuses_later_writes,
);

async fn titles(db: &Database, keyword: &str, offset: i64, limit: i64) -> (Vec<String>, i64) {
    let (rows, total) = db.conversations(&user("ada"), keyword, offset, limit).await.unwrap();
    (rows.into_iter().map(|row| row.title).collect(), total)
}

async fn add_titled(db: &Database, owner: &str, title: &str) -> ConversationId {
    next_millisecond().await;
    let id = db.new_conversation(owner).await;
    db.rename_conversation(&id, title).await.unwrap();
    id
}

async fn add_view(db: &Database, record: &Record) -> ThreadId {
    let (message, thread) = call_message(record);
    let details = CallDetails { tool: AWKWARD, result: Some("{}"), ..Default::default() };
    db.save_message(&message, details).await.unwrap();
    thread
}

async fn a_taken_id_keeps_its_owner(db: Database) {
    let id = db.new_conversation("ada").await;
    db.create_conversation(&id, &user("bob")).await.unwrap();
    assert_eq!(db.conversation(&id).await.unwrap().unwrap().owner, user("ada"));
    assert!(db.conversation(&AWKWARD.to_owned().into()).await.unwrap().is_none());
}

async fn the_list_is_one_users_most_recently_used_first(db: Database) {
    let oldest = add_titled(&db, "ada", "a").await;
    for (owner, title) in [("ada", "b"), ("Ada", "other"), ("ada", "c")] {
        add_titled(&db, owner, title).await;
    }
    next_millisecond().await;
    db.new_record(&oldest).await;
    assert_eq!(titles(&db, "", 0, 2).await, (vec!["a".into(), "c".into()], 3));
    assert_eq!(titles(&db, "", 2, 2).await, (vec!["b".into()], 3));
    assert_eq!(titles(&db, "", 3, 2).await, (vec![], 3));
}

async fn a_keyword_is_literal_in_any_letter_case(db: Database) {
    for title in ["100% done!", "snake_case", "CRÈME 写周报", "back\\slash", "nul\0here"] {
        add_titled(&db, "ada", title).await;
    }
    for (keyword, title) in [
        ("%", "100% done!"),
        ("!", "100% done!"),
        ("_", "snake_case"),
        ("Crème", "CRÈME 写周报"),
        ("周", "CRÈME 写周报"),
        ("\\", "back\\slash"),
        ("L\0H", "nul\0here"),
    ] {
        assert_eq!(titles(&db, keyword, 0, 10).await, (vec![title.into()], 1), "{keyword:?}");
    }
}

async fn the_first_record_gives_the_title(db: Database) {
    let id = db.new_conversation("ada").await;
    for title in [AWKWARD, "Second"] {
        let record = Record::new(id.clone(), Role::User, Status::Success);
        assert_eq!(db.add_records(&id, &user("ada"), &[&record], "", title).await.unwrap().title, AWKWARD);
    }
    assert_eq!((titles(&db, "É", 0, 10).await.1, titles(&db, "second", 0, 10).await.1), (1, 0));
}

async fn a_view_knows_its_owner_and_keeps_its_state(db: Database) {
    let record = db.new_record(&db.new_conversation("ada").await).await;
    let (message, thread) = call_message(&record);
    db.save_message(&message, CallDetails { tool: AWKWARD, ..Default::default() }).await.unwrap();
    let view = db.view(&thread).await.unwrap().unwrap();
    assert_eq!((view.owner, view.conversation_id), (user("ada"), record.conversation_id));
    assert_eq!([view.plugin_id, view.title, view.resource_uri], ["todo", "Todos", "ui://todo/list"]);
    assert_eq!((&view.message_id, view.admitted, view.template_hash), (&message.message_id, false, None));

    db.set_view_state(&thread, AWKWARD).await.unwrap();
    db.save_message(&message, CallDetails { admitted: true, ..Default::default() }).await.unwrap();
    assert!(db.view(&thread).await.unwrap().unwrap().admitted);
    let details = db.view_details(&thread).await.unwrap().unwrap();
    assert_eq!((&*details.tool, details.state.as_deref(), details.context), (AWKWARD, Some(AWKWARD), None));
    assert!(db.view(&ThreadId::generate()).await.unwrap().is_none());
}

async fn contexts_are_the_latest_of_each_view_until_a_reset(db: Database) {
    let id = db.new_conversation("ada").await;
    let record = db.new_record(&id).await;
    let [a, b, c] = [add_view(&db, &record).await, add_view(&db, &record).await, add_view(&db, &record).await];
    let other = db.new_conversation("ada").await;
    let elsewhere = add_view(&db, &db.new_record(&other).await).await;
    for (thread, text) in [(&a, Some("old")), (&b, Some("b")), (&c, Some("c")), (&a, Some(AWKWARD)), (&c, None)] {
        next_millisecond().await;
        db.set_view_context(thread, text).await.unwrap();
    }
    db.set_view_context(&elsewhere, Some("elsewhere")).await.unwrap();
    let texts = async |id, limit| {
        db.view_contexts(id, limit).await.unwrap().into_iter().map(|context| context.text).collect::<Vec<_>>()
    };
    assert_eq!(texts(&id, 10).await, ["b", AWKWARD]);
    assert_eq!(texts(&id, 1).await, [AWKWARD]);

    db.reset_conversation(&id).await.unwrap();
    let row = db.conversation(&id).await.unwrap().unwrap();
    assert_eq!((row.reset_seq, row.reset.unwrap().reset_through_record_id), (4, record.record_id.to_string()));
    assert!(texts(&id, 10).await.is_empty());
    assert_eq!(texts(&other, 10).await, ["elsewhere"]);
}

async fn deleting_removes_all_of_one_conversation_and_refuses_later_writes(db: Database) {
    let mut records = vec![];
    for _ in 0..2 {
        let record = db.new_record(&db.new_conversation("ada").await).await;
        add_view(&db, &record).await;
        db.save_reply(&record.record_id, 0, "{}").await.unwrap();
        records.push(record);
    }
    let (record, id) = (&records[0], &records[0].conversation_id);
    db.delete_conversation(id, &user("ada")).await.unwrap();
    assert!(matches!(db.add_records(id, &user("ada"), &[record], "", "").await, Err(Error::Deleted)));

    // A turn that is still ending must not write into a new conversation that has taken the id.
    db.create_conversation(id, &user("bob")).await.unwrap();
    assert!(matches!(db.save_message(&call_message(record).0, Default::default()).await, Err(Error::Closed)));
    assert!(matches!(db.close_record(record, "").await, Err(Error::Closed)));
    db.save_reply(&record.record_id, 1, "{}").await.unwrap();
    assert_eq!(db.conversation(id).await.unwrap().unwrap().seq, 0);
    for table in ["records", "messages", "results", "replies", "views"] {
        assert_eq!(db.count(table).await, 1, "{table}");
    }
}
