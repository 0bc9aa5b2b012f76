//! Playback against the live match, seeks against playing through, and profiles.

use crate::game::*;
use crate::net::*;
use crate::recorded::*;
use snapwire::*;

fn told(events: &[(ClientEvent, Vec<u8>)]) -> [Vec<&(ClientEvent, Vec<u8>)>; 2] {
    [
        events.iter().filter(|(event, _)| matches!(event, ClientEvent::Message { .. })).collect(),
        events.iter().filter(|(event, _)| matches!(event, ClientEvent::Table { .. })).collect(),
    ]
}

/// Seeks about, far and near. Each seek must give the scene, and tell only of what differs.
fn assert_seeks_give(viewer: &mut Viewer, scenes: &[Scene]) {
    let mut dice = Dice(5);
    let mut index = 0;
    let mut before = viewer.seek_to(scenes[0].moment).unwrap();
    for _ in 0..120 {
        let near = (index + dice.below(40) as usize).saturating_sub(20).min(scenes.len() - 1);
        index = if dice.one_in(2) { near } else { dice.below(scenes.len() as u32) as usize };
        viewer.events.clear();
        let scene = viewer.seek_to(scenes[index].moment).unwrap();
        scene.assert_is(&scenes[index]);
        let levels = viewer.events.iter().filter(|(event, _)| *event == ClientEvent::Level).count();
        assert_eq!(levels, usize::from(scene.level != before.level));
        if !(before.moment..before.moment + 21 * 1024).contains(&scene.moment) {
            let changed = (0..3).filter(|&key| scene.table[key] != before.table[key]).count();
            assert_eq!(told(&viewer.events).map(|events| events.len()), [0, changed]);
        }
        before = scene;
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Start {
    Unconnected,
    Loading,
    Playing,
}

/// Returns the recording's datagrams.
fn assert_view_plays_back(start: Start, slots: u32, rate: u32, manual_ready: bool) -> Vec<Arrival> {
    let file = Scratch::new();
    let mut net = Net::new(|config| config.datagram_size = 600);
    next_level(&mut net);
    net.add(rough(0.15), |config| (config.rate, config.manual_ready) = (rate, manual_ready));
    if start != Start::Unconnected {
        net.run_until(20 * SECOND, |net| net.players[0].saw(ClientEvent::Level));
    }
    let world = |net: &mut Net| {
        stir(net, slots);
        if manual_ready && net.server.tick() % 20 == 19 {
            _ = net.players[0].client.ready(&[]);
        }
    };
    if start == Start::Playing {
        net.play(4 * SECOND, world, |_, _| ());
    }
    net.players[0].client.start_recording(&file.0).unwrap();
    net.players[0].events.clear();
    let mut frames: Vec<Scene> = Vec::new();
    for level in 0..3 {
        (level > 0).then(|| next_level(&mut net));
        net.play(12 * SECOND, world, |net, frame| frames.push(Scene::of(&net.players[0].client, frame)));
    }
    net.players[0].client.stop_recording().unwrap();
    assert!(keyframes(&file.bytes()).len() > 1);

    let mut viewer = Viewer::with(&file, manual_ready).unwrap();
    // The table that was in force at the start comes as events too.
    if start != Start::Unconnected {
        viewer.events.retain(|(event, _)| !matches!(event, ClientEvent::Table { tick: 0, .. }));
    }
    // While the live view stands still, data arrives that playback has only once it moves on.
    let end = viewer.last_tick() * 1024;
    let moved = frames.windows(2).filter(|it| it[0].level == it[1].level && it[0].moment < it[1].moment);
    let scenes: Vec<_> = moved.map(|it| it[1].clone()).filter(|scene| scene.moment < end).collect();
    assert!(scenes.len() > 1500, "{}", scenes.len());
    for scene in &scenes {
        viewer.play_to(scene.moment).unwrap().assert_is(scene);
    }
    let privacy = |private| scenes.iter().flat_map(|it| &it.entities).any(|it| it.2.private == private);
    assert!(privacy(true) && privacy(false));
    viewer.play_to(end + 1024);
    let [messages, table] = told(&viewer.events);
    let [live_messages, live_table] = told(&net.players[0].events);
    assert_eq!(messages, live_messages);
    // Two values of a key between two polls make one event.
    for wanted in 0..3 {
        let of_key = |it: &&&(_, _)| matches!(it.0, ClientEvent::Table { key, .. } if key == wanted);
        let mut rest = live_table.iter().filter(of_key);
        assert!(table.iter().filter(of_key).all(|event| rest.any(|live| live == event)));
    }
    assert!(2 * table.len() > live_table.len());
    assert_eq!((viewer.ending().unwrap(), messages.len() > 100), (String::new(), true));
    assert_seeks_give(&mut viewer, &scenes);

    let mut config = ClientConfig::default();
    config.recording = Some(file.0.clone());
    let mut stepper = Client::new(&config).unwrap();
    std::iter::from_fn(|| stepper.step().unwrap()).collect()
}

#[test]
fn a_view_recorded_from_before_connecting_plays_back_bit_for_bit() {
    let arrivals = assert_view_plays_back(Start::Unconnected, 24, 0, false);
    assert!(arrivals.windows(2).any(|it| it[1].tick != 0 && it[1].tick < it[0].tick), "none was reordered");
}

#[test]
fn a_view_recorded_from_loading_plays_back_with_manual_ready() {
    assert_view_plays_back(Start::Loading, 24, 0, true);
}

#[test]
fn a_view_recorded_from_mid_match_plays_back_with_ticks_in_parts() {
    let arrivals = assert_view_plays_back(Start::Playing, 160, 0, false);
    assert!(arrivals.windows(2).any(|it| it[0].tick != 0 && it[0].tick == it[1].tick));
}

#[test]
fn a_view_with_deferrals_plays_back() {
    assert!(assert_view_plays_back(Start::Playing, 80, 4000, false).iter().any(|arrival| arrival.deferred));
}

#[test]
fn a_world_plays_back_as_it_was_set() {
    for lead in [0, 70] {
        let file = Scratch::new();
        let mut net = Net::duel(link(20, 0.0)).0;
        let mut tables = vec![Default::default()];
        for tick in 0..400 {
            (tick == lead).then(|| net.server.start_recording(&file.0).unwrap());
            (tick % 150 == 0).then(|| next_level(&mut net));
            stir(&mut net, 80);
            net.tick();
            tables.push([0, 1, 2].map(|key| net.server.table(key).to_vec()));
        }
        net.server.stop_recording().unwrap();
        assert!(keyframes(&file.bytes()).len() > 2);
        let mut viewer = Viewer::open(&file).unwrap();
        let scenes = viewer.play_all();
        assert!(scenes.len() > 600 && viewer.status().whole_world);
        for scene in scenes.iter().filter(|scene| scene.moment % 1024 == 0) {
            let tick = scene.moment / 1024;
            let set = (0..80).filter_map(|slot| truth(tick, slot).map(|(kind, body)| (slot, kind, body)));
            let read = scene.entities.iter().map(|it| (it.0, it.2.type_index, <Body as Plain>::from(&it.1)));
            assert_eq!(read.collect::<Vec<_>>(), set.collect::<Vec<_>>(), "tick {tick}");
            assert_eq!(scene.table, tables[tick as usize], "tick {tick}");
        }
        let sent: Vec<_> = (lead + 1..=400u64).filter(|tick| tick % 3 == 0).map(u64::to_le_bytes).collect();
        assert_eq!(told(&viewer.events)[0].iter().map(|(_, data)| &data[..]).collect::<Vec<_>>(), sent);
        assert_seeks_give(&mut viewer, &scenes);

        // A message that is timed for just after a seek's target still comes.
        viewer.seek_to(400 * 1024);
        viewer.seek_to(200 * 1024 + 512);
        viewer.events.clear();
        viewer.play_to(201 * 1024);
        assert_eq!(told(&viewer.events)[0].len(), 1);
    }
}

#[test]
fn playback_waits_for_a_manual_ready() {
    let [_, world] = record_both(4, 40);
    let mut config = ClientConfig::default();
    config.recording = Some(world.0.clone());
    config.manual_ready = true;
    let mut client = Client::new(&config).unwrap();
    let position_at = |client: &mut Client, now| {
        client.set_clock(now).unwrap();
        while client.poll().unwrap().is_some() {}
        client.playback().unwrap().position
    };
    assert_eq!([0, SECOND].map(|now| position_at(&mut client, now)), [0, 0]);
    assert!(client.ready(&[]).unwrap());
    assert_eq!(position_at(&mut client, SECOND + TICK), TICK);
}

#[test]
fn profiles_agree_with_threads_and_deferrals() {
    let mut net = Net::new(|config| config.threads = 3);
    net.server.set_profiling(true);
    for index in 0..12 {
        net.add(link(0, 0.0), |config| config.rate = 3000 * (index % 3));
        net.players[index as usize].client.set_profiling(true);
    }
    let file = Scratch::new();
    net.players[1].client.start_recording(&file.0).unwrap();
    for _ in 0..150 {
        stir(&mut net, 160);
        net.tick();
    }
    let mut sums = vec![(0, 0); net.server.costs().len()];
    for player in &net.players {
        for (sum, cost) in sums.iter_mut().zip(player.client.costs()) {
            *sum = (sum.0 + cost.bits, sum.1 + cost.count);
        }
    }
    assert_eq!(net.server.costs().iter().map(|cost| (cost.bits, cost.count)).collect::<Vec<_>>(), sums);

    let mut config = ClientConfig::default();
    config.recording = Some(file.0.clone());
    let mut player = Client::new(&config).unwrap();
    player.set_profiling(true);
    assert!(std::iter::from_fn(|| player.step().unwrap()).filter(|arrival| arrival.deferred).count() > 50);
    assert_eq!(player.costs(), net.players[1].client.costs());
}
