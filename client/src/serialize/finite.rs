//! JSON has no NaN or infinity. `serde_json` writes `null` for them, which would lose the value.

use serde::ser::{self, Error as _, Serialize, Serializer};
use serde_json::{Error, Result};

/// Writes JSON, unless the value holds a float that JSON lacks.
pub(super) fn to_json<T: Serialize + ?Sized>(value: &T) -> Result<Vec<u8>> {
    let text = serde_json::to_string(value)?;
    if text.contains("null") {
        value.serialize(Check)?;
    }
    Ok(text.into_bytes())
}

/// Visits every part of a value, and writes nothing.
struct Check;

macro_rules! accept {
    ($($method:ident($($type:ty),*))*) => {$(
        fn $method(self, $(_: $type),*) -> Result<()> {
            Ok(())
        }
    )*};
}

macro_rules! enter {
    ($($method:ident($($type:ty),*))*) => {$(
        fn $method(self, $(_: $type),*) -> Result<Self> {
            Ok(self)
        }
    )*};
}

macro_rules! look_inside {
    ($receiver:ty: $($method:ident($($type:ty),*))*) => {$(
        fn $method<T: Serialize + ?Sized>(self: $receiver, $(_: $type,)* value: &T) -> Result<()> {
            value.serialize(Check)
        }
    )*};
}

macro_rules! compounds {
    ($($trait:ident { $($methods:tt)* })*) => {$(
        impl ser::$trait for Check {
            type Ok = ();
            type Error = Error;

            look_inside!(&mut Self: $($methods)*);
            accept!(end());
        }
    )*};
}

compounds! {
    SerializeSeq { serialize_element() }
    SerializeTuple { serialize_element() }
    SerializeTupleStruct { serialize_field() }
    SerializeTupleVariant { serialize_field() }
    SerializeMap { serialize_key() serialize_value() }
    SerializeStruct { serialize_field(&'static str) }
    SerializeStructVariant { serialize_field(&'static str) }
}

impl Serializer for Check {
    type Ok = ();
    type Error = Error;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    fn serialize_f64(self, value: f64) -> Result<()> {
        if value.is_finite() { Ok(()) } else { Err(Error::custom("JSON has no NaN or infinity")) }
    }

    fn serialize_f32(self, value: f32) -> Result<()> {
        self.serialize_f64(value.into())
    }

    accept! {
        serialize_i8(i8) serialize_i16(i16) serialize_i32(i32) serialize_i64(i64)
        serialize_u8(u8) serialize_u16(u16) serialize_u32(u32) serialize_u64(u64)
        serialize_i128(i128) serialize_u128(u128) serialize_bool(bool) serialize_char(char)
        serialize_str(&str) serialize_bytes(&[u8]) serialize_none() serialize_unit()
        serialize_unit_struct(&'static str) serialize_unit_variant(&'static str, u32, &'static str)
    }

    look_inside! { Self:
        serialize_some()
        serialize_newtype_struct(&'static str)
        serialize_newtype_variant(&'static str, u32, &'static str)
    }

    enter! {
        serialize_seq(Option<usize>)
        serialize_tuple(usize)
        serialize_tuple_struct(&'static str, usize)
        serialize_tuple_variant(&'static str, u32, &'static str, usize)
        serialize_map(Option<usize>)
        serialize_struct(&'static str, usize)
        serialize_struct_variant(&'static str, u32, &'static str, usize)
    }
}
