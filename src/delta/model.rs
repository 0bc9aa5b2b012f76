//! The coding model: for each codec layout, the contexts that its states are coded in.

use std::sync::Arc;

use super::basis::{ORIGINS, Origin};
use super::builtin::BuiltinTables;
use super::codec_layout::{BLOCK, CodecLayout};
use super::coding::{CodeTable, Coding};
use super::context::CodingContext;
use super::rule::Guess;
use super::step::CodingStep;
use crate::huffman::Lengths;

/// What one model may hold, which bounds the memory that a server can make a client spend on it.
pub const MAX_TABLES: usize = 8192;
pub const MAX_KIND_CONTEXTS: usize = 512;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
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
    choices: [[u16; 256]; ORIGINS],
    builtin: Arc<CodingContext>,
    /// The word that selects a context: as declared, or learnt.
    pub kind_word: Option<usize>,
    /// How often it has gone back to the built-in codings, so that a patch can tell.
    pub restarts: u32,
}

impl LayoutModel {
    fn new(builtin: Arc<CodingContext>, kind_word: Option<usize>) -> Self {
        let keys = Origin::ALL.map(|origin| ContextKey { origin, kind: None }).into();
        Self {
            keys,
            contexts: vec![Arc::clone(&builtin); ORIGINS],
            choices: Origin::ALL.map(|origin| [origin as u16; 256]),
            builtin,
            kind_word,
            restarts: 0,
        }
    }

    /// Forgets all that was learnt, and has `kind_word` select the contexts from now on.
    pub fn restart(&mut self, codec_layout: &CodecLayout, kind_word: Option<usize>) {
        let mut builtin = Arc::clone(&self.builtin);
        if kind_word != self.kind_word {
            let mut codings = builtin.codings.clone();
            codings[codec_layout.kind_coding()] =
                BuiltinTables::default().kind_coding(codec_layout, kind_word);
            builtin =
                CodingContext::new(codec_layout, kind_word, codings).expect("its predictors were in order");
        }
        *self = Self { restarts: self.restarts.wrapping_add(1), ..Self::new(builtin, kind_word) };
    }

    #[inline(always)]
    pub fn kind(&self, state: &[u32]) -> u32 {
        self.kind_word.map_or(0, |word_index| state[word_index])
    }

    /// The words of the block from `first` on that its mask may name: not a kind that has gone ahead.
    #[inline(always)]
    pub fn spelled(&self, origin: Origin, first: usize) -> u64 {
        match self.kind_word {
            Some(word_index) if origin.sends_kind() && word_index / BLOCK == first / BLOCK => {
                !(1 << (word_index % BLOCK))
            }
            _ => u64::MAX,
        }
    }

    #[inline(always)]
    pub fn context(&self, origin: Origin, kind: u32) -> &CodingContext {
        &self.contexts[usize::from(self.choices[origin as usize][kind as u8 as usize])]
    }

    #[inline(always)]
    pub fn kind_step(&self, origin: Origin) -> Option<&CodingStep> {
        self.contexts[origin as usize].kind.as_ref()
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

    pub fn is_builtin(&self) -> bool {
        self.contexts.iter().all(|context| Arc::ptr_eq(context, &self.builtin))
    }

    pub fn builtin(&self) -> &Arc<CodingContext> {
        &self.builtin
    }

    /// A context that does not exist yet starts from the built-in one.
    pub fn find_or_builtin(&self, key: ContextKey) -> &CodingContext {
        self.find(key).unwrap_or(&self.builtin)
    }

    pub fn codings(&self, key: ContextKey) -> &[Coding] {
        &self.find_or_builtin(key).codings
    }

    /// Returns false, and changes nothing, if there is no room for another context or the predictors are in no order.
    pub fn set(&mut self, codec_layout: &CodecLayout, key: ContextKey, codings: Vec<Coding>) -> bool {
        let Some(context) = CodingContext::new(codec_layout, self.kind_word, codings) else { return false };
        match (self.position(key), key.kind, u16::try_from(self.keys.len())) {
            (Some(index), ..) => self.contexts[index] = context,
            (None, Some(kind), Ok(index)) => {
                self.choices[key.origin as usize][usize::from(kind)] = index;
                self.keys.push(key);
                self.contexts.push(context);
            }
            _ => return false,
        }
        true
    }
}

/// Codes for the symbols that frame the records of a snapshot.
pub const FRAMING_TABLES: usize = 5;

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
        let framing = framing.map(|lengths| Coding::builtin(CodeTable::builtin(lengths), Guess::Old));
        Self {
            codec_layouts: codec_layouts
                .iter()
                .map(|codec_layout| LayoutModel::new(tables.context(codec_layout), codec_layout.kind_word))
                .collect(),
            framing,
        }
    }

    /// The model with the built-in codings for all states.
    pub fn restarted(&self, codec_layouts: &[CodecLayout]) -> Self {
        let mut model = self.clone();
        for (tables, codec_layout) in model.codec_layouts.iter_mut().zip(codec_layouts) {
            if !tables.is_builtin() {
                tables.restart(codec_layout, tables.kind_word);
            }
        }
        model
    }

    /// Has steady states coded as other changes are, for a model of version 1, which knew no difference.
    pub fn copy_to_steady(&mut self, codec_layouts: &[CodecLayout]) {
        let mut room = MAX_KIND_CONTEXTS.saturating_sub(self.kind_contexts());
        let mut tables_left = MAX_TABLES.saturating_sub(self.learnt_tables());
        for (tables, codec_layout) in self.codec_layouts.iter_mut().zip(codec_layouts) {
            for key in tables.keys.clone().into_iter().filter(|key| key.origin == Origin::Itself) {
                let codings = tables.codings(key).to_vec();
                let learnt = codings.iter().filter(|coding| coding.table.is_learnt).count();
                if learnt != 0 && learnt <= tables_left && room != 0 {
                    tables_left -= learnt;
                    room -= 1;
                    tables.set(codec_layout, ContextKey { origin: Origin::Steady, ..key }, codings);
                }
            }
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
