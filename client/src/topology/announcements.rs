//! Listening to every Sentinel, so that a failover is acted on when it happens.

use std::sync::Arc;
use std::time::Instant;

use futures_core::Stream;
use futures_util::future::join_all;
use respire_pubsub::{
    Connection, Connector, ErrorKind, Event, Hub, Kind, Options, Placement, Topic,
};

use super::State;
use super::sentinel::Sentinels;
use crate::backoff::LONGEST_PAUSE;
use crate::connect::{Purpose, Transport};
use crate::context::Context;
use crate::{Address, Error, Result};

/// The leader of a failover says this two ticks of its timer, over 100 ms, before it promotes.
const ELECTED: &str = "+elected-leader";
const ABORTS: [&str; 2] = ["-failover-abort-no-good-slave", "-failover-abort-slave-timeout"];
/// The leader announces the promotion before anyone announces the switch.
const CHANGES: [&str; 6] =
    ["+switch-master", "+promoted-slave", "+slave", "+sentinel", "+sdown", "-sdown"];

struct OneSentinel {
    context: Arc<Context>,
    address: Address,
}

/// Asks for a refresh at each announcement, and at each gap in which one may have been missed.
pub(super) async fn listen(state: &State, sentinels: &Sentinels) {
    let mut known = sentinels.known.subscribe();
    loop {
        let addresses = known.borrow_and_update().clone();
        let listeners =
            join_all(addresses.into_iter().map(|address| listen_to(state, sentinels, address)));
        tokio::select! {
            _ = listeners => return,
            Ok(()) = known.changed() => {}
        }
    }
}

async fn listen_to(state: &State, sentinels: &Sentinels, address: Address) {
    let context = &state.context;
    let config = &context.config;
    let options = Options::default().timeout(config.timeout).heartbeat(config.heartbeat);
    let hub = Hub::new(OneSentinel { context: context.clone(), address: address.clone() }, options);
    loop {
        match hub.subscribe(Kind::Channel, [&[ELECTED][..], &ABORTS, &CHANGES].concat()).await {
            Ok(mut announcements) => {
                sentinels.announced.notify_one();
                while let Some(event) = announcements.next().await {
                    if concerns(&event, &sentinels.service) {
                        hold_or_release(state, &address, &event);
                        sentinels.announced.notify_one();
                    }
                }
            }
            // A Sentinel that will not announce is asked instead.
            Err(error) if error.kind() == ErrorKind::Refused => context.trouble.notify_one(),
            Err(_) => {}
        }
        tokio::time::sleep(LONGEST_PAUSE).await;
    }
}

/// A refresh would come to the same, but perhaps too late.
fn hold_or_release(state: &State, sentinel: &Address, event: &Event) {
    let (Event::Message(message), Some(layout)) = (event, &*state.layout.load()) else { return };
    let is_on = |channel: &str| message.channel() == channel.as_bytes();
    if is_on(ELECTED) {
        layout.shards[0].primary.hold(sentinel);
    } else if ABORTS.into_iter().any(is_on) {
        layout.shards[0].primary.release(sentinel, Instant::now());
    }
}

/// One Sentinel may watch hundreds of services.
fn concerns(event: &Event, service: &str) -> bool {
    let Event::Message(message) = event else { return true };
    message.payload().split(|byte| *byte == b' ').any(|word| word == service.as_bytes())
}

impl Connector for OneSentinel {
    type Node = Address;
    type Layout = Address;
    type Io = Transport;
    type Error = Error;

    fn layouts(&self) -> impl Stream<Item = Result<Address>> + Send {
        futures_util::stream::iter([Ok(self.address.clone())])
    }

    fn place<'a>(&self, address: &'a Address, _: &Topic) -> Placement<'a, Address> {
        Placement::Any(std::slice::from_ref(address))
    }

    async fn connect(&self, address: &Address) -> Result<Connection<Transport>> {
        let opened = self.context.dialer.dial(address, Purpose::Sentinel).await?;
        Ok(Connection::new(opened.stream, opened.server.protocol()).renew_at(opened.renew_at))
    }
}
