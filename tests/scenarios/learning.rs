use crate::game::*;
use crate::net::*;
use crate::recorded::Scratch;
use snapwire::*;
use std::ops::Range;

fn state(tick: u64, slot: u32) -> Body {
    let kind = slot % 3;
    let x = tick as f32 * 5.0 + slot as f32;
    Body {
        kind,
        velocity: [100.0, 0.0],
        value: (tick as u32 + slot) % 4 * 1000 * kind,
        yaw: (tick % 9 * 40) as f32,
        ..Body::at(x)
    }
}

/// The first client's snapshot bytes over so many ticks. Every client's states must be true throughout.
fn play(net: &mut Net, ticks: usize) -> u64 {
    let before = net.players[0].client.stats().snapshot_bytes;
    for _ in 0..ticks {
        (0..30).for_each(|slot| net.set(slot, state(net.server.tick() + 1, slot)));
        for player in
            net.players.iter_mut().filter(|player| player.client.status().state == ClientState::Playing)
        {
            let serial = player.client.status().next_command as u32;
            player.client.command(Input { push: [7, serial as i32 % 2], serial }.bytes(), None).unwrap();
        }
        net.tick();
        assert!(net.take_commands().iter().all(|(_, command, input)| command.number == input.serial.into()));
        for (player, slot) in net.players.iter().flat_map(|player| (0..30).map(move |slot| (player, slot))) {
            assert!(player.latest(slot).is_none_or(|(body, info)| body == state(info.tick, slot)));
        }
    }
    net.players[0].client.stats().snapshot_bytes - before
}

fn started(change: impl FnOnce(&mut ServerConfig)) -> Net {
    let mut net = Net::new(change);
    net.join(link(100, 0.0));
    net
}

#[test]
fn learning_saves_bytes_and_is_safe_under_loss_and_for_late_joiners() {
    let mut fixed = started(|config| config.learns = false);
    let mut learning = started(|_| ());
    for round in 0..8 {
        learning.add(rough(0.3), |config| config.snapshot_rate = 5 * round);
        play(&mut learning, 100);
    }
    play(&mut fixed, 100);
    let [before, after] = [&mut fixed, &mut learning].map(|net| play(net, 100));
    assert!(2 * after < before, "{after} bytes against {before}");
    assert!(learning.players.iter().all(|player| player.slots().len() == 30 && player.farewell().is_none()));
    let command_bytes = |net: &mut Net| {
        let before = net.players[0].client.stats().command_bytes;
        play(net, 100);
        net.players[0].client.stats().command_bytes - before
    };
    assert!(command_bytes(&mut learning) < command_bytes(&mut fixed));
}

#[test]
fn a_saved_model_starts_a_server_tuned_and_a_wrong_one_is_refused_with_the_reason() {
    let mut teacher = started(|_| ());
    play(&mut teacher, 600);
    let model = teacher.server.save_model();
    let tuned = play(&mut teacher, 100);
    let mut pupil = started(|config| (config.model, config.learns) = (Some(model.clone()), false));
    play(&mut pupil, 10);
    assert!(play(&mut pupil, 100) <= tuned + tuned / 10);
    assert_eq!(pupil.server.save_model(), model);

    let refusal = |model: Vec<u8>, change: fn(&mut ServerConfig)| {
        let mut config = server_config();
        config.model = Some(model);
        change(&mut config);
        Server::new(&config).err().unwrap()
    };
    assert_eq!(
        refusal(model.clone(), |config| _ = config.types.pop()).message(),
        "the model was learnt for another schema"
    );
    assert_eq!(refusal(b"a text".into(), |_| ()).message(), "this is not a snapwire model");
    for at in (0..model.len()).step_by(7) {
        let mut damaged = model.clone();
        damaged[at] ^= 4;
        assert_eq!(
            [damaged, model[..at].into()].map(|bad| refusal(bad, |_| ()).kind()),
            [ErrorKind::Format; 2]
        );
    }
}

