//! News of saved posts, from any instance to every browser, as server-sent events.

use std::sync::Arc;

use axum::extract::State;
use axum::response::IntoResponse;
use axum::response::sse::{self, KeepAlive, Sse};
use futures_util::StreamExt;
use respire::{Event, Json};
use serde::{Deserialize, Serialize};

use crate::blog::Blog;
use crate::failure::Result;
use crate::posts::{Post, PostId};

const CHANNEL: &str = "blog:v1:saved";

#[derive(Serialize, Deserialize)]
struct Saved {
    id: PostId,
    title: String,
}

pub(crate) async fn announce(blog: &Blog, post: &Post) {
    let saved = Saved { id: post.id, title: post.title.clone() };
    if let Err(error) = blog.redis.publish(CHANNEL, Json(&saved)).await {
        tracing::warn!(%error, post.id, "a saved post was not announced");
    }
}

/// All followers share one connection to Redis, and a slow one holds up no other.
pub(crate) async fn follow(State(blog): State<Arc<Blog>>) -> Result<impl IntoResponse> {
    let events = blog.redis.subscribe([CHANNEL]).await?.map(|event| {
        let saved = match event {
            Event::Message(message) => message.json::<Saved>().ok(),
            Event::Gap(_) => None,
        };
        match saved {
            Some(saved) => sse::Event::default().event("saved").json_data(saved),
            None => Ok(sse::Event::default().event("gap").data("some news was missed; reload")),
        }
    });
    Ok(Sse::new(events).keep_alive(KeepAlive::default()))
}
