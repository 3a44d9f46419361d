use crate::encoder::put_header;
use crate::lexer::{self, Kind};
use crate::protocol_error::{Fault, ProtocolError};
use crate::{Limits, Scanner};

/// Rewrites a frame as a [plain](crate::Extent::plain) one.
///
/// Attributes are dropped, and streamed types get their lengths. Each push that interrupts an
/// aggregate, as Redis 6.2 sends them, goes to `on_push` as a plain frame of its own.
///
/// ```
/// let plain = respire_resp::flatten(b"$?\r\n;2\r\nhi\r\n;1\r\n!\r\n;0\r\n", |_push| {})?;
/// assert_eq!(plain, b"$3\r\nhi!\r\n");
/// # Ok::<(), respire_resp::ProtocolError>(())
/// ```
pub fn flatten(frame: &[u8], mut on_push: impl FnMut(&[u8])) -> Result<Vec<u8>, ProtocolError> {
    Scanner::new(Limits::WIDEST).scan(frame)?.ok_or(Fault::TRUNCATED)?;
    let mut draft = Draft::default();
    let mut levels = vec![Level::Counted(1)];
    let mut rest = frame;
    while let Some(level) = levels.last_mut() {
        if let Level::Counted(0) | Level::Aside(..) = level {
            if let Some(Level::Aside(kind, outer)) = levels.pop() {
                let aside = std::mem::replace(&mut draft, outer);
                if kind == Kind::Push {
                    on_push(&aside.finish());
                }
            }
            continue;
        }
        let (head, tail) = lexer::next(rest)?;
        let piece = &rest[..rest.len() - tail.len()];
        let nested = levels.len() > 1;
        rest = tail;
        if head.kind == Kind::Attribute || (head.kind == Kind::Push && nested) {
            levels.push(Level::Aside(head.kind, std::mem::take(&mut draft)));
        } else if let Some(level) = levels.last_mut() {
            let size = if head.kind == Kind::Chunk { head.body.len() } else { 1 };
            match level {
                Level::Counted(left) => *left -= 1,
                Level::Streamed(at) if head.kind != Kind::End => draft.headers[*at].size += size,
                _ => {}
            }
        }
        match head.kind {
            Kind::Chunk if !head.body.is_empty() => draft.bytes.extend_from_slice(head.body),
            Kind::Chunk => {
                draft.bytes.extend_from_slice(b"\r\n");
                levels.pop();
            }
            Kind::End => drop(levels.pop()),
            kind if kind <= Kind::Attribute => {
                draft.bytes.extend_from_slice(piece);
                levels.extend((!kind.is_scalar()).then(|| Level::Counted(head.count())));
            }
            _ => {
                levels.push(Level::Streamed(draft.headers.len()));
                draft.headers.push(Header { offset: draft.bytes.len(), marker: piece[0], size: 0 });
            }
        }
    }
    Ok(draft.finish())
}

enum Level {
    /// The elements still owed.
    Counted(usize),
    /// The index of the header that is being counted.
    Streamed(usize),
    /// The draft that an attribute or a push has interrupted.
    Aside(Kind, Draft),
}

/// A frame that still lacks the headers of its streamed types.
#[derive(Default)]
struct Draft {
    bytes: Vec<u8>,
    headers: Vec<Header>,
}

struct Header {
    offset: usize,
    marker: u8,
    size: usize,
}

impl Draft {
    fn finish(self) -> Vec<u8> {
        if self.headers.is_empty() {
            return self.bytes;
        }
        let mut frame = Vec::with_capacity(self.bytes.len() + 16 * self.headers.len());
        let mut copied = 0;
        for Header { offset, marker, size } in self.headers {
            frame.extend_from_slice(&self.bytes[copied..offset]);
            put_header(&mut frame, marker, if marker == b'%' { size / 2 } else { size });
            copied = offset;
        }
        frame.extend_from_slice(&self.bytes[copied..]);
        frame
    }
}
