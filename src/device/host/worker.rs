//! The user's code runs in processes of its own, so that it cannot crash ulpmap, end it, or touch its figures. No
//! signal handler is needed for that.
//!
//! A worker is a fork of this process that loads the code and serves one thread at a time. A socket carries the
//! requests and the answers, and shared memory the buffers.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitStatus;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use crate::device::{BLOCK, Binding};
use crate::error::{Error, ErrorKind, Remedy, Result};
use crate::float::{Bits, Input, Span};
use crate::subject::Source;

/// Loads the code, in a worker. The text names what was loaded, on one line, and must be the same in every worker.
pub type Loader = Box<dyn Fn() -> Result<(Box<dyn Source>, String)> + Send + Sync>;

/// The outputs, and then each argument.
type Buffers = [[f32; BLOCK as usize]; 5];

/// The number of inputs, whether they are consecutive, and then the first of them.
type Request = [u32; 3];

const ILLEGAL: &str = "the subject crashed on an instruction that this CPU lacks, or on a trap (SIGILL)";

/// What starts an answer that is an error. Any other is one line.
const FAILED: char = '!';

/// The outputs for each batch of inputs, of at most a block, from quiet workers that serve nothing else. A trial may
/// give the code inputs that it is not made for, so a batch may crash it, and fails if it takes longer than `patience`.
pub fn try_out(load: &Loader, binding: Binding, batches: &[&[Input]], patience: Duration) -> Vec<Result<Vec<f32>>> {
    let mut spare = None;
    let mut run = |inputs: &[Input]| {
        let mut worker =
            spare.take().map_or_else(|| Worker::start(load, binding, true).map(|started| started.0), Ok)?;
        _ = worker.socket.get_ref().set_read_timeout(Some(patience));
        worker.run(&binding.buffers(inputs).iter().map(Vec::as_slice).collect::<Vec<_>>())?;
        Ok(spare.insert(worker).memory.buffers()[0][..inputs.len()].to_vec())
    };
    batches.iter().map(|inputs| run(inputs)).collect()
}

/// The workers of one subject. There are as many as threads have needed at once.
pub struct Workers {
    load: Loader,
    binding: Binding,
    /// The loader's text.
    pub loaded: String,
    idle: Mutex<Vec<Worker>>,
}

impl Workers {
    pub fn start(load: Loader, binding: Binding) -> Result<Self> {
        let (worker, loaded) = Worker::start(&load, binding, false)?;
        Ok(Self { load, binding, loaded, idle: Mutex::new(vec![worker]) })
    }

    /// Does `work` with a worker that no other thread has. One that fails is not used again.
    fn with_worker(&self, work: impl FnOnce(&mut Worker) -> Result<()>) -> Result<()> {
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let spare = idle().pop();
        let mut worker = match spare {
            Some(worker) => worker,
            None => match Worker::start(&self.load, self.binding, false)? {
                (worker, loaded) if loaded == self.loaded => worker,
                _ => return Err(Error::new(ErrorKind::Subject, "the subject's files changed while it was measured")),
            },
        };
        work(&mut worker).map(|()| idle().push(worker))
    }

    /// Passes the outputs of a span within a block to `visit`.
    pub fn run_span(&self, span: Span, visit: impl FnOnce(&[f32])) -> Result<()> {
        let count = span.count() as usize;
        self.with_worker(|worker| match worker.ask([count as u32, 1, span.first]) {
            Ok(()) => {
                visit(&worker.memory.buffers()[0][..count]);
                Ok(())
            }
            Err(error) => {
                let arguments = self.binding.buffers(&(span.first..=span.last).map(Input::from).collect::<Vec<_>>());
                Err(self.locate(error, &arguments.iter().map(Vec::as_slice).collect::<Vec<_>>()))
            }
        })
    }

    /// As [`Source::run`], for at most a block.
    pub fn run(&self, arguments: &[&[f32]], outputs: &mut [f32]) -> Result<()> {
        self.with_worker(|worker| {
            worker.run(arguments).map_err(|error| self.locate(error, arguments))?;
            outputs.copy_from_slice(&worker.memory.buffers()[0][..outputs.len()]);
            Ok(())
        })
    }

