//! Shares the processor between callers: one text at a time, the most urgent first.

use std::collections::BTreeMap;
use std::num::NonZero;
use std::sync::{Arc, Condvar, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use tokio::sync::oneshot;

use crate::embedder::Embedder;
use crate::protocol::Purpose;

const MAX_CORES: usize = 8;
/// A call keeps two cores busy, one here and one in the database, for about this long.
const CALL_TIME: Duration = Duration::from_millis(15);
/// While calls keep coming, a thread that pauses for them still works a quarter of the time.
const MAX_PAUSE: Duration = Duration::from_millis(300);
const PAUSE_PER_WORK: u32 = 3;

/// How a thread takes backfill. Each takes callers' texts first.
#[derive(Clone, Copy, PartialEq)]
enum Backfill {
    /// So a search never waits behind an import.
    Never,
    /// It pauses, also in the middle of a text, while a call needs the cores.
    WithPauses,
    Always,
}

struct Job {
    text: String,
    answer: oneshot::Sender<Result<Vec<f32>>>,
}

#[derive(Default)]
struct Waiting {
    jobs: BTreeMap<(Purpose, u64), Job>,
    tickets: u64,
    last_caller_at: Option<Instant>,
}

#[derive(Default)]
pub struct Queue {
    waiting: Mutex<Waiting>,
    arrived: Condvar,
}

impl Queue {
    pub fn start(embedder: Embedder) -> Result<Arc<Self>> {
        let (queue, embedder) = (Arc::new(Self::default()), Arc::new(embedder));
        let cores = thread::available_parallelism().map_or(1, NonZero::get).clamp(2, MAX_CORES);
        let first = [Backfill::Never, Backfill::WithPauses, Backfill::WithPauses];
        for backfill in first.into_iter().chain(std::iter::repeat_n(Backfill::Always, cores - 2)) {
            let (queue, embedder) = (queue.clone(), embedder.clone());
            // In a pool of one, the matrix kernels stay on the thread that called them.
            let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build()?;
            thread::spawn(move || pool.install(|| queue.work(&embedder, backfill)));
        }
        Ok(queue)
    }

    /// Dropping the future withdraws the texts that have not been started.
    pub async fn embed(&self, purpose: Purpose, texts: Vec<String>) -> Result<Vec<Vec<f32>>> {
        let answers: Vec<_> = texts.into_iter().map(|text| self.submit(purpose, text)).collect();
        let mut vectors = Vec::with_capacity(answers.len());
        for answer in answers {
            vectors.push(answer.await.context("the model stopped")??);
        }
        Ok(vectors)
    }

    fn submit(&self, purpose: Purpose, text: String) -> oneshot::Receiver<Result<Vec<f32>>> {
        let (answer, receiver) = oneshot::channel();
        let mut waiting = self.waiting.lock().expect("no holder panics");
        waiting.tickets += 1;
        if purpose != Purpose::Backfill {
            waiting.last_caller_at = Some(Instant::now());
        }
        let ticket = waiting.tickets;
        waiting.jobs.insert((purpose, ticket), Job { text, answer });
        self.arrived.notify_all();
        receiver
    }

    fn work(&self, embedder: &Embedder, backfill: Backfill) -> ! {
        let mut works_until = Instant::now();
        loop {
            let (purpose, job) = self.next(backfill);
            let pauses = (purpose, backfill) == (Purpose::Backfill, Backfill::WithPauses);
            let mut pause = || {
                if pauses && works_until <= Instant::now() {
                    let pause = self.wait_for_quiet();
                    works_until = Instant::now() + pause / PAUSE_PER_WORK;
                }
            };
            if !job.answer.is_closed() {
                let vector = embedder.embed_with_pauses(purpose, &job.text, &mut pause);
                let _ = job.answer.send(vector);
            }
        }
    }

    /// Sleeps until no call is likely to be running, or for the longest pause. It says for how long.
    fn wait_for_quiet(&self) -> Duration {
        let began = Instant::now();
        loop {
            let last = self.waiting.lock().expect("no holder panics").last_caller_at;
            let until = last.map_or(began, |at| at + CALL_TIME).min(began + MAX_PAUSE);
            match until.checked_duration_since(Instant::now()) {
                Some(left) => thread::sleep(left),
                None => return until.saturating_duration_since(began),
            }
        }
    }

    fn next(&self, backfill: Backfill) -> (Purpose, Job) {
        let mut waiting = self.waiting.lock().expect("no holder panics");
        let least_urgent =
            if backfill == Backfill::Never { Purpose::Write } else { Purpose::Backfill };
        loop {
            if let Some(first) = waiting.jobs.first_entry().filter(|e| e.key().0 <= least_urgent) {
                return (first.key().0, first.remove());
            }
            waiting = self.arrived.wait(waiting).expect("no holder panics");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn backfill_pauses_for_a_caller_but_not_for_ever() {
        let queue = Queue::default();
        queue.submit(Purpose::Backfill, String::new());
        assert_eq!(queue.wait_for_quiet(), Duration::ZERO);

        queue.submit(Purpose::Query, String::new());
        let called_at = queue.waiting.lock().unwrap().last_caller_at.unwrap();
        queue.wait_for_quiet();
        assert!(called_at.elapsed() >= CALL_TIME);

        // This stands for calls that never stop.
        queue.waiting.lock().unwrap().last_caller_at = Some(called_at + Duration::from_hours(1));
        assert_eq!(queue.wait_for_quiet(), MAX_PAUSE);
    }
}
