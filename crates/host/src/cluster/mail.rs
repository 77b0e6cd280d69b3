//! Messages as they cross the bus. A letter holds one on each line, and travels in pieces if it is long.

use std::collections::HashMap;

use casement_store::NodeId;

use super::Message;

pub(super) const PIECE_BYTES: usize = 512 * 1024;

/// The pieces that one statement sends, each for one node or for all.
type Parcel = Vec<(Option<NodeId>, Vec<u8>)>;

/// A piece's first line: its sender, where in the letter it starts, and the letter's length.
type Label = (NodeId, usize, usize);

pub(super) fn pack(from: &NodeId, messages: Vec<(Option<NodeId>, Message)>) -> Vec<Parcel> {
    let (mut parcels, mut room) = (Vec::<Parcel>::new(), 0);
    for neighbours in messages.chunk_by(|(one, _), (other, _)| one == other) {
        let mut letter = vec![];
        for (_, message) in neighbours {
            serde_json::to_writer(&mut letter, message).expect("messages are plain data");
            letter.push(b'\n');
        }
        for (index, bytes) in letter.chunks(PIECE_BYTES).enumerate() {
            if bytes.len() > room {
                parcels.push(vec![]);
                room = PIECE_BYTES;
            }
            room -= bytes.len();
            let label: Label = (from.clone(), index * PIECE_BYTES, letter.len());
            let piece = [serde_json::json!(label).to_string().as_bytes(), b"\n", bytes].concat();
            parcels.last_mut().expect("there is one by now").push((neighbours[0].0.clone(), piece));
        }
    }
    parcels
}

/// `None` stands for a message that this version does not know.
pub(super) fn read(letter: &[u8]) -> Vec<Option<Message>> {
    letter.split_inclusive(|byte| *byte == b'\n').map(|line| serde_json::from_slice(line).ok()).collect()
}

/// The start of the long letter that each node is sending.
#[derive(Default)]
pub(super) struct Inbox(HashMap<NodeId, Vec<u8>>);

impl Inbox {
    /// The letter that this piece completes, and its sender. One whose start was missed is lost, like all that is said
    /// while a node is away.
    pub fn take(&mut self, piece: &[u8]) -> Option<(NodeId, Vec<u8>)> {
        let (label, bytes) = piece.split_at(piece.iter().position(|byte| *byte == b'\n')? + 1);
        let (from, start, length): Label = serde_json::from_slice(label).ok()?;
        let mut letter = if start == 0 { vec![] } else { self.0.remove(&from).filter(|had| had.len() == start)? };
        letter.reserve_exact(length - start);
        letter.extend_from_slice(bytes);
        if letter.len() == length {
            return Some((from, letter));
        }
        self.0.insert(from, letter);
        None
    }

    pub fn keep_only(&mut self, is_alive: impl Fn(&NodeId) -> bool) {
        self.0.retain(|node, _| is_alive(node));
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn pieces(from: &str, messages: Vec<Message>) -> Vec<Vec<u8>> {
        let parcels = pack(&from.into(), messages.into_iter().map(|message| (None, message)).collect());
        let size = |parcel: &Parcel| parcel.iter().map(|(_, piece)| piece.len()).sum::<usize>();
        assert!(parcels.iter().all(|parcel| size(parcel) < PIECE_BYTES + 100));
        parcels.into_iter().flatten().map(|(_, piece)| piece).collect()
    }

    fn long(number: u64) -> Message {
        Message::Answer(number, "写\n".repeat(PIECE_BYTES / 2).into())
    }

    #[test]
    fn a_long_letter_arrives_whole_among_beats_and_the_letters_of_others() {
        let (one, two) = (pieces("one", vec![long(1), Message::Hello]), pieces("two", vec![long(2)]));
        let (beat, mut inbox) = (&pieces("one", vec![Message::Beat])[0], Inbox::default());
        let arrivals = one.iter().zip(&two).flat_map(|(one, two)| [one, beat, two]);
        let heard: Vec<_> =
            arrivals.filter_map(|piece| inbox.take(piece)).map(|(from, letter)| (from, read(&letter))).collect();
        let beat = json!(["one", ["Beat"]]);
        assert!(json!(heard) == json!([beat, beat, ["one", [long(1), "Hello"]], beat, ["two", [long(2)]]]));
        assert!(inbox.0.is_empty());
    }

    #[test]
    fn a_letter_that_was_cut_off_or_joined_late_does_not_spoil_the_next() {
        let (lost, next, mut inbox) = (pieces("one", vec![long(1)]), pieces("one", vec![long(2)]), Inbox::default());
        let arrivals = lost[1..].iter().chain(&lost[..2]).chain(&next);
        let heard: Vec<_> = arrivals.filter_map(|piece| inbox.take(piece)).map(|(_, letter)| read(&letter)).collect();
        assert!(json!(heard) == json!([[long(2)]]));
    }
}
