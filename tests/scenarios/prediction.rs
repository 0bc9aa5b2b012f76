use crate::commands::Walk;
use crate::game::*;
use crate::net::*;
use snapwire::*;
use std::sync::mpsc;

/// The largest step that the drawn player takes across its path after the server has shoved it 50 units.
fn largest_step_after_a_shove(snap_distance: f64, teleport: bool) -> f32 {
    let mut walk = Walk::new(link(150, 0.0));
    let mut smoothing = Smoothing::default();
    smoothing.snap_distance = snap_distance;
    walk.client().set_smoothing(smoothing).unwrap();
    let mut sideways = Vec::new();
    for frame in 0..200 {
        walk.frame(10 * MS, 150).unwrap();
        walk.client().frame().unwrap();
        sideways.push(walk.net.players[0].drawn(0).unwrap().0.position[1]);
        if frame == 100 {
            walk.body.position[1] += 50.0;
            teleport.then(|| walk.net.server.teleport(0).unwrap());
        }
    }
    assert_eq!(sideways[199], 50.0);
    let latest = walk.client().misprediction().unwrap().clone();
    assert_eq!(
        (latest.slot, &*latest.field, latest.element, latest.predicted, latest.actual),
        (0, "position", 1, 0.0, 50.0)
    );
    sideways.windows(2).map(|pair| pair[1] - pair[0]).fold(0.0, f32::max)
}

#[test]
fn an_error_is_named_and_fades_unless_it_is_long_or_a_teleport() {
    assert!((largest_step_after_a_shove(100.0, false) - 5.0).abs() < 0.01);
    assert_eq!(largest_step_after_a_shove(49.0, false), 50.0);
    assert_eq!(largest_step_after_a_shove(100.0, true), 50.0);
}

#[test]
fn without_a_hook_the_player_is_drawn_like_anyone_else() {
    let mut walk = Walk::new(link(200, 0.0));
    (0..100).for_each(|_| _ = walk.frame(10 * MS, 0).unwrap());
    let (predicted, info) = walk.net.players[0].drawn(0).unwrap();
    walk.client().set_predict(None);
    let (plain, plain_info) = walk.net.players[0].drawn(0).unwrap();
    assert!(info.predicted && !plain_info.predicted && predicted.position[0] - plain.position[0] > 15.0);
}

#[test]
fn a_rider_and_its_vehicle_are_restored_together_and_effects_fire_once() {
    /// The rider is aboard for some commands, and then the vehicle carries it.
    fn drive(rider: &mut Body, vehicle: &mut Body, input: &Input) {
        rider.value = u32::from(input.serial % 16 >= 8);
        vehicle.position[0] += rider.value as f32;
        rider.position[0] = if rider.value == 1 { vehicle.position[0] } else { rider.position[0] + 0.25 };
    }
    let (mut net, id) = Net::duel(link(300, 0.1));
    let mut rider = Body::default();
    let mut vehicle = Body::default();
    let (fired, effects) = mpsc::channel();
    for slot in 0..2 {
        net.set(slot, Body::default());
        net.server.set_controller(slot, Some(id)).unwrap();
    }
    net.players[0].client.set_predict(Some(Box::new(move |step| {
        let [mut rider, mut vehicle] =
            [0, 1].map(|index| <Body as Plain>::from(step.subjects[index].state()));
        drive(&mut rider, &mut vehicle, &Plain::from(step.command));
        step.subjects
            .iter_mut()
            .zip([rider, vehicle])
            .for_each(|(subject, body)| subject.state().copy_from_slice(body.bytes()));
        step.first_run.then(|| fired.send(step.number));
        Ok(())
    })));
    net.ticks(10);
    let mut predicted = None;
    for serial in 1..=240 {
        if serial <= 200 {
            net.players[0].client.command(Input { serial, ..Input::default() }.bytes(), None).unwrap();
            predicted = Some([0, 1].map(|slot| net.players[0].drawn(slot).unwrap().0));
        }
        net.run(20 * MS);
        net.take_commands().iter().for_each(|(_, _, input)| drive(&mut rider, &mut vehicle, input));
        vehicle.position[0] += if serial % 40 == 0 && serial < 170 { 100.0 } else { 0.0 };
        net.set(0, rider);
        net.set(1, vehicle);
        net.commit();
    }
    assert_eq!(predicted, Some([rider, vehicle]));
    assert!(effects.try_iter().eq(1..=200));
    assert!(net.players[0].client.stats().prediction_steps > 240);
}

