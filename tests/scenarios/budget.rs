use crate::game::*;
use crate::net::*;
use snapwire::*;

/// Changes every entity, stamps it with the tick, and runs the tick.
pub fn churn(net: &mut Net, count: u32) {
    let tick = net.server.tick() as u32 + 1;
    (0..count)
        .for_each(|slot| net.set(slot, Body { value: tick, ..Body::at((tick * 31 + slot) as f32 * 0.731) }));
    net.tick();
}

/// How many ticks old each entity is at the client.
pub fn ages(net: &Net, count: u32) -> Vec<u64> {
    (0..count)
        .map(|slot| net.server.tick() - net.players[0].latest(slot).map_or(0, |(body, _)| body.value.into()))
        .collect()
}

fn mean_ages(net: &mut Net, count: u32) -> Vec<f64> {
    let mut sums = vec![0.0; count as usize];
    for tick in 0..300 {
        churn(net, count);
        sums.iter_mut()
            .zip(ages(net, count))
            .for_each(|(sum, age)| *sum += if tick < 100 { 0.0 } else { age as f64 / 200.0 });
    }
    sums
}

#[test]
fn two_thousand_movers_on_a_small_budget_neither_flicker_nor_starve() {
    let mut net = Net::new(|_| ());
    let id = net.join_with(link(100, 0.05), |config| config.rate = 16_000);
    net.wire = Some(Vec::new());
    for tick in 0..400 {
        churn(&mut net, 2000);
        net.server.send(Recipients::All, Delivery::Reliable, &[0; 50]).unwrap();
        assert!(tick < 200 || ages(&net, 2000).into_iter().all(|age| age < 200));
    }
    let spawns =
        net.players[0].events.iter().filter(|(event, _)| matches!(event, ClientEvent::Spawn(_))).count();
    assert_eq!((spawns, net.players[0].slots().len()), (2000, 2000));
    assert!(
        net.server.stats(id).unwrap().deferred > 400 * 1500 && net.players[0].saw(ClientEvent::WorldComplete)
    );
    assert!(net.players[0].messages().len() > 390, "messages have their share");
    let sent: Vec<_> = net.wire.unwrap().into_iter().filter(|sent| sent.from_server).collect();
    let second_from = |start: usize| {
        sent[start..]
            .iter()
            .take_while(|next| next.at <= sent[start].at + SECOND)
            .map(|next| next.bytes.len() + 28)
            .sum::<usize>()
    };
    assert!((14_500..=16_000).contains(&(0..sent.len()).map(second_from).max().unwrap()));
}

#[test]
fn snapshots_keep_their_share_beside_a_flood_of_messages() {
    let mut net = Net::new(|config| config.rate = 10_000);
    let id = net.join(link(100, 0.0));
    for _ in 0..200 {
        while net.server.send(Recipients::All, Delivery::Reliable, &[0; 700]).is_ok() {}
        churn(&mut net, 200);
    }
    let stats = net.server.stats(id).unwrap();
    assert!(stats.snapshot_bytes > 40_000 && stats.message_bytes > 15_000, "{stats:?}");
}

#[test]
fn a_starved_client_gets_fewer_and_fuller_snapshots() {
    let sent = |movers, downloads| {
        let mut net = Net::new(|config| (config.rate, config.learns) = (3000, false));
        let id = net.join(link(0, 0.0));
        if downloads {
            net.server.transfer(id, 1, &[0; 100_000]).unwrap();
        }
        (0..40).for_each(|_| churn(&mut net, movers));
        let before = net.server.stats(id).unwrap();
        (0..200).for_each(|_| churn(&mut net, movers));
        let after = net.server.stats(id).unwrap();
        (after.snapshots - before.snapshots, after.snapshot_bytes - before.snapshot_bytes)
    };
    assert_eq!(sent(3, false).0, 200, "what fits is never held back");
    let (snapshots, bytes) = sent(200, false);
    assert!((90..=130).contains(&snapshots) && bytes > 20_000, "{snapshots} snapshots of {bytes} bytes");
    let (_, beside_transfer) = sent(200, true);
    assert!(beside_transfer > bytes * 4 / 5, "{beside_transfer} of {bytes} bytes beside a transfer");
}

