//! Threads wait on parking_lot's primitives. The main thread holds every lock.
use parking_lot::{Condvar, Mutex, Once, RwLock};

static STATE: Mutex<u32> = parking_lot::const_mutex(0);
static TABLE: RwLock<u32> = parking_lot::const_rwlock(0);
static INDEX: RwLock<u32> = parking_lot::const_rwlock(0);
static JOBS: Mutex<u32> = parking_lot::const_mutex(0);
static JOBS_READY: Condvar = Condvar::new();
static SETUP: Once = Once::new();

fn start(name: &str, body: fn()) {
    let run = move || {
        body();
        std::process::abort()
    };
    std::thread::Builder::new().name(name.into()).spawn(run).unwrap();
}

fn serve() {
    for name in ["mutex", "second", "third"] {
        start(name, || *STATE.lock() += 1); // line: mutex
    }
    start("reader", || assert!(*TABLE.read() == 0)); // line: reader
    start("writer", || *TABLE.write() += 1); // line: writer
    start("behind_reader", || *INDEX.write() += 1); // line: behind_reader
    start("once", || SETUP.call_once(|| ())); // line: once
    start("condvar", || JOBS_READY.wait(&mut JOBS.lock())); // line: condvar
    println!("ready");
    std::io::stdin().read_line(&mut String::new()).unwrap();
    std::process::exit(0)
}

fn main() {
    let _held = (STATE.lock(), TABLE.write(), INDEX.read());
    SETUP.call_once(serve);
}
