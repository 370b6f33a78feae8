//! Measuring time and memory, and printing figures.

use std::time::Instant;

/// In milliseconds.
pub fn time<T>(work: impl FnOnce() -> T) -> f64 {
    let began = Instant::now();
    work();
    began.elapsed().as_secs_f64() * 1000.0
}

pub fn median(times: Vec<f64>) -> f64 {
    percentile(times, 50)
}

pub fn percentile(mut times: Vec<f64>, percent: usize) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() * percent / 100]
}

/// The median time of each contestant.
pub fn contest<T, const N: usize>(items: &[T], contestants: [&mut dyn FnMut(&T); N]) -> [f64; N] {
    times_in_turn(items, contestants).map(median)
}

/// The contestants take turns at every item, so that a noisy moment hits all alike.
pub fn times_in_turn<T, const N: usize>(
    items: &[T],
    mut contestants: [&mut dyn FnMut(&T); N],
) -> [Vec<f64>; N] {
    let mut times = [const { Vec::new() }; N];
    for item in items {
        for (contestant, times) in contestants.iter_mut().zip(&mut times) {
            times.push(time(|| contestant(item)));
        }
    }
    times
}

pub fn compare(what: &str, ours: f64, other: &str, theirs: f64) {
    println!("{what}: {ours:.1} ms, {:.3} of {other} ({theirs:.1} ms)", ours / theirs);
}

/// A figure of `/proc/PID/status`, while the process lives.
pub fn megabytes(process: u32, label: &str) -> Option<f64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let kibibytes: f64 = status.split_once(label)?.1.split_whitespace().next()?.parse().ok()?;
    Some(kibibytes * 1024.0 / 1e6)
}
