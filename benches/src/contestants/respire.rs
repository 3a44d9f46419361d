use std::collections::HashMap;

use bytes::Bytes;
use respire::{Client, Event};
use respire_cache::NearCache;

use super::{CHANNEL, Contestant, Reader};
use crate::data::Entry;
use crate::target::Target;

/// respire, with its default settings.
#[derive(Clone, Debug)]
pub struct Respire(Client);

/// respire, taking a lease for each call.
#[derive(Clone, Debug)]
pub struct RespireLease(Client);

/// respire, behind a near cache with its default settings.
#[derive(Clone, Debug)]
pub struct RespireNear(Client, NearCache);

impl Reader for RespireNear {
    async fn connect(target: &Target) -> Option<Self> {
        let redis = target.respire().await;
        let near = NearCache::builder(&redis).build();
        Some(Self(redis, near))
    }

    async fn get(&mut self, key: &'static str) -> Option<String> {
        self.1.read(self.0.get(key)).await.unwrap()
    }
}

impl Reader for RespireLease {
    async fn connect(target: &Target) -> Option<Self> {
        Some(Self(target.respire().await))
    }

    async fn get(&mut self, key: &'static str) -> Option<String> {
        self.0.lease().await.unwrap().get(key).await.unwrap()
    }
}

impl Reader for Respire {
    async fn connect(target: &Target) -> Option<Self> {
        Some(Self(target.respire().await))
    }

    async fn get(&mut self, key: &'static str) -> Option<String> {
        self.0.get(key).await.unwrap()
    }
}

impl Contestant for Respire {
    async fn set(&mut self, key: &'static str, value: &'static str) {
        self.0.set(key, value).await.unwrap();
    }

    async fn incr(&mut self, key: &'static str) -> i64 {
        self.0.incr(key).await.unwrap()
    }

    async fn pipeline(&mut self, entries: &'static [Entry]) -> Vec<Option<String>> {
        let calls: Vec<_> = entries.iter().map(|entry| self.0.get(&entry.key)).collect();
        self.0.pipeline(calls).await.unwrap()
    }

    async fn lrange(&mut self) -> Vec<String> {
        self.0.lrange("list", 0, -1).await.unwrap()
    }

    async fn hgetall(&mut self) -> HashMap<String, String> {
        self.0.hgetall("hash").await.unwrap()
    }

    async fn zrange(&mut self) -> Vec<(String, f64)> {
        self.0.zrange("scores", 0, -1).with_scores().await.unwrap()
    }

    async fn xrange(&mut self) -> Vec<(String, Vec<String>)> {
        self.0.xrange("stream", ..).decode().await.unwrap()
    }

    async fn set_blob(&mut self, value: Bytes) {
        self.0.set("blob", value).await.unwrap();
    }

    async fn get_blob(&mut self) -> Bytes {
        self.0.get("blob").decode().await.unwrap()
    }

    async fn listen(self, _url: String, mut see: impl FnMut(&[u8]) -> bool + Send) {
        let mut news = self.0.subscribe([CHANNEL]).await.unwrap();
        while matches!(news.next().await, Some(Event::Message(message)) if see(message.payload())) {
        }
    }
}
