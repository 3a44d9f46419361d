//! Users, and their sessions as bearer tokens.

use std::sync::Arc;

use axum::Json;
use axum::extract::{FromRequestParts, State};
use axum::http::StatusCode;
use axum::http::header::AUTHORIZATION;
use axum::http::request::Parts;
use respire_recipes::Session;
use rusqlite::OptionalExtension;
use serde::Deserialize;

use crate::blog::Blog;
use crate::failure::{Failure, Result};
use crate::passwords;

#[derive(Deserialize)]
pub(crate) struct Credentials {
    name: String,
    password: String,
}

impl Credentials {
    /// "Ada " and "ada" are one user.
    fn name(&self) -> String {
        self.name.trim().to_lowercase()
    }
}

pub(crate) async fn sign_up(
    State(blog): State<Arc<Blog>>,
    Json(credentials): Json<Credentials>,
) -> Result<StatusCode> {
    let name = credentials.name();
    if !(1..=64).contains(&name.chars().count()) {
        return Err(Failure(StatusCode::UNPROCESSABLE_ENTITY, "a name has 1 to 64 characters"));
    }
    if credentials.password.chars().count() < 8 {
        return Err(Failure(
            StatusCode::UNPROCESSABLE_ENTITY,
            "a password has 8 characters or more",
        ));
    }
    let hash = passwords::hash(credentials.password).await?;
    let sql = "INSERT INTO users (name, password_hash) VALUES (?1, ?2) ON CONFLICT DO NOTHING";
    match blog.database.write(move |db| db.execute(sql, [name, hash])).await? {
        0 => Err(Failure(StatusCode::CONFLICT, "that name is taken")),
        _ => Ok(StatusCode::CREATED),
    }
}

/// Answers with the token.
pub(crate) async fn log_in(
    State(blog): State<Arc<Blog>>,
    Json(credentials): Json<Credentials>,
) -> Result<String> {
    const WRONG: Failure = Failure(StatusCode::UNAUTHORIZED, "the name or the password is wrong");
    let (name, user) = (credentials.name(), credentials.name());
    let sql = "SELECT password_hash FROM users WHERE name = ?1";
    let hash = blog.database.read(move |db| db.query_row(sql, [name], |row| row.get(0)).optional());
    if !passwords::matches(credentials.password, hash.await?.ok_or(WRONG)?).await? {
        return Err(WRONG);
    }
    Ok(blog.sessions.create(user, ()).await?.id().expose().to_owned())
}

pub(crate) async fn log_out(
    State(blog): State<Arc<Blog>>,
    LoggedIn(session): LoggedIn,
) -> Result<StatusCode> {
    blog.sessions.end(session.id().expose()).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// A handler that takes this runs only for a live session. While Redis is down, none runs.
pub(crate) struct LoggedIn(pub(crate) Session<()>);

impl FromRequestParts<Arc<Blog>> for LoggedIn {
    type Rejection = Failure;

    async fn from_request_parts(request: &mut Parts, blog: &Arc<Blog>) -> Result<Self> {
        const LOG_IN: Failure =
            Failure(StatusCode::UNAUTHORIZED, "log in, and send `Authorization: Bearer TOKEN`");
        let token = bearer_token(request).ok_or(LOG_IN)?;
        blog.sessions.load(token).await?.map(Self).ok_or(LOG_IN)
    }
}

fn bearer_token(request: &Parts) -> Option<&str> {
    let (scheme, token) = request.headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("Bearer").then(|| token.trim())
}
