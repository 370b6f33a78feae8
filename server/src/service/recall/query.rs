//! A query with its readings and their vectors, which several rankings can share.

use jiff::Timestamp;

use super::Mode;
use crate::domain::failure::{Notice, Outcome};
use crate::domain::period::Period;
use crate::domain::question::{self, Reading};
use crate::domain::text::language;
use crate::service::call::Call;
use crate::service::embedding::{InFlight, NoVectors, Vectors};
use crate::store::{Actor, Tx};

pub struct Query {
    pub mode: Mode,
    /// The whole query comes first.
    pub readings: Vec<Reading>,
    /// True if a user wrote it to an agent, and not to search.
    pub is_prompt: bool,
    is_foreign_prompt: bool,
    request: Option<InFlight>,
    vectors: Option<Vectors>,
}

impl Query {
    /// The model starts on the vectors at once.
    pub fn start<A: Actor>(call: &Call<A>, text: &str, mode: Mode) -> Self {
        let readings = question::readings(text);
        let request =
            (mode != Mode::Keyword).then(|| InFlight::query(&call.backend.models, &readings));
        Self { mode, readings, is_prompt: false, is_foreign_prompt: false, request, vectors: None }
    }

    pub fn start_for_prompt(call: &Call, text: &str) -> Self {
        let is_foreign_prompt = language::is_foreign(text);
        let mut query =
            Self { is_prompt: true, is_foreign_prompt, ..Self::start(call, text, Mode::Hybrid) };
        for reading in query.readings.iter_mut().filter(|_| is_foreign_prompt) {
            reading.text = language::without_foreign_stop_words(&reading.text);
        }
        query
    }

    /// True for a prompt in a language that the model does not read. Its vectors are not used.
    pub fn is_by_terms_only(&self) -> bool {
        self.is_foreign_prompt
            && self.vectors.as_ref().is_some_and(|it| it.calibration.is_english_only)
    }

    /// One for each reading. Without them the search goes on by keyword, with a warning.
    pub async fn vectors<A: Actor>(
        &mut self,
        call: &mut Call<A>,
        tx: &Tx<A>,
    ) -> Outcome<Option<&Vectors>> {
        if let Some(request) = self.request.take() {
            let mut warn = |reason: &NoVectors| {
                let message = format!("searched by keyword only: {reason}");
                call.warnings.add(reason.notice_or(Notice::KeywordOnly), message);
            };
            let embedded = tx.idle_during(request.finish()).await?;
            self.vectors = embedded.check(&tx.model).inspect_err(&mut warn).ok();
        }
        Ok(if self.is_by_terms_only() { None } else { self.vectors.as_ref() })
    }

    /// The dates in a pasted log name no period, so where there is a paste only typed words count.
    pub fn period(&self) -> Option<Period> {
        let typed = &self.readings[usize::from(self.readings.len() > 1)..];
        let lines = typed.iter().flat_map(|reading| reading.text.lines());
        let lines: Vec<_> = lines.filter(|line| !question::is_logged(line)).collect();
        Period::named_in(&lines.join("\n"), Timestamp::now())
    }
}
