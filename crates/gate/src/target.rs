//! The server under test.

use std::{collections::HashSet, sync::Arc};

use casement_host::Offered;
use casement_plugins::{Error, Greeting, Limits, Plugin, PluginSpec, Plugins, Timing, Tool, ToolList, parse_json};
use serde_json::{Map, Value};

use crate::{Options, Result, Unfinished, items, plan::Arguments};

const ID: &str = "server";
/// What `{{user.id}}` stands for in a header.
pub const USER: &str = "casement-check";
const MOST_PAGES: usize = 200;

/// Owns the connection, so that it can be closed however the run ends.
#[derive(Default)]
pub struct Connections(Option<Plugins>);

impl Connections {
    /// The outer error means that the server hangs; the inner one, that it is dead or refuses.
    pub async fn open(&mut self, options: &Options, greeting: Greeting) -> Result<Result<Target>> {
        let spec = PluginSpec { id: ID.into(), transport: options.target.clone(), restart_on_change: false };
        let limits = Limits { call_timeout: options.timeout, ..Limits::default() };
        let timing = Timing { wait: options.timeout, connect: options.timeout * 2, ..Timing::default() };
        let plugins = self.0.insert(Plugins::start_as(vec![spec], limits, timing, greeting));
        let plugin = plugins.get(ID).expect("it was just started");
        match plugin.tools(USER).await {
            Ok(tools) => Ok(Ok(Target { plugin, tools })),
            Err(Error::Connecting { .. }) => Err(stopped(
                &plugin,
                format!(
                    "The server did not connect and list its tools within {:?}. If it is only slow, raise `--timeout`.",
                    options.timeout
                ),
            )),
            Err(error) => Ok(Err(stopped(&plugin, sentence(&error)))),
        }
    }

    pub async fn close(&mut self) {
        if let Some(plugins) = &self.0 {
            plugins.shutdown().await;
        }
        self.0 = None;
    }
}

#[derive(Clone)]
pub struct Target {
    pub plugin: Arc<Plugin>,
    pub tools: Arc<ToolList>,
}

/// A result, or why a server that is alive and well gave none.
pub type Answer<T = Value> = std::result::Result<T, String>;

impl Target {
    pub async fn call(&self, tool: &Tool, arguments: &Arguments) -> Result<Answer> {
        let id = uuid::Uuid::new_v4().to_string();
        let result = self.plugin.call_tool(USER, &tool.name, arguments.clone(), &id).await;
        Ok(self.answer(&format!("the tool {:?}", tool.name), result)?.and_then(|text| parse(&text)))
    }

    /// The result as the server wrote it, never from a cache.
    pub async fn read(&self, uri: &str) -> Result<Answer<Arc<str>>> {
        let params = Map::from_iter([("uri".into(), uri.into())]);
        self.answer(uri, self.plugin.request(USER, "resources/read", params).await)
    }

    pub async fn template(&self, uri: &str) -> Result<Answer<Offered>> {
        Ok(match self.read(uri).await? {
            Ok(text) => Offered::from_read(&text, &self.plugin, USER, uri).await.map_err(|error| error.message),
            Err(why) => Err(why),
        })
    }

    /// The entries under `key` of every page, and what was wrong with the paging.
    pub async fn list(&self, method: &'static str, key: &str) -> Result<(Vec<Value>, Option<String>)> {
        let (mut entries, mut cursors, mut params) = (vec![], HashSet::new(), Map::new());
        loop {
            let result = self.plugin.request(USER, method, params.clone()).await;
            let page = match self.answer(method, result)?.and_then(|text| parse(&text)) {
                Ok(page) if page[key].is_array() => page,
                Ok(_) => return Ok((entries, Some(format!("A page has no list `{key}`.")))),
                Err(why) => return Ok((entries, Some(why))),
            };
            entries.extend(items(&page[key]).cloned());
            let Some(next) = page["nextCursor"].as_str().filter(|next| !next.is_empty()) else {
                return Ok((entries, None));
            };
            if !cursors.insert(next.to_owned()) || cursors.len() > MOST_PAGES {
                return Ok((entries, Some("Its pages never end: `nextCursor` keeps coming.".into())));
            }
            params.insert("cursor".into(), next.into());
        }
    }

    fn answer(&self, what: &str, result: std::result::Result<Arc<str>, Error>) -> Result<Answer<Arc<str>>> {
        match result {
            Ok(result) => Ok(Ok(result)),
            Err(error @ (Error::Rpc { .. } | Error::TooLarge { .. } | Error::InputRequired { .. })) => {
                Ok(Err(sentence(&error)))
            }
            Err(Error::Timeout { after, .. }) => Err(stopped(
                &self.plugin,
                format!(
                    "The server gave no answer for {what} within {after:?}. If it is only slow, raise `--timeout`."
                ),
            )),
            Err(error) => Err(stopped(&self.plugin, format!("Asking for {what} failed. {}", sentence(&error)))),
        }
    }
}

pub fn parse(text: &str) -> Answer {
    parse_json(text).map_err(|error| format!("The result cannot be read: {error}."))
}

pub fn sentence(error: &Error) -> String {
    error.to_string().replacen(&format!("Plugin \"{ID}\""), "The server", 1)
}

/// `why`, and the last that the server printed.
fn stopped(plugin: &Plugin, why: String) -> Unfinished {
    Unfinished::Because(why + &plugin.status().last_output())
}

/// The text blocks of a tool result.
pub fn text_of(result: &Value) -> String {
    let text = |block: &'_ Value| block["text"].as_str().or(block["resource"]["text"].as_str()).map(str::to_owned);
    items(&result["content"]).filter_map(text).collect::<Vec<_>>().join("\n")
}

/// An `isError` result counts as no result.
pub fn success(answer: Answer) -> Answer {
    match answer {
        Ok(result) if result["isError"] == true => Err(format!("The result is an error: {}", text_of(&result))),
        other => other,
    }
}
