use std::sync::Arc;
use std::time::Instant;

use futures_util::future::join_all;
use parking_lot::Mutex;
use respire::ErrorKind;
use respire_recipes::{Lock, LockGuard};
use respire_tests::{Chaos, Cluster, Proxy, Server, eventually};
use tokio::time::{sleep, timeout};

use super::lock::KEY;
use super::{MINUTE, expiring_keys, ms, until_gone};
use crate::failures::{LONG, SHORT, direct, fails, patient, proxied};

fn is_locked(server: &Server) -> bool {
    server.call(["EXISTS", KEY]).integer() == 1
}

/// Also has the server learn the script, so that the next request runs at its first try.
async fn warm(lock: Lock) -> Lock {
    lock.try_acquire().await.unwrap().unwrap().release().await.unwrap();
    lock
}

#[tokio::test]
async fn an_acquire_and_a_release_survive_a_lost_reply() {
    let (server, proxy, redis) = proxied(|builder| builder).await;
    let lock = warm(Lock::new(&redis, "job")).await;
    proxy.swallow_reply_to("EVALSHA");
    let guard = lock.try_acquire().await.unwrap().unwrap();
    assert_eq!(server.call(["GET", KEY]).text(), format!("{} {}", guard.token(), guard.fence()));
    proxy.swallow_reply_to("EVALSHA");
    assert!(guard.release().await.unwrap());
    assert!(!is_locked(&server) && proxy.accepted() == 3);
}

#[tokio::test]
async fn a_request_that_is_sent_again_keeps_its_deadline() {
    let (_server, proxy, redis) = proxied(|builder| builder.timeout(ms(4000))).await;
    let guard = Lock::new(&redis, "job").try_acquire().await.unwrap().unwrap();
    proxy.pause();
    let start = Instant::now();
    let (result, ()) = tokio::join!(guard.release(), async {
        sleep(ms(3500)).await;
        proxy.cut_all();
    });
    // A deadline of its own would have ended the second copy after 7.5 s.
    assert!(start.elapsed() < ms(7000), "{:?}", start.elapsed());
    assert!(result.unwrap_err().may_have_run());
}

#[tokio::test]
async fn an_acquire_that_is_cancelled_or_times_out_after_it_ran_leaves_no_lock() {
    for cancel in [true, false] {
        let (server, proxy, redis) =
            proxied(|builder| builder.timeout(if cancel { LONG } else { 2 * SHORT })).await;
        let lock = warm(Lock::new(&redis, "job").ttl(10 * MINUTE)).await;
        proxy.delay(ms(2000));
        let mut acquire = Box::pin(lock.try_acquire());
        tokio::select! {
            _ = &mut acquire => panic!("its reply is held back"),
            () = eventually("it ran", || async { is_locked(&server) }) => {}
        }
        if cancel {
            drop(acquire);
        } else {
            fails(acquire.await, ErrorKind::Timeout, "may have run");
        }
        proxy.delay(ms(0));
        eventually("it is released", || async { !is_locked(&server) }).await;
    }
}

#[tokio::test]
async fn a_request_that_arrives_after_it_was_given_up_takes_nothing() {
    // The first link leads through a second proxy, which holds the request while the release,
    // on a new link, overtakes it.
    let server = Server::start();
    let slow = Proxy::start(server.address());
    let front = Proxy::start(slow.address());
    let redis = patient(front.url()).connect().await.unwrap();
    let lock = warm(Lock::new(&redis, "job").ttl(10 * MINUTE)).await;
    slow.pause();
    assert!(timeout(SHORT, lock.try_acquire()).await.is_err());
    front.retarget(server.address());
    front.cut_all();
    let ended = || server.call(["KEYS", &format!("{KEY}:ended:*")]).list().len();
    eventually("it is revoked", || async { ended() == 1 }).await;
    let before = server.calls("evalsha");
    slow.resume();
    eventually("the request arrives", || async { server.calls("evalsha") > before }).await;
    assert!(!is_locked(&server));
    assert_eq!(expiring_keys(&redis).await.len(), 2);
}

#[tokio::test]
async fn a_grant_that_comes_too_late_is_no_guard() {
    let (_server, proxy, redis) = proxied(|builder| builder).await;
    proxy.delay(ms(200));
    let result = Lock::new(&redis, "job").ttl(ms(100)).try_acquire().await;
    fails(result, ErrorKind::Timeout, "too long for a ttl of 100ms");
}

#[tokio::test]
async fn renewals_end_with_the_release() {
    let (server, redis) = direct(|builder| builder).await;
    join_all((0..40).map(async |n| {
        let lock = Lock::new(&redis, n).ttl(ms(1500));
        let guard = lock.try_acquire().await.unwrap().unwrap();
        // Around the first renewal.
        sleep(ms(490 + n / 2)).await;
        guard.release().await.unwrap();
    }))
    .await;
    redis.ping().await.unwrap();
    assert!(expiring_keys(&redis).await.iter().all(|key| key.ends_with(":fence")));
    let before = server.calls("evalsha");
    sleep(ms(700)).await;
    assert_eq!(server.calls("evalsha"), before);
}

