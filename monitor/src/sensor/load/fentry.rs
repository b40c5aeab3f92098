//! Kernels that take fentry programs, and should not be given any.

use std::{fs, os::unix::fs::MetadataExt};

use anyhow::{Result, ensure};
use nix::sys::utsname::uname;

use super::btf::Types;

/// With this at 0, the kernel takes fentry programs and never runs them.
pub const FTRACE_SWITCH: &str = "/proc/sys/kernel/ftrace_enabled";

pub fn check_safe(types: &Types) -> Result<()> {
    const FIRST_PID_NAMESPACE: u64 = 0xefff_fffc;

    ensure!(!fs::read(FTRACE_SWITCH).is_ok_and(|setting| setting.starts_with(b"0")), "kernel.ftrace_enabled is 0");
    // Removing one waits for all exiting tasks, and a namespace's exiting init waits for the witness. This field mended that.
    ensure!(
        types.offset("task_struct.rcu_tasks_exit_list").is_ok()
            || fs::metadata("/proc/self/ns/pid")?.ino() == FIRST_PID_NAMESPACE,
        "this kernel can deadlock if a pid namespace ends while it holds fentry programs"
    );
    Ok(())
}

/// The kernel skips a program while another task is preempted inside it. Where any wake-up preempts, a busy machine would
/// make a gap in every run. A tracepoint's program cannot be preempted.
pub fn check_reliable() -> Result<()> {
    let (read, kernel) = (|path: &str| fs::read_to_string(path).unwrap_or_default(), uname()?);
    let configuration = read(&format!("/boot/config-{}", kernel.release().display()));
    let version = kernel.version().to_string_lossy();
    ensure!(
        !preempts_fully(&read("/sys/kernel/debug/sched/preempt"), &read("/proc/cmdline"), &version, &configuration),
        "this kernel preempts fully, and so would skip fentry programs whenever it is busy"
    );
    Ok(())
}

/// The mode can be set while the kernel runs, when it boots, or when it is built.
fn preempts_fully(modes: &str, command_line: &str, version: &str, configuration: &str) -> bool {
    let at_boot = command_line.split_whitespace().filter_map(|word| word.strip_prefix("preempt=")).next_back();
    match at_boot {
        _ if !modes.is_empty() => modes.contains("(full)"),
        _ if version.split(' ').any(|word| matches!(word, "PREEMPT" | "PREEMPT_RT")) => true,
        Some(mode) => mode == "full",
        None => configuration.contains("\nCONFIG_PREEMPT=y"),
    }
}

#[test]
fn the_latest_word_on_preemption_counts() {
    let (dynamic, built_full) = ("#1 SMP PREEMPT_DYNAMIC", "#\nCONFIG_PREEMPT=y\n");
    assert!(!preempts_fully("none (voluntary) full", "preempt=full", dynamic, built_full));
    assert!(!preempts_fully("", "quiet preempt=none", dynamic, built_full));
    assert!(!preempts_fully("", "", dynamic, "#\nCONFIG_PREEMPTION=y\n"));
    assert!(preempts_fully("", "quiet preempt=full\n", dynamic, ""));
    assert!(preempts_fully("", "", dynamic, built_full));
    assert!(preempts_fully("", "", "#1 SMP PREEMPT_RT", ""));
}
