//! Models that another server runs: one that speaks OpenAI's format, Ollama, or Gemini.

pub mod calibration;
mod formats;
mod hints;
pub(crate) mod http;
pub mod settings;

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};
use serde_json::{Value, json};

use self::formats::Request;
use self::hints::Refused;
use self::http::{Http, Rejected};
use self::settings::{Api, Endpoint};
use crate::fingerprint::{Fingerprint, PROBE};
use crate::protocol::{Calibration, Embedded, ModelInfo, Prompt, Purpose};

/// Gemini takes 100 texts at once, and OpenAI 2,048. A server that takes fewer says so, and then gets fewer.
const BATCH: usize = 64;
/// Only a query is longer. llama.cpp refuses what does not fit its batch of 512 tokens.
const MAX_TEXT_BYTES: usize = 1000;
const PROBE_LIMIT: Duration = Duration::from_secs(4);
/// How long the outcome of a call stands for the provider's health.
const SUCCESS_STANDS: Duration = Duration::from_secs(30);
const FAILURE_STANDS: Duration = Duration::from_secs(2);

/// How long a fingerprint stands for the model that answers queries.
const FINGERPRINT_STANDS: Duration = Duration::from_secs(60);

/// So many chats in a row that gave no answer say that the fault is not in their texts.
const FAILED_CHATS: usize = 2;

pub struct Remote {
    pub endpoint: Endpoint,
    http: Http,
    model: Mutex<Option<Seen>>,
    refused: Mutex<Refused>,
    failed_chats: AtomicUsize,
    /// How many texts the server is sent at once.
    batch: AtomicUsize,
    /// The last call's fault, and until when that is news.
    last: Mutex<(Option<String>, Instant)>,
}

/// The embedding model that last answered.
#[derive(Clone)]
struct Seen {
    fingerprint: Fingerprint,
    calibration: Calibration,
    at: Instant,
}

impl Remote {
    pub fn new(endpoint: Endpoint) -> Result<Self> {
        let (http, last) = (Http::new(&endpoint)?, Mutex::new((None, Instant::now())));
        let (model, refused, failed_chats) = Default::default();
        Ok(Self { endpoint, http, model, refused, failed_chats, batch: BATCH.into(), last })
    }

    pub async fn embed(&self, purpose: Purpose, texts: &[String]) -> Result<Embedded> {
        let work = async {
            let (vectors, seen) = match purpose {
                Purpose::Query => {
                    tokio::try_join!(self.vectors(purpose, texts), self.seen_lately())?
                }
                Purpose::Write | Purpose::Backfill => self.passages(texts).await?,
            };
            let Seen { fingerprint, calibration, .. } = seen;
            let model = ModelInfo { fingerprint: Some(fingerprint), ..self.endpoint.info()? };
            Ok(Embedded { model, calibration, vectors })
        };
        self.noted(work.await)
    }

    /// The probe travels in each request, so no vector is stored that another model has made.
    async fn passages(&self, texts: &[String]) -> Result<(Vec<Vec<f32>>, Seen)> {
        let (mut all, mut fingerprints) = (Vec::new(), Vec::new());
        for batch in texts
            .chunks(self.batch.load(Ordering::Relaxed) - 1)
            .chain(texts.is_empty().then_some(texts))
        {
            all.extend(self.vectors(Purpose::Write, &[batch, &[PROBE.into()]].concat()).await?);
            fingerprints.extend(all.pop().map(|probe| Fingerprint::of(&probe)));
        }
        let fingerprint = fingerprints.remove(0);
        ensure!(
            fingerprints.iter().all(|it| it.matches(&fingerprint)),
            "the model has just changed"
        );
        let calibration = match self.seen().filter(|seen| seen.fingerprint.matches(&fingerprint)) {
            Some(seen) => seen.calibration,
            None => self.calibrate().await?,
        };
        let seen = Seen { fingerprint, calibration, at: Instant::now() };
        *self.model.lock().expect("no holder panics") = Some(seen.clone());
        Ok((all, seen))
    }

