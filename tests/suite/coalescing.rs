//! Requests of the cache and the recipes that wait at the same moment share a command.

use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::join_all;
use parking_lot::Mutex;
use respire::hook::CommandView;
use respire::internal::{Coalesce, Coalescer};
use respire::{Client, Error, ErrorKind, Hook, NodeState, Result, Script, key_slot};
use respire_tests::{Cluster, Mock, Proxy, Server, eventually};
use tokio::runtime::Builder;
use tokio::task::spawn_blocking;

use crate::failures::patient;
use crate::runners::on_every_topology;

static INCREMENT: Script<Vec<i64>> = Script::new(
    "local all = {} for i, key in ipairs(KEYS) do all[i] = redis.call('INCR', key) end return all",
);

/// Increments keys, and records how many each command had.
#[derive(Clone, Default)]
struct Increment(Arc<Mutex<Vec<usize>>>);

impl Coalesce for Increment {
    type Request = String;
    type Response = i64;
    const MAX_REQUESTS: usize = 16;

    fn key(request: &String) -> &[u8] {
        request.as_bytes()
    }

    async fn send(
        &self,
        redis: &Client,
        keys: &[String],
        timeout: Option<Duration>,
    ) -> Result<Vec<Result<i64>>> {
        self.0.lock().push(keys.len());
        let call = redis.eval(&INCREMENT, keys, ());
        let counts = call.timeout(timeout.unwrap_or(Duration::from_secs(30))).await?;
        Ok(counts.into_iter().map(Ok).collect())
    }
}

async fn all_at_once(coalescer: &Coalescer<Increment>, keys: &[String]) -> Vec<Result<i64>> {
    coalescer.command().0.lock().clear();
    join_all(keys.iter().map(|key| coalescer.call(key.clone(), None))).await
}

/// One that has learnt where the keys are.
async fn ready(redis: &Client) -> Coalescer<Increment> {
    let coalescer = Coalescer::new(redis, Increment::default());
    for _ in 0..2 {
        all_at_once(&coalescer, &keys("ok:warm", 2)).await;
    }
    coalescer
}

fn keys(prefix: &str, count: usize) -> Vec<String> {
    (0..count).map(|n| format!("{prefix}:{n}")).collect()
}

fn sizes(coalescer: &Coalescer<Increment>) -> Vec<usize> {
    let mut sizes = coalescer.command().0.lock().clone();
    sizes.sort_unstable();
    sizes
}

#[test]
fn each_caller_gets_its_own_result() {
    let test = async |redis: Client| {
        let coalescer = ready(&redis).await;
        let keys = [keys("{a}", 50), keys("{b}", 50), keys("apart", 50)].concat();
        for (start, key) in keys.iter().enumerate() {
            redis.set(key, start).await.unwrap();
        }
        let counts = all_at_once(&coalescer, &keys).await;
        assert!(counts.into_iter().map(Result::unwrap).eq(1..=150));
        assert_eq!(sizes(&coalescer).last(), Some(&16));
    };
    on_every_topology(|redis| async move {
        // With one thread, no worker can send a queue while it is still being filled.
        let runtime = || Builder::new_current_thread().enable_all().build().unwrap();
        spawn_blocking(move || runtime().block_on(test(redis))).await.unwrap();
    });
}

#[tokio::test]
async fn the_first_caller_goes_at_once_and_the_rest_in_bounded_commands() {
    let server = Server::start();
    let coalescer = ready(&Client::connect(server.url()).await.unwrap()).await;
    all_at_once(&coalescer, &keys("k", 38)).await;
    assert_eq!(sizes(&coalescer), [1, 5, 16, 16]);

    coalescer.command().0.lock().clear();
    let mut lone = Box::pin(coalescer.call("lone".into(), None));
    let _ = (&mut lone).now_or_never();
    assert_eq!(sizes(&coalescer), [1], "it is sent in its first poll");
}

#[tokio::test]
async fn a_cancelled_request_is_left_out() {
    let server = Server::start();
    let redis = Client::connect(server.url()).await.unwrap();
    let coalescer = ready(&redis).await;
    let call = |key: &str| coalescer.call(key.into(), None);
    let cancelled = async { assert!(call("cancelled").now_or_never().is_none()) };
    let (first, (), last) = tokio::join!(biased; call("first"), cancelled, call("last"));
    assert_eq!((first.unwrap(), last.unwrap()), (1, 1));
    assert_eq!(redis.get("cancelled").await.unwrap(), None);
}

#[tokio::test]
async fn a_request_that_is_cancelled_during_an_outage_is_not_sent_with_the_others() {
    let server = Server::start();
    let proxy = Proxy::start(server.address());
    let redis = patient(proxy.url()).connect().await.unwrap();
    let coalescer = ready(&redis).await;
    proxy.begin_outage();
    let is_down = || std::future::ready(redis.stats().nodes[0].state != NodeState::Connected);
    eventually("the client notices", is_down).await;
    coalescer.command().0.lock().clear();
    let call = |key: &str| coalescer.call(key.into(), None);
    let cancelled = async {
        let all_wait = || std::future::ready(sizes(&coalescer).iter().sum::<usize>() == 3);
        tokio::select! {
            count = call("cancelled") => panic!("{count:?}"),
            () = eventually("they wait for a connection", all_wait) => proxy.end_outage(),
        }
    };
    let (first, (), last) = tokio::join!(biased; call("first"), cancelled, call("last"));
    assert_eq!((first.unwrap(), last.unwrap()), (1, 1));
    assert_eq!(redis.get("cancelled").await.unwrap(), None);
}

