//! `snapwire relay`. Each socket has a thread that only reads; the main one simulates and sends.

use std::collections::{HashMap, VecDeque};
use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs, UdpSocket};
use std::sync::Arc;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::time::{Duration, Instant};

use serde_json::json;
use snapwire::{Conditions, Micros, Preset, Simulator, Stalls};

use crate::arguments::{address, seconds, within};
use crate::outcome::Outcome;
use crate::terminal::{print_json, print_rows};

/// Of all links together; more is dropped.
const MAX_HELD_BYTES: usize = 64 << 20;
/// Counted for each datagram, so that empty ones are not free.
const BOOKKEEPING_BYTES: usize = 128;
const MAX_UNREAD: usize = 1024;
/// How soon an idle client, or a reader with no owner, is noticed.
const PATIENCE: Duration = Duration::from_millis(250);

/// Relays UDP between any two programs over a simulated bad link
///
/// Point the clients at the address that it prints. Each gets its own link, with these faults in each direction.
#[derive(clap::Args)]
pub struct Options {
    /// The server, as HOST:PORT
    #[arg(value_parser = address)]
    address: String,
    /// Where to listen: a PORT on loopback, or HOST:PORT; port 0 is any free one
    #[arg(long, value_name = "ADDRESS", default_value = "0", value_parser = listen_address)]
    listen: String,
    /// A typical link, whose figures the other flags replace
    #[arg(long, value_parser = preset, value_name = "lan|dsl|wifi|mobile")]
    preset: Option<Preset>,
    /// The delay, one way
    #[arg(long, value_name = "MS", value_parser = within(0.0..=1e4))]
    delay: Option<f64>,
    /// How far each datagram's delay varies, either way
    #[arg(long, value_name = "MS", value_parser = within(0.0..=1e4))]
    jitter: Option<f64>,
    /// The datagrams lost
    #[arg(long, value_name = "PERCENT", value_parser = within(0.0..=100.0))]
    loss: Option<f64>,
    /// The mean number lost in a row
    #[arg(long, value_name = "COUNT", value_parser = within(1.0..=1e6))]
    burst: Option<f64>,
    /// The datagrams that arrive twice
    #[arg(long, value_name = "PERCENT", value_parser = within(0.0..=100.0))]
    duplicate: Option<f64>,
    /// The datagrams held back by up to 100 ms more
    #[arg(long, value_name = "PERCENT", value_parser = within(0.0..=100.0))]
    reorder: Option<f64>,
    /// Bytes a second, IP and UDP headers counted; 0 is unlimited
    #[arg(long, value_name = "BYTES")]
    bandwidth: Option<u32>,
    /// The longest wait for that bandwidth before a datagram is dropped [default: 1000]
    #[arg(long, value_name = "MS", value_parser = within(1.0..=6e4))]
    queue: Option<f64>,
    /// How long both directions hold everything in a stall
    #[arg(long, value_name = "MS", value_parser = within(0.0..=6e4))]
    stall_length: Option<f64>,
    /// The mean time from one stall's start to the next [default: 10000]
    #[arg(long, value_name = "MS", value_parser = within(1.0..=3.6e6))]
    stall_spacing: Option<f64>,
    /// Equal seeds give equal faults
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// The most clients at once; others are ignored
    #[arg(long, value_name = "COUNT", default_value_t = 256, value_parser = clap::value_parser!(u16).range(1..=4096))]
    max_clients: u16,
    /// The silence after which a client is forgotten
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = seconds)]
    timeout: Duration,
    /// Ends after this long and prints counts, rather than running until interrupted
    #[arg(long, value_parser = seconds)]
    seconds: Option<Duration>,
    /// Prints JSON, one object a line
    #[arg(long)]
    json: bool,
}

fn listen_address(text: &str) -> Result<String, String> {
    text.parse::<u16>().map(|port| format!("127.0.0.1:{port}")).or_else(|_| address(text))
}

fn preset(text: &str) -> Result<Preset, &'static str> {
    match text {
        "lan" => Ok(Preset::Lan),
        "dsl" => Ok(Preset::Dsl),
        "wifi" => Ok(Preset::Wifi),
        "mobile" => Ok(Preset::Mobile),
        _ => Err("expected lan, dsl, wifi or mobile"),
    }
}

fn micros(milliseconds: f64) -> Micros {
    (milliseconds * 1e3) as Micros
}

impl Options {
    fn conditions(&self) -> Conditions {
        let base = self.preset.map(Preset::conditions).unwrap_or_default();
        let share = |percent: f64| percent / 100.0;
        Conditions {
            delay: self.delay.map_or(base.delay, micros),
            jitter: self.jitter.map_or(base.jitter, micros),
            loss: self.loss.map_or(base.loss, share),
            burst: self.burst.unwrap_or(base.burst),
            duplicate: self.duplicate.map_or(base.duplicate, share),
            reorder: self.reorder.map_or(base.reorder, share),
            bandwidth: self.bandwidth.unwrap_or(base.bandwidth),
            // The budget needs the default spelled out.
            queue: self.queue.map_or(if base.queue == 0 { 1_000_000 } else { base.queue }, micros),
            seed: self.seed,
        }
    }

