//! Runs the scripted model for browser tests. `casement_testkit::model` describes how to drive it.

use casement_testkit::model::ScriptedModel;

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let model = ScriptedModel::start().await;
    println!("{}", model.url());
    std::future::pending::<()>().await;
}
