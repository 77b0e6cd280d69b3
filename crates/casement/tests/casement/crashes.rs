//! `kill -9` under load. `CRASH_ROUNDS` sets how often, and `CRASH_SEED` the moments.

use std::time::Duration;

use crate::support::*;

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().expect("a whole number"))
}

async fn crash_under_load(mut app: TestApp, other: Option<Server>, database: &str) {
    let user = app.user("ada").await;
    let at_other = other.iter().map(|node| user.at(node));
    let mut load = Load::start(&app, &[user.clone(), user.clone()].into_iter().chain(at_other).collect::<Vec<_>>());
    let (rounds, mut moments) = (setting("CRASH_ROUNDS", 3), fastrand::Rng::with_seed(setting("CRASH_SEED", 1)));
    for _ in 0..rounds {
        load.until_acknowledged(&app, 30).await;
        tokio::time::sleep(Duration::from_micros(moments.u64(..200_000))).await;
        app.crash_and_restart().await;
    }
    load.until_acknowledged(&app, 30).await;
    load.settle(&app, &format!("kill -9 {rounds} times on {database}")).await;
}

#[tokio::test]
async fn nothing_acknowledged_is_lost_on_sqlite() {
    crash_under_load(TestApp::with_toml(NO_RATES).await, None, "SQLite").await;
}

#[tokio::test]
async fn nothing_acknowledged_is_lost_when_one_of_two_nodes_is_killed() {
    let app = Setup { toml: NO_RATES.into(), ..Default::default() }.on_postgres().start().await;
    let other = app.add_node().await;
    crash_under_load(app, Some(other), "PostgreSQL").await;
}
