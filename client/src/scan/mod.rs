//! SCAN, HSCAN, SSCAN and ZSCAN as streams.

mod custody;
mod pages;

use std::fmt;
use std::marker::PhantomData;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::Bytes;
use futures_core::Stream;
use futures_util::StreamExt;
use futures_util::future::BoxFuture;
use respire_resp::{Arg, Command, DecodeFn, FromReply};

use self::pages::{Page, Pages};
use crate::answer::Answer;
use crate::deadline::FOREVER;
use crate::request::Request;
use crate::spec::{Since, Spec};
use crate::{Client, Result};

const SCAN: Spec = Spec::read("SCAN").cursor();
const HSCAN: Spec = Spec::read("HSCAN").key().cursor();
const SSCAN: Spec = Spec::read("SSCAN").key().cursor();
const ZSCAN: Spec = Spec::read("ZSCAN").key().cursor();

pub(crate) const SPECS: &[Spec] = &[SCAN, HSCAN, SSCAN, ZSCAN];

/// The server's own default of 10 makes a round trip of every few keys.
const COUNT: u64 = 500;

/// A stream of the keys of a database, or of the members of one key.
///
/// Everything that is there from start to end is seen at least once, and may be seen more often:
/// if the server restarts or fails over, the scan starts again there. An item that does not decode
/// is an error item, and the scan goes on. Any other error is the last item; one of the kind
/// [`Interrupted`](crate::ErrorKind::Interrupted) says that some items may have been missed.
///
/// A scan reads from primaries. `O` says which options it has.
///
/// # Cancellation
///
/// Cancelling [`next`](Self::next) loses no item.
#[must_use = "a scan does nothing until it is read"]
pub struct Scan<T, O = ()> {
    walk: Walk,
    decode: DecodeFn<T>,
    options: PhantomData<fn() -> O>,
}

/// Marks a [`Scan`] of keys.
#[derive(Debug)]
pub enum ScanKeys {}

/// Marks a [`Scan`] of a hash's fields.
#[derive(Debug)]
pub enum ScanFields {}

/// Marks a [`Scan`] of a sorted set's members.
#[derive(Debug)]
pub enum ScanScores {}

/// The part of a scan that does not depend on the type of its items.
struct Walk {
    /// Away while a page is being fetched, and gone after the last.
    pages: Option<Pages>,
    fetching: Option<BoxFuture<'static, (Pages, Option<Result<Page>>)>>,
    elements: std::vec::IntoIter<Bytes>,
    answer: Answer,
    pairs: bool,
}

impl Client {
    /// Walks the keys, over every primary of a cluster. [`SCAN`](https://redis.io/commands/scan),
    /// Redis 2.8.
    ///
    /// ```no_run
    /// # async fn example(redis: respire::Client) -> respire::Result<()> {
    /// let mut keys = redis.scan().matching("views:*");
    /// while let Some(key) = keys.next().await {
    ///     redis.del([key?]).await?;
    /// }
    /// # Ok(()) }
    /// ```
    #[inline]
    pub fn scan(&self) -> Scan<String, ScanKeys> {
        Scan::new(self, &SCAN, |c| c, false)
    }

    /// Walks a hash's fields and values. [`HSCAN`](https://redis.io/commands/hscan), Redis 2.8.
    pub fn hscan(&self, key: impl Arg) -> Scan<(String, String), ScanFields> {
        Scan::new(self, &HSCAN, |c| c.arg(key), true)
    }

    /// Walks a set's members. [`SSCAN`](https://redis.io/commands/sscan), Redis 2.8.
    pub fn sscan(&self, key: impl Arg) -> Scan<String> {
        Scan::new(self, &SSCAN, |c| c.arg(key), false)
    }

    /// Walks a sorted set's members and scores. [`ZSCAN`](https://redis.io/commands/zscan),
    /// Redis 2.8.
    pub fn zscan(&self, key: impl Arg) -> Scan<(String, f64), ScanScores> {
        Scan::new(self, &ZSCAN, |c| c.arg(key), true)
    }
}

impl<T: FromReply, O> Scan<T, O> {
    fn new(
        client: &Client,
        spec: &'static Spec,
        key: impl FnOnce(&mut Command) -> &mut Command,
        pairs: bool,
    ) -> Self {
        let mut command = spec.command();
        let cursor_at = key(&mut command).len();
        // Of an option that is given twice, servers take the last.
        command.arg(0).arg("COUNT").arg(COUNT);
        let pages = Some(Pages::new(client, Request::new(spec, command), cursor_at));
        let walk = Walk {
            pages,
            fetching: None,
            elements: Vec::new().into_iter(),
            answer: Answer::foregone(b""),
            pairs,
        };
        Self { walk, decode: T::from_reply, options: PhantomData }
    }
}

