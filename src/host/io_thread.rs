//! The opt-in thread that takes datagrams off the socket as they come, and keeps the link alive.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, bounded};

use super::batch::Ends;
use super::socket::Reader;
use crate::error::{Error, Result};
use crate::time::{MILLISECOND, Micros};

/// Datagrams that wait for the engine's poll; more are dropped.
const MAX_WAITING: usize = 8192;
/// How often the thread offers a keep-alive, and looks whether it should end.
const PATIENCE: Micros = 50 * MILLISECOND;

type Arrival = (Micros, Ends, Vec<u8>);

pub struct IoThread {
    arrivals: Receiver<Arrival>,
    /// One that `wait` has taken early.
    first: Option<Arrival>,
    spare: Sender<Vec<u8>>,
    stop: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
}

impl IoThread {
    pub fn start(
        mut socket: Reader,
        started: Instant,
        mut keep_alive: impl FnMut() + Send + 'static,
    ) -> Result<Self> {
        let ((arrived, arrivals), (spare, buffers)) = (bounded(MAX_WAITING), bounded::<Vec<u8>>(MAX_WAITING));
        let stop = Arc::new(AtomicBool::new(false));
        let (stopped, mut offered) = (Arc::clone(&stop), 0);
        let work = move || {
            while !stopped.load(Ordering::Relaxed) {
                socket.wait(PATIENCE);
                let now = started.elapsed().as_micros() as Micros;
                socket.drain(|ends, datagram| {
                    if !arrived.is_full() {
                        let mut buffer = buffers.try_recv().unwrap_or_default();
                        datagram.clone_into(&mut buffer);
                        _ = arrived.try_send((now, ends, buffer));
                    }
                });
                if now - offered >= PATIENCE {
                    offered = now;
                    keep_alive();
                }
            }
        };
        let thread = std::thread::Builder::new().name("snapwire i/o".into()).spawn(work);
        Ok(Self {
            arrivals,
            first: None,
            spare,
            stop,
            thread: Some(thread.map_err(|cause| Error::system("start the I/O thread", cause))?),
        })
    }

    /// Passes each waiting datagram to `each`, with the time at which it came.
    pub fn drain(&mut self, mut each: impl FnMut(Micros, Ends, &[u8])) {
        for (at, ends, buffer) in
            self.first.take().into_iter().chain(self.arrivals.try_iter().take(MAX_WAITING))
        {
            each(at, ends, &buffer);
            _ = self.spare.try_send(buffer);
        }
    }

    pub fn wait(&mut self, timeout: Micros) {
        if self.first.is_none() {
            self.first = self.arrivals.recv_timeout(Duration::from_micros(timeout.max(0) as u64)).ok();
        }
    }
}

impl Drop for IoThread {
    fn drop(&mut self) {
        self.stop.store(true, Ordering::Relaxed);
        self.thread.take().into_iter().for_each(|thread| _ = thread.join());
    }
}
