//! The round trip, smoothed as in RFC 6298.

use crate::time::{MILLISECOND, Micros};

#[derive(Clone, Copy, Debug)]
pub struct RoundTrip {
    smoothed: Micros,
    variation: Micros,
    jitter: Micros,
    latest: Option<Micros>,
}

impl Default for RoundTrip {
    /// A slow path, until the first sample says otherwise.
    fn default() -> Self {
        Self { smoothed: 200 * MILLISECOND, variation: 50 * MILLISECOND, jitter: 0, latest: None }
    }
}

impl RoundTrip {
    #[inline]
    pub fn smoothed(&self) -> Micros {
        self.smoothed
    }

    /// The mean deviation from the smoothed value.
    #[inline]
    pub fn variation(&self) -> Micros {
        self.variation
    }

    /// The mean difference between one sample and the next. A growing queue hardly raises it.
    #[inline]
    pub fn jitter(&self) -> Micros {
        self.jitter
    }

    #[inline]
    pub(super) fn add(&mut self, sample: Micros) {
        match self.latest.replace(sample) {
            Some(previous) => {
                self.jitter += ((sample - previous).abs() - self.jitter) / 16;
                self.variation += ((sample - self.smoothed).abs() - self.variation) / 4;
                self.smoothed += (sample - self.smoothed) / 8;
            }
            None => {
                self.smoothed = sample;
                self.variation = sample / 4;
            }
        }
    }
}
