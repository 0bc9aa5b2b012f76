//! This build's struct joined to the server's layout by field name.

use std::sync::Arc;

use super::adapter::{Adapter, Generations, Owner};
use super::blend::{Blender, Span};
use super::element::Matched;
use super::field::{Field, Type};
use super::flatten::flatten;
use super::layout::{Layout, WordRange};
use super::links::Links;
use super::runs::CopyRuns;
use super::scalar::Scalar;
use super::state::{OWN_WORDS, VECTOR};
use crate::aligned::AlignedBytes;
use crate::error::{Result, ensure, error};
use crate::vector::{Cpu, Limits};

/// A field of this build's that the wire lacks.
#[derive(Clone, Debug)]
struct MissingField {
    offset: usize,
    default: Vec<u8>,
}

/// Copies registered bytes between an engine's struct and a canonical state.
///
/// Gathering, scattering and blending work on the plain struct, which is the engine's unless that needs an adapter.
#[derive(Clone, Debug)]
pub struct Binding {
    cpu: Cpu,
    name: String,
    /// The sizes of the engine's struct and of the plain one.
    pub struct_size: usize,
    pub size: usize,
    adapter: Option<Arc<Adapter>>,
    pub links: Links,
    pub blender: Blender,
    matched: Vec<Matched>,
    runs: CopyRuns,
    converted: Vec<Matched>,
    /// For one pass that checks all that the runs copied. Empty if no run has a narrow word.
    limits: Vec<Limits>,
    /// The wire's defaults, if it has fields that this build lacks.
    prefill: Option<Vec<u32>>,
    missing: Vec<MissingField>,
}

impl Binding {
    pub fn new(local: &Type, layout: &Layout) -> Result<Self> {
        if local.is_plain() {
            return Self::of_plain(local, layout);
        }
        let (plain, adapter) = flatten(local)?;
        Ok(Self {
            struct_size: local.size,
            links: Links::new(&adapter.references, layout),
            adapter: Some(Arc::new(adapter)),
            ..Self::of_plain(&plain, layout)?
        })
    }

    fn of_plain(local: &Type, layout: &Layout) -> Result<Self> {
        let mut matched = Vec::new();
        let mut missing = Vec::new();
        for own in &local.fields {
            if let Some((sent, first_word)) = layout.find(&own.name) {
                let place = format_args!("type '{}', field '{}'", local.name, own.name);
                check_clash(own, sent).map_err(|error| error.within(place))?;
                let field = sent.clone().with(|field| {
                    if field.scalar.is_integer() {
                        field.bits = sent.width();
                    }
                    field.offset = own.offset;
                    field.scalar = own.scalar;
                });
                matched.push(Matched { field, first_word });
            } else {
                let bytes = local.defaults.as_ref().map(|defaults| defaults[own.span()].to_vec());
                let default = bytes.unwrap_or_else(|| vec![0; own.span().len()]);
                missing.push(MissingField { offset: own.offset, default });
            }
        }
        matched.sort_unstable_by_key(|matched| matched.first_word);

        let mut runs = CopyRuns::default();
        for Matched { field, first_word } in matched.iter().filter(|matched| matched.is_verbatim()) {
            runs.add(field.offset, *first_word, field.word_count());
        }
        let mut ranges: Vec<WordRange> = layout.word_info.iter().map(|info| info.range).collect();
        ranges.resize(layout.words(), WordRange::FULL);
        ranges[..OWN_WORDS].fill(WordRange::FULL);
        if !matched.iter().any(|matched| matched.is_verbatim() && matched.field.width() % 32 != 0) {
            ranges.clear();
        }
        Ok(Self {
            cpu: Cpu::detect(),
            name: local.name.clone(),
            struct_size: local.size,
            size: local.size,
            adapter: None,
            links: Links::default(),
            runs,
            converted: matched.iter().filter(|matched| !matched.is_verbatim()).cloned().collect(),
            limits: ranges
                .as_chunks::<VECTOR>()
                .0
                .iter()
                .map(|ranges| Limits {
                    biases: ranges.map(|range| range.bias),
                    excess: ranges.map(|range| !range.mask),
                })
                .collect(),
            prefill: (matched.len() < layout.declared.fields.len()).then(|| layout.defaults.clone()),
            blender: Blender::new(layout, &matched),
            matched,
            missing,
        })
    }

    #[inline]
    pub fn check_size(&self, length: usize) -> Result<()> {
        let size = self.struct_size;
        ensure!(length >= size, Argument, "type '{}' has {size} bytes, not {length}", self.name);
        Ok(())
    }

    /// Checks the buffer of a read, which may ask for no state.
    #[inline]
    pub fn check_room(&self, state: Option<&[u8]>) -> Result<()> {
        check_room(state, self.struct_size)
    }

    #[inline]
    pub fn check_plain_room(&self, plain: Option<&[u8]>) -> Result<()> {
        check_room(plain, self.size)
    }

    #[inline]
    pub fn is_plain(&self) -> bool {
        self.adapter.is_none()
    }

