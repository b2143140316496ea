//! Factors of symmetric double-precision matrices, given as `size × size` numbers.

use faer::diag::Diag;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt;
use faer::linalg::evd::{self, ComputeEigenvectors};
use faer::{MatMut, MatRef, Par};

use crate::{Cancel, Error, Result, ensure};

/// From these sizes on, a factorisation can take a tenth of a second.
const LONG_CHOLESKY: usize = 1500;
const LONG_EIGEN: usize = 600;

/// The factor of a positive semi-definite `matrix + diag(ridge)`, in the form that [`solve`] takes.
///
/// Products in single precision leave a singular matrix slightly indefinite, so the diagonal is
/// raised by the least power of ten, from one part in 10⁷, that lets the factorisation succeed.
pub fn cholesky(matrix: &[f64], ridge: &[f64], cancel: &Cancel) -> Result<Vec<f64>> {
    let size = side(matrix)?;
    ensure!(ridge.len() == size, "give one ridge for each row");
    let needed = llt::factor::cholesky_in_place_scratch::<f64>(size, Par::Seq, Default::default());
    for power in -7..0 {
        let mut factor = matrix.to_vec();
        for (entry, ridge) in factor.iter_mut().step_by(size + 1).zip(ridge) {
            let damped = *entry + ridge;
            *entry = if damped == 0.0 { 1.0 } else { damped * (1.0 + 10f64.powi(power)) };
        }
        let factored = cancel.oversee(size >= LONG_CHOLESKY, move |_| {
            let outcome = llt::factor::cholesky_in_place(
                MatMut::from_column_major_slice_mut(&mut factor, size, size),
                Default::default(),
                Par::Seq,
                MemStack::new(&mut MemBuffer::new(needed)),
                Default::default(),
            );
            Ok(outcome.is_ok().then_some(factor))
        })?;
        if let Some(factor) = factored {
            return Ok(factor);
        }
    }
    Err(Error::Invalid("the numbers are too large to regress on: scale them down".into()))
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
pub fn eigen(matrix: &[f64], cancel: &Cancel) -> Result<(Vec<f64>, Vec<f64>)> {
    let size = side(matrix)?;
    ensure!(matrix.iter().all(|value| value.is_finite()), "the matrix is not finite");
    let matrix = matrix.to_vec();
    cancel.oversee(size >= LONG_EIGEN, move |_| decompose(&matrix, size))
}

fn decompose(matrix: &[f64], size: usize) -> Result<(Vec<f64>, Vec<f64>)> {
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
