#![no_main]

use respire_fuzz::{corpus, mutator, topology};

libfuzzer_sys::fuzz_target!(init: corpus::write(topology::seeds), |input: &[u8]| topology::check(input));

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    mutator::mutate(data, size, most, seed, 0)
});