impl<T, O> Scan<T, O> {
    /// Only names that match a glob `pattern`. For a user's text, use [`prefixed`](Self::prefixed).
    pub fn matching(self, pattern: impl Arg) -> Self {
        self.with(|request| request.command.arg("MATCH").arg(pattern))
    }

    /// Only names that start with `prefix`, in which no character is special.
    pub fn prefixed(self, prefix: impl AsRef<[u8]>) -> Self {
        let mut pattern = Vec::new();
        for byte in prefix.as_ref() {
            pattern.extend(b"\\*?[]".contains(byte).then_some(b'\\'));
            pattern.push(*byte);
        }
        pattern.push(b'*');
        self.matching(pattern)
    }

    /// About how many entries the server looks at for each page; 500 unless set.
    pub fn page_size(self, count: u64) -> Self {
        self.with(|request| request.command.arg("COUNT").arg(count.max(1)))
    }

    /// A hard limit on the fetching of each page.
    pub fn timeout(self, timeout: Duration) -> Self {
        self.with(|request| {
            request.options.timeout = Some(timeout.min(FOREVER));
            &mut request.command
        })
    }

    /// Asks for each item as another type.
    pub fn decode<U: FromReply>(self) -> Scan<U, O> {
        Scan { walk: self.walk, decode: U::from_reply, options: PhantomData }
    }

    /// The next item, or `None` at the end.
    #[expect(clippy::should_implement_trait, reason = "it is a stream, read without an import")]
    pub fn next(&mut self) -> impl Future<Output = Option<Result<T>>> + Unpin {
        StreamExt::next(self)
    }

    fn with(mut self, change: impl FnOnce(&mut Request) -> &mut Command) -> Self {
        if let Some(pages) = &mut self.walk.pages {
            change(&mut pages.request);
        }
        self
    }

    fn names_only(self, option: &'static str, since: Since) -> Scan<String> {
        let Self { mut walk, .. } = self.with(|request| {
            request.needs = since;
            request.command.arg(option)
        });
        walk.pairs = false;
        Scan { walk, decode: String::from_reply, options: PhantomData }
    }
}

impl<T> Scan<T, ScanKeys> {
    /// Only keys of one type, by the name that TYPE gives it, such as `"hash"`.
    pub fn of_type(self, name: impl Arg) -> Self {
        self.with(|request| request.command.arg("TYPE").arg(name))
    }
}

impl<T> Scan<T, ScanFields> {
    /// The fields without their values. Redis 7.4, Valkey 8.0.
    pub fn no_values(self) -> Scan<String> {
        self.names_only("NOVALUES", Since::redis(7, 4).and_valkey(8, 0))
    }
}

impl<T> Scan<T, ScanScores> {
    /// The members without their scores. Valkey 8.0.
    pub fn no_scores(self) -> Scan<String> {
        self.names_only("NOSCORES", Since::valkey(8, 0))
    }
}

impl Walk {
    /// Resolves to the next item, still encoded, with the request that found it.
    #[inline]
    fn poll_item(&mut self, cx: &mut Context<'_>) -> Poll<Option<Result<(&Answer, &Request)>>> {
        while self.elements.len() == 0 {
            if let Some(mut pages) = self.pages.take() {
                self.fetching = Some(Box::pin(async move {
                    let page = pages.next().await;
                    (pages, page)
                }));
            }
            let Some(fetching) = &mut self.fetching else { return Poll::Ready(None) };
            let (pages, page) = ready!(fetching.as_mut().poll(cx));
            self.fetching = None;
            let Some(Page { elements, link }) = page.transpose()? else { return Poll::Ready(None) };
            (self.pages, self.elements, self.answer.link) =
                (Some(pages), elements.into_iter(), link);
        }
        let first = self.elements.next().unwrap_or_default();
        self.answer.bytes = match self.pairs.then(|| self.elements.next()).flatten() {
            Some(second) => [b"*2\r\n", &first[..], &second[..]].concat().into(),
            None => first,
        };
        Poll::Ready(self.pages.as_ref().map(|pages| Ok((&self.answer, &pages.request))))
    }
}

impl<T, O> Stream for Scan<T, O> {
    type Item = Result<T>;

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Result<T>>> {
        let Self { walk, decode, .. } = self.get_mut();
        let item = ready!(walk.poll_item(cx));
        Poll::Ready(
            item.map(|item| item.and_then(|(answer, request)| answer.decode(request, *decode))),
        )
    }
}

impl<T, O> fmt::Debug for Scan<T, O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scan").finish_non_exhaustive()
    }
}
