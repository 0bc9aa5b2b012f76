use crate::game::*;
use crate::net::*;
use snapwire::*;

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
