//! What a server may ask of a person during a call, and what else it may tell them.

use serde_json::{Map, Value, json};
use tokio::sync::{mpsc, oneshot};
use url::Url;

use crate::json::shorten;
use crate::tool::Tool;

pub(crate) const METHOD: &str = "elicitation/create";
const MESSAGE_CHARS: usize = 10_000;
const SCHEMA_BYTES: usize = 256 << 10;
const URL_BYTES: usize = 8 << 10;

pub struct CallOptions<'a> {
    pub correlation_id: &'a str,
    /// To be read while the call runs. Progress is dropped when it is full. Without it, nobody can be asked.
    pub events: Option<mpsc::Sender<CallEvent>>,
}

#[derive(Debug)]
pub enum CallEvent {
    Progress {
        progress: f64,
        total: Option<f64>,
        message: Option<String>,
    },
    /// The call's time limit stands still until `answer` is used or dropped, which counts as [`Answer::Cancel`]. It is
    /// closed when the server withdraws the question or the call ends.
    Elicit {
        request: Elicitation,
        answer: oneshot::Sender<Answer>,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub enum Elicitation {
    Form {
        message: String,
        schema: Value,
    },
    /// An HTTP or HTTPS page to visit. Accept once the person is done there, since the call may be repeated at once.
    Url {
        message: String,
        url: Url,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub enum Answer {
    /// The fields of a form; empty for a URL.
    Accept(Map<String, Value>),
    Decline,
    Cancel,
}

impl Elicitation {
    /// The content as it would be sent: only fields that were asked for, with defaults for those left out.
    pub fn check(&self, mut content: Map<String, Value>) -> Result<Map<String, Value>, String> {
        let Self::Form { schema, .. } = self else { return Ok(Map::new()) };
        let filled = schema["properties"].as_object().into_iter().flatten().filter_map(|(name, field)| {
            let given = content.swap_remove(name).filter(|value| !value.is_null());
            let default = || field.get("default").filter(|value| !value.is_null()).cloned();
            Some((name.clone(), given.or_else(default)?))
        });
        let filled: Map<_, _> = filled.collect();
        let form = Tool::from_definition(json!({ "name": METHOD, "inputSchema": schema }))?;
        form.validate(&filled.clone().into()).map_err(|problem| problem.replace("the arguments object", "the form"))?;
        Ok(filled)
    }

    /// Reads the parameters of `elicitation/create`. The error says what is wrong with them.
    pub(crate) fn read(params: &Value) -> Result<Self, &'static str> {
        let message = shorten(params["message"].as_str().ok_or("it has no message")?, MESSAGE_CHARS);
        match params["mode"].as_str() {
            None | Some("form") => {
                let schema = Some(&params["requestedSchema"]).filter(|schema| schema.is_object());
                let schema = schema.filter(|schema| schema.to_string().len() <= SCHEMA_BYTES);
                let schema = schema.ok_or("its requestedSchema is not an object of at most 256 KiB")?;
                Ok(Self::Form { message, schema: schema.clone() })
            }
            Some("url") => {
                let url = params["url"].as_str().filter(|url| url.len() <= URL_BYTES).and_then(|url| url.parse().ok());
                // A name and password in front of the host only serve to make it look like another.
                let is_page = |url: &Url| matches!(url.scheme(), "http" | "https") && !url.authority().contains('@');
                Ok(Self::Url { message, url: url.filter(is_page).ok_or("its url is not a plain HTTP or HTTPS one")? })
            }
            Some(_) => Err("its mode is neither form nor url"),
        }
    }

    /// The result of `elicitation/create`.
    pub(crate) fn result(&self, answer: Answer) -> Value {
        match (answer, self) {
            (Answer::Accept(_), Self::Url { .. }) => json!({ "action": "accept" }),
            (Answer::Accept(content), _) => match self.check(content) {
                Ok(content) => json!({ "action": "accept", "content": content }),
                Err(_) => self.result(Answer::Cancel),
            },
            (Answer::Decline, _) => json!({ "action": "decline" }),
            (Answer::Cancel, _) => json!({ "action": "cancel" }),
        }
    }
}
