//! A request that the server hands back until it has what it needs from the user.

use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::callers::Listener;
use crate::connection::Connection;
use crate::elicitation::{self, Answer, Elicitation};
use crate::error::{Fault, URL_ELICITATION_REQUIRED};
use crate::json;
use crate::wire::Request;

/// How often a server may come back with questions, and how many it may ask at once.
const MOST: usize = 20;
/// Before repeating a request when nothing was asked: the server is waiting for something else.
const PAUSE: Duration = Duration::from_millis(500);

impl Connection {
    /// Whether an answer asks for the request to be sent again.
    pub fn is_unfinished(&self, answer: &Result<String, Fault>) -> bool {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Kind {
            result_type: String,
        }
        match answer {
            Ok(result) => {
                !self.protocol_version.has_initialize()
                    && memchr::memmem::find(result.as_bytes(), b"input_required").is_some()
                    && serde_json::from_str::<Kind>(result).is_ok_and(|kind| kind.result_type == "input_required")
            }
            Err(fault) => matches!(fault, Fault::Rpc { code: URL_ELICITATION_REQUIRED, .. }),
        }
    }

    /// Goes on from an unfinished answer to the final one.
    pub async fn finish(&self, request: &Arc<Request>, mut answer: Result<String, Fault>) -> Result<String, Fault> {
        let listener = request.listener();
        let mut rounds = 0;
        while self.is_unfinished(&answer) {
            if rounds == MOST {
                return Err(Fault::Malformed(format!("more than {MOST} rounds of questions")));
            }
            let next = match answer {
                Ok(result) => {
                    let additions = respond(&result, listener).await?;
                    rounds += usize::from(additions.contains_key("inputResponses"));
                    request.with(additions)
                }
                Err(fault) if visit(&fault, listener).await.is_some() => {
                    rounds += 1;
                    request.clone()
                }
                Err(fault) => return Err(fault),
            };
            answer = self.exchange(&next).await;
        }
        answer
    }
}

/// The parameters that answer an `input_required` result of 2026-07-28.
async fn respond(result: &str, listener: Option<&Listener>) -> Result<Map<String, Value>, Fault> {
    let result: Value = json::parse(result).unwrap_or_default();
    let read = |(key, request): (&String, &Value)| {
        if request["method"] != elicitation::METHOD {
            return Err(Fault::InputRequired);
        }
        let question = Elicitation::read(&request["params"]);
        Ok((key.clone(), question.map_err(|why| Fault::Malformed(format!("a question that cannot be shown: {why}")))?))
    };
    // Nobody is troubled with the first question if the last cannot be answered.
    let requests = result["inputRequests"].as_object().into_iter().flatten();
    let questions = requests.take(MOST + 1).map(read).collect::<Result<Vec<_>, _>>()?;
    if questions.len() > MOST {
        return Err(Fault::Malformed(format!("more than {MOST} questions at once")));
    }
    let mut additions = Map::new();
    if let Some(state) = result.get("requestState").filter(|state| state.is_string()) {
        additions.insert("requestState".into(), state.clone());
    }
    if !questions.is_empty() {
        let listener = listener.ok_or(Fault::InputRequired)?;
        let mut responses = Map::new();
        for (key, question) in questions {
            responses.insert(key, question.result(listener.ask(&question).await));
        }
        additions.insert("inputResponses".into(), responses.into());
    } else if additions.is_empty() {
        return Err(Fault::InputRequired);
    } else {
        tokio::time::sleep(PAUSE).await;
    }
    Ok(additions)
}

/// Has the user visit the pages that an error of 2025-11-25 names. `None` unless they did.
async fn visit(fault: &Fault, listener: Option<&Listener>) -> Option<()> {
    let Fault::Rpc { data, .. } = fault else { return None };
    let pages = data["elicitations"].as_array().filter(|pages| (1..=MOST).contains(&pages.len()))?;
    let read = |page| Elicitation::read(page).ok().filter(|page| matches!(page, Elicitation::Url { .. }));
    for page in pages.iter().map(read).collect::<Option<Vec<_>>>()? {
        matches!(listener?.ask(&page).await, Answer::Accept(_)).then_some(())?;
    }
    Some(())
}
