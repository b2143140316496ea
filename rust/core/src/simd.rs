//! The instruction set that kernels dispatch to, and buffers that suit its vectors.

use std::ops::{Deref, DerefMut};
use std::sync::LazyLock;

use fearless_simd::Level;

static LEVEL: LazyLock<(&str, Level)> = LazyLock::new(|| {
    let levels = available();
    let wanted = std::env::var("LINEAMENT_SIMD").unwrap_or_default();
    *levels.iter().find(|(name, _)| *name == wanted).unwrap_or(&levels[0])
});

/// The levels that this processor runs, by name, widest first.
pub fn available() -> Vec<(&'static str, Level)> {
    let best = Level::new();
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    let named = [
        best.as_avx512().map(|token| ("avx512", Level::Avx512(token))),
        best.as_avx2().map(|token| ("avx2", Level::Avx2(token))),
        best.as_sse4_2().map(|token| ("sse4.2", Level::Sse4_2(token))),
        Some(("baseline", Level::baseline())),
    ];
    #[cfg(not(any(target_arch = "x86", target_arch = "x86_64")))]
    let named = [Some(("baseline", best))];
    named.into_iter().flatten().collect()
}

/// The widest level, or the one of [`available`] that the variable `LINEAMENT_SIMD` names.
#[inline]
pub fn level() -> Level {
    LEVEL.1
}

/// The name of [`level`].
pub fn level_name() -> &'static str {
    LEVEL.0
}

/// A zeroed buffer that starts on a cache line, so that its vectors do not straddle two.
pub(crate) struct Aligned<T> {
    items: Vec<T>,
    start: usize,
}

impl<T: Copy + Default> Aligned<T> {
    pub fn zeroed(length: usize) -> Self {
        let most_skipped = 64 / size_of::<T>();
        let mut items = vec![T::default(); length + most_skipped];
        let start = items.as_ptr().align_offset(64).min(most_skipped);
        items.truncate(start + length);
        Self { items, start }
    }
}

impl<T> Deref for Aligned<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        &self.items[self.start..]
    }
}

impl<T> DerefMut for Aligned<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.items[self.start..]
    }
}
