//! This build's struct joined to the server's layout by field name.

use super::blend::{Blender, Span};
use super::element::Matched;
use super::field::{Field, Type};
use super::layout::{Layout, Range};
use super::scalar::Scalar;
use super::state::{OWN_LANES, VECTOR, words_as_bytes, words_as_bytes_mut};
use crate::error::{Result, ensure, error};

/// Adjacent fields whose bytes are their lanes.
#[derive(Clone, Debug)]
struct Run {
    offset: usize,
    /// Bytes from the start of the canonical state.
    at: usize,
    length: usize,
}

/// The ranges of one vector of lanes, so that one pass checks all that the runs copied.
#[derive(Clone, Debug)]
struct Limits {
    biases: [u32; VECTOR],
    excess: [u32; VECTOR],
}

/// Copies registered bytes between an engine's struct and a canonical state.
#[derive(Clone, Debug)]
pub struct Binding {
    name: String,
    /// The size of the engine's struct.
    pub size: usize,
    pub blender: Blender,
    matched: Vec<Matched>,
    runs: Vec<Run>,
    converted: Vec<Matched>,
    /// Empty if no run has a narrow lane.
    limits: Vec<Limits>,
    /// The wire's defaults, if it has fields that this build lacks.
    prefill: Option<Vec<u32>>,
    /// The offsets and default bytes of fields that the wire lacks.
    missing: Vec<(usize, Vec<u8>)>,
}

impl Binding {
    pub fn new(local: &Type, layout: &Layout) -> Result<Self> {
        let (mut matched, mut missing) = (Vec::new(), Vec::new());
        for own in &local.fields {
            if let Some((sent, lane)) = layout.find(&own.name) {
                let place = format_args!("type '{}', field '{}'", local.name, own.name);
                check_clash(own, sent).map_err(|error| error.within(place))?;
                let field = sent.clone().with(|field| {
                    if field.scalar.is_integer() {
                        field.bits = sent.width();
                    }
                    (field.offset, field.scalar) = (own.offset, own.scalar);
                });
                matched.push(Matched { field, lane });
            } else {
                let bytes = local.defaults.as_ref().map(|defaults| defaults[own.span()].to_vec());
                missing.push((own.offset, bytes.unwrap_or_else(|| vec![0; own.span().len()])));
            }
        }
        matched.sort_unstable_by_key(|matched| matched.lane);

        let mut runs: Vec<Run> = Vec::new();
        for Matched { field, lane } in matched.iter().filter(|matched| matched.is_verbatim()) {
            let (offset, at, length) = (field.offset, 4 * lane, field.span().len());
            match runs.last_mut() {
                Some(run) if run.offset + run.length == offset && run.at + run.length == at => {
                    run.length += length
                }
                _ => runs.push(Run { offset, at, length }),
            }
        }
        let mut ranges: Vec<Range> = layout.lanes.iter().map(|lane| lane.range).collect();
        ranges.resize(layout.words(), Range::FULL);
        ranges[..OWN_LANES].fill(Range::FULL);
        if !matched.iter().any(|matched| matched.is_verbatim() && matched.field.width() % 32 != 0) {
            ranges.clear();
        }
        Ok(Self {
            name: local.name.clone(),
            size: local.size,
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
        ensure!(length >= self.size, Argument, "type '{}' has {} bytes, not {length}", self.name, self.size);
        Ok(())
    }

    /// Checks the buffer of a read, which may ask for no state.
    #[inline]
    pub fn check_room(&self, state: Option<&[u8]>) -> Result<()> {
        let (room, size) = (state.map_or(usize::MAX, <[u8]>::len), self.size);
        ensure!(room >= size, Buffer, "the entity's struct has {size} bytes, and the buffer {room}");
        Ok(())
    }

    /// Fills the fields' lanes of `words`. The library's own lanes and the padding stay as they are.
    #[inline(always)]
    pub fn gather(&self, state: &[u8], words: &mut [u32]) -> Result<()> {
        if let Some(defaults) = &self.prefill {
            words[OWN_LANES..].copy_from_slice(&defaults[OWN_LANES..]);
        }
        self.gather_over(state, words)
    }

    /// As [`Binding::gather`], but lanes of fields that this build lacks also stay as they are.
    #[inline(always)]
    pub fn gather_over(&self, state: &[u8], words: &mut [u32]) -> Result<()> {
        let bytes = words_as_bytes_mut(words);
        for run in &self.runs {
            bytes[run.at..][..run.length].copy_from_slice(&state[run.offset..][..run.length]);
        }
        if !self.converted.is_empty() {
            self.convert(&self.converted, state, words)?;
        }
        let mut over = [0; VECTOR];
        for (words, limits) in words.as_chunks::<VECTOR>().0.iter().zip(&self.limits) {
            over = std::array::from_fn(|lane| {
                over[lane] | words[lane].wrapping_add(limits.biases[lane]) & limits.excess[lane]
            });
        }
        if over != [0; VECTOR] {
            self.convert(&self.matched, state, words)?;
        }
        Ok(())
    }

    #[inline(never)]
    fn convert(&self, fields: &[Matched], state: &[u8], words: &mut [u32]) -> Result<()> {
        fields.iter().try_for_each(|matched| {
            let place = format_args!("type '{}', field '{}'", self.name, matched.field.name);
            matched.gather(state, words).map_err(|error| error.within(place))
        })
    }

    /// Writes every registered field of `state`, blending those that blend.
    #[inline]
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
        let bytes = words_as_bytes(words);
        for run in &self.runs {
            state[run.offset..][..run.length].copy_from_slice(&bytes[run.at..][..run.length]);
        }
        for matched in &self.converted {
            matched.scatter(words, state);
        }
        for (offset, bytes) in &self.missing {
            state[*offset..][..bytes.len()].copy_from_slice(bytes);
        }
    }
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
    let (here, there) = (describe(own.scalar, own.count), describe(sent.scalar, sent.count));
    Err(error!(Schema, "it is {here} here and {there} on the server"))
}
