//! Output files.

use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use crate::outcome::Outcome;

/// Refuses an output that is an input, under any name.
pub fn check(output: &Path, inputs: &[impl AsRef<Path>]) -> Outcome {
    let Some(target) = identity(output) else { return Ok(()) };
    match inputs.iter().map(AsRef::as_ref).find(|input| identity(input).as_ref() == Some(&target)) {
        Some(input) => Err(format!("the output would overwrite the input {}", input.display()).into()),
        None => Ok(()),
    }
}

pub fn write(output: &Path, bytes: &[u8]) -> Outcome {
    Ok(std::fs::write(output, bytes)
        .map_err(|cause| format!("cannot write {}: {cause}", output.display()))?)
}

/// A name for a file in the making, which is removed unless it is published.
pub struct Draft {
    pub path: PathBuf,
    target: PathBuf,
}

impl Draft {
    /// In the target's folder, since a rename cannot leave a file system.
    pub fn beside(target: &Path) -> Self {
        let target = target.canonicalize().unwrap_or_else(|_| target.into());
        let moment = UNIX_EPOCH.elapsed().unwrap_or_default().subsec_nanos();
        Self {
            path: target.with_file_name(format!(".snapwire-{}-{moment}.part", std::process::id())),
            target,
        }
    }

    pub fn publish(self) -> Outcome {
        let failure =
            |cause: &dyn std::fmt::Display| format!("cannot write {}: {cause}", self.target.display());
        // A rename would replace a device or a pipe, not write to it.
        if self.target.metadata().is_ok_and(|target| !target.is_file()) {
            return Err(failure(&"it is not a regular file").into());
        }
        Ok(std::fs::rename(&self.path, &self.target).map_err(|cause| failure(&cause))?)
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        _ = std::fs::remove_file(&self.path);
    }
}

#[cfg(unix)]
fn identity(path: &Path) -> Option<(u64, u64)> {
    use std::os::unix::fs::MetadataExt;
    path.metadata().ok().map(|file| (file.dev(), file.ino()))
}

#[cfg(not(unix))]
fn identity(path: &Path) -> Option<PathBuf> {
    path.canonicalize().ok()
}
