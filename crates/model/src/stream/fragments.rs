//! Gathers the fragments of one call's arguments, and knows when they form a whole JSON object.

use serde_json::Value;

#[derive(Default)]
pub(super) struct Arguments {
    text: String,
    /// A lone `{}` has come. It is held back, since some endpoints send it as a placeholder before the arguments.
    saw_empty_object: bool,
    /// Where the last fragment starts.
    last: usize,
    /// Some fragment did not repeat the one before it.
    is_incremental: bool,
    depth: usize,
    in_string: bool,
    escaped: bool,
    closed: bool,
}

impl Arguments {
    pub fn push(&mut self, fragment: &str) {
        if self.text.is_empty() && matches!(fragment.trim(), "" | "{}") {
            self.saw_empty_object |= fragment.trim() == "{}";
            return;
        }
        if fragment.is_empty() {
            return;
        }
        self.is_incremental |= !fragment.starts_with(&self.text[self.last..]);
        self.last = self.text.len();
        self.text.push_str(fragment);
        for byte in fragment.bytes() {
            match byte {
                _ if self.escaped => self.escaped = false,
                b'\\' if self.in_string => self.escaped = true,
                b'"' => self.in_string = !self.in_string,
                b'{' if !self.in_string => self.depth += 1,
                b'}' if !self.in_string && self.depth > 0 => {
                    self.depth -= 1;
                    self.closed = true;
                }
                _ => {}
            }
        }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn is_untouched(&self) -> bool {
        self.text.is_empty() && !self.saw_empty_object
    }

    pub fn is_whole(&self) -> bool {
        if self.text.is_empty() { self.saw_empty_object } else { self.closed && self.depth == 0 }
    }

    /// Whether an object has been opened and never closed.
    pub fn is_cut(&self) -> bool {
        self.depth > 0 && self.restated().is_none()
    }

    pub fn equals(&self, other: &str) -> bool {
        let parse = |text: &str| serde_json::from_str::<Value>(text).ok();
        parse(other).is_some_and(|other| Some(other) == parse(if self.text.is_empty() { "{}" } else { &self.text }))
    }

    /// No arguments mean `{}`, unless the output limit came first: that call must not run as if it needed none.
    pub fn close(&mut self, is_interrupted: bool) {
        if self.text.is_empty() {
            self.text = if is_interrupted && !self.saw_empty_object { "{" } else { "{}" }.to_owned();
        }
    }

    /// Some endpoints send everything so far in each fragment, or the whole once more after the pieces.
    fn restated(&self) -> Option<&str> {
        let (earlier, last) = self.text.split_at(self.last);
        let repeats = !self.is_incremental || last.starts_with(earlier);
        (repeats && !self.is_whole() && serde_json::from_str::<Value>(last).is_ok_and(|last| last.is_object()))
            .then_some(last)
    }

    pub fn into_json(self) -> String {
        if let Some(restated) = self.restated() {
            return restated.to_owned();
        }
        match serde_json::from_str::<Option<String>>(&self.text) {
            Ok(None) => "{}".to_owned(),
            Ok(Some(encoded_twice)) if encoded_twice.trim_start().starts_with('{') => encoded_twice,
            _ => self.text,
        }
    }
}
