use crate::game::*;
use crate::net::*;
use snapwire::*;

/// One player, whom the server moves by its commands.
pub struct Walk {
    pub net: Net,
    pub body: Body,
    pub applied: Vec<(Command, Input)>,
    next_tick: Micros,
}

impl Walk {
    pub fn new(conditions: Conditions) -> Self {
        let (net, id) = Net::duel(conditions);
        Self::of(net, id)
    }

    pub fn of(mut net: Net, id: ClientId) -> Self {
        net.set(0, Body::default());
        net.server.set_controller(0, Some(id)).unwrap();
        net.players[0].client.set_predict(Some(Box::new(predict)));
        while !net.players[0].saw(ClientEvent::Ready) {
            net.tick();
        }
        Self { next_tick: net.now, net, body: Body::default(), applied: Vec::new() }
    }

    pub fn client(&mut self) -> &mut Client {
        &mut self.net.players[0].client
    }

    pub fn pass(&mut self, duration: Micros) {
        self.net.step(duration);
        for (_, command, input) in self.net.take_commands() {
            self.body.apply(&input, command.duration);
            self.applied.push((command, input));
        }
        if self.net.now >= self.next_tick {
            self.next_tick += self.net.tick_interval;
            self.net.set(0, self.body);
            self.net.commit();
        }
    }

    pub fn idle(&mut self, duration: Micros) {
        (0..duration / (5 * MS)).for_each(|_| self.pass(5 * MS));
    }

    /// One frame of `duration` with its command.
    pub fn frame(&mut self, duration: Micros, serial: u32) -> Result<u64> {
        self.pass(duration);
        let input = Input { push: [100, serial as i32 / 50 % 7 - 3], serial };
        self.client().command(input.bytes(), Some(duration))
    }
}

#[test]
fn a_thousand_commands_a_second_at_400_ms_arrive_once_and_in_order() {
    let mut walk = Walk::new(Conditions { delay: 200 * MS, ..rough(0.2) });
    let before = walk.client().stats().datagrams_sent;
    for serial in 1..=10_000 {
        assert_eq!(walk.frame(MS, serial), Ok(serial.into()));
    }
    let datagrams = walk.client().stats().datagrams_sent - before;
    assert!(
        (550..=720).contains(&datagrams),
        "the packet rate is 60, not the frame rate: {datagrams} in 10 s"
    );
    let predicted = walk.net.players[0].drawn(0).unwrap().0;
    walk.idle(2 * SECOND);
    assert!(
        walk.applied
            .iter()
            .map(|(command, input)| (command.number, input.serial))
            .eq((1..=10_000).map(|serial| (serial.into(), serial)))
    );
    assert_eq!(predicted, walk.body);
    let stats = walk.client().stats();
    assert_eq!((stats.mispredictions, stats.prediction_steps), (0, 10_000));
}

#[test]
fn past_its_window_a_client_is_told_so_and_loses_nothing() {
    let mut walk = Walk::new(link(100, 0.0));
    walk.net.players[0].mute = true;
    (1..=1024).for_each(|serial| _ = walk.frame(MS / 4, serial).unwrap());
    assert_eq!(walk.frame(MS, 1025).unwrap_err().kind(), ErrorKind::Full);
    walk.net.players[0].mute = false;
    walk.idle(2 * SECOND);
    assert_eq!(walk.frame(MS, 1025), Ok(1025));
    assert_eq!(walk.applied.len(), 1024);
}

#[test]
fn pending_commands_are_replayed_from_a_corrected_state() {
    let mut walk = Walk::new(link(200, 0.1));
    for serial in 1..=200 {
        walk.frame(10 * MS, serial).unwrap();
        if serial == 100 {
            walk.body.position[1] += 500.0;
        }
    }
    let predicted = walk.net.players[0].drawn(0).unwrap().0;
    assert!(walk.client().status().applied_command < 190);
    walk.idle(SECOND);
    assert_eq!(predicted, walk.body);
    assert_eq!(walk.client().stats().mispredictions, 1);
}
