#![no_main]

use respire_fuzz::{corpus, round_trip};

libfuzzer_sys::fuzz_target!(init: corpus::write(round_trip::seeds), |input: &[u8]| round_trip::check(input));