    fn seen(&self) -> Option<Seen> {
        self.model.lock().expect("no holder panics").clone()
    }

    async fn seen_lately(&self) -> Result<Seen> {
        match self.seen().filter(|seen| seen.at.elapsed() < FINGERPRINT_STANDS) {
            Some(seen) => Ok(seen),
            None => Ok(self.passages(&[]).await?.1),
        }
    }

    pub async fn chat(&self, prompt: &Prompt) -> Result<Value> {
        let reply =
            self.noted(self.ask(|refused| self.endpoint.chat_request(prompt, refused)).await);
        let answer = reply.and_then(|reply| self.endpoint.read_answer(&reply));
        match answer {
            Ok(_) => self.failed_chats.store(0, Ordering::Relaxed),
            Err(_) => drop(self.failed_chats.fetch_add(1, Ordering::Relaxed)),
        }
        answer
    }

    pub async fn check_embedding(&self) -> Result<ModelInfo> {
        self.check(async { self.embed(Purpose::Write, &[]).await.map(drop) }).await?;
        let fingerprint = self.seen().map(|seen| seen.fingerprint);
        Ok(ModelInfo { fingerprint, ..self.endpoint.info()? })
    }

    /// A greeting costs nothing, and does not show that chats work. After some have failed, it tries one.
    pub async fn check_chat(&self) -> Result<()> {
        if self.failed_chats.load(Ordering::Relaxed) >= FAILED_CHATS {
            let trial = tokio::time::timeout(PROBE_LIMIT, self.chat(&trial_prompt())).await;
            return trial.unwrap_or_else(|_| Err(anyhow!("its last chats failed"))).map(drop);
        }
        let (path, body) = self.endpoint.greeting();
        self.check(async { self.noted(self.http.ask(&path, body.as_ref()).await).map(drop) }).await
    }

    /// Uses both models, and says whether their server then holds only one of them.
    pub async fn is_evicted_by(&self, chat: &Self) -> Result<bool> {
        let (ours, theirs) = (&self.endpoint, &chat.endpoint);
        if ours.host() != theirs.host() || ours.api == Api::Gemini || self.loaded().await.is_none()
        {
            return Ok(false);
        }
        self.embed(Purpose::Query, &["ready".into()]).await?;
        chat.ask(|refused| theirs.chat_request(&trial_prompt(), refused)).await?;

        let loaded = self.loaded().await.unwrap_or_default();
        let is_loaded = |endpoint: &Endpoint| {
            let bare = |name: &str| name.trim_end_matches(":latest").to_lowercase();
            loaded.iter().any(|name| bare(name) == bare(&endpoint.table.model))
        };
        Ok(is_loaded(ours) != is_loaded(theirs))
    }

    /// Sends a request, and again without each optional field that the server refuses.
    async fn ask(&self, request: impl Fn(&Refused) -> Request) -> Result<Value> {
        let mut refused = self.refused.lock().expect("no holder panics").clone();
        loop {
            let (path, body) = request(&refused);
            match self.http.ask(&path, Some(&body)).await {
                Err(error) => {
                    let complaint = error.downcast_ref::<Rejected>().map(Rejected::to_string);
                    if !complaint.is_some_and(|it| refused.learn(&body.to_string(), &it)) {
                        return Err(error);
                    }
                }
                Ok(reply) => {
                    refused.is_proven = true;
                    *self.refused.lock().expect("no holder panics") = refused;
                    return Ok(reply);
                }
            }
        }
    }

    /// The models in memory, from a server that loads on demand: Ollama, or else LM Studio.
    async fn loaded(&self) -> Option<Vec<String>> {
        for (path, list, name) in [("/api/ps", "models", "name"), ("/api/v0/models", "data", "id")]
        {
            let reply = self.http.ask(path, None).await.unwrap_or_default();
            if let Some(models) = reply[list].as_array() {
                let loaded = models.iter().filter(|model| model["state"] != "not-loaded");
                return loaded.map(|model| model[name].as_str().map(String::from)).collect();
            }
        }
        None
    }

