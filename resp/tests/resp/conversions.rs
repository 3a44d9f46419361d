use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::fmt::Debug;

use bytes::Bytes;
use respire_resp::{DecodeError, FromReply, Value, decode, decode_bulk, decode_with};

/// Spaces stand for line endings.
fn wire(frame: &str) -> Bytes {
    format!("{frame} ").replace(' ', "\r\n").into()
}

#[track_caller]
fn reads<T: FromReply + PartialEq + Debug>(frame: &str, expected: T) {
    assert_eq!(decode::<Value>(&wire(frame)).unwrap().decode::<T>().as_ref(), Ok(&expected));
    assert_eq!(decode::<T>(&wire(frame)), Ok(expected));
}

#[track_caller]
fn refuses<T: FromReply + Debug>(frame: &str) -> String {
    decode::<T>(&wire(frame)).unwrap_err().to_string()
}

#[test]
fn integers_are_exact() {
    reads(":255", 255u8);
    reads(":-9223372036854775808", i64::MIN);
    reads("$20 18446744073709551615", u64::MAX);
    reads("(-170141183460469231731687303715884105728", i128::MIN);
    reads(",1e+17", 100_000_000_000_000_000i64);
    reads("$3 3.0", 3u32);
    reads(",-0", 0u32);
    reads("#t", 1i64);
    refuses::<u8>(":300");
    refuses::<u64>(":-1");
    refuses::<i64>("$20 18446744073709551615");
    for inexact in
        ["1.5", "1.00000000000000000001", "1e-400", "1.152921504606847e+18", "inf", "nan"]
    {
        refuses::<i64>(&format!(",{inexact}"));
        assert!(decode_bulk::<i64>(inexact.as_bytes()).is_err());
    }
    refuses::<i64>("$0 ");
}

#[test]
fn floats_are_exact() {
    reads(":9007199254740992", 2f64.powi(53));
    reads("$3 0.1", 0.1f64);
    reads(",0.1", 0.1f32);
    reads(",inf", f64::INFINITY);
    reads("$4 -inf", f64::NEG_INFINITY);
    reads("$20 12345678901234567000", 1.2345678901234567e19);
    for nan in [",nan", ",-nan", ",NAN", ",nan(ind)", "$4 -nan"] {
        assert!(decode::<f64>(&wire(nan)).unwrap().is_nan());
    }
    for inexact in [":9007199254740993", "$16 9007199254740993", ":9223372036854775807"] {
        refuses::<f64>(inexact);
    }
    refuses::<f64>("$5 1e999");
    refuses::<f64>("$6 1e-999");
    refuses::<f32>(":16777217");
    refuses::<f32>(",1e300");
}

#[test]
fn scalars_read_alike_in_both_protocols() {
    for (frame, text) in
        [(":-12", "-12"), (",1.5", "1.5"), ("#t", "1"), ("=6 txt:hi", "hi"), ("+OK", "OK")]
    {
        reads(frame, text.to_owned());
        reads(frame, text.as_bytes().to_vec());
    }
    for truth in [":1", "#t", "$1 1", "$4 True"] {
        reads(truth, true);
    }
    reads(":0", false);
    refuses::<bool>(":2");
}

#[test]
fn nil_is_only_none() {
    for nil in ["_", "$-1", "*-1"] {
        reads(nil, None::<Vec<String>>);
        reads(nil, ());
        assert_eq!(refuses::<Vec<String>>(nil), "expected an array, got nil");
        refuses::<Vec<u8>>(nil);
        refuses::<String>(nil);
        refuses::<bool>(nil);
        refuses::<HashMap<String, String>>(nil);
    }
    reads("*2 $0  _", vec![Some(String::new()), None]);
    reads("*0", Some(Vec::<String>::new()));
}

#[test]
fn pairs_read_in_all_three_forms() {
    let pairs = [("a".to_owned(), 1.5), ("b".to_owned(), 2.0)];
    for frame in ["%2 +a ,1.5 +b :2", "*4 +a $3 1.5 +b $1 2", "*2 *2 +a ,1.5 *2 +b ,2"] {
        reads(frame, pairs.to_vec());
        reads(frame, HashMap::from(pairs.clone()));
        reads(frame, BTreeMap::from(pairs.clone()));
        assert!(refuses::<Vec<(String, u8)>>(frame).starts_with("field \"a\": expected u8"));
    }
    reads("*2 +a :1", vec![("a".to_owned(), 1)]);
    reads("*0", Vec::<(String, f64)>::new());
    refuses::<Vec<(String, String)>>("*3 +a +b +c");
    refuses::<Vec<(String, String)>>("*1 *3 +a +b +c");
}