    /// `error`, with the first of these calls that causes a failure by itself. Fresh workers find it by bisection.
    fn locate(&self, error: Error, arguments: &[&[f32]]) -> Error {
        let fails = |from: usize, to: usize| {
            let part: Vec<&[f32]> = arguments.iter().map(|buffer| &buffer[from..to]).collect();
            Worker::start(&self.load, self.binding, true).is_ok_and(|(mut worker, _)| worker.run(&part).is_err())
        };
        let (mut from, mut to) = (0, arguments[0].len());
        while to - from > 1 {
            let middle = from.midpoint(to);
            if fails(from, middle) { to = middle } else { from = middle }
        }
        if !fails(from, to) {
            return Error::new(error.kind(), format!("{error}; no single input does that again"));
        }
        let values: Vec<f32> = match self.binding.slice {
            Some(slice) => vec![arguments[slice.swept][from]],
            None => arguments.iter().map(|buffer| buffer[from]).collect(),
        };
        let shown: Vec<String> = values
            .iter()
            .map(|value| format!("{} ({value:?})", Bits::from(*value).written_as(self.binding.dtypes.input)))
            .collect();
        Error::new(error.kind(), format!("{error} at the input {}", shown.join(", ")))
    }
}

/// One process.
struct Worker {
    /// Until it has been waited for.
    pid: Option<libc::pid_t>,
    socket: BufReader<UnixStream>,
    memory: SharedMemory,
}

impl Worker {
    /// A worker, and its loader's text. A `quiet` one has nowhere to print.
    fn start(load: &Loader, binding: Binding, quiet: bool) -> Result<(Self, String)> {
        let failed = |cause| Error::system(format!("cannot start a process for the subject: {cause}"));
        let (ours, theirs) = UnixStream::pair().map_err(failed)?;
        let mut memory = SharedMemory::new().map_err(failed)?;
        // SAFETY: the child uses nothing of other threads but malloc and the dynamic loader, which glibc keeps whole
        // across a fork. It never returns.
        let pid = unsafe { libc::fork() };
        if pid == 0 {
            let buffers = memory.buffers();
            _ = catch_unwind(AssertUnwindSafe(|| {
                detach(theirs.as_raw_fd(), quiet);
                if let Err(error) = serve(&theirs, buffers, load, binding) {
                    _ = write!(&theirs, "{FAILED}{error}");
                }
            }));
            leave();
        } else if pid < 0 {
            return Err(failed(std::io::Error::last_os_error()));
        }
        drop(theirs);
        let mut worker = Self { pid: Some(pid), socket: BufReader::new(ours), memory };
        let loaded = worker.answer()?;
        Ok((worker, loaded))
    }

    fn run(&mut self, arguments: &[&[f32]]) -> Result<()> {
        for (buffer, values) in self.memory.buffers()[1..].iter_mut().zip(arguments) {
            buffer[..values.len()].copy_from_slice(values);
        }
        self.ask([arguments[0].len() as u32, 0, 0])
    }

    fn ask(&mut self, request: Request) -> Result<()> {
        // A worker that is gone shows when its answer is read.
        _ = self.socket.get_ref().write_all(bytemuck::bytes_of(&request));
        self.answer().map(drop)
    }

    /// The worker's line. An error that it reports says that the code cannot be loaded or called so.
    fn answer(&mut self) -> Result<String> {
        let mut text = String::new();
        let is_late =
            self.socket.read_line(&mut text).is_err_and(|cause| cause.kind() == std::io::ErrorKind::WouldBlock);
        if text.starts_with(FAILED) {
            _ = self.socket.read_to_string(&mut text);
            return Err(Error::input(&text[1..]));
        } else if text.pop() == Some('\n') {
            return Ok(text);
        }
        let message = match self.stop() {
            _ if is_late => "the subject did not return".into(),
            Some(status) if status.signal() == Some(libc::SIGILL) => {
                return Err(Error::new(ErrorKind::Subject, ILLEGAL).with(Remedy::UseOtherCpu));
            }
            Some(status) if status.signal().is_some() => format!("the subject crashed ({status})"),
            _ => "the subject ended its process".into(),
        };
        Err(Error::new(ErrorKind::Subject, message))
    }

