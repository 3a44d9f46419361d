use std::collections::HashMap;
use std::fmt;
use std::time::Duration;

use bytes::Bytes;
use futures_util::StreamExt;
use redis::aio::{ConnectionLike, MultiplexedConnection};
use redis::caching::CacheConfig;
use redis::cluster::ClusterClient;
use redis::cluster_async::ClusterConnection;
use redis::io::tcp::TcpSettings;
use redis::{
    AsyncCommands, AsyncConnectionConfig, Client, ConnectionInfo, IntoConnectionInfo,
    TlsCertificates,
};

use super::{CHANNEL, Contestant, Reader};
use crate::data::Entry;
use crate::target::Target;

/// redis-rs, on a multiplexed connection with `TCP_NODELAY`.
#[derive(Clone)]
pub struct RedisRs<C = MultiplexedConnection>(C);

/// redis-rs on a cluster.
pub type RedisRsCluster = RedisRs<ClusterConnection>;

/// redis-rs behind deadpool-redis, taking a connection for each call.
#[derive(Clone, Debug)]
pub struct Deadpool(deadpool_redis::Pool);

/// redis-rs with its client-side cache, which by default has room for 10,000 keys.
#[derive(Clone, Debug)]
pub struct RedisRsCached(MultiplexedConnection);

fn no_delay() -> TcpSettings {
    TcpSettings::default().set_nodelay(true)
}

fn settings(url: String) -> ConnectionInfo {
    url.into_connection_info().unwrap().set_tcp_settings(no_delay())
}

/// The two kinds of connection.
pub trait Open: ConnectionLike + Clone + Send + Sync + 'static {
    /// Connects to the target.
    fn open(target: &Target) -> impl Future<Output = Self>;
}

impl Open for MultiplexedConnection {
    async fn open(target: &Target) -> Self {
        let client = match target {
            Target::Tls(_, authority) => {
                let trust =
                    TlsCertificates { client_tls: None, root_cert: Some(authority.clone().into()) };
                Client::build_with_tls(settings(target.url()), trust)
            }
            _ => Client::open(settings(target.url())),
        };
        // Its default of half a second would cut off the largest values.
        let config =
            AsyncConnectionConfig::new().set_response_timeout(Some(Duration::from_secs(30)));
        client.unwrap().get_multiplexed_async_connection_with_config(&config).await.unwrap()
    }
}

impl Open for ClusterConnection {
    async fn open(target: &Target) -> Self {
        let client = ClusterClient::builder([target.url()]).tcp_settings(no_delay()).build();
        client.unwrap().get_async_connection().await.unwrap()
    }
}

impl Reader for RedisRsCached {
    async fn connect(target: &Target) -> Option<Self> {
        let client = Client::open(settings(format!("{}?protocol=resp3", target.url()))).unwrap();
        let config = AsyncConnectionConfig::new().set_cache_config(CacheConfig::new());
        Some(Self(client.get_multiplexed_async_connection_with_config(&config).await.unwrap()))
    }

    async fn get(&mut self, key: &'static str) -> Option<String> {
        self.0.get(key).await.unwrap()
    }
}

impl Reader for Deadpool {
    async fn connect(target: &Target) -> Option<Self> {
        let manager = deadpool_redis::Manager::new(settings(target.url())).unwrap();
        Some(Self(deadpool_redis::Pool::builder(manager).max_size(128).build().unwrap()))
    }

    async fn get(&mut self, key: &'static str) -> Option<String> {
        self.0.get().await.unwrap().get(key).await.unwrap()
    }
}

impl<C: Open> Reader for RedisRs<C> {
    async fn connect(target: &Target) -> Option<Self> {
        Some(Self(C::open(target).await))
    }

    async fn get(&mut self, key: &'static str) -> Option<String> {
        self.0.get(key).await.unwrap()
    }
}

impl<C: Open> Contestant for RedisRs<C> {
    async fn set(&mut self, key: &'static str, value: &'static str) {
        self.0.set(key, value).await.unwrap()
    }

    async fn incr(&mut self, key: &'static str) -> i64 {
        redis::cmd("INCR").arg(key).query_async(&mut self.0).await.unwrap()
    }

    async fn pipeline(&mut self, entries: &'static [Entry]) -> Vec<Option<String>> {
        let mut pipeline = redis::Pipeline::with_capacity(entries.len());
        for entry in entries {
            pipeline.get(&entry.key);
        }
        pipeline.query_async(&mut self.0).await.unwrap()
    }

    async fn lrange(&mut self) -> Vec<String> {
        self.0.lrange("list", 0, -1).await.unwrap()
    }

    async fn hgetall(&mut self) -> HashMap<String, String> {
        self.0.hgetall("hash").await.unwrap()
    }

    async fn zrange(&mut self) -> Vec<(String, f64)> {
        self.0.zrange_withscores("scores", 0, -1).await.unwrap()
    }

    async fn xrange(&mut self) -> Vec<(String, Vec<String>)> {
        self.0.xrange_all("stream").await.unwrap()
    }

    async fn set_blob(&mut self, value: Bytes) {
        self.0.set("blob", &value[..]).await.unwrap()
    }

    async fn get_blob(&mut self) -> Bytes {
        self.0.get::<_, Vec<u8>>("blob").await.unwrap().into()
    }

    async fn listen(self, url: String, mut see: impl FnMut(&[u8]) -> bool + Send) {
        let mut news = Client::open(settings(url)).unwrap().get_async_pubsub().await.unwrap();
        news.subscribe(CHANNEL).await.unwrap();
        let mut messages = news.into_on_message();
        while messages.next().await.is_some_and(|message| see(message.get_payload_bytes())) {}
    }
}

impl<C> fmt::Debug for RedisRs<C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("RedisRs")
    }
}
