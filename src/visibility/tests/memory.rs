//! Memory follows the live entities, and steady play allocates nothing.
#![allow(unsafe_code)]

use crate::entity_set::EntitySet;
use crate::visibility::{Map, Place, Scene, View, Viewer, Viewpoint, VisibilityQuery};
use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

thread_local! {
    static CALLS: Cell<u64> = const { Cell::new(0) };
    static LIVE_BYTES: Cell<isize> = const { Cell::new(0) };
}

struct Counting;

// SAFETY: it only counts, and passes every call on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        CALLS.set(CALLS.get() + 1);
        LIVE_BYTES.set(LIVE_BYTES.get() + layout.size() as isize);
        // SAFETY: the caller promises a layout that is not empty.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        LIVE_BYTES.set(LIVE_BYTES.get() - layout.size() as isize);
        // SAFETY: the pointer came from `alloc` with this layout, and so from the system's allocator.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

const NUMBERS: u32 = 1 << 22;
const LIVE: u32 = 300;
const CLUSTERS: u32 = 256;

/// A world that uses every rule, in which each entity has a new number and a new place, and names a new client.
#[derive(Default)]
struct Procession {
    scene: Scene,
    viewer: Viewer,
    query: VisibilityQuery,
    stride: u32,
    spawned: u32,
}

impl Procession {
    fn new(stride: u32) -> Self {
        let mut procession = Self { stride, ..Self::default() };
        procession
            .scene
            .set_map(&Map { cluster_count: CLUSTERS as usize, area_count: 2, ..Map::default() })
            .unwrap();
        procession
    }

    fn number(&self, serial: u32) -> u32 {
        serial.wrapping_mul(self.stride) % NUMBERS
    }

    fn tick(&mut self) {
        let position = Some([self.spawned as f32, 0.0, 0.0]);
        let viewpoint = Viewpoint { position, radius: 200.0, hysteresis: 20.0, ..Viewpoint::default() };
        for serial in self.spawned..self.spawned + 20 {
            let entity = self.number(serial);
            self.scene.remove(self.number(serial.wrapping_sub(LIVE)));
            self.scene.add(entity);
            let place = Place {
                position: Some([serial as f32, (serial % 7) as f32, 0.0]),
                clusters: Some(&[serial / 40 % CLUSTERS]),
                areas: &[0],
                everywhere: serial % 10 == 1,
                portal: (serial % 100 == 0).then_some(viewpoint),
                portal_range: 0.0,
            };
            self.scene.set_place(entity, &place).unwrap();
            self.scene.set_audience(entity, [0, u64::from(serial) + 1].into_iter(), serial % 2 == 1);
            if serial % 3 == 0 {
                self.viewer
                    .change_override(entity, self.scene.occupant(entity), |entry| entry.view = View::Private);
            }
        }
        self.spawned += 20;
        self.scene.set_door(0, 1, self.spawned.is_multiple_of(40)).unwrap();
        self.scene.set_viewpoints(&mut self.viewer, &[viewpoint]).unwrap();
        self.scene.query(&self.viewer, 0, &mut self.query);
        self.scene.remember(&mut self.viewer, &self.query);
    }
}

#[test]
fn numbers_places_and_clients_once_used_leave_nothing_behind() {
    for stride in [1, 67, 1_234_567] {
        let before = LIVE_BYTES.get();
        let mut procession = Procession::new(stride);
        for _ in 0..5000 {
            procession.tick();
        }
        // Four indices of low numbers take up to 512 KiB each, as their vectors double.
        let bytes = LIVE_BYTES.get() - before;
        assert!(bytes < 3 << 20, "{bytes} bytes with a stride of {stride}");
        for _ in 0..5000 {
            procession.tick();
        }
        let growth = LIVE_BYTES.get() - before - bytes;
        assert!(growth < bytes / 16, "{growth} more bytes with a stride of {stride}");
    }
}

#[test]
fn steady_play_allocates_nothing() {
    // These strides bring the numbers round after 4,096 and 512 entities.
    for stride in [1 << 10, 1 << 13] {
        let mut procession = Procession::new(stride);
        for _ in 0..6000 {
            procession.tick();
        }
        let before = CALLS.get();
        for _ in 0..2000 {
            procession.tick();
        }
        assert_eq!(CALLS.get() - before, 0, "with a stride of {stride}");
    }
}

#[test]
fn what_each_client_holds_is_small_whatever_the_numbers() {
    let before = LIVE_BYTES.get();
    let mut set = EntitySet::default();
    let mut viewer = Viewer::default();
    for entity in (0..NUMBERS).step_by(61) {
        set.remove(entity.wrapping_sub(61) % NUMBERS);
        set.insert(entity);
        viewer.set_list(&[entity]);
        for view in [View::Hidden, View::Rules] {
            viewer.change_override(entity, 0, |entry| entry.view = view);
        }
    }
    assert!(LIVE_BYTES.get() - before < 2048);
}

#[test]
fn a_crowd_leaves_little_in_the_clusters_that_it_passed() {
    let mut scene = Scene::default();
    scene.set_map(&Map { cluster_count: CLUSTERS as usize, ..Map::default() }).unwrap();
    let mut before = 0;
    for cluster in 0..CLUSTERS {
        let resident = cluster + 1;
        for entity in (0..NUMBERS).step_by(4096).chain([resident]) {
            scene.add(entity);
            scene.set_place(entity, &Place { clusters: Some(&[cluster]), ..Place::default() }).unwrap();
        }
        if cluster == 1 {
            before = LIVE_BYTES.get();
        }
    }
    let bytes = (LIVE_BYTES.get() - before) / CLUSTERS as isize;
    assert!(bytes < 8192, "{bytes} bytes a cluster");
}
