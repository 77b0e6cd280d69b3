//! A todo list that the model and a View can both edit.

use std::{fmt, path::PathBuf};

use casement_apps::{
    Entrypoint, ToolUi,
    server::{
        AppServer, AppServerBuilder, Caller, DeclarationError, Failure, Reply, ToolResult,
        rmcp::{self, handler::server::wrapper::Parameters, schemars, tool, tool_router},
    },
};
use serde::{Deserialize, Serialize};

use crate::{json_file::JsonFile, text::short_line, view};

const VIEW: &str = "ui://todo/list.html";
const MAX_TODOS: usize = 5_000;
const MAX_TITLE: usize = 500;

pub(crate) fn server(builder: AppServerBuilder, data_dir: PathBuf) -> Result<AppServer<Todos>, DeclarationError> {
    let template = view::template(
        VIEW,
        include_str!("../views/todo.html"),
        include_str!("../views/todo.css"),
        include_str!("../views/todo.js"),
    );
    let todos = Todos { file: JsonFile::new(data_dir, "todos.json") };
    builder.template(template).build(todos, Todos::tool_router())
}

pub(crate) struct Todos {
    file: JsonFile<List>,
}

#[derive(Deserialize, schemars::JsonSchema)]
struct Add {
    /// What needs doing.
    #[schemars(length(min = 1, max = MAX_TITLE))]
    title: String,
}

#[derive(Deserialize, schemars::JsonSchema)]
struct Complete {
    /// The todo's number in the list.
    id: u64,
    /// False opens the todo again.
    #[serde(default = "yes")]
    done: bool,
}

fn yes() -> bool {
    true
}

#[derive(Deserialize, schemars::JsonSchema)]
struct Delete {
    /// The todo's number in the list.
    id: u64,
}

#[tool_router]
impl Todos {
    /// Show the todo list.
    #[tool(
        title = "Todos",
        annotations(read_only_hint = true, open_world_hint = false),
        meta = ToolUi::opens(VIEW).entrypoint(Entrypoint::Global).entrypoint(Entrypoint::Thread).into()
    )]
    async fn show_todos(&self, caller: Caller) -> ToolResult {
        let list = self.file.read(&caller).await?;
        Reply::new(list.to_string(), list)
    }

    /// Add a todo to the list.
    #[tool(title = "Add a todo", annotations(destructive_hint = false, open_world_hint = false))]
    async fn add_todo(&self, caller: Caller, Parameters(Add { title }): Parameters<Add>) -> ToolResult {
        let title = short_line("title", &title, MAX_TITLE)?;
        if title.is_empty() {
            return Err(Failure::new("The title is empty. Say what needs doing."));
        }
        self.change(&caller, move |list| {
            if list.todos.len() >= MAX_TODOS {
                return Err(Failure::new(format!("The list is full at {MAX_TODOS} todos. Delete some first.")));
            }
            // Someone may have added todos to the file by hand.
            list.last_id = list.todos.iter().map(|todo| todo.id).fold(list.last_id, u64::max) + 1;
            let added = format!("Added #{} {title}", list.last_id);
            list.todos.push(Todo { id: list.last_id, title, done: false });
            Ok(added)
        })
        .await
    }

    /// Mark a todo as done, or open it again.
    #[tool(
        title = "Complete a todo",
        annotations(destructive_hint = false, idempotent_hint = true, open_world_hint = false)
    )]
    async fn complete_todo(
        &self,
        caller: Caller,
        Parameters(Complete { id, done }): Parameters<Complete>,
    ) -> ToolResult {
        self.change(&caller, move |list| {
            let position = list.position(id)?;
            let todo = &mut list.todos[position];
            todo.done = done;
            Ok(format!("{} #{id} {}", if done { "Completed" } else { "Reopened" }, todo.title))
        })
        .await
    }

    /// Delete a todo for good.
    #[tool(title = "Delete a todo", annotations(destructive_hint = true, open_world_hint = false))]
    async fn delete_todo(&self, caller: Caller, Parameters(Delete { id }): Parameters<Delete>) -> ToolResult {
        self.change(&caller, move |list| Ok(format!("Deleted #{id} {}", list.todos.remove(list.position(id)?).title)))
            .await
    }

    /// Saves an edit, and answers with what `edit` says it did and the whole list.
    async fn change(
        &self,
        caller: &Caller,
        edit: impl FnOnce(&mut List) -> Result<String, Failure> + Send + 'static,
    ) -> ToolResult {
        self.file
            .update(caller, |list| {
                let outcome = edit(list)?;
                list.revision += 1;
                Reply::new(format!("{outcome}\n\n{list}"), list)
            })
            .await
    }
}

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct List {
    todos: Vec<Todo>,
    /// Ids are never reused, so an old View cannot delete the wrong todo.
    last_id: u64,
    /// Counts edits, so that a View can tell which of two answers is newer.
    revision: u64,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Todo {
    id: u64,
    title: String,
    done: bool,
}

impl List {
    fn position(&self, id: u64) -> Result<usize, Failure> {
        let found = self.todos.iter().position(|todo| todo.id == id);
        found.ok_or_else(|| {
            Failure::new(format!("There is no todo #{id}. It may have been deleted; look at the list again."))
        })
    }
}

impl fmt::Display for List {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.todos.is_empty() {
            return f.write_str("The todo list is empty.");
        }
        let done = self.todos.iter().filter(|todo| todo.done).count();
        write!(f, "Todo list ({} open, {done} done):", self.todos.len() - done)?;
        for Todo { id, title, done } in &self.todos {
            write!(f, "\n- [{}] #{id} {title}", if *done { 'x' } else { ' ' })?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn each_user_has_a_list_of_their_own() {
        let folder = tempfile::tempdir().unwrap();
        let todos = Todos { file: JsonFile::new(folder.path().join("data"), "todos.json") };
        let long = "é".repeat(300);
        let users = [None, Some("ada"), Some("Ada"), Some("acme:ada"), Some("../.."), Some(""), Some(&long)];
        let caller = |user: Option<&str>| Caller(user.map(String::from));
        for (number, user) in users.into_iter().enumerate() {
            todos.add_todo(caller(user), Parameters(Add { title: number.to_string() })).await.unwrap();
        }
        for (number, user) in users.into_iter().enumerate() {
            let list = todos.file.read(&caller(user)).await.unwrap();
            assert_eq!(list.to_string(), format!("Todo list (1 open, 0 done):\n- [ ] #1 {number}"));
        }
        assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}
