//! Takes requests to the right nodes and brings back their answers, whatever goes wrong between.
//!
//! A healthy single call does not come here: see `call::flight`.

mod admit;
mod attempts;
mod carrier;
mod learn;
mod merge;
mod pipeline;
mod refusal;
mod retry;
mod spread;
mod transaction;

use std::sync::Arc;
use std::time::Instant;

pub(crate) use self::admit::Shape;
pub(crate) use self::attempts::Attempts;
pub(crate) use self::carrier::allow_multi;
pub(crate) use self::learn::Learned;
pub(crate) use self::retry::Fate;
use crate::answer::Answer;
use crate::client::Scope;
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
    let parts = match (&client.scope, &tried) {
        (Scope::Routed, None) => spread::cut_up(client, requests, shape, attempts.give_up).await?,
        _ => None,
    };
    if shape == Shape::Transaction {
        return Box::pin(transaction::run(client, requests, options.idempotent, attempts)).await;
    }
    let Some(mut parts) = parts else {
        let run = pipeline::Run::new(client, requests, needs, options, attempts);
        return Ok(run.finish(tried.map(|tried| (tried.link, tried.outcome))).await);
    };
    let mut requests: Vec<_> = parts.requests.iter_mut().collect();
    let run = pipeline::Run::new(client, &mut requests, needs, options, attempts);
    let results = Box::pin(run.finish(None)).await;
    Ok(parts.join(results))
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
