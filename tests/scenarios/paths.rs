//! Paths that drop large datagrams without a word.

use crate::game::*;
use crate::link::assert_in_play;
use crate::net::*;
use snapwire::*;

fn narrow(largest_datagram: usize, loss: f64, change: impl FnOnce(&mut ServerConfig)) -> (Net, ClientId) {
    let mut net = Net::new(change);
    let id = net.join(link(60, loss));
    net.players[0].largest_datagram = largest_datagram;
    (net, id)
}

#[test]
fn datagrams_shrink_to_the_path_and_grow_when_it_widens() {
    for (largest, loss) in [(512, 0.0), (700, 0.1), (900, 0.0), (1199, 0.0)] {
        let (mut net, id) = narrow(largest, loss, |_| ());
        let data = Dice(1).bytes(20_000);
        net.server.send(Recipients::All, Delivery::Reliable, &data).unwrap();
        net.players[0].client.send(Delivery::Reliable, &data).unwrap();
        net.ticks(160);
        assert!(net.players[0].messages() == [&data] && net.server_messages() == [&data], "{largest}");
        for stats in [net.server.stats(id).unwrap(), net.players[0].client.stats()] {
            assert!((largest - 32..=largest).contains(&(stats.datagram_size as usize)), "{stats:?}");
        }
        net.players[0].largest_datagram = usize::MAX;
        net.ticks(400);
        assert_eq!(net.server.stats(id).unwrap().datagram_size, 1200);
    }
}

#[test]
fn what_cannot_be_cut_crosses_a_narrow_path_in_fragments() {
    let blob = Type::new("blob", 1000, vec![Field::new("bytes", 0, Scalar::Bytes, 1000)]);
    let mut net = Net::new(|config| {
        config.types = vec![blob.clone()];
        config.command = Some(blob.clone());
        config.plaintext = false;
        config.seed = None;
    });
    net.join_with(link(60, 0.0), |config| (config.types, config.command) = (Vec::new(), None));
    net.players[0].largest_datagram = 600;
    let mut dice = Dice(1);
    let mut state = Vec::new();
    for _ in 0..200 {
        state = dice.bytes(1000);
        net.server.set(3, 0, &state).unwrap();
        net.server.send(Recipients::All, Delivery::Unreliable, &state).unwrap();
        _ = net.players[0].client.command(&state, None);
        net.tick();
    }
    net.ticks(4);
    let mut arrived = vec![0; 1000];
    net.players[0].client.entities().unwrap().latest(3, Some(&mut arrived)).unwrap();
    assert!(arrived == state && net.players[0].messages().last() == Some(&&state[..]));
    assert!(
        net.events
            .last()
            .is_some_and(|(event, data)| matches!(event, ServerEvent::Command(..)) && *data == state)
    );
}

#[test]
fn heavy_random_loss_seldom_shrinks_datagrams() {
    let (mut net, id) = narrow(usize::MAX, 0.4, |_| ());
    let mut shrunk = 0;
    for _ in 0..1000 {
        crate::budget::churn(&mut net, 150);
        shrunk += u32::from(net.server.stats(id).unwrap().datagram_size < 1200);
    }
    assert!(shrunk < 50, "{shrunk} of 1,000 ticks");
}

#[test]
fn a_path_too_narrow_for_anything_ends_the_session_and_names_what_was_stuck() {
    type Send = fn(&mut Net, ClientId);
    let sends: [(Send, &str); 4] = [
        (
            |net, id| {
                _ = net.server.send_with(Recipients::Client(id), crate::channels::on_channel(2), &[1; 900])
            },
            "channel 2",
        ),
        (|net, _| _ = net.players[0].client.send(Delivery::Unordered, &[1; 900]), "an unordered message"),
        (|net, _| _ = net.server.set_table(1, &[1; 900], false), "the table"),
        (
            // What a client controls travels as one, so no low pace can cut it small enough.
            |net, id| {
                let mut dice = Dice(1);
                for slot in 0..14 {
                    let mut noise = || [(); 2].map(|()| dice.below(1 << 24) as f32 / 7.0);
                    net.set(slot, Body { position: noise(), velocity: noise(), ..Body::default() });
                    net.server.set_controller(slot, Some(id)).unwrap();
                }
            },
            "every snapshot",
        ),
    ];
    for (send, named) in sends {
        let (mut net, id) = narrow(150, 0.0, |_| ());
        assert_in_play(&mut net);
        send(&mut net, id);
        net.ticks(800);
        let (reason, text) = net.players[0].farewell().expect(named);
        assert!(reason == Reason::Stuck && text.contains(named), "{text}");
        assert_eq!(net.farewells(), [Reason::Stuck]);
    }
}
