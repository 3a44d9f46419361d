use respire::Command;
use respire::resp::decode_bulk;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Why a [`Codec`] could not do its work.
pub type CodecError = Box<dyn std::error::Error + Send + Sync>;

/// Turns values into the bytes that Redis holds, and back, in place of JSON.
///
/// ```
/// use respire_cache::Cache;
/// use respire_cache::tiered::{Codec, CodecError};
///
/// struct Utf8;
///
/// impl Codec<String> for Utf8 {
///     fn encode(&self, page: &String) -> Result<Vec<u8>, CodecError> {
///         Ok(page.clone().into_bytes())
///     }
///
///     fn decode(&self, bytes: &[u8]) -> Result<String, CodecError> {
///         Ok(std::str::from_utf8(bytes)?.to_owned())
///     }
///
///     fn name(&self) -> Option<&str> {
///         Some("utf8")
///     }
/// }
///
/// fn pages(redis: &respire::Client) -> Cache<String> {
///     Cache::builder_with_codec(redis, "site:v1:page", Utf8).build()
/// }
/// ```
pub trait Codec<T>: Send + Sync + 'static {
    /// The bytes to store. If this fails, a loaded value is returned without being cached.
    fn encode(&self, value: &T) -> Result<Vec<u8>, CodecError>;

    /// The value that was stored. If this fails, the entry is a miss and is replaced.
    fn decode(&self, bytes: &[u8]) -> Result<T, CodecError>;

    /// A name for the format, which is stored with each value. An entry that was written under
    /// another name, or under none, is a miss.
    ///
    /// The default codec is called `json`, and a codec with that name shares its entries. Codecs
    /// without a name are kept apart from JSON, but not from each other, so name a codec before
    /// it replaces a nameless one.
    fn name(&self) -> Option<&str> {
        None
    }
}

/// A binary [`Codec`] for any serde type. It stores the names of fields, so a struct can change as
/// it can with JSON.
///
/// ```
/// use respire_cache::{Cache, tiered::MessagePack};
///
/// fn scores(redis: &respire::Client) -> Cache<Vec<f64>> {
///     Cache::builder_with_codec(redis, "game:v1:scores", MessagePack).build()
/// }
/// ```
#[cfg(feature = "msgpack")]
#[derive(Clone, Copy, Debug, Default)]
pub struct MessagePack;

#[cfg(feature = "msgpack")]
impl<T: Serialize + DeserializeOwned> Codec<T> for MessagePack {
    fn encode(&self, value: &T) -> Result<Vec<u8>, CodecError> {
        Ok(rmp_serde::to_vec_named(value)?)
    }

    fn decode(&self, bytes: &[u8]) -> Result<T, CodecError> {
        let mut reader = rmp_serde::Deserializer::from_read_ref(bytes);
        // As for JSON. Deeper nesting could overflow the stack.
        reader.set_max_depth(128);
        Ok(T::deserialize(&mut reader)?)
    }

    fn name(&self) -> Option<&str> {
        Some("msgpack")
    }
}

pub(super) const JSON: &str = "json";

pub(super) struct Json;

impl<T: Serialize + DeserializeOwned> Codec<T> for Json {
    fn encode(&self, value: &T) -> Result<Vec<u8>, CodecError> {
        // `serde_json` alone would write a NaN or an infinity as `null`.
        let written = Command::new(respire::Json(value));
        match written.failure() {
            Some(cause) => Err(cause.into()),
            None => Ok(written.get(0).unwrap_or_default().to_vec()),
        }
    }

    fn decode(&self, bytes: &[u8]) -> Result<T, CodecError> {
        Ok(decode_bulk::<respire::Json<T>>(bytes)?.0)
    }

    fn name(&self) -> Option<&str> {
        Some(JSON)
    }
}