#[test]
fn nothing_is_learnt_from_strings() {
    let model_after = |letter: u8| {
        let types = vec![Type::new("sign", 32, vec![Field::new("text", 0, Scalar::String, 32)])];
        let mut net = Net::new(|config| config.types.clone_from(&types));
        net.join_with(link(0, 0.0), |config| config.types.clone_from(&types));
        for tick in 0..500 {
            (0..20).for_each(|slot| {
                net.server.set(slot, 0, &[&[letter + (tick % 2) as u8; 31][..], &[0]].concat()).unwrap()
            });
            net.tick();
        }
        net.server.save_model()
    };
    assert_eq!(model_after(b'a'), model_after(b'Q'));
}

/// The struct of the games below, which give no hints. Its fields are named "0" to "7".
type Words = [i32; 8];
/// A slot's state at a tick.
type Law<'a> = &'a dyn Fn(i32, i32) -> Option<Words>;

impl Plain for Words {}

fn unhinted() -> Type {
    Type::new("words", 32, (0..8).map(|it| Field::new(&it.to_string(), 4 * it, Scalar::I32, 1)).collect())
}

/// A number below 2^`bits` that depends on the keys alone.
fn noise(bits: u32, keys: [i32; 3]) -> i32 {
    let mix = |sum: u64, key: i32| {
        let mixed = (sum ^ key as u64).wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 7
    };
    (keys.into_iter().fold(0, mix) >> 20 & ((1 << bits) - 1)) as i32
}

/// A game whose clients must hold true states throughout.
struct Match<'a> {
    net: Net,
    declared: Type,
    slots: Range<u32>,
    law: Law<'a>,
    /// The tick before the first that follows the law.
    start: u64,
}

impl<'a> Match<'a> {
    fn new(declared: Type, law: Law<'a>, change: impl FnOnce(&mut ServerConfig)) -> Self {
        let mut net = Net::new(|config| {
            config.types = vec![declared.clone()];
            config.command = None;
            change(config);
        });
        net.grain = net.tick_interval / 2;
        Self { start: net.server.tick(), net, declared, slots: 0..24, law }
    }

    /// With one client on a good link.
    fn joined(law: Law<'a>, change: impl FnOnce(&mut ServerConfig)) -> Self {
        let mut game = Self::new(unhinted(), law, change);
        game.join(link(0, 0.0), 0);
        game
    }

    fn join(&mut self, conditions: Conditions, snapshot_rate: u32) -> ClientId {
        self.net.join_with(conditions, |config| {
            config.types = vec![self.declared.clone()];
            config.command = None;
            config.snapshot_rate = snapshot_rate;
        })
    }

    fn truth(&self, tick: u64, slot: u32) -> Option<Words> {
        (self.law)((tick - self.start) as i32, slot as i32)
    }

    /// Returns how many states it checked.
    fn check(&self, client: &Client) -> usize {
        let Ok(entities) = client.entities() else { return 0 };
        let is_held = |&slot: &u32| {
            let mut state = Words::default();
            let Ok(info) = entities.latest(slot, Some(state.bytes_mut())) else { return false };
            assert_eq!(Some(state), self.truth(info.tick, slot), "slot {slot}: {info:?}");
            true
        };
        self.slots.clone().filter(is_held).count()
    }

    fn set_world(&mut self) {
        for slot in self.slots.clone() {
            match self.truth(self.net.server.tick() + 1, slot) {
                Some(state) => self.net.server.set(slot, 0, state.bytes()).unwrap(),
                None => _ = self.net.server.remove(slot),
            }
        }
    }

    /// Returns all the bytes that the first client got, models included.
    fn play(&mut self, ticks: usize) -> u64 {
        let before = self.net.players[0].client.stats().bytes_received;
        for _ in 0..ticks {
            self.set_world();
            self.net.tick();
            for player in &self.net.players {
                self.check(&player.client);
                assert_eq!(player.farewell(), None);
            }
        }
        self.net.players[0].client.stats().bytes_received - before
    }

