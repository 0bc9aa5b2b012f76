//! Typed effects: who gets them, once and in their place, whatever the link and the rate.

use std::collections::BTreeSet;

use crate::game::*;
use crate::net::*;
use crate::recorded::{Scratch, Viewer, keyframes, next_level, stir};
use snapwire::*;

type Events = [(ClientEvent, Vec<u8>)];

/// Every field follows from the serial, which is the `value`.
fn spark(serial: u32) -> Body {
    let mut dice = Dice(serial.into());
    let position = [dice.below(4000) as f32, dice.below(1 << 20) as f32 / 7.0];
    Body { position, kind: serial % 3, value: serial, ..Body::default() }
}

fn effects(events: &Events) -> Vec<(u64, usize, Body)> {
    let open = |(event, data): &(ClientEvent, Vec<u8>)| match *event {
        ClientEvent::Effect { type_index, tick, .. } => Some((tick, type_index, Plain::from(data))),
        _ => None,
    };
    events.iter().filter_map(open).collect()
}

/// Sends numbered effects, and checks what comes of them.
#[derive(Default)]
struct Sparks {
    ticks: Vec<u64>,
}

impl Sparks {
    fn send(&mut self, net: &mut Net, count: u32) {
        for _ in 0..count {
            let serial = self.ticks.len() as u32;
            net.server.send_effect(Recipients::All, serial as usize % 2, spark(serial).bytes()).unwrap();
            self.ticks.push(net.server.tick() + 1);
        }
    }

    /// The serials that came, each true and once.
    #[track_caller]
    fn arrived(&self, events: &Events) -> Vec<u32> {
        let mut seen = BTreeSet::new();
        let check = |(tick, type_index, body): (u64, usize, Body)| {
            let serial = body.value;
            assert_eq!(
                (tick, type_index, body),
                (self.ticks[serial as usize], serial as usize % 2, spark(serial))
            );
            assert!(seen.insert(serial), "effect {serial} came twice");
            serial
        };
        effects(events).into_iter().map(check).collect()
    }

    #[track_caller]
    fn share(&self, net: &Net) -> f64 {
        self.arrived(&net.players[0].events).len() as f64 / self.ticks.len() as f64
    }
}

fn entered(conditions: Conditions, change: impl FnOnce(&mut ServerConfig)) -> (Net, ClientId) {
    let mut net = Net::new(change);
    let id = net.join(conditions);
    net.ticks((SECOND / net.tick_interval) as usize);
    (net, id)
}

fn move_crowd(net: &mut Net, count: u32) {
    for entity in 0..count {
        net.set(entity, spark(net.server.tick() as u32 * 1000 + entity));
    }
}

fn snapshot_bytes(net: &Net, id: ClientId) -> u64 {
    net.server.stats(id).unwrap().snapshot_bytes
}

#[test]
fn effects_wait_for_a_rare_snapshot_after_the_tick_rate_has_changed() {
    for (first_rate, later_rate) in [(20.0, 100.0), (2.0, 1000.0), (100.0, 20.0)] {
        let (mut net, id) = entered(link(30, 0.0), |config| {
            config.tick_rate = first_rate;
            config.history = 100 * SECOND;
        });
        let mut sparks = Sparks::default();
        sparks.send(&mut net, 2);
        net.ticks(2);
        net.server.set_tick_rate(later_rate).unwrap();
        net.tick_interval = (1e6 / later_rate) as Micros;
        net.server.set_rate(id, 0, 2).unwrap();
        for _ in 0..3 * later_rate as usize {
            sparks.send(&mut net, 1);
            net.tick();
        }
        net.ticks(3 * later_rate as usize);
        assert_eq!(sparks.share(&net), 1.0, "from {first_rate} to {later_rate} Hz");
    }
}