    fn stalls(&self) -> Stalls {
        let base = self.preset.map(Preset::stalls).unwrap_or_default();
        Stalls::new(
            self.stall_length.map_or(base.length, micros),
            self.stall_spacing.map_or(base.spacing, micros),
        )
    }
}

#[derive(Clone, Copy)]
enum Direction {
    ToServer,
    ToClient,
}

/// Its direction, the client whose link it takes, and its bytes.
type Datagram = (Direction, SocketAddr, Vec<u8>);

/// Passes on a socket's datagrams until the socket is dropped. With no `client`, the senders are the clients.
fn start_reader(
    socket: &Arc<UdpSocket>,
    client: Option<SocketAddr>,
    to: SyncSender<Datagram>,
) -> io::Result<()> {
    socket.set_read_timeout(Some(PATIENCE))?;
    let socket = Arc::downgrade(socket);
    let mut buffer = vec![0; 1 << 16];
    let direction = if client.is_some() { Direction::ToClient } else { Direction::ToServer };
    let read = move || {
        while let Some(socket) = socket.upgrade() {
            // An error is the timeout, or word that a peer is not up yet.
            if let Ok((length, from)) = socket.recv_from(&mut buffer) {
                _ = to.send((direction, client.unwrap_or(from), buffer[..length].into()));
            }
        }
    };
    std::thread::Builder::new().stack_size(128 << 10).spawn(read).map(drop)
}

struct RelayedLink {
    /// Its own, so that the server tells the clients apart.
    socket: Arc<UdpSocket>,
    ways: [Simulator; 2],
    heard_at: Micros,
}

impl RelayedLink {
    fn next_arrival(&self) -> Option<Micros> {
        self.ways.iter().filter_map(Simulator::next_arrival).min()
    }
}

/// Counts a datagram for the longest that it could be held, since a simulator does not say what it drops.
#[derive(Default)]
struct Budget {
    longest: Micros,
    held: VecDeque<(Micros, usize)>,
    bytes: usize,
}

impl Budget {
    fn new(conditions: &Conditions, stalls: Stalls) -> Self {
        let reordering = if conditions.reorder > 0.0 { 100_000 } else { 0 };
        let queueing = if conditions.bandwidth > 0 { conditions.queue } else { 0 };
        let longest = conditions.delay + conditions.jitter + reordering + queueing + stalls.length;
        Self { longest, ..Self::default() }
    }

    fn admits(&mut self, now: Micros, length: usize) -> bool {
        while let Some(&(_, bytes)) = self.held.front().filter(|(until, _)| *until < now) {
            self.bytes -= bytes;
            self.held.pop_front();
        }
        let bytes = length + BOOKKEEPING_BYTES;
        let fits = self.bytes + bytes <= MAX_HELD_BYTES;
        if fits {
            self.held.push_back((now + self.longest, bytes));
            self.bytes += bytes;
        }
        fits
    }
}

#[derive(Default)]
struct Counts {
    clients: u64,
    /// Datagrams for which there was no room.
    refused: u64,
    /// By direction.
    received: [u64; 2],
    sent: [u64; 2],
}

struct Relay<'a> {
    options: &'a Options,
    server: SocketAddr,
    listener: Arc<UdpSocket>,
    inbox: SyncSender<Datagram>,
    links: HashMap<SocketAddr, RelayedLink>,
    budget: Budget,
    counts: Counts,
}

