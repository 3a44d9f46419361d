//! What a batch's commands came to.

use std::sync::Arc;

use respire_resp::{DecodeFn, decode_within};

use crate::answer::{Answer, decode_error};
use crate::link::{Frames, Link};
use crate::request::Request;
use crate::{Address, Error, Result};

pub(crate) enum Results {
    /// The usual case, left as it was read: one link answered everything, with no error.
    Whole(Box<Frames>, Arc<Link>),
    Each(Vec<Result<Answer>>),
}

impl Results {
    #[inline]
    pub(crate) fn decode<T>(
        &self,
        index: usize,
        request: &Request,
        decode: DecodeFn<T>,
    ) -> Result<T> {
        match self {
            Self::Whole(frames, link) => {
                let reply = frames.get(index).ok_or_else(missing)?;
                decode_within(reply.block, reply.range.clone(), decode)
                    .map_err(|cause| decode_error(request, cause, reply.as_slice(), Some(link)))
            }
            Self::Each(results) => results
                .get(index)
                .ok_or_else(missing)?
                .as_ref()
                .map_err(Error::clone)?
                .decode(request, decode),
        }
    }

    pub(crate) fn answer(&self, index: usize) -> Result<Answer> {
        match self {
            Self::Whole(frames, link) => Ok(Answer {
                bytes: frames.get(index).ok_or_else(missing)?.into_bytes(),
                link: Some(link.clone()),
            }),
            Self::Each(results) => results.get(index).ok_or_else(missing)?.clone(),
        }
    }

    pub(crate) fn errors(&self) -> impl Iterator<Item = &Error> {
        let results = match self {
            Self::Whole(..) => &[][..],
            Self::Each(results) => results,
        };
        results.iter().filter_map(|result| result.as_ref().err())
    }

    /// A server that answered.
    pub(super) fn server(&self) -> Option<&Address> {
        match self {
            Self::Whole(_, link) => Some(&link.address),
            Self::Each(results) => results
                .iter()
                .find_map(|result| Some(&result.as_ref().ok()?.link.as_ref()?.address)),
        }
    }
}

fn missing() -> Error {
    Error::usage("the batch has no result for this call")
}
