//! Factors of symmetric double-precision matrices, given as `size × size` numbers.

use faer::diag::Diag;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt;
use faer::linalg::evd::{self, ComputeEigenvectors};
use faer::{MatMut, MatRef, Par};

use crate::{Error, Result, ensure};

/// The factor of a positive definite matrix, in the form that [`solve`] takes.
pub fn cholesky(matrix: &[f64]) -> Result<Vec<f64>> {
    let size = side(matrix)?;
    let mut factor = matrix.to_vec();
    let needed = llt::factor::cholesky_in_place_scratch::<f64>(size, Par::Seq, Default::default());
    llt::factor::cholesky_in_place(
        MatMut::from_column_major_slice_mut(&mut factor, size, size),
        Default::default(),
        Par::Seq,
        MemStack::new(&mut MemBuffer::new(needed)),
        Default::default(),
    )
    .map_err(|_| Error::Invalid("the matrix is not positive definite".into()))?;
    Ok(factor)
}

/// The solution for each right-hand side, one after another, given a factor from [`cholesky`].
pub fn solve(factor: &[f64], sides: &[f64]) -> Result<Vec<f64>> {
    let size = side(factor)?;
    ensure!(sides.len().is_multiple_of(size), "each right-hand side needs {size} numbers");
    let mut solutions = sides.to_vec();
    llt::solve::solve_in_place(
        MatRef::from_column_major_slice(factor, size, size),
        MatMut::from_column_major_slice_mut(&mut solutions, size, sides.len() / size),
        Par::Seq,
        MemStack::new(&mut []),
    );
    Ok(solutions)
}

/// The eigenvalues, rising, and the eigenvectors, one after another.
pub fn eigen(matrix: &[f64]) -> Result<(Vec<f64>, Vec<f64>)> {
    let size = side(matrix)?;
    ensure!(matrix.iter().all(|value| value.is_finite()), "the matrix is not finite");
    let (mut values, mut vectors) = (Diag::zeros(size), vec![0.0; matrix.len()]);
    let wanted = ComputeEigenvectors::Yes;
    let needed = evd::self_adjoint_evd_scratch::<f64>(size, wanted, Par::Seq, Default::default());
    evd::self_adjoint_evd(
        MatRef::from_column_major_slice(matrix, size, size),
        values.as_mut(),
        Some(MatMut::from_column_major_slice_mut(&mut vectors, size, size)),
        Par::Seq,
        MemStack::new(&mut MemBuffer::new(needed)),
        Default::default(),
    )
    .map_err(|_| Error::Invalid("the eigenvalues did not converge".into()))?;
    Ok((values.column_vector().iter().copied().collect(), vectors))
}

fn side(matrix: &[f64]) -> Result<usize> {
    let size = matrix.len().isqrt();
    ensure!(size > 0 && size * size == matrix.len(), "the matrix must be square and not empty");
    Ok(size)
}
