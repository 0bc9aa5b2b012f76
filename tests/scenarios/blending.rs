use crate::commands::Walk;
use crate::game::*;
use crate::net::*;
use snapwire::*;

fn seconds(frame: Frame) -> f32 {
    frame.time as f32 / 1e6
}

#[test]
fn each_field_blends_in_its_own_way() {
    let (mut net, _) = Net::duel(link(100, 0.0));
    let world = |net: &mut Net| {
        let time = net.next_seconds();
        let yaw = (time * 500.0) % 360.0;
        let value = net.server.tick() as u32 + 1;
        let body = Body {
            position: [400.0 * time * time, 0.0],
            velocity: [800.0 * time, 0.0],
            yaw,
            value,
            ..Body::default()
        };
        net.set(0, body);
        net.server.set(1, CRATE, body.bytes()).unwrap();
    };
    let mut checked = 0;
    net.play(3 * SECOND, world, |net, frame| {
        let time = seconds(frame);
        let fraction = frame.fraction as f32;
        let [curved, straight] = [0, 1].map(|slot| net.players[0].drawn(slot).unwrap().0);
        assert!(
            (curved.position[0] - 400.0 * time * time).abs() < 0.01,
            "a Hermite curve follows a parabola"
        );
        assert!(
            (straight.position[0] - curved.position[0] - fraction * (1.0 - fraction)).abs() < 0.01,
            "a line cuts it"
        );
        assert!(
            ((curved.yaw - time * 500.0 + 180.0).rem_euclid(360.0) - 180.0).abs() < 0.01,
            "angles go the short way"
        );
        assert_eq!(u64::from(curved.value), frame.tick, "other fields step");
        checked += 1;
    });
    assert!(checked > 400);
}

#[test]
fn quaternions_turn_evenly_by_the_short_way_and_integer_angles_wrap() {
    let fields = vec![
        Field::new("turn", 0, Scalar::Quat, 4),
        Field::new("angle", 24, Scalar::U32, 1).with(|field| (field.bits, field.lerp) = (16, Lerp::Wrapped)),
    ];
    let types = vec![Type::new("spinner", size_of::<Body>(), fields)];
    let mut net = Net::new(|config| config.types.clone_from(&types));
    net.join_with(link(100, 0.0), |config| config.types.clone_from(&types));
    let world = |net: &mut Net| {
        // 2.5 radians a tick, with the sign flipping as engines' quaternions do.
        let tick = net.server.tick() as u32 + 1;
        let half_angle = net.next_seconds() * 25.0;
        let sign = if tick.is_multiple_of(3) { -1.0 } else { 1.0 };
        net.set(
            0,
            Body {
                position: [sign * half_angle.sin(), sign * half_angle.cos()],
                value: tick * 10_000 % 65536,
                ..Body::default()
            },
        );
    };
    net.play(2 * SECOND, world, |net, frame| {
        let body = net.players[0].drawn(0).unwrap().0;
        let half_angle = seconds(frame) * 25.0;
        assert!((body.position[0] * half_angle.cos() - body.position[1] * half_angle.sin()).abs() < 1e-3);
        assert!((body.position[0].hypot(body.position[1]) - 1.0).abs() < 1e-5);
        assert!((body.value.wrapping_sub((frame.time / 5) as u32) as i16).abs() <= 1 && body.value < 65536);
    });
}

#[test]
fn extrapolation_is_flagged_and_bounded() {
    let (mut net, _) = Net::duel(link(100, 0.0));
    let world = |net: &mut Net| {
        let body = Body { velocity: [100.0, 0.0], ..Body::at(100.0 * net.next_seconds()) };
        net.set(0, body);
        net.server.set(1, CRATE, body.bytes()).unwrap();
        net.set(2, Body { velocity: [100.0, 0.0], ..Body::at(7.0) });
    };
    net.play(3 * SECOND, world, |net, _| assert!(!net.players[0].drawn(0).unwrap().1.extrapolated));
    net.players[0].set_link(link(100, 1.0));
    net.play(2 * SECOND, world, |_, _| ());
    for slot in 0..2 {
        let (known, _) = net.players[0].latest(slot).unwrap();
        let (drawn, info) = net.players[0].drawn(slot).unwrap();
        assert!(info.extrapolated && (drawn.position[0] - known.position[0] - 10.0).abs() < 0.01);
    }
    assert_eq!(net.players[0].drawn(2).unwrap().0.position[0], 7.0, "what was at rest stays");
}

