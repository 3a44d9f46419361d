//! The calls of `entry.lua`.

use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use respire::internal::{Coalesce, LARGEST_SHARED};
use respire::{Arg, Bytes, Client, Command, Error, ErrorKind, Key, Result, Script};

use super::id::Id;
use super::notice::Notice;
use super::record::{Record, Stored};
use super::remote::{Remote, script, within};
use super::settings::{Settings, millis};

static ENTRY: Script = script!("entry.lua");

/// Who holds a lease.
#[derive(Clone, Copy)]
pub(super) struct Holder {
    pub(super) owner: u64,
    /// `None` until the server's answer is known.
    pub(super) grant: Option<u64>,
}

impl Arg for Holder {
    fn write_arg(&self, command: &mut Command) {
        let mut text = [0; 42];
        let mut rest = &mut text[..];
        let _ = match self.grant {
            Some(grant) => writeln!(rest, "{} {grant}", self.owner),
            None => write!(rest, "{} ", self.owner),
        };
        let unused = rest.len();
        command.push(&text[..text.len() - unused]);
    }
}

/// What became of a request for a lease.
#[derive(Clone, Copy)]
pub(super) enum LeaseAnswer {
    /// The entry is fresh, so no lease is needed.
    NotNeeded,
    Granted(u64),
    /// Another holds the lease under this grant, for `left` unless it renews.
    Busy {
        grant: u64,
        left: Duration,
    },
    HeldOff,
}

/// Reads entries, and takes the lease of each that has to be loaded.
pub(super) struct Acquire(pub(super) Settings);

pub(super) struct AcquireRequest {
    pub(super) id: Id,
    pub(super) owner: u64,
    /// The stamp of an entry that is to count as missing, or 0.
    pub(super) rejected: u64,
}

impl Coalesce for Acquire {
    type Request = AcquireRequest;
    type Response = (LeaseAnswer, Option<Stored>);
    const MAX_REQUESTS: usize = 32;

    fn key(request: &AcquireRequest) -> &[u8] {
        request.id.key()
    }

    async fn send(
        &self,
        redis: &Client,
        requests: &[AcquireRequest],
        timeout: Option<Duration>,
    ) -> Result<Vec<Result<Self::Response>>> {
        type Answer = Option<(String, u64, u64, i64, Option<Bytes>)>;
        let (settings, keys) = (&self.0, requests.iter().map(Self::key).collect::<Vec<_>>());
        let call = redis.eval(&ENTRY, keys, ["read"]).option::<()>(|c| {
            c.arg(millis(settings.lease)).arg(millis(settings.stale_for()));
            c.arg(u32::from(settings.refresh_ahead_percent));
            requests.iter().fold(c, |c, request| c.arg(request.owner).arg(request.rejected))
        });
        let (grant, answers): (u64, Vec<Answer>) =
            within(timeout, call.decode().idempotent()).await?;
        let read = |answer: Answer| {
            let Some((verdict, left, other_grant, fresh_for, text)) = answer else {
                return Ok((LeaseAnswer::Granted(grant), None));
            };
            let answer = match verdict.as_str() {
                "fresh" => LeaseAnswer::NotNeeded,
                "granted" => LeaseAnswer::Granted(grant),
                "busy" => {
                    LeaseAnswer::Busy { grant: other_grant, left: Duration::from_millis(left) }
                }
                "held" => LeaseAnswer::HeldOff,
                _ => return Err(Error::new(ErrorKind::Server, verdict)),
            };
            Ok((answer, text.and_then(|text| Stored::parse(text, fresh_for))))
        };
        Ok(answers.into_iter().map(read).collect())
    }
}

/// Ends leases, and stores the record of each that is still held. Says of each whether it was.
pub(super) struct Finish(pub(super) Arc<Remote>);

pub(super) struct FinishRequest {
    pub(super) id: Id,
    pub(super) holder: Holder,
    pub(super) record: Record,
}

impl Coalesce for Finish {
    type Request = FinishRequest;
    type Response = bool;
    const MAX_REQUESTS: usize = 32;

    fn key(request: &FinishRequest) -> &[u8] {
        request.id.key()
    }

    fn goes_alone(request: &FinishRequest) -> bool {
        request.record.size() > LARGEST_SHARED
    }

    async fn send(
        &self,
        redis: &Client,
        requests: &[FinishRequest],
        timeout: Option<Duration>,
    ) -> Result<Vec<Result<bool>>> {
        let (remote, keys) = (&self.0, requests.iter().map(Self::key).collect::<Vec<_>>());
        let call = redis.eval(&ENTRY, keys, ["finish"]).option::<()>(|c| {
            // The script puts the id's name behind this.
            c.arg(remote.script_channel()).arg(remote.encode(Notice::Done(b"")));
            requests.iter().fold(c, |c, FinishRequest { id, holder, record }| {
                record.append_to(c.arg(*holder).arg(id.name()))
            })
        });
        let answers: Vec<Option<String>> = within(timeout, call.decode().idempotent()).await?;
        let read = |answer: Option<String>| match answer {
            None => Ok(true),
            Some(answer) if answer == "lost" => Ok(false),
            Some(refusal) => Err(Error::new(ErrorKind::Server, refusal)),
        };
        Ok(answers.into_iter().map(read).collect())
    }
}

/// Says whether the lease is still held.
pub(super) async fn renew(
    remote: &Remote,
    id: &Id,
    holder: Holder,
    timeout: Duration,
) -> Result<bool> {
    let arguments = ("renew", holder, millis(remote.settings.lease));
    remote.redis.eval(&ENTRY, [id.key()], arguments).decode().idempotent().timeout(timeout).await
}

/// Replaces whatever is under `key`, a lease included, and publishes `notice` in the same step.
/// With a notice, it gives the replication id.
pub(super) async fn write(
    remote: &Remote,
    key: &[u8],
    record: &Record,
    notice: Option<Notice<'_>>,
) -> Result<String> {
    let notice = notice.map(|notice| remote.encode(notice)).unwrap_or_default();
    let call = remote.redis.eval(&ENTRY, [key], ("write", remote.script_channel(), notice));
    call.option::<()>(|c| record.append_to(c)).decode().idempotent().await
}

/// The replication id of the primary that has `key`.
pub(super) async fn replication_id(remote: &Remote, key: &[u8]) -> Result<String> {
    remote.redis.eval(&ENTRY, [key], ["identify"]).decode().idempotent().await
}

/// Writes a key that outlasts the client's memory of earlier writes, and gives the replication id.
pub(super) async fn write_witness(remote: &Remote, key: &Key) -> Result<String> {
    let arguments = ("witness", millis(Duration::from_secs(10 * 60)));
    remote.redis.eval(&ENTRY, [key], arguments).decode().idempotent().await
}
