use crate::game::*;
use crate::net::*;
use snapwire::*;
use std::collections::HashMap;

fn strafe(net: &mut Net) {
    let phase = net.next_seconds() * 7.0;
    net.set(
        0,
        Body {
            velocity: [7000.0 * phase.cos(), 0.0],
            yaw: phase * 50.0 % 360.0,
            ..Body::at(1000.0 * phase.sin())
        },
    );
}

#[test]
fn a_fast_target_is_rewound_to_the_very_bits_that_were_drawn() {
    for round_trip in [0, 50, 120, 250] {
        let (mut net, _) = Net::duel(Conditions { jitter: round_trip * MS / 10, ..link(round_trip, 0.05) });
        let mut drawn = HashMap::new();
        let mut checked = 0;
        net.play(20 * SECOND, strafe, |net, frame| {
            let player = &mut net.players[0];
            let number = player.client.command(Input::default().bytes(), None).unwrap();
            let [from, to] = player.client.entities().unwrap().pair(0, frame.time, [None, None]).unwrap();
            if (from.tick, to.tick) == (frame.tick, frame.tick + 1) {
                drawn.insert(number, (frame.time, player.drawn(0).unwrap().0));
            }
            for (_, command, _) in net.take_commands() {
                if let Some(seen) = drawn.remove(&command.number) {
                    let mut rewound = Body::default();
                    net.server.rewind(0, command.view_time, Some(rewound.bytes_mut())).unwrap();
                    assert_eq!((command.view_time, rewound), seen, "at {round_trip} ms");
                    checked += 1;
                }
            }
        });
        assert!(checked > 2200, "{checked}");
    }
}

#[test]
fn a_view_time_never_goes_back_and_is_held_near_the_usual_one() {
    let (mut net, _) = Net::duel(link(100, 0.0));
    let mut lags = Vec::new();
    let mut last = 0;
    net.play(6 * SECOND, strafe, |net, _| {
        net.players[0].client.command(Input::default().bytes(), None).unwrap();
        net.take_commands();
    });
    // With no more frames the client goes on claiming one old view, as a cheat would.
    for _ in 0..60 {
        net.players[0].client.command(Input::default().bytes(), Some(TICK)).unwrap();
        net.tick();
        for (_, command, _) in net.take_commands() {
            assert!(std::mem::replace(&mut last, command.view_time) <= command.view_time);
            lags.push(net.game_time - command.view_time);
        }
    }
    assert!(lags[15] < 600 * MS, "the tolerance holds it at first: {lags:?}");
    assert!(lags.iter().all(|&lag| lag <= SECOND), "and the maximum for good: {lags:?}");
}

#[test]
fn a_rewind_is_held_to_the_history_and_knows_what_has_gone() {
    let mut net = Net::new(|_| ());
    for tick in 1..=100 {
        net.set(0, Body::at(tick as f32));
        (tick <= 90).then(|| net.set(1, Body::at(-1.0)));
        (tick == 91).then(|| net.server.remove(1).unwrap());
        net.tick();
    }
    let rewind = |slot, time| {
        let mut body = Body::default();
        net.server
            .rewind(slot, time, Some(body.bytes_mut()))
            .map(|found| (body.position[0], found.gone))
            .map_err(|error| error.kind())
    };
    assert_eq!(
        [i64::MIN, 80 * TICK + TICK / 2, i64::MAX].map(|time| rewind(0, time)),
        [60.0, 80.5, 100.0].map(|x| Ok((x, false)))
    );
    assert_eq!([90, 91].map(|tick| rewind(1, tick * TICK)), [Ok((-1.0, true)), Err(ErrorKind::NotFound)]);
}

#[test]
fn rewinding_many_gives_what_rewinding_each_does() {
    let mut net = Net::new(|_| ());
    for tick in 1..=20u32 {
        for entity in (0..30).rev().filter(|entity| (entity + tick / 4) % 5 != 0) {
            let type_index = usize::from((entity + tick / 7) % 3 == 0);
            net.server.set(entity * 100, type_index, Body::at((entity * tick) as f32).bytes()).unwrap();
        }
        for entity in (0..30).filter(|entity| (entity + tick / 4) % 5 == 0) {
            _ = net.server.remove(entity * 100);
        }
        net.commit();
    }
    let size = size_of::<Body>();
    let mut numbers = [0; 30];
    let mut states = vec![0; 30 * size];
    for time in (0..1200 * MS).step_by(37_000) {
        let mut expected = Vec::new();
        for entity in 0..3000 {
            let mut body = Body::default();
            if net
                .server
                .rewind(entity, time, Some(body.bytes_mut()))
                .is_ok_and(|found| found.type_index == 0)
            {
                expected.push((entity, body));
            }
        }
        let count = net.server.rewind_many(0, time, None, &mut numbers, &mut states, size).unwrap();
        let listed = numbers.into_iter().zip(states.chunks(size).map(<Body as Plain>::from));
        assert!(count > 10 && listed.take(count).eq(expected.iter().copied()));

        let among = [expected[5].0, 7, expected[1].0];
        assert_eq!(
            net.server.rewind_many(0, time, Some(&among), &mut numbers[..1], &mut states, size).unwrap(),
            2
        );
        assert_eq!((numbers[0], Plain::from(&states[..size])), expected[5]);
    }
}
