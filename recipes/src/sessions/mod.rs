//! Typed sessions under unguessable ids.

mod create;
mod end;
mod id;
mod load;
mod session;

use std::fmt;
use std::marker::PhantomData;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use respire::internal::Coalescer;
use respire::resp::decode_bulk;
use respire::{
    Applied, Arg, Client, Error, ErrorKind, Json, Key, OneArg, ReadFrom, Result, Script,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

use self::create::{Create, NewSession};
use self::end::{End, Group};
use self::id::Owner;
pub use self::id::SessionId;
use self::load::Load;
pub use self::session::Session;
use crate::merged::Merged;
use crate::namespace::{DEFAULT_PREFIX, namespace};
use crate::readable::readable_as;
use crate::script::script;
use crate::span::millis;

static UNDO_LOAD: Script<()> = script!("index.lua", "undo_load.lua");
static SAVE: Script<Applied> = script!("index.lua", "save.lua");
static ROTATE: Script<(Applied, Vec<String>, String)> =
    script!(replication_id, "index.lua", "rotate.lua");

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

/// Ending all of a user's sessions reads all their entries, while the server does nothing else.
const MOST_PER_USER: usize = 10_000;

/// A store of sessions whose data is a `T`, kept as JSON.
///
/// ```no_run
/// # async fn example(redis: respire::Client) -> respire::Result<()> {
/// let sessions = respire_recipes::Sessions::<Vec<u32>>::new(&redis, "shop");
/// let cookie = sessions.create("ada", vec![]).await?.id().expose().to_owned();
///
/// if let Some(mut session) = sessions.load(&cookie).await? {
///     session.data.push(7);
///     let still_there = sessions.save(&session).await?.applied();
/// }
/// sessions.end(&cookie).await?;
/// # Ok(()) }
/// ```
///
/// Each method makes its change in one step, so a cancelled call has made all of it or none.
/// Calls of `create`, `load` or `end` that wait at the same moment on this store or its clones share
/// one command.
pub struct Sessions<T> {
    redis: Client,
    creations: Coalescer<Merged<Create>>,
    loads: Coalescer<Merged<Load>>,
    ends: Coalescer<Merged<End>>,
    name: String,
    base: Key,
    idle: Duration,
    lifetime: Duration,
    max_per_user: usize,
    data: PhantomData<fn() -> T>,
}

impl<T: Serialize + DeserializeOwned> Sessions<T> {
    /// The store of this name. An id from one store means nothing to another.
    pub fn new(redis: &Client, name: impl Into<String>) -> Self {
        let name = name.into();
        let redis = redis.reading_from(ReadFrom::Primary);
        Self {
            creations: Coalescer::new(&redis, Merged(Create)),
            loads: loads(&redis, DAY),
            ends: Coalescer::new(&redis, Merged(End)),
            redis,
            base: base(DEFAULT_PREFIX, &name),
            name,
            idle: DAY,
            lifetime: 30 * DAY,
            max_per_user: 1000,
            data: PhantomData,
        }
    }

    /// What the keys start with: `respire` unless set.
    #[must_use]
    pub fn prefix(mut self, prefix: impl AsRef<str>) -> Self {
        self.base = base(prefix.as_ref(), &self.name);
        self
    }

    /// How long a session lasts after its last use: a day unless set.
    #[must_use]
    pub fn idle_timeout(mut self, idle: Duration) -> Self {
        self.idle = idle;
        self.loads = loads(&self.redis, idle);
        self
    }

    /// How long a new session lasts at most, however much it is used: 30 days unless set.
    #[must_use]
    pub fn lifetime(mut self, lifetime: Duration) -> Self {
        self.lifetime = lifetime;
        self
    }

    /// How many sessions a user may have, from 1 to 10,000: 1,000 unless set. One more ends the
    /// one that would expire first.
    #[must_use]
    pub fn max_per_user(mut self, sessions: usize) -> Self {
        self.max_per_user = sessions;
        self
    }

    /// Starts a session for `user`, under a new id.
    pub async fn create(&self, user: impl Arg, data: T) -> Result<Session<T>> {
        let user = readable_as::<String>("user", user)?;
        let owner = Owner::of(&user);
        let id = SessionId::generate(&owner.group)?;
        let most = self.max_per_user;
        if !(1..=MOST_PER_USER).contains(&most) {
            let message = format!("max_per_user must be from 1 to {MOST_PER_USER}, not {most}");
            return Err(Error::new(ErrorKind::Config, message));
        }
        let group = self.group(id.group());
        let [by_user, by_expiry, session] = self.keys(&id);
        let name = String::from_utf8_lossy(&user).into_owned();
        let new = NewSession {
            keys: [by_user, by_expiry, session, group.key.part("by-age").part(&owner.digest)],
            owner_digest: owner.digest,
            id_digest: id.digest(),
            user,
            data: OneArg::new("data", Json(&data)),
            idle_millis: self.idle()?,
            lifetime_millis: positive("lifetime", self.lifetime)?,
            max_per_user: most,
        };
        let (deadline, ended) = self.creations.call(new, None).await?;
        group.discard(&ended).await;
        Ok(Session { data, id, user: name, deadline: time(deadline)? })
    }

    /// Finds the session that a cookie names, and restarts its idle time.
    ///
    /// The cookie may hold anything: what is not the id of a live session gives `None`. So does a
    /// session whose data no longer fits `T`, which is not renewed: its user logs in again.
    pub async fn load(&self, cookie: impl AsRef<[u8]>) -> Result<Option<Session<T>>> {
        let Some(id) = SessionId::parse(cookie.as_ref()) else { return Ok(None) };
        self.idle()?;
        let Some((user, stored, deadline, expiry)) = self.loads.call(self.keys(&id), None).await?
        else {
            return Ok(None);
        };
        let Ok(Json(data)) = decode_bulk(&stored) else {
            // The cause is not logged, since it may quote the data. The session is not ended, since
            // another version of the program may still read it.
            tracing::warn!(store = self.name, "a session's data does not fit its type");
            self.redis.eval(&UNDO_LOAD, self.keys(&id), (expiry, stored)).idempotent().await?;
            return Ok(None);
        };
        Ok(Some(Session { data, id, user, deadline: time(deadline)? }))
    }

    /// Stores the session's data, unless the session has ended or its id was rotated.
    pub async fn save(&self, session: &Session<T>) -> Result<Applied> {
        let args = (self.idle()?, Json(&session.data));
        self.redis.eval(&SAVE, self.keys(&session.id), args).idempotent().await
    }

    /// Like [`save`](Self::save), and gives the session a new id, which the browser must be sent.
    /// The old id stops working at once, except that for a minute it can still [`end`](Self::end)
    /// the session. The deadline stays.
    pub async fn rotate(&self, session: &mut Session<T>) -> Result<Applied> {
        let id = SessionId::generate(session.id.group())?;
        let ([by_user, by_expiry, old], [.., new]) = (self.keys(&session.id), self.keys(&id));
        let args = (self.idle()?, Json(&session.data), id.digest());
        let call = self.redis.eval(&ROTATE, [by_user, by_expiry, old, new], args).idempotent();
        let (rotated, replaced, replication_id) = call.await?;
        // If the new id is lost, the old one must not work again.
        self.group(id.group()).end_if_lost(replaced, &replication_id);
        if rotated.applied() {
            session.id = id;
        }
        Ok(rotated)
    }

    /// Ends the session that a cookie names, if there is one, even if it has just been rotated.
    pub async fn end(&self, cookie: impl AsRef<[u8]>) -> Result<()> {
        let Some(id) = SessionId::parse(cookie.as_ref()) else { return Ok(()) };
        self.group(id.group()).end(&self.ends, &id).await
    }

    /// Ends every session of a user.
    pub async fn end_all(&self, user: impl Arg) -> Result<()> {
        let owner = Owner::of(&readable_as::<String>("user", user)?);
        self.group(&owner.group).end_all(owner, "").await
    }

    /// Ends every session of this one's user but itself, as after a change of password.
    pub async fn end_others(&self, session: &Session<T>) -> Result<()> {
        let owner = Owner::of(session.user.as_bytes());
        self.group(&owner.group).end_all(owner, &session.id.digest()).await
    }

    fn group(&self, name: &str) -> Group {
        Group { redis: self.redis.clone(), key: self.base.tag(name) }
    }

    fn keys(&self, id: &SessionId) -> [Key; 3] {
        let group = self.base.tag(id.group());
        let [by_user, by_expiry] = indexes(&group);
        [by_user, by_expiry, group.part(id.digest())]
    }

    fn idle(&self) -> Result<u64> {
        positive("idle timeout", self.idle)
    }
}

fn base(prefix: &str, name: &str) -> Key {
    namespace(prefix, "session").part(name)
}

fn loads(redis: &Client, idle: Duration) -> Coalescer<Merged<Load>> {
    Coalescer::new(redis, Merged(Load { idle_millis: millis(idle) }))
}

fn indexes(group: &Key) -> [Key; 2] {
    [group.part("by-user"), group.part("by-expiry")]
}

fn positive(setting: &str, span: Duration) -> Result<u64> {
    if span.is_zero() {
        let message = format!("a session's {setting} cannot be zero; `Duration::MAX` is no limit");
        return Err(Error::new(ErrorKind::Config, message));
    }
    Ok(millis(span))
}

fn time(unix_millis: u64) -> Result<SystemTime> {
    UNIX_EPOCH
        .checked_add(Duration::from_millis(unix_millis))
        .ok_or_else(|| Error::new(ErrorKind::Decode, "the session's deadline is out of range"))
}

impl<T> Clone for Sessions<T> {
    fn clone(&self) -> Self {
        Self {
            redis: self.redis.clone(),
            creations: self.creations.clone(),
            loads: self.loads.clone(),
            ends: self.ends.clone(),
            name: self.name.clone(),
            base: self.base.clone(),
            ..*self
        }
    }
}

impl<T> fmt::Debug for Sessions<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sessions").field("name", &self.name).finish_non_exhaustive()
    }
}
