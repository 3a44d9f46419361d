#![no_main]

use respire_fuzz::{corpus, mutator, replies};

libfuzzer_sys::fuzz_target!(init: corpus::write(replies::seeds), |input: &[u8]| replies::check(input));

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    mutator::mutate(data, size, most, seed, 1)
});