    /// Ends the process, unless it has ended, and gives its status.
    fn stop(&mut self) -> Option<ExitStatus> {
        let (pid, mut status) = (self.pid.take()?, 0);
        // SAFETY: the process is a child that has not been waited for, so its number is still its own.
        let waited = unsafe {
            libc::kill(pid, libc::SIGKILL);
            libc::waitpid(pid, &mut status, 0)
        };
        (waited == pid).then(|| ExitStatus::from_raw(status))
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.stop();
    }
}

/// Buffers that a fork shares with its parent. The two take turns with them.
struct SharedMemory(*mut Buffers);

// SAFETY: the memory belongs to this value, and any thread may use it.
unsafe impl Send for SharedMemory {}

impl SharedMemory {
    fn new() -> std::io::Result<Self> {
        let (access, kind) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_SHARED | libc::MAP_ANONYMOUS);
        // SAFETY: this asks for new memory, at any address.
        let memory = unsafe { libc::mmap(std::ptr::null_mut(), size_of::<Buffers>(), access, kind, -1, 0) };
        if memory == libc::MAP_FAILED { Err(std::io::Error::last_os_error()) } else { Ok(Self(memory.cast())) }
    }

    fn buffers(&mut self) -> &mut Buffers {
        // SAFETY: the memory is mapped and aligned, and any bits are floats.
        unsafe { &mut *self.0 }
    }
}

impl Drop for SharedMemory {
    fn drop(&mut self) {
        // SAFETY: this undoes `new`, and no reference is left.
        unsafe { libc::munmap(self.0.cast(), size_of::<Buffers>()) };
    }
}

/// Ends a worker without running anything that belongs to the parent.
extern "C" fn leave() {
    // SAFETY: it may be called at any time.
    unsafe { libc::_exit(0) }
}

/// Cuts a worker loose from the parent's files, signal handlers and exit handlers. What it prints goes to standard
/// error, so that it cannot spoil a table.
fn detach(socket: RawFd, quiet: bool) {
    let entries = std::fs::read_dir("/proc/self/fd").into_iter().flatten().flatten();
    let open: Vec<RawFd> = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    // SAFETY: the worker never uses what owns these descriptors, and the other calls have no conditions.
    unsafe {
        open.into_iter()
            .filter(|&descriptor| descriptor > 2 && descriptor != socket)
            .for_each(|other| _ = libc::close(other));
        if quiet {
            libc::dup2(libc::open(c"/dev/null".as_ptr(), libc::O_WRONLY), 2);
        }
        libc::dup2(2, 1);
        for signal in
            [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE, libc::SIGABRT, libc::SIGINT, libc::SIGTERM]
        {
            libc::signal(signal, libc::SIG_DFL);
        }
        libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
        libc::atexit(leave);
    }
}

/// A worker's life: it ends when the parent closes the socket.
fn serve(mut socket: &UnixStream, buffers: &mut Buffers, load: &Loader, binding: Binding) -> Result<()> {
    let (source, loaded) = load()?;
    let ([outputs, arguments @ ..], mut request) = (buffers, Request::default());
    _ = socket.write_all((loaded + "\n").as_bytes());
    while socket.read_exact(bytemuck::bytes_of_mut(&mut request)).is_ok() {
        let [count, is_consecutive, first] = request;
        if is_consecutive == 1 {
            binding.each_part(Span::new(first, first + (count - 1)), |part, arguments| {
                source.run(arguments, &mut outputs[(part.first - first) as usize..][..part.count() as usize])
            })?;
        } else {
            let arguments: Vec<&[f32]> =
                arguments[..binding.parameters].iter().map(|buffer| &buffer[..count as usize]).collect();
            source.run(&arguments, &mut outputs[..count as usize])?;
        }
        _ = socket.write_all(b"\n");
    }
    Ok(())
}
