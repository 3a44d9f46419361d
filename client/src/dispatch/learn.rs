//! Asking the server about a command that we do not know, such as a module's.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::RwLock;
use respire_resp::{Command, DecodeError, Reply};

use crate::request::Request;
use crate::spec::Spec;
use crate::{Call, Client, Error, ErrorKind, Result};

const COMMAND_INFO: Spec = Spec::read("COMMAND INFO");
/// Far more names than any set of modules has.
const MOST_REMEMBERED: usize = 4096;

/// What servers have said so far, by the command's name in lower case.
#[derive(Default)]
pub(crate) struct Learned(RwLock<HashMap<Vec<u8>, Arc<Entry>>>);

struct Entry {
    own: Arc<Spec>,
    subcommands: Vec<(Vec<u8>, Arc<Spec>)>,
}

pub(super) async fn spec(
    client: &Client,
    request: &Request,
    start: Instant,
    limit: Option<Duration>,
) -> Result<Arc<Spec>> {
    let name = request.command.get(0).unwrap_or_default().to_ascii_lowercase();
    if name.is_empty() {
        return Err(Error::usage("a command needs a name"));
    }
    if name.iter().any(u8::is_ascii_whitespace) {
        return Err(Error::usage("a command's name is one word; add each argument with `arg`"));
    }
    let learned = &client.core.learned.0;
    let known = learned.read().get(&name).cloned();
    let entry = match known {
        Some(entry) => entry,
        None => {
            // A lease may be inside MULTI, so the question goes over a shared link.
            let shared = client.unleased();
            let mut ask: Call<'_, ()> = shared.call(&COMMAND_INFO, |c: &mut Command| c.arg(&name));
            if let Some(limit) = limit {
                ask = ask.timeout(limit.saturating_sub(start.elapsed()));
            }
            let entry = match ask.decode_with(first_entry).await {
                Ok(Some(entry)) => entry,
                // The server will say that it has no such command. A module may bring it later.
                Ok(None) => return Ok(Arc::new(Spec::write(""))),
                // A server that will not tell still gets the command, handled as a write.
                Err(error) if matches!(error.kind(), ErrorKind::Server | ErrorKind::Decode) => {
                    Entry { own: Arc::new(Spec::write("")), subcommands: Vec::new() }
                }
                Err(error) => return Err(error.maybe_ran(false)),
            };
            let entry = Arc::new(entry);
            let mut learned = learned.write();
            if learned.len() < MOST_REMEMBERED {
                learned.insert(name, entry.clone());
            }
            entry
        }
    };
    let word = request.command.get(1).unwrap_or_default();
    let subcommand = entry.subcommands.iter().find(|(name, _)| name.eq_ignore_ascii_case(word));
    Ok(subcommand.map_or(&entry.own, |(_, spec)| spec).clone())
}

fn first_entry(reply: Reply<'_, '_>) -> Result<Option<Entry>, DecodeError> {
    let mut entries = reply.items()?;
    let entry = entries.next_reply()?.filter(|entry| !entry.is_null());
    entry.map(|entry| Ok(read_entry(entry, true)?.1)).transpose()
}

/// Reads `[name, arity, flags, first key, last key, step, …, subcommands]`.
fn read_entry(reply: Reply<'_, '_>, top: bool) -> Result<(Vec<u8>, Entry), DecodeError> {
    let mut fields = reply.items()?;
    let name: Vec<u8> = fields.take()?;
    fields.take::<()>()?;
    let flags: Vec<String> = fields.take()?;
    let has = |flag: &str| flags.iter().any(|known| known == flag);
    let mut spec = if has("readonly") { Spec::read("") } else { Spec::write("") };
    let (first, last, step) = (fields.take()?, fields.take()?, fields.take()?);
    if first > 0 {
        spec = spec.keys_every(step, first, last);
    }
    if has("blocking") {
        spec = spec.blocking();
    }
    let mut subcommands = Vec::new();
    // Redis 7 added the last three fields: tips, key specifications and subcommands.
    for _ in 0..3 {
        fields.next_reply()?;
    }
    if let Some(list) = fields.next_reply()?.filter(|_| top) {
        let mut list = list.items()?;
        while let Some(entry) = list.next_reply()? {
            let (name, entry) = read_entry(entry, false)?;
            let word = name.rsplit(|byte| *byte == b'|').next().unwrap_or_default();
            subcommands.push((word.to_vec(), entry.own));
        }
    }
    Ok((name, Entry { own: Arc::new(spec), subcommands }))
}
