//! The tools of one round, under the names by which the model knows them.

use std::collections::HashMap;

use casement_model::{ToolSpec, tool_name};
use casement_protocol::Origin;

use crate::{Host, Member, catalog::Listed, live::FeedId, views::Offer};

pub(super) struct Toolbox {
    /// Also holds the tools that the model is not offered, so that naming one is refused and audited as such.
    by_name: HashMap<String, Target>,
    pub specs: Vec<ToolSpec>,
}

pub(super) struct Target {
    pub listed: Listed,
    pub offer: Option<Offer>,
}

impl Toolbox {
    pub async fn gather(host: &Host, member: &Member, feed: &FeedId) -> Self {
        let own = host.all_tools(member).await.into_iter().map(|listed| Target { listed, offer: None });
        let offered = host.offers_in(feed).await.into_iter();
        let mut toolbox = Self { by_name: HashMap::new(), specs: vec![] };
        for target in own.chain(offered.map(|offer| Target { listed: offer.listed.clone(), offer: Some(offer) })) {
            let Listed { plugin_id, tool, .. } = &target.listed;
            let name =
                tool_name(&target.offer.as_ref().map_or_else(|| plugin_id.clone(), Offer::namespace), &tool.name);
            if toolbox.by_name.contains_key(&name) {
                continue;
            }
            if target.listed.is_open_to(Origin::Model) {
                let (description, schema) = (tool.description.clone(), tool.input_schema.clone());
                toolbox.specs.push(ToolSpec { name: name.clone(), description, schema });
            }
            toolbox.by_name.insert(name, target);
        }
        toolbox
    }

    /// Models sometimes drop the plugin's prefix. That is understood if only one tool has the bare name.
    pub fn find(&self, name: &str) -> Option<&Target> {
        self.by_name.get(name).or_else(|| {
            let mut matches = self.by_name.values().filter(|target| target.listed.tool.name == name);
            matches.next().filter(|_| matches.next().is_none())
        })
    }
}
