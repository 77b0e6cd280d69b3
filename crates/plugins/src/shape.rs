//! Measuring JSON text.

/// What JSON would cost to build, found without building it.
#[derive(Debug, PartialEq)]
pub struct Shape {
    pub depth: usize,
    /// An empty list or object counts twice.
    pub values: usize,
}

impl Shape {
    pub fn of(text: &str) -> Self {
        let (mut shape, mut depth, mut rest) = (Self { depth: 0, values: 1 }, 0usize, text.as_bytes());
        while let [byte, after @ ..] = rest {
            rest = after;
            match byte {
                b'"' => rest = after_string(rest),
                b',' => shape.values += 1,
                b'{' | b'[' => {
                    depth += 1;
                    shape = Self { depth: shape.depth.max(depth), values: shape.values + 1 };
                }
                b'}' | b']' => depth = depth.saturating_sub(1),
                _ => {}
            }
        }
        shape
    }

    /// Counting brackets is many times faster than following them, and is nearly always enough.
    pub(crate) fn is_deeper(text: &str, than: usize) -> bool {
        let count = |bracket| memchr::memchr_iter(bracket, text.as_bytes()).count();
        text.len() > than && count(b'{') + count(b'[') > than && Self::of(text).depth > than
    }
}

fn after_string(mut rest: &[u8]) -> &[u8] {
    // Most strings end before a vector search would have started.
    let near = |rest: &[u8]| rest.iter().take(16).position(|byte| matches!(byte, b'"' | b'\\'));
    while let Some(at) = near(rest).or_else(|| memchr::memchr2(b'"', b'\\', rest)) {
        if rest[at] == b'"' {
            return &rest[at + 1..];
        }
        rest = rest.get(at + 2..).unwrap_or_default();
    }
    &[]
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_shape_leaves_out_what_is_inside_strings(text in r#"["\\{}\[\],a中]*"#) {
            let written = json!({&text: [1, [&text]], "other": &text}).to_string();
            prop_assert_eq!(Shape::of(&written), Shape { depth: 3, values: 6 });
            prop_assert!(Shape::is_deeper(&written, 2) && !Shape::is_deeper(&written, 3));
        }
    }
}
