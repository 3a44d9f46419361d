//! Views: counted in Redis, written back in batches, and ranked.

use std::sync::Arc;

use axum::Json;
use axum::extract::{Path, State};
use futures_util::future::try_join_all;
use respire_recipes::CounterBatch;
use rusqlite::OptionalExtension;
use serde_json::{Value, json};

use crate::blog::Blog;
use crate::failure::{Failure, Result};
use crate::posts::{self, PostId};

const ADD_VIEWS: &str = "UPDATE posts SET views = views + ?2 WHERE id = ?1";

/// It cannot fail: no reader is turned away over a count.
pub(crate) async fn count(blog: &Blog, id: PostId) {
    // The hot list can do without the views of an outage.
    let (counted, _) = tokio::join!(blog.views.incr(id), blog.hot.add(id, 1));

    // Only a view that Redis surely lacks may go straight to the database.
    if counted.is_err_and(|error| !error.may_have_run())
        && let Err(error) = blog.database.write(move |db| db.execute(ADD_VIEWS, (id, 1))).await
    {
        tracing::warn!(id, "a view was not counted: {error:#}");
    }
}

/// Every instance does this. It needs no lock, since the database refuses a batch that it has.
pub(crate) async fn write_back(blog: Arc<Blog>) {
    loop {
        tokio::time::sleep(blog.settings.period).await;
        if let Err(error) = blog.views.flush(|batch| store(&blog, batch)).await {
            tracing::warn!("views wait for the next flush: {error:#}");
        }
    }
}

async fn store(blog: &Blog, batch: CounterBatch<PostId>) -> anyhow::Result<()> {
    tracing::info!(batch = batch.id(), "storing views");
    let sql = "INSERT INTO batches (id) VALUES (?1) ON CONFLICT DO NOTHING";
    let stored = blog.database.write(move |db| {
        if db.execute(sql, [batch.id()])? == 1 {
            for &(id, views) in batch.counts() {
                db.execute(ADD_VIEWS, (id, views))?;
            }
        }
        Ok(())
    });
    stored.await
}

/// A batch that is being flushed can be in both figures, so they are not added up here.
pub(crate) async fn show(
    State(blog): State<Arc<Blog>>,
    Path(id): Path<PostId>,
) -> Result<Json<Value>> {
    let pending = blog.views.pending(id).await.ok();
    let sql = "SELECT views FROM posts WHERE id = ?1";
    let stored = blog.database.read(move |db| db.query_row(sql, [id], |row| row.get(0)).optional());
    let stored: i64 = stored.await?.ok_or(Failure::NO_POST)?;
    Ok(Json(json!({ "stored": stored, "pending": pending })))
}

pub(crate) async fn hot(State(blog): State<Arc<Blog>>) -> Result<Json<Value>> {
    let places = blog.hot.top(10).await?;
    let posts = try_join_all(places.iter().map(|place| posts::find(&blog, place.member))).await?;
    let list = places.iter().zip(posts).filter_map(|(place, post)| {
        Some(json!({ "id": place.member, "title": post?.title, "score": place.score }))
    });
    Ok(Json(list.collect()))
}