    /// The mean bits of some fields in a state, over the ticks to come. "" stands for the masks.
    fn bits(&mut self, ticks: usize, fields: &[&str]) -> f64 {
        self.net.players[0].client.set_profiling(true);
        self.play(ticks);
        let costs = self.net.players[0].client.costs();
        self.net.players[0].client.set_profiling(false);
        let states = costs.iter().find(|cost| cost.part == CostPart::Masks).unwrap().count;
        let named = costs.iter().filter(|it| it.part != CostPart::Framing && fields.contains(&&it.field[..]));
        named.map(|cost| cost.bits).sum::<u64>() as f64 / states as f64
    }
}

/// Field 1 follows a law that no table alone could make cheap, and must come to take next to nothing.
#[track_caller]
fn assert_is_found(case: impl std::fmt::Debug, law: Law<'_>) {
    let [builtin, learnt] = [false, true].map(|learns| {
        let mut game = Match::joined(law, |config| config.learns = learns);
        game.play(if learns { 400 } else { 10 });
        game.bits(50, &["1"])
    });
    assert!(builtin > 7.0 && learnt < 2.0, "{case:?}: {learnt} bits against {builtin}");
}

/// For each slot, the sum of `step` over the ticks up to each.
fn running_sums(step: impl Fn(i32, i32) -> i32) -> impl Fn(i32, i32) -> i32 {
    let of_slot = |slot| {
        let add = |sum: &mut i32, tick| {
            *sum += step(tick, slot);
            Some(*sum)
        };
        (0..500).scan(0, add).collect()
    };
    let sums: Vec<Vec<_>> = (0..24).map(of_slot).collect();
    move |tick, slot| sums[slot as usize][tick as usize]
}

/// For an entity that changes at uneven gaps, so that it has neither a trend nor a usual step.
fn last_move(tick: i32, slot: i32) -> i32 {
    (1..=tick).rfind(|&tick| noise(2, [tick, slot, 0]) == 0).unwrap_or(0)
}

#[test]
fn a_rate_is_found_in_odd_units() {
    for (times, over) in [(1, 1), (1, 256), (-1, 16), (-3, 1), (5, 4)] {
        let speed = |slot| (noise(10, [slot, 0, 0]) - 512) * over;
        assert_is_found((times, over), &|tick, slot| {
            let place = last_move(tick, slot) * speed(slot) / over * times;
            Some([0, place, speed(slot), 0, 0, 0, 0, 0])
        });
    }
}

#[test]
fn an_entitys_own_clock_is_found() {
    for unit in [1, -2, 8] {
        let span = |tick, slot| 1 + noise(6, [tick, slot, 0]);
        let speed = |slot| noise(8, [0, slot, 1]) - 128;
        let clock = running_sums(span);
        let place = running_sums(|tick, slot| unit * span(tick, slot) * speed(slot));
        assert_is_found(unit, &|tick, slot| {
            Some([0, place(tick, slot), speed(slot), clock(tick, slot), 0, 0, 0, 0])
        });
    }
}

#[test]
fn a_timer_is_found() {
    for each_tick in [50, -50, 50_000, -1000] {
        assert_is_found(each_tick, &|tick, slot| {
            Some([0, noise(20, [slot, 0, 0]) + each_tick * last_move(tick, slot), 0, 0, 0, 0, 0, 0])
        });
    }
}

#[test]
fn a_trend_is_found() {
    for bits in [8, 12, 20] {
        let speed = |slot| noise(bits, [slot, 0, 0]) - (1 << (bits - 1));
        assert_is_found(bits, &|tick, slot| Some([0, tick * speed(slot), 0, 0, 0, 0, 0, 0]));
    }
}