#[test]
fn simulated_time_stays_within_the_clock_plus_an_allowance() {
    let simulated = |script: fn(&mut Walk, u32)| {
        let mut walk = Walk::new(rough(0.1));
        (0..1000).for_each(|frame| script(&mut walk, frame));
        let granted: Micros = walk.applied.iter().map(|(command, _)| command.duration).sum();
        (granted, walk.applied.iter().filter(|(command, _)| command.cut).count())
    };
    let (_, cut) = simulated(|walk, frame| _ = walk.frame(10 * MS, frame).unwrap());
    assert_eq!(cut, 0, "honest jitter passes");
    let twice_as_fast = simulated(|walk, _| {
        walk.pass(10 * MS);
        walk.client().command(Input::default().bytes(), Some(20 * MS)).unwrap();
    });
    let bursting = simulated(|walk, frame| {
        walk.pass(10 * MS);
        for _ in (0..100).filter(|_| frame % 100 == 50) {
            walk.client().command(Input::default().bytes(), Some(15 * MS)).unwrap();
        }
    });
    for (granted, cut) in [twice_as_fast, bursting] {
        assert!(granted <= 10 * SECOND + 510 * MS && cut > 0, "{granted}");
    }
}

#[test]
fn held_commands_arrive_for_their_tick_with_a_lead_that_follows_the_link() {
    let mut net = Net::new(|config| (config.hold_commands, config.tick_rate) = (true, 50.0));
    net.join(link(0, 0.0));
    for round_trip in [60, 300, 100] {
        net.players[0].set_link(Conditions { jitter: 10 * MS, ..link(round_trip, 0.02) });
        let mut late = 0;
        let mut total = 0;
        let mut lead = 0;
        for counted in [false, true] {
            let world = |net: &mut Net| {
                for (_, command, _) in net.take_commands() {
                    assert!(command.tick <= net.server.tick() + 1 && command.duration == 20 * MS);
                    late += u32::from(counted && command.tick <= net.server.tick());
                    total += u32::from(counted);
                }
            };
            net.play(10 * SECOND, world, |net, frame| {
                (0..frame.commands_due)
                    .for_each(|_| _ = net.players[0].client.command(Input::default().bytes(), None).unwrap());
                lead = (frame.command_tick as Micros - net.server.tick() as Micros) * 20;
            });
        }
        assert!((495..=505).contains(&total) && late <= 10, "{late} of {total} late at {round_trip} ms");
        assert!(lead <= round_trip / 2 + 100, "a lead of {lead} ms at {round_trip} ms");
    }
}

#[test]
fn held_commands_that_an_outage_has_made_very_late_are_not_taken_for_early() {
    let mut net = Net::new(|config| {
        config.hold_commands = true;
        config.tick_rate = 500.0;
    });
    net.join(link(20, 0.0));
    net.play(SECOND, |_| (), |_, _| ());
    net.players[0].mute = true;
    net.players[0].client.command(Input::default().bytes(), None).unwrap();
    net.play(5 * SECOND, |_| (), |_, _| ());
    net.players[0].mute = false;
    net.play(SECOND, |_| (), |_, _| ());
    assert_eq!(net.take_commands().len(), 1);
}

#[test]
fn a_player_with_held_commands_is_drawn_evenly_and_on_time_however_fast_the_link() {
    for round_trip in [0, 6, 20, 150] {
        for (tick_rate, frame_length) in [(50.0, 4 * MS), (50.0, 7 * MS), (20.0, 8 * MS), (125.0, MS)] {
            let mut net = Net::new(|config| {
                config.hold_commands = true;
                config.tick_rate = tick_rate;
            });
            let id = net.join(link(round_trip, 0.0));
            let mut walk = Walk::of(net, id);
            let mut drawn = Vec::new();
            for _ in 0..8 * SECOND / frame_length {
                for _ in 0..frame_length / MS {
                    walk.pass(MS);
                }
                let frame = walk.client().frame().unwrap();
                for _ in 0..frame.commands_due {
                    walk.client().command(Input { push: [100, 0], serial: 0 }.bytes(), None).unwrap();
                }
                let place = walk.net.players[0].drawn(0).unwrap().0.position[0];
                drawn.push((place, walk.client().draw_time(0).unwrap() - frame.time));
            }
            let stride = 100.0 * frame_length as f32 / SECOND as f32;
            for pair in drawn[drawn.len() / 2..].windows(2) {
                let strides = (pair[1].0 - pair[0].0) / stride;
                let case = format_args!("{round_trip} ms, {tick_rate} ticks, frames of {frame_length}");
                assert!((0.8..1.2).contains(&strides), "{strides} strides at {case}");
                assert!(pair[1].1 >= 0, "{} behind the view at {case}", pair[1].1);
            }
        }
    }
}
