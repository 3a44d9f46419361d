use std::collections::HashMap;

use bytes::Bytes;
use fred::prelude::*;
use fred::types::config::TlsConnector;

use super::{CHANNEL, Contestant, Reader};
use crate::data::Entry;
use crate::target::Target;

/// fred, with `TCP_NODELAY` and room for bursts of messages.
#[derive(Clone, Debug)]
pub struct Fred(Client);

impl Reader for Fred {
    async fn connect(target: &Target) -> Option<Self> {
        let (host, port) = ("127.0.0.1", target.address().port());
        let server = match target {
            Target::Cluster(_) => ServerConfig::new_clustered(vec![(host, port)]),
            _ => ServerConfig::new_centralized(host, port),
        };
        let tls = target.rustls().map(|config| TlsConnector::Rustls(config.into()).into());
        let mut builder = Builder::from_config(Config { server, tls, ..Config::default() });
        builder.with_connection_config(|connection| connection.tcp.nodelay = Some(true));
        builder
            .with_performance_config(|performance| performance.broadcast_channel_capacity = 4096);
        let client = builder.build().unwrap();
        client.init().await.unwrap();
        Some(Self(client))
    }

    async fn get(&mut self, key: &'static str) -> Option<String> {
        self.0.get(Key::from_static_str(key)).await.unwrap()
    }
}

impl Contestant for Fred {
    async fn set(&mut self, key: &'static str, value: &'static str) {
        self.0
            .set(Key::from_static_str(key), Value::from_static_str(value), None, None, false)
            .await
            .unwrap()
    }

    async fn incr(&mut self, key: &'static str) -> i64 {
        self.0.incr(Key::from_static_str(key)).await.unwrap()
    }

    async fn pipeline(&mut self, entries: &'static [Entry]) -> Vec<Option<String>> {
        let pipeline = self.0.pipeline();
        for entry in entries {
            pipeline.get::<(), _>(Key::from_static_str(&entry.key)).await.unwrap();
        }
        pipeline.all().await.unwrap()
    }

    async fn lrange(&mut self) -> Vec<String> {
        self.0.lrange("list", 0, -1).await.unwrap()
    }

    async fn hgetall(&mut self) -> HashMap<String, String> {
        self.0.hgetall("hash").await.unwrap()
    }

    async fn zrange(&mut self) -> Vec<(String, f64)> {
        self.0.zrange("scores", 0, -1, None, false, None, true).await.unwrap()
    }

    async fn xrange(&mut self) -> Vec<(String, Vec<String>)> {
        self.0.xrange("stream", "-", "+", None).await.unwrap()
    }

    async fn set_blob(&mut self, value: Bytes) {
        self.0.set("blob", value, None, None, false).await.unwrap()
    }

    async fn get_blob(&mut self) -> Bytes {
        self.0.get("blob").await.unwrap()
    }

    async fn listen(self, _url: String, mut see: impl FnMut(&[u8]) -> bool + Send) {
        let mut messages = self.0.message_rx();
        self.0.subscribe(CHANNEL).await.unwrap();
        while see(messages.recv().await.unwrap().value.as_bytes().unwrap()) {}
    }
}