#[test]
fn effects_that_were_lost_come_once_after_the_tick_rate_has_fallen() {
    for (first_rate, later_rate) in [(100.0, 20.0), (128.0, 10.0), (1000.0, 20.0)] {
        let (mut net, _) = entered(link(30, 0.0), |config| config.tick_rate = first_rate);
        let mut sparks = Sparks::default();
        net.players[0].largest_datagram = 0;
        for _ in 0..first_rate as usize / 5 {
            sparks.send(&mut net, 1);
            net.tick();
        }
        net.server.set_tick_rate(later_rate).unwrap();
        net.tick();
        net.players[0].largest_datagram = usize::MAX;
        net.tick_interval = (1e6 / later_rate) as Micros;
        net.ticks(2 * later_rate as usize);
        assert_eq!(sparks.share(&net), 1.0, "from {first_rate} to {later_rate} Hz");
    }
}

#[test]
fn effects_come_once_at_any_loss_tick_rate_and_snapshot_rate() {
    let rates = [(1.0, 0), (20.0, 0), (20.0, 1), (60.0, 20), (128.0, 0), (1000.0, 0)];
    for (tick_rate, snapshot_rate) in rates {
        for loss in [0.0, 0.05, 0.3] {
            let (mut net, id) = entered(rough(loss), |config| config.tick_rate = tick_rate);
            net.server.set_rate(id, 0, snapshot_rate).unwrap();
            let mut sparks = Sparks::default();
            let mut dice = Dice(1);
            let mut was_slowed = false;
            for _ in 0..600 {
                sparks.send(&mut net, dice.below(4));
                move_crowd(&mut net, 3);
                was_slowed |= tick_rate > 500.0 && net.server.stats(id).unwrap().rate < 100_000;
                net.tick();
            }
            net.ticks(2 * tick_rate as usize);
            // Snapshots that are a second apart leave no time for a copy, and a trial of congestion no room.
            let has_copies = tick_rate > 1.0 && snapshot_rate != 1;
            let least = match (loss == 0.0, has_copies && !was_slowed) {
                (true, _) => 1.0,
                (false, true) => 0.99,
                (false, false) => 0.85 - loss,
            };
            let share = sparks.share(&net);
            assert!(share >= least, "{share} at {tick_rate} Hz, {snapshot_rate} snapshots, loss {loss}");
        }
    }
}

#[test]
fn copies_follow_the_loss_and_take_no_datagram_of_their_own() {
    let copies = |loss| {
        let (mut net, id) = entered(link(400, loss), |config| config.learns = false);
        net.ticks(3000);
        net.server.set_profiling(true);
        let datagrams = net.server.stats(id).unwrap().datagrams_sent;
        let mut sparks = Sparks::default();
        for _ in 0..400 {
            sparks.send(&mut net, 1);
            net.tick();
        }
        assert!(net.server.stats(id).unwrap().datagrams_sent - datagrams <= 410);
        let costs = net.server.costs();
        costs.iter().filter(|cost| cost.part == CostPart::Masks).map(|cost| cost.count).sum::<u64>() as f64
            / 400.0
    };
    let [clean, lossy, awful] = [0.0, 0.02, 0.25].map(copies);
    assert!(clean <= 1.01 && (1.5..3.2).contains(&lossy) && awful > 4.0, "{clean} {lossy} {awful}");
}

#[test]
fn a_proved_loss_sends_an_effect_again() {
    let (mut net, _) = entered(link(40, 0.0), |_| ());
    net.ticks(3000);
    let mut sparks = Sparks::default();
    sparks.send(&mut net, 1);
    net.players[0].largest_datagram = 0;
    net.ticks(3);
    net.players[0].largest_datagram = usize::MAX;
    net.ticks(20);
    assert_eq!(sparks.share(&net), 1.0);
}

#[test]
fn an_effect_waits_for_the_view_and_comes_between_messages_and_removals() {
    let (mut net, _) = entered(link(100, 0.0), |_| ());
    net.set(1, Body::default());
    net.play(2 * SECOND, |_| (), |_, _| ());
    net.players[0].events.clear();
    let tick = net.server.tick() + 1;
    net.server.remove(1).unwrap();
    Sparks::default().send(&mut net, 2);
    net.server.send_timed(Recipients::All, Delivery::Repeated, b"bang").unwrap();
    net.set(2, Body::default());
    let mut was_held = false;
    let mut view_tick = 0;
    let draw = |net: &mut Net, frame: Frame| {
        let player = &net.players[0];
        assert_eq!(effects(&player.events).is_empty(), view_tick < tick);
        was_held |= player.client.status().tick >= tick && view_tick < tick;
        view_tick = frame.tick;
    };
    net.play(SECOND, |_| (), draw);
    assert!(was_held);
    let events: Vec<_> = net.players[0].events.iter().map(|(event, _)| *event).collect();
    use ClientEvent::*;
    assert!(
        matches!(
            events[..],
            [
                Spawn(_),
                Message { .. },
                Effect { type_index: 0, .. },
                Effect { type_index: 1, .. },
                Destroyed(_)
            ]
        ),
        "{events:?}"
    );
}

