//! What updates seldom or unevenly is drawn evenly, only where it has been, and rewound to the same bits.

use crate::commands::Walk;
use crate::game::*;
use crate::net::*;
use snapwire::*;

fn assert_rewound_as_drawn(net: &Net, viewer: usize, slot: u32, frame: Frame) -> Body {
    let drawn = net.players[viewer].drawn(slot).unwrap().0;
    let mut rewound = Body::default();
    net.server.rewind(slot, frame.time, Some(rewound.bytes_mut())).unwrap();
    assert_eq!(Body { secret: 0, ..rewound }, drawn, "{frame:?}");
    drawn
}

#[test]
fn an_entity_that_updates_seldom_moves_evenly_and_stops_without_overshoot() {
    // The tick rate, the send interval, and how often the game moves it.
    for (tick_rate, interval, thoughts) in
        [(20, 2, 20), (50, 5, 10), (125, 12, 10), (125, 60, 125), (50, 25, 50)]
    {
        for type_index in [BODY, CRATE] {
            let mut net = Net::new(|config| {
                config.tick_rate = tick_rate.into();
                config.types[type_index].send_interval = interval;
            });
            net.join(link(60, 0.0));
            net.run(net.tick_interval - net.now % net.tick_interval);
            let mut body = Body::default();
            let world = |net: &mut Net| {
                let tick = net.server.tick() as u32;
                let time = net.next_seconds();
                if (tick + 1) * thoughts / tick_rate != tick * thoughts / tick_rate {
                    body.position[0] = 100.0 * time.min(6.03);
                    body.velocity[0] = if time < 6.03 { 100.0 } else { 0.0 };
                }
                // Changes that the viewer never sees must not move what it draws.
                body.secret = tick / 37;
                net.server.set(0, type_index, body.bytes()).unwrap();
            };
            let mut path = Vec::new();
            net.play(9 * SECOND, world, |net, frame| {
                if frame.time > 3 * SECOND {
                    path.push((frame.time, assert_rewound_as_drawn(net, 0, 0, frame).position[0]));
                }
            });
            for pair in path.windows(2).filter(|pair| pair[1].0 < 6 * SECOND) {
                let speed = (pair[1].1 - pair[0].1) * 1e6 / (pair[1].0 - pair[0].0) as f32;
                assert!((speed - 100.0).abs() < 3.0, "{speed} at {tick_rate} Hz, interval {interval}");
            }
            let furthest = path.iter().map(|point| point.1).fold(0.0, f32::max);
            assert_eq!((furthest, path.last().unwrap().1), (body.position[0], body.position[0]));
        }
    }
}

#[test]
fn a_send_interval_keeps_back_no_teleport_and_nothing_controlled() {
    let mut net = Net::new(|config| config.types[BODY].send_interval = 100);
    let id = net.join(link(0, 0.0));
    for value in 1..=20 {
        for slot in 0..3 {
            net.set(slot, Body::valued(value));
        }
        net.server.teleport(1).unwrap();
        net.server.set_controller(2, Some(id)).unwrap();
        net.tick();
        assert_eq!([0, 1, 2].map(|slot| net.players[0].latest(slot).unwrap().0.value), [1, value, value]);
    }
}

#[test]
fn a_player_with_uneven_commands_is_drawn_only_on_its_path() {
    for (packet_rate, jitter, stall) in [(60, 0, 0), (8, 0, 0), (60, 25 * MS, 0), (60, 0, 300 * MS)] {
        let mut net = Net::new(|_| ());
        let id =
            net.join_with(Conditions { jitter, ..link(60, 0.0) }, |config| config.packet_rate = packet_rate);
        net.join(link(40, 0.0));
        let mut walk = Walk::of(net, id);
        let mut last = 0.0;
        let mut checked = 0;
        for step in 0..1200 {
            walk.pass(5 * MS);
            // It runs into a wall at 1,000.
            let input = Input { push: [if step < 800 { 250 } else { 0 }, 0], serial: 0 };
            walk.client().command(input.bytes(), Some(5 * MS)).unwrap();
            if step == 790 {
                walk.net.players[0].stalled_until = walk.net.now + stall;
            }
            let frame = walk.net.players[1].client.frame().unwrap();
            if step > 100 && !frame.extrapolated {
                let x = assert_rewound_as_drawn(&walk.net, 1, 0, frame).position[0];
                assert!((last..=1000.0).contains(&x), "{x} after {last}");
                last = x;
                checked += 1;
            }
        }
        assert!(checked > 1000 && last == walk.body.position[0], "{checked} frames, to {last}");
    }
}