impl Relay<'_> {
    fn open_link(&mut self, client: SocketAddr) -> io::Result<()> {
        let socket = Arc::new(match self.server {
            SocketAddr::V4(_) => UdpSocket::bind((Ipv4Addr::UNSPECIFIED, 0)),
            SocketAddr::V6(_) => UdpSocket::bind((Ipv6Addr::UNSPECIFIED, 0)),
        }?);
        socket.connect(self.server)?;
        start_reader(&socket, Some(client), self.inbox.clone())?;
        let seed = self.options.seed.wrapping_add(2 * self.counts.clients);
        let ways = [0, 1].map(|way| {
            let mut simulator =
                Simulator::new(Conditions { seed: seed.wrapping_add(way), ..self.options.conditions() });
            simulator.set_stalls(self.options.stalls(), seed);
            simulator
        });
        self.links.insert(client, RelayedLink { socket, ways, heard_at: 0 });
        self.counts.clients += 1;
        Ok(())
    }

    fn take(&mut self, now: Micros, (direction, client, bytes): Datagram) {
        let is_from_client = matches!(direction, Direction::ToServer);
        if is_from_client
            && !self.links.contains_key(&client)
            && self.links.len() < self.options.max_clients.into()
        {
            // With no socket to be had, it is refused like one too many.
            _ = self.open_link(client);
        }
        match self.links.get_mut(&client) {
            Some(link) if self.budget.admits(now, bytes.len()) => {
                link.heard_at = if is_from_client { now } else { link.heard_at };
                link.ways[direction as usize].push(now, client.into(), &bytes);
                self.counts.received[direction as usize] += 1;
            }
            _ => self.counts.refused += 1,
        }
    }

    /// Sends what is due and forgets silent clients. Returns how long nothing more is due.
    fn deliver(&mut self, now: Micros) -> Duration {
        let timeout = self.options.timeout.as_micros() as Micros;
        let mut wait = PATIENCE;
        self.links.retain(|client, link| {
            let [to_server, to_client] = &mut link.ways;
            while let Some((_, _, bytes)) = to_server.pop(now) {
                self.counts.sent[0] += u64::from(link.socket.send(bytes).is_ok());
            }
            while let Some((_, _, bytes)) = to_client.pop(now) {
                self.counts.sent[1] += u64::from(self.listener.send_to(bytes, client).is_ok());
            }
            wait = link.next_arrival().map_or(wait, |at| wait.min(Duration::from_micros((at - now) as u64)));
            now - link.heard_at < timeout + self.budget.longest
        });
        wait
    }
}

/// The standard library takes an IPv6 scope only as a number.
fn with_numeric_scope(text: &str) -> snapwire::Result<String> {
    match text.starts_with('[') && text.contains('%') {
        true => Ok(text.parse::<snapwire::Address>()?.to_string()),
        false => Ok(text.into()),
    }
}

pub fn run(options: &Options) -> Outcome {
    let Options { address, listen, .. } = options;
    options.stalls().check()?;
    let found = with_numeric_scope(address)?.to_socket_addrs();
    let found = found.map_err(|cause| format!("cannot look up {address}: {cause}"))?;
    // Of a name with both kinds, IPv4 is the one that most servers listen on.
    let server = found.min_by_key(SocketAddr::is_ipv6).ok_or_else(|| format!("{address} has no address"))?;
    let listener = UdpSocket::bind(with_numeric_scope(listen)?);
    let listener = listener.map_err(|cause| format!("cannot listen on {listen}: {cause}"))?;
    let local = listener.local_addr()?;
    let listener = Arc::new(listener);
    let is_local = server.ip() == local.ip() || local.ip().is_unspecified() && server.ip().is_loopback();
    if is_local && server.port() == local.port() {
        return Err(format!("{address} is the relay's own address").into());
    }
    let (inbox, datagrams) = sync_channel(MAX_UNREAD);
    start_reader(&listener, None, inbox.clone())?;
    match options.json {
        true => {
            print_json(&mut io::stdout(), &json!({ "event": "listening", "listen": local, "server": server }))
        }
        false => {
            print_rows(&mut io::stdout(), &[("listening", local.to_string()), ("server", server.to_string())])
        }
    }?;

    let budget = Budget::new(&options.conditions(), options.stalls());
    let links = HashMap::new();
    let counts = Counts::default();
    let mut relay = Relay { options, server, listener, inbox, links, budget, counts };
    let started = Instant::now();
    let now = || started.elapsed().as_micros() as Micros;
    while let Some(left) = options.seconds.unwrap_or(Duration::MAX).checked_sub(started.elapsed()) {
        let first = datagrams.recv_timeout(relay.deliver(now()).min(left));
        let batch = first.into_iter().chain(datagrams.try_iter().take(MAX_UNREAD));
        for datagram in batch {
            relay.take(now(), datagram);
        }
    }
    Ok(print(&relay.counts, options.json)?)
}

fn print(Counts { clients, refused, received, sent }: &Counts, json: bool) -> io::Result<()> {
    if json {
        let way = |way: usize| json!({ "received": received[way], "sent": sent[way] });
        let object = json!({
            "event": "summary", "clients": clients, "to_server": way(0), "to_client": way(1), "refused": refused,
        });
        return print_json(&mut io::stdout(), &object);
    }
    let way = |way: usize| format!("{} datagrams received, {} sent", received[way], sent[way]);
    let refused = format!("{refused} datagrams");
    let rows = [
        ("clients", clients.to_string()),
        ("to server", way(0)),
        ("to client", way(1)),
        ("refused", refused),
    ];
    print_rows(&mut io::stdout(), &rows)
}

#[test]
fn the_budget_fills_and_frees() {
    let mut budget = Budget::new(&Conditions { delay: 1000, ..Conditions::default() }, Stalls::default());
    assert!(budget.admits(0, MAX_HELD_BYTES - BOOKKEEPING_BYTES));
    assert!(!budget.admits(1000, 0));
    assert!(budget.admits(1001, 0));
}
