//! A record that is accepted names no path through its id and no PID below 1, and can be saved again.
#![no_main]

use procward_core::wire::Record;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Ok(record) = serde_json::from_slice::<Record>(input) else { return };
    assert!(record.id.as_str().bytes().all(|byte| byte.is_ascii_alphanumeric()));
    let guards = [Some(record.keeper), record.front, record.root, record.owner];
    for process in guards.iter().flatten().chain(&record.notes.members) {
        assert!(process.pid.get() > 0);
    }
    let saved = serde_json::to_vec(&record).unwrap();
    assert_eq!(serde_json::from_slice::<Record>(&saved).unwrap(), record);
});
