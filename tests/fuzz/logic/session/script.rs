//! What the two sides do in each tick: enough to send every kind of datagram, message and record.

use super::{Session, contents, game};
use snapwire::*;

impl Session<'_> {
    /// Calls that need the client may fail, since the edits can end its session at any point.
    pub(super) fn script(&mut self, tick: u32, leaves: bool) {
        let Self { server, client, .. } = self;
        if tick == 0 || tick == 22 {
            let level = Level { name: format!("dm{tick}"), contents: contents(0), allows_downloads: true };
            server.set_level(&level).unwrap();
            server.set_table(tick as u16, b"value", false).unwrap();
        }
        let Some(peer) = self.peer else { return };
        match tick {
            7 | 25 => {
                drop((server.set_controller(0, Some(peer)), server.set_group(1, 1), server.set_group(0, 1)))
            }
            8 | 14 => {
                for delivery in [Delivery::Reliable, Delivery::Unreliable, Delivery::Repeated] {
                    let _ = server.send(Recipients::All, delivery, b"now");
                    let _ = server.send_timed(Recipients::All, delivery, b"timed");
                    let _ = client.send(delivery, b"up");
                }
            }
            9 => drop((server.transfer(peer, 1, &[1; 1500]), client.transfer(1, &[2; 1500]))),
            10 => drop((server.set_table(9, b"timed", true), server.set_table(0, b"", false))),
            11 => drop((server.teleport(0), server.remove(2), server.set_view(3, peer, View::Hidden))),
            12 => {
                let _ = server.send(Recipients::All, Delivery::Reliable, &[3; 1300]);
                let _ = client.send(Delivery::Reliable, &[4; 1300]);
            }
            13 => {
                let _ = server.send_foreign(self.address, b"\xffdown");
                let _ = client.send_foreign(Address::default(), b"\xffup");
                for query in self.up.carry(&ServerStatus::query(0)) {
                    server.receive(self.address, &query).unwrap();
                }
            }
            15 => drop((server.transfer(peer, 2, &[1; 40_000]), client.transfer(2, &[2; 40_000]))),
            16 => drop((client.cancel_transfer(2, false), client.cancel_transfer(2, true))),
            17 => drop((client.set_rate(3000, 0), server.set_view(3, peer, View::Private))),
            18 => self.address = Address::new(b"moved").unwrap(),
            19 => drop((client.set_rate(0, 0), server.set_controller(299, Some(peer)))),
            30 if leaves => client.disconnect("bye"),
            30 => drop(server.kick(peer, "out")),
            _ => (),
        }
    }

    /// What an engine adds: channels, effects, states for one client, a predicted set, and ticks of its own.
    pub(super) fn script_engine_calls(&mut self, tick: u32) {
        let Self { server, client, types, .. } = self;
        let Some(peer) = self.peer else { return };
        let state = game::state(&types[0], tick + 40);
        if tick.is_multiple_of(3) {
            let _ = server.send_effect(Recipients::ViewersOf(0), 0, &state);
            let _ = server.send_effect(Recipients::All, 1, &game::state(&types[1], tick));
            let _ = server.send_timed(Recipients::ViewersOf(1), Delivery::Repeated, b"seen");
        }
        match tick {
            8 | 26 => {
                let mut set = PredictedSet::default();
                set.entities = &[3, 70];
                set.radius = 5.0;
                set.position = "at";
                set.by_tick = tick == 26;
                let _ = client.set_predicted(Some(&set));
            }
            10 | 21 => {
                let mut on_channel = SendOptions::default();
                on_channel.channel = 5;
                for options in [on_channel, Delivery::Unordered.into()] {
                    let _ = server.send_with(Recipients::All, options, &[5; 600]);
                    let _ = client.send_with(options, &[6; 600]);
                }
            }
            12 => drop(server.set_for(3, peer, Some(&state))),
            14 => drop(server.set_circle(3, 1, &[peer])),
            15 => drop(server.set_for(3, peer, None)),
            16 => server.set_tick(20).unwrap(),
            18 => drop(client.set_predicted(None)),
            22 => server.set_tick(1 << 38).unwrap(),
            28 => server.set_tick_rate(30.0).unwrap(),
            _ => (),
        }
    }

    /// Enough changes that the server learns a model, and sends it, within the script. It is slow, so seldom on.
    pub(super) fn set_crowd(&mut self, tick: u32) {
        let mut state = game::state(&self.types[0], 0);
        state[..4].copy_from_slice(&(tick as f32).to_le_bytes());
        (5..299).for_each(|slot| self.server.set(slot, 0, &state).unwrap());
    }

    pub(super) fn set_world(&mut self, tick: u32) {
        for slot in [0, 1, 2, 3, 4, 70, 299] {
            let index = usize::from(slot % 3 != 0 && (slot != 4 || tick < 15));
            if slot < 2 || (tick + slot).is_multiple_of(3) {
                self.server.set(slot, index, &game::state(&self.types[index], tick + slot)).unwrap();
                if slot == 4 && tick % 9 == 2 {
                    self.server.finish(slot).unwrap();
                }
            }
        }
        // Born beside entity 0, in turn of its kind and of another, to be coded against that look-alike.
        if tick % 4 == 1 {
            let mut state = game::state(&self.types[0], tick);
            let kind = self.types[0].fields.iter().find(|field| field.kind).unwrap();
            state[kind.offset] ^= (tick / 4 % 2) as u8;
            self.server.set(71, 0, &state).unwrap();
        } else if tick % 4 == 3 {
            _ = self.server.remove(71);
        }
    }
}
