//! Links the binary statically and at a fixed address, where the C library allows.
//!
//! `procward run` stands in front of every command, and the dynamic loader would be a third of its
//! cost. `-C target-feature=+crt-static` would do the same, but only from a Cargo configuration,
//! which `cargo install` does not read and which fails where there is no static C library.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs, io};

/// What the standard library asks the linker for.
const SHARED_LIBRARIES: [&str; 7] = ["c", "dl", "gcc_s", "m", "pthread", "rt", "util"];
const ARCHIVES: [&str; 4] = ["libc.a", "libm.a", "libgcc.a", "libgcc_eh.a"];

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-env-changed=PROCWARD_LINK_DYNAMIC");
    let variable = |name| env::var(name).unwrap_or_default();
    let is_native_glibc =
        variable("TARGET").ends_with("-linux-gnu") && variable("TARGET") == variable("HOST");
    let is_static_already = variable("CARGO_CFG_TARGET_FEATURE").contains("crt-static");
    if !is_native_glibc || is_static_already || !variable("PROCWARD_LINK_DYNAMIC").is_empty() {
        return Ok(());
    }
    let Some(archives) = ARCHIVES.into_iter().map(locate).collect::<Option<Vec<_>>>() else {
        println!(
            "cargo::warning=no static C library was found, so procward will start more slowly"
        );
        return Ok(());
    };
    // The linker searches this folder first, and takes each file for a script that names the archives.
    let folder = PathBuf::from(variable("OUT_DIR"));
    for library in SHARED_LIBRARIES {
        fs::write(
            folder.join(format!("lib{library}.a")),
            format!("GROUP({})\n", archives.join(" ")),
        )?;
    }
    for argument in [&format!("-L{}", folder.display()), "-static", "-no-pie"] {
        println!("cargo::rustc-link-arg-bins={argument}");
    }
    // Not every linker reads this script, so it is only given to the one that Rust ships.
    let has_own_linker = variable("CARGO_ENCODED_RUSTFLAGS").contains("link")
        || !variable("RUSTC_LINKER").is_empty();
    if variable("TARGET").starts_with("x86_64")
        && variable("PROFILE") == "release"
        && !has_own_linker
    {
        println!("cargo::rerun-if-changed=hot.ld");
        println!("cargo::rustc-link-arg-bins=-T{}/hot.ld", variable("CARGO_MANIFEST_DIR"));
    }
    Ok(())
}

fn locate(archive: &str) -> Option<String> {
    let output = Command::new("cc").arg(format!("-print-file-name={archive}")).output().ok()?;
    let path = String::from_utf8(output.stdout).ok()?;
    path.starts_with('/').then(|| format!("\"{}\"", path.trim_end()))
}