#[test]
fn extrapolation_stays_within_each_fields_range() {
    let linear = |name, offset, scalar, change: fn(&mut Field)| {
        Field::new(name, offset, scalar, 1).with(|field| field.lerp = Lerp::Linear).with(change)
    };
    let fields = vec![
        linear("index", 0, Scalar::U32, |field| field.bits = 4),
        linear("signed", 4, Scalar::I32, |field| field.bits = 5),
        linear("float", 8, Scalar::F32, |_| ()),
        linear("stepped", 12, Scalar::F32, |field| (field.step, field.bits) = (0.5, 8)),
        linear("heading", 16, Scalar::U32, |field| (field.lerp, field.bits) = (Lerp::Degrees, 9)),
    ];
    let types = vec![Type::new("thing", 20, fields)];
    let mut net = Net::new(|config| config.types.clone_from(&types));
    net.join_with(link(0, 0.0), |config| config.types.clone_from(&types));
    let before = [14, -10i32 as u32, 1f32.to_bits(), 0f32.to_bits(), 30];
    let after = [15, -16i32 as u32, f32::MAX.to_bits(), 63f32.to_bits(), 10];
    for state in [before; 60].into_iter().chain([after]) {
        net.server.set(0, 0, state.map(u32::to_ne_bytes).as_flattened()).unwrap();
        net.tick();
        net.players[0].client.frame().unwrap();
    }
    net.run(SECOND);
    net.players[0].client.frame().unwrap();
    let mut drawn = [[0; 4]; 5];
    assert!(net.players[0].client.read(0, Some(drawn.as_flattened_mut())).unwrap().extrapolated);
    assert_eq!(
        drawn.map(u32::from_ne_bytes),
        [15, -16i32 as u32, f32::MAX.to_bits(), 63.5f32.to_bits(), 330]
    );
}

#[test]
fn a_correction_fades_in_a_quaternion_of_either_order_and_sign() {
    let half = 0.5;
    let root = 0.75f32.sqrt();
    for (before, after) in [
        ([0.0, 0.0, 0.0, 1.0], [0.0, 0.0, half, root]),
        ([1.0, 0.0, 0.0, 0.0], [-root, -half, 0.0, 0.0]),
        ([0.0, root, half, 0.0], [1.0, 0.0, 0.0, 0.0f32]),
    ] {
        let types = vec![Type::new("turned", 16, vec![Field::new("rotation", 0, Scalar::Quat, 4)])];
        let mut net = Net::new(|config| config.types.clone_from(&types));
        let id = net.join_with(link(100, 0.0), |config| config.types.clone_from(&types));
        net.players[0].client.set_predict(Some(Box::new(|_| Ok(()))));
        let world = |net: &mut Net| {
            let rotation = if net.next_seconds() < 1.0 { before } else { after };
            net.server.set(0, 0, rotation.map(f32::to_ne_bytes).as_flattened()).unwrap();
            net.server.set_controller(0, Some(id)).unwrap();
        };
        let mut last = before;
        net.play(2 * SECOND, world, |net, _| {
            let (client, mut drawn) = (&mut net.players[0].client, [[0; 4]; 4]);
            client.command(Input::default().bytes(), None).unwrap();
            client.read(0, Some(drawn.as_flattened_mut())).unwrap();
            let drawn = drawn.map(f32::from_ne_bytes);
            let dot: f32 = drawn.iter().zip(last).map(|(a, b)| a * b).sum();
            assert!(2.0 * dot.abs().min(1.0).acos().to_degrees() < 14.0, "{last:?} to {drawn:?}");
            last = drawn;
        });
        assert_eq!(last, after);
    }
}

#[test]
fn the_automatic_delay_can_be_capped() {
    let delay_with = |max_delay| {
        let (mut net, _) = Net::duel(Conditions { jitter: 100 * MS, ..link(300, 0.1) });
        let mut smoothing = Smoothing::default();
        smoothing.max_delay = max_delay;
        net.players[0].client.set_smoothing(smoothing).unwrap();
        let mut delays = Vec::new();
        net.play(20 * SECOND, |_| (), |_, frame| delays.push(frame.delay));
        delays.sort();
        delays[delays.len() / 2]
    };
    assert!(delay_with(SECOND) > 150 * MS);
    assert!((70 * MS..90 * MS).contains(&delay_with(80 * MS)));
}

#[test]
fn an_entity_whose_lag_has_just_fallen_is_extrapolated_no_faster_than_it_moved() {
    let mut net = Net::new(|config| config.types[CRATE].send_interval = 8);
    net.join(link(0, 0.0));
    for tick in 0..=42 {
        net.server.set(0, CRATE, Body::at(tick as f32).bytes()).unwrap();
        // A group has no send interval.
        net.server.set_group(0, u32::from(tick == 42)).unwrap();
        net.tick();
        net.players[0].client.frame().unwrap();
    }
    net.run(SECOND);
    net.players[0].client.frame().unwrap();
    let x = net.players[0].drawn(0).unwrap().0.position[0];
    assert!((42.0..47.0).contains(&x), "{x}");
}