#[test]
fn a_copied_field_is_found() {
    for bits in [8, 16, 31] {
        assert_is_found(bits, &|tick, slot| {
            let value = noise(bits, [tick, slot, 0]);
            Some([value, value, 0, 0, 0, 0, 0, 0])
        });
    }
}

#[test]
fn a_kind_is_found_that_serves_as_well_as_a_declared_one() {
    for kinds in [4, 6] {
        let law = |tick, slot: i32| {
            let kind = slot % kinds;
            let word = |word: usize| match noise(2, [kind, word as i32, 5]) {
                _ if word == 7 => 10 + kind,
                0 | 1 => 0,
                size => noise(4 * size as u32 - 6, [tick, slot, word as i32]),
            };
            Some(std::array::from_fn(word))
        };
        let [declared, learnt, hidden] = [0, 1, 2].map(|case| {
            let mut words = unhinted();
            words.fields[7].kind = case == 0;
            let without_kind = |tick, slot| {
                law(tick, slot).map(|it: Words| std::array::from_fn(|at| it[at] * i32::from(at < 7)))
            };
            let mut game = Match::new(words, if case == 2 { &without_kind } else { &law }, |_| ());
            game.join(link(0, 0.0), 0);
            game.play(500);
            game.bits(50, &["", "0", "1", "2", "3", "4", "5", "6"])
        });
        assert!(learnt < declared + 0.5 && learnt < hidden - 1.5, "{kinds}: {declared}, {learnt}, {hidden}");
    }
}

#[test]
fn a_quaternion_takes_about_three_parts_worth() {
    for bits in [10, 13, 16] {
        let step = 1.0 / f64::from((1 << (bits - 1)) - 1);
        let [as_one, apart] = [Scalar::Quat, Scalar::F32].map(|scalar| {
            let field = Field::new("turn", 0, scalar, 4).with(|field| field.step = step);
            let types = vec![Type::new("body", 16, vec![field])];
            let mut net = Net::new(|config| config.types.clone_from(&types));
            net.join_with(link(0, 0.0), |config| config.types.clone_from(&types));
            for tick in 0..300 {
                for slot in 0..24 {
                    let part =
                        |part| (noise(9, [slot, part, -1]) + noise(7, [tick, slot, part]) - 320) as f32;
                    let parts = [0, 1, 2, 3].map(part);
                    let length = parts.iter().map(|part| part * part).sum::<f32>().sqrt();
                    let state = parts.map(|part| (part / length).to_le_bytes());
                    net.server.set(slot as u32, 0, state.as_flattened()).unwrap();
                }
                if tick == 250 {
                    net.players[0].client.set_profiling(true);
                }
                net.tick();
            }
            net.players[0].client.costs().iter().find(|cost| cost.field == "turn").unwrap().bits as f64
        });
        assert!(as_one < 0.83 * apart, "{bits} bits: {as_one} against {apart}");
    }
}

/// Even slots live on and change. Each odd one is born again and again, beside the one before it if `is_alike`.
fn shots(is_alike: bool) -> impl Fn(i32, i32) -> Option<Words> {
    move |tick, slot| {
        let age = (tick + slot) % 6;
        let shooter = |tick, slot| {
            std::array::from_fn(|word| {
                noise(24, [(tick + slot) / 6 * (word as i32 % 4 / 3), slot, word as i32])
                    + if word == 0 { tick } else { 0 }
            })
        };
        match slot % 2 {
            0 => Some(shooter(tick, slot)),
            _ if age >= 3 => None,
            _ if is_alike => Some(shooter(tick - age, (slot + 2 * (tick - age)) % 24 - 1)),
            _ => Some(std::array::from_fn(|word| noise(24, [tick - age, slot, word as i32]))),
        }
    }
}

