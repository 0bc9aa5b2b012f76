//! The client of a listen server, in the server's own process.

use crate::game::{Body, Input, MS, Plain, SECOND};
use crate::net::{Net, client_config, link, server_config};
use snapwire::*;

#[test]
fn a_local_client_joins_an_encrypted_server_and_draws_within_a_tick() {
    for (tick_rate, frame_length) in [(20.0, MS), (50.0, 20 * MS), (125.0, 4 * MS), (20.0, 7 * MS)] {
        let mut net = Net::new(|config| {
            config.plaintext = false;
            config.seed = None;
            config.tick_rate = tick_rate;
            config.rate = 2000;
        });
        net.join(link(50, 0.0));
        let mut local = net.server.connect_local(&client_config()).unwrap();
        let mut frames = 0;
        let mut next_tick_at = net.now;
        for _ in 0..3 * SECOND / frame_length {
            net.step(frame_length);
            if net.now >= next_tick_at {
                next_tick_at += net.tick_interval;
                for entity in 0..500 {
                    net.set(entity, Body::at(net.next_seconds() * entity as f32));
                }
                net.commit();
            }
            local.set_clock(net.now).unwrap();
            while local.poll().unwrap().is_some() {}
            let Ok(frame) = local.frame() else { continue };
            assert!(frame.tick + 1 >= net.server.tick(), "{frame:?} at {tick_rate}");
            assert_eq!(local.status().complete_tick, net.server.tick());
            assert!(net.take_commands().len() <= 1);
            local.command(Input::default().bytes(), None).unwrap();
            frames += 1;
            assert!(local.transmit().unwrap().is_none());
        }
        net.step(MS);
        assert_eq!(net.take_commands().last().unwrap().1.number, frames);
        assert!(frames as Micros * frame_length > 2700 * MS);
        assert_eq!(net.server.totals().clients, 2);
        drop(local);
        net.step(MS);
        assert_eq!(net.farewells(), [Reason::Left]);
    }
}

#[test]
fn a_local_clients_wait_for_its_frame_adds_no_delay() {
    for (tick_length, frame_length) in [(8 * MS, 33 * MS), (50 * MS, 17 * MS), (16 * MS, 16 * MS)] {
        let mut net = Net::new(|config| config.tick_rate = SECOND as f64 / tick_length as f64);
        let mut local = net.server.connect_local(&client_config()).unwrap();
        let mut committed_at = 0;
        let mut frames = 0;
        for elapsed in (0..4 * SECOND).step_by(MS as usize) {
            net.step(MS);
            if elapsed % tick_length == 0 {
                net.commit();
                committed_at = elapsed;
            }
            if elapsed % frame_length != 5 * MS {
                continue;
            }
            local.set_clock(net.now).unwrap();
            while local.poll().unwrap().is_some() {}
            if let Ok(frame) = local.frame()
                && elapsed > SECOND
            {
                let present = net.server.tick() as f64 + (elapsed - committed_at) as f64 / tick_length as f64;
                let delay = present - frame.tick as f64 - frame.fraction;
                assert!(delay < 1.05, "{delay} ticks of {tick_length} with frames of {frame_length}");
                frames += 1;
            }
        }
        assert!(frames > 80, "{frames}");
    }
}

#[test]
fn a_local_client_outlives_its_server_and_nobody_else_passes_for_one() {
    let mut server = Server::new(&server_config()).unwrap();
    let mut local = server.connect_local(&client_config()).unwrap();
    while local.status().slot.is_none() {
        while local.poll().unwrap().is_some() {}
        while server.poll().is_some() {}
        local.wait(SECOND).unwrap();
    }
    let address = server.client_address(server.clients().next().unwrap()).unwrap();
    assert_eq!(server.receive(address, &[0x90; 64]).unwrap_err().kind(), ErrorKind::Argument);
    drop(server);
    let mut events = std::iter::from_fn(|| local.poll().unwrap());
    assert!(events.any(|event| event == ClientEvent::Disconnected(Reason::Shutdown)));
}
