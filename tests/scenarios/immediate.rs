//! Immediate mode: the engine submits its whole world in each tick, for all clients or for each.

use crate::game::{BODY, Body, CRATE, Dice, Plain};
use crate::net::{Net, link};
use snapwire::*;

#[test]
fn immediate_mode_removes_what_a_tick_leaves_out() {
    let mut net = Net::new(|config| config.immediate = true);
    let id = net.join(link(0, 0.0));
    let mut dice = Dice(1);
    for _ in 0..200 {
        let entities: Vec<_> = (0..100).filter(|entity| entity % 10 == 0 || !dice.one_in(4)).collect();
        for &entity in &entities {
            net.set(entity, Body::at(1.0));
        }
        let has_own = dice.one_in(2);
        if has_own {
            net.server.set_for(0, id, Some(Body::at(2.0).bytes())).unwrap();
        }
        net.tick();
        assert_eq!(net.players[0].slots(), entities);
        assert_eq!(net.players[0].latest(0).unwrap().0, Body::at(if has_own { 2.0 } else { 1.0 }));
    }
    assert_eq!(net.players[0].latest(10).unwrap().1.tick, 1);
    net.server.finish(10).unwrap();
    net.tick();
    assert_eq!(net.players[0].slots(), [10]);
    net.tick();
    assert_eq!(net.server.totals().entities, 0);
}

#[test]
fn each_client_sees_exactly_what_was_submitted_for_it() {
    let mut net = Net::new(|config| config.immediate = true);
    let ids = [(); 3].map(|()| net.join(link(0, 0.0)));
    let mut dice = Dice(2);
    for _ in 0..300 {
        let mut expected = [(); 3].map(|()| Vec::new());
        for client in [0, 1, 2].map(|turn| (turn + net.server.tick() as usize / 7) % 3) {
            for entity in (0..20).filter(|&entity| client != 2 || entity < 10) {
                let body = Body::valued(dice.below(4) / 3);
                if !dice.one_in(5) {
                    net.server.submit(entity, ids[client], CRATE, body.bytes()).unwrap();
                    expected[client].push((entity, body));
                }
            }
        }
        net.server.set(20, CRATE, Body::default().bytes()).unwrap();
        net.tick();
        for (player, mut expected) in net.players.iter().zip(expected) {
            expected.push((20, Body::default()));
            let seen = player.slots().into_iter().map(|entity| (entity, player.latest(entity).unwrap().0));
            assert_eq!(Vec::from_iter(seen), expected);
        }
    }
    let state = Body::default();
    net.server.submit(0, ids[0], CRATE, state.bytes()).unwrap();
    assert_eq!(net.server.submit(0, ids[1], BODY, state.bytes()).unwrap_err().kind(), ErrorKind::Argument);
    let (mut net, id) = Net::duel(link(0, 0.0));
    assert_eq!(net.server.submit(0, id, CRATE, state.bytes()).unwrap_err().kind(), ErrorKind::State);
}

#[test]
fn an_entity_that_is_no_longer_submitted_is_hidden_until_it_is_given_an_audience() {
    let mut net = Net::new(|config| config.immediate = true);
    let ids = [(); 2].map(|()| net.join(link(0, 0.0)));
    let mut viewers = |submits: bool, audience: Option<Audience<'_>>| {
        net.set(1, Body::default());
        if let Some(audience) = audience {
            net.server.set_audience(1, audience).unwrap();
        }
        if submits {
            net.server.submit(1, ids[0], BODY, Body::default().bytes()).unwrap();
        }
        net.tick();
        [0, 1].map(|index| net.players[index].slots() == [1])
    };
    assert_eq!(viewers(true, None), [true, false]);
    assert_eq!(viewers(false, None), [false, false]);
    assert_eq!(viewers(false, None), [false, false]);
    assert_eq!(viewers(true, Some(Audience::Except(&[]))), [true, false]);
    assert_eq!(viewers(false, Some(Audience::Only(&ids[1..]))), [false, true]);
    assert_eq!(viewers(false, None), [false, true]);
}
