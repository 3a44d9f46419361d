//! A connector whose nodes are in memory, and are played by the test.

use std::io;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use futures_util::{Stream, stream};
use respire_pubsub::{
    Connection, Connector, Hub, Kind, Options, Placement, Protocol, Renewal, Topic, Trouble,
};
use respire_resp::{Command, Limits, Scanner};
use tokio::io::{AsyncReadExt, AsyncWriteExt, DuplexStream};
use tokio::sync::{mpsc, watch};

/// A node that refuses every connection.
pub(crate) const DEAD: u8 = 99;

struct Nodes {
    layout: watch::Receiver<Vec<u8>>,
    dialled: mpsc::UnboundedSender<Peer>,
    troubles: Arc<Mutex<Vec<String>>>,
    expiring: Option<Protocol>,
}

impl Connector for Nodes {
    type Node = u8;
    type Layout = Vec<u8>;
    type Io = DuplexStream;
    type Error = io::Error;

    fn layouts(&self) -> impl Stream<Item = io::Result<Vec<u8>>> + Send {
        let mut layout = self.layout.clone();
        layout.mark_changed();
        stream::unfold(layout, |mut layout| async move {
            layout.changed().await.ok()?;
            let nodes = layout.borrow_and_update().clone();
            Some((Ok(nodes), layout))
        })
    }

    /// A shard channel's slot is its first byte, and the first node owns them all.
    fn place<'a>(&self, nodes: &'a Vec<u8>, topic: &Topic) -> Placement<'a, u8> {
        match topic.kind() {
            Kind::Channel => Placement::Any(nodes),
            Kind::Pattern => Placement::All(nodes),
            Kind::Shard => Placement::Slot { node: &nodes[0], slot: topic.name()[0].into() },
        }
    }

    async fn connect(&self, &node: &u8) -> io::Result<Connection<DuplexStream>> {
        if node == DEAD {
            return Err(io::ErrorKind::ConnectionRefused.into());
        }
        let (ours, io) = tokio::io::duplex(1 << 16);
        self.dialled.send(Peer { node, io, input: Vec::new() }).map_err(io::Error::other)?;
        let due = self.expiring.map(|_| Instant::now() + Duration::from_secs(1));
        Ok(Connection::new(ours, self.expiring.unwrap_or(Protocol::Resp3)).renew_at(due))
    }

    async fn renew(&self, _: &u8) -> io::Result<Option<Renewal>> {
        let mut command = Command::new("AUTH");
        command.arg("token");
        Ok(Some(Renewal { command, renew_at: None }))
    }

    fn report(&self, trouble: Trouble<'_, u8>) {
        self.troubles.lock().unwrap().push(format!("{trouble:?}"));
    }
}

pub(crate) struct Rig {
    pub(crate) hub: Hub,
    pub(crate) layout: watch::Sender<Vec<u8>>,
    pub(crate) dialled: mpsc::UnboundedReceiver<Peer>,
    troubles: Arc<Mutex<Vec<String>>>,
}

impl Rig {
    /// With `expiring`, connections speak that protocol and their credentials last a second.
    pub(crate) fn new(nodes: &[u8], expiring: Option<Protocol>) -> Self {
        let (layout, layouts) = watch::channel(nodes.to_vec());
        let (sender, dialled) = mpsc::unbounded_channel();
        let troubles = Arc::<Mutex<_>>::default();
        let nodes =
            Nodes { layout: layouts, dialled: sender, troubles: troubles.clone(), expiring };
        Self { hub: Hub::new(nodes, Options::default()), layout, dialled, troubles }
    }

    /// The next connection, once it has made this request and had it confirmed.
    pub(crate) async fn accept(&mut self, request: &str) -> Peer {
        let mut peer = self.dialled.recv().await.unwrap();
        peer.confirm(request).await;
        peer
    }

    pub(crate) fn reported(&self, text: &str) -> bool {
        self.troubles.lock().unwrap().iter().any(|trouble| trouble.contains(text))
    }
}

/// The server's end of a connection.
pub(crate) struct Peer {
    pub(crate) node: u8,
    io: DuplexStream,
    input: Vec<u8>,
}

impl Peer {
    /// The next command, or an empty string once the hub has closed the connection.
    pub(crate) async fn read(&mut self) -> String {
        loop {
            if let Some(extent) = Scanner::new(Limits::default()).scan(&self.input).unwrap() {
                let frame: Vec<u8> = self.input.drain(..extent.len).collect();
                return respire_resp::decode::<Vec<String>>(&frame).unwrap().join(" ");
            }
            if self.io.read_buf(&mut self.input).await.unwrap() == 0 {
                return String::new();
            }
        }
    }

    pub(crate) async fn confirm(&mut self, request: &str) {
        assert_eq!(self.read().await, request);
        let (command, names) = request.split_once(' ').unwrap();
        for name in names.split(' ') {
            self.push(&format!("{} {name} 1", command.to_lowercase())).await;
        }
    }

    pub(crate) async fn push(&mut self, words: &str) {
        let count = words.split(' ').count();
        self.line(&format!(">{count}\r\n+{}", words.replace(' ', "\r\n+"))).await;
    }

    pub(crate) async fn line(&mut self, line: &str) {
        self.io.write_all(format!("{line}\r\n").as_bytes()).await.unwrap();
    }
}
