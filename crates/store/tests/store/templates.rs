use casement_protocol::TemplateStatus;
use casement_store::{NewTemplate, Sighting, TemplateRow};
use futures::future::join_all;

use crate::support::{AWKWARD, Database, call_message, next_millisecond, user};

on_both!(
    a_sighting_tells_new_unchanged_and_returned_apart,
    a_version_seen_by_many_at_once_is_stored_once,
    versions_are_listed_by_their_last_decision_and_then_by_age,
    a_view_keeps_its_first_template_and_follows_its_status,
);

fn version(hash: &str) -> NewTemplate {
    NewTemplate {
        hash: hash.into(),
        plugin_id: "todo".into(),
        uri: "ui://todo/list".into(),
        body_hash: "body".into(),
        html: AWKWARD.into(),
        ui: format!("ui of {hash}"),
        tools: format!("tools of {hash}"),
    }
}

fn hashes(rows: casement_store::Result<Vec<TemplateRow>>) -> Vec<String> {
    rows.unwrap().into_iter().map(|row| row.hash).collect()
}

async fn a_sighting_tells_new_unchanged_and_returned_apart(db: Database) {
    use Sighting::*;
    for (hash, expected) in [("a", New), ("a", Unchanged), ("b", New), ("a", Returned), ("a", Unchanged)] {
        assert_eq!(db.sight_template(&version(hash)).await.unwrap(), expected);
    }
    assert_eq!(hashes(db.templates().await), ["b", "a"]);
    assert_eq!(db.count("template_bodies").await, 1);
    let row = db.template("b").await.unwrap().unwrap();
    assert_eq!((&*row.ui, row.status, row.bytes), ("ui of b", TemplateStatus::Unreviewed, AWKWARD.len() as i64));
    assert_eq!(db.template_html(&row).await.unwrap(), AWKWARD);
    assert_eq!(db.template_tools(&row).await.unwrap(), "tools of b");
    assert!(db.template("c").await.unwrap().is_none());
}

async fn a_version_seen_by_many_at_once_is_stored_once(db: Database) {
    let sightings = join_all((0..12).map(|_| async { db.sight_template(&version("a")).await.unwrap() })).await;
    let changes: Vec<_> = sightings.into_iter().filter(|sighting| *sighting != Sighting::Unchanged).collect();
    assert_eq!(changes, [Sighting::New]);
}

async fn versions_are_listed_by_their_last_decision_and_then_by_age(db: Database) {
    for hash in ["a", "b", "c", "d", "e"] {
        db.sight_template(&version(hash)).await.unwrap();
    }
    use TemplateStatus::*;
    for (hash, status) in [("b", Approved), ("a", Approved), ("c", Approved), ("c", RolledBack)] {
        next_millisecond().await;
        db.decide_template(hash, status, &user("ada")).await.unwrap();
    }
    assert_eq!(hashes(db.plugin_templates("todo").await), ["c", "a", "b", "d", "e"]);
    assert_eq!(db.template("c").await.unwrap().unwrap().decided_by.as_deref(), Some("ada"));
    assert!(hashes(db.plugin_templates("other").await).is_empty());
}

async fn a_view_keeps_its_first_template_and_follows_its_status(db: Database) {
    let (message, thread) = call_message(&db.new_record(&db.new_conversation("ada").await).await);
    db.save_message(&message, Default::default()).await.unwrap();
    for hash in ["a", "b"] {
        db.sight_template(&version(hash)).await.unwrap();
        db.set_view_template(&thread, hash).await.unwrap();
    }
    db.decide_template("a", TemplateStatus::Revoked, &user("ada")).await.unwrap();
    let view = db.view(&thread).await.unwrap().unwrap();
    assert_eq!((view.template_hash.as_deref(), view.template_status), (Some("a"), Some(TemplateStatus::Revoked)));
}
