//! A whole reply as JSON. The call's own reply type says which strings are the stored values, so
//! a key or a field name beside them is never taken for JSON.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::{BuildHasher, Hash};

use respire_resp::{DecodeError, FromReply, Reply, Token, Value};
use serde::de::DeserializeOwned;

use super::Json;
use crate::Call;

impl<'a, T, O> Call<'a, T, O> {
    /// Reads each stored value in the reply as JSON. `U` is the call's reply type with your own
    /// type in place of the value's `String`.
    ///
    /// ```no_run
    /// # #[derive(serde::Deserialize)] struct Post {}
    /// # async fn example(redis: respire::Client) -> respire::Result<()> {
    /// # let wait = std::time::Duration::MAX;
    /// let post: Option<Post> = redis.get("post:1").json().await?;
    /// let posts: Vec<Option<Post>> = redis.mget(["post:1", "post:2"]).json().await?;
    /// let next: Option<(String, Post)> = redis.blpop(["drafts"], wait).json().await?;
    /// # Ok(()) }
    /// ```
    ///
    /// Nil is `None`. So is a stored `null`, unless your type can hold it: as
    /// `Option<Option<Post>>` it is `Some(None)`.
    pub fn json<U>(self) -> Call<'a, U, O>
    where
        T: JsonReply<U>,
    {
        self.decode_with(|reply| reply.decode().map(T::unwrap))
    }
}

/// A reply type that [`Call::json`] can turn into `U`.
#[diagnostic::on_unimplemented(
    message = "a reply of `{Self}` cannot be read as JSON into `{U}`",
    note = "keep the reply's shape, and put your own `Deserialize` type in place of `String`: \
            `Option<Post>` for `get`, `Vec<Post>` for `lrange`",
    note = "for any other shape, use `decode` with `Json<Post>` where the value is"
)]
pub trait JsonReply<U> {
    /// `U`, with [`Json`] around each value.
    #[doc(hidden)]
    type Wrapped: FromReply;

    #[doc(hidden)]
    fn unwrap(wrapped: Self::Wrapped) -> U;
}

impl<U: DeserializeOwned> JsonReply<U> for String {
    type Wrapped = Json<U>;

    fn unwrap(json: Json<U>) -> U {
        json.0
    }
}

/// The reply of a raw command or a script is one document.
impl<U: DeserializeOwned> JsonReply<U> for Value {
    type Wrapped = wrappers::Document<U>;

    fn unwrap(document: Self::Wrapped) -> U {
        document.0
    }
}

impl<T: JsonReply<U>, U> JsonReply<Option<U>> for Option<T> {
    type Wrapped = wrappers::Nullable<T::Wrapped>;

    fn unwrap(value: Self::Wrapped) -> Option<U> {
        value.0.map(T::unwrap)
    }
}

impl<T: JsonReply<U>, U> JsonReply<Vec<U>> for Vec<T> {
    type Wrapped = Vec<T::Wrapped>;

    fn unwrap(items: Self::Wrapped) -> Vec<U> {
        items.into_iter().map(T::unwrap).collect()
    }
}

impl<U: DeserializeOwned> JsonReply<Vec<U>> for HashSet<String> {
    type Wrapped = Vec<Json<U>>;

    fn unwrap(members: Self::Wrapped) -> Vec<U> {
        Vec::<String>::unwrap(members)
    }
}

impl<U, S> JsonReply<HashSet<U, S>> for HashSet<String>
where
    U: DeserializeOwned + Eq + Hash,
    S: BuildHasher + Default,
{
    type Wrapped = Vec<Json<U>>;

    fn unwrap(members: Self::Wrapped) -> HashSet<U, S> {
        members.into_iter().map(String::unwrap).collect()
    }
}

impl<K, U, S> JsonReply<HashMap<K, U, S>> for HashMap<String, String>
where
    K: FromReply + Eq + Hash,
    U: DeserializeOwned,
    S: BuildHasher + Default,
{
    type Wrapped = Vec<(K, Json<U>)>;

    fn unwrap(pairs: Self::Wrapped) -> HashMap<K, U, S> {
        pairs.into_iter().map(<(String, String)>::unwrap).collect()
    }
}

impl<K: FromReply + Ord, U: DeserializeOwned> JsonReply<BTreeMap<K, U>>
    for HashMap<String, String>
{
    type Wrapped = Vec<(K, Json<U>)>;

    fn unwrap(pairs: Self::Wrapped) -> BTreeMap<K, U> {
        pairs.into_iter().map(<(String, String)>::unwrap).collect()
    }
}

/// A key or a field name, and what it held.
impl<K: FromReply, T: JsonReply<U>, U> JsonReply<(K, U)> for (String, T) {
    type Wrapped = (K, T::Wrapped);

    fn unwrap((key, value): Self::Wrapped) -> (K, U) {
        (key, T::unwrap(value))
    }
}

/// A member and its score.
impl<U: DeserializeOwned> JsonReply<(U, f64)> for (String, f64) {
    type Wrapped = (Json<U>, f64);

    fn unwrap((member, score): Self::Wrapped) -> (U, f64) {
        (member.0, score)
    }
}

/// A key, a member and its score.
impl<K: FromReply, U: DeserializeOwned> JsonReply<(K, U, f64)> for (String, String, f64) {
    type Wrapped = (K, Json<U>, f64);

    fn unwrap((key, member, score): Self::Wrapped) -> (K, U, f64) {
        (key, member.0, score)
    }
}

/// Public because `Wrapped` names them, and out of sight because nobody else needs to.
mod wrappers {
    #[derive(Debug)]
    pub struct Nullable<T>(pub(super) Option<T>);

    #[derive(Debug)]
    pub struct Document<T>(pub(super) T);
}

impl<T: FromReply> FromReply for wrappers::Nullable<T> {
    fn from_reply(reply: Reply<'_, '_>) -> Result<Self, DecodeError> {
        let null = matches!(reply.token(), Token::Bulk(text) if text.trim_ascii() == b"null");
        reply.decode().or_else(|error| if null { Ok(None) } else { Err(error) }).map(Self)
    }
}

impl<T: DeserializeOwned> FromReply for wrappers::Document<T> {
    fn from_reply(reply: Reply<'_, '_>) -> Result<Self, DecodeError> {
        if reply.is_null() {
            return serde_json::from_slice(b"null").map(Self).map_err(|_| reply.mismatch("JSON"));
        }
        reply.decode().map(|Json(value)| Self(value))
    }
}
