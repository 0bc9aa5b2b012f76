use crate::game::*;
use crate::net::*;
use snapwire::*;

#[test]
fn ten_thousand_messages_for_a_stalled_client_fill_the_queue_and_drop_nobody() {
    let (mut net, id) = Net::duel(rough(0.2));
    net.players[0].frozen = true;
    let mut sent = 0u32;
    let mut fill = |net: &mut Net| {
        while sent < 10_000 {
            match net.server.send(Recipients::Client(id), Delivery::Reliable, &sent.to_le_bytes()) {
                Ok(()) => sent += 1,
                Err(error) => return Some(error.kind()),
            }
        }
        None
    };
    assert_eq!(fill(&mut net), Some(ErrorKind::Full));
    net.ticks(100);
    assert_eq!(fill(&mut net), Some(ErrorKind::Full));
    net.players[0].frozen = false;
    for _ in 0..600 {
        fill(&mut net);
        net.tick();
    }
    let expected: Vec<_> = (0..10_000u32).map(u32::to_le_bytes).collect();
    assert!(net.players[0].messages() == expected);
    assert_eq!(net.farewells(), []);
}

#[test]
fn each_size_arrives_or_fails_at_the_call_in_both_directions() {
    const LIMIT: usize = 64 << 10;
    let (mut net, id) = Net::duel(rough(0.2));
    net.run(SECOND);
    let mut dice = Dice(1);
    let mut expected = Vec::new();
    for length in [0, 1, LIMIT - 1, LIMIT, LIMIT + 1, 2].into_iter().chain(1155..=1205) {
        let message = dice.bytes(length);
        let down = net.server.send(Recipients::Client(id), Delivery::Reliable, &message);
        let up = net.players[0].client.send(Delivery::Reliable, &message);
        let result = if length > LIMIT { Err(ErrorKind::Limit) } else { Ok(()) };
        assert_eq!([down, up].map(|sent| sent.map_err(|error| error.kind())), [result; 2]);
        expected.extend(result.map(|()| message));
    }
    net.ticks(200);
    assert!(net.players[0].messages() == expected && net.server_messages() == expected);
}

#[test]
fn a_lost_small_message_is_repeated_without_waiting_for_a_time_out() {
    let (mut net, id) = Net::duel(link(400, 0.0));
    net.run(SECOND);
    net.players[0].set_link(link(400, 1.0));
    net.server.send(Recipients::Client(id), Delivery::Reliable, b"hello").unwrap();
    net.run(20 * MS);
    net.players[0].set_link(link(400, 0.0));
    net.run(230 * MS);
    assert_eq!(net.players[0].messages(), [b"hello"]);
}

#[test]
fn copies_of_a_small_message_follow_the_measured_loss() {
    for (loss, expected) in [(0.0, 1..=1), (0.05, 2..=4), (0.4, 6..=6)] {
        let (mut net, id) = Net::duel(link(800, loss));
        net.ticks(600);
        net.wire = Some(Vec::new());
        net.server.send(Recipients::Client(id), Delivery::Reliable, &[7; 100]).unwrap();
        net.ticks(14);
        let copies = net.wire.unwrap().iter().filter(|sent| sent.bytes.len() > 100).count();
        assert!(expected.contains(&copies), "{copies} copies at a loss of {loss}");
    }
}

#[test]
fn unreliable_messages_arrive_at_most_once_and_repeated_ones_nearly_always() {
    for (delivery, arriving) in [(Delivery::Unreliable, 300..=400), (Delivery::Repeated, 495..=500)] {
        let (mut net, _) = Net::duel(rough(0.3));
        for number in 0..500u32 {
            net.server.send(Recipients::All, delivery, &number.to_le_bytes()).unwrap();
            net.tick();
        }
        net.ticks(20);
        let mut messages = net.players[0].messages();
        messages.sort();
        assert!(messages.windows(2).all(|pair| pair[0] != pair[1]));
        assert!(arriving.contains(&messages.len()), "{delivery:?}: {}", messages.len());
        assert_eq!(
            net.server.send(Recipients::All, delivery, &[0; 1151]).unwrap_err().kind(),
            ErrorKind::Limit
        );
        net.server.send(Recipients::All, delivery, &[0; 1150]).unwrap();
    }
}

#[test]
fn a_broadcast_that_one_client_has_no_room_for_reaches_nobody() {
    let (mut net, stalled) = Net::duel(link(20, 0.0));
    net.join(link(20, 0.0));
    while net.server.send(Recipients::Client(stalled), Delivery::Reliable, b"filler").is_ok() {}
    assert_eq!(
        net.server.send(Recipients::All, Delivery::Reliable, b"first").unwrap_err().kind(),
        ErrorKind::Full
    );
    net.run(5 * SECOND);
    net.server.send(Recipients::All, Delivery::Reliable, b"second").unwrap();
    net.run(SECOND);
    assert_eq!(net.players[1].messages(), [b"second"]);
}
