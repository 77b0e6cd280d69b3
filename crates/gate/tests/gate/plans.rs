use casement_gate::{Outcome, Plan};
use casement_testkit::mcp::Fixture;
use serde_json::json;

use crate::support::*;

fn scenario(open: &str, steps: &str) -> String {
    format!("[[scenarios]]\nname = 'a'\nopen = '{open}'\nsteps = [{steps}]")
}

#[test]
fn a_step_does_exactly_one_thing() {
    for (step, message) in [
        ("{}", "a step needs one of"),
        ("{ clik = 'Add' }", "unknown field `clik`"),
        ("{ click = 'Add', expect_text = 'Added' }", "a key too many"),
        ("{ click = ' ' }", "is empty"),
        ("{ type = 'Milk' }", "needs `into`"),
        ("{ press = 'Return' }", "one of Enter, Tab"),
    ] {
        let error = toml::from_str::<Plan>(&scenario("show", step)).unwrap_err();
        assert!(error.message().contains(message), "{step}: {error}");
    }
}

#[tokio::test]
async fn a_plan_that_does_not_fit_the_server_stops_the_gate_before_any_call() {
    let counted = json!({ "inputSchema": { "type": "object", "properties": { "n": { "type": "integer" } } } });
    let wipe = tool("wipe", json!({ "annotations": { "destructiveHint": true } }));
    let fixture = Fixture::http(json!({ "tools": [app_tool("show", &["model"]), tool("count", counted), wipe] })).await;
    for (plan, key, message) in [
        ("tools.cuont.allow = true".into(), "tools.cuont", "it has show, count, wipe"),
        ("tools.count.arguments.n = 'one'".into(), "tools.count.arguments", "`n`"),
        ("waive.'view.eror:show' = 'x'".into(), "waive.view.eror:show", "no check \"view.eror\""),
        ("waive.'view.error' = ' '".into(), "waive.view.error", "give the reason"),
        (scenario("count", ""), "scenarios[0].open", "opens no View"),
        (scenario("show", "{ click = 'x' }, { undo = 'wipe' }"), "scenarios[0].steps[1]", "`allow = true`"),
    ] {
        let report = run(&options(&fixture.url(), &plan)).await;
        let error = report.plan_error.unwrap();
        assert!(error.key == key && error.message.contains(message), "{plan}: {error}");
        assert_eq!(report.outcome, Outcome::Unfinished);
    }
    assert!(called(&fixture).is_empty());
}
