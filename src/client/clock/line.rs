//! A least-squares line through the arrivals of ticks, which forgets old ones.

/// Both axes are in microseconds: a tick's pace, and its lag, which is its arrival time less its pace.
#[derive(Clone, Copy, Default)]
pub struct Line {
    weight: f64,
    mean_pace: f64,
    mean_lag: f64,
    /// Weighted sums of products of the distances from those means.
    pace_pace: f64,
    pace_lag: f64,
    lag_lag: f64,
}

impl Line {
    /// Earlier points keep the share `kept` of their weight.
    pub fn add(&mut self, pace: f64, lag: f64, kept: f64) {
        self.weight = self.weight * kept + 1.0;
        let pace_distance = pace - self.mean_pace;
        let lag_distance = lag - self.mean_lag;
        self.mean_pace += pace_distance / self.weight;
        self.mean_lag += lag_distance / self.weight;
        self.pace_pace = self.pace_pace * kept + pace_distance * (pace - self.mean_pace);
        self.pace_lag = self.pace_lag * kept + pace_distance * (lag - self.mean_lag);
        self.lag_lag = self.lag_lag * kept + lag_distance * (lag - self.mean_lag);
    }

    /// A pace and its lag that lie on the line, whatever its slope.
    pub fn centre(&self) -> (f64, f64) {
        (self.mean_pace, self.mean_lag)
    }

    /// The slope, drawn toward zero as far as points of this variance could have given it by chance.
    pub fn credible_slope(&self, variance: f64) -> f64 {
        if self.pace_pace <= 0.0 {
            return 0.0;
        }
        let slope = self.pace_lag / self.pace_pace;
        // The square of three standard errors.
        let chance = 9.0 * variance / self.pace_pace;
        slope * (1.0 - chance / (slope * slope).max(chance))
    }

    /// Of the points about the line.
    pub fn variance(&self) -> f64 {
        let explained = self.pace_lag * self.pace_lag / self.pace_pace.max(1.0);
        (self.lag_lag - explained).max(0.0) / (self.weight - 2.0).max(1.0)
    }
}
