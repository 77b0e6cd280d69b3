//! Builds the request that genai sends.

use genai::ModelIden;
use genai::adapter::AdapterKind;
use genai::chat::{
    CacheControl, ChatMessage, ChatOptions, ChatRequest, ContentPart, MessageContent, ReasoningEffort, Tool, ToolCall,
    ToolResponse,
};
use serde_json::{Value, json};

use crate::config::{Provider, Wire};
use crate::history::{AnsweredCall, Message, Step};
use crate::{Thought, ToolSpec};

pub(crate) struct Request {
    pub model: ModelIden,
    pub chat: ChatRequest,
    pub options: ChatOptions,
}

pub(crate) fn build(provider: &Provider, system: &str, messages: &[Message], tools: &[ToolSpec]) -> Request {
    let system = Some(system).filter(|system| !system.trim().is_empty());
    let mut chat = ChatRequest::default();
    let mut extra_body = json!({});
    if provider.wire == Wire::OpenAi {
        extra_body["messages"] = chat_completions_messages(provider, system, messages).into();
    } else {
        chat.system = system.map(str::to_owned);
        chat.messages = genai_messages(provider.wire, messages);
    }
    if !tools.is_empty() {
        let tool = |tool: &ToolSpec| {
            Tool::new(&tool.name).with_description(&tool.description).with_schema(tool.schema.clone())
        };
        chat = chat.with_tools(tools.iter().map(tool));
    }

    // genai reads the end of a name such as `qwen-max` or `mistral-medium` as a reasoning level and cuts it off.
    let mut name = provider.name.clone();
    if matches!(provider.wire, Wire::OpenAi | Wire::Anthropic) && ReasoningEffort::from_model_name(&name).0.is_some() {
        extra_body["model"] = name.as_str().into();
        name.push('-');
    }
    let effort = match (provider.wire, &provider.reasoning) {
        // For Gemini, genai takes `Zero` to mean "send no setting", which also keeps the name whole.
        (Wire::Gemini, None) => Some(ReasoningEffort::Zero),
        (Wire::Gemini, Some(ReasoningEffort::Zero)) => Some(ReasoningEffort::Budget(0)),
        (_, effort) => effort.clone(),
    };

    // This caches the tools and system prompt at Anthropic, and stops genai from turning OpenAI's own caching off.
    let mut options = ChatOptions::default().with_cache_control(CacheControl::Ephemeral5m).with_extra_body(extra_body);
    options.max_tokens = provider.max_output_tokens;
    options.reasoning_effort = effort;
    // This asks Gemini and Anthropic for summaries of their thinking, which a model that cannot think refuses.
    options.capture_reasoning_content = Some(!matches!(provider.reasoning, None | Some(ReasoningEffort::Zero)));
    Request { model: ModelIden::new(provider.kind, name), chat, options }
}

fn genai_messages(wire: Wire, messages: &[Message]) -> Vec<ChatMessage> {
    let mut sent = Vec::new();
    for message in messages {
        match message {
            Message::User(text) => sent.push(ChatMessage::user(text)),
            Message::Assistant(step) => {
                sent.push(ChatMessage::assistant(genai_content(step)));
                // Ollama takes one result in a message; the others want the results of a step together.
                for calls in step.calls.chunks(if wire == Wire::Ollama { 1 } else { usize::MAX }) {
                    let results = calls.iter().map(|call| ToolResponse::new(&call.id, &call.result).into());
                    sent.push(ChatMessage::tool(MessageContent::from_parts(results.collect::<Vec<ContentPart>>())));
                }
            }
        }
    }
    sent
}

fn genai_content(step: &Step) -> MessageContent {
    let thoughts = step.thoughts.iter().filter_map(|thought| match thought {
        Thought::Block { block } => Some(ContentPart::from_custom(block.clone(), None)),
        Thought::Signature { signature } => Some(ContentPart::ThoughtSignature(signature.clone())),
        Thought::Text { .. } => None,
    });
    let text = (!step.text.is_empty()).then(|| ContentPart::Text(step.text.clone()));
    let calls = step.calls.iter().map(|call| {
        ContentPart::ToolCall(ToolCall {
            call_id: call.id.clone(),
            fn_name: call.name.clone(),
            fn_arguments: call.arguments.clone(),
            thought_signatures: call.signature.map(|signature| vec![signature.to_owned()]),
        })
    });
    MessageContent::from_parts(thoughts.chain(text).chain(calls).collect::<Vec<_>>())
}

/// Written here because genai has no place for a call's signature, and returns all reasoning as `reasoning_content`,
/// which providers that sent it under another name refuse.
fn chat_completions_messages(provider: &Provider, system: Option<&str>, messages: &[Message]) -> Vec<Value> {
    let is_mistral = provider.kind == AdapterKind::Mistral || provider.name.to_lowercase().contains("stral");
    let mut sent = Vec::from_iter(system.map(|system| json!({ "role": "system", "content": system })));
    for message in messages {
        match message {
            Message::User(text) => {
                // Mistral's models refuse a user message straight after a result, which a stopped turn leaves.
                if is_mistral && sent.last().is_some_and(|last| last["role"] == "tool") {
                    sent.push(json!({ "role": "assistant", "content": "(No reply.)" }));
                }
                sent.push(json!({ "role": "user", "content": text }));
            }
            Message::Assistant(step) => {
                sent.push(chat_completions_step(step));
                let result =
                    |call: &AnsweredCall| json!({ "role": "tool", "tool_call_id": call.id, "content": call.result });
                sent.extend(step.calls.iter().map(result));
            }
        }
    }
    // A provider that demands its reasoning back demands the field on calls that another model made, too.
    if matches!(provider.kind, AdapterKind::DeepSeek | AdapterKind::Kimi | AdapterKind::Moonshot)
        || sent.iter().any(|message| message["reasoning_content"].is_string())
    {
        for message in &mut sent {
            if message.get("tool_calls").is_some() && message.get("reasoning_content").is_none() {
                message["reasoning_content"] = " ".into();
            }
        }
    }
    sent
}

fn chat_completions_step(step: &Step) -> Value {
    let mut message = json!({ "role": "assistant", "content": step.text });
    let mut details = Vec::new();
    for thought in step.thoughts {
        match thought {
            Thought::Text { field, text } if field == "content" => {
                let thinking = json!({ "type": "thinking", "thinking": [{ "type": "text", "text": text }] });
                let answer = (!step.text.is_empty()).then(|| json!({ "type": "text", "text": step.text }));
                message["content"] = [thinking].into_iter().chain(answer).collect();
            }
            Thought::Text { field, text } => message[field] = text.as_str().into(),
            Thought::Block { block } => details.push(block.clone()),
            Thought::Signature { .. } => {}
        }
    }
    if !details.is_empty() {
        message["reasoning_details"] = details.into();
    }
    if !step.calls.is_empty() {
        message["tool_calls"] = step.calls.iter().map(chat_completions_call).collect();
    }
    message
}

fn chat_completions_call(call: &AnsweredCall) -> Value {
    let function = json!({ "name": call.name, "arguments": call.arguments.to_string() });
    let mut sent = json!({ "id": call.id, "type": "function", "function": function });
    if let Some(signature) = call.signature {
        sent["extra_content"] = json!({ "google": { "thought_signature": signature } });
    }
    sent
}
