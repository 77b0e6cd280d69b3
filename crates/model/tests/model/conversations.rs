//! Histories that are long or odd.

use casement_model::Call;
use casement_testkit::model::Rules;
use proptest::prelude::*;

use super::*;

fn calling(id: &str, name: &str, arguments: &str) -> Entry {
    let call = Call { id: id.into(), name: name.into(), arguments: arguments.into(), signature: None };
    Entry::Assistant(Reply { calls: vec![call], ..Reply::default() })
}

fn says(text: &str) -> Entry {
    Entry::Assistant(Reply::from_text(text.to_owned()))
}

/// Twenty old turns of about a thousand tokens each, and a short current one.
fn long_conversation() -> Prompt {
    let turn = |n: usize| {
        let (question, answer) = (format!("question {n}"), format!("answer {n}"));
        vec![user(&question), calling("c", "todo__show", "{}"), result("c", &"x".repeat(3000)), says(&answer)]
    };
    prompt((0..20).map(turn).chain([vec![user("question 20")]]).collect())
}

/// How many old turns were sent. They must be the newest, and whole.
fn old_turns(sent: &Received) -> usize {
    let count = sent.messages.len() / 4;
    for (turn, n) in sent.messages.chunks(4).zip(20 - count..) {
        assert_eq!(turn[0].text, format!("question {n}"));
        assert!(n == 20 || (turn[2].text.len() == 3000 && turn[3].text == format!("answer {n}")));
    }
    assert_eq!(sent.messages.last().unwrap().text, "question 20");
    count
}

#[tokio::test]
async fn old_turns_leave_whole_to_fit_context_tokens() {
    for label in WIRES {
        assert_eq!(old_turns(&Rig::new(label).await.sent(&long_conversation()).await), 20);
        let rig =
            Rig::with(label, |config| (config.context_tokens, config.max_output_tokens) = (Some(8000), Some(2000)));
        assert_eq!(old_turns(&rig.await.sent(&long_conversation()).await), 5, "{label}");
    }
}

#[tokio::test]
async fn more_turns_leave_when_the_provider_says_that_it_is_too_long() {
    for label in WIRES {
        let rig = Rig::new(label).await;
        rig.server.set_rules(Rules { context_bytes: Some(20_000), ..Rules::default() });
        rig.sent(&long_conversation()).await;
        assert_eq!(rig.server.requests().iter().map(old_turns).collect::<Vec<_>>(), [20, 9, 4], "{label}");
    }
}

#[tokio::test]
async fn the_oldest_results_of_an_overlong_turn_are_shortened() {
    let mut turn = vec![user("Now")];
    for id in ["a", "b", "c"] {
        turn.extend([calling(id, "todo__show", "{}"), result(id, &"牛".repeat(3000))]);
    }
    let prompt = prompt(vec![vec![user("Before"), says("Yes")], turn]);
    let by_estimate = Rig::with(WIRES[0], |config| config.context_tokens = Some(6000)).await;
    let by_refusal = Rig::new(WIRES[0]).await;
    by_refusal.server.set_rules(Rules { context_bytes: Some(20_000), ..Rules::default() });
    for rig in [by_estimate, by_refusal] {
        let messages = rig.sent(&prompt).await.messages;
        assert_eq!(messages[0].text, "Now");
        let [a, b, c] = [2, 4, 6].map(|position| &messages[position].text);
        assert!(a.starts_with("牛") && a.ends_with("context window.]") && b.ends_with("context window.]"));
        assert!(a.len() < 300 && b.len() > 3000 && c.len() == 9000, "{} {} {}", a.len(), b.len(), c.len());
    }
}

#[tokio::test]
async fn a_message_that_cannot_fit_is_an_error() {
    let rig = Rig::new(WIRES[0]).await;
    rig.server.set_rules(Rules { context_bytes: Some(20_000), ..Rules::default() });
    let prompt = prompt(vec![vec![user("Before"), says("Yes")], vec![user(&"x".repeat(30_000))]]);
    assert!(matches!(rig.respond(&prompt).await.0, Err(Error::TooLong { .. })));
    assert_eq!(rig.server.requests().iter().map(|sent| sent.messages.len()).collect::<Vec<_>>(), [3, 1]);
}

#[tokio::test]
async fn an_interrupted_history_is_repaired_and_nothing_said_is_lost() {
    let prompt = prompt(vec![
        vec![user("One"), says(" ")],
        vec![user("Two"), calling("c", "todo__add", "{\"cut"), result("other", "orphan")],
        vec![user("Three")],
    ]);
    for label in WIRES {
        let messages = Rig::new(label).await.sent(&prompt).await.messages;
        let texts: Vec<_> = messages.iter().map(|message| message.text.as_str()).collect();
        assert_eq!(texts, ["One\n\nTwo", "", "The call was cancelled before it returned a result.", "Three"]);
        assert_eq!(messages[1].calls[0].arguments, json!({ "invalid_json": "{\"cut" }));
    }
}

#[test]
fn no_provider_refuses_any_history() {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let labels = WIRES.into_iter().chain(["mistral/mistral-large", "deepseek/deepseek-reasoner"]);
    let rigs: Vec<_> = labels.map(|label| runtime.block_on(Rig::new(label))).collect();
    let one_of = |choices: &'static [&'static str]| prop::sample::select(choices);
    let (text, id) = (one_of(&["", " \n", "words"]), one_of(&["", "a", "abcDEF123", "调用 #1"]));
    let call = (id.clone(), one_of(&["todo__add", "made.up 名"]), one_of(&["{}", "", "[1]", "{\"cut"])).prop_map(
        |(id, name, json)| Call { id: id.into(), name: name.into(), arguments: json.into(), signature: None },
    );
    let entry = prop_oneof![
        text.clone().prop_map(user),
        (text.clone(), prop::collection::vec(call, 0..3)).prop_map(|(text, calls)| Entry::Assistant(Reply {
            text: text.into(),
            calls,
            ..Reply::default()
        })),
        (id, text).prop_map(|(id, text)| result(id, text)),
    ];
    proptest!(seeded(60), |(turns in prop::collection::vec(prop::collection::vec(entry, 0..5), 0..4))| {
        for rig in &rigs {
            let sent = runtime.block_on(rig.sent(&Prompt { turns: turns.clone(), ..Prompt::default() }));
            prop_assert_eq!(sent.refused, None);
        }
    });
}
