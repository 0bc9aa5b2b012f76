use std::io::{BufRead, BufReader, Lines};
use std::net::{SocketAddr, UdpSocket};
use std::process::{Child, ChildStdout, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::rig::tool;

struct Relay {
    child: Child,
    lines: Lines<BufReader<ChildStdout>>,
}

impl Relay {
    fn start(server: &UdpSocket, flags: &[&str]) -> (Self, SocketAddr) {
        let address = server.local_addr().unwrap().to_string();
        let mut child =
            tool(&["relay", &address, "--json"]).args(flags).stdout(Stdio::piped()).spawn().unwrap();
        let mut relay = Self { lines: BufReader::new(child.stdout.take().unwrap()).lines(), child };
        let address = relay.line()["listen"].as_str().unwrap().parse().unwrap();
        (relay, address)
    }

    fn line(&mut self) -> Value {
        serde_json::from_str(&self.lines.next().unwrap().unwrap()).unwrap()
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

fn socket() -> UdpSocket {
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    socket.set_read_timeout(Some(Duration::from_secs(10))).unwrap();
    socket
}

fn receive(socket: &UdpSocket) -> (Vec<u8>, SocketAddr) {
    let mut buffer = [0; 9000];
    let (length, from) = socket.recv_from(&mut buffer).unwrap();
    (buffer[..length].into(), from)
}

#[test]
fn each_client_gets_its_own_answers_after_the_delay() {
    let server = socket();
    let clients = [socket(), socket()];
    let (_relay, address) = Relay::start(&server, &["--delay", "60"]);
    assert!(address.ip().is_loopback());
    let started = Instant::now();
    for (number, client) in (0..).zip(&clients) {
        client.send_to(&[number; 5000], address).unwrap();
    }
    for (bytes, from) in [receive(&server), receive(&server)] {
        server.send_to(&bytes, from).unwrap();
    }
    for (number, client) in (0..).zip(&clients) {
        assert_eq!(receive(client), (vec![number; 5000], address));
    }
    assert!(started.elapsed() >= Duration::from_millis(120));
}

#[test]
fn it_loses_its_share_and_refuses_one_client_too_many() {
    let server = socket();
    let first = socket();
    let second = socket();
    let (mut relay, address) =
        Relay::start(&server, &["--loss", "50", "--max-clients", "1", "--seconds", "1.5"]);
    for client in [&first; 100].into_iter().chain([&second]) {
        client.send_to(b"x", address).unwrap();
    }
    let counts = relay.line();
    assert_eq!(
        json!([counts["clients"], counts["refused"], counts["to_server"]["received"]]),
        json!([1, 1, 100])
    );
    assert!((30..70).contains(&counts["to_server"]["sent"].as_u64().unwrap()), "{counts}");
}

#[test]
fn a_flag_replaces_only_its_own_figure_of_a_preset() {
    let server = socket();
    let client = socket();
    let (_relay, address) = Relay::start(&server, &["--preset", "mobile", "--loss", "0", "--jitter", "0"]);
    let started = Instant::now();
    client.send_to(b"x", address).unwrap();
    assert_eq!(receive(&server).0, b"x");
    assert!(started.elapsed() >= Duration::from_millis(40));
}

#[test]
fn a_silent_client_makes_room() {
    let server = socket();
    let first = socket();
    let second = socket();
    let (_relay, address) = Relay::start(&server, &["--max-clients", "1", "--timeout", "0.05"]);
    first.send_to(b"first", address).unwrap();
    assert_eq!(receive(&server).0, b"first");
    std::thread::sleep(Duration::from_secs(1));
    second.send_to(b"second", address).unwrap();
    assert_eq!(receive(&server).0, b"second");
}