    /// [`Binding::gather`] from a struct that the engine has passed in.
    #[inline(always)]
    pub fn read_struct(&self, state: &[u8], words: &mut [u32]) -> Result<()> {
        match &self.adapter {
            None => self.gather(state, words),
            Some(adapter) => self.read_through(adapter, state, Owner::Engine, words),
        }
    }

    /// Takes back a struct that was lent. The words of fields that this build lacks stay as they are.
    #[inline]
    pub fn read_lent(&self, state: &[u8], words: &mut [u32]) -> Result<()> {
        match &self.adapter {
            None => self.gather_over(state, words),
            Some(adapter) => self.read_through(adapter, state, Owner::Library, words),
        }
    }

    #[inline(never)]
    fn read_through(&self, adapter: &Adapter, state: &[u8], owner: Owner, words: &mut [u32]) -> Result<()> {
        adapter.with_plain(|plain| {
            let packed = adapter.pack(state, owner, plain);
            packed.map_err(|error| error.within(format_args!("type '{}'", self.name)))?;
            if owner == Owner::Engine { self.gather(plain, words) } else { self.gather_over(plain, words) }
        })
    }

    /// Lets `fill` write the plain struct, and puts that in one that the engine has passed in.
    #[inline]
    pub fn write_struct<R>(
        &self,
        state: &mut [u8],
        generations: Generations<'_>,
        fill: impl FnOnce(&mut [u8]) -> R,
    ) -> R {
        let Some(adapter) = &self.adapter else { return fill(state) };
        adapter.with_plain(|plain| {
            let result = fill(plain);
            adapter.unpack(plain, Owner::Engine, generations, state);
            result
        })
    }

    /// Makes `buffer` the engine's struct for a state.
    #[inline]
    pub fn lend(&self, words: &[u32], generations: Generations<'_>, buffer: &mut AlignedBytes) {
        let state = buffer.zeroed(self.struct_size);
        let Some(adapter) = &self.adapter else { return self.scatter(words, state) };
        adapter.with_plain(|plain| {
            self.scatter(words, plain);
            adapter.unpack(plain, Owner::Library, generations, state);
        });
    }

    /// Fills the words of every field. The library's own words and the padding stay as they are.
    #[inline(always)]
    pub(super) fn gather(&self, state: &[u8], words: &mut [u32]) -> Result<()> {
        if let Some(defaults) = &self.prefill {
            words[OWN_WORDS..].copy_from_slice(&defaults[OWN_WORDS..]);
        }
        self.gather_over(state, words)
    }

    /// Fills the words of the fields that this build has. All other words stay as they are.
    #[inline(always)]
    fn gather_over(&self, state: &[u8], words: &mut [u32]) -> Result<()> {
        self.runs.gather(state, words);
        if !self.converted.is_empty() {
            self.convert(&self.converted, state, words)?;
        }
        if self.cpu.exceeds(words, &self.limits) {
            self.convert(&self.matched, state, words)?;
        }
        Ok(())
    }

    #[inline(never)]
    fn convert(&self, fields: &[Matched], state: &[u8], words: &mut [u32]) -> Result<()> {
        for matched in fields {
            let place = format_args!("type '{}', field '{}'", self.name, matched.field.name);
            matched.gather(state, words).map_err(|error| error.within(place))?;
        }
        Ok(())
    }

    /// Writes every registered field of `state`, blending those that blend.
    #[inline(always)]
    pub fn scatter_between(&self, span: &Span<'_>, state: &mut [u8]) {
        let held = if span.fraction > 1.0 { span.to } else { span.from };
        self.scatter(held, state);
        if !span.is_still() {
            self.blender.blend(span, held, state);
        }
    }

    /// Writes every registered field of `state` from a whole canonical state.
    #[inline(always)]
    pub fn scatter(&self, words: &[u32], state: &mut [u8]) {
        self.runs.scatter(words, state);
        if !self.converted.is_empty() || !self.missing.is_empty() {
            self.scatter_others(words, state);
        }
    }

    #[inline(never)]
    fn scatter_others(&self, words: &[u32], state: &mut [u8]) {
        for matched in &self.converted {
            matched.scatter(words, state);
        }
        for MissingField { offset, default } in &self.missing {
            state[*offset..][..default.len()].copy_from_slice(default);
        }
    }
}

#[inline]
fn check_room(state: Option<&[u8]>, size: usize) -> Result<()> {
    let room = state.map_or(usize::MAX, <[u8]>::len);
    ensure!(room >= size, Buffer, "the entity's struct has {size} bytes, and the buffer {room}");
    Ok(())
}

/// Integers may differ in storage while the wire's bits fit; all else must agree.
fn check_clash(own: &Field, sent: &Field) -> Result<()> {
    let integers = own.scalar.is_integer() && sent.scalar.is_integer();
    let holds =
        own.scalar.is_signed() == sent.scalar.is_signed() && sent.width() <= 8 * own.scalar.size() as u32;
    if own.count == sent.count && (own.scalar == sent.scalar || integers && holds) {
        return Ok(());
    }
    let describe = |scalar: Scalar, count| format!("{scalar:?}[{count}]");
    let here = describe(own.scalar, own.count);
    let there = describe(sent.scalar, sent.count);
    Err(error!(Schema, "it is {here} here and {there} on the server"))
}
