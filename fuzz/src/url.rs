//! Any text as a URL, and any password inside one.
//!
//! The input is up to three lines: a URL, and the two ends of a password.

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use respire::fuzzing::password;
use respire::{Builder, ErrorKind};

/// The middle of a password. What is shown must not depend on which one it is.
const MARKERS: [&str; 2] = ["hunter2zq", "sesame9qz"];
const URLS: [&str; 8] = [
    "redis://user:secret@host:6379/2?timeout=500ms&client_name=api",
    "rediss://[::1]:1,b:2?tls_server_name=n&read_from=same_zone&zone=a&max_queued_bytes=4MiB",
    "redis+sentinel://:p@a,b:26379/service/1?sentinel_password=s&sentinel_tls=false",
    "valkey://h?master_name=m&max_retries=3&pool_size=9&idle_timeout=1h30m&protocol=resp2",
    "unix:///run/redis.sock?db=1&password=p%40",
    "\"host:1\"",
    "redis-cluster://[fe80::1%25eth0]?seed=a:1&replica=b&links=2&heartbeat=1.5#insecure",
    "./redis.sock?retry_delay=1e3&slow_threshold=2y&trace_keys&ssl_cert_reqs=none",
];

pub fn seeds() -> Vec<Vec<u8>> {
    let ends = ["\n\n", "\n1/a?b#\n@c:%4", "\na&db=1&\n=+ "];
    URLS.iter().flat_map(|url| ends.map(|ends| format!("{url}{ends}").into())).collect()
}

pub fn check(input: &[u8]) {
    let Ok(input) = str::from_utf8(input) else { return };
    let mut lines = input.splitn(3, '\n');
    let [url, before, after] = [(); 3].map(|()| lines.next().unwrap_or_default());
    if let Err(error) = password(Builder::new(url)) {
        assert_eq!(error.kind(), ErrorKind::Config);
    }

    let (scheme, rest) = url.split_once("://").unwrap_or(("redis", url));
    let scheme = if scheme.contains([':', '/', '?']) { "redis" } else { scheme };
    let joint = if url.contains('?') { '&' } else { '?' };
    let places = |secret: &str| {
        [format!("{scheme}://user:{secret}@{rest}"), format!("{url}{joint}password={secret}")]
    };
    let secrets = MARKERS.map(|marker| format!("{before}{marker}{after}"));
    let errors = |secret: &String| places(secret).map(|url| error_text(&url));
    let [one, other] = secrets.each_ref().map(errors);
    for (one, other) in one.iter().zip(other) {
        assert!(!one.contains(MARKERS[0]) || other.contains(MARKERS[0]), "{one}");
    }

    let escaped = utf8_percent_encode(&secrets[0], NON_ALPHANUMERIC);
    for url in [format!("redis://user:{escaped}@host"), format!("unix:///s?password={escaped}")] {
        let builder = Builder::new(url);
        assert!(!format!("{builder:?}").contains(MARKERS[0]));
        assert_eq!(password(builder).unwrap().as_ref(), Some(&secrets[0]));
    }
}

fn error_text(url: &str) -> String {
    password(Builder::new(url)).err().map(|error| format!("{error} {error:?}")).unwrap_or_default()
}
