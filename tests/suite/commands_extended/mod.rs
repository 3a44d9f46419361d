//! Scripts, streams, publishing and the specialised types.

/// Awaits a call and compares its result.
macro_rules! gives {
    ($call:expr, $expected:expr) => {
        assert_eq!($call.await.unwrap(), $expected)
    };
}

/// Awaits a call and compares the kind of its error.
macro_rules! fails {
    ($call:expr, $kind:ident) => {
        assert_eq!($call.await.unwrap_err().kind(), respire::ErrorKind::$kind)
    };
}

mod arrays;
mod bitmaps;
mod geo;
mod groups;
mod publishing;
mod scripts;
mod streams;
mod vectors;

use respire_tests::Release;

const V7: &[Release] = &[Release::redis(7, 0), Release::valkey(7, 2)];
const NONE: [&str; 0] = [];

fn owned<T>((name, value): (&str, T)) -> (String, T) {
    (name.to_owned(), value)
}
