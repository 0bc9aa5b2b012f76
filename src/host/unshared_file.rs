//! A file that stays with the parent of a fork.

use std::fs::File;
use std::io::{self, Write};

use super::fork::Process;

/// A file that the child of a fork cannot write to: the two would share its position.
pub struct UnsharedFile {
    file: File,
    owner: Process,
}

impl UnsharedFile {
    pub fn new(file: File) -> Self {
        Self { file, owner: Process::current() }
    }
}

impl Write for UnsharedFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if !self.owner.is_current() {
            return Err(io::Error::other("the file stayed with the parent of a fork"));
        }
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}