#[tokio::test]
async fn requests_on_a_lease_keep_their_order() {
    let server = Server::start();
    let lease = Client::connect(server.url()).await.unwrap().lease().await.unwrap();
    let coalescer = Coalescer::new(&lease, Increment::default());
    // A call that the server answers with NOSCRIPT would be sent again behind the others.
    coalescer.call("load".into(), None).await.unwrap();
    let call = || coalescer.call("n".into(), None);
    let counts = tokio::try_join!(biased; call(), call(), lease.incr("n"));
    assert_eq!(counts.unwrap(), (1, 2, 3));
}

#[tokio::test]
async fn each_caller_keeps_its_own_deadline() {
    let server = Server::start();
    let proxy = Proxy::start(server.address());
    let coalescer = ready(&Client::connect(proxy.url()).await.unwrap()).await;
    coalescer.command().0.lock().clear();
    let call = |key: &str, millis| coalescer.call(key.into(), Some(Duration::from_millis(millis)));
    proxy.pause();
    let hasty = call("hasty", 50).inspect(|_| proxy.resume());
    let (_, hasty, patient) =
        tokio::join!(biased; call("first", 60_000), hasty, call("patient", 60_000));
    let late = hasty.unwrap_err();
    assert_eq!((late.kind(), late.may_have_run()), (ErrorKind::Timeout, true));
    assert_eq!((patient.unwrap(), sizes(&coalescer)), (1, vec![1, 2]));
}

#[tokio::test]
async fn a_refusal_of_one_key_fails_no_other() {
    let server = Server::start();
    server.call(["ACL", "SETUSER", "app", "on", ">secret", "+@all", "~ok:*"]);
    let redis = Client::connect(format!("redis://app:secret@{}", server.address())).await.unwrap();
    let keys = [keys("ok", 3), keys("forbidden", 1)].concat();
    let results = all_at_once(&ready(&redis).await, &keys).await;
    let outcomes: Vec<_> = results.iter().map(|it| it.as_ref().map_err(|it| it.code())).collect();
    assert_eq!(outcomes, [Ok(&1), Ok(&1), Ok(&1), Err(Some("NOPERM"))]);
}

#[tokio::test]
async fn nothing_is_merged_on_a_server_that_may_be_a_sharding_proxy() {
    let server = Server::start();
    server.call(["ACL", "SETUSER", "default", "-client"]);
    let coalescer = ready(&Client::connect(server.url()).await.unwrap()).await;
    assert!(all_at_once(&coalescer, &keys("k", 5)).await.iter().all(Result::is_ok));
    assert_eq!(sizes(&coalescer), [1; 5]);
}

#[tokio::test]
async fn keys_are_grouped_by_the_slot_that_they_have_with_the_key_prefix() {
    let cluster = Cluster::builder().replicas(0).start();
    let redis = Client::builder(cluster.url()).key_prefix("p:").connect().await.unwrap();
    let parts = |key: &String| key_slot(key) == key_slot("k") && key.len() > 1;
    let other = (0..).map(|n| n.to_string()).find(parts).unwrap();
    assert_ne!(key_slot(format!("p:{other}")), key_slot("p:k"));
    let keys = ["k".to_owned(), "k".to_owned(), other];
    let counts = all_at_once(&ready(&redis).await, &keys).await;
    assert_eq!(counts.into_iter().map(Result::unwrap).sum::<i64>(), 1 + 2 + 1);
}

#[tokio::test]
async fn a_command_whose_callers_have_all_gone_is_not_sent_after_an_outage() {
    let server = Server::start();
    let redis = Client::builder(server.url()).max_in_flight(1).connect().await.unwrap();
    let coalescer = ready(&redis).await;
    server.call(["CLIENT", "PAUSE", "60000", "WRITE"]);
    let mut first = Box::pin(coalescer.call("first".into(), None));
    assert!((&mut first).now_or_never().is_none());
    let gone = keys("gone", 2);
    let is_merged = || std::future::ready(sizes(&coalescer) == [2]);
    tokio::select! {
        biased;
        counts = all_at_once(&coalescer, &gone) => panic!("{counts:?}"),
        () = eventually("they wait for room", is_merged) => {}
    }
    let is_withdrawn = || std::future::ready(redis.stats().in_flight == 1);
    eventually("their command is withdrawn", is_withdrawn).await;
    server.call(["CLIENT", "UNPAUSE"]);
    assert_eq!((first.await.unwrap(), redis.exists(&gone).await.unwrap()), (1, 0));
}

#[tokio::test]
async fn a_hook_does_not_see_the_question_about_the_server() {
    struct OnlyScripts;
    impl Hook for OnlyScripts {
        fn before(&self, command: &CommandView<'_>) -> Result<()> {
            let refusal = Error::new(ErrorKind::Usage, "only scripts");
            command.name().starts_with("EVAL").then_some(()).ok_or(refusal)
        }
    }
    let server = Server::start();
    let redis = Client::builder(server.url()).hook(OnlyScripts).connect().await.unwrap();
    let coalescer = ready(&redis).await;
    all_at_once(&coalescer, &keys("k", 5)).await;
    assert_eq!(sizes(&coalescer), [1, 4]);
}

#[tokio::test]
async fn a_proxy_that_hangs_up_on_that_question_is_asked_no_more() {
    let mock = Mock::start(|mut connection| async move {
        while connection.read().await.is_some_and(|command| command.name() != "CLIENT") {
            connection.write("*1\r\n:1\r\n").await;
        }
    });
    let coalescer = ready(&Client::connect(mock.url()).await.unwrap()).await;
    let connections = mock.accepted();
    assert!(all_at_once(&coalescer, &keys("k", 5)).await.iter().all(Result::is_ok));
    assert_eq!((sizes(&coalescer), mock.accepted()), (vec![1; 5], connections));
}