#[test]
fn a_birth_beside_a_look_alike_is_cheaper_unless_that_is_hidden() {
    for learns in [false, true] {
        let bytes = |is_alike, hides_shooters| {
            let law = shots(is_alike);
            let mut game = Match::joined(&law, |config| config.learns = learns);
            let id = game.net.server.clients().next().unwrap();
            game.play(1);
            for slot in (0..24).step_by(2).filter(|_| hides_shooters) {
                game.net.server.set_view(slot, id, View::Hidden).unwrap();
            }
            game.play(300);
            let bytes = game.play(60);
            assert_eq!(game.net.players[0].client.stats().datagrams_dropped, 0);
            let shooters = if hides_shooters { 0 } else { 12 };
            assert!((4..=8).contains(&(game.check(&game.net.players[0].client) - shooters)));
            bytes
        };
        let [alike, unlike] = [true, false].map(|is_alike| bytes(is_alike, false));
        assert!(3 * alike < 2 * unlike, "{alike} against {unlike}");
        // The checks within fail if a birth is coded against what the client lacks.
        bytes(true, true);
    }
}

/// Two games with nothing in common.
fn either_game(second: bool, tick: i32, slot: i32) -> Option<Words> {
    let value = |bits, word| noise(bits, [tick, slot, word]);
    Some(match second {
        false => [value(12, 0), value(12, 0), tick * (slot + 40), value(1, 1), 0, 0, 0, 0],
        true => [0, value(3, 0), 7, value(16, 1), value(16, 1), 0, -tick * (slot + 9), value(2, 2)],
    })
}

#[test]
fn learning_follows_a_game_that_changes_once() {
    for rate in [10, 30, 128] {
        let [changed, always] = [20 * rate, 0].map(|change| {
            let law = |tick, slot| either_game(tick >= change, tick, slot);
            let mut game = Match::joined(&law, |config| config.tick_rate = rate.into());
            game.play((change + 30 * rate) as usize);
            game.play(100)
        });
        assert!(changed < always + always / 10, "{rate} a second: {changed} against {always}");
    }
}

#[test]
fn learning_does_not_hurt_a_game_that_changes_back_and_forth() {
    for (rate, seconds) in [(10, 3), (10, 12), (20, 6), (60, 2), (60, 8), (128, 5)] {
        let law = |tick: i32, slot| either_game(tick / (rate * seconds) % 2 == 1, tick, slot);
        let [builtin, learnt] = [false, true].map(|learns| {
            let mut game = Match::joined(&law, |config| {
                config.tick_rate = rate.into();
                config.learns = learns;
            });
            game.play(48 * rate as usize)
        });
        assert!(learnt <= builtin, "{rate} a second, every {seconds} s: {learnt} against {builtin}");
    }
}

#[test]
fn noise_gets_no_model_that_is_worth_less_than_its_patch() {
    for (slots, widest) in [(1, 31), (3, 4), (24, 31), (24, 12)] {
        let word = |tick, slot, word: i32| {
            noise(1 + noise(8, [tick, slot, !word]) as u32 % widest, [tick, slot, word])
        };
        let law = |tick, slot| Some(std::array::from_fn(|index| word(tick, slot, index as i32)));
        let [builtin, learnt] = [false, true].map(|learns| {
            let mut game = Match::joined(&law, |config| config.learns = learns);
            game.slots = 0..slots;
            game.play(1200)
        });
        assert!(learnt <= builtin, "{slots} slots of {widest} bits: {learnt} against {builtin}");
    }
}

#[test]
fn a_client_with_few_snapshots_still_teaches_the_server() {
    for snapshot_rate in [1, 2, 5] {
        let law = |tick, slot| either_game(false, tick, slot);
        let mut game = Match::new(unhinted(), &law, |_| ());
        game.join(link(0, 0.0), snapshot_rate);
        let builtin = game.net.server.save_model();
        game.play(3000);
        assert_ne!(game.net.server.save_model(), builtin, "{snapshot_rate} a second");
    }
}

