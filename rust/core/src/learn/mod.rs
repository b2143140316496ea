//! The dense algebra under regression. Unlike a BLAS, it answers alike on any number of threads.

mod factors;
mod products;

pub use factors::{cholesky, eigen, solve};
pub use products::{Table, gram, product, transposed_product};
