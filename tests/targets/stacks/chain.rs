//! One thread blocked and one spinning, inside generic functions with long names.
use std::collections::HashMap;
use std::io::Read;
use std::os::unix::net::UnixStream;
use std::sync::mpsc::{channel, Sender};
use std::thread::Builder;
use std::time::Instant;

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
fn outer<S: Stay, Unused>(mut how: S, arrived: Sender<()>) {
    arrived.send(()).unwrap();
    how.stay();
    println!("left");
}

fn start<S: Stay + Send + 'static>(name: &str, how: S, arrived: Sender<()>) {
    let run = move || outer::<S, HashMap<String, Vec<String>>>(how, arrived);
    Builder::new().name(name.into()).spawn(run).unwrap();
}

fn main() {
    let (arrived, arrivals) = channel();
    let (near, _never_written) = UnixStream::pair().unwrap();
    start("blocked", Blocked(near), arrived.clone());
    start("spinning", Spinning(Instant::now()), arrived);
    arrivals.iter().take(2).for_each(drop);
    println!("ready");
    std::io::stdin().read_to_end(&mut Vec::new()).unwrap();
}
