//! The values of a statement whose text is put together at run time.

use tokio_postgres::types::ToSql;

#[derive(Default)]
pub struct Bindings(Vec<Box<dyn ToSql + Send + Sync>>);

impl Bindings {
    /// Gives the placeholder that stands for `value`.
    pub fn add(&mut self, value: impl ToSql + Send + Sync + 'static) -> String {
        self.0.push(Box::new(value));
        format!("${}", self.0.len())
    }

    pub fn values(&self) -> Vec<&(dyn ToSql + Sync)> {
        self.0.iter().map(|value| value.as_ref() as _).collect()
    }
}
