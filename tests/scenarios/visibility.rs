use crate::game::*;
use crate::net::*;
use snapwire::*;

/// Four clusters in a row, each seeing its neighbours, with entity `k` in cluster `k` and area `k`.
fn corridor() -> (Net, ClientId) {
    let (mut net, id) = Net::duel(link(0, 0.0));
    net.server
        .set_map(&Map {
            cluster_count: 4,
            area_count: 4,
            rows: &[0b0011, 0b0111, 0b1110, 0b1100],
            row_bytes: 1,
        })
        .unwrap();
    for slot in 0..4 {
        net.set(slot, Body::default());
        net.server
            .set_place(slot, &Place { clusters: Some(&[slot]), areas: &[slot], ..Place::default() })
            .unwrap();
        (slot > 0).then(|| net.server.set_door(slot, slot - 1, true).unwrap());
    }
    (net, id)
}

fn from(clusters: &[u32]) -> Viewpoint<'_> {
    Viewpoint { clusters, area: clusters[0], position: Some([0.0; 3]), ..Viewpoint::default() }
}

/// What the first client holds after a tick, which must be what the server foretold.
fn seen(net: &mut Net, id: ClientId) -> Vec<u32> {
    let foretold: Vec<_> = net.server.visible(id).unwrap().collect();
    net.tick();
    assert_eq!(net.players[0].slots(), foretold);
    foretold
}

#[test]
fn clusters_and_doors_decide_what_is_sent() {
    let (mut net, id) = corridor();
    assert_eq!(seen(&mut net, id), [0, 1, 2, 3], "no viewpoint, no test");
    for (clusters, expected) in
        [(&[0][..], &[0, 1][..]), (&[0, 1], &[0, 1, 2]), (&[NOWHERE], &[]), (&[1], &[0, 1, 2])]
    {
        net.server.set_viewpoints(id, &[from(clusters)]).unwrap();
        assert_eq!(seen(&mut net, id), expected);
    }
    net.server.set_door(1, 2, false).unwrap();
    assert_eq!(seen(&mut net, id), [0, 1]);
    net.server.set_door(0, 3, true).unwrap();
    assert_eq!(seen(&mut net, id), [0, 1, 2], "by way of three doors");
    net.server.set_door(0, 3, false).unwrap();
    net.server.set_place(3, &Place { clusters: Some(&[3, 2]), areas: &[2, 1], ..Place::default() }).unwrap();
    assert_eq!(seen(&mut net, id), [0, 1, 3], "a door itself stands in both areas");
    let refused = net.server.set_place(3, &Place { clusters: Some(&[4]), ..Place::default() }).unwrap_err();
    assert_eq!(refused.message(), "entity 3: there is no cluster 4; the map has 4");
}

#[test]
fn portals_add_a_viewpoint_within_their_range_and_cycles_end() {
    let (mut net, id) = corridor();
    net.server.set_viewpoints(id, &[from(&[0])]).unwrap();
    let mut portal = |slot: u32, to: u32, portal_range| {
        let to = [to];
        let place = Place {
            position: Some([100.0, 0.0, 0.0]),
            clusters: Some(&[slot]),
            portal: Some(from(&to)),
            portal_range,
            ..Place::default()
        };
        net.server.set_place(slot, &place).unwrap();
        seen(&mut net, id)
    };
    assert_eq!(portal(0, 1, 99.0), [0, 1]);
    assert_eq!(portal(0, 1, 100.0), [0, 1, 2]);
    assert_eq!(portal(2, 3, 0.0), [0, 1, 2, 3]);
    assert_eq!(portal(3, 0, 0.0), [0, 1, 2, 3]);
    net.server.set_view(0, id, View::Hidden).unwrap();
    assert_eq!(seen(&mut net, id), [1], "a hidden portal shows nothing");
}

#[test]
fn audiences_lists_and_views_compose_with_the_spatial_rules() {
    let (mut net, id) = corridor();
    let other = net.join(link(0, 0.0));
    net.server.set_viewpoints(id, &[from(&[1])]).unwrap();
    net.server.set_place(3, &Place { clusters: Some(&[]), everywhere: true, ..Place::default() }).unwrap();
    net.server.set_audience(0, Audience::Only(&[other])).unwrap();
    net.server.set_audience(1, Audience::Except(&[other])).unwrap();
    assert_eq!((seen(&mut net, id), net.players[1].slots()), (vec![1, 2, 3], vec![0, 2, 3]));
    net.server.set_visible(id, &[0, 2]).unwrap();
    assert_eq!(seen(&mut net, id), [2, 3]);
    net.server.set_audience(3, Audience::Only(&[])).unwrap();
    net.server.set_view(0, id, View::Public).unwrap();
    assert_eq!(seen(&mut net, id), [0, 2]);
    net.server.remove(0).unwrap();
    net.set(0, Body::default());
    assert_eq!(
        net.server.visible(other).unwrap().collect::<Vec<_>>(),
        [0, 2],
        "a new entity starts with no rules"
    );
}

