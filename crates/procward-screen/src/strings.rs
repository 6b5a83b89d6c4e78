//! A bounded table of the hyperlinks and combining marks that cells refer to.

use std::collections::BTreeMap;
use std::num::NonZeroU16;
use std::sync::Arc;

/// The most that all entries may cost. It keeps their number within a `StringId`, too.
const CAPACITY: usize = 1 << 20;
/// What an entry costs beyond its text.
const OVERHEAD: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StringId(NonZeroU16);

impl StringId {
    /// A number that differs for each id, and is 0 for none.
    pub fn bits(id: Option<Self>) -> u16 {
        id.map_or(0, |id| id.0.get())
    }

    fn index(self) -> usize {
        usize::from(self.0.get() - 1)
    }
}

#[derive(Debug, Default)]
pub struct Strings {
    ids: BTreeMap<Arc<str>, StringId>,
    texts: Vec<Option<Arc<str>>>,
    free: Vec<StringId>,
    cost: usize,
    /// The cost of all that was added or refused since the last collection.
    demand: usize,
}

impl Strings {
    pub fn get(&self, id: Option<StringId>) -> &str {
        id.and_then(|id| self.texts[id.index()].as_deref()).unwrap_or_default()
    }

    /// Returns `None` if the table is full.
    pub fn intern(&mut self, text: &str) -> Option<StringId> {
        if let Some(&id) = self.ids.get(text) {
            return Some(id);
        }
        let cost = text.len() + OVERHEAD;
        self.demand += cost;
        if self.cost + cost > CAPACITY {
            return None;
        }
        let id = self.free.pop().or_else(|| {
            self.texts.push(None);
            NonZeroU16::new(self.texts.len() as u16).map(StringId)
        })?;
        let text = Arc::<str>::from(text);
        self.texts[id.index()] = Some(text.clone());
        self.ids.insert(text, id);
        self.cost += cost;
        Some(id)
    }

    /// Whether enough was asked for to pay for a walk over this many cells.
    pub fn wants_collection(&self, cells: usize) -> bool {
        self.demand > cells.clamp(CAPACITY / 64, CAPACITY / 4)
    }

    /// Drops every entry that is not in `used`.
    pub fn collect(&mut self, used: impl Iterator<Item = StringId>) {
        let mut is_used = vec![false; self.texts.len()];
        used.for_each(|id| is_used[id.index()] = true);
        self.ids.retain(|text, &mut id| {
            if !is_used[id.index()] {
                self.texts[id.index()] = None;
                self.free.push(id);
                self.cost -= text.len() + OVERHEAD;
            }
            is_used[id.index()]
        });
        self.demand = 0;
    }
}
