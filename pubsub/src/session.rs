//! The life of one connection: reading, writing, the heartbeat and renewing credentials.

use std::future::poll_fn;
use std::io;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, ready};

use respire_resp::Command;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::time::{Instant, Sleep, sleep_until};

use crate::frame::{Frame, FrameReader, READ_SIZE};
use crate::link::Link;
use crate::registry::Request;
use crate::{Connection, Connector, Error, ErrorKind, Trouble, renewal};

/// A command with an ordinary reply. It flies alone, so that no error is taken for another's.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Probe {
    Ping,
    /// Has a deadline of its own, since Redis may never answer a bad `AUTH` on a busy connection.
    Auth(Instant),
}

struct Session<'a, C: Connector> {
    link: &'a Link<C>,
    io: C::Io,
    reader: FrameReader,
    output: Vec<u8>,
    written: usize,
    probe: Option<Probe>,
    /// An `AUTH` that waits for everything in flight to be answered.
    auth: Option<Command>,
    /// When the server was last heard, or else was asked something while it owed nothing.
    quiet_since: Instant,
}

/// Runs until the connection fails, or is `Ok` to close: it is unused, or due to be replaced.
pub(crate) async fn run<C: Connector>(
    link: &Link<C>,
    connection: Connection<C::Io>,
) -> Result<(), Error> {
    let Connection { io, protocol, renew_at } = connection;
    let mut session = Session {
        link,
        io,
        reader: FrameReader::new(link.shared().options.limits),
        output: Vec::new(),
        written: 0,
        probe: None,
        auth: None,
        quiet_since: Instant::now(),
    };
    let mut timer = pin!(sleep_until(session.quiet_since));
    let mut renewal = pin!(renewal::fetch(link, protocol, renew_at));
    poll_fn(|cx| {
        while let Poll::Ready(renewed) = renewal.as_mut().poll(cx) {
            let Some(renewed) = renewed else { return Poll::Ready(Ok(())) };
            session.auth = Some(renewed.command);
            renewal.set(renewal::fetch(link, protocol, renewed.renew_at));
        }
        session.poll(cx, timer.as_mut())
    })
    .await
}

fn broken(error: io::Error) -> Error {
    Error::from_cause(ErrorKind::Connection, error)
}

