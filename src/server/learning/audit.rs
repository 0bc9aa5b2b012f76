//! Watches what the model in use saves over the built-in one, to notice when the game has changed under it.

/// States in one verdict.
const WINDOW: u32 = 64;
/// A share of the built-in model's bits above this does harm; above the second, one window proves it.
const HARMFUL: f32 = 1.02;
const PLAINLY_HARMFUL: f32 = 1.15;
/// A share so many times the usual one is of another game.
const DRIFTED: f32 = 1.2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Fits,
    /// The model still helps, but much less than it did.
    Stale,
    Harms,
}

#[derive(Default)]
pub struct Audit {
    states: u32,
    bits: usize,
    builtin_bits: usize,
    /// The model's share of the built-in one's bits, over the windows in which it fitted.
    usual: Option<f32>,
    is_suspect: bool,
}

impl Audit {
    /// Notes the bits that a state takes with both models.
    pub fn add(&mut self, bits: usize, builtin_bits: usize) -> Verdict {
        self.states += 1;
        self.bits += bits;
        self.builtin_bits += builtin_bits;
        if self.states < WINDOW {
            return Verdict::Fits;
        }
        self.states = 0;
        let share =
            std::mem::take(&mut self.bits) as f32 / std::mem::take(&mut self.builtin_bits).max(1) as f32;
        let usual = self.usual.unwrap_or(share);
        if share <= HARMFUL && share <= DRIFTED * usual {
            self.usual = Some(usual + (share - usual) / 8.0);
            self.is_suspect = false;
            return Verdict::Fits;
        }
        // One window may be chance.
        let is_proved = std::mem::replace(&mut self.is_suspect, true) || share > PLAINLY_HARMFUL;
        match is_proved {
            false => Verdict::Fits,
            true if share > HARMFUL => Verdict::Harms,
            true => Verdict::Stale,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdicts(shares: &[usize]) -> Vec<Verdict> {
        let mut audit = Audit::default();
        shares.iter().filter_map(|&share| (0..WINDOW).map(|_| audit.add(share, 100)).last()).collect()
    }

    #[test]
    fn one_bad_window_is_chance_unless_it_is_very_bad() {
        assert_eq!(verdicts(&[60, 80, 60, 105, 62]), [Verdict::Fits; 5]);
        assert_eq!(verdicts(&[60, 80, 80])[2], Verdict::Stale);
        assert_eq!(verdicts(&[60, 105, 105])[2], Verdict::Harms);
        assert_eq!(verdicts(&[60, 130])[1], Verdict::Harms);
    }
}
