//! A periodic job that one instance runs for all: it totals the posts and drops old batch ids.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use respire_recipes::Lock;
use rusqlite::{OptionalExtension, Row};
use serde::Serialize;
use tokio::time::sleep;

use crate::blog::Blog;

/// How long the job stands still after its instance dies.
const LEASE: Duration = Duration::from_secs(5);

/// A holder that was paused past its lease has a lower fence than its successor, and is refused.
const SAVE: &str = "
    INSERT INTO digest (id, posts, views, made_by, fence)
    SELECT 1, count(*), coalesce(sum(views), 0), ?1, ?2 FROM posts WHERE true
    ON CONFLICT DO UPDATE SET posts = excluded.posts, views = excluded.views, made_by = ?1, fence = ?2
    WHERE fence <= ?2";

/// An id must be kept for as long as its batch could come again.
const FORGET_BATCHES: &str = "DELETE FROM batches WHERE stored_at < unixepoch('now', '-1 year')";

#[derive(Serialize)]
pub(crate) struct Digest {
    posts: i64,
    views: i64,
    made_by: String,
    fence: u64,
}

/// The instance that gets the lock keeps it, and the others wait in line to take over.
pub(crate) async fn take_turns(blog: Arc<Blog>, instance: SocketAddr) {
    let lock = Lock::new(&blog.redis, "digest").ttl(LEASE);
    loop {
        match lock.run(Duration::MAX, |guard| repeat(&blog, instance, guard.fence())).await {
            Ok(_) => tracing::warn!("the digest's lock was lost"),
            Err(error) => tracing::warn!(%error, "cannot wait for the digest's lock"),
        }
        sleep(LEASE).await;
    }
}

async fn repeat(blog: &Blog, instance: SocketAddr, fence: u64) {
    tracing::info!(fence, "this instance makes the digest");
    loop {
        let made = blog.database.write(move |db| {
            db.execute(SAVE, (instance.to_string(), fence))?;
            db.execute(FORGET_BATCHES, ())
        });
        if let Err(error) = made.await {
            tracing::warn!("the digest is out of date: {error:#}");
        }
        sleep(blog.settings.period).await;
    }
}

pub(crate) async fn latest(blog: &Blog) -> anyhow::Result<Option<Digest>> {
    let digest = |row: &Row| {
        Ok(Digest {
            posts: row.get("posts")?,
            views: row.get("views")?,
            made_by: row.get("made_by")?,
            fence: row.get("fence")?,
        })
    };
    blog.database.read(move |db| db.query_row("SELECT * FROM digest", (), digest).optional()).await
}
