//! Writes a server's or client's recording to its file as it is made.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use super::{Host, LogLevel, entropy};
use crate::endpoint::Endpoint;
use crate::error::{Error, Result, ensure};
use crate::recording::writer::RecordingWriter;

pub struct Recording {
    file: File,
    path: PathBuf,
}

impl<E: Endpoint> Host<E> {
    /// Starts recording to a new file; it never replaces one. A server records its whole world, and a client its view.
    ///
    /// If a later write fails, the recording stops and an event says why.
    pub fn start_recording(&mut self, path: &Path) -> Result<()> {
        self.notice_fork();
        ensure!(self.recording.is_none(), State, "it is recording already");
        ensure!(self.player.is_none(), State, "a recording that is being played cannot be recorded");
        let random = entropy(None)()?;
        let file = File::create_new(path)
            .map_err(|cause| Error::system(format_args!("create {}", path.display()), cause))?;
        self.recording = Some(Recording { file, path: path.into() });
        self.core.start_recording(RecordingWriter::new(std::array::from_fn(|index| random[index])));
        self.write_pending().inspect_err(|_| {
            self.close_recording(None);
            _ = std::fs::remove_file(path);
        })
    }

    /// Finishes the file. It does nothing if there is none.
    pub fn stop_recording(&mut self) -> Result<()> {
        self.notice_fork();
        self.core.recording_writer().into_iter().for_each(RecordingWriter::end);
        let written = self.write_pending();
        self.close_recording(None);
        written
    }

    pub(super) fn close_recording(&mut self, failure: Option<String>) {
        self.recording = None;
        self.core.end_recording(failure);
    }

    fn write_pending(&mut self) -> Result<()> {
        let (Some(Recording { file, path }), Some(recording_writer)) =
            (&mut self.recording, self.core.recording_writer())
        else {
            return Ok(());
        };
        let written = file.write_all(&recording_writer.pending);
        recording_writer.clear_pending();
        written.map_err(|cause| Error::system(format_args!("write {}", path.display()), cause))
    }

    #[inline(never)]
    pub(super) fn keep_recording(&mut self) {
        if let Err(failure) = self.write_pending() {
            self.say(LogLevel::Error, format_args!("the recording has stopped: {failure}"));
            self.close_recording(Some(failure.message().into()));
        }
    }
}
