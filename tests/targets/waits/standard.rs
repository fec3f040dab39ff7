//! A thread waits on each of Rust's primitives. The main thread holds every lock.
use std::sync::{mpsc, Barrier, Condvar, Mutex, Once, RwLock};
use std::thread::{self, JoinHandle};
use std::time::Duration;

static STATE: Mutex<u32> = Mutex::new(0);
static TABLE: RwLock<u32> = RwLock::new(0);
static JOBS: Mutex<u32> = Mutex::new(0);
static JOBS_READY: Condvar = Condvar::new();
static SETUP: Once = Once::new();

fn start(name: &str, body: impl FnOnce() + Send + 'static) -> JoinHandle<()> {
    let run = move || {
        body();
        std::process::abort()
    };
    thread::Builder::new().name(name.into()).spawn(run).unwrap()
}

fn serve() {
    let first = start("mutex", || drop(STATE.lock())); // line: mutex
    start("reader", || drop(TABLE.read())); // line: reader
    start("writer", || drop(TABLE.write())); // line: writer
    start("once", || SETUP.call_once(|| ())); // line: once
    start("condvar", || drop(JOBS_READY.wait(JOBS.lock().unwrap()))); // line: condvar
    start("barrier", || assert!(Barrier::new(2).wait().is_leader())); // line: barrier
    start("sleeper", || loop {
        thread::sleep(Duration::from_secs(3600)) // line: sleeper
    });
    start("joiner", || drop(first.join())); // line: joiner
    let (_sender, receiver) = mpsc::channel::<u32>();
    start("channel", move || receiver.recv().map(drop).unwrap()); // line: channel
    println!("ready");
    std::io::stdin().read_line(&mut String::new()).unwrap();
    std::process::exit(0)
}

fn main() {
    let _held = (STATE.lock(), TABLE.write());
    SETUP.call_once(serve);
}
