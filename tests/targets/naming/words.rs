// Never run: generic code, closures and the standard library to look addresses up in.
use std::collections::{BTreeMap, HashMap};

#[inline(never)]
fn count_words(words: &[String]) -> HashMap<&str, usize> {
    let mut counts = HashMap::new();
    for word in words.iter().flat_map(|text| text.split_whitespace()) {
        *counts.entry(word).or_insert(0) += 1;
    }
    counts
}

fn main() {
    let words: Vec<String> = std::env::args().collect();
    let ranking: BTreeMap<_, _> = count_words(&words).into_iter().map(|(w, n)| (n, w)).collect();
    println!("{:?}", ranking);
}
