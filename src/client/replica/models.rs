//! The coding models that the server has sent.

use crate::delta::Model;
use crate::error::{Parsed, require};
use crate::protocol::Protocol;

#[derive(Clone)]
pub struct InstalledModel {
    /// The server's number for it; 0 is the built-in model.
    pub id: u32,
    pub model: Model,
}

pub struct InstalledModels {
    builtin: Model,
    newest: InstalledModel,
    /// The server codes with this one until it hears that the newest is installed.
    previous: InstalledModel,
}

impl InstalledModels {
    pub fn new(builtin: Model) -> Self {
        let first = InstalledModel { id: 0, model: builtin.clone() };
        Self { builtin, newest: first.clone(), previous: first }
    }

    /// Goes back to the built-in model.
    pub fn reset(&mut self) {
        self.newest = InstalledModel { id: 0, model: self.builtin.clone() };
        self.previous = self.newest.clone();
    }

    #[inline]
    pub fn newest(&self) -> &InstalledModel {
        &self.newest
    }

    #[inline]
    pub fn find(&self, id: u32) -> Option<&Model> {
        [&self.newest, &self.previous].into_iter().find(|it| it.id == id).map(|it| &it.model)
    }

    /// `patch` applies to the built-in model if `whole`, and otherwise to the newest.
    pub fn install(&mut self, protocol: &Protocol, id: u32, whole: bool, patch: &[u8]) -> Parsed<()> {
        require(id > self.newest.id)?;
        let base = if whole { &self.builtin } else { &self.newest.model };
        let model = base.patched(&protocol.codec_layouts, patch)?;
        self.previous = std::mem::replace(&mut self.newest, InstalledModel { id, model });
        Ok(())
    }

    /// Each model's number with its patch of the built-in model, oldest first.
    pub fn to_patches(&self, protocol: &Protocol) -> [(u32, Vec<u8>); 2] {
        [&self.previous, &self.newest]
            .map(|it| (it.id, it.model.to_patch(&protocol.codec_layouts, &self.builtin)))
    }
}
