use serde_json::{Value, from_value, json};

use super::*;

#[track_caller]
fn assert_reads_as(settings: Value, url: &str) {
    let read = from_value::<Builder>(settings).unwrap().finish().unwrap();
    assert_eq!(format!("{read:#?}"), format!("{:#?}", config(url)));
    assert_eq!(login(&read.login), login(&config(url).login));
}

#[test]
fn a_url_or_a_table() {
    assert_reads_as(json!("redis://:pw@h/1"), "redis://:pw@h/1");
    assert_reads_as(
        json!({"url": "redis://u@h/1", "password": "a/b%41+", "db": 2, "timeout": 0.5, "zone": null}),
        "redis://u:a%2Fb%2541+@h/2?timeout=500ms",
    );
    assert_reads_as(
        json!({"host": "::1", "port": 7000, "password": 1234, "pool": {"maxOpen": 4}, "tls": {"ca_file": "ca"}}),
        "rediss://:1234@[::1]:7000?pool_max_open=4&tls_ca_file=ca",
    );
    assert_reads_as(
        json!({"seeds": ["a", "b:1"], "sentinel": {"service": "m", "password": "pw", "tls": {"ca_file": "ca"}}}),
        "redis+sentinel://a,b:1/m?sentinel_password=pw&sentinel_tls&sentinel_tls_ca_file=ca",
    );
    assert_reads_as(json!({"socket": "/s", "trace_keys": true}), "unix:///s?trace_keys");
}

#[test]
fn mistakes_name_their_cause_and_never_the_password() {
    for (settings, cause) in [
        (json!(7), "URL or a table"),
        (json!({}), "need a `url`"),
        (json!("redis://:a/hunter2@h"), "ambiguous"),
        (json!({"url": "h", "host": "i"}), "only one of"),
        (json!({"host": "h", "port": "hunter2"}), "port must be"),
        (json!({"host": "h", "password": "hunter2", "timeot": 1}), "unknown option `timeot`"),
        (json!({"host": "h", "password": 1.5}), "quotes"),
        (json!({"host": "h", "links": "hunter2"}), "`links`"),
        (json!({"a": {"b": {"c": {"d": {"e": 1}}}}}), "too deeply"),
    ] {
        let error = from_value::<Builder>(settings).unwrap_err().to_string();
        assert!(error.contains(cause) && !error.contains(MARKER), "{error}");
    }
}
