use bytes::BytesMut;
use respire_resp::{CommandReader, Decoder, Limits, Scanner, Value, decode, flatten};

#[track_caller]
fn draws_the_line(limits: Limits, name: &str, whole: &str, refused: &str) {
    let extent = Scanner::new(limits).scan(whole.as_bytes()).unwrap().unwrap();
    assert_eq!(extent.len, whole.len());
    let error = Scanner::new(limits).scan(refused.as_bytes()).unwrap_err();
    assert!(error.to_string().contains(name), "{error}");
}

fn nested(header: &str, depth: usize) -> String {
    header.repeat(depth) + ":1\r\n"
}

#[test]
fn bulk() {
    let check =
        |whole, refused| draws_the_line(Limits::default().max_bulk(3), "max_bulk", whole, refused);
    check("$3\r\nabc\r\n", "$4\r\n");
    check(":12345\r\n", "$4\r\nabcd\r\n");
    check("*1\r\n$3\r\nabc\r\n", "*1\r\n$4\r\nabcd\r\n");
    check("!3\r\nabc\r\n", "!4\r\n");
    check("$?\r\n;2\r\nab\r\n;1\r\nc\r\n;0\r\n", "$?\r\n;2\r\nab\r\n;2\r\n");
    let line = format!("-{}", "e".repeat(64 << 10));
    check(&format!("{line}\r\n"), &format!("{line}e"));
}

#[test]
fn elements() {
    let limits = Limits::default().max_elements(2);
    draws_the_line(limits, "max_elements", "*2\r\n_\r\n_\r\n", "*3\r\n");
    draws_the_line(limits, "max_elements", "%1\r\n_\r\n_\r\n", "%2\r\n");
    draws_the_line(limits, "max_elements", "*?\r\n_\r\n_\r\n.\r\n", "*?\r\n_\r\n_\r\n_\r\n");
}

#[test]
fn reply() {
    let limits = Limits::default().max_reply(10);
    draws_the_line(limits, "max_reply", "$4\r\nabcd\r\n", "$5\r\n");
    draws_the_line(limits, "max_reply", ":1234567\r\n", ":12345678\r\n");
    draws_the_line(limits, "max_reply", "*2\r\n_\r\n_\r\n", "*3\r\n");
    draws_the_line(limits, "max_reply", "|0\r\n:123\r\n", "|0\r\n|0\r\n|0\r\n");
}

#[test]
fn depth() {
    for header in ["*1\r\n", "%1\r\n_\r\n", "*?\r\n", "|1\r\n", ">1\r\n"] {
        draws_the_line(Limits::default(), "max_depth", &nested("*1\r\n", 128), &header.repeat(129));
    }
    let limits = Limits::default().max_depth(usize::MAX);
    draws_the_line(limits, "max_depth", &nested("*1\r\n", 512), &nested("*1\r\n", 513));
    let abyss = nested("*1\r\n", 100_000);
    assert!(decode::<Value>(abyss.as_bytes()).unwrap_err().to_string().contains("max_depth"));
    assert!(flatten(abyss.as_bytes(), |_| {}).is_err());
}

#[test]
fn the_deepest_value_fits_a_thread_stack() {
    let handle = || {
        for header in ["*1\r\n", "%1\r\n_\r\n"] {
            let mut buffer = BytesMut::from(&nested(header, Limits::DEPTH_CEILING)[..]);
            let mut decoder = Decoder::new(Limits::default().max_depth(usize::MAX));
            let value = decoder.value(&mut buffer).unwrap().unwrap();
            assert!(value.clone() == value.decode::<Value>().unwrap());
            assert!(format!("{value:?}").contains("Integer(1)"));
        }
    };
    std::thread::Builder::new().stack_size(1 << 20).spawn(handle).unwrap().join().unwrap();
}

#[test]
fn the_defaults_are_above_real_use() {
    let scan = |header: &str| Scanner::new(Limits::default()).scan(header.as_bytes());
    assert_eq!(scan("$536870912\r\n"), Ok(None));
    assert!(scan("$536870913\r\n").is_err());
    assert_eq!(scan("*268435456\r\n"), Ok(None));
    assert!(scan("*268435457\r\n").is_err());
    let array = format!("*10000000\r\n{}", "_\r\n".repeat(10_000_000));
    assert_eq!(scan(&array).unwrap().unwrap().len, array.len());
}

#[test]
fn inline_commands() {
    let read = |limits, line: &str| CommandReader::new(limits).read(&mut line.into());
    let longest = "x".repeat((64 << 10) - 1);
    assert!(read(Limits::default(), &format!("{longest}\n")).unwrap().is_some());
    assert!(read(Limits::default(), &format!("{longest}x")).is_err());
    let tight = Limits::default().max_bulk(3).max_elements(2);
    assert!(read(tight, "GET key\n").unwrap().is_some());
    assert!(read(tight, "GET keys\n").is_err());
    assert!(read(tight, "GET a b\n").is_err());
}

#[test]
fn a_reply_is_under_4_gib_by_default() {
    let limits = Limits::default().max_bulk(usize::MAX);
    let header = |frame: u64| format!("${}\r\n", frame - "$4294967296\r\n\r\n".len() as u64);
    let scan = |frame| Scanner::new(limits).scan(header(frame).as_bytes());
    assert_eq!(scan((4 << 30) - 1), Ok(None));
    assert!(scan(4 << 30).unwrap_err().to_string().contains("max_reply"));
}
