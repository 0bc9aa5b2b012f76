//! What a server or client does in the child of a fork: its sessions and its recording stay with the parent.

use super::fork::Process;
use super::io_thread::IoThread;
use super::{Host, LogLevel, Transport};
use crate::endpoint::Endpoint;

impl<E: Endpoint> Host<E> {
    /// Comes before anything that could let a datagram out, or take one in.
    #[inline]
    pub(super) fn notice_fork(&mut self) {
        if !self.process.is_current() {
            self.leave_to_parent();
        }
    }

    #[cold]
    #[inline(never)]
    fn leave_to_parent(&mut self) {
        self.process = Process::current();
        if self.recording.is_some() {
            self.close_recording(Some("the recording stayed with the parent of a fork".into()));
        }
        self.core.disown_sessions();
        if let Some(simulation) = &mut self.simulation {
            simulation.inward.clear();
            simulation.outward.clear();
            simulation.outbox.clear();
        }
        if let Some(socket) = self.transport.socket()
            && !socket.is_listening()
        {
            // Whatever comes to a client's socket is for the parent's session.
            socket.stop_reading();
            self.io_thread = None;
        }
    }

    /// Comes before the socket is read, and no sooner: a child that only destroys the server must take no datagram.
    #[inline]
    pub(super) fn revive_io_thread(&mut self) {
        if self.io_thread.as_ref().is_some_and(IoThread::is_inherited) {
            self.replace_io_thread();
        }
    }

    #[cold]
    #[inline(never)]
    fn replace_io_thread(&mut self) {
        let (Some(inherited), Transport::Own { socket, started }) = (self.io_thread.take(), &self.transport)
        else {
            return;
        };
        match IoThread::start(socket, *started, inherited.keep_alive()) {
            Ok(thread) => self.io_thread = Some(thread),
            Err(failure) => {
                self.say(LogLevel::Error, format_args!("no I/O thread after the fork: {failure}"))
            }
        }
    }
}
