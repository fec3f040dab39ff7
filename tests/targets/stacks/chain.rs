//! One thread blocked and one spinning, inside generic functions with long names.
use std::collections::HashMap;
use std::io::Read;
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::{sleep, Builder};
use std::time::{Duration, Instant};

// Not a channel: its sender can still be inside the send when the receiver goes on.
static ARRIVED: AtomicUsize = AtomicUsize::new(0);

trait Stay {
    fn stay(&mut self);
}

struct Blocked(UnixStream);
struct Spinning(Instant);

impl Stay for Blocked {
    #[inline(never)]
    fn stay(&mut self) {
        while self.0.read(&mut [0]).is_ok() {}
    }
}

impl Stay for Spinning {
    #[inline(never)]
    fn stay(&mut self) {
        while self.0.elapsed().as_secs() < 1 << 40 {}
    }
}

#[inline(never)]
fn outer<S: Stay, Unused>(mut how: S) {
    ARRIVED.fetch_add(1, Ordering::SeqCst);
    how.stay();
    println!("left");
}

fn start<S: Stay + Send + 'static>(name: &str, how: S) {
    let run = move || outer::<S, HashMap<String, Vec<String>>>(how);
    Builder::new().name(name.into()).spawn(run).unwrap();
}

fn main() {
    let (near, _never_written) = UnixStream::pair().unwrap();
    start("blocked", Blocked(near));
    start("spinning", Spinning(Instant::now()));
    while ARRIVED.load(Ordering::SeqCst) < 2 {
        sleep(Duration::from_millis(1));
    }
    println!("ready");
    std::io::stdin().read_to_end(&mut Vec::new()).unwrap();
}
