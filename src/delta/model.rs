//! The coding model: for each codec layout, the contexts that its states are coded in.

use std::sync::Arc;

use super::builtin::BuiltinTables;
use super::codec_layout::CodecLayout;
use super::coding::{CodeTable, Coding};
use super::context::CodingContext;
use super::rule::Guess;
use super::step::CodingStep;
use crate::huffman::Lengths;

/// What a state is coded against; each has its own contexts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// An earlier state of the same entity.
    Itself = 0,
    /// An earlier entity with the same number and of the same kind.
    Predecessor = 1,
    Defaults = 2,
}

pub const ORIGINS: usize = 3;

impl Origin {
    pub const ALL: [Self; ORIGINS] = [Self::Itself, Self::Predecessor, Self::Defaults];
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ContextKey {
    pub origin: Origin,
    /// The low byte of a kind, or `None` for all kinds that have no context of their own.
    pub kind: Option<u8>,
}

/// The contexts of one codec layout: the shared one of each origin, then those of single kinds.
#[derive(Clone)]
pub struct LayoutModel {
    pub keys: Vec<ContextKey>,
    pub contexts: Vec<Arc<CodingContext>>,
    /// An index into `contexts` for each origin and each low byte of a kind.
    choices: [[u8; 256]; ORIGINS],
    builtin: Arc<CodingContext>,
}

impl LayoutModel {
    pub fn new(builtin: Arc<CodingContext>) -> Self {
        let keys = Origin::ALL.map(|origin| ContextKey { origin, kind: None }).into();
        Self {
            keys,
            contexts: vec![Arc::clone(&builtin); ORIGINS],
            choices: Origin::ALL.map(|origin| [origin as u8; 256]),
            builtin,
        }
    }

    #[inline(always)]
    pub fn context(&self, origin: Origin, kind: u32) -> &CodingContext {
        &self.contexts[usize::from(self.choices[origin as usize][kind as u8 as usize])]
    }

    #[inline(always)]
    pub fn kind_step(&self) -> Option<&CodingStep> {
        self.contexts[Origin::Defaults as usize].kind.as_ref()
    }

    fn position(&self, key: ContextKey) -> Option<usize> {
        let index = key
            .kind
            .map_or(key.origin as usize, |kind| self.choices[key.origin as usize][usize::from(kind)].into());
        (self.keys[index] == key).then_some(index)
    }

    pub fn find(&self, key: ContextKey) -> Option<&Arc<CodingContext>> {
        self.position(key).map(|index| &self.contexts[index])
    }

    /// A context that does not exist yet starts from the built-in one.
    pub fn find_or_builtin(&self, key: ContextKey) -> &CodingContext {
        self.find(key).unwrap_or(&self.builtin)
    }

    pub fn codings(&self, key: ContextKey) -> &[Coding] {
        &self.find_or_builtin(key).codings
    }

    /// Returns false if there is no room for another context.
    pub fn set(&mut self, codec_layout: &CodecLayout, key: ContextKey, codings: Vec<Coding>) -> bool {
        match (self.position(key), key.kind, u8::try_from(self.keys.len())) {
            (Some(index), ..) => self.contexts[index] = CodingContext::new(codec_layout, codings),
            (None, Some(kind), Ok(index)) => {
                self.choices[key.origin as usize][usize::from(kind)] = index;
                self.keys.push(key);
                self.contexts.push(CodingContext::new(codec_layout, codings));
            }
            _ => return false,
        }
        true
    }
}

/// Codes for the symbols that frame the records of a snapshot.
pub const FRAMING_TABLES: usize = 3;

/// A clone shares its tables and contexts.
#[derive(Clone)]
pub struct Model {
    pub codec_layouts: Vec<LayoutModel>,
    pub framing: [Coding; FRAMING_TABLES],
}

impl Model {
    /// The model that serves until one is learnt.
    pub fn builtin(codec_layouts: &[CodecLayout], framing: [Lengths; FRAMING_TABLES]) -> Self {
        let mut tables = BuiltinTables::default();
        let framing = framing.map(|lengths| Coding {
            table: CodeTable::builtin(lengths),
            guess: Guess::Old,
            precision: 0,
        });
        Self {
            codec_layouts: codec_layouts
                .iter()
                .map(|codec_layout| LayoutModel::new(tables.context(codec_layout)))
                .collect(),
            framing,
        }
    }

    pub fn learnt_tables(&self) -> usize {
        let codings = self
            .codec_layouts
            .iter()
            .flat_map(|codec_layout| &codec_layout.contexts)
            .flat_map(|context| &context.codings);
        codings.chain(&self.framing).filter(|coding| coding.table.is_learnt).count()
    }

    pub fn kind_contexts(&self) -> usize {
        self.codec_layouts.iter().map(|codec_layout| codec_layout.keys.len() - ORIGINS).sum()
    }
}
