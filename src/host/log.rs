//! The library's diagnostics, for the engine's own log.

use super::refusals::Refusals;
use crate::endpoint::Health;
use crate::link::Reason;
use crate::time::{Micros, SECOND};

/// Lines beyond these are dropped until the next poll, so that a log which is never polled stays bounded.
const MAX_WAITING: usize = 4096;
/// With its terminating zero, a line fits a C buffer of 1,024 bytes.
const MAX_LINE_BYTES: usize = 1023;

/// How much a line matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum LogLevel {
    /// The usual course of things.
    Info = 1,
    /// Something that may need a look.
    Warning = 2,
    /// Something has stopped working.
    Error = 3,
}

impl LogLevel {
    pub(super) fn of(reason: Reason) -> Self {
        if matches!(reason, Reason::Left | Reason::Kicked | Reason::Shutdown) {
            Self::Info
        } else {
            Self::Warning
        }
    }
}

/// Takes one line, which has no control characters.
pub type LogHook = Box<dyn FnMut(LogLevel, &str) + Send>;

struct LogLine {
    level: LogLevel,
    text: String,
}

pub struct Log {
    hook: LogHook,
    seen: Health,
    next_look: Micros,
    waiting: Vec<LogLine>,
}

impl Log {
    pub fn new(hook: LogHook, seen: Health) -> Self {
        Self { hook, seen, next_look: 0, waiting: Vec::new() }
    }

    #[cold]
    pub fn say(&mut self, level: LogLevel, line: std::fmt::Arguments<'_>) {
        if self.waiting.len() < MAX_WAITING {
            let text = crate::link::printable(&line.to_string(), MAX_LINE_BYTES);
            self.waiting.push(LogLine { level, text });
        }
    }

    /// Runs the hook, at the end of a run of polls: there, what it throws can cost the engine no event.
    pub fn deliver(&mut self, now: Micros, refusals: Option<&mut Refusals>, health: impl FnOnce() -> Health) {
        self.watch(now, refusals, health);
        for line in self.waiting.drain(..) {
            (self.hook)(line.level, &line.text);
        }
    }

    /// Says what the counts have gained, at most once a second, so that no flood fills a log.
    fn watch(&mut self, now: Micros, refusals: Option<&mut Refusals>, health: impl FnOnce() -> Health) {
        if now < self.next_look {
            return;
        }
        let health = health();
        let seen = std::mem::replace(&mut self.seen, health);
        self.next_look = now + SECOND;
        for (level, count, what) in [
            (
                LogLevel::Warning,
                health.dropped.saturating_sub(seen.dropped),
                "datagrams dropped as malformed, forged, repeated or late",
            ),
            (
                LogLevel::Warning,
                health.deferred.saturating_sub(seen.deferred),
                "entity updates deferred by the bandwidth limit",
            ),
            (LogLevel::Info, health.mispredictions.saturating_sub(seen.mispredictions), "mispredictions"),
        ] {
            if count != 0 {
                self.say(level, format_args!("{what}: {count}"));
            }
        }
        if let Some(refusals) = refusals {
            refusals.report(|line| self.say(LogLevel::Warning, line));
        }
        if health.model != seen.model {
            self.say(LogLevel::Info, format_args!("now using learnt model {}", health.model));
        }
    }
}
