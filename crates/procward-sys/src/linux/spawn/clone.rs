//! `clone3`, which starts a process inside a cgroup.

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};

use procward_core::process::Pid;

use super::{Plan, become_root};

const CLONE_INTO_CGROUP: u64 = 1 << 33;

/// The kernel's `struct clone_args`.
#[repr(C)]
#[derive(Default)]
struct Arguments {
    flags: u64,
    pidfd: u64,
    child_tid: u64,
    parent_tid: u64,
    exit_signal: u64,
    stack: u64,
    stack_size: u64,
    tls: u64,
    set_tid: u64,
    set_tid_size: u64,
    cgroup: u64,
}

/// Starts a process that carries out the plan.
pub fn start(plan: &'static Plan, cgroup: Option<OwnedFd>) -> io::Result<Pid> {
    let mut arguments = Arguments { exit_signal: libc::SIGCHLD as u64, ..Arguments::default() };
    if let Some(cgroup) = &cgroup {
        (arguments.flags, arguments.cgroup) = (CLONE_INTO_CGROUP, cgroup.as_raw_fd() as u64);
    }
    let result = call(arguments, plan);
    Pid::new(result).ok_or_else(|| io::Error::from_raw_os_error(-result))
}

/// Shares our memory until the exec, as `posix_spawn` does: copying it would be a tenth of the
/// cost of a run. The keeper goes on meanwhile, so the child gets thread storage of its own, in
/// which the C library keeps `errno`.
#[cfg(target_arch = "x86_64")]
fn call(mut arguments: Arguments, plan: &'static Plan) -> i32 {
    /// Words on either side of the thread pointer. Pages that are not touched cost nothing.
    const THREAD_WORDS: usize = 4096;
    // `execvp` copies the arguments to the stack when it hands a script to the shell.
    let stack_words = (16 * 1024 + plan.arguments.len()).next_multiple_of(2);
    let memory = vec![0u64; stack_words + 2 * THREAD_WORDS].leak();
    let thread = &mut memory[stack_words + THREAD_WORDS..];
    arguments.tls = thread.as_mut_ptr() as u64;
    // The ABI has the thread pointer point to itself.
    thread[0] = arguments.tls;
    (arguments.stack, arguments.stack_size) = (memory.as_mut_ptr() as u64, 8 * stack_words as u64);
    arguments.flags |= (libc::CLONE_VM | libc::CLONE_SETTLS) as u64;
    let result: i64;
    // SAFETY: the child starts on a stack of its own, aligned for a call, and never returns into
    // this frame. Its memory and the plan are leaked, and `become_root` shares nothing else.
    unsafe {
        std::arch::asm!(
            "syscall",
            "test rax, rax",
            "jnz 2f",
            "and rsp, -16",
            "mov rdi, r8",
            "call {enter}",
            "2:",
            enter = sym become_root,
            inlateout("rax") libc::SYS_clone3 => result,
            in("rdi") &raw const arguments,
            in("rsi") size_of::<Arguments>(),
            in("r8") std::ptr::from_ref(plan),
            out("rcx") _,
            out("r11") _,
        );
    }
    result as i32
}

#[cfg(not(target_arch = "x86_64"))]
fn call(arguments: Arguments, plan: &'static Plan) -> i32 {
    // SAFETY: without CLONE_VM or a stack this is a fork. The C library is not told, so the child
    // must keep to plain system calls until it executes, as `become_root` does.
    match unsafe { libc::syscall(libc::SYS_clone3, &raw const arguments, size_of::<Arguments>()) } {
        0 => become_root(plan),
        -1 => -io::Error::last_os_error().raw_os_error().unwrap_or(libc::EIO),
        pid => pid as i32,
    }
}
