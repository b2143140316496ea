//! The one door to Rayon, so that a caller can keep a whole kernel on its own thread.
//!
//! Results come back in index order. To get the same answer on any number of threads, cut work
//! into pieces whose size does not depend on [`threads`], and add the pieces up in order.

use std::cell::Cell;

use rayon::prelude::*;

thread_local! {
    static SERIAL: Cell<bool> = const { Cell::new(false) };
}

/// Runs `work` on this thread alone: nothing inside it touches a thread pool.
pub fn serial<R>(work: impl FnOnce() -> R) -> R {
    struct Restore(bool);
    impl Drop for Restore {
        fn drop(&mut self) {
            SERIAL.set(self.0);
        }
    }
    let _restore = Restore(SERIAL.replace(true));
    work()
}

/// How many threads the functions of this module would use.
pub fn threads() -> usize {
    if SERIAL.get() { 1 } else { rayon::current_num_threads() }
}

/// `[work(0), work(1), …]`.
pub fn map<R: Send>(count: usize, work: impl Fn(usize) -> R + Sync) -> Vec<R> {
    map_with(count, || (), |(), index| work(index))
}

/// [`map`] with scratch space that neighbouring calls share.
pub fn map_with<T, R: Send>(
    count: usize,
    scratch: impl Fn() -> T + Sync,
    work: impl Fn(&mut T, usize) -> R + Sync,
) -> Vec<R> {
    if count <= 1 || threads() == 1 {
        let mut space = scratch();
        (0..count).map(|index| work(&mut space, index)).collect()
    } else {
        (0..count).into_par_iter().map_init(&scratch, &work).collect()
    }
}

/// Calls `work(index, chunk)` on each `length` items of `items`; the last chunk may be shorter.
pub fn for_chunks<I: Send>(items: &mut [I], length: usize, work: impl Fn(usize, &mut [I]) + Sync) {
    for_chunks_with(items, length, || (), |(), index, chunk| work(index, chunk));
}

/// [`for_chunks`] with scratch space that neighbouring calls share.
pub fn for_chunks_with<T, I: Send>(
    items: &mut [I],
    length: usize,
    scratch: impl Fn() -> T + Sync,
    work: impl Fn(&mut T, usize, &mut [I]) + Sync,
) {
    let length = length.max(1);
    if items.len() <= length || threads() == 1 {
        let mut space = scratch();
        for (index, chunk) in items.chunks_mut(length).enumerate() {
            work(&mut space, index, chunk);
        }
    } else {
        let chunks = items.par_chunks_mut(length).enumerate();
        chunks.for_each_init(&scratch, |space, (index, chunk)| work(space, index, chunk));
    }
}

/// `(first(), second())`.
pub fn join<A: Send, B: Send>(
    first: impl FnOnce() -> A + Send,
    second: impl FnOnce() -> B + Send,
) -> (A, B) {
    if threads() == 1 { (first(), second()) } else { rayon::join(first, second) }
}
