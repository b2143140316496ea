//! What a kernel can refuse with.

/// Why a kernel gave no answer.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The input cannot be used. The text gives the cause and the remedy.
    #[error("{0}")]
    Invalid(String),
    /// The caller raised the [`Cancel`](crate::Cancel) flag.
    #[error("cancelled")]
    Cancelled,
}

/// The result of a kernel.
pub type Result<T> = std::result::Result<T, Error>;

/// Returns [`Error::Invalid`] with the formatted text unless the condition holds.
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $($text:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Error::Invalid(format!($($text)+)));
        }
    };
}
