//! What the tests build on. A [`TestApp`] hands out [`User`]s, who have [`Chat`]s, which open [`View`]s.

mod app;
mod client;
mod database_link;
mod events;
mod folder;
mod ledger;
mod nodes;
mod raw;
mod stdio;

use std::{
    net::{SocketAddr, TcpListener},
    time::Duration,
};

pub use casement_testkit::{model::Script, postgres};
pub use serde_json::{Value, json};

pub use self::{app::*, client::*, database_link::*, events::*, folder::*, ledger::Load, raw::*};

/// Only a test that has hung waits this long.
const PATIENCE: Duration = Duration::from_secs(120);

pub async fn in_time<T>(work: impl IntoFuture<Output = T>) -> T {
    tokio::time::timeout(PATIENCE, work.into_future()).await.expect("it ends in time")
}

/// Asks until there is an answer, for changes that nothing announces.
pub async fn eventually<T>(mut probe: impl AsyncFnMut() -> Option<T>) -> T {
    in_time(async {
        loop {
            match probe().await {
                Some(answer) => return answer,
                None => tokio::time::sleep(Duration::from_millis(15)).await,
            }
        }
    })
    .await
}

/// An address on loopback that nothing listens on.
pub fn closed_address() -> SocketAddr {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap()
}

#[track_caller]
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is not text"))
}

#[track_caller]
pub fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap_or_else(|| panic!("{value} is not a list"))
}

/// The value of a field that holds JSON as text.
#[track_caller]
pub fn parsed(value: &Value) -> Value {
    serde_json::from_str(text(value)).unwrap()
}

/// One line for each item, made of the fields at these paths: `"Type Contents/0/Text"`. Empty fields are left out.
pub fn lines(items: &[Value], paths: &str) -> Vec<String> {
    let line = |item: &Value| {
        let fields = paths.split(' ').filter_map(|path| item.pointer(&format!("/{path}")));
        let words = fields.map(|field| field.as_str().map_or_else(|| field.to_string(), String::from));
        words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
    };
    items.iter().map(line).collect()
}

/// An object with the members of another added or replaced.
pub fn with(mut object: Value, more: Value) -> Value {
    object.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    object
}

#[track_caller]
pub fn assert_contains(whole: &str, part: &str) {
    assert!(whole.contains(part), "{part:?} is not in {:?}", &whole[..whole.floor_char_boundary(2000)]);
}
