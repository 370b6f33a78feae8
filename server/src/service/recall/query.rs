//! A query with its readings and their vectors, which several rankings can share.

use jiff::Timestamp;

use super::Mode;
use crate::domain::failure::{Notice, Outcome};
use crate::domain::period::Period;
use crate::domain::question::{self, Reading};
use crate::service::call::Call;
use crate::service::embedding::{InFlight, NoVectors, Vectors};
use crate::store::{Actor, Tx};

pub struct Query {
    pub mode: Mode,
    /// The whole query comes first.
    pub readings: Vec<Reading>,
    request: Option<InFlight>,
    vectors: Option<Vectors>,
}

impl Query {
    /// The model starts on the vectors at once.
    pub fn start<A: Actor>(call: &Call<A>, text: &str, mode: Mode) -> Self {
        let readings = question::readings(text);
        let request =
            (mode != Mode::Keyword).then(|| InFlight::query(&call.backend.models, &readings));
        Self { mode, readings, request, vectors: None }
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
        Ok(self.vectors.as_ref())
    }

    /// The dates in a pasted log name no period, so where there is a paste only typed words count.
    pub fn period(&self) -> Option<Period> {
        let typed = &self.readings[usize::from(self.readings.len() > 1)..];
        let lines = typed.iter().flat_map(|reading| reading.text.lines());
        let lines: Vec<_> = lines.filter(|line| !question::is_logged(line)).collect();
        Period::named_in(&lines.join("\n"), Timestamp::now())
    }
}
