#![no_main]

use respire_fuzz::{corpus, differential, mutator};

libfuzzer_sys::fuzz_target!(init: corpus::write(differential::seeds), |input: &[u8]| differential::check(input));

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    mutator::mutate(data, size, most, seed, 0)
});
