//! What servers say of themselves and of each other.
//!
//! The input is a series of frames. They are read as slot maps, as redirects, as the answers to a
//! handshake, and as several nodes' replies to one command.

use std::collections::HashMap;

use respire::Address;
use respire::fuzzing::{SlotMap, merge_every_way, redirect, shake_hands};
use respire::resp::{Frame, decode};

use crate::frames::{self, PROTOCOLS};

const MOST_FRAMES: usize = 12;
const SAMPLES: &[&str] = &[
    r#"[[0, 99, ["a", 1, "id", {}], ["::1", 2, "id"]], [100, 16383, [null, 3, "id"]]]
       [[0, 49, ["?", 4, "id", {"ip": "b"}], ["", 1, "id", {"hostname": "h"}]]]"#,
    r#""!MOVED 1 a:1" "!ASK 1 ::1:2" "!MOVED 2 :3" "!ASK 2 ?:4" "!REDIRECT [::1]:5""#,
    r#""!LOADING Redis is loading" "!READONLY x" "!NOSCRIPT No matching script." "!BUSY script: ""#,
    r#""!ERR Error running script -READONLY" "!UNBLOCKED force unblock" "!CLUSTERDOWN x""#,
    r#"{"server": "valkey", "version": "8.1.2", "mode": "standalone", "role": "replica",
        "availability_zone": "z"} "+OK" "!ERR unknown command""#,
    r#"{"server": "redis", "version": "7.4", "mode": "cluster"} "!NOPERM no""#,
    r#""!ERR unknown command" 0 0 0 "+OK" "+OK" "+OK"
       "redis_version:7.2.4\r\nvalkey_version:9.0.0-rc1\r\nserver_mode:sentinel\r\nrole:slave""#,
    r#""!WRONGPASS no""#,
    r#""!DENIED no""#,
    r#""!NOAUTH no" 0 0 0 "!ERR wrong number of arguments""#,
    r#"[{"ip": "a", "port": "1", "flags": "slave,s_down", "master-link-status": "ok"}]"#,
    r#"["a", 1] ["a", 2, "b", 3]"#,
    "[1, 0] [1, 1]",
    "1 2 null",
];

pub fn seeds() -> Vec<Vec<u8>> {
    let both =
        |sample: &&'static str| PROTOCOLS.map(|protocol| frames::from_json(sample, protocol));
    SAMPLES.iter().flat_map(both).collect()
}

pub fn check(input: &[u8]) {
    let replies: Vec<_> = frames::plain(input).take(MOST_FRAMES).collect();
    let (from, mut map) = (Address::tcp("asked.invalid", 7000), SlotMap::default());
    for reply in &replies {
        let nodes = map.learn(reply, &from).unwrap_or_default();
        for address in nodes.into_iter().chain(redirect(reply, &from)) {
            let is_host = !matches!(address.host(), None | Some("" | "?"));
            assert!(is_host && address.port() != Some(0), "{address} would be dialled");
        }
        // The form in which a Sentinel lists servers.
        _ = decode::<Vec<HashMap<String, String>>>(reply);
    }
    for merged in merge_every_way(&replies) {
        assert_eq!(Frame::parse(&merged).ok().flatten().unwrap().as_bytes(), merged);
    }
    // A server can say anything, so the password is known to be absent only if it changes nothing.
    let outcome = |password| format!("{:?}", shake_hands(&replies, password, input.len() % 2 == 1));
    assert_eq!(outcome("one"), outcome("other"));
}
