//! Owns where each entity is ([`Scene`]) and what the engine has said of each client's view ([`Viewer`]).
//!
//! In: the map, doors, places, viewpoints, audiences and overrides. Out: which entities a client sees, and whether with
//! their private fields, as [`VisibleBits`] in a [`VisibilityQuery`].

mod clusters;
mod grid;
mod place;
mod query;
mod scene;
mod viewer;

pub use clusters::{Map, NOWHERE};
pub(crate) use grid::Position;
pub(crate) use place::{MAX_VIEWPOINTS, check_distance, check_position};
pub use place::{Place, Viewpoint};
pub(crate) use query::{VisibilityQuery, VisibleBits};
pub(crate) use scene::Scene;
pub use viewer::View;
pub(crate) use viewer::Viewer;
