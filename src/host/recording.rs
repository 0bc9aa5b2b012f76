//! The file to which a server's or client's recording is written as it is made.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};

pub struct RecordingFile {
    file: File,
    path: PathBuf,
}

impl RecordingFile {
    /// Starts a new file; it never replaces one.
    pub fn create(path: &Path) -> Result<Self> {
        let file = File::create_new(path)
            .map_err(|cause| Error::system(format_args!("create {}", path.display()), cause))?;
        Ok(Self { file, path: path.into() })
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        let written = self.file.write_all(bytes);
        written.map_err(|cause| Error::system(format_args!("write {}", self.path.display()), cause))
    }
}
