//! Owns where each entity is ([`Scene`]) and what the engine has said of each client's view ([`Viewer`]).
//!
//! In: the map, doors, places, viewpoints, audiences and overrides. Out: which entities a client sees, and whether with
//! their private fields, as [`VisibleBits`] in a [`VisibilityQuery`].

mod areas;
mod audiences;
mod clusters;
mod collector;
mod members;
mod occupants;
mod overrides;
mod place;
mod query;
mod scene;
mod sight;
mod space;
#[cfg(test)]
mod tests;
mod viewer;
mod visible_words;
mod work;

pub use clusters::{Map, NOWHERE};
pub use overrides::View;
pub(crate) use place::{MAX_VIEWPOINTS, check_distance, check_position};
pub use place::{Place, Viewpoint};
pub(crate) use query::VisibilityQuery;
pub(crate) use scene::Scene;
pub(crate) use space::Position;
pub(crate) use viewer::Viewer;
pub(crate) use visible_words::VisibleBits;
