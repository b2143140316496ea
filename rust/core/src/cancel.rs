//! Stopping a long kernel from another thread.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;
use std::{panic, thread};

use crate::{Error, Result};

/// A flag that long kernels poll. `&Cancel::default()` lets them run to the end.
#[derive(Debug, Default)]
pub struct Cancel(AtomicBool);

impl Cancel {
    /// Asks the kernel to stop.
    pub fn raise(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// Whether the kernel was asked to stop.
    pub fn is_raised(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }

    /// [`Error::Cancelled`] once the flag is raised.
    pub fn check(&self) -> Result<()> {
        if self.is_raised() { Err(Error::Cancelled) } else { Ok(()) }
    }

    /// Runs `work`, some of whose steps cannot poll a flag, as a library's factorisations cannot.
    ///
    /// If it `is_long` it gets a thread and a flag of its own, so that the caller can leave as soon
    /// as this flag is raised. The thread then ends after the step that it is in.
    pub(crate) fn oversee<R: Send + 'static>(
        &self,
        is_long: bool,
        work: impl FnOnce(&Cancel) -> Result<R> + Send + 'static,
    ) -> Result<R> {
        if !is_long {
            return work(self);
        }
        let (flag, (running, ended)) = (Arc::new(Self::default()), channel::<()>());
        let own_flag = flag.clone();
        let worker = thread::Builder::new().spawn(move || {
            let _until_it_ends = running;
            work(&own_flag)
        });
        let worker =
            worker.map_err(|cause| Error::Invalid(format!("cannot start a thread: {cause}")))?;
        while ended.recv_timeout(Duration::from_millis(20)) == Err(RecvTimeoutError::Timeout) {
            self.check().inspect_err(|_| flag.raise())?;
        }
        worker.join().unwrap_or_else(|cause| panic::resume_unwind(cause))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_deaf_step_is_left_behind_and_told_so() {
        let (cancel, (release, held), (report, told)) = (Cancel::default(), channel(), channel());
        assert_eq!(cancel.oversee(true, |_| Ok(7)), Ok(7));
        cancel.raise();
        let outcome = cancel.oversee(true, move |flag| {
            held.recv().unwrap();
            Ok(report.send(flag.is_raised()))
        });
        assert_eq!(outcome, Err(Error::Cancelled));
        release.send(()).unwrap();
        assert!(told.recv().unwrap());
    }
}
