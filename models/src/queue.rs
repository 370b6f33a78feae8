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
/// Backfill leaves a core to callers until none has come for this long.
const QUIET_AFTER: Duration = Duration::from_secs(2);

/// When a thread takes backfill. Each takes callers' texts first.
#[derive(Clone, Copy)]
enum Backfill {
    /// So a search never waits behind an import.
    Never,
    WhileQuiet,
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

impl Waiting {
    fn least_urgent(&self, backfill: Backfill) -> Purpose {
        let is_quiet = self.last_caller_at.is_none_or(|at| at.elapsed() > QUIET_AFTER);
        match backfill {
            Backfill::Always => Purpose::Backfill,
            Backfill::WhileQuiet if is_quiet => Purpose::Backfill,
            Backfill::WhileQuiet | Backfill::Never => Purpose::Write,
        }
    }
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
        let others = std::iter::repeat_n(Backfill::Always, cores - 1);
        for backfill in [Backfill::Never, Backfill::WhileQuiet].into_iter().chain(others) {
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
        loop {
            let (purpose, job) = self.next(backfill);
            if !job.answer.is_closed() {
                let _ = job.answer.send(embedder.embed(purpose, &job.text));
            }
        }
    }

    fn next(&self, backfill: Backfill) -> (Purpose, Job) {
        let mut waiting = self.waiting.lock().expect("no holder panics");
        loop {
            let least_urgent = waiting.least_urgent(backfill);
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
    fn backfill_gets_every_core_only_while_no_caller_comes() {
        let queue = Queue::default();
        let take_backfill = || {
            let waiting = queue.waiting.lock().unwrap();
            [Backfill::Never, Backfill::WhileQuiet, Backfill::Always]
                .map(|thread| waiting.least_urgent(thread) == Purpose::Backfill)
        };
        queue.submit(Purpose::Backfill, String::new());
        assert_eq!(take_backfill(), [false, true, true]);
        queue.submit(Purpose::Query, String::new());
        assert_eq!(take_backfill(), [false, false, true]);
        queue.waiting.lock().unwrap().last_caller_at = Instant::now().checked_sub(2 * QUIET_AFTER);
        assert_eq!(take_backfill(), [false, true, true]);
    }
}
