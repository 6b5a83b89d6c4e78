//! Taking times in turns, and summarising them.

use std::time::Duration;

use anyhow::Result;

/// At least one time, in rising order.
pub struct Samples(Vec<Duration>);

impl Samples {
    pub fn median(&self) -> Duration {
        self.percentile(50)
    }

    pub fn percentile(&self, percent: usize) -> Duration {
        self.0[(self.0.len() * percent / 100).min(self.0.len() - 1)]
    }

    pub fn max(&self) -> Duration {
        self.percentile(100)
    }

    /// How many would fit into a second, one after the other.
    pub fn rate(&self) -> f64 {
        self.0.len() as f64 / self.0.iter().sum::<Duration>().as_secs_f64()
    }
}

impl FromIterator<Duration> for Samples {
    fn from_iter<I: IntoIterator<Item = Duration>>(times: I) -> Self {
        let mut times = Vec::from_iter(times);
        assert!(!times.is_empty(), "nothing was measured");
        times.sort();
        Self(times)
    }
}

/// Gives each of `N` contenders, by index, one turn a round, so that a change in the machine's load
/// reaches them alike. Who goes first rotates. A turn returns one or more times.
pub fn interleave<const N: usize, T: IntoIterator<Item = Duration>>(
    rounds: usize,
    mut turn: impl FnMut(usize) -> Result<T>,
) -> Result<[Samples; N]> {
    let mut times = [const { Vec::new() }; N];
    for round in 0..rounds {
        for contender in (0..N).map(|place| (round + place) % N) {
            times[contender].extend(turn(contender)?);
        }
    }
    Ok(times.map(Samples::from_iter))
}
