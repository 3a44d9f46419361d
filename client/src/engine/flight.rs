//! A call's or a batch's way through the three steps.

use std::future::poll_fn;
use std::mem;
use std::sync::Arc;
use std::task::{Context, Poll, Waker, ready};

use bytes::Bytes;
use futures_util::future::BoxFuture;
use tokio::time::Instant;
use tracing::Instrument;

use super::answer::Answer;
use super::begin::{self, Needs, begin};
use super::finish::{self, Ending, finish};
use super::observe::Observation;
use super::request::{Job, Request, Shape};
use super::{Attempts, Results, Sender, learn, retry, submit};
use crate::net::link::{Link, Outcome, Ticket, Times};
use crate::{Error, Result};

/// What holds the requests of a job: one request, or a collection of calls.
pub(crate) trait Body: Send {
    fn requests(&mut self) -> RequestList<'_>;
    /// How many requests were last listed.
    fn count(&self) -> usize;
    /// Leaves an empty body in place of this one.
    fn take(&mut self) -> Self;
}

pub(crate) enum RequestList<'r> {
    One([&'r mut Request; 1]),
    Many(Vec<&'r mut Request>),
}

impl<'r> RequestList<'r> {
    #[inline(always)]
    fn get(&mut self) -> &mut [&'r mut Request] {
        match self {
            Self::One(one) => one,
            Self::Many(many) => many,
        }
    }
}

impl Body for Request {
    #[inline(always)]
    fn requests(&mut self) -> RequestList<'_> {
        RequestList::One([self])
    }

    #[inline]
    fn count(&self) -> usize {
        1
    }

    fn take(&mut self) -> Self {
        mem::take(self)
    }
}

pub(crate) enum Flight<'a, B> {
    Unsent,
    /// The healthy case: it went straight onto a link, with no allocation.
    Sent(Ticket, Observation),
    /// Anything else: no link, no room, a link from the pool, several nodes or a second attempt.
    Retrying(BoxFuture<'a, (B, Result<Results>)>),
    /// With the link that answered a call.
    Done(Option<Arc<Link>>),
}

/// How far a job had come when it left the inline path.
enum Progress {
    /// The server must first be asked about one of its commands.
    New,
    Begun(Result<Needs>, Observation),
    Tried(Observation, Arc<Link>, Outcome, Times),
}

impl<'a, B: Body + 'a> Flight<'a, B> {
    #[inline(always)]
    pub(crate) fn poll(
        &mut self,
        sender: &Sender,
        body: &mut B,
        job: Job,
        cx: &mut Context<'_>,
    ) -> Poll<Result<Results>> {
        loop {
            let progress = match self {
                Self::Unsent => {
                    let started = match body.requests() {
                        RequestList::One(mut one) => start(sender, &mut one, job, cx.waker()),
                        RequestList::Many(many) => start_batch(sender, many, job, cx.waker()),
                    };
                    match started {
                        Ok((ticket, observation)) => {
                            *self = Self::Sent(ticket, observation);
                            return Poll::Pending;
                        }
                        Err(progress) => progress,
                    }
                }
                Self::Sent(ticket, observation) if !ticket.is_spent() => {
                    let (outcome, times) = ready!(ticket.poll(cx));
                    let (link, observation) = (ticket.link(), mem::take(observation));
                    match Results::if_clean(outcome, job.shape, body.count(), link) {
                        Ok(results) => {
                            if job.shape == Shape::Transaction {
                                sender.scope.lease().inspect(|lease| lease.committed());
                            }
                            if finish::is_needed(&sender.core, &observation) {
                                let server = Some(&link.address);
                                let ending = Ending { results: Ok(&results), server, times };
                                let mut list = body.requests();
                                finish(&sender.core, list.get(), job.shape, observation, ending);
                            }
                            return Poll::Ready(Ok(results));
                        }
                        Err(outcome) => Progress::Tried(observation, link.clone(), outcome, times),
                    }
                }
                Self::Retrying(future) => {
                    let results;
                    (*body, results) = ready!(future.as_mut().poll(cx));
                    *self = Self::Done(None);
                    return Poll::Ready(results);
                }
                Self::Sent(..) | Self::Done(_) => {
                    return Poll::Ready(Err(Error::usage("polled again after it had finished")));
                }
            };
            self.hand_over(sender, body, job, progress);
        }
    }

    #[cold]
    fn hand_over(&mut self, sender: &Sender, body: &mut B, job: Job, progress: Progress) {
        let (sender, mut body) = (sender.clone(), body.take());
        *self = Self::Retrying(Box::pin(async move {
            let results = complete(&sender, body.requests().get(), job, progress).await;
            (body, results)
        }));
    }
}

impl Flight<'static, Request> {
    /// Resolves to a call's reply, which is not an error. None of this depends on the reply type.
    pub(crate) fn poll_reply(
        &mut self,
        sender: &Sender,
        request: &mut Request,
        cx: &mut Context<'_>,
    ) -> Poll<Result<Bytes>> {
        Poll::Ready(Ok(match ready!(self.poll(sender, request, Job::SINGLE, cx))? {
            Results::One(reply) => reply,
            results => {
                let answer = results.answer(0)?;
                *self = Self::Done(answer.link);
                answer.bytes
            }
        }))
    }

    /// The link that the reply came over.
    pub(crate) fn link(&self) -> Option<&Arc<Link>> {
        match self {
            Self::Sent(ticket, _) => Some(ticket.link()),
            Self::Done(link) => link.as_ref(),
            Self::Unsent | Self::Retrying(_) => None,
        }
    }
}

