//! Real UDP on the loopback interface, and the system clock.

use crate::game::*;
use crate::net::server_config;
use parking_lot::Mutex;
use snapwire::*;
use std::io::Write;
use std::net::UdpSocket;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// An encrypting server that commits every 50 ms.
struct Match {
    server: Server,
    port: u16,
    farewells: Vec<Reason>,
}

impl Match {
    fn new(address: &str, timeout: Micros) -> Self {
        let mut config = server_config();
        config.plaintext = false;
        config.seed = None;
        config.name = "loopback".into();
        config.address = Some(address.into());
        config.timeout = timeout;
        let server = Server::new(&config).unwrap();
        let port = server.local_address().unwrap().to_socket().unwrap().port();
        Self { server, port, farewells: Vec::new() }
    }

    fn client(&self, host: &str) -> Client {
        let mut config = ClientConfig::default();
        config.types = types();
        config.address = Some(format!("{host}:{}", self.port));
        Client::new(&config).unwrap()
    }

    #[track_caller]
    fn run_until(&mut self, mut done: impl FnMut(&mut Self) -> bool) {
        let started = Instant::now();
        while !done(self) {
            assert!(started.elapsed() < Duration::from_secs(20), "not done in time");
            while let Some(event) = self.server.poll() {
                if let ServerEvent::Disconnected(_, reason) = event {
                    self.farewells.push(reason);
                }
            }
            let now = self.server.clock();
            if now >= self.server.tick() as Micros * 50 * MS {
                self.server.set(0, BODY, Body::default().bytes()).unwrap();
                self.server.commit(now).unwrap();
            }
            self.server.wait(2 * MS).unwrap();
        }
    }

    /// Runs until `client` has a tick that is yet to be committed.
    #[track_caller]
    fn assert_serves(&mut self, client: &mut Client) {
        let tick = self.server.tick();
        self.run_until(|_| poll(client).tick > tick);
        assert!(client.read(0, None).is_ok());
    }
}

fn poll(client: &mut Client) -> ClientStatus {
    while let Some(event) = client.poll().unwrap() {
        assert!(!matches!(event, ClientEvent::Disconnected(_)), "{event:?}");
    }
    client.status()
}

#[test]
fn a_wildcard_bind_serves_ipv4_and_ipv6() {
    let mut hosts = vec!["127.0.0.1", "[::1]"];
    if let Err(cause) = UdpSocket::bind("[::1]:0") {
        // Written directly, since the test runner hides what a passing test prints.
        writeln!(std::io::stderr(), "\nNO IPV6 ON THIS HOST ({cause}): ONLY THE FALLBACK IS TESTED").unwrap();
        hosts.pop();
    }
    let mut game = Match::new(":0", 10 * SECOND);
    let mut clients: Vec<_> = hosts.iter().map(|host| game.client(host)).collect();
    clients.iter_mut().for_each(|client| game.assert_serves(client));
    let address = |id| game.server.client_address(id).unwrap().to_socket().unwrap().to_string();
    let addresses: Vec<_> = game.server.clients().map(address).collect();
    assert_eq!(
        addresses.iter().map(|address| address.rsplit_once(':').unwrap().0).collect::<Vec<_>>(),
        hosts
    );
    clients.clear();
    game.run_until(|game| game.farewells.len() == hosts.len());
    assert_eq!(game.farewells, vec![Reason::Left; hosts.len()]);
}

/// Joins through a socket of the test's own, so that the client can be dropped without a farewell.
fn join_and_drop(game: &mut Match) -> UdpSocket {
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    socket.connect(("127.0.0.1", game.port)).and_then(|()| socket.set_nonblocking(true)).unwrap();
    let (mut client, mut buffer) = (Client::new(&ClientConfig::default()).unwrap(), [0; 1500]);
    game.run_until(|game| {
        client.set_clock(game.server.clock()).unwrap();
        while let Ok(length) = socket.recv(&mut buffer) {
            client.receive(Address::default(), &buffer[..length]).unwrap();
        }
        while let Some((_, datagram)) = client.transmit().unwrap() {
            socket.send(datagram).unwrap();
        }
        poll(&mut client).state == ClientState::Playing
    });
    socket
}

#[test]
fn three_clients_vanish_while_a_fourth_joins() {
    let mut game = Match::new("127.0.0.1:0", 2 * SECOND);
    let vanished = [(); 3].map(|()| join_and_drop(&mut game));
    // Connected to itself, a socket is unreachable to the server, yet nobody else can be given its port.
    vanished.iter().for_each(|socket| socket.connect(socket.local_addr().unwrap()).unwrap());
    game.server.send(Recipients::All, Delivery::Reliable, b"anyone there?").unwrap();
    let mut fourth = game.client("127.0.0.1");
    game.assert_serves(&mut fourth);
    assert_eq!((game.server.clients().count(), &game.farewells[..]), (4, &[][..]));
    game.run_until(|game| poll(&mut fourth).slot == Some(3) && game.farewells.len() == 3);
    game.assert_serves(&mut fourth);
    assert_eq!(game.farewells, [Reason::TimedOut; 3]);
    assert_eq!(fourth.stats().loss_out, 0.0);
}

