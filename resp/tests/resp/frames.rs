use bytes::BytesMut;
use respire_resp::{Content, Decoder, Encoder, Frame, Protocol, Token, Value, decode, flatten};

fn wire(frame: &str) -> Vec<u8> {
    format!("{frame} ").replace(' ', "\r\n").into()
}

#[test]
fn flattening_drops_attributes_counts_streams_and_hands_out_pushes() {
    for (frame, plain, pushes) in [
        ("|1 +k +v :1", ":1", &[][..]),
        ("|0 |1 +k +v >1 :1", ">1 :1", &[]),
        ("$? ;2 ab ;1 c ;0", "$3 abc", &[]),
        ("$? ;0", "$0 ", &[]),
        ("%? +k ~? *? . |0 $? ;1 a ;0 . .", "%1 +k ~2 *0 $1 a", &[]),
        ("*2 :1 >2 +invalidate *? +k . :2", "*2 :1 :2", &[">2 +invalidate *1 +k"]),
        ("*? |1 +k >0 +v >1 >1 :1 :2 :3 >0 .", "*1 :3", &[">0", ">1 :1", ">1 :2", ">0"]),
    ] {
        let mut seen = Vec::new();
        assert_eq!(flatten(&wire(frame), |push| seen.push(push.to_vec())), Ok(wire(plain)));
        assert_eq!(seen, pushes.iter().copied().map(wire).collect::<Vec<_>>());

        let (mut decoder, mut buffer) = (Decoder::default(), BytesMut::from(&wire(frame)[..]));
        for expected in pushes.iter().chain([&plain]) {
            assert_eq!(decoder.value(&mut buffer), Ok(decode(&wire(expected)).ok()));
        }
        assert_eq!((decoder.value(&mut buffer), buffer.len()), (Ok(None), 0));
    }
}

#[test]
fn an_element_keeps_its_attributes_across_a_push() {
    let input = wire("*1 >0 |1 +a :1 >0 |1 +b :2 :3");
    let Content::Array(mut elements) = Frame::parse(&input).unwrap().unwrap().content() else {
        panic!("not an array")
    };
    let element = elements.next().unwrap();
    let keys: Vec<_> = element.attributes().filter_map(|(key, _)| key.scalar()).collect();
    assert_eq!(keys, [Token::Simple(b"a"), Token::Simple(b"b")]);
    assert_eq!((element.decode(), elements.count()), (Ok(3), 0));
}

#[test]
fn malformed_frames_are_refused_at_once() {
    for (frame, cause) in [
        ("*2000000000", "max_elements"),
        ("$9999999999", "max_bulk"),
        ("$-5", "negative"),
        ("*-2", "negative"),
        ("%-1", "'-'"),
        (":9223372036854775808", "overflows"),
        ("$99999999999999999999", "overflows"),
        (":000000000000000000001", "overflows"),
        ("@1", "'@'"),
        (":", "digit"),
        (":1x", "'x'"),
        ("$1 ab", "'b'"),
        ("+a\nb", "CRLF"),
        ("#x", "boolean"),
        (",1.2.3", "double"),
        ("(1.5", "big number"),
        ("=2 ab", "verbatim"),
        ("*1 .", "end marker"),
        (";1 a", "chunk"),
        ("$? :1", "not terminated"),
        ("%? :1 .", "no value"),
    ] {
        let error = Frame::parse(&wire(frame)).unwrap_err();
        assert!(error.to_string().contains(cause), "{frame}: {error}");
    }
}

#[test]
fn the_encoder_writes_every_type_in_both_protocols() {
    let one = || Value::Integer(1);
    let encode = |protocol| {
        let mut out = Vec::new();
        let mut to = Encoder::new(&mut out, protocol);
        to.null().null_array().boolean(true).double(-1.5).big_number("12").verbatim(*b"txt", b"a");
        to.attributes(&[(one(), one())]).set(0).push(0).map(1).simple(b"k").error(b"E");
        to.streamed_string(["a", "", "b"]).streamed_map([(one(), one())]).streamed_set([]);
        out
    };
    let resp2 = "$-1 *-1 :1 $4 -1.5 $2 12 $1 a *0 *0 *2 +k -E $2 ab *2 :1 :1 *0";
    let resp3 = "_ _ #t ,-1.5 (12 =5 txt:a |1 :1 :1 ~0 >0 %1 +k -E $? ;1 a ;1 b ;0 %? :1 :1 . ~? .";
    assert_eq!(encode(Protocol::Resp2), wire(resp2));
    assert_eq!(encode(Protocol::Resp3), wire(resp3));
}

#[test]
fn text_cannot_break_out_of_its_frame() {
    let text = "a\r\n+b";
    let mut out = Vec::new();
    Encoder::new(&mut out, Protocol::Resp3)
        .simple(text.as_bytes())
        .big_number(text)
        .error(text.as_bytes());
    Encoder::new(&mut out, Protocol::Resp2).error(text.as_bytes());
    assert_eq!(out, b"$5\r\na\r\n+b\r\n$5\r\na\r\n+b\r\n!5\r\na\r\n+b\r\n-a  +b\r\n");
}
