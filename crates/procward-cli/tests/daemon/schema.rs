//! The published JSON Schema.

use std::process::Command;

#[test]
fn the_published_schema_is_current() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/protocol.schema.json");
    let printed = Command::new(env!("CARGO_BIN_EXE_procward")).args(["api", "--schema"]).output();
    assert!(
        printed.unwrap().stdout == std::fs::read(path).unwrap(),
        "the schema is stale; run `cargo run -p procward-cli -- api --schema > docs/protocol.schema.json`"
    );
}