#[test]
fn only_the_recipients_get_an_effect_and_only_private_viewers_its_private_fields() {
    let mut net = Net::new(|_| ());
    let [owner, onlooker, blind] = [0; 3].map(|_| net.join(link(20, 0.0)));
    net.set(1, Body::default());
    net.server.set_controller(1, Some(owner)).unwrap();
    net.server.set_view(1, blind, View::Hidden).unwrap();
    for (id, x) in [(owner, 900.0), (onlooker, 10.0), (blind, 20.0)] {
        let viewpoint = Viewpoint { position: Some([x, 0.0, 0.0]), ..Viewpoint::default() };
        net.server.set_viewpoints(id, &[viewpoint]).unwrap();
    }
    net.ticks(5);
    let pair = [blind, owner];
    const SECRET: u32 = 0x5ec2_e701;
    let mut secrets = |to, audience, with_private, removes| {
        let mut options = EffectOptions::default();
        options.audience = audience;
        options.with_private = with_private;
        let body = Body { value: 7, secret: SECRET, ..Body::default() };
        net.server.send_effect_with(to, options, BODY, body.bytes()).unwrap();
        if removes {
            net.server.remove(1).unwrap();
        }
        // The client's profile shows what was on the wire.
        for player in &mut net.players {
            player.events.clear();
            player.client.set_profiling(true);
        }
        net.ticks(10);
        let secret = |player: &Player| {
            let got = effects(&player.events);
            let is_sent = player.client.costs().iter().any(|cost| cost.field == "secret" && cost.bits != 0);
            assert!(got.len() <= 1 && got.iter().all(|(.., body)| body.value == 7));
            let secret = got.first().map(|(.., body)| body.secret);
            assert_eq!(is_sent, secret == Some(SECRET));
            secret
        };
        net.players.iter().map(secret).collect::<Vec<_>>()
    };
    let all = Audience::Except(&[]);
    let (public, private) = (Some(0), Some(SECRET));
    assert_eq!(secrets(Recipients::All, all, false, false), [public; 3]);
    assert_eq!(secrets(Recipients::Client(blind), all, false, false), [None, None, public]);
    assert_eq!(secrets(Recipients::All, Audience::Only(&pair), true, false), [private, None, private]);
    assert_eq!(secrets(Recipients::All, Audience::Only(&[]), true, false), [None; 3]);
    assert_eq!(secrets(Recipients::Near([0.0; 3], 100.0), all, false, false), [None, public, public]);
    let viewers = Recipients::ViewersOf(1);
    assert_eq!(secrets(viewers, all, false, false), [private, public, None]);
    assert_eq!(secrets(viewers, Audience::Except(&pair[1..]), false, false), [None, public, None]);
    assert_eq!(secrets(viewers, all, false, true), [private, public, None]);
}

#[test]
fn a_refused_effect_changes_nothing() {
    let (mut net, id) = entered(link(20, 0.0), |_| ());
    let mut refusal =
        |to, type_index, state: &[u8]| net.server.send_effect(to, type_index, state).unwrap_err().kind();
    let body = Body::default();
    assert_eq!(refusal(Recipients::All, 2, body.bytes()), ErrorKind::Argument);
    assert_eq!(refusal(Recipients::All, BODY, &body.bytes()[1..]), ErrorKind::Argument);
    assert_eq!(refusal(Recipients::All, BODY, Body { kind: 16, ..body }.bytes()), ErrorKind::Value);
    assert_eq!(refusal(Recipients::ViewersOf(3), BODY, body.bytes()), ErrorKind::NotFound);
    assert_eq!(refusal(Recipients::Client(ClientId(id.0 + 1)), BODY, body.bytes()), ErrorKind::NotFound);
    assert_eq!(refusal(Recipients::Near([f32::NAN; 3], 1.0), BODY, body.bytes()), ErrorKind::Argument);
    net.ticks(5);
    assert_eq!(effects(&net.players[0].events), []);
}

