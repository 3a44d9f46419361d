//! Calls of sessions and rankings that share a script call.

use futures_util::future::join_all;
use respire::{Client, ErrorKind};
use respire_recipes::{Ranking, RankingWindow, Session, Sessions};

use super::ranking::shown;
use super::{HOUR, keys};
use crate::failures::{direct, fails};

/// A client's first concurrent use is never merged.
async fn warm(redis: &Client) {
    let sessions = Sessions::<()>::new(redis, "warm");
    join_all((0..4).map(|_| sessions.end("0".repeat(64)))).await;
}

async fn create_each(sessions: &Sessions<f64>, users: &[u32]) -> Vec<Session<f64>> {
    let created = join_all(users.iter().map(|&user| sessions.create(user, user.into()))).await;
    created.into_iter().map(Result::unwrap).collect()
}

async fn is_live(sessions: &Sessions<f64>, session: &Session<f64>) -> bool {
    let loaded = sessions.load(session.id().expose()).await.unwrap();
    loaded.inspect(|loaded| assert_eq!(loaded.data, session.data)).is_some()
}

#[tokio::test]
async fn sessions_are_created_and_ended_in_shared_calls() {
    let (server, redis) = direct(|builder| builder).await;
    warm(&redis).await;
    let sessions = Sessions::new(&redis, "app");
    let before = server.calls("evalsha");
    let created = create_each(&sessions, &Vec::from_iter(0..100)).await;
    let ends = created.iter().step_by(2).map(|session| sessions.end(session.id().expose()));
    join_all(ends).await.into_iter().for_each(Result::unwrap);
    assert!(server.calls("evalsha") - before <= 12);
    for (user, session) in created.iter().enumerate() {
        assert_eq!(is_live(&sessions, session).await, user % 2 == 1, "{user}");
    }
}

#[tokio::test]
async fn each_user_keeps_to_the_limit_in_a_shared_call() {
    let (_server, redis) = direct(|builder| builder).await;
    warm(&redis).await;
    let sessions = Sessions::new(&redis, "app").max_per_user(3);
    let created = create_each(&sessions, &[1, 2].repeat(20)).await;
    let mut live = [0, 0];
    for (index, session) in created.iter().enumerate() {
        live[index % 2] += usize::from(is_live(&sessions, session).await);
    }
    assert_eq!(live, [3, 3]);
    let is_session = |key: &&String| !key.contains(":by-");
    assert_eq!(keys(&redis).await.iter().filter(is_session).count(), 6);
}

#[tokio::test]
async fn bad_data_or_a_key_of_another_type_fails_only_its_own_session() {
    let (server, redis) = direct(|builder| builder).await;
    warm(&redis).await;
    let sessions = Sessions::new(&redis, "app");
    let results = join_all([1.0, 2.0, f64::NAN, 3.0].map(|data| sessions.create(7, data))).await;
    let (created, mut failed): (Vec<_>, Vec<_>) = results.into_iter().partition(Result::is_ok);
    assert_eq!(created.len(), 3);
    fails(failed.remove(0), ErrorKind::Usage, "NaN");

    let others = create_each(&sessions, &[1, 2, 3]).await;
    let group = &created[0].as_ref().unwrap().id().expose()[..2];
    server.call(["SET", &format!("respire:session:v1:app:{{{group}}}:by-user"), "x"]);
    let all = others.iter().chain(created.iter().flatten());
    let mut ended = join_all(all.map(|session| sessions.end(session.id().expose()))).await;
    for result in ended.split_off(3) {
        fails(result, ErrorKind::Server, "WRONGTYPE");
    }
    ended.into_iter().for_each(Result::unwrap);
    assert!(!is_live(&sessions, &others[2]).await);
}

#[tokio::test]
async fn shared_calls_of_a_ranking_give_what_one_call_each_would() {
    let (server, redis) = direct(|builder| builder).await;
    warm(&redis).await;
    let mut random = fastrand::Rng::with_seed(15);
    let points: Vec<_> = (0..30).map(|_| (random.u8(..14), random.i8(-3..9))).collect();
    let window = RankingWindow::new(4, 24 * 365 * HOUR / 4);
    let [together, apart] =
        ["together", "apart"].map(|name| Ranking::moving(&redis, name, window).capacity(8));
    // Calls that the server answers with NOSCRIPT would be sent again in any order.
    Ranking::<u8>::moving(&redis, "load", window).add(0, 1).await.unwrap();

    let before = server.calls("evalsha");
    let scores = join_all(points.iter().map(|&(member, n)| together.add(member, n))).await;
    let (places, tops) = tokio::join!(
        join_all((0..14).map(|member| together.around(member, 1))),
        join_all((1..9).map(|count| together.top(count))),
    );
    assert!(server.calls("evalsha") - before <= 8);

    for (&(member, n), score) in points.iter().zip(scores) {
        assert_eq!(score.unwrap(), apart.add(member, n).await.unwrap());
    }
    for (member, places) in places.into_iter().enumerate() {
        assert_eq!(shown(places.unwrap()), shown(apart.around(member, 1).await.unwrap()));
    }
    for (count, top) in (1..).zip(tops) {
        assert_eq!(shown(top.unwrap()), shown(apart.top(count).await.unwrap()));
    }
}

#[tokio::test]
async fn clones_of_a_ranking_keep_their_own_capacity_and_prefix() {
    let (_server, redis) = direct(|builder| builder).await;
    warm(&redis).await;
    let small: Ranking = Ranking::all_time(&redis, "game").capacity(4);
    let large = small.clone().prefix("other").capacity(10);
    let additions = (0..40).map(|n| if n % 2 == 0 { &small } else { &large }.add(n, n));
    assert!(join_all(additions).await.iter().all(Result::is_ok));
    let (small, large) = tokio::join!(small.top(50), large.top(50));
    assert_eq!((small.unwrap().len(), large.unwrap().len()), (4, 10));
}
