//! The ways in which "OpenAI-compatible" endpoints differ from OpenAI.

use proptest::prelude::*;

use super::*;

const DONE: &str = "data: [DONE]\n\n";
const ADD: &str = "todo__add";
const SHOW: &str = "todo__show";
const MILK: &str = r#"{"title":"milk"}"#;
const EGGS: &str = r#"{"title":"eggs"}"#;

fn delta(delta: Value) -> Value {
    json!({ "choices": [{ "index": 0, "delta": delta, "finish_reason": null }] })
}

fn finish(reason: &str) -> Value {
    json!({ "choices": [{ "index": 0, "delta": {}, "finish_reason": reason }] })
}

fn stream(deltas: impl IntoIterator<Item = Value>) -> Script {
    Script::raw(200, sse(deltas.into_iter().map(delta).chain([finish("stop")])) + DONE)
}

/// An entry of `tool_calls`, from `[index, id, name, arguments]`.
fn entry(piece: &Value) -> Value {
    json!({ "index": piece[0], "id": piece[1], "function": { "name": piece[2], "arguments": piece[3] } })
}

fn one_piece_per_chunk(pieces: &[Value]) -> Script {
    stream(pieces.iter().map(|piece| json!({ "tool_calls": [entry(piece)] })))
}

#[tokio::test]
async fn each_call_appears_once() {
    let (head, tail) = MILK.split_at(5);
    let (one, two) = (vec![(ADD, MILK)], vec![(ADD, MILK), (ADD, EGGS)]);
    #[rustfmt::skip]
    let cases = [
        ("interleaved by index", json!([[0, "a", ADD, head], [1, "b", ADD, EGGS], [0, null, null, tail]]), &two),
        ("interleaved by id", json!([[0, "a", ADD, head], [0, "b", ADD, EGGS], [0, "a", null, tail]]), &two),
        ("sparse indexes", json!([[7, "a", ADD, MILK], [4_000_000_000_u64, "b", ADD, EGGS]]), &two),
        ("indexes as strings", json!([["0", null, ADD, head], ["1", null, ADD, EGGS], ["0", null, null, tail]]), &two),
        ("an index that counts chunks", json!([[0, "a", ADD, ""], [1, null, null, head], [2, null, null, tail]]), &one),
        ("a new id in each chunk", json!([[0, "a", ADD, head], [0, "b", ADD, tail]]), &one),
        ("the id before the name", json!([[0, "a", null, null], [0, null, ADD, MILK]]), &one),
        ("arguments before the name", json!([[0, "a", null, head], [0, null, ADD, tail]]), &one),
        ("the name in pieces", json!([[0, "a", "todo", ""], [0, null, "__add", ""], [0, null, null, MILK]]), &one),
        ("object arguments", json!([[0, "a", ADD, { "title": "milk" }]]), &one),
        ("arguments encoded twice", json!([[0, "a", ADD, json!(MILK).to_string()]]), &one),
        ("a placeholder first", json!([[0, "a", ADD, "{}"], [0, null, null, head], [0, null, null, tail]]), &one),
        ("a placeholder last", json!([[0, "a", ADD, MILK], [0, null, null, "{}"]]), &one),
        ("everything so far in each chunk", json!([[0, "a", ADD, head], [0, "a", ADD, MILK]]), &one),
        ("the whole call again", json!([[0, "a", ADD, head], [0, null, null, tail], [0, "a", ADD, MILK]]), &one),
        ("the whole call again, unindexed", json!([[0, "a", ADD, MILK], [null, "a", ADD, MILK]]), &one),
        ("the name again at the end", json!([[0, "a", ADD, MILK], [0, "", ADD, ""]]), &one),
        ("an empty entry at the end", json!([[0, "a", ADD, MILK], [1, "", "", ""]]), &one),
        ("twin calls", json!([[0, "", ADD, MILK], [0, "", ADD, MILK]]), &vec![(ADD, MILK), (ADD, MILK)]),
        ("empty arguments", json!([[0, "a", SHOW, ""], [1, "b", SHOW, null], [2, "c", SHOW, "null"], [3, "d", SHOW, " "]]), &vec![(SHOW, "{}"); 4]),
        ("empty arguments and nothing else", json!([[null, null, SHOW, ""], [null, null, ADD, MILK]]), &vec![(SHOW, "{}"), (ADD, MILK)]),
        ("a made-up name", json!([[0, "a", "todo", ""], [1, "b", "no such", "{oops"]]), &vec![("todo", "{}"), ("no such", "{oops")]),
    ];
    let rig = Rig::new("openai/local").await;
    for (case, pieces, expected) in cases {
        let pieces = pieces.as_array().unwrap();
        let together = stream([json!({ "tool_calls": pieces.iter().map(entry).collect::<Value>() })]);
        for script in [one_piece_per_chunk(pieces), together] {
            assert_eq!(&calls(&rig.play(script, &ask()).await), expected, "{case}");
        }
    }
}

