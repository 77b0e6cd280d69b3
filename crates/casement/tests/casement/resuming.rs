//! Turns outlive their clients, and a client that returns misses and repeats nothing.

use crate::support::*;

/// The events that stand for something stored, each of which a client must get once.
fn milestones(events: &[Value]) -> Vec<String> {
    let durable = ["request_ack", "response.created", "message.done", "response.completed"];
    let events: Vec<_> = events.iter().filter(|event| durable.contains(&text(&event["Type"]))).cloned().collect();
    lines(&events, "Type RequestAck Message Response")
}

#[tokio::test]
async fn a_client_that_drops_mid_sentence_gets_the_draft_and_then_the_rest() {
    let app = TestApp::start().await;
    app.script([says("Half ").gate("g").text("and half")]);
    let chat = app.chat().await;
    let mut first = chat.say("Speak").await;
    first.until("text.delta").await;
    let seq = first.seq();
    drop(first);

    let mut second = chat.resume(seq).await;
    assert_eq!(gist(&[second.until("message.processing").await["Message"].take()]), ["reply processing Half "]);
    app.model.release("g");
    let expected = ["message.processing", "text.delta and half", "message.done", "response.completed"];
    assert_eq!(lines(&second.all().await, "Type Text"), expected);
    assert_eq!(app.model.requests().len(), 1);
}

#[tokio::test]
async fn resuming_from_any_point_gives_exactly_what_came_after() {
    let mut app = TestApp::start().await;
    let first = Script::new().reasoning("Hmm").text("Look").call("app__show", json!({})).call("app__echo", json!({}));
    app.script([first, calls("destroy", json!({})), says("Done")]);
    let chat = app.chat().await;
    let mut witness = chat.say("Go").await;
    let approval = witness.until("approval.requested").await["Approval"].take();

    let mut returning = vec![];
    for seq in 0..=witness.seq() {
        returning.push((seq, chat.resume(seq).await));
    }
    chat.user.decide(&approval, "approve").await;
    let whole = witness.all().await;
    let after = |seq| milestones(&whole[whole.iter().position(|event| event["Seq"] == seq).map_or(0, |at| at + 1)..]);
    for (seq, events) in returning {
        let events = events.all().await;
        assert_eq!(milestones(&events), after(seq), "mid-turn, after {seq}");
        assert_eq!(events.iter().filter(|event| event["Approval"] == approval).count(), 1);
        assert!(events.iter().filter_map(|event| event["Seq"].as_i64()).is_sorted_by(|a, b| seq < *a && a < b));
    }

    app.restart().await;
    for seq in 0..=whole.last().unwrap()["Seq"].as_i64().unwrap() {
        assert_eq!(milestones(&chat.resume(seq).await.all().await), after(seq), "from storage, after {seq}");
    }
    assert_eq!(app.called().len(), 3);
}

#[tokio::test]
async fn clients_that_join_while_text_pours_in_all_end_with_the_same_text() {
    let app = TestApp::start().await;
    let words: Vec<_> = (0..300).map(|number| format!("{number} ")).collect();
    let bursts = words.chunks(30).enumerate();
    let burst = |script: Script, (index, words): (usize, &[String])| {
        words.iter().fold(script, |script, word| script.text(word)).gate(&index.to_string())
    };
    app.script([bursts.clone().fold(Script::new(), burst)]);
    let chat = app.chat().await;
    drop(chat.say("Count").await);
    let mut streams = vec![];
    for (index, _) in bursts {
        streams.push(chat.resume(2).await);
        app.model.release(&index.to_string());
    }
    for stream in streams {
        let events = stream.all().await;
        let draft = events[0]["Message"]["Contents"][0]["Text"].as_str().unwrap_or_default();
        assert_eq!(format!("{draft}{}", lines(&events, "Text").concat()), words.concat());
    }
}

#[tokio::test]
async fn a_client_learns_on_resuming_that_a_crash_ended_its_turn() {
    let mut app = TestApp::start().await;
    app.script([calls("hang", json!({}))]);
    let chat = app.chat().await;
    let mut events = chat.say("Go").await;
    events.until("message.processing").await;
    app.crash_and_restart().await;
    let missed = chat.resume(events.seq()).await.all().await;
    assert_eq!(
        lines(&missed, "Type Message/Status Response/Status"),
        ["message.done stop", "response.completed failed"]
    );
}

#[tokio::test]
async fn only_the_owner_can_resume_and_deleting_ends_the_turn() {
    let app = TestApp::start().await;
    app.script([calls("hang", json!({})), says("Bob's own")]);
    let chat = app.chat().await;
    let events = chat.say("Go").await;
    app.until_called("hang", 1).await;
    let bobs = Chat { user: app.user("bob").await, ..chat.clone() };
    assert_eq!(bobs.resume(0).await.refusal().await["Code"], 460010);

    chat.act("DeleteConversation", json!({})).await;
    bobs.turn("Mine now").await;
    assert!(!json!(events.all().await).to_string().contains("Bob's own"));
    assert_eq!(gist(&bobs.messages().await), ["question success Mine now", "reply success Bob's own"]);
    assert_eq!(app.told(), ["user: Mine now"]);
}
