use crate::game::*;
use crate::net::*;
use snapwire::*;

fn bad_link() -> Conditions {
    Conditions { jitter: 20 * MS, ..link(150, 0.05) }
}

/// The share of frames that were extrapolated, and their mean delay. View time must not reverse.
fn watch(net: &mut Net, duration: Micros) -> (f64, Micros) {
    let mut frames = Vec::new();
    net.play(duration, |_| (), |_, frame| frames.push(frame));
    assert!(frames.windows(2).all(|pair| pair[0].time <= pair[1].time));
    let extrapolated = frames.iter().filter(|frame| frame.extrapolated).count();
    (
        extrapolated as f64 / frames.len() as f64,
        frames.iter().map(|frame| frame.delay).sum::<Micros>() / frames.len() as Micros,
    )
}

#[test]
fn the_delay_suits_the_link_at_any_tick_and_snapshot_rate() {
    for (tick_rate, snapshot_rate, gap_ms) in
        [(10.0, 0, 100), (20.0, 0, 50), (64.0, 0, 16), (128.0, 0, 8), (60.0, 20, 50)]
    {
        let mut net = Net::new(|config| config.tick_rate = tick_rate);
        net.join_with(bad_link(), |config| config.snapshot_rate = snapshot_rate);
        let (share, delay) = watch(&mut net, 60 * SECOND);
        assert!(share <= 0.015 && delay <= (2 * gap_ms + 25) * MS, "{tick_rate} Hz: {share}, {delay}");
        net.players[0].set_link(link(150, 0.0));
        watch(&mut net, 25 * SECOND);
        let (share, delay) = watch(&mut net, 5 * SECOND);
        assert!(
            share == 0.0 && delay <= (gap_ms + 6) * MS,
            "{tick_rate} Hz on a clean link: {share}, {delay}"
        );
    }
}

#[test]
fn the_view_recovers_from_a_changed_route_an_outage_and_a_stalled_server() {
    let (mut net, _) = Net::duel(link(50, 0.0));
    watch(&mut net, 5 * SECOND);
    let disturbances: [fn(&mut Net); 4] = [
        |net| net.players[0].set_link(link(600, 0.0)),
        |net| net.players[0].set_link(link(50, 0.0)),
        |net| {
            net.players[0].set_link(link(50, 1.0));
            watch(net, 3 * SECOND);
            net.players[0].set_link(link(50, 0.0));
        },
        |net| net.run(3 * SECOND),
    ];
    for (index, disturb) in disturbances.into_iter().enumerate() {
        disturb(&mut net);
        watch(&mut net, 3 * SECOND);
        let (share, _) = watch(&mut net, SECOND);
        assert_eq!(share, 0.0, "disturbance {index}");
        watch(&mut net, 20 * SECOND);
        assert!(watch(&mut net, SECOND).1 < 60 * MS, "disturbance {index}");
    }
}

#[test]
fn a_fixed_delay_and_a_nudge_are_kept() {
    let (mut net, _) = Net::duel(link(100, 0.0));
    let mut smoothing = Smoothing::default();
    smoothing.delay = Some(200 * MS);
    smoothing.nudge = -30 * MS;
    net.players[0].client.set_smoothing(smoothing).unwrap();
    watch(&mut net, 5 * SECOND);
    assert!((watch(&mut net, SECOND).1 - 170 * MS).abs() < MS);
}

