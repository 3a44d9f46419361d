#![no_main]

use respire_fuzz::{corpus, link};

libfuzzer_sys::fuzz_target!(init: corpus::write(link::seeds), |input: &[u8]| link::check(input));
