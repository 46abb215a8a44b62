//! The thread that called ulpmap. The engine works on other threads, and this one runs the user's code for it.
//!
//! So that code sees the caller's streams, modes and floating-point state, and the engine sees none of them.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

use crate::device::host::Environment;
use crate::error::{Error, ErrorKind, Result};

/// How often signals are looked for.
const POLL: Duration = Duration::from_millis(20);
/// How long an interrupted call waits for the engine, which otherwise ends unseen.
const GRACE: Duration = Duration::from_millis(500);
/// As much as a program's main thread has.
const STACK: usize = 8 << 20;

enum Message {
    Run(Box<dyn FnOnce(Python<'_>) + Send>),
    Finished,
}

#[derive(Clone)]
pub struct Caller {
    messages: Sender<Message>,
    environment: Environment,
    cancelled: Arc<AtomicBool>,
    /// The first that the user's code raised.
    exception: Arc<Mutex<Option<PyErr>>>,
}

/// Tells the caller that the work has ended, even by a panic.
struct Finishing(Sender<Message>);

impl Drop for Finishing {
    fn drop(&mut self) {
        _ = self.0.send(Message::Finished);
    }
}

fn cancelled() -> Error {
    Error::new(ErrorKind::Cancelled, "the job was cancelled")
}

impl Caller {
    /// Does `work` on another thread, and serves it until it ends or a signal's handler raises. Also gives the first
    /// exception of the user's code.
    pub fn serve<T: Send + 'static>(
        py: Python<'_>,
        work: impl FnOnce(Self) -> T + Send + 'static,
    ) -> PyResult<(T, Option<PyErr>)> {
        static PROCESS: OnceLock<u32> = OnceLock::new();
        if *PROCESS.get_or_init(std::process::id) != std::process::id() {
            return Err(PyRuntimeError::new_err(
                "ulpmap's threads do not survive a fork; start processes with 'spawn'",
            ));
        }
        let ((messages, inbox), (cancelled, exception)) = (mpsc::channel(), Default::default());
        let caller = Self { messages, environment: Environment::current(), cancelled, exception };
        let ours = caller.clone();
        let thread = std::thread::Builder::new().stack_size(STACK).spawn(move || {
            let _finishing = Finishing(ours.messages.clone());
            Environment::reset();
            work(ours)
        })?;
        let inbox = Mutex::new(inbox);
        let next = |patience| py.detach(|| receive(&inbox.lock().unwrap_or_else(PoisonError::into_inner), patience));
        loop {
            match next(POLL) {
                Some(Message::Run(task)) => task(py),
                Some(Message::Finished) => break,
                None => {}
            }
            if let Err(interruption) = py.check_signals() {
                caller.cancelled.store(true, Ordering::Relaxed);
                while let Some(Message::Run(_)) = next(GRACE) {}
                return Err(interruption);
            }
        }
        let outcome = py
            .detach(|| thread.join())
            .map_err(|_| PyRuntimeError::new_err("a panic ended the job; please report it"))?;
        Ok((outcome, caller.exception.lock().unwrap_or_else(PoisonError::into_inner).take()))
    }

    pub fn cancelled(&self) -> Arc<AtomicBool> {
        self.cancelled.clone()
    }

    /// Has the caller's thread do `task`.
    pub fn run<T: Send + 'static>(
        &self,
        task: impl FnOnce(Python<'_>) -> PyResult<Result<T>> + Send + 'static,
    ) -> Result<T> {
        let ((answer, answered), caller) = (mpsc::sync_channel(1), self.clone());
        let task = move |py: Python<'_>| _ = answer.send(caller.unless_cancelled(py, task));
        self.messages.send(Message::Run(Box::new(task))).map_err(|_| cancelled())?;
        answered.recv().map_err(|_| cancelled())?
    }

    /// Does `task` on this thread, in the caller's floating-point environment.
    pub fn run_here<T>(&self, task: impl FnOnce(Python<'_>) -> PyResult<Result<T>>) -> Result<T> {
        let attached = || Python::try_attach(|py| self.unless_cancelled(py, task)).unwrap_or_else(|| Err(cancelled()));
        self.environment.run(attached)
    }

    /// An exception ends the whole command. Its error has the traceback, for a program that prints errors.
    fn unless_cancelled<T>(&self, py: Python<'_>, task: impl FnOnce(Python<'_>) -> PyResult<Result<T>>) -> Result<T> {
        if self.cancelled.load(Ordering::Relaxed) {
            return Err(cancelled());
        }
        task(py).unwrap_or_else(|exception| {
            let traceback = exception.traceback(py).and_then(|traceback| traceback.format().ok()).unwrap_or_default();
            let error =
                Error::new(ErrorKind::Subject, format!("the subject raised an exception\n{traceback}{exception}"));
            self.exception.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert(exception);
            Err(error)
        })
    }
}

fn receive(inbox: &Receiver<Message>, patience: Duration) -> Option<Message> {
    match inbox.recv_timeout(patience) {
        Ok(message) => Some(message),
        Err(RecvTimeoutError::Timeout) => None,
        Err(RecvTimeoutError::Disconnected) => Some(Message::Finished),
    }
}
