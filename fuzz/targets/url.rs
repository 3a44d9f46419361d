#![no_main]

use respire_fuzz::{corpus, url};

libfuzzer_sys::fuzz_target!(init: corpus::write(url::seeds), |input: &[u8]| url::check(input));
