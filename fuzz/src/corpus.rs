//! The starting corpus.

use std::path::PathBuf;
use std::{env, fs, iter};

/// Writes a target's seeds to the folder that `RESPIRE_FUZZ_CORPUS` names, if that is set.
pub fn write(seeds: fn() -> Vec<Vec<u8>>) {
    let Some(folder) = env::var_os("RESPIRE_FUZZ_CORPUS").map(PathBuf::from) else { return };
    for (index, seed) in seeds().iter().enumerate() {
        fs::write(folder.join(format!("seed-{index}")), seed).expect("the folder is writable");
    }
}

/// Seeds for a target that reads its input as a series of choices.
pub fn noise() -> Vec<Vec<u8>> {
    let mut random = fastrand::Rng::with_seed(6379);
    (1..=64).map(|size| iter::repeat_with(|| random.u8(..)).take(size * 8).collect()).collect()
}
