//! The one door to Rayon, so that a caller can keep a whole kernel on its own thread.
//!
//! Threads take items from the front of one queue, so put the longest first. Results come back in
//! the items' order. To get the same answer on any number of threads, cut work into pieces whose
//! size does not depend on [`threads`], and add the pieces up in order.

use std::cell::Cell;
use std::sync::{Mutex, PoisonError};

/// A thread takes this many turns at the queue of a long list, so that all end at about one time.
const TURNS: usize = 32;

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

/// `work(item)` for each item.
pub fn map<I: Send, R: Send>(
    items: impl IntoIterator<Item = I, IntoIter: ExactSizeIterator + Send>,
    work: impl Fn(I) -> R + Sync,
) -> Vec<R> {
    map_with(items, || (), |(), item| work(item))
}

/// [`map`] with scratch space for each thread.
pub fn map_with<T, I: Send, R: Send>(
    items: impl IntoIterator<Item = I, IntoIter: ExactSizeIterator + Send>,
    scratch: impl Fn() -> T + Sync,
    work: impl Fn(&mut T, I) -> R + Sync,
) -> Vec<R> {
    let items = items.into_iter();
    let mut answers: Vec<Option<R>> = std::iter::repeat_with(|| None).take(items.len()).collect();
    share_out(items.zip(&mut answers), scratch, |space, (item, answer)| {
        *answer = Some(work(space, item));
    });
    answers.into_iter().map(|answer| answer.expect("the queue was emptied")).collect()
}

/// Calls `work(index, chunk)` on each `length` items of `items`; the last chunk may be shorter.
pub fn for_chunks<I: Send>(items: &mut [I], length: usize, work: impl Fn(usize, &mut [I]) + Sync) {
    for_chunks_with(items, length, || (), |(), index, chunk| work(index, chunk));
}

/// [`for_chunks`] with scratch space for each thread.
pub fn for_chunks_with<T, I: Send>(
    items: &mut [I],
    length: usize,
    scratch: impl Fn() -> T + Sync,
    work: impl Fn(&mut T, usize, &mut [I]) + Sync,
) {
    let chunks = items.chunks_mut(length.max(1)).enumerate();
    share_out(chunks, scratch, |space, (index, chunk)| work(space, index, chunk));
}

fn share_out<T, I>(
    items: impl ExactSizeIterator<Item = I> + Send,
    scratch: impl Fn() -> T + Sync,
    work: impl Fn(&mut T, I) + Sync,
) {
    let workers = if items.len() > 1 { threads().min(items.len()) } else { 1 };
    let at_a_time = (items.len() / (TURNS * workers)).max(1);
    let queue = Mutex::new(items);
    on_threads(workers, &|| {
        let (mut space, mut taken) = (None, Vec::with_capacity(at_a_time));
        loop {
            let mut rest = queue.lock().unwrap_or_else(PoisonError::into_inner);
            taken.extend(rest.by_ref().take(at_a_time));
            drop(rest);
            if taken.is_empty() {
                return;
            }
            let space = space.get_or_insert_with(&scratch);
            taken.drain(..).for_each(|item| work(space, item));
        }
    });
}

/// Runs `worker` this many times, side by side as far as threads are free.
fn on_threads(count: usize, worker: &(dyn Fn() + Sync)) {
    if count <= 1 {
        return worker();
    }
    rayon::join(|| on_threads(count / 2, worker), || on_threads(count - count / 2, worker));
}

/// `(first(), second())`.
pub fn join<A: Send, B: Send>(
    first: impl FnOnce() -> A + Send,
    second: impl FnOnce() -> B + Send,
) -> (A, B) {
    if threads() == 1 { (first(), second()) } else { rayon::join(first, second) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_item_is_worked_on_once_and_answers_keep_their_order() {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
        for count in [0, 1, 2, 95, 96, 1000] {
            let squares: Vec<usize> = (0..count).map(|item| item * item).collect();
            assert_eq!(pool.install(|| map(0..count, |item| item * item)), squares);
            let mut visits = vec![0; count];
            let visit = |_, chunk: &mut [u8]| chunk.iter_mut().for_each(|item| *item += 1);
            pool.install(|| for_chunks(&mut visits, 7, visit));
            assert_eq!(visits, vec![1; count]);
        }
    }
}
