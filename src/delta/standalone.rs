//! The delta codec by itself, for engines that keep their own transport and loop.

use super::basis::{Basis, Origin};
use super::codec::{Coder, Form};
use super::codec_layout::CodecLayout;
use super::guess::Elapsed;
use super::model::Model;
use crate::bits::{BitReader, BitWriter, SLACK};
use crate::error::{Result, ensure, error};
use crate::huffman::Lengths;
use crate::schema::{Binding, Schema, Type, UNCHECKED};
use crate::vector::Cpu;

/// Codes one struct against another with the built-in tables.
///
/// The bytes carry no schema and no checksum: the decoder needs the same type, baseline and elapsed time.
pub struct Codec {
    cpu: Cpu,
    binding: Binding,
    codec_layout: CodecLayout,
    model: Model,
    old: Vec<u32>,
    new: Vec<u32>,
    bytes: Vec<u8>,
}

impl Codec {
    /// A codec for all the fields of `declared`, private ones included.
    pub fn new(declared: &Type) -> Result<Self> {
        let schema = Schema::new(std::slice::from_ref(declared), None)?;
        let layout = &schema.entities[0];
        let codec_layout = CodecLayout::new(layout, layout.word_info.len());
        Ok(Self {
            cpu: Cpu::detect(),
            binding: Binding::new(declared, layout)?,
            model: Model::builtin(
                std::slice::from_ref(&codec_layout),
                std::array::from_fn(|_| Lengths::fit(&[], 1)),
            ),
            old: codec_layout.defaults.clone(),
            new: codec_layout.defaults.clone(),
            bytes: vec![0; codec_layout.raw_bits.div_ceil(8) + 1 + 2 * SLACK],
            codec_layout,
        })
    }

    /// The size of the struct.
    pub fn state_size(&self) -> usize {
        self.binding.struct_size
    }

    /// The most bytes that [`Codec::encode`] returns.
    pub fn max_bytes(&self) -> usize {
        (self.codec_layout.raw_bits + Form::BITS as usize).div_ceil(8)
    }

    fn load_baseline(&mut self, baseline: Option<&[u8]>) -> Result<()> {
        self.old.copy_from_slice(&self.codec_layout.defaults);
        baseline.map_or(Ok(()), |state| {
            self.binding.check_size(state.len())?;
            self.binding.read_struct(state, &mut self.old)
        })
    }

    /// Codes `state` against `baseline` (or the defaults), which is `elapsed` microseconds older.
    pub fn encode(&mut self, baseline: Option<&[u8]>, state: &[u8], elapsed: i64) -> Result<&[u8]> {
        self.load_baseline(baseline)?;
        self.binding.check_size(state.len())?;
        self.new.copy_from_slice(&self.codec_layout.defaults);
        self.binding.read_struct(state, &mut self.new)?;
        let coder =
            Coder { cpu: self.cpu, codec_layout: &self.codec_layout, tables: &self.model.codec_layouts[0] };
        let mut writer = BitWriter::new(&mut self.bytes);
        writer.put(0, Form::BITS);
        let basis = Basis::new(Origin::Itself, &self.old, Elapsed::micros(elapsed));
        let form = coder.encode_apart(&basis, &self.new, &mut writer);
        let length = writer.byte_len();
        self.bytes[0] |= form as u8;
        Ok(&self.bytes[..length])
    }

    /// Decodes `bytes` into the codec's own memory.
    /// Returns the bytes used; more may follow them.
    pub(crate) fn unpack(&mut self, baseline: Option<&[u8]>, bytes: &[u8], elapsed: i64) -> Result<usize> {
        self.load_baseline(baseline)?;
        let coder =
            Coder { cpu: self.cpu, codec_layout: &self.codec_layout, tables: &self.model.codec_layouts[0] };
        let mut reader = BitReader::new(bytes);
        let form = Form::from_bits(reader.take(Form::BITS));
        let basis = Basis::new(Origin::Itself, &self.old, Elapsed::micros(elapsed));
        let decoded = coder.decode_apart(form, &basis, &mut self.new, &mut reader, &mut |_, _| {});
        ensure!(reader.check().is_ok(), Format, "the delta is cut short");
        decoded.map_err(|_| error!(Format, "the delta names a field that the type lacks"))?;
        Ok(reader.position().div_ceil(8))
    }

    /// Writes out what [`Codec::unpack`] decoded. Apart from it so that C may decode over its baseline.
    pub(crate) fn unpacked(&self, state: &mut [u8]) {
        self.binding.write_struct(state, UNCHECKED, |plain| self.binding.scatter(&self.new, plain));
    }

    /// Undoes [`Codec::encode`] into `state`. Returns the bytes used; more may follow them.
    pub fn decode(
        &mut self,
        baseline: Option<&[u8]>,
        bytes: &[u8],
        elapsed: i64,
        state: &mut [u8],
    ) -> Result<usize> {
        self.binding.check_size(state.len())?;
        self.unpack(baseline, bytes, elapsed).inspect(|_| self.unpacked(state))
    }
}
