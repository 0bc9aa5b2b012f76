//! Entities and groups that are larger than a datagram.

use crate::game::{Body, Dice, MS, SECOND};
use crate::net::{Net, link, rough};
use crate::recorded::Scratch;
use snapwire::*;

fn blob_type(scalar: Scalar, bytes: usize) -> Type {
    Type::new("blob", bytes, vec![Field::new("data", 0, scalar, bytes / scalar.size())])
}

#[test]
fn a_large_entity_arrives_whole_at_any_rate_loss_and_path() {
    // Its elements, its bytes, the rate, the loss, the largest datagram that the path carries, and the seconds allowed.
    for (scalar, bytes, rate, loss, path, limit) in [
        (Scalar::U32, 8192, 1_000_000, 0.0, usize::MAX, 1),
        (Scalar::U8, 8192, 1_000_000, 0.2, usize::MAX, 3),
        (Scalar::Bytes, 30_000, 1_000_000, 0.1, usize::MAX, 5),
        (Scalar::F32, 8192, 20_000, 0.05, usize::MAX, 5),
        (Scalar::Bytes, 8192, 2000, 0.0, usize::MAX, 20),
        (Scalar::U32, 8192, 100_000, 0.02, 700, 10),
    ] {
        let case = format!("{bytes} of {scalar:?} at {rate}, {loss}, {path}");
        let types = vec![blob_type(scalar, bytes)];
        let mut net = Net::new(|config| {
            config.types = types.clone();
            config.rate = rate;
        });
        net.join_with(rough(loss), |config| config.types = types.clone());
        net.players[0].largest_datagram = path;
        let mut dice = Dice(1);
        let mut read = vec![0; bytes];
        let mut before = vec![0; bytes];
        for _ in 0..4 {
            let state = dice.bytes(bytes);
            net.server.set(3, 0, &state).unwrap();
            let started = net.now;
            while read != state {
                net.tick();
                _ = net.players[0].client.read(3, Some(&mut read));
                assert!(read == state || read == before, "{case}");
                assert!(net.now - started < limit * SECOND, "{case}: {:?}", net.players[0].farewell());
            }
            before = state;
        }
    }
}

#[test]
fn a_small_change_of_a_large_entity_is_small_and_is_learnt_and_recorded() {
    let types = vec![blob_type(Scalar::U32, 8192)];
    let mut net = Net::new(|config| config.types = types.clone());
    let id = net.join_with(link(40, 0.0), |config| config.types = types.clone());
    let file = Scratch::new();
    net.server.start_recording(&file.0).unwrap();
    let mut dice = Dice(2);
    let mut state = dice.bytes(8192);
    let mut sent_before = 0;
    for tick in 0..2000 {
        for _ in 0..4 {
            let place = 4 * dice.below(2048) as usize;
            state[place] = state[place].wrapping_add(1);
        }
        net.server.set(0, 0, &state).unwrap();
        net.tick();
        if tick == 999 {
            sent_before = net.server.stats(id).unwrap().snapshot_bytes;
        }
    }
    let each = (net.server.stats(id).unwrap().snapshot_bytes - sent_before) / 1000;
    assert!(each < 50, "{each} bytes");
    net.server.stop_recording().unwrap();
    let mut config = ClientConfig::default();
    config.recording = Some(file.0.clone());
    let mut player = Client::new(&config).unwrap();
    player.seek(Micros::MAX).unwrap();
    for client in [&player, &net.players[0].client] {
        let mut read = vec![0; 8192];
        client.entities().unwrap().latest(0, Some(&mut read)).unwrap();
        assert!(read == state);
    }
    assert_eq!(net.server.send_effect(Recipients::All, 0, &state).unwrap_err().kind(), ErrorKind::Limit);
}

#[test]
fn a_group_larger_than_a_datagram_arrives_whole_or_not_at_all() {
    for (rate, loss, is_controlled) in [(1_000_000, 0.15, false), (40_000, 0.05, false), (200_000, 0.1, true)]
    {
        let mut net = Net::new(|config| config.rate = rate);
        let id = net.join(rough(loss));
        let mut dice = Dice(3);
        let mut seen = std::collections::BTreeSet::new();
        for tick in 1..=200 {
            for entity in 0..400 {
                net.set(entity, Body { value: tick, ..Body::at(dice.below(1 << 24) as f32 / 3.0) });
                if tick == 1 && entity < 300 {
                    net.server.set_group(entity, 1).unwrap();
                }
            }
            if tick == 1 && is_controlled {
                net.server.set_controller(0, Some(id)).unwrap();
            }
            net.commit();
            for _ in 0..10 {
                net.step(5 * MS);
                let value = |entity| net.players[0].latest(entity).map(|(body, _)| body.value);
                assert!((1..300).all(|entity| value(entity) == value(0)));
                seen.insert(value(0));
            }
        }
        assert!(seen.len() > 30, "{} at {rate}", seen.len());
        assert!(net.players[0].latest(399).unwrap().0.value > 150);
    }
}
