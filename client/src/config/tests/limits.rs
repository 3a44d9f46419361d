use super::{assert_refused, config};
use crate::config::Builder;

#[test]
fn the_default_limits_are_as_documented() {
    let config = config("h");
    assert_eq!((config.max_in_flight, config.max_queued_bytes), (65_536, 64 << 20));
    assert_eq!((config.pool_max_open, config.watch_attempts), (128, 100));
    assert_eq!(config.subscription_buffer, 8 << 20);
}

#[test]
fn a_client_name_has_up_to_1024_characters() {
    let url = |len| format!("h?client_name={}", "n".repeat(len));
    assert_eq!(config(&url(1024)).client_name.unwrap().len(), 1024);
    assert_refused(Builder::new(url(1025)), "`client_name`");
}

#[test]
fn a_timeout_needs_a_unit_from_100() {
    assert_eq!(config("h?timeout=99").timeout.as_secs(), 99);
    assert_eq!(config("h?connect_timeout=99").connect_timeout.as_secs(), 99);
    for name in ["timeout", "connect_timeout"] {
        assert_refused(Builder::new(format!("h?{name}=100")), "seconds or milliseconds");
    }
}

#[test]
fn a_duration_above_ten_years_is_ten_years() {
    let most = 3650 * 24 * 60 * 60;
    let kept = |seconds: u64| config(&format!("h?timeout={seconds}s")).timeout.as_secs();
    assert_eq!([most - 1, most, most + 1].map(kept), [most - 1, most, most]);
}
