//! A link with a delay. The tests' proxy will not do: its timer is only good to a millisecond, and
//! its CPU time would count as the client's.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use crate::meter::excused;

/// Gives an address that leads to `server`, and from which each reply comes `delay` late.
pub(crate) fn start(server: SocketAddr, delay: Duration) -> io::Result<SocketAddr> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let address = listener.local_addr()?;
    thread::spawn(move || {
        listener.incoming().try_for_each(|client| {
            let (client, server) = (client?, TcpStream::connect(server)?);
            forward(client.try_clone()?, server.try_clone()?, Duration::ZERO)?;
            forward(server, client, delay)
        })
    });
    Ok(address)
}

fn forward(mut from: TcpStream, mut to: TcpStream, delay: Duration) -> io::Result<()> {
    to.set_nodelay(true)?;
    let (queue, queued) = mpsc::channel();
    thread::spawn(move || {
        let mut buffer = vec![0; 1 << 16];
        let mut read = || {
            let len = from.read(&mut buffer).ok().filter(|len| *len > 0)?;
            queue.send((Instant::now() + delay, buffer[..len].to_vec())).ok()
        };
        while excused(&mut read).is_some() {}
    });
    thread::spawn(move || {
        let mut write = || {
            let (due, bytes) = queued.recv().ok()?;
            thread::sleep(due.saturating_duration_since(Instant::now()));
            to.write_all(&bytes).ok()
        };
        while excused(&mut write).is_some() {}
        to.shutdown(Shutdown::Both)
    });
    Ok(())
}