#[test]
fn the_io_thread_keeps_a_client_that_makes_no_call_alive() {
    let mut game = Match::new("127.0.0.1:0", SECOND / 2);
    let kept = Arc::new(Mutex::new(game.client("127.0.0.1")));
    // A weak reference, so that the thread does not keep its own client.
    let weak = Arc::downgrade(&kept);
    let keep_alive = move || {
        if let Some(mut client) = weak.upgrade().as_deref().and_then(Mutex::try_lock) {
            client.keep_alive();
        }
    };
    kept.lock().start_io_thread(keep_alive).unwrap();
    game.assert_serves(&mut kept.lock());
    let mut unkept = game.client("127.0.0.1");
    game.assert_serves(&mut unkept);
    let end = game.server.clock() + 3 * SECOND / 2;
    let before = kept.lock().status();
    game.run_until(|game| game.server.clock() > end);
    assert_eq!((&game.farewells[..], kept.lock().status()), (&[Reason::TimedOut][..], before));
    game.assert_serves(&mut kept.lock());
    assert_eq!(game.server.clients().count(), 1);
    kept.lock().stop_io_thread();
}

#[test]
fn asking_gives_a_servers_status_or_gives_up() {
    let mut game = Match::new("127.0.0.1:0", 10 * SECOND);
    let mut client = game.client("127.0.0.1");
    game.assert_serves(&mut client);
    let address = format!("127.0.0.1:{}", game.port);
    let asking = std::thread::spawn(move || ServerStatus::ask(&address, 10 * SECOND));
    game.run_until(|_| asking.is_finished());
    let (status, round_trip) = asking.join().unwrap().unwrap();
    assert_eq!((&status.name[..], status.players, status.max_clients), ("loopback", 1, 64));
    assert!((0..5 * SECOND).contains(&round_trip));

    let silent = UdpSocket::bind("127.0.0.1:0").unwrap();
    let started = Instant::now();
    let error = ServerStatus::ask(&silent.local_addr().unwrap().to_string(), 300 * MS).unwrap_err();
    assert!(error.kind() == ErrorKind::NotFound && started.elapsed() >= Duration::from_millis(300));
}

/// Serves until `asker` has an answer, and gives its source.
#[cfg(target_os = "linux")]
fn source_of_answer(server: &mut Server, asker: &UdpSocket) -> std::net::IpAddr {
    loop {
        assert!(server.clock() < 20 * SECOND, "no answer");
        while server.poll().is_some() {}
        if let Ok((_, from)) = asker.recv_from(&mut [0; 1500]) {
            return from.ip();
        }
    }
}

#[test]
#[cfg(target_os = "linux")]
fn queries_from_one_port_are_each_answered_from_their_address_without_allocating() {
    let mut game = Match::new(":0", 10 * SECOND);
    let asker = UdpSocket::bind("127.0.0.1:0").unwrap();
    asker.set_nonblocking(true).unwrap();
    let query = ServerStatus::query(1);
    let asked = [2, 3].map(|last| std::net::IpAddr::from([127, 0, 0, last]));
    let mut ask_both = || {
        for ip in asked {
            asker.send_to(&query, (ip, game.port)).unwrap();
        }
        let mut sources = asked.map(|_| source_of_answer(&mut game.server, &asker));
        sources.sort();
        assert_eq!(sources, asked);
    };
    ask_both();
    let calls = crate::allocation::calls();
    // Fewer than the server's burst of answers.
    for _ in 0..10 {
        ask_both();
    }
    assert_eq!(crate::allocation::calls(), calls);
}

#[test]
#[allow(unsafe_code)]
#[cfg(unix)]
fn a_fork_waits_for_a_keep_alive_under_way() {
    let game = Match::new("127.0.0.1:0", 10 * SECOND);
    let mut client = game.client("127.0.0.1");
    let lock = Arc::new(Mutex::new(()));
    let (held, holds) = std::sync::mpsc::channel();
    let shared = Arc::clone(&lock);
    let keep_alive = move || {
        let _guard = shared.lock();
        _ = held.send(());
        std::thread::sleep(Duration::from_millis(100));
    };
    client.start_io_thread(keep_alive).unwrap();
    holds.recv().unwrap();
    let mut status = -1;
    // SAFETY: the child only reads an atomic and exits; `status` is a live int.
    unsafe {
        match libc::fork() {
            0 => libc::_exit(lock.is_locked().into()),
            child => assert_eq!(libc::waitpid(child, &mut status, 0), child),
        }
    }
    assert_eq!(status, 0);
}
