//! `doctor`.

use procward::ops::{self, Level};
use procward::{Result, Store};

use crate::args::Format;
use crate::print::{self, word};
use crate::status;
use crate::table::Table;

pub fn doctor(store: &Store, format: Format) -> Result<u8> {
    let findings = ops::doctor(store);
    if format.json {
        print::json(&findings)?;
    } else {
        let rows = findings.iter().map(|it| [it.check.clone(), word(&it.level), it.detail.clone()]);
        Table::new(["CHECK", "RESULT", "WHAT FOLLOWS"], rows).print()?;
    }
    Ok(status::of_success(findings.iter().all(|finding| finding.level != Level::Broken)))
}