#[test]
fn a_burst_of_thousands_arrives_in_order_and_the_queue_has_its_limit() {
    let (mut net, _) = entered(link(60, 0.0), |config| config.rate = 10_000_000);
    let mut sparks = Sparks::default();
    sparks.send(&mut net, 16384);
    let refused = net.server.send_effect(Recipients::All, BODY, spark(0).bytes());
    assert_eq!(refused.unwrap_err().kind(), ErrorKind::Full);
    for _ in 0..25 {
        move_crowd(&mut net, 200);
        net.tick();
    }
    sparks.send(&mut net, 1);
    net.ticks(5);
    assert_eq!(sparks.arrived(&net.players[0].events), Vec::from_iter(0..16385));
}

#[test]
fn bursts_in_split_ticks_survive_loss() {
    let (mut net, _) = entered(rough(0.1), |_| ());
    let mut sparks = Sparks::default();
    for tick in 0..100 {
        sparks.send(&mut net, if tick % 25 == 10 { 2000 } else { 5 });
        move_crowd(&mut net, 300);
        net.tick();
    }
    net.ticks(20);
    assert!(sparks.share(&net) > 0.99, "{}", sparks.share(&net));
}

#[test]
fn effects_and_entities_share_a_rate_that_is_short() {
    for (rate, each_tick) in [(2000, 50), (5000, 1), (5000, 300), (30_000, 700)] {
        let (mut net, id) = entered(link(80, 0.02), |config| config.rate = rate);
        let mut sparks = Sparks::default();
        move_crowd(&mut net, 200);
        net.server.set_controller(0, Some(id)).unwrap();
        net.server.set_profiling(true);
        net.wire = Some(Vec::new());
        for _ in 0..200 {
            sparks.send(&mut net, each_tick);
            move_crowd(&mut net, 200);
            net.tick();
        }
        let sent = net.wire.iter().flatten().filter(|sent| sent.from_server);
        let bytes: usize = sent.map(|sent| sent.bytes.len() + 28).sum();
        assert!(bytes <= 10 * rate as usize + 1200, "{bytes} bytes at {rate}");
        // Only effects are crates, and every other effect is one.
        let bits = |name| -> u64 {
            net.server.costs().iter().filter(|cost| cost.type_name == name).map(|cost| cost.bits).sum()
        };
        let effect_share = 2.0 * bits("crate") as f64 / (bits("crate") + bits("body")) as f64;
        if each_tick == 1 {
            assert!(sparks.share(&net) > 0.97, "{}", sparks.share(&net));
        } else {
            assert!(
                sparks.share(&net) > 0.0 && (0.25..0.7).contains(&effect_share),
                "{effect_share} at {rate}"
            );
        }
        let (_, controlled) = net.players[0].latest(0).unwrap();
        assert!(controlled.tick + 10 > net.server.tick());
    }
}

#[test]
fn a_stall_delays_effects_and_a_long_outage_drops_them() {
    let (mut net, _) = entered(link(60, 0.0), |_| ());
    let mut sparks = Sparks::default();
    let mut play = |net: &mut Net, ticks| {
        for _ in 0..ticks {
            sparks.send(net, 1);
            net.tick();
        }
    };
    net.players[0].stalled_until = net.now + 3 * SECOND;
    play(&mut net, 100);
    net.players[0].frozen = true;
    play(&mut net, 100);
    net.players[0].frozen = false;
    play(&mut net, 100);
    net.ticks(10);
    let arrived = sparks.arrived(&net.players[0].events);
    assert!((0..95).chain(200..300).all(|serial| arrived.contains(&serial)));
    assert!((100..185).all(|serial| !arrived.contains(&serial)));
}

