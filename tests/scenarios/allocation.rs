//! A counting allocator: steady play allocates nothing, and dropping frees all.
#![allow(unsafe_code)]

use crate::game::*;
use crate::net::server_config;
use snapwire::*;
use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

thread_local! {
    static CALLS: Cell<u64> = const { Cell::new(0) };
    static LIVE: Cell<i64> = const { Cell::new(0) };
}

/// The bytes that this thread holds.
pub fn live_bytes() -> i64 {
    LIVE.get()
}

/// The allocations that this thread has made.
pub fn calls() -> u64 {
    CALLS.get()
}

struct Counting;

// SAFETY: it only counts, and passes every call on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        CALLS.set(CALLS.get() + 1);
        LIVE.set(LIVE.get() + layout.size() as i64);
        // SAFETY: the caller's contract is the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        LIVE.set(LIVE.get() - layout.size() as i64);
        // SAFETY: the caller's contract is the same.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// One tick of an encrypted match with movers, spawns, commands, messages, effects and regular loss.
fn play(server: &mut Server, client: &mut Client, tick: u32, player: &mut Body) {
    let now = Micros::from(tick) * 50 * MS;
    server.set_clock(now).unwrap();
    client.set_clock(now).unwrap();
    while let Some((_, datagram)) = client.transmit().unwrap() {
        if !tick.is_multiple_of(7) {
            server.receive(Address::default(), datagram).unwrap();
        }
    }
    server.set(0, BODY, player.bytes()).unwrap();
    while let Some(event) = server.poll() {
        match event {
            ServerEvent::Ready(peer) => server.set_controller(0, Some(peer.id)).unwrap(),
            ServerEvent::Command(_, command) => {
                player.apply(&Plain::from(server.event_data()), command.duration)
            }
            _ => {}
        }
    }
    player.value = tick / 10;
    server.set(0, BODY, player.bytes()).unwrap();
    for slot in 1..200 {
        server.set(slot, BODY, Body::at(((tick % 70) * slot) as f32 * 0.37).bytes()).unwrap();
    }
    server.remove(1 + tick % 35).unwrap();
    server.send(Recipients::All, Delivery::Reliable, b"reliable").unwrap();
    server.send(Recipients::All, Delivery::Repeated, b"repeated").unwrap();
    for _ in 0..20 {
        server.send_effect(Recipients::ViewersOf(0), BODY, player.bytes()).unwrap();
    }
    server.commit(now).unwrap();
    while let Some((_, datagram)) = server.transmit().unwrap() {
        if !tick.is_multiple_of(5) {
            client.receive(Address::default(), datagram).unwrap();
        }
    }
    while client.poll().unwrap().is_some() {}
    if client.status().state == ClientState::Playing {
        client.command(Input { push: [1, 2], serial: tick }.bytes(), None).unwrap();
        client.send(Delivery::Reliable, b"reply").unwrap();
        (0..200).for_each(|slot| _ = client.read(slot, Some(Body::default().bytes_mut())));
    }
}

#[test]
fn steady_play_allocates_nothing_and_dropping_frees_all() {
    let before = live_bytes();
    {
        let mut config = server_config();
        let mut client_config = ClientConfig::default();
        config.plaintext = false;
        config.seed = None;
        client_config.types = types();
        client_config.command = Some(command_type());
        let mut server = Server::new(&config).unwrap();
        let mut client = Client::new(&client_config).unwrap();
        client.set_predict(Some(Box::new(predict)));
        let mut player = Body::default();
        (0..3000).for_each(|tick| play(&mut server, &mut client, tick, &mut player));
        let calls = CALLS.get();
        (3000..4000).for_each(|tick| play(&mut server, &mut client, tick, &mut player));
        assert_eq!(CALLS.get() - calls, 0);
        assert!(client.stats().snapshots > 3000 && client.stats().mispredictions > 100);
    }
    assert_eq!(live_bytes(), before);
}
