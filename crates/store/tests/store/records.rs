//! Writing records and messages, and reading them back.

use casement_protocol::*;
use casement_store::{CallDetails, Span};
use futures::future::join_all;

use crate::support::{AWKWARD, Database, call_message, text_message, user, wire};

on_both!(
    a_turn_reads_back_as_it_was_written,
    closing_a_record_stops_only_its_open_messages,
    spans_select_records_by_their_start_or_their_last_change,
    writes_at_once_take_consecutive_numbers,
    a_failed_write_leaves_nothing_behind,
);

async fn a_turn_reads_back_as_it_was_written(db: Database) {
    let id = db.new_conversation("ada").await;
    let mut question = Record::new(id.clone(), Role::User, Status::Success);
    question.messages.push(text_message(&question, MessageType::Question, AWKWARD));
    let mut answer = Record::new(id.clone(), Role::Assistant, Status::Processing);
    answer.related_record_id = Some(question.record_id.clone());
    assert_eq!(db.add_records(&id, &user("ada"), &[&question, &answer], AWKWARD, "Title").await.unwrap().seq, 2);

    let (mut call, _) = call_message(&answer);
    let details = CallDetails { model_call_id: Some("c1"), ..Default::default() };
    assert_eq!(db.save_message(&call, details).await.unwrap(), 3);
    let reply = text_message(&answer, MessageType::Reply, "");
    assert_eq!(db.save_message(&reply, Default::default()).await.unwrap(), 4);
    call.status = Status::Success;
    call.tool_call.as_mut().unwrap().duration_ms = Some(1 << 40);
    call.contents.push(Content::Text { text: AWKWARD.into() });
    let result = AWKWARD.repeat(50_000);
    assert_eq!(db.save_message(&call, CallDetails { result: Some(&result), ..details }).await.unwrap(), 5);
    for (round, json) in [(10, "later"), (2, AWKWARD)] {
        db.save_reply(&answer.record_id, round, json).await.unwrap();
    }

    let records = db.records(&id, Span::After(0), 10).await.unwrap();
    assert_eq!((wire(&records[1].record), &*records[1].request_id), (wire(&answer), AWKWARD));
    let messages = db.messages(&records, false).await.unwrap();
    let read: Vec<_> = messages.iter().map(|stored| &stored.message).collect();
    assert_eq!(wire(&read), wire(&[&question.messages[0], &call, &reply]));
    assert_eq!((messages[1].first_seq, messages[1].last_seq, messages[1].model_call_id.as_deref()), (3, 5, Some("c1")));
    for stored in [
        db.messages(&records, true).await.unwrap().remove(1),
        db.record_messages(&answer.record_id).await.unwrap().remove(0),
        db.message(&call.message_id).await.unwrap().unwrap(),
    ] {
        assert!(stored.message.mcp_app().unwrap().tool_result.as_deref() == Some(&result));
    }
    let (whole, light) = (db.sizes(&records, true).await.unwrap(), db.sizes(&records, false).await.unwrap());
    assert_eq!(whole[&question.record_id], light[&question.record_id]);
    let stored_bytes = whole[&answer.record_id] - light[&answer.record_id];
    assert!((result.len()..2 * result.len()).contains(&stored_bytes), "bytes are counted, not characters");
    assert_eq!(db.replies(&records).await.unwrap()[&answer.record_id], [AWKWARD, "later"]);
    assert!(db.replies(&records[..1]).await.unwrap().is_empty() && db.messages(&[], true).await.unwrap().is_empty());
}

async fn closing_a_record_stops_only_its_open_messages(db: Database) {
    let id = db.new_conversation("ada").await;
    let (record, other) = (db.new_record(&id).await, db.new_record(&id).await);
    for message in [text_message(&record, MessageType::Reply, "Said"), call_message(&record).0, call_message(&other).0]
    {
        db.save_message(&message, Default::default()).await.unwrap();
    }
    let error_info = Some(ErrorCode::FailedOperation.because(AWKWARD));
    let closed = Record { status: Status::Failed, error_info, ..record };
    assert_eq!(db.close_record(&closed, "Cancelled").await.unwrap(), 6);

    assert_eq!(wire(&db.record(&closed.record_id).await.unwrap().unwrap().record), wire(&closed));
    let messages = db.messages(&db.records(&id, Span::After(0), 10).await.unwrap(), false).await.unwrap();
    let ends: Vec<_> = messages.iter().map(|m| (m.message.status, m.message.text(), m.last_seq)).collect();
    let expected =
        [(Status::Success, Some("Said"), 3), (Status::Stop, Some("Cancelled"), 6), (Status::Pending, None, 5)];
    assert_eq!(ends, expected);
    let open: Vec<_> = db.open_records().await.unwrap().into_iter().map(|stored| stored.record.record_id).collect();
    assert_eq!(open, [other.record_id]);
}

async fn spans_select_records_by_their_start_or_their_last_change(db: Database) {
    let id = db.new_conversation("ada").await;
    let first = db.new_record(&id).await;
    for _ in 0..4 {
        db.new_record(&id).await;
        db.new_record(&db.new_conversation("ada").await).await;
    }
    db.save_message(&call_message(&first).0, Default::default()).await.unwrap();
    for (span, expected) in [
        (Span::Before(i64::MAX), &[4, 5][..]),
        (Span::Before(2), &[1]),
        (Span::After(1), &[2, 3]),
        (Span::After(5), &[]),
        (Span::ChangedAfter(4), &[1, 5]),
        (Span::ChangedAfter(6), &[]),
    ] {
        let starts: Vec<_> = db.records(&id, span, 2).await.unwrap().iter().map(|stored| stored.first_seq).collect();
        assert_eq!(starts, expected);
    }
}

async fn writes_at_once_take_consecutive_numbers(db: Database) {
    let record = db.new_record(&db.new_conversation("ada").await).await;
    let write = |_| async { db.save_message(&call_message(&record).0, Default::default()).await.unwrap() };
    let mut numbers = join_all((0..20).map(write)).await;
    numbers.sort();
    assert_eq!(numbers, (2..22).collect::<Vec<_>>());
}

async fn a_failed_write_leaves_nothing_behind(db: Database) {
    let id = db.new_conversation("ada").await;
    let record = db.new_record(&id).await;
    let fresh = Record::new(id.clone(), Role::User, Status::Success);
    assert!(db.add_records(&id, &user("ada"), &[&fresh, &record], "", "").await.is_err());
    assert!(db.record(&fresh.record_id).await.unwrap().is_none());
    assert_eq!(db.close_record(&record, "").await.unwrap(), 2);
}
