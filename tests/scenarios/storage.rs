//! Fields that are not plain bytes at an offset: lists, masks, accessors and references.

use crate::game::{Dice, Plain, SECOND};
use crate::net::{Net, link, rough};
use snapwire::*;
use std::mem::offset_of;

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Item {
    id: u16,
    flags: u16,
    owner: i32,
    label: [u8; 4],
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Pack {
    x: f32,
    item_count: u32,
    items: [Item; 6],
    score_count: u16,
    scores: [u16; 5],
    flags: u32,
    /// The wire has twice this, through accessors.
    half: i32,
    target: i32,
}

impl Plain for Pack {}

fn pack() -> Pack {
    Pack { target: -1, ..Pack::default() }
}

fn pack_type() -> Type {
    let members = vec![
        Field::new("id", offset_of!(Item, id), Scalar::U16, 1),
        Field::new("worn", offset_of!(Item, flags), Scalar::Bool, 1).with(|field| field.mask = 0x100),
        Field::new("owner", offset_of!(Item, owner), Scalar::I32, 1).with(|field| field.refers = Some(-1)),
        Field::new("label", offset_of!(Item, label), Scalar::String, 4),
    ];
    let doubled = Accessors::default()
        .with_getter(|state, value| {
            value.copy_from_slice(
                &(2 * <Pack as Plain>::from(&state[..size_of::<Pack>()]).half).to_ne_bytes(),
            );
            Ok(())
        })
        .with_setter(|state, value| {
            let half = i32::from_ne_bytes(value.try_into().unwrap()) / 2;
            state[offset_of!(Pack, half)..][..4].copy_from_slice(&half.to_ne_bytes());
        });
    let fields = vec![
        Field::new("x", offset_of!(Pack, x), Scalar::F32, 1).with(|field| field.lerp = Lerp::Linear),
        Field::structs("items", offset_of!(Pack, items), size_of::<Item>(), 6, members)
            .with(|field| field.length = Some(ListLength::new(offset_of!(Pack, item_count), 4))),
        Field::new("scores", offset_of!(Pack, scores), Scalar::U16, 5)
            .with(|field| field.length = Some(ListLength::new(offset_of!(Pack, score_count), 2))),
        Field::new("lean", offset_of!(Pack, flags), Scalar::I8, 1).with(|field| field.mask = 0x3e0),
        Field::new("marks", offset_of!(Pack, flags), Scalar::U8, 1).with(|field| field.mask = 0x8000_0009),
        Field::new("doubled", 0, Scalar::I32, 1).with(|field| field.accessors = Some(doubled)),
        Field::new("target", offset_of!(Pack, target), Scalar::I32, 1).with(|field| field.refers = Some(-1)),
    ];
    Type::new("pack", size_of::<Pack>(), fields)
}

fn start(conditions: Conditions) -> (Net, ClientId) {
    let mut net = Net::new(|config| config.types = vec![pack_type()]);
    let id = net.join_with(conditions, |config| config.types = vec![pack_type()]);
    (net, id)
}

fn latest(net: &Net, entity: u32) -> Pack {
    let mut read = Pack::default();
    net.players[0].client.entities().unwrap().latest(entity, Some(read.bytes_mut())).unwrap();
    read
}

/// A struct with noise in all that is not registered, and the same without.
fn random_pack(dice: &mut Dice) -> [Pack; 2] {
    let mut noisy: Pack = Plain::from(&dice.bytes(size_of::<Pack>()));
    noisy.x = dice.below(100) as f32;
    noisy.item_count = dice.below(7);
    noisy.score_count = dice.below(6) as u16;
    noisy.half /= 2;
    noisy.target = dice.below(2) as i32 - 1;
    let mut clean =
        Pack { flags: noisy.flags & 0x8000_03e9, items: Default::default(), scores: [0; 5], ..noisy };
    let scores = usize::from(noisy.score_count);
    clean.scores[..scores].copy_from_slice(&noisy.scores[..scores]);
    for (item, kept) in noisy.items.iter_mut().zip(&mut clean.items).take(noisy.item_count as usize) {
        item.owner = dice.below(2) as i32 - 1;
        item.label[1] = 0;
        *kept = Item { flags: item.flags & 0x100, label: [item.label[0], 0, 0, 0], ..*item };
    }
    [noisy, clean]
}

#[test]
fn every_kind_of_storage_arrives_exactly_and_touches_nothing_else() {
    let (mut net, _) = start(rough(0.2));
    let mut dice = Dice(1);
    let mut sent = vec![pack()];
    let mut codec = Codec::new(&pack_type()).unwrap();
    let mut checked = 0;
    for _ in 0..300 {
        let [noisy, clean] = random_pack(&mut dice);
        net.server.set(0, 0, noisy.bytes()).unwrap();
        sent.push(clean);
        net.tick();
        let mut read = Pack::default();
        let bytes = codec.encode(None, noisy.bytes(), 0).unwrap().to_vec();
        codec.decode(None, &bytes, 0, read.bytes_mut()).unwrap();
        assert_eq!(read, clean);
        read = Pack::default();
        net.server.rewind(0, net.game_time, Some(read.bytes_mut())).unwrap();
        assert_eq!(read, clean);
        read = Pack { flags: !0x8000_03e9, ..Pack::default() };
        if let Ok(info) = net.players[0].client.read(0, Some(read.bytes_mut())) {
            let expected = sent[info.tick as usize];
            assert_eq!(read, Pack { flags: expected.flags | !0x8000_03e9, ..expected });
            checked += 1;
        }
    }
    assert!(checked > 280);
}

#[test]
fn a_client_with_no_types_sees_the_members_as_fields() {
    let mut net = Net::new(|config| config.types = vec![pack_type()]);
    net.join_with(link(20, 0.0), |config| config.types.clear());
    let (types, _) = net.players[0].client.types().unwrap();
    let field =
        |name: &str| types[0].fields.iter().find(|field| field.name == name).map(|it| (it.count, it.bits));
    assert_eq!(field("items.length"), Some((1, 3)));
    assert_eq!(field("items.id"), Some((6, 0)));
    assert_eq!(field("lean"), Some((1, 5)));
}

#[test]
fn a_list_that_is_too_long_is_refused_and_never_overruns_a_client() {
    let (mut net, _) = start(link(20, 0.0));
    let error = net.server.set(0, 0, Pack { item_count: 7, ..pack() }.bytes()).unwrap_err();
    assert!(error.message().contains("'items'") && error.message().contains('7'), "{error}");

    let fields =
        vec![Field::new("scores.length", 0, Scalar::U32, 1), Field::new("scores", 4, Scalar::U16, 5)];
    let mut net = Net::new(|config| config.types = vec![Type::new("pack", 16, fields)]);
    net.join_with(link(20, 0.0), |config| config.types = vec![pack_type()]);
    net.server.set(0, 0, &[0xff; 16]).unwrap();
    net.ticks(3);
    assert_eq!(latest(&net, 0).score_count, 5);
}

#[test]
fn a_reference_is_none_while_its_entity_is_unseen_and_after_its_number_is_reused() {
    let (mut net, id) = start(link(20, 0.0));
    let target_after = |net: &mut Net, target: i32| {
        for _ in 0..4 {
            let x = net.next_seconds();
            net.server.set(0, 0, Pack { target, x, ..pack() }.bytes()).unwrap();
            net.tick();
        }
        net.players[0].client.frame().unwrap();
        let mut drawn = Pack::default();
        net.players[0].client.read(0, Some(drawn.bytes_mut())).unwrap();
        assert_eq!(drawn.target, latest(net, 0).target);
        drawn.target
    };
    assert_eq!(target_after(&mut net, 9), -1);
    net.server.set(9, 0, pack().bytes()).unwrap();
    assert_eq!(target_after(&mut net, 9), 9);
    net.server.set_view(9, id, View::Hidden).unwrap();
    assert_eq!(target_after(&mut net, 9), -1);
    net.server.set_view(9, id, View::Rules).unwrap();
    assert_eq!(target_after(&mut net, 9), 9);
    net.server.remove(9).unwrap();
    net.server.set(9, 0, pack().bytes()).unwrap();
    assert_eq!(target_after(&mut net, 9), -1);
    assert_eq!(target_after(&mut net, -3), -3);
    assert_eq!(target_after(&mut net, 9), 9);
    net.server.remove(9).unwrap();
    assert_eq!(target_after(&mut net, 9), -1);

    // Both are born in one tick, and the one that refers is set first.
    net.server.set(1, 0, Pack { target: 9, ..pack() }.bytes()).unwrap();
    net.server.set(9, 0, pack().bytes()).unwrap();
    net.server.send_effect(Recipients::All, 0, Pack { target: 9, ..pack() }.bytes()).unwrap();
    assert_eq!(target_after(&mut net, 9), -1);
    assert_eq!(latest(&net, 1).target, 9);
    net.ticks(1);
    let effect = net.players[0].events.iter().find(|(event, _)| matches!(event, ClientEvent::Effect { .. }));
    assert_eq!(<Pack as Plain>::from(&effect.unwrap().1).target, 9);
}

#[test]
fn a_list_is_predicted_and_what_a_step_lacks_follows_the_server() {
    let (mut net, id) = start(link(200, 0.0));
    net.players[0].client.set_predict(Some(Box::new(|step| {
        let mut state = <Pack as Plain>::from(step.subjects[0].state());
        assert_eq!((state.half, state.target), (0, 0));
        state.scores[usize::from(state.score_count)] = 77;
        state.score_count += 1;
        step.subjects[0].state().copy_from_slice(state.bytes());
        Ok(())
    })));
    net.server.set(0, 0, Pack { half: 21, target: 0, ..pack() }.bytes()).unwrap();
    net.server.set_controller(0, Some(id)).unwrap();
    net.play(SECOND, |_| (), |_, _| ());
    net.players[0].client.command(&[0; 12], None).unwrap();
    let mut drawn = Pack::default();
    assert!(net.players[0].client.read(0, Some(drawn.bytes_mut())).unwrap().predicted);
    assert_eq!((drawn.score_count, drawn.scores[0], drawn.half, drawn.target), (1, 77, 21, 0));
}

#[test]
fn a_bad_declaration_names_its_field_and_its_fault() {
    type Change = fn(&mut [Field]);
    let cases: [(&str, Change); 9] = [
        ("overlaps", |fields| fields[4].mask = 0x20),
        ("more bits", |fields| fields[4].mask = 0x7fc_0000),
        ("out of bounds", |fields| fields[1].count = 60),
        ("out of bounds", |fields| fields[1].members[0].offset = 11),
        ("out of bounds", |fields| fields[2].length = Some(ListLength::new(usize::MAX, 4))),
        ("1, 2, 4 or 8", |fields| fields[2].length = Some(ListLength::new(offset_of!(Pack, half), 3))),
        ("do not blend", |fields| fields[2].lerp = Lerp::Linear),
        ("holds no list", |fields| fields[1].members[0].length = Some(ListLength::new(2, 1))),
        ("a reference is", |fields| fields[0].refers = Some(0)),
    ];
    for (fault, change) in cases {
        let mut declared = pack_type();
        change(&mut declared.fields);
        let error = Codec::new(&declared).err().unwrap();
        assert!(error.message().contains(fault) && error.message().contains("field '"), "{fault}: {error}");
    }
}
