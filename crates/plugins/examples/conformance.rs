//! The client that `scripts/conformance` gives to the official suite.
//!
//! It plays only the person and the browser: it uses every tool and resource, accepts every question, and connects
//! when it is told to. All else is the code that `casement serve` runs.

use std::sync::Arc;
use std::time::Duration;

use casement_plugins::{
    Answer, CallEvent, CallOptions, Elicitation, Error, Identity, MemoryVault, OAuth, Plugin, PluginSpec, Plugins,
    Services, Timing, Transport,
};
use serde_json::{Map, Value};
use tokio::sync::mpsc;
use url::Url;

type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

const USER: &str = "ann";
/// More than the suite tolerates, so that only the client's own limit can pass.
const CONNECTS: usize = 6;
const PATIENCE: Duration = Duration::from_secs(60);

#[tokio::main(flavor = "current_thread")]
async fn main() -> Outcome<()> {
    let url = std::env::args().nth(1).ok_or("give the server's URL")?;
    let scenario = std::env::var("MCP_CONFORMANCE_SCENARIO")?;
    let context: Value = std::env::var("MCP_CONFORMANCE_CONTEXT").map_or(Ok(Value::Null), |text| text.parse())?;
    let given = |name: &str| context[name].as_str().map(str::to_owned);
    let oauth = OAuth {
        client_id: given("client_id"),
        client_secret: given("client_secret"),
        client_credentials: scenario.starts_with("auth/client-credentials"),
        ..OAuth::default()
    };
    // Only this scenario takes the document on trust. Others would try to fetch it.
    let document = (scenario == "auth/basic-cimd").then_some("https://conformance-test.local/client-metadata.json");
    let services = Services {
        vault: Arc::new(MemoryVault::default()),
        sign: Arc::new(|_, _| unreachable!("no assertion is configured")),
        redirect_url: "http://localhost:7340/oauth/callback".parse()?,
        client_metadata_url: document.map(str::parse).transpose()?,
    };
    let spec = PluginSpec { id: "suite".into(), transport: Transport::parse(&url)?, restart_on_change: false };
    let plugins = Plugins::builder()
        .timing(Timing { wait: PATIENCE, discover: PATIENCE, ..Timing::default() })
        .services(services)
        .plugin(spec, Identity { oauth, ..Identity::default() })
        .start();
    let outcome = use_everything(&plugins.all()[0], &context).await;
    plugins.shutdown().await;
    Ok(outcome.map_err(|error| error.to_string())?)
}

async fn use_everything(plugin: &Plugin, context: &Value) -> Outcome<()> {
    let (events, mut happened) = mpsc::channel(16);
    tokio::spawn(async move {
        while let Some(event) = happened.recv().await {
            if let CallEvent::Elicit { request, answer } = event {
                // What has a default is left to the client.
                let content = match &request {
                    Elicitation::Form { schema, .. } => required_values(schema),
                    Elicitation::Url { .. } => Map::new(),
                };
                let _ = answer.send(Answer::Accept(content));
            }
        }
    });
    let tools = connected(plugin, || plugin.tools(USER)).await?;
    for tool in tools.iter() {
        let prescribed = context["toolCalls"].as_array().into_iter().flatten().find(|call| call["name"] == tool.name);
        let arguments = prescribed.and_then(|call| call["arguments"].as_object().cloned());
        let mut arguments = arguments.unwrap_or_else(|| required_values(&tool.input_schema));
        if let (Some(schema), Some(first)) = (arguments.get_mut("schema"), tools.iter().next()) {
            // One scenario wants to see how another tool's schema was kept.
            schema.clone_from(&first.input_schema);
        }
        // As the host does. Only its effects count here: a `$ref` must not be fetched.
        let _ = tool.validate(&arguments.clone().into());
        let options = || CallOptions { correlation_id: "conformance", events: Some(events.clone()) };
        match connected(plugin, || plugin.call_tool_with(USER, &tool.name, arguments.clone(), options())).await {
            Err(error) if !matches!(error.downcast_ref(), Some(Error::Rpc { .. })) => return Err(error),
            _ => {}
        }
    }
    // Most of the suite's servers have no resources.
    if let Ok(listed) = plugin.list_resources(USER, None).await {
        for resource in listed.parse::<Value>()?["resources"].as_array().into_iter().flatten() {
            plugin.read_resource(USER, resource["uri"].as_str().unwrap_or_default()).await?;
        }
    }
    Ok(())
}

async fn connected<T, F: Future<Output = Result<T, Error>>>(plugin: &Plugin, request: impl Fn() -> F) -> Outcome<T> {
    for _ in 0..CONNECTS {
        match request().await {
            Err(Error::NeedsConnection { .. }) => {
                let callback = browse(plugin.begin_authorization(USER).await?.url).await?;
                plugin.finish_authorization(USER, callback.query().unwrap_or_default()).await?;
            }
            outcome => return Ok(outcome?),
        }
    }
    Err("it never stopped asking to connect".into())
}

/// The suite's authorization servers approve at once.
async fn browse(url: Url) -> Outcome<Url> {
    if url.host_str() != Some("localhost") {
        return Err(format!("{url} is not one of the suite's servers").into());
    }
    let browser = reqwest::Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none()).build()?;
    let response = browser.get(url).send().await?;
    Ok(response.headers().get("location").ok_or("there was no redirect")?.to_str()?.parse()?)
}

fn required_values(schema: &Value) -> Map<String, Value> {
    let names = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let value = |name: &str| match schema["properties"][name]["type"].as_str() {
        Some("number" | "integer") => 1.into(),
        Some("boolean") => true.into(),
        _ => "text".into(),
    };
    names.map(|name| (name.to_owned(), value(name))).collect()
}
