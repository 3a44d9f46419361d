use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::{Bytes, BytesMut};
use respire_resp::{Arg, Command, CommandReader};

fn words(command: &Command) -> Vec<&str> {
    command.iter().map(|word| str::from_utf8(word).unwrap()).collect()
}

#[test]
fn numbers_take_their_shortest_exact_form() {
    let mut command = Command::new(u64::MAX);
    command.arg(7u8).arg(true).arg('é').arg(0.1f32);
    command.args([3.0, 0.1, -0.0, 1e300, f64::INFINITY, f64::NEG_INFINITY, f64::NAN]);
    assert_eq!(
        words(&command).join(" "),
        "18446744073709551615 7 1 é 0.1 3 0.1 -0 1e300 inf -inf nan"
    );
}

#[test]
fn lists_and_pairs_are_owned_or_borrowed() {
    let (map, list) = (BTreeMap::from([("a", 1)]), vec![("b".to_owned(), 2)]);
    let mut command = Command::empty();
    command.pairs(&map).pairs(&list).args(map.keys()).pairs(list).args(Some(b"c"));
    assert_eq!(words(&command), ["a", "1", "b", "2", "a", "b", "2", "c"]);
}

#[test]
fn large_buffers_are_not_copied_even_by_an_insertion() {
    fn check<A: Arg>(arg: A, address: impl Fn(&A) -> *const u8) {
        let expected = address(&arg);
        let mut command = Command::new("SET");
        command.arg(arg).insert(1, "key").replace(0, "SETNX");
        let mut shared = Vec::new();
        command.encode_split(&mut Vec::new(), |_, bytes| shared.push(bytes.as_ptr()));
        assert_eq!(shared, [expected]);
    }
    let text = || "x".repeat(16 << 10);
    check(text(), |arg| arg.as_ptr());
    check(text().into_bytes(), |arg| arg.as_ptr());
    check(text().into_boxed_str(), |arg| arg.as_ptr());
    check(Cow::<str>::Owned(text()), |arg| arg.as_ptr());
    check(&Arc::<str>::from(text()), |arg| arg.as_ptr());
    check(&Bytes::from(text()), |arg| arg.as_ptr());
}

#[test]
fn the_first_failure_is_kept() {
    let mut command = Command::new("SET");
    command.fail("first");
    command.fail("second");
    assert_eq!(command.arg("key").replace(0, "GET").failure(), Some("first"));
}

#[test]
fn debug_shows_no_argument() {
    for command in [Command::new("AUTH").arg("hunter2"), &mut Command::new("AUTH hunter2")] {
        let shown = format!("{command:?} {:?}", command.iter());
        assert!(shown.contains("AUTH") && !shown.contains("hunter2"), "{shown}");
    }
}

#[test]
fn inline_commands_follow_the_quoting_of_redis() {
    for (line, expected) in [
        ("PING\n", &["PING"][..]),
        ("\r\n \r\n*0\r\n*-1\r\n  GET \t k \r\n", &["GET", "k"]),
        (
            concat!(r#"SET "a b" "\x41\n\"\xZ" '' 'it\'s\n' k"v w""#, "\r\n"),
            &["SET", "a b", "A\n\"xZ", "", "it's\\n", "kv w"],
        ),
    ] {
        let mut buffer = BytesMut::from(line);
        let command = CommandReader::default().read(&mut buffer).unwrap().unwrap();
        assert_eq!((&words(&command)[..], buffer.len()), (expected, 0));
    }
}

#[test]
fn malformed_commands_are_refused() {
    for (input, cause) in [
        ("GET \"k\r\n", "unbalanced"),
        ("GET 'k'x\r\n", "unbalanced"),
        ("*1\r\n:1\r\n", "bulk strings"),
        ("*1\r\n$-1\r\n", "bulk strings"),
        ("*1\r\n*0\r\n", "bulk strings"),
        ("*?\r\n.\r\n", "bulk strings"),
    ] {
        let error = CommandReader::default().read(&mut input.into()).unwrap_err();
        assert!(error.to_string().contains(cause), "{input}: {error}");
    }
}