    async fn calibrate(&self) -> Result<Calibration> {
        let (questions, answers): (Vec<_>, Vec<_>) =
            calibration::PAIRS.iter().map(|&(q, a)| (q.to_owned(), a.to_owned())).unzip();
        let questions = self.vectors(Purpose::Query, &questions).await?;
        Ok(calibration::from_vectors(&questions, &self.vectors(Purpose::Write, &answers).await?))
    }

    /// One per text, of the pinned dimension and of unit length.
    async fn vectors(&self, purpose: Purpose, texts: &[String]) -> Result<Vec<Vec<f32>>> {
        let (model, pinned) = (&self.endpoint.table.model, self.endpoint.info()?.dimension);
        let cut = |text: &String| text[..text.floor_char_boundary(MAX_TEXT_BYTES)].to_owned();
        let (mut all, mut size) = (Vec::new(), self.batch.load(Ordering::Relaxed));
        while all.len() < texts.len() {
            let batch: Vec<_> = texts[all.len()..].iter().take(size).map(cut).collect();
            let reply =
                self.ask(|refused| self.endpoint.embedding_request(purpose, &batch, refused));
            let is_about_the_batch =
                |it: &Rejected| it.to_string().to_lowercase().contains("batch");
            let reply = match reply.await {
                Err(error)
                    if batch.len() > 2 && error.downcast_ref().is_some_and(is_about_the_batch) =>
                {
                    size = batch.len().div_ceil(2);
                    continue;
                }
                reply => reply?,
            };
            self.batch.fetch_min(size, Ordering::Relaxed);
            let vectors = self.endpoint.read_vectors(&reply)?;
            let (got, sent) = (vectors.len(), batch.len());
            ensure!(got == sent, "{model} gave {got} vectors for {sent} texts");
            for vector in vectors {
                let size = vector.len();
                ensure!(
                    size == pinned,
                    "{model} gives vectors of {size} numbers, and dimension is {pinned}; correct \
                     it, or set shorten = true"
                );
                let length = vector.iter().map(|x| x * x).sum::<f32>().sqrt();
                ensure!(length.is_normal(), "{model} gave a vector without a direction");
                all.push(vector.into_iter().map(|x| x / length).collect());
            }
        }
        Ok(all)
    }

    /// Runs `probe` only when no recent call tells.
    async fn check(&self, probe: impl Future<Output = Result<()>>) -> Result<()> {
        let (fault, until) = self.last.lock().expect("no holder panics").clone();
        if Instant::now() < until {
            return fault.map_or(Ok(()), |fault| Err(anyhow!(fault)));
        }
        tokio::time::timeout(PROBE_LIMIT, probe).await.unwrap_or_else(|_| {
            let (host, seconds) = (self.endpoint.host(), PROBE_LIMIT.as_secs());
            self.noted(Err(anyhow!("{host} did not answer within {seconds} s")))
        })
    }

    /// A provider's complaint about one text can quote it, so that is not kept for others to see.
    fn noted<T>(&self, outcome: Result<T>) -> Result<T> {
        let news = match &outcome {
            Ok(_) => (None, Instant::now() + SUCCESS_STANDS),
            Err(error) if error.is::<Rejected>() => (None, Instant::now()),
            Err(error) => (Some(format!("{error:#}")), Instant::now() + FAILURE_STANDS),
        };
        *self.last.lock().expect("no holder panics") = news;
        outcome
    }
}

fn trial_prompt() -> Prompt {
    let schema = json!({ "type": "object", "properties": {}, "additionalProperties": false });
    Prompt { instructions: "Answer in JSON.".into(), data: "Say {}".into(), schema }
}