#[test]
fn any_mix_of_habits_gives_the_same_calls() {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let rig = runtime.block_on(Rig::new("openai/local"));
    let call = (prop::sample::select(&[ADD, SHOW][..]), r#"[{}"\\:, a牛🥛]{0,8}"#, 1..40_usize);
    let habits = (0..3, 0..3, any::<[bool; 3]>());
    proptest!(seeded(300), |(wanted in prop::collection::vec(call, 1..4), (indexes, ids, flags) in habits)| {
        let [repeat_id, repeat_name, header_first] = flags;
        let (mut pieces, mut expected) = (Vec::new(), Vec::new());
        for (n, (name, text, length)) in wanted.into_iter().enumerate() {
            let arguments = json!({ "a": { "a": text }, "b": [{}], "n": n }).to_string();
            let index = [json!(n), json!(0), json!(null)][indexes as usize].clone();
            let id = [json!(format!("call_{n}")), json!("call_0"), json!(null)][ids as usize].clone();
            let characters: Vec<char> = arguments.chars().collect();
            let fragments = header_first.then(String::new).into_iter().chain(characters.chunks(length).map(String::from_iter));
            for (position, fragment) in fragments.enumerate() {
                let (id, name) = ((position == 0 || repeat_id).then_some(&id), (position == 0 || repeat_name).then_some(name));
                pieces.push(json!([index, id, name, fragment]));
            }
            expected.push((name, arguments));
        }
        let reply = runtime.block_on(rig.play(one_piece_per_chunk(&pieces), &ask()));
        let expected: Vec<_> = expected.iter().map(|(name, arguments)| (*name, arguments.as_str())).collect();
        prop_assert_eq!(calls(&reply), expected);
    });
}

#[tokio::test]
async fn framing_habits_change_nothing() {
    let call = json!({ "tool_calls": [entry(&json!([0, "a", ADD, MILK]))] });
    let events = sse([delta(json!({ "content": "Hi" })), delta(call.clone())]);
    let (stop, usage) = (sse([finish("stop")]), sse([json!({ "choices": [], "usage": {}, "error": null })]));
    let plain = format!("{events}{stop}{DONE}");
    let message = json!({ "content": "Hi", "tool_calls": call["tool_calls"] });
    let whole = sse([json!({ "choices": [{ "message": message, "finish_reason": "tool_calls" }] })]);
    let legacy = json!({ "content": "Hi", "function_call": { "name": ADD, "arguments": MILK } });
    let bodies = [
        format!("{events}{stop}"),
        format!("{events}{}", stop.trim_end()),
        format!("{events}{DONE}"),
        format!("{usage}{events}{stop}{usage}{stop}{DONE}junk"),
        format!(": ping\n\ndata: keep-alive\n\nevent: ping\ndata:\n\n{plain}"),
        format!("{}{}{stop}", sse([delta(json!({ "content": "Hi" })), finish("stop")]), sse([delta(call)])),
        format!("{events}{whole}"),
        whole,
        sse([delta(legacy), finish("function_call")]),
        plain.replace("\n", "\r\n"),
        plain.replace("\n\n", "\n"),
        plain.replace("data: ", "data:"),
        plain.replace("\"finish_reason\":null", "\"finish_reason\":\"\""),
    ];
    let rig = Rig::new("openai/local").await;
    for body in &bodies {
        for split in [1, usize::MAX] {
            let reply = rig.play(Script::raw(200, body).split(split), &ask()).await;
            assert_eq!((reply.text.as_str(), calls(&reply)), ("Hi", vec![(ADD, MILK)]), "{body}");
        }
    }
}

#[tokio::test]
async fn a_reply_counts_once_it_has_a_finish_reason_whatever_the_connection_does() {
    let rig = Rig::new("openai/local").await;
    let finished = Script::raw(200, sse([delta(json!({ "content": "Hi" })), finish("stop")]));
    assert_eq!(rig.play(finished.gate("never"), &ask()).await.text, "Hi");
}

#[tokio::test]
async fn an_emoji_split_into_escaped_halves_is_joined() {
    let texts = [r"a\\ud83d \ud83d", r"\ude00 \ud83e\udd5b", r"\ude00 \ud83d!"];
    let body: String =
        texts.map(|text| format!("data: {{\"choices\":[{{\"delta\":{{\"content\":\"{text}\"}}}}]}}\n\n")).concat();
    let reply = Rig::new("openai/local").await.play(Script::raw(200, body + DONE), &ask()).await;
    assert_eq!(reply.text, "a\\ud83d 😀 🥛\u{FFFD} \u{FFFD}!");
}

#[tokio::test]
async fn thinking_in_tags_becomes_reasoning() {
    let rig = Rig::new("openai/local").await;
    let cases = [
        ("\n<think>a < b 想</think>\n\nYes <think>", "a < b 想", "Yes <think>"),
        ("<think>cut </thi", "cut </thi", ""),
        (" <thin", "", " <thin"),
        ("  <b>bold", "", "  <b>bold"),
    ];
    for (content, thinking, text) in cases {
        for length in [1, 4, 100] {
            let characters: Vec<char> = content.chars().collect();
            rig.server
                .push(stream(characters.chunks(length).map(|piece| json!({ "content": String::from_iter(piece) }))));
            let (reply, deltas) = rig.respond(&ask()).await;
            assert_eq!((reasoning(&deltas).as_str(), reply.unwrap().text.as_str()), (thinking, text));
        }
    }
}

#[tokio::test]
async fn reasoning_goes_back_in_the_form_that_it_came_in() {
    let rig = Rig::new("openai/local").await;
    let mut call = entry(&json!([0, "theirs", ADD, MILK]));
    call["extra_content"] = json!({ "google": { "thought_signature": "sig" } });
    let detail =
        |text, signature| json!({ "type": "reasoning.text", "index": 0, "text": text, "signature": signature });
    let encrypted = |id: &str| json!({ "type": "reasoning.encrypted", "index": 1, "id": id, "data": "opaque" });
    let script = stream([
        json!({ "reasoning": "Hm", "reasoning_details": [detail("Hm", "")] }),
        json!({ "reasoning": "m.", "reasoning_details": [detail("m.", "signed"), encrypted("theirs")] }),
        json!({ "tool_calls": [call] }),
    ]);
    let reply = rig.play(script, &ask()).await;
    let message = &rig.sent(&after(&reply)).await.body["messages"][2];
    assert_eq!((&message["reasoning"], message.get("reasoning_content")), (&json!("Hmm."), None));
    assert_eq!(message["reasoning_details"], json!([detail("Hmm.", "signed"), encrypted(&reply.calls[0].id)]));
    assert_eq!(message["tool_calls"][0]["extra_content"], call["extra_content"]);

    let chunks = json!([
        { "type": "thinking", "thinking": [{ "type": "text", "text": "Hm." }] },
        { "type": "text", "text": "Hi" },
    ]);
    let reply = rig.play(stream([json!({ "content": chunks })]), &ask()).await;
    assert_eq!(reply.text, "Hi");
    assert_eq!(rig.sent(&after(&reply)).await.body["messages"][2]["content"], chunks);
}
