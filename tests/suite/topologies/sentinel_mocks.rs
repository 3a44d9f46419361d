//! Sentinels that disagree, over real servers that all call themselves primaries.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use respire::Client;
use respire_tests::{Mock, Server, eventually};

use super::{mock_in, until_on};

#[derive(Clone, Default)]
struct Belief {
    /// The epoch and the primary's port. Without them it answers with errors.
    primary: Option<(u64, u16)>,
    peer: Option<u16>,
}

struct Sentinel {
    mock: Mock,
    belief: Arc<Mutex<Belief>>,
}

impl Sentinel {
    fn start(epoch: u64, primary: &Server) -> Self {
        let belief = Belief { primary: Some((epoch, primary.port())), peer: None };
        let belief = Arc::new(Mutex::new(belief));
        let shared = belief.clone();
        let mock = mock_in("sentinel", move |command| {
            let Belief { primary, peer } = shared.lock().clone();
            match (command.word(1).as_str(), primary, peer) {
                ("MASTER", Some((epoch, _)), _) => format!("%1\r\n+config-epoch\r\n+{epoch}\r\n"),
                ("GET-MASTER-ADDR-BY-NAME", Some((_, port)), _) => {
                    format!("*2\r\n+127.0.0.1\r\n+{port}\r\n")
                }
                ("SENTINELS", _, Some(port)) => format!(
                    "*1\r\n%3\r\n+ip\r\n+127.0.0.1\r\n+port\r\n+{port}\r\n+flags\r\n+sentinel\r\n"
                ),
                _ => "-ERR not now\r\n".to_owned(),
            }
        });
        Self { mock, belief }
    }

    fn name(&self, epoch: u64, primary: &Server) {
        self.belief.lock().primary = Some((epoch, primary.port()));
    }

    fn fail(&self) {
        self.belief.lock().primary = None;
    }

    /// Waits until a few refreshes have asked it.
    async fn until_heard(&self) {
        let asked = || self.mock.commands().iter().filter(|line| line.contains("ADDR")).count();
        let before = asked();
        eventually("it has been asked", || async { asked() > before + 3 }).await;
    }
}

async fn connect(sentinels: &[&Sentinel]) -> Client {
    let hosts: Vec<_> = sentinels.iter().map(|it| it.mock.address().to_string()).collect();
    let settings = Client::builder(format!("redis+sentinel://{}/service", hosts.join(",")));
    settings.refresh_interval(Duration::from_millis(30)).connect().await.unwrap()
}

async fn assert_on(redis: &Client, primary: &Server) {
    assert_eq!(redis.nodes().await.unwrap()[0].address().port(), Some(primary.port()));
}

#[tokio::test]
async fn a_sentinel_that_lags_never_leads_back_to_an_old_primary() {
    let (a, b) = (Server::start(), Server::start());
    let (leader, laggard) = (Sentinel::start(0, &a), Sentinel::start(0, &a));
    let redis = connect(&[&laggard, &leader]).await;
    for (epoch, primary) in [(1, &b), (2, &a), (3, &b)] {
        leader.name(epoch, primary);
        until_on(&redis, primary).await;
    }
    // Two failovers pass between two refreshes, and the laggard hears of the first.
    leader.name(5, &b);
    leader.until_heard().await;
    leader.fail();
    laggard.name(4, &a);
    laggard.until_heard().await;
    assert_on(&redis, &b).await;

    // With the new primary gone, what there is to go by counts.
    b.kill();
    until_on(&redis, &a).await;
}

#[tokio::test]
async fn sentinels_whose_epochs_began_again_are_followed() {
    let (a, b) = (Server::start(), Server::start());
    let sentinel = Sentinel::start(9, &a);
    let redis = connect(&[&sentinel]).await;
    sentinel.name(1, &b);
    until_on(&redis, &b).await;
}

#[tokio::test]
async fn a_stranger_at_the_address_of_a_former_sentinel_is_not_asked() {
    let (ours, theirs) = (Server::start(), Server::start());
    let (seed, peer) = (Sentinel::start(1, &ours), Sentinel::start(1, &ours));
    seed.belief.lock().peer = Some(peer.mock.address().port());
    let redis = connect(&[&seed]).await;
    peer.until_heard().await;
    seed.belief.lock().peer = None;
    peer.fail();
    seed.until_heard().await;
    seed.until_heard().await;

    peer.name(50, &theirs);
    seed.until_heard().await;
    assert_on(&redis, &ours).await;
}
