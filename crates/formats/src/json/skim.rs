//! Finds where an object or array ends, without checking what is in it.

use wide::u8x16;

/// The length of the object or array that `data` starts with, if all of it is there.
pub fn length(data: &[u8]) -> Option<usize> {
    let (mut depth, mut in_string, mut start) = (0usize, false, 0);
    while let Some(rest) = data.get(start..).filter(|rest| !rest.is_empty()) {
        let block =
            rest.first_chunk::<32>().copied().unwrap_or_else(|| std::array::from_fn(|at| *rest.get(at).unwrap_or(&0)));
        let halves = [0, 1].map(|half| u8x16::from_array(block.as_chunks::<16>().0[half]));
        // One bit tells a square bracket from a brace.
        let marks = |byte: u8, ignored: u8| {
            let [low, high] =
                halves.map(|half| (half | u8x16::splat(ignored)).simd_eq(u8x16::splat(byte)).to_bitmask());
            low | high << 16
        };
        // A backslash ends the block, and the byte after it is passed over.
        let plain = marks(b'\\', 0).trailing_zeros();
        let counted = ((1u64 << plain) - 1) as u32;
        let quoted = [1, 2, 4, 8, 16].iter().fold(marks(b'"', 0) & counted, |bits, shift| bits ^ bits << shift);
        let quoted = if in_string { !quoted } else { quoted };
        let opening = marks(b'{', 0x20);
        let mut brackets = (opening | marks(b'}', 0x20)) & counted & !quoted;
        while brackets != 0 {
            let at = brackets.trailing_zeros();
            depth = if opening >> at & 1 == 1 { depth + 1 } else { depth.saturating_sub(1) };
            if depth == 0 {
                return Some(start + at as usize + 1);
            }
            brackets &= brackets - 1;
        }
        in_string = quoted >> 31 == 1;
        start += if plain < 32 { plain as usize + 2 } else { 32 };
    }
    None
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    fn value(random: &mut fastrand::Rng, depth: u8) -> Value {
        let text = |random: &mut fastrand::Rng| {
            (0..random.u8(..40))
                .map(|_| random.choice(['"', '\\', '{', ']', 'x', 'x', '行']).unwrap())
                .collect::<String>()
        };
        match random.u8(if depth == 0 {
            0..2
        } else if depth < 4 {
            0..4
        } else {
            2..4
        }) {
            0 => (0..random.u8(..4)).map(|_| value(random, depth + 1)).collect(),
            1 => (0..random.u8(..4)).map(|_| (text(random), value(random, depth + 1))).collect(),
            2 => json!(text(random)),
            _ => json!(1),
        }
    }

    #[test]
    fn it_ends_where_the_value_does() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let text = value(&mut random, 0).to_string();
            assert_eq!(super::length(format!("{text}]}}\"").as_bytes()), Some(text.len()), "{text}");
            assert_eq!(super::length(&text.as_bytes()[..text.len() - 1]), None, "{text}");
        }
    }
}
