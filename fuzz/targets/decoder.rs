#![no_main]

use respire_fuzz::{corpus, decoder};

libfuzzer_sys::fuzz_target!(init: corpus::write(decoder::seeds), |input: &[u8]| decoder::check(input));
