//! The opt-in thread that takes datagrams off the socket as they come, and keeps the link alive.

#![allow(unsafe_code)]

use std::mem::ManuallyDrop;
use std::net::UdpSocket;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, bounded};

use super::batch::Ends;
use super::fork::without_fork;
use super::readiness;
use super::socket::{Socket, drain};
use super::thread::{ProcessBound, Thread};
use crate::error::{Error, Result};
use crate::time::{MILLISECOND, Micros};

/// Datagrams that wait for the engine's poll; more are dropped, which bounds their buffers to 16 MiB.
const MAX_WAITING: usize = 8192;
/// How often the thread offers a keep-alive, and looks whether it should end. Dropping it can take this long.
const WAKE_INTERVAL: Micros = 50 * MILLISECOND;

struct ReceivedDatagram {
    at: Micros,
    ends: Ends,
    bytes: Vec<u8>,
}

/// Shared, so that the child of a fork can give it to a thread of its own.
pub type KeepAlive = Arc<Mutex<dyn FnMut() + Send>>;

struct Running {
    arrivals: Receiver<ReceivedDatagram>,
    /// One that `wait` has taken early.
    first: Option<ReceivedDatagram>,
    spare: Sender<Vec<u8>>,
    _thread: Thread,
}

pub struct IoThread {
    /// Dropping it joins the thread, so it comes before the socket.
    running: ProcessBound<Running>,
    stop: Arc<AtomicBool>,
    keep_alive: KeepAlive,
    /// The thread's socket. It is owned here so that the child of a fork, which lacks the thread, can free the port.
    _socket: UdpSocket,
}

/// A copy of `socket` that shares its descriptor, and never closes it.
///
/// # Safety
/// The copy is not used once `socket` is dropped.
unsafe fn alias(socket: &UdpSocket) -> ManuallyDrop<UdpSocket> {
    #[cfg(unix)]
    use std::os::fd::{AsRawFd, FromRawFd};
    #[cfg(windows)]
    use std::os::windows::io::{AsRawSocket, FromRawSocket};
    // SAFETY: the descriptor is open for as long as the copy is used, and only `socket` closes it.
    unsafe {
        #[cfg(unix)]
        return ManuallyDrop::new(UdpSocket::from_raw_fd(socket.as_raw_fd()));
        #[cfg(windows)]
        return ManuallyDrop::new(UdpSocket::from_raw_socket(socket.as_raw_socket()));
    }
}

impl IoThread {
    pub fn start(socket: &Socket, started: Instant, keep_alive: KeepAlive) -> Result<Self> {
        let (arrived, arrivals) = bounded(MAX_WAITING);
        let (spare, buffers) = bounded::<Vec<u8>>(MAX_WAITING);
        let stop = Arc::new(AtomicBool::new(false));
        let (_socket, mut batch) = socket.duplicate()?;
        // SAFETY: `_socket` is dropped after the thread has been joined, or where the thread does not exist.
        let socket = unsafe { alias(&_socket) };
        let stopped = Arc::clone(&stop);
        let hook = Arc::clone(&keep_alive);
        let work = move || {
            let mut offered = 0;
            while !stopped.load(Ordering::Relaxed) {
                readiness::wait(&socket, WAKE_INTERVAL);
                let now = started.elapsed().as_micros() as Micros;
                without_fork(|| {
                    drain(&socket, &mut batch, |ends, datagram| {
                        if !arrived.is_full() {
                            let mut buffer = buffers.try_recv().unwrap_or_default();
                            datagram.clone_into(&mut buffer);
                            _ = arrived.try_send(ReceivedDatagram { at: now, ends, bytes: buffer });
                        }
                    });
                    if now - offered >= WAKE_INTERVAL
                        && let Ok(mut keep_alive) = hook.try_lock()
                    {
                        offered = now;
                        keep_alive();
                    }
                });
            }
        };
        let thread = Thread::start("snapwire i/o", work);
        let _thread = thread.map_err(|cause| Error::system("start the I/O thread", cause))?;
        Ok(Self {
            running: ProcessBound::new(Running { arrivals, first: None, spare, _thread }),
            stop,
            keep_alive,
            _socket,
        })
    }

    /// Whether the thread stayed with the parent of a fork. If so, this must not be drained or waited on.
    #[inline]
    pub fn is_inherited(&self) -> bool {
        self.running.is_inherited()
    }

    pub fn keep_alive(&self) -> KeepAlive {
        Arc::clone(&self.keep_alive)
    }

    /// Passes each waiting datagram to `each`, with the time at which it came.
    pub fn drain(&mut self, mut each: impl FnMut(Micros, Ends, &[u8])) {
        let Running { arrivals, first, spare, .. } = &mut *self.running;
        for datagram in first.take().into_iter().chain(arrivals.try_iter().take(MAX_WAITING)) {
            each(datagram.at, datagram.ends, &datagram.bytes);
            _ = spare.try_send(datagram.bytes);
        }
    }

    pub fn wait(&mut self, timeout: Micros) {
        let Running { arrivals, first, .. } = &mut *self.running;
        if first.is_none() {
            *first = arrivals.recv_timeout(Duration::from_micros(timeout.max(0) as u64)).ok();
        }
    }
}

impl Drop for IoThread {
    fn drop(&mut self) {
        self.stop.store(true, Ordering::Relaxed);
    }
}
