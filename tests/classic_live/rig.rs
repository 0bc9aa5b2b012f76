//! OpenArena's server on loopback, and a client through the C API.

use std::ffi::{CStr, CString};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::ptr::{null, null_mut};
use std::time::{Duration, Instant};

use snapwire::classic::ffi::*;

const PROGRAM: &str = "/usr/games/openarena-server";

/// Any struct of the C API, all zeros but for its size.
pub fn sized<T: Copy>() -> T {
    // SAFETY: callers name C structs of numbers and raw pointers, which start with a `u32` size.
    unsafe {
        let mut value = std::mem::zeroed::<T>();
        (&raw mut value).cast::<u32>().write(size_of::<T>() as u32);
        value
    }
}

pub struct Server {
    child: Child,
    pub home: PathBuf,
    pub address: CString,
}

impl Server {
    pub fn start(settings: &[(&str, &str)]) -> Option<Self> {
        if !Path::new(PROGRAM).exists() {
            let mut skipped = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tools/skipped"));
            assert!(skipped.arg("the live tests need openarena-server").status().unwrap().success());
            return None;
        }
        let address = std::net::UdpSocket::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let port = address.port().to_string();
        let home = std::env::temp_dir().join(format!("snapwire-live-{}-{port}", std::process::id()));
        std::fs::create_dir(&home).unwrap();
        let fixed = [
            ("dedicated", "1"),
            ("net_enabled", "1"),
            ("net_ip", "127.0.0.1"),
            ("net_port", &port),
            ("sv_master1", ""),
            ("sv_master2", ""),
            ("sv_pure", "0"),
            ("fs_homepath", home.to_str().unwrap()),
        ];
        let child = Command::new(PROGRAM)
            .args(fixed.iter().chain(settings).flat_map(|&(name, value)| ["+set", name, value]))
            .args(["+map", "oa_dm1"])
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let server = Self { child, home, address: CString::new(address.to_string()).unwrap() };
        assert!(server.ask(SNW_CLASSIC_QUERY_INFO).contains(r"\mapname\oa_dm1"));
        Some(server)
    }

    pub fn console(&mut self, line: &str) {
        self.child.stdin.as_mut().unwrap().write_all(format!("{line}\n").as_bytes()).unwrap();
    }

    pub fn ask(&self, what: u32) -> String {
        let (mut text, address) = ([0u8; 16384], self.address.as_ptr());
        // SAFETY: the address ends in a zero, and the buffer has the stated room.
        let length = unsafe {
            snw_classic_query(address, 20_000_000, what, text.as_mut_ptr().cast(), text.len(), null_mut())
        };
        String::from_utf8(text[..usize::try_from(length).unwrap()].into()).unwrap()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
        _ = std::fs::remove_dir_all(&self.home);
    }
}

/// An event, less the numbers that a demo assigns anew.
#[derive(Clone, PartialEq)]
pub struct Seen {
    pub kind: u32,
    pub time: i32,
    pub flags: u32,
    pub text: String,
    states: Vec<u8>,
}

impl Seen {
    /// # Safety
    /// The event is the last that its handle gave, with Quake 3's tables.
    unsafe fn of(event: &snw_classic_event) -> Self {
        let parts = [
            (event.player.cast(), if event.player.is_null() { 0 } else { size_of::<snw_q3_player>() }),
            (event.entities.cast(), event.entity_count * size_of::<snw_q3_entity>()),
            (event.areas, event.area_length),
        ];
        let mut states = Vec::new();
        // SAFETY: the caller's contract keeps the pointers alive, with these lengths.
        let text = unsafe {
            for (start, length) in parts.into_iter().filter(|part| part.1 > 0) {
                states.extend_from_slice(std::slice::from_raw_parts(start, length));
            }
            CStr::from_ptr(event.text).to_str().unwrap().into()
        };
        Self { kind: event.kind, time: event.time, flags: event.flags, text, states }
    }
}

pub fn read_demo(path: &CStr) -> Vec<Seen> {
    let mut demo = null_mut();
    let mut event = sized();
    let mut seen = Vec::new();
    // SAFETY: the handle is used between its creation and its destruction, and each event before the next poll.
    unsafe {
        assert_eq!(snw_classic_demo_create(path.as_ptr(), null(), &mut demo, null_mut()), 0);
        while u32::try_from(snw_classic_demo_poll(demo, &mut event)).unwrap() == 1 {
            seen.push(Seen::of(&event));
        }
        snw_classic_demo_destroy(demo);
    }
    seen
}

pub struct Player {
    pub handle: *mut snw_classic_client,
    pub seen: Vec<Seen>,
    /// What it keeps sending, and the newest snapshot's player.
    pub command: snw_q3_command,
    pub state: snw_q3_player,
    pub reason: Option<u32>,
}

/// Calls a function of the C API on a player's handle.
macro_rules! call {
    ($function:ident($player:expr $(, $argument:expr)*)) => {
        // SAFETY: a player's handle lives as long as it does, and callers pass live pointers.
        unsafe { $function($player.handle $(, $argument)*) }
    };
}
pub(crate) use call;

impl Player {
    pub fn join(server: &Server, protocol: u32) -> Self {
        let address = server.address.as_ptr();
        let userinfo = cr"\name\Tester".as_ptr();
        let mut handle = null_mut();
        let config = snw_classic_client_config { address, userinfo, protocol, ..sized() };
        // SAFETY: the config's texts outlive the call.
        assert_eq!(unsafe { snw_classic_client_create(&config, &mut handle, null_mut()) }, 0);
        Self { handle, seen: Vec::new(), command: sized(), state: sized(), reason: None }
    }

    pub fn status(&self) -> snw_classic_status {
        let mut status = sized();
        assert_eq!(call!(snw_classic_client_status(self, &mut status)), 0);
        status
    }

    pub fn config_string(&self, index: u32) -> String {
        let mut text = [0u8; 8192];
        let length =
            call!(snw_classic_client_config_string(self, index, text.as_mut_ptr().cast(), text.len()));
        String::from_utf8(text[..length as usize].into()).unwrap()
    }

    pub fn count(&self, kind: u32, text: &str) -> usize {
        self.seen.iter().filter(|seen| seen.kind == kind && seen.text.contains(text)).count()
    }

    pub fn until(&mut self, what: &str, done: impl Fn(&Self) -> bool) {
        let started = Instant::now();
        let mut event = sized();
        while !done(self) {
            let last = self.seen.last().map(|seen| (seen.kind, &seen.text));
            assert!(self.reason.is_none() && started.elapsed() < Duration::from_secs(25), "{what}: {last:?}");
            assert!(call!(snw_classic_client_wait(self, 16_000)) == 0);
            call!(snw_classic_client_move(self, (&raw const self.command).cast()));
            while call!(snw_classic_client_poll(self, &mut event)) == 1 {
                // SAFETY: the event is fresh, and a snapshot's player has Quake 3's layout.
                unsafe {
                    self.seen.push(Seen::of(&event));
                    self.state = event.player.cast::<snw_q3_player>().as_ref().copied().unwrap_or(self.state);
                }
                self.reason = (event.kind == SNW_CLASSIC_DISCONNECTED).then_some(event.number as u32);
            }
        }
    }

    pub fn snapshots(&mut self, count: u64) {
        let goal = self.status().snapshots + count;
        self.until("snapshots", |player| player.status().snapshots >= goal);
    }
}

impl Drop for Player {
    fn drop(&mut self) {
        call!(snw_classic_client_destroy(self));
    }
}
