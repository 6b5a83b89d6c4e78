//! Results as a Markdown table, with the targets that are missed below it.

use std::fmt::{self, Display};
use std::time::Duration;

/// A measured quantity.
#[derive(Clone, Copy)]
pub enum Figure {
    Time(Duration),
    Kib(u64),
    Count(u64),
    PerSecond(f64),
    Factor(f64),
}

impl Figure {
    fn value(self) -> f64 {
        match self {
            Self::Time(time) => time.as_secs_f64(),
            Self::Kib(number) | Self::Count(number) => number as f64,
            Self::PerSecond(number) | Self::Factor(number) => number,
        }
    }
}

impl From<Duration> for Figure {
    fn from(time: Duration) -> Self {
        Self::Time(time)
    }
}

impl Display for Figure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Time(time) => match time.as_secs_f64() {
                0.0 => write!(f, "0"),
                seconds @ ..1e-4 => write!(f, "{:.1} µs", seconds * 1e6),
                seconds @ ..1e-2 => write!(f, "{:.2} ms", seconds * 1e3),
                seconds @ ..1.0 => write!(f, "{:.1} ms", seconds * 1e3),
                seconds => write!(f, "{seconds:.2} s"),
            },
            Self::Kib(size) => write!(f, "{size} KiB"),
            Self::Count(count) => write!(f, "{count}"),
            Self::PerSecond(rate) => write!(f, "{rate:.0}/s"),
            Self::Factor(factor) => write!(f, "{factor:.1}×"),
        }
    }
}

pub struct Table {
    /// The headings of our figures and of those that they stand beside.
    columns: [&'static str; 2],
    rows: Vec<Row>,
}

pub struct Row {
    measure: String,
    ours: Figure,
    peer: Option<Figure>,
    /// The target in words, and whether it is met.
    target: Option<(String, bool)>,
}

impl Table {
    pub fn new(ours: &'static str, peer: &'static str) -> Self {
        Self { columns: [ours, peer], rows: Vec::new() }
    }

    pub fn row(&mut self, measure: impl Display, ours: impl Into<Figure>) -> &mut Row {
        let index = self.rows.len();
        let (measure, ours) = (measure.to_string(), ours.into());
        self.rows.push(Row { measure, ours, peer: None, target: None });
        &mut self.rows[index]
    }

    pub fn has_miss(&self) -> bool {
        self.rows.iter().any(|row| matches!(row.target, Some((_, false))))
    }
}

impl Row {
    pub fn beside(&mut self, peer: impl Into<Figure>) -> &mut Self {
        self.peer = Some(peer.into());
        self
    }

    pub fn ratio_at_most(&mut self, limit: f64) {
        self.demand(format!("ratio ≤ {limit}"), self.ratio().is_some_and(|ratio| ratio <= limit));
    }

    pub fn at_most(&mut self, limit: impl Into<Figure>) {
        let limit = limit.into();
        let sign = if limit.value() == 0.0 { "" } else { "≤ " };
        self.demand(format!("{sign}{limit}"), self.ours.value() <= limit.value());
    }

    /// Any other target.
    pub fn demand(&mut self, target: impl Display, is_met: bool) {
        self.target = Some((target.to_string(), is_met));
    }

    fn ratio(&self) -> Option<f64> {
        Some(self.ours.value() / self.peer?.value()).filter(|ratio| ratio.is_finite())
    }
}

impl Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let [ours, peer] = self.columns;
        writeln!(f, "| Measure | {ours} | {peer} | Ratio |")?;
        writeln!(f, "|---|--:|--:|--:|")?;
        for row in &self.rows {
            let peer = row.peer.map(|figure| figure.to_string()).unwrap_or_default();
            let ratio = row.ratio().map(|ratio| format!("{ratio:.2}")).unwrap_or_default();
            writeln!(f, "| {} | {} | {peer} | {ratio} |", row.measure, row.ours)?;
        }
        for row in &self.rows {
            if let Some((target, false)) = &row.target {
                writeln!(f, "\nMissed: {}. The target is {target}.", row.measure)?;
            }
        }
        Ok(())
    }
}
