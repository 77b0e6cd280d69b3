use futures::FutureExt;
use proptest::{collection::vec, prelude::*, test_runner::RngSeed};

use super::*;
use crate::Limits;

const NODES: usize = 3;

fn note(text: String) -> EventBody {
    EventBody::PluginChanged { plugin_id: text, change: casement_protocol::PluginChange::Status }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    /// Each node writes in its own order, and the network lets any node's next batch arrive first.
    #[test]
    fn commits_go_out_in_order_however_nodes_overtake_each_other(
        writes in vec((0..NODES, any::<bool>()), 0..40),
        arrivals in vec(0..NODES, 0..80),
    ) {
        let (mut sent, mut seq): ([VecDeque<Batch>; NODES], _) = (Default::default(), 0);
        for (index, &(node, stored)) in writes.iter().enumerate() {
            let events = vec![note(format!("{node} {index:02}"))];
            sent[node].push_back(Batch { events, after: if stored { seq } else { 0 }, stored });
            seq += i64::from(stored);
        }
        let (link, mut backlog) = Link::new(&Limits::default(), Arc::default());
        let mut audience = Audience::new(ConversationId::generate());
        audience.seq = Some(0);
        audience.add(&link, true);
        for node in arrivals.into_iter().chain((0..NODES).cycle().take(NODES * writes.len())) {
            sent[node].pop_front().into_iter().for_each(|batch| audience.hear(&node.to_string().into(), batch));
        }

        let events: Vec<_> = std::iter::from_fn(|| backlog.recv().now_or_never()?).collect();
        prop_assert_eq!(events.len(), writes.len());
        prop_assert!(events.iter().filter_map(|event| event.seq).eq(1..=seq));
        for node in 0..NODES {
            let own = events.iter().filter_map(|event| match &event.body {
                EventBody::PluginChanged { plugin_id, .. } => plugin_id.strip_prefix(&node.to_string()),
                _ => None,
            });
            prop_assert!(own.is_sorted());
        }
        prop_assert!(!audience.is_stuck() && !audience.is_stuck());
    }
}

#[test]
fn a_commit_that_never_arrives_shows_as_stuck_until_it_is_rebuilt() {
    let commit = |after| Batch { events: vec![note(String::new())], after, stored: true };
    let mut audience = Audience::new(ConversationId::generate());
    audience.seq = Some(4);
    audience.hear(&"one".into(), commit(5));
    assert_eq!([audience.is_stuck(), audience.is_stuck()], [false, true]);
    assert_eq!([4, 5, 6].map(|seq| audience.has(seq)), [true, false, true]);
    audience.hear(&"storage".into(), commit(4));
    audience.hear(&"late".into(), commit(4));
    assert_eq!((audience.seq, audience.is_stuck()), (Some(6), false));
}
