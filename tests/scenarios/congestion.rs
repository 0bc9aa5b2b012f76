//! A bottleneck is found and left short; delay, stalls and random loss are not taken for one.

use crate::budget::{ages, churn};
use crate::game::*;
use crate::net::*;
use snapwire::*;

/// Means over a stretch of play.
#[derive(Debug, Default)]
struct Figures {
    round_trip: Micros,
    loss: f32,
    /// Of the server's datagrams as they arrive, headers counted.
    bytes_a_second: u64,
}

fn measure(net: &mut Net, id: ClientId, movers: u32, seconds: Micros) -> Figures {
    let ticks = seconds * SECOND / net.tick_interval;
    let arrived = |net: &Net| {
        let stats = net.players[0].client.stats();
        stats.bytes_received + 28 * stats.datagrams_received
    };
    let mut figures = Figures::default();
    let before = arrived(net);
    for _ in 0..ticks {
        churn(net, movers);
        let stats = net.server.stats(id).unwrap();
        figures.round_trip += stats.round_trip / ticks;
        figures.loss += stats.loss_out / ticks as f32;
    }
    Figures { bytes_a_second: (arrived(net) - before) / seconds as u64, ..figures }
}

/// Plays behind a bottleneck of a `share` of what the game sends, and then without it. Returns the figures behind it,
/// and its bytes a second.
fn play_behind_bottleneck(tick_rate: f64, movers: u32, share: f64, path: Conditions) -> (Figures, u64) {
    let mut net = Net::new(|config| (config.tick_rate, config.learns) = (tick_rate, false));
    let id = net.join(link(60, path.loss));
    let bandwidth = (share * measure(&mut net, id, movers, 2).bytes_a_second as f64) as u64;
    net.players[0].set_link(Conditions { bandwidth: bandwidth as u32, ..path });
    measure(&mut net, id, movers, 12);
    let settled = measure(&mut net, id, movers, 12);
    net.players[0].set_link(link(60, 0.0));
    measure(&mut net, id, movers, 10);
    let oldest = ages(&net, movers).into_iter().max().unwrap();
    assert!(
        oldest as Micros * net.tick_interval < 50 * MS,
        "{tick_rate} Hz, {bandwidth} B/s: it did not recover"
    );
    (settled, bandwidth)
}

#[test]
fn a_bottleneck_is_found_and_left_short_and_the_rate_recovers() {
    for (tick_rate, movers) in [(20.0, 600), (60.0, 100), (128.0, 20)] {
        for (share, queue, loss) in [
            (0.15, 2 * SECOND, 0.0),
            (0.15, 30 * MS, 0.0),
            (0.5, 300 * MS, 0.05),
            (0.5, 30 * MS, 0.0),
            (0.9, 2 * SECOND, 0.0),
        ] {
            let is_good = |movers: u32| {
                let path = Conditions { queue, ..link(60, loss) };
                let (settled, bandwidth) = play_behind_bottleneck(tick_rate, movers, share, path);
                let used = settled.bytes_a_second as f64 / bandwidth as f64;
                let added_loss = f64::from(settled.loss) - loss;
                // One datagram's own time on the path is no queue.
                let is_short = settled.round_trip < 160 * MS + 1200 * SECOND / bandwidth as Micros;
                assert!(
                    is_short && added_loss < 0.3 && used > 0.5,
                    "{tick_rate} Hz, {bandwidth} B/s: {settled:?}"
                );
                added_loss < 0.2 && used >= 0.6
            };
            // A trial can be misjudged by chance, in about one run of 25. Then both neighbouring loads must do well.
            let step = movers / 20;
            assert!(
                is_good(movers) || (is_good(movers - step) && is_good(movers + step)),
                "{tick_rate} Hz, a share of {share}, queue {queue}"
            );
        }
    }
}

#[test]
fn stalls_steps_and_jitter_withhold_no_snapshot() {
    let disturbances: [fn(&mut Net, Micros); 6] = [
        |net, _| net.players[0].stalled_until = net.now + 150 * MS,
        |net, second| net.players[0].stalled_until = net.now + (second % 3) * 700 * MS,
        |net, second| net.players[0].set_link(link(if second % 2 == 0 { 260 } else { 60 }, 0.0)),
        |net, _| net.players[0].set_link(link(900, 0.0)),
        |net, _| net.players[0].set_link(Conditions { jitter: 100 * MS, ..link(260, 0.0) }),
        |net, _| net.players[0].set_link(Conditions { burst: 8.0, ..link(60, 0.1) }),
    ];
    for (index, disturb) in disturbances.into_iter().enumerate() {
        for (tick_rate, movers) in [(10.0, 5), (20.0, 100), (60.0, 20), (128.0, 10)] {
            let mut net = Net::new(|config| config.tick_rate = tick_rate);
            let id = net.join(link(60, 0.0));
            measure(&mut net, id, movers, 2);
            for second in 0..10 {
                disturb(&mut net, second);
                measure(&mut net, id, movers, 1);
            }
            let stats = net.server.stats(id).unwrap();
            assert_eq!(
                (stats.snapshots, stats.deferred),
                (net.server.tick(), 0),
                "{index} at {tick_rate} Hz"
            );
        }
    }
}

#[test]
fn random_loss_and_a_longer_route_cost_a_busy_sender_no_rate_for_long() {
    for conditions in [link(60, 0.2), link(60, 0.5), link(600, 0.0), link(600, 0.2)] {
        let (mut net, id) = Net::duel(link(60, 0.0));
        measure(&mut net, id, 300, 2);
        net.players[0].set_link(conditions);
        measure(&mut net, id, 300, 10);
        let before = net.server.stats(id).unwrap().deferred;
        measure(&mut net, id, 300, 10);
        assert!(net.server.stats(id).unwrap().deferred - before < 200 * 30, "{conditions:?}");
    }
}

#[test]
fn a_transfer_goes_on_at_speed_after_the_route_grows_longer() {
    let (mut net, id) = Net::duel(link(40, 0.0));
    net.server.transfer(id, 1, &vec![1; 6 << 20]).unwrap();
    net.ticks(40);
    net.players[0].set_link(link(240, 0.0));
    net.ticks(400);
    let is_done = |event: &ClientEvent| matches!(event, ClientEvent::Transfer(news) if news.state == TransferState::Done);
    assert!(net.players[0].events.iter().any(|(event, _)| is_done(event)));
}

#[test]
fn an_upload_goes_on_at_speed_after_the_route_grows_longer_however_rare_the_acks() {
    for snapshot_rate in [1, 2, 4, 20] {
        let mut net = Net::new(|config| config.max_transfer = 30 << 20);
        let id = net.join(link(60, 0.0));
        net.server.set_rate(id, 0, snapshot_rate).unwrap();
        net.players[0].client.transfer(1, &vec![1; 30 << 20]).unwrap();
        measure(&mut net, id, 60, 5);
        net.players[0].set_link(link(200, 0.0));
        measure(&mut net, id, 60, 25);
        let before = net.server.stats(id).unwrap().bytes_received;
        measure(&mut net, id, 60, 1);
        let speed = net.server.stats(id).unwrap().bytes_received - before;
        assert!(speed > 50_000, "{speed} bytes a second at {snapshot_rate} snapshots a second");
    }
}
