//! Making, saving and loading a server's key.

use std::io::{Read, Write};
use std::path::Path;

use super::entropy::entropy;
use crate::error::{Error, Result, ensure, error};
use crate::link::{KEY_BYTES, ServerKey};

/// The file is these words, `secret` and its hexadecimal digits, `public` and its.
const LABEL: &str = "snapwire-server-key";
const VERSION: &str = "1";
/// A key file has under 200 bytes. This leaves room for UTF-16 and odd spaces, and ends the read of a wrong file.
const MAX_FILE: u64 = 4096;

fn hex(key: &[u8; KEY_BYTES]) -> String {
    key.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn unhex(name: &str, digits: &str) -> Result<[u8; KEY_BYTES]> {
    let nibbles: Option<Vec<u32>> = digits.chars().map(|digit| digit.to_digit(16)).collect();
    let nibbles = nibbles
        .filter(|nibbles| nibbles.len() == 2 * KEY_BYTES)
        .ok_or_else(|| error!(Format, "the {name} key is not 64 hexadecimal digits"))?;
    Ok(std::array::from_fn(|index| (nibbles[2 * index] << 4 | nibbles[2 * index + 1]) as u8))
}

impl ServerKey {
    /// A new key from the system's random source.
    pub fn generate() -> Result<Self> {
        entropy(None)().map(Self::from_secret)
    }

    /// Reads the text of a key file, however its lines were saved.
    pub fn parse(file: &[u8]) -> Result<Self> {
        // Dropping all but ASCII undoes byte order marks, UTF-16 and odd spaces.
        let text: String = file
            .iter()
            .filter(|&&byte| byte != 0)
            .map(|&byte| if byte.is_ascii_graphic() { byte.into() } else { ' ' })
            .collect();
        let words: Vec<_> = text.split_whitespace().collect();
        ensure!(
            words.first() == Some(&LABEL),
            Format,
            "this is not a snapwire server key: it does not start with {LABEL}"
        );
        let [_, VERSION, "secret", secret, "public", public] = words[..] else {
            let newer =
                words.get(1).filter(|version| version.parse::<u32>().is_ok_and(|version| version > 1));
            return Err(newer.map_or(error!(Format, "the key file is damaged or cut short"), |version| {
                error!(Format, "the key file has version {version}, which is newer than this library")
            }));
        };
        let key = Self::from_secret(unhex("secret", secret)?);
        ensure!(
            *key.public() == unhex("public", public)?,
            Format,
            "the key file is damaged: its public key is not that of its secret"
        );
        Ok(key)
    }

    /// Reads a key file.
    pub fn load(path: &Path) -> Result<Self> {
        let mut bytes = Vec::new();
        let read = std::fs::File::open(path).and_then(|file| file.take(MAX_FILE).read_to_end(&mut bytes));
        read.map_err(|cause| Error::system(format_args!("read {}", path.display()), cause))?;
        Self::parse(&bytes).map_err(|error| error.within(path.display()))
    }

    /// Writes a new file that on Unix only its owner can read. It never replaces one.
    pub fn save(&self, path: &Path) -> Result<()> {
        let failed = |cause| Error::system(format_args!("write {}", path.display()), cause);
        let mut options = std::fs::OpenOptions::new();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let mut file = options.write(true).create_new(true).open(path).map_err(failed)?;
        let text =
            format!("{LABEL} {VERSION}\nsecret {}\npublic {}\n", hex(self.secret()), hex(self.public()));
        file.write_all(text.as_bytes())
            .and_then(|()| file.sync_all())
            .inspect_err(|_| _ = std::fs::remove_file(path))
            .map_err(failed)
    }
}