/// Every client gets the model, whatever it may see.
#[test]
fn a_large_secret_in_a_private_field_does_not_reach_the_model() {
    let ways: [fn(i32, i32, i32) -> i32; 3] = [
        |secret, _, _| secret,
        |secret, tick, slot| secret * noise(1, [tick, slot, 1]),
        |secret, tick, slot| (secret + 50 * tick) * noise(1, [tick, slot, 1]),
    ];
    for (index, way) in ways.into_iter().enumerate() {
        // A table's symbols tell a value's size and its top few bits.
        let [one, other] = [0x1234_5678, 0x1234_9e3c].map(|secret| {
            let law = |tick, slot| {
                let state = [noise(4, [tick, slot, 0]), way(secret, tick, slot), 0, 0, 0, 0, 0, 0];
                ((tick + slot) % 8 != 0).then_some(state)
            };
            let mut declared = unhinted();
            declared.fields[1].private = true;
            let mut game = Match::new(declared, &law, |_| ());
            let id = game.join(link(0, 0.0), 0);
            let builtin = game.net.server.save_model();
            for _ in 0..400 {
                game.set_world();
                for slot in game.slots.clone() {
                    _ = game.net.server.set_view(slot, id, View::Private);
                }
                game.net.tick();
            }
            assert!(game.check(&game.net.players[0].client) > 0);
            assert_ne!(game.net.server.save_model(), builtin);
            game.net.server.save_model()
        });
        assert!(one == other, "way {index}");
    }
}

#[test]
fn trends_and_look_alikes_survive_bad_links_changing_models_and_seeks() {
    for seed in 1..=12 {
        let shots = shots(true);
        let law = |tick: i32, slot: i32| match slot {
            0..24 => shots(tick, slot),
            // Each rests now and then.
            _ => either_game(tick / 150 % 2 == 1, tick - ((tick + slot) % 20 - 15).max(0), slot),
        };
        let mut game = Match::new(unhinted(), &law, |config| {
            config.history = [200 * MS, SECOND, 4 * SECOND][seed as usize % 3];
            config.datagram_size = [512, 1200][seed as usize % 2];
        });
        game.slots = 0..[40, 40, 150, 150][seed as usize % 4];
        game.net.grain = 10 * MS;
        let ids = [(link(40, 0.1), 0), (link(300, 0.3), 7), (rough(0.2), 0)]
            .map(|(conditions, rate)| game.join(Conditions { seed, ..conditions }, rate));
        let files = [Scratch::new(), Scratch::new()];
        game.net.server.start_recording(&files[0].0).unwrap();
        game.net.players[2].client.start_recording(&files[1].0).unwrap();
        let mut dice = Dice(seed);
        // A handshake may be repeated.
        let dropped =
            |game: &Match<'_>| [0, 1].map(|it| game.net.players[it].client.stats().datagrams_dropped);
        game.net.run(SECOND);
        let before = dropped(&game);
        for _ in 0..400 {
            let view = [View::Rules, View::Rules, View::Hidden][dice.below(3) as usize];
            _ = game.net.server.set_view(dice.below(40), ids[dice.below(3) as usize], view);
            game.net.players[0].mute ^= dice.one_in(15);
            game.play(1);
        }
        // On these links nothing is repeated or late, so a drop means a state that the client did not have.
        assert_eq!(dropped(&game), before, "seed {seed}");
        game.net.server.stop_recording().and(game.net.players[2].client.stop_recording()).unwrap();
        for file in &files {
            let mut config = ClientConfig::default();
            config.recording = Some(file.0.clone());
            config.types = vec![unhinted()];
            let mut viewer = Client::new(&config).unwrap();
            viewer.set_clock(0).unwrap();
            let mut checked = 0;
            for _ in 0..20 {
                viewer.seek(Micros::from(dice.below(400)) * TICK).unwrap();
                _ = viewer.frame();
                checked += game.check(&viewer);
            }
            assert!(checked > 200 && viewer.stats().datagrams_dropped == 0, "seed {seed}: {checked}");
        }
    }
}
