//! Recordings that are cut, damaged, foreign or still growing; and the files of format version 1.

use crate::game::*;
use crate::net::*;
use crate::recorded::*;
use snapwire::*;

fn refusal(bytes: &[u8]) -> String {
    let error = Viewer::open(&Scratch::holding(bytes)).err().unwrap();
    assert_eq!(error.kind(), ErrorKind::Format);
    error.message().into()
}

#[test]
fn a_file_cut_at_any_byte_plays_its_whole_ticks_and_says_so() {
    for (file, is_world) in record_both(2, 40).iter().zip([false, true]) {
        let bytes = file.bytes();
        let mut whole = Viewer::open(file).unwrap();
        let chunks = chunks(&bytes);
        let mut last = 0;
        let playable = chunks.iter().find(|(kind, _)| *kind == 3).unwrap().1.end;
        for length in 1..bytes.len() {
            if length < playable {
                assert!(refusal(&bytes[..length]).contains("cut short"), "{length}");
                continue;
            }
            let mut viewer = Viewer::open(&Scratch::holding(&bytes[..length])).unwrap();
            assert!(viewer.status().fault.unwrap().message().contains("cut short"), "{length}");
            viewer.client.seek(Micros::MAX).unwrap();
            let scene = viewer.play_to(viewer.last_tick() * 1024);
            assert!(viewer.ending().unwrap().contains("cut short") && viewer.last_tick() >= last);
            last = viewer.last_tick();
            let ticks = chunks.iter().filter(|(kind, bytes)| *kind == 4 && bytes.end <= length).count();
            if let Some(scene) = scene.filter(|_| is_world) {
                assert_eq!(last, ticks as u64);
                assert_eq!(scene.entities, whole.seek_to(last * 1024).unwrap().entities);
            }
        }
        assert_eq!(last, whole.last_tick());
    }
}

#[test]
fn after_damage_play_goes_on_from_a_later_keyframe() {
    for file in record_both(40, 700) {
        let bytes = file.bytes();
        let whole = Viewer::open(&file).unwrap().play_all();
        let chunks = chunks(&bytes);
        let keyframes = keyframes(&bytes);
        assert!(keyframes.len() > 2);
        let second = chunks.iter().position(|(_, bytes)| bytes.start == keyframes[1]).unwrap();
        // A datagram, the settings, the marker and the keyframe; each in its length and its checksum.
        for (_, chunk) in [&chunks[second / 2]].into_iter().chain(&chunks[second - 3..=second]) {
            for at in [chunk.start + 1, chunk.end - 1] {
                let mut damaged = bytes.clone();
                damaged[at] ^= 0x80;
                let mut viewer = Viewer::open(&Scratch::holding(&damaged)).unwrap();
                let scenes = viewer.play_all();
                assert!(viewer.ending().unwrap().contains(&format!("damaged at byte {}", chunk.start)));
                scenes[10].assert_is(&whole[10]);
                scenes.last().unwrap().assert_is(whole.last().unwrap());
            }
        }
    }
}

#[test]
fn empty_foreign_and_newer_files_are_refused_with_the_reason() {
    assert!(refusal(b"").contains("empty"));
    assert!(refusal(b"SNWMODEL\x01\0\0\0").contains("not a snapwire recording"));
    assert!(refusal(b"SNWRECRD\x03\0\0\0").contains("version 3, which is newer"));
    assert_eq!(Viewer::open(&Scratch::new()).err().unwrap().kind(), ErrorKind::System);
    let file = Scratch::new();
    let mut client = Client::new(&ClientConfig::default()).unwrap();
    client.start_recording(&file.0).and_then(|()| client.stop_recording()).unwrap();
    assert!(refusal(&file.bytes()).contains("never connected"));
}

#[test]
fn a_file_that_is_still_being_written_plays_up_to_the_present() {
    let files = [Scratch::new(), Scratch::new()];
    let mut net = Net::duel(link(0, 0.0)).0;
    net.server.start_recording(&files[0].0).and(net.players[0].client.start_recording(&files[1].0)).unwrap();
    for _ in 0..5 {
        for _ in 0..50 {
            stir(&mut net, 30);
            net.tick();
        }
        for file in &files {
            let mut viewer = Viewer::open(file).unwrap();
            let tick = net.server.tick();
            assert_eq!((viewer.last_tick(), viewer.status().fault.is_some()), (tick, true));
            let scene = viewer.seek_to((tick - 20) * 1024).unwrap();
            assert_eq!(<Body as Plain>::from(&scene.entities[0].1).value, (tick as u32 - 20) % 4 * 1000);
        }
    }
}

