//! Rates in any unit, an entity's own clock, and quaternions of either sign.

use crate::game::*;
use crate::net::*;
use snapwire::*;

fn start(declared: &Type, conditions: Conditions) -> (Net, ClientId) {
    let mut net = Net::new(|config| config.types = vec![declared.clone()]);
    let id = net.join_with(conditions, |config| config.types = vec![declared.clone()]);
    (net, id)
}

fn mover(position: Scalar, velocity: Scalar, scale: f64) -> Type {
    let mut x = Field::new("x", 0, position, 1);
    x.lerp = Lerp::Linear;
    x.rate = Some("v".into());
    x.rate_scale = scale;
    let tick = Field::new("tick", 16, Scalar::I32, 1).with(|field| field.time_unit = TICK as u32);
    Type::new("mover", 24, vec![x, Field::new("v", 8, velocity, 1), tick])
}

fn put(scalar: Scalar, value: f64, at: &mut [u8]) {
    match scalar {
        Scalar::F32 => at[..4].copy_from_slice(&(value as f32).to_ne_bytes()),
        Scalar::F64 => at[..8].copy_from_slice(&value.to_ne_bytes()),
        _ => at[..scalar.size()].copy_from_slice(&(value.round() as i64).to_le_bytes()[..scalar.size()]),
    }
}

fn get(scalar: Scalar, at: &[u8]) -> f64 {
    match scalar {
        Scalar::F32 => f32::from_ne_bytes(*at.first_chunk().unwrap()).into(),
        Scalar::F64 => f64::from_ne_bytes(*at.first_chunk().unwrap()),
        Scalar::I32 => i32::from_ne_bytes(*at.first_chunk().unwrap()).into(),
        _ => i64::from_ne_bytes(*at.first_chunk().unwrap()) as f64,
    }
}

#[test]
fn curves_rewinds_and_extrapolation_follow_a_scaled_rate() {
    use Scalar::*;
    let cases = [
        (F32, F32, 20.0),
        (F32, F32, -1.0),
        (F32, I32, 50.0 / 256.0),
        (I32, I32, -50.0 / 256.0),
        (I32, F32, 1e12),
        (F64, F64, -1e12),
        (F64, I64, 1e-12),
        (I64, F64, -1e-12),
    ];
    for (index, (position, velocity, scale)) in cases.into_iter().enumerate() {
        let mut declared = mover(position, velocity, scale);
        // It runs at another pace than the game, and must change nothing that is drawn.
        declared.fields[2].clock = index % 2 == 1;
        let (mut net, _) = start(&declared, link(100, 0.0));
        // A line between two ticks is off by up to 25.
        let parabola = |time: Micros| 40_000.0 * (time as f64 / 1e6).powi(2);
        let world = |net: &mut Net| {
            let time = net.game_time + TICK;
            let mut state = [0; 24];
            put(position, parabola(time), &mut state);
            put(velocity, 80_000.0 * time as f64 / 1e6 / scale, &mut state[8..]);
            put(I32, (3 * time / TICK) as f64, &mut state[16..]);
            net.server.set(0, 0, &state).unwrap();
        };
        let mut checked = 0;
        net.play(2 * SECOND, world, |net, frame| {
            let [mut drawn, mut rewound] = [[0; 24]; 2];
            net.players[0].client.read(0, Some(&mut drawn)).unwrap();
            net.server.rewind(0, frame.time, Some(&mut rewound)).unwrap();
            for state in [drawn, rewound] {
                let error = get(position, &state) - parabola(frame.time);
                assert!(error.abs() < 1.5, "case {index} is off by {error}");
            }
            checked += 1;
        });
        assert!(checked > 200);

        net.players[0].set_link(link(100, 1.0));
        net.play(2 * SECOND, world, |_, _| ());
        let [mut known, mut drawn] = [[0; 24]; 2];
        net.players[0].client.entities().unwrap().latest(0, Some(&mut known)).unwrap();
        assert!(net.players[0].client.read(0, Some(&mut drawn)).unwrap().extrapolated);
        let carried = get(position, &drawn) - get(position, &known);
        assert!((carried - 0.1 * scale * get(velocity, &known[8..])).abs() < 1.5, "case {index}: {carried}");
    }
}

