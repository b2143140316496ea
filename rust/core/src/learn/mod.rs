//! Learners on tables of numbers, and the dense algebra under them. Unlike a BLAS, it answers alike
//! on any number of threads.

mod factors;
mod irls;
mod orthogonalise;
mod products;
mod ridge;
mod standardise;
pub mod svm;
mod table;
mod vectors;

pub use factors::{cholesky, eigen, solve};
pub use irls::{Stopping, least_absolute};
pub use orthogonalise::orthogonalised;
pub(crate) use products::multiply;
pub use products::{Finish, gram, product, squared_distances};
pub use ridge::ridge;
pub use standardise::standardise;
pub use table::Table;
pub(crate) use table::as_matrix;
