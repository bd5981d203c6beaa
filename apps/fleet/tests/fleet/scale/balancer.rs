//! A TCP balancer, which deals connections out in turn to those who take them.

use std::io;
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, Weak};
use std::thread;

type Backends = Mutex<Vec<SocketAddr>>;

pub struct Balancer {
    pub address: SocketAddr,
    backends: Arc<Backends>,
}

impl Balancer {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (address, backends) = (listener.local_addr().unwrap(), Arc::default());
        let shared = Arc::downgrade(&backends);
        thread::spawn(move || deal(&listener, &shared));
        Self { address, backends }
    }

    /// Connections that it has made stay.
    pub fn send_to(&self, backends: impl IntoIterator<Item = SocketAddr>) {
        *self.backends.lock().unwrap() = Vec::from_iter(backends);
    }
}

fn deal(listener: &TcpListener, backends: &Weak<Backends>) -> Option<()> {
    for (turn, client) in listener.incoming().flatten().enumerate() {
        let backends = backends.upgrade()?.lock().unwrap().clone();
        let mut in_turn = backends.iter().cycle().skip(turn).take(backends.len());
        if let Some(server) = in_turn.find_map(|it| TcpStream::connect(it).ok()) {
            let (client, server) = (Arc::new(client), Arc::new(server));
            relay(client.clone(), server.clone());
            relay(server, client);
        }
    }
    None
}

fn relay(from: Arc<TcpStream>, to: Arc<TcpStream>) {
    thread::spawn(move || {
        _ = io::copy(&mut &*from, &mut &*to);
        _ = to.shutdown(Shutdown::Both);
    });
}
