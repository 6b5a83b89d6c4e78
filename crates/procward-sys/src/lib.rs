//! The operating system as procward uses it. All of the project's `unsafe` code is here, and no
//! other crate knows which system it runs on.

#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
mod linux;

#[cfg(target_os = "linux")]
pub use linux::*;

#[cfg(not(target_os = "linux"))]
compile_error!("procward runs on Linux only");
