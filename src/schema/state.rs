//! A state in canonical form: an array of 32-bit words, of which the first few are the library's own.

static_assertions::assert_cfg!(
    target_endian = "little",
    "a struct's bytes are copied as little-endian words"
);

/// Words in a state, the library's own included.
pub const MAX_WORDS: usize = 16384;
/// Fields in a type, whose checks take time with the square of this.
pub const MAX_FIELDS: usize = 1024;
/// Words at the start of every state that the library fills.
pub const OWN_WORDS: usize = 3;
pub use crate::vector::VECTOR;

/// An entity's own words.
pub mod entity_word {
    pub const GENERATION: usize = 0;
    pub const TELEPORTS: usize = 1;
    /// A negative value shows the state so many milliseconds late. Any but zero lifts the type's send interval.
    pub const SHIFT: usize = 2;
    /// The shift of a state after which the entity is destroyed at the next tick.
    pub const LAST_STATE: u32 = 2;
}

/// A command's own words.
pub mod command_word {
    pub const DURATION: usize = 0;
    pub const DURATION_BITS: u32 = 20;
    pub const VIEW: usize = 1;
    pub const VIEW_BITS: u32 = 22;
    pub const TICK: usize = 2;
    pub const TICK_BITS: u32 = 12;
}

/// The 64-bit value whose low half is in `word_index`.
#[inline]
pub fn wide(words: &[u32], word_index: usize) -> u64 {
    u64::from(words[word_index]) | u64::from(words[word_index + 1]) << 32
}

#[allow(unsafe_code)]
pub fn words_as_bytes(words: &[u32]) -> &[u8] {
    // SAFETY: the slice covers exactly the bytes of `words` and keeps their borrow. A u32 has no padding, so every
    // byte is initialised, and a u8 needs no alignment.
    unsafe { std::slice::from_raw_parts(words.as_ptr().cast(), size_of_val(words)) }
}

#[allow(unsafe_code)]
pub fn words_as_bytes_mut(words: &mut [u32]) -> &mut [u8] {
    // SAFETY: the slice covers exactly the initialised bytes of `words` and takes over their exclusive borrow. A u8
    // needs no alignment, and whatever bytes are written leave valid u32s.
    unsafe { std::slice::from_raw_parts_mut(words.as_mut_ptr().cast(), size_of_val(words)) }
}
