//! Receiving what a raw socket publishes.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use respire::Command;

use super::raw::Socket;
use crate::contestants::{CHANNEL, Contestant};
use crate::data::blob;
use crate::meter::{Meter, Round, Sample, thread_cpu};
use crate::target::Target;

const BURST: usize = 200;
/// The publisher waits when it is this far ahead, so that nobody's buffer overflows.
const LEAD: u64 = 2_000;

pub(super) async fn receive<C: Contestant>(client: C, target: &Target, round: Round) -> Sample {
    let text = blob(64 * BURST);
    let mut burst = Vec::new();
    text.chunks(64)
        .for_each(|payload| Command::new("PUBLISH").arg(CHANNEL).arg(payload).encode(&mut burst));
    let received = Arc::new(AtomicU64::new(0));
    let counter = received.clone();
    let mut count = 0;
    let see = move |payload: &[u8]| {
        if !payload.is_empty() {
            assert!(payload == &text[count % BURST * 64..][..64]);
            count += 1;
            counter.store(count as u64, Relaxed);
        }
        !payload.is_empty()
    };
    let listeners = || target.server().call(["PUBSUB", "NUMSUB", CHANNEL]).list()[1].integer();
    respire_tests::wait_until("the last round's subscriber has left", || listeners() == 0);
    let listener = tokio::spawn(client.listen(target.url(), see));
    respire_tests::eventually("the client has subscribed", || async { listeners() == 1 }).await;

    let mut socket = Socket::connect(target);
    let mut meter = Meter::start(round);
    let publish = move || {
        let (start, cpu, mut sent) = (Instant::now(), thread_cpu(), 0);
        while start.elapsed() < round.length {
            if sent > received.load(Relaxed) + LEAD {
                std::thread::sleep(Duration::from_micros(50));
            } else {
                socket.exchange(&burst, BURST);
                sent += BURST as u64;
            }
        }
        (sent, received, thread_cpu() - cpu)
    };
    let (sent, received, harness) =
        tokio::task::spawn_blocking(publish).await.expect("the publisher");
    target.server().call(["PUBLISH", CHANNEL, ""]);
    listener.await.expect("every message is right");
    assert_eq!(received.load(Relaxed), sent);
    meter.excuse(harness);
    meter.finish(sent, Vec::new())
}
