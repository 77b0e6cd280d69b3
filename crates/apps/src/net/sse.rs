//! Server-sent events as bytes, under a size limit.

use std::time::Duration;

/// An event has passed the limit.
#[derive(Debug)]
pub struct TooLarge;

#[derive(Debug, Default, PartialEq)]
pub struct Event {
    pub name: Vec<u8>,
    pub data: Vec<u8>,
}

/// What a stream says about how to resume it.
#[derive(Default)]
pub struct Resume {
    pub last_id: Option<Vec<u8>>,
    pub retry: Option<Duration>,
}

#[derive(Default)]
pub struct Parser {
    line: Vec<u8>,
    after_cr: bool,
    event: Event,
    /// Counts only once its event is whole, or a resumed stream would skip the one that was cut.
    id: Option<Vec<u8>>,
}

impl Parser {
    /// Returns the events that `chunk` completes.
    pub fn feed(&mut self, mut chunk: &[u8], limit: usize, resume: &mut Resume) -> Result<Vec<Event>, TooLarge> {
        let mut events = Vec::new();
        while !chunk.is_empty() {
            if std::mem::take(&mut self.after_cr) && chunk[0] == b'\n' {
                chunk = &chunk[1..];
                continue;
            }
            let end = memchr::memchr2(b'\n', b'\r', chunk);
            let part = &chunk[..end.unwrap_or(chunk.len())];
            if self.event.data.len() + self.line.len() + part.len() > limit {
                return Err(TooLarge);
            }
            self.line.extend_from_slice(part);
            let Some(end) = end else { break };
            self.after_cr = chunk[end] == b'\r';
            chunk = &chunk[end + 1..];
            events.extend(self.end_line(resume));
        }
        Ok(events)
    }

    fn end_line(&mut self, resume: &mut Resume) -> Option<Event> {
        let mut line = std::mem::take(&mut self.line);
        if line.is_empty() {
            resume.last_id = self.id.take().or(resume.last_id.take()).filter(|id| !id.is_empty());
            return Some(std::mem::take(&mut self.event)).filter(|event| !event.data.is_empty());
        }
        let colon = line.iter().position(|&byte| byte == b':').unwrap_or(line.len());
        let start = (colon + 1 + usize::from(line.get(colon + 1) == Some(&b' '))).min(line.len());
        let (field, value) = (&line[..colon], &line[start..]);
        match field.strip_prefix("\u{feff}".as_bytes()).unwrap_or(field) {
            b"data" if self.event.data.is_empty() => {
                line.drain(..start);
                self.event.data = line;
            }
            b"data" => {
                self.event.data.push(b'\n');
                self.event.data.extend_from_slice(value);
            }
            b"event" => self.event.name = value.to_vec(),
            b"id" if !value.contains(&0) => self.id = Some(value.to_vec()),
            b"retry" => resume.retry = String::from_utf8_lossy(value).parse().ok().map(Duration::from_millis),
            _ => {}
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn events_survive_any_split_and_line_ending(
            first in "[a: 中😀]{1,6}", second in "[a: é]{0,6}", end in "\n|\r|\r\n", size in 1usize..9,
        ) {
            let stream = format!("\u{feff}id: 1\ndata:\n\n: hi\nretry: 5\nevent: message\ndata: {first}\ndata: {second}\n\nid: 2\ndata: cut");
            let (mut parser, mut resume, mut events) = (Parser::default(), Resume::default(), Vec::new());
            for chunk in stream.replace('\n', &end).as_bytes().chunks(size) {
                events.extend(parser.feed(chunk, 100, &mut resume).unwrap());
            }
            prop_assert_eq!(events, [Event { name: b"message".into(), data: format!("{first}\n{second}").into() }]);
            prop_assert_eq!((resume.last_id, resume.retry), (Some(b"1".into()), Some(Duration::from_millis(5))));
        }
    }

    #[test]
    fn an_id_with_a_nul_is_ignored_and_an_empty_one_leaves_nothing_to_resume_after() {
        for (id, expected) in [("2\0", Some(b"1".into())), ("", None)] {
            let mut resume = Resume::default();
            Parser::default().feed(format!("id: 1\n\nid: {id}\n\n").as_bytes(), 10, &mut resume).unwrap();
            assert_eq!(resume.last_id, expected);
        }
    }

    #[test]
    fn the_limit_is_per_event_and_needs_no_line_end() {
        let (mut parser, mut resume) = (Parser::default(), Resume::default());
        assert_eq!(parser.feed("data: 1234\n\n".repeat(9).as_bytes(), 10, &mut resume).unwrap().len(), 9);
        assert!(matches!(parser.feed(b"data: 12345", 10, &mut resume), Err(TooLarge)));
    }
}
