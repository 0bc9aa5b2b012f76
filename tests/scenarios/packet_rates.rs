//! How many datagrams go each way.

use crate::game::*;
use crate::net::*;
use snapwire::*;

fn count(net: &Net, from_server: bool) -> f64 {
    net.wire.iter().flatten().filter(|sent| sent.from_server == from_server).count() as f64
}

/// Runs a frame that ends with a command. Returns whether the command left at once.
fn frame(net: &mut Net, duration: Micros) -> bool {
    net.step(duration);
    if net.now >= net.game_time + net.tick_interval {
        net.commit();
    }
    let player = &mut net.players[0];
    let before = player.client.stats().datagrams_sent;
    _ = player.client.command(Input::default().bytes(), None);
    let has_left = player.client.stats().datagrams_sent > before;
    net.step(0);
    has_left
}

#[test]
fn a_client_keeps_its_packet_rate_at_any_frame_rate_and_its_commands_leave_fresh() {
    for (packet_rate, frame_rate) in
        [(5, 30), (20, 60), (30, 61), (60, 60), (60, 61), (60, 144), (125, 333), (1000, 1000)]
    {
        let mut net = Net::new(|config| config.tick_rate = 60.0);
        net.join_with(link(40, 0.0), |config| config.packet_rate = packet_rate);
        let mut dice = Dice(1);
        let period = SECOND / frame_rate;
        let mut run = |net: &mut Net, seconds: Micros| {
            let end = net.now + seconds * SECOND;
            let mut fresh = 0.0;
            while net.now < end {
                let wobble = Micros::from(dice.below(period as u32 / 4 + 1)) - period / 8;
                fresh += f64::from(u8::from(frame(net, period + wobble)));
            }
            fresh
        };
        run(&mut net, 2);
        net.wire = Some(Vec::new());
        let fresh = run(&mut net, 30);
        let share = count(&net, false) / 30.0 / f64::from(packet_rate);
        assert!((0.99..=1.01).contains(&share), "{share} of {packet_rate} at {frame_rate} frames");
        assert!(fresh > 0.97 * count(&net, false), "{fresh} fresh of {packet_rate} at {frame_rate} frames");
    }
}

#[test]
fn a_message_in_every_frame_adds_at_most_a_quarter_to_the_packet_rate() {
    let mut net = Net::new(|config| config.tick_rate = 60.0);
    net.join_with(link(40, 0.0), |config| config.packet_rate = 20);
    net.wire = Some(Vec::new());
    for _ in 0..2000 {
        net.players[0].client.send(Delivery::Reliable, b"aim").unwrap();
        frame(&mut net, 5 * MS);
    }
    assert!((200.0..=255.0).contains(&count(&net, false)), "{}", count(&net, false));
    assert!(net.server_messages().len() > 1980);
}

#[test]
fn timed_effects_and_acks_ride_with_snapshots_at_every_rate() {
    for (tick_rate, snapshot_rate) in
        [(1, 1), (5, 5), (25, 25), (60, 1), (60, 2), (60, 20), (128, 128), (500, 500)]
    {
        let mut net = Net::new(|config| (config.tick_rate, config.learns) = (tick_rate.into(), false));
        let id = net.join_with(link(80, 0.0), |config| config.snapshot_rate = snapshot_rate);
        let mut effects = 0;
        for step in 0..25_000 {
            if step == 5000 {
                net.wire = Some(Vec::new());
            }
            if step % 97 == 0 && net.server.tick() > 0 {
                let delivery = [Delivery::Repeated, Delivery::Reliable, Delivery::Unreliable][effects % 3];
                net.server.send_timed(Recipients::Client(id), delivery, b"explosion").unwrap();
                effects += 1;
            }
            net.set(0, Body::valued(step));
            frame(&mut net, MS);
        }
        let share = count(&net, true) / 20.0 / f64::from(snapshot_rate);
        assert!((0.95..=1.05).contains(&share), "{share} of {snapshot_rate} snapshots at {tick_rate} Hz");
        assert!(net.players[0].messages().len() + 12 >= effects);
    }
}

#[test]
fn a_message_does_not_wait_for_a_distant_snapshot() {
    let mut net = Net::new(|config| config.tick_rate = 2.0);
    let id = net.join(link(40, 0.0));
    net.ticks(4);
    net.commit();
    net.run(100 * MS);
    net.server.send(Recipients::Client(id), Delivery::Reliable, b"now").unwrap();
    net.run(30 * MS);
    assert_eq!(net.players[0].messages(), [b"now"]);
}

#[test]
fn a_large_message_takes_the_rate_that_snapshots_leave() {
    for rate in [2000, 32_000, 1_000_000] {
        let mut net =
            Net::new(|config| (config.rate, config.max_message, config.tick_rate) = (rate, 1 << 20, 5.0));
        let id = net.join(link(100, 0.0));
        net.ticks(10);
        let length = (4 * rate).min(1 << 20);
        let began = net.now;
        net.server.send(Recipients::Client(id), Delivery::Reliable, &vec![1; length as usize]).unwrap();
        while net.players[0].messages().is_empty() {
            net.tick();
        }
        let share = f64::from(length) / f64::from(rate) / ((net.now - began) as f64 / 1e6);
        assert!(share > if rate == 2000 { 0.55 } else { 0.8 }, "{share} of {rate}");
    }
}

#[test]
fn a_message_does_not_wait_for_snapshots_that_have_no_room_for_it() {
    let types = vec![Type::new("blob", 320, vec![Field::new("bytes", 0, Scalar::Bytes, 320)])];
    let mut net = Net::new(|config| {
        config.types.clone_from(&types);
        config.tick_rate = 500.0;
        config.datagram_size = 512;
    });
    net.grain = MS;
    let id = net.join_with(link(0, 0.0), |config| config.types.clone_from(&types));
    let mut dice = Dice(1);
    for tick in 0..100 {
        if tick == 50 {
            net.server.send(Recipients::Client(id), Delivery::Unreliable, &[1; 300]).unwrap();
        }
        net.server.set(0, 0, &dice.bytes(320)).unwrap();
        net.tick();
    }
    assert_eq!(net.players[0].messages(), [[1; 300]]);
}
