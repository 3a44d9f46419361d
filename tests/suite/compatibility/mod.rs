//! Replays test data that others wrote. It is found through `RESPIRE_TEST_DATA`.

mod case;
mod replay;

use std::io::Write;
use std::path::Path;

use serde::de::DeserializeOwned;

/// Writes past the test harness, which would hide it.
fn report(line: &str) {
    std::io::stderr().write_all(format!("{line}\n").as_bytes()).unwrap();
}

fn data<T: DeserializeOwned>(file: &str) -> Option<T> {
    let Some(folder) = std::env::var_os("RESPIRE_TEST_DATA") else {
        let test = std::thread::current().name().unwrap_or_default().to_owned();
        report(&format!("skipped {test}: RESPIRE_TEST_DATA is not set"));
        return None;
    };
    let path = Path::new(&folder).join(file);
    let json = std::fs::read(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    Some(serde_json::from_slice(&json).unwrap())
}

#[test]
fn each_slot_key_hashes_to_its_slot() {
    let Some(keys) = data::<Vec<String>>("valkey/slot-keys.json") else { return };
    assert_eq!(keys.len(), 16_384);
    for (slot, key) in (0..).zip(keys) {
        assert_eq!(respire::key_slot(key.as_bytes()), slot, "{key}");
        assert_eq!(respire::key_slot(format!("a{{{key}}}b").as_bytes()), slot, "{key} as a tag");
    }
}
