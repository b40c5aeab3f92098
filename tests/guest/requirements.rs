//! On a machine that lacks something, `run` and `doctor` both name the cause and the mend.

use crate::WITH_THE_BEST_HOOKS;
use crate::terminal::Terminal;

#[track_caller]
fn assert_diagnosed(damage: &str, cause_and_mend: &[&str]) {
    let mut alice = Terminal::login_after(damage, "alice");
    alice.is_refused("", cause_and_mend);
    alice.run("eyewit doctor").fails().says(cause_and_mend);
}

#[test]
fn doctor_passes_a_sound_machine() {
    Terminal::login_after(WITH_THE_BEST_HOOKS, "alice").run("eyewit doctor").succeeds();
}

#[test]
fn a_kernel_that_preempts_fully_gets_the_syscall_set_and_a_busy_one_no_gap() {
    let set_mode = |mode| std::fs::write("/sys/kernel/debug/sched/preempt", mode).unwrap();
    let busy = "for each in 1 2 3 4; do timeout 6 dd if=/dev/zero of=/dev/null bs=1 & done; wait";
    set_mode("full");
    let mut alice = Terminal::login_after(WITH_THE_BEST_HOOKS, "alice");
    let ran = alice.run(&format!("({busy}) & eyewit run -- sleep 3"));
    set_mode("voluntary");
    ran.succeeds().says(&["syscall hooks", "preempts fully", "No findings"]);
}

#[test]
fn a_machine_without_cgroup_v2_is_diagnosed() {
    assert_diagnosed("umount /sys/fs/cgroup", &["cgroup v2", "mount -t cgroup2"]);
}

#[test]
fn a_kernel_without_btf_is_diagnosed() {
    assert_diagnosed("mount -t tmpfs tmpfs /sys/kernel/btf", &["BTF", "CONFIG_DEBUG_INFO_BTF"]);
}