#[test]
fn collections_check_their_shape() {
    reads("*2 :1 :2", [1, 2]);
    reads("$2 hi", *b"hi");
    reads("*2 :1 :2", vec![1u8, 2]);
    reads("*2 :1 :2", VecDeque::from([1, 2]));
    reads("~2 :1 :2", HashSet::from([1, 2]));
    reads("~2 :1 :2", BTreeSet::from([1, 2]));
    assert_eq!(refuses::<(u8, u8, u8)>("*2 :1 :2"), "expected 3 elements, got 2");
    refuses::<[u8; 1]>("*2 :1 :2");
    refuses::<Vec<String>>("+one");
    refuses::<String>("*1 +one");
    refuses::<HashSet<u8>>("$2 12");
}

#[test]
fn errors_say_where_but_quote_no_value() {
    assert_eq!(
        refuses::<Vec<HashMap<String, u32>>>("*2 %0 %1 +age +secret"),
        "element 1: field \"age\": expected u32, got a status that does not convert exactly"
    );
    assert!(decode_bulk::<String>(b"ab\xff").unwrap_err().to_string().contains("UTF-8 at byte 2"));
    assert_eq!(size_of::<DecodeError>(), size_of::<usize>());
}

#[test]
fn text_is_checked_wherever_it_stands_in_a_list() {
    let list = |items: &[Vec<u8>]| {
        let bulk =
            |item: &Vec<u8>| [format!("${}\r\n", item.len()).as_bytes(), item, b"\r\n"].concat();
        [format!("*{}\r\n", items.len()).into_bytes(), items.iter().flat_map(bulk).collect()]
            .concat()
    };
    for (len, repeats) in [(1, 1), (3, 40), (41, 2), (42, 2), (1681, 1), (1682, 1), (3, 1000)] {
        let texts: Vec<String> = (0..len).map(|n| format!("é{n}✓").repeat(repeats)).collect();
        let items: Vec<Vec<u8>> = texts.iter().cloned().map(String::into_bytes).collect();
        let read: Vec<String> = decode(&list(&items)).unwrap();
        assert_eq!((read.capacity(), &read), (len, &texts));
        for place in [0, len / 2, len - 1] {
            let mut items = items.clone();
            items[place].pop();
            let error = decode::<Vec<String>>(&list(&items)).unwrap_err().to_string();
            assert!(error.starts_with(&format!("element {place}: ")), "{error}");
            assert_eq!(decode::<Vec<Box<str>>>(&list(&items)).unwrap_err().to_string(), error);
        }
    }
    let mixed = list(&[b"a".to_vec(), vec![0xff; 80], "né".repeat(40).into_bytes()]);
    assert_eq!(decode(&mixed), Ok(("a".to_owned(), vec![0xffu8; 80], "né".repeat(40))));
}

#[test]
fn a_server_error_is_delivered_whatever_its_bytes() {
    let text = Some(&b"ERR \xff"[..]);
    assert_eq!(decode::<()>(b"-ERR \xff\r\n").unwrap_err().server_error(), text);
    assert_eq!(decode::<Option<i64>>(b"!5\r\nERR \xff\r\n").unwrap_err().server_error(), text);
    assert_eq!(decode::<Vec<(u8, u8)>>(b"*1\r\n-ERR \xff\r\n").unwrap_err().server_error(), text);
}

#[test]
fn a_half_read_element_is_skipped() {
    decode_with(&wire("*4 *2 *1 :1 :2 %1 +k *1 :3 *1 :4 :5"), |reply| {
        let mut items = reply.items()?;
        items.next_reply()?.unwrap().items()?.next_reply()?;
        assert_eq!(items.next_raw()?, Some(&wire("%1 +k *1 :3")[..]));
        items.take::<String>().unwrap_err();
        assert_eq!((items.take::<u8>()?, items.len()), (5, 0));
        assert!(items.next_reply()?.is_none() && items.take::<()>().is_err());
        Ok(())
    })
    .unwrap();
}

#[test]
fn fields_name_the_one_that_failed() {
    let result = decode_with(&wire("*4 +skipped *1 :1 +age +old"), |reply| {
        reply.fields(
            |name, value| if name == "age" { value.decode::<u8>().map(drop) } else { Ok(()) },
        )
    });
    assert!(result.unwrap_err().to_string().starts_with("field \"age\""));
}