#[tokio::test]
async fn a_renewal_that_fails_is_retried() {
    let (server, redis) = direct(|builder| builder).await;
    let guard = Lock::new(&redis, "job").ttl(ms(3000)).try_acquire().await.unwrap().unwrap();
    server.call(["ACL", "SETUSER", "default", "-evalsha"]);
    eventually("one fails", || async { server.info("errorstat_NOPERM").is_some() }).await;
    server.call(["ACL", "SETUSER", "default", "+evalsha"]);
    assert!(timeout(ms(2500), guard.lost()).await.is_err());
    assert!(guard.release().await.unwrap());
}

#[tokio::test]
async fn a_holder_on_a_silent_link_knows_before_the_lease_ends() {
    let (server, proxy, redis) = proxied(|builder| builder).await;
    let lock = warm(Lock::new(&redis, "job").ttl(ms(2000))).await;
    // Counting from the reply would trust the lease for too long.
    proxy.delay(ms(400));
    let guard = lock.try_acquire().await.unwrap().unwrap();
    proxy.pause();
    let on_server = ms(server.call(["PTTL", KEY]).integer() as u64);
    assert!(guard.remaining() < on_server);
    timeout(LONG, guard.lost()).await.unwrap();
    proxy.resume();
    redis.ping().await.unwrap();
    assert!(!guard.is_held() && !guard.release().await.unwrap());
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn two_guards_never_both_believe_under_contention_and_cuts() {
    let server = Server::start();
    // Guards of holders that were cut off are kept, so each successor can question them.
    let (guards, last_fence) = (Mutex::new(Vec::<Arc<LockGuard>>::new()), Mutex::new(0));
    let (grants, losses) = (Mutex::new(0), Mutex::new(0));
    let start = Instant::now();
    let enough = || *grants.lock() >= 60 && *losses.lock() >= 4;
    let contend = async |seed| {
        let proxy = Proxy::start(server.address());
        let redis = patient(proxy.url()).timeout(SHORT).lazy().unwrap();
        proxy.chaos(Chaos { seed, cut: 0.05, split: 0.1, delay: 0.1, max_delay: ms(30) });
        let lock = Lock::new(&redis, "job").ttl(ms(300));
        let mut random = fastrand::Rng::with_seed(seed);
        while !enough() && start.elapsed() < 2 * MINUTE {
            let patience = ms(random.u64(1..600));
            let Ok(Ok(Some(guard))) = timeout(patience, lock.acquire(ms(400))).await else {
                sleep(ms(5)).await;
                continue;
            };
            let others_believe = guards.lock().iter().any(|other| other.is_held());
            if !guard.is_held() {
                continue;
            }
            assert!(!others_believe);
            assert!(std::mem::replace(&mut *last_fence.lock(), guard.fence()) < guard.fence());
            *grants.lock() += 1;
            let guard = Arc::new(guard);
            guards.lock().push(guard.clone());
            if random.u8(..12) == 0 {
                proxy.pause();
                guard.lost().await;
                *losses.lock() += 1;
                sleep(ms(random.u64(..100))).await;
                proxy.resume();
            } else {
                sleep(ms(random.u64(..20))).await;
                guards.lock().retain(|other| !Arc::ptr_eq(other, &guard));
            }
        }
    };
    join_all((0..5).map(contend)).await;
    assert!(enough(), "{grants:?} grants, {losses:?} losses");
}

#[tokio::test]
async fn replicas_must_acknowledge_when_asked_to() {
    let (server, redis) = direct(|builder| builder).await;
    server.call(["CONFIG", "SET", "repl-diskless-sync-delay", "0"]);
    let replica = Server::builder().replica_of(&server).start();
    replica.wait_until_synced();
    let lock = Lock::new(&redis, "job").ttl(ms(3000)).replicas(1);
    eventually("the replica answers", || async {
        let synced = redis.pipeline((redis.set("probe", 1), redis.wait(1, SHORT))).await;
        synced.unwrap().1.replicas == 1
    })
    .await;
    let guard = lock.try_acquire().await.unwrap().unwrap();
    assert!(is_locked(&replica));
    replica.freeze();
    timeout(LONG, guard.lost()).await.unwrap();
    guard.release().await.unwrap();
    let result = lock.ttl(10 * MINUTE).try_acquire().await;
    fails(result, ErrorKind::Unavailable, "0 of 1 replicas acknowledged");
    until_gone(&redis, KEY).await;
}

#[tokio::test]
async fn a_lock_is_kept_through_a_slot_move() {
    let cluster = Cluster::builder().node_timeout(2 * MINUTE).replicas(0).start();
    let redis = patient(cluster.url()).connect().await.unwrap();
    let guard = Lock::new(&redis, "job").try_acquire().await.unwrap().unwrap();
    let slot = cluster.slot(KEY);
    let moving = cluster.begin_move(slot, cluster.other_primary(slot));
    assert!(guard.extend(MINUTE).await.unwrap());
    moving.move_key(KEY);
    assert!(guard.extend(MINUTE).await.unwrap());
    moving.finish();
    assert!(guard.release().await.unwrap());
}
