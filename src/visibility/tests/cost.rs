//! Bounds on the steps that calls take.

use crate::visibility::{Map, Place, Position, Scene, View, Viewer, Viewpoint, VisibilityQuery, work};

const SIDE: u32 = 200;
const COUNT: u32 = SIDE * SIDE;

fn lattice_point(entity: u32) -> Position {
    [(entity % SIDE) as f32, (entity / SIDE) as f32, 0.0]
}

/// A square of entities, one unit apart.
fn lattice() -> Scene {
    let mut scene = Scene::default();
    for entity in 0..COUNT {
        scene.add(entity);
        scene.set_position(entity, Some(lattice_point(entity)));
    }
    scene
}

fn viewer_at(scene: &Scene, viewpoint: Viewpoint<'_>) -> Viewer {
    let mut viewer = Viewer::default();
    scene.set_viewpoints(&mut viewer, &[viewpoint]).unwrap();
    viewer
}

fn viewer_within(scene: &Scene, radius: f32) -> Viewer {
    viewer_at(scene, Viewpoint { position: Some([100.0, 100.0, 0.0]), radius, ..Viewpoint::default() })
}

/// The steps of one snapshot's query, and how many entities it finds.
fn snapshot(scene: &Scene, viewer: &mut Viewer) -> (usize, usize) {
    let mut query = VisibilityQuery::default();
    let steps = work::of(|| {
        scene.query(viewer, 0, &mut query);
        scene.remember(viewer, &query);
    });
    (steps, query.visible_words.iter().map(|bits| bits.seen.count_ones() as usize).sum())
}

fn assert_cost_follows_the_view(scene: &Scene) {
    for radius in [1e6, 0.5, 30.0, 3.0, 1e12, 10.0] {
        let (steps, seen) = snapshot(scene, &mut viewer_within(scene, radius));
        assert!(steps < 100 + 2 * seen, "{steps} steps for {seen} entities within {radius}");
    }
}

#[test]
fn a_view_costs_what_it_holds_whatever_the_other_radii() {
    assert_cost_follows_the_view(&lattice());
}

#[test]
fn strays_piles_and_former_places_cost_other_views_nothing() {
    let mut scene = lattice();
    let shapes: [fn(u32) -> Position; 4] = [
        |entity| [1e30, -1e9, entity as f32 * 1e6],
        |_| [-500.0; 3],
        |entity| [lattice_point(entity)[0], -1e3, 0.0],
        lattice_point,
    ];
    for shape in shapes {
        for stride in [1000, 2, 1] {
            for entity in (0..COUNT).step_by(stride) {
                scene.set_position(entity, Some(shape(entity)));
            }
            assert_cost_follows_the_view(&scene);
        }
    }
}

#[test]
fn a_world_that_has_thinned_out_costs_what_is_left() {
    let mut scene = lattice();
    for entity in (0..COUNT).filter(|entity| entity % 397 != 0) {
        scene.remove(entity);
    }
    assert_cost_follows_the_view(&scene);
}

#[test]
fn overrides_cost_a_snapshot_their_words_and_the_removals_since_the_last() {
    let mut scene = lattice();
    let mut viewer = Viewer::default();
    for entity in (0..COUNT).rev() {
        viewer.change_override(entity, scene.occupant(entity), |entry| entry.view = View::Hidden);
    }
    for round in 1..5 {
        for entity in (round..COUNT).step_by(400) {
            scene.remove(entity);
            scene.add(entity);
        }
        let (steps, seen) = snapshot(&scene, &mut viewer);
        assert_eq!(seen, 100 * round as usize);
        assert!(steps <= 2 * (COUNT as usize / 64 + 100), "{steps}");
    }
}

#[test]
fn a_partial_query_costs_the_less_of_its_entities_and_the_whole_view() {
    let scene = lattice();
    let mut query = VisibilityQuery::default();
    let everything: Vec<u32> = (0..COUNT).collect();
    for mut viewer in [Viewer::default(), viewer_within(&scene, 5.0), viewer_within(&scene, 1e3)] {
        let (whole, _) = snapshot(&scene, &mut viewer);
        for count in [0, 1, 10, 300, COUNT as usize] {
            let steps = work::of(|| scene.query_among(&viewer, 0, &everything[..count], &mut query));
            assert!(steps <= whole.min(10 * count), "{steps} steps for {count} entities");
        }
    }
}

#[test]
fn portals_that_all_see_each_other_cost_their_number() {
    for clusters in [&[][..], &[0]] {
        let mut scene = Scene::default();
        scene.set_map(&Map { cluster_count: 1, area_count: 1, ..Map::default() }).unwrap();
        let viewpoint = Viewpoint { clusters, ..Viewpoint::default() };
        for entity in 0..5000 {
            scene.add(entity);
            let place = Place { clusters: Some(&[0]), portal: Some(viewpoint), ..Place::default() };
            scene.set_place(entity, &place).unwrap();
        }
        let (steps, seen) = snapshot(&scene, &mut viewer_at(&scene, viewpoint));
        assert!(seen == 5000 && steps < 4 * seen, "{steps}");
    }
}

#[test]
fn an_entity_leaves_a_crowded_cluster_in_one_step() {
    let mut scene = lattice();
    scene.set_map(&Map { cluster_count: 1, ..Map::default() }).unwrap();
    for entity in 0..COUNT {
        scene.set_place(entity, &Place { clusters: Some(&[0]), ..Place::default() }).unwrap();
    }
    for entity in 0..COUNT {
        assert_eq!(work::of(|| scene.remove(entity)), 1);
    }
}

#[test]
fn an_audience_costs_what_changes_in_it() {
    let mut scene = lattice();
    scene.set_audience(0, 0..1000, false);
    assert_eq!(work::of(|| scene.set_audience(0, (1..1001).rev(), false)), 2);
}

#[test]
fn a_door_costs_no_more_than_its_smaller_side() {
    let corridor: fn(u32) -> u32 = |area| area - 1;
    for other_side in [corridor, |_| 0, |area| area / 2] {
        let mut scene = Scene::default();
        scene.set_map(&Map { area_count: COUNT as usize, ..Map::default() }).unwrap();
        for open in [true, false] {
            let steps = work::of(|| {
                for area in 1..COUNT {
                    scene.set_door(area, other_side(area), open).unwrap();
                }
            });
            assert!(steps < 100 * COUNT as usize, "{steps}");
        }
    }
}
