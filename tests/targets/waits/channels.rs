//! Two threads, each of which waits on a channel of its own.
use std::sync::mpsc::{channel, Receiver};
use std::thread;

#[inline(never)]
fn parse(lines: Receiver<String>) {
    for line in lines {
        println!("{}", line.len());
    }
}

#[inline(never)]
fn store(rows: Receiver<String>) {
    for row in rows {
        eprintln!("{}", row);
    }
}

fn main() {
    let (_to_parse, lines) = channel();
    let (_to_store, rows) = channel();
    thread::spawn(move || parse(lines));
    thread::spawn(move || store(rows));
    println!("ready");
    std::io::stdin().read_line(&mut String::new()).unwrap();
}
