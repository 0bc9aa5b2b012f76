//! Random bytes for keys and tokens.

use crate::error::{Error, Result};
use crate::random::Random;

/// Gives 32 bytes a call: from the system, or from `seed`.
pub fn entropy(seed: Option<u64>) -> impl FnMut() -> Result<[u8; 32]> {
    let mut seeded = seed.map(Random::new);
    move || {
        let mut bytes = [0; 32];
        match &mut seeded {
            Some(random) => bytes.fill_with(|| random.next() as u8),
            None => getrandom::fill(&mut bytes).map_err(|cause| Error::system("get random bytes", cause))?,
        }
        Ok(bytes)
    }
}
