//! Measuring JSON text, 64 bytes at a time. Each byte of a block is one bit of a mask, the first being the lowest.

use wide::u8x64;

/// What JSON would cost to build, found without building it.
#[derive(Debug, PartialEq)]
pub struct Shape {
    pub depth: usize,
    /// An empty list or object counts twice.
    pub values: usize,
    /// Whether there is white space outside strings.
    pub is_spaced: bool,
}

impl Shape {
    pub fn of(text: &str) -> Self {
        let (blocks, rest) = text.as_bytes().as_chunks::<64>();
        let mut last = [b'0'; 64];
        last[..rest.len()].copy_from_slice(rest);
        let mut shape = Self { depth: 0, values: 1, is_spaced: false };
        let (mut strings, mut depth) = (Strings::default(), 0usize);
        for block in blocks.iter().chain([&last]).copied().map(u8x64::from_array) {
            let outside = !strings.cover(places(block, b'"'), places(block, b'\\'));
            if outside == 0 {
                continue;
            }
            // The two kinds of bracket differ in one bit.
            let folded = block | u8x64::splat(0x20);
            let openings = places(folded, b'{') & outside;
            shape.values += (openings | places(block, b',') & outside).count_ones() as usize;
            shape.is_spaced |= block.simd_le(u8x64::splat(b' ')).to_bitmask() & outside != 0;
            let mut brackets = openings | places(folded, b'}') & outside;
            while brackets != 0 {
                let opens = openings >> brackets.trailing_zeros() & 1;
                depth = (depth + 2 * opens as usize).saturating_sub(1);
                shape.depth = shape.depth.max(depth);
                brackets &= brackets - 1;
            }
        }
        shape
    }

    /// Counting brackets is faster than following them, and is nearly always enough.
    pub(crate) fn is_deeper(text: &str, than: usize) -> bool {
        let count = |bracket| memchr::memchr_iter(bracket, text.as_bytes()).count();
        text.len() > than && count(b'{') + count(b'[') > than && Self::of(text).depth > than
    }
}

fn places(block: u8x64, byte: u8) -> u64 {
    block.simd_eq(u8x64::splat(byte)).to_bitmask()
}

/// What the blocks so far mean for the next.
#[derive(Default)]
struct Strings {
    is_open: bool,
    first_is_escaped: bool,
}

impl Strings {
    /// The bytes of the next block that lie within strings.
    fn cover(&mut self, quotes: u64, backslashes: u64) -> u64 {
        let mut escaped = u64::from(std::mem::take(&mut self.first_is_escaped));
        let mut escapes = backslashes & !escaped;
        while escapes != 0 {
            let first = 1u64 << escapes.trailing_zeros();
            (escaped, self.first_is_escaped) = (escaped | first << 1, first << 1 == 0);
            escapes &= !(first | escaped);
        }
        // Each quote flips every bit from its own on.
        let flips = [1, 2, 4, 8, 16, 32].iter().fold(quotes & !escaped, |flips, shift| flips ^ flips << shift);
        let covered = if self.is_open { !flips } else { flips };
        self.is_open = covered >> 63 == 1;
        covered
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_shape_leaves_out_what_is_inside_strings(text in r#"(["\\{}\[\], a中]|\\{70}|a{70}){0,90}"#, more in 0usize..100) {
            let nested = (0..more).fold(json!(&text), |inner, _| json!([inner]));
            let value = json!({&text: [1, [nested]], "other": &text});
            let (written, depth, values) = (value.to_string(), 3 + more, 6 + more);
            prop_assert_eq!(Shape::of(&written), Shape { depth, values, is_spaced: false });
            prop_assert_eq!(Shape::of(&format!("{value:#}")), Shape { depth, values, is_spaced: true });
            prop_assert!(Shape::is_deeper(&written, depth - 1) && !Shape::is_deeper(&written, depth));
        }
    }
}