#[test]
fn game_time_may_pause_run_slow_and_jump() {
    let (mut net, _) = Net::duel(link(100, 0.0));
    let mut advance = |speed: Micros| {
        let mut times = Vec::new();
        net.play(
            3 * SECOND,
            |net| net.game_time += TICK * speed / 4 - TICK,
            |_, frame| times.push(frame.time),
        );
        assert!(times.is_sorted());
        (times[times.len() - 1] - times[times.len() - 101]) as f64 / (700.0 * MS as f64)
    };
    for (quarters, speed) in [(4, 1.0), (0, 0.0), (1, 0.25), (8, 2.0)] {
        assert!((advance(quarters) - speed).abs() < 0.05 * speed + 1e-9);
    }
    assert_eq!(net.server.commit(0).unwrap_err().kind(), ErrorKind::Argument);
    let before = net.game_time;
    net.game_time = -1000 * SECOND;
    net.server.commit_jump(net.game_time).unwrap();
    let mut last = 0;
    net.play(
        SECOND,
        |_| (),
        |_, frame| {
            assert!(
                (before - SECOND..=before).contains(&frame.time)
                    || (-1000 * SECOND..-998 * SECOND).contains(&frame.time)
            );
            last = frame.time;
        },
    );
    assert!(last < 0);
}

#[test]
fn the_output_is_the_same_whenever_the_clocks_start() {
    let script = |days: Micros| {
        let mut net = Net::new(|_| ());
        net.origin = days * 86_400 * SECOND;
        net.game_time = net.origin;
        net.join(rough(0.1));
        let mut drawn = Vec::new();
        let world =
            |net: &mut Net| net.set(0, Body { velocity: [20.0, 0.0], ..Body::at(net.server.tick() as f32) });
        net.play(5 * SECOND, world, |net, frame| {
            drawn.push((frame.time - net.origin, net.players[0].drawn(0).map(|(body, _)| body)))
        });
        drawn
    };
    let first = script(0);
    assert!(first.len() > 600 && [7, 25, 50, 400].into_iter().all(|days| script(days) == first));
}

#[test]
fn timed_messages_and_entity_events_come_at_the_view_time() {
    let (mut net, _) = Net::duel(rough(0.2));
    let blind = net.join(link(0, 0.0));
    let mut received = [0; 3];
    let world = |net: &mut Net| {
        let tick = net.server.tick() + 1;
        if tick.is_multiple_of(10) {
            net.set(0, Body::default());
            net.server.set_view(0, blind, View::Hidden).unwrap();
            net.server.send_timed(Recipients::All, Delivery::Reliable, b"name").unwrap();
        } else if tick % 10 == 5 && tick > 10 {
            net.server.send_timed(Recipients::ViewersOf(0), Delivery::Repeated, b"boom").unwrap();
            net.server.remove(0).unwrap();
        }
    };
    net.play(30 * SECOND, world, |net, frame| {
        for (event, data) in net.players[0].events.drain(..) {
            let (index, tick) = match event {
                ClientEvent::Message { tick, .. } => (usize::from(data == b"boom"), tick),
                ClientEvent::Destroyed(change) => (2, change.tick),
                _ => continue,
            };
            assert!(tick <= frame.tick && frame.tick <= tick + 4, "for tick {tick} at {}", frame.tick);
            received[index] += 1;
        }
    });
    assert!(received.iter().all(|count| (57..=60).contains(count)), "{received:?}");
    assert!(net.players[1].messages().iter().all(|message| message == b"name"));
}

#[test]
fn the_lagometer_shows_loss_and_starvation() {
    let (mut net, _) = Net::duel(link(100, 0.0));
    watch(&mut net, 8 * SECOND);
    let graphs = |net: &Net| net.players[0].client.lagometer().map(Vec::from_iter);
    let [frames, snapshots] = graphs(&net);
    assert!(frames.len() == LAG_SAMPLES && frames.iter().all(|&in_hand| in_hand >= 0));
    assert!(snapshots.iter().all(|round_trip| (95_000..110_000).contains(round_trip)));
    net.players[0].set_link(link(100, 1.0));
    watch(&mut net, 3 * TICK);
    net.players[0].set_link(link(100, 0.0));
    watch(&mut net, 3 * TICK);
    let [frames, snapshots] = graphs(&net);
    assert!(frames.iter().any(|&in_hand| in_hand < 0));
    assert_eq!(snapshots.iter().filter(|&&sample| sample == LAG_LOST).count(), 3);
}