#[test]
fn radius_views_agree_with_plain_distances_and_keep_their_hysteresis() {
    let (mut net, id) = Net::duel(link(0, 0.0));
    let mut dice = Dice(9);
    let mut point = || [0; 3].map(|_| dice.below(2001) as f32 - 1000.0);
    let (mut positions, mut expected) = (vec![[0.0; 3]; 600], Vec::new());
    (0..600).for_each(|slot| net.set(slot, Body::default()));
    for round in 0..60 {
        positions.iter_mut().step_by(1 + round % 5).for_each(|position| *position = point());
        net.server.set_positions(Slots::Range(0, 600), |index| positions[index]).unwrap();
        let eyes = [point(), point()].map(|position| Viewpoint {
            position: Some(position),
            radius: 100.0 + 15.0 * round as f32,
            hysteresis: 200.0,
            ..Viewpoint::default()
        });
        net.server.set_viewpoints(id, &eyes).unwrap();
        let within = |slot: &u32, eye: &Viewpoint<'_>| {
            let squared: f32 = (0..3)
                .map(|axis| (positions[*slot as usize][axis] - eye.position.unwrap()[axis]).powi(2))
                .sum();
            squared <= (eye.radius + if expected.contains(slot) { eye.hysteresis } else { 0.0 }).powi(2)
        };
        expected = (0..600).filter(|slot| eyes.iter().any(|eye| within(slot, eye))).collect();
        assert_eq!(seen(&mut net, id), expected);
    }
    assert!((100..600).contains(&expected.len()));
}

#[test]
fn positional_messages_thin_out_with_distance() {
    let (mut net, id) = Net::duel(link(0, 0.0));
    net.server.set_viewpoints(id, &[Viewpoint { position: Some([0.0; 3]), ..Viewpoint::default() }]).unwrap();
    for (distance, arriving) in [(50.0, 200..=200), (75.0, 80..=120), (101.0, 0..=0)] {
        net.players[0].events.clear();
        (0..200).for_each(|_| {
            net.server
                .send(Recipients::Near([distance, 0.0, 0.0], 100.0), Delivery::Repeated, b"step")
                .unwrap()
        });
        net.ticks(5);
        assert!(arriving.contains(&net.players[0].messages().len()), "at {distance}");
    }
}

#[cfg(feature = "classic")]
mod bsp {
    use crate::two_rooms::two_rooms;
    use snapwire::NOWHERE;
    use snapwire::classic::{Bsp, Touched};

    #[test]
    fn a_map_gives_its_table_and_the_places_of_points_and_boxes() {
        let bsp = Bsp::parse(&two_rooms()).unwrap();
        let mut touched = Touched::default();
        assert_eq!((bsp.map().cluster_count, bsp.map().area_count, bsp.map().rows), (2, 2, &[3, 2][..]));
        assert_eq!([-1.0, 0.0, 200.0].map(|x| bsp.locate([x, 0.0, 0.0])), [[0, 0], [1, 1], [NOWHERE; 2]]);
        for (min, max, expected) in
            [(-9.0, 0.0, &[0][..]), (-9.0, 900.0, &[0, 1]), (0.0, 9.0, &[1]), (60.0, 70.0, &[])]
        {
            bsp.touch([min; 3], [max; 3], &mut touched);
            assert_eq!((&touched.clusters[..], &touched.areas[..]), (expected, expected));
        }
    }

    #[test]
    fn a_damaged_map_gets_an_error_that_names_the_lump() {
        let whole = two_rooms();
        assert!((0..whole.len()).all(|length| Bsp::parse(&whole[..length]).is_err()));
        for (at, value, cause) in [
            (0, 0, "IBSP"),
            (4, 45, "version 45"),
            (28, 17, "planes"),
            (176, 9, "nodes"),
            (180, 0, "nodes"),
            (251, 1, "leaves"),
            (392, 1, "vis"),
        ] {
            let mut damaged = whole.clone();
            damaged[at] = value;
            let error = Bsp::parse(&damaged).err().unwrap();
            assert!(error.message().contains(cause), "{error}");
        }
    }
}