#[test]
fn a_client_that_does_not_poll_keeps_the_newest() {
    let (mut net, _) = entered(link(20, 0.0), |config| config.rate = 10_000_000);
    // Its view stands still from here on.
    net.players[0].client.frame().unwrap();
    let mut sparks = Sparks::default();
    for _ in 0..40 {
        sparks.send(&mut net, 500);
        net.tick();
    }
    net.play(5 * SECOND, |_| (), |_, _| ());
    assert_eq!(sparks.arrived(&net.players[0].events), Vec::from_iter(20_000 - 16_384..20_000));
}

#[test]
fn no_effect_outlives_its_level() {
    let (mut net, _) = entered(link(200, 0.0), |_| ());
    let mut sparks = Sparks::default();
    sparks.send(&mut net, 1);
    net.tick();
    sparks.send(&mut net, 1);
    next_level(&mut net);
    net.ticks(20);
    sparks.send(&mut net, 1);
    net.ticks(20);
    assert_eq!(sparks.arrived(&net.players[0].events), [0, 2]);
}

/// Forty types, so that some have no lead of their own. The last is large, and the others have a time.
fn many_types() -> Vec<Type> {
    let time = Field::new("time", 0, Scalar::I64, 1).with(|field| field.time_unit = 1);
    let mut types: Vec<_> =
        (0..39).map(|index| Type::new(&format!("t{index}"), 8, vec![time.clone()])).collect();
    types.push(Type::new("large", 900, vec![Field::new("noise", 0, Scalar::U32, 225)]));
    types
}

#[test]
fn any_type_arrives_exactly_with_uneven_ticks_and_on_a_narrow_path() {
    let mut net = Net::new(|config| config.types = many_types());
    net.join_with(link(60, 0.05), |config| config.types = many_types());
    // This one lacks the first type, and has the others in another order.
    net.join_with(link(60, 0.0), |config| config.types = many_types().into_iter().skip(1).rev().collect());
    net.players[1].largest_datagram = 600;
    let mut dice = Dice(1);
    let mut sent = Vec::new();
    for turn in 0..1200 {
        net.game_time += Micros::from(dice.below(9000));
        let type_index = if turn % 3 == 0 { 39 } else { turn % 40 };
        let time = net.game_time + net.tick_interval - Micros::from(dice.below(2));
        let state = if type_index == 39 { dice.bytes(900) } else { time.to_le_bytes().into() };
        net.server.send_effect(Recipients::All, type_index, &state).unwrap();
        sent.push((net.server.tick() + 1, type_index, state));
        net.tick();
    }
    net.ticks(20);
    for (index, player) in net.players.iter().enumerate() {
        let open = |(event, data): &(ClientEvent, Vec<u8>)| match *event {
            ClientEvent::Effect { type_index, tick, .. } => {
                Some((tick, if index == 0 { type_index } else { 39 - type_index }, data.clone()))
            }
            _ => None,
        };
        let got: Vec<_> = player.events.iter().filter_map(open).collect();
        assert!(got.iter().all(|effect| sent.contains(effect)));
        // The path's size is known by then.
        let mut wanted = sent[600..].iter().filter(|(_, type_index, _)| index == 0 || *type_index != 0);
        assert!(wanted.all(|effect| got.contains(effect)), "client {index} has {}", got.len());
    }
}

#[test]
fn at_the_lowest_rate_large_effects_hold_up_neither_small_ones_nor_messages() {
    let mut net = Net::new(|config| {
        config.types = many_types();
        config.rate = 2000;
    });
    net.join_with(link(60, 0.0), |config| config.types = many_types());
    net.ticks(40);
    let mut dice = Dice(1);
    for turn in 0..600 {
        if turn % 60 == 0 {
            net.server.send_effect(Recipients::All, 39, &dice.bytes(900)).unwrap();
            net.server.send(Recipients::All, Delivery::Reliable, b"chat").unwrap();
        }
        net.server.send_effect(Recipients::All, 0, &net.game_time.to_le_bytes()).unwrap();
        net.tick();
    }
    net.ticks(40);
    let player = &net.players[0];
    let count = |wanted| {
        let is_wanted =
            |event| matches!(event, ClientEvent::Effect { type_index, .. } if type_index == wanted);
        player.events.iter().filter(|(event, _)| is_wanted(*event)).count()
    };
    assert_eq!(player.messages().len(), 10);
    assert!(count(0) >= 570, "{} small and {} large", count(0), count(39));
}

