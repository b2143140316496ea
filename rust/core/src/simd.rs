//! The instruction set that kernels dispatch to.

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