#[test]
fn a_cut_just_after_a_keyframe_loses_no_tick() {
    let file = Scratch::new();
    let mut net = Net::duel(link(20, 0.0)).0;
    net.players[0].client.start_recording(&file.0).unwrap();
    net.play(8 * SECOND, |net| stir(net, 40), |_, _| ());
    let bytes = file.bytes();
    let (_, keyframe) = chunks(&bytes).into_iter().rfind(|(kind, _)| *kind == 3).unwrap();
    let [before, after] = [keyframe.start, keyframe.end]
        .map(|length| Viewer::open(&Scratch::holding(&bytes[..length])).unwrap().last_tick());
    assert!(before > 20 && after == before, "{before}, then {after}");
}

/// Counts and a checksum of the states, table, levels and messages, leaving out blends, which may improve.
fn summary(file: &[u8]) -> (usize, usize, u32) {
    assert!(keyframes(file).len() > 1);
    let file = Scratch::holding(file);
    let mut viewer = Viewer::open(&file).unwrap();
    let mut held = Vec::new();
    let mut states = 0;
    let ticks = viewer.status().first_tick + 1..=viewer.last_tick();
    for tick in ticks.clone().chain(ticks.rev().step_by(25)) {
        let Some(scene) = viewer.seek_to(tick * 1024) else { continue };
        held.extend(scene.table.concat().into_iter().chain(scene.level.bytes()));
        let entities = viewer.client.entities().unwrap();
        entities.for_each_latest(|slot| {
            let mut body = Body::default();
            let info = entities.latest(slot, Some(body.bytes_mut())).unwrap();
            let numbers =
                [slot.into(), info.type_index as u64, info.tick, info.time as u64, info.teleports.into()];
            held.extend(numbers.into_iter().flat_map(u64::to_le_bytes).chain(body.bytes().iter().copied()));
            states += 1;
        });
    }
    assert_eq!(viewer.status().fault, None);
    let messages = viewer.events.iter().filter(|(event, _)| matches!(event, ClientEvent::Message { .. }));
    held.extend(messages.clone().flat_map(|(_, data)| data));
    (states, messages.count(), crc32fast::hash(&held))
}

// Every release must open these files: never write them again, nor change the figures.
#[test]
fn recordings_of_version_1_hold_what_they_always_did() {
    let files = [&include_bytes!("../fixtures/view-1.snw")[..], include_bytes!("../fixtures/world-1.snw")];
    assert_eq!(files.map(summary), [(2983, 96, 2083802407), (4563, 103, 728797089)]);
}

/// Its datagrams would go under the header of the present version, and could not be read.
#[test]
fn a_recording_of_version_1_is_not_recorded_again() {
    for bytes in [&include_bytes!("../fixtures/view-1.snw")[..], include_bytes!("../fixtures/world-1.snw")] {
        let file = Scratch::holding(bytes);
        let copy = Scratch::new();
        let mut viewer = Viewer::open(&file).unwrap();
        let error = viewer.client.start_recording(&copy.0).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::State);
        assert!(error.message().contains("being played"));
        viewer.play_all();
        assert_eq!(viewer.ending().unwrap(), "");
        assert!(!copy.0.exists());
    }
}

#[test]
fn a_model_and_a_key_of_version_1_load() {
    let file = include_bytes!("../fixtures/model-1.bin");
    assert_eq!(crc32fast::hash(&file[..file.len() - 4]), 3386227363);
    let [(plain, _), (taught, saved)] = [None, Some(file.to_vec())].map(|model| {
        let mut net = Net::new(|config| (config.model, config.learns) = (model, false));
        net.join(link(0, 0.0));
        for _ in 0..60 {
            stir(&mut net, 30);
            net.tick();
        }
        (net.players[0].client.stats().snapshot_bytes, net.server.save_model())
    });
    assert!(taught < plain, "{taught} bytes against {plain}");
    // A later format would save it differently.
    assert!(saved[..12] != file[..12] || saved == file);

    // Alice's key in RFC 7748.
    let key = ServerKey::parse(include_bytes!("../fixtures/key-1.txt")).unwrap();
    let public: String = key.public().iter().map(|byte| format!("{byte:02x}")).collect();
    assert_eq!(public, "8520f0098930a754748b7ddcb43ef75a0dbf3a0d26381af4eba4a98eaa9b4e6a");
}