#[test]
fn unsuitable_hints_are_refused() {
    let check = |change: &dyn Fn(&mut [Field])| {
        let mut config = server_config();
        config.types = vec![mover(Scalar::F32, Scalar::I32, 2.0)];
        config.types[0].fields[2].clock = true;
        change(&mut config.types[0].fields);
        Server::new(&config).err().map(|error| error.to_string())
    };
    let refused = |reason: &str, change: &dyn Fn(&mut [Field])| {
        let message = check(change).unwrap_or_default();
        assert!(message.contains(reason), "{reason}: {message}");
    };
    for scale in [0.0, 9e-13, -2e12, f64::INFINITY, f64::NAN] {
        refused("rate_scale must be", &|fields| fields[0].rate_scale = scale);
    }
    refused("with a rate", &|fields| fields[1].rate_scale = 2.0);
    refused("a clock is one", &|fields| fields[2].time_unit = 0);
    refused("a clock is one", &|fields| fields[2].count = 2);
    refused("a clock is one", &|fields| fields[2].scalar = Scalar::F32);
    refused("a clock is one", &|fields| fields[2].scalar = Scalar::I64);
    refused("the clock already", &|fields| {
        fields[1].time_unit = 1;
        fields[1].clock = true;
    });
    refused("private clock", &|fields| fields[2].private = true);
    refused("either sign", &|fields| fields[0].either_sign = true);
    let all_private = |fields: &mut [Field]| {
        fields[0].private = true;
        fields[2].private = true;
    };
    assert_eq!(check(&all_private), None);
}

const STEP: f32 = 1.0 / 1024.0;

/// Two quaternions in one field.
fn spinner(bits: u32, either_sign: bool) -> Type {
    let mut turns = Field::new("turns", 0, Scalar::Quat, 8);
    turns.step = STEP.into();
    turns.bits = bits;
    turns.either_sign = either_sign;
    Type::new("spinner", 32, vec![turns])
}

fn turns(half_angle: f32, signs: [f32; 2]) -> Vec<u8> {
    let (sin, cos) = half_angle.sin_cos();
    let parts = signs.map(|sign| [0.6 * sin, 0.0, -0.8 * sin, cos].map(|part| sign * part));
    parts.as_flattened().iter().flat_map(|part| part.to_ne_bytes()).collect()
}

/// Every datagram of a match with one entity at rest and two that turn.
fn spin(declared: &Type, conditions: Conditions, flips: impl Fn(u32, u32) -> bool) -> Vec<Sent> {
    let (mut net, _) = start(declared, conditions);
    net.wire = Some(Vec::new());
    for tick in 0..120 {
        let signs = [0, 1].map(|which| if tick > 0 && flips(tick, which) { -1.0 } else { 1.0 });
        let states = [0.0, 0.01, 0.3].map(|pace| turns(0.5 + pace * tick as f32, signs));
        net.server.set_many(Slots::Range(0, 3), 0, &states.concat(), 32).unwrap();
        net.tick();
    }
    net.wire.unwrap()
}

#[test]
fn flips_change_no_byte() {
    for (bits, send_interval, conditions) in
        [(0, 1, link(100, 0.0)), (12, 1, rough(0.3)), (12, 3, rough(0.3))]
    {
        let mut declared = spinner(bits, true);
        declared.send_interval = send_interval;
        let steady = spin(&declared, conditions, |_, _| false);
        assert!(spin(&declared, conditions, |tick, _| tick % 2 == 1) == steady, "every tick");
        assert!(spin(&declared, conditions, |tick, which| tick % (3 + which) == 0) == steady, "apart");
        assert!(spin(&declared, conditions, |_, _| true) == steady, "once");
    }
}

/// The real part of the first quaternion, as the client gets it.
fn arrives(net: &mut Net, half_angle: f32, sign: f32) -> f32 {
    net.server.set(0, 0, &turns(half_angle, [sign; 2])).unwrap();
    net.ticks(3);
    let mut state = [0; 32];
    net.players[0].client.entities().unwrap().latest(0, Some(&mut state)).unwrap();
    get(Scalar::F32, &state[12..]) as f32
}

#[test]
fn only_a_clear_flip_of_an_uncontrolled_entity_that_allows_it_is_undone() {
    let (mut net, _) = start(&spinner(12, false), link(20, 0.0));
    assert_eq!([1.0, -1.0].map(|sign| arrives(&mut net, 0.0, sign)), [1.0, -1.0], "not declared");

    let (mut net, id) = start(&spinner(12, true), link(20, 0.0));
    assert_eq!([1.0, -1.0].map(|sign| arrives(&mut net, 0.0, sign)), [1.0, 1.0]);
    assert!(arrives(&mut net, 0.5, -1.0) < 0.0, "a turn of 57 degrees");
    net.server.remove(0).unwrap();
    assert!(arrives(&mut net, 0.5, 1.0) > 0.0, "a new entity");
    net.server.set_controller(0, Some(id)).unwrap();
    assert!(arrives(&mut net, 0.5, -1.0) < 0.0, "controlled");
    net.server.set_controller(0, None).unwrap();
    assert!(arrives(&mut net, 0.5, 1.0) < 0.0, "released");

    let (mut net, _) = start(&spinner(11, true), link(20, 0.0));
    assert!(arrives(&mut net, 0.1, 1.0) > 0.0);
    assert_eq!(arrives(&mut net, 0.0, -1.0), -1.0, "1,024 steps do not fit 11 bits");
}
