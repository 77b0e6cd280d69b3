use std::time::Duration;

use casement_model::{Delta, Entry, Model, Prompt};

use super::{Finding, Grade};

const PATIENCE: Duration = Duration::from_secs(60);

/// Asks one short question, and hangs up at the first word of the answer.
pub async fn examine(model: Option<&Model>) -> Finding {
    let Some(model) = model else {
        return Grade::Warning.of("model", "There is none, so only the launcher works. To chat, add `[model]`.");
    };
    let prompt = Prompt { turns: vec![vec![Entry::User("Say OK.".into())]], ..Prompt::default() };
    let (sender, mut deltas) = tokio::sync::mpsc::unbounded_channel();
    let fault = tokio::select! {
        reply = model.respond(&prompt, &sender) => reply.err().map(|error| error.to_string()),
        first = deltas.recv() => match first {
            Some(Delta::Retrying { reason }) => Some(reason),
            _ => None,
        },
        () = tokio::time::sleep(PATIENCE) => {
            Some(format!("The model sent nothing for {PATIENCE:?}. Check that it is running, and base_url under [model]."))
        }
    };
    match fault {
        Some(fault) => Grade::Failed.of("model", fault),
        None => Grade::Ok.of("model", format!("{} answers.", model.label())),
    }
}
