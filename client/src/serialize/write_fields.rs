//! A struct or a map, as field names and their texts.

use respire_resp::Command;
use serde::Deserialize;
use serde::ser::{Error, Impossible, Serialize, SerializeMap, SerializeStruct, Serializer};

use super::error::WriteError;
use super::reader::{Reader, reader_of};
use super::write_text::{self, no_sequences_or_variants, other_shapes};

/// The fields that a value has no text for.
#[derive(Default)]
pub(super) struct Absent {
    pub(super) names: Command,
    /// There may be more: serde does not report the fields that a flattened struct skips.
    pub(super) incomplete: bool,
}

/// Appends each name and then its text, or fails the command.
pub(super) fn write<'de, T>(command: &mut Command, value: &T) -> Absent
where
    T: Serialize + Deserialize<'de>,
{
    let (absent, key) = (Absent::default(), Command::empty());
    let mut record = Record { command, absent, key, reader_of: reader_of::<T> };
    if let Err(error) = value.serialize(&mut record) {
        record.command.fail(error.to_string());
    }
    record.absent
}

struct Record<'a> {
    command: &'a mut Command,
    absent: Absent,
    /// The name of a map's entry, until its value comes.
    key: Command,
    reader_of: fn(&[u8], &Command) -> Reader,
}

impl Record<'_> {
    fn field<T: Serialize + ?Sized>(&mut self, name: &[u8], value: &T) -> Result<(), WriteError> {
        let reader = |written: &Command| (self.reader_of)(name, written);
        let written =
            write_text::write(self.command, Some(name), value, &reader).map_err(|error| {
                WriteError::custom(format_args!(
                    "field {:?}: {error}",
                    String::from_utf8_lossy(name)
                ))
            })?;
        if !written {
            self.absent.names.push(name);
        }
        Ok(())
    }
}

impl Serializer for &mut Record<'_> {
    type Ok = ();
    type Error = WriteError;
    type SerializeMap = Self;
    type SerializeStruct = Self;

    no_sequences_or_variants!();

    other_shapes! {
        serialize_i8(i8) -> Ok serialize_i16(i16) -> Ok serialize_i32(i32) -> Ok
        serialize_u8(u8) -> Ok serialize_u16(u16) -> Ok serialize_u32(u32) -> Ok
        serialize_i64(i64) -> Ok serialize_u64(u64) -> Ok serialize_bool(bool) -> Ok
        serialize_f32(f32) -> Ok serialize_f64(f64) -> Ok serialize_char(char) -> Ok
        serialize_str(&str) -> Ok serialize_bytes(&[u8]) -> Ok serialize_none() -> Ok
        serialize_unit_variant(&'static str, u32, &'static str) -> Ok
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<(), WriteError> {
        value.serialize(self)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(
        self,
        _: &'static str,
        value: &T,
    ) -> Result<(), WriteError> {
        value.serialize(self)
    }

    fn serialize_map(self, len: Option<usize>) -> Result<Self, WriteError> {
        // A struct with flattened fields comes as a map of unknown length.
        self.absent.incomplete = len.is_none();
        Ok(self)
    }

    fn serialize_struct(self, _: &'static str, _: usize) -> Result<Self, WriteError> {
        Ok(self)
    }
}

impl SerializeStruct for &mut Record<'_> {
    type Ok = ();
    type Error = WriteError;

    fn serialize_field<T: Serialize + ?Sized>(
        &mut self,
        name: &'static str,
        value: &T,
    ) -> Result<(), WriteError> {
        self.field(name.as_bytes(), value)
    }

    fn skip_field(&mut self, name: &'static str) -> Result<(), WriteError> {
        self.absent.names.arg(name);
        Ok(())
    }

    fn end(self) -> Result<(), WriteError> {
        Ok(())
    }
}

impl SerializeMap for &mut Record<'_> {
    type Ok = ();
    type Error = WriteError;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<(), WriteError> {
        write_text::write(&mut self.key, None, key, &|_| Reader::Typed).map(drop)
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), WriteError> {
        let key = std::mem::take(&mut self.key);
        self.field(key.get(0).ok_or_else(|| WriteError::custom("a map's key is `None`"))?, value)
    }

    fn end(self) -> Result<(), WriteError> {
        Ok(())
    }
}