/// Begins a job and submits it, if that needs no waiting.
#[inline(always)]
fn start(
    sender: &Sender,
    requests: &mut [&mut Request],
    job: Job,
    waker: &Waker,
) -> Result<(Ticket, Observation), Progress> {
    if !requests.iter_mut().all(|request| request.resolve()) {
        return Err(Progress::New);
    }
    let (needs, observation) = begin(sender, requests, job);
    if let Ok(Needs { plain: true, timeout, .. }) = needs
        && let Some(ticket) = submit::try_submit(sender, requests, job, timeout, waker)
    {
        return Ok((ticket, observation));
    }
    Err(Progress::Begun(needs, observation))
}

/// Keeps `start` out of the code that is generated for each type of batch.
#[inline(never)]
fn start_batch(
    sender: &Sender,
    mut requests: Vec<&mut Request>,
    job: Job,
    waker: &Waker,
) -> Result<(Ticket, Observation), Progress> {
    start(sender, &mut requests, job, waker)
}

/// Takes the steps that are left. Gives a result for each request, or the error of the whole job.
///
/// The signature says `Send` so that the compiler proves it once, and not in each generic caller.
#[expect(clippy::manual_async_fn)]
fn complete(
    sender: &Sender,
    requests: &mut [&mut Request],
    job: Job,
    progress: Progress,
) -> impl Future<Output = Result<Results>> + Send {
    async move {
        let _in_loop = sender.scope.lease().map(|lease| lease.jobs_in_loop.clone());
        let (mut times, mut first) = (Times { queued: Instant::now(), written: None }, None);
        let (needs, observation) = match progress {
            Progress::New => match Box::pin(learn::all(sender, requests, job)).await {
                Ok(()) => begin(sender, requests, job),
                Err(error) => (Err(error), Observation::begin(&sender.core, requests, job.shape)),
            },
            Progress::Begun(needs, observation) => (needs, observation),
            Progress::Tried(observation, link, outcome, tried) => {
                (times, first) = (tried, Some((link, outcome)));
                (begin::check(&sender.scope, requests, job), observation)
            }
        };
        let results = async {
            let needs = needs?;
            let mut attempts = Attempts::for_job(&sender.core.config, times.queued, needs);
            let results = retry::run(sender, requests, job, needs, &mut attempts, first).await;
            times.written = attempts.written().or(times.written);
            results
        };
        let results = results.instrument(observation.span()).await;
        let server = results.as_ref().ok().and_then(Results::server);
        let ending = Ending { results: results.as_ref(), server, times };
        finish(&sender.core, requests, job.shape, observation, ending);
        match &sender.prefix {
            Some(prefix) => results.map(|results| results.without_prefix(prefix, requests)),
            None => results,
        }
    }
}

/// Sends one request, as awaiting a call does.
pub(crate) async fn call(sender: &Sender, mut request: Request) -> Result<Answer> {
    let mut flight = Flight::Unsent;
    let bytes = poll_fn(|cx| flight.poll_reply(sender, &mut request, cx)).await?;
    Ok(Answer { bytes, link: flight.link().cloned() })
}

/// Sends a question of the client's own. Spans and metrics show it, but hooks and the key prefix
/// are for the user's commands.
pub(super) fn ask_server(sender: &Sender, mut own: Request) -> BoxFuture<'_, Result<Results>> {
    Box::pin(async move {
        let (requests, job) = (&mut [&mut own], Job::SINGLE);
        let scope = &sender.scope;
        let needs = scope.check_open().and_then(|()| begin::check(scope, requests, job));
        let observation = Observation::begin(&sender.core, requests, job.shape);
        complete(sender, requests, job, Progress::Begun(needs, observation)).await
    })
}

/// Gets a new lease its connection, and sends `watch` on it if there is one.
pub(crate) async fn open_lease(sender: &Sender, watch: Option<Request>) -> Result<()> {
    let job = Job { shape: Shape::OpenLease, ..Job::SINGLE };
    let results = match watch {
        Some(mut watch) => complete(sender, &mut [&mut watch], job, Progress::New).await,
        None => {
            let (requests, needs) = (&mut [&mut Request::connection_only()], Needs::of(job));
            let mut attempts = Attempts::new(&sender.core.config, Instant::now());
            retry::run(sender, requests, job, needs, &mut attempts, None).await
        }
    };
    results?.answer(0).map(drop)
}

/// Begins and finishes a request that `send` submits over a connection of a special kind: one that
/// is tracked, subscribed or monitoring. `send` also gives the link that answered, if there is one.
pub(crate) async fn send_with<T, F>(
    sender: &Sender,
    mut request: Request,
    send: impl FnOnce(Request) -> F,
) -> Result<T>
where
    F: Future<Output = Result<(T, Option<Arc<Link>>)>>,
{
    let now = Instant::now();
    let (needs, observation) = begin(sender, &mut [&mut request], Job::SINGLE);
    let sent = match needs {
        Ok(_) => send(request.clone()).instrument(observation.span()).await,
        Err(error) => Err(error),
    };
    let replied = Results::One(Bytes::new());
    let ending = Ending {
        results: sent.as_ref().map(|_| &replied),
        server: sent.as_ref().ok().and_then(|(_, link)| Some(&link.as_ref()?.address)),
        times: Times { queued: now, written: Some(now) },
    };
    finish(&sender.core, &[&mut request], Shape::Single, observation, ending);
    sent.map(|(value, _)| value)
}
