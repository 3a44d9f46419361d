//! Takes requests to the right nodes and brings back their answers, whatever goes wrong between.
//!
//! A healthy single call does not come here: see `call::flight`.

mod admit;
mod attempts;
mod carrier;
mod learn;
mod pipeline;
mod refusal;
mod retry;
mod transaction;

use std::sync::Arc;
use std::time::Instant;

pub(crate) use self::admit::Shape;
pub(crate) use self::attempts::Attempts;
pub(crate) use self::carrier::allow_multi;
pub(crate) use self::learn::Learned;
pub(crate) use self::retry::Fate;
use crate::answer::Answer;
use crate::link::{Link, Outcome};
use crate::request::{Options, Request};
use crate::{Client, Error, Result};

/// An attempt that the hot path made, and that did not end in a plain reply.
pub(crate) struct Tried {
    pub(crate) start: Instant,
    pub(crate) link: Arc<Link>,
    pub(crate) outcome: Outcome,
}

/// Gives one result for each request, or one error if the batch failed as a whole.
pub(crate) async fn batch(
    client: &Client,
    requests: &mut [&mut Request],
    shape: Shape,
    options: Options,
    tried: Option<Tried>,
) -> Result<Vec<Result<Answer>>> {
    let start = tried.as_ref().map_or_else(Instant::now, |tried| tried.start);
    let needs = admit::admit(client, requests, shape, options, start).await?;
    let attempts = Attempts::new(client.config(), start, needs.limit, needs.block);
    if shape == Shape::Transaction {
        return Box::pin(transaction::run(client, requests, options.idempotent, attempts)).await;
    }
    let run = pipeline::Run::new(client, requests, needs, options.idempotent, attempts);
    Ok(run.finish(tried.map(|tried| (tried.link, tried.outcome))).await)
}

pub(crate) async fn single(
    client: &Client,
    request: &mut Request,
    tried: Option<Tried>,
) -> Result<Answer> {
    let mut results =
        batch(client, &mut [request], Shape::Single, Options::default(), tried).await?;
    results.pop().unwrap_or_else(|| Err(Error::usage("the command was not sent")))
}
