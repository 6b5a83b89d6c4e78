//! Putting the stored files in a sandbox, and comparing JSON that may have gained fields.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use procward_testkit::{Launch, Value, World};

const FILES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/format1/files");
const ORIGINAL_RUNTIME: &str = r#""runtime":"/tmp/fixture/run""#;

/// Lays the files out as the first release did.
pub fn install(world: &World) {
    let (files, runtime) = (Path::new(FILES), world.runtime_folder());
    copy_folder(&files.join("runtime"), &runtime, &runtime);
    copy_folder(&files.join("state"), &world.state_folder().join("procward"), &runtime);
}

fn copy_folder(from: &Path, to: &Path, runtime: &Path) {
    fs::create_dir_all(to).unwrap();
    // Git keeps no modes, and procward trusts only private files.
    fs::set_permissions(to, fs::Permissions::from_mode(0o700)).unwrap();
    for entry in fs::read_dir(from).unwrap() {
        let source = entry.unwrap().path();
        let copy = to.join(source.file_name().unwrap());
        if source.is_dir() {
            copy_folder(&source, &copy, runtime);
            continue;
        }
        let mut content = fs::read(&source).unwrap();
        if source.extension().is_some_and(|extension| extension == "json") {
            let ours = format!(r#""runtime":"{}""#, runtime.display());
            content = String::from_utf8(content).unwrap().replace(ORIGINAL_RUNTIME, &ours).into();
        }
        fs::write(&copy, content).unwrap();
        fs::set_permissions(&copy, fs::Permissions::from_mode(0o600)).unwrap();
    }
}

/// What `ls` says of the run with this name.
#[track_caller]
pub fn entry(world: &World, name: &str) -> Value {
    let all = world.procward("ls --all --json").json();
    let found = all.as_array().unwrap().iter().find(|entry| entry["name"] == name);
    found.unwrap_or_else(|| panic!("no '{name}' in {all}")).clone()
}

/// Demands equality, except that objects may have more fields than expected.
#[track_caller]
pub fn assert_has(actual: &Value, expected: Value) {
    assert!(has(actual, &expected), "expected {expected:#}\ngot {actual:#}");
}

fn has(actual: &Value, expected: &Value) -> bool {
    match (actual, expected) {
        (Value::Object(actual), Value::Object(expected)) => {
            expected.iter().all(|(key, value)| actual.get(key).is_some_and(|it| has(it, value)))
        }
        (Value::Array(actual), Value::Array(expected)) => {
            actual.len() == expected.len() && actual.iter().zip(expected).all(|(a, e)| has(a, e))
        }
        _ => actual == expected,
    }
}
