//! Every typed decoder, on replies that start out as a server's and are then mutated.
//!
//! The input is a byte that picks a decoder, and a frame. For the last choice it is instead all
//! that a subscribed connection receives.

mod census;
mod decoders;
mod subscriber;

use std::hint::black_box;
use std::sync::LazyLock;

use respire::resp::decode_with;

use self::decoders::Decoder;
use crate::frames::{self, PROTOCOLS};

static DECODERS: LazyLock<Vec<Decoder>> = LazyLock::new(decoders::all);

/// Panics if a decoder is not listed, or refuses its own sample.
pub fn seeds() -> Vec<Vec<u8>> {
    census::assert_complete(DECODERS.iter().map(|decoder| decoder.name));
    let choice = |index| vec![u8::try_from(index).unwrap()];
    let mut seeds = vec![[choice(DECODERS.len()), subscriber::sample()].concat()];
    for (index, Decoder { name, samples, read }) in DECODERS.iter().enumerate() {
        for protocol in PROTOCOLS {
            for frame in frames::plain(&frames::from_json(samples, protocol)) {
                if let Err(error) = decode_with(&frame, read) {
                    panic!("{name} refuses its sample under {protocol:?}: {error}");
                }
                seeds.push([&choice(index), &frame[..]].concat());
            }
        }
    }
    seeds
}

pub fn check(input: &[u8]) {
    let [choice, input @ ..] = input else { return };
    let Some(Decoder { name, read, .. }) =
        DECODERS.get(usize::from(*choice) % (DECODERS.len() + 1))
    else {
        subscriber::listen(input);
        return;
    };
    let Some(frame) = frames::plain(input).find(|frame| frame[0] != b'>') else { return };
    // However much of a value a decoder reads, the next one must start in the right place.
    let pair = [b"*2\r\n", &frame[..], b"+next\r\n"].concat().into();
    let next = decode_with(&pair, |pair| {
        let mut items = pair.items()?;
        if let Err(error) = read(items.next_reply()?.unwrap()) {
            black_box(error.to_string());
        }
        items.take::<String>()
    });
    assert_eq!(next.as_deref(), Ok("next"), "after {name}");
}
