//! One node loses the database while another has it, and what it was not told meanwhile is made up for.

use crate::support::*;

/// Two nodes, each with a link of its own.
struct Pair {
    app: TestApp,
    near_link: DatabaseLink,
    far: Server,
    far_link: DatabaseLink,
}

impl Pair {
    async fn start(setup: Setup) -> Self {
        let database = postgres::new_database();
        let (near_link, far_link) = (DatabaseLink::to(&database).await, DatabaseLink::to(&database).await);
        let app = setup.on_database(&near_link.url).start().await;
        app.folder.write("far.toml", app.folder.read("casement.toml").replace(&near_link.url, &far_link.url));
        let far = app.folder.serve(&["--config", "far.toml"]).await;
        app.plugin_ready_at(&far, "app").await;
        Self { app, near_link, far, far_link }
    }

    /// A turn on the far node, which waits half way at the gate `half`.
    async fn with_a_turn() -> (Self, Chat, Events, Value) {
        let pair = Self::start(Setup::default()).await;
        pair.app.script([says("Half ").gate("half").text("and half")]);
        let chat = pair.app.chat().await;
        let mut events = chat.at(&pair.far).say("Go").await;
        let record = json!({"RecordId": events.until("text.delta").await["RecordId"]});
        (pair, chat, events, record)
    }

    async fn cut_far_off(&self) {
        self.far_link.set(LinkState::Cut);
        self.app.folder.logged("lost touch with PostgreSQL").await;
    }

    /// After an outage of both, the near node is back first and knows of no other.
    async fn bring_near_back_alone(&self) {
        self.near_link.set(LinkState::Cut);
        self.far_link.set(LinkState::Cut);
        eventually(async || (self.app.folder.log().matches("lost touch").count() == 2).then_some(())).await;
        self.near_link.set(LinkState::Up);
        self.app.server.until_readiness(200).await;
    }
}

#[tokio::test]
async fn a_stop_just_after_an_outage_is_not_acknowledged_and_then_lost() {
    let (pair, chat, _events, record) = Pair::with_a_turn().await;
    let stop = async || chat.act("StopGeneration", record.clone()).outcome().await.ok();
    pair.bring_near_back_alone().await;
    let acknowledged = stop().await;
    pair.far_link.set(LinkState::Up);
    if acknowledged.is_none() {
        eventually(stop).await;
    }
    in_time(pair.app.model.abandoned()).await;
}

#[tokio::test]
async fn a_stop_for_a_node_that_is_cut_off_for_long_takes_effect_when_it_returns() {
    let (pair, chat, events, record) = Pair::with_a_turn().await;
    pair.cut_far_off().await;
    eventually(async || chat.act("StopGeneration", record.clone()).outcome().await.ok()).await;
    pair.far_link.set(LinkState::Up);
    in_time(pair.app.model.abandoned()).await;
    assert_eq!(events.response().await["Status"], "failed");
}

#[tokio::test]
async fn a_follower_whose_first_request_for_events_was_lost_gets_them() {
    let (pair, chat, _events, _) = Pair::with_a_turn().await;
    pair.bring_near_back_alone().await;
    let mut follower = chat.resume(0).await;
    pair.far_link.set(LinkState::Up);
    assert_eq!(gist(&[follower.until("message.processing").await["Message"].take()]), ["reply processing Half "]);
    pair.app.model.release("half");
    assert_eq!(gist(list(&follower.response().await["Messages"])), ["reply success Half and half"]);
}

#[tokio::test]
async fn an_api_key_that_was_removed_while_a_node_was_cut_off_is_dropped_when_it_returns() {
    let plugin_toml = "headers.Authorization = 'Bearer {{user.api_key}}'";
    let pair = Pair::start(Setup { spec: json!({"apiKeys": {"key": "ann"}}), plugin_toml, ..Default::default() }).await;
    let ada = pair.app.user("ada").await;
    ada.call("CreateConnection", json!({"PluginId": "app", "ApiKey": "key"})).await;
    let far = ada.at(&pair.far);
    eventually(async || far.tools().await.pop()).await;

    pair.cut_far_off().await;
    ada.call("DeleteConnection", json!({"PluginId": "app"})).await;
    pair.far_link.set(LinkState::Up);
    pair.far.until_readiness(200).await;
    eventually(async || far.tools().await.is_empty().then_some(())).await;
}