impl<C: Connector> Session<'_, C> {
    fn poll(
        &mut self,
        cx: &mut Context<'_>,
        mut timer: Pin<&mut Sleep>,
    ) -> Poll<Result<(), Error>> {
        // Reading comes first, so that a process that was paused does not blame the server.
        self.read(cx)?;
        loop {
            let Some(wake_at) = self.transmit(cx, Instant::now())? else {
                return Poll::Ready(Ok(()));
            };
            // A write that is stuck shows as silence.
            let _ = self.poll_write(cx).map_err(broken)?;
            // Traffic only moves the time later, so the timer is left to ring early.
            if timer.is_elapsed() || wake_at < timer.deadline() {
                timer.as_mut().reset(wake_at);
            }
            ready!(timer.as_mut().poll(cx));
        }
    }

    /// Reads about one buffer's worth at most, so that readers get their turn in a flood.
    fn read(&mut self, cx: &mut Context<'_>) -> Result<(), Error> {
        let mut total = 0;
        while total < READ_SIZE {
            let mut space = ReadBuf::new(self.reader.space());
            if Pin::new(&mut self.io).poll_read(cx, &mut space).map_err(broken)?.is_pending() {
                return Ok(());
            }
            let read = space.filled().len();
            if read == 0 {
                return Err(Error::new(ErrorKind::Connection, "the server closed the connection"));
            }
            total += read;
            self.quiet_since = Instant::now();
            let decoded = self.reader.advance(read);
            self.dispatch()?;
            decoded?;
        }
        cx.waker().wake_by_ref();
        Ok(())
    }

    fn dispatch(&mut self) -> Result<(), Error> {
        let (shared, id, node) = (self.link.shared(), self.link.id, &self.link.node);
        let now = self.quiet_since;
        let mut troubles = Vec::new();
        let result = shared.update(|state| {
            let mut rest = &self.reader.frames[..];
            while !state.closed
                && let [frame, after @ ..] = &rest[state.deliver(id, rest)..]
            {
                rest = after;
                match frame {
                    Frame::Joined(topic) => state.registry.joined(id, topic)?,
                    Frame::Left(topic) => {
                        if state.registry.left(id, topic, now) && troubles.is_empty() {
                            troubles.push(Trouble::Evicted { node });
                        }
                    }
                    Frame::Error(reply) if reply.starts_with("MOVED ") => {
                        troubles.push(Trouble::Moved { node, reply });
                        state.registry.refused(id, reply, now);
                    }
                    Frame::Error(text) => match self.probe.take() {
                        // A user who may not PING is refused, which shows life as well as a pong.
                        Some(Probe::Ping) => {}
                        None if state.registry.awaits_answer(id) => {
                            state.registry.refused(id, text, now);
                        }
                        None | Some(Probe::Auth(_)) => {
                            return Err(Error::new(ErrorKind::Refused, text));
                        }
                    },
                    Frame::Reply => self.probe = None,
                    Frame::Message(_) | Frame::Unrelated => {}
                }
            }
            Ok(())
        });
        troubles.into_iter().for_each(|trouble| self.link.connector().report(trouble));
        self.reader.frames.clear();
        result
    }

    /// Encodes what is due. Gives when to look again, or `None` if the connection is not needed.
    fn transmit(&mut self, cx: &Context<'_>, now: Instant) -> Result<Option<Instant>, Error> {
        let (shared, id) = (self.link.shared(), self.link.id);
        let (timeout, heartbeat) = (shared.options.timeout, shared.options.heartbeat);
        let (was_owed, is_owed, retry_at, unused) = shared.update(|state| {
            state.watch_link(id, cx.waker());
            let registry = &mut state.registry;
            let was_owed = self.probe.is_some() || registry.awaits_answer(id);
            let retry_at = (self.probe.is_none() && self.auth.is_none())
                .then(|| registry.transmit(id, now, |request| encode(request, &mut self.output)));
            (was_owed, registry.awaits_answer(id), retry_at.flatten(), registry.is_unused(id))
        });
        if !was_owed {
            if let Some(auth) = self.auth.take() {
                auth.encode(&mut self.output);
                self.probe = Some(Probe::Auth(now + timeout));
            } else if !is_owed && now >= self.quiet_since + heartbeat {
                if unused {
                    return Ok(None);
                }
                Command::new("PING").encode(&mut self.output);
                self.probe = Some(Probe::Ping);
            } else if !is_owed {
                return Ok(retry_at.into_iter().chain([self.quiet_since + heartbeat]).min());
            }
            self.quiet_since = now;
        }
        let deadline = match self.probe {
            Some(Probe::Auth(deadline)) => deadline,
            _ => self.quiet_since + timeout,
        };
        if now >= deadline {
            return Err(Error::new(ErrorKind::Timeout, format!("no reply within {timeout:?}")));
        }
        Ok(retry_at.into_iter().chain([deadline]).min())
    }

    fn poll_write(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        if self.output.is_empty() {
            return Poll::Ready(Ok(()));
        }
        while self.written < self.output.len() {
            match ready!(Pin::new(&mut self.io).poll_write(cx, &self.output[self.written..]))? {
                0 => return Poll::Ready(Err(io::ErrorKind::WriteZero.into())),
                written => self.written += written,
            }
        }
        ready!(Pin::new(&mut self.io).poll_flush(cx))?;
        (self.output, self.written) = (Vec::new(), 0);
        Poll::Ready(Ok(()))
    }
}

fn encode(request: &Request, output: &mut Vec<u8>) {
    let name = if request.join { request.kind.command() } else { request.kind.leave_command() };
    let mut command = Command::new(name);
    request.topics.iter().for_each(|topic| command.push(topic.name()));
    command.encode(output);
}
