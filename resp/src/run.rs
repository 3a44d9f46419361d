//! Passes over a run of short bulk strings, which is what most long replies are.
//!
//! Where a string ends is known only once its length has been read, so one walk leaves the CPU
//! mostly waiting. A second walk from a guessed boundary runs beside it for free, and counts only
//! if the first then lands on that very byte.

use crate::lexer::short_bulk;

/// The strings from which the length of the others is guessed.
const SAMPLE: usize = 16;
/// How far past the guessed middle a boundary is looked for.
const SEARCH: usize = 256;

/// A place in a run, and how many strings may still be passed.
#[derive(Clone, Copy)]
pub(crate) struct Walk<'a> {
    pub(crate) rest: &'a [u8],
    pub(crate) left: usize,
    /// A longer string ends the run.
    pub(crate) longest: usize,
}

impl Walk<'_> {
    // Out of line, the loops are laid out without jumps.
    #[inline(never)]
    pub(crate) fn skip(mut self) -> Self {
        let start = self;
        if self.left >= 4 * SAMPLE {
            while start.left - self.left < SAMPLE {
                if !self.step() {
                    return self;
                }
            }
            self = self.in_halves((start.rest.len() - self.rest.len()) / SAMPLE);
        }
        while self.step() {}
        self
    }

    #[inline(always)]
    fn in_halves(mut self, typical: usize) -> Self {
        let guess = &self.rest[typical.saturating_mul(self.left).min(self.rest.len()) / 2..];
        let Some(end) = guess.windows(2).take(SEARCH).position(|pair| pair == b"\n$") else {
            return self;
        };
        let middle = Self { rest: &guess[end + 1..], ..self };
        let mut ahead = middle;
        while self.rest.len() > middle.rest.len() && self.step() {
            ahead.step();
        }
        match self.left.checked_sub(middle.left - ahead.left) {
            Some(left) if self.rest.len() == middle.rest.len() => Self { left, ..ahead },
            _ => self,
        }
    }

    #[inline(always)]
    fn step(&mut self) -> bool {
        let next =
            short_bulk(self.rest).filter(|(body, _)| self.left > 0 && body.len() <= self.longest);
        next.inspect(|(_, rest)| (self.rest, self.left) = (rest, self.left - 1)).is_some()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::select;
    use proptest::test_runner::RngSeed;

    use super::Walk;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn two_walks_end_where_one_would(
            // The longer of these look like runs of their own from inside.
            bodies in prop::collection::vec(select(vec!["", "abc", "\n$", "\n$1\r\nx\r\n$1\r\nx"]), 0..400),
            other in prop::option::of(0..400_usize),
            cut in 0..20_usize,
            left in 0..500_usize,
            longest in select(vec![3, 100, 100, 100]),
        ) {
            let mut pieces: Vec<_> = bodies.iter().map(|body| format!("${}\r\n{body}\r\n", body.len())).collect();
            if let Some(piece) = other.and_then(|place| pieces.get_mut(place)) {
                *piece = "_\r\n".to_owned();
            }
            let input = pieces.concat();
            let mut one = Walk { rest: &input.as_bytes()[..input.len().saturating_sub(cut)], left, longest };
            let two = one.skip();
            while one.step() {}
            prop_assert_eq!((two.rest.len(), two.left), (one.rest.len(), one.left));
        }
    }
}
