use std::collections::HashMap;
use std::fmt;

use bytes::Bytes;
use futures_util::StreamExt;
use rustis::client::{BatchPreparedCommand, Client, IntoConfig};
use rustis::commands::*;

use super::{CHANNEL, Contestant, Reader};
use crate::data::Entry;
use crate::target::Target;

/// rustis, with its default settings, which include `TCP_NODELAY`.
#[derive(Clone)]
pub struct Rustis(Client);

impl Reader for Rustis {
    async fn connect(target: &Target) -> Option<Self> {
        let scheme = if matches!(target, Target::Cluster(_)) { "redis+cluster" } else { "redis" };
        let config = format!("{scheme}://{}", target.address()).into_config().unwrap();
        let config = match target.rustls() {
            None => config,
            #[cfg(feature = "rustis-tls")]
            Some(tls) => {
                let mut config = config;
                config.tls_config = Some(rustis::client::TlsConfig::new(tls));
                config
            }
            #[cfg(not(feature = "rustis-tls"))]
            Some(_) => return None,
        };
        Some(Self(Client::connect(config).await.unwrap()))
    }

    async fn get(&mut self, key: &'static str) -> Option<String> {
        self.0.get(key).await.unwrap()
    }
}

impl Contestant for Rustis {
    async fn set(&mut self, key: &'static str, value: &'static str) {
        self.0.set(key, value).await.unwrap();
    }

    async fn incr(&mut self, key: &'static str) -> i64 {
        self.0.incr(key).await.unwrap()
    }

    async fn pipeline(&mut self, entries: &'static [Entry]) -> Vec<Option<String>> {
        let mut pipeline = self.0.create_pipeline();
        pipeline.reserve(entries.len());
        for entry in entries {
            pipeline.get::<()>(entry.key.as_str()).queue();
        }
        pipeline.execute().await.unwrap()
    }

    async fn lrange(&mut self) -> Vec<String> {
        self.0.lrange("list", 0, -1).await.unwrap()
    }

    async fn hgetall(&mut self) -> HashMap<String, String> {
        self.0.hgetall("hash").await.unwrap()
    }

    async fn zrange(&mut self) -> Vec<(String, f64)> {
        self.0.zrange_with_scores("scores", 0, -1, ZRangeOptions::default()).await.unwrap()
    }

    async fn xrange(&mut self) -> Vec<(String, Vec<String>)> {
        self.0.xrange("stream", "-", "+", None).await.unwrap()
    }

    async fn set_blob(&mut self, value: Bytes) {
        self.0.set("blob", value).await.unwrap();
    }

    async fn get_blob(&mut self) -> Bytes {
        self.0.get("blob").await.unwrap()
    }

    async fn listen(self, _url: String, mut see: impl FnMut(&[u8]) -> bool + Send) {
        let mut news = self.0.subscribe(CHANNEL).await.unwrap();
        while news.next().await.is_some_and(|message| see(message.unwrap().payload())) {}
    }
}

impl fmt::Debug for Rustis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Rustis")
    }
}