#[test]
fn effects_are_learnt_and_both_profiles_add_up() {
    let (mut net, id) = entered(link(20, 0.0), |_| ());
    let mut dice = Dice(1);
    let mut bytes_each = |net: &mut Net, ticks: u32| {
        let before = snapshot_bytes(net, id);
        for _ in 0..ticks {
            for _ in 0..10 {
                let body = Body { value: 5 + dice.below(2), yaw: 90.0, ..Body::default() };
                net.server.send_effect(Recipients::All, CRATE, body.bytes()).unwrap();
            }
            net.tick();
        }
        (snapshot_bytes(net, id) - before) as f64 / f64::from(10 * ticks)
    };
    net.server.set_profiling(true);
    net.players[0].client.set_profiling(true);
    let start = snapshot_bytes(&net, id);
    let untrained = bytes_each(&mut net, 20);
    bytes_each(&mut net, 3000);
    let trained = bytes_each(&mut net, 20);
    assert!(untrained > 5.0 && trained < 2.5, "{untrained} and then {trained}");
    let costs = net.server.costs();
    assert_eq!(costs, net.players[0].client.costs());
    let bytes = costs.iter().map(|cost| cost.bits).sum::<u64>() / 8;
    assert!(bytes.abs_diff(snapshot_bytes(&net, id) - start) <= 1);
    assert!(costs.iter().any(|cost| cost.part == CostPart::Masks && cost.count >= 30_400));
    assert_eq!(net.players[0].client.slot_costs().count(), 0);
}

#[test]
fn threads_change_no_byte() {
    let wire = |threads| {
        let mut net = Net::new(|config| config.threads = threads);
        for _ in 0..8 {
            net.join(link(60, 0.1));
        }
        net.wire = Some(Vec::new());
        let mut sparks = Sparks::default();
        for _ in 0..150 {
            sparks.send(&mut net, 10);
            net.tick();
        }
        let mut wire = net.wire.unwrap();
        wire.sort_by_key(|sent| sent.address.to_string());
        wire
    };
    assert!(wire(1) == wire(3));
}

#[test]
fn recordings_of_both_kinds_play_each_effect_once_and_seeks_skip_them() {
    let [view, world] = [Scratch::new(), Scratch::new()];
    let (mut net, _) = entered(rough(0.1), |_| ());
    net.players[0].client.start_recording(&view.0).unwrap();
    net.server.start_recording(&world.0).unwrap();
    let mut sparks = Sparks::default();
    let serve = |net: &mut Net| {
        stir(net, 40);
        sparks.send(net, if net.server.tick() == 100 { 1000 } else { 2 });
    };
    net.play(30 * SECOND, serve, |_, _| ());
    net.play(2 * SECOND, |_| (), |_, _| ());
    net.players[0].client.stop_recording().and(net.server.stop_recording()).unwrap();
    let mut live = sparks.arrived(&net.players[0].events);
    live.sort_unstable();
    for (file, expected) in [(view, live), (world, Vec::from_iter(0..sparks.ticks.len() as u32))] {
        assert!(keyframes(&file.bytes()).len() > 1);
        let mut viewer = Viewer::open(&file).unwrap();
        viewer.play_all();
        let mut played = sparks.arrived(&viewer.events);
        played.sort_unstable();
        assert_eq!(played, expected);
        for tick in (60..560).rev().step_by(37) {
            viewer.events.clear();
            viewer.seek_to(tick * 1024);
            viewer.play_to((tick + 30) * 1024);
            let played = sparks.arrived(&viewer.events);
            assert!(played.len() >= 50, "{} after tick {tick}", played.len());
            assert!(effects(&viewer.events).iter().all(|(at, ..)| (tick + 1..=tick + 30).contains(at)));
        }
    }
}
