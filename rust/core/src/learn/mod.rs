//! Least absolute deviations, and the dense algebra under regression. Unlike a BLAS, it answers
//! alike on any number of threads.

mod factors;
mod irls;
mod products;
mod standardise;

pub use factors::{cholesky, eigen, solve};
pub use irls::{Stopping, least_absolute};
pub(crate) use products::multiply;
pub use products::{Finish, Table, gram, product, squared_distances};
pub use standardise::standardise;
