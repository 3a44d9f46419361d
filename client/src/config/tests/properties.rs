use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::*;
use crate::config::options::spellings;

/// Text made of the pieces that mean something in a URL.
fn pieces(most: usize) -> impl Strategy<Value = String> {
    let syntax = "redis rediss unix +sentinel :// : / ? # @ & = , % %4 %41 %ff [ ] ::1 + - . é \" \
        0 1 6379 1e999 18446744073709551616 ms y GiB true h";
    let piece = prop_oneof![
        8 => select(syntax.split(' ').chain([" "]).collect::<Vec<_>>()).prop_map(str::to_owned),
        1 => any::<char>().prop_map(String::from),
    ];
    prop::collection::vec(piece, 0..most).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 4000,
        rng_seed: RngSeed::Fixed(6379),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_text_gives_settings_or_a_config_error(url in pieces(14)) {
        match Builder::new(url).finish() {
            Ok(config) => prop_assert!(!config.seeds.is_empty()),
            Err(error) => prop_assert_eq!(error.kind(), ErrorKind::Config),
        }
    }

    #[test]
    fn any_option_value_is_bounded_or_refused(
        (_, name) in select(spellings().collect::<Vec<_>>()),
        value in pieces(4),
    ) {
        if let Ok(config) = Builder::new(format!("rediss://h?{name}={value}")).finish() {
            for wait in [config.timeout, config.connect_timeout, config.heartbeat, config.pool_max_lifetime] {
                prop_assert!(!wait.is_zero() && wait <= crate::config::TEN_YEARS);
            }
        }
    }

    #[test]
    fn an_unescaped_password_is_never_shown_or_taken_for_a_host(
        start in select(vec!["redis://:", "rediss://u:", "redis+sentinel://:", "u:"]),
        (before, after) in (pieces(5), pieces(5)),
    ) {
        let path = if start.contains("sentinel") { "/m" } else { "/1" };
        let builder = Builder::new(format!("{start}{before}{MARKER}{after}@h:1{path}"));
        let shown = format!("{builder:?} {:?}", builder.clone().finish());
        prop_assert!(!shown.contains(MARKER), "{}", shown);
        if let Ok(config) = builder.finish() {
            prop_assert_eq!(seeds(&config), "h:1");
        }
    }

    #[test]
    fn an_escaped_password_arrives_intact(password in pieces(8)) {
        let escaped = utf8_percent_encode(&password, NON_ALPHANUMERIC);
        for url in [format!("redis://u:{escaped}@h"), format!("unix:///s?user=u&pass={escaped}")] {
            prop_assert_eq!(login(&config(&url).login), format!("u|{password}"));
        }
    }
}
