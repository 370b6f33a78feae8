//! Shares the processor between callers: one text at a time, the most urgent first.

use std::collections::BTreeMap;
use std::num::NonZero;
use std::sync::{Arc, Condvar, Mutex};
use std::thread;

use anyhow::{Context, Result};
use tokio::sync::oneshot;

use crate::embedder::Embedder;
use crate::protocol::Purpose;

const MAX_THREADS: usize = 8;

struct Job {
    text: String,
    answer: oneshot::Sender<Result<Vec<f32>>>,
}

#[derive(Default)]
struct Waiting {
    jobs: BTreeMap<(Purpose, u64), Job>,
    tickets: u64,
}

#[derive(Default)]
pub struct Queue {
    waiting: Mutex<Waiting>,
    arrived: Condvar,
}

impl Queue {
    pub fn start(embedder: Embedder) -> Result<Arc<Self>> {
        let (queue, embedder) = (Arc::new(Self::default()), Arc::new(embedder));
        let threads = thread::available_parallelism().map_or(1, NonZero::get).clamp(2, MAX_THREADS);
        for index in 0..threads {
            // The first thread takes no backfill, so a search never waits behind an import.
            let least_urgent = if index == 0 { Purpose::Write } else { Purpose::Backfill };
            let (queue, embedder) = (queue.clone(), embedder.clone());
            // In a pool of one, the matrix kernels stay on the thread that called them.
            let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build()?;
            thread::spawn(move || pool.install(|| queue.work(&embedder, least_urgent)));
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
        let ticket = waiting.tickets;
        waiting.jobs.insert((purpose, ticket), Job { text, answer });
        self.arrived.notify_all();
        receiver
    }

    fn work(&self, embedder: &Embedder, least_urgent: Purpose) -> ! {
        loop {
            let (purpose, job) = self.next(least_urgent);
            if !job.answer.is_closed() {
                let _ = job.answer.send(embedder.embed(purpose, &job.text));
            }
        }
    }

    fn next(&self, least_urgent: Purpose) -> (Purpose, Job) {
        let mut waiting = self.waiting.lock().expect("no holder panics");
        loop {
            if let Some(first) = waiting.jobs.first_entry().filter(|e| e.key().0 <= least_urgent) {
                return (first.key().0, first.remove());
            }
            waiting = self.arrived.wait(waiting).expect("no holder panics");
        }
    }
}
