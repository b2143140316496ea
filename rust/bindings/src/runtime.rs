//! Where a kernel runs: without the GIL, on our own pool, deaf to neither Ctrl-C nor a fork.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{RecvTimeoutError, sync_channel};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use lineament::{Cancel, Error, parallel};
use pyo3::exceptions::{PyKeyboardInterrupt, PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

/// Below this many microseconds of work, waking the pool costs more than it saves.
const WORTH_THREADS: f64 = 200.0;
/// Below this many, a call may hold the calling thread without listening for Ctrl-C.
const WORTH_INTERRUPTING: f64 = 100_000.0;
const SIGNAL_POLL: Duration = Duration::from_millis(50);
const MOST_THREADS: usize = 1024;

/// Zero until it is set or first read.
static THREADS: AtomicUsize = AtomicUsize::new(0);
/// The pool and the process that started it. Locked only under the GIL, so never during a fork.
static POOL: Mutex<Option<(u32, Arc<ThreadPool>)>> = Mutex::new(None);

thread_local! {
    static IN_A_BATCH: Cell<bool> = const { Cell::new(false) };
}

/// Says that this thread is one of several that fill the cores, so its short kernels stay on it.
#[pyfunction]
pub fn join_batch() {
    IN_A_BATCH.set(true);
}

/// Use this many threads from now on.
#[pyfunction]
pub fn set_num_threads(count: i64) -> PyResult<()> {
    if !(1..=MOST_THREADS as i64).contains(&count) {
        let text = format!("the number of threads must be from 1 to {MOST_THREADS}, not {count}");
        return Err(PyValueError::new_err(text));
    }
    THREADS.store(count as usize, Ordering::Relaxed);
    Ok(())
}

/// The threads in use: as set, else OMP_NUM_THREADS, else all cores.
#[pyfunction]
pub fn get_num_threads() -> usize {
    if THREADS.load(Ordering::Relaxed) == 0 {
        let asked = std::env::var("OMP_NUM_THREADS").ok().and_then(|list| {
            list.split(',').next()?.trim().parse::<std::num::NonZero<usize>>().ok()
        });
        let count = asked.or_else(|| std::thread::available_parallelism().ok());
        THREADS.store(count.map_or(1, usize::from).min(MOST_THREADS), Ordering::Relaxed);
    }
    THREADS.load(Ordering::Relaxed)
}

/// The instruction set that the kernels run on.
#[pyfunction]
pub fn simd_level() -> &'static str {
    lineament::simd::level_name()
}

/// The instruction sets that this processor has, widest first.
#[pyfunction]
pub fn simd_levels() -> Vec<&'static str> {
    lineament::simd::available().into_iter().map(|(name, _)| name).collect()
}

/// Runs `kernel` without the GIL. `microseconds` is a rough guess at its time on one thread.
pub fn run<R: Send>(
    py: Python<'_>,
    microseconds: f64,
    kernel: impl FnOnce(&Cancel) -> lineament::Result<R> + Send,
) -> PyResult<R> {
    let (mut kernel, mut answer) = (Some(kernel), None);
    run_erased(py, microseconds, &mut |cancel| {
        answer = kernel.take().map(|kernel| kernel(cancel)).transpose()?;
        Ok(())
    })?;
    Ok(answer.expect("a kernel that succeeds leaves its answer"))
}

/// [`run`] for a kernel that uses one thread, and so needs the pool only to be interrupted.
pub fn run_alone<R: Send>(
    py: Python<'_>,
    microseconds: f64,
    kernel: impl FnOnce(&Cancel) -> lineament::Result<R> + Send,
) -> PyResult<R> {
    run(py, if microseconds < WORTH_INTERRUPTING { 0.0 } else { microseconds }, kernel)
}

type Kernel<'a> = &'a mut (dyn FnMut(&Cancel) -> lineament::Result<()> + Send);

/// The body of [`run`], compiled once for all kernels.
fn run_erased(py: Python<'_>, microseconds: f64, kernel: Kernel) -> PyResult<()> {
    let cancel = Cancel::default();
    let mut guarded = || catch_unwind(AssertUnwindSafe(|| kernel(&cancel)));
    let threads = get_num_threads();
    let alone = threads == 1 || IN_A_BATCH.get();
    let outcome = if microseconds < if alone { WORTH_INTERRUPTING } else { WORTH_THREADS } {
        py.detach(|| parallel::serial(guarded))
    } else {
        let pool = pool(py, threads)?;
        py.detach(|| {
            let (sender, receiver) = sync_channel(1);
            pool.in_place_scope(|scope| {
                scope.spawn(move |_| drop(sender.send(guarded())));
                loop {
                    match receiver.recv_timeout(SIGNAL_POLL) {
                        Ok(outcome) => return PyResult::Ok(outcome),
                        Err(RecvTimeoutError::Disconnected) => unreachable!("the job always sends"),
                        Err(RecvTimeoutError::Timeout) => {
                            Python::attach(|py| py.check_signals())
                                .inspect_err(|_| cancel.raise())?;
                        }
                    }
                }
            })
        })?
    };
    match outcome {
        Ok(result) => result.map_err(to_python),
        Err(panic) => {
            let text = panic.downcast_ref::<String>().map(String::as_str);
            let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message");
            Err(PyRuntimeError::new_err(format!("a bug in Lineament, please report it: {text}")))
        }
    }
}

fn pool(_holds_gil: Python<'_>, threads: usize) -> PyResult<Arc<ThreadPool>> {
    let mut slot = POOL.lock().unwrap_or_else(PoisonError::into_inner);
    let process = std::process::id();
    // A forked child has the pool without its threads, and must not even drop it.
    std::mem::forget(slot.take_if(|(owner, _)| *owner != process));
    if let Some((_, pool)) = slot.as_ref().filter(|(_, pool)| pool.current_num_threads() == threads)
    {
        return Ok(pool.clone());
    }
    let pool = ThreadPoolBuilder::new().num_threads(threads).build().map_err(|cause| {
        PyRuntimeError::new_err(format!("cannot start {threads} threads ({cause}); use fewer"))
    })?;
    Ok(slot.insert((process, Arc::new(pool))).1.clone())
}

/// The Python exception for a kernel's refusal.
pub fn to_python(error: Error) -> PyErr {
    match error {
        Error::Invalid(text) => PyValueError::new_err(text),
        Error::Cancelled => PyKeyboardInterrupt::new_err(()),
    }
}