#[test]
fn near_weighted_and_controlled_entities_stay_fresher() {
    let mut net = Net::new(|config| (config.rate, config.learns) = (6000, false));
    let id = net.join(link(0, 0.0));
    churn(&mut net, 200);
    net.server.set_positions(Slots::Range(0, 200), |index| [10.0 * index as f32, 0.0, 0.0]).unwrap();
    net.server.set_viewpoints(id, &[Viewpoint { position: Some([0.0; 3]), ..Viewpoint::default() }]).unwrap();
    net.server.set_priority(150, None, 30.0).unwrap();
    net.server.set_priority(151, Some(id), 30.0).unwrap();
    net.server.set_controller(199, Some(id)).unwrap();
    let ages = mean_ages(&mut net, 200);
    assert!(ages[199] == 0.0 && ages[1] * 4.0 < ages[152] && ages[198] < 30.0, "{ages:?}");
    assert!(ages[150].max(ages[151]) * 4.0 < ages[152], "{ages:?}");
}

#[test]
fn a_type_has_a_priority_and_a_send_interval() {
    let updates = |change: fn(&mut ServerConfig)| {
        let mut net = Net::new(change);
        net.join(link(0, 0.0));
        let mut updates = [0, 0];
        for tick in 1..=200 {
            (0..100).for_each(|slot| {
                net.server
                    .set(
                        slot,
                        slot as usize % 2,
                        Body { value: tick, ..Body::at(tick as f32 * 0.37) }.bytes(),
                    )
                    .unwrap()
            });
            net.tick();
            (0..2).for_each(|slot| {
                updates[slot] +=
                    u32::from(net.players[0].latest(slot as u32).is_some_and(|(body, _)| body.value == tick))
            });
        }
        updates
    };
    assert_eq!(updates(|config| config.types[CRATE].send_interval = 4), [200, 50]);
    let [bodies, crates] = updates(|config| {
        config.learns = false;
        config.rate = 6000;
        config.types[CRATE].priority = 4.0;
    });
    assert!(crates > 2 * bodies, "{crates} and {bodies}");
}

#[test]
fn worker_threads_change_no_byte() {
    let wire = |threads| {
        let mut net = Net::new(|config| config.threads = threads);
        net.wire = Some(Vec::new());
        (0..7).for_each(|client| _ = net.join_with(rough(0.1), |config| config.rate = 10_000 * client));
        (0..60).for_each(|_| churn(&mut net, 300));
        net.wire.unwrap()
    };
    assert!(wire(1) == wire(3));
}

#[test]
fn limits_reach_4096_clients_and_262144_entities_and_beyond_them_is_an_error() {
    let mut net = Net::new(|config| (config.max_clients, config.max_entities) = (4096, 262_144));
    net.grain = 100 * MS;
    net.set(262_143, Body::valued(7));
    assert_eq!(
        net.server.set(262_144, BODY, Body::default().bytes()).unwrap_err().message(),
        "entity 262144 is beyond max_entities (262144)"
    );
    (0..4097).for_each(|_| _ = net.add(link(0, 0.0), |config| config.timeout = 60 * SECOND));
    net.run_until(50 * SECOND, |net| net.players.iter().all(|player| !player.events.is_empty()));
    net.run(500 * MS);
    net.ticks(2);
    assert_eq!(net.players.iter().filter(|player| player.latest(262_143).is_some()).count(), 4096);
    assert_eq!(
        net.players.iter().filter_map(Player::farewell).collect::<Vec<_>>(),
        [(Reason::Full, "the server is full".into())]
    );
}
