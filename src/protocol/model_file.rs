//! A saved model: magic, version, the schema's digest, the model as a patch of the built-in one, and a CRC-32.

use super::level::Content;
use super::prepared::Protocol;
use crate::delta::Model;
use crate::error::{Result, ensure, error};

const MAGIC: &[u8; 8] = b"SNWMODEL";
const VERSION: u32 = 2;

pub fn write(schema: &[u8], patch: &[u8]) -> Vec<u8> {
    let mut file = [MAGIC, &VERSION.to_le_bytes()[..], &Content::digest_of(schema), patch].concat();
    file.extend(crc32fast::hash(&file).to_le_bytes());
    file
}

/// `builtin` is the protocol's built-in model.
pub fn read(protocol: &Protocol, builtin: &Model, file: &[u8]) -> Result<Model> {
    let cut = || error!(Format, "the model is cut short");
    ensure!(file.starts_with(MAGIC), Format, "this is not a snapwire model");
    let (checked, checksum) = file.split_last_chunk().ok_or_else(cut)?;
    let (version, rest) = checked.get(MAGIC.len()..).and_then(<[u8]>::split_first_chunk).ok_or_else(cut)?;
    let (digest, patch) = rest.split_first_chunk().ok_or_else(cut)?;
    ensure!(
        crc32fast::hash(checked) == u32::from_le_bytes(*checksum),
        Format,
        "the model is damaged or cut short: its checksum is wrong"
    );
    let version = u32::from_le_bytes(*version);
    ensure!(
        (1..=VERSION).contains(&version),
        Format,
        "the model has version {version}, and this library reads versions 1 to {VERSION}"
    );
    let is_of_schema = *digest == Content::digest_of(&protocol.schema.to_bytes());
    ensure!(is_of_schema, Schema, "the model was learnt for another schema");
    let model = builtin.patched(&protocol.codec_layouts, patch);
    let mut model = model.map_err(|_| error!(Format, "the model's tables are damaged"))?;
    if version == 1 {
        // Its framing tables are for other symbols.
        model.framing = builtin.framing.clone();
        model.copy_to_steady(&protocol.codec_layouts);
    }
    Ok(model)
}