#[test]
fn nothing_is_drawn_or_rewound_between_the_ends_of_a_teleport_or_a_reuse() {
    let (mut net, _) = Net::duel(rough(0.4));
    let mut dice = Dice(3);
    let mut room = 0.0;
    let world = |net: &mut Net| {
        let jumps = dice.one_in(3) && net.server.tick() > 0;
        room += if jumps { 1000.0 } else { 0.0 };
        if jumps {
            net.server.teleport(0).unwrap();
            net.server.remove(1).unwrap();
        }
        (0..2).for_each(|slot| net.set(slot, Body::at(room + (net.server.tick() % 10) as f32)));
    };
    let mut checked = 0;
    net.play(30 * SECOND, world, |net, frame| {
        for slot in 0..2 {
            let mut rewound = Body::default();
            net.server.rewind(slot, frame.time, Some(rewound.bytes_mut())).unwrap();
            for body in [net.players[0].drawn(slot).unwrap().0, rewound] {
                assert!((body.position[0] + 50.0) % 1000.0 < 100.0, "{body:?}");
                checked += 1;
            }
        }
    });
    assert!(checked > 10_000);
}

#[test]
fn a_player_whose_commands_come_in_bursts_moves_evenly_for_others() {
    let unevenness = |skip_correction: bool| {
        let mut net = Net::new(|config| config.skip_correction = skip_correction);
        let id = net.join_with(link(60, 0.0), |config| config.packet_rate = 8);
        net.join(link(60, 0.0));
        let mut walk = Walk::of(net, id);
        let mut positions = Vec::new();
        for _ in 0..2000 {
            walk.frame(5 * MS, 0).unwrap();
            walk.net.players[1].client.frame().unwrap();
            positions.extend(walk.net.players[1].drawn(0).map(|(body, _)| body.position[0]));
        }
        positions[1000..].windows(2).map(|pair| (pair[1] - pair[0] - 0.5).abs()).fold(0.0, f32::max)
    };
    let [raw, corrected] = [false, true].map(unevenness);
    assert!(raw > 0.4 && corrected < 0.05, "steps of 0.5 vary by {raw}, and by {corrected} when corrected");
}

#[test]
fn trajectories_follow_their_formulas_and_snap_to_whole_numbers() {
    let path = Trajectory {
        start: SECOND,
        duration: 2 * SECOND,
        base: [1.0; 3],
        delta: [10.0, 0.0, 0.0],
        gravity: [-4.0, 0.0, 0.0],
        kind: 0,
    };
    let at = |kind, time| {
        Trajectory { kind, ..path }
            .evaluate(time)
            .map(|(position, velocity)| (position[0], velocity[0].round()))
    };
    assert_eq!(at(Trajectory::STATIONARY, 4 * SECOND), Some((1.0, 0.0)));
    assert_eq!(at(Trajectory::LINEAR, 4 * SECOND), Some((31.0, 10.0)));
    assert_eq!(
        [0, 2, 4].map(|time| at(Trajectory::LINEAR_STOP, time * SECOND).unwrap()),
        [(1.0, 0.0), (11.0, 10.0), (21.0, 0.0)]
    );
    assert_eq!([1000, 1500].map(|time| at(Trajectory::SINE, time * MS).unwrap()), [(1.0, 31.0), (11.0, 0.0)]);
    assert_eq!(at(Trajectory::GRAVITY, 4 * SECOND), Some((13.0, -2.0)));
    assert_eq!(at(9, 0), None);
    let mut snapped = Trajectory { base: [1.6, -0.2, -7.7], ..path };
    snapped.snap();
    assert_eq!(snapped.base.map(f32::to_bits), [2.0f32, 0.0, -8.0].map(f32::to_bits));
    Codec::new(&Type::new("rocket", size_of::<Trajectory>(), Trajectory::fields("path", 0).into())).unwrap();
}
