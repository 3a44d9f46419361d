//! Work is linear if no call reads more than a few of the bytes that an earlier call saw. So these
//! tests ruin those bytes, and anything that reads them again fails.

use bytes::BytesMut;
use respire_resp::{CommandReader, Limits, Scanner};

/// The longest header. A call may read this much again, at either end of the cut piece.
const REREAD: usize = 24;

fn scan_while_ruining(frame: &str, step: usize) {
    let mut input = frame.as_bytes().to_vec();
    let mut scanner = Scanner::new(Limits::default());
    let mut ruined = REREAD;
    for end in (step..input.len()).step_by(step) {
        assert_eq!(scanner.scan(&input[..end]), Ok(None));
        assert!((end + 1..=input.len()).contains(&scanner.needed()));
        let stale = end.saturating_sub(REREAD).max(ruined);
        input[ruined..stale].fill(b'\n');
        ruined = stale;
    }
    assert_eq!(scanner.scan(&input).unwrap().unwrap().len, input.len());
}

#[test]
fn the_scanner_never_goes_back() {
    let long = "x".repeat(100_000);
    for frame in [
        format!("*100000\r\n{}", "$3\r\nabc\r\n".repeat(100_000)),
        format!("*?\r\n{}.\r\n", "%1\r\n+k\r\n|0\r\n*1\r\n,1.5\r\n".repeat(5_000)),
        format!("$?\r\n{};0\r\n", ";2\r\nab\r\n".repeat(10_000)),
        format!("$100000\r\n{long}\r\n"),
        format!("-{long}\r\n"),
    ] {
        for step in [1, 7, 16 << 10] {
            scan_while_ruining(&frame, step);
        }
    }
}

#[test]
fn the_search_for_an_inline_command_never_goes_back() {
    let (mut reader, mut buffer) = (CommandReader::default(), BytesMut::new());
    for seen in 0..1000 {
        buffer.extend_from_slice(b"x");
        assert_eq!(reader.read(&mut buffer), Ok(None));
        buffer[seen] = b'\n';
    }
}
